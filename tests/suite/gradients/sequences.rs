//! A forward and a backward pass, recorded once and evaluated many times.

use wgweave::gradient::Rule;

use super::cases::append_squares;
use super::memory::insertion_sort;
use super::*;
use crate::support::{message, saxpy};

#[test]
fn a_step_of_descent_is_a_sequence() -> Result<()> {
    for checkpointed in [false, true] {
        let mut x = tensor(&[1.0f32, -2.0]);
        let descend = device().record("descend", |steps| {
            let (tape, grid) = (Tape::new(device()), Grid::threads(2));
            tape.watch(&x);
            let mut forward = || {
                let (mut y, mut squares) = (device().zeros(2)?, device().zeros(2)?);
                saxpy::launch(device(), grid, 1.0, &x, &mut y)?;
                steps.expose("a")?;
                square_in_place::launch(device(), grid, &mut y)?;
                append_squares::launch(device(), grid, &y, &mut device().zeros(1)?, &mut squares)?;
                sum(&squares)
            };
            let loss = if checkpointed {
                tape.record_checkpointed(forward)
            } else {
                tape.record(&mut forward)
            }?;
            let gradient = tape.backward(&loss)?.of(&x)?;
            steps.download("gradient", &gradient)?;
            saxpy::launch(device(), grid, -1.0 / 64.0, &gradient, &mut x)
        })?;
        let mut expected = [1.0, -2.0f64];
        for a in [1.0f32, 0.5, 1.5] {
            let slopes = expected.map(|x| 4.0 * f64::from(a).powi(4) * x.powi(3));
            assert_near(&descend.evaluate(named! { "a" => a })?.get("gradient")?, &slopes);
            expected = [0, 1].map(|k| expected[k] - slopes[k] / 64.0);
        }
        assert_near(&read(&x), &expected);
    }
    Ok(())
}

#[test]
fn an_evaluation_is_taped_as_its_steps() -> Result<()> {
    let mut y = zeros::<f32>(2);
    let fourth_power = device().record("fourth power", |steps| {
        let mut own = device().zeros(2)?;
        steps.upload("x", &mut own)?;
        square_in_place::launch(device(), Grid::threads(2), &mut own)?;
        y.copy_from(&product(&own, &own)?)
    })?;
    let found = gradient(&[1.0, 2.0], |x| {
        fourth_power.evaluate(named! { "x" => &*x })?;
        fourth_power.evaluate(named! { "x" => &product(&y, x)? })?;
        sum(&y)
    });
    assert_eq!(found?, [20.0, 20.0 * 524_288.0]);
    Ok(())
}

#[test]
fn what_a_sequence_cannot_repeat_is_refused() -> Result<()> {
    let (x, outer) = (tensor(&[2.0f32, 1.0]), Tape::new(device()));
    let record = |work: &dyn Fn(&mut wgweave::Recorder) -> Result<Tensor<f32>>| {
        message(device().record("step", |steps| {
            let tape = Tape::new(device());
            tape.watch(&x);
            let loss = tape.record(|| sum(&work(steps)?))?;
            tape.backward(&loss).map(drop)
        }))
    };
    let sorted = record(&|_| {
        let mut copy = x.copy_to(device())?;
        insertion_sort::launch(device(), Grid::threads(1), &mut copy).map(|()| copy)
    });
    assert!(
        sorted.starts_with(
            "the gradient of kernel `insertion_sort` needs a log whose size depends on the data"
        ),
        "{sorted}"
    );
    let exposed = record(&|steps| {
        let (rule, mut y) = (Rule::begin().unwrap(), device().zeros(2)?);
        let input = rule.input(&x);
        rule.forward(|| saxpy::launch(device(), Grid::threads(2), 1.0, &x, &mut y))?;
        rule.backward(&y, move |pass, gradient| pass.add(&input, || gradient.view(..)));
        steps.expose("a").map(|()| y)
    });
    assert!(exposed.starts_with("a sequence exposes a parameter of an operation"), "{exposed}");

    outer.watch(&x);
    let loss = outer.record(|| sum(&x))?;
    let mixed = device().record("backward", |_| outer.backward(&loss).map(drop));
    assert!(
        message(mixed)
            .starts_with("this tape was used both within `Device::record` and outside it")
    );
    Ok(())
}
