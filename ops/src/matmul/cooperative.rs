//! The product on matrix units. Workgroup memory holds a tile of each factor as memory does, and
//! each subgroup multiplies its own block of the result, one of the device's matrices at a time.

use wgweave::Feature;
use wgweave::builder::{Array, Expr, Input, Var};
use wgweave::lang::{CoopA, CoopB, CoopC, HVec4, ScalarType};
use wgweave::prelude::*;

use super::frame::{self, Dimensions, Frame, Layout};
use super::plan::Tile;
use crate::Result;
use crate::buffer::{components, vector};
use crate::kernels::choose;
use crate::pack::Pack;

/// A device's matrix units.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Units {
    /// Of a matrix: 16, or 8 as on Apple's GPUs.
    pub side: usize,
    /// Of a subgroup.
    pub lanes: usize,
}

impl Units {
    pub fn of(device: &Device) -> Option<Self> {
        let (input, sum) = (ScalarType::F16, ScalarType::F32);
        let size = [16, 8]
            .into_iter()
            .find(|&size| device.supports(Feature::CooperativeMatrix { size, input, sum }))?;
        // The kernel is laid out for one size of subgroup.
        let [lanes, most] = device.info().limits.subgroup_sizes.map(|size| size as usize);
        (lanes == most && lanes <= 64).then_some(Self { side: size as usize, lanes })
    }
}

/// The last tells whether the last step reaches past `k`.
type Variant = (Layout, Tile, Units, bool);

/// After each row of a tile, so that eight rows lie in different banks.
const GAP: usize = 8;

/// The rows of a factor's tile, and their length.
fn extent(tile: &Tile, side: usize, along_k: bool) -> (usize, usize) {
    if along_k { (tile.size[side], tile.depth) } else { (tile.depth, tile.size[side]) }
}

pub fn bytes(tile: &Tile, Units { side, .. }: Units, along_k: [bool; 2]) -> usize {
    let [a, b] =
        [0, 1].map(|it| extent(tile, it, along_k[it])).map(|(rows, len)| rows * (len + GAP));
    2 * (a + b) + 4 * side * side * tile.owners()[0] * tile.owners()[1]
}

pub fn kernel(variant: &Variant) -> Result<Kernel> {
    if variant.2.side == 8 { of_side::<8>(variant) } else { of_side::<16>(variant) }
}

fn of_side<const SIDE: usize>(variant: &Variant) -> Result<Kernel> {
    match (variant.0.is_split, variant.0.out_width) {
        (true, 4) => build::<f16, Vec4, SIDE>(variant),
        (true, _) => build::<f16, f32, SIDE>(variant),
        (false, 4) => build::<HVec4, HVec4, SIDE>(variant),
        (false, _) => build::<f16, f16, SIDE>(variant),
    }
}

