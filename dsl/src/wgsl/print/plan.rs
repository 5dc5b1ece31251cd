//! Decides which values are written inside the expression that uses them.
//!
//! Inlining evaluates a value later than the IR does. So a value is inlined only if it is
//! unnamed, is used once, in its own block, and passes nothing that it could observe or change.

use super::Style;
use super::loops::LoopForm;
use wgweave_ir::analysis::{Effect, Effects};
use wgweave_ir::{AtomicOp, Block, Literal, Module, NodeId, Op, Place, Root, ScalarType, Type};

/// Deeper expressions are broken up, for readers and for naga's recursion limit.
const MAX_DEPTH: u32 = 24;

/// A longer `[x; N]` is filled by a loop.
const MAX_SPELLED_REPEAT: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Unused,
    Inline,
    Statement,
}

/// An `if` that WGSL can write as an expression.
#[derive(Clone, Copy)]
pub(super) enum Choice {
    And(NodeId),
    Or(NodeId),
    Select { then: NodeId, otherwise: NodeId },
}

pub(super) struct Plan {
    forms: Vec<Form>,
    uses: Vec<u32>,
    effects: Effects,
    positions: Vec<Position>,
    /// How many blocks have been given positions.
    blocks: u32,
    guarded: Vec<bool>,
    /// What to call a value that the user did not name.
    roles: Vec<&'static str>,
    keeps_schedule: bool,
}

/// A point in a block, which tells what lies between it and another.
#[derive(Clone, Copy, Default)]
struct Position {
    block: u32,
    /// How many of the nodes before it at least read, and how many act.
    reads: u32,
    acts: u32,
}

impl Position {
    fn after(self, effect: Effect) -> Self {
        let (reads, acts) = (u32::from(effect >= Effect::Reads), u32::from(effect == Effect::Acts));
        Self { reads: self.reads + reads, acts: self.acts + acts, ..self }
    }

    /// The strongest effect from here up to a later point of the same block.
    fn effect_up_to(self, later: Self) -> Effect {
        match (later.acts > self.acts, later.reads > self.reads) {
            (true, _) => Effect::Acts,
            (_, true) => Effect::Reads,
            _ => Effect::None,
        }
    }
}

/// Where an operand would be evaluated.
#[derive(Clone, Copy)]
struct Context {
    /// The strongest effect that may be written there.
    allows: Effect,
    /// The strongest effect between the operand's user and the statement that holds it.
    passed: Effect,
    depth: u32,
}

impl Plan {
    pub fn new(module: &Module, style: Style) -> Self {
        let count = module.nodes.len();
        let mut plan = Self {
            forms: vec![Form::Unused; count],
            uses: vec![0; count],
            effects: Effects::new(module),
            positions: vec![Position::default(); count],
            blocks: 0,
            guarded: vec![false; count],
            roles: vec!["tmp"; count],
            keeps_schedule: style.keeps_schedule,
        };
        for body in module.bodies() {
            plan.count_uses(module, body);
            plan.inline_within(module, body);
        }
        plan
    }

    pub fn form(&self, id: NodeId) -> Form {
        self.forms[id.index()]
    }

