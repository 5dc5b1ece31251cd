//! A cumulative sum that reads its input once. Each workgroup sums a tile, posts the total on a
//! board, and looks back at the totals before it. The last of each 32 tiles also posts their total,
//! and so does the last of each 1024. Every sum has a fixed order, so no result depends on timing.
//!
//! A GPU need not run the workgroup that another waits for, so each waits only a while, and then
//! leaves its tile unfinished. Three more launches take up such tiles, and usually find none. Each
//! launch completes one level of the board at least, so the last one waits for nothing.
//!
//! It uses barriers and no subgroups, since a driver need not bring a subgroup's lanes together again
//! after they have waited for different times.

use std::any::Any;

use wgweave::lang::{Atomic, workgroup_broadcast, workgroup_exclusive_sum, workgroup_reduce};
use wgweave::prelude::*;

use crate::Result;

const GROUP: usize = 256;
/// The packs of four elements that an invocation holds.
const RUN: usize = 8;
/// The packs of a workgroup.
const TILE: usize = GROUP * RUN;

/// An entry of the board stands for this many of the level below.
const FAN: usize = 32;
const LEVELS: usize = 3;

/// A shorter row stays in the cache, where reading it twice costs little.
const MIN_LEN: usize = 1 << 23;
const MAX_LEN: usize = 4 * TILE * FAN * FAN * FAN;

/// The later launches have few workgroups, so that they end at once when nothing is left.
const RETRYING_GROUPS: usize = 128;

/// A word of the board holds half of a total, and this bit once it is posted. Atomics are relaxed,
/// so a flag in another word would not show that the total has arrived.
const POSTED: u32 = 1 << 16;

/// Fills `out` with the sums of each row, unless the rows, the type or the device are better served
/// by several passes. Tells whether it did.
pub fn cumsum<T: KernelValue>(x: &Tensor<T>, len: usize, out: &mut Tensor<T>) -> Result<bool> {
    let is_suited = x.device().info().backend == "Vulkan"
        && len.is_multiple_of(4)
        && (MIN_LEN..=MAX_LEN).contains(&len);
    Ok(is_suited
        && (launch::<f32, f32>(x, len, out)?
            || launch::<f16, f32>(x, len, out)?
            || launch::<i32, i32>(x, len, out)?
            || launch::<u32, u32>(x, len, out)?))
}

/// Does nothing unless the tensors are of `T`, and tells whether they are.
fn launch<T: Numeric, S: Word>(x: &dyn Any, len: usize, out: &mut dyn Any) -> Result<bool> {
    let (Some(x), Some(out)) = (x.downcast_ref::<Tensor<T>>(), out.downcast_mut::<Tensor<T>>())
    else {
        return Ok(false);
    };
    let (device, packs) = (x.device(), len / 4);
    let tiles = x.len() / len * packs.div_ceil(TILE);
    // A software driver's threads start far apart, so its workgroups would wait in vain.
    let patience = if device.info().is_software() { 1 } else { 512 };
    let mut board = device.zeros::<u32>((2 * LEVELS + 1) * tiles + LEVELS + 1)?;
    for attempt in 0..=LEVELS {
        let grid = Grid::groups(if attempt == 0 { tiles } else { RETRYING_GROUPS });
        cumsum_tiles::<T, S>::launch(
            device, grid, packs, tiles, attempt, patience, x, &mut board, out,
        )?;
    }
    Ok(true)
}

/// A sum that fits a word.
#[function]
trait Word: Numeric {
    fn to_word(self) -> u32;
    fn of_word(word: u32) -> Self;
}

#[function]
impl Word for f32 {
    fn to_word(self) -> u32 {
        self.to_bits()
    }

    fn of_word(word: u32) -> f32 {
        f32::from_bits(word)
    }
}

#[function]
impl Word for i32 {
    fn to_word(self) -> u32 {
        self as u32
    }

    fn of_word(word: u32) -> i32 {
        word as i32
    }
}

#[function]
impl Word for u32 {
    fn to_word(self) -> u32 {
        self
    }

    fn of_word(word: u32) -> u32 {
        word
    }
}

#[function]
fn post<S: Word>(board: &[Atomic<u32>], entry: usize, total: S) {
    board[2 * entry].store(total.to_word() & 0xffff | POSTED);
    board[2 * entry + 1].store(total.to_word() >> 16 | POSTED);
}

