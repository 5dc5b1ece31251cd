//! Mean squared error, and its gradient.

use std::marker::PhantomData;

use wgweave::builder::Expr;
use wgweave::gradient::Rule;
use wgweave::prelude::*;

use crate::buffer::Buffer;
use crate::fused::Given;
use crate::gradient::is_recording;
use crate::reduce::fold::{Fold, Mean, Observer};
use crate::shape::{Around, output};
use crate::{Error, FloatElement, Fused, Operand, Over, Result, Sum, full, reduce};

/// The mean of `(prediction - target)²`, as a tensor with no axes. The two have one shape.
pub fn mse_loss<T: FloatElement>(prediction: &Tensor<T>, target: &Tensor<T>) -> Result<Tensor<T>> {
    let given = pair("mse_loss", prediction, target)?;
    let squares = Fused::<(T, T), f32>::shared("squared_error", |_, (prediction, target)| {
        let error = prediction.cast::<f32>() - target.cast::<f32>();
        error * error
    })?;
    let forward =
        || reduce::run::<Mean<f32, T>>(squares.source("mse_loss", given)?, Over::All, Some(T::NAN));
    let Some(rule) = Rule::begin() else { return forward() };
    let (inputs, loss) = ([prediction, target].map(|it| rule.input(it)), rule.forward(forward)?);
    let kept = [prediction, target].map(|it| rule.keep(it));
    rule.backward(&loss, move |pass, upstream| {
        let both = [kept[0].tensor()?, kept[1].tensor()?];
        (0..2).try_for_each(|own| {
            pass.add(&inputs[own], || mse_backward(&both[own], &both[1 - own], upstream))
        })
    });
    Ok(loss)
}

/// The gradient of [`mse_loss`] by the prediction: `2 * upstream * (prediction - target) / len`.
/// `upstream` is the gradient by the loss: a number, or a tensor of one.
pub fn mse_backward<T: FloatElement>(
    prediction: &Tensor<T>,
    target: &Tensor<T>,
    upstream: impl Operand<T>,
) -> Result<Tensor<T>> {
    let given = with_upstream("mse_backward", prediction, target, upstream.given())?;
    let fused = Fused::<(T, T, T, f32), T>::shared("mse_backward", |_, inputs| errors(inputs).1)?;
    Ok(fused.source("mse_backward", given)?.collect()?.reshape(prediction.shape())?)
}

/// [`mse_loss`] and [`mse_backward`], in one pass over the inputs.
pub fn mse_loss_and_gradient<T: FloatElement>(
    prediction: &Tensor<T>,
    target: &Tensor<T>,
    upstream: impl Operand<T>,
) -> Result<(Tensor<T>, Tensor<T>)> {
    const NAME: &str = "mse_loss_and_gradient";
    if is_recording() {
        return Ok((mse_loss(prediction, target)?, mse_backward(prediction, target, upstream)?));
    }
    let given = with_upstream(NAME, prediction, target, upstream.given())?;
    let fused = Fused::<(T, T, T, f32), (f32, T)>::shared(NAME, |b, it| b.join(errors(it)))?;
    let source = fused.source(NAME, given)?;
    // SAFETY: the first pass of the fold shows every element to its observer, which stores it.
    let mut gradient = unsafe { output(source.device, prediction.shape()) }?;
    let loss = match prediction.len() {
        0 => full(source.device, [], T::NAN)?,
        len => {
            let args = named! { "gradient" => &mut gradient };
            reduce::pass::fold::<WithGradient<T>>(source, Around::rows(1, len), &[], args)?
        }
    };
    Ok((loss, gradient))
}

/// One element's error and gradient.
fn errors<T: FloatElement>(
    (prediction, target, upstream, scale): (Expr<T>, Expr<T>, Expr<T>, Expr<f32>),
) -> (Expr<f32>, Expr<T>) {
    let error = prediction.cast::<f32>() - target.cast::<f32>();
    (error, (error * (scale * upstream.cast::<f32>())).cast())
}

fn pair<'a, T>(
    name: &str,
    prediction: &'a Tensor<T>,
    target: &'a Tensor<T>,
) -> Result<Vec<Given<'a>>> {
    // Broadcasting [n, 1] against [n] would give a loss that looks right.
    if prediction.shape() != target.shape() {
        let rule = "the prediction and the target must have one shape; `reshape` one of them";
        return Err(Error::shapes(name, prediction.shape(), target.shape(), rule));
    }
    Ok(vec![Given::tensor(prediction), Given::tensor(target)])
}

fn with_upstream<'a, T>(
    name: &str,
    prediction: &'a Tensor<T>,
    target: &'a Tensor<T>,
    upstream: Given<'a>,
) -> Result<Vec<Given<'a>>> {
    let mut given = pair(name, prediction, target)?;
    if let Some((_, shape)) = upstream.tensor.filter(|(_, it)| it.iter().any(|&size| size != 1)) {
        let rule = "the upstream gradient is that of the loss, so it must have one element";
        return Err(Error::shapes(name, prediction.shape(), shape, rule));
    }
    given.extend([upstream, Given::value((2.0 / prediction.len() as f64) as f32)]);
    Ok(given)
}

/// The mean of the squared errors, which stores the gradients as they pass.
struct WithGradient<T>(PhantomData<T>);

impl<T: FloatElement> Fold for WithGradient<T> {
    type Input = (f32, T);
    type Partial = f32;
    type Output = T;
    type Operator = Sum;
    const OBSERVED: usize = 1;

    fn lift(_: &KernelBuilder, errors: Expr<(f32, T)>, _: Expr<usize>) -> Expr<f32> {
        let (error, _) = errors.split();
        error * error
    }

    fn finish(total: Expr<f32>, count: Expr<f32>) -> Expr<T> {
        (total / count).cast()
    }

    fn observer(b: &KernelBuilder, width: usize) -> Option<Observer<'_, (f32, T)>> {
        let gradient = Buffer::output(b, "gradient", width);
        Some(Box::new(move |pack, errors| {
            gradient.store(pack, &Vec::from_iter(errors.iter().map(|it| it.split().1)));
        }))
    }
}
