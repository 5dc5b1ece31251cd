//! Runs a kernel inside an application that has its own wgpu device, and passes buffers both ways.
//!
//! `cargo run --example own_device`

use std::error::Error;
use std::sync::mpsc;

use wgweave::prelude::*;
use wgweave::wgpu::{self, BufferUsages, util::DeviceExt};

#[kernel]
fn square(values: &[f32], squares: &mut [f32]) {
    let i = global_id().x as usize;
    if i < squares.len() {
        squares[i] = values[i] * values[i];
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    // What the application has already.
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (gpu, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let buffer = gpu.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: Some("the application's values"),
        contents: bytemuck::cast_slice(&[1.0f32, 2.0, 3.0, 4.0]),
        usage: BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
    });

    // Its buffer becomes a tensor, and a tensor becomes its buffer, with no copy.
    let device = Device::from_wgpu(gpu.clone(), queue.clone())?;
    let (values, mut squares) =
        (device.tensor_from_wgpu::<f32>(&buffer, 4)?, device.zeros::<f32>(4)?);
    square::launch(&device, Grid::threads(4), &values, &mut squares)?;
    let result = squares.as_wgpu()?;

    // The application's own commands come after the kernel.
    let (sender, downloaded) = mpsc::channel();
    wgpu::util::DownloadBuffer::read_buffer(&gpu, &queue, &result, move |bytes| {
        let _ = sender.send(bytes.map(|bytes| bytemuck::cast_slice::<u8, f32>(&bytes).to_vec()));
    });
    gpu.poll(wgpu::PollType::wait_indefinitely())?;
    let downloaded = downloaded.recv()??;
    println!("{downloaded:?} on {}", device.info());
    assert_eq!(downloaded, [1.0, 4.0, 9.0, 16.0]);
    Ok(())
}
