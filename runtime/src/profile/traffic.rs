//! What a profile says of one launch: its shapes, and how many bytes it can reach.

use std::fmt::Write as _;

use wgweave_dsl::__private::ir::{Block, Module, Op, Root};

use crate::backend::Traffic;
use crate::command::{Groups, Launch};

pub(super) fn of(launch: &Launch<'_>) -> Traffic {
    let (mut shape, invocations) = match launch.groups {
        Groups::Known(groups) => {
            let axes = groups.iter().rposition(|&count| count != 1).unwrap_or(0);
            let counts = groups.into_iter().chain(launch.kernel.workgroup_size()).map(u64::from);
            (format!("groups {:?}", &groups[..=axes]), counts.fold(1, u64::saturating_mul))
        }
        Groups::Indirect(_) => ("indirect".to_owned(), u64::MAX),
    };
    let reach = launch.kernel.module().map(|module| (module, bytes_per_invocation(module)));
    let mut bytes = 0;
    for buffer in &launch.buffers {
        let len = [buffer.region.len];
        let sizes = if buffer.shape.is_empty() { &len } else { buffer.shape };
        let _ = write!(shape, ", {} {sizes:?}", buffer.name);
        let each = reach.as_ref().and_then(|(module, reach)| {
            Some(reach[module.arguments.iter().position(|it| it.name == buffer.name)?])
        });
        bytes += buffer.region.bytes().min(each.unwrap_or(u64::MAX).saturating_mul(invocations));
    }
    Traffic { bytes, shape: Some(shape.into()) }
}

/// For each argument, an upper bound of the bytes that one invocation loads and stores.
fn bytes_per_invocation(module: &Module) -> Vec<u64> {
    let mut bodies: Vec<Vec<u64>> = Vec::new();
    for body in module.bodies() {
        let mut bytes = vec![0; module.arguments.len()];
        count(module, body, 1, &bodies, &mut bytes);
        bodies.push(bytes);
    }
    bodies.pop().unwrap_or_default()
}

/// Adds the accesses of a block that runs at most this many `times`.
fn count(module: &Module, block: &Block, times: u64, functions: &[Vec<u64>], bytes: &mut [u64]) {
    for &id in &block.nodes {
        let op = &module[id].op;
        let mut add = |argument: usize, each: u64| {
            bytes[argument] = bytes[argument].saturating_add(each.saturating_mul(times));
        };
        match (op, op.place()) {
            (&Op::Call { function, .. }, _) => {
                functions[function].iter().enumerate().for_each(|(at, &each)| add(at, each));
            }
            (&Op::Texture { argument, .. }, _) => add(argument, u64::MAX),
            (_, Some(place)) if let Root::Buffer(argument) = place.root => {
                let is_element =
                    !matches!(op, Op::CooperativeAccess(_)) && !place.indices.is_empty();
                let ty = module.place_type(place).filter(|_| is_element);
                add(argument, ty.map_or(u64::MAX, |ty| ty.stride() as u64));
            }
            _ => {}
        }
        let iterations = match op {
            Op::For { range, .. } => {
                match [range.start, range.end, range.step].map(|it| module.known_integer(it)) {
                    [Some(start), Some(end), Some(step)] => {
                        u64::try_from(range.iterations([start, end, step])[2]).unwrap_or(u64::MAX)
                    }
                    _ => u64::MAX,
                }
            }
            Op::While { .. } | Op::Loop { .. } => u64::MAX,
            _ => 1,
        };
        for inner in op.blocks() {
            count(module, inner, times.saturating_mul(iterations), functions, bytes);
        }
    }
}
