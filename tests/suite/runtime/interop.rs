//! Living in other programs: their wgpu device, their executor, their logs.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use wgweave::Error;
use wgweave::prelude::*;
use wgweave::wgpu::{self, BufferUsages, Features};

use crate::support::{App, bump, device, message, read, runs_alone, saxpy, tensor};

const USABLE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

#[test]
fn buffers_pass_both_ways_in_order() {
    let app = App::open(Features::empty());
    let (device, buffer, one) = (app.join(), app.buffer(16, USABLE), Grid::groups(1));
    app.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(&[1u32, 2, 3, 4]));
    let mut x = device.tensor_from_wgpu::<u32>(&buffer, 3).unwrap();
    bump::launch(&device, one, &mut x, 10).unwrap();
    device.flush().unwrap();
    assert_eq!(app.read(buffer.slice(..)), [11, 12, 13, 4]);

    // A second tensor of the buffer is known to be the same memory.
    let mut again = device.tensor_from_wgpu::<u32>(&buffer, 2).unwrap();
    bump::launch(&device, one, &mut x, 10).unwrap();
    again.write(&[7, 8]).unwrap();
    assert_eq!(app.read(x.view(1..).unwrap().as_wgpu().unwrap()), [8, 23]);
}

#[test]
fn a_shared_buffer_holds_zeros_and_is_never_reused() {
    let app = App::open(Features::empty());
    let device = app.join();
    drop(device.tensor(&[9u32; 4]).unwrap());
    device.synchronize().unwrap();
    let kept = device.zeros::<u32>(4).unwrap().as_wgpu().unwrap().buffer().clone();
    device.synchronize().unwrap();
    assert_eq!(read(&device.tensor(&[5u32; 4]).unwrap()), [5; 4]);
    assert_eq!(app.read(kept.slice(..16)), [0; 4]);
    assert_eq!(
        app.read(device.zeros::<u32>(0).unwrap().as_wgpu().unwrap().buffer().slice(..4)),
        [0]
    );
}

#[test]
fn a_device_with_no_features_runs_parameters_and_names_what_it_lacks() {
    #[kernel]
    fn wide(x: &mut [u64]) {
        x[0] += 1;
    }
    let device = App::open(Features::empty()).join();
    let (x, mut y) = (device.tensor(&[1.0f32]).unwrap(), device.zeros(1).unwrap());
    (1..=300).for_each(|a| saxpy::launch(&device, Grid::groups(1), a as f32, &x, &mut y).unwrap());
    assert_eq!(read(&y.copy_to(&device).unwrap()), [45_150.0]);
    let refused = wide::launch(&device, Grid::groups(1), &mut device.zeros(1).unwrap());
    assert!(matches!(refused, Err(Error::MissingFeature { .. })));
    assert!(matches!(device.profiler(), Err(Error::NoTimestamps { .. })));
}

#[test]
fn buffers_that_cannot_be_tensors_harm_nothing() {
    let (app, other) = (App::open(Features::empty()), App::open(Features::empty()));
    let (device, has_erred) = (app.join(), Arc::new(AtomicBool::new(false)));
    let flag = Arc::clone(&has_erred);
    app.device.on_uncaptured_error(Arc::new(move |_| flag.store(true, SeqCst)));
    let destroyed = app.buffer(16, USABLE);
    destroyed.destroy();
    let mapped =
        wgpu::BufferDescriptor { label: None, size: 16, usage: USABLE, mapped_at_creation: true };
    let held = device.tensor(&[1u32, 2]).unwrap();
    for (buffer, expected) in [
        (
            app.buffer(16, BufferUsages::STORAGE),
            "it lacks the usage COPY_SRC | COPY_DST; create it with that",
        ),
        (app.buffer(12, USABLE), "it has 12 bytes, and the shape needs 16"),
        (held.as_wgpu().unwrap().buffer().clone(), "it is already a tensor of 8 bytes"),
        (other.buffer(16, USABLE), "it must be of this device"),
        (app.device.create_buffer(&mapped), "it must be of this device"),
        (destroyed, "it must be of this device"),
    ] {
        let found = message(device.tensor_from_wgpu::<u32>(&buffer, 4));
        assert!(
            found.starts_with(&format!("this wgpu buffer cannot be a tensor: {expected}")),
            "{found}"
        );
    }
    assert_eq!((read(&held), has_erred.load(SeqCst)), (vec![1, 2], false));
    assert!(
        message(Device::from_wgpu(app.device, other.queue))
            .contains("the queue is another device's")
    );
}

#[test]
fn adapters_are_chosen_by_index_and_by_name() {
    let adapters = Device::adapters();
    for (index, adapter) in adapters.iter().enumerate() {
        let opened = Device::by_index(index).unwrap();
        assert_eq!((&opened.info().name, opened.info().index), (&adapter.name, Some(index)));
        assert_eq!(read(&tensor(&[4u32]).copy_to(&opened).unwrap()), [4]);
    }
    assert_eq!(
        Device::by_name(&adapters[0].name[1..6].to_uppercase()).unwrap().info().index,
        Some(0)
    );
    let expected = format!("there is no adapter `abacus`; choose among 0 (`{}`)", adapters[0].name);
    assert!(message(Device::by_name("abacus")).starts_with(&expected));
    assert!(matches!(Device::by_index(adapters.len()), Err(Error::UnknownAdapter { .. })));
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn futures_run_on_both_of_tokios_executors() {
    for mut builder in
        [tokio::runtime::Builder::new_current_thread(), tokio::runtime::Builder::new_multi_thread()]
    {
        let runtime = builder.enable_time().build().unwrap();
        let task = |start: u32| async move {
            let (pipeline, mut x) = (AsyncPipeline::new(device(), 2)?, tensor(&[start]));
            let sequence = device()
                .record("bump", |_| bump::launch(device(), Grid::groups(1), &mut x, 100))?;
            for _ in 0..5 {
                pipeline.room().await?;
                bump::submit(&pipeline, Grid::groups(1), &mut x, 1)?.await?;
                sequence.submit(named! {})?.await?;
            }
            x.read().await
        };
        runtime.block_on(async {
            let tasks: Vec<_> = (0..8).map(|start| (start, tokio::spawn(task(start)))).collect();
            for (start, task) in tasks {
                assert_eq!(task.await.unwrap().unwrap(), [start + 505]);
            }
            // A future that is given up leaves its ticket good.
            let (sums, expected) = crate::support::slow(device()).unwrap();
            let ticket = sums.read();
            let _ = tokio::time::timeout(std::time::Duration::ZERO, &ticket).await;
            assert_eq!(ticket.await.unwrap()[0], expected);
        });
    }
}

#[test]
fn diagnostics_go_through_tracing() {
    #[derive(Clone, Default)]
    struct Lines(Arc<Mutex<Vec<u8>>>);
    impl std::io::Write for Lines {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.lock().unwrap().write(bytes)
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    if !runs_alone("") {
        return;
    }
    let lines = Lines::default();
    let writer = lines.clone();
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::TRACE)
        .with_writer(move || writer.clone())
        .init();
    bump::launch(device(), Grid::groups(1), &mut tensor(&[1, 2]).view(1..).unwrap(), 1).unwrap();
    device().synchronize().unwrap();
    let text = String::from_utf8(lines.0.lock().unwrap().clone()).unwrap();
    for expected in [
        "opened a device",
        "compiled a kernel kernel=\"bump\"",
        "cannot be bound in place",
        "submitted a batch",
    ] {
        assert!(text.contains(expected), "{text}");
    }
}
