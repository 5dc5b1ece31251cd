//! Attention of `f16` on matrix units. A workgroup owns a block of queries of one head, and takes
//! the keys a tile at a time. Which invocation holds which element of a cooperative matrix is
//! hidden, so both products pass through workgroup memory, and the softmax is done there.

use wgweave::lang::{CoopA, CoopB, CoopC, HVec4};
use wgweave::prelude::*;

use super::Problem;
use super::sight::{Masks, Sight};
use crate::kernels::{GROUP, built};
use crate::matmul::Units;
use crate::{FloatElement, Result};

/// The queries of a workgroup.
const ROWS: usize = 32;
/// The invocations that share a query.
const TEAM: usize = GROUP / ROWS;
/// After each row in workgroup memory, so that neighbouring rows lie in different banks.
const GAP: usize = 8;
const MAX_SIZE: usize = 128;
const MAX_TILE: usize = 64;
/// The most quads of the keys that an invocation fetches for a tile.
const FETCHES: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash, KernelValue)]
pub struct Variant {
    masks: Masks,
    /// Of a head.
    size: usize,
    /// The keys in workgroup memory.
    tile: usize,
    /// Of a cooperative matrix.
    side: usize,
    subgroups: usize,
}

impl Variant {
    /// If the device has matrix units, and a head of this size suits them.
    pub fn new(device: &Device, masks: Masks, size: usize) -> Option<Self> {
        let Units { side, lanes } =
            Units::of(device).filter(|_| size.is_multiple_of(16) && size <= MAX_SIZE)?;
        let bytes = |tile: usize| {
            let halves = (ROWS + 2 * tile) * (size + GAP) + ROWS * (tile + GAP);
            2 * halves + 4 * (ROWS * (size.max(tile) + GAP) + GROUP)
        };
        let room = device.info().limits.workgroup_memory_bytes as usize;
        let fits = |&tile: &usize| bytes(tile) <= room && tile * size <= 4 * FETCHES * GROUP;
        let tile = [MAX_TILE, 32, 16].into_iter().find(fits)?;
        Some(Self { masks, size, tile, side, subgroups: GROUP / lanes })
    }

    /// `args` has every input. It stores all of `out`.
    pub fn launch<T: FloatElement>(
        self,
        problem: Problem,
        args: Args<'_>,
        out: &mut Tensor<T>,
    ) -> Result<()> {
        let build = |&variant: &Self| match variant.side {
            8 => Ok(attention_cooperative::<8>::kernel(variant)),
            _ => Ok(attention_cooperative::<16>::kernel(variant)),
        };
        let grid = Grid::groups([problem.batches * problem.heads, problem.queries.div_ceil(ROWS)]);
        Ok(out.device().clone().execute_named(&built(build, self)?, grid, args.with("out", out))?)
    }
}

/// Calls `visit` with this invocation's share of the quads in `rows` rows: its count of them so
/// far, the row, and the first column.
#[function]
fn each_quad(
    #[comptime] rows: usize,
    #[comptime] size: usize,
    mut visit: impl FnMut(usize, usize, usize),
) {
    #[unroll]
    for k in 0..(rows * size / 4).div_ceil(GROUP) {
        let slot = k * GROUP + local_index() as usize;
        if slot < rows * size / 4 {
            visit(k, slot / (size / 4), slot % (size / 4) * 4);
        }
    }
}

/// Stores a product of `ROWS` rows. The subgroups take its blocks in turn. `left` is given a row and
/// a depth, and `right` a depth and a column.
#[function]
fn multiply<const SIDE: usize>(
    #[comptime] subgroups: usize,
    #[comptime] shape: [usize; 3],
    left: impl Fn(usize, usize) -> CoopA<f16, SIDE>,
    right: impl Fn(usize, usize) -> CoopB<f16, SIDE>,
    out: &mut [f32],
) {
    let [depth, columns, pitch] = shape;
    let blocks = ROWS / SIDE * (columns / SIDE);
    #[unroll]
    for k in 0..blocks.div_ceil(subgroups) {
        let block = k * subgroups + wgweave::lang::subgroup_id() as usize % subgroups;
        // A browser wants every subgroup to take the same path, so a spare one repeats a block.
        let (row, column) = (block % (ROWS / SIDE) * SIDE, block % blocks / (ROWS / SIDE) * SIDE);
        let mut sums = CoopC::<f32, SIDE>::zero();
        #[unroll]
        for at in (0..depth).step_by(SIDE) {
            sums = CoopC::<f32, SIDE>::mul_add(left(row, at), right(at, column), sums);
        }
        if block < blocks {
            sums.store(out, row * pitch + column, pitch);
        }
    }
}

