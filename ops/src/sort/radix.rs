//! One pass of a radix sort, by eight bits: count the digits of each tile, scan the counts, and
//! move each tile's keys. It needs no subgroups, and no workgroup waits for another.

use wgweave::prelude::*;

use super::key::Key;

/// Also the size of a workgroup, so that each digit has an invocation.
pub const DIGITS: usize = 256;
/// The keys of one invocation. A tile and a word for each digit then fill 16 KiB.
const KEYS: usize = 15;
pub const TILE: usize = DIGITS * KEYS;
/// A team has an invocation for each bit of a word.
const LANES: usize = 32;
const TEAMS: usize = DIGITS / LANES;
/// Where the teams' counts start, after their masks.
const COUNTS: usize = TEAMS * DIGITS;

/// Whether a device has the buffers and the workgroup memory for [`scatter`](fn@scatter).
pub fn fits(device: &Device) -> bool {
    let limits = &device.info().limits;
    limits.buffers >= 5 && limits.workgroup_memory_bytes as usize >= 8 * COUNTS
}

#[derive(Clone, Copy, KernelValue)]
pub struct Digit {
    /// All ones for a descending sort.
    pub flip: u32,
    pub shift: u32,
}

#[function]
fn digit_of<K: Key>(bits: u32, digit: Digit) -> usize {
    ((K::ordered(bits) ^ digit.flip) >> digit.shift) as usize % DIGITS
}

/// This workgroup's part of a row.
#[derive(Clone, Copy, KernelValue)]
struct Tile {
    /// Its first key, in the row and in the tensor.
    position: usize,
    start: usize,
    len: usize,
    /// The count of this invocation's digit. Counts are ordered by row, digit and tile, so that
    /// their scan says where each tile's keys of each digit go.
    count: usize,
}

#[function]
fn own_tile(row_len: usize) -> Tile {
    let (group, tiles) = (workgroup_id().x as usize, row_len.div_ceil(TILE));
    let (row, position) = (group / tiles, group % tiles * TILE);
    let count = (row * DIGITS + local_index() as usize) * tiles + group % tiles;
    Tile { position, start: row * row_len + position, len: (row_len - position).min(TILE), count }
}

#[kernel(workgroup_size = DIGITS)]
pub fn count_digits<K: Key>(row_len: usize, digit: Digit, keys: &[K], counts: &mut [u32]) {
    let found = workgroup_memory::<[Atomic<u32>; DIGITS]>();
    let (thread, tile) = (local_index() as usize, own_tile(row_len));
    let mut own = [0u32; KEYS];
    #[unroll]
    for k in 0..KEYS {
        own[k] = K::bits(keys[tile.start + (thread + k * DIGITS).min(tile.len - 1)]);
    }
    found[thread].store(0);
    workgroup_barrier();
    #[unroll]
    for k in 0..KEYS {
        if thread + k * DIGITS < tile.len {
            found[digit_of::<K>(own[k], digit)].fetch_add(1);
        }
    }
    workgroup_barrier();
    counts[tile.count] = found[thread].load();
}

