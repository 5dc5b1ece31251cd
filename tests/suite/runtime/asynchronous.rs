//! A program that never blocks. In a browser, these tests alone run with no help in blocking.

use pollster::block_on;
use wgweave::prelude::*;
use wgweave::{DeviceKind, Error, Result};

use crate::support::{add_constant, bump, message};

fn open() -> Device {
    match cfg!(target_family = "wasm") || std::env::var("WGWEAVE_DEVICE").is_ok() {
        true => block_on(Device::auto_async()),
        false => block_on(Device::gpu_async()),
    }
    .unwrap()
}

#[kernel]
fn check_small(values: &mut [u32]) {
    let i = global_id().x as usize;
    if i < values.len() {
        println!("saw {}", values[i]);
        assert!(values[i] < 10, "{} is too large", values[i]);
    }
}

#[test]
fn launches_run_by_themselves_and_reads_are_awaited() -> Result<()> {
    let (device, grid) = (open(), Grid::threads(3));
    let mut x = device.tensor(&[1u32, 2, 3])?;
    // Far more batches than may be in flight natively.
    for _ in 0..3000 {
        device.execute_named(
            &bump::kernel(),
            grid,
            named! { "values" => &mut x, "amount" => 1u32 },
        )?;
    }
    assert_eq!(block_on(x.read())?, [3001, 3002, 3003]);

    let large = Vec::from_iter(0..33_000_000u32);
    assert!(block_on(device.tensor(&large)?.read())? == large);
    device.release_memory()
}

#[test]
fn a_pipeline_makes_room_and_counts() -> Result<()> {
    let (device, grid) = (open(), Grid::threads(1));
    let (pipeline, mut x) = (AsyncPipeline::new(&device, 4)?, device.zeros::<u32>(1)?);
    block_on(async {
        for _ in 0..50 {
            pipeline.room().await?;
            bump::submit(&pipeline, grid, &mut x, 2)?;
        }
        pipeline.wait_all_async().await?;
        assert_eq!(pipeline.stats().executed, 50);
        assert_eq!(pipeline.read(&x)?.await?, [100]);
        Ok(())
    })
}

#[test]
fn a_sequence_is_awaited_and_profiled() -> Result<()> {
    let device = open();
    let (mut from, mut to) = (device.zeros::<u32>(2)?, device.zeros::<u32>(2)?);
    let sequence = device.record("add", |recorder| {
        recorder.upload("from", &mut from)?;
        add_constant::launch(&device, Grid::threads(2), &from, 5, &mut to)?;
        recorder.download("to", &to)
    })?;
    let profiler = device.profiler()?;
    for start in [1u32, 10] {
        let outputs = block_on(sequence.submit(named! { "from" => &[start, 0][..] })?)?;
        assert_eq!(outputs.get::<u32>("to")?, [start + 5, 5]);
    }
    let profile = block_on(profiler.finish_async())?;
    assert_eq!(profile.rows().iter().find(|row| row.name == "add_constant").unwrap().calls, 2);
    Ok(())
}

#[test]
fn prints_and_assertions_are_awaited() -> Result<()> {
    let (device, grid) = (open(), Grid::threads(1));
    let [mut small, mut large, mut larger] = [7u32, 11, 12].map(|it| device.tensor(&[it]).unwrap());
    let printed =
        block_on(device.capture_prints_async(|| check_small::launch(&device, grid, &mut small)))?;
    assert_eq!(printed[0].text, "saw 7");

    check_small::launch(&device, grid, &mut large)?;
    let own = block_on(device.wait_for_async(|| check_small::launch(&device, grid, &mut larger)));
    assert!(message(own).contains("12 is too large"));
    assert!(message(block_on(large.read())).contains("11 is too large"));
    assert!(message(block_on(device.synchronize_async())).contains("11 is too large"));
    block_on(device.synchronize_async())
}

