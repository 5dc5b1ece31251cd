//! Rust types, against the layouts that a shader declares.

use wgweave::prelude::*;

use crate::support::{device, message, read, tensor, zeros};

/// A kernel of these declarations, whose one invocation runs `body`.
fn kernel(declarations: &str, body: &str) -> Kernel {
    Kernel::from_wgsl(&format!(
        "{declarations}\n@compute @workgroup_size(1) fn main() {{ {body} }}"
    ))
    .unwrap()
}

fn launch(kernel: &Kernel, args: Args<'_>) -> wgweave::Result<()> {
    device().execute_named(kernel, Grid::groups(1), args)
}

/// Runs `body` on a buffer `x` of this type, and gives what it holds then.
fn change<T: KernelValue>(
    structs: &str,
    ty: &str,
    body: &str,
    values: &[T],
) -> wgweave::Result<Vec<T>> {
    let (declarations, mut x) = (
        format!("{structs} @group(0) @binding(0) var<storage, read_write> x: {ty};"),
        tensor(values),
    );
    launch(&kernel(&declarations, body), named! { "x" => &mut x })?;
    x.to_vec()
}

#[derive(Clone, Copy, Debug, PartialEq, KernelValue)]
struct Body {
    at: Vec2,
    speed: Vec2,
}

#[derive(Clone, Copy, Debug, PartialEq, KernelValue)]
struct Marker {
    id: u32,
    at: Vec3,
}

const BODY: &str = "struct Body { at: vec2f, speed: vec2f }";
const MARKER: &str = "struct Marker { id: u32, at: vec3f }";

#[test]
fn tensors_of_structs_and_vectors_bind() {
    let body = Body { at: Vec2::new(1.0, 2.0), speed: Vec2::new(10.0, 20.0) };
    let moved = Body { at: Vec2::new(11.0, 22.0), ..body };
    assert_eq!(
        change(BODY, "array<Body>", "x[1].at += x[1].speed;", &[body; 2]).unwrap(),
        [body, moved]
    );
    let wrapped = format!("{BODY} struct Bodies {{ all: array<Body> }}");
    assert_eq!(
        change(&wrapped, "Bodies", "x.all[0].at += x.all[0].speed;", &[body]).unwrap(),
        [moved]
    );
    assert_eq!(
        change("", "array<vec4u>", "x[0] = x[0].wzyx;", &[UVec4::new(1, 2, 3, 4)]).unwrap(),
        [UVec4::new(4, 3, 2, 1)]
    );
    assert_eq!(
        change("", "array<vec3f>", "x[1].z = 5.0;", &[Vec4::ONE; 2]).unwrap()[1],
        Vec4::new(1.0, 1.0, 5.0, 1.0)
    );
    assert_eq!(
        change("", "vec3f", "x.z = 5.0;", &[Vec3::ONE]).unwrap(),
        [Vec3::new(1.0, 1.0, 5.0)]
    );
    assert_eq!(
        change("", "array<mat3x3f>", "x[0] *= 2.0;", &[Mat3::IDENTITY]).unwrap(),
        [Mat3::IDENTITY * 2.0]
    );
    let marker = Marker { id: 1, at: Vec3::new(2.0, 3.0, 4.0) };
    assert_eq!(
        change(MARKER, "Marker", "x.id = u32(x.at.z);", &[marker]).unwrap(),
        [Marker { id: 4, ..marker }]
    );
    assert_eq!(
        change("", "array<u32>", "x[0] += 256u;", &[[1u8, 2, 3, 4]]).unwrap(),
        [[1, 3, 3, 4]]
    );
}

#[test]
fn a_rust_struct_may_spell_out_the_padding() {
    #[derive(Clone, Copy, Debug, PartialEq, KernelValue)]
    struct Padded {
        id: u32,
        _gap: [u32; 3],
        at: [f32; 3],
        _end: f32,
    }
    let padded = Padded { id: 1, _gap: [7; 3], at: [2.0, 3.0, 4.0], _end: 7.0 };
    assert_eq!(
        change(MARKER, "array<Marker>", "x[0].id = u32(x[0].at.y);", &[padded]).unwrap(),
        [Padded { id: 3, ..padded }]
    );

    let declarations = format!("{MARKER} @group(0) @binding(0) var<uniform> m: Marker; {OUT}");
    let mut out = zeros::<f32>(1);
    launch(
        &kernel(&declarations, "out[0] = f32(m.id) + m.at.z;"),
        named! { "m" => padded, "out" => &mut out },
    )
    .unwrap();
    assert_eq!(read(&out), [5.0]);
}

