//! The register-tiled product. Workgroup memory holds each factor as lines of one `k`, in quads of
//! four rows or columns. An invocation reads a few quads of each, and adds their outer product.

use wgweave::prelude::*;

use super::frame::{Dimensions, Frame, Layout, Place, corner, finish, product_kernel};
use super::plan::Tile;
use crate::pack::{Pack, packed};
use crate::{FloatElement, Result};

/// The most quads of a factor that an invocation of any tile fetches for a step.
const FETCHES: usize = 4;
/// The most rows, and quads of columns, that it has sums for.
const OWN: [usize; 2] = [8, 2];

/// The quads from one line to the next. The spare one spreads a column over the banks.
fn pitch(size: usize) -> usize {
    size / 4 + 1
}

pub fn bytes(tile: &Tile) -> usize {
    16 * tile.depth * (pitch(tile.size[0]) + pitch(tile.size[1]))
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, KernelValue)]
pub struct Variant {
    pub layout: Layout,
    tile: Tile,
    owners: [usize; 2],
    sides: [Side; 2],
}

/// One factor's way from memory, through registers, to workgroup memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, KernelValue)]
struct Side {
    number: usize,
    along_k: bool,
    is_wide: bool,
    /// The last step reaches past `k`.
    is_ragged: bool,
    quads: usize,
    pitch: usize,
    /// A block is one quad of this many lines.
    height: usize,
    /// The blocks along `k`.
    layers: usize,
    threads: usize,
    /// The blocks of each invocation.
    blocks: usize,
}

impl Variant {
    pub fn new(mut layout: Layout, tile: Tile, k: usize) -> Self {
        let (owners, is_ragged) = (tile.owners(), !k.is_multiple_of(tile.depth));
        let threads = owners[0] * owners[1];
        let sides = [0, 1].map(|number| {
            let (along_k, size) = (layout.along_k[number], tile.size[number]);
            // Quads along `k` are turned in blocks of four, so each invocation needs whole blocks.
            if along_k && !(size * tile.depth).is_multiple_of(16 * threads) {
                layout.widths[number] = 1;
            }
            let (is_wide, quads, pitch) = (layout.widths[number] == 4, size / 4, pitch(size));
            let height = if along_k && is_wide { 4 } else { 1 };
            let layers = tile.depth / height;
            let blocks = layers * quads / threads;
            Side {
                number,
                along_k,
                is_wide,
                is_ragged,
                quads,
                pitch,
                height,
                layers,
                threads,
                blocks,
            }
        });
        Self { layout, tile, owners, sides }
    }

    pub fn threads(&self) -> usize {
        self.sides[0].threads
    }
}

product_kernel!(matmul, kernel, multiply(variant: Variant), variant.threads());

