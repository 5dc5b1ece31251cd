//! Arithmetic on `u32`s and `bool`s, which keeps track of strides and bounds.

use wgweave_dsl::__private::ir::{BinaryOp, Literal, Method, ScalarType};

use super::emitter::{Emitter, Word};
use crate::code::{ALL, LANES, Op, Operation, Spread};

use BinaryOp::*;

const WIDTH: u32 = LANES as u32;

fn on_words(op: BinaryOp) -> Op {
    Op::Scalar(Operation::Binary(op), ScalarType::U32)
}

impl Emitter {
    /// The number of each lane in its chunk.
    pub fn lane(&mut self) -> Word {
        Word { spread: Spread::Lane, stride: 1, most: WIDTH - 1, ..self.constant(0) }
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
            (Rem, _, Some(n)) if n > a.most => return a,
            (Div, _, Some(n)) if n > a.most => return self.constant(0),
            (Div, _, Some(n)) if n.is_power_of_two() => return self.with(Shr, a, n.ilog2()),
            (Rem, _, Some(n)) if n.is_power_of_two() => return self.with(BitAnd, a, n - 1),
            _ => {}
        }
        let zero = self.constant(0);
        let word = match self.stride_of(op, a, b) {
            Some(stride) => {
                // The lanes' own numbers start at zero.
                let first = match (op, b.register == zero.register) {
                    (Add, true) => a,
                    _ => self.as_stored(on_words(op), &[a, zero, b, zero]),
                };
                let spread = if stride == 0 { self.storage(first) } else { Spread::Lane };
                Word { stride, spread, ..first }
            }
            None => self.each(on_words(op), &[a, zero, b, zero]),
        };
        let most = match (op, known) {
            (Add, _) => a.most.checked_add(b.most),
            (Mul, _) => a.most.checked_mul(b.most),
            (BitAnd, _) => Some(a.most.min(b.most)),
            (Rem, Some(n)) => n.checked_sub(1),
            (Div, Some(n)) => a.most.checked_div(n),
            (Shr, Some(n)) => a.most.checked_shr(n),
            _ => None,
        };
        let is_aligned = match op {
            Add | Sub | Rem => a.is_aligned && b.is_aligned,
            Mul | BitAnd => a.is_aligned || b.is_aligned,
            _ => false,
        };
        Word { most: most.unwrap_or(u32::MAX), is_aligned, ..word }
    }

    pub fn with(&mut self, op: BinaryOp, a: Word, b: u32) -> Word {
        let b = self.constant(b);
        self.arithmetic(op, a, b)
    }

    /// The stride of `a op b`, if that can be worked out from the first lanes alone.
    fn stride_of(&self, op: BinaryOp, a: Word, b: Word) -> Option<u32> {
        if self.storage(a).max(self.storage(b)) == Spread::Lane {
            return None;
        }
        // Such lanes differ in their lowest bits only.
        let is_run = a.stride == 1 && a.is_aligned;
        match (op, self.value_of(b)) {
            (Add, _) => Some(a.stride.wrapping_add(b.stride)),
            (Sub, _) => Some(a.stride.wrapping_sub(b.stride)),
            (Mul, Some(n)) => Some(a.stride.wrapping_mul(n)),
            (Shl, Some(n)) => Some(a.stride.wrapping_shl(n)),
            (Shr, Some(n)) if is_run && n >= WIDTH.ilog2() => Some(0),
            (Div | BitAnd, Some(n)) if is_run && n > 0 && n.is_multiple_of(WIDTH) => Some(0),
            (Rem, Some(n)) if is_run && n > 0 && n.is_multiple_of(WIDTH) => Some(1),
            (BitAnd, Some(n)) if is_run && n % WIDTH == WIDTH - 1 => Some(1),
            _ => None,
        }
    }

    /// `a.min(b)` for two `u32`s.
    pub fn least(&mut self, a: Word, b: Word) -> Word {
        if self.value_of(b).is_some_and(|b| a.most <= b) {
            return a;
        }
        let (op, zero) =
            (Op::Scalar(Operation::Method(Method::min), ScalarType::U32), self.constant(0));
        Word { most: a.most.min(b.most), ..self.each(op, &[a, zero, b, zero]) }
    }

    /// Compares two values of a 32-bit type.
    pub fn compare(&mut self, op: BinaryOp, ty: ScalarType, a: Word, b: Word) -> Word {
        let is_run = |run: Word, other: Word| run.stride == 1 && other.spread < Spread::Lane;
        match op {
            Gt => self.compare(Lt, ty, b, a),
            Ge => self.compare(Le, ty, b, a),
            Lt if ty == ScalarType::U32 && self.value_of(b).is_some_and(|b| a.most < b) => {
                self.truth(true)
            }
            _ if ty.is_integer() && is_run(a, b) => self.compare_run(op, ty, a, b),
            Eq | Ne if ty.is_integer() && is_run(b, a) => self.compare_run(op, ty, b, a),
            _ if ty.is_integer() && is_run(b, a) => {
                let opposite = self.compare_run(if op == Lt { Le } else { Lt }, ty, b, a);
                self.not(opposite)
            }
            _ if a.spread.max(b.spread) == Spread::Lane => {
                let inputs = [self.lanes(a), self.lanes(b)];
                self.per_chunk(Op::Test(op, ty), &inputs, Spread::Lane)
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
        self.as_stored(on_words(op), &[a, zero, b, zero])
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
        let most = then.most.max(otherwise.most);
        let is_narrow = self.storage(then).max(self.storage(otherwise)) < Spread::Lane;
        if test.spread < Spread::Lane && is_narrow && then.stride == otherwise.stride {
            let chosen = self.as_stored(Op::Choose, &[test, then, otherwise]);
            return Word { stride: then.stride, most, ..chosen };
        }
        let inputs = [test.register, self.lanes(then), self.lanes(otherwise)];
        Word { most, ..self.single(Op::Select, Spread::Lane, &inputs) }
    }
}
