//! The IR's operations on one scalar of any type.

use smallvec::SmallVec;
use wgweave_ir::{BinaryOp, Literal, Method, ScalarType, UnaryOp};

use super::emitter::{Emitter, Word};
use crate::code::{Fused, Op, Operation, Uniformity};

use BinaryOp::*;
use ScalarType::*;

#[derive(Clone, Copy, Debug)]
pub struct Scalar {
    /// One that WGSL has.
    pub ty: ScalarType,
    pub low: Word,
    pub high: Option<Word>,
}

impl Scalar {
    pub fn new(ty: ScalarType, low: Word) -> Self {
        Self { ty: ty.sized(), low, high: None }
    }

    /// Makes each of its words, given which one it is.
    pub fn from_words(ty: ScalarType, mut word: impl FnMut(usize) -> Word) -> Self {
        let low = word(0);
        Self { high: (ty.words() == 2).then(|| word(1)), ..Self::new(ty, low) }
    }

    pub fn word(self, position: usize) -> Word {
        self.high.filter(|_| position == 1).unwrap_or(self.low)
    }

    pub fn words(self) -> impl Iterator<Item = Word> {
        [self.low].into_iter().chain(self.high)
    }
}

impl Emitter {
    pub fn literal(&mut self, literal: Literal) -> Scalar {
        if let Literal::Bool(value) = literal {
            return Scalar::new(Bool, self.truth(value));
        }
        let words: SmallVec<[_; 2]> = literal.words().collect();
        Scalar::from_words(literal.ty(), |k| self.constant(words[k]))
    }

    pub fn integer(&mut self, value: i128, ty: ScalarType) -> Scalar {
        self.literal(Literal::from_integer(value, ty))
    }

    /// Leaves it to the machine, which has every operation for every type that has it.
    pub fn operate(
        &mut self,
        operation: Operation,
        operands: &[Scalar],
        result: ScalarType,
    ) -> Scalar {
        let zero = self.constant(0);
        let words = operands.iter().flat_map(|it| [it.low, it.high.unwrap_or(zero)]);
        let (over, inputs) = self.operands(&words.collect::<SmallVec<[_; 8]>>());
        let op = Op::Scalar(operation, operands[0].ty.computed_as());
        let outputs = self.pure((op, over), (&inputs, 0), &[over; 2][..result.words()]);
        if result == Bool && over == Uniformity::Varying {
            return Scalar::new(Bool, self.per_chunk(Op::Pack, &outputs, over));
        }
        self.rounded(Scalar::from_words(result, |k| Word::new(outputs[k], over)))
    }

    /// An `f16` keeps only its own digits.
    fn rounded(&mut self, value: Scalar) -> Scalar {
        if value.ty != F16 {
            return value;
        }
        let half = self.each(Op::ToHalf, &[value.low]);
        Scalar::new(F16, self.each(Op::FromHalf, &[half]))
    }