/// The total of this entry, and whether it was posted in time.
#[function]
fn wait_for<S: Word>(board: &[Atomic<u32>], entry: usize, patience: u32) -> (S, bool) {
    for _ in 0..patience {
        let (low, high) = (board[2 * entry].load(), board[2 * entry + 1].load());
        if low & high & POSTED != 0 {
            return (S::of_word(low & 0xffff | high << 16), true);
        }
    }
    (S::ZERO, false)
}

/// Each row has `packs` of four elements. At each level, the board has room for an entry of two
/// words for each tile. Then a word for each tile, and one for each attempt, tells that it is unfinished.
#[kernel(workgroup_size = GROUP as u32)]
fn cumsum_tiles<T: Numeric, S: Word>(
    packs: usize,
    tiles: usize,
    attempt: usize,
    patience: u32,
    x: &[Vector4<T>],
    board: &[Atomic<u32>],
    out: &mut [Vector4<T>],
) {
    // A gap after each run makes the runs start in different banks.
    let mut sums = workgroup_memory::<[S; TILE + GROUP]>();
    let (thread, parts) = (local_index() as usize, packs.div_ceil(TILE));
    let (tile_flags, attempt_flags) = (2 * LEVELS * tiles, (2 * LEVELS + 1) * tiles);
    if attempt > 0 && workgroup_broadcast(board[attempt_flags + attempt - 1].load(), 0) == 0 {
        return;
    }
    for tile in (workgroup_id().x as usize..tiles).step_by(num_workgroups().x as usize) {
        if attempt > 0 && workgroup_broadcast(board[tile_flags + tile].load(), 0) == 0 {
            continue;
        }
        let (row, part) = (tile / parts, tile % parts);
        let (start, left) = (row * packs + part * TILE, packs - part * TILE);

        // Neighbours load neighbouring packs, and then each sums a run of their totals.
        let mut values = [Vector4::splat(S::ZERO); RUN];
        #[unroll]
        for k in 0..RUN {
            values[k] = x[start + (k * GROUP + thread).min(left - 1)].cast::<S>();
        }
        #[unroll]
        for k in 0..RUN {
            let at = k * GROUP + thread;
            values[k].y += values[k].x;
            values[k].z += values[k].y;
            values[k].w += values[k].z;
            sums[at + at / RUN] = values[k].w;
        }
        workgroup_barrier();
        let (run, mut own) = (thread * (RUN + 1), S::ZERO);
        #[unroll]
        for k in 0..RUN {
            own += sums[run + k];
        }
        let mut running = workgroup_exclusive_sum(own);
        // Only the last invocation's is that of the whole tile.
        let total = running + own;
        if thread == GROUP - 1 {
            post(board, tile, total);
        }
        #[unroll]
        for k in 0..RUN {
            (sums[run + k], running) = (running, running + sums[run + k]);
        }

        // Each invocation reads one entry. A total is posted before the levels above are waited for.
        let (level, lane) = (thread / FAN, thread % FAN);
        let at = if level == 0 {
            part
        } else if level == 1 {
            part / FAN
        } else {
            part / (FAN * FAN)
        };
        let (mut carry, mut is_known, mut span) = (S::ZERO, true, FAN);
        for levels in 1..=LEVELS {
            if levels == LEVELS || (part + 1).is_multiple_of(span) {
                let entry = level * tiles + row * parts + at / FAN * FAN + lane;
                let is_earlier = level < levels && lane < at % FAN;
                let found = if is_earlier {
                    wait_for::<S>(board, entry, patience)
                } else {
                    (S::ZERO, true)
                };
                let (sum, have_come) = workgroup_reduce(found, |a, b| (a.0 + b.0, a.1 & b.1));
                // A tile that could not post stays unfinished, even if the entries come later.
                (carry, is_known) = (sum, is_known & have_come);
                if levels < LEVELS && is_known && thread == GROUP - 1 {
                    post(board, levels * tiles + row * parts + part / span, carry + total);
                }
            }
            span *= FAN;
        }

        if is_known {
            #[unroll]
            for k in 0..RUN {
                let at = k * GROUP + thread;
                let before = Vector4::splat(carry + sums[at + at / RUN]);
                if at < left {
                    out[start + at] = (before + values[k]).cast::<T>();
                }
            }
        } else if thread == 0 {
            board[attempt_flags + attempt].store(1);
        }
        if thread == 0 && (attempt > 0 || !is_known) {
            board[tile_flags + tile].store(!is_known as u32);
        }
    }
}
