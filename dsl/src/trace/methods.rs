//! The methods of Rust's own types: numbers, slices and `Option`. Also those of atomics.

use super::item::{Item, View};
use super::recorder::{Recorded, Recorder, unsupported};
use super::{RangeShape, Tracer, Value};
use wgweave_ir::{AtomicOp, BinaryOp, Intrinsic, Method, NodeId, Op, ScalarType, Type, UnaryOp};

impl Tracer {
    /// A call of the method `name`, whose receiver is the first argument.
    #[track_caller]
    pub fn method(&self, name: &str, arguments: &[Value]) -> Value {
        match (name, arguments) {
            ("fill", &[elements, value]) => self.fill(elements, value),
            _ => self
                .step(|r| r.items_of(arguments).and_then(|all| r.method(name, all[0], &all[1..]))),
        }
    }

    /// `T::name(arguments)`, where `T` is the scalar `ty`.
    #[track_caller]
    pub fn associated(&self, ty: impl Into<ScalarType>, name: &str, arguments: &[Value]) -> Value {
        let ty = ty.into();
        self.step(|r| {
            let arguments = r.items_of(arguments)?;
            let Some((&first, rest)) = arguments.split_first() else {
                return no_such_method(name, &ty.into());
            };
            match (name, ty) {
                ("from", _) => {
                    let hint = if let Item::Float(..) = first { Some(ty) } else { None };
                    let value = r.node_like(first, hint.or(ty.is_integer().then_some(ty)))?;
                    match r.ty(value) {
                        Type::Scalar(_) => r.cast(value, ty),
                        other => unsupported(format!(
                            "kernels have no `from` for a `{other}`; write it as a method"
                        )),
                    }
                }
                ("from_f32", _) => {
                    r.node_of(first, &ScalarType::F32.into()).and_then(|value| r.cast(value, ty))
                }
                ("from_bits", ScalarType::F32 | ScalarType::F64) => {
                    let bits = r.node_of(first, &ty.unsigned().into())?;
                    r.push(Op::Intrinsic(Intrinsic::FromBits, vec![bits]), ty.into())
                }
                _ => r.node_of(first, &ty.into()).and_then(|it| r.number_method(name, it, rest)),
            }
            .map(Item::Node)
        })
    }

    #[track_caller]
    fn fill(&self, elements: Value, value: Value) -> Value {
        let (len, elements) = (self.len(elements), self.borrow_mut(elements));
        let bounds =
            [self.constant_from_bits(ScalarType::Usize.into(), &[0], None), len, self.integer(1)];
        let (_, counter) = self.open_for("", "i", bounds, RangeShape::default());
        self.assign(None, value, self.index(elements, counter));
        self.close_target(self.unit())
    }
}

pub(super) fn no_such_method<T>(name: &str, ty: &Type) -> Recorded<T> {
    unsupported(format!("kernels have no method `{name}` on `{ty}`; write a #[function] for it"))
}

impl Recorder {
    pub(super) fn items_of(&self, values: &[Value]) -> Recorded<Vec<Item>> {
        values.iter().map(|&value| self.item(value)).collect()
    }

    fn method(&mut self, name: &str, receiver: Item, arguments: &[Item]) -> Recorded<Item> {
        match (self.type_behind(receiver)?, self.view_behind(receiver)?) {
            (Some(Type::Atomic(scalar)), Some(view)) => self.atomic(name, view, scalar, arguments),
            (Some(ty @ (Type::Array(..) | Type::Slice(_))), _) => {
                self.slice_method(name, receiver, &ty, arguments)
            }
            (Some(Type::Scalar(_)) | None, _) => {
                let receiver = self.node(receiver)?;
                self.number_method(name, receiver, arguments).map(Item::Node)
            }
            (Some(ty), _) if ty.is_option() => {
                let receiver = self.node(receiver)?;
                self.option_method(name, receiver, arguments).map(Item::Node)
            }
            (Some(ty), _) => no_such_method(name, &ty),
        }
    }

    fn slice_method(&mut self, name: &str, of: Item, ty: &Type, rest: &[Item]) -> Recorded<Item> {
        match (name, rest) {
            ("len", []) => self.len(of).map(Item::Node),
            ("is_empty", []) => {
                let len = self.len(of)?;
                self.binary_with(BinaryOp::Eq, len, 0).map(Item::Node)
            }
            ("swap", &[first, second]) => {
                let whole = self.materialise_mut(of).map(|view| self.add_view(view))?;
                let mut element = |index| {
                    let index = self.node_of(index, &ScalarType::Usize.into())?;
                    self.select_part(whole, index).and_then(|part| self.materialise(part))
                };
                let (first, second) = (element(first)?, element(second)?);
                let (a, b) = (self.load(&first)?, self.load(&second)?);
                self.store(&first, b)?;
                self.store(&second, a)
            }
            _ => no_such_method(name, ty),
        }
    }

    fn option_method(&mut self, name: &str, option: NodeId, rest: &[Item]) -> Recorded<NodeId> {
        let (is_some, value) = (self.part(option, 0)?, self.part(option, 1)?);
        match (name, rest) {
            ("is_some", []) => Ok(is_some),
            ("is_none", []) => self.unary(UnaryOp::Not, is_some),
            ("unwrap_or", &[default]) => {
                let default = self.node_of(default, &self.ty(value))?;
                self.choose(is_some, |_| Ok(value), |_| Ok(default))
            }
            ("unwrap", []) if self.module.known_bool(is_some) == Some(true) => Ok(value),
            ("unwrap", []) => {
                let condition = self.unary(UnaryOp::Not, is_some)?;
                let fail =
                    |r: &mut Self| r.fail_with("called `Option::unwrap()` on a `None` value");
                self.when(condition, fail).map(|_| value)
            }
            _ => no_such_method(name, &self.ty(option)),
        }
    }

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
            ("cast_signed", []) if ty != ScalarType::Usize => {
                return self.cast(receiver, ty.signed());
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
            return no_such_method(name, &ty.into());
        };
        if matches!(ty, ScalarType::Usize | ScalarType::F16) && method.receivers().depend_on_width()
        {
            let wide = if ty.is_float() { "f32" } else { "u32" };
            return unsupported(format!(
                "`{name}` on a `{ty}` would differ from the host's; convert to `{wide}` first"
            ));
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

    fn atomic(&mut self, name: &str, view: View, ty: ScalarType, rest: &[Item]) -> Recorded<Item> {
        let Some(op) = AtomicOp::named(name) else { return no_such_method(name, &view.ty) };
        let operands = rest.iter().map(|&argument| self.node_of(argument, &ty.into()));
        let operands = operands.collect::<Recorded<_>>()?;
        let result = if op == AtomicOp::Store { Type::Unit } else { ty.into() };
        self.push_item(Op::Atomic { op, place: view.place, operands }, result)
    }
}
