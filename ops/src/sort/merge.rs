//! One pass of a merge sort, which needs four buffers and no workgroup memory.

use wgweave::prelude::*;

use super::key::Key;

/// Merges each two sorted runs of a row. A key's place is its own in its run, plus the number of the
/// other run's keys that belong before it.
#[kernel]
#[allow(clippy::too_many_arguments)]
pub fn merge<K: Key>(
    #[comptime] carries: bool,
    #[comptime] numbers: bool,
    len: usize,
    run: usize,
    flip: u32,
    keys: &[K],
    words: &[u32],
    out: &mut [K],
    moved: &mut [u32],
) {
    let i = global_id().x as usize;
    if i < keys.len() {
        let (position, order) = (i % len, |at: usize| K::ordered(K::bits(keys[at])) ^ flip);
        let (row, own_run, own) = (i - position, position / run * run, order(i));
        let other_run = own_run ^ run;
        let first = other_run.min(len);
        let (mut low, mut high) = (first, first + run.min(len - first));
        while low < high {
            let middle = low + (high - low) / 2;
            let theirs = order(row + middle);
            if theirs < own || theirs == own && other_run < own_run {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        let place = row + own_run.min(other_run) + (position - own_run) + (low - first);
        out[place] = keys[i];
        if carries {
            moved[place] = if numbers { position as u32 } else { words[i] };
        }
    }
}
