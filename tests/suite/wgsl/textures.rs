//! The textures and samplers of existing WGSL.

use wgweave::Sampler;
use wgweave::lang::{R8Unorm, R32Sint, R32Uint, Rg32Float, Rgba8Unorm, Rgba16Float};
use wgweave::prelude::*;

use crate::support::{device, message, read, zeros};

/// The value of a `vec4f` that is read from `image`, a texture of this type.
fn look(ty: &str, code: &str, args: Args<'_>) -> wgweave::Result<[f32; 4]> {
    let source = format!(
        "@group(0) @binding(0) var image: {ty};
        @group(2) @binding(5) var how: sampler;
        @group(0) @binding(1) var<storage, read_write> out: vec4f;
        @compute @workgroup_size(1) fn main() {{ out = vec4f({code}); }}"
    );
    let mut out = zeros::<Vec4>(1);
    device().execute_named(
        &Kernel::from_wgsl(&source)?,
        Grid::groups(1),
        args.with("out", &mut out),
    )?;
    Ok(read(&out)[0].to_array().map(|it| (it * 100.0).round() / 100.0))
}

#[test]
fn samplers_blend_and_wrap() {
    let image =
        device().texture::<R8Unorm>([4, 2], &[0, 51, 102, 153, 204, 255, 255, 255]).unwrap();
    let sample = |code: &str, how: Sampler| {
        look("texture_2d<f32>", code, named! { "image" => &image, "how" => how }).unwrap()
    };
    let at = |u: f32| format!("textureSampleLevel(image, how, vec2({u:?}, 0.25), 0.0)");
    for (u, how, expected) in [
        (0.5, Sampler::LINEAR, 0.3),
        (0.45, Sampler::NEAREST, 0.2),
        (1.4, Sampler::LINEAR, 0.6),
        (1.4, Sampler::NEAREST.repeating(), 0.2),
        (1.4, Sampler::NEAREST.mirrored(), 0.4),
        (1.0, Sampler::LINEAR.repeating(), 0.3),
        (-0.25, Sampler::LINEAR.mirrored(), 0.1),
    ] {
        assert_eq!(sample(&at(u), how), [expected, 0.0, 0.0, 1.0], "{u} {how:?}");
    }
    assert_eq!(
        sample(
            "textureSampleLevel(image, how, vec2(0.125, 0.25), 0.0, vec2(2, 0))",
            Sampler::LINEAR
        )[0],
        0.4
    );
    assert_eq!(
        sample("textureGather(0, image, how, vec2(0.25, 0.5))", Sampler::LINEAR),
        [0.8, 1.0, 0.2, 0.0]
    );
}

#[test]
fn a_texture_of_any_fitting_format_is_loaded() {
    let load = "textureLoad(image, vec2(1, 0), 0)";
    let pairs = device().texture::<Rg32Float>([2, 1], &[[0.0; 2], [3.0, 4.0]]).unwrap();
    assert_eq!(
        look("texture_2d<f32>", load, named! { "image" => &pairs }).unwrap(),
        [3.0, 4.0, 0.0, 1.0]
    );
    let signed = device().texture::<R32Sint>([2, 1], &[0, -5]).unwrap();
    assert_eq!(
        look("texture_2d<i32>", load, named! { "image" => &signed }).unwrap(),
        [-5.0, 0.0, 0.0, 1.0]
    );
    let stored = look(
        "texture_storage_2d<r32sint, read>",
        "textureLoad(image, vec2(1u, 0u))",
        named! { "image" => &signed },
    );
    assert_eq!(stored.unwrap()[0], -5.0);

    for (ty, expected) in [
        (
            "texture_2d<u32>",
            "`image` was given a `&Texture<R32Sint>`; pass a `&Texture<Rgba32Uint>`",
        ),
        ("texture_3d<i32>", "pass a `&Texture<Rgba32Sint, 3>`"),
        ("texture_depth_2d", "pass a `&ForeignTexture`"),
        ("texture_storage_2d<r32sint, write>", "pass it with `&mut`"),
    ] {
        let refusal =
            message(look(ty, "f32(textureDimensions(image).x)", named! { "image" => &signed }));
        assert!(refusal.contains(expected), "{refusal}");
    }
    let gather = |how: wgweave::Arg<'static>| {
        look(
            "texture_2d<i32>",
            "textureGather(0, image, how, vec2(0.5))",
            named! { "image" => &signed, "how" => how },
        )
    };
    assert_eq!(gather(Sampler::NEAREST.into()).unwrap(), [0.0, -5.0, -5.0, 0.0]);
    assert!(message(gather(Sampler::LINEAR.into())).ends_with("sample it with `Sampler::NEAREST`"));
    assert!(message(gather(1u32.into())).ends_with("`how` was given a `u32`; pass a `Sampler`"));
}

#[test]
fn layers_are_never_blended_and_slices_are() {
    let pixels = [0.0, 1.0].map(|it| [f16::from_f32(it); 4]);
    let (volume, mut layers) = (
        device().texture_3d::<Rgba16Float>([1, 1, 2], &pixels).unwrap(),
        device().blank_texture_array::<Rgba16Float>([1, 1, 2]).unwrap(),
    );
    layers.write(&pixels).unwrap();
    let blended = look(
        "texture_3d<f32>",
        "textureSampleLevel(image, how, vec3(0.5), 0.0)",
        named! { "image" => &volume, "how" => Sampler::LINEAR },
    );
    assert_eq!(blended.unwrap(), [0.5; 4]);
    let code = "textureSampleLevel(image, how, vec2(0.5), 1, 0.0).x, f32(textureNumLayers(image)), vec2f(textureDimensions(image))";
    assert_eq!(
        look(
            "texture_2d_array<f32>",
            code,
            named! { "image" => &layers, "how" => Sampler::LINEAR }
        )
        .unwrap(),
        [1.0, 2.0, 1.0, 1.0]
    );
}

#[test]
fn storage_textures_are_written_and_read() {
    let source = "
        @group(0) @binding(0) var counts: texture_storage_2d<r32uint, read_write>;
        @group(0) @binding(1) var colours: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(2) fn swap(@builtin(local_invocation_id) at: vec3u) {
            let other = textureLoad(counts, vec2(1 - at.x, 0));
            textureBarrier();
            textureStore(counts, at.xy, other + 1);
            textureStore(colours, at.xy, vec4(f32(other.x) / 5, 2, -1, 1));
        }";
    let (mut counts, mut colours) = (
        device().texture::<R32Uint>([2, 1], &[1, 2]).unwrap(),
        device().blank_texture::<Rgba8Unorm>([2, 1]).unwrap(),
    );
    let args = named! { "counts" => &mut counts, "colours" => &mut colours };
    device().execute_named(&Kernel::from_wgsl(source).unwrap(), Grid::groups(1), args).unwrap();
    assert_eq!(counts.to_vec().unwrap(), [3, 2]);
    assert_eq!(colours.to_vec().unwrap(), [[102, 255, 0, 255], [51, 255, 0, 255]]);
}
