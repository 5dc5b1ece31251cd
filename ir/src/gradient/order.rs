//! Which accesses to memory can come after which others, in a flattened kernel.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{AtomicOp, Barrier, Block, Module, NodeId, Op, Root, TextureOp, Type};

type Roots = FxHashSet<Root>;

/// The memory that an operation uses.
pub(super) fn accessed(op: &Op) -> Option<Root> {
    match *op {
        Op::Texture { op: TextureOp::Size, .. } => None,
        Op::Texture { argument, .. } => Some(Root::Buffer(argument)),
        _ => op.place().map(|place| place.root),
    }
}

pub(super) fn writes(op: &Op) -> bool {
    match op {
        Op::Store { .. } | Op::Texture { op: TextureOp::Store, .. } => true,
        Op::Atomic { op, .. } => *op != AtomicOp::Load,
        Op::CooperativeAccess(access) => access.value.is_some(),
        _ => false,
    }
}

/// What a block writes, at any depth.
pub(super) fn written(module: &Module, block: &Block) -> Roots {
    let mut roots = Roots::default();
    module.walk(block, &mut |_, op| roots.extend(accessed(op).filter(|_| writes(op))));
    roots
}

/// The accesses that can follow a write of the same launch to the same buffer. If that is another
/// invocation's, a barrier lies between the two, so it comes first in the program too.
pub(super) fn after_writes(module: &Module) -> FxHashSet<NodeId> {
    Flow::run(module, writes, false)
}

/// The accesses that no `workgroup_barrier` parts from an earlier one of this kind.
pub(super) fn in_phase_with(module: &Module, kind: fn(&Op) -> bool) -> FxHashSet<NodeId> {
    Flow::run(module, kind, true)
}

/// Whether a second launch gives the same results, apart from the rounding of sums, and shows
/// nothing. What an atomic finds depends on the order of invocations.
pub fn is_repeatable(module: &Module) -> bool {
    let mut finds = false;
    let is_atomic = |id: NodeId| matches!(module[id].op, Op::Atomic { .. });
    for node in &module.nodes {
        node.op.for_each_operand(|id| finds |= is_atomic(id));
        finds |= node.op.blocks().filter_map(|block| block.result).any(is_atomic);
        finds |= matches!(
            node.op,
            Op::Atomic { op: AtomicOp::Store | AtomicOp::Swap | AtomicOp::CompareAndSwap, .. }
        );
    }
    !finds
        && module.messages.iter().all(|site| site.is_failure)
        && module.arguments.iter().all(|it| !matches!(it.ty, Type::Texture(_)))
}

struct Flow<'m> {
    module: &'m Module,
    kind: fn(&Op) -> bool,
    by_phase: bool,
    /// What reaches the start of each loop's body. It is kept, so nested loops settle together.
    heads: FxHashMap<NodeId, Roots>,
    found: FxHashSet<NodeId>,
}

impl<'m> Flow<'m> {
    fn run(module: &'m Module, kind: fn(&Op) -> bool, by_phase: bool) -> FxHashSet<NodeId> {
        let (heads, found) = Default::default();
        let mut flow = Self { module, kind, by_phase, heads, found };
        flow.block(&module.body, Roots::default());
        flow.found
    }

    fn block(&mut self, block: &Block, mut reaching: Roots) -> Roots {
        for &id in &block.nodes {
            match &self.module[id].op {
                Op::If { then, otherwise, .. } => {
                    let first = self.block(then, reaching.clone());
                    // The invocations that take the two arms run at the same time.
                    reaching.extend(first.iter().filter(|_| self.by_phase));
                    reaching = self.block(otherwise, reaching);
                    reaching.extend(first);
                }
                Op::For { body, .. } | Op::Loop { body, .. } => {
                    reaching.extend(self.heads.get(&id).into_iter().flatten());
                    let mut count = usize::MAX;
                    while std::mem::replace(&mut count, reaching.len()) != reaching.len() {
                        reaching.extend(self.block(body, reaching.clone()));
                    }
                    self.heads.insert(id, reaching.clone());
                }
                Op::Barrier(Barrier::Workgroup) if self.by_phase => reaching.clear(),
                op if let Some(root @ (Root::Buffer(_) | Root::Shared(_))) = accessed(op) => {
                    self.found.extend(reaching.contains(&root).then_some(id));
                    reaching.extend((self.kind)(op).then_some(root));
                }
                _ => {}
            }
        }
        reaching
    }
}
