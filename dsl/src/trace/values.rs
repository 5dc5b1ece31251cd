//! Constants, and values that are made of others.

use super::bundles::Kind;
use super::item::Item;
use super::recorder::{Recorded, Recorder, unsupported};
use super::tables::is_table;
use super::{Tracer, Value};
use crate::BuildErrorKind;
use wgweave_ir::{Literal, Module, NodeId, Op, TUPLE_FIELDS, Type};

/// Far more than any device can hold outside a buffer, and small enough to print.
const MAX_SCALARS: usize = 1 << 20;

pub(super) const LONG_TUPLE: &str = "a tuple has at most 12 fields; use a struct or an array";

impl Tracer {
    /// A value of the host, given as the bits of its scalars. It has a name if it is a `const`.
    #[track_caller]
    pub(crate) fn constant_from_bits(&self, ty: Type, bits: &[u64], name: Option<&str>) -> Value {
        self.step(|r| r.constant(&declarable(ty)?, bits, name))
    }

    /// An integer literal that takes its type from the operation that uses it.
    #[track_caller]
    pub fn integer(&self, value: i128) -> Value {
        self.step(|_| Ok(Item::Integer(value)))
    }

    /// A float literal, as each type rounds it. It takes its type from the operation that uses it.
    #[track_caller]
    pub fn float(&self, narrow: f32, wide: f64) -> Value {
        self.step(|_| Ok(Item::Float(narrow, wide)))
    }

    /// A literal, as the type that rustc found for it.
    #[track_caller]
    pub fn typed(&self, literal: Value, ty: Option<Type>) -> Value {
        self.step(|r| r.operand_of(literal, &ty.unwrap_or(Type::Unit)).map(Item::Node))
    }

    /// What a variable holds before it is first assigned.
    #[track_caller]
    pub fn zero(&self, ty: Option<Type>) -> Value {
        self.step(|r| match ty {
            Some(ty) => Ok(Item::Node(r.leaf(Op::Zero, declarable(ty)?))),
            None => unsupported(
                "a kernel must know what this refers to; give it its value in this `let`",
            ),
        })
    }

    /// `[a, b, c]`
    #[track_caller]
    pub fn array(&self, elements: &[Value]) -> Value {
        self.step(|r| {
            let items = r.items_of(elements)?;
            if !items.iter().all(|item| item.is_plain()) {
                return r.positional(Kind::Array, items);
            }
            let elements = r.operands(elements)?;
            let element = elements.first().map_or(Type::Unit, |&first| r.ty(first));
            let ty = declarable(Type::array(element, elements.len()))?;
            r.push_item(Op::Compose(elements), ty)
        })
    }

    /// `[element; len]`
    #[track_caller]
    pub fn repeat(&self, element: Value, len: usize) -> Value {
        self.step(|r| {
            let element = r.store_as_own(r.item(element)?, false)?;
            r.push_item(Op::Repeat(element), declarable(Type::array(r.ty(element), len))?)
        })
    }

    /// `(a, b, c)`
    #[track_caller]
    pub fn tuple(&self, fields: &[Value]) -> Value {
        self.step(|r| {
            let items = r.items_of(fields)?;
            let is_node = |item: &Item| item.is_plain() && !matches!(item, Item::Unit);
            if fields.len() > TUPLE_FIELDS.len() || !items.iter().all(is_node) {
                return r.positional(Kind::Tuple, items);
            }
            let fields = r.operands(fields)?;
            r.tuple(fields).map(Item::Node)
        })
    }
}

/// Gives the type back if a kernel can declare it.
pub(super) fn declarable(ty: Type) -> Recorded<Type> {
    let count = ty.scalar_count();
    if count <= MAX_SCALARS && !ty.contains(&mut |part| matches!(part, Type::Array(_, 0))) {
        return Ok(ty);
    }
    unsupported(format!(
        "this array has {count} elements, and a kernel's arrays have from 1 to {MAX_SCALARS}; \
         keep larger data in a buffer"
    ))
}

