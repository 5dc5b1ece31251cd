//! What the backward rules share. An operation with no rule is differentiated as any kernel is.

use wgweave::gradient::Rule;
use wgweave::prelude::*;

use crate::Result;

/// An operation of one tensor. If that has a gradient, `rule` is shown the result, keeps what it
/// needs, and gives the function from the result's gradient to that of `x`.
pub fn with_rule<T: KernelValue, Backward>(
    x: &Tensor<T>,
    forward: impl FnOnce() -> Result<Tensor<T>>,
    rule: impl FnOnce(&Rule, &Tensor<T>) -> Backward,
) -> Result<Tensor<T>>
where
    Backward: Fn(&Tensor<T>) -> Result<Tensor<T>> + Send + Sync + 'static,
{
    let Some(own) = Rule::begin() else { return forward() };
    let (input, result) = (own.input(x), own.forward(forward)?);
    if input.is_wanted() {
        let backward = rule(&own, &result);
        own.backward(&result, move |pass, gradient| pass.add(&input, || backward(gradient)));
    }
    Ok(result)
}

/// Work whose new tensors have no gradient, so that a tape need not look at its kernels.
pub fn constant<R>(work: impl FnOnce() -> R) -> R {
    match Rule::begin() {
        Some(rule) => rule.forward(work),
        None => work(),
    }
}

pub fn is_recording() -> bool {
    Rule::begin().is_some()
}
