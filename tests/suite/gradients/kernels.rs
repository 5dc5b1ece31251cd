//! Backward kernels by themselves, and the language that they cover.

use wgweave::gradient::GradientCheck;
use wgweave::{BindingKind, Feature};

use super::cases::append_squares;
use super::*;
use crate::support::{message, saxpy};

fn names(kernel: &Kernel) -> Vec<String> {
    kernel.bindings().iter().map(|it| it.to_string()).collect()
}

#[test]
fn a_backward_kernel_takes_its_gradients_by_name() -> Result<()> {
    let backward = saxpy::kernel().backward(&["a", "x", "y"])?;
    let expected =
        ["a: f32", "x: &[f32]", "grad_a: &mut [f32]", "grad_x: &mut [f32]", "grad_y: &mut [f32]"];
    assert_eq!(names(&backward), expected);
    let (x, y) = (tensor(&vec![3.0f32; 1000]), zeros::<f32>(1000));
    let (mut grad_a, mut grad_x, mut grad_y) =
        (tensor(&[1.0f32]), tensor(&vec![1.0f32; 1000]), tensor(&vec![0.5f32; 1000]));
    let args = named! {
        "a" => 4.0f32, "x" => &x, "y" => &y, "grad_a" => &mut grad_a, "grad_x" => &mut grad_x, "grad_y" => &mut grad_y,
    };
    device().execute_named(&backward, Grid::threads(1000), args)?;
    assert_eq!(
        (read(&grad_a), read(&grad_x), read(&grad_y)),
        (vec![1501.0], vec![3.0; 1000], vec![0.5; 1000])
    );
    Ok(())
}

#[test]
fn it_needs_only_what_it_reads_and_adds_atomically_only_where_it_must() -> Result<()> {
    #[kernel]
    fn gather(x: &[f32], from: &[u32], out: &mut [f32]) {
        let i = global_id().x as usize;
        if i < out.len() {
            out[i] = 2.0 * x[from[i] as usize];
        }
    }
    let (plain, gathered) =
        (multiply::kernel().backward(&["a"])?, gather::kernel().backward(&["x"])?);
    assert_eq!(names(&plain), ["b: &[f32]", "grad_a: &mut [f32]", "grad_out: &[f32]"]);
    assert!(!plain.wgsl().contains("atomic") && gathered.wgsl().contains("atomic"));
    assert!(
        plain
            .optional_bindings()
            .iter()
            .map(|it| (it.name(), it.kind()))
            .eq(["a", "out"].map(|it| (it, BindingKind::ReadOnly)))
    );

    let from = tensor(&Vec::from_iter((0..3000).map(|k| k % 7 / 3)));
    let found = gradient(&[1.0; 4], |x| {
        let mut out = zeros(3000);
        gather::launch(device(), Grid::threads(3000), x, &from, &mut out).map(|()| out)
    })?;
    assert_eq!(found, [2574.0, 2570.0, 856.0, 0.0]);
    Ok(())
}

#[test]
fn a_backward_kernel_has_a_derivative_too() -> Result<()> {
    #[kernel(workgroup_size = 1)]
    fn cube(x: &[f32], out: &mut [f32]) {
        out[0] = x[0].powi(3);
    }
    let second = cube::kernel().backward(&["x"])?.tangent(&["x"])?;
    let (x, one, mut slope, mut curvature) =
        (tensor(&[2.0f32]), tensor(&[1.0f32]), zeros::<f32>(1), zeros::<f32>(1));
    let args = named! { "x" => &x, "tangent_x" => &one, "grad_out" => &one, "grad_x" => &mut slope, "tangent_grad_x" => &mut curvature };
    device().execute_named(&second, Grid::threads(1), args)?;
    assert_eq!((read(&slope), read(&curvature)), (vec![12.0], vec![12.0]));
    Ok(())
}

