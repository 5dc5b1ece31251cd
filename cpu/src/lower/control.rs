//! Branches, blocks and jumps. Lanes that take no part wait in a register.

use wgweave_ir::{Block, Label, NodeId, Op, Place, Root};

use super::{Lowering, Value};
use crate::code::{self, Flow, Mark, Register, Uniformity};

/// Up to this many nodes in both arms, computing both costs less than branching.
const MAX_SPECULATED: usize = 8;

/// An arm, a loop or a block that is being lowered.
pub struct Construct {
    /// Where to go once no lane is running, if any may be waiting there.
    pub resume: Option<Mark>,
    pub target: Option<Target>,
}

#[derive(Clone, Copy)]
pub struct Target {
    /// `None` for the kernel.
    label: Option<Label>,
    /// The lanes that wait for its end. The kernel's never run again.
    pub left: Option<Register>,
    /// The lanes that wait for its next iteration.
    pub continued: Option<Register>,
    pub end: Mark,
}

impl Lowering<'_> {
    pub(super) fn entry_point(&mut self) {
        let end = self.emit.mark();
        let target = Target { label: None, left: None, continued: None, end };
        self.constructs.push(Construct { resume: Some(end), target: Some(target) });
        self.block(&self.module.body);
        self.emit.place(end);
    }

    pub(super) fn resume(&self) -> Mark {
        self.constructs.iter().rev().find_map(|it| it.resume).expect("the kernel has an end")
    }

    pub(super) fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (scope, private_top) = (self.emit.open_scope(), self.private_top);
        let lowered = lower(self);
        self.emit.close_scope(scope);
        self.private_top = private_top;
        lowered
    }

    pub(super) fn branch(&mut self, id: NodeId, test: NodeId, arms: [&Block; 2]) -> Option<Value> {
        let test = self.scalar(test).low;
        if self.is_worth_speculating(arms) {
            let (then, otherwise) = (self.block(arms[0])?, self.block(arms[1])?);
            let pairs = then.iter().zip(otherwise.iter());
            return Some(pairs.map(|(&a, &b)| self.emit.choose(test, a, b)).collect());
        }
        let count = if arms[1].is_empty() { 1 } else { 2 };
        self.declare(id);
        self.on_either_side(test, count, &mut |this, side| match this.block(arms[side]) {
            Some(value) if side == 0 => this.initialise(id, &value),
            Some(value) => this.assign(id, 0, &value, test.uniformity),
            None => {}
        });
        Some(self.read_all(id))
    }

    fn is_worth_speculating(&self, arms: [&Block; 2]) -> bool {
        let is_cheap = |id: &NodeId| match &self.module[*id].op {
            Op::Load(Place { root: Root::Variable(_), indices, .. }) => indices.is_empty(),
            Op::Element { index, .. } => self.module[*index].known.is_some(),
            op => matches!(op, Op::Unary(..) | Op::Binary(..) | Op::Cast(_) | Op::Copy(_)),
        };
        let is_small = |id: NodeId| self.module[id].ty.scalar_count() <= 4;
        arms.iter().all(|arm| arm.result.is_some_and(is_small) && arm.nodes.iter().all(is_cheap))
            && arms[0].nodes.len() + arms[1].nodes.len() <= MAX_SPECULATED
    }

    /// Lowers side 0 for the lanes in which `test` holds, and any side 1 for the others.
    pub(super) fn on_either_side(
        &mut self,
        test: super::emitter::Word,
        sides: usize,
        lower: &mut dyn FnMut(&mut Self, usize),
    ) {
        let (split, ends) = (test.uniformity, [self.emit.mark(), self.emit.mark()]);
        let waiting =
            (split > Uniformity::Uniform).then(|| self.emit.register(Uniformity::Subgroup));
        for (side, end) in ends.into_iter().enumerate().take(sides) {
            match (side, waiting) {
                (0, None) => self.emit.flow(Flow::Branch, &[test.register], &[], end),
                (0, Some(waiting)) => {
                    self.emit.flow(Flow::Split, &[test.register], &[waiting], end)
                }
                (_, Some(waiting)) => self.emit.flow(Flow::Swap, &[waiting], &[waiting], end),
                (_, None) => {}
            }
            self.constructs.push(Construct { resume: waiting.map(|_| end), target: None });
            self.scoped(|this| lower(this, side));
            self.constructs.pop();
            if waiting.is_none() && side + 1 < sides {
                self.emit.flow(Flow::Jump, &[], &[], ends[1]);
            }
            self.emit.place(end);
        }
        if let Some(waiting) = waiting {
            self.emit.flow(Flow::Join, &[waiting], &[], self.resume());
        }
    }

    /// Sets a register to no lanes.
    pub(super) fn clear(&mut self, lanes: Register) {
        let none = self.emit.truth(false).register;
        self.emit.push(code::Op::Copy, Uniformity::Subgroup, &[none], &[lanes]);
    }

    /// Opens something that can be jumped out of.
    pub(super) fn open(&mut self, label: Label) -> Target {
        let exits = self.divergence().exits(label);
        let left = exits.is_left.then(|| self.emit.register(Uniformity::Subgroup));
        let continued = exits.is_continued.then(|| self.emit.register(Uniformity::Subgroup));
        left.into_iter().for_each(|lanes| self.clear(lanes));
        let end = self.emit.mark();
        let target = Target { label: Some(label), left, continued, end };
        self.constructs.push(Construct { resume: left.map(|_| end), target: Some(target) });
        target
    }

    pub(super) fn close(&mut self, target: Target) {
        self.constructs.pop();
        self.emit.place(target.end);
        if let Some(left) = target.left {
            self.emit.flow(Flow::Join, &[left], &[], self.resume());
        }
    }

    /// With no label, it leaves the kernel.
    pub(super) fn jump(&mut self, label: Option<Label>, continues: bool) {
        let mut targets = self.constructs.iter().rev().filter_map(|it| it.target);
        let target =
            targets.find(|target| target.label == label).expect("a jump is inside its target");
        let waiting = if continues { target.continued } else { target.left };
        self.emit.flow(Flow::Park, waiting.as_slice(), waiting.as_slice(), self.resume());
    }

    pub(super) fn labelled_block(&mut self, label: Option<Label>, body: &Block) -> Option<Value> {
        let Some(label) = label else { return self.block(body) };
        let target = self.open(label);
        self.scoped(|this| this.block(body));
        self.close(target);
        None
    }
}
