//! The methods and the associated functions of Rust's numbers.

use wgweave_ir::{BinaryOp, Method, NodeId, Op, ScalarType, Type};

use super::item::Item;
use super::methods::no_such_method;
use super::recorder::{Recorded, Recorder, unsupported};
use super::{Tracer, Value};

impl Tracer {
    /// `T::name(arguments)`, where `T` is the scalar `ty`.
    #[track_caller]
    pub fn associated(&self, ty: impl Into<ScalarType>, name: &str, arguments: &[Value]) -> Value {
        let ty = ty.into();
        self.step(|r| {
            let arguments = r.items_of(arguments)?;
            let Some((&first, rest)) = arguments.split_first() else {
                return no_such_method(name, ty);
            };
            match name {
                "from" => {
                    let hint = if let Item::Float(..) = first { Some(ty) } else { None };
                    let value = r.node_like(first, hint.or(ty.is_integer().then_some(ty)))?;
                    r.convert(Item::Node(value), &ty.into())
                }
                "try_from" => r.try_convert(first, Type::result(ty.into(), Type::tuple([]))),
                "from_f32" => {
                    r.node_of(first, &ScalarType::F32.into()).and_then(|value| r.cast(value, ty))
                }
                "from_bits" => {
                    r.node_of(first, &ty.unsigned().into()).and_then(|it| r.with_bits(it, ty))
                }
                "from_le_bytes" | "from_ne_bytes" | "from_be_bytes" if ty.is_pointer_sized() => {
                    differs(name, ty)
                }
                "from_le_bytes" | "from_ne_bytes" => r.with_bytes(first, ty, false),
                "from_be_bytes" => r.with_bytes(first, ty, true),
                _ => r.node_of(first, &ty.into()).and_then(|it| r.number_method(name, it, rest)),
            }
            .map(Item::Node)
        })
    }
}

fn differs<T>(name: &str, ty: ScalarType) -> Recorded<T> {
    let sized = ty.computed_as();
    unsupported(format!(
        "`{name}` on a `{ty}` would differ from the host's; convert to `{sized}` first"
    ))
}

/// The bytes for which a method of `u8` such as `is_ascii_digit` is true, as first and last of each run.
fn ascii_class(name: &str) -> Option<&'static [u8]> {
    Some(match name.strip_prefix("is_ascii")? {
        "" => b"\0\x7f",
        "_digit" => b"09",
        "_uppercase" => b"AZ",
        "_lowercase" => b"az",
        "_alphabetic" => b"AZaz",
        "_alphanumeric" => b"09AZaz",
        "_hexdigit" => b"09AFaf",
        "_graphic" => b"!~",
        "_punctuation" => b"!/:@[`{~",
        "_whitespace" => b"\t\n\x0c\r  ",
        "_control" => b"\0\x1f\x7f\x7f",
        _ => return None,
    })
}

impl Recorder {
    pub(super) fn number_method(
        &mut self,
        name: &str,
        receiver: NodeId,
        arguments: &[Item],
    ) -> Recorded<NodeId> {
        let ty = self.scalar_type(receiver)?;
        match (name, arguments) {
            ("to_f32", []) => return self.cast(receiver, ScalarType::F32),
            ("to_f64", []) => return self.cast(receiver, ScalarType::F64),
            ("cast_signed" | "to_le_bytes" | "to_ne_bytes" | "to_be_bytes", [])
                if ty.is_pointer_sized() =>
            {
                return differs(name, ty);
            }
            ("cast_signed", []) => return self.cast(receiver, ty.signed()),
            ("to_bits", []) => return self.bits_of(receiver),
            ("to_le_bytes" | "to_ne_bytes", []) => return self.bytes_of(receiver, false),
            ("to_be_bytes", []) => return self.bytes_of(receiver, true),
            ("to_ascii_uppercase", []) => return self.change_case(receiver, b"az"),
            ("to_ascii_lowercase", []) => return self.change_case(receiver, b"AZ"),
            (_, []) if let Some(runs) = ascii_class(name) => {
                return self.is_in_class(receiver, runs);
            }
            ("total_cmp", &[other]) => {
                let other = self.node_of(other, &ty.into())?;
                let (a, b) = (self.total_order(receiver)?, self.total_order(other)?);
                return self.cmp(a, b);
            }
            _ if (ty == ScalarType::Bool || Method::named(name).is_none())
                && let Some(result) =
                    self.ordering_method(name, Item::Node(receiver), arguments)? =>
            {
                return Ok(result);
            }
            ("cast_unsigned", []) => return self.cast(receiver, ty.unsigned()),
            ("sin_cos", []) => {
                let both = [Method::sin, Method::cos].map(|method| self.apply(method, &[receiver]));
                return self.tuple(both.into_iter().collect::<Recorded<_>>()?);
            }
            _ => {}
        }
        if ty.is_integer()
            && let Some(result) = self.overflow_method(name, receiver, arguments)?
        {
            return Ok(result);
        }
        let Some((method, signature)) = Method::named(name)
            .filter(|method| method.receivers().are_rusts())
            .and_then(|method| Some((method, method.signature(ty)?)))
            .filter(|(_, signature)| signature.parameters.len() == arguments.len())
        else {
            return no_such_method(name, ty);
        };
        if (ty.is_pointer_sized() || ty.is_float() && ty.bytes() == 2)
            && method.receivers().depend_on_width()
        {
            return differs(name, ty);
        }
        let mut operands = vec![receiver];
        for (&argument, ty) in arguments.iter().zip(signature.parameters) {
            operands.push(self.node_of(argument, &ty.into())?);
        }
        self.check_divisor(method.divides(), operands[operands.len() - 1])?;
        self.apply(method, &operands)
    }

