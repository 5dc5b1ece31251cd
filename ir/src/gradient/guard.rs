//! A zero gradient stays zero whatever multiplies it, so a product is `select(g * x, 0, g == 0)`.
//! More products and sums of the same `g` go inside that select, and so cost no other.

use crate::{Editor, Intrinsic, NodeId, Op};

/// The name of such a test, which also tells it from other conditions.
const GUARD: &str = "has_no_gradient";

#[derive(Clone, Copy)]
pub(super) struct Guarded {
    pub value: NodeId,
    pub is_zero: NodeId,
}

impl Editor<'_> {
    pub(super) fn mark_guard(&mut self, is_zero: NodeId) {
        if !self[is_zero].op.is_leaf() {
            self[is_zero].name = Some(GUARD.into());
        }
    }

    pub(super) fn guarded(&self, id: NodeId) -> Option<Guarded> {
        let Op::Intrinsic(Intrinsic::Select, operands) = &self[id].op else { return None };
        let (value, is_zero) = (operands[0], operands[2]);
        (self[is_zero].name.as_deref() == Some(GUARD) && self.is_zero(operands[1]))
            .then_some(Guarded { value, is_zero })
    }

    /// `change(id)`, which must take zero to zero.
    pub(super) fn under_guard(
        &mut self,
        id: NodeId,
        change: impl FnOnce(&mut Self, NodeId) -> NodeId,
    ) -> NodeId {
        let Some(Guarded { value, is_zero }) = self.guarded(id) else { return change(self, id) };
        let changed = change(self, value);
        let zero = self.zero(&self[changed].ty.clone());
        self.select(is_zero, zero, changed)
    }

    /// The value of `b`, if `a` has the same guard.
    pub(super) fn beside(&self, a: NodeId, b: NodeId) -> Option<NodeId> {
        let (a, b) = (self.guarded(a)?, self.guarded(b)?);
        // Each product has made a test of its own.
        let tested = |it: Guarded| {
            if let Op::Binary(_, g, _) = self[it.is_zero].op { Some(g) } else { None }
        };
        (tested(a)? == tested(b)?).then_some(b.value)
    }
}
