//! How one value differs between lanes, and what arithmetic makes of that.

use crate::BinaryOp;

/// Among which invocations something is the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Uniformity {
    /// All of the launch.
    #[default]
    Uniform,
    /// Those of one subgroup.
    Subgroup,
    /// It can differ from lane to lane.
    Varying,
}

/// How a value differs between lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub uniformity: Uniformity,
    /// Unless this is zero, it is a varying 32-bit integer that grows by this from lane to lane.
    pub stride: u32,
    /// In the first lane, it is a multiple of the number of lanes.
    pub is_aligned: bool,
}

impl From<Uniformity> for Pattern {
    fn from(uniformity: Uniformity) -> Self {
        Self { uniformity, stride: 0, is_aligned: false }
    }
}

impl Pattern {
    /// The first lane's value gives the others.
    fn is_affine(self) -> bool {
        self.uniformity < Uniformity::Varying || self.stride != 0
    }

    /// Of something that may have either.
    pub(super) fn join(self, other: Self) -> Self {
        match self.stride == other.stride {
            true => Self {
                uniformity: self.uniformity.max(other.uniformity),
                stride: self.stride,
                is_aligned: false,
            },
            false => Uniformity::Varying.into(),
        }
    }

    /// Of `self op other` for two `u32`s, where `constant` is the value of `other` if it has one.
    pub fn binary(self, op: BinaryOp, other: Self, constant: Option<u32>, lanes: u32) -> Self {
        use BinaryOp::*;
        // Such lanes differ in their lowest bits only.
        let is_run = self.stride == 1 && self.is_aligned;
        let stride = match (op, constant) {
            _ if !self.is_affine() || !other.is_affine() => None,
            _ if self.stride == 0 && other.stride == 0 => Some(0),
            (Add, _) => Some(self.stride.wrapping_add(other.stride)),
            (Sub, _) => Some(self.stride.wrapping_sub(other.stride)),
            (Mul, Some(n)) => Some(self.stride.wrapping_mul(n)),
            (Shl, Some(n)) => Some(self.stride.wrapping_shl(n)),
            (Shr, Some(n)) if is_run && n >= lanes.ilog2() => Some(0),
            (Div | BitAnd, Some(n)) if is_run && n > 0 && n.is_multiple_of(lanes) => Some(0),
            (Rem, Some(n)) if is_run && n > 0 && n.is_multiple_of(lanes) => Some(1),
            (BitAnd, Some(n)) if is_run && n % lanes == lanes - 1 => Some(1),
            _ => None,
        };
        let uniformity = match stride {
            Some(0) => self.uniformity.max(other.uniformity).min(Uniformity::Subgroup),
            _ => Uniformity::Varying,
        };
        let is_aligned = match op {
            Add | Sub | Rem => self.is_aligned && other.is_aligned,
            Mul | BitAnd => self.is_aligned || other.is_aligned,
            _ => false,
        };
        Self { uniformity, stride: stride.unwrap_or(0), is_aligned: is_aligned && stride.is_some() }
    }
}