#[function]
pub fn multiply(
    #[comptime] variant: Variant,
    frame: Frame,
    load: &dyn Fn(usize, usize) -> Vec4,
    store: &mut dyn FnMut(Place, Vec4),
) {
    let Variant { tile, owners, sides: [left, right], .. } = variant;
    let mut a_lines = workgroup_array::<Vec4>(tile.depth * left.pitch);
    let mut b_lines = workgroup_array::<Vec4>(tile.depth * right.pitch);
    let (thread, [top, first]) = (local_index() as usize, corner(tile));
    // Neighbours then read the same quad of one factor or the other, which halves the traffic.
    let (own_row, own_column) = (thread / (2 * owners[1]) * 2 + thread % 2, thread / 2 % owners[1]);
    let mut sums = [[Vec4::ZERO; OWN[1]]; OWN[0]];

    let fetch_both = |k| (fetch(left, frame, top, k, load), fetch(right, frame, first, k, load));
    let (a_quads, b_quads) = fetch_both(frame.first);
    stage(left, a_quads, &mut a_lines);
    stage(right, b_quads, &mut b_lines);
    workgroup_barrier();
    for k in (frame.first..frame.end).step_by(tile.depth) {
        // The next step's loads are in flight while this one multiplies.
        let (a_quads, b_quads) = fetch_both(frame.next(k, tile.depth));
        #[unroll]
        for line in 0..tile.depth {
            let own = |side: Side, lines: &[Vec4], first: usize| {
                let (count, apart) = (tile.own[side.number] / 4, owners[side.number]);
                [0, 1].map(|quad: usize| lines[first + (line * side.pitch + quad % count * apart)])
            };
            let (weights, quads) = (own(left, &a_lines, own_row), own(right, &b_lines, own_column));
            #[unroll]
            for row in 0..tile.own[0] {
                #[unroll]
                for column in 0..tile.own[1] / 4 {
                    let weight = Vec4::splat(weights[row / 4][row % 4]);
                    sums[row][column] = quads[column].mul_add(weight, sums[row][column]);
                }
            }
        }
        workgroup_barrier();
        stage(left, a_quads, &mut a_lines);
        stage(right, b_quads, &mut b_lines);
        workgroup_barrier();
    }

    #[unroll]
    for row in 0..tile.own[0] {
        #[unroll]
        for column in 0..tile.own[1] / 4 {
            let (down, across) = (row / 4 * 4 * owners[0] + row % 4, column * 4 * owners[1]);
            if let Some(place) =
                frame.place(top + own_row * 4 + down, first + own_column * 4 + across)
            {
                store(place, sums[row][column]);
            }
        }
    }
}

/// The first line of one of this invocation's blocks, and its quad. Neighbours read neighbours in memory.
#[function]
fn locate(#[comptime] side: Side, block: usize) -> (usize, usize) {
    let (thread, before) = (local_index() as usize, block * side.threads);
    if side.along_k {
        (thread % side.layers * side.height, thread / side.layers + before / side.layers)
    } else {
        (thread / side.quads + before / side.quads, thread % side.quads)
    }
}

/// Rows and columns past the edge repeat others, since their sums are not stored. What lies past the
/// end of `k` is zero.
#[function]
fn fetch(
    #[comptime] side: Side,
    frame: Frame,
    corner: usize,
    first: usize,
    load: &dyn Fn(usize, usize) -> Vec4,
) -> [Vec4; FETCHES] {
    let (start, stride) = (frame.starts[side.number], frame.strides[side.number]);
    let (size, pack) = (frame.sizes[side.number], |at| load(side.number, at));
    let mut fetched = [Vec4::ZERO; FETCHES];
    #[unroll]
    for block in 0..side.blocks {
        let (line, quad) = locate(side, block);
        let (wanted, outer) = (first + line, corner + quad * 4);
        let k = if side.is_ragged { wanted.min(frame.end - side.height) } else { wanted };
        let four = [0, 1, 2, 3].map(|at: usize| (outer + at).min(size - 1));
        #[unroll]
        for below in 0..side.height {
            let values = match (side.along_k, side.is_wide) {
                (true, true) => four.map(|own| pack((start + own * stride) / 4 + k / 4)[below]),
                (true, false) => four.map(|own| pack(start + own * stride + k).x),
                (false, true) => pack((start + k * stride + outer.min(size - 4)) / 4).to_array(),
                (false, false) => four.map(|own| pack(start + k * stride + own).x),
            };
            let is_past = side.is_ragged && wanted >= frame.end;
            fetched[block * side.height + below] =
                if is_past { Vec4::ZERO } else { Vec4::from_array(values) };
        }
    }
    fetched
}

#[function]
fn stage(#[comptime] side: Side, fetched: [Vec4; FETCHES], lines: &mut [Vec4]) {
    #[unroll]
    for block in 0..side.blocks {
        let (line, quad) = locate(side, block);
        #[unroll]
        for below in 0..side.height {
            lines[line * side.pitch + quad + below * side.pitch] =
                fetched[block * side.height + below];
        }
    }
}
