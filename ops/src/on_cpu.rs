//! What the CPU functions of the operations share: their numbers, and the tiles that threads take.

use std::slice::from_raw_parts_mut;

use bytemuck::Pod;
use wgweave::prelude::*;
use wgweave::{CpuCall, CpuCallError, DeviceKind};
pub use wgweave_cpu::__private::dense::{self, Floats, Matrix, Scratch};
use wgweave_cpu::__private::{cores, share_out};

use crate::FloatElement;

pub type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// These multiplications take about as long as handing work to a thread that is awake.
const WORK_FOR_A_THREAD: usize = 32 << 10;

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
    /// Threads write to different tiles of it.
    struct Shared<T>(*mut T);
    // SAFETY: it stands for a `&mut [T]`, of which each thread gets other parts.
    unsafe impl<T: Send> Sync for Shared<T> {}

    let (down, across) = (m.div_ceil(tile[0]), n.div_ceil(tile[1]));
    let (count, out) = (out.len() / (m * n) * down * across, &Shared(out.as_mut_ptr()));
    // The caller runs nothing but these tasks while it waits, so none can need its locked tensors.
    share_out(threads, count, &|numbers| {
        let mut kept = S::default();
        for number in numbers {
            let (matrix, band) = (number / across / down, number / across % down);
            let (top, left) = (band * tile[0], number % across * tile[1]);
            // SAFETY: the row is within `out`, which is borrowed throughout. Tiles do not overlap,
            // and `share_out` gives each number once.
            let row = |row| unsafe {
                from_raw_parts_mut(out.0.add((matrix * m + row) * n + left), tile[1].min(n - left))
            };
            let rows = (top..m.min(top + tile[0])).map(row).collect();
            work(Task { matrix, corner: [top, left], rows }, &mut kept);
        }
    });
}

/// The side of a tile, along an axis of `len`: at most `most`, and short enough to give each thread
/// several. It is a multiple of `unit`.
pub fn share(len: usize, threads: usize, unit: usize, most: usize) -> usize {
    let even = if threads == 1 { len } else { len.div_ceil(4 * threads) };
    even.min(most).max(1).next_multiple_of(unit)
}
