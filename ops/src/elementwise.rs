//! One step on each element. Operands broadcast, and any but one may be a plain value.

use wgweave::Shape;
use wgweave::prelude::*;

use crate::fused::Given;
use crate::{Element, FloatElement, Fused, Max, Min, Operand, Operator, Result, functions};

#[function(gradient = extreme_gradient)]
fn extreme<T: Numeric, O: Operator<T>>(x: T, y: T) -> T {
    O::combine(x, y)
}

/// Two that tie share the gradient, as in PyTorch.
#[function]
fn extreme_gradient<T: Numeric, O: Operator<T>>(x: T, y: T, gradient: T) -> (T, T) {
    let (result, share) =
        (O::combine(x, y), if x == y { gradient / (T::ONE + T::ONE) } else { gradient });
    (if x == result { share } else { T::ZERO }, if y == result { share } else { T::ZERO })
}

macro_rules! binary {
    ($($(#[$doc:meta])* $name:ident: $bound:ident -> $out:ty = $steps:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name<T: $bound>(x: impl Operand<T>, y: impl Operand<T>) -> Result<Tensor<$out>> {
            Fused::<(T, T), $out>::shared(stringify!($name), $steps)?.apply((x, y))
        }
    )*};
}

binary! {
    /// `x + y`
    ///
    /// ```
    /// # use wgweave_ops as ops;
    /// # let device = wgweave::Device::auto()?;
    /// let rows = device.tensor_with_shape([2, 2], &[1, 2, 3, 4])?;
    /// assert_eq!(ops::add(&rows, &device.tensor(&[10, 20])?)?.to_vec()?, [11, 22, 13, 24]);
    /// assert_eq!(ops::add(&rows, 1)?.to_vec()?, [2, 3, 4, 5]);
    /// # Ok::<(), ops::Error>(())
    /// ```
    add: Element -> T = |_, (x, y)| x + y;
    /// `x - y`
    sub: Element -> T = |_, (x, y)| x - y;
    /// `x * y`
    mul: Element -> T = |_, (x, y)| x * y;
    /// `x / y`. Integers round towards zero, and give `x` where `y` is zero.
    div: Element -> T = |_, (x, y)| x / y;
    /// `x` to the power of `y`.
    pow: FloatElement -> T = |_, (x, y)| x.powf(y);
    /// The lesser of `x` and `y`, or NaN if either is.
    minimum: Element -> T = |b, (x, y)| expr!(b, |x, y| extreme::<T, Min>(x, y));
    /// The greater of `x` and `y`, or NaN if either is.
    maximum: Element -> T = |b, (x, y)| expr!(b, |x, y| extreme::<T, Max>(x, y));
    /// `x == y`
    equal: Element -> bool = |_, (x, y)| x.eq(y);
    /// `x < y`
    less: Element -> bool = |_, (x, y)| x.lt(y);
    /// `x > y`
    greater: Element -> bool = |_, (x, y)| x.gt(y);
}

macro_rules! unary {
    ($($(#[$doc:meta])* $name:ident: $bound:ident $(+ $also:ident)? = $steps:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name<T: $bound $(+ $also)?>(x: &Tensor<T>) -> Result<Tensor<T>> {
            Fused::<(T,), T>::shared(stringify!($name), $steps)?.apply(x)
        }
    )*};
}

