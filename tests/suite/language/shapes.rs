//! Buffers with axes, and arguments behind references.

use wgweave::prelude::*;

use super::enums::Shape;
use crate::support::{device, message, read, tensor, zeros};

#[function]
fn at_or_zero(grid: &NdSlice<i32, 2>, row: usize, column: usize) -> i32 {
    grid.get([row, column]).copied().unwrap_or(0)
}

#[kernel(workgroup_size = [4, 4])]
fn turn(from: &NdSlice<i32, 2>, to: &mut NdSlice<i32, 2>) {
    let (x, y) = (global_id().x as usize, global_id().y as usize);
    let [rows, columns] = to.shape();
    if y < rows && x < columns {
        to[[y, x]] = from[[x, y]] + 100 * at_or_zero(from, x, y + 1);
    }
}

#[test]
fn a_buffer_is_indexed_by_its_axes() {
    let from = device().tensor_with_shape([2, 3], &[1, 2, 3, 4, 5, 6]).unwrap();
    let mut to = zeros(6).reshape([3, 2]).unwrap();
    turn::launch(device(), Grid::threads([2, 3]), &from, &mut to).unwrap();
    assert_eq!(read(&to), [201, 504, 302, 605, 3, 6]);

    let (from, mut to) = (from.reshape([3, 2]).unwrap(), to.view(..1).unwrap());
    let args = named! { "from" => &from, "to" => &mut to };
    device().execute_named(&turn::kernel(), Grid::threads([2, 3]), args).unwrap();
    assert_eq!(read(&to), [201, 403]);
}

#[test]
fn a_wrong_rank_is_refused_before_anything_runs() {
    let mut to = tensor(&[7; 6]).reshape([3, 2]).unwrap();
    let error = message(turn::launch(device(), Grid::threads([2, 3]), &tensor(&[1; 6]), &mut to));
    assert!(error.contains("`from`") && error.contains("reshape"), "{error}");
    assert_eq!(read(&to), [7; 6]);
}

#[test]
fn the_checked_device_checks_each_axis() {
    let device = Device::checked().unwrap();
    // `from[[0, 2]]` is within the six elements, and outside its row.
    let from = device.tensor_with_shape([3, 2], &[0; 6]).unwrap();
    let mut to = device.tensor_with_shape([3, 1], &[0; 3]).unwrap();
    let error = message(turn::launch(&device, Grid::threads([1, 3]), &from, &mut to));
    assert!(error.contains("axis 1") && error.contains(file!()), "{error}");
}

#[test]
#[allow(clippy::needless_borrows_for_generic_args)]
fn arguments_may_be_references_and_enums() {
    #[derive(Clone, Copy, KernelValue)]
    struct Line {
        slope: f32,
        offset: i8,
    }
    #[kernel(workgroup_size = 4)]
    fn apply(line: &Line, table: &[f32; 4], shape: Shape, out: &mut [f32]) {
        let i = global_id().x as usize;
        out[i] = line.slope * table[i] + f32::from(line.offset) + shape.size();
    }
    let (line, mut out) = (Line { slope: 2.0, offset: -3 }, zeros(4));
    apply::launch(
        device(),
        Grid::threads(4),
        &line,
        &[1.0, 2.0, 3.0, 4.0],
        Shape::Circle(3.0),
        &mut out,
    )
    .unwrap();
    assert_eq!(read(&out), [8.0, 10.0, 12.0, 14.0]);
}

#[test]
fn the_builder_has_shapes_bytes_and_enums() {
    let b = KernelBuilder::new("built", 2);
    let (bytes, shapes) = (b.shaped_input::<u8, 2>("bytes"), b.output::<Shape>("shapes"));
    let i = b.global_id().x().cast::<usize>();
    let byte = bytes.load([i, bytes.shape()[1] - 1]) + 1;
    let old = shapes.load(i);
    let count = b.if_value(old.is_variant("Pair"), || old.variant_field::<i32>("Pair", "1"), || 0);
    shapes.store(i, b.variant::<Shape>("Pair").with("0", byte).with("1", count).finish());

    let bytes = device().tensor_with_shape([2, 3], &[0u8, 0, 9, 0, 0, 255]).unwrap();
    let mut shapes = tensor(&[Shape::Circle(1.0), Shape::Pair(1, -4)]);
    let args = named! { "bytes" => &bytes, "shapes" => &mut shapes };
    device().execute_named(&b.finish().unwrap(), Grid::threads(2), args).unwrap();
    assert_eq!(read(&shapes), [Shape::Pair(10, 0), Shape::Pair(0, -4)]);
}