/// This one is built by hand, since WGSL has no arrays of cooperative matrices.
fn build<C: Pack, O: Pack, const SIDE: usize>(variant: &Variant) -> Result<Kernel> {
    let &(layout, tile, Units { lanes, .. }, is_ragged) = variant;
    let (owners, subgroups) = (tile.owners(), tile.owners()[0] * tile.owners()[1]);
    let builder = KernelBuilder::new("matmul_cooperative", subgroups * lanes);
    {
        let b = &builder;
        let (dimensions, factors) =
            (b.param::<Dimensions>("dimensions"), ["a", "b"].map(|it| b.input(it)));
        let ([bias, residual], out) =
            (["bias", "residual"].map(|it| b.input::<C>(it)), b.output::<O>("out"));
        let frame = b.bind("frame", expr!(b, |dimensions| Frame::new(dimensions)));
        let (first, end) = (expr!(b, |frame| frame.first), expr!(b, |frame| frame.end));
        let thread = b.bind("thread", b.local_index().cast::<usize>());
        let corner = b.bind("corner", expr!(b, || frame::corner(tile)));
        let (corner, steps, depth) = ([corner.at(0), corner.at(1)], layout.steps, tile.depth);
        let subgroup = b.bind("subgroup", b.subgroup_id().cast::<usize>() % subgroups);
        let place = [subgroup / owners[1] * tile.own[0], subgroup % owners[1] * tile.own[1]];
        let sides =
            [0, 1].map(|it| Side::new(b, &tile, it, layout.along_k[it], thread, subgroups * lanes));
        let [rows, columns] = tile.own.map(|size| size / SIDE);
        let zero = || expr!(b, || CoopC::<f32, SIDE>::zero());
        let sums = Vec::from_iter((0..rows * columns).map(|_| b.var("sums", zero())));

        let fetch = |k| {
            for it in 0..2 {
                let extents =
                    expr!(b, |frame| [frame.starts[it], frame.strides[it], frame.sizes[it]]);
                sides[it].fetch(factors[it], extents, corner[it], k, is_ragged.then_some(end));
            }
        };
        let stage = || {
            sides.iter().for_each(Side::stage);
            b.workgroup_barrier();
        };
        fetch(first);
        stage();
        b.for_each("k", b.range::<usize>(first, end).step_by(depth), |step| {
            fetch(b.bind("next", expr!(b, |frame, step| frame.next(step, depth))));
            for k in (0..tile.depth).step_by(SIDE) {
                let right = Vec::from_iter(
                    (0..columns).map(|it| sides[1].right::<SIDE>(place[1], it * SIDE, k)),
                );
                for row in 0..rows {
                    let left = sides[0].left::<SIDE>(place[0], row * SIDE, k);
                    for (&sum, &right) in sums[row * columns..].iter().zip(&right) {
                        let before = sum.get();
                        sum.set(expr!(b, |left, right, before| CoopC::<f32, SIDE>::mul_add(
                            left, right, before
                        )));
                    }
                }
            }
            b.workgroup_barrier();
            stage();
        });

        // Which invocation holds which sum is hidden, so they pass through workgroup memory.
        let results = b.workgroup_array::<f32>("results", subgroups * SIDE * SIDE);
        let own = b.bind("own", subgroup * (SIDE * SIDE));
        // The remainder changes nothing, but proves that the reads below need no clamps.
        let lane = b.subgroup_lane().cast::<usize>() % lanes;
        for (at, sum) in sums.iter().enumerate() {
            let sum = sum.get();
            expr!(b, |sum, results, own| sum.store(results, own, SIDE));
            b.workgroup_barrier();
            let quads = SIDE * SIDE / 4;
            for iteration in 0..quads.div_ceil(lanes) {
                let first = b.bind("first", (lane + iteration * lanes) % quads * 4);
                let row = corner[0] + place[0] + at / columns * SIDE + first / SIDE;
                let column = corner[1] + place[1] + at % columns * SIDE + first % SIDE;
                let quad = vector(b, |k| results.load(own + first + k));
                let has_quad = if lanes > quads { lane.lt(quads) } else { b.constant(true) };
                expr!(b, |has_quad, frame, row, column, bias, residual, out, quad| {
                    if has_quad && let Some(place) = frame.place(row, column) {
                        frame::finish(steps, bias, residual, out, place, quad);
                    }
                });
            }
            b.workgroup_barrier();
        }
    }
    Ok(builder.finish()?)
}

/// One factor's way from memory, through registers, to workgroup memory.
struct Side<'b> {
    b: &'b KernelBuilder,
    tile: Array<f16>,
    /// The elements from one row to the next.
    pitch: usize,
    along_k: bool,
    /// Each has its row, and its first column.
    fetches: Vec<(Expr<usize>, Expr<usize>, Var<HVec4>)>,
}

