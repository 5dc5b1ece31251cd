//! What every kernel has around its products: its arguments, and the steps that finish a sum.

use wgweave::prelude::*;

use super::Activation;
use super::plan::Tile;
use crate::kernels::GROUP;
use crate::pack::{Pack, load_quad, store_quad};
use crate::{FloatElement, Result, functions};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, KernelValue)]
pub struct Steps {
    pub has_bias: bool,
    pub activation: Option<Activation>,
    pub has_residual: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, KernelValue)]
pub struct Layout {
    pub along_k: [bool; 2],
    pub widths: [usize; 2],
    pub out_width: usize,
    /// The kernel has a share of `k`, and stores its sums as `f32`.
    pub is_split: bool,
    pub steps: Steps,
}

/// Each pair is for `a` and for `b`.
#[derive(Clone, Copy, KernelValue)]
pub struct Dimensions {
    /// `m` and `n`.
    pub sizes: [usize; 2],
    /// The elements from one row to the next, and from one matrix to the next.
    pub strides: [usize; 2],
    pub steps: [usize; 2],
    pub k: usize,
    /// How much of `k` a workgroup takes.
    pub share: usize,
    pub batches: usize,
}

/// A workgroup's part of the problem.
#[derive(Clone, Copy, KernelValue)]
pub struct Frame {
    pub sizes: [usize; 2],
    pub strides: [usize; 2],
    pub starts: [usize; 2],
    /// Its share of `k`, which is not empty.
    pub first: usize,
    pub end: usize,
    matrix: usize,
}

#[function]
impl Frame {
    pub fn new(dimensions: Dimensions) -> Self {
        let Dimensions { sizes, strides, steps, k, share, batches } = dimensions;
        let matrix = workgroup_id().z as usize;
        let (first, starts) = (matrix / batches * share, steps.map(|step| matrix % batches * step));
        Self { sizes, strides, starts, first, end: k.min(first + share), matrix }
    }

    /// Where the sums from a row and a column on are stored, if that is inside the result.
    pub fn place(self, row: usize, column: usize) -> Option<Place> {
        let [m, n] = self.sizes;
        let place = Place { at: (self.matrix * m + row) * n + column, column, room: n - column };
        ((row < m) & (column < n)).then_some(place)
    }

    /// The step after that at `k`. The last fetches itself again, since a branch there would make
    /// the driver shuffle registers, and so wait for the loads.
    pub fn next(self, k: usize, depth: usize) -> usize {
        if k + depth < self.end { k + depth } else { k }
    }
}

/// The first row and column of this workgroup's tile.
#[function]
pub fn corner(tile: Tile) -> [usize; 2] {
    [workgroup_id().y as usize * tile.size[0], workgroup_id().x as usize * tile.size[1]]
}

/// An element of the result.
#[derive(Clone, Copy, KernelValue)]
pub struct Place {
    at: usize,
    column: usize,
    /// How many elements may be stored from there on.
    pub room: usize,
}

/// Applies the steps to the sums of four columns, and stores them.
#[function]
pub fn finish<C: Pack, O: Pack>(
    #[comptime] steps: Steps,
    bias: &[C],
    residual: &[C],
    out: &mut [O],
    Place { at, column, room }: Place,
    mut sums: Vec4,
) {
    if steps.has_bias {
        sums += load_quad(C::WIDTH, |pack| bias[pack].widen(), column, room);
    }
    if let Some(activation) = steps.activation {
        sums = sums.map(|sum| activate(activation, sum));
    }
    if steps.has_residual {
        sums += load_quad(C::WIDTH, |pack| residual[pack].widen(), at, room);
    }
    store_quad(out, at, room, sums);
}

#[function]
pub fn activate(#[comptime] activation: Activation, x: f32) -> f32 {
    match activation {
        Activation::Relu => functions::relu(x),
        Activation::Gelu => functions::gelu(x),
        Activation::Sigmoid => functions::sigmoid(x),
        Activation::Tanh => x.tanh(),
    }
}

/// Declares the kernel `$name` around `$method`, which is given closures for the buffers and so is
/// compiled once for all their types. Also declares `$choose`, which picks those types.
macro_rules! product_kernel {
    ($name:ident, $choose:ident, $method:ident($variant:ident: $ty:ty), $size:expr) => {
        #[kernel(workgroup_size = $size)]
        fn $name<C: Pack, O: Pack, A: Pack, B: Pack>(
            #[comptime] $variant: $ty,
            dimensions: Dimensions,
            a: &[A],
            b: &[B],
            bias: &[C],
            residual: &[C],
            out: &mut [O],
        ) {
            $method(
                $variant,
                Frame::new(dimensions),
                &|side, pack| if side == 0 { a[pack].widen() } else { b[pack].widen() },
                &mut |place, sums| finish($variant.layout.steps, bias, residual, out, place, sums),
            );
        }

        pub fn $choose<T: FloatElement>(&variant: &$ty) -> Result<Kernel> {
            let [a, b] = variant.layout.widths;
            Ok(match (variant.layout.is_split, variant.layout.out_width) {
                (true, width) => packed!($name<T>(variant), f32: width, T: a, T: b),
                (false, 4) => packed!($name<Vector4<T>, Vector4<T>>(variant), T: a, T: b),
                (false, _) => packed!($name<T, T>(variant), T: a, T: b),
            })
        }
    };
}
pub(super) use product_kernel;

pub fn parts<T: FloatElement>(&(steps, width): &(Steps, usize)) -> Result<Kernel> {
    Ok(match width {
        4 => matmul_parts::<Vec4, Vector4<T>>::kernel(steps),
        _ => matmul_parts::<f32, T>::kernel(steps),
    })
}

/// Adds up the parts of a split product in a fixed order, and finishes the sums.
#[kernel(workgroup_size = GROUP / 4)]
fn matmul_parts<P: Pack, C: Pack>(
    #[comptime] steps: Steps,
    shape: [usize; 3],
    parts: &[P],
    bias: &[C],
    residual: &[C],
    out: &mut [C],
) {
    const LOADS: usize = 8;
    let [count, rows, n] = shape;
    let (i, quads) = (global_id().x as usize, n.div_ceil(4));
    let (row, column) = (i / quads, i % quads * 4);
    if row >= rows {
        return;
    }
    let (at, room, mut sums) = (row * n + column, n - column, Vec4::ZERO);
    for iteration in 0..count.div_ceil(LOADS) {
        let terms: [Vec4; LOADS] = std::array::from_fn(|load| {
            let part = iteration * LOADS + load;
            let start = part.min(count - 1) * rows * n;
            let quad = load_quad(P::WIDTH, |pack| parts[pack].widen(), start + at, room);
            if part < count { quad } else { Vec4::ZERO }
        });
        sums = terms.into_iter().fold(sums, |sum, term| sum + term);
    }
    finish(steps, bias, residual, out, Place { at, column, room }, sums);
}
