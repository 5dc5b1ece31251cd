//! The register-tiled product. Workgroup memory holds each factor as lines of one `k`, in quads of
//! four rows or columns. An invocation reads a few quads of each, and adds their outer product.

use wgweave::builder::{Array, Expr, Var};
use wgweave::prelude::*;

use super::frame::{Factor, Frame, Layout};
use super::plan::Tile;
use crate::buffer::{add_product, components, vector};
use crate::kernels::choose;
use crate::{FloatElement, Result};

/// The quads from one line to the next. The spare one spreads a column over the banks.
fn pitch(size: usize) -> usize {
    size / 4 + 1
}

pub fn bytes(tile: &Tile) -> usize {
    16 * tile.depth * (pitch(tile.size[0]) + pitch(tile.size[1]))
}

#[derive(PartialEq, Eq, Hash)]
pub struct Variant {
    layout: Layout,
    tile: Tile,
    /// The last step reaches past `k`.
    is_ragged: bool,
}

impl Variant {
    pub fn new(mut layout: Layout, tile: Tile, k: usize) -> Self {
        let threads: usize = tile.owners().iter().product();
        for side in [0, 1] {
            // Quads along `k` are turned in blocks of four, so each invocation needs whole blocks.
            if layout.along_k[side] && !(tile.size[side] * tile.depth).is_multiple_of(16 * threads)
            {
                layout.widths[side] = 1;
            }
        }
        Self { layout, tile, is_ragged: !k.is_multiple_of(tile.depth) }
    }
}

pub fn kernel<T: FloatElement>(variant: &Variant) -> Result<Kernel> {
    Ok(builder::<T>(variant).finish()?)
}

pub fn builder<T: FloatElement>(variant: &Variant) -> KernelBuilder {
    let builder = KernelBuilder::new("matmul", variant.tile.owners().iter().product::<usize>());
    record::<T>(&builder, variant);
    builder
}

fn record<T: FloatElement>(b: &KernelBuilder, variant: &Variant) {
    let (frame, tile) = (Frame::<T>::new(b, &variant.layout), &variant.tile);
    let (thread, owners) = (b.bind("thread", b.local_index().cast::<usize>()), tile.owners());
    let corner = frame.corner(tile);
    let sides = [0, 1].map(|side| Side::new(b, variant, side, thread, corner[side]));
    // Neighbours then read the same quad of one factor or the other, which halves the traffic.
    let place = [
        b.bind("own_row", thread / (2 * owners[1]) * 2 + thread % 2),
        b.bind("own_column", thread / 2 % owners[1]),
    ];
    let [rows, quads] = [tile.own[0], tile.own[1] / 4];
    let sums = Vec::from_iter((0..rows * quads).map(|_| b.var("sums", Vec4::ZERO)));

    let fetch = |k| (0..2).for_each(|side| sides[side].fetch(&frame.factors[side], k, frame.end));
    let stage = || sides.iter().for_each(Side::stage);
    frame.pipeline(tile.depth, fetch, stage, || {
        for k in 0..tile.depth {
            let [left, right] = [0, 1].map(|side| {
                let at = |quad| place[side] + (k * pitch(tile.size[side]) + quad * owners[side]);
                Vec::from_iter((0..tile.own[side] / 4).map(|quad| sides[side].lines.load(at(quad))))
            });
            for (row, factor) in left.into_iter().flat_map(components).enumerate() {
                for (sum, &quad) in sums[row * quads..].iter().zip(&right) {
                    sum.set(add_product(b, sum.get(), quad, factor));
                }
            }
        }
    });

    let first = [0, 1].map(|side| corner[side] + place[side] * 4);
    for (at, sum) in sums.iter().enumerate() {
        let (row, quad) = (at / quads, at % quads);
        let row = first[0] + (row / 4 * 4 * owners[0] + row % 4);
        frame.store(row, first[1] + quad * 4 * owners[1], 4, sum.get());
    }
}

/// One factor's way from memory, through registers, to workgroup memory.
struct Side<'b> {
    b: &'b KernelBuilder,
    lines: Array<Vec4>,
    pitch: usize,
    corner: Expr<usize>,
    along_k: bool,
    is_ragged: bool,
    is_wide: bool,
    fetches: Vec<Fetch>,
}

/// A line, a quad in that line, and registers for one line or for four.
type Fetch = (Expr<usize>, Expr<usize>, Vec<Var<Vec4>>);

impl<'b> Side<'b> {
    fn new(
        b: &'b KernelBuilder,
        &Variant { layout, tile, is_ragged }: &Variant,
        side: usize,
        thread: Expr<usize>,
        corner: Expr<usize>,
    ) -> Self {
        let (along_k, is_wide) = (layout.along_k[side], layout.widths[side] == 4);
        let (quads, pitch, threads) =
            (tile.size[side] / 4, pitch(tile.size[side]), tile.owners()[0] * tile.owners()[1]);
        let height = if along_k && is_wide { 4 } else { 1 };
        let layers = tile.depth / height;
        let fetches = (0..layers * quads / threads).map(|iteration| {
            // Neighbours read neighbours in memory.
            let (line, quad) = match along_k {
                true => (thread % layers * height, thread / layers + iteration * threads / layers),
                false => (thread / quads + iteration * threads / quads, thread % quads),
            };
            (line, quad, (0..height).map(|_| b.var("fetched", Vec4::ZERO)).collect())
        });
        let lines = b.workgroup_array(["a_lines", "b_lines"][side], tile.depth * pitch);
        Self { b, lines, pitch, corner, along_k, is_ragged, is_wide, fetches: fetches.collect() }
    }

    /// Rows and columns past the edge repeat others, since their sums are not stored. What lies past
    /// the `end` of `k` is zero.
    fn fetch<T: FloatElement>(&self, factor: &Factor<'_, T>, first: Expr<usize>, end: Expr<usize>) {
        let (b, Factor { buffer, start, stride, size }) = (self.b, factor);
        for (line, quad, registers) in &self.fetches {
            let (wanted, outer) = (first + *line, self.corner + *quad * 4);
            let k = if self.is_ragged { wanted.min(end - registers.len()) } else { wanted };
            let own = |at: usize| (outer + at).min(*size - 1);
            let quads = match (self.along_k, self.is_wide) {
                (true, true) => {
                    let rows = [0, 1, 2, 3]
                        .map(|at| buffer.load((*start + own(at) * *stride) / 4 + k / 4));
                    Vec::from_iter((0..4).map(|line| vector(b, |at| rows[at][line].cast::<f32>())))
                }
                (true, false) => {
                    vec![vector(b, |at| buffer.load(*start + own(at) * *stride + k)[0].cast())]
                }
                (false, true) => {
                    vec![buffer.load_quad(*start + k * *stride + outer.min(*size - 4), *size)]
                }
                (false, false) => {
                    vec![vector(b, |at| buffer.load(*start + k * *stride + own(at))[0].cast())]
                }
            };
            for (register, quad) in registers.iter().zip(quads) {
                let zero = b.constant(Vec4::ZERO);
                register.set(if self.is_ragged {
                    choose(b, wanted.lt(end), quad, zero)
                } else {
                    quad
                });
            }
        }
    }

    fn stage(&self) {
        for (line, quad, registers) in &self.fetches {
            let at = *line * self.pitch + *quad;
            for (below, register) in registers.iter().enumerate() {
                self.lines.store(at + below * self.pitch, register.get());
            }
        }
    }
}
