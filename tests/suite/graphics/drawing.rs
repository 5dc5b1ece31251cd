//! Drawn pixels, against the same functions as plain Rust.

use wgweave::graphics::*;
use wgweave::lang::{R32Uint, Rgba8Unorm, Rgba32Float};
use wgweave::prelude::*;
use wgweave::wgpu::{TextureFormat, TextureUsages};

use super::{draw, own_texture};
use crate::support::App;

const SIDE: u32 = 32;

#[derive(Clone, Copy, KernelValue)]
pub struct Sprite {
    at: Vec2,
    size: f32,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, KernelValue)]
pub enum Kind {
    Plain,
    Ringed,
}

#[derive(Clone, Copy, KernelValue)]
pub struct Surface {
    uv: Vec2,
    kind: Kind,
    is_first: bool,
}

/// Kernels and fragment functions share this.
#[function]
fn ring(uv: Vec2) -> f32 {
    (uv - 0.3).length_squared()
}

#[kernel]
fn drift(by: Vec2, sprites: &mut [Sprite]) {
    let i = global_id().x as usize;
    if i < sprites.len() {
        sprites[i].at += by * (1.0 + ring(sprites[i].at));
    }
}

#[vertex]
pub fn place(
    #[per_vertex] corner: Vec2,
    #[per_instance] sprite: Sprite,
    gain: f32,
    view: Mat4,
) -> (Vec4, Surface) {
    let at = sprite.at + corner * sprite.size * gain;
    (
        view * Vec4::new(at.x, at.y, 0.0, 1.0),
        Surface { uv: corner, kind: sprite.kind, is_first: instance_index() == 0 },
    )
}

#[fragment]
pub fn shade(
    #[interpolated] surface: Surface,
    image: &SampledTexture<Rgba8Unorm>,
    tints: &[Vec3],
    gain: f32,
) -> Vec4 {
    let slope = dpdx(ring(surface.uv))
        + 2.0 * dpdy(surface.uv).y
        + fwidth(dpdx(frag_coord().x * frag_coord().y));
    let colour = image.sample(surface.uv).truncate() * tints[surface.is_first as usize];
    if surface.kind == Kind::Ringed && ring(surface.uv) < 0.02 {
        discard();
    }
    if !front_facing() {
        return Vec4::ONE;
    }
    (colour * gain).extend(10.0 * slope)
}

/// A triangle on the host, as a GPU draws one that has no perspective.
fn rasterise(corners: [(Vec4, Surface); 3], pixels: &mut [Vec4], shade: impl Fn(Surface) -> Vec4) {
    let [a, b, c] = corners.map(|(at, _)| Vec2::new(at.x + 1.0, 1.0 - at.y) * SIDE as f32 / 2.0);
    let area = (b - a).perp_dot(c - a);
    let weights = |at: Vec2| {
        Vec3::new((c - b).perp_dot(at - b), (a - c).perp_dot(at - c), (b - a).perp_dot(at - a))
            / area
    };
    for (index, pixel) in (0..).zip(pixels) {
        let centre = UVec2::new(index % SIDE, index / SIDE).cast::<f32>() + 0.5;
        let colour = fragment_on_host(centre.extend(0.0).extend(1.0), area < 0.0, || {
            let (weights, [a, b, c]) = (weights(frag_coord().xy()), corners.map(|it| it.1));
            shade(Surface { uv: a.uv * weights.x + b.uv * weights.y + c.uv * weights.z, ..a })
        });
        *pixel = colour.filter(|_| weights(centre).min_element() > 0.0).unwrap_or(*pixel);
    }
}

