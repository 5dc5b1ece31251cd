//! Vectors of integers.

use super::Generator;
use super::types::{Int, Ty, U32};

impl Generator {
    pub fn vector(&mut self, ty: &Ty, int: Int) -> String {
        let scalar = &Ty::Int(int);
        match self.random.below(12) {
            0 | 1 => self.construct(ty, Self::inferred),
            2 => format!("{ty}::splat({})", self.inferred(scalar)),
            3 => format!("{}.{}({})", self.operand(ty), self.word("min max"), self.inferred(ty)),
            4 => format!(
                "{}{}",
                if int.is_signed() { self.word("- !") } else { "!" },
                self.operand(ty)
            ),
            5 => format!("{} {} {}", self.operand(scalar), self.word("+ - *"), self.operand(ty)),
            6 => format!(
                "{} {} {}",
                self.operand(ty),
                self.word("<< >>"),
                self.inferred_operand(&U32)
            ),
            _ => {
                let (op, rhs) = self.vector_operation(ty, int);
                format!("{} {op} {rhs}", self.operand(ty))
            }
        }
    }

    /// An operator and a right side that suit any vector on the left.
    pub fn vector_operation(&mut self, ty: &Ty, int: Int) -> (&'static str, String) {
        match self.random.below(8) {
            0 => (self.word("/ %"), self.divisor(int)),
            1 => (self.word("/ %"), format!("{}.max({ty}::splat(1))", self.operand(ty))),
            2 | 3 => (self.word("+ - * ^ | &"), self.inferred_operand(&Ty::Int(int))),
            _ => (self.word("+ - * ^ | &"), self.operand(ty)),
        }
    }

    /// `None` if the palette has no vector of `int`.
    pub fn dot_product(&mut self, int: Int) -> Option<String> {
        let is_vector = |ty: &&Ty| matches!(ty, Ty::Vector(of, _) if *of == int);
        let ty = self.palette.compounds.iter().find(is_vector)?.clone();
        Some(format!("{}.dot({})", self.operand(&ty), self.inferred(&ty)))
    }
}
