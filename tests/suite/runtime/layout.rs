//! Where the bytes of vectors and structs lie, and transfers of them.

use std::fmt::Debug;

use wgweave::lang::{DVec3, HVec3, TypeLayout};
use wgweave::prelude::*;
use wgweave::wgpu;

use crate::support::{App, read, tensor};

#[derive(Clone, Copy, Debug, PartialEq, KernelValue)]
#[repr(C)]
struct Body {
    position: Vec3,
    mass: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, KernelValue)]
#[repr(C)]
struct Ray {
    origin: Vec3,
    direction: Vec3,
}

/// Rust moves the wide field first, so the size agrees and the offsets do not.
#[derive(Clone, Copy, Debug, PartialEq, KernelValue)]
struct Reordered {
    a: u32,
    b: u32,
    wide: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, KernelValue)]
struct Nothing;

#[derive(Clone, Copy, Debug, PartialEq, KernelValue)]
struct Scene {
    flag: bool,
    nothing: Nothing,
    rays: [Ray; 2],
    turn: Mat3,
    id: Option<usize>,
}

fn ray(k: u32) -> Ray {
    Ray { origin: Vec3::new(k as f32, 1.0, 2.0), direction: Vec3::new(3.0, 4.0, k as f32) }
}

fn scene(k: u32) -> Scene {
    let id = (k % 3 == 1).then_some(k as usize);
    Scene {
        flag: k % 2 == 1,
        nothing: Nothing,
        rays: [ray(k), ray(k + 1)],
        turn: Mat3::IDENTITY,
        id,
    }
}

#[test]
fn strides_and_offsets_follow_wgsl() {
    fn facts<T: KernelValue>() -> (usize, bool) {
        (TypeLayout::of::<T>().stride(), TypeLayout::of::<T>().is_same_on_host())
    }
    let same = [
        facts::<Vec3>(),
        facts::<Vec4>(),
        facts::<Body>(),
        facts::<Mat4>(),
        facts::<[Body; 3]>(),
        facts::<HVec3>(),
    ];
    assert_eq!(same, [12, 16, 16, 64, 48, 6].map(|stride| (stride, true)));
    let converted = [
        facts::<Ray>(),
        facts::<Mat3>(),
        facts::<[Vec3; 2]>(),
        facts::<bool>(),
        facts::<Vector2<usize>>(),
        facts::<Scene>(),
    ];
    assert_eq!(converted, [32, 48, 32, 4, 8, 144].map(|stride| (stride, false)));
    assert_eq!(facts::<Reordered>(), (16, std::mem::offset_of!(Reordered, wide) == 8));

    let layout = TypeLayout::of::<Scene>();
    assert!(layout.fields().eq([
        ("flag", 0),
        ("nothing", 4),
        ("rays", 16),
        ("turn", 80),
        ("id", 128)
    ]));
    let paths = ["rays.1.direction.z", "turn.y_axis", "id.value", "rays.2", "ray", ""];
    assert_eq!(
        paths.map(|path| layout.offset(path)),
        [Some(72), Some(96), Some(132), None, None, None]
    );
}

#[test]
fn an_application_finds_each_field_at_its_offset() {
    let app = App::open(wgpu::Features::empty());
    let (scenes, layout) =
        (app.join().tensor(&[scene(0), scene(7)]).unwrap(), TypeLayout::of::<Scene>());
    let words = app.read(scenes.as_wgpu().unwrap());
    let at = |path| words[(layout.stride() + layout.offset(path).unwrap()) / 4];
    assert_eq!(["flag", "id.is_some", "id.value"].map(at), [1, 1, 7]);
    assert_eq!(["rays.1.direction.z", "turn.z_axis.z"].map(at), [8f32, 1.0].map(f32::to_bits));
    assert_eq!(words[7], 0, "padding is zeros");
}

/// Small, through a staging buffer of its own, and in chunks; whole, and from an odd element on.
fn round_trip<T: KernelValue + PartialEq + Debug>(value: impl Fn(u32) -> T) {
    for bytes in [200, 100_000, 4_500_000] {
        let values =
            Vec::from_iter((0..(bytes / TypeLayout::of::<T>().stride()) as u32 + 2).map(&value));
        let mut x = tensor(&values);
        assert!(read(&x) == values);
        x.write_at(1, &values[..values.len() - 1]).unwrap();
        let shifted = x.read().wait().unwrap();
        assert!(shifted[0] == values[0] && shifted[1..] == values[..values.len() - 1]);
    }
}

#[test]
fn values_of_every_layout_survive_transfers_of_every_size() {
    round_trip(|k| Body { position: ray(k).origin, mass: 5.0 });
    round_trip(|k| Reordered { a: k, b: 1, wide: u64::from(k) << 33 });
    round_trip(scene);
    round_trip(|k| (f16::from_bits(k as u16 & 0x3fff), DVec3::splat(k.into())));
}

#[cfg(target_pointer_width = "64")]
#[test]
fn a_usize_that_does_not_fit_changes_nothing() {
    let mut values = vec![(1usize, 2u32); 600_000];
    let mut x = tensor(&values);
    values.fill((3, 4));
    values[599_999].0 = 1 << 32;
    assert!(matches!(x.write(&values), Err(wgweave::Error::UsizeTooLarge(0x1_0000_0000))));
    assert!(read(&x).iter().all(|&it| it == (1, 2)));
}