#[test]
fn a_tensor_that_a_kernel_wrote_is_drawn_as_plain_rust_draws_it() {
    let device = App::open(Default::default()).join();
    let corners = [Vec2::ZERO, Vec2::new(1.0, 0.1), Vec2::new(0.05, 0.9)];
    let mut sprites = [(-0.93, -0.87, 0.8, Kind::Plain), (-0.21, -0.13, 0.71, Kind::Ringed)]
        .map(|(x, y, size, kind)| Sprite { at: Vec2::new(x, y), size, kind });
    let image = SampledTexture::from_fn([4, 4], |x, y| [x as u8 * 80, y as u8 * 80, 200, 255]);
    let (tints, gain, by) =
        ([Vec3::new(1.0, 0.5, 0.25), Vec3::ONE], 1.25f32, Vec2::new(0.03, 0.02));

    let mut on_device = device.tensor(&sprites).unwrap();
    drift::launch(&device, Grid::threads(2), by, &mut on_device).unwrap();
    wgweave::run_on_host(&drift::kernel(), Grid::threads(2), || drift(by, &mut sprites)).unwrap();
    let layout = device.render_layout(&place::shader(), &shade::shader()).unwrap();
    let (target, texture) = (
        device.blank_texture::<Rgba32Float>([SIDE; 2]).unwrap(),
        device.texture::<Rgba8Unorm>([4, 4], image.pixels()).unwrap(),
    );

    // The second view mirrors the triangles, which turns them away.
    for view in [Mat4::from_rotation_z(0.1), Mat4::from_scale(Vec3::new(-1.0, 1.0, 1.0))] {
        let (corner, tint) = (device.tensor(&corners).unwrap(), device.tensor(&tints).unwrap());
        let args = named! { "corner" => &corner, "sprite" => &on_device, "view" => view, "gain" => gain, "image" => &texture, "tints" => &tint };
        draw(
            &device,
            (&layout, &layout.bind(args).unwrap()),
            [3, 2],
            &[&target.as_wgpu().unwrap()],
            None,
        );

        let mut expected = [Vec4::ZERO; (SIDE * SIDE) as usize];
        for (instance, sprite) in (0..).zip(sprites) {
            let placed = [0, 1, 2].map(|it| {
                vertex_on_host(it, instance, || place(corners[it as usize], sprite, gain, view))
            });
            rasterise(placed, &mut expected, |surface| shade(surface, &image, &tints, gain));
        }
        assert!((150..250).contains(&expected.iter().filter(|&&it| it != Vec4::ZERO).count()));
        let pixels = target.to_vec().unwrap().into_iter().zip(expected).enumerate();
        let wrong = Vec::from_iter(
            pixels.filter(|(_, (found, expected))| !expected.abs_diff_eq((*found).into(), 0.02)),
        );
        // SwiftShader rounds corners more coarsely, which can move an edge past a pixel's centre.
        let allowed = if device.info().driver.contains("swiftshader") { 3 } else { 0 };
        assert!(wrong.len() <= allowed, "{wrong:?}");
    }
}

#[derive(Clone, Copy, KernelValue)]
pub struct Packed {
    colour: [u8; 4],
    step: i16,
    odd: [u8; 2],
    normal: [f32; 3],
}

/// One triangle that covers the target.
#[function]
pub fn cover() -> Vec4 {
    Vec4::new(
        (vertex_index() % 2) as f32 * 4.0 - 1.0,
        (vertex_index() / 2) as f32 * 4.0 - 1.0,
        0.5,
        1.0,
    )
}

#[vertex]
pub fn unpack(#[per_instance] packed: Packed) -> (Vec4, (Packed, Option<f32>)) {
    (cover(), (packed, (packed.step < 0).then_some(0.25)))
}

#[derive(Clone, Copy, KernelValue)]
pub struct Layers {
    colour: Vec4,
    depth: FragDepth,
    id: u32,
}

#[fragment]
pub fn layers(
    #[interpolated] (packed, depth): (Packed, Option<f32>),
    bytes: &NdSlice<u8, 2>,
    drawn: &[Atomic<u32>],
) -> Layers {
    drawn[0].fetch_add(1);
    let colour = Vec4::new(
        packed.colour[3].into(),
        packed.step.into(),
        packed.odd[1].into(),
        packed.normal[2],
    );
    Layers {
        colour,
        depth: FragDepth(depth.unwrap_or(1.0)),
        id: 100 * bytes.len() as u32 + u32::from(bytes[[1, 0]]),
    }
}

