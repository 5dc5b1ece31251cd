//! Expressions of type `bool`.

use super::Generator;
use super::types::{Int, Ty};

impl Generator {
    pub fn condition(&mut self) -> String {
        let bool = &Ty::Bool;
        match self.random.below(20) {
            0..5 => {
                let op = self.word("&& && && || || || & | ^ ==");
                format!("{} {op} {}", self.operand(bool), self.operand(bool))
            }
            5 => format!("!{}", self.operand(bool)),
            6..8 => self.pattern_test(),
            8..11 => self.equality(),
            11 => match self.integer_type() {
                Int::Usize => format!("{}.is_some()", self.checked(Int::Usize)),
                int => format!(
                    "{}.overflowing_{}.1",
                    self.operand(&Ty::Int(int)),
                    self.overflowable(int)
                ),
            },
            12 if self.body.is_kernel => {
                let ty = self.float_type();
                format!("{}.{}()", self.any_float(&ty), self.word("is_nan is_finite is_infinite"))
            }
            _ => self.comparison(),
        }
    }

    fn comparison(&mut self) -> String {
        let (lhs, rhs) = match self.scalar_type() {
            ty if ty.is_float() => (self.exact_float(&ty), self.inferred_operand(&ty)),
            ty @ Ty::Variants(_) => {
                let lhs = self.operand(&ty);
                (lhs.clone(), self.sparing(&lhs, |this| this.operand(&ty)))
            }
            _ => {
                let int = self.integer_type();
                self.operands(&Ty::Int(int))
            }
        };
        format!("{lhs} {} {rhs}", self.word("< <= > >= < <= > >= == !="))
    }

    fn equality(&mut self) -> String {
        let ty = if self.random.one_in(3) { self.scalar_type() } else { self.compound_type() };
        if !ty.has_equality() {
            return self.comparison();
        }
        // Unrelated values almost always differ, so some are compared with most of themselves.
        let lhs = self.operand(&ty);
        let is_named = lhs.chars().all(char::is_alphanumeric) && !ty.is_scalar();
        let rhs = self.sparing(&lhs, |this| {
            if !is_named {
                return this.inferred_operand(&ty);
            }
            let mut parts: Vec<_> =
                ty.parts().iter().map(|(part, _)| format!("{lhs}{part}")).collect();
            let changed = this.random.below(parts.len());
            parts[changed] = this.expression(&ty.parts()[changed].1);
            ty.assemble(&parts)
        });
        format!("{lhs} {} {rhs}", self.word("== !="))
    }

    fn pattern_test(&mut self) -> String {
        let (value, ty) = self.scrutinee();
        format!("matches!({value}, {})", self.scoped(|this| this.guarded_pattern(&value, &ty)))
    }
}
