//! What the CPU functions of the operations share: their numbers, and the tiles that threads take.

use bytemuck::Pod;
use parking_lot::Mutex;
use wgweave::prelude::*;
use wgweave::{CpuCall, CpuCallError, DeviceKind};
pub use wgweave_cpu::__private::dense::{self, Floats, Matrix, Scratch};
use wgweave_cpu::__private::{cores, on_threads};

use crate::FloatElement;

pub type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// Handing work to a thread costs about as much as a tenth of these multiplications.
const WORK_FOR_A_THREAD: usize = 128 << 10;

/// Whether the device calls a kernel's CPU function. The checked device does not.
pub fn is_cpu(device: &Device) -> bool {
    device.info().kind == DeviceKind::Cpu
}

/// The threads that are worth using for this many multiplications.
pub fn threads_for(work: usize) -> usize {
    (work / WORK_FOR_A_THREAD).clamp(1, cores())
}

/// A [`FloatElement`], as plain Rust reads and writes it.
pub trait Plain: FloatElement + Pod + Send + Sync {
    fn floats(values: &[Self]) -> Floats<'_>;

    fn store(from: &[f32], to: &mut [Self]);

    fn input<'a>(call: &CpuCall<'a>, name: &str) -> Result<Floats<'a>, CpuCallError> {
        call.input(name).map(Self::floats)
    }
}

impl Plain for f32 {
    fn floats(values: &[Self]) -> Floats<'_> {
        Floats::F32(values)
    }

    fn store(from: &[f32], to: &mut [Self]) {
        to.copy_from_slice(from);
    }
}

impl Plain for f16 {
    fn floats(values: &[Self]) -> Floats<'_> {
        Floats::F16(values)
    }

    fn store(from: &[f32], to: &mut [Self]) {
        dense::narrow(from, to);
    }
}

/// A function of a [`Plain`] type, for the [`FloatElement`] `T`.
macro_rules! function_for {
    ($function:ident::<$element:ty $(, $more:tt)*>) => {
        match <$element>::TYPE == wgweave::lang::ScalarType::F16 {
            true => $function::<f16 $(, $more)*> as wgweave::CpuFunction,
            false => $function::<f32 $(, $more)*>,
        }
    };
}
pub(crate) use function_for;

/// A rectangle of one matrix of a result.
pub struct Task<'a, T> {
    pub matrix: usize,
    pub corner: [usize; 2],
    pub rows: Vec<&'a mut [T]>,
}

/// Cuts each `m × n` matrix of `out` into tiles, and shares them among the device's threads. Each
/// thread has one `S` for all of its tiles.
pub fn by_tiles<T: Send, S: Default>(
    out: &mut [T],
    [m, n]: [usize; 2],
    tile: [usize; 2],
    threads: usize,
    work: impl Fn(Task<'_, T>, &mut S) + Sync,
) {
    let tops = (0..).flat_map(|matrix| (0..m).step_by(tile[0]).map(move |top| (matrix, top)));
    let bands = out.chunks_mut(m * n).flat_map(|matrix| matrix.chunks_mut(tile[0] * n));
    let tasks = bands.zip(tops).flat_map(|(band, (matrix, top))| {
        let mut rows = Vec::from_iter(band.chunks_mut(n).map(|row| row.chunks_mut(tile[1])));
        (0..n).step_by(tile[1]).map(move |left| {
            let rows = rows.iter_mut().filter_map(Iterator::next).collect();
            Task { matrix, corner: [top, left], rows }
        })
    });
    let tasks = Mutex::new(tasks);
    // The caller runs nothing but these tasks while it waits, so none can need its locked tensors.
    on_threads(threads, &|| {
        let mut kept = S::default();
        std::iter::from_fn(|| tasks.lock().next()).for_each(|task| work(task, &mut kept));
    });
}

/// The side of a tile, along an axis of `len`: at most `most`, and short enough to give each thread
/// several. It is a multiple of `unit`.
pub fn share(len: usize, threads: usize, unit: usize, most: usize) -> usize {
    let even = if threads == 1 { len } else { len.div_ceil(4 * threads) };
    even.min(most).max(1).next_multiple_of(unit)
}
