//! WGSL's builtins on the bits of numbers.

use naga::MathFunction;
use wgweave_ir::{BinaryOp, Intrinsic, Method, NodeId, Op, Packing, ScalarType, Type, UnaryOp};

use super::{Import, Importer};
use BinaryOp::*;
use ScalarType::*;

fn packing_for(function: MathFunction) -> Option<Intrinsic> {
    use Intrinsic::{Pack, PackClamped, Unpack};
    use MathFunction::*;
    Some(match function {
        Pack4x8snorm => Pack(Packing::Snorm8),
        Pack4x8unorm => Pack(Packing::Unorm8),
        Pack2x16snorm => Pack(Packing::Snorm16),
        Pack2x16unorm => Pack(Packing::Unorm16),
        Pack2x16float => Pack(Packing::F16),
        Pack4xI8 => Pack(Packing::I8),
        Pack4xU8 => Pack(Packing::U8),
        Pack4xI8Clamp => PackClamped(Packing::I8),
        Pack4xU8Clamp => PackClamped(Packing::U8),
        Unpack4x8snorm => Unpack(Packing::Snorm8),
        Unpack4x8unorm => Unpack(Packing::Unorm8),
        Unpack2x16snorm => Unpack(Packing::Snorm16),
        Unpack2x16unorm => Unpack(Packing::Unorm16),
        Unpack2x16float => Unpack(Packing::F16),
        Unpack4xI8 => Unpack(Packing::I8),
        Unpack4xU8 => Unpack(Packing::U8),
        _ => return None,
    })
}

impl Importer<'_, '_> {
    pub(super) fn bit_function(
        &mut self,
        function: MathFunction,
        [a, b, c, d]: [NodeId; 4],
        ty: Type,
    ) -> Import<NodeId> {
        use MathFunction::*;
        Ok(match function {
            _ if let Some(packing) = packing_for(function) => {
                self.ir.push(Op::Intrinsic(packing, vec![a]), ty)
            }
            Dot4U8Packed => self.ir.method(Method::dot4_u8_packed, &[a, b]),
            Dot4I8Packed => self.ir.push(Op::Method(Method::dot4_i8_packed, vec![a, b]), ty),
            ReverseBits => self.each([a], |this, x| this.ir.method(Method::reverse_bits, &x)),
            CountOneBits => self.each([a], |this, [x]| this.count(Method::count_ones, x)),
            CountLeadingZeros => self.each([a], |this, [x]| this.count(Method::leading_zeros, x)),
            CountTrailingZeros => self.each([a], |this, [x]| this.count(Method::trailing_zeros, x)),
            FirstTrailingBit => self.each([a], |this, [x]| this.lowest_bit(x)),
            FirstLeadingBit => self.each([a], |this, [x]| this.highest_bit(x)),
            ExtractBits => self.each([a], |this, [x]| {
                let [offset, count, spare] = this.field(x, b, c);
                let above = this.ir.binary(Sub, spare, offset);
                let raised = this.shift(Shl, x, above);
                let (field, zero) = (this.shift(Shr, raised, spare), this.number(0.0, x));
                let is_empty = this.ir.binary_with(Eq, count, 0);
                this.ir.select(is_empty, zero, field)
            }),
            InsertBits => self.each([a, b], |this, [x, bits]| {
                let ([offset, _, spare], scalar) = (this.field(x, c, d), this.ir.scalar_of(x));
                let ones = this.ir.integer(-1, scalar.unsigned());
                let low = this.ir.method(Method::unbounded_shr, &[ones, spare]);
                let low = this.ir.cast(low, scalar);
                let [mask, bits] = [low, bits].map(|it| this.shift(Shl, it, offset));
                let differences = this.ir.binary(BitXor, x, bits);
                let changes = this.ir.binary(BitAnd, differences, mask);
                this.ir.binary(BitXor, x, changes)
            }),
            other => return Err(format!("the builtin `{other:?}`")),
        })
    }

    /// A count of bits, in the type of `x`.
    fn count(&mut self, method: Method, x: NodeId) -> NodeId {
        let count = self.ir.push(Op::Method(method, vec![x]), U32.into());
        self.ir.cast(count, self.ir.scalar_of(x))
    }

