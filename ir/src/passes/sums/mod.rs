//! Makes the atomic adds of a backward kernel fewer. Nobody wrote those sums in any order, so unlike
//! a user's own they may be regrouped.
//!
//! - `gather`, `polynomial`: an invocation makes the adds that its neighbours have for one element.
//! - `workgroup`: a workgroup adds up what it has for a constant index.
//! - `subgroup`: a subgroup adds up what it has for an index that its lanes share.
//! - `exchange`: the adds that no GPU has an instruction for.

pub mod exchange;
pub mod gather;
mod polynomial;
pub mod subgroup;
pub mod workgroup;

use rustc_hash::FxHashSet;

use crate::{AtomicOp, BinaryOp, Editor, Module, NodeId, Op, Place, Root};

/// The place and the value of an atomic add of a float.
fn float_add<'o>(module: &Module, op: &'o Op) -> Option<(&'o Place, NodeId)> {
    let Op::Atomic { op: AtomicOp::Add, place, operands } = op else { return None };
    module[operands[0]].ty.scalar()?.is_float().then(|| (place, operands[0]))
}

/// The buffers that a backward kernel only adds to. It cannot tell when, or by whom, an add is made.
pub(super) struct Totals(FxHashSet<Root>);

impl Totals {
    pub fn of(module: &Module) -> Self {
        let (mut added, mut others) = (FxHashSet::default(), FxHashSet::default());
        if module.is_backward && !module.any(|op| matches!(op, Op::Return(_) | Op::Abort)) {
            module.walk(&module.body, &mut |_, op| {
                let root = op.place().map(|it| it.root).filter(|it| matches!(it, Root::Buffer(_)));
                if float_add(module, op).is_some() { &mut added } else { &mut others }.extend(root);
            });
        }
        Self(&added - &others)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The place and the value, if this adds to one of them.
    pub fn add<'o>(&self, module: &Module, op: &'o Op) -> Option<(&'o Place, NodeId)> {
        float_add(module, op).filter(|(place, _)| self.0.contains(&place.root))
    }
}

impl Editor<'_> {
    /// An `f64` is added to an atomic that holds its bits.
    pub(crate) fn add_atomically(&mut self, place: Place, value: NodeId) {
        let op = Op::Atomic { op: AtomicOp::Add, place, operands: vec![value] };
        self.push(op, self[value].ty.clone());
    }

    fn unless_zero(&mut self, value: NodeId, then: impl FnOnce(&mut Self)) {
        let is_zero = self.binary_with(BinaryOp::Eq, value, 0);
        let matters = self.not(is_zero);
        self.when(matters, then);
    }
}
