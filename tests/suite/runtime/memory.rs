//! What a device holds, and that it stays bounded.

use wgweave::prelude::*;
use wgweave::{Error, wgpu};

use crate::support::{bump, own_device, read, resident, runs_alone};

const MIB: u64 = 1 << 20;

#[test]
fn the_pool_is_counted_capped_and_released() {
    let device = own_device();
    let figures = || [device.memory().used_bytes, device.memory().pooled_bytes].map(|it| it / MIB);
    let mut tensors: Vec<_> = (0..6).map(|k| device.tensor(&vec![k; 1 << 18]).unwrap()).collect();
    let view = tensors[0].view(..1).unwrap();
    assert_eq!((figures(), read(&tensors[5])[0]), ([6, 0], 5));
    tensors.clear();
    assert_eq!((figures(), device.memory().peak_bytes), ([1, 5], 6 * MIB));

    device.set_pool_limit(2 * MIB);
    assert_eq!(figures(), [1, 2]);
    drop((0..4).map(|_| device.zeros::<u32>(1 << 18).unwrap()).collect::<Vec<_>>());
    assert_eq!((figures(), device.memory().pool_limit), ([1, 2], 2 * MIB));

    assert!(device.memory().staging_bytes >= 2 * MIB);
    device.release_memory().unwrap();
    assert_eq!((figures(), device.memory().staging_bytes, read(&view)), ([1, 0], 0, vec![0]));
}

/// Checks that after its first tenth, the work takes little more of the host's or the GPU's memory.
fn assert_flat(device: &Device, steps: u32, slack: u64, mut step: impl FnMut(u32)) {
    let held = || [resident(), device.memory().driver_bytes.unwrap_or(0)];
    (0..steps / 10).for_each(&mut step);
    let before = held();
    (steps / 10..steps).for_each(step);
    assert!(
        held().iter().zip(before).all(|(&now, before)| now < before + slack),
        "{before:?}, then {:?}",
        held()
    );
}

#[test]
fn uploads_with_no_read_hold_memory_flat() {
    if runs_alone("") {
        let (device, mut values, mut last) = (own_device(), vec![0u32; 1 << 20], None);
        assert_flat(&device, 300, 300 * MIB, |step| {
            values[7] = step;
            last = Some(device.tensor(&values).unwrap());
        });
        assert_eq!(read(&last.unwrap())[7], 299);
    }
}

/// Checks that the host's memory never grows by `most` while the work runs.
fn assert_peak_below(most: u64, steps: u32, mut step: impl FnMut(u32)) {
    step(0);
    let before = resident();
    let peak = (1..steps).map(step).map(|()| resident()).max().unwrap();
    assert!(peak < before + most, "{} MiB, then {} MiB", before / MIB, peak / MIB);
}

#[test]
fn dropped_tensors_and_tickets_hold_memory_flat_with_no_pool() {
    if runs_alone("") {
        let (device, len) = (own_device(), 1 << 20);
        device.set_pool_limit(0);
        assert_peak_below(400 * MIB, 400, |_| {
            bump::launch(&device, Grid::threads(len), &mut device.zeros(len).unwrap(), 1).unwrap();
        });
        let x = device.zeros::<u32>(len).unwrap();
        assert_peak_below(400 * MIB, 400, |_| drop(x.read()));
    }
}

#[test]
fn a_dropped_kernel_is_freed_and_a_live_one_is_kept() {
    fn adding(amount: u32) -> Kernel {
        let b = KernelBuilder::new("adding", 1);
        b.output::<u32>("out").store(0, b.constant(amount));
        b.finish().unwrap()
    }
    let device = own_device();
    let (mut out, live) = (device.zeros::<u32>(1).unwrap(), adding(0));
    let mut compilations_for = |kernel: &Kernel| {
        let before = device.stats().kernels_compiled;
        device.execute_named(kernel, Grid::groups(1), named! { "out" => &mut out }).unwrap();
        device.stats().kernels_compiled - before
    };
    assert_eq!([&live, &adding(1), &adding(1)].map(&mut compilations_for), [1, 1, 0]);
    device.release_memory().unwrap();
    assert_eq!([&live, &adding(1)].map(&mut compilations_for), [0, 1]);
}

#[test]
fn a_tensor_can_be_as_large_as_the_limit() {
    if runs_alone("") {
        let device = own_device();
        let most = device.info().limits.tensor_bytes as usize / 4;
        for len in [most / 100 * 97, most - 1, most] {
            let mut x = device.zeros::<u32>(len).unwrap();
            x.write_at(len - 1, &[7]).unwrap();
            assert_eq!(read(&x.view(len - 2..).unwrap()), [0, 7]);
        }
    }
}

#[test]
fn a_million_launches_with_no_read_hold_memory_flat() {
    if runs_alone("") {
        let device = own_device();
        let mut x = device.zeros(1).unwrap();
        assert_flat(&device, 1_000_000, 16 * MIB, |_| {
            bump::launch(&device, Grid::groups(1), &mut x, 1).unwrap()
        });
        assert_eq!(read(&x), [1_000_000]);
    }
}

#[test]
fn running_out_of_memory_is_an_error_that_loses_nothing() {
    // A software driver's memory is the process's, so it is given little. Only Linux enforces that.
    let is_software = Device::adapters().iter().all(|adapter| adapter.is_software());
    assert!(!is_software || cfg!(target_os = "linux"), "this test needs a GPU, or Linux");
    if !runs_alone(if is_software {
        "export MALLOC_ARENA_MAX=1 LP_NUM_THREADS=2; ulimit -v 3000000"
    } else {
        ""
    }) {
        return;
    }
    // A GPU is shared with the other tests, so this one gets a quarter of it.
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.memory_budget_thresholds.for_resource_creation = (!is_software).then_some(25);
    let adapter =
        pollster::block_on(wgpu::Instance::new(descriptor).request_adapter(&Default::default()));
    let (device, queue) =
        pollster::block_on(adapter.unwrap().request_device(&Default::default())).unwrap();
    let device = Device::from_wgpu(device, queue).unwrap();
    let mut x = device.tensor(&[1u32]).unwrap();
    let pixels = vec![1; 8192 * 4096];
    let mut texture = device.blank_texture::<wgweave::lang::R32Uint>([8192, 4096]).unwrap();
    bump::launch(&device, Grid::groups(1), &mut x, 1).unwrap();
    let (pending, len, mut held) =
        (x.read(), device.info().limits.tensor_bytes as usize / 4, Vec::new());
    let refusal = (0..1000).find_map(|_| device.zeros::<u32>(len).map(|it| held.push(it)).err());
    assert!(matches!(refusal, Some(Error::OutOfMemory { .. })), "{refusal:?}");
    // A GPU may stage the pixels in the host's memory, of which there is enough.
    let refusal = texture.write(&pixels).err();
    let is_refused = matches!(refusal, Some(Error::OutOfMemory { .. }));
    assert!(is_refused || !is_software && refusal.is_none(), "{refusal:?}");
    assert_eq!((pending.wait().unwrap(), read(&x)), (vec![2], vec![2]));

    // The pool has the dropped tensors, and gives their memory up for one of another size.
    held.clear();
    assert_eq!(read(&device.zeros::<u32>(len / 4 * 3).unwrap().view(..1).unwrap()), [0]);
}
