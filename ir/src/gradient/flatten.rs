//! Brings a kernel into the form that is differentiated.
//!
//! - Every call is inlined, except of a function that gives its own derivative.
//! - A jump sets a flag, and what it would skip is in a branch. So a block that starts also ends.
//! - A loop is a `for` or a `loop`, whose only jump is a last `if done { break; }`.
//! - Equal integers are one node, so that two indices can be compared.
//! - A float is updated in place only by `+=` and `-=`.

use std::mem::{replace, take};

use rustc_hash::{FxHashMap, FxHashSet};

use super::activity::Refusal;
use super::types::has_floats;
use crate::analysis::cost::inlined_extents;
use crate::analysis::{Effect, own_effect};
use crate::passes::{Options, Output, lower_aborts};
use crate::{
    BinaryOp, Block, Derivative, Editor, Label, Literal, Module, NodeId, Op, Place, Root,
    ScalarType, Span, Type,
};

const MAX_SIZE: usize = 100_000;
pub(super) const MAX_DEPTH: usize = 100;
/// From this depth on, what follows an early exit is no `else`, but a series of branches.
const MAX_NESTED_EXITS: usize = 12;

#[derive(Clone)]
pub(super) struct Flat {
    pub module: Module,
    /// The nodes of `no_gradient` functions, which count as constants.
    pub stopped: FxHashSet<NodeId>,
}

pub(super) fn flatten(source: &Module) -> Result<Flat, Refusal> {
    let (size, _) = inlined_extents(source).pop().unwrap_or_default();
    if size > MAX_SIZE {
        let reason = format!(
            "with its calls inlined it has {size} operations, and the limit is {MAX_SIZE}; split it into several kernels"
        );
        return Err(Refusal { reason, span: Span::Rust(source.location) });
    }
    let mut module = source.clone();
    lower_aborts(&mut module, &Options::new(Output::Wgsl, false));
    let body = take(&mut module.body);
    let (copies, computed, in_scope, targets, stopped) = Default::default();
    let mut pass = Flatten {
        editor: Editor::new(&mut module),
        copies,
        computed,
        in_scope,
        targets,
        stopped,
        is_stopped: false,
        depth: 0,
        too_deep: None,
    };
    pass.target(None, None, &body.nodes);
    if let Some(span) = pass.too_deep {
        let reason = format!(
            "its blocks and early exits are nested more than {MAX_DEPTH} deep here; split it into several kernels"
        );
        return Err(Refusal { reason, span });
    }
    let (body, stopped) = (pass.editor.open(), pass.stopped);
    module.body = body;
    Ok(Flat { module, stopped })
}

/// A loop's body without its `if done { break; }`, and the condition of that.
pub(super) fn split_exit<'b>(module: &Module, body: &'b Block) -> (&'b [NodeId], Option<NodeId>) {
    match body.nodes.split_last() {
        Some((&last, rest))
            if let Op::If { condition, then, .. } = &module[last].op
                && then.diverges =>
        {
            (rest, Some(*condition))
        }
        _ => (&body.nodes, None),
    }
}

/// A loop's body, a labelled block, or a function, which has no label.
struct Target {
    label: Option<Label>,
    /// The rest of it is skipped.
    left: Flag,
    /// If it is a loop, there is no further iteration.
    done: Flag,
    result: Option<NodeId>,
}

#[derive(Clone, Copy)]
struct Flag {
    variable: NodeId,
    stores: usize,
}

struct Flatten<'m> {
    editor: Editor<'m>,
    copies: FxHashMap<NodeId, NodeId>,
    /// The leaves, and the integers that are in scope.
    computed: FxHashMap<(Op, Type), NodeId>,
    in_scope: Vec<(Op, Type)>,
    targets: Vec<Target>,
    stopped: FxHashSet<NodeId>,
    is_stopped: bool,
    depth: usize,
    too_deep: Option<Span>,
}

fn variable(id: NodeId) -> Place {
    Root::Variable(id).into()
}