    /// A method of the first operand, a scalar. An `f16` computes in `f32`, as it does on the host.
    pub(super) fn apply(&mut self, method: Method, operands: &[NodeId]) -> Recorded<NodeId> {
        let ty = self.scalar_type(operands[0])?;
        let result = method.signature(ty).map_or(ty, |signature| signature.result);
        if ty == ScalarType::F16 && matches!(method, Method::is_normal | Method::is_subnormal) {
            return self.classify_half(method, operands[0]);
        }
        if ty.is_small() {
            return self.small_method(method, operands, result);
        }
        let widen = |ty| if ty == ScalarType::F16 { ScalarType::F32 } else { ty };
        let operands = operands.iter().map(|&id| self.cast(id, widen(self.scalar_type(id)?)));
        let operands = operands.collect::<Recorded<_>>()?;
        let wide = self.compute(Op::Method(method, operands), widen(result).into())?;
        self.cast(wide, result)
    }

    /// Every `f16` but zero is a normal `f32`.
    fn classify_half(&mut self, method: Method, half: NodeId) -> Recorded<NodeId> {
        let wide = self.cast(half, ScalarType::F32)?;
        let (size, is_number) =
            (self.apply(Method::abs, &[wide])?, self.apply(Method::is_normal, &[wide])?);
        let least = self.literal(wgweave_ir::Literal::F32(half::f16::MIN_POSITIVE.to_f32()));
        let op = if method == Method::is_normal { BinaryOp::Ge } else { BinaryOp::Lt };
        let fits = self.binary(op, size, least)?;
        self.combine_tests(is_number, fits, false)
    }

    fn is_in_class(&mut self, byte: NodeId, runs: &[u8]) -> Recorded<NodeId> {
        let (byte, mut any) = (self.widen(byte)?, self.integer(0, ScalarType::Bool));
        for run in runs.chunks(2) {
            let past = self.binary_with(BinaryOp::Sub, byte, run[0].into())?;
            let within = self.binary_with(BinaryOp::Le, past, (run[1] - run[0]).into())?;
            any = self.combine_tests(any, within, true)?;
        }
        Ok(any)
    }

    /// The other case of a byte that is one of these letters, and else the byte.
    fn change_case(&mut self, byte: NodeId, letters: &[u8]) -> Recorded<NodeId> {
        let (is_letter, other) =
            (self.is_in_class(byte, letters)?, self.binary_with(BinaryOp::BitXor, byte, 32)?);
        self.select(is_letter, other, byte)
    }

    /// An integer that is ordered as `total_cmp` orders the float.
    fn total_order(&mut self, float: NodeId) -> Recorded<NodeId> {
        let ty = self.scalar_type(float)?;
        let bits = self.bits_of(float)?;
        let sign = self.shifted(BinaryOp::Shr, bits, ty.bits() - 1)?;
        let magnitude = self.binary_with(BinaryOp::Mul, sign, ty.signed().limits().1)?;
        let flipped = self.binary(BinaryOp::BitXor, bits, magnitude)?;
        self.binary_with(BinaryOp::BitXor, flipped, ty.signed().limits().0)
    }
}
