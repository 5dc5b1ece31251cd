//! Covers a grid that is past the device's limit with dispatches that are within it.

use std::ops::Range;

use wgweave_dsl::__private::Layout;

/// The words of `Tile` in the WGSL of `tiled_shader.rs`, before the kernel's own immediates.
const TILE_WORDS: usize = 8;

/// One dispatch. Its workgroup `(x, y, z)` stands for `first + (x, y, z)`, or, if the tile is
/// folded, for `first + (x + y * fold, 0, z)`.
pub(super) struct Tile {
    pub groups: [u32; 3],
    /// `first`, `fold`, the whole grid's size, and padding.
    words: [u32; TILE_WORDS],
}

impl Tile {
    /// The launch's words, followed by this dispatch's immediates.
    pub fn extend(&self, words: &[u32], layout: &Layout) -> Vec<u32> {
        let mut extended = [words, &self.words, &words[layout.immediate_words()]].concat();
        extended.resize(immediate_words(layout).end, 0);
        extended
    }
}

/// Where [`Tile::extend`] puts the immediates. WGSL pads their struct to 16 bytes.
pub(super) fn immediate_words(layout: &Layout) -> Range<usize> {
    let start = layout.word_count();
    start..start + TILE_WORDS + layout.immediate_words().len().next_multiple_of(4)
}

/// Every workgroup of `grid` is in exactly one tile, and no tile has any other.
pub(super) fn cover(grid: [u32; 3], limit: u32) -> Vec<Tile> {
    let [width, height, depth] = grid;
    let tile = |[x, y, z]: [u32; 3], fold, groups| Tile {
        groups,
        words: [x, y, z, fold, width, height, depth, 0],
    };
    let spans = |len: u32, most: u32| {
        (0..len).step_by(most as usize).map(move |at| (at, most.min(len - at)))
    };
    let mut tiles = Vec::new();
    for (z, layers) in spans(depth, limit) {
        if height == 1 {
            // Dispatches do not overlap, so fold into as few as possible. With a power of two,
            // round sizes need only one.
            let fold = 1 << limit.ilog2();
            for (row, rows) in spans(width / fold, limit) {
                tiles.push(tile([row * fold, 0, z], fold, [fold, rows, layers]));
            }
            let rest = width % fold;
            tiles.extend((rest > 0).then(|| tile([width - rest, 0, z], 0, [rest, 1, layers])));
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
            for Tile { groups, words: [x0, y0, z0, fold, ..] } in cover(grid, 5) {
                assert!(groups.iter().all(|count| (1..=5).contains(count)), "{groups:?}");
                let unfolded = |[x, y, z]: [u32; 3]| {
                    [x0 + x + y * fold, y0 + if fold == 0 { y } else { 0 }, z0 + z]
                };
                seen.extend(cube(groups).map(unfolded));
            }
            seen.sort_unstable();
            assert!(seen.into_iter().eq(cube(grid)), "{grid:?}");
        }
    }
}
