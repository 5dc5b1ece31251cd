//! The values that a float can have: enough to tell that it is no NaN, or fits an integer.
//!
//! A driver may fuse and regroup arithmetic, so each bound has a wide margin, and none is ever used
//! to bound an integer.

use crate::{BinaryOp, Method};

/// Below this, no regrouping of a few operations overflows an `f32`.
const MODERATE: f64 = 1e12;
/// The error allowed to each operation, as a fraction of its largest operand or result.
const MARGIN: f64 = 1e-3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct FloatRange {
    /// Neither bound says anything of a NaN.
    pub min: f64,
    pub max: f64,
    pub may_be_nan: bool,
}

impl FloatRange {
    pub const ANY: Self = Self { min: f64::NEG_INFINITY, max: f64::INFINITY, may_be_nan: true };

    pub fn exactly(value: f64) -> Self {
        if value.is_nan() { Self::ANY } else { Self { min: value, max: value, may_be_nan: false } }
    }

    /// The result of an inexact operation, whose exact results lie among `values`.
    pub fn around(values: &[f64], largest_operand: f64) -> Self {
        let exact =
            values.iter().map(|&it| Self::exactly(it)).reduce(Self::union).unwrap_or(Self::ANY);
        let margin = MARGIN * exact.magnitude().max(largest_operand);
        let range = Self { min: exact.min - margin, max: exact.max + margin, ..exact };
        if range.is_moderate() { range } else { Self::ANY }
    }

    pub fn magnitude(self) -> f64 {
        self.max.max(-self.min)
    }

    pub fn is_moderate(self) -> bool {
        !self.may_be_nan && self.magnitude() < MODERATE
    }

    pub fn union(self, other: Self) -> Self {
        let may_be_nan = self.may_be_nan || other.may_be_nan;
        Self { min: self.min.min(other.min), max: self.max.max(other.max), may_be_nan }
    }

    pub fn negated(self) -> Self {
        Self { min: -self.max, max: -self.min, ..self }
    }

    pub fn binary(self, op: BinaryOp, other: Self) -> Self {
        let (a, b) = (self, other);
        let corners = |combine: fn(f64, f64) -> f64| {
            [
                combine(a.min, b.min),
                combine(a.min, b.max),
                combine(a.max, b.min),
                combine(a.max, b.max),
            ]
        };
        let largest = a.magnitude().max(b.magnitude());
        match op {
            _ if !a.is_moderate() || !b.is_moderate() => Self::ANY,
            BinaryOp::Add => Self::around(&corners(|x, y| x + y), largest),
            BinaryOp::Sub => Self::around(&corners(|x, y| x - y), largest),
            BinaryOp::Mul => Self::around(&corners(|x, y| x * y), 0.0),
            BinaryOp::Div if b.min.max(-b.max) > 1.0 / MODERATE => {
                Self::around(&corners(|x, y| x / y), 0.0)
            }
            _ => Self::ANY,
        }
    }

    /// Rust's `min`, which gives the other operand for a NaN.
    fn least(self, other: Self) -> Self {
        let either = self.union(other);
        let bound = |it: Self| if it.may_be_nan { either.max } else { it.max };
        let may_be_nan = self.may_be_nan && other.may_be_nan;
        Self { min: either.min, max: bound(self).min(bound(other)), may_be_nan }
    }

    fn greatest(self, other: Self) -> Self {
        self.negated().least(other.negated()).negated()
    }

    pub fn method(method: Method, operands: &[Self]) -> Self {
        use Method::*;
        match (method, operands) {
            (min, &[a, b]) => a.least(b),
            (max, &[a, b]) => a.greatest(b),
            (fast_min, &[a, b]) if !a.union(b).may_be_nan => a.least(b),
            (fast_max, &[a, b]) if !a.union(b).may_be_nan => a.greatest(b),
            (clamp, &[a, low, high]) if !low.union(high).may_be_nan => {
                Self { may_be_nan: a.may_be_nan, ..a.greatest(low).least(high) }
            }
            (abs, &[a]) => Self { min: 0.0, max: a.magnitude(), ..a },
            (floor | ceil | round | round_ties_even | trunc, &[a]) => {
                Self { min: a.min - 1.0, max: a.max + 1.0, ..a }
            }
            (fract | sin | cos | tanh, &[a]) if a.is_moderate() => Self::around(&[-1.0, 1.0], 1.0),
            (sqrt, &[a]) if a.is_moderate() && a.min >= 0.0 => {
                Self::around(&[0.0, a.max.sqrt()], 0.0)
            }
            _ => Self::ANY,
        }
    }
}
