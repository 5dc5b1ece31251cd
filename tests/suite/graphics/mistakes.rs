//! What a vertex or a fragment function cannot do, and wrong arguments for a draw.

use wgweave::graphics::*;
use wgweave::lang::{Rgba8Unorm, workgroup_sum};
use wgweave::prelude::*;

use super::drawing::{cover, layers, place, shade, unpack};
use crate::support::{App, message};

/// The error must be at the line of this file that ends with `// {mark}`.
#[track_caller]
fn assert_at(error: Option<&wgweave::BuildError>, mark: &str, expected: &str) {
    let (error, mut lines) = (error.unwrap(), include_str!("mistakes.rs").lines());
    let line = lines.position(|line| line.ends_with(&format!("// {mark}"))).unwrap() as u32 + 1;
    assert_eq!(error.location().map(|it| (it.file(), it.line())), Some((file!(), line)), "{error}");
    assert!(error.to_string().contains(expected), "{error}");
}

#[test]
fn a_call_of_another_stage_is_an_error_at_its_line() {
    #[function]
    fn column() -> f32 {
        global_id().x as f32 // id
    }
    #[fragment]
    fn ids() -> f32 {
        column()
    }
    #[fragment]
    fn sums() -> f32 {
        let x = frag_coord().x;
        workgroup_sum(x) // sum
    }
    #[fragment]
    fn prints() {
        println!("here"); // print
    }
    #[vertex]
    fn unwraps(at: Option<Vec4>) -> Vec4 {
        at.unwrap() // unwrap
    }
    #[vertex]
    fn slopes() -> Vec4 {
        dpdx(cover()) // slope
    }
    #[kernel]
    fn discards() {
        discard(); // discard
    }
    assert_at(ids::shader().error(), "id", "this uses `global_id`, which only a `#[kernel]` has");
    assert!(ids::shader().wgsl().starts_with("// function `ids` at "));
    assert_at(sums::shader().error(), "sum", "which only a `#[kernel]` has");
    assert_at(prints::shader().error(), "print", "`println!`");
    assert_at(unwraps::shader().error(), "unwrap", "`unwrap`");
    assert_at(slopes::shader().error(), "slope", "only a `#[fragment]` function has `dpdx`");
    assert_at(discards::kernel().error(), "discard", "only a `#[fragment]` function has `discard`");
}

#[test]
fn what_a_pipeline_cannot_pass_is_an_error_at_its_parameter() {
    #[vertex]
    fn writes(out: &mut [f32], // written
    ) -> Vec4 {
        out[0] = 1.0;
        Vec4::ONE
    }
    #[vertex]
    fn takes<T: KernelValue>(#[per_vertex] _input: T, // input
    ) -> Vec4 {
        Vec4::ONE
    }
    assert_at(writes::shader().error(), "written", "cannot write to `out`");
    assert_at(takes::<(f32, f64)>::shader().error(), "input", "holds `f64`");
    assert_at(takes::<[u8; 3]>::shader().error(), "input", "needs a multiple of 4");
    assert_at(takes::<[Mat4; 5]>::shader().error(), "input", "past the 16 locations");
    assert!(takes::<[Mat4; 4]>::shader().error().is_none());
}

#[test]
fn the_stages_and_their_arguments_must_fit() {
    let device = App::open(Default::default()).join();
    let layout =
        |vertex: RenderShader, fragment: RenderShader| device.render_layout(&vertex, &fragment);
    assert!(
        message(layout(unpack::shader(), shade::shader()))
            .contains("it takes a `Surface`, and `unpack` gives a `(Packed, Option<f32>)`")
    );
    assert!(
        message(layout(layers::shader(), unpack::shader())).contains("it is no vertex function")
    );
    assert!(matches!(
        Device::cpu().unwrap().render_layout(&place::shader(), None),
        Err(wgweave::Error::NotWgpu)
    ));

    let layout = layout(place::shader(), shade::shader()).unwrap();
    let (image, tints) =
        (device.blank_texture::<Rgba8Unorm>([1, 1]).unwrap(), device.zeros::<Vec3>(2).unwrap());
    let (empty, late) = (tints.view(..0).unwrap(), tints.view(1..).unwrap());
    let some = || named! { "view" => Mat4::IDENTITY, "gain" => 1.0f32, "image" => &image };
    layout.bind(some().with("tints", &tints)).unwrap();
    for (args, expected) in [
        (some(), "`shade`: nothing was passed for `tints`"),
        (some().with("tint", &tints), "there is no argument `tint`; did you mean `tints`?"),
        (
            some().with("tints", &tints).with("corner", &tints),
            "`corner` was given a `&Tensor<Vector3<f32>>`",
        ),
        (some().with("tints", &empty), "`tints` cannot be bound for drawing, since it is empty"),
        (some().with("tints", &late), "does not start at a multiple of 256 bytes"),
    ] {
        let refusal = message(layout.bind(args));
        assert!(refusal.contains(expected), "{refusal}");
    }
}
