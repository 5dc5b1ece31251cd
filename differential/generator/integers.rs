//! Integer expressions. Overflow wraps, except that a `usize` must not overflow 32 bits.

use super::Generator;
use super::expressions::cast;
use super::types::{Int, Ty, U32, USIZE};

impl Generator {
    pub fn integer(&mut self, int: Int) -> String {
        let ty = &Ty::Int(int);
        match self.random.below(20) {
            0..3 => self.cast_to(int),
            3..7 => {
                let (op, rhs) = self.integer_operation(int);
                format!("{} {op} {rhs}", self.operand(ty))
            }
            7 => format!("{}.unwrap_or({})", self.checked(int), self.inferred(ty)),
            8 => format!("{}.{}({})", self.operand(ty), self.word("min max"), self.inferred(ty)),
            9 | 10 if !int.is_signed() => self.magnitude(int),
            _ if int == Int::Usize => self.small_arithmetic(),
            14..18 if let Some(product) = self.dot_product(int) => product,
            9 | 11 => format!(
                "{}{}",
                if int.is_signed() { self.word("- !") } else { "!" },
                self.operand(ty)
            ),
            12..16 => self.integer_method(int),
            _ => {
                let (lhs, rhs) = self.operands(ty);
                format!("{lhs} {} {rhs}", self.word("+ + - - * ^"))
            }
        }
    }

    /// An operator and a right side that suit any left side.
    pub fn integer_operation(&mut self, int: Int) -> (&'static str, String) {
        match self.random.below(8) {
            0 => (self.word("/ %"), self.divisor(int)),
            1 if int == Int::Usize => (">>", format!("({} % 32)", self.operand(&U32))),
            1 | 2 if int != Int::Usize => (self.word("<< >>"), self.shift_count(int)),
            _ if int == Int::Usize => (self.word("^ ^ | &"), self.inferred_operand(&USIZE)),
            _ => (self.word("+ + + - - * ^ ^ | &"), self.inferred_operand(&Ty::Int(int))),
        }
    }

    /// Neither 0 nor -1.
    pub fn divisor(&mut self, int: Int) -> String {
        let ty = &Ty::Int(int);
        match self.random.below(3) {
            0 => match self.number(int) {
                -1..=1 => "7".to_owned(),
                other => other.to_string(),
            },
            1 => format!("{}.max(1)", self.operand(ty)),
            _ if int.is_signed() => format!("({} & !2 | 1)", self.operand(ty)),
            _ => format!("({} | 1)", self.operand(ty)),
        }
    }

    /// Of any type and size, since a release build masks it.
    fn shift_count(&mut self, int: Int) -> String {
        if self.random.one_in(2) {
            return self.random.below(int.bits()).to_string();
        }
        let count = self.integer_type();
        self.operand(&Ty::Int(count))
    }

    fn cast_to(&mut self, int: Int) -> String {
        let from = match self.random.below(6) {
            0 => Ty::Bool,
            1 | 2 => Ty::Int(self.integer_type()),
            3 => self.float_type(),
            _ => self.scalar_type(),
        };
        let source = if from.is_float() { self.any_float(&from) } else { self.operand(&from) };
        cast(&source, &from, int)
    }

    /// An `Option` of the integer.
    pub fn checked(&mut self, int: Int) -> String {
        let ty = &Ty::Int(int);
        let receiver = self.operand(ty);
        let call = match int {
            Int::Usize => format!("{}({})", self.word("sub div rem"), self.inferred(ty)),
            _ if self.random.one_in(4) => {
                format!("{}({})", self.word("div rem"), self.inferred(ty))
            }
            _ => self.overflowable(int),
        };
        format!("{receiver}.checked_{call}")
    }

    /// What can follow `wrapping_`, `overflowing_` or `checked_`.
    pub fn overflowable(&mut self, int: Int) -> String {
        let ty = &Ty::Int(int);
        match self.random.below(10) {
            0 => format!("{}()", if int.is_signed() { self.word("neg abs") } else { "neg" }),
            1 => format!("{}({})", self.word("shl shr"), self.inferred(&U32)),
            2 => format!("{}({} | 1)", self.word("div rem"), self.operand(ty)),
            3 => format!("pow({} % 5)", self.operand(&U32)),
            _ => format!("{}({})", self.word("add sub mul"), self.inferred(ty)),
        }
    }

    fn integer_method(&mut self, int: Int) -> String {
        let ty = &Ty::Int(int);
        let receiver = self.operand(ty);
        let call = match self.random.below(10) {
            0 | 1 => format!("wrapping_{}", self.overflowable(int)),
            2 => format!("overflowing_{}.0", self.overflowable(int)),
            3 | 4 => format!("rotate_{}({})", self.word("left right"), self.inferred(&U32)),
            5 => format!("{}_euclid({})", self.word("div rem"), self.divisor(int)),
            6 if int.is_signed() => format!("{}()", self.word("abs signum")),
            6 => format!("{}()", self.word("reverse_bits swap_bytes")),
            _ => format!("saturating_{}({})", self.word("add sub mul"), self.inferred(ty)),
        };
        format!("{receiver}.{call}")
    }

    /// The methods that give an unsigned type from another.
    fn magnitude(&mut self, int: Int) -> String {
        let source = self.integer_type();
        let from = &Ty::Int(source);
        match (int, source) {
            (Int::U32, Int::Usize) => format!("{}.count_ones()", self.operand(from)),
            (Int::U32, _) if self.random.one_in(2) => {
                let method = self.word("count_ones leading_zeros leading_zeros trailing_zeros");
                format!("{}.{method}()", self.operand(from))
            }
            _ => {
                let is_alike =
                    int != Int::Usize && source.is_signed() && source.bits() == int.bits();
                let from = &Ty::Int(if is_alike { source } else { int });
                format!("{}.abs_diff({})", self.operand(from), self.inferred(from))
            }
        }
    }

    fn small_arithmetic(&mut self) -> String {
        let (lhs, rhs) = (self.operand(&USIZE), self.operand(&USIZE));
        match self.random.below(5) {
            0 => format!("{lhs} / 2 + {rhs} / 2"),
            1 => format!("({lhs} & 0xffff) * ({rhs} & 0xffff)"),
            2 => format!("({lhs} | 15) - {rhs} % 16"),
            3 => format!("({lhs} & 0xffff) << ({rhs} % 16)"),
            _ => format!("{lhs}.saturating_sub({rhs})"),
        }
    }
}
