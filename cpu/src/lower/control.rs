//! Branches, blocks, calls and jumps. Lanes that take no part wait in a register.

use wgweave_dsl::__private::ir::{Block, Label, NodeId, Op, Place, Root, Type};

use super::{Lowering, Value};
use crate::code::{self, Flow, Mark, Register, Spread};

/// Up to this many nodes in both arms, computing both costs less than branching.
const MAX_SPECULATED: usize = 8;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct TargetFacts {
    /// Some lanes leave it early.
    pub is_left: bool,
    pub is_continued: bool,
    /// How finely the lanes that jump differ from those that stay: for any jump, and for `continue`.
    pub split: Spread,
    pub continue_split: Spread,
}

/// An arm, a loop, a block or a function that is being lowered.
pub struct Construct {
    /// How finely it separates running lanes from those that wait for its end.
    pub split: Spread,
    /// Where to go once no lane is running, if any may be waiting there.
    pub resume: Option<Mark>,
    pub target: Option<Target>,
}

#[derive(Clone, Copy)]
pub struct Target {
    /// `None` for a function.
    label: Option<Label>,
    number: usize,
    is_loop: bool,
    /// The lanes that wait for its end, and for its next turn. The kernel's never run again.
    pub left: Option<Register>,
    pub continued: Option<Register>,
    pub end: Mark,
    /// A function's variable for it.
    result: Option<usize>,
}

impl Construct {
    pub fn loop_number(&self) -> Option<usize> {
        self.target.filter(|target| target.is_loop).map(|target| target.number)
    }
}

