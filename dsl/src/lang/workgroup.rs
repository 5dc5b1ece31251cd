//! What a whole workgroup computes together.
//!
//! Every invocation of the workgroup must reach the same call. These use workgroup memory and no
//! subgroups, so they need no feature, and add floats in one order on every device.

use wgweave_macros::library;

use super::builtins::workgroup_scratch;
use super::{KernelValue, Numeric, local_index, workgroup_barrier, workgroup_size};

/// One invocation combines this many values, and then each combines what those have found.
const TEAM: usize = 16;

/// Combines the `value` of every invocation, and gives each the result. `combine` must not mind how
/// its operands are grouped, or their order.
#[library(not_in_builder)]
pub fn workgroup_reduce<T: KernelValue>(value: T, combine: impl Fn(T, T) -> T) -> T {
    let (own, size) = (local_index() as usize, workgroup_size());
    let count = (size.x * size.y * size.z) as usize;
    let teams = count.div_ceil(TEAM);
    let mut values = workgroup_scratch::<T>(count);
    let mut totals = workgroup_scratch::<T>(teams);
    values[own] = value;
    workgroup_barrier();
    if own < teams {
        // Neighbours read neighbouring values, which no bank of the memory has to serve twice.
        let others = (1..TEAM).map(|k| own + k * teams).filter(|&at| at < count);
        totals[own] = others.fold(value, |total, at| combine(total, values[at]));
    }
    workgroup_barrier();
    (1..teams).fold(totals[0], |total, team| combine(total, totals[team]))
}

/// The sum of `value` over the workgroup.
#[library]
pub fn workgroup_sum<T: Numeric>(value: T) -> T {
    workgroup_reduce(value, |a, b| a + b)
}

/// The least `value` in the workgroup. As with `min`, a NaN is ignored.
#[library]
pub fn workgroup_min<T: Numeric>(value: T) -> T {
    workgroup_reduce(value, |a, b| a.min(b))
}

/// The greatest `value` in the workgroup. As with `max`, a NaN is ignored.
#[library]
pub fn workgroup_max<T: Numeric>(value: T) -> T {
    workgroup_reduce(value, |a, b| a.max(b))
}

/// The sum of `value` over the invocations that have a lower `local_index`.
#[library]
pub fn workgroup_exclusive_sum<T: Numeric>(value: T) -> T {
    let (own, size) = (local_index() as usize, workgroup_size());
    let count = (size.x * size.y * size.z) as usize;
    let teams = count.div_ceil(TEAM);
    let mut sums = workgroup_scratch::<T>(count);
    let mut totals = workgroup_scratch::<T>(teams);
    sums[own] = value;
    workgroup_barrier();
    if own < teams {
        let mut total = T::ZERO;
        for at in (0..TEAM).map(|k| own * TEAM + k).filter(|&at| at < count) {
            (sums[at], total) = (total, total + sums[at]);
        }
        totals[own] = total;
    }
    workgroup_barrier();
    totals[..own / TEAM].iter().fold(sums[own], |sum, &total| sum + total)
}

/// The sum of `value` over this invocation and those that have a lower `local_index`.
#[library]
pub fn workgroup_inclusive_sum<T: Numeric>(value: T) -> T {
    workgroup_exclusive_sum(value) + value
}

/// The `value` of the invocation whose `local_index` is `from`, which every invocation gives alike.
#[library]
pub fn workgroup_broadcast<T: KernelValue>(value: T, from: u32) -> T {
    let mut chosen = workgroup_scratch::<T>(1);
    if local_index() == from {
        chosen[0] = value;
    }
    workgroup_barrier();
    let value = chosen[0];
    // The next call must not write it before all have read it.
    workgroup_barrier();
    value
}
