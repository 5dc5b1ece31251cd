//! Numbers of under 32 bits that WGSL lacks. Each is computed in the type that holds it, and is then
//! brought back into its own range.

use wgweave_ir::{BinaryOp, Intrinsic, Method, NodeId, Op, ScalarType, Type};

use super::recorder::{Recorded, Recorder};

use BinaryOp::*;
use ScalarType::*;

impl Recorder {
    pub(super) fn is_small(&self, id: NodeId) -> bool {
        self.module[id].ty.innermost().is_some_and(ScalarType::is_small)
    }

    /// A number, a vector or a matrix, with each scalar cast to that of `to`.
    fn cast_each(&mut self, value: NodeId, to: &Type) -> Recorded<NodeId> {
        match to.scalar() {
            _ if self.module[value].ty == *to => Ok(value),
            Some(scalar) => self.cast(value, scalar),
            None => {
                let parts = self.parts(value)?.into_iter().zip(to.parts());
                let parts =
                    parts.map(|(part, ty)| self.cast_each(part, &ty)).collect::<Recorded<_>>()?;
                self.push(Op::Compose(parts), to.clone())
            }
        }
    }

    pub(super) fn widen(&mut self, value: NodeId) -> Recorded<NodeId> {
        self.cast_each(value, &self.module[value].ty.widened())
    }

    /// Has `compute` work on wide operands, and casts what it gives to `result`.
    pub(super) fn through_wide(
        &mut self,
        operands: &[NodeId],
        result: Type,
        compute: impl FnOnce(&mut Self, Vec<NodeId>, Type) -> Recorded<NodeId>,
    ) -> Recorded<NodeId> {
        let operands = operands.iter().map(|&id| self.widen(id)).collect::<Recorded<_>>()?;
        let wide = compute(self, operands, result.widened())?;
        self.cast_each(wide, &result)
    }

    /// A value that is in the range of `to`, and of the type that holds it.
    pub(super) fn relabel(&mut self, value: NodeId, to: ScalarType) -> Recorded<NodeId> {
        self.compute(Op::Cast(value), to.into())
    }

    pub(super) fn small_binary(
        &mut self,
        op: BinaryOp,
        lhs: NodeId,
        rhs: NodeId,
    ) -> Recorded<NodeId> {
        let ty = self.scalar_type(lhs)?;
        let (lhs, rhs) = (self.widen(lhs)?, self.widen(rhs)?);
        let wide = self.binary_of_scalars(op, lhs, rhs)?;
        let stays_in_range = ty.is_integer()
            && (op.is_bitwise() || matches!(op, Shr | Rem) || op == Div && ty.limits().0 == 0);
        match op.is_comparison() {
            true => Ok(wide),
            false if stays_in_range => self.relabel(wide, ty),
            false => self.cast(wide, ty),
        }
    }

    /// `value as to`, where either type is small and they differ.
    pub(super) fn small_cast(&mut self, value: NodeId, to: ScalarType) -> Recorded<NodeId> {
        let from = self.scalar_type(value)?;
        let value = self.relabel(value, from.sized())?;
        if !to.is_small() {
            return self.cast(value, to);
        }
        if let Some(known) = self.module[value].known {
            return Ok(self.literal(known.cast(to)));
        }
        let (least, most) = to.limits();
        let fits = from == Bool
            || from.is_integer() && least <= from.limits().0 && from.limits().1 <= most;
        let held = match to {
            BF16 => self.cast(value, F32).and_then(|it| self.round_to_bf16(it))?,
            _ if from.is_float() => {
                let bounds = [least, most].map(|limit| self.integer(limit, to.sized()));
                let whole = self.cast(value, to.sized())?;
                let raised =
                    if least == 0 { whole } else { self.apply(Method::max, &[whole, bounds[0]])? };
                self.apply(Method::min, &[raised, bounds[1]])?
            }
            _ if fits => self.cast(value, to.sized())?,
            U8 | U16 => self.cast(value, U32).and_then(|it| self.binary_with(BitAnd, it, most))?,
            _ => {
                let top =
                    self.cast(value, I32).and_then(|it| self.shifted(Shl, it, 32 - to.bits()))?;
                self.shifted(Shr, top, 32 - to.bits())?
            }
        };
        self.relabel(held, to)
    }

