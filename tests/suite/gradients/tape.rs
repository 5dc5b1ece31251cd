//! The tape, across launches, copies, views and rules.

use wgweave::gradient::Rule;
use wgweave::{Error, GradientError};

use super::*;
use crate::support::{message, own_device, saxpy};

#[track_caller]
fn fault<T: std::fmt::Debug>(result: Result<T>) -> GradientError {
    match result {
        Err(Error::Gradient(fault)) => fault,
        other => panic!("{other:?}"),
    }
}

#[test]
fn one_tensor_can_be_passed_twice_or_as_overlapping_views() -> Result<()> {
    assert_eq!(gradient(&[2.0, 3.0], |x| product(x, x))?, [4.0, 6.0]);
    assert_eq!(
        gradient(&[2.0, 3.0, 5.0], |x| product(&x.view(..2)?, &x.view(1..)?))?,
        [3.0, 7.0, 3.0]
    );
    Ok(())
}

#[test]
fn copies_writes_and_swaps_move_and_end_gradients() -> Result<()> {
    let found = gradient(&[2.0, 3.0, 5.0, 7.0], |x| {
        let mut y = product(x, x)?;
        y.write_at(3, &[1.0])?;
        y.view(1..3)?.copy_from(&y.view(..2)?)?;
        let mut z = tensor(&[10.0; 4]);
        z.swap_with(&mut y)?;
        z.view(..1)?.swap_with(&mut y.view(3..)?)?;
        // `z` is 10, x0², x1², 1, and `y` is 10, 10, 10, x0².
        product(&product(&y, &z)?, x)
    })?;
    assert_eq!(found, [100.0 + 120.0 + 28.0, 40.0 + 300.0, 90.0, 4.0]);
    Ok(())
}

#[test]
fn a_gradient_follows_a_tensor_to_another_device_and_another_type() -> Result<()> {
    let cpu = Device::cpu()?;
    let found = gradient(&[2.0, 3.0], |x| {
        let there = x.reinterpret::<Vec2>()?.copy_to(&cpu)?.reinterpret::<f32>()?;
        product(&there, &there)?.copy_to(device())
    });
    assert_eq!(found?, [4.0, 6.0]);
    Ok(())
}

#[test]
fn what_is_overwritten_after_recording_is_still_seen_as_it_was() -> Result<()> {
    let (tape, mut x, mut weights) = (Tape::new(device()), tensor(&[2.0f32]), tensor(&[5.0f32]));
    tape.watch(&x);
    let y = tape.record(|| product(&product(&x, &weights)?, &x))?;
    x.write(&[100.0])?;
    square_in_place::submit(&AsyncPipeline::new(device(), 1)?, Grid::threads(1), &mut weights)?
        .wait()?;
    for _ in 0..2 {
        assert_eq!(read(&tape.backward(&y)?.of(&x)?), [20.0]);
    }
    Ok(())
}

#[test]
fn only_what_a_backward_kernel_reads_is_kept() -> Result<()> {
    const BYTES: u64 = 1 << 20;
    let device = own_device();
    let (tape, x) = (Tape::new(&device), device.zeros::<f32>(BYTES as usize / 4)?);
    let (grid, mut y) = (Grid::threads(x.len()), device.zeros::<f32>(x.len())?);
    tape.watch(&x);
    let before = device.memory().used_bytes;
    let held = || (device.memory().used_bytes - before + BYTES / 2) / BYTES;
    tape.record(|| {
        (0..10).try_for_each(|_| saxpy::launch(&device, grid, 2.0, &x.copy_to(&device)?, &mut y))
    })?;
    assert_eq!(held(), 0);
    tape.record(|| (0..3).try_for_each(|_| square_in_place::launch(&device, grid, &mut y)))?;
    assert_eq!(held(), 3);
    drop(tape);
    assert_eq!(held(), 0);
    Ok(())
}

#[test]
fn a_view_an_intermediate_and_an_unused_tensor_can_be_watched() -> Result<()> {
    let (tape, x, unused) =
        (Tape::new(device()), tensor(&[2.0f32, 3.0, 5.0]), tensor(&[1.0f32; 2]));
    tape.watch(&x.view(1..)?);
    tape.watch(&unused);
    let y = tape.record(|| product(&x, &x))?;
    tape.watch(&y);
    let gradients = tape.backward(&tape.record(|| sum(&product(&y, &y)?))?)?;
    assert_eq!(read(&gradients.of(&y)?), [8.0, 18.0, 50.0]);
    assert_eq!(read(&gradients.of(&x.view(2..)?)?), [500.0]);
    assert_eq!(read(&gradients.of(&unused)?), [0.0; 2]);
    assert_eq!(fault(gradients.of(&x)), GradientError::NotWatched);
    Ok(())
}

#[test]
fn a_parameter_has_one_gradient_for_all_its_launches() -> Result<()> {
    let (tape, x, mut y) = (Tape::new(device()), tensor(&[2.0f32, 3.0]), zeros::<f32>(2));
    tape.watch_parameter("a");
    let pipeline = AsyncPipeline::new(device(), 4)?;
    let loss = tape.record(|| {
        saxpy::launch(device(), Grid::threads(2), 10.0, &x, &mut y)?;
        let copy = y.copy_to(device())?;
        saxpy::submit(&pipeline, IndirectGrid::threads(&tensor(&[2])), 10.0, &copy, &mut y)?;
        sum(&y)
    })?;
    // The loss is 5 (a + a²).
    let gradients = tape.backward(&loss)?;
    assert_eq!(read(&gradients.of_parameter::<f32>("a")?), [105.0]);
    assert!(
        message(gradients.of_parameter::<Vec2>("a"))
            .starts_with("no recorded launch has a watched parameter `a: Vector2<f32>`")
    );
    Ok(())
}

