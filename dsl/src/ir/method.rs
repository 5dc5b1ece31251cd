//! The operations that have a name: the methods of numbers, and the builtins of the library.

use super::ScalarType;

/// Which scalars have a method.
#[derive(Clone, Copy)]
enum Receivers {
    Numbers,
    Signed,
    Floats,
    Integers,
    SignedIntegers,
    Unsigned,
    /// None: its declaration in `lang` gives its types.
    Library,
}

/// The type of a parameter or result.
#[derive(Clone, Copy)]
enum Ty {
    Same,
    /// The unsigned type of the receiver's width.
    Magnitude,
    Bool,
    I32,
    U32,
}

/// The types that a method takes after its receiver, and gives.
pub struct Signature {
    pub parameters: Vec<ScalarType>,
    pub result: ScalarType,
}

macro_rules! methods {
    ($($receivers:ident $parameters:tt -> $result:ident: $($name:ident)*;)*) => {
        /// An operation, spelled as in Rust.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(non_camel_case_types)]
        pub enum Method {
            $($($name,)*)*
        }

        impl Method {
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($(stringify!($name) => Some(Self::$name),)*)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$name => stringify!($name),)*)*
                }
            }

            fn shape(self) -> (Receivers, &'static [Ty], Ty) {
                use Ty::*;
                match self {
                    $($(Self::$name)|* => (Receivers::$receivers, &$parameters, $result),)*
                }
            }
        }
    };
}

methods! {
    Numbers [Same] -> Same: min max rem_euclid div_euclid midpoint;
    Numbers [Same, Same] -> Same: clamp;
    Signed [] -> Same: abs signum;

    Floats [] -> Same: floor ceil round round_ties_even trunc fract recip sqrt cbrt next_up next_down;
    Floats [] -> Same: exp exp2 exp_m1 ln ln_1p log2 log10 to_degrees to_radians;
    Floats [] -> Same: sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh;
    Floats [Same] -> Same: copysign powf atan2 hypot log;
    Floats [I32] -> Same: powi;
    Floats [Same, Same] -> Same: mul_add;
    Floats [] -> Bool: is_nan is_finite is_infinite is_normal is_subnormal;
    Floats [] -> Bool: is_sign_negative is_sign_positive;
    Floats [] -> Magnitude: to_bits;

    Integers [] -> Same: reverse_bits swap_bytes isqrt;
    Integers [] -> U32: count_ones count_zeros leading_zeros leading_ones trailing_zeros trailing_ones;
    Integers [] -> U32: ilog2 ilog10;
    Integers [Same] -> U32: ilog;
    Integers [Same] -> Same: saturating_add saturating_sub;
    Integers [Same] -> Magnitude: abs_diff;
    Integers [U32] -> Same: pow rotate_left rotate_right unbounded_shl unbounded_shr;
    Integers [Same] -> Bool: add_overflows sub_overflows mul_overflows;
    Integers [U32] -> Bool: pow_overflows;
    SignedIntegers [] -> Bool: is_positive is_negative;
    SignedIntegers [] -> Magnitude: unsigned_abs;
    Unsigned [] -> Same: next_power_of_two;
    Unsigned [] -> Bool: is_power_of_two;
    Unsigned [Same] -> Same: div_ceil next_multiple_of;
    Unsigned [Same] -> Bool: is_multiple_of;

    Library [] -> Same: from_bits select any all dot cross length distance normalize transpose;
    Library [] -> Same: inverse_sqrt fast_sin fast_cos fast_pow fast_min fast_max fast_tanh;
    Library [] -> Same: extract_bits insert_bits first_leading_bit first_trailing_bit;
    Library [] -> Same: pack4x8_unorm pack4x8_snorm pack4x_u8 pack4x_i8 pack4x_u8_clamp pack4x_i8_clamp;
    Library [] -> Same: unpack4x8_unorm unpack4x8_snorm unpack4x_u8 unpack4x_i8;
    Library [] -> Same: pack2x16_unorm pack2x16_snorm pack2x16_float;
    Library [] -> Same: unpack2x16_unorm unpack2x16_snorm unpack2x16_float;
    Library [] -> Same: dot4_u8_packed dot4_i8_packed;
}

impl Method {
    /// `None` if `receiver` has no such method.
    pub fn signature(self, receiver: ScalarType) -> Option<Signature> {
        let (receivers, parameters, result) = self.shape();
        let signed = receiver.is_signed_integer();
        let applies = match receivers {
            Receivers::Numbers => receiver.is_float() || receiver.is_integer(),
            Receivers::Signed => receiver.is_float() || signed,
            Receivers::Floats => receiver.is_float(),
            Receivers::Integers => receiver.is_integer(),
            Receivers::SignedIntegers => signed,
            Receivers::Unsigned => receiver.is_integer() && !signed,
            Receivers::Library => false,
        };
        let resolve = |ty: &Ty| match ty {
            Ty::Same => receiver,
            Ty::Magnitude => receiver.unsigned(),
            Ty::Bool => ScalarType::Bool,
            Ty::I32 => ScalarType::I32,
            Ty::U32 => ScalarType::U32,
        };
        applies.then(|| Signature {
            parameters: parameters.iter().map(resolve).collect(),
            result: resolve(&result),
        })
    }

    /// The result depends on how the host holds the receiver, which a `usize` and an `f16` do not
    /// show in a kernel.
    pub fn depends_on_width(self) -> bool {
        use Method::*;
        matches!(self, rotate_left | rotate_right | reverse_bits | swap_bytes | to_bits)
            || matches!(self, count_zeros | leading_zeros | leading_ones | trailing_zeros)
            || matches!(self, next_up | next_down)
    }
}