#[test]
fn small_numbers_several_targets_and_a_depth() {
    let device = App::open(Default::default()).join();
    let packed = device
        .tensor(&[Packed {
            colour: [1, 2, 3, 200],
            step: -300,
            odd: [5, 6],
            normal: [0.0, 0.0, 0.5],
        }])
        .unwrap();
    let (bytes, mut drawn) = (
        device.tensor_with_shape([2, 3], &[1u8, 2, 3, 4, 5, 6]).unwrap(),
        device.zeros::<u32>(1).unwrap(),
    );
    let (colours, ids) = (
        device.blank_texture::<Rgba32Float>([2, 2]).unwrap(),
        device.blank_texture::<R32Uint>([2, 2]).unwrap(),
    );
    let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING;
    let depths = own_texture(&device, TextureFormat::Depth32Float, [2, 1], usage)
        .create_view(&Default::default());

    let layout = device.render_layout(&unpack::shader(), &layers::shader()).unwrap();
    let bindings = layout
        .bind(named! { "packed" => &packed, "bytes" => &bytes, "drawn" => &mut drawn })
        .unwrap();
    draw(
        &device,
        (&layout, &bindings),
        [3, 1],
        &[&colours.as_wgpu().unwrap(), &ids.as_wgpu().unwrap()],
        Some(&depths),
    );
    assert_eq!(colours.to_vec().unwrap(), [[200.0, -300.0, 6.0, 0.5]; 4]);
    assert_eq!((ids.to_vec().unwrap(), drawn.to_vec().unwrap()), (vec![604; 4], vec![4]));

    let source = "@group(0) @binding(0) var depths: texture_depth_2d;
        @group(0) @binding(1) var nearer: sampler_comparison;
        @group(0) @binding(2) var<storage, read_write> out: vec2f;
        @compute @workgroup_size(1) fn main() {
            out = vec2(textureLoad(depths, vec2(1), 0), textureSampleCompareLevel(depths, nearer, vec2(0.5), 0.4));
        }";
    let (mut out, nearer) = (
        device.zeros::<f32>(2).unwrap(),
        wgweave::Sampler::NEAREST.comparing(wgweave::wgpu::CompareFunction::Less),
    );
    let mut look = || {
        let view = device.texture_view_from_wgpu(&depths).unwrap();
        let args = named! { "depths" => &view, "nearer" => nearer, "out" => &mut out };
        device.execute_named(&Kernel::from_wgsl(source).unwrap(), Grid::groups(1), args).unwrap();
        out.to_vec().unwrap()
    };
    assert_eq!(look(), [0.25, 0.0]);
    let alone = device.render_layout(&unpack::shader(), None).unwrap();
    draw(
        &device,
        (&alone, &alone.bind(named! { "packed" => &packed }).unwrap()),
        [3, 1],
        &[],
        Some(&depths),
    );
    assert_eq!(look(), [0.5, 1.0]);
}

#[test]
fn generics_constants_and_a_large_table() {
    const SQUARES: [u32; 3000] = {
        let (mut squares, mut k) = ([0; 3000], 0);
        while k < 3000 {
            (squares[k], k) = ((k * k) as u32, k + 1);
        }
        squares
    };
    #[vertex(fast_math)]
    fn whole() -> Vec4 {
        cover()
    }
    #[fragment]
    fn look_up<const STEP: usize>(#[comptime] first: usize, extra: &(bool, UVec3)) -> u32 {
        SQUARES[first + STEP * frag_coord().x as usize] + extra.1.z * extra.0 as u32
    }
    let device = App::open(Default::default()).join();
    let (layout, target) = (
        device.render_layout(&whole::shader(), &look_up::<1000>::shader(2)).unwrap(),
        device.blank_texture::<R32Uint>([3, 1]).unwrap(),
    );
    let bindings = layout.bind(named! { "extra" => (true, UVec3::new(1, 2, 3)) }).unwrap();
    draw(&device, (&layout, &bindings), [3, 1], &[&target.as_wgpu().unwrap()], None);
    assert_eq!(target.to_vec().unwrap(), [2u32, 1002, 2002].map(|it| it * it + 3));
}
