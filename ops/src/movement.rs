//! Operations that move elements, of any type, and compute nothing.

use wgweave::Shape;
use wgweave::prelude::*;

use crate::fused::Source;
use crate::gradient::with_rule;
use crate::shape::{Around, axis_of, broadcast, check, check_len, count, output, strides};
use crate::{Error, Result};

/// A copy with two axes swapped: `transpose(&x, -2, -1)`.
pub fn transpose<T: KernelValue>(x: &Tensor<T>, first: isize, second: isize) -> Result<Tensor<T>> {
    let [first, second] = [first, second].map(|axis| axis_of("transpose", x.shape(), axis));
    let (swapped, mut axes) = ((first?, second?), Vec::from_iter(0..x.shape().len()));
    if !axes.is_empty() {
        axes.swap(swapped.0, swapped.1);
    }
    reordered(x, &axes)
}

/// A copy whose axis `k` is the axis `axes[k]` of `x`.
pub fn permute<T: KernelValue>(x: &Tensor<T>, axes: &[isize]) -> Result<Tensor<T>> {
    let rank = x.shape().len();
    let order = axes.iter().map(|&axis| axis_of("permute", x.shape(), axis));
    let order = order.collect::<Result<Vec<_>>>()?;
    if order.len() != rank || (0..rank).any(|axis| !order.contains(&axis)) {
        let rule = format!("the order {axes:?} must name each of its {rank} axes once");
        return Err(Error::shape("permute", x.shape(), &rule));
    }
    reordered(x, &order)
}

fn reordered<T: KernelValue>(x: &Tensor<T>, axes: &[usize]) -> Result<Tensor<T>> {
    with_rule(
        x,
        || moved(x, axes),
        |_, _| {
            let mut back = Vec::from_iter(0..axes.len());
            back.sort_by_key(|&axis| axes[axis]);
            move |gradient| moved(gradient, &back)
        },
    )
}

fn moved<T: KernelValue>(x: &Tensor<T>, axes: &[usize]) -> Result<Tensor<T>> {
    let rank = axes.len();
    let reorder = |all: &[usize]| axes.iter().map(|&axis| all[axis]).collect::<Vec<_>>();
    let (shape, strides) = (reorder(x.shape()), reorder(&strides(x.shape(), rank)));
    let source = Source::of("permute", x)?.rearranged(shape, strides)?;

    // A swap of the last two axes is the one order in which neighbours are all far apart.
    let (matrices, columns, rows) = match (source.indexing.sizes(), source.indexing.strides(0)) {
        (&[columns, rows], [1, _]) => (1, columns, rows),
        (&[matrices, columns, rows], &[_, 1, step]) if step == columns => (matrices, columns, rows),
        _ => return source.collect(),
    };
    if rows.min(columns) < TILE / 2 || size_of::<T>() > 8 {
        return source.collect();
    }
    // SAFETY: the tiles cover every matrix, and each stores all of its part.
    let mut out = unsafe { output(x.device(), &source.shape) }?;
    let grid = Grid::groups([columns.div_ceil(TILE), rows.div_ceil(TILE), matrices]);
    transpose_tiles::<T>::launch(x.device(), grid, rows, columns, x, &mut out)?;
    Ok(out)
}

const TILE: usize = 32;

/// Passes each tile through workgroup memory, so that both its reads and its writes run along rows.
#[kernel(workgroup_size = [32, 4])]
fn transpose_tiles<T: KernelValue>(rows: usize, columns: usize, x: &[T], out: &mut [T]) {
    // The spare element keeps a column out of one bank.
    let mut tile = workgroup_memory::<[[T; TILE + 1]; TILE]>();
    let (along, across) = (local_id().x as usize, local_id().y as usize);
    let (left, top) = (workgroup_id().x as usize * TILE, workgroup_id().y as usize * TILE);
    let start = workgroup_id().z as usize * rows * columns;
    #[unroll]
    for step in 0..TILE / 4 {
        let line = across + 4 * step;
        let (row, column) = ((top + line).min(rows - 1), (left + along).min(columns - 1));
        tile[line][along] = x[start + row * columns + column];
    }
    workgroup_barrier();
    #[unroll]
    for step in 0..TILE / 4 {
        let line = across + 4 * step;
        if left + line < columns && top + along < rows {
            out[start + (left + line) * rows + top + along] = tile[along][line];
        }
    }
}

/// Runs `along_rows`, which keeps its input's shape, as if `axis` were the last.
pub(crate) fn along_axis<T: KernelValue, U: KernelValue>(
    name: &str,
    x: &Tensor<T>,
    axis: isize,
    along_rows: impl FnOnce(&Tensor<T>, usize) -> Result<Tensor<U>>,
) -> Result<Tensor<U>> {
    let Around { outer, len, inner } = Around::axis(x.shape(), axis_of(name, x.shape(), axis)?);
    check_len(name, x.shape())?;
    if x.is_empty() {
        return Ok(x.device().zeros(x.shape())?);
    }
    if inner == 1 {
        return along_rows(x, len);
    }
    let turned = permute(&x.reshape([outer, len, inner])?, &[0, 2, 1])?;
    Ok(permute(&along_rows(&turned, len)?, &[0, 2, 1])?.reshape(x.shape())?)
}