impl Flatten<'_> {
    fn value(&mut self, id: NodeId) -> NodeId {
        let node = &self.editor[id];
        match (self.copies.get(&id), &node.op) {
            (_, Op::Address(variable)) => self.copies[variable],
            (Some(&copy), _) => copy,
            (None, op) => *self.computed.entry((op.clone(), node.ty.clone())).or_insert(id),
        }
    }

    fn keep(&mut self, like: NodeId, op: Op) -> NodeId {
        let id = self.editor.keep_like(like, op);
        self.stopped.extend(self.is_stopped.then_some(id));
        id
    }

    fn scope(&mut self, write: impl FnOnce(&mut Self) -> Option<NodeId>) -> Block {
        let (outer, mark, span) = (self.editor.open(), self.in_scope.len(), *self.editor.span());
        self.depth += 1;
        self.too_deep = self.too_deep.or((self.depth > MAX_DEPTH).then_some(span));
        let result = if self.too_deep.is_none() { write(self) } else { None };
        self.depth -= 1;
        self.in_scope.drain(mark..).for_each(|key| _ = self.computed.remove(&key));
        *self.editor.span() = span;
        Block { result, ..self.editor.close(outer) }
    }

    /// Writes the nodes of what can be jumped out of, and gives its flag `done` if that is ever set.
    fn target(
        &mut self,
        label: Option<Label>,
        result: Option<NodeId>,
        nodes: &[NodeId],
    ) -> Option<NodeId> {
        let [left, done] = ["left", "done"].map(|name| Flag {
            variable: self.editor.unplaced(name, &ScalarType::Bool.into()),
            stores: 0,
        });
        self.targets.push(Target { label, left, done, result });
        let outer = self.editor.open();
        self.sequence(nodes, None);
        let body = self.editor.close(outer);
        let Target { left, done, .. } = self.targets.pop()?;
        for flag in [left, done].into_iter().filter(|flag| flag.stores > 0) {
            self.editor.keep(flag.variable);
        }
        self.editor.append(body);
        (done.stores > 0).then_some(done.variable)
    }

    fn left(&self) -> Flag {
        self.targets.last().expect("the kernel is a target").left
    }

    fn sequence(&mut self, nodes: &[NodeId], result: Option<NodeId>) -> Option<NodeId> {
        let ty = result.map_or(Type::Unit, |it| self.editor[it].ty.clone());
        for (at, &id) in nodes.iter().enumerate() {
            let rest = &nodes[at + 1..];
            let goes_on = !rest.is_empty() || result.is_some();
            *self.editor.span() = self.editor[id].span;
            let (before, taken) = (self.left().stores, self.taken_arm(id));
            if let Op::If { condition, then, otherwise } = self.editor[id].op.clone()
                && taken.is_none()
                && then.diverges != otherwise.diverges
                && self.editor[id].ty == Type::Unit
                && self.depth < MAX_NESTED_EXITS
            {
                let arms = [then, otherwise].map(|arm| match arm.diverges {
                    true => self.scope(|it| it.sequence(&arm.nodes, None)),
                    false => self.scope(|it| it.sequence(&[&arm.nodes, rest].concat(), result)),
                });
                let condition = self.value(condition);
                return self.branch(condition, arms, ty);
            }
            match taken {
                Some(arm) if arm.diverges => return self.sequence(&arm.nodes, None),
                Some(arm) => {
                    let value = self.sequence(&arm.nodes, arm.result);
                    let value =
                        value.unwrap_or_else(|| self.editor.zero(&self.editor[id].ty.clone()));
                    self.copies.insert(id, value);
                }
                None => self.statement(id),
            }
            if goes_on && self.left().stores != before {
                let parts =
                    if result.is_some() { vec![rest] } else { self.independent_parts(rest) };
                let guarded = parts.into_iter().map(|part| {
                    let left = self.editor.load(variable(self.left().variable));
                    let stays = self.editor.not(left);
                    let arm = self.scope(|it| it.sequence(part, result));
                    self.branch(stays, [arm, Block::default()], ty.clone())
                });
                return guarded.fold(None, |_, value| value);
            }
        }
        result.map(|it| self.value(it))
    }

    /// The arm of a branch whose condition is known, as in a `match` on a `#[comptime]` value.
    fn taken_arm(&mut self, id: NodeId) -> Option<Block> {
        let Op::If { condition, .. } = self.editor[id].op else { return None };
        let condition = self.value(condition);
        let holds = self.editor.known_bool(condition)?;
        self.editor[id].op.blocks().nth(usize::from(!holds)).cloned()
    }

    /// Cuts after each jump, wherever no value passes from one part to the next. A long `match` is
    /// then no deeper than a short one.
    fn independent_parts<'n>(&self, nodes: &'n [NodeId]) -> Vec<&'n [NodeId]> {
        let mut last_uses = FxHashMap::default();
        let mut jumps = vec![false; nodes.len()];
        for (at, &id) in nodes.iter().enumerate() {
            self.editor.walk(&Block { nodes: vec![id], ..Block::default() }, &mut |_, op| {
                let mut note = |used: NodeId| match self.editor[used].op {
                    Op::Address(variable) => _ = last_uses.insert(variable, at),
                    _ => _ = last_uses.insert(used, at),
                };
                op.for_each_operand(&mut note);
                op.blocks().filter_map(|block| block.result).for_each(&mut note);
                if let Some(&Place { root: Root::Variable(variable), .. }) = op.place() {
                    note(variable);
                }
                jumps[at] |= op.is_jump();
            });
        }
        let (mut at, mut reach) = (0, 0);
        let parts = nodes.split_inclusive(|id| {
            reach = reach.max(last_uses.get(id).copied().unwrap_or(0));
            at += 1;
            jumps[at - 1] && reach < at
        });
        parts.collect()
    }

    /// An arm that has jumped gives zeros, which nothing reads.
    fn branch(&mut self, condition: NodeId, arms: [Block; 2], ty: Type) -> Option<NodeId> {
        let gives = ty != Type::Unit;
        let [then, otherwise] = arms.map(|arm| Block {
            result: gives.then(|| arm.result.unwrap_or_else(|| self.editor.zero(&ty))),
            ..arm
        });
        let id = self.editor.push(Op::If { condition, then, otherwise }, ty);
        gives.then_some(id)
    }

    fn statement(&mut self, id: NodeId) {
        match self.editor[id].op.clone() {
            Op::If { condition, then, otherwise } => {
                let arms = [then, otherwise].map(|arm| {
                    self.scope(|it| it.sequence(&arm.nodes, arm.result.filter(|_| !arm.diverges)))
                });
                let (condition, ty) = (self.value(condition), self.editor[id].ty.clone());
                if let Some(copy) = self.branch(condition, arms, ty) {
                    let node = self.editor[id].clone();
                    (self.editor[copy].name, self.editor[copy].is_declared) =
                        (node.name, node.is_declared);
                    self.copies.insert(id, copy);
                }
            }
            Op::For { label, mut range, body } => {
                [range.start, range.end, range.step] =
                    [range.start, range.end, range.step].map(|it| self.value(it));
                let counter = self.editor[range.counter].clone();
                let copy = self.editor.leaf(Op::Bound, counter.ty);
                self.editor[copy].name = counter.name;
                self.copies.insert(replace(&mut range.counter, copy), copy);
                let (label, body) = self.loop_body(label, &body.nodes);
                self.keep(id, Op::For { label, range, body });
            }
            Op::While { label, condition, body } => {
                let test = self.editor.statements(|editor| {
                    let ends = editor.leaf(Op::Break(label), Type::Unit);
                    let otherwise = Block { nodes: vec![ends], result: None, diverges: true };
                    let (condition, then) = (condition.result, Block::default());
                    condition.map(|it| {
                        editor.push(Op::If { condition: it, then, otherwise }, Type::Unit)
                    });
                });
                let (label, body) =
                    self.loop_body(label, &[condition.nodes, test.nodes, body.nodes].concat());
                self.keep(id, Op::Loop { label, body });
            }
            Op::Loop { label, body } => {
                let (label, body) = self.loop_body(label, &body.nodes);
                self.keep(id, Op::Loop { label, body });
            }
            Op::Block { label: None, body } => _ = self.sequence(&body.nodes, None),
            Op::Block { label, body } => _ = self.target(label, None, &body.nodes),
            Op::Break(label) => self.jump(Some(label), true),
            Op::Continue(label) => self.jump(Some(label), false),
            Op::Return(value) => {
                let function = self.targets.iter().rfind(|target| target.label.is_none());
                if let Some((result, value)) = function.and_then(|it| it.result).zip(value) {
                    let value = self.value(value);
                    self.editor.store(variable(result), value);
                }
                self.jump(None, false);
            }
            Op::Call { function, arguments }
                if self.is_stopped
                    || !matches!(
                        self.editor.functions[function].derivative,
                        Derivative::Given(_)
                    ) =>
            {
                self.inline(id, function, &arguments);
            }
            op => self.simple(id, op),
        }
    }

    fn loop_body(&mut self, label: Label, nodes: &[NodeId]) -> (Label, Block) {
        let own = self.editor.add_label("");
        let body = self.scope(|it| {
            let done = it.target(Some(label), None, nodes)?;
            let done = it.editor.load(variable(done));
            it.editor.exit(own, done);
            None
        });
        (own, body)
    }

    /// Leaves everything up to the target. That one ends too if `ends` is set.
    fn jump(&mut self, label: Option<Label>, ends: bool) {
        let set = self.editor.literal(Literal::Bool(true));
        for target in self.targets.iter_mut().rev() {
            let is_last = target.label == label;
            let done = (ends || !is_last).then_some(&mut target.done);
            for flag in done.into_iter().chain([&mut target.left]) {
                flag.stores += 1;
                self.editor.store(variable(flag.variable), set);
            }
            if is_last {
                return;
            }
        }
    }

    fn inline(&mut self, call: NodeId, function: usize, arguments: &[NodeId]) {
        let function = self.editor.functions[function].clone();
        let stops = self.is_stopped || function.derivative == Derivative::Stopped;
        let was_stopped = replace(&mut self.is_stopped, stops);
        for (&parameter, &argument) in function.parameters.iter().zip(arguments) {
            let mut value = self.value(argument);
            // WGSL refuses a constant index that is out of range, even where it is never reached.
            let needs_name = stops || self.editor[value].known.is_some();
            if needs_name && self.editor[parameter].op == Op::Bound {
                value = self.keep(parameter, Op::Copy(value));
            }
            self.copies.insert(parameter, value);
        }
        let mut body = function.body;
        let last = body.nodes.pop_if(|last| matches!(self.editor[*last].op, Op::Return(_)));
        let returns_early = self.editor.any_in(&body, &|op| matches!(op, Op::Return(_)));
        let value = match last.map(|it| &self.editor[it].op) {
            Some(&Op::Return(value)) if !returns_early => {
                self.target(None, None, &body.nodes);
                value.filter(|_| self.too_deep.is_none()).map(|it| Op::Copy(self.value(it)))
            }
            _ => {
                body.nodes.extend(last);
                let result = (function.result != Type::Unit)
                    .then(|| self.editor.unplaced(&function.name, &function.result));
                result.into_iter().for_each(|it| self.editor.keep(it));
                self.target(None, result, &body.nodes);
                result.map(|it| Op::Load(variable(it)))
            }
        };
        let copy = match value {
            Some(Op::Copy(value)) if !self.editor[call].is_declared => value,
            Some(op) => self.keep(call, op),
            None => self.editor.zero(&function.result),
        };
        self.copies.insert(call, copy);
        self.is_stopped = was_stopped;
    }

    fn simple(&mut self, id: NodeId, mut op: Op) {
        op.replace_operands(|it| self.value(it));
        if let Some(Place { root: Root::Variable(variable), .. }) = op.place_mut() {
            *variable = self.copies[variable];
        }
        if let Op::Store { place, op: update, value } = &mut op
            && has_floats(&self.editor[*value].ty)
            && let Some(by) = update.take_if(|it| !matches!(it, BinaryOp::Add | BinaryOp::Sub))
        {
            let old = self.editor.load(place.clone());
            *value = self.editor.binary(by, old, *value);
            self.stopped.extend(self.is_stopped.then_some(*value));
        }
        let ty = self.editor[id].ty.clone();
        let is_shared = ty.scalar().is_some_and(ScalarType::is_integer)
            && own_effect(&self.editor, &op) == Effect::None
            && !matches!(op, Op::Variable(_));
        let key = is_shared.then(|| (op.clone(), ty));
        let copy = match key.as_ref().and_then(|key| self.computed.get(key)) {
            Some(&earlier) => earlier,
            None => {
                let copy = self.keep(id, op);
                self.computed.extend(key.clone().map(|key| (key, copy)));
                self.in_scope.extend(key);
                copy
            }
        };
        self.copies.insert(id, copy);
    }
}
