//! How two values become one.

use wgweave::prelude::*;

/// An associative way to combine two values, for [`reduce`](crate::reduce()) and
/// [`scan`](crate::scan()). The values may be of any type that a tensor holds.
///
/// ```
/// use wgweave::prelude::*;
/// use wgweave_ops::{self as ops, Operator, Over};
///
/// struct AnyBit;
///
/// #[function]
/// impl Operator<u32> for AnyBit {
///     fn identity() -> u32 {
///         0
///     }
///
///     fn combine(left: u32, right: u32) -> u32 {
///         left | right
///     }
/// }
///
/// let flags = Device::auto()?.tensor(&[1, 4, 5])?;
/// assert_eq!(ops::reduce(&flags, AnyBit, Over::All)?.to_vec()?, [5]);
/// # Ok::<(), ops::Error>(())
/// ```
#[function]
pub trait Operator<T: KernelValue>: 'static {
    /// Whether `combine` may be given its values the other way round, which is faster.
    const COMMUTES: bool = false;

    /// The value that changes no other.
    fn identity() -> T;

    /// `left` comes from earlier elements than `right`.
    fn combine(left: T, right: T) -> T;
}

/// Adds, in the elements' own type. For `f16`, [`sum`](crate::sum) is more accurate.
#[derive(Clone, Copy, Debug)]
pub struct Sum;

#[function]
impl<T: Numeric> Operator<T> for Sum {
    const COMMUTES: bool = true;

    fn identity() -> T {
        T::ZERO
    }

    fn combine(left: T, right: T) -> T {
        left + right
    }
}

/// Multiplies.
#[derive(Clone, Copy, Debug)]
pub struct Product;

#[function]
impl<T: Numeric> Operator<T> for Product {
    const COMMUTES: bool = true;

    fn identity() -> T {
        T::ONE
    }

    fn combine(left: T, right: T) -> T {
        left * right
    }
}

/// Keeps the lesser, or a NaN.
#[derive(Clone, Copy, Debug)]
pub struct Min;

#[function]
impl<T: Numeric> Operator<T> for Min {
    const COMMUTES: bool = true;

    fn identity() -> T {
        T::from_f32(f32::INFINITY)
    }

    fn combine(left: T, right: T) -> T {
        if (left < right) | left.to_f32().is_nan() { left } else { right }
    }
}

/// Keeps the greater, or a NaN.
#[derive(Clone, Copy, Debug)]
pub struct Max;

#[function]
impl<T: Numeric> Operator<T> for Max {
    const COMMUTES: bool = true;

    fn identity() -> T {
        T::from_f32(f32::NEG_INFINITY)
    }

    fn combine(left: T, right: T) -> T {
        if (left > right) | left.to_f32().is_nan() { left } else { right }
    }
}

/// Of values with their positions, keeps the first NaN, or else the first greatest or least.
pub struct First<const GREATEST: bool>;

#[function]
impl<T: Numeric, const GREATEST: bool> Operator<(T, u32)> for First<GREATEST> {
    const COMMUTES: bool = true;

    fn identity() -> (T, u32) {
        (T::from_f32(if GREATEST { f32::NEG_INFINITY } else { f32::INFINITY }), u32::MAX)
    }

    fn combine(left: (T, u32), right: (T, u32)) -> (T, u32) {
        let (left_is_nan, right_is_nan) = (left.0.to_f32().is_nan(), right.0.to_f32().is_nan());
        let is_beyond = if GREATEST { left.0 > right.0 } else { left.0 < right.0 };
        let is_tie = (left.0 == right.0) | (left_is_nan & right_is_nan);
        let wins = if is_tie { left.1 < right.1 } else { is_beyond | left_is_nan };
        if wins { left } else { right }
    }
}
