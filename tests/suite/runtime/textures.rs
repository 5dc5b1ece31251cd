//! Textures of every format, against the same kernels on the host.

use wgweave::lang::*;
use wgweave::prelude::*;

use crate::support::{device, message, read, tensor, zeros};

#[function]
fn mirrored<F: Format>(image: &SampledTexture<F>, at: UVec2) -> F::Texel {
    image.load(UVec2::new(image.size().x - 1 - at.x, at.y))
}

#[kernel(workgroup_size = [8, 8])]
fn mirror<F: Format>(from: &SampledTexture<F>, to: &mut StorageTexture<F>) {
    let at = global_id().truncate();
    if at.cmplt(to.size()).all() {
        to.store(at, mirrored(from, at));
    }
}

fn check_mirror<F: Format<Pixel: PartialEq>>(pixel: fn(u32) -> F::Pixel) {
    // Rows that are no multiple of the alignment of a copy.
    let (size, pixels) = ([67, 5], (0..67 * 5).map(pixel).collect::<Vec<_>>());
    let (mut from, mut to) =
        (device().texture::<F>(size, &pixels).unwrap(), device().blank_texture::<F>(size).unwrap());
    let blank = to.read();
    mirror::<F>::launch(device(), Grid::threads(size), &from, &mut to).unwrap();
    from.write(&vec![pixel(0); pixels.len()]).unwrap();

    let expected: Vec<_> = pixels.chunks(67).flat_map(|row| row.iter().rev().copied()).collect();
    assert_eq!(to.to_vec().unwrap(), expected);
    assert_eq!(blank.wait().unwrap(), from.to_vec().unwrap());
}

#[test]
fn every_format_is_loaded_and_stored_in_program_order() {
    check_mirror::<Rgba8Unorm>(|i| [i, i / 2, i * 3, i * 7].map(|it| it as u8));
    check_mirror::<Rgba16Float>(|i| {
        [i, i / 2, i * 3, i * 4].map(|it| f16::from_f32(it as f32 / 4.0))
    });
    check_mirror::<Rgba32Float>(|i| [0.1, 2.0, 3e9, 4.0].map(|it| it * i as f32));
    check_mirror::<R32Float>(|i| i as f32 * 0.3);
    check_mirror::<R32Uint>(|i| i * 12_000_000);
    check_mirror::<R32Sint>(|i| -(i as i32));
    check_mirror::<Rgba8Snorm>(|i| [i, i / 2, i * 3, i * 7].map(|it| (it as i8).max(-127)));
    check_mirror::<Rgba8Uint>(|i| (i * 12_000_001).to_le_bytes());
    check_mirror::<Rgba8Sint>(|i| [i, i / 2, i * 3, i * 7].map(|it| it as i8));
    check_mirror::<Rgba16Uint>(|i| [i, i * 100, i * 300, i * 7].map(|it| it as u16));
    check_mirror::<Rgba16Sint>(|i| [i, i * 100, i * 300, i * 7].map(|it| it as i16));
    check_mirror::<Rg32Float>(|i| [i as f32, i as f32 * -0.1]);
    check_mirror::<Rg32Uint>(|i| [i, i << 20]);
    check_mirror::<Rg32Sint>(|i| [i as i32, -(i as i32)]);
    check_mirror::<Rgba32Uint>(|i| [i, i << 20, i * 3, i / 2]);
    check_mirror::<Rgba32Sint>(|i| [1, -1, 1000, -7].map(|it| it * i as i32));
    if cfg!(target_family = "wasm") {
        let [from, mut to] = [(); 2].map(|()| device().blank_texture::<R8Unorm>([1, 1]).unwrap());
        let refusal = message(mirror::<R8Unorm>::launch(device(), Grid::groups(1), &from, &mut to));
        return assert!(refusal.contains("cannot store to a texture of `R8Unorm`"), "{refusal}");
    }
    check_mirror::<R8Unorm>(|i| i as u8);
    check_mirror::<Rg8Unorm>(|i| [i as u8, (i * 3) as u8]);
    check_mirror::<R16Float>(|i| f16::from_f32(i as f32 / 4.0));
    check_mirror::<Rg16Float>(|i| [0.25, -2.0].map(|it| f16::from_f32(it * i as f32)));
}

