//! The operations whose result is a constant or one of their operands, and so need no node.
//!
//! These rules shape the WGSL that users snapshot, and decide what can bound an unrolled loop. So
//! they stay as they are, and the optimiser's `simplify` has the further ones.

use smallvec::SmallVec;

use crate::{BinaryOp, Literal, Method, Module, NodeId, Op, Root, ScalarType, Type, UnaryOp};

/// What an operation comes to.
#[derive(Clone, Copy)]
pub enum Folded {
    Constant(Literal),
    Operand(NodeId),
}

impl Module {
    /// A value that the user named with `let` is never looked into, so that the name stays.
    pub fn fold(&self, op: &Op, ty: &Type) -> Option<Folded> {
        let unnamed = |id: NodeId| Some(&self[id]).filter(|it| !it.is_declared).map(|it| &it.op);
        let is_zero = |id| self.constant(id).and_then(Literal::integer) == Some(0);
        if let Op::Cast(value) = *op
            && self[value].ty == *ty
        {
            return Some(Folded::Operand(value));
        }
        if let Some(literal) = op.computed(ty, &|id| self.constant(id), Literal::size_method) {
            return Some(Folded::Constant(literal));
        }
        Some(Folded::Operand(match *op {
            Op::Unary(UnaryOp::Not, value) => match *unnamed(value)? {
                Op::Unary(UnaryOp::Not, original) => original,
                _ => return None,
            },
            Op::Binary(op, lhs, rhs) if ty.scalar().is_some() => match op {
                BinaryOp::Div if self.known_integer(rhs) == Some(0) => lhs,
                BinaryOp::Rem if self.known_integer(rhs) == Some(0) => rhs,
                // Unrolled loops are full of these.
                BinaryOp::Add if is_zero(rhs) => lhs,
                BinaryOp::Add if is_zero(lhs) => rhs,
                _ => return None,
            },
            Op::Element { base, index } => match unnamed(base)? {
                Op::Compose(parts) => *parts.get(self.constant(index)?.integer()? as usize)?,
                Op::Repeat(part) => *part,
                _ => return None,
            },
            _ => return None,
        }))
    }

    /// The value that an operation has in every launch, if it can be worked out.
    pub(crate) fn known_value(&self, op: &Op, ty: &Type) -> Option<Literal> {
        ty.scalar()?;
        match op {
            Op::Constant(literal) => Some(*literal),
            Op::Copy(value) => self[*value].known,
            Op::Element { base, index } if let Some(part) = self.defined_part(*base, *index) => {
                self[part].known
            }
            Op::Element { .. } | Op::Load(_) => Some(self.table_scalars(op)?[0]),
            _ => op.computed(ty, &|id| self[id].known, Literal::size_method),
        }
    }

    /// The node that `base[index]` was made from, looking through `let`.
    fn defined_part(&self, base: NodeId, index: NodeId) -> Option<NodeId> {
        match &self[self.definition(base)].op {
            Op::Compose(parts) => parts.get(self.known_integer(index)? as usize).copied(),
            Op::Repeat(part) => Some(*part),
            _ => None,
        }
    }

    fn definition(&self, mut id: NodeId) -> NodeId {
        loop {
            id = self.origin(id);
            match self[id].op {
                Op::Element { base, index } if let Some(part) = self.defined_part(base, index) => {
                    id = part;
                }
                _ => return id,
            }
        }
    }

    /// The scalars of a value that is a constant part of a table.
    pub fn table_scalars(&self, op: &Op) -> Option<&[Literal]> {
        let (mut scalars, mut ty, indices) = match op {
            Op::Load(place) if let Root::Table(table) = place.root => {
                (&self.tables[table].scalars[..], self.tables[table].ty.clone(), &place.indices[..])
            }
            Op::Element { base, index } => {
                let whole = &self[self.origin(*base)];
                (self.table_scalars(&whole.op)?, whole.ty.clone(), std::slice::from_ref(index))
            }
            _ => return None,
        };
        for &index in indices {
            let position = self.known_integer(index)? as usize;
            scalars = scalars.get(ty.scalars_of_part(position))?;
            ty = ty.part(position)?;
        }
        Some(scalars)
    }
}

impl Op {
    /// The result of an operator, a cast or a method on scalars, if `value_of` gives its operands.
    pub(crate) fn computed(
        &self,
        ty: &Type,
        value_of: &dyn Fn(NodeId) -> Option<Literal>,
        apply: fn(Method, &[Literal], ScalarType) -> Option<Literal>,
    ) -> Option<Literal> {
        let ty = ty.scalar()?;
        match self {
            Op::Unary(op, value) => Some(value_of(*value)?.unary(*op)),
            Op::Binary(op, lhs, rhs) => Some(value_of(*lhs)?.binary(*op, value_of(*rhs)?)),
            Op::Cast(value) => Some(value_of(*value)?.cast(ty)),
            Op::Method(method, operands) => {
                let operands = operands.iter().map(|&id| value_of(id));
                apply(*method, &operands.collect::<Option<SmallVec<[_; 4]>>>()?, ty)
            }
            _ => None,
        }
    }
}
