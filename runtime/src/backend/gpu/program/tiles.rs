//! Covers a grid that is past the device's limit with dispatches that are within it.

use std::ops::Range;

use smallvec::SmallVec;
use wgweave_dsl::__private::ir::passes::{Coarsening, TILE_WORDS};

/// One dispatch, as the pass `tile` describes it.
pub(crate) struct Tile {
    pub groups: [u32; 3],
    /// `first`, `fold`, and the whole grid's size.
    words: [u32; TILE_WORDS],
}

impl Tile {
    /// The launch's words, followed by this tile's. Around WGSL, the kernel's own immediates follow
    /// once more, since an entry point has only one set.
    pub fn extend(&self, words: &[u32], wrapped: Option<Range<usize>>) -> SmallVec<[u32; 32]> {
        let mut extended: SmallVec<_> = words.iter().chain(&self.words).copied().collect();
        if let Some(own) = wrapped {
            extended.push(0);
            extended.extend_from_slice(&words[own.clone()]);
            extended.resize(wrapper_words(words.len(), own).end, 0);
        }
        extended
    }
}

/// Where [`Tile::extend`] puts the immediates of a wrapper. WGSL pads their struct to 16 bytes.
pub(crate) fn wrapper_words(start: usize, own: Range<usize>) -> Range<usize> {
    start..start + TILE_WORDS.next_multiple_of(4) + own.len().next_multiple_of(4)
}

/// Every workgroup of `grid` is in exactly one tile. Any other that a tile has lies past the end of
/// the x axis, where the kernel skips it.
pub(crate) fn cover(
    grid: [u32; 3],
    coarsening: Option<Coarsening>,
    limit: u32,
) -> SmallVec<[Tile; 1]> {
    let tile = |[x, y, z]: [u32; 3], fold, groups| Tile {
        groups,
        words: [x, y, z, fold, grid[0], grid[1], grid[2]],
    };
    let mut dispatched = grid;
    if let Some(Coarsening { axis, factor, .. }) = coarsening {
        dispatched[axis] = grid[axis].div_ceil(factor);
    }
    let [width, height, depth] = dispatched;
    let spans = |len: u32, most: u32| {
        (0..len).step_by(most as usize).map(move |at| (at, most.min(len - at)))
    };
    let mut tiles = SmallVec::new();
    for (z, layers) in spans(depth, limit) {
        if height == 1 && width > limit {
            // Dispatches do not overlap, so fold into as few as possible. Rows as short as that
            // allows leave few workgroups past the end, and a power of two keeps their ids from wrapping.
            let fold = width.div_ceil(limit).next_power_of_two().min(1 << limit.ilog2());
            for (row, rows) in spans(width.div_ceil(fold), limit) {
                tiles.push(tile([row * fold, 0, z], fold, [fold, rows, layers]));
            }
        } else {
            for (y, rows) in spans(height, limit) {
                tiles.extend(
                    spans(width, limit)
                        .map(|(x, columns)| tile([x, y, z], 0, [columns, rows, layers])),
                );
            }
        }
    }
    tiles
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_hold_every_workgroup_once() {
        let sizes = [1, 2, 4, 5, 6, 11, 20, 21, 47];
        let cube = |[w, h, d]: [u32; 3]| {
            (0..w).flat_map(move |x| (0..h).flat_map(move |y| (0..d).map(move |z| [x, y, z])))
        };
        for grid in cube([9; 3]).map(|picks| picks.map(|pick| sizes[pick as usize])) {
            let mut seen = Vec::new();
            for Tile { groups, words: [x0, y0, z0, fold, ..] } in cover(grid, None, 5) {
                assert!(groups.iter().all(|count| (1..=5).contains(count)), "{groups:?}");
                let unfolded = |[x, y, z]: [u32; 3]| {
                    [x0 + x + y * fold, y0 + if fold == 0 { y } else { 0 }, z0 + z]
                };
                seen.extend(cube(groups).map(unfolded).filter(|&[x, ..]| x < grid[0]));
            }
            seen.sort_unstable();
            assert!(seen.into_iter().eq(cube(grid)), "{grid:?}");
        }
    }
}