#[test]
fn a_struct_that_lies_differently_is_refused_by_its_field() {
    #[derive(Clone, Copy, Debug, KernelValue)]
    struct Swapped {
        at: Vec3,
        id: u32,
    }
    #[derive(Clone, Copy, Debug, KernelValue)]
    struct Tight {
        id: u32,
        at: [f32; 3],
    }
    #[derive(Clone, Copy, Debug, KernelValue)]
    struct Backwards {
        speed: Vec2,
        at: Vec2,
    }
    assert_eq!(
        message(change(MARKER, "array<Marker>", "", &[Swapped { at: Vec3::ONE, id: 1 }; 2])),
        "kernel `main`: `x` was given a `&mut Tensor<Swapped>`, but the field `id` is at byte 0 of the \
         shader's `Marker`, and at byte 12 of the Rust `Swapped`; declare the same fields, in the same order"
    );
    for (refusal, expected) in [
        (
            message(change(MARKER, "array<Marker>", "", &[Tight { id: 1, at: [0.0; 3] }; 2])),
            "`at` is at byte 16",
        ),
        (
            message(change(BODY, "array<Body>", "", &[Backwards { speed: Vec2::X, at: Vec2::Y }])),
            "`at` is at byte 0",
        ),
        (
            message(change(MARKER, "array<Marker>", "", &[(1.0f32, Vec3::ONE)])),
            "`Marker.id` is of type `u32`",
        ),
        (
            message(change(BODY, "array<Body>", "", &[(Vec2::X, Vec2::Y, Vec2::X); 2])),
            "takes 16 bytes, and each Rust",
        ),
        (message(change("", "array<vec3f>", "", &[Vec3::ONE; 4])), "takes 12; use vectors of four"),
        (message(change("", "array<vec4u>", "", &[Vec4::ONE])), "pass a `&mut Tensor<u32>`"),
        (message(change("", "array<u32>", "", &[1u16, 2])), "pass a `&mut Tensor<u32>`"),
    ] {
        assert!(refusal.contains(expected), "{refusal}");
    }
}

const OUT: &str = "@group(1) @binding(0) var<storage, read_write> out: array<f32>;";

#[derive(Clone, Copy, KernelValue)]
struct Light {
    colour: [f32; 3],
    count: u32,
}

#[derive(Clone, Copy, KernelValue)]
struct Scene {
    time: f32,
    sun: Light,
    view: Mat2,
}

fn lit() -> Kernel {
    let declarations = "
        struct Light { colour: vec3f, count: u32 }
        struct Scene { time: f32, sun: Light, view: mat2x2f }
        @group(0) @binding(0) var<uniform> scene: Scene;
        @group(0) @binding(1) var<uniform> lamps: array<Light, 2>;";
    let body = "
        out[0] = scene.time + 10 * scene.sun.colour.z + 100 * scene.view[1].y;
        out[1] = lamps[scene.sun.count].colour.y * f32(lamps[0].count);";
    kernel(&[declarations, OUT].concat(), body)
}

const SUN: Light = Light { colour: [0.0, 0.0, 2.0], count: 1 };
const SCENE: Scene = Scene { time: 3.0, sun: SUN, view: Mat2::IDENTITY };
const LAMPS: [Light; 2] =
    [Light { colour: [0.0; 3], count: 7 }, Light { colour: [0.0, 6.0, 0.0], count: 0 }];

