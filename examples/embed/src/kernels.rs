//! The two ends of the network, which no operation does in one launch.

use wgweave::prelude::*;

/// Each token's row of `words`, plus the row of `positions` for its place in its text.
#[kernel]
pub fn look_up<T: Float>(
    tokens: usize,
    width: usize,
    ids: &[u32],
    words: &[T],
    positions: &[T],
    states: &mut [T],
) {
    let i = global_id().x as usize;
    if i < states.len() {
        let (token, column) = (i / width, i % width);
        let word = words[ids[token] as usize * width + column];
        states[i] = word + positions[token % tokens * width + column];
    }
}

const LANES: usize = 128;

/// The loads that an invocation has in flight at once.
const LOADS: usize = 8;

/// A workgroup averages the states of one text's tokens, and scales that to a length of 1. The
/// scaling undoes any divisor, so a sum will do.
#[kernel(workgroup_size = LANES)]
pub fn pool<T: Float>(
    tokens: usize,
    width: usize,
    mask: &[u32],
    states: &[T],
    embeddings: &mut [f32],
) {
    let mut squares = workgroup_memory::<[f32; LANES]>();
    let (text, lane) = (workgroup_id().x as usize, local_index() as usize);

    squares[lane] = 0.0;
    for column in (lane..width).step_by(LANES) {
        let mut sum = 0.0f32;
        for first in (0..tokens).step_by(LOADS) {
            #[unroll]
            for step in 0..LOADS {
                let token = text * tokens + (first + step).min(tokens - 1);
                let state = states[token * width + column].to_f32();
                sum += if (first + step < tokens) & (mask[token] != 0) { state } else { 0.0 };
            }
        }
        embeddings[text * width + column] = sum;
        squares[lane] += sum * sum;
    }

    let mut stride = LANES / 2;
    while stride > 0 {
        workgroup_barrier();
        if lane < stride {
            squares[lane] += squares[lane + stride];
        }
        stride /= 2;
    }
    workgroup_barrier();

    for column in (lane..width).step_by(LANES) {
        embeddings[text * width + column] /= squares[0].sqrt();
    }
}