    pub fn role(&self, id: NodeId) -> &'static str {
        self.roles[id.index()]
    }

    pub fn is_used(&self, id: NodeId) -> bool {
        self.uses[id.index()] > 0
    }

    /// A buffer write that needs its own check of the index.
    pub fn is_guarded(&self, id: NodeId) -> bool {
        self.guarded[id.index()]
    }

    /// The block prints as its result alone.
    pub fn is_expression(&self, block: &Block) -> bool {
        block.nodes.iter().all(|&id| self.form(id) != Form::Statement)
    }

    pub fn choice(&self, module: &Module, id: NodeId) -> Option<Choice> {
        let Op::If { then, otherwise, .. } = &module[id].op else { return None };
        let (a, b) = (then.result?, otherwise.result?);
        if !self.is_expression(then) || !self.is_expression(otherwise) {
            return None;
        }
        // `select` evaluates both arms, so they must be cheap and touch no shared memory.
        let cheap = then.nodes.iter().chain(&otherwise.nodes).all(|&id| match &module[id].op {
            Op::Load(Place { root: Root::Variable(_), indices, .. }) => indices.is_empty(),
            Op::Element { index, .. } => module.constant(*index).is_some(),
            op => matches!(op, Op::Unary(..) | Op::Binary(..) | Op::Cast(_) | Op::Check(..)),
        });
        if module.constant(b) == Some(Literal::Bool(false)) {
            Some(Choice::And(a))
        } else if module.constant(a) == Some(Literal::Bool(true)) {
            Some(Choice::Or(b))
        } else {
            (cheap && matches!(module[id].ty, Type::Scalar(_) | Type::Enum(_) | Type::Vector(..)))
                .then_some(Choice::Select { then: a, otherwise: b })
        }
    }

    /// The node's value can only be computed by several statements.
    pub fn needs_statements(&self, module: &Module, id: NodeId) -> bool {
        match (&module[id].op, &module[id].ty) {
            (Op::If { .. }, _) => self.choice(module, id).is_none(),
            (Op::Atomic { .. }, _) => may_retry(module, id) || self.is_guarded(id),
            (Op::Repeat(element), Type::Array(_, len)) => {
                *len > MAX_SPELLED_REPEAT && !is_all_zeros(module, *element)
            }
            _ => false,
        }
    }

    /// Counts how often each value would be written, and finds the nodes that matter.
    fn count_uses(&mut self, module: &Module, block: &Block) {
        if let Some(result) = block.result {
            self.uses[result.index()] += 1;
        }
        for &id in block.nodes.iter().rev() {
            let node = &module[id];
            let is_kept = node.is_declared || matches!(node.op, Op::Variable(_));
            if !self.is_used(id) && !is_kept && self.effects.of(id) < Effect::Acts {
                continue;
            }
            self.forms[id.index()] = Form::Statement;
            self.guarded[id.index()] = needs_guard(&node.op);
            node.op.blocks().rev().for_each(|inner| self.count_uses(module, inner));
            let repeats = match &node.op {
                Op::Repeat(element) => {
                    matches!(node.ty, Type::Array(..)) && !is_all_zeros(module, *element)
                }
                Op::Atomic { .. } => may_retry(module, id),
                Op::Report { operands, .. } => {
                    // A wide scalar is written once for each of its words.
                    let is_wide =
                        |id: &&NodeId| module[**id].ty.scalar().is_some_and(|ty| ty.words() > 1);
                    operands.iter().filter(is_wide).for_each(|id| self.uses[id.index()] += 1);
                    false
                }
                Op::For { range, .. } => LoopForm::of(module, range) != LoopForm::Plain,
                _ => false,
            };
            node.op
                .for_each_operand(|operand| self.uses[operand.index()] += 1 + u32::from(repeats));
            if let Some(place) = node.op.place().filter(|_| self.is_guarded(id)) {
                self.uses[place.indices[0].index()] += 1;
                self.roles[place.indices[0].index()] = "index";
            }
            if let Op::For { range, .. } = &node.op {
                for (bound, role) in
                    [(range.start, "start"), (range.end, "end"), (range.step, "stride")]
                {
                    self.roles[bound.index()] = role;
                }
            }
        }
    }

    fn inline_within(&mut self, module: &Module, block: &Block) {
        for &id in &block.nodes {
            if self.form(id) != Form::Unused {
                module[id].op.blocks().for_each(|inner| self.inline_within(module, inner));
            }
        }
        self.blocks += 1;
        let mut end = Position { block: self.blocks, ..Position::default() };
        for &id in &block.nodes {
            self.positions[id.index()] = end;
            if self.form(id) != Form::Unused {
                end = end.after(self.effects.of(id));
            }
        }
        let anywhere = Context { allows: Effect::Acts, passed: Effect::None, depth: 0 };
        if let Some(result) = block.result {
            self.try_inline(module, end, result, anywhere);
        }
        for &id in block.nodes.iter().rev() {
            if self.form(id) != Form::Statement {
                continue;
            }
            if is_alias(module, id) {
                self.forms[id.index()] = Form::Inline;
            } else {
                self.inline_operands(module, id, anywhere);
            }
        }
    }

    fn inline_operands(&mut self, module: &Module, user: NodeId, context: Context) {
        let op = &module[user].op;
        if self.keeps_schedule && (op.is_loop() || self.is_guarded(user)) {
            return;
        }
        let selects = matches!(self.choice(module, user), Some(Choice::Select { .. }));
        let allows = match op {
            // The end is evaluated in every iteration.
            Op::For { .. } => Effect::None,
            // These may skip the operand, or read something else before it.
            Op::Store { op: Some(_), .. } => Effect::Reads,
            Op::Repeat(_) => Effect::Reads,
            _ if selects || self.is_guarded(user) => Effect::Reads,
            _ => Effect::Acts,
        };
        let context =
            Context { allows: allows.min(context.allows), depth: context.depth + 1, ..context };
        op.for_each_operand(|operand| {
            self.try_inline(module, self.positions[user.index()], operand, context)
        });
    }

    fn try_inline(&mut self, module: &Module, user: Position, id: NodeId, context: Context) {
        let (node, effect) = (&module[id], self.effects.of(id));
        let position = self.positions[id.index()];
        if position.block != user.block
            || node.is_declared
            || self.uses[id.index()] != 1
            || matches!(node.op, Op::Copy(_))
            || effect > context.allows
            || context.depth > MAX_DEPTH
            || self.needs_statements(module, id)
        {
            return;
        }
        let passed = position.after(effect).effect_up_to(user).max(context.passed);
        let commutes = effect.min(passed) == Effect::None || effect.max(passed) == Effect::Reads;
        let is_early_load = self.keeps_schedule && matches!(node.op, Op::Load(_));
        if commutes && !(is_early_load && passed == Effect::Acts) {
            self.forms[id.index()] = Form::Inline;
            self.inline_operands(module, id, Context { passed, ..context });
        }
    }
}

