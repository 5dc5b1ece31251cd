//! The reductions and the sorts, each for a [`Number`] and again for `f64`.

use wgweave::prelude::*;

use crate::{Number, Order, Over, Result};

macro_rules! for_every_number {
    ($(
        $(#[$doc:meta])*
        $module:ident::$name:ident $(<$value:ident>)? $([+ $bound:ident])? ($($argument:ident: $ty:ty),*) -> $result:ty;
    )*) => {
        $(
            $(#[$doc])*
            pub fn $name<T: Number $(+ $bound)? $(, $value: KernelValue)?>($($argument: $ty),*) -> Result<$result> {
                crate::$module::$name($($argument),*)
            }
        )*

        /// Reductions and sorts of `f64`, where the device has that.
        ///
        /// They stand apart so that `sum(&device.tensor(&[1.0, 2.0])?, 0)` is of `f32`, which every
        /// GPU has. If it took both, Rust would choose `f64`.
        pub mod double {
            use super::{KernelValue, Order, Over, Result, Tensor};

            $(
                #[doc = concat!("[`", stringify!($name), "`](crate::", stringify!($name), "()) of `f64`.")]
                pub fn $name<T: Double $(, $value: KernelValue)?>($($argument: $ty),*) -> Result<$result> {
                    crate::$module::$name($($argument),*)
                }
            )*

            /// `f64`
            pub trait Double: crate::element::AnyNumber + super::Float {}

            impl Double for f64 {}
        }
    };
}

for_every_number! {
    /// The sum, which is zero for no elements. Floats are added as a tree of short runs, `f16` in `f32`.
    reduce::sum(x: &Tensor<T>, over: impl Into<Over>) -> Tensor<T>;

    /// The mean, which is NaN for no elements.
    reduce::mean [+ Float](x: &Tensor<T>, over: impl Into<Over>) -> Tensor<T>;

    /// The least element, or NaN if there is one. It is an error to have none to choose from.
    reduce::min(x: &Tensor<T>, over: impl Into<Over>) -> Tensor<T>;

    /// The greatest element, or NaN if there is one. It is an error to have none to choose from.
    reduce::max(x: &Tensor<T>, over: impl Into<Over>) -> Tensor<T>;

    /// The first position of what [`min`] gives.
    reduce::argmin(x: &Tensor<T>, over: impl Into<Over>) -> Tensor<u32>;

    /// The first position of what [`max`] gives.
    reduce::argmax(x: &Tensor<T>, over: impl Into<Over>) -> Tensor<u32>;

    /// The sum of each element and those before it along an axis.
    reduce::cumsum(x: &Tensor<T>, axis: isize) -> Tensor<T>;

    /// A copy that is sorted along its last axis.
    sort::sort(keys: &Tensor<T>, order: Order) -> Tensor<T>;

    /// For each place along the last axis, the position of the key that sorting puts there. Equal keys
    /// keep their order.
    sort::argsort(keys: &Tensor<T>, order: Order) -> Tensor<u32>;

    /// Sorts keys along the last axis, and gives them with their values, which have the same shape.
    /// Equal keys keep their order. It is fastest for values of `u32`.
    sort::sort_by_key<V>(keys: &Tensor<T>, values: &Tensor<V>, order: Order) -> (Tensor<T>, Tensor<V>);

    /// The first `k` elements that a stable sort along an axis gives, and their positions along it.
    /// [`Order::Descending`] gives the greatest.
    ///
    /// ```
    /// # use wgweave_ops::{self as ops, Order};
    /// # let device = wgweave::Device::auto()?;
    /// let (values, positions) = ops::topk(&device.tensor(&[3, 9, 1, 7])?, 2, -1, Order::Descending)?;
    /// assert_eq!((values.to_vec()?, positions.to_vec()?), (vec![9, 7], vec![1, 3]));
    /// # Ok::<(), ops::Error>(())
    /// ```
    sort::topk(x: &Tensor<T>, k: usize, axis: isize, order: Order) -> (Tensor<T>, Tensor<u32>);
}