/// A copy that is stretched to `shape`, as an operand of [`add`](crate::add) would be.
pub fn broadcast_to<T: KernelValue>(x: &Tensor<T>, shape: impl Into<Shape>) -> Result<Tensor<T>> {
    let shape = shape.into();
    let shape = shape.sizes();
    if broadcast(x.shape(), shape).is_none_or(|both| both != shape) {
        let rule = "from the last axis back, each size of the first must be the second's, or 1";
        return Err(Error::shapes("broadcast_to", x.shape(), shape, rule));
    }
    let strides = strides(x.shape(), shape.len());
    Source::of("broadcast_to", x)?.rearranged(shape.to_vec(), strides)?.collect()
}

/// The slices of `x` at `indices` along an axis, which the axes of `indices` replace. Along axis 0
/// this looks up embeddings; it is NumPy's `take`, and PyTorch's `index_select`.
///
/// An index out of range is an error of whatever reads the result.
pub fn gather<T: KernelValue>(
    x: &Tensor<T>,
    axis: isize,
    indices: &Tensor<u32>,
) -> Result<Tensor<T>> {
    let (device, axis) = (x.device(), axis_of("gather", x.shape(), axis)?);
    check("gather", device, x).and(check("gather", device, indices))?;
    let Around { len, inner, .. } = Around::axis(x.shape(), axis);
    let after = x.shape().get(axis + 1..).unwrap_or_default();
    let shape = [&x.shape()[..axis], indices.shape(), after].concat();
    check_len("gather", &shape)?;
    let mut out = device.uninit(shape)?;
    if !out.is_empty() {
        // A bad index reads the first element, so there must be one.
        let stand_in = x.is_empty().then(|| device.zeros(1)).transpose()?;
        let (grid, x) = (Grid::threads(out.len()), stand_in.as_ref().unwrap_or(x));
        gather_slices::<T>::launch(device, grid, len, inner, x, indices, &mut out)?;
    }
    Ok(out)
}

#[kernel]
fn gather_slices<T: KernelValue>(
    len: usize,
    inner: usize,
    x: &[T],
    indices: &[u32],
    out: &mut [T],
) {
    let i = global_id().x as usize;
    if i < out.len() {
        let (slice, within) = (i / inner, i % inner);
        // The message shows the `u32`, since the greatest `usize` prints as the host's.
        let given = indices[slice % indices.len()];
        let index = given as usize;
        // A store before the assertion is seen to overwrite `out`, which then needs no zeros.
        let at = (slice / indices.len() * len + index) * inner + within;
        out[i] = x[if index < len { at } else { 0 }];
        assert!(index < len, "`gather` has the index {given}, along an axis of size {len}");
    }
}

/// The tensors one after the other along an axis, in which alone their shapes may differ.
pub fn concat<T: KernelValue>(parts: &[&Tensor<T>], axis: isize) -> Result<Tensor<T>> {
    const NAME: &str = "concat";
    let Some(first) = parts.first() else {
        return Err(Error::shape(NAME, &[0], "the list of tensors is empty; give at least one"));
    };
    let (device, axis) = (first.device(), axis_of(NAME, first.shape(), axis)?);
    if first.shape().is_empty() {
        return Err(Error::shape(NAME, &[], "it has no axis to join along; `reshape` it to [1]"));
    }
    let mut shape = first.shape().to_vec();
    shape[axis] = 0;
    for part in parts {
        check(NAME, device, part)?;
        let agrees = |other: usize| other == axis || part.shape()[other] == shape[other];
        if part.shape().len() != shape.len() || !(0..shape.len()).all(agrees) {
            let rule = format!("they may differ only along axis {axis}");
            return Err(Error::shapes(NAME, first.shape(), part.shape(), &rule));
        }
        shape[axis] = shape[axis].saturating_add(part.shape()[axis]);
    }
    check_len(NAME, &shape)?;
    // SAFETY: the parts lie side by side in each row and fill it, and their kernel cannot fail.
    let mut out = unsafe { output(device, &shape) }?;
    let (stride, mut start) = (count(&shape[axis..]), 0);
    for part in parts.iter().filter(|part| !part.is_empty()) {
        let (grid, len) = (Grid::threads(part.len()), count(&part.shape()[axis..]));
        place_rows::<T>::launch(device, grid, len, start, stride, part, &mut out)?;
        start += len;
    }
    Ok(out)
}

/// Copies each row of `len` elements into a row of `stride`, from `start` on.
#[kernel]
fn place_rows<T: KernelValue>(len: usize, start: usize, stride: usize, x: &[T], out: &mut [T]) {
    let i = global_id().x as usize;
    if i < x.len() {
        out[i / len * stride + start + i % len] = x[i];
    }
}