/// Some drivers clamp the index of a write that is out of range, which would change the last element.
fn needs_guard(op: &Op) -> bool {
    matches!(op, Op::Store { place, .. } | Op::Atomic { place, .. }
        if matches!(place.root, Root::Buffer(_)) && !place.indices.is_empty() && !place.is_in_range)
}

/// An atomic operation that some devices can only do in a loop.
fn may_retry(module: &Module, id: NodeId) -> bool {
    match module[id].op {
        Op::Atomic {
            op: AtomicOp::Load | AtomicOp::UniformLoad | AtomicOp::Store | AtomicOp::Swap,
            ..
        } => false,
        Op::Atomic { op: AtomicOp::CompareAndSwap, .. } => true,
        _ => module[id].ty == ScalarType::F32.into(),
    }
}

/// Costs nothing and cannot change, as `global_id.x`, so it is written wherever it is used.
fn is_alias(module: &Module, id: NodeId) -> bool {
    let of = match module[id].op {
        Op::Element { base, index } => module.constant(index).map(|_| base),
        _ => module.through_free_cast(id),
    };
    !module[id].is_declared
        && of.is_some_and(|of| {
            module[of].op.is_leaf() || module[of].is_declared || is_alias(module, of)
        })
}

pub(super) fn is_all_zeros(module: &Module, id: NodeId) -> bool {
    match module[id].op {
        Op::Zero => true,
        Op::Constant(literal) => literal.to_bits() == 0,
        Op::Compose(ref parts) => parts.iter().all(|&part| is_all_zeros(module, part)),
        Op::Repeat(element) => is_all_zeros(module, element),
        _ => false,
    }
}
