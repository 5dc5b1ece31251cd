//! Constants, and the variables that a shader declares outside its functions.

use std::ops::Range;

use naga::valid::GlobalUse;
use naga::{AddressSpace, Expression, GlobalVariable, Handle, StorageAccess, TypeInner};
use wgweave_ir::{Argument, Literal, NodeId, Op, Place, Root, ScalarType, Shared, Table, Type};

use super::{Import, Importer, Resources, Value};

/// A constant with more scalars than this is a table.
const MAX_INLINE_SCALARS: usize = 16;
const MAX_VALUE_BYTES: u32 = 1 << 20;

pub(super) fn literal(literal: naga::Literal) -> Import<Literal> {
    Ok(match literal {
        naga::Literal::Bool(value) => Literal::Bool(value),
        naga::Literal::F16(value) => Literal::F16(value),
        naga::Literal::F32(value) => Literal::F32(value),
        naga::Literal::F64(value) => Literal::F64(value),
        naga::Literal::I32(value) => Literal::I32(value),
        naga::Literal::U32(value) => Literal::U32(value),
        naga::Literal::I64(value) => Literal::I64(value),
        naga::Literal::U64(value) => Literal::U64(value),
        _ => return Err("16-bit integers".to_owned()),
    })
}

impl Importer<'_, '_> {
    pub(super) fn declare_globals(&mut self, resources: &dyn Resources) -> Import<()> {
        for (id, global) in self.source.global_variables.iter() {
            let usage = self.frame.info[id];
            if usage.is_empty() {
                continue;
            }
            self.locate(self.source.global_variables.get_span(id));
            let name = global.name.as_deref().unwrap_or_default();
            let value = match (global.space, global.init) {
                (AddressSpace::Handle, _) => self.handle(name, global.ty, resources)?,
                (AddressSpace::Storage { access }, _) => {
                    self.buffer(name, global, access.contains(StorageAccess::STORE))?
                }
                (AddressSpace::Uniform | AddressSpace::Immediate, _) => {
                    self.buffer(name, global, false)?
                }
                (AddressSpace::WorkGroup, _) => {
                    let ty = self.sized_type(global.ty)?;
                    self.ir.shared.push(Shared { name: name.to_owned(), ty });
                    Value::Pointer(Root::Shared(self.ir.shared.len() - 1).into())
                }
                (_, Some(init)) if !usage.contains(GlobalUse::WRITE) => {
                    Value::Pointer(self.table(name, init, global.ty)?)
                }
                (_, init) => {
                    let first = match init {
                        Some(init) => {
                            let value = self.constant(name, init, global.ty)?;
                            self.read(value)?
                        }
                        None => self.zero(global.ty)?,
                    };
                    Value::Pointer(self.ir.variable(name, first))
                }
            };
            self.globals.insert(id, value);
        }
        Ok(())
    }

    /// The type of a value that is held whole.
    pub(super) fn sized_type(&mut self, ty: Handle<naga::Type>) -> Import<Type> {
        match self.source.types[ty].inner.try_size(self.source.to_ctx()) {
            Some(..=MAX_VALUE_BYTES) => self.ty(ty),
            _ => Err("a value of more than 1 MiB outside a buffer".to_owned()),
        }
    }

    pub(super) fn zero(&mut self, ty: Handle<naga::Type>) -> Import<NodeId> {
        Ok(match self.sized_type(ty)? {
            Type::Scalar(scalar) => self.ir.integer(0, scalar),
            ty => self.ir.leaf(Op::Zero, ty),
        })
    }

    /// Adds an argument, which is these bytes of a variable.
    pub(super) fn argument(&mut self, argument: Argument, of: &str, bytes: Range<usize>) -> usize {
        self.parts.push((of.to_owned(), bytes));
        self.ir.arguments.push(argument);
        self.parts.len() - 1
    }

