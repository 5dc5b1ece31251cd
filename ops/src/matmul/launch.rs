//! Launches a plan.

use wgweave::prelude::*;

use super::frame::{self, Layout, Steps};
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
        if share >= k {
            let (steps, args) = self.steps(out);
            return self.multiply(plan.method, grid, share, Some(steps), args);
        }
        // SAFETY: the grid has every tile for each share of `k`, and each stores all of its part.
        let mut parts = unsafe { output::<f32>(self.device(), &[k.div_ceil(share), len]) }?;
        self.multiply(plan.method, grid, share, None, named! { "out" => &mut parts })?;
        self.add_parts(&parts, out)
    }

    /// What follows the product, and its arguments.
    fn steps<'o>(&'o self, out: &'o mut Tensor<T>) -> (Steps, Args<'o>) {
        let &Matmul { bias, activation, residual, .. } = self.options;
        let mut args = named! { "out" => out };
        args.extend(bias.map(|bias| ("bias", bias)));
        args.extend(residual.map(|residual| ("residual", residual)));
        (Steps { has_bias: bias.is_some(), activation, has_residual: residual.is_some() }, args)
    }

    fn add_parts(&self, parts: &Tensor<f32>, out: &mut Tensor<T>) -> Result<()> {
        let (n, len) = (self.problem.n, out.len());
        let (steps, args) = self.steps(out);
        let kernel = built(frame::add_parts::<T>, (steps, width_for(n)))?;
        let args = args.with("parts", parts).with("count", parts.len() / len).with("rows", len / n);
        Ok(self.device().execute_named(
            &kernel,
            Grid::threads(len / n * n.div_ceil(4)),
            args.with("n", n),
        )?)
    }

    fn multiply(
        &self,
        method: Method,
        grid: Grid,
        share: usize,
        steps: Option<Steps>,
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
        let layout = Layout { along_k, widths, out_width: width_for(n), steps };
        let kernel = match method {
            Method::Dots => {
                built(vector::dots::<T>, (Layout { out_width: 1, ..layout }, dot_lanes(k)))
            }
            Method::Columns => built(vector::columns::<T>, layout),
            Method::Tiled(tile) => built(tiled::kernel::<T>, tiled::Variant::new(layout, tile, k)),
            Method::Gemm(tile) => {
                args = gemm::bind(args, along_k, self.options.activation);
                built(gemm::kernel::<T>, tiled::Variant::new(layout, tile, k))
            }
            Method::Cooperative(tile) => {
                let lanes = device.info().limits.subgroup_sizes[0] as usize;
                built(
                    cooperative::kernel::<T>,
                    (layout, tile, lanes, !k.is_multiple_of(tile.depth)),
                )
            }
        }?;
        let args = (args.with("a", factors[0]).with("b", factors[1]))
            .with("sizes", [m, n])
            .with("k", k)
            .with("share", share)
            .with("batches", batches)
            .with("strides", strides)
            .with("steps", batch_steps);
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