#[test]
fn a_log_passes_from_the_forward_launch_to_the_backward_one() -> Result<()> {
    assert_eq!(multiply::kernel().logging(&["a"])?, None);
    let kernel = append_squares::kernel();
    let (forward, backward) = (kernel.logging(&["x"])?.unwrap(), kernel.backward(&["x"])?);
    let run = |words| {
        let (x, mut log, mut grad_x) =
            (tensor(&[1.0f32, 2.0, 3.0]), zeros::<u32>(words), zeros::<f32>(3));
        let (mut count, mut squares) = (zeros::<u32>(1), zeros::<f32>(3));
        let args = named! { "x" => &x, "count" => &mut count, "squares" => &mut squares, "log" => &mut log };
        device().execute_named(&forward, Grid::threads(3), args)?;
        let args = named! { "x" => &x, "log" => &log, "grad_x" => &mut grad_x, "grad_squares" => &squares };
        device().wait_for(|| device().execute_named(&backward, Grid::threads(3), args))?;
        grad_x.to_vec()
    };
    assert_eq!(run(263)?, [2.0, 16.0, 54.0]);
    assert!(message(run(262)).contains("the log has 262 words, and the forward launch needed 263"));
    Ok(())
}

#[function]
fn logistic<T: Float>(x: T, rate: T, steps: u32) -> T {
    let (mut value, mut left) = (x, steps);
    while left > 0 {
        (value, left) = (value + rate * value.sin(), left - 1);
    }
    value
}

#[kernel(workgroup_size = 2)]
pub fn iterate(x: &[f32], out: &mut [f32]) {
    let i = global_id().x as usize;
    out[i] = logistic(x[i], x[2], x[3 + i] as u32);
}

#[test]
fn a_loop_of_any_length_needs_no_bound() {
    // lavapipe cuts loops short, and a checkpoint takes several iterations for each.
    let long = if device().info().is_software() { 1500.5 } else { 20_000.5 };
    for steps in [[0.5, 1.5], [2.5, 64.5], [65.5, long]] {
        let at = [0.3, 1.1, 1.0 / 16384.0, steps[0], steps[1]];
        let mut expected =
            differences(&at, |x| (0..2).map(|i| logistic(x[i], x[2], x[3 + i] as u32)).sum());
        for mut found in both_modes(&iterate::kernel(), 2, &at) {
            // That of the rate is as large as the count, and each step has rounded it.
            assert!(
                (f64::from(found[2]) / expected[2] - 1.0).abs() < 2e-3,
                "{found:?} {expected:?}"
            );
            let rate = std::mem::replace(&mut expected[2], 0.0);
            found[2] = 0.0;
            assert!(
                found.iter().zip(&expected).all(|(&a, b)| (f64::from(a) - b).abs() < 2e-3),
                "{found:?} {expected:?}"
            );
            expected[2] = rate;
        }
    }
}

#[function]
fn every_kind_of_loop<T: Float>(x: &[T]) -> T {
    let (mut value, count) = (x[0], x.len() as i32);
    for k in (-count..=count).rev().step_by(3) {
        value = (value * x[k.unsigned_abs() as usize % x.len()]).sin() + x[1];
    }
    for k in 250..=u8::MAX {
        value = value.cos() * x[k as usize % 3];
    }
    'outer: for a in x.iter().skip(1) {
        for (k, &b) in x.iter().enumerate() {
            if k == 3 {
                continue 'outer;
            }
            if *a < -T::from_f32(0.9) {
                break 'outer;
            }
            value = value.tanh() + *a * b;
        }
    }
    let found = x.iter().map(|&it| it * value).find(|&it| it < T::ZERO);
    found.unwrap_or(value)
        + x.windows(2).map(|pair| pair[0] * pair[1]).fold(T::ONE, |all, it| all * (it + value))
}

#[test]
fn ranges_labels_iterators_and_closures_are_reversed() {
    #[kernel(workgroup_size = 1)]
    fn loops(x: &[f32], out: &mut [f32]) {
        out[0] = every_kind_of_loop(x);
    }
    let at = varied(7);
    assert_gradient(&loops::kernel(), 1, &at, &differences(&at, every_kind_of_loop));
}

#[derive(Clone, Copy, Debug, Default, PartialEq, KernelValue)]
struct Particle {
    position: Vec3,
    kind: u32,
    mass: f32,
    history: [Vec2; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, KernelValue)]
enum Force {
    Spring { stiffness: f32, rest: Vec3 },
    Drag(f32),
}

