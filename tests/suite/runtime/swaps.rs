//! Swapping the elements of two tensors, at once and in a sequence.

use wgweave::prelude::*;
use wgweave::{Error, Result, wgpu};

use crate::support::{App, add_constant, device, own_device, read, tensor, zeros};

#[test]
fn a_recorded_step_swaps_its_buffers_in_each_evaluation() -> Result<()> {
    let device = own_device();
    let (mut a, mut b) = (device.tensor(&[0u32, 10])?, device.zeros(2)?);
    let step = device.record("step", |_| {
        add_constant::launch(&device, Grid::threads(2), &a, 1, &mut b)?;
        a.swap_with(&mut b)
    })?;
    assert_eq!(read(&a), [0, 10]);
    for _ in 0..5 {
        step.submit(Args::new())?;
    }
    assert_eq!([read(&a), read(&b)], [[5, 15], [4, 14]]);

    let (before, profiler) = (device.stats(), device.profiler()?);
    (0..4).try_for_each(|_| step.evaluate(Args::new()).map(drop))?;
    let names = Vec::from_iter(profiler.finish()?.rows().iter().map(|row| row.name.clone()));
    assert_eq!(names, ["add_constant"], "nothing is copied");
    assert_eq!(device.stats().bind_groups_created, before.bind_groups_created);
    Ok(())
}

#[test]
fn three_buffers_rotate() -> Result<()> {
    #[kernel(workgroup_size = 1)]
    fn next(older: &[u32], newer: &[u32], out: &mut [u32]) {
        out[0] = older[0] + newer[0];
    }
    let (mut older, mut newer) = (tensor(&[0u32]), tensor(&[1u32]));
    let step = device().record("fibonacci", |_| {
        let mut out = device().uninit(1)?;
        next::launch(device(), Grid::threads(1), &older, &newer, &mut out)?;
        older.swap_with(&mut newer)?;
        newer.swap_with(&mut out)
    })?;
    (0..10).try_for_each(|_| step.submit(Args::new()).map(drop))?;
    assert_eq!([read(&older), read(&newer)], [[55], [89]]);
    Ok(())
}

#[test]
fn views_follow_their_tensors_and_parts_can_be_swapped() -> Result<()> {
    let (mut a, mut b) = (tensor(&[1u32, 2, 3]), zeros(3));
    let tail = a.view(1..)?;
    a.swap_with(&mut b)?;
    assert_eq!((read(&tail), read(&b)), (vec![0, 0], vec![1, 2, 3]));
    b.view(..1)?.swap_with(&mut b.view(2..)?)?;
    a.view(1..)?.swap_with(&mut b.view(..2)?)?;
    a.swap_with(&mut a.view(..)?)?;
    assert_eq!([read(&a), read(&b)], [[0, 3, 2], [0, 0, 1]]);

    assert!(matches!(a.swap_with(&mut zeros(2)), Err(Error::ShapeMismatch { .. })));
    assert!(matches!(a.swap_with(&mut own_device().zeros(3)?), Err(Error::SwapBetweenDevices)));
    Ok(())
}

#[test]
fn a_failure_goes_with_the_elements() -> Result<()> {
    let device = own_device();
    let mut sound = device.tensor(&[1u32])?;
    let mut spoilt = wgweave_ops::gather(&sound, 0, &device.tensor(&[9])?)?;
    sound.swap_with(&mut spoilt)?;
    assert_eq!((sound.to_vec().is_err(), read(&spoilt)), (true, vec![1]));
    Ok(())
}

#[test]
fn a_shared_buffer_stays_its_tensors() -> Result<()> {
    let app = App::open(wgpu::Features::empty());
    let device = app.join();
    let (mut shared, mut other) = (device.tensor(&[1u32])?, device.tensor(&[2u32])?);
    let buffer = shared.as_wgpu()?.buffer().clone();
    shared.swap_with(&mut other)?;
    device.flush()?;
    assert_eq!((app.read(buffer.slice(..4)), read(&other)), (vec![2], vec![1]));
    Ok(())
}
