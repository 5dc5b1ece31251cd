//! Large transfers from and to ordinary memory, in wgweave and as wgpu's examples teach them.

use wgweave::prelude::*;

use crate::measure::{Outcome, Results, Work, input, verify};
use crate::raw::{Gpu, Wait};

pub fn ours(device: &Device, results: &mut Results) -> Outcome {
    let len = results.sizes.large_len;
    let (mut host, mut tensor) = (input(len, 1), device.zeros(len)?);
    results.time(Work::Upload, "wgweave", || {
        Ok(tensor.write(&host).and_then(|()| device.synchronize())?)
    })?;
    tensor.write(&input(len, 2))?;

    results.time(Work::Download, "wgweave", || Ok(tensor.read_into(&mut host)?))?;
    results.time(Work::DownloadNew, "wgweave", || Ok(tensor.to_vec()?))?;
    results
        .time(Work::DownloadNew, "wgweave, awaited", || Ok(pollster::block_on(tensor.read())?))?;
    tensor.write(&input(len, 3))?;
    tensor.read_into(&mut host)?;
    [host, tensor.to_vec()?, tensor.read().wait()?]
        .iter()
        .try_for_each(|found| verify("wgweave", found, len, 1.0, 3))
}

pub fn by_hand(gpu: &Gpu, results: &mut Results) -> Outcome {
    let (way, len) = ("wgpu, plain", results.sizes.large_len);
    let (host, buffer) = (input(len, 1), gpu.storage(len));
    results.time(Work::Upload, way, || {
        gpu.write(&buffer, &host);
        gpu.submit(gpu.encoder());
        gpu.wait(Wait::Block)
    })?;
    results.time(Work::DownloadNew, way, || gpu.read(&buffer))?;
    gpu.write(&buffer, &input(len, 2));
    verify(way, &gpu.read(&buffer)?, len, 1.0, 2)
}
