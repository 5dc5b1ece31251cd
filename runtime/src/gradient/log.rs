//! Makes the log of a launch whose backward kernel needs one.

use wgweave_dsl::__private::Placement;
use wgweave_dsl::__private::ir::gradient::log_words_per_invocation;
use wgweave_dsl::__private::ir::{Literal, Op, ScalarType};

use super::memory::Owned;
use super::template::{Template, grid_of};
use crate::command::{Groups, Launch, Region, capture};
use crate::tensor::Source;
use crate::{GradientError, Kernel, Result, Tensor};

/// Where the bound is higher, it pays to measure what the launch really needs.
const MAX_UNMEASURED_WORDS: u64 = 16 << 20;

/// Zeros for the kernel `logging` to fill, in place of this launch.
pub(super) fn for_launch(launch: &Launch<'_>, logging: &Kernel) -> Result<Owned> {
    let device = launch.device;
    let can_measure = device.can_block()
        && capture::serial(device).is_none()
        && launch.buffers.iter().all(|it| !it.writable || !it.region.is_texture());
    let unmeasured = || GradientError::UnmeasuredLog { kernel: launch.kernel.name().to_owned() };
    let size = launch.kernel.workgroup_size();
    let groups = match launch.groups {
        Groups::Known(groups) => groups,
        Groups::Indirect(_) if !can_measure => return Err(unmeasured().into()),
        Groups::Indirect(grid) => {
            let counts = Source::Device(grid.size).to_vec::<u32>(grid.size.len)?;
            let unit = if grid.counts_threads { size } else { [1; 3] };
            std::array::from_fn(|axis| counts.get(axis).map_or(1, |it| it.div_ceil(unit[axis])))
        }
    };
    let invocations =
        groups.into_iter().chain(size).fold(1, |all: u64, it| all.saturating_mul(it.into()));
    let entries = match bound(launch, logging).map(|it| it.saturating_mul(invocations)) {
        Some(words) if words <= MAX_UNMEASURED_WORDS || !can_measure => words,
        // Atomics may take another course the next time.
        _ if can_measure => measure(launch, logging)? * 9 / 8 + 1024,
        _ => return Err(unmeasured().into()),
    };
    let words = entries.saturating_add(invocations).saturating_add(1);
    let len = Tensor::<u32>::len_of(device, &usize::try_from(words).unwrap_or(usize::MAX).into())?;
    Owned::zeros(device, ScalarType::U32.into(), len)
}

/// The most words for one invocation, if the parameters and lengths tell.
fn bound(launch: &Launch<'_>, logging: &Kernel) -> Option<u64> {
    let module = logging.module()?;
    log_words_per_invocation(module, &mut |id| {
        let ty = module[id].ty.scalar()?;
        let bits = match module[id].op {
            Op::Parameter { argument, word } => {
                let first = module.parameter_words()[argument].start + word;
                Literal::bits_from_words(ty, &mut launch.words[first..].iter().copied())
            }
            Op::Length(buffer)
                if let Placement::Buffer(layout) = logging.bindings()[buffer].placement() =>
            {
                launch
                    .buffers
                    .iter()
                    .find(|it| it.name == module.arguments[buffer].name)?
                    .region
                    .bytes()
                    / layout.stride
            }
            _ => return None,
        };
        Literal::from_bits(ty, bits).ok()
    })
}

/// Runs the launch on copies of what it writes, with a log that has room only for its count.
fn measure(launch: &Launch<'_>, logging: &Kernel) -> Result<u64> {
    let copies = launch.buffers.iter().map(|buffer| match buffer.writable {
        true => Ok(Owned::copy_of(buffer.region, launch.device)?.region),
        false => Ok(buffer.region.clone()),
    });
    let (mut regions, count) = (
        copies.collect::<Result<Vec<_>>>()?,
        Region::zeros(launch.device, ScalarType::U32.into(), 1)?,
    );
    regions.extend([&count].into_iter().chain(grid_of(launch)).cloned());
    let mut template = Template::of(launch);
    template.kernel = logging.clone();
    template.run(&regions)?;
    Ok(Source::Device(&count).to_vec::<u32>(1)?[0].into())
}
