//! The product on a tape. The gradient of each factor is another product, of transposed views.

use wgweave::gradient::Rule;
use wgweave::prelude::*;

use super::{Activation, Matmul};
use crate::shape::{Around, broadcast, count};
use crate::{Element, FloatElement, Result, add, gelu, relu, sigmoid, sum, tanh};

pub fn run<T: FloatElement>(options: Matmul<'_, T>, rule: Rule) -> Result<Tensor<T>> {
    let Matmul { factors, transposed, bias, activation, residual, .. } = options;
    let inputs = factors.map(|it| rule.input(it));
    let [bias_input, residual_input] = [bias, residual].map(|term| term.map(|it| rule.input(it)));
    if !inputs.iter().chain(&bias_input).chain(&residual_input).any(|it| it.is_wanted()) {
        return rule.forward(|| options.compute());
    }
    // The slope of an activation depends on its input, so that must be stored.
    if let Some(activation) = activation {
        options.problem()?;
        let sums = Matmul { activation: None, residual: None, ..options }.run()?;
        let activated = match activation {
            Activation::Relu => relu(&sums),
            Activation::Gelu => gelu(&sums),
            Activation::Sigmoid => sigmoid(&sums),
            Activation::Tanh => tanh(&sums),
        }?;
        return if let Some(residual) = residual {
            add(&activated, residual)
        } else {
            Ok(activated)
        };
    }
    let result = rule.forward(|| options.compute())?;
    let others = [0, 1].map(|side| inputs[side].is_wanted().then(|| rule.keep(factors[1 - side])));
    let shapes = Shapes::new(factors.map(Tensor::shape), transposed);
    rule.backward(&result, move |pass, gradient| {
        for (side, other) in others.iter().enumerate() {
            let Some(other) = other else { continue };
            pass.add(&inputs[side], || shapes.gradient(side, &other.tensor()?, gradient))?;
        }
        if let Some(bias) = &bias_input {
            let columns = count(bias.shape());
            pass.add(bias, || {
                sum(&gradient.reshape([gradient.len() / columns.max(1), columns])?, 0)
            })?;
        }
        residual_input.iter().try_for_each(|it| pass.add(it, || gradient.reshape(gradient.shape())))
    });
    Ok(result)
}

/// The factors and the result, each with two axes or more.
struct Shapes {
    factors: [Vec<usize>; 2],
    transposed: [bool; 2],
    result: Vec<usize>,
}

impl Shapes {
    /// They are known to fit.
    fn new(shapes: [&[usize]; 2], transposed: [bool; 2]) -> Self {
        let transposed = [0, 1].map(|side| transposed[side] && shapes[side].len() > 1);
        let [mut a, mut b] = [0, 1].map(|side| match shapes[side] {
            &[k] if side == 0 => vec![1, k],
            &[k] => vec![k, 1],
            matrices => matrices.to_vec(),
        });
        let ([a_rank, b_rank], is_shared) = ([a.len(), b.len()], count(&b[..b.len() - 2]) == 1);
        // A stack of rows against one matrix is one product, whose sum over `k` also runs over the stack.
        if is_shared && !transposed[0] {
            (a, b) = (vec![count(&a[..a_rank - 1]), a[a_rank - 1]], b[b_rank - 2..].to_vec());
        }
        let ((a_batch, a_matrix), (b_batch, b_matrix)) =
            (a.split_at(a.len() - 2), b.split_at(b.len() - 2));
        let sizes = [a_matrix[usize::from(transposed[0])], b_matrix[usize::from(!transposed[1])]];
        let result = [&broadcast(a_batch, b_batch).unwrap_or_default()[..], &sizes].concat();
        Self { factors: [a, b], transposed, result }
    }

    fn gradient<T: FloatElement>(
        &self,
        side: usize,
        other: &Tensor<T>,
        gradient: &Tensor<T>,
    ) -> Result<Tensor<T>> {
        let (other, gradient) =
            (other.reshape(&self.factors[1 - side][..])?, gradient.reshape(&self.result[..])?);
        let [own_is_transposed, other_is_transposed] =
            [side, 1 - side].map(|it| self.transposed[it]);
        let turns_other = other_is_transposed == own_is_transposed;
        let product = match (side == 0) != own_is_transposed {
            true => Matmul {
                transposed: [own_is_transposed, turns_other],
                ..Matmul::new(&gradient, &other)
            },
            false => Matmul {
                transposed: [turns_other, own_is_transposed],
                ..Matmul::new(&other, &gradient)
            },
        };
        unbroadcast(product.run()?, &self.factors[side])
    }
}

/// The gradient of a tensor of this shape, from that of a stretched copy.
fn unbroadcast<T: Element>(mut gradient: Tensor<T>, shape: &[usize]) -> Result<Tensor<T>> {
    let mut sizes = gradient.shape().to_vec();
    let own = [&vec![1; sizes.len() - shape.len()], shape].concat();
    for axis in 0..sizes.len() {
        if own[axis] != sizes[axis] && gradient.len() != count(shape) {
            let Around { outer, len, inner } = Around::axis(&sizes, axis);
            (gradient, sizes[axis]) = (sum(&gradient.reshape([outer, len, inner])?, 1)?, 1);
        }
    }
    Ok(gradient)
}
