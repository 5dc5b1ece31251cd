//! What every kernel has around its products: its arguments, and the steps that finish a sum.

use wgweave::builder::Expr;
use wgweave::prelude::*;

use super::Activation;
use super::plan::Tile;
use crate::buffer::{Buffer, components, vector};
use crate::kernels::{GROUP, choose};
use crate::{FloatElement, Result, functions};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Steps {
    pub has_bias: bool,
    pub activation: Option<Activation>,
    pub has_residual: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Layout {
    pub along_k: [bool; 2],
    pub widths: [usize; 2],
    pub out_width: usize,
    /// With none, `k` is split, and the kernel stores each part's sums as `f32`.
    pub steps: Option<Steps>,
}

/// One matrix of `a` or of `b`.
pub struct Factor<'b, T> {
    pub buffer: Buffer<'b, T>,
    pub start: Expr<usize>,
    pub stride: Expr<usize>,
    /// `m` or `n`.
    pub size: Expr<usize>,
}

/// Takes the sums of four columns, with their row and the first column.
type Store<'b> = Box<dyn Fn(Expr<usize>, Expr<usize>, Expr<usize>, Expr<Vec4>) + 'b>;

pub struct Frame<'b, T> {
    b: &'b KernelBuilder,
    pub factors: [Factor<'b, T>; 2],
    /// This workgroup's share of `k`, which is not empty.
    pub first: Expr<usize>,
    pub end: Expr<usize>,
    matrix: Expr<usize>,
    store: Store<'b>,
}

impl<'b, T: FloatElement> Frame<'b, T> {
    pub fn new(b: &'b KernelBuilder, layout: &Layout) -> Self {
        let [sizes, strides, steps] =
            ["sizes", "strides", "steps"].map(|it| b.param::<[usize; 2]>(it));
        let [k, share, batches] = ["k", "share", "batches"].map(|name| b.param::<usize>(name));
        let matrix = b.bind("matrix", b.workgroup_id().z().cast::<usize>());
        let first = b.bind("first", matrix / batches * share);
        let factors = [(0, "a"), (1, "b")].map(|(side, name)| Factor {
            buffer: Buffer::input(b, name, layout.widths[side]),
            start: b.bind(&format!("{name}_start"), matrix % batches * steps.at(side)),
            stride: strides.at(side),
            size: sizes.at(side),
        });
        let store = match layout.steps {
            Some(steps) => finisher::<T>(b, steps, layout.out_width),
            None => {
                let out = Buffer::<f32>::output(b, "out", layout.out_width);
                Box::new(move |at, _, room, sums| out.store_quad(at, room, sums))
            }
        };
        Self { b, factors, first, end: b.bind("end", k.min(first + share)), matrix, store }
    }

    /// The first row and column of this workgroup's tile.
    pub fn corner(&self, tile: &Tile) -> [Expr<usize>; 2] {
        let (b, group) = (self.b, self.b.workgroup_id());
        let top = b.bind("top", group.y().cast::<usize>() * tile.size[0]);
        [top, b.bind("left", group.x().cast::<usize>() * tile.size[1])]
    }

    /// Stores the first `most` sums, as far as they are inside the result.
    pub fn store(&self, row: Expr<usize>, column: Expr<usize>, most: usize, sums: Expr<Vec4>) {
        let (b, [m, n]) = (self.b, [0, 1].map(|side| self.factors[side].size));
        b.if_then(row.lt(m) & column.lt(n), || {
            let room = if most == 1 { b.constant(1) } else { n - column };
            (self.store)(b.bind("at", (self.matrix * m + row) * n + column), column, room, sums);
        });
    }

    /// The loop over `k`. A step's loads from memory are in flight while the step before multiplies.
    pub fn pipeline(
        &self,
        depth: usize,
        fetch: impl Fn(Expr<usize>),
        stage: impl Fn(),
        multiply: impl Fn(),
    ) {
        let b = self.b;
        fetch(self.first);
        stage();
        b.workgroup_barrier();
        b.for_each("k", b.range::<usize>(self.first, self.end).step_by(depth), |k| {
            // The last step fetches itself again. A branch here would make the driver shuffle
            // registers, and so wait for the loads.
            fetch(b.bind("next", choose(b, (k + depth).lt(self.end), k + depth, k)));
            multiply();
            b.workgroup_barrier();
            stage();
            b.workgroup_barrier();
        });
    }
}

fn finisher<T: FloatElement>(b: &KernelBuilder, steps: Steps, width: usize) -> Store<'_> {
    let bias = steps.has_bias.then(|| Buffer::<T>::input(b, "bias", width));
    let residual = steps.has_residual.then(|| Buffer::<T>::input(b, "residual", width));
    let out = Buffer::<T>::output(b, "out", width);
    Box::new(move |at, column, room, sums| {
        let sums = bias.as_ref().map_or(sums, |bias| sums + bias.load_quad(column, room));
        let sums = steps.activation.map_or(sums, |activation| {
            let sums = components(sums);
            vector(b, |k| activate(b, activation, sums[k]))
        });
        out.store_quad(
            at,
            room,
            residual.as_ref().map_or(sums, |it| sums + it.load_quad(at, room)),
        );
    })
}

fn activate(b: &KernelBuilder, activation: Activation, x: Expr<f32>) -> Expr<f32> {
    match activation {
        Activation::Relu => expr!(b, |x| functions::relu(x)),
        Activation::Gelu => expr!(b, |x| functions::gelu(x)),
        Activation::Sigmoid => expr!(b, |x| functions::sigmoid(x)),
        Activation::Tanh => x.tanh(),
    }
}

/// Adds up the parts of a split product in a fixed order, and finishes the sums.
pub fn add_parts<T: FloatElement>(&(steps, width): &(Steps, usize)) -> Result<Kernel> {
    const LOADS: usize = 8;
    let builder = KernelBuilder::new("matmul_parts", GROUP / 4);
    {
        let b = &builder;
        let [count, rows, n] = ["count", "rows", "n"].map(|name| b.param::<usize>(name));
        let (parts, store) =
            (Buffer::<f32>::input(b, "parts", width), finisher::<T>(b, steps, width));
        let (i, quads) = (b.global_id().x().cast::<usize>(), n.div_ceil(4));
        let (row, column) = (b.bind("row", i / quads), b.bind("column", i % quads * 4));
        b.if_then(row.lt(rows), || {
            let (at, sums) = (b.bind("at", row * n + column), b.var("sums", Vec4::ZERO));
            b.for_each("iteration", b.range::<usize>(0, count.div_ceil(LOADS)), |iteration| {
                let terms = (0..LOADS).map(|load| {
                    let part = iteration * LOADS + load;
                    let quad = parts.load_quad(part.min(count - 1) * rows * n + at, n - column);
                    b.if_value(part.lt(count), || quad, || Vec4::ZERO)
                });
                sums.set(
                    Vec::from_iter(terms).into_iter().fold(sums.get(), |sum, term| sum + term),
                );
            });
            store(at, column, n - column, sums.get());
        });
    }
    Ok(builder.finish()?)
}
