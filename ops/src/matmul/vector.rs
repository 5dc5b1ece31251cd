//! Products of a matrix and a vector, or a few. They read the matrix as fast as memory gives it.

use wgweave::prelude::*;

use super::frame::{Frame, Layout};
use crate::buffer::add_product;
use crate::kernels::{GROUP, choose};
use crate::reduce::team::{Combiner, Team};
use crate::{FloatElement, Result, Sum};

/// The loads of the matrix that an invocation has in flight.
pub const LOADS: usize = 4;

/// The invocations that share four columns.
pub const COLUMN_LANES: usize = 16;

/// Each element is the dot product of two rows, which a team reads together.
pub fn dots<T: FloatElement>(&(layout, lanes): &(Layout, usize)) -> Result<Kernel> {
    let builder = KernelBuilder::new("matmul_dots", GROUP);
    {
        let b = &builder;
        let (frame, team) = (Frame::<T>::new(b, &layout), Team::adjacent(b, lanes));
        let [left, right] = &frame.factors;
        let (row, column) =
            (b.bind("row", team.number % left.size), b.bind("column", team.number / left.size));
        let starts = [
            left.start + row * left.stride,
            right.start + column.min(right.size - 1) * right.stride,
        ];
        let (sum, combine) = (b.var("sum", 0.0f32), Combiner::<f32, Sum>::new(b));
        let iterations = (frame.end - frame.first).div_ceil(4 * lanes * LOADS);
        b.for_each("iteration", b.range::<usize>(0, iterations), |iteration| {
            let terms = Vec::from_iter((0..LOADS).map(|load| {
                let wanted = frame.first + ((iteration * LOADS + load) * lanes + team.lane) * 4;
                let k = b.bind("k", wanted.min((frame.end - 1) / 4 * 4));
                let [x, y] = [0, 1]
                    .map(|it| frame.factors[it].buffer.load_quad(starts[it] + k, frame.end - k));
                choose(b, wanted.lt(frame.end), expr!(b, |x, y| x.dot(y)), b.constant(0.0))
            }));
            sum.set(sum.get() + combine.all(&terms));
        });
        let sum = combine.across(&team, "sums", sum.get());
        b.if_then(team.lane.eq(0), || {
            frame.store(row, column, 1, expr!(b, |sum| Vec4::splat(sum)))
        });
    }
    Ok(builder.finish()?)
}

/// A row of the result is a weighted sum of the rows of `b`, which a team takes in turns.
pub fn columns<T: FloatElement>(layout: &Layout) -> Result<Kernel> {
    let builder = KernelBuilder::new("matmul_columns", GROUP);
    {
        let b = &builder;
        let frame = Frame::<T>::new(b, &Layout { widths: [1, layout.widths[1]], ..*layout });
        let (team, [left, right]) = (Team::interleaved(b, COLUMN_LANES), &frame.factors);
        let row = b.bind("row", b.workgroup_id().y().cast::<usize>());
        let column = b.bind("column", (team.number * 4).min((right.size - 1) / 4 * 4));
        let sums = b.var("sums", Vec4::ZERO);
        let iterations = (frame.end - frame.first).div_ceil(COLUMN_LANES * LOADS);
        b.for_each("iteration", b.range::<usize>(0, iterations), |iteration| {
            let terms = Vec::from_iter((0..LOADS).map(|load| {
                let wanted = frame.first + (iteration * LOADS + load) * COLUMN_LANES + team.lane;
                let k = b.bind("k", wanted.min(frame.end - 1));
                let at =
                    if layout.along_k[0] { row * left.stride + k } else { k * left.stride + row };
                let quad = right
                    .buffer
                    .load_quad(right.start + k * right.stride + column, right.size - column);
                (wanted.lt(frame.end), quad, left.buffer.load(left.start + at)[0].cast::<f32>())
            }));
            for (is_term, quad, weight) in terms {
                sums.set(choose(b, is_term, add_product(b, sums.get(), quad, weight), sums.get()));
            }
        });
        let sums = Combiner::<Vec4, QuadSum>::new(b).across(&team, "shared_sums", sums.get());
        b.if_then(team.lane.eq(0), || frame.store(row, team.number * 4, 4, sums));
    }
    Ok(builder.finish()?)
}

struct QuadSum;

#[function]
impl crate::Operator<Vec4> for QuadSum {
    fn identity() -> Vec4 {
        Vec4::ZERO
    }

    fn combine(left: Vec4, right: Vec4) -> Vec4 {
        left + right
    }
}