    pub(super) fn shifted(&mut self, op: BinaryOp, value: NodeId, count: u32) -> Recorded<NodeId> {
        if count == 0 {
            return Ok(value);
        }
        let count = self.integer(count.into(), U32);
        self.binary(op, value, count)
    }

    pub(super) fn float_of_bits(&mut self, bits: NodeId, float: ScalarType) -> Recorded<NodeId> {
        self.push(Op::Intrinsic(Intrinsic::FromBits, vec![bits]), float.into())
    }

    /// To the nearest, and to the even one at a tie. A NaN stays one.
    fn round_to_bf16(&mut self, value: NodeId) -> Recorded<NodeId> {
        let (bits, is_nan) =
            (self.apply(Method::to_bits, &[value])?, self.apply(Method::is_nan, &[value])?);
        let odd = self.shifted(Shr, bits, 16).and_then(|it| self.binary_with(BitAnd, it, 1))?;
        let rounded =
            self.binary_with(Add, odd, 0x7fff).and_then(|it| self.binary(Add, bits, it))?;
        let quiet = self.binary_with(BitOr, bits, 1 << 22)?;
        let chosen = self.select(is_nan, quiet, rounded)?;
        let kept = self.binary_with(BitAnd, chosen, 0xffff_0000)?;
        self.float_of_bits(kept, F32)
    }

    /// A method of a small number. Those that are matched here depend on its width.
    pub(super) fn small_method(
        &mut self,
        method: Method,
        operands: &[NodeId],
        result: ScalarType,
    ) -> Recorded<NodeId> {
        use Method::*;
        let (x, ty) = (operands[0], self.scalar_type(operands[0])?);
        let wide = operands.iter().map(|&id| self.widen(id)).collect::<Recorded<Vec<_>>>()?;
        let (last, spare) = (wide[wide.len() - 1], 32 - ty.bits());
        let bits = |r: &mut Self| r.cast(x, ty.unsigned()).and_then(|it| r.widen(it));
        let value = match method {
            saturating_add | saturating_sub => {
                let op = if method == saturating_add { Add } else { Sub };
                let exact = self.binary_as(I32, op, wide[0], last)?;
                let [least, most] = [ty.limits().0, ty.limits().1].map(|it| self.integer(it, I32));
                self.apply(clamp, &[exact, least, most])?
            }
            add_overflows | sub_overflows | mul_overflows | pow_overflows => {
                let exact = match method {
                    add_overflows => self.binary(Add, wide[0], last)?,
                    sub_overflows => self.binary(Sub, wide[0], last)?,
                    mul_overflows => self.binary(Mul, wide[0], last)?,
                    _ => self.apply(pow, &wide)?,
                };
                let wrapped = self.cast(exact, ty).and_then(|it| self.widen(it))?;
                let differs = self.binary(Ne, exact, wrapped)?;
                let is_huge = if method == pow_overflows {
                    self.apply(method, &wide)?
                } else {
                    self.integer(0, Bool)
                };
                self.combine_tests(differs, is_huge, true)?
            }
            count_ones | trailing_ones => bits(self).and_then(|it| self.apply(method, &[it]))?,
            count_zeros | leading_zeros => {
                let count = bits(self).and_then(|it| self.apply(method, &[it]))?;
                self.binary_with(Sub, count, spare.into())?
            }
            leading_ones => {
                let top = bits(self).and_then(|it| self.shifted(Shl, it, spare))?;
                self.apply(method, &[top])?
            }
            trailing_zeros => {
                let ended =
                    bits(self).and_then(|it| self.binary_with(BitOr, it, 1 << ty.bits()))?;
                self.apply(method, &[ended])?
            }
            reverse_bits | swap_bytes => {
                let top = bits(self).and_then(|it| self.apply(method, &[it]))?;
                self.shifted(Shr, top, spare)?
            }
            // Copies of it fill the word, which then rotates as it does.
            rotate_left | rotate_right => {
                let copies = i128::from(u32::MAX) / ty.unsigned().limits().1;
                let word = bits(self).and_then(|it| self.binary_with(Mul, it, copies))?;
                self.apply(method, &[word, last])?
            }
            min | max | clamp => {
                return self.apply(method, &wide).and_then(|it| self.relabel(it, ty));
            }
            _ => self.apply(method, &wide)?,
        };
        self.cast(value, result)
    }
}