#[kernel(workgroup_size = 1)]
pub fn probe(
    image: &SampledTexture<Rgba8Unorm>,
    heights: &SampledTexture<R32Float>,
    at: &[Vec2],
    out: &mut [Vec4],
) {
    let i = global_id().x as usize;
    out[i] = image
        .sample(at[i])
        .truncate()
        .extend(image.sample_repeating(at[i]).x + heights.sample(at[i]));
}

#[test]
fn sampling_blends_the_nearest_texels() {
    let image = SampledTexture::from_fn([2, 2], |x, y| [x as u8 * 255, y as u8 * 255, 51, 0]);
    let heights = SampledTexture::from_fn([4, 1], |x, _| x as f32 / 4.0);
    let at = [[0.25, 0.25], [0.5, 0.5], [0.625, 0.0], [0.0, 1.5], [-0.875, 0.375]].map(Vec2::from);
    let mut expected = [Vec4::ZERO; 5];
    wgweave::run_on_host(&probe::kernel(), Grid::threads(5), || {
        probe(&image, &heights, &at, &mut expected)
    })
    .unwrap();
    assert_eq!(expected[1], Vec4::new(0.5, 0.5, 0.2, 0.5 + 0.375));

    let (image, heights) = (
        device().texture([2, 2], image.pixels()).unwrap(),
        device().texture([4, 1], heights.pixels()).unwrap(),
    );
    let mut out = zeros::<Vec4>(5);
    probe::launch(device(), Grid::threads(5), &image, &heights, &tensor(&at), &mut out).unwrap();
    for (found, expected) in read(&out).into_iter().zip(expected) {
        assert!(found.distance(expected) < 0.01, "{found}, and the host gives {expected}");
    }
    assert_eq!(probe::kernel().features(), [wgweave::Feature::SampleF32]);
}

#[test]
fn a_store_outside_the_texture_does_nothing() {
    #[kernel(workgroup_size = 1)]
    fn outside(image: &mut StorageTexture<R32Uint>) {
        image.store(image.size(), 9);
        image.store(UVec2::new(u32::MAX, 0), 9);
    }
    let mut image = device().texture([2, 1], &[1, 2]).unwrap();
    outside::launch(device(), Grid::groups(1), &mut image).unwrap();
    assert_eq!(image.to_vec().unwrap(), [1, 2]);
}

#[test]
fn mistakes_with_textures() {
    assert!(
        message(device().blank_texture::<R32Uint>([0, 4]))
            .starts_with("a texture cannot be 0×4; each side is from 1 to ")
    );
    assert!(
        message(device().blank_texture::<R32Uint>([u32::MAX; 2]))
            .starts_with("a texture cannot be 4294967295×4294967295")
    );
    assert_eq!(
        message(device().texture::<R32Uint>([3, 2], &[1])),
        "the shape [2, 3] does not hold 1 elements; its sizes must multiply to that"
    );
    let (floats, mut words) = (
        device().blank_texture::<R32Float>([1, 1]).unwrap(),
        device().blank_texture::<R32Uint>([1, 1]).unwrap(),
    );
    let launch =
        |args| message(device().execute_named(&mirror::<R32Uint>::kernel(), Grid::groups(1), args));
    assert_eq!(
        launch(named! { "from" => &floats, "to" => &mut words }),
        "kernel `mirror`: `from` was given a `&Texture<R32Float>`; pass a `&Texture<R32Uint>`"
    );
}