    /// The IR's buffers are slices. Anything else is a slice of one element, and a struct that
    /// ends in an array of any length is two buffers.
    fn buffer(&mut self, name: &str, global: &GlobalVariable, writable: bool) -> Import<Value> {
        let naga::Type { name: type_name, inner } = &self.source.types[global.ty];
        if let TypeInner::Struct { members, .. } = inner
            && let Some((last, others)) = members.split_last()
            && let array @ Type::Slice(_) = self.ty(last.ty)?
        {
            let head = self.record(type_name.as_deref(), others, last.offset)?;
            let head = self.single(name, head, writable);
            let path = format!("{name}.{}", last.name.as_deref().unwrap_or_default());
            let bytes = last.offset as usize..usize::MAX;
            let tail =
                Root::Buffer(self.argument(Argument::new(&path, array, writable), name, bytes));
            return Ok(Value::Split { head, tail: tail.into(), last: others.len() as u32 });
        }
        Ok(Value::Pointer(match self.ty(global.ty)? {
            slice @ Type::Slice(_) => Root::Buffer(self.argument(
                Argument::new(name, slice, writable),
                name,
                0..usize::MAX,
            ))
            .into(),
            whole => self.single(name, whole, writable),
        }))
    }

    fn single(&mut self, name: &str, ty: Type, writable: bool) -> Place {
        let bytes = 0..ty.size();
        let argument =
            Argument { is_single: true, ..Argument::new(name, Type::Slice(ty.into()), writable) };
        let mut place = Place::from(Root::Buffer(self.argument(argument, name, bytes)));
        place.indices.push(self.ir.integer(0, ScalarType::U32));
        place
    }

    /// The value of one of the module's own expressions.
    pub(super) fn constant(
        &mut self,
        name: &str,
        expression: Handle<Expression>,
        handle: Handle<naga::Type>,
    ) -> Import<Value> {
        let ty = self.sized_type(handle)?;
        if ty.scalar_count() > MAX_INLINE_SCALARS {
            return self.table(name, expression, handle).map(Value::Constant);
        }
        let mut scalars = Vec::new();
        self.scalars(expression, &mut scalars)?;
        Ok(Value::Node(self.assemble(&ty, &mut scalars.into_iter())))
    }

    fn table(
        &mut self,
        name: &str,
        expression: Handle<Expression>,
        ty: Handle<naga::Type>,
    ) -> Import<Place> {
        if !self.tables.contains_key(&expression) {
            let (ty, mut scalars) = (self.sized_type(ty)?, Vec::new());
            self.scalars(expression, &mut scalars)?;
            self.tables.insert(expression, Root::Table(self.ir.tables.len()).into());
            self.ir.tables.push(Table { name: name.to_owned(), ty, scalars: scalars.into() });
        }
        Ok(self.tables[&expression].clone())
    }

    fn scalars(
        &mut self,
        expression: Handle<Expression>,
        scalars: &mut Vec<Literal>,
    ) -> Import<()> {
        match self.source.global_expressions[expression] {
            Expression::Literal(value) => scalars.push(literal(value)?),
            Expression::Constant(id) => {
                self.deeper(|it| it.scalars(it.source.constants[id].init, scalars))?
            }
            Expression::ZeroValue(ty) => {
                self.sized_type(ty)?
                    .for_each_scalar(&mut |it| scalars.push(Literal::from_integer(0, it)));
            }
            Expression::Splat { size, value } => {
                (0..size as u8).try_for_each(|_| self.scalars(value, scalars))?;
            }
            Expression::Compose { ref components, .. } => {
                self.deeper(|it| {
                    components.iter().try_for_each(|&part| it.scalars(part, scalars))
                })?;
            }
            _ => return Err("a constant that naga has not evaluated".to_owned()),
        }
        Ok(())
    }

    fn assemble(&mut self, ty: &Type, scalars: &mut dyn Iterator<Item = Literal>) -> NodeId {
        if let Some(scalar) = ty.scalar() {
            return self.ir.literal(scalars.next().unwrap_or(Literal::from_integer(0, scalar)));
        }
        let parts = ty.parts().map(|part| self.assemble(&part, scalars)).collect();
        self.ir.push(Op::Compose(parts), ty.clone())
    }
}