    pub fn unary(&mut self, op: UnaryOp, value: Scalar) -> Scalar {
        match (op, value.ty) {
            (_, Bool) => Scalar::new(Bool, self.not(value.low)),
            (UnaryOp::Not, ty) => {
                let ones = self.integer(-1, ty);
                self.binary(BitXor, value, ones)
            }
            (_, ty) if ty.is_integer() => {
                let zero = self.integer(0, ty);
                self.binary(Sub, zero, value)
            }
            (_, ty) => self.operate(Operation::Unary(op), &[value], ty),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, a: Scalar, b: Scalar) -> Scalar {
        let ty = a.ty;
        let word = match (ty, op) {
            (Bool, Eq) => {
                let differs = self.logic(BitXor, a.low, b.low);
                self.not(differs)
            }
            (Bool, _) => self.logic(if op == Ne { BitXor } else { op }, a.low, b.low),
            (I64 | U64 | F64, Gt | Ge) => return self.binary(if op == Gt { Lt } else { Le }, b, a),
            (I64 | U64 | F64, _) if op.is_comparison() => {
                return self.operate(Operation::Binary(op), &[a, b], Bool);
            }
            _ if op.is_comparison() => {
                return Scalar::new(Bool, self.compare(op, ty.computed_as(), a.low, b.low));
            }
            (I32 | U32 | I64 | U64, BitAnd | BitOr | BitXor) => {
                return Scalar::from_words(ty, |k| self.arithmetic(op, a.word(k), b.word(k)));
            }
            (U32, _) | (I32, Add | Sub | Mul | Shl) => self.arithmetic(op, a.low, b.low),
            (F32, Add | Sub) if let Some(word) = self.fuse(op == Add, a.low, b.low) => word,
            _ => return self.operate(Operation::Binary(op), &[a, b], ty),
        };
        Scalar::new(ty, word)
    }

    /// A pass over lanes costs its loads and stores, so a product is free inside a sum.
    fn fuse(&mut self, adds: bool, a: Word, b: Word) -> Option<Word> {
        let factors = |word| {
            let made = self.definition(word)?;
            (made.op == Op::Scalar(Operation::Binary(Mul), F32) && made.over == Uniformity::Varying)
                .then(|| [made.inputs[0], made.inputs[2]])
        };
        let (fused, first, rest) = match (factors(a), factors(b), adds) {
            (Some(a), Some(b), true) => (Fused::SumOfProducts, a, b),
            (Some(a), Some(b), false) => (Fused::DifferenceOfProducts, a, b),
            (Some(a), None, true) => (Fused::ProductPlus, a, [self.lanes(b); 2]),
            (Some(a), None, false) => (Fused::ProductMinus, a, [self.lanes(b); 2]),
            (None, Some(b), true) => (Fused::ProductPlus, b, [self.lanes(a); 2]),
            (None, Some(b), false) => (Fused::MinusProduct, b, [self.lanes(a); 2]),
            (None, None, _) => return None,
        };
        Some(self.single(Op::Fused(fused), Uniformity::Varying, [first, rest].as_flattened()))
    }

    /// `value as to`
    pub fn cast(&mut self, value: Scalar, to: ScalarType) -> Scalar {
        match (value.ty.computed_as(), to.computed_as()) {
            (from, wanted) if from == wanted && (to != F16 || value.ty == F16) => {
                Scalar::from_words(to, |k| value.word(k))
            }
            (_, F32) if to == F16 => {
                let single = self.cast(value, F32);
                self.rounded(Scalar::new(F16, single.low))
            }
            (Bool, _) => {
                let number = Scalar::new(U32, self.one_if(value.low));
                self.cast(number, to)
            }
            (I32, I64 | U64) => {
                let top = self.integer(31, U32);
                Scalar { ty: to, low: value.low, high: Some(self.binary(Shr, value, top).low) }
            }
            (from, wanted) if from.is_integer() && wanted.is_integer() => {
                let words = [value.low, value.high.unwrap_or_else(|| self.constant(0))];
                Scalar::from_words(to, |k| words[k])
            }
            (_, wanted) => self.operate(Operation::Cast(wanted), &[value], to),
        }
    }

    pub fn choose(&mut self, test: Word, then: Scalar, otherwise: Scalar) -> Scalar {
        Scalar::from_words(then.ty, |k| match then.ty {
            Bool => self.as_stored(Op::Merge, &[test, then.low, otherwise.low]),
            _ => self.select(test, then.word(k), otherwise.word(k)),
        })
    }

    pub fn method(&mut self, method: Method, operands: &[Scalar], result: ScalarType) -> Scalar {
        match (method, operands) {
            (Method::to_bits, &[value]) => self.reinterpret(value, result),
            (Method::min, &[a, b]) if a.ty == U32 => Scalar::new(U32, self.least(a.low, b.low)),
            _ => self.operate(Operation::Method(method), operands, result),
        }
    }

    /// The same bits, as another type.
    pub fn reinterpret(&mut self, value: Scalar, to: ScalarType) -> Scalar {
        // Strides and bounds are those of integers.
        Scalar::from_words(to, |k| match value.word(k) {
            word if word.stride == 0 => Word::new(word.register, word.uniformity),
            word => Word::new(self.lanes(word), Uniformity::Varying),
        })
    }

    /// Combines the scalars from the first to the last.
    pub fn fold(&mut self, op: BinaryOp, scalars: &[Scalar]) -> Scalar {
        scalars[1..].iter().fold(scalars[0], |sum, &next| self.binary(op, sum, next))
    }

    pub fn dot(&mut self, a: &[Scalar], b: &[Scalar]) -> Scalar {
        let products: Vec<_> = a.iter().zip(b).map(|(&a, &b)| self.binary(Mul, a, b)).collect();
        self.fold(Add, &products)
    }
}
