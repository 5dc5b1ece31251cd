//! Expressions, and the values and pointers that they stand for.

use naga::proc::TypeResolution;
use naga::{Expression, Handle, RelationalFunction, UnaryOperator};
use wgweave_ir::{AtomicOp, BinaryOp, NodeId, Op, Place, Root, ScalarType, Type, UnaryOp};

use super::{Import, Importer, Value, globals, types};

impl Importer<'_, '_> {
    /// Evaluates an expression here, for what follows to use.
    pub(super) fn emit(&mut self, handle: Handle<Expression>) -> Import<()> {
        let function = self.frame.function;
        self.locate(function.expressions.get_span(handle));
        let value = self.evaluate(handle)?;
        // The checked device names an array by what the shader calls it.
        if let (&Value::Node(id), Some(name)) = (&value, function.named_expressions.get(&handle)) {
            self.ir[id].name.get_or_insert_with(|| name.as_str().into());
        }
        self.frame.values[handle.index()] = Some(value);
        Ok(())
    }

    pub(super) fn define(&mut self, handle: Handle<Expression>, value: NodeId) {
        self.frame.values[handle.index()] = Some(Value::Node(value));
    }

    /// A constant is never emitted, so it is made again wherever it is used.
    pub(super) fn value(&mut self, handle: Handle<Expression>) -> Import<Value> {
        match &self.frame.values[handle.index()] {
            Some(value) => Ok(value.clone()),
            None => self.deeper(|this| this.evaluate(handle)),
        }
    }

    pub(super) fn node(&mut self, handle: Handle<Expression>) -> Import<NodeId> {
        let value = self.value(handle)?;
        self.read(value)
    }

    pub(super) fn read(&mut self, value: Value) -> Import<NodeId> {
        match value {
            Value::Node(id) => Ok(id),
            Value::Constant(place) => Ok(self.ir.load(place)),
            _ => Err("a pointer or a texture as a value".to_owned()),
        }
    }

    pub(super) fn pointer(&mut self, handle: Handle<Expression>) -> Import<Place> {
        match self.value(handle)? {
            Value::Pointer(place) => Ok(place),
            _ => Err("a whole buffer as a value".to_owned()),
        }
    }

    pub(super) fn load(&mut self, place: Place) -> NodeId {
        match self.ir.place_type(&place) {
            Some(Type::Atomic(scalar)) => self.ir.push(
                Op::Atomic { op: AtomicOp::Load, place, operands: Vec::new() },
                scalar.into(),
            ),
            _ => self.ir.load(place),
        }
    }

    pub(super) fn type_of(&mut self, handle: Handle<Expression>) -> Import<Type> {
        match &self.frame.info[handle].ty {
            TypeResolution::Handle(ty) => self.sized_type(*ty),
            TypeResolution::Value(inner) => self.unnamed_type(inner),
        }
    }

    fn evaluate(&mut self, handle: Handle<Expression>) -> Import<Value> {
        match self.frame.function.expressions[handle] {
            Expression::Constant(id) => {
                let naga::Constant { name, ty, init } = &self.source.constants[id];
                self.constant(name.as_deref().unwrap_or_default(), *init, *ty)
            }
            Expression::FunctionArgument(position) => {
                Ok(self.frame.arguments[position as usize].clone())
            }
            Expression::LocalVariable(id) => {
                Ok(Value::Pointer(self.frame.locals[id.index()].clone()))
            }
            // One that is only named, and never used, was not declared.
            Expression::GlobalVariable(id) => {
                Ok(self.globals.get(&id).cloned().unwrap_or(Value::Unused))
            }
            Expression::Access { base, index } => {
                let (base, index) = (self.value(base)?, self.node(index)?);
                let index = self.ir.cast(index, ScalarType::U32);
                self.part(base, index)
            }
            Expression::AccessIndex { base, index } => match self.value(base)? {
                Value::Split { tail, last, .. } if index == last => Ok(Value::Pointer(tail)),
                base => {
                    let index = self.ir.integer(index.into(), ScalarType::U32);
                    self.part(base, index)
                }
            },
            _ => self.compute(handle).map(Value::Node),
        }
    }

