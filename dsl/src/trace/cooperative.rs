//! Cooperative matrices. No driver checks their accesses, so the checks are recorded here.

use super::extent::Extent;
use super::item::{Item, View};
use super::recorder::{Recorded, Recorder, unsupported};
use crate::ir::{BinaryOp, CooperativeType, Demand, Method, NodeId, Op, Root, Type};

/// Vulkan needs every row to start on a multiple of this many bytes.
const ALIGNMENT: usize = 16;

/// An access whose every element is in range, provided that it `fits`.
struct Access {
    view: View,
    offset: NodeId,
    stride: NodeId,
    /// The matrix is no larger than the slice.
    fits: NodeId,
    /// It did not have to be moved to be in range and aligned.
    is_exact: NodeId,
}

impl Recorder {
    pub(super) fn cooperative(
        &mut self,
        name: &str,
        arguments: &[Item],
        result: Type,
    ) -> Recorded<Item> {
        let row_major = !name.ends_with("transposed");
        match (arguments, &result) {
            ([], _) => Ok(Item::Node(self.leaf(Op::Zero, result))),
            (&[a, b, c], _) if name == "mul_add" => {
                let operands = [self.node(a)?, self.node(b)?, self.node(c)?];
                self.push_item(Op::CooperativeMulAdd(operands), result)
            }
            (_, &Type::Cooperative(matrix)) => {
                let access = self.access(matrix, arguments)?;
                let zero = self.leaf(Op::Zero, result.clone());
                let load = |r: &mut Self| r.push(access.op(row_major, None), result);
                self.choose(access.fits, load, |_| Ok(zero)).map(Item::Node)
            }
            _ => {
                let value = self.node(arguments[0])?;
                let Type::Cooperative(matrix) = self.ty(value) else { return Ok(Item::Unit) };
                let access = self.access(matrix, &arguments[1..])?;
                let condition = self.combine_tests(access.fits, access.is_exact, false)?;
                self.when(condition, |r| r.push_item(access.op(row_major, Some(value)), Type::Unit))
            }
        }
    }

    /// `arguments` are the slice, the offset and the stride.
    fn access(&mut self, matrix: CooperativeType, arguments: &[Item]) -> Recorded<Access> {
        use BinaryOp::*;
        let view = self.view_behind(arguments[0])?;
        let Some(view) = view.filter(|view| match view.place.root {
            Root::Variable(_) => false,
            // An array inside a struct may start anywhere.
            _ => view.place.indices.is_empty(),
        }) else {
            return unsupported(
                "a cooperative matrix is loaded from, and stored to, a buffer or a flat array in \
                 workgroup memory",
            );
        };
        let (wanted, stride) = (self.node(arguments[1])?, self.node(arguments[2])?);
        let (size, step) = (matrix.size as i128, (ALIGNMENT / matrix.scalar.bytes()) as i128);
        let wanted = self.offset_in(&view, wanted)?;
        for (what, id) in [("offset", wanted), ("stride", stride)] {
            if self.module.known_integer(id).is_some_and(|value| value % step != 0) {
                return unsupported(format!(
                    "the {what} of a cooperative matrix of `{}` must be a multiple of {step}",
                    matrix.scalar
                ));
            }
        }

        let len = self.len(arguments[0])?;
        let end = self.offset_in(&view, len)?;
        let aligned_stride = self.binary_with(BitAnd, stride, -step)?;
        // The longest stride that fits, by a division that cannot overflow.
        let row = self.position(matrix.size);
        let room = self.apply(Method::saturating_sub, &[end, row])?;
        let longest = self.binary_with(Div, room, size - 1)?;
        let tests = (self.binary(Ge, end, row)?, self.binary(Le, aligned_stride, longest)?);
        let fits = self.combine_tests(tests.0, tests.1, false)?;

        let span = self.binary_with(Mul, aligned_stride, size - 1)?;
        let last = self.binary(Sub, room, span)?;
        let mut is_exact = self.binary(Eq, aligned_stride, stride)?;
        // A clamp would cost a register for each matrix, where the driver could share one address.
        let known = Extent::of(&self.module, wanted);
        let is_inside = self.module.known_integer(last).is_some_and(|last| known.most <= last);
        let mut offset = wanted;
        if !(is_inside && known.zeros >= step.ilog2()) {
            let inside = self.apply(Method::min, &[wanted, last])?;
            offset = self.binary_with(BitAnd, inside, -step)?;
            let is_unmoved = self.binary(Eq, offset, wanted)?;
            is_exact = self.combine_tests(is_unmoved, is_exact, false)?;
        }
        let demand = Demand::Matrix(self.module.root_name(view.place.root).to_owned());
        self.push(Op::Check(demand, [fits, is_exact]), Type::Unit)?;
        let offset =
            if self.known_outcome(fits) == Some(false) { self.position(0) } else { offset };
        Ok(Access { view, offset, stride: aligned_stride, fits, is_exact })
    }
}

impl Access {
    fn op(&self, row_major: bool, value: Option<NodeId>) -> Op {
        let mut place = self.view.place.clone();
        place.indices.push(self.offset);
        Op::CooperativeAccess { place, stride: self.stride, row_major, value }
    }
}