#[kernel(workgroup_size = GROUP)]
fn attention_cooperative<const SIDE: usize>(
    #[comptime] variant: Variant,
    problem: Problem,
    query: &[HVec4],
    key: &[HVec4],
    value: &[HVec4],
    words: &[u32],
    out: &mut [f16],
) {
    let Variant { masks, size, tile, subgroups, .. } = variant;
    let (pitch, weight_pitch, sum_pitch) = (size + GAP, tile + GAP, size.max(tile) + GAP);
    let mut queries = workgroup_array::<f16>(ROWS * pitch);
    let mut keys = workgroup_array::<f16>(tile * pitch);
    let mut values = workgroup_array::<f16>(tile * pitch);
    let mut weights = workgroup_array::<f16>(ROWS * weight_pitch);
    let mut sums = workgroup_array::<f32>(ROWS * sum_pitch);
    let mut shared = workgroup_memory::<[[f32; TEAM]; ROWS]>();

    let sample = workgroup_id().x as usize;
    let (batch, head) = (sample / problem.heads, sample % problem.heads);
    // The last causal queries have the most keys, so they start first.
    let top = (num_workgroups().y - 1 - workgroup_id().y) as usize * ROWS;
    let (row, lane) = (local_index() as usize / TEAM, local_index() as usize % TEAM);
    let position = |row: usize| (top + row).min(problem.queries - 1);
    let sight = Sight::new(masks, problem.bounds, [problem.queries, problem.keys], words, batch);
    let end = sight.end(masks, position(ROWS - 1));

    let stage = |to: &mut [f16], row: usize, column: usize, quad: HVec4| {
        to[row * pitch + column..][..4].copy_from_slice(&quad.to_array());
    };
    let fetch = |first: usize| {
        let mut fetched = [[HVec4::ZERO; 2]; FETCHES];
        each_quad(tile, size, |k, row, column| {
            let wanted = (first + row).min(problem.keys - 1);
            let [key_at, value_at] = problem.key_and_value_at(batch, wanted, head);
            fetched[k] = [key[(key_at + column) / 4], value[(value_at + column) / 4]];
        });
        fetched
    };
    let mut fetched = fetch(0);
    each_quad(ROWS, size, |_, row, column| {
        let quad = query[(problem.query_at(batch, position(row), head) + column) / 4];
        stage(&mut queries, row, column, quad);
    });

    // Hidden keys need no infinity, which Metal's fast maths may get wrong.
    let (mut greatest, mut total, mut mixed) = (f32::MIN, 0.0, [0.0; MAX_SIZE / TEAM]);
    for first in (0..end).step_by(tile) {
        each_quad(tile, size, |k, row, column| {
            // A weight of zero does not hide a NaN.
            let is_shown = (first + row < end) & sight.has_key(masks, words, first + row);
            stage(&mut keys, row, column, fetched[k][0]);
            stage(&mut values, row, column, if is_shown { fetched[k][1] } else { HVec4::ZERO });
        });
        // The next tile's loads are in flight while this one is used.
        fetched = fetch(first + tile);
        workgroup_barrier();
        multiply::<SIDE>(
            subgroups,
            [size, tile, sum_pitch],
            |row, at| CoopA::<f16, SIDE>::load(&queries, row * pitch + at, pitch),
            |at, column| CoopB::<f16, SIDE>::load_transposed(&keys, column * pitch + at, pitch),
            &mut sums,
        );
        workgroup_barrier();

        let (mut scores, mut most) = ([None; MAX_TILE / TEAM], greatest);
        #[unroll]
        for k in 0..tile / TEAM {
            let score = sums[row * sum_pitch + k * TEAM + lane] * problem.binary_scale();
            let is_seen = sight.sees(masks, words, position(row), first + k * TEAM + lane);
            scores[k] = is_seen.then_some(score);
            most = if is_seen { most.max(score) } else { most };
        }
        shared[row][lane] = most;
        workgroup_barrier();
        let now = shared[row].into_iter().fold(most, f32::max);
        let rescale = (greatest - now).exp2();
        (greatest, total) = (now, total * rescale);
        #[unroll]
        for k in 0..tile / TEAM {
            let weight = f16::from_f32(scores[k].map_or(0.0, |score| (score - now).exp2()));
            weights[row * weight_pitch + k * TEAM + lane] = weight;
            total += weight.to_f32();
        }
        workgroup_barrier();

        multiply::<SIDE>(
            subgroups,
            [tile, size, sum_pitch],
            |row, at| CoopA::<f16, SIDE>::load(&weights, row * weight_pitch + at, weight_pitch),
            |at, column| CoopB::<f16, SIDE>::load(&values, at * pitch + column, pitch),
            &mut sums,
        );
        workgroup_barrier();
        #[unroll]
        for k in 0..size / TEAM {
            mixed[k] = mixed[k] * rescale + sums[row * sum_pitch + k * TEAM + lane];
        }
    }

    shared[row][lane] = total;
    workgroup_barrier();
    let total: f32 = shared[row].into_iter().sum();
    if top + row < problem.queries {
        let start = problem.result_at(batch, top + row, head);
        let share = if total == 0.0 { 0.0 } else { 1.0 / total };
        #[unroll]
        for k in 0..size / TEAM {
            out[start + k * TEAM + lane] = f16::from_f32(mixed[k] * share);
        }
    }
}
