//! A browser takes whatever is read from workgroup memory to differ between invocations, and so
//! refuses a barrier in a loop that depends on it. `workgroupUniformLoad` tells it otherwise. That
//! is a barrier itself, so it replaces only reads that decide a branch, and that all invocations make.

use rustc_hash::{FxHashMap, FxHashSet};
use wgweave_ir::{AtomicOp, Block, Module, NodeId, Op, Place, Root, Type};

#[derive(Default)]
struct Survey {
    /// Reads of one place for all, at a point that the whole workgroup reaches.
    candidates: Vec<NodeId>,
    /// The branches and loops that decide whether a barrier or a jump is reached.
    deciding: Vec<NodeId>,
    /// What a node depends on beside its operands: a variable on its stores, anything in a branch
    /// or a loop on that, and a call on what its function returns.
    sources: FxHashMap<NodeId, Vec<NodeId>>,
    /// The counters of loops whose range is the same for all.
    counters: FxHashSet<NodeId>,
    /// For each function so far: whether it has a barrier, and its returns.
    functions: Vec<(bool, Vec<NodeId>)>,
    returns: Vec<NodeId>,
}

/// What a node or a block is or holds.
#[derive(Default)]
struct Holds {
    barrier: bool,
    jump: bool,
    /// Reads of one place for all, which everyone makes who starts the block.
    loads: Vec<NodeId>,
}

pub(super) fn mark(module: &mut Module) {
    let mut survey = Survey::default();
    for body in module.bodies() {
        let barrier = survey.block(module, body, None).barrier;
        let returns = survey.returns.drain(..).chain(body.result).collect();
        survey.functions.push((barrier, returns));
    }
    let (mut pending, mut seen) = (survey.deciding, FxHashSet::default());
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            let op = &module[id].op;
            op.for_each_operand(|operand| pending.push(operand));
            pending.extend(op.blocks().filter_map(|block| block.result));
            pending.extend(survey.sources.get(&id).into_iter().flatten());
            if let Op::Load(Place { root: Root::Variable(variable), .. }) = op {
                pending.push(*variable);
            }
        }
    }
    for id in survey.candidates.into_iter().filter(|id| seen.contains(id)) {
        if let Some(place) = module[id].op.place().cloned() {
            module[id].op = Op::Atomic { op: AtomicOp::UniformLoad, place, operands: Vec::new() };
        }
    }
}

impl Survey {
    fn is_same_for_all(&self, module: &Module, id: NodeId) -> bool {
        let id = module.origin(id);
        module[id].known.is_some()
            || matches!(module[id].op, Op::Parameter { .. })
            || self.counters.contains(&id)
    }

    fn reads_one_place(&self, module: &Module, op: &Op) -> bool {
        let (Op::Load(place) | Op::Atomic { op: AtomicOp::Load, place, .. }) = op else {
            return false;
        };
        // WGSL has no pointer to a vector's component.
        let is_component = || {
            let mut whole = place.clone();
            whole.indices.pop().is_some()
                && matches!(module.place_type(&whole), Some(Type::Vector(..)))
        };
        matches!(place.root, Root::Shared(_))
            && place.indices.iter().all(|&index| self.is_same_for_all(module, index))
            && !is_component()
    }

    fn block(&mut self, module: &Module, block: &Block, parent: Option<NodeId>) -> Holds {
        let (mut all, mut follows_barrier) = (Holds::default(), false);
        for &id in &block.nodes {
            let mut own = self.node(module, id, parent);
            all.loads.append(&mut own.loads);
            if follows_barrier || own.barrier {
                self.candidates.append(&mut all.loads);
            }
            follows_barrier = (follows_barrier || own.barrier) && !own.jump;
            (all.barrier, all.jump) = (all.barrier | own.barrier, all.jump | own.jump);
        }
        all
    }

    fn node(&mut self, module: &Module, id: NodeId, parent: Option<NodeId>) -> Holds {
        let op = &module[id].op;
        let loads = Vec::from_iter(self.reads_one_place(module, op).then_some(id));
        let mut own = Holds { barrier: matches!(op, Op::Barrier(_)), jump: op.is_jump(), loads };
        let mut runs_for_all = matches!(op, Op::Block { .. });
        match *op {
            Op::Store { place: Place { root: Root::Variable(variable), .. }, .. } => {
                self.sources.entry(variable).or_default().push(id);
            }
            Op::Call { function, .. } => {
                own.barrier = self.functions[function].0;
                self.sources.entry(id).or_default().extend(&self.functions[function].1);
            }
            Op::Return(_) => self.returns.push(id),
            Op::For { range, .. } => {
                runs_for_all = [range.start, range.end, range.step]
                    .iter()
                    .all(|&it| self.is_same_for_all(module, it));
                self.counters.extend(runs_for_all.then_some(range.counter));
            }
            _ => {}
        }
        let inner = Vec::from_iter(op.blocks().map(|block| self.block(module, block, Some(id))));
        own.barrier |= inner.iter().any(|it| it.barrier);
        own.jump |= inner.iter().any(|it| it.jump);
        match (op, inner.first()) {
            (Op::While { .. }, Some(condition)) if own.barrier => {
                self.candidates.extend(&condition.loads)
            }
            (_, Some(body)) if runs_for_all && !own.jump => own.loads.extend(&body.loads),
            _ => {}
        }
        self.deciding.extend((!inner.is_empty() && (own.barrier || own.jump)).then_some(id));
        if let Some(parent) = parent {
            self.sources.entry(id).or_default().push(parent);
        }
        own
    }
}
