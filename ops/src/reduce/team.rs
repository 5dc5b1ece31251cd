//! Combining values within an invocation, and across a team of them. The order is fixed, and needs
//! no subgroups, so a result is the same on every run.

use std::marker::PhantomData;

use wgweave::builder::Expr;
use wgweave::prelude::*;

use crate::Operator;
use crate::kernels::GROUP;

/// An operator, as the builder uses it.
pub struct Combiner<'b, T, O>(&'b KernelBuilder, PhantomData<(T, O)>);

impl<'b, T: KernelValue, O: Operator<T>> Combiner<'b, T, O> {
    pub fn new(b: &'b KernelBuilder) -> Self {
        Self(b, PhantomData)
    }

    pub fn identity(&self) -> Expr<T> {
        let b = self.0;
        expr!(b, || O::identity())
    }

    pub fn pair(&self, left: Expr<T>, right: Expr<T>) -> Expr<T> {
        let b = self.0;
        expr!(b, |left, right| O::combine(left, right))
    }

    /// As a tree, whose rounding errors grow slowest.
    pub fn all(&self, values: &[Expr<T>]) -> Expr<T> {
        match values {
            [] => self.identity(),
            [only] => *only,
            _ => {
                let (left, right) = values.split_at(values.len() / 2);
                self.pair(self.all(left), self.all(right))
            }
        }
    }

    /// As the function [`across`].
    pub fn across(&self, &Team { lanes, spacing, group, .. }: &Team, value: Expr<T>) -> Expr<T> {
        let b = self.0;
        expr!(b, |value| across::<T, O>(group, lanes, spacing, value))
    }
}

/// Adds up several things side by side.
pub struct Sums;

#[function]
impl Operator<Vec4> for Sums {
    fn identity() -> Vec4 {
        Vec4::ZERO
    }

    fn combine(left: Vec4, right: Vec4) -> Vec4 {
        left + right
    }
}

/// Combines `count` values as a tree, whose rounding errors grow slowest. That is a power of two, up to 16.
#[function]
pub fn tree<T: KernelValue, O: Operator<T>>(
    #[comptime] count: usize,
    value: impl Fn(usize) -> T,
) -> T {
    let mut values = [O::identity(); 16];
    #[unroll]
    for k in 0..count {
        values[k] = value(k);
    }
    #[unroll]
    for level in 1..5 {
        #[unroll]
        for k in 0..count >> level {
            values[k] = O::combine(values[2 * k], values[2 * k + 1]);
        }
    }
    values[0]
}

/// Gives each member of a team the total of all their values. It takes two barriers at most.
/// Members are neighbours, or else spread over the whole workgroup, `spacing` apart.
#[function]
pub fn across<T: KernelValue, O: Operator<T>>(
    #[comptime] group: usize,
    #[comptime] lanes: usize,
    #[comptime] spacing: usize,
    value: T,
) -> T {
    let mut totals = workgroup_array::<T>(group);
    if lanes == 1 {
        return value;
    }
    let thread = local_index() as usize;
    let (leader, lane) = if spacing == 1 {
        (thread / lanes * lanes, thread % lanes)
    } else {
        (thread % spacing, thread / spacing)
    };
    totals[thread] = value;
    workgroup_barrier();
    let fan = if lanes > 64 {
        16
    } else if lanes > 16 {
        8
    } else if lanes > 8 {
        4
    } else {
        1
    };
    if fan > 1 {
        // This is `thread` where it is used, in a form that is proved to need no clamp.
        let first = leader + lane / fan * (fan * spacing);
        if lane.is_multiple_of(fan) {
            totals[thread] = tree::<T, O>(fan, |k| totals[first + k * spacing]);
        }
        workgroup_barrier();
    }
    tree::<T, O>(lanes / fan, |k| totals[leader + k * (fan * spacing)])
}

/// The invocations of a workgroup that share one result. Their number is a power of two.
pub struct Team {
    pub lanes: usize,
    /// This invocation's place in its team.
    pub lane: Expr<usize>,
    /// The team's number in the grid.
    pub number: Expr<usize>,
    pub thread: Expr<usize>,
    spacing: usize,
    /// The invocations of its workgroup.
    group: usize,
}

impl Team {
    /// Its members are neighbours, to read along a row.
    pub fn adjacent(b: &KernelBuilder, group: usize, lanes: usize) -> Self {
        let (thread, workgroup) = crate::kernels::ids(b);
        let number = b.bind("team", workgroup * (group / lanes) + thread / lanes);
        Self { lanes, lane: b.bind("lane", thread % lanes), number, thread, spacing: 1, group }
    }

    /// Neighbours are in different teams, to read a column each.
    pub fn interleaved(b: &KernelBuilder, group: usize, lanes: usize) -> Self {
        let ((thread, workgroup), spacing) = (crate::kernels::ids(b), group / lanes);
        let number = b.bind("team", workgroup * spacing + thread % spacing);
        Self { lanes, lane: b.bind("lane", thread / spacing), number, thread, spacing, group }
    }

    pub fn grid(teams: usize, group: usize, lanes: usize) -> Grid {
        Grid::groups(teams.div_ceil(group / lanes))
    }

    /// Enough lanes for each to take about `each` of `items`.
    pub fn lanes_for(items: usize, each: usize) -> usize {
        items.div_ceil(each).next_power_of_two().min(GROUP)
    }

    /// The largest workgroup that has room for a `T` of each invocation, and for a scan's totals.
    pub fn group_for<T: KernelValue>(device: &Device) -> usize {
        let bytes = wgweave::lang::TypeLayout::of::<T>().stride().next_multiple_of(16);
        let room = device.info().limits.workgroup_memory_bytes as usize / bytes * 4 / 5;
        1 << room.clamp(4, GROUP).ilog2()
    }
}
