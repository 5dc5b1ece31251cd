//! The memory of a launch, as a kernel from WGSL takes it.

use wgweave_cpu::__private::Buffer;
use wgweave_dsl::__private::{Lent, NotOnCpu, OnCpu, Unimportable};

use crate::{Error, Feature, Kernel, Result};

/// `None` unless the kernel is from WGSL.
pub(super) fn of(kernel: &Kernel) -> Result<Option<&OnCpu>> {
    kernel.on_cpu().transpose().map_err(|reason| {
        let kernel = kernel.name().to_owned();
        match reason.clone() {
            NotOnCpu::Overrides(detail) => Error::Compile { kernel, detail },
            NotOnCpu::Uses(Unimportable { what, span }) => {
                let uses = Some(format!("{what}, at {span}"));
                Error::NotOnCpu { kernel, detail: "run it on `Device::gpu()`", uses }
            }
        }
    })
}

/// Gives `work` the part of a buffer or of the words that each of the module's arguments is.
pub(super) fn lend<T>(
    kernel: &Kernel,
    imported: &OnCpu,
    buffers: &mut [Buffer<'_>],
    words: &[u32],
    work: impl FnOnce(&mut [Buffer<'_>]) -> T,
) -> T {
    // A view of bytes can start anywhere, and the engine needs each number aligned.
    let alignment = if kernel.features().contains(&Feature::AtomicInt64) { 8 } else { 4 };
    let copy = |bytes: &[u8]| {
        (!bytes.as_ptr().addr().is_multiple_of(alignment))
            .then(|| bytemuck::pod_collect_to_vec::<u8, u64>(bytes))
    };
    let mut copies: Vec<_> = buffers.iter().map(|buffer| copy(&buffer.bytes)).collect();

    let whole = buffers.iter_mut().zip(&mut copies).map(|(buffer, copy)| {
        let len = buffer.bytes.len();
        let bytes = match (&mut buffer.bytes, copy) {
            (Lent::Shared(_), Some(copy)) => Lent::Shared(&bytemuck::cast_slice(copy)[..len]),
            (Lent::Exclusive(_), Some(copy)) => {
                Lent::Exclusive(&mut bytemuck::cast_slice_mut(copy)[..len])
            }
            (Lent::Shared(bytes), None) => Lent::Shared(bytes),
            (Lent::Exclusive(bytes), None) => Lent::Exclusive(bytes),
        };
        Buffer { bytes, size: buffer.size, written: buffer.written }
    });
    let mut left: Vec<_> = whole.collect();
    let parts = imported.parts.iter().map(|(position, range)| match position {
        Some(position) => {
            let buffer = &mut left[*position];
            let len = ..range.len().min(buffer.bytes.len());
            let bytes = match &mut buffer.bytes {
                Lent::Shared(rest) => Lent::Shared(rest.split_off(len).unwrap_or_default()),
                Lent::Exclusive(rest) => {
                    Lent::Exclusive(rest.split_off_mut(len).unwrap_or_default())
                }
            };
            let written = buffer.written.map(|(written, start)| (written, start + range.start));
            Buffer { bytes, size: buffer.size, written }
        }
        None => Buffer {
            bytes: Lent::Shared(&bytemuck::cast_slice(words)[range.clone()]),
            size: [0; 3],
            written: None,
        },
    });
    let outcome = work(&mut Vec::from_iter(parts));

    for (buffer, copy) in buffers.iter_mut().zip(copies) {
        if let (Lent::Exclusive(bytes), Some(copy)) = (&mut buffer.bytes, copy) {
            bytes.copy_from_slice(&bytemuck::cast_slice(&copy)[..bytes.len()]);
        }
    }
    outcome
}
