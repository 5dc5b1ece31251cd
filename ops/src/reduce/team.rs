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

    /// Gives each member of a team the total of all their values. It takes two barriers at most.
    pub fn across(&self, team: &Team, name: &str, value: Expr<T>) -> Expr<T> {
        let (b, &Team { lanes, spacing, lane, thread, leader, .. }) = (self.0, team);
        if lanes == 1 {
            return value;
        }
        let shared = b.workgroup_array::<T>(name, GROUP);
        let gather = |first: Expr<usize>, count: usize, step: usize| {
            self.all(&Vec::from_iter((0..count).map(|k| shared.load(first + k * step))))
        };
        shared.store(thread, value);
        b.workgroup_barrier();
        let fan = if lanes > 8 { 1 << lanes.ilog2().div_ceil(2) } else { 1 };
        if fan > 1 {
            // This is `thread` where it is used, in a form that is proved to need no clamp.
            let first = leader + lane / fan * (fan * spacing);
            b.if_then((lane % fan).eq(0), || shared.store(thread, gather(first, fan, spacing)));
            b.workgroup_barrier();
        }
        gather(leader, lanes / fan, fan * spacing)
    }
}

/// The invocations of a workgroup that share one result. Their number is a power of two.
pub struct Team {
    pub lanes: usize,
    /// This invocation's place in its team.
    pub lane: Expr<usize>,
    /// The team's number in the grid.
    pub number: Expr<usize>,
    pub thread: Expr<usize>,
    /// The `thread` of the team's first member.
    leader: Expr<usize>,
    spacing: usize,
}

impl Team {
    /// Its members are neighbours, to read along a row.
    pub fn adjacent(b: &KernelBuilder, lanes: usize) -> Self {
        let (thread, group) = crate::kernels::ids(b);
        let number = b.bind("team", group * (GROUP / lanes) + thread / lanes);
        let (lane, leader) = (b.bind("lane", thread % lanes), thread / lanes * lanes);
        Self { lanes, lane, number, thread, leader, spacing: 1 }
    }

    /// Neighbours are in different teams, to read a column each.
    pub fn interleaved(b: &KernelBuilder, lanes: usize) -> Self {
        let ((thread, group), spacing) = (crate::kernels::ids(b), GROUP / lanes);
        let number = b.bind("team", group * spacing + thread % spacing);
        let (lane, leader) = (b.bind("lane", thread / spacing), thread % spacing);
        Self { lanes, lane, number, thread, leader, spacing }
    }

    pub fn grid(teams: usize, lanes: usize) -> Grid {
        Grid::groups(teams.div_ceil(GROUP / lanes))
    }

    /// Enough lanes for each to take about `each` of `items`.
    pub fn lanes_for(items: usize, each: usize) -> usize {
        items.div_ceil(each).next_power_of_two().min(GROUP)
    }
}
