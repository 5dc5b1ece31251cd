//! The format's types, and the types of tensors that hold each of them exactly.

use half::{bf16, f16};
use safetensors::Dtype;
use wgweave_dsl::__private::Type;
use wgweave_dsl::__private::ir::ScalarType;

/// The type whose bytes are those of the format's.
pub(super) fn same_bytes(dtype: Dtype) -> Option<Type> {
    Some(Type::Scalar(match dtype {
        Dtype::F16 => ScalarType::F16,
        Dtype::BF16 => ScalarType::BF16,
        Dtype::I8 => ScalarType::I8,
        Dtype::U8 => ScalarType::U8,
        Dtype::I16 => ScalarType::I16,
        Dtype::U16 => ScalarType::U16,
        Dtype::F32 => ScalarType::F32,
        Dtype::F64 => ScalarType::F64,
        Dtype::I32 => ScalarType::I32,
        Dtype::U32 => ScalarType::U32,
        Dtype::I64 => ScalarType::I64,
        Dtype::U64 => ScalarType::U64,
        Dtype::C64 => return Some(Type::Vector(ScalarType::F32, 2)),
        _ => return None,
    }))
}

/// What a tensor of this type is saved as.
pub(super) fn of(ty: &Type) -> Option<Dtype> {
    use Dtype::*;
    match ty.scalar()? {
        ScalarType::Bool => Some(BOOL),
        _ => [F16, BF16, F32, F64, I8, U8, I16, U16, I32, U32, I64, U64]
            .into_iter()
            .find(|&it| same_bytes(it).as_ref() == Some(ty)),
    }
}

/// Reads elements of at most 16 bits as a wider type.
pub(super) struct Widening {
    /// The types that hold every value, the usual one first.
    pub targets: &'static [ScalarType],
    /// From an element's bits to those of an `f32`, or of an integer of 32 bits.
    to_word: fn(u16) -> u32,
    bits: usize,
}

impl Widening {
    pub fn of(dtype: Dtype) -> Option<Self> {
        use ScalarType::{BF16, Bool, F16, F32, I32, U8, U32};
        let (targets, to_word): (&[_], fn(u16) -> u32) = match dtype {
            Dtype::BOOL => (&[Bool, U32, I32, U8], |it| (it != 0).into()),
            Dtype::U8 | Dtype::U16 => (&[U32, I32], u32::from),
            Dtype::I8 => (&[I32], |it| it as i8 as u32),
            Dtype::I16 => (&[I32], |it| it as i16 as u32),
            Dtype::F16 => (&[F32], |it| f16::from_bits(it).to_f32().to_bits()),
            Dtype::BF16 => (&[F32], |it| bf16::from_bits(it).to_f32().to_bits()),
            Dtype::F8_E5M2 => (&[F32, F16, BF16], |it| f16::from_bits(it << 8).to_f32().to_bits()),
            Dtype::F8_E4M3 => (&[F32, F16, BF16], |it| float(it, [4, 3], 7, it & 0x7f == 0x7f)),
            Dtype::F8_E4M3FNUZ => (&[F32, F16, BF16], |it| float(it, [4, 3], 8, it == 0x80)),
            Dtype::F8_E5M2FNUZ => (&[F32, F16, BF16], |it| float(it, [5, 2], 16, it == 0x80)),
            Dtype::F8_E8M0 => (&[F32, BF16], |it| {
                let power = 2f64.powi(i32::from(it) - 127) as f32;
                if it == 0xff { f32::NAN } else { power }.to_bits()
            }),
            Dtype::F6_E2M3 => (&[F32, F16, BF16], |it| float(it, [2, 3], 1, false)),
            Dtype::F6_E3M2 => (&[F32, F16, BF16], |it| float(it, [3, 2], 3, false)),
            Dtype::F4 => (&[F32, F16, BF16], |it| float(it, [2, 1], 1, false)),
            _ => return None,
        };
        Some(Self { targets, to_word, bits: dtype.bitsize() })
    }

    /// Fills `out` with elements of the type `to`, from those that start at a bit of `stored`.
    /// Elements that are smaller than a byte fill each from its lowest bit.
    pub fn convert(&self, stored: &[u8], first_bit: usize, to: ScalarType, out: &mut [u8]) {
        let mask = u16::MAX >> (16 - self.bits);
        for (out, bit) in out.chunks_exact_mut(to.bytes()).zip((first_bit..).step_by(self.bits)) {
            let pair = [stored[bit / 8], stored.get(bit / 8 + 1).copied().unwrap_or(0)];
            let word = (self.to_word)((u16::from_le_bytes(pair) >> (bit % 8)) & mask);
            let bits = match to {
                ScalarType::F16 => f16::from_f32(f32::from_bits(word)).to_bits().into(),
                ScalarType::BF16 => word >> 16,
                _ => word,
            };
            out.copy_from_slice(&bits.to_le_bytes()[..to.bytes()]);
        }
    }
}

/// The bits of an `f32`, for a float with a sign, subnormals and no infinities.
fn float(bits: u16, [exponent_bits, fraction_bits]: [u16; 2], bias: i32, is_nan: bool) -> u32 {
    let exponent = (bits >> fraction_bits) & ((1 << exponent_bits) - 1);
    let significand = bits & ((1 << fraction_bits) - 1) | u16::from(exponent > 0) << fraction_bits;
    let scale = i32::from(exponent.max(1)) - bias - i32::from(fraction_bits);
    let magnitude = f32::from(significand) * f32::from_bits(((127 + scale) as u32) << 23);
    let sign = u32::from(bits >> (exponent_bits + fraction_bits)) << 31;
    if is_nan { f32::NAN.to_bits() } else { magnitude.to_bits() | sign }
}
