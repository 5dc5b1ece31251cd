//! Whole messages, so that a worse one shows up in review.

use wgweave_ops::{self as ops, Attention, Matmul, Order};

use crate::support::*;

#[track_caller]
fn assert_refused<T>(result: Outcome<T>, message: &str) {
    assert_eq!(result.err().expect("it was accepted").to_string(), message);
}

fn zeros(shape: &[usize]) -> wgweave::Tensor<f32> {
    DEVICES[0].zeros(shape).unwrap()
}

#[test]
fn elementwise_operands() {
    let (x, y) = (zeros(&[2, 3]), zeros(&[2]));
    assert_refused(
        ops::add(&x, &y),
        "`add` cannot take the shapes [2, 3] and [2]: from the last axis back, two sizes must be equal, or one of them 1",
    );
    assert_refused(ops::add(1.0f32, 2.0), "`add` has only plain values; make one of them a tensor");
    assert_refused(
        ops::add_scaled(&mut zeros(&[3]), 1.0, &x),
        "`add_scaled` cannot take the shapes [3] and [2, 3]: the tensor that is updated keeps its shape, so the rest must stretch to it",
    );
    assert_refused(
        ops::mul(&zeros(&[70_000, 1]), &zeros(&[70_000])),
        "`mul` cannot take the shape [70000, 70000]: it has over 2^31 elements; split it up",
    );
    let elsewhere = another(x.device()).zeros([3, 3]).unwrap();
    assert_refused(
        ops::mul(&zeros(&[3]), &elsewhere),
        "`mul` has tensors on two devices; bring them together with `copy_to`",
    );
    assert_refused(
        ops::matmul(&x, &elsewhere),
        "`matmul` has tensors on two devices; bring them together with `copy_to`",
    );
}

#[test]
fn axes() {
    let x = zeros(&[2, 3]);
    assert_refused(
        ops::softmax(&x, -3),
        "`softmax`: the shape [2, 3] has no axis -3; choose from -2 to 1",
    );
    assert_refused(
        ops::permute(&x, &[1, 1]),
        "`permute` cannot take the shape [2, 3]: the order [1, 1] must name each of its 2 axes once",
    );
    assert_refused(
        ops::broadcast_to(&x, [3]),
        "`broadcast_to` cannot take the shapes [2, 3] and [3]: from the last axis back, each size of the first must be the second's, or 1",
    );
    assert_refused(
        ops::argmax(&zeros(&[2, 0]), 1),
        "`argmax` cannot take the shape [2, 0]: there is no element to choose; check for an empty axis first",
    );
}

#[test]
fn products() {
    let (x, y) = (zeros(&[2, 3]), zeros(&[3, 4]));
    assert_refused(
        Matmul::new(&x, &y).transpose_b().run(),
        "`matmul` cannot take the shapes [2, 3] and [3, 4]: the first has 3 columns and the second, transposed, has 4 rows, which must be equal",
    );
    assert_refused(
        ops::matmul(&zeros(&[2, 1, 1]), &zeros(&[3, 1, 1])),
        "`matmul` cannot take the shapes [2, 1, 1] and [3, 1, 1]: the axes before the last two must be equal in size, or one of them 1",
    );
    assert_refused(
        ops::matmul(&zeros(&[]), &x),
        "`matmul` cannot take the shapes [] and [2, 3]: each needs at least one axis; `mul` scales by a number",
    );
    assert_refused(
        Matmul::new(&x, &y).bias(&x).run(),
        "`matmul` cannot take the shapes [2, 4] and [2, 3]: the bias must be [4], like a row of the product",
    );
    assert_refused(
        Matmul::new(&x, &y).residual(&x).run(),
        "`matmul` cannot take the shapes [2, 4] and [2, 3]: the residual must have the product's shape",
    );
}

#[test]
fn layers_and_losses() {
    let (x, row, column) = (zeros(&[2, 3]), zeros(&[3]), zeros(&[3, 1]));
    assert_refused(
        ops::mse_loss(&row, &column),
        "`mse_loss` cannot take the shapes [3] and [3, 1]: the prediction and the target must have one shape; `reshape` one of them",
    );
    assert_refused(
        ops::mse_backward(&x, &x, &row),
        "`mse_backward` cannot take the shapes [2, 3] and [3]: the upstream gradient is that of the loss, so it must have one element",
    );
    assert_refused(
        ops::layer_norm(&x, &column, &column, 0.0),
        "`layer_norm` cannot take the shapes [2, 3] and [3, 1]: the weight's shape must be the last axes of the input's",
    );
    assert_refused(
        ops::layer_norm(&x, &row, &x, 0.0),
        "`layer_norm` cannot take the shapes [3] and [2, 3]: the weight and the bias must have one shape",
    );
    assert_refused(
        ops::sort_by_key(&x, &row, Order::Ascending),
        "`sort_by_key` cannot take the shapes [2, 3] and [3]: the keys and the values must have one shape",
    );
}

