//! Products of a matrix and a vector, or a few. They read the matrix as fast as memory gives it.

use std::array;

use wgweave::prelude::*;

use super::frame::{Dimensions, Frame, Layout, Place, finish, product_kernel};
use crate::kernels::GROUP;
use crate::pack::{Pack, load_quad, packed};
use crate::reduce::team::{Sums, across, tree};
use crate::{FloatElement, Result, Sum};

/// The loads of the matrix that an invocation has in flight.
pub const LOADS: usize = 4;

/// The invocations that share four columns.
pub const COLUMN_LANES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash, KernelValue)]
pub struct Variant {
    pub layout: Layout,
    /// The invocations of a team.
    pub lanes: usize,
}

product_kernel!(matmul_dots, dots, by_dots(variant: Variant), GROUP);
product_kernel!(matmul_columns, columns, by_columns(variant: Variant), GROUP);

/// Each element is the dot product of two rows, which a team reads together.
#[function]
fn by_dots(
    #[comptime] variant: Variant,
    frame: Frame,
    load: &dyn Fn(usize, usize) -> Vec4,
    store: &mut dyn FnMut(Place, Vec4),
) {
    let (Variant { layout, lanes }, thread) = (variant, local_index() as usize);
    let (team, lane) =
        (workgroup_id().x as usize * (GROUP / lanes) + thread / lanes, thread % lanes);
    let (row, column) = (team % frame.sizes[0], team / frame.sizes[0]);
    let lines = [row, column.min(frame.sizes[1] - 1)];
    let mut sum = 0.0;
    for iteration in 0..(frame.end - frame.first).div_ceil(4 * lanes * LOADS) {
        sum += tree::<f32, Sum>(LOADS, |turn| {
            let wanted = frame.first + ((iteration * LOADS + turn) * lanes + lane) * 4;
            let k = wanted.min((frame.end - 1) / 4 * 4);
            let [x, y] = [0, 1].map(|side: usize| {
                let at = frame.starts[side] + lines[side] * frame.strides[side] + k;
                load_quad(layout.widths[side], |pack| load(side, pack), at, frame.end - k)
            });
            if wanted < frame.end { x.dot(y) } else { 0.0 }
        });
    }
    let sum = across::<f32, Sum>(GROUP, lanes, 1, sum);
    if lane == 0
        && let Some(mut place) = frame.place(row, column)
    {
        place.room = 1;
        store(place, Vec4::splat(sum));
    }
}

/// A row of the result is a weighted sum of the rows of `b`, which a team takes in turns.
#[function]
fn by_columns(
    #[comptime] variant: Variant,
    frame: Frame,
    load: &dyn Fn(usize, usize) -> Vec4,
    store: &mut dyn FnMut(Place, Vec4),
) {
    let (Variant { layout, lanes }, thread) = (variant, local_index() as usize);
    let (spacing, n) = (GROUP / lanes, frame.sizes[1]);
    let (team, lane) = (workgroup_id().x as usize * spacing + thread % spacing, thread / spacing);
    let (row, column) = (workgroup_id().y as usize, (team * 4).min((n - 1) / 4 * 4));
    let mut sums = Vec4::ZERO;
    for iteration in 0..(frame.end - frame.first).div_ceil(lanes * LOADS) {
        let terms: [_; LOADS] = array::from_fn(|turn| {
            let wanted = frame.first + (iteration * LOADS + turn) * lanes + lane;
            let k = wanted.min(frame.end - 1);
            let at = frame.starts[1] + k * frame.strides[1] + column;
            let quad = load_quad(layout.widths[1], |pack| load(1, pack), at, n - column);
            let (outer, inner) = if layout.along_k[0] { (row, k) } else { (k, row) };
            (
                wanted < frame.end,
                quad,
                load(0, frame.starts[0] + outer * frame.strides[0] + inner).x,
            )
        });
        #[unroll]
        for (is_term, quad, weight) in terms {
            sums = if is_term { quad.mul_add(Vec4::splat(weight), sums) } else { sums };
        }
    }
    let sums = across::<Vec4, Sums>(GROUP, lanes, spacing, sums);
    if lane == 0
        && let Some(place) = frame.place(row, team * 4)
    {
        store(place, sums);
    }
}
