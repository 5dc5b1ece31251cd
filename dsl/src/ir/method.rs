//! The methods of numbers that kernels can call, under Rust's names.

use super::ScalarType;

/// Which types have a method.
#[derive(Clone, Copy)]
enum Receivers {
    Numbers,
    Signed,
    Floats,
    OnlyF32,
    Integers,
    Unsigned,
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
    F32,
}

/// The types that a method takes after its receiver, and gives.
pub(crate) struct Signature {
    pub parameters: Vec<ScalarType>,
    pub result: ScalarType,
}

macro_rules! methods {
    ($($receivers:ident $parameters:tt -> $result:ident: $($name:ident)*;)*) => {
        /// A method, spelled as in Rust.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(non_camel_case_types)]
        pub(crate) enum Method {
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
    Numbers [Same] -> Same: min max rem_euclid;
    Numbers [Same, Same] -> Same: clamp;
    Signed [] -> Same: abs signum;
    Floats [] -> Same: floor ceil round trunc fract recip sqrt exp exp2 ln log2 log10;
    Floats [] -> Same: sin cos tan asin acos atan sinh cosh tanh to_degrees to_radians;
    Floats [Same] -> Same: copysign powf atan2;
    Floats [I32] -> Same: powi;
    Floats [Same, Same] -> Same: mul_add;
    Floats [] -> Bool: is_nan is_finite is_infinite is_sign_negative is_sign_positive;
    OnlyF32 [] -> U32: to_bits;
    Unsigned [] -> F32: from_bits;
    Integers [Same] -> Same: saturating_add saturating_sub;
    Integers [Same] -> Magnitude: abs_diff;
    Integers [U32] -> Same: pow rotate_left rotate_right;
    Integers [] -> Same: reverse_bits;
    Integers [] -> U32: count_ones leading_zeros trailing_zeros;
    Unsigned [Same] -> Same: div_ceil;
    Unsigned [Same] -> Bool: is_multiple_of;
}

impl Method {
    /// `None` if `receiver` has no such method.
    pub fn signature(self, receiver: ScalarType) -> Option<Signature> {
        let (receivers, parameters, result) = self.shape();
        let signed = receiver == ScalarType::I32;
        let applies = match receivers {
            Receivers::Numbers => receiver.is_float() || receiver.is_integer(),
            Receivers::Signed => receiver.is_float() || signed,
            Receivers::Floats => receiver.is_float(),
            Receivers::OnlyF32 => receiver == ScalarType::F32,
            Receivers::Integers => receiver.is_integer(),
            Receivers::Unsigned => receiver.is_integer() && !signed,
        };
        let resolve = |ty: &Ty| match ty {
            Ty::Magnitude if signed => ScalarType::U32,
            Ty::Same | Ty::Magnitude => receiver,
            Ty::Bool => ScalarType::Bool,
            Ty::I32 => ScalarType::I32,
            Ty::U32 => ScalarType::U32,
            Ty::F32 => ScalarType::F32,
        };
        applies.then(|| Signature {
            parameters: parameters.iter().map(resolve).collect(),
            result: resolve(&result),
        })
    }

    /// The result depends on the receiver's width, so a `usize` would not give the host's.
    pub fn depends_on_width(self) -> bool {
        use Method::*;
        matches!(self, rotate_left | rotate_right | reverse_bits | leading_zeros | trailing_zeros)
    }
}
