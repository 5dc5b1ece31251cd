//! Textures that pass to and from wgpu.

use wgweave::lang::{R32Float, R32Uint};
use wgweave::prelude::*;
use wgweave::wgpu::{self, TextureFormat, TextureUsages};

use super::own_texture;
use crate::support::{App, message};

#[kernel(workgroup_size = [2, 2])]
fn halve(from: &SampledTexture<R32Uint>, to: &mut StorageTexture<R32Uint>) {
    let at = global_id().truncate();
    if at.cmplt(to.size()).all() {
        to.store(at, from.load(at * 2) + 1);
    }
}

#[test]
fn an_applications_texture_is_used_in_place_and_in_order() {
    let app = App::open(Default::default());
    let (device, usage) = (
        app.join(),
        TextureUsages::TEXTURE_BINDING
            | TextureUsages::STORAGE_BINDING
            | TextureUsages::COPY_SRC
            | TextureUsages::COPY_DST,
    );
    let own = own_texture(&device, TextureFormat::R32Uint, [2, 2], usage);
    let rows =
        wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(8), rows_per_image: None };
    app.queue.write_texture(
        own.as_image_copy(),
        bytemuck::cast_slice(&[10u32, 20, 30, 40]),
        rows,
        own.size(),
    );

    let (first, mut again) = (
        device.texture_from_wgpu::<R32Uint>(&own).unwrap(),
        device.texture_from_wgpu::<R32Uint>(&own).unwrap(),
    );
    assert_eq!((first.size(), first.as_wgpu().unwrap().texture()), ([2, 2], &own));
    let view =
        own.create_view(&wgpu::TextureViewDescriptor { base_mip_level: 1, ..Default::default() });
    let (mut level, mut out) = (
        device.texture_view_from_wgpu(&view).unwrap(),
        device.blank_texture::<R32Uint>([1, 1]).unwrap(),
    );
    let launch = |args: Args<'_>| device.execute_named(&halve::kernel(), Grid::groups(1), args);

    launch(named! { "from" => &first, "to" => &mut level }).unwrap();
    again.write(&[5; 4]).unwrap();
    launch(named! { "from" => &level, "to" => &mut out }).unwrap();
    let before = first.read();
    launch(named! { "from" => &device.texture::<R32Uint>([4, 4], &[7; 16]).unwrap(), "to" => &mut again }).unwrap();
    assert_eq!(
        [out.to_vec(), before.wait(), first.to_vec()].map(Result::unwrap),
        [vec![12], vec![5; 4], vec![8; 4]]
    );

    let overlap = message(launch(named! { "from" => &first, "to" => &mut again }));
    assert!(overlap.starts_with("this wgpu texture cannot be used"), "{overlap}");
    assert_eq!(first.to_vec().unwrap(), [8; 4]);
}

#[test]
fn a_texture_that_does_not_fit_is_refused_and_harms_nothing() {
    let device = App::open(Default::default()).join();
    let sampled =
        own_texture(&device, TextureFormat::R32Uint, [2, 1], TextureUsages::TEXTURE_BINDING);
    let foreign = own_texture(
        &App::open(Default::default()).join(),
        TextureFormat::R32Uint,
        [2, 1],
        TextureUsages::TEXTURE_BINDING,
    );
    let destroyed =
        own_texture(&device, TextureFormat::R32Uint, [2, 1], TextureUsages::TEXTURE_BINDING);
    destroyed.destroy();
    let (mut texture, ours) = (
        device.texture_from_wgpu::<R32Uint>(&sampled).unwrap(),
        device.texture::<R32Uint>([2, 2], &[3; 4]).unwrap(),
    );
    let volume = device.blank_texture_3d::<R32Uint>([2; 3]).unwrap().as_wgpu().unwrap();
    assert_eq!(device.texture_3d_from_wgpu::<R32Uint>(volume.texture()).unwrap().size(), [2; 3]);
    for (refusal, expected) in [
        (message(device.texture_from_wgpu::<R32Float>(&sampled)), "its format is `R32Uint`"),
        (
            message(device.texture_from_wgpu::<R32Uint>(volume.texture())),
            "use `texture_3d_from_wgpu`",
        ),
        (message(device.texture_from_wgpu::<R32Uint>(&foreign)), "cannot be used"),
        (message(device.texture_from_wgpu::<R32Uint>(&destroyed)), "destroyed"),
        (message(texture.to_vec()), "lacks the usage COPY_SRC"),
        (message(texture.write(&[0; 4])), "lacks the usage COPY_DST"),
        (message(halve::launch(&device, Grid::groups(1), &ours, &mut texture)), "STORAGE_BINDING"),
    ] {
        assert!(refusal.contains(expected), "{refusal}");
    }
    assert_eq!(ours.to_vec().unwrap(), [3; 4]);
}