#[test]
fn a_uniform_is_given_whole_or_by_its_members() {
    let result = |args: Args<'static>| {
        let mut out = zeros::<f32>(2);
        launch(&lit(), args.with("out", &mut out)).map(|()| read(&out))
    };
    for args in [
        named! { "scene" => SCENE, "lamps" => LAMPS },
        named! { "time" => 3.0f32, "sun" => SUN, "view" => Mat2::IDENTITY, "lamps" => &LAMPS },
        named! { "time" => 3.0f32, "sun.colour" => Vec3::Z * 2.0, "sun.count" => 1u32, "view" => [1.0f32, 0.0, 0.0, 1.0], "lamps" => LAMPS },
    ] {
        assert_eq!(result(args).unwrap(), [123.0, 42.0]);
    }
    for (args, expected) in [
        (
            named! { "scene" => SCENE, "time" => 1.0f32, "lamps" => LAMPS },
            "`time` was passed twice",
        ),
        (
            named! { "scene" => SUN, "lamps" => LAMPS },
            "the shader's `Scene.sun.colour.x` is of type `f32`",
        ),
        (named! { "scene" => SCENE, "lamps" => [SUN] }, "`array<Light, 2>[1].colour.x`"),
        (named! { "scene" => SCENE, "lamps" => [(1u32, Vec3::ONE); 2] }, "of type `u32`"),
        (named! { "sceen" => SCENE, "lamps" => LAMPS }, "`scene`"),
    ] {
        let refusal = message(result(args));
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn a_sequence_takes_a_whole_uniform() {
    let mut out = zeros::<f32>(2);
    let sequence = device().record("lit", |recorder| {
        launch(&lit(), named! { "scene" => SCENE, "lamps" => LAMPS, "out" => &mut out })?;
        recorder.expose("scene")
    });
    sequence.unwrap().evaluate(named! { "scene" => Scene { time: 4.0, ..SCENE } }).unwrap();
    assert_eq!(read(&out), [124.0, 42.0]);
}

#[kernel(workgroup_size = 1)]
fn keep(n: u32, out: &mut [u32]) {
    out[1] = n;
}

#[test]
fn an_exposed_value_must_fit_every_launch_that_shares_its_name() {
    let shader = kernel(
        "@group(0) @binding(0) var<uniform> n: u32;
        @group(0) @binding(1) var<storage, read_write> out: array<u32>;",
        "out[0] = n;",
    );
    let (n, mut out) = (0x0403_0201u32, zeros::<u32>(2));
    for kernels in [[shader.clone(), keep::kernel()], [keep::kernel(), shader]] {
        let sequence = device().record("both", |recorder| {
            kernels.iter().try_for_each(|kernel| {
                launch(kernel, named! { "n" => 0u32, "out" => &mut out })?;
                recorder.expose("n")
            })
        });
        let sequence = sequence.unwrap();
        // The uniform alone would take these bytes.
        let refusal = message(sequence.evaluate(named! { "n" => n.to_le_bytes() }).map(drop));
        assert!(refusal.contains("`u32`") && refusal.contains("[u8; 4]"), "{refusal}");
        out.write(&[0, 0]).unwrap();
        sequence.evaluate(named! { "n" => n }).unwrap();
        assert_eq!(read(&out), [n, n]);
    }
}

#[test]
fn uniforms_of_halves_and_wide_integers() {
    let declarations = "enable f16; struct U { a: f16, b: vec2h, c: u64 } @group(0) @binding(0) var<uniform> u: U;";
    let (kernel, mut out) = (
        kernel(&[declarations, OUT].concat(), "out[0] = f32(u.a * u.b.y) + f32(u.c >> 40);"),
        zeros::<f32>(1),
    );
    let [a, b] = [1.5, 4.0].map(f16::from_f32);
    launch(&kernel, named! { "u" => (a, [a, b], 100u64 << 40), "out" => &mut out }).unwrap();
    assert_eq!(read(&out), [106.0]);
}

#[test]
fn a_header_before_an_array_in_bytes_that_start_anywhere() {
    let declarations = "struct List { count: atomic<u32>, items: array<vec2u> }
        @group(0) @binding(0) var<storage, read_write> list: List;";
    let kernel = kernel(
        declarations,
        "list.items[atomicAdd(&list.count, 1u)] = vec2(9u, arrayLength(&list.items));",
    );
    let bytes = tensor(&[&[5u8, 1][..], &[0; 23]].concat());
    launch(&kernel, named! { "list" => &mut bytes.view(1..).unwrap() }).unwrap();
    assert_eq!(bytemuck::pod_collect_to_vec::<u8, u32>(&read(&bytes)[1..]), [2, 0, 0, 0, 9, 2]);

    let ty = kernel.bindings()[0].wgsl_type().unwrap();
    let members =
        Vec::from_iter(ty.members().map(|(name, offset, ty)| format!("{name}: {ty} at {offset}")));
    assert_eq!(members, ["count: atomic<u32> at 0", "items: array<vec2<u32>> at 8"]);
}

#[test]
fn explicit_sizes_and_alignments_hold() {
    let source = "struct Inner { @size(12) a: u32, b: u32 }
        struct Outer { first: u32, @align(32) inner: Inner, @size(16) last: u32 }
        @group(0) @binding(0) var<storage, read_write> items: array<Outer>;
        @compute @workgroup_size(2) fn fill(@builtin(local_invocation_index) i: u32) {
            items[i] = Outer(1 + i, Inner(3, 4), 5);
        }";
    let mut words = zeros::<u32>(32);
    let kernel = Kernel::from_wgsl(source).unwrap();
    device().execute_named(&kernel, Grid::groups(1), named! { "items" => &mut words }).unwrap();
    let written = read(&words).into_iter().enumerate().filter(|&(_, word)| word != 0);
    assert_eq!(
        Vec::from_iter(written),
        [(0, 1), (8, 3), (11, 4), (12, 5), (16, 2), (24, 3), (27, 4), (28, 5)]
    );
}
