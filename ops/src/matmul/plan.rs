//! Chooses a kernel and its tiles.

use wgweave::lang::ScalarType;
use wgweave::prelude::*;

use super::Problem;
use super::cooperative::Units;
use super::{cooperative, tiled};
use crate::FloatElement;
use crate::on_cpu::is_cpu;

/// The part of the result that a workgroup computes, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, KernelValue)]
pub struct Tile {
    pub size: [usize; 2],
    /// The part of that which one invocation, or one subgroup, keeps in registers.
    pub own: [usize; 2],
    /// How much of `k` is in workgroup memory at a time.
    pub depth: usize,
}

impl Tile {
    pub fn owners(&self) -> [usize; 2] {
        [0, 1].map(|side| self.size[side] / self.own[side])
    }
}

const fn tile(size: [usize; 2], own: [usize; 2], depth: usize) -> Tile {
    Tile { size, own, depth }
}

/// Largest first. The first of each list is no better on an H100, and is left for a tuner to try.
const TILED: &[Tile] = &[
    tile([128, 128], [8, 8], 16),
    tile([128, 64], [8, 8], 16),
    tile([64, 64], [8, 4], 32),
    tile([32, 32], [4, 4], 32),
];

const COOPERATIVE: &[Tile] = &[
    tile([128, 256], [64, 64], 32),
    tile([128, 128], [64, 64], 32),
    tile([64, 64], [32, 32], 64),
    tile([32, 32], [16, 16], 64),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    /// A team for each element, when both factors lie along `k`.
    Dots,
    /// A team for each four columns of one row.
    Columns,
    Tiled(Tile),
    Cooperative(Tile),
    /// The same launch as `Tiled`, which the CPU does in plain Rust.
    Gemm(Tile),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    pub method: Method,
    /// Wants at least this many workgroups, and splits `k` among more if the result has too few.
    pub groups: usize,
}

/// Enough workgroups to keep a large GPU busy.
const BUSY: usize = 128;

impl Plan {
    pub fn usual<T: FloatElement>(device: &Device, problem: &Problem) -> Self {
        if is_cpu(device) {
            return Self { method: Method::Gemm(TILED[TILED.len() - 1]), groups: 1 };
        }
        if let Some(method) = narrow(problem, 4) {
            return Self { method, groups: 4 * BUSY };
        }
        let fills = |tile: &Tile| {
            let [rows, columns] = tile.size;
            let tiles = problem.m.div_ceil(rows) * problem.n.div_ceil(columns) * problem.batches;
            let is_usual = ![TILED[0], COOPERATIVE[0]].contains(tile);
            is_usual && tiles >= BUSY && 2 * problem.m > rows && 2 * problem.n > columns
        };
        let choose = |tiles: Vec<Tile>| tiles.iter().copied().find(fills).or(tiles.last().copied());
        let method = choose(cooperative_tiles::<T>(device, problem)).map(Method::Cooperative);
        let method = method.or(choose(plain_tiles(device)).map(Method::Tiled));
        // If not even the smallest fits, its launch says what the device lacks.
        Self { method: method.unwrap_or(Method::Tiled(TILED[TILED.len() - 1])), groups: BUSY }
    }

    /// What a tuner chooses from. It is the same for all shapes of a class.
    pub fn all<T: FloatElement>(device: &Device, problem: &Problem) -> Vec<Self> {
        let mut methods = Vec::from_iter(narrow(problem, 16));
        methods
            .extend(cooperative_tiles::<T>(device, problem).into_iter().map(Method::Cooperative));
        methods.extend(plain_tiles(device).into_iter().map(Method::Tiled));
        let [batches, m, n] = [problem.batches, problem.m, problem.n].map(usize::next_power_of_two);
        let is_small = batches * m * n <= 1 << 20;
        let groups = if is_small { &[1, BUSY, 4 * BUSY][..] } else { &[1] };
        methods
            .iter()
            .flat_map(|&method| groups.iter().map(move |&groups| Self { method, groups }))
            .collect()
    }
}

/// For a product with at most `most` rows or columns, whose speed is that of memory.
fn narrow(problem: &Problem, most: usize) -> Option<Method> {
    match problem.along_k() {
        [true, true] if problem.m.min(problem.n) <= most => Some(Method::Dots),
        [_, false] if problem.m <= most => Some(Method::Columns),
        _ => None,
    }
}

fn fits(device: &Device, invocations: usize, bytes: usize) -> bool {
    let limits = &device.info().limits;
    invocations <= limits.workgroup_invocations.min(limits.workgroup_size[0]) as usize
        && bytes <= limits.workgroup_memory_bytes as usize
}

fn plain_tiles(device: &Device) -> Vec<Tile> {
    let fitting = |it: &Tile| fits(device, it.owners().iter().product(), tiled::bytes(it));
    TILED.iter().copied().filter(fitting).collect()
}

fn cooperative_tiles<T: FloatElement>(device: &Device, problem: &Problem) -> Vec<Tile> {
    let Some(units) = Units::of(device).filter(|_| T::TYPE == ScalarType::F16) else {
        return Vec::new();
    };
    let fitting = |it: &Tile| {
        let invocations = it.owners().iter().product::<usize>() * units.lanes;
        // Each subgroup keeps at most 16 matrices of sums in its registers.
        it.own[0] * it.own[1] <= 16 * units.side * units.side
            && fits(device, invocations, cooperative::bytes(it, units, problem.along_k()))
    };
    COOPERATIVE.iter().copied().filter(fitting).collect()
}
