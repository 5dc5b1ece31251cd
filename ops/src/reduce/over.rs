//! The axes that a reduction runs over.

use std::fmt;

use crate::shape::axis_of;
use crate::{Error, Result};

/// What a reduction runs over. A number converts to an `Axis` and an array to `Axes`, so
/// `sum(&x, -1)` adds up rows, and `mean(&images, [0, 2, 3])` gives the mean of each channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Over {
    /// Every element. The result has one element, and no axes.
    All,
    /// One axis, which the result lacks.
    Axis(isize),
    /// One axis, which the result keeps with a size of 1, so that it broadcasts against the input.
    KeptAxis(isize),
    /// Several axes, which the result lacks. Their elements count in row-major order, however the
    /// axes are listed.
    Axes(Axes),
    /// Several axes, which the result keeps with a size of 1: `Over::KeptAxes([0, 2].into())`.
    KeptAxes(Axes),
}

const MAX_AXES: usize = 8;

/// One to eight different axes, made from an array or a slice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Axes {
    /// How many were given, which may be more than are held.
    count: usize,
    axes: [isize; MAX_AXES],
}

impl Axes {
    fn held(&self) -> &[isize] {
        &self.axes[..self.count.min(MAX_AXES)]
    }
}

impl fmt::Debug for Axes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.held().fmt(f)
    }
}

impl From<&[isize]> for Axes {
    fn from(axes: &[isize]) -> Self {
        Self { count: axes.len(), axes: std::array::from_fn(|k| *axes.get(k).unwrap_or(&0)) }
    }
}

impl<const N: usize> From<[isize; N]> for Axes {
    fn from(axes: [isize; N]) -> Self {
        axes.as_slice().into()
    }
}

impl From<isize> for Over {
    fn from(axis: isize) -> Self {
        Self::Axis(axis)
    }
}

impl From<&[isize]> for Over {
    fn from(axes: &[isize]) -> Self {
        Self::Axes(axes.into())
    }
}

impl<const N: usize> From<[isize; N]> for Over {
    fn from(axes: [isize; N]) -> Self {
        Self::Axes(axes.into())
    }
}

impl Over {
    /// For each axis of `shape`, whether it is reduced.
    pub(super) fn marks(self, name: &str, shape: &[usize]) -> Result<Vec<bool>> {
        let axes = match self {
            Self::All => return Ok(vec![true; shape.len()]),
            Self::Axis(axis) | Self::KeptAxis(axis) => [axis].into(),
            Self::Axes(axes) | Self::KeptAxes(axes) => axes,
        };
        if !(1..=MAX_AXES).contains(&axes.count) {
            let rule = format!("give from 1 to {MAX_AXES}, or `Over::All`");
            return Err(Error::argument(name, &format!("a list of {} axes", axes.count), &rule));
        }
        let mut marks = vec![false; shape.len().max(1)];
        for &axis in axes.held() {
            let axis = axis_of(name, shape, axis)?;
            if std::mem::replace(&mut marks[axis], true) {
                let rule = format!("the list {axes:?} names axis {axis} twice");
                return Err(Error::shape(name, shape, &rule));
            }
        }
        marks.truncate(shape.len());
        Ok(marks)
    }

    /// The shape of the result, given the [`marks`](Self::marks).
    pub(super) fn result(self, shape: &[usize], marks: &[bool]) -> Vec<usize> {
        let reduced = matches!(self, Self::KeptAxis(_) | Self::KeptAxes(_)).then_some(1);
        let sizes = shape.iter().zip(marks);
        sizes
            .filter_map(|(&size, &is_reduced)| if is_reduced { reduced } else { Some(size) })
            .collect()
    }

    /// The same axes, with a result that broadcasts against the input.
    pub(super) fn kept(self) -> Self {
        match self {
            Self::Axis(axis) => Self::KeptAxis(axis),
            Self::Axes(axes) => Self::KeptAxes(axes),
            other => other,
        }
    }
}
