//! A launch on host slices: in place on the CPU, and through tensors on a GPU.

use smallvec::SmallVec;
use wgweave_dsl::__private::{HostSlice, Lent, Type};

use crate::backend::{Allocation, Backend, HostBytes};
use crate::command::{Launch, Region, capture};
use crate::device::Storage;
use crate::launch::{Given, GridSource, refuse};
use crate::{Arg, Args, ArgumentError, Device, Error, Grid, Kernel, Result, Shape};

/// One slice, as a kernel can be bound to it.
struct Bound<'a> {
    name: &'a str,
    region: Region,
    is_mutable: bool,
    /// The slice, unless the region is that very memory.
    apart: Option<Lent<'a>>,
}

pub(super) fn on_slices(
    device: &Device,
    kernel: &Kernel,
    grid: Grid,
    mut args: Args<'_>,
) -> Result<()> {
    capture::forbid(device, "run a kernel on host slices")?;
    device.check_can_block("a launch on host slices", "tensors, and `tensor.read().await`")?;
    launch(device, kernel, grid, &mut args).map_err(in_terms_of_slices)?;
    for (_, arg) in args.entries_mut() {
        if let Given::Slice { element, values: HostSlice::Exclusive(values), .. } = &mut arg.0 {
            values
                .close()
                .map_err(|index| Error::InvalidElement { index, element: element.to_string() })?;
        }
    }
    Ok(())
}

fn launch(device: &Device, kernel: &Kernel, grid: Grid, args: &mut Args<'_>) -> Result<()> {
    let (mut slices, mut values) = (SmallVec::<[Bound<'_>; 4]>::new(), Vec::new());
    for (name, arg) in args.entries_mut() {
        let (element, len, bytes) = match &mut arg.0 {
            Given::Slice { element, len, values: HostSlice::Shared(bytes) } => {
                (element, *len, bytes.as_deref().map(Lent::Shared).map_err(|&value| value))
            }
            Given::Slice { element, len, values: HostSlice::Exclusive(values) } => {
                (element, *len, values.open().map(Lent::Exclusive))
            }
            Given::Value { ty, words } => {
                values.push((name, Arg(Given::Value { ty: ty.clone(), words: words.clone() })));
                continue;
            }
            &mut Given::Sampler(sampler) => {
                values.push((name, sampler.into()));
                continue;
            }
            Given::Resource { region, .. } => {
                let (name, found) = (name.to_owned(), format!("&{region}"));
                return Err(refuse(kernel, ArgumentError::NoSlice { name, found }));
            }
        };
        // SAFETY: the regions are dropped with `slices`, within the borrow of `args`. A launch that
        // is recorded directly keeps none of them.
        slices.push(unsafe { bind(device, name, element, len, bytes.map_err(Error::too_wide)?) }?);
    }
    let tensors = slices.iter().map(|it| {
        (
            it.name,
            Arg(Given::Resource {
                region: &it.region,
                shape: std::slice::from_ref(&it.region.len),
                mutable: it.is_mutable,
            }),
        )
    });
    let named = Args::from_iter(values.into_iter().chain(tensors));
    let launch = Launch::by_name(device, kernel, GridSource::Known(grid), &named)?;
    let uses: SmallVec<[_; 4]> = slices.iter().map(|slice| launch.uses(slice.name)).collect();
    for (slice, _) in slices.iter().zip(&uses).filter(|(_, (reads, _))| *reads) {
        if let Some(bytes) = &slice.apart {
            slice.region.upload(HostBytes::Plain(bytes))?;
        }
    }
    let (batch, suspects) = launch.record()?;
    drop(launch);
    drop(named);
    for (slice, _) in slices.iter_mut().zip(&uses).filter(|(_, (_, writes))| *writes) {
        if let Some(Lent::Exclusive(bytes)) = &mut slice.apart {
            let chunks = bytes.chunks_mut(slice.region.chunk_bytes());
            slice.region.download(chunks, |to, from| {
                to.copy_from_slice(from);
                Ok(())
            })?;
        }
    }
    device.backend().wait(batch)?;
    device.settle_reports();
    suspects.check()
}

/// # Safety
///
/// The region, and every clone of it, must be dropped before the borrow of `bytes` ends.
unsafe fn bind<'a>(
    device: &Device,
    name: &'a str,
    element: &Type,
    len: usize,
    bytes: Lent<'a>,
) -> Result<Bound<'a>> {
    let (all, is_mutable) = (&*bytes, matches!(bytes, Lent::Exclusive(_)));
    let (size, limit) = (all.len() as u64, device.info().max_tensor_bytes(element));
    if size > limit {
        return Err(Error::too_large(Shape::from(len), size.into(), limit));
    }
    // An encoded copy is a `Vec<u8>`, which nothing obliges to be aligned.
    let is_aligned =
        all.as_ptr().addr().is_multiple_of(1 << element.stride().trailing_zeros().min(3));
    let (region, apart) = match device.backend() {
        Backend::Cpu(cpu) if is_aligned => {
            // SAFETY: the caller drops the region, which is all that holds the allocation.
            let storage = Storage::new(device, Allocation::Cpu(unsafe { cpu.lend(bytes) }));
            (Region::new(storage, element.clone(), len, size), None)
        }
        _ => (Region::zeros(device, element.clone(), len)?, Some(bytes)),
    };
    Ok(Bound { name, region, is_mutable, apart })
}

/// The launch has seen tensors where the user passed slices.
fn in_terms_of_slices(mut error: Error) -> Error {
    if let Error::Argument { fault: ArgumentError::WrongType { expected, found, .. }, .. } =
        &mut error
    {
        for text in [expected, found] {
            if let Some((reference, element)) =
                text.strip_suffix('>').and_then(|it| it.split_once("Tensor<"))
            {
                *text = format!("{reference}[{element}]");
            }
        }
    }
    error
}
