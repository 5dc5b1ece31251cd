//! Floats, only where no step rounds, so that fusing and reordering change nothing.
//!
//! Nothing here shows the sign of a zero, which GPUs need not keep.

use super::text::enclosed;
use super::types::Ty;
use super::{Generator, WIDTH};

/// Brings a multiple of 1/4 back within the range that every float variable keeps to.
pub const CLAMP: &str = "clamp(-256.0, 256.0)";

impl Generator {
    pub fn float_type(&mut self) -> Ty {
        let is_double = self.palette.scalars.contains(&Ty::F64) && !self.random.one_in(3);
        if is_double { Ty::F64 } else { Ty::F32 }
    }

    pub fn float(&mut self, ty: &Ty) -> String {
        match self.random.below(10) {
            0 => format!("-{}", self.operand(ty)),
            1 => format!("{}.{}()", self.operand(ty), self.word("abs fract round floor")),
            2 | 3 => {
                format!("{}.{}({})", self.operand(ty), self.word("min max"), self.inferred(ty))
            }
            4 => {
                let from = Ty::Int(self.integer_type());
                let source = self.operand(&from);
                self.convert_integer(&source, &from, ty)
            }
            5 => {
                let from = if *ty == Ty::F64 { Ty::F32 } else { self.float_type() };
                format!("{} as {ty}", self.operand(&from))
            }
            6 | 7 => {
                let (lhs, rhs) = self.operands(ty);
                format!("({lhs} {} {rhs}).{CLAMP}", self.word("+ -"))
            }
            _ => {
                let rounding = self.word("floor ceil trunc round round round_ties_even");
                format!("{}.{rounding}().{CLAMP}", self.exact_float(ty))
            }
        }
    }

    /// An operand that needs up to 21 bits, so it may be compared or rounded but not kept.
    pub fn exact_float(&mut self, ty: &Ty) -> String {
        let (lhs, rhs) = self.operands(ty);
        match self.random.below(3) {
            0 => format!("({lhs} * {rhs} {} {})", self.word("+ -"), self.inferred_operand(ty)),
            _ => format!("({lhs} {} {rhs})", self.word("+ - *")),
        }
    }

    /// An operand that may be huge, infinite or NaN, so it may only be cast or classified.
    pub fn any_float(&mut self, ty: &Ty) -> String {
        match self.random.below(6) {
            0..3 if self.body.is_kernel => {
                let input = format!("floats[at + {}]", self.index(WIDTH));
                enclosed(if *ty == Ty::F64 { format!("{input} as f64") } else { input })
            }
            0 | 3 => {
                // An `f32` holds the top 24 bits exactly.
                let int = self.integer_type();
                let (source, low_bits) =
                    (self.operand(&Ty::Int(int)), int.bits().saturating_sub(24));
                format!("(({source} >> {low_bits} << {low_bits}) as {ty})")
            }
            _ => self.exact_float(ty),
        }
    }
}
