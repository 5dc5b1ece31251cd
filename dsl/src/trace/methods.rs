//! Method calls: on numbers, on atomics, and on anything with a length.

use super::recorder::{Item, Recorded, Recorder, unsupported};
use super::{Tracer, Value};
use crate::ir::{AtomicOp, BinaryOp, Literal, Method, NodeId, Op, Root, ScalarType, Type};
use crate::lang::Scalar;

impl Tracer {
    /// `receiver.name(arguments)`, where the receiver is a value or an atomic.
    #[track_caller]
    pub fn method(&self, name: &str, receiver: Value, arguments: &[Value]) -> Value {
        self.step(|r| match (AtomicOp::named(name), r.item(receiver)?) {
            (Some(op), Item::Place(place)) => r.atomic(op, name, place, arguments),
            _ => {
                let receiver = r.operand(receiver)?;
                r.method(name, receiver, arguments).map(Item::Node)
            }
        })
    }

    /// `T::name(first, rest)`
    #[track_caller]
    pub fn associated<T: Scalar>(&self, name: &str, first: Value, rest: &[Value]) -> Value {
        self.step(|r| {
            let takes = match (name, T::TYPE) {
                ("from_bits", ScalarType::F32) => ScalarType::U32,
                ("from_bits", ty) => return no_such_method(name, &ty.into()),
                (_, ty) => ty,
            };
            let first = r.operand_of(first, &takes.into())?;
            match name {
                "from" | "from_f32" => r.cast(first, T::TYPE),
                _ => r.method(name, first, rest),
            }
            .map(Item::Node)
        })
    }

    /// `of.len()`, for a buffer or an array.
    #[track_caller]
    pub fn len(&self, of: Value) -> Value {
        self.step(|r| {
            let (root, ty) = match r.item(of)? {
                Item::Place(index) => (Some(r.places[index].0.root), r.places[index].1.clone()),
                _ => (None, r.operand(of).map(|id| r.ty(id))?),
            };
            Ok(Item::Node(match (root, ty) {
                (_, Type::Array(_, len)) => r.literal(Literal::Usize(len as u32)),
                (Some(Root::Buffer(buffer)), Type::Slice(_)) => {
                    r.leaf(Op::Length(buffer), ScalarType::Usize.into())
                }
                (_, ty) => return no_such_method("len", &ty),
            }))
        })
    }
}

fn no_such_method<T>(name: &str, ty: &Type) -> Recorded<T> {
    unsupported(format!("kernels have no method `{name}` on `{ty}`; write a #[function] for it"))
}

/// Methods that are just operators, since a kernel's integers always wrap.
fn wrapping_operator(name: &str) -> Option<BinaryOp> {
    Some(match name {
        "wrapping_add" => BinaryOp::Add,
        "wrapping_sub" => BinaryOp::Sub,
        "wrapping_mul" => BinaryOp::Mul,
        "wrapping_shl" => BinaryOp::Shl,
        "wrapping_shr" => BinaryOp::Shr,
        _ => return None,
    })
}

impl Recorder {
    fn method(&mut self, name: &str, receiver: NodeId, arguments: &[Value]) -> Recorded<NodeId> {
        let ty = self.scalar_type(receiver)?;
        match (name, wrapping_operator(name), arguments) {
            ("to_f32", _, []) => return self.cast(receiver, ScalarType::F32),
            ("wrapping_neg", _, []) if ty.is_integer() => {
                let zero = self.literal(Literal::from_integer(0, ty));
                return self.binary(BinaryOp::Sub, zero, receiver);
            }
            (_, Some(op), [rhs]) if ty.is_integer() => {
                let rhs = self.right_operand(op, *rhs, &ty.into())?;
                return self.binary(op, receiver, rhs);
            }
            _ => {}
        }
        let Some((method, signature)) = Method::named(name)
            .and_then(|method| Some((method, method.signature(ty)?)))
            .filter(|(_, signature)| signature.parameters.len() == arguments.len())
        else {
            return no_such_method(name, &ty.into());
        };
        if ty == ScalarType::Usize && method.depends_on_width() {
            return unsupported(format!(
                "`{name}` on a `usize` would differ from the host's, where it is wider; \
                 cast to `u32` first"
            ));
        }

        // An `f16` computes in `f32`, as it does on the host.
        let widen = |ty| if ty == ScalarType::F16 { ScalarType::F32 } else { ty };
        let mut operands = vec![self.cast(receiver, widen(ty))?];
        for (argument, ty) in arguments.iter().zip(signature.parameters) {
            let argument = self.operand_of(*argument, &ty.into())?;
            operands.push(self.cast(argument, widen(ty))?);
        }
        // WGSL would evaluate a call on constants early, and reject a NaN or an infinity.
        if operands.iter().all(|&id| self.module.constant(id).is_some()) {
            operands[0] = self.push(Op::Copy(operands[0]), widen(ty).into())?;
        }
        let result = self.push(Op::Method(method, operands), widen(signature.result).into())?;
        self.cast(result, signature.result)
    }

    fn atomic(
        &mut self,
        op: AtomicOp,
        name: &str,
        place: usize,
        arguments: &[Value],
    ) -> Recorded<Item> {
        let (place, ty) = self.place(place)?;
        let Type::Atomic(scalar) = ty else { return no_such_method(name, &ty) };
        let operands = arguments
            .iter()
            .map(|argument| self.operand_of(*argument, &scalar.into()))
            .collect::<Result<_, _>>()?;
        let result = if op == AtomicOp::Store { Type::Unit } else { scalar.into() };
        self.push_item(Op::Atomic { op, place, operands }, result)
    }
}
