//! Failures that only the back end's own handles can bring about.

use std::sync::atomic::Ordering::Relaxed;

use super::queue::receipt::Receipts;
use super::{Choice, Gpu};
use crate::backend::Backend;
use crate::{AsyncPipeline, Device, Error};

fn assert_lost<T: std::fmt::Debug>(result: crate::Result<T>) {
    assert!(matches!(result, Err(Error::DeviceLost { .. })), "{result:?}");
}

#[test]
fn a_lost_device_gives_errors_and_never_zeros() {
    let device = Device::gpu().unwrap();
    let mut tensor = device.tensor(&[1u32, 2, 3]).unwrap();
    let pipeline = AsyncPipeline::new(&device, 64).unwrap();

    // Keeps the worker from submitting the reads before the loss.
    let held = device.backend().gpu().unwrap().submitting.lock();
    let (waited, awaited) = (pipeline.read(&tensor).unwrap(), pipeline.read(&tensor).unwrap());
    device.backend().gpu().unwrap().device.destroy();
    drop(held);

    assert_lost(pollster::block_on(awaited));
    assert_lost(waited.wait());
    assert_lost(tensor.to_vec());
    assert_lost(tensor.write(&[4, 5, 6]));
    assert_lost(device.zeros::<u32>(3));
    assert_lost(device.synchronize());
    assert_lost(pipeline.wait_all());
    let stats = pipeline.shutdown();
    assert_eq!((stats.submitted, stats.executed, stats.errors), (2, 0, 2));
}

#[test]
fn a_failed_batch_that_is_reported_as_finished_gives_an_error_and_never_earlier_data() {
    let mut gpu = Gpu::open(Choice::Best).unwrap();
    gpu.receipts = Some(Receipts::new(&gpu.device));
    let device = Device::new(Backend::on_gpu(gpu).unwrap());
    let [secret, other] = [7u32, 8].map(|value| device.tensor(&[value]).unwrap());
    for _ in 0..3 {
        assert_eq!(secret.to_vec().unwrap(), [7]);
    }
    device.backend().gpu().unwrap().receipts.as_ref().unwrap().drops_work.store(true, Relaxed);
    assert_lost(other.to_vec());
}