    /// All ones if there is none.
    pub(super) fn lowest_bit(&mut self, x: NodeId) -> NodeId {
        let (position, none) =
            (self.count(Method::trailing_zeros, x), self.ir.integer(-1, self.ir.scalar_of(x)));
        let is_zero = self.ir.binary_with(Eq, x, 0);
        self.ir.select(is_zero, none, position)
    }

    /// The highest bit that differs from the sign, or all ones.
    pub(super) fn highest_bit(&mut self, mut x: NodeId) -> NodeId {
        let scalar = self.ir.scalar_of(x);
        if scalar.is_signed_integer() {
            let (is_negative, inverted) =
                (self.ir.binary_with(Lt, x, 0), self.unary(UnaryOp::Not, x));
            x = self.ir.select(is_negative, inverted, x);
        }
        let (top, zeros) = (
            self.ir.integer((scalar.bits() - 1).into(), scalar),
            self.count(Method::leading_zeros, x),
        );
        self.ir.binary(Sub, top, zeros)
    }

    /// The offset and the count of a field, cut to lie within `x`, and the bits outside it.
    fn field(&mut self, x: NodeId, offset: NodeId, count: NodeId) -> [NodeId; 3] {
        let width = self.ir.integer(self.ir.scalar_of(x).bits().into(), U32);
        let offset = self.ir.method(Method::min, &[offset, width]);
        let room = self.ir.binary(Sub, width, offset);
        let count = self.ir.method(Method::min, &[count, room]);
        [offset, count, self.ir.binary(Sub, width, count)]
    }

    pub(super) fn bitcast(&mut self, value: NodeId, to: &Type) -> NodeId {
        let (from, Some(scalar)) = (self.ir.scalar_of(value), to.innermost()) else { return value };
        if from == scalar {
            return value;
        }
        let parts = self.components(value);
        let words: Vec<_> =
            parts.chunks(4usize.div_ceil(from.bytes())).flat_map(|it| self.words_of(it)).collect();
        let parts =
            words.chunks(scalar.words()).flat_map(|it| self.numbers_in(it, scalar)).collect();
        self.join(parts)
    }

    /// The `u32`s of one number, or of two `f16`s.
    fn words_of(&mut self, numbers: &[NodeId]) -> Vec<NodeId> {
        let (x, scalar) = (numbers[0], self.ir.scalar_of(numbers[0]));
        let bits = match scalar {
            F16 => {
                let singles = [x, numbers[numbers.len() - 1]].map(|it| self.ir.cast(it, F32));
                let pair = self.join(singles.into());
                self.ir.push(Op::Intrinsic(Intrinsic::Pack(Packing::F16), vec![pair]), U32.into())
            }
            F32 | F64 => {
                self.ir.push(Op::Method(Method::to_bits, vec![x]), scalar.unsigned().into())
            }
            _ => x,
        };
        let word = |position: usize| {
            let count = self.ir.integer(32 * position as i128, U32);
            let shifted = self.ir.binary(Shr, bits, count);
            self.ir.cast(shifted, U32)
        };
        (0..scalar.words()).map(word).collect()
    }

    /// The reverse of `words_of`.
    fn numbers_in(&mut self, words: &[NodeId], scalar: ScalarType) -> Vec<NodeId> {
        let mut bits = words[0];
        if let [low, high] = *words {
            let ([low, high], count) =
                ([low, high].map(|it| self.ir.cast(it, U64)), self.ir.integer(32, U32));
            let high = self.ir.binary(Shl, high, count);
            bits = self.ir.binary(BitOr, low, high);
        }
        match scalar {
            F16 => {
                let pair = self.ir.push(
                    Op::Intrinsic(Intrinsic::Unpack(Packing::F16), vec![bits]),
                    Type::Vector(F32, 2),
                );
                self.components(pair).into_iter().map(|it| self.ir.cast(it, F16)).collect()
            }
            F32 | F64 => {
                vec![self.ir.push(Op::Intrinsic(Intrinsic::FromBits, vec![bits]), scalar.into())]
            }
            _ => vec![self.ir.cast(bits, scalar)],
        }
    }
}