#[test]
fn a_call_that_would_block_names_its_twin_and_changes_nothing() -> Result<()> {
    let (device, grid) = (open(), Grid::threads(1));
    let is_cpu = matches!(device.info().kind, DeviceKind::Cpu | DeviceKind::Checked);
    assert_eq!(device.can_block(), is_cpu || !cfg!(target_family = "wasm"));
    let (mut x, pipeline) = (device.tensor(&[1u32])?, AsyncPipeline::new(&device, 1)?);
    let sequence = device.record("bump", |_| bump::launch(&device, grid, &mut x, 10))?;
    let ticket = bump::submit(&pipeline, grid, &mut x, 1)?;
    let calls = [
        (bump::submit(&pipeline, grid, &mut x, 100).map(drop), "pipeline.room().await"),
        (ticket.wait(), "ticket.await"),
        (pipeline.wait_all(), "wait_all_async"),
        (x.to_vec().map(drop), "tensor.read().await"),
        (x.read_at(0, &mut [0]), "tensor.read().await"),
        (x.copy_to(&Device::cpu()?).map(drop), "tensor.read().await"),
        (device.synchronize(), "synchronize_async"),
        (device.wait_for(|| bump::launch(&device, grid, &mut x, 1000)), "wait_for_async"),
        (device.capture_prints(|| Ok(())).map(drop), "capture_prints_async"),
        (sequence.evaluate(Args::new()).map(drop), "sequence.submit(inputs)?.await"),
        (device.profiler()?.finish().map(drop), "finish_async"),
    ];
    for (outcome, twin) in calls {
        match device.can_block() {
            true => outcome?,
            false => assert!(
                matches!(outcome, Err(Error::WouldBlock { twin: own, .. }) if own.contains(twin)),
                "{twin}"
            ),
        }
    }
    assert_eq!(block_on(x.read())?, [if device.can_block() { 1112 } else { 2 }]);
    ticket.wait()
}

#[test]
fn a_lost_device_fails_its_tickets() -> Result<()> {
    let device = open();
    let Some((wgpu, _)) = device.as_wgpu() else {
        assert!(matches!(device.info().kind, DeviceKind::Cpu | DeviceKind::Checked));
        return Ok(());
    };
    let (mut x, pipeline) = (device.tensor(&[1u32])?, AsyncPipeline::new(&device, 8)?);
    block_on(bump::submit(&pipeline, Grid::threads(1), &mut x, 1)?)?;
    wgpu.destroy();
    let launched = bump::submit(&pipeline, Grid::threads(1), &mut x, 1)?;
    assert!(message(block_on(launched)).contains("the device was lost"));
    assert!(message(block_on(x.read())).contains("the device was lost"));
    assert!(matches!(block_on(device.synchronize_async()), Err(Error::DeviceLost { .. })));
    Ok(())
}

#[cfg(target_family = "wasm")]
#[test]
fn a_device_does_not_open_by_blocking() {
    assert!(message(Device::auto()).contains("`Device::auto_async().await`"));
    assert!(message(Device::gpu()).contains("`Device::gpu_async().await`"));
    if open().as_wgpu().is_none() {
        assert!(message(block_on(Device::gpu_async())).contains("this browser offers no WebGPU"));
        assert_eq!(open().info().backend, "wasm SIMD");
    }
}

/// All invocations read the same element, but no compiler can know that it holds one value for all.
#[cfg(target_family = "wasm")]
#[test]
fn a_kernel_that_the_browser_refuses_fails_alone() -> Result<()> {
    #[kernel(workgroup_size = 4)]
    fn unproved(flags: &mut [u32]) {
        if flags[0] == 0 {
            workgroup_barrier();
            flags[1 + local_index() as usize] = 1;
        }
    }

    let (device, grid) = (open(), Grid::threads(4));
    let (pipeline, mut flags, mut other) =
        (AsyncPipeline::new(&device, 64)?, device.zeros(5)?, device.zeros(1)?);
    bump::submit(&pipeline, grid, &mut other, 1)?;
    let doubtful = unproved::submit(&pipeline, grid, &mut flags)?;
    bump::submit(&pipeline, grid, &mut other, 2)?;
    assert_eq!(block_on(other.read())?, [3]);
    if device.can_block() {
        return block_on(doubtful);
    }
    let again = unproved::launch(&device, grid, &mut flags);
    for refusal in [message(block_on(doubtful)), message(block_on(flags.read())), message(again)] {
        assert!(
            refusal.contains("kernel `unproved` did not compile")
                && refusal.contains("workgroup_broadcast"),
            "{refusal}"
        );
    }
    Ok(())
}