#[test]
fn a_change_that_the_tape_missed_is_an_error_unless_it_replaced_a_result() -> Result<()> {
    let (tape, mut x) = (Tape::new(device()), tensor(&[3.0f32]));
    tape.watch(&x);
    let (mut changed, mut replaced) =
        tape.record(|| Ok::<_, Error>((product(&x, &x)?, product(&x, &x)?)))?;
    square_in_place::launch(device(), Grid::threads(1), &mut changed)?;
    replaced.write(&[7.0])?;
    assert_eq!(read(&tape.backward(&tape.record(|| product(&replaced, &x))?)?.of(&x)?), [7.0]);
    assert_eq!(fault(tape.backward(&changed)), GradientError::ChangedOutside);
    x.write(&[4.0])?;
    assert_eq!(
        fault(tape.backward(&tape.record(|| product(&x, &x))?)),
        GradientError::ChangedOutside
    );
    Ok(())
}

#[test]
fn a_tape_that_is_used_wrongly_gives_no_zeros() -> Result<()> {
    let (tape, x) = (Tape::new(device()), tensor(&[3.0f32, 4.0]));
    let early = tape.record(|| sum(&x))?;
    tape.watch(&x);
    assert_eq!(fault(tape.backward(&early)), GradientError::NotRecorded);
    assert_eq!(fault(tape.backward(&sum(&x)?)), GradientError::NotRecorded);
    assert_eq!(
        message(tape.backward(&x)),
        "`backward` takes a tensor of one float, and this is a `Tensor<f32>[2]`; sum it first, or pass its gradient to `backward_with`"
    );
    assert!(matches!(tape.backward_with(&x, &early), Err(Error::ShapeMismatch { .. })));
    let nested = tape.record(|| Tape::new(device()).record(|| sum(&x)))?;
    assert_eq!(fault(tape.backward(&nested)), GradientError::NestedTapes);
    Ok(())
}

#[test]
fn an_empty_tensor_has_an_empty_gradient() -> Result<()> {
    assert_eq!(gradient(&[], |x| product(x, x))?.len(), 0);
    Ok(())
}

#[test]
fn a_failed_assertion_spoils_the_gradient() {
    #[kernel(workgroup_size = 1)]
    fn root(x: &[f32], out: &mut [f32]) {
        assert!(x[0] >= 0.0, "{} has no root", x[0]);
        out[0] = x[0].sqrt();
    }
    let device = own_device();
    let run = |value: f32| {
        let (tape, x, mut out) = (Tape::new(&device), device.tensor(&[value])?, device.zeros(1)?);
        tape.watch(&x);
        tape.record(|| root::launch(&device, Grid::threads(1), &x, &mut out))?;
        tape.backward(&out)?.of(&x)?.to_vec()
    };
    assert_eq!(run(4.0).unwrap(), [0.25]);
    assert!(message(run(-4.0)).contains("-4 has no root"));
}

/// Squares in place with a kernel that has no derivative, and claims the slope `factor * x`.
pub fn square_by_rule(x: &mut Tensor<f32>, factor: f32) -> Result<()> {
    let kernel = Kernel::from_wgsl(square_in_place::kernel().wgsl())?;
    let square = |x: &mut Tensor<f32>| {
        device().execute_named(&kernel, Grid::threads(x.len()), named! { "x" => x })
    };
    let Some(rule) = Rule::begin() else { return square(x) };
    let (input, kept) = (rule.input(x), rule.keep(x));
    rule.forward(|| square(x))?;
    rule.backward(x, move |pass, gradient| {
        pass.add(&input, || {
            product(&product(gradient, &kept.tensor()?)?, &tensor(&vec![factor; gradient.len()]))
        })
    });
    Ok(())
}

#[test]
fn a_rule_stands_for_launches_that_have_no_gradient() -> Result<()> {
    let found = gradient(&[2.0, 3.0], |x| {
        square_by_rule(x, 2.0)?;
        square_by_rule(&mut x.view(1..)?, 2.0)?;
        sum(x)
    });
    assert_eq!(found?, [4.0, 108.0]);
    Ok(())
}

#[test]
fn a_rule_may_give_a_tensor_that_it_goes_on_using() -> Result<()> {
    let ones = std::sync::Arc::new(tensor(&[1.0f32; 2]));
    let found = gradient(&[2.0, 3.0], |x| {
        let (squares, rule, kept) = (product(x, x)?, Rule::begin().unwrap(), ones.clone());
        let (input, copy) = (rule.input(x), rule.forward(|| x.copy_to(device()))?);
        rule.backward(&copy, move |pass, _| pass.add(&input, || kept.view(..)));
        let mut total = zeros(2);
        [squares, copy]
            .iter()
            .try_for_each(|it| saxpy::launch(device(), Grid::threads(2), 1.0, it, &mut total))?;
        Ok(total)
    });
    assert_eq!((found?, read(&ones)), (vec![5.0, 7.0], vec![1.0; 2]));
    Ok(())
}