/// Sorts a tile in workgroup memory first, so that its writes come in runs. It `carries` a word
/// with each key, which is the key's position if it `numbers` them.
#[kernel(workgroup_size = DIGITS)]
#[allow(clippy::too_many_arguments, clippy::needless_range_loop)]
pub fn scatter<K: Key>(
    #[comptime] carries: bool,
    #[comptime] numbers: bool,
    row_len: usize,
    digit: Digit,
    starts: &[u32],
    keys: &[K],
    words: &[u32],
    out: &mut [K],
    moved: &mut [u32],
) {
    // First each team's masks and counts; later the tile, and how far each digit's keys move.
    let shared = workgroup_memory::<[Atomic<u32>; 2 * COUNTS]>();
    let (thread, tile) = (local_index() as usize, own_tile(row_len));
    let (team, lane) = (thread / LANES, thread % LANES);
    let first = team * LANES * KEYS + lane;
    let mut own = [0u32; KEYS];
    #[unroll]
    for k in 0..KEYS {
        own[k] = K::bits(keys[tile.start + (first + k * LANES).min(tile.len - 1)]);
    }
    let digit_start = starts[tile.count];
    #[unroll]
    for k in 0..2 * TEAMS {
        shared[thread + k * DIGITS].store(0);
    }
    workgroup_barrier();

    // A key's rank among its team's keys of that digit. Those past the end rank last.
    let (mut slots, mut cells) = ([0usize; KEYS], [0usize; KEYS]);
    #[unroll]
    for k in 0..KEYS {
        let is_key = first + k * LANES < tile.len;
        let cell = team * DIGITS + if is_key { digit_of::<K>(own[k], digit) } else { DIGITS - 1 };
        shared[cell].fetch_or(1 << lane as u32);
        workgroup_barrier();
        let (peers, earlier) = (shared[cell].load(), shared[COUNTS + cell].load());
        let ahead = (peers & ((1 << lane as u32) - 1)).count_ones();
        workgroup_barrier();
        if ahead == 0 {
            shared[cell].store(0);
            shared[COUNTS + cell].store(earlier + peers.count_ones());
        }
        workgroup_barrier();
        slots[k] = (earlier + ahead) as usize;
        cells[k] = cell;
    }

    // Each invocation turns one digit's counts into the slots at which the teams' keys start.
    let (mut before, mut total) = ([0u32; TEAMS], 0);
    #[unroll]
    for team in 0..TEAMS {
        before[team] = total;
        total += shared[COUNTS + team * DIGITS + thread].load();
    }
    let first_slot = sum_before(&shared, thread, total);
    #[unroll]
    for team in 0..TEAMS {
        shared[COUNTS + team * DIGITS + thread].store(first_slot + before[team]);
    }
    workgroup_barrier();
    #[unroll]
    for k in 0..KEYS {
        slots[k] += shared[COUNTS + cells[k]].load() as usize;
    }
    workgroup_barrier();

    shared[TILE + thread].store(digit_start.wrapping_sub(first_slot));
    #[unroll]
    for k in 0..KEYS {
        shared[slots[k]].store(own[k]);
    }
    if carries {
        #[unroll]
        for k in 0..KEYS {
            let at = (first + k * LANES).min(tile.len - 1);
            own[k] = if numbers { (tile.position + at) as u32 } else { words[tile.start + at] };
        }
    }
    workgroup_barrier();
    let mut places = [0usize; KEYS];
    #[unroll]
    for k in 0..KEYS {
        let slot = thread + k * DIGITS;
        let bits = shared[slot].load();
        let distance = shared[TILE + digit_of::<K>(bits, digit)].load();
        places[k] = distance.wrapping_add(slot as u32) as usize;
        if slot < tile.len {
            out[places[k]] = K::of_bits(bits);
        }
    }
    if carries {
        workgroup_barrier();
        #[unroll]
        for k in 0..KEYS {
            shared[slots[k]].store(own[k]);
        }
        workgroup_barrier();
        #[unroll]
        for k in 0..KEYS {
            if thread + k * DIGITS < tile.len {
                moved[places[k]] = shared[thread + k * DIGITS].load();
            }
        }
    }
}

/// The sum of `value` over the earlier invocations, in rows of 16. It overwrites the masks.
#[function]
fn sum_before(shared: &[Atomic<u32>], thread: usize, value: u32) -> u32 {
    shared[thread].store(value);
    workgroup_barrier();
    let mut sum = 0;
    #[unroll]
    for k in 0..15 {
        let earlier = shared[thread / 16 * 16 + k].load();
        sum += if k < thread % 16 { earlier } else { 0 };
    }
    if thread % 16 == 15 {
        shared[DIGITS + thread / 16].store(sum + value);
    }
    workgroup_barrier();
    #[unroll]
    for k in 0..15 {
        let earlier = shared[DIGITS + k].load();
        sum += if k < thread / 16 { earlier } else { 0 };
    }
    sum
}