impl Recorder {
    fn operands(&mut self, values: &[Value]) -> Recorded<Vec<NodeId>> {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    pub(super) fn constant(
        &mut self,
        ty: &Type,
        bits: &[u64],
        name: Option<&str>,
    ) -> Recorded<Item> {
        if !self.reachable() {
            return Err(BuildErrorKind::OutOfScope);
        }
        if is_table(ty) {
            return self.table(ty, bits, name);
        }
        let mut bits = bits.iter().copied();
        let value = self.assemble(ty, self.frames.len() - 1, &mut |_, part| {
            let literal = Literal::from_bits(part.scalar()?, bits.next().unwrap_or(0));
            Some(literal.map(Op::Constant).map_err(BuildErrorKind::too_wide))
        });
        value.map(Item::Node)
    }

    /// Makes a `ty` in an open block, from leaves. A part for which `leaf` gives none is made of its
    /// own parts.
    pub(super) fn assemble(
        &mut self,
        ty: &Type,
        frame: usize,
        leaf: &mut dyn FnMut(&Module, &Type) -> Option<Recorded<Op>>,
    ) -> Recorded<NodeId> {
        if let Some(op) = leaf(&self.module, ty) {
            return Ok(self.leaf(op?, ty.clone()));
        }
        let parts = ty.parts().map(|part| self.assemble(&part, frame, leaf));
        let parts = parts.collect::<Recorded<_>>()?;
        Ok(self.push_in(frame, Op::Compose(parts), ty.clone()))
    }

    /// The scalars of a value, in the order in which they are declared.
    pub(super) fn scalars(&mut self, id: NodeId, scalars: &mut Vec<NodeId>) -> Recorded<()> {
        match self.module[id].ty.scalar() {
            Some(_) => scalars.push(id),
            None => self.parts(id)?.into_iter().try_for_each(|part| self.scalars(part, scalars))?,
        }
        Ok(())
    }

    pub(super) fn parts(&mut self, id: NodeId) -> Recorded<Vec<NodeId>> {
        let count = self.module[id].ty.part_count().unwrap_or(0);
        (0..count).map(|position| self.part(id, position)).collect()
    }

    pub(super) fn part(&mut self, base: NodeId, position: usize) -> Recorded<NodeId> {
        let index = self.position(position);
        self.element(base, index)
    }

    /// `base[index]`, where a constant index is in range.
    pub(super) fn element(&mut self, base: NodeId, index: NodeId) -> Recorded<NodeId> {
        let node = &self.module[base];
        let Some(ty) = self.module.part_type(&node.ty, index) else {
            return unsupported(format!("a `{}` has no such part", node.ty));
        };
        self.compute(Op::Element { base, index }, ty)
    }

    pub(super) fn tuple(&mut self, fields: Vec<NodeId>) -> Recorded<NodeId> {
        let ty = Type::tuple(fields.iter().map(|&field| self.ty(field)));
        self.push(Op::Compose(fields), ty)
    }

    pub(super) fn option(&mut self, is_some: NodeId, value: NodeId) -> Recorded<NodeId> {
        self.push(Op::Compose(vec![is_some, value]), Type::option(self.ty(value)))
    }

    pub(super) fn structure(
        &mut self,
        ty: Type,
        fields: &[(&str, Value)],
        rest: Option<Value>,
    ) -> Recorded<NodeId> {
        if let Some((name, _)) = fields.iter().find(|(name, _)| ty.field_position(name).is_none()) {
            return Err(no_such_field(&ty, name));
        }
        let mut parts = Vec::new();
        for (position, part) in ty.parts().enumerate() {
            let name = ty.field_name(position).unwrap_or_default();
            parts.push(match (fields.iter().rfind(|(given, _)| *given == name), rest) {
                (Some(&(_, value)), _) => self.operand_of(value, &part)?,
                (None, Some(rest)) => {
                    let rest = self.operand_of(rest, &ty)?;
                    self.part(rest, position)?
                }
                (None, None) => return unsupported(format!("give `{ty}` its field `{name}` too")),
            });
        }
        match ty.part_count() {
            Some(_) => self.push(Op::Compose(parts), ty),
            None => unsupported(format!("a `{ty}` has no fields; use it as a constant")),
        }
    }
}

pub(super) fn no_such_field(ty: &Type, name: &str) -> BuildErrorKind {
    let fields = (0..).map_while(|position| ty.field_name(position)).map(str::to_owned);
    BuildErrorKind::NoSuchField {
        ty: ty.to_string(),
        name: name.to_owned(),
        known: fields.collect(),
    }
}
