//! The values that an integer or a `bool` can have, and how operations change them.

use crate::{BinaryOp, Method, ScalarType};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub min: i128,
    pub max: i128,
    /// So many of its lowest bits are zero.
    pub zeros: u32,
}

impl Interval {
    pub fn of_type(ty: ScalarType) -> Self {
        let (min, max) = if ty == ScalarType::Bool { (0, 1) } else { ty.limits() };
        Self::between(min, max)
    }

    pub fn between(min: i128, max: i128) -> Self {
        Self { min, max, zeros: 0 }
    }

    pub fn exactly(value: i128) -> Self {
        Self { min: value, max: value, zeros: value.trailing_zeros().min(64) }
    }

    pub fn value(self) -> Option<i128> {
        (self.min == self.max).then_some(self.min)
    }

    /// The smallest that holds both.
    pub fn union(self, other: Self) -> Self {
        let (min, max) = (self.min.min(other.min), self.max.max(other.max));
        Self { min, max, zeros: self.zeros.min(other.zeros) }
    }

    /// Its part between two bounds. If it has none, the code cannot be reached, and it stays.
    pub fn within(self, min: i128, max: i128) -> Self {
        let (min, max) = (self.min.max(min), self.max.min(max));
        if min <= max { Self { min, max, ..self } } else { self }
    }

    pub fn fits(self, ty: ScalarType) -> bool {
        let all = Self::of_type(ty);
        all.min <= self.min && self.max <= all.max
    }

    /// `self as ty`. What may wrap may be anything, with the same low bits.
    pub fn wrapped(self, ty: ScalarType) -> Self {
        if self.fits(ty) { self } else { Self { zeros: self.zeros, ..Self::of_type(ty) } }
    }

    /// The outcome of a comparison, if all values give the same one.
    pub fn compare(self, op: BinaryOp, other: Self) -> Option<bool> {
        let always = |op| match op {
            BinaryOp::Lt => self.max < other.min,
            BinaryOp::Le => self.max <= other.min,
            BinaryOp::Gt => self.min > other.max,
            BinaryOp::Ge => self.min >= other.max,
            BinaryOp::Eq => self.value().is_some() && self.value() == other.value(),
            _ => self.max < other.min || self.min > other.max,
        };
        if always(op.negated()?) { Some(false) } else { always(op).then_some(true) }
    }

    /// `self op other`, where the left side is a `ty`.
    pub fn binary(self, op: BinaryOp, other: Self, ty: ScalarType) -> Self {
        self.unwrapped(op, other).map_or(Self::of_type(ty), |exact| exact.wrapped(ty))
    }

    /// The result in integers of any size, if anything is known of it.
    pub fn unwrapped(self, op: BinaryOp, other: Self) -> Option<Self> {
        use BinaryOp::*;
        let (a, b) = (self, other);
        let (common, are_positive) = (a.zeros.min(b.zeros), a.min >= 0 && b.min >= 0);
        let corners = |combine: fn(i128, i128) -> i128| {
            let all = [(a.min, b.min), (a.min, b.max), (a.max, b.min), (a.max, b.max)];
            let all = all.map(|(x, y)| combine(x, y));
            (all.into_iter().fold(i128::MAX, i128::min), all.into_iter().fold(i128::MIN, i128::max))
        };
        // No shift has a larger count, though one that was moved out of its condition may seem to.
        let shifts = b.min >= 0 && b.max < 32;
        let ((min, max), zeros) = match op {
            Add => ((a.min + b.min, a.max + b.max), common),
            Sub => ((a.min - b.max, a.max - b.min), common),
            Mul => (corners(i128::saturating_mul), (a.zeros + b.zeros).min(64)),
            Div if b.min > 0 => (corners(|x, y| x / y), 0),
            Div if are_positive => ((0, a.max), 0),
            Rem => {
                let largest = (b.max.max(-b.min) - 1).max(0);
                ((a.min.clamp(-largest, 0), a.max.clamp(0, largest)), common)
            }
            BitAnd => {
                let max = [a, b].into_iter().filter(|it| it.min >= 0).map(|it| it.max).min()?;
                ((0, max), a.zeros.max(b.zeros))
            }
            BitOr | BitXor if are_positive => {
                let min = if op == BitOr { a.min.max(b.min) } else { 0 };
                ((min, (a.max.max(b.max) as u128 + 1).next_power_of_two() as i128 - 1), common)
            }
            Shl if shifts => (corners(|x, y| x << y), (a.zeros + b.min as u32).min(64)),
            Shr if shifts || b.value().is_some_and(|count| (0..64).contains(&count)) => {
                (corners(|x, y| x >> y), 0)
            }
            Shr if a.min >= 0 => ((0, a.max), 0),
            Div | BitOr | BitXor | Shl | Shr => return None,
            Eq | Ne | Lt | Le | Gt | Ge => {
                return Some(
                    a.compare(op, b).map_or(Self::between(0, 1), |it| Self::exactly(it.into())),
                );
            }
        };
        Some(Self { min, max, zeros })
    }