impl<'b> Side<'b> {
    fn new(
        b: &'b KernelBuilder,
        tile: &Tile,
        side: usize,
        along_k: bool,
        thread: Expr<usize>,
        threads: usize,
    ) -> Self {
        let (rows, row_len) = extent(tile, side, along_k);
        let (quads, pitch) = (row_len / 4, row_len + GAP);
        // Two rows of 64 bytes are stored at once, and those that are four apart share no bank.
        let own_row = match thread / quads {
            row if quads == 8 && threads >= 64 => row / 8 * 8 + row % 2 * 4 + row % 8 / 2,
            row => row,
        };
        let fetches = (0..rows * quads / threads).map(|iteration| {
            let slot = thread + iteration * threads;
            let (row, quad) = match threads.is_multiple_of(quads) {
                true => (own_row + iteration * threads / quads, thread % quads),
                false => (slot / quads, slot % quads),
            };
            (row, quad * 4, b.var("fetched", HVec4::ZERO))
        });
        let memory = b.workgroup_array(["a_tile", "b_tile"][side], rows * pitch);
        Self { b, tile: memory, pitch, along_k, fetches: fetches.collect() }
    }

    /// Rows and columns past the edge repeat others, since their sums are not stored. What lies past
    /// the `end` of `k` is zero, as is the padding of a row.
    fn fetch(
        &self,
        factor: Input<HVec4>,
        extents: Expr<[usize; 3]>,
        corner: Expr<usize>,
        first: Expr<usize>,
        end: Option<Expr<usize>>,
    ) {
        let (b, [start, stride, size]) = (self.b, [0, 1, 2].map(|it| extents.at(it)));
        for &(row, column, register) in &self.fetches {
            let wanted = first + if self.along_k { column } else { row };
            let pack = if self.along_k {
                let k = end.map_or(wanted, |_| wanted.min(stride - 4));
                (start + (corner + row).min(size - 1) * stride) / 4 + k / 4
            } else {
                let k = end.map_or(wanted, |end| wanted.min(end - 1));
                (start + (corner + column).min(stride - 4)) / 4 + k * (stride / 4)
            };
            let quad = factor.load(pack);
            register.set(
                end.map_or(quad, |end| choose(b, wanted.lt(end), quad, b.constant(HVec4::ZERO))),
            );
        }
    }

    fn stage(&self) {
        for &(row, column, register) in &self.fetches {
            let at = self.b.bind("at", row * self.pitch + column);
            for (k, value) in components(register.get()).into_iter().enumerate() {
                self.tile.store(at + k, value);
            }
        }
    }

    /// Where a matrix starts, `block` rows or columns into the subgroup's own.
    fn offset(&self, own: Expr<usize>, block: usize, k: usize) -> Expr<usize> {
        let (outer, inner) = if self.along_k { (self.pitch, 1) } else { (1, self.pitch) };
        own * outer + (block * outer + k * inner)
    }

    fn left<const SIDE: usize>(
        &self,
        own: Expr<usize>,
        block: usize,
        k: usize,
    ) -> Expr<CoopA<f16, SIDE>> {
        let (b, tile, pitch, at) = (self.b, self.tile, self.pitch, self.offset(own, block, k));
        match self.along_k {
            true => expr!(b, |tile, at| CoopA::<f16, SIDE>::load(tile, at, pitch)),
            false => expr!(b, |tile, at| CoopA::<f16, SIDE>::load_transposed(tile, at, pitch)),
        }
    }

    fn right<const SIDE: usize>(
        &self,
        own: Expr<usize>,
        block: usize,
        k: usize,
    ) -> Expr<CoopB<f16, SIDE>> {
        let (b, tile, pitch, at) = (self.b, self.tile, self.pitch, self.offset(own, block, k));
        match self.along_k {
            true => expr!(b, |tile, at| CoopB::<f16, SIDE>::load_transposed(tile, at, pitch)),
            false => expr!(b, |tile, at| CoopB::<f16, SIDE>::load(tile, at, pitch)),
        }
    }
}
