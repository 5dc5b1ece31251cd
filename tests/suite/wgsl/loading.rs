//! Existing shaders, launched by name.

use wgweave::prelude::*;
use wgweave::{BuildErrorKind, Error};

use crate::support::{device, message, read, tensor, zeros};

const AFFINE: &str = "
struct Settings { count: u32, offset: vec3<f32>, basis: mat3x3<f32> }
struct Points { data: array<vec4<f32>> }
@group(0) @binding(3) var<uniform> settings: Settings;
@group(2) @binding(0) var<storage, read> points: Points;
@group(1) @binding(7) var<storage, read_write> moved: array<f32>;
@group(1) @binding(8) var<storage, read> unused: array<i32>;
var<immediate> gain: f32;
override width = 32u;

@compute @workgroup_size(width)
fn affine(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= min(settings.count, arrayLength(&points.data)) { return; }
    let p = settings.basis * points.data[id.x].xyz + settings.offset;
    moved[id.x] = gain * (p.x + 10.0 * p.y + 100.0 * p.z);
}";

fn affine(points: &[f32], count: u32) -> wgweave::Result<Vec<f32>> {
    let (points, unused, mut moved) = (tensor(points), zeros::<i32>(1), zeros::<f32>(3));
    let args = named! {
        "count" => count, "offset" => [1.0f32, 0.0, 0.0], "gain" => 2.0f32,
        "basis" => [[0.0f32, 1.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 0.0]],
        "points" => &points, "moved" => &mut moved, "unused" => &unused,
    };
    device().execute_named(&Kernel::from_wgsl(AFFINE)?, Grid::threads(count), args)?;
    moved.to_vec()
}

#[test]
fn buffers_and_parameters_are_reflected() {
    let kernel = Kernel::from_wgsl(AFFINE).unwrap();
    let bindings: Vec<_> = kernel.bindings().iter().map(ToString::to_string).collect();
    assert_eq!(
        bindings.join(", "),
        "count: u32, offset: [f32; 3], basis: [f32; 9], points: &[f32], moved: &mut [f32], \
         unused: &[i32], gain: f32"
    );
    assert_eq!(
        (kernel.name(), kernel.workgroup_size(), kernel.wgsl()),
        ("affine", [32, 1, 1], AFFINE)
    );
    assert_eq!(kernel.bindings()[4].slot(), Some((1, 7)));
}

#[test]
fn array_length_is_the_tensors_own() {
    // The basis turns (x, y, z) into (z, x, y).
    let points = [1.0, 2.0, 3.0, 0.0, 4.0, 5.0, 6.0, 0.0];
    assert_eq!(affine(&points, 3).unwrap(), [428.0, 1094.0, 0.0]);
    assert_eq!(affine(&points, 1).unwrap(), [428.0, 0.0, 0.0]);
    assert_eq!(affine(&points, 3_000_000).unwrap(), [428.0, 1094.0, 0.0]);
    assert_eq!(affine(&[], 0).unwrap(), [0.0; 3]);
    assert_eq!(
        message(affine(&points[..6], 1)),
        "kernel `affine`: `points` has 24 bytes, and its WGSL type takes 16 or more, in steps of 16; \
         pad the tensor"
    );
    assert!(matches!(affine(&[], 1), Err(Error::Argument { .. })));
}

const TWO_ENTRIES: &str = "
struct Ids {
    @builtin(global_invocation_id) global: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
}
struct Pair { key: u32, value: f32 }
struct Range { start: u32 }
@group(0) @binding(0) var<storage, read_write> marks: array<atomic<u32>>;
@group(0) @binding(0) var<storage, read_write> pairs: array<Pair>;
@group(0) @binding(1) var<uniform> keys: Range;
@group(0) @binding(2) var<uniform> values: Range;

@compute @workgroup_size(2)
fn mark(ids: Ids, @builtin(num_workgroups) groups: vec3<u32>) {
    atomicAdd(&marks[ids.global.x], groups.x + ids.lane);
}

@compute @workgroup_size(1)
fn fill() { pairs[0] = Pair(keys.start, f32(values.start)); }";

#[test]
fn one_of_several_entry_points_on_a_grid_past_the_limit() {
    let kernel = Kernel::from_wgsl_entry(TWO_ENTRIES, "mark").unwrap();
    let mut marks = zeros::<u32>(140_000);
    device()
        .execute_named(&kernel, Grid::groups(70_000), named! { "marks" => &mut marks })
        .unwrap();
    assert!(read(&marks).chunks(2).all(|pair| pair == [70_000, 70_001]));
}

