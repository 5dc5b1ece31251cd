//! The sizes of a tensor's axes.

use std::fmt;

use smallvec::SmallVec;

/// The sizes of a tensor's axes, outermost first. Made from a length, or from sizes such as
/// `[2, 3]`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Shape(SmallVec<[usize; 4]>);

impl Shape {
    /// In [`Tensor::reshape`](crate::Tensor::reshape), the size that the others leave: NumPy's −1.
    // Not `usize::MAX`, which an empty tensor can have from a product that saturated.
    pub const INFER: usize = usize::MAX - 1;

    /// The size of each axis.
    pub fn sizes(&self) -> &[usize] {
        &self.0
    }

    /// Saturates, so that an overflowing shape is too large and never wraps to a small one.
    pub(crate) fn element_count(&self) -> u128 {
        self.0.iter().fold(1, |count: u128, &size| count.saturating_mul(size as u128))
    }
}

impl From<usize> for Shape {
    fn from(len: usize) -> Self {
        [len].into()
    }
}

impl<const N: usize> From<[usize; N]> for Shape {
    fn from(sizes: [usize; N]) -> Self {
        sizes.as_slice().into()
    }
}

impl From<&[usize]> for Shape {
    fn from(sizes: &[usize]) -> Self {
        Self(sizes.into())
    }
}

impl From<Vec<usize>> for Shape {
    fn from(sizes: Vec<usize>) -> Self {
        Self(sizes.into())
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[")?;
        for (axis, &size) in self.sizes().iter().enumerate() {
            let size: &dyn fmt::Display = if size == Self::INFER { &"INFER" } else { &size };
            write!(f, "{}{size}", if axis == 0 { "" } else { ", " })?;
        }
        f.write_str("]")
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
