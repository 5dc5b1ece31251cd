//! What many tests share.

use std::sync::LazyLock;

use wgweave::prelude::*;
use wgweave::wgpu;

/// For tests that do not count what the device does.
pub fn device() -> &'static Device {
    static SHARED: LazyLock<Device> = LazyLock::new(own_device);
    &SHARED
}

/// wgpu's, even if that is lavapipe, unless `WGWEAVE_DEVICE` names another. A browser's is
/// the CPU if it has no WebGPU.
pub fn own_device() -> Device {
    if cfg!(target_family = "wasm") {
        return Device::auto().unwrap();
    }
    std::env::var("WGWEAVE_DEVICE").map_or_else(|_| Device::gpu(), |_| Device::auto()).unwrap()
}

#[track_caller]
pub fn tensor<T: KernelValue>(values: &[T]) -> Tensor<T> {
    device().tensor(values).unwrap()
}

#[track_caller]
pub fn zeros<T: KernelValue>(len: usize) -> Tensor<T> {
    device().zeros(len).unwrap()
}

#[track_caller]
pub fn read<T: KernelValue>(tensor: &Tensor<T>) -> Vec<T> {
    tensor.to_vec().unwrap()
}

/// The whole message of a call that must fail.
#[track_caller]
pub fn message<T: std::fmt::Debug, E: std::fmt::Display>(result: Result<T, E>) -> String {
    result.unwrap_err().to_string()
}

/// Whether this is a process of the test's own. If not, it runs the test in one, after the shell
/// commands of `setup`, and checks that it passed.
pub fn runs_alone(setup: &str) -> bool {
    const FLAG: &str = "WGWEAVE_TEST_ALONE";
    if std::env::var_os(FLAG).is_some() {
        return true;
    }
    let (suite, thread) = (std::env::current_exe().unwrap(), std::thread::current());
    let mut command = std::process::Command::new(if setup.is_empty() {
        &suite
    } else {
        "sh".as_ref() as &std::path::Path
    });
    if !setup.is_empty() {
        command.args(["-c", &format!("{setup}; exec \"$0\" \"$@\"")]).arg(&suite);
    }
    let output = command.args(["--exact", thread.name().unwrap()]).env(FLAG, "1").output().unwrap();
    let [printed, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(
        output.status.success() && printed.contains("1 passed"),
        "{}\n{printed}{errors}",
        output.status
    );
    false
}

/// As `recv`, which would never return to a browser's event loop.
pub fn receive<T>(from: &std::sync::mpsc::Receiver<T>) -> T {
    #[cfg(target_family = "wasm")]
    return wgweave_harness::pause_until(|| from.try_recv().ok());
    #[cfg(not(target_family = "wasm"))]
    from.recv().unwrap()
}

/// An application with a wgpu device of its own, which has wgpu's default limits.
pub struct App {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl App {
    pub fn open(required_features: wgpu::Features) -> Self {
        let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
        let (device, queue) = wgweave_harness::request_device(&descriptor);
        Self { device, queue }
    }

    pub fn join(&self) -> Device {
        Device::from_wgpu(self.device.clone(), self.queue.clone()).unwrap()
    }

    pub fn buffer(&self, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    /// Without wgweave.
    pub fn read(&self, slice: wgpu::BufferSlice<'_>) -> Vec<u32> {
        let (sender, words) = std::sync::mpsc::channel();
        wgpu::util::DownloadBuffer::read_buffer(&self.device, &self.queue, &slice, move |bytes| {
            sender.send(bytemuck::cast_slice(&bytes.unwrap()).to_vec()).unwrap();
        });
        let polled = self.device.poll(wgpu::PollType::wait_indefinitely());
        assert!(polled.is_ok() || cfg!(target_family = "wasm"));
        receive(&words)
    }
}

/// Launches work of a tenth of a second or so, and gives its output and the first element's value.
pub fn slow(device: &Device) -> wgweave::Result<(Tensor<u32>, u32)> {
    #[function]
    fn stirred(seed: u32, turns: u32) -> u32 {
        let mut state = seed + 1;
        for _ in 0..turns {
            state = (state ^ (state >> 7)) * 2_654_435_761;
        }
        state
    }
    #[kernel(workgroup_size = 64)]
    fn stir(turns: u32, out: &mut [u32]) {
        out[global_id().x as usize] = stirred(global_id().x, turns);
    }
    // lavapipe cuts a long loop short, so it gets more invocations instead.
    let (len, turns) = if device.info().is_software() { (8192, 50_000) } else { (64, 5_000_000) };
    let (expected, mut out) = (stirred(0, turns), device.zeros(len)?);
    stir::launch(device, Grid::threads(len), turns, &mut out)?;
    Ok((out, expected))
}

#[kernel(workgroup_size = 256)]
#[allow(clippy::assign_op_pattern)]
pub fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_id().x as usize;
    if i < y.len() {
        y[i] = scale(a, x[i]) + y[i];
    }
}

#[function]
fn scale(a: f32, x: f32) -> f32 {
    a * x
}

/// Overwrites `to`.
#[kernel(workgroup_size = 64)]
pub fn add_constant(from: &[u32], amount: u32, to: &mut [u32]) {
    let i = global_id().x as usize;
    if i < to.len() {
        to[i] = from[i] + amount;
    }
}

/// Reads and writes `values`.
#[kernel(workgroup_size = 64)]
pub fn bump(values: &mut [u32], amount: u32) {
    let i = global_id().x as usize;
    if i < values.len() {
        values[i] += amount;
    }
}

/// The bytes of the host's memory that this process holds.
#[cfg(not(target_family = "wasm"))]
pub fn resident() -> u64 {
    memory_stats::memory_stats().unwrap().physical_mem as u64
}

/// What freed memory is filled with, and so what no test may ever read.
pub const MARKER: u32 = 0xdead_beef;

/// Leaves blocks for this many words in the pool, all ready for reuse and full of the marker.
pub fn spill_marker(device: &Device, len: usize) {
    let spilt = [(); 3].map(|()| device.tensor(&vec![MARKER; len]).unwrap());
    spilt[2].read().wait().unwrap();
}

/// Prints if it sees the marker. A kernel reads even what a failed launch has left.
#[kernel]
pub fn report_marker(values: &[u32]) {
    let i = global_id().x as usize;
    if i < values.len() && values[i] == MARKER {
        println!("element {i} holds a dropped tensor's data");
    }
}
