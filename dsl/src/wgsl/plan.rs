//! Decides which values are written inside the expression that uses them.
//!
//! Inlining evaluates a value later than the IR does. So a value is inlined only if it is
//! unnamed, is used once, in its own block, and passes nothing that it could observe or change.

use super::loops::LoopForm;
use crate::ir::{
    AtomicOp, Block, Literal, Module, NodeId, Op, Place, Root, ScalarType, TextureOp, Type, bounds,
};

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

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    #[default]
    None,
    Reads,
    /// Writes, jumps or loops.
    Acts,
}

pub(super) struct Plan {
    forms: Vec<Form>,
    uses: Vec<u32>,
    effects: Vec<Effect>,
    /// The part of each effect that the caller of the node's function can see.
    outward: Vec<Effect>,
    guarded: Vec<bool>,
    /// What to call a value that the user did not name.
    roles: Vec<&'static str>,
}

/// Where an operand would be evaluated.
#[derive(Clone, Copy)]
struct Site {
    /// The strongest effect that may be written there.
    allows: Effect,
    /// The strongest effect between the operand's user and the statement that holds it.
    passed: Effect,
    depth: u32,
}

impl Plan {
    pub fn new(module: &Module) -> Self {
        let count = module.nodes.len();
        let mut plan = Self {
            forms: vec![Form::Unused; count],
            uses: vec![0; count],
            effects: Vec::with_capacity(count),
            outward: Vec::with_capacity(count),
            guarded: bounds::unproved_writes(module),
            roles: vec!["tmp"; count],
        };
        // A node comes after everything inside it, and a call after its function.
        for node in &module.nodes {
            plan.add_effects(module, &node.op);
        }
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
            Op::Load(Place { root: Root::Variable(_), indices }) => indices.is_empty(),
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

    fn add_effects(&mut self, module: &Module, op: &Op) {
        let strongest = |effects: &[Effect], block: &Block| {
            block.nodes.iter().map(|id| effects[id.index()]).max().unwrap_or_default()
        };
        let (own, is_local) = match op {
            Op::Load(Place { root: Root::Buffer(buffer), .. })
                if !module.arguments[*buffer].writable =>
            {
                (Effect::None, false)
            }
            Op::Load(place) => (Effect::Reads, is_own_variable(module, place)),
            Op::Store { place, .. } => (Effect::Acts, is_own_variable(module, place)),
            Op::Call { function, .. } => {
                (strongest(&self.outward, &module.functions[*function].body), false)
            }
            Op::Atomic { .. } | Op::Report { .. } | Op::Texture { op: TextureOp::Store, .. } => {
                (Effect::Acts, false)
            }
            _ if op.is_collective() => (Effect::Acts, false),
            Op::Break(_) | Op::Continue(_) | Op::Return(_) | Op::Abort => (Effect::Acts, true),
            Op::For { .. } | Op::While { .. } | Op::Loop { .. } => (Effect::Acts, true),
            _ => (Effect::None, true),
        };
        let seen = if is_local { Effect::None } else { own };
        for (effects, own) in [(&mut self.effects, own), (&mut self.outward, seen)] {
            effects.push(op.blocks().map(|block| strongest(effects, block)).fold(own, Effect::max));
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
            if !self.is_used(id) && !is_kept && self.effects[id.index()] < Effect::Acts {
                continue;
            }
            self.forms[id.index()] = Form::Statement;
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
        let anywhere = Site { allows: Effect::Acts, passed: Effect::None, depth: 0 };
        if let Some(result) = block.result {
            self.try_inline(module, &block.nodes, result, anywhere);
        }
        for (position, &id) in block.nodes.iter().enumerate().rev() {
            if self.form(id) != Form::Statement {
                continue;
            }
            if is_alias(module, id) {
                self.forms[id.index()] = Form::Inline;
            } else {
                self.inline_operands(module, &block.nodes[..position], id, anywhere);
            }
        }
    }

    /// `before` holds the nodes of the block that precede `user`.
    fn inline_operands(&mut self, module: &Module, before: &[NodeId], user: NodeId, site: Site) {
        let op = &module[user].op;
        let selects = matches!(self.choice(module, user), Some(Choice::Select { .. }));
        let allows = match op {
            // The end is evaluated on every turn.
            Op::For { .. } => Effect::None,
            // These may skip the operand, or read something else before it.
            Op::Store { op: Some(_), .. } => Effect::Reads,
            Op::Repeat(_) => Effect::Reads,
            _ if selects || self.is_guarded(user) => Effect::Reads,
            _ => Effect::Acts,
        };
        let site = Site { allows: allows.min(site.allows), depth: site.depth + 1, ..site };
        op.for_each_operand(|operand| self.try_inline(module, before, operand, site));
    }

    fn try_inline(&mut self, module: &Module, before: &[NodeId], id: NodeId, site: Site) {
        let (node, effect) = (&module[id], self.effects[id.index()]);
        if node.op.is_leaf()
            || node.is_declared
            || self.uses[id.index()] != 1
            || matches!(node.op, Op::Copy(_))
            || effect > site.allows
            || site.depth > MAX_DEPTH
            || self.needs_statements(module, id)
        {
            return;
        }
        let Some(position) = before.iter().rposition(|&earlier| earlier == id) else { return };
        let passed = before[position + 1..]
            .iter()
            .filter(|&&between| self.form(between) != Form::Unused)
            .map(|between| self.effects[between.index()])
            .fold(site.passed, Effect::max);
        let commutes = effect.min(passed) == Effect::None || effect.max(passed) == Effect::Reads;
        if commutes {
            self.forms[id.index()] = Form::Inline;
            self.inline_operands(module, &before[..position], id, Site { passed, ..site });
        }
    }
}

fn is_own_variable(module: &Module, place: &Place) -> bool {
    matches!(place.root, Root::Variable(id) if matches!(module[id].op, Op::Variable(_)))
}

/// An atomic operation that some devices can only do in a loop.
fn may_retry(module: &Module, id: NodeId) -> bool {
    match module[id].op {
        Op::Atomic { op: AtomicOp::Load | AtomicOp::Store | AtomicOp::Swap, .. } => false,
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
