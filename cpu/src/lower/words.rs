//! Arithmetic on `u32`s and `bool`s, which keeps track of strides and bounds.

use wgweave_ir::analysis::Interval;
use wgweave_ir::{BinaryOp, Literal, Method, ScalarType};

use super::emitter::{Emitter, Word};
use crate::code::{ALL, LANES, Op, Operation, Uniformity};

use BinaryOp::*;

const WIDTH: u32 = LANES as u32;

fn on_words(op: BinaryOp) -> Op {
    Op::Scalar(Operation::Binary(op), ScalarType::U32)
}

impl Emitter {
    /// The number of each lane in its chunk.
    pub fn lane(&mut self) -> Word {
        Word {
            uniformity: Uniformity::Varying,
            stride: 1,
            upper_bound: WIDTH - 1,
            ..self.constant(0)
        }
    }

    /// `a op b` for two `u32`s, and any `op` but a comparison.
    pub fn arithmetic(&mut self, op: BinaryOp, a: Word, b: Word) -> Word {
        let known = self.value_of(b);
        match (op, self.value_of(a), known) {
            (_, Some(a), Some(b)) => {
                return self.constant(Literal::U32(a).binary(op, Literal::U32(b)).to_bits() as u32);
            }
            (Add | Mul | BitAnd, Some(_), None) => return self.arithmetic(op, b, a),
            (Add | Sub | Shl | Shr | BitOr, _, Some(0)) | (Mul | Div, _, Some(1)) => return a,
            (Mul | BitAnd, _, Some(0)) => return b,
            (Rem, _, Some(n)) if n > a.upper_bound => return a,
            (Div, _, Some(n)) if n > a.upper_bound => return self.constant(0),
            (Div, _, Some(n)) if n.is_power_of_two() => return self.with(Shr, a, n.ilog2()),
            (Rem, _, Some(n)) if n.is_power_of_two() => return self.with(BitAnd, a, n - 1),
            _ => {}
        }
        let zero = self.constant(0);
        let pattern = a.pattern().binary(op, b.pattern(), known, WIDTH);
        let word = match pattern.uniformity < Uniformity::Varying || pattern.stride != 0 {
            true => {
                // The lanes' own numbers start at zero.
                let first = match (op, b.register == zero.register) {
                    (Add, true) => a,
                    _ => self.as_stored(on_words(op), &[a, zero, b, zero]),
                };
                let uniformity =
                    if pattern.stride == 0 { self.storage(first) } else { Uniformity::Varying };
                Word { stride: pattern.stride, uniformity, ..first }
            }
            false => self.each(on_words(op), &[a, zero, b, zero]),
        };
        let up_to = |word: Word| Interval::between(0, word.upper_bound.into());
        let right = known.map_or(up_to(b), |value| Interval::exactly(value.into()));
        let upper_bound = up_to(a).binary(op, right, ScalarType::U32).max as u32;
        Word { upper_bound, is_aligned: pattern.is_aligned, ..word }
    }

    pub fn with(&mut self, op: BinaryOp, a: Word, b: u32) -> Word {
        let b = self.constant(b);
        self.arithmetic(op, a, b)
    }

    /// `a.min(b)` for two `u32`s.
    pub fn least(&mut self, a: Word, b: Word) -> Word {
        if self.value_of(b).is_some_and(|b| a.upper_bound <= b) {
            return a;
        }
        let (op, zero) =
            (Op::Scalar(Operation::Method(Method::min), ScalarType::U32), self.constant(0));
        Word { upper_bound: a.upper_bound.min(b.upper_bound), ..self.each(op, &[a, zero, b, zero]) }
    }

    /// Compares two values of a 32-bit type.
    pub fn compare(&mut self, op: BinaryOp, ty: ScalarType, a: Word, b: Word) -> Word {
        let is_run =
            |run: Word, other: Word| run.stride == 1 && other.uniformity < Uniformity::Varying;
        match op {
            Gt => self.compare(Lt, ty, b, a),
            Ge => self.compare(Le, ty, b, a),
            Lt if ty == ScalarType::U32 && self.value_of(b).is_some_and(|b| a.upper_bound < b) => {
                self.truth(true)
            }
            _ if ty.is_integer() && is_run(a, b) => self.compare_run(op, ty, a, b),
            Eq | Ne if ty.is_integer() && is_run(b, a) => self.compare_run(op, ty, b, a),
            _ if ty.is_integer() && is_run(b, a) => {
                let opposite = self.compare_run(if op == Lt { Le } else { Lt }, ty, b, a);
                self.not(opposite)
            }
            _ if a.uniformity.max(b.uniformity) == Uniformity::Varying => {
                let inputs = [self.lanes(a), self.lanes(b)];
                self.per_chunk(Op::Test(op, ty), &inputs, Uniformity::Varying)
            }
            _ => {
                let zero = self.constant(0);
                self.each(Op::Scalar(Operation::Binary(op), ty), &[a, zero, b, zero])
            }
        }
    }

    /// Compares consecutive lanes with one bound, without looking at each.
    fn compare_run(&mut self, op: BinaryOp, ty: ScalarType, run: Word, bound: Word) -> Word {
        let bias = if ty.is_signed_integer() { 1 << 31 } else { 0 };
        let words = [self.with(Add, run, bias), self.with(Add, bound, bias)];
        let (below, at) =
            (self.as_stored(Op::LanesBelow, &words), self.as_stored(Op::LaneAt, &words));
        match op {
            Lt => below,
            Le => self.logic(BitOr, below, at),
            Eq => at,
            _ => self.not(at),
        }
    }

    /// `&`, `|` or `^` of two `bool`s.
    pub fn logic(&mut self, op: BinaryOp, a: Word, b: Word) -> Word {
        let zero = self.constant(0);
        self.as_stored(Op::Logic(op), &[a, zero, b, zero])
    }

    pub fn not(&mut self, a: Word) -> Word {
        let all = self.constant(ALL);
        self.logic(BitXor, a, all)
    }

    pub fn is_not_zero(&mut self, word: Word) -> Word {
        let zero = self.constant(0);
        self.compare(Ne, ScalarType::U32, word, zero)
    }

    /// `test as u32`
    pub fn one_if(&mut self, test: Word) -> Word {
        let (one, zero) = (self.constant(1), self.constant(0));
        self.select(test, one, zero)
    }

    /// One of two words that are no `bool`s.
    pub fn select(&mut self, test: Word, then: Word, otherwise: Word) -> Word {
        let upper_bound = then.upper_bound.max(otherwise.upper_bound);
        let is_narrow = self.storage(then).max(self.storage(otherwise)) < Uniformity::Varying;
        if test.uniformity < Uniformity::Varying && is_narrow && then.stride == otherwise.stride {
            let chosen = self.as_stored(Op::Choose, &[test, then, otherwise]);
            return Word { stride: then.stride, upper_bound, ..chosen };
        }
        let inputs = [test.register, self.lanes(then), self.lanes(otherwise)];
        Word { upper_bound, ..self.single(Op::Select, Uniformity::Varying, &inputs) }
    }
}