#[test]
fn attention() {
    let (x, y) = (zeros(&[2, 8]), zeros(&[3, 8]));
    assert_refused(
        Attention::packed(&x, 2).run(),
        "`attention` cannot take the shape [2, 8]: the last axis must divide into 2 heads of each of query, key and value",
    );
    assert_refused(
        Attention::new(&x, &x, &x, 0).run(),
        "`attention` cannot take the shape [2, 8]: the last axis must divide into 0 heads",
    );
    assert_refused(
        Attention::new(&x, &x, &y, 2).run(),
        "`attention` cannot take the shapes [2, 8] and [3, 8]: the key and the value must have one shape",
    );
    assert_refused(
        Attention::new(&x, &zeros(&[2, 4]), &x, 2).run(),
        "`attention` cannot take the shapes [2, 8] and [2, 4]: the query and the key may differ only in their number of tokens",
    );
    let mask = x.device().zeros(2).unwrap();
    assert_refused(
        Attention::new(&x, &y, &y, 2).key_mask(&mask).run(),
        "`attention` cannot take the shapes [3, 8] and [2]: the mask's shape must be the key's without its last axis",
    );
    assert_refused(
        Attention::new(&x, &x, &x, 4).key_heads(3).run(),
        "`attention` cannot take the shape [2, 8]: its 4 heads must be a multiple of the key's 3",
    );
    assert_refused(
        Attention::new(&x, &y, &y, 4).key_heads(2).run(),
        "`attention` cannot take the shapes [2, 8] and [3, 8]: the key must have the query's batch, and 2 heads of 2",
    );
    assert_refused(
        Attention::new(&x, &y, &y, 2).mask(&mask).run(),
        "`attention` cannot take the shapes [2, 8] and [2]: the mask must be [2, 3], after the batch's axes or alone",
    );
    assert_refused(
        Attention::new(&x, &y, &y, 2).query_offset(&mask).run(),
        "`attention` cannot take the shapes [2, 8] and [2]: a position must have one element, or the batch's shape, []",
    );
}

#[test]
fn language_models() {
    let (x, weight) = (zeros(&[2, 8]), zeros(&[3, 8]));
    assert_refused(
        ops::Linear::new(&x, &zeros(&[8, 3])).run(),
        "`linear` cannot take the shapes [2, 8] and [8, 3]: they must be [.., inputs] and [outputs, inputs]",
    );
    assert_refused(
        ops::Linear::new(&x, &weight).residual(&x).run(),
        "`linear` cannot take the shapes [3, 8] and [2, 8]: the residual must be [2, 3]",
    );
    assert_refused(
        ops::Linear::new(&x, &weight).swiglu().run(),
        "`linear` cannot take the shape [3, 8]: for `swiglu`, the outputs must have two equal halves",
    );
    assert_refused(
        ops::Quantised::new(&weight, ops::Bits::Four),
        "`quantise` cannot take the shape [3, 8]: it must be a matrix whose rows are a multiple of 32 long",
    );
    assert_refused(
        ops::Rotary::new(x.device(), 4, -1.0, 9),
        "`rotary` cannot take the shape [9, 4]: it needs finite frequencies, and so a positive base and a size of 2 or more",
    );
    assert_refused(
        ops::Rotary::new(x.device(), 4, 10.0, 9).unwrap().apply(&x, 8),
        "`rotary` cannot take the shape [2, 8]: 2 tokens from position 8 on pass the table of 9",
    );
}

#[test]
fn lists_of_axes_and_parts() {
    let x = zeros(&[2, 3]);
    assert_refused(
        ops::sum(&x, [1, -1]),
        "`sum` cannot take the shape [2, 3]: the list [1, -1] names axis 1 twice",
    );
    assert_refused(
        ops::sum(&x, [0, 2]),
        "`sum`: the shape [2, 3] has no axis 2; choose from -2 to 1",
    );
    assert_refused(
        ops::max(&x, []),
        "`max` cannot take a list of 0 axes: give from 1 to 8, or `Over::All`",
    );
    assert_refused(
        ops::narrow(&x, -1, 2, 2),
        "`narrow` cannot take the shape [2, 3]: 2 elements from 2 on are not all within axis 1",
    );
    assert_refused(
        ops::split(&x, &[1, 1], 1),
        "`split` cannot take the shape [2, 3]: the sizes [1, 1] must add up to that of axis 1",
    );
    assert_refused(
        ops::topk(&x, 3, 0, Order::Descending),
        "`topk` cannot take the shape [2, 3]: axis 0 must have at least the 3 elements that are asked for",
    );
}

#[test]
fn indices_and_ranges() {
    let (x, indices) = (zeros(&[2, 3]), DEVICES[0].zeros(3).unwrap());
    assert_refused(
        ops::scatter_add(&x, 0, &indices, &zeros(&[3, 2])),
        "`scatter_add` cannot take the shapes [2, 3] and [3, 2]: the target and the source may differ only along axis 0",
    );
    assert_refused(
        ops::scatter_add(&x, 0, &indices, &x),
        "`scatter_add` cannot take the shapes [3] and [2, 3]: the indices must have the source's shape, or the shape [2]",
    );
    assert_refused(
        ops::cross_entropy(&x, &indices),
        "`cross_entropy` cannot take the shapes [2, 3] and [3]: the logits must have the targets' axes, and then one with a class or more",
    );
    for step in [0.0, -1.0, f32::NAN, f32::INFINITY] {
        assert_refused(
            ops::arange(x.device(), 0.0, 5.0, step),
            &format!(
                "`arange` cannot take 0 to 5 by {step}: all three must be finite, and the step must lead from the start to the end"
            ),
        );
    }
    assert_refused(
        ops::arange(x.device(), 0, u32::MAX, 1),
        "`arange` cannot take the shape [4294967295]: it has over 2^31 elements; split it up",
    );
}