impl Lowering<'_> {
    pub(super) fn entry_point(&mut self) {
        self.facts.targets.resize(self.facts.targets.len().max(1), TargetFacts::default());
        self.targets = 1;
        let (end, label, result) = (self.emit.mark(), None, None);
        let target =
            Target { label, number: 0, is_loop: false, left: None, continued: None, end, result };
        let (split, resume) = (Spread::Uniform, Some(end));
        self.constructs.push(Construct { split, resume, target: Some(target) });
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

    pub(super) fn branch(&mut self, ty: &Type, test: NodeId, arms: [&Block; 2]) -> Option<Value> {
        let test = self.scalar(test).low;
        if self.is_worth_speculating(arms) {
            let (then, otherwise) = (self.block(arms[0])?, self.block(arms[1])?);
            let pairs = then.iter().zip(otherwise.iter());
            return Some(pairs.map(|(&a, &b)| self.emit.choose(test, a, b)).collect());
        }
        let result = self.declare(ty);
        let count = if arms[1].nodes.is_empty() && arms[1].result.is_none() { 1 } else { 2 };
        self.on_either_side(test, count, &mut |this, side| match this.block(arms[side]) {
            Some(value) if side == 0 => this.initialise(result, &value),
            Some(value) => this.assign(result, 0, &value),
            None => {}
        });
        Some(self.read_all(result))
    }

    /// This must not depend on what an attempt has learnt, or variables would be numbered anew.
    fn is_worth_speculating(&self, arms: [&Block; 2]) -> bool {
        let is_cheap = |id: &NodeId| match &self.module[*id].op {
            Op::Load(Place { root: Root::Variable(_), indices }) => indices.is_empty(),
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
        let (split, ends) = (test.spread, [self.emit.mark(), self.emit.mark()]);
        let waiting = (split > Spread::Uniform).then(|| self.emit.register(Spread::Chunk));
        for (side, end) in ends.into_iter().enumerate().take(sides) {
            match (side, waiting) {
                (0, None) => self.emit.flow(Flow::Branch, &[test.register], &[], end),
                (0, Some(waiting)) => {
                    self.emit.flow(Flow::Split, &[test.register], &[waiting], end)
                }
                (_, Some(waiting)) => self.emit.flow(Flow::Swap, &[waiting], &[waiting], end),
                (_, None) => {}
            }
            self.constructs.push(Construct { split, resume: waiting.map(|_| end), target: None });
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
        self.emit.push(code::Op::Copy, Spread::Chunk, &[none], &[lanes]);
    }

    /// Opens something that can be jumped out of.
    pub(super) fn open(
        &mut self,
        label: Option<Label>,
        is_loop: bool,
        result: Option<usize>,
    ) -> Target {
        let number = self.targets;
        self.targets += 1;
        if number == self.facts.targets.len() {
            self.facts.targets.push(TargetFacts::default());
        }
        let facts = self.facts.targets[number];
        let left = facts.is_left.then(|| self.emit.register(Spread::Chunk));
        let continued = facts.is_continued.then(|| self.emit.register(Spread::Chunk));
        left.into_iter().for_each(|lanes| self.clear(lanes));
        let end = self.emit.mark();
        let target = Target { label, number, is_loop, left, continued, end, result };
        let (split, resume) = (facts.split, left.map(|_| end));
        self.constructs.push(Construct { split, resume, target: Some(target) });
        target
    }

    pub(super) fn close(&mut self, target: Target) {
        self.constructs.pop();
        self.emit.place(target.end);
        if let Some(left) = target.left {
            self.emit.flow(Flow::Join, &[left], &[], self.resume());
        }
    }

    /// Notes that some lanes jump to a target.
    pub(super) fn note_jump(&mut self, target: Target, split: Spread, continues: bool) {
        let old = self.facts.targets[target.number];
        let new = TargetFacts {
            is_left: old.is_left || !continues,
            is_continued: old.is_continued || continues,
            split: old.split.max(split),
            continue_split: old.continue_split.max(if continues { split } else { Spread::Uniform }),
        };
        self.facts.targets[target.number] = new;
        self.facts.have_changed |= target.number > 0 && new != old;
    }

    /// The innermost with this label, and its depth.
    fn find(&self, label: Option<Label>) -> (usize, Target) {
        let targets =
            self.constructs.iter().enumerate().filter_map(|(k, it)| Some((k, it.target?)));
        targets
            .rev()
            .find(|(_, target)| target.label == label)
            .expect("a jump is inside its target")
    }

    pub(super) fn jump(&mut self, label: Option<Label>, continues: bool) {
        let (depth, target) = self.find(label);
        let split =
            self.constructs[depth + 1..].iter().map(|it| it.split).max().unwrap_or_default();
        self.note_jump(target, split, continues);
        let waiting = if continues { target.continued } else { target.left };
        self.emit.flow(Flow::Park, waiting.as_slice(), waiting.as_slice(), self.resume());
    }

    /// Returns a value, or zeros.
    pub(super) fn leave(&mut self, value: Option<NodeId>) {
        if let Some(result) = self.find(None).1.result {
            let value = match value {
                Some(value) => self.value(value),
                None => self.zeros(&self.variables[result].ty.clone()),
            };
            self.assign(result, 0, &value);
        }
        self.jump(None, false);
    }

    pub(super) fn labelled_block(&mut self, label: Option<Label>, body: &Block) -> Option<Value> {
        if label.is_none() {
            return self.block(body);
        }
        let target = self.open(label, false, None);
        self.scoped(|this| this.block(body));
        self.close(target);
        None
    }

    pub(super) fn call(&mut self, function: usize, arguments: &[NodeId]) -> Option<Value> {
        let (module, function) = (self.module, &self.module.functions[function]);
        for (&parameter, &argument) in function.parameters.iter().zip(arguments) {
            match module[argument].op {
                Op::Address(variable) => drop(self.named.insert(parameter, self.named[&variable])),
                _ => self.values[parameter.index()] = Some(self.value(argument)),
            }
        }
        // A `return` at the very end is no jump.
        let mut nodes = function.body.nodes.clone();
        let last = nodes.pop_if(|last| matches!(module[*last].op, Op::Return(_)));
        let body = match last.map(|last| &module[last].op) {
            Some(&Op::Return(result)) => Block { nodes, result, diverges: false },
            _ => Block { nodes, ..function.body },
        };
        let result = self.declare(&function.result);
        let target = self.open(None, false, Some(result));
        if target.left.is_none() {
            let value = self.block(&body);
            self.close(target);
            return value;
        }
        self.scoped(|this| this.block(&body).map(|value| this.assign(result, 0, &value)));
        self.close(target);
        Some(self.read_all(result))
    }
}
