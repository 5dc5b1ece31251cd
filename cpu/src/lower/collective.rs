//! Subgroups and cooperative matrices, made of moves between the lanes of a chunk.

use wgweave_ir::{BinaryOp, Literal, MatrixAccess, Method, NodeId, ScalarType, SubgroupOp, Type};

use super::emitter::Word;
use super::{Lowering, Scalar, Value};
use crate::code::{LANES, Op, Uniformity};

use BinaryOp::*;

/// The value that changes nothing in a reduction.
fn identity(op: SubgroupOp, ty: ScalarType) -> Literal {
    use SubgroupOp::*;
    match op {
        Min if ty.is_float() => Literal::F64(f64::INFINITY).cast(ty),
        Max if ty.is_float() => Literal::F64(f64::NEG_INFINITY).cast(ty),
        Min => Literal::from_integer(ty.limits().1, ty),
        Max => Literal::from_integer(ty.limits().0, ty),
        Mul | InclusiveMul | ExclusiveMul => Literal::from_integer(1, ty),
        And => Literal::from_integer(-1, ty),
        _ => Literal::from_integer(0, ty),
    }
}

impl Lowering<'_> {
    pub(super) fn subgroup(&mut self, op: SubgroupOp, operands: &[NodeId]) -> Value {
        use SubgroupOp::*;
        let (value, last) =
            (self.scalar(operands[0]), self.scalar(operands[operands.len() - 1]).low);
        let active = Word {
            uniformity: Uniformity::Varying,
            ..self.emit.fresh(Op::Active, Uniformity::Subgroup, &[])
        };
        let (lane, zero) = (self.emit.lane(), self.emit.integer(0, ScalarType::U32));
        let mut ballot = |test: Word| {
            let test = if op == All { self.emit.not(test) } else { test };
            Word::new(self.emit.logic(BitAnd, active, test).register, Uniformity::Subgroup)
        };
        let result = match op {
            Ballot => return [Scalar::new(zero.ty, ballot(value.low)), zero, zero, zero].into(),
            Any | All => {
                let found = ballot(value.low);
                let test = if op == Any { Ne } else { Eq };
                Scalar::new(ScalarType::Bool, self.emit.compare(test, zero.ty, found, zero.low))
            }
            BroadcastFirst => {
                let lanes = Scalar::new(zero.ty, Word::new(active.register, Uniformity::Subgroup));
                let first = self.emit.method(Method::trailing_zeros, &[lanes], zero.ty);
                self.shuffle(value, first.low)
            }
            Shuffle => self.shuffle(value, last),
            ShuffleUp | ShuffleDown | ShuffleXor => {
                let step = if op == ShuffleUp {
                    Sub
                } else if op == ShuffleDown {
                    BinaryOp::Add
                } else {
                    BitXor
                };
                let from = self.emit.arithmetic(step, lane, last);
                self.shuffle(value, from)
            }
            _ => self.reduce(op, value, active),
        };
        [result].into()
    }

    fn shuffle(&mut self, value: Scalar, from: Word) -> Scalar {
        Scalar::from_words(value.ty, |k| {
            let word = self.emit.lanes(value.word(k));
            if from.uniformity < Uniformity::Varying {
                return self.emit.per_chunk(Op::Pick, &[word, from.register], Uniformity::Subgroup);
            }
            let from = self.emit.lanes(from);
            self.emit.single(Op::Shuffle, Uniformity::Varying, &[word, from])
        })
    }

    /// A scan, whose last lane is the reduction. Lanes that are not running are computed too.
    fn reduce(&mut self, op: SubgroupOp, value: Scalar, active: Word) -> Scalar {
        use SubgroupOp::*;
        let neutral = self.emit.literal(identity(op, value.ty));
        let mut sum = self.emit.choose(active, value, neutral);
        for distance in (0..LANES.ilog2()).map(|level| 1 << level) {
            let earlier = self.shift_up(sum, distance, neutral);
            sum = match op {
                Min => self.emit.method(Method::min, &[earlier, sum], sum.ty),
                Max => self.emit.method(Method::max, &[earlier, sum], sum.ty),
                Mul | InclusiveMul | ExclusiveMul => self.emit.binary(BinaryOp::Mul, earlier, sum),
                And => self.emit.binary(BitAnd, earlier, sum),
                Or => self.emit.binary(BitOr, earlier, sum),
                Xor => self.emit.binary(BitXor, earlier, sum),
                _ => self.emit.binary(BinaryOp::Add, earlier, sum),
            };
        }
        match op {
            InclusiveAdd | InclusiveMul => sum,
            ExclusiveAdd | ExclusiveMul => self.shift_up(sum, 1, neutral),
            _ => {
                let last = self.emit.constant(LANES as u32 - 1);
                self.shuffle(sum, last)
            }
        }
    }

    fn shift_up(&mut self, value: Scalar, distance: usize, fill: Scalar) -> Scalar {
        Scalar::from_words(value.ty, |k| {
            let inputs = [self.emit.lanes(value.word(k)), fill.word(k).register];
            self.emit.single(Op::ShiftUp(distance), Uniformity::Varying, &inputs)
        })
    }

    /// Loads a matrix, or stores `value`.
    pub(super) fn matrix_access(&mut self, ty: &Type, access: &MatrixAccess) -> Option<Value> {
        let MatrixAccess { ref place, stride, row_major: is_row_major, value, .. } = *access;
        let Type::Cooperative(matrix) = ty else { return None };
        let (start, stride) = (self.scalar(place.indices[0]).low, self.scalar(stride).low);
        let (lane, size) = (self.emit.lane(), self.emit.constant(matrix.size as u32));
        let column = self.emit.arithmetic(Rem, lane, size);
        let address = |this: &mut Self, row: usize| {
            let row = this.emit.constant(row as u32);
            let (line, along) = if is_row_major { (row, column) } else { (column, row) };
            let line = this.emit.arithmetic(Mul, line, stride);
            let line = this.emit.arithmetic(Add, start, line);
            let index = this.emit.arithmetic(Add, line, along);
            this.address(place.root, &[index])
        };
        let Some(value) = value.map(|value| self.value(value)) else {
            let row = |row| {
                let address = address(self, row);
                self.fetch(&address)[0]
            };
            return Some((0..matrix.size).map(row).collect());
        };
        let has_column = self.emit.compare(Lt, ScalarType::U32, lane, size);
        self.on_either_side(has_column, 1, &mut |this, _| {
            for (row, &scalar) in value.iter().enumerate() {
                let address = address(this, row);
                this.deposit(&address, &[scalar]);
            }
        });
        None
    }

    pub(super) fn matrix_mul_add(&mut self, operands: [NodeId; 3]) -> Value {
        let [a, b, c] = operands.map(|id| self.value(id));
        let single = |word| Scalar::new(ScalarType::F32, word);
        let row = |(a, c): (&Scalar, &Scalar)| {
            let (a, mut sum) = (self.emit.lanes(a.low), single(c.low));
            for (k, b) in b.iter().enumerate() {
                let inputs = [a, self.emit.lanes(b.low), self.emit.lanes(sum.low)];
                sum = single(self.emit.single(Op::AddScaled(k), Uniformity::Varying, &inputs));
            }
            self.emit.cast(sum, c.ty)
        };
        a.iter().zip(c.iter()).map(row).collect()
    }
}
