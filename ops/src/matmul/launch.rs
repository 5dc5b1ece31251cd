//! Launches a plan.

use wgweave::prelude::*;

use super::cooperative::Units;
use super::frame::{self, Dimensions, Layout, Steps};
use super::plan::{Method, Plan};
use super::{Matmul, Problem, cooperative, gemm, tiled, vector};
use crate::buffer::width_for;
use crate::kernels::{GROUP, built};
use crate::reduce::team::Team;
use crate::shape::{check_len, output};
use crate::{FloatElement, Result, broadcast_to};

/// A workgroup's share of `k` is a multiple of this, and so of every tile's depth.
const SHARE: usize = 64;

/// A product whose shapes are right, and whose result is not empty.
pub struct Product<'a, T> {
    options: &'a Matmul<'a, T>,
    problem: &'a Problem,
    stretched: [Option<Tensor<T>>; 2],
}

impl<'a, T: FloatElement> Product<'a, T> {
    pub fn new(options: &'a Matmul<'a, T>, problem: &'a Problem) -> Result<Self> {
        let [a, b] = [0, 1].map(|side| {
            let shape = problem.stretched[side].as_ref();
            shape.map(|shape| broadcast_to(options.factors[side], &shape[..])).transpose()
        });
        Ok(Self { options, problem, stretched: [a?, b?] })
    }

    fn device(&self) -> &'a Device {
        self.options.factors[0].device()
    }

    pub fn run(&self, plan: Plan, out: &mut Tensor<T>) -> Result<()> {
        let (&Problem { batches, k, .. }, len) = (self.problem, out.len());
        if k == 0 {
            return self.add_parts(&self.device().zeros(len)?, out);
        }
        let [columns, rows] = grid_of(plan.method, self.problem);
        let least = if plan.method == Method::Dots { 64 * SHARE } else { SHARE };
        let share = k.div_ceil(plan.groups.div_ceil(columns * rows * batches)).max(least);
        let share = share.next_multiple_of(SHARE);
        let grid = Grid::groups([columns, rows, batches * k.div_ceil(share)]);
        // The smallest devices bind four buffers, so there the terms are added by a second kernel.
        let Steps { has_bias, has_residual, .. } = self.steps();
        let has_room = !(has_bias && has_residual) || self.device().info().limits.buffers >= 5;
        if share >= k && has_room {
            return self.multiply(plan.method, grid, (share, false), named! { "out" => out });
        }
        // SAFETY: the grid has every tile for each share of `k`, and each stores all of its part.
        let mut parts = unsafe { output::<f32>(self.device(), &[k.div_ceil(share), len]) }?;
        self.multiply(plan.method, grid, (share, true), named! { "out" => &mut parts })?;
        self.add_parts(&parts, out)
    }

    fn steps(&self) -> Steps {
        let &Matmul { bias, activation, residual, .. } = self.options;
        Steps { has_bias: bias.is_some(), activation, has_residual: residual.is_some() }
    }

    /// `b` stands in for what is absent, and is then not read. It has whole rows of the result's length.
    fn with_terms<'o>(&'o self, args: Args<'o>) -> Args<'o> {
        let &Matmul { bias, residual, factors: [_, b], .. } = self.options;
        args.with("bias", bias.unwrap_or(b)).with("residual", residual.unwrap_or(b))
    }

    fn add_parts(&self, parts: &Tensor<f32>, out: &mut Tensor<T>) -> Result<()> {
        let (n, len) = (self.problem.n, out.len());
        let kernel = built(frame::parts::<T>, (self.steps(), width_for(n)))?;
        let args =
            named! { "shape" => [parts.len() / len, len / n, n], "parts" => parts, "out" => out };
        let grid = Grid::threads(len / n * n.div_ceil(4));
        Ok(self.device().execute_named(&kernel, grid, self.with_terms(args))?)
    }

    fn multiply(
        &self,
        method: Method,
        grid: Grid,
        (share, is_split): (usize, bool),
        mut args: Args<'_>,
    ) -> Result<()> {
        let (device, &Problem { batches, m, k, n, .. }) = (self.device(), self.problem);
        let mut factors =
            [0, 1].map(|it| self.stretched[it].as_ref().unwrap_or(self.options.factors[it]));
        let (mut strides, mut batch_steps) = (self.problem.strides(), self.problem.steps);
        let mut padded = [None, None];
        for (side, padded) in padded.iter_mut().enumerate() {
            // Matrix units outrun loads of single elements by so much that a copy pays.
            if matches!(method, Method::Cooperative(_)) && !strides[side].is_multiple_of(4) {
                let (len, stride) = (strides[side], strides[side].next_multiple_of(16));
                factors[side] = padded.insert(pad_rows(factors[side], len, stride)?);
                (strides[side], batch_steps[side]) = (stride, batch_steps[side] / len * stride);
            }
        }

        let (along_k, widths) = (self.problem.along_k(), strides.map(width_for));
        let out_width = width_for(n);
        let steps = if is_split { Steps::default() } else { self.steps() };
        let layout = Layout { along_k, widths, out_width, is_split, steps };
        let kernel = match method {
            Method::Dots => {
                let layout = Layout { out_width: 1, ..layout };
                built(vector::dots::<T>, vector::Variant { layout, lanes: dot_lanes(k) })
            }
            Method::Columns => {
                let layout = Layout { widths: [1, widths[1]], ..layout };
                built(vector::columns::<T>, vector::Variant { layout, lanes: vector::COLUMN_LANES })
            }
            Method::Tiled(tile) => built(tiled::kernel::<T>, tiled::Variant::new(layout, tile, k)),
            Method::Gemm(tile) => {
                let layout = Layout { widths: [1; 2], out_width: 1, ..layout };
                args = args.with("layout", layout);
                built(gemm::kernel::<T>, tiled::Variant::new(layout, tile, k))
            }
            Method::Cooperative(tile) => {
                let units = Units::of(device).expect("the plan was made for this device");
                built(cooperative::kernel, (layout, tile, units, !k.is_multiple_of(tile.depth)))
            }
        }?;
        let dimensions =
            Dimensions { sizes: [m, n], strides, steps: batch_steps, k, share, batches };
        let args = self.with_terms(args).with("a", factors[0]).with("b", factors[1]);
        let args = args.with("dimensions", dimensions);
        Ok(device.execute_named(&kernel, grid, args)?)
    }
}

