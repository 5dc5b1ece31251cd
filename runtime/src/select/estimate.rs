//! The cost of a launch, from its kernel's IR and its arguments.

use wgweave_dsl::__private::Placement;
use wgweave_dsl::__private::ir::analysis::cost::{Work, work};
use wgweave_dsl::__private::ir::{Builtin, Literal, Module, NodeId, Op};

use super::{Cost, Processor};
use crate::launch::{Given, Ordered};
use crate::{Arg, Args, Error, Grid, Kernel, Result};

impl Cost {
    /// An estimate for a launch on host slices or on tensors.
    ///
    /// It counts the costlier arm of each branch, and the iterations of each loop that constants,
    /// parameters, lengths and the grid bound. Any other loop counts as 16 iterations, as does one
    /// of existing WGSL that no constant bounds. If you know better, change the fields.
    pub fn of_launch(kernel: &Kernel, grid: Grid, args: &Args<'_>) -> Result<Self> {
        let (args, size) = (args.in_order_of(kernel)?, kernel.workgroup_size());
        let groups = grid
            .workgroups(size)
            .map_err(|fault| Error::Grid { kernel: kernel.name().to_owned(), fault })?;
        let invocations = groups.iter().chain(&size).map(|&it| f64::from(it)).product::<f64>();
        let count = |module| work(module, &|id| input(module, id, &args, groups));
        let each = match (kernel.module(), kernel.on_cpu()) {
            (Some(module), _) => count(module),
            (_, Some(Ok(imported))) => work(&imported.module, &|_| None),
            _ => Work { flops: 1.0, special_functions: 0.0 },
        };
        let [flops, special_functions] =
            [each.flops, each.special_functions].map(|it| (it * invocations) as u64);
        let mut cost = Self { special_functions, ..Self::new(flops, 0) };
        for (binding, arg) in &args {
            let trips = match binding.placement() {
                Placement::Buffer(it) if it.writable && it.overwritten_within.is_none() => 2,
                _ => 1,
            };
            cost.memory_bytes += bytes_of(arg);
            cost.transfer_bytes += trips * bytes_of(arg);
            if matches!(arg.0, Given::Resource { region, .. } if !region.device().is_cpu()) {
                cost.data_on = Processor::Gpu;
            }
        }
        Ok(cost)
    }
}

fn bytes_of(arg: &Arg<'_>) -> u64 {
    match &arg.0 {
        Given::Resource { region, .. } => region.bytes(),
        Given::Slice { element, len, .. } => (len * element.stride()) as u64,
        Given::Value { .. } | Given::Sampler(_) => 0,
    }
}

/// An integer parameter, a length or an id, as the first invocation has it.
fn input(module: &Module, id: NodeId, args: &Ordered<'_>, groups: [u32; 3]) -> Option<Literal> {
    let ty = module[id].ty.scalar().filter(|ty| ty.is_integer())?;
    let value = match module[id].op {
        Op::Parameter { argument, word } => match &args[argument].1.0 {
            Given::Value { words: Ok(words), .. } => {
                Literal::bits_from_words(ty, &mut words.iter().skip(word).copied())
            }
            _ => return None,
        },
        Op::Length(buffer) => {
            bytes_of(args[buffer].1) / module.arguments[buffer].ty.part(0)?.stride().max(1) as u64
        }
        Op::Builtin(Builtin::LocalIndex) => 0,
        Op::Element { base, index } => match module[module.origin(base)].op {
            Op::Builtin(Builtin::NumWorkgroups) => {
                (*groups.get(module.known_integer(index)? as usize)?).into()
            }
            Op::Builtin(_) => 0,
            _ => return None,
        },
        _ => return None,
    };
    Some(Literal::from_integer(value.into(), ty))
}