unary! {
    /// `-x`
    neg: Element + Signed = |_, (x,)| -x;
    /// `x.abs()`
    abs: Element + Signed = |_, (x,)| x.abs();
    /// `x.sqrt()`
    sqrt: FloatElement = |_, (x,)| x.sqrt();
    /// `x.exp()`
    exp: FloatElement = |_, (x,)| x.exp();
    /// `x.ln()`
    ln: FloatElement = |_, (x,)| x.ln();
    /// `x.sin()`
    sin: FloatElement = |_, (x,)| x.sin();
    /// `x.cos()`
    cos: FloatElement = |_, (x,)| x.cos();
    /// `x.tanh()`
    tanh: FloatElement = |_, (x,)| x.tanh();
    /// [`functions::relu`](fn@functions::relu) of each element.
    relu: Element = |b, (x,)| expr!(b, |x| functions::relu(x));
    /// [`functions::sigmoid`](fn@functions::sigmoid) of each element.
    sigmoid: FloatElement = |b, (x,)| expr!(b, |x| T::from_f32(functions::sigmoid(x.to_f32())));
    /// [`functions::silu`](fn@functions::silu) of each element.
    silu: FloatElement = |b, (x,)| expr!(b, |x| T::from_f32(functions::silu(x.to_f32())));
    /// [`functions::gelu`](fn@functions::gelu) of each element.
    gelu: FloatElement = |b, (x,)| expr!(b, |x| T::from_f32(functions::gelu(x.to_f32())));
}

/// A bound passes on the gradient only if `x` is beyond it, as in PyTorch.
#[function]
fn clamped<T: Numeric>(x: T, low: T, high: T) -> T {
    let raised = if (x >= low) | x.to_f32().is_nan() { x } else { low };
    if (raised <= high) | raised.to_f32().is_nan() { raised } else { high }
}

/// `minimum(maximum(x, low), high)`, in one pass. So it is `high` where `low` is above that, and
/// NaN where any of the three is.
pub fn clamp<T: Element>(
    x: impl Operand<T>,
    low: impl Operand<T>,
    high: impl Operand<T>,
) -> Result<Tensor<T>> {
    let fused = Fused::<(T, T, T), T>::shared("clamp", |b, (x, low, high)| {
        expr!(b, |x, low, high| clamped(x, low, high))
    });
    fused?.apply((x, low, high))
}

/// `x` where `condition` holds, and `y` elsewhere.
pub fn select<T: KernelValue>(
    condition: &Tensor<bool>,
    x: impl Operand<T>,
    y: impl Operand<T>,
) -> Result<Tensor<T>> {
    Fused::<(bool, T, T), T>::shared("select", |b, (holds, x, y)| b.if_value(holds, || x, || y))?
        .apply((condition, x, y))
}

/// `x += factor * y`, in place: a step of gradient descent, with a negative factor.
pub fn add_scaled<T: Element>(
    x: &mut Tensor<T>,
    factor: impl Operand<T>,
    y: impl Operand<T>,
) -> Result<()> {
    let fused = Fused::<(T, T, T), T>::shared("add_scaled", |_, (x, factor, y)| {
        let [x, factor, y] = [x, factor, y].map(|it| it.cast::<T::Wide>());
        (x + factor * y).cast::<T>()
    });
    fused?.update(x, (factor, y))
}

/// Each element `as U`: `cast::<f16>(&x)`. Floats round to the nearest, and saturate as integers.
pub fn cast<U: Numeric>(x: &Tensor<impl wgweave::lang::Scalar>) -> Result<Tensor<U>> {
    fn from<T: wgweave::lang::Scalar, U: Numeric>(x: &Tensor<T>) -> Result<Tensor<U>> {
        Fused::<(T,), U>::shared("cast", |_, (x,)| x.cast::<U>())?.apply(x)
    }
    from(x)
}

/// Sets every element to `value`.
pub fn fill<T: KernelValue>(x: &mut Tensor<T>, value: T) -> Result<()> {
    let (device, shape) = (x.device().clone(), x.shape().to_vec());
    let given = vec![Given::value(value), Given::target(&device, &shape)];
    Fused::<(T,), T>::shared("fill", |_, (value,)| value)?.source("fill", given)?.write_to(x)
}

/// A new tensor whose every element is `value`.
pub fn full<T: KernelValue>(
    device: &Device,
    shape: impl Into<Shape>,
    value: T,
) -> Result<Tensor<T>> {
    let mut tensor = device.zeros(shape)?;
    fill(&mut tensor, value)?;
    Ok(tensor)
}