    /// The result of a method whose receiver is a `ty`, if anything is known of it.
    pub fn method(method: Method, operands: &[Self], ty: ScalarType) -> Option<Self> {
        use Method::*;
        let (a, b, all) = (operands[0], *operands.last()?, Self::of_type(ty));
        let pairwise = |pick: fn(i128, i128) -> i128, a: Self, b: Self| Self {
            min: pick(a.min, b.min),
            max: pick(a.max, b.max),
            zeros: a.zeros.min(b.zeros),
        };
        let saturated = |it: Self| {
            Self::between(it.min.clamp(all.min, all.max), it.max.clamp(all.min, all.max))
        };
        Some(match method {
            min => pairwise(i128::min, a, b),
            max => pairwise(i128::max, a, b),
            clamp => pairwise(i128::min, pairwise(i128::max, a, operands[1]), b),
            abs if a.min > all.min => Self::between(0, a.max.max(-a.min)),
            unsigned_abs => Self::between(0, a.max.max(-a.min)),
            saturating_add => saturated(a.unwrapped(BinaryOp::Add, b)?),
            saturating_sub => saturated(a.unwrapped(BinaryOp::Sub, b)?),
            rem_euclid if b.min > 0 => Self::between(0, b.max - 1),
            div_ceil if b.min > 0 => Self::between(0, (a.max + b.min - 1) / b.min),
            count_ones | count_zeros | leading_zeros | leading_ones | trailing_zeros
            | trailing_ones => Self::between(0, ty.bits().into()),
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Literal;
    use BinaryOp::*;

    /// Intervals around the edges of a type, each with the values in it to try.
    fn samples(ty: ScalarType) -> Vec<(Interval, Vec<i128>)> {
        let (least, most) = ty.limits();
        let mut edges =
            vec![least, least + 1, -8, -1, 0, 1, 2, 12, 31, 40, most / 2 + 1, most - 1, most];
        edges.retain(|edge| (least..=most).contains(edge));
        edges.sort_unstable();
        let spans =
            (0..edges.len()).flat_map(|start| (start..edges.len()).map(move |end| (start, end)));
        let sample = |(start, end): (usize, usize)| {
            let values = edges[start..=end].to_vec();
            (
                values.iter().map(|&it| Interval::exactly(it)).reduce(Interval::union).unwrap(),
                values,
            )
        };
        spans.map(sample).collect()
    }

    fn holds(interval: Interval, value: Literal) -> bool {
        let value = value.widened();
        (interval.min..=interval.max).contains(&value)
            && value.trailing_zeros() >= interval.zeros.min(32)
    }

    #[test]
    fn every_result_lies_in_its_interval() {
        for ty in [ScalarType::I32, ScalarType::U32, ScalarType::I64, ScalarType::U64] {
            let samples = samples(ty);
            for ((a, xs), (b, ys)) in
                samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b)))
            {
                let literals = |values: &[i128]| {
                    [0, values.len() / 2, values.len() - 1]
                        .map(|at| Literal::from_integer(values[at], ty))
                };
                for (x, y) in literals(xs).into_iter().flat_map(|x| literals(ys).map(|y| (x, y))) {
                    for op in [Add, Sub, Mul, Div, Rem, BitAnd, BitOr, BitXor, Shl, Shr, Eq, Lt, Le]
                    {
                        let found = a.binary(op, *b, ty);
                        let is_defined = !op.is_shift() || b.min >= 0 && b.max < ty.bits().into();
                        assert!(
                            !is_defined || holds(found, x.binary(op, y)),
                            "{x:?} {op:?} {y:?}: {found:?}"
                        );
                    }
                    for method in [
                        Method::min,
                        Method::max,
                        Method::saturating_add,
                        Method::saturating_sub,
                        Method::rem_euclid,
                    ] {
                        let found = Interval::method(method, &[*a, *b], ty)
                            .unwrap_or(Interval::of_type(ty));
                        assert!(
                            holds(found, Literal::method(method, &[x, y], ty).unwrap()),
                            "{x:?} {method:?} {y:?}"
                        );
                    }
                }
            }
        }
    }
}