fn dot_lanes(k: usize) -> usize {
    Team::lanes_for(k.div_ceil(4), vector::LOADS)
}

/// The workgroups for one matrix of the result, along x and y.
fn grid_of(method: Method, &Problem { m, k, n, .. }: &Problem) -> [usize; 2] {
    match method {
        Method::Dots => [(m * n).div_ceil(GROUP / dot_lanes(k)), 1],
        Method::Columns => [n.div_ceil(4 * GROUP / vector::COLUMN_LANES), m],
        Method::Tiled(tile) | Method::Cooperative(tile) | Method::Gemm(tile) => {
            [n.div_ceil(tile.size[1]), m.div_ceil(tile.size[0])]
        }
    }
}

/// A copy whose rows of `len` are filled up with zeros to `stride`.
fn pad_rows<T: FloatElement>(x: &Tensor<T>, len: usize, stride: usize) -> Result<Tensor<T>> {
    #[kernel]
    fn pad<T: Numeric>(len: usize, stride: usize, x: &[T], out: &mut [Vector4<T>]) {
        let i = global_id().x as usize;
        if i < out.len() {
            let (row, column) = (4 * i / stride, 4 * i % stride);
            let mut quad = Vector4::<T>::ZERO;
            #[unroll]
            for k in 0..4 {
                let value = x[row * len + (column + k).min(len - 1)];
                quad[k] = if column + k < len { value } else { T::ZERO };
            }
            out[i] = quad;
        }
    }
    let shape = [x.len() / len, stride];
    check_len(super::NAME, &shape)?;
    let mut out = x.device().uninit(shape)?;
    pad::<T>::launch(x.device(), Grid::threads(out.len() / 4), len, stride, x, &mut out)?;
    Ok(out)
}
