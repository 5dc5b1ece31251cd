//! What has no gradient is refused at its line, and only if a gradient must pass through it.

use wgweave::lang::{R32Float, subgroup_add, subgroup_mul};

use super::*;
use crate::support::message;

/// Each kernel has an input `x`.
macro_rules! refusals {
    ($($name:ident($($argument:ident: $ty:ty),*) $body:block => $reason:literal;)*) => {$(
        #[test]
        fn $name() {
            #[kernel(workgroup_size = 4)]
            fn refused($($argument: $ty),*) $body
            let error = refused::kernel().backward(&["x"]).unwrap_err();
            let text = error.to_string();
            assert!(text.contains("no gradient can pass here, since ") && text.contains($reason), "{text}");
            assert_eq!(error.location().map(|it| it.file()), Some(file!()));
        }
    )*};
}

refusals! {
    what_a_float_atomic_gives(x: &[f32], total: &[Atomic<f32>], out: &mut [f32]) {
        out[0] = total[0].fetch_add(x[0]);
    } => "depends on the order of invocations";
    an_atomic_maximum(x: &[f32], most: &[Atomic<f32>]) {
        most[0].fetch_max(x[0]);
    } => "use `fetch_add`, `workgroup_max` or `wgweave_ops::max`";
    an_atomic_store(x: &[f32], last: &[Atomic<f32>]) {
        last[0].store(x[global_id().x as usize]);
    } => "whose atomic `store` stays";
    an_atomic_that_is_read_while_it_changes(x: &[f32], out: &mut [f32]) {
        let total = workgroup_memory::<Atomic<f32>>();
        total.fetch_add(x[0]);
        out[global_id().x as usize] = total.load();
    } => "read it after a `workgroup_barrier`";
    the_coordinates_of_a_texture(x: &[f32], image: &SampledTexture<R32Float>, out: &mut [f32]) {
        out[0] = image.sample(Vec2::splat(x[0]));
    } => "textures and their coordinates have no gradient";
    a_product_over_a_subgroup(x: &[f32], out: &mut [f32]) {
        out[0] = subgroup_mul(x[0]);
    } => "use `workgroup_reduce`";
    a_subgroup_that_leaves_a_loop_at_different_times(x: &[f32], out: &mut [f32]) {
        for _ in 0..global_id().x {
            out[global_id().x as usize] += subgroup_add(x[0]);
        }
    } => "give them all the same number of iterations";
}

const BITS_LINE: u32 = line!() + 5;
#[kernel]
fn double_and_truncate(x: &[f32], doubled: &mut [f32], truncated: &mut [f32]) {
    let i = global_id().x as usize;
    if i < x.len() {
        truncated[i] = f32::from_bits(x[i].to_bits() & 0xffff_0000);
        doubled[i] = 2.0 * x[i];
    }
}

#[test]
fn a_launch_is_refused_only_for_the_output_that_a_gradient_reaches() -> Result<()> {
    let (tape, x, mut doubled, mut truncated) =
        (Tape::new(device()), tensor(&[3.0f32]), zeros(1), zeros(1));
    tape.watch(&x);
    tape.record(|| {
        double_and_truncate::launch(device(), Grid::threads(1), &x, &mut doubled, &mut truncated)
    })?;
    assert_eq!(read(&tape.backward(&doubled)?.of(&x)?), [2.0]);
    let expected = format!(
        "kernel `double_and_truncate` at {}:{BITS_LINE}: no gradient can pass here, since this float is made from the \
         bits of another; do that in a `#[function(gradient = ..)]`, or in a `#[function(no_gradient)]`",
        file!()
    );
    assert_eq!(message(tape.backward(&truncated)), expected);
    assert_eq!(message(double_and_truncate::kernel().tangent(&["x"])), expected);
    Ok(())
}

#[test]
fn existing_wgsl_is_refused_only_where_it_reads_what_is_watched() -> Result<()> {
    let existing = Kernel::from_wgsl(square_in_place::kernel().wgsl())?;
    let square = |x: &mut Tensor<f32>| {
        device().execute_named(&existing, Grid::threads(1), named! { "x" => x })
    };
    let found = gradient(&[2.0], |x| {
        let mut constant = tensor(&[3.0f32]);
        square(&mut constant)?;
        square(&mut x.copy_to(device())?)?;
        product(x, &constant)
    });
    assert_eq!(found?, [9.0]);
    assert_eq!(
        message(gradient(&[2.0], |x| square(x).and_then(|()| sum(x)))),
        "kernel `square_in_place`: no gradient can pass here, since it is existing WGSL; write it as a `#[kernel]`, or give its launch a `Rule`"
    );
    Ok(())
}

#[test]
fn a_gradient_does_not_vanish_in_a_texture_or_in_integers() {
    #[kernel(workgroup_size = 1)]
    fn paint(x: &[f32], image: &mut StorageTexture<R32Float>) {
        image.store(UVec2::ZERO, x[0]);
    }
    #[kernel(workgroup_size = 1)]
    fn look(image: &SampledTexture<R32Float>, out: &mut [f32]) {
        out[0] = image.load(UVec2::ZERO);
    }
    let painted = gradient(&[1.0], |x| {
        let (mut image, mut out) = (device().blank_texture([1, 1])?, zeros(1));
        paint::launch(device(), Grid::threads(1), x, &mut image)?;
        look::launch(device(), Grid::threads(1), &image, &mut out).map(|()| out)
    });
    assert!(message(painted).contains("textures and their coordinates have no gradient"));
    let copied = gradient(&[1.0], |x| x.reinterpret::<u32>()?.copy_to(device())?.reinterpret());
    assert!(message(copied).contains("is used both as `f32` and as `u32`"));
}

#[test]
fn an_input_must_be_an_argument_with_floats() {
    let text = message(super::cases::append_squares::kernel().backward(&["count"]));
    assert!(
        text.ends_with("`count` is none of its arguments with floats; it has `x`, `squares`"),
        "{text}"
    );
}
