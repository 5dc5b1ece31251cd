//! Cooperative matrices. The pass `clamp_matrices` keeps their accesses in range.

use wgweave_ir::{CooperativeType, MatrixAccess, NodeId, Op, Root, Type};

use super::item::Item;
use super::recorder::{Recorded, Recorder, unsupported};

impl Recorder {
    pub(super) fn cooperative(
        &mut self,
        name: &str,
        arguments: &[Item],
        result: Type,
    ) -> Recorded<Item> {
        let row_major = !name.ends_with("transposed");
        let op = match (arguments, &result) {
            ([], _) => return Ok(Item::Node(self.leaf(Op::Zero, result))),
            (&[a, b, c], _) if name == "mul_add" => {
                Op::CooperativeMulAdd([self.node(a)?, self.node(b)?, self.node(c)?])
            }
            (_, &Type::Cooperative(matrix)) => self.access(matrix, arguments, row_major, None)?,
            _ => {
                let value = self.node(arguments[0])?;
                let Type::Cooperative(matrix) = self.ty(value) else { return Ok(Item::Unit) };
                self.access(matrix, &arguments[1..], row_major, Some(value))?
            }
        };
        self.push_item(op, result)
    }

    /// `arguments` are the slice, the offset and the stride.
    fn access(
        &mut self,
        matrix: CooperativeType,
        arguments: &[Item],
        row_major: bool,
        value: Option<NodeId>,
    ) -> Recorded<Op> {
        let view = self.view_behind(arguments[0])?;
        let Some(view) = view.filter(|view| match view.place.root {
            Root::Variable(_) | Root::Table(_) => false,
            // An array inside a struct may start anywhere.
            Root::Buffer(_) | Root::Shared(_) => view.place.indices.is_empty(),
        }) else {
            return unsupported(
                "a cooperative matrix is loaded from, and stored to, a buffer or a flat array in \
                 workgroup memory",
            );
        };
        let (offset, stride) = (self.node(arguments[1])?, self.node(arguments[2])?);
        let (offset, step) = (self.offset_in(&view, offset)?, matrix.alignment());
        for (what, id) in [("offset", offset), ("stride", stride)] {
            if self.module.known_integer(id).is_some_and(|value| value % step != 0) {
                return unsupported(format!(
                    "the {what} of a cooperative matrix of `{}` must be a multiple of {step}",
                    matrix.scalar
                ));
            }
        }
        let len = self.len(arguments[0])?;
        let (end, mut place) = (self.offset_in(&view, len)?, view.place);
        place.indices.push(offset);
        Ok(Op::CooperativeAccess(Box::new(MatrixAccess { place, stride, end, row_major, value })))
    }
}
