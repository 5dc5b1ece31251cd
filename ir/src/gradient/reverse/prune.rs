//! Removes what a piece of a backward kernel does not need, and tells what state it does need.
//!
//! Unlike the optimiser, it follows variables through the code, and it knows that every loop ends,
//! since the forward launch has.

use std::mem::take;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Barrier, Block, Module, NodeId, Op, Root, Type};

pub(super) type Roots = FxHashSet<Root>;

/// Gives the memory that the block reads before it sets it. A store matters only if it is read, in
/// the block or as one of `read_after`, unless it is outside `scratch` and the block's own variables.
pub(super) fn prune(
    module: &mut Module,
    block: &mut Block,
    scratch: &Roots,
    read_after: Roots,
) -> Roots {
    let mut own = Roots::default();
    module.walk(block, &mut |id, op| {
        own.extend(matches!(op, Op::Variable(_)).then_some(Root::Variable(id)));
    });
    let mut liveness = Liveness {
        module,
        scratch: [scratch, &own],
        heads: FxHashMap::default(),
        needs: Needs::default(),
    };
    let mut live = read_after;
    liveness.block(block, &mut live, false);
    liveness.needs.sweep(module, block);
    live
}

#[derive(Default)]
struct Needs {
    nodes: FxHashSet<NodeId>,
    /// The nodes whose values are read. For a variable, that is its first value.
    values: FxHashSet<NodeId>,
}

struct Liveness<'a> {
    module: &'a Module,
    scratch: [&'a Roots; 2],
    /// What is live at the start of each loop's body. It is kept, so nested loops settle together.
    heads: FxHashMap<NodeId, Roots>,
    needs: Needs,
}

impl Liveness<'_> {
    /// Goes backwards. True if any node is needed. `is_kept` is so of the loop around the block.
    fn block(&mut self, block: &Block, live: &mut Roots, is_kept: bool) -> bool {
        let mut any = false;
        for &id in block.nodes.iter().rev() {
            let (op, is_read) = (&self.module[id].op, self.needs.values.contains(&id));
            let is_needed = match op {
                Op::Store { place, op, .. } => {
                    let is_scratch = self.scratch.iter().any(|it| it.contains(&place.root));
                    let matters = !is_scratch || live.contains(&place.root);
                    if matches!(place.root, Root::Variable(_))
                        && place.indices.is_empty()
                        && op.is_none()
                    {
                        live.remove(&place.root);
                    }
                    matters
                }
                Op::Variable(first) => {
                    if live.remove(&Root::Variable(id)) {
                        self.needs.values.extend([id, *first]);
                    }
                    any |= self.needs.nodes.contains(&id);
                    continue;
                }
                Op::Atomic { .. } | Op::Report { .. } => true,
                Op::Break(_) => is_kept,
                Op::If { then, otherwise, .. } => {
                    self.needs
                        .values
                        .extend(op.blocks().filter_map(|arm| arm.result).filter(|_| is_read));
                    let mut other = live.clone();
                    let arms = self.block(then, live, is_kept)
                        | self.block(otherwise, &mut other, is_kept);
                    live.extend(other);
                    arms || is_read
                }
                Op::For { body, .. } | Op::Loop { body, .. } => self.repeated(id, body, live),
                _ => is_read,
            };
            if is_needed {
                self.needs.nodes.insert(id);
                op.for_each_operand(|operand| _ = self.needs.values.insert(operand));
                if let Some(Root::Variable(variable)) = op.place().map(|place| place.root) {
                    self.needs.nodes.insert(variable);
                }
                if let Op::Load(place) = op {
                    live.insert(place.root);
                }
            }
            any |= is_needed;
        }
        any
    }

    fn repeated(&mut self, id: NodeId, body: &Block, live: &mut Roots) -> bool {
        live.extend(self.heads.get(&id).into_iter().flatten());
        let mut is_kept = self.needs.nodes.contains(&id);
        loop {
            let (before, mut inside) = ((live.len(), is_kept), live.clone());
            is_kept |= self.block(body, &mut inside, is_kept);
            live.extend(inside);
            if before == (live.len(), is_kept) {
                self.heads.insert(id, live.clone());
                return is_kept;
            }
        }
    }
}

impl Needs {
    fn sweep(&self, module: &mut Module, block: &mut Block) {
        for id in take(&mut block.nodes) {
            if !self.nodes.contains(&id) {
                // What is left may rely on being ordered by a barrier of what goes.
                let removed = Block { nodes: vec![id], ..Block::default() };
                for barrier in [Barrier::Workgroup, Barrier::Storage].map(Op::Barrier) {
                    if module.any_in(&removed, &|op| *op == barrier)
                        && !ends_with(module, block, &barrier)
                    {
                        block.nodes.push(module.add(barrier, Type::Unit, module[id].span));
                    }
                }
                continue;
            }
            let mut op = std::mem::replace(&mut module[id].op, Op::Zero);
            op.blocks_mut().for_each(|inner| self.sweep(module, inner));
            match &mut op {
                _ if self.values.contains(&id) => {}
                Op::Variable(first) => {
                    *first = module.add(Op::Zero, module[id].ty.clone(), module[id].span)
                }
                Op::If { then, otherwise, .. } => {
                    (then.result, otherwise.result) = (None, None);
                    (module[id].ty, module[id].is_declared) = (Type::Unit, false);
                }
                _ => {}
            }
            module[id].op = op;
            block.nodes.push(id);
        }
    }
}

/// Whether the block has this barrier after its last use of memory.
fn ends_with(module: &Module, block: &Block, barrier: &Op) -> bool {
    let is_local = |op: &&Op| {
        *op != barrier
            && op.blocks().next().is_none()
            && op.place().is_none_or(|place| matches!(place.root, Root::Variable(_)))
    };
    block.nodes.iter().rev().map(|&id| &module[id].op).find(|op| !is_local(op)) == Some(barrier)
}