#[test]
fn an_integer_stops_at_the_end_of_its_channel() {
    #[kernel(workgroup_size = 1)]
    fn set(
        value: IVec4,
        signed: &mut StorageTexture<Rgba8Sint>,
        unsigned: &mut StorageTexture<Rgba8Uint>,
    ) {
        signed.store(UVec2::ZERO, value);
        unsigned.store(UVec2::ZERO, value.abs().cast::<u32>());
    }
    let (mut signed, mut unsigned) =
        (device().blank_texture([1, 1]).unwrap(), device().blank_texture([1, 1]).unwrap());
    set::launch(
        device(),
        Grid::groups(1),
        IVec4::new(300, -300, -5, 200),
        &mut signed,
        &mut unsigned,
    )
    .unwrap();
    assert_eq!(signed.to_vec().unwrap(), [[127, -128, -5, 127]]);
    assert_eq!(unsigned.to_vec().unwrap(), [[255, 255, 5, 200]]);
}

#[kernel(workgroup_size = [4, 4, 4])]
pub fn accumulate(
    field: &SampledTexture3d<Rgba16Float>,
    offsets: &StorageTexture3d<R32Float>,
    sums: &mut StorageTexture3d<R32Float>,
) {
    let at = global_id();
    if at.cmplt(sums.size()).all() {
        let between = field.sample(at.cast::<f32>() / field.size().cast::<f32>());
        sums.store(at, sums.load(at) + offsets.load(at) + between.x + field.load(at).y);
    }
}

#[test]
fn three_dimensions_and_a_storage_texture_that_is_read() {
    let size = [4, 2, 8];
    let field = SampledTexture3d::from_fn(size, |x, y, z| {
        [x + 2 * y + 4 * z, z, 0, 0].map(|it| f16::from_f32(it as f32))
    });
    let offsets = StorageTexture3d::from_fn(size, |x, _, _| 100.0 * x as f32);
    let mut sums = StorageTexture3d::from_fn(size, |_, y, _| 1000.0 * y as f32);
    let (given, more) = (
        device().texture_3d(size, field.pixels()).unwrap(),
        device().texture_3d(size, offsets.pixels()).unwrap(),
    );
    let mut found = device().texture_3d(size, sums.pixels()).unwrap();
    accumulate::launch(device(), Grid::threads(size), &given, &more, &mut found).unwrap();
    wgweave::run_on_host(&accumulate::kernel(), Grid::threads(size), || {
        accumulate(&field, &offsets, &mut sums)
    })
    .unwrap();
    assert_eq!(sums.load(UVec3::new(2, 1, 3)), 1000.0 + 200.0 + (1.5 + 1.0 + 10.0) + 3.0);
    assert_eq!(found.to_vec().unwrap(), sums.pixels());
    assert!(
        message(device().blank_texture_3d::<R32Float>([2, 2, 0]))
            .starts_with("a texture cannot be 2×2×0")
    );
}

#[test]
fn a_texture_of_colours_is_read_and_written_where_the_device_can() {
    #[kernel(workgroup_size = 2)]
    fn trade(image: &mut StorageTexture<Rgba8Unorm>) {
        let other = image.load(UVec2::new(1 - local_index(), 0));
        storage_barrier();
        image.store(UVec2::new(local_index(), 0), other.wzyx());
    }
    let (feature, mut image) = (
        wgweave::Feature::ReadWriteTextures,
        device().texture([2, 1], &[[1, 2, 3, 4], [5, 6, 7, 8]]).unwrap(),
    );
    assert_eq!(trade::kernel().features(), [feature]);
    match trade::launch(device(), Grid::groups(1), &mut image) {
        Ok(()) => assert_eq!(image.to_vec().unwrap(), [[8, 7, 6, 5], [4, 3, 2, 1]]),
        Err(error) => assert!(
            !device().supports(feature) && matches!(error, wgweave::Error::MissingFeature { .. }),
            "{error}"
        ),
    }
}
