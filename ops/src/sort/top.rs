//! The first few keys of a sort. A workgroup sorts a tile and keeps its first keys, and further
//! passes do the same with what is kept, so a long row takes three or four launches.

use wgweave::prelude::*;

use super::key::Key;
use super::{Order, SHORT_ROW, argsort, reordered};
use crate::element::AnyNumber;
use crate::gradient::constant;
use crate::kernels::GROUP;
use crate::shape::{axis_of, check};
use crate::{Error, Result, cast, narrow, transpose};

const TILE: usize = 4 * GROUP;
/// For a greater `k`, a pass would discard too little to beat a whole sort.
const MAX_K: usize = TILE / 4;

pub fn topk<T: AnyNumber>(
    x: &Tensor<T>,
    k: usize,
    axis: isize,
    order: Order,
) -> Result<(Tensor<T>, Tensor<u32>)> {
    check("topk", x.device(), x)?;
    let own = axis_of("topk", x.shape(), axis)?;
    let len = x.shape().get(own).copied().unwrap_or(0);
    if x.shape().is_empty() || k > len {
        let rule = format!("axis {axis} must have at least the {k} elements that are asked for");
        return Err(Error::shape("topk", x.shape(), &rule));
    }
    if own + 1 < x.shape().len() {
        let (values, positions) = topk(&transpose(x, axis, -1)?, k, -1, order)?;
        return Ok((transpose(&values, axis, -1)?, transpose(&positions, axis, -1)?));
    }
    let positions = constant(|| {
        let has_tiles = len > SHORT_ROW && (1..=MAX_K).contains(&k) && !x.is_empty();
        let keys: &dyn std::any::Any = x;
        if !has_tiles || size_of::<T>() == 8 {
            narrow(&argsort(x, order)?, -1, 0, k)
        } else if let Some(keys) = keys.downcast_ref() {
            first_positions::<f32>(keys, k, order)
        } else if let Some(keys) = keys.downcast_ref() {
            first_positions::<i32>(keys, k, order)
        } else if let Some(keys) = keys.downcast_ref() {
            first_positions::<u32>(keys, k, order)
        } else {
            first_positions(&cast::<f32>(x)?, k, order)
        }
    })?;
    Ok((reordered(x, &positions)?, positions))
}

fn first_positions<K: Key>(keys: &Tensor<K>, k: usize, order: Order) -> Result<Tensor<u32>> {
    let (device, axes) = (keys.device(), keys.shape().len() - 1);
    let mut len = keys.shape()[axes];
    let rows = keys.len() / len;
    let mut kept = device.uninit([rows, len.div_ceil(TILE) * k])?;
    let grid = Grid::groups(kept.len() / k);
    top_of_keys::<K>::launch(device, grid, len, k, order.flip(), keys, &mut kept)?;
    while kept.shape()[1] > k {
        len = kept.shape()[1];
        let mut next = device.uninit([rows, len.div_ceil(TILE) * k])?;
        top_of_entries::launch(device, Grid::groups(next.len() / k), len, k, &kept, &mut next)?;
        kept = next;
    }
    let mut positions = device.uninit([&keys.shape()[..axes], &[k]].concat())?;
    top_positions::launch(device, Grid::threads(kept.len()), &kept, &mut positions)?;
    Ok(positions)
}

#[derive(Clone, Copy, KernelValue)]
struct Entry {
    /// The key, as an integer that sorts in ascending order.
    rank: u32,
    position: u32,
}

#[function]
fn precedes(left: Entry, right: Entry) -> bool {
    (left.rank < right.rank) | ((left.rank == right.rank) & (left.position < right.position))
}

/// Stores the first `k` entries of this workgroup's tile, after a bitonic sort. `entry` is given a
/// row, and a position in that.
#[function]
fn keep_first(len: usize, k: usize, out: &mut [Entry], entry: impl Fn(usize, usize) -> Entry) {
    let mut tile = workgroup_memory::<[Entry; TILE]>();
    let (thread, group) = (local_index() as usize, workgroup_id().x as usize);
    let (row, start) = (group / len.div_ceil(TILE), group % len.div_ceil(TILE) * TILE);
    #[unroll]
    for load in 0..TILE / GROUP {
        let slot = thread + load * GROUP;
        let own = entry(row, (start + slot).min(len - 1));
        let last = Entry { rank: u32::MAX, position: u32::MAX };
        tile[slot] = if start + slot < len { own } else { last };
    }
    workgroup_barrier();
    let mut run = 2;
    while run <= TILE {
        let mut distance = run / 2;
        while distance > 0 {
            #[unroll]
            for swap in 0..TILE / GROUP / 2 {
                let pair = thread + swap * GROUP;
                let low = 2 * pair - (pair & (distance - 1));
                let (first, second) = (tile[low], tile[low + distance]);
                if precedes(second, first) == (low & run == 0) {
                    tile[low] = second;
                    tile[low + distance] = first;
                }
            }
            workgroup_barrier();
            distance /= 2;
        }
        run *= 2;
    }
    if thread < k {
        out[group * k + thread] = tile[thread];
    }
}

#[kernel(workgroup_size = GROUP)]
fn top_of_keys<K: Key>(len: usize, k: usize, flip: u32, keys: &[K], out: &mut [Entry]) {
    keep_first(len, k, out, |row, at| Entry {
        rank: K::ordered(K::bits(keys[row * len + at])) ^ flip,
        position: at as u32,
    });
}

#[kernel(workgroup_size = GROUP)]
fn top_of_entries(len: usize, k: usize, entries: &[Entry], out: &mut [Entry]) {
    keep_first(len, k, out, |row, at| entries[row * len + at]);
}

#[kernel]
fn top_positions(entries: &[Entry], out: &mut [u32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        out[i] = entries[i].position;
    }
}