#[test]
fn mixed_structs_take_raw_words_and_ambiguous_members_keep_their_variable() {
    let kernel = Kernel::from_wgsl_entry(TWO_ENTRIES, "fill").unwrap();
    let mut pairs = zeros::<u32>(2);
    let args = named! { "pairs" => &mut pairs, "keys.start" => 3u32, "values.start" => 4u32 };
    device().execute_named(&kernel, Grid::groups(1), args).unwrap();
    assert_eq!(read(&pairs), [3, 4.0f32.to_bits()]);
}

#[test]
fn a_shader_saved_on_windows() {
    let saved = format!("\u{feff}// größe\r\n{}", AFFINE.replace('\n', "\r\n"));
    let plain = Kernel::from_wgsl(AFFINE).unwrap();
    assert_eq!(Kernel::from_wgsl(&saved).unwrap().bindings(), plain.bindings());
}

#[test]
fn shaders_that_cannot_be_kernels() {
    assert_eq!(
        message(Kernel::from_wgsl(TWO_ENTRIES)),
        "the shader has the entry points `mark`, `fill`; choose one with `Kernel::from_wgsl_entry`"
    );
    assert_eq!(
        message(Kernel::from_wgsl_entry(TWO_ENTRIES, "main")),
        "the shader has no entry point `main`; it has `mark`, `fill`"
    );
    assert_eq!(message(Kernel::from_wgsl("")), "the shader has no `@compute` entry point; add one");
    assert_eq!(
        message(Kernel::from_wgsl(
            "@group(0) @binding(0) var video: texture_external;
             @compute @workgroup_size(1) fn main() { let size = textureDimensions(video); }"
        )),
        "the shader's `video` is of type `texture_external`, which no launch can pass; use wgpu for it"
    );
    let error =
        Kernel::from_wgsl("@compute @workgroup_size(1)\nfn main() { let x = y; }").unwrap_err();
    let BuildErrorKind::InvalidWgsl(report) = error.kind() else { panic!("{error}") };
    assert!(report.contains("wgsl:2:21"), "{report}");
}

#[test]
fn subgroups_can_be_enabled() {
    let source = "enable f16, /* both */ subgroups;
        @group(0) @binding(0) var<storage, read_write> subgroups: array<u32>;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
            subgroups[i] = subgroupInclusiveAdd(i + 1u);
        }";
    let (kernel, mut sums) = (Kernel::from_wgsl(source).unwrap(), zeros::<u32>(4));
    assert_eq!((kernel.wgsl(), kernel.features()), (source, &[wgweave::Feature::Subgroups][..]));
    device().execute_named(&kernel, Grid::groups(1), named! { "subgroups" => &mut sums }).unwrap();
    assert_eq!(read(&sums), [1, 3, 6, 10]);
}

const OVERRIDES: &str = "
override width: u32;
@id(7) override gain = 2.0;
override negates = false;
override unused: i32;
override doubled = 2 * width;
var<workgroup> tile: array<f32, doubled>;
@group(0) @binding(0) var<storage, read_write> x: array<f32>;

@compute @workgroup_size(width)
fn reverse(@builtin(local_invocation_index) i: u32, @builtin(global_invocation_id) id: vec3u) {
    tile[2 * i] = x[id.x];
    workgroupBarrier();
    x[id.x] = select(gain, -gain, negates) * tile[doubled - 2 - 2 * i];
}";

#[test]
fn overrides_are_set_by_name() {
    let (kernel, device) = (Kernel::from_wgsl(OVERRIDES).unwrap(), crate::support::own_device());
    assert_eq!(format!("{:?}", kernel.bindings()), "[x: &mut [f32], width: u32]");
    assert_eq!(
        format!("{:?}", kernel.optional_bindings()),
        "[gain: f32, negates: bool, unused: i32, doubled: u32]"
    );
    let reversed = |args: Args<'static>| {
        let mut x = device.tensor(&[1.0f32, 2.0, 3.0, 4.0])?;
        device.execute_named(&kernel, Grid::threads(4), args.with("x", &mut x))?;
        x.to_vec()
    };
    for _ in 0..2 {
        assert_eq!(reversed(named! { "width" => 4u32 }).unwrap(), [8.0, 6.0, 4.0, 2.0]);
        let args = named! { "width" => 2u32, "gain" => 0.5f32, "negates" => true };
        assert_eq!(reversed(args).unwrap(), [-1.0, -0.5, -2.0, -1.5]);
    }
    assert_eq!(device.stats().kernels_compiled, 2);
    assert!(message(reversed(Args::new())).contains("nothing was passed for `width`"));
    assert!(
        message(reversed(named! { "width" => 4 }))
            .ends_with("`width` was given a `i32`; pass a `u32`")
    );
    assert!(matches!(reversed(named! { "width" => 0u32 }), Err(Error::Compile { .. })));
    assert!(reversed(named! { "width" => u32::MAX }).is_err());
}