    fn part(&mut self, whole: Value, index: NodeId) -> Import<Value> {
        let within = |mut place: Place| {
            place.indices.push(index);
            place
        };
        Ok(match whole {
            Value::Pointer(place) | Value::Split { head: place, .. } => {
                Value::Pointer(within(place))
            }
            Value::Constant(place) => Value::Constant(within(place)),
            Value::Unused => Value::Unused,
            other => {
                let base = self.read(other)?;
                let ty =
                    self.ir.part_type(&self.ir[base].ty, index).ok_or("an index into a number")?;
                Value::Node(self.ir.push(Op::Element { base, index }, ty))
            }
        })
    }

    fn compute(&mut self, handle: Handle<Expression>) -> Import<NodeId> {
        let ty = self.type_of(handle)?;
        Ok(match self.frame.function.expressions[handle] {
            Expression::Literal(value) => self.ir.literal(globals::literal(value)?),
            Expression::ZeroValue(ty) => self.zero(ty)?,
            Expression::Compose { ref components, .. } => {
                let mut parts =
                    components.iter().map(|&it| self.node(it)).collect::<Import<Vec<_>>>()?;
                if matches!(ty, Type::Vector(..)) {
                    parts = parts.into_iter().flat_map(|part| self.components(part)).collect();
                }
                self.ir.push(Op::Compose(parts), ty)
            }
            Expression::Splat { size, value } => {
                let value = self.node(value)?;
                self.join(vec![value; size as usize])
            }
            Expression::Swizzle { size, vector, pattern } => {
                let vector = self.node(vector)?;
                let parts =
                    pattern[..size as usize].iter().map(|&it| self.ir.part(vector, it as usize));
                let parts = parts.collect();
                self.join(parts)
            }
            Expression::Load { pointer } => {
                let place = self.pointer(pointer)?;
                self.load(place)
            }
            Expression::ArrayLength(array) => match self.pointer(array)?.root {
                Root::Buffer(argument) => self.ir.leaf(Op::Length(argument), ty),
                _ => return Err("the length of an array of bindings".to_owned()),
            },
            Expression::Unary { op, expr } => {
                let (value, op) = (
                    self.node(expr)?,
                    if op == UnaryOperator::Negate { UnaryOp::Neg } else { UnaryOp::Not },
                );
                self.each([value], |this, [x]| this.unary(op, x))
            }
            Expression::Binary { op, left, right } => {
                let (a, b) = (self.node(left)?, self.node(right)?);
                self.operator(op, a, b)
            }
            Expression::Select { condition, accept, reject } => {
                let operands = [self.node(condition)?, self.node(accept)?, self.node(reject)?];
                self.each(operands, |this, [test, then, otherwise]| {
                    this.ir.select(test, then, otherwise)
                })
            }
            Expression::Relational {
                fun: fun @ (RelationalFunction::All | RelationalFunction::Any),
                argument,
            } => {
                let tests = self.node(argument).map(|it| self.components(it))?;
                self.fold(
                    if fun == RelationalFunction::All { BinaryOp::BitAnd } else { BinaryOp::BitOr },
                    tests,
                )
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let operands = [Some(arg), arg1, arg2, arg3].map(|it| self.node(it.unwrap_or(arg)));
                let [a, b, c, d] = operands;
                self.math(fun, [a?, b?, c?, d?], ty)?
            }
            Expression::As { expr, target } => {
                let (value, to) = (self.node(expr)?, types::scalar(target)?);
                self.each([value], |this, [x]| this.convert(x, to))
            }
            Expression::Bitcast { expr, .. } => {
                let value = self.node(expr)?;
                self.bitcast(value, &ty)
            }
            ref other => self.texture_expression(other)?,
        })
    }
}