#[kernel(workgroup_size = 4)]
fn push(
    force: Force,
    scale: Mat3,
    others: &[Particle],
    particles: &mut [Particle],
    pulls: &[Atomic<Vec3>],
) {
    let i = global_id().x as usize;
    let (mut own, other) = (particles[i], others[i.div_ceil(2)]);
    let pull = match force {
        Force::Spring { stiffness, rest } => (other.position - own.position - rest) * stiffness,
        Force::Drag(drag) => own.position * -drag,
    };
    own.position += scale * pull / own.mass * other.mass;
    own.history[own.kind as usize] = own.position.truncate() * other.history[i % 2];
    particles[i] = own;
    pulls[i % 2].fetch_sub(pull);
}

#[test]
fn structs_enums_and_matrices_have_gradients_in_buffers_and_as_parameters() -> Result<()> {
    let particles = Vec::from_iter(varied(32).chunks(8).zip(0..).map(|(it, kind)| Particle {
        position: Vec3::new(it[0], it[1], it[2]),
        kind: kind % 2,
        mass: 2.0 + it[3],
        history: [Vec2::new(it[4], it[5]), Vec2::new(it[6], it[7])],
    }));
    let scale = Mat3::from_cols(Vec3::X, Vec3::new(0.5, 2.0, 0.0), Vec3::ONE);
    for force in [Force::Spring { stiffness: 1.5, rest: Vec3::splat(0.25) }, Force::Drag(0.5)] {
        let (others, mut own, mut pulls) =
            (tensor(&particles[1..]), tensor(&particles), zeros::<Vec3>(2));
        let args = named! { "force" => force, "scale" => scale, "others" => &others, "particles" => &mut own, "pulls" => &mut pulls };
        GradientCheck::new().kernel(device(), &push::kernel(), Grid::threads(4), args)?;
    }
    Ok(())
}

#[test]
fn a_shaped_slice_keeps_its_shape() -> Result<()> {
    #[kernel(workgroup_size = [4, 4])]
    fn blur(x: &NdSlice<f32, 2>, out: &mut NdSlice<f32, 2>) {
        let ([rows, columns], row, column) =
            (x.shape(), global_id().y as usize, global_id().x as usize);
        if row < rows && column < columns {
            out[[column, row]] = x[[row, column]] * x[[(row + 1) % rows, column]];
        }
    }
    let (x, mut out) =
        (device().tensor_with_shape([3, 5], &varied(15))?, device().zeros::<f32>([5, 3])?);
    GradientCheck::new().kernel(
        device(),
        &blur::kernel(),
        Grid::threads([5, 3]),
        named! { "x" => &x, "out" => &mut out },
    )
}

#[kernel(workgroup_size = 64)]
fn weighted<T: Float>(gain: T, x: &[T], out: &mut [T]) {
    let i = global_id().x as usize;
    if i < out.len() {
        out[i] = x[i % 2] * x[2] * gain;
    }
}

/// A sum of 16-bit gradients would stop growing long before this.
fn many_terms<T: Float>() -> Result<[Vec<f32>; 2]> {
    let (tape, x) = (Tape::new(device()), tensor(&[1.0, 3.0, 0.5].map(T::from_f32)));
    let mut out = zeros::<T>(8192);
    tape.watch(&x);
    tape.watch_parameter("gain");
    tape.record(|| {
        weighted::<T>::launch(device(), Grid::threads(8192), T::from_f32(2.0), &x, &mut out)
    })?;
    let gradients = tape.backward_with(&out, &tensor(&[T::ONE; 8192]))?;
    Ok([gradients.of(&x)?, gradients.of_parameter("gain")?]
        .map(|it| read(&it).into_iter().map(T::to_f32).collect()))
}

#[test]
fn every_width_of_float_has_a_gradient() -> Result<()> {
    let expected = [vec![4096.0, 4096.0, 32768.0], vec![8192.0]];
    assert_eq!(many_terms::<f32>()?, expected);
    assert_eq!(many_terms::<bf16>()?, expected);
    let needs = [
        (many_terms::<f16>(), &[Feature::F16][..]),
        (many_terms::<f64>(), &[Feature::F64, Feature::AtomicInt64]),
    ];
    for (found, features) in needs {
        match features.iter().all(|&it| device().supports(it)) {
            true => assert_eq!(found?, expected),
            false => assert!(matches!(found, Err(wgweave::Error::MissingFeature { .. }))),
        }
    }
    Ok(())
}
