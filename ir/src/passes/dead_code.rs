//! Removes what no effect depends on, and numbers the remaining nodes afresh.

use std::mem::{replace, take};

use super::Options;
use crate::analysis::{Effect, own_effect};
use crate::{Block, Module, Node, NodeId, Op, Place, Root, Type};

pub fn remove_dead_code(module: &mut Module, _: &Options) -> bool {
    let mut liveness = Liveness {
        module,
        facts: vec![Facts::default(); module.nodes.len()],
        work: Vec::new(),
        is_called: vec![false; module.functions.len()],
        stretch: 0,
    };
    liveness.add_body(&module.body);
    // Callers come after their callees.
    for (index, function) in module.functions.iter().enumerate().rev() {
        if liveness.is_called[index] {
            liveness.add_body(&function.body);
        }
    }
    let Liveness { facts, is_called, .. } = liveness;

    let functions = is_called
        .iter()
        .scan(0, |count, &is_called| Some(replace(count, *count + usize::from(is_called))));
    let mut compaction = Compaction {
        renumbered: vec![None; module.nodes.len()],
        new: Vec::with_capacity(module.nodes.len()),
        old: take(&mut module.nodes),
        functions: functions.collect(),
        facts,
    };
    let mut is_called = is_called.into_iter();
    module.functions.retain(|_| is_called.next() == Some(true));
    for function in &mut module.functions {
        function.parameters.iter_mut().for_each(|id| *id = compaction.node(*id));
        compaction.block(&mut function.body);
    }
    compaction.block(&mut module.body);
    module.nodes = compaction.new;
    false
}

#[derive(Clone, Copy, Default)]
struct Facts {
    is_live: bool,
    /// An `if` can be live for its effects alone, and a variable for being declared alone.
    is_read: bool,
    /// The node whose block it is in.
    parent: Option<NodeId>,
    /// A variable's stores are a list, which starts at the variable.
    next_store: Option<NodeId>,
    /// The stretch of code with no branches in which a variable is set again before it is read.
    overwritten_in: u32,
}

struct Liveness<'m> {
    module: &'m Module,
    facts: Vec<Facts>,
    /// Nodes that are needed, each with whether its value is.
    work: Vec<(NodeId, bool)>,
    is_called: Vec<bool>,
    stretch: u32,
}

impl Liveness<'_> {
    fn add_body(&mut self, body: &Block) {
        self.survey(body, None);
        while let Some((id, is_read)) = self.work.pop() {
            let (op, facts) = (&self.module[id].op, &mut self.facts[id.index()]);
            let (is_new, is_newly_read) =
                (!replace(&mut facts.is_live, true), is_read && !facts.is_read);
            facts.is_read |= is_read;
            if is_new {
                self.work.extend(facts.parent.map(|parent| (parent, false)));
                op.for_each_operand(|operand| self.work.push((operand, true)));
                match *op {
                    Op::Load(Place { root: Root::Variable(variable), .. })
                    | Op::Address(variable) => {
                        self.work.push((variable, true));
                    }
                    Op::While { ref condition, .. } => {
                        self.work.extend(condition.result.map(|it| (it, true)))
                    }
                    Op::Call { function, .. } => self.is_called[function] = true,
                    _ => {}
                }
            }
            if is_newly_read {
                self.work.extend(op.blocks().filter_map(|arm| Some((arm.result?, true))));
                let stores =
                    std::iter::successors(Some(id), |it| self.facts[it.index()].next_store);
                self.work.extend(stores.skip(1).map(|store| (store, false)));
            }
        }
    }

    /// Goes backwards, to see which stores are overwritten.
    fn survey(&mut self, block: &Block, parent: Option<NodeId>) {
        self.stretch += 1;
        for &id in block.nodes.iter().rev() {
            let op = &self.module[id].op;
            self.facts[id.index()].parent = parent;
            match (op, op.place().and_then(|place| self.module.own_variable(place.root))) {
                (Op::Store { place, op, .. }, Some(variable)) => {
                    let facts = &mut self.facts[variable.index()];
                    if facts.overwritten_in != self.stretch {
                        if place.indices.is_empty() && op.is_none() {
                            facts.overwritten_in = self.stretch;
                        }
                        self.facts[id.index()].next_store = facts.next_store.replace(id);
                    }
                }
                (_, Some(variable)) => self.facts[variable.index()].overwritten_in = 0,
                // It ends, so it matters only for what it holds.
                (Op::For { .. }, _) => {}
                _ if own_effect(self.module, op) == Effect::Acts => self.work.push((id, false)),
                _ => {}
            }
            op.blocks().for_each(|inner| self.survey(inner, Some(id)));
            self.stretch +=
                u32::from(op.blocks().next().is_some() || matches!(op, Op::Call { .. }));
        }
    }
}

struct Compaction {
    old: Vec<Node>,
    new: Vec<Node>,
    renumbered: Vec<Option<NodeId>>,
    /// The new index of each function.
    functions: Vec<usize>,
    facts: Vec<Facts>,
}

impl Compaction {
    fn block(&mut self, block: &mut Block) {
        block.nodes.retain(|id| self.facts[id.index()].is_live);
        block.nodes.iter_mut().for_each(|id| *id = self.node(*id));
        block.result = block.result.map(|id| self.node(id));
    }

    fn node(&mut self, id: NodeId) -> NodeId {
        if let Some(new) = self.renumbered[id.index()] {
            return new;
        }
        let old = &mut self.old[id.index()];
        let (mut op, mut ty) = (replace(&mut old.op, Op::Zero), replace(&mut old.ty, Type::Unit));
        let (name, is_declared, known, span) =
            (old.name.take(), old.is_declared, old.known, old.span);
        op.replace_operands(|operand| self.node(operand));
        if let Some(Place { root: Root::Variable(variable), .. }) = op.place_mut() {
            *variable = self.node(*variable);
        }
        let is_read = self.facts[id.index()].is_read || !self.facts[id.index()].is_live;
        match &mut op {
            Op::Address(inner) => *inner = self.node(*inner),
            Op::For { range, .. } => range.counter = self.node(range.counter),
            Op::Call { function, .. } => *function = self.functions[*function],
            Op::If { then, otherwise, .. } if !is_read => {
                (then.result, otherwise.result, ty) = (None, None, Type::Unit)
            }
            _ => {}
        }
        op.blocks_mut().for_each(|inner| self.block(inner));
        self.new.push(Node { op, ty, name, is_declared: is_declared && is_read, known, span });
        let new = NodeId(self.new.len() as u32 - 1);
        self.renumbered[id.index()] = Some(new);
        new
    }
}
