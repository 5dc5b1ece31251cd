//! Takes vectors, arrays and structs apart, and puts them together.

use super::Editor;
use crate::{NodeId, Op, ScalarType, Type};

impl Editor<'_> {
    /// A field or an element.
    pub fn part(&mut self, base: NodeId, position: usize) -> NodeId {
        let ty = self[base].ty.part(position).expect("the value has this part");
        let index = self.integer(position as i128, ScalarType::Usize);
        self.push(Op::Element { base, index }, ty)
    }

    /// As `part`, and a part of zeros is known to be zero.
    pub(crate) fn part_of(&mut self, value: NodeId, position: usize) -> NodeId {
        match (&self[value].op, self[value].ty.part(position)) {
            (Op::Zero, Some(ty)) => self.zero(&ty),
            _ => self.part(value, position),
        }
    }

    pub(crate) fn element(&mut self, base: NodeId, index: NodeId) -> NodeId {
        let ty = self.part_type(&self[base].ty, index).expect("the value has parts");
        self.push(Op::Element { base, index }, ty)
    }

    /// A value whose parts `part` gives, by their positions and types.
    pub(crate) fn compose(
        &mut self,
        ty: &Type,
        mut part: impl FnMut(&mut Self, usize, &Type) -> NodeId,
    ) -> NodeId {
        let parts = ty.parts().enumerate().map(|(position, ty)| part(self, position, &ty));
        let op = Op::Compose(parts.collect());
        self.push(op, ty.clone())
    }

    /// A value whose scalars `scalar` gives, in the order in which they are declared.
    pub(crate) fn of_scalars(
        &mut self,
        ty: &Type,
        scalar: &mut dyn FnMut(&mut Self, &Type) -> NodeId,
    ) -> NodeId {
        match ty.part_count() {
            None => scalar(self, ty),
            Some(_) => self.compose(ty, |editor, _, ty| editor.of_scalars(ty, scalar)),
        }
    }

    /// The reverse of `of_scalars`.
    pub(crate) fn scalars(&mut self, value: NodeId) -> Vec<NodeId> {
        let Some(count) = self[value].ty.part_count() else { return vec![value] };
        let parts = (0..count).flat_map(|position| {
            let part = self.part_of(value, position);
            self.scalars(part)
        });
        parts.collect()
    }
}
