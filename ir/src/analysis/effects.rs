//! What a node reads and writes, and so where it can move.

use rustc_hash::FxHashMap;

use crate::{BinaryOp, Block, Module, NodeId, Op, Root, Stage, TextureOp, Type};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    #[default]
    None,
    /// Reads something that can change.
    Reads,
    /// Writes, jumps or loops.
    Acts,
}

/// That of an operation itself, apart from its blocks. A call may do anything.
pub(crate) fn own_effect(module: &Module, op: &Op) -> Effect {
    use Op::*;
    match op {
        Load(place) if !module.is_read_only(place.root) => Effect::Reads,
        Store { .. } | Atomic { .. } | Report { .. } | Call { .. } => Effect::Acts,
        Texture { op: TextureOp::Store | TextureOp::Read, .. } => Effect::Acts,
        // These look at the neighbouring pixels, so they must not move into a branch.
        Fragment(..) => Effect::Acts,
        Texture { op: TextureOp::Sample(_), .. } if module.stage() == Stage::Fragment => {
            Effect::Acts
        }
        Barrier(_) | Subgroup(..) | CooperativeAccess(_) | CooperativeMulAdd(_) => Effect::Acts,
        Break(_) | Continue(_) | Return(_) | Abort => Effect::Acts,
        For { .. } | While { .. } | Loop { .. } => Effect::Acts,
        Constant(_) | Zero | Parameter { .. } | Length(_) | Builtin(_) => Effect::None,
        Bound | Pointer | Address(_) | Variable(_) | Load(_) | Texture { .. } => Effect::None,
        Copy(_) | Unary(..) | Binary(..) | Cast(_) | Method(..) | Intrinsic(..) => Effect::None,
        Compose(_) | Repeat(_) | Element { .. } | Check(..) | If { .. } | Block { .. } => {
            Effect::None
        }
    }
}

/// The effect of each node, with those of its blocks and of the function that it calls.
pub struct Effects(Vec<Effect>);

impl Effects {
    pub fn new(module: &Module) -> Self {
        let (mut effects, mut of_calls) =
            (Self(vec![Effect::None; module.nodes.len()]), Vec::new());
        for body in module.bodies() {
            let (_, outward) = effects.add_block(module, body, &of_calls);
            of_calls.push(outward);
        }
        effects
    }

    pub fn of(&self, id: NodeId) -> Effect {
        self.0[id.index()]
    }

    /// Gives the block's effect, and the part of it that the caller of its function can see.
    fn add_block(
        &mut self,
        module: &Module,
        block: &Block,
        of_calls: &[Effect],
    ) -> (Effect, Effect) {
        let (mut all, mut outward) = Default::default();
        for &id in &block.nodes {
            let op = &module[id].op;
            let mut effect = match op {
                Op::Call { function, .. } => of_calls[*function],
                _ => own_effect(module, op),
            };
            let is_local = op.is_jump()
                || op.is_loop()
                || matches!(op, Op::Abort)
                || op.place().is_some_and(|place| module.own_variable(place.root).is_some());
            if !is_local {
                outward = effect.max(outward);
            }
            for inner in op.blocks() {
                let (inner, seen) = self.add_block(module, inner, of_calls);
                (effect, outward) = (effect.max(inner), seen.max(outward));
            }
            self.0[id.index()] = effect;
            all = effect.max(all);
        }
        (all, outward)
    }
}

/// It only computes a value, and can do so where the kernel as written would not have.
///
/// A read of a buffer is not among these, since a kernel without bounds checks may only make the
/// reads that it was written with.
pub(crate) fn is_speculable(module: &Module, id: NodeId) -> bool {
    let is_masked = |count: NodeId| {
        module[count].known.is_some()
            || matches!(module[count].op, Op::Binary(BinaryOp::BitAnd, ..))
    };
    let is_pure = match module[id].op {
        // A condition around it may be all that keeps the count in range.
        Op::Binary(op, _, count) => !op.is_shift() || is_masked(count),
        Op::Element { index, .. } => module[index].known.is_some(),
        Op::Copy(_) | Op::Unary(..) | Op::Cast(_) | Op::Method(..) | Op::Intrinsic(..) => true,
        Op::Compose(_) | Op::Repeat(_) => true,
        _ => false,
    };
    is_pure && !matches!(module[id].ty, Type::Cooperative(_))
}

/// What some code may change.
#[derive(Default)]
pub(crate) struct Writes {
    /// How many nodes may write each root.
    counts: FxHashMap<Root, usize>,
    /// It may let the writes of other invocations show, or call a function that writes.
    pub synchronises: bool,
}

impl Writes {
    /// Those of the blocks of a node.
    pub fn inside(module: &Module, id: NodeId) -> Self {
        Self::of(module, module[id].op.blocks())
    }

    pub fn of<'m>(module: &Module, blocks: impl Iterator<Item = &'m Block>) -> Self {
        let mut writes = Self::default();
        blocks.for_each(|block| module.walk(block, &mut |_, op| writes.add(module, op)));
        writes
    }

    pub fn add(&mut self, module: &Module, op: &Op) {
        let mut note = |root| *self.counts.entry(root).or_default() += 1;
        match op {
            Op::Store { place, .. } => note(place.root),
            Op::Call { arguments, .. } => {
                for &argument in arguments {
                    if let Op::Address(variable) = module[argument].op {
                        note(Root::Variable(variable));
                    }
                }
            }
            _ => {}
        }
        self.synchronises |=
            op.is_collective() || matches!(op, Op::Atomic { .. } | Op::Call { .. });
    }

    pub fn count(&self, root: Root) -> usize {
        self.counts.get(&root).copied().unwrap_or(0)
    }

    pub fn roots(&self) -> impl Iterator<Item = Root> {
        self.counts.keys().copied()
    }

    pub fn may_change(&self, module: &Module, root: Root) -> bool {
        let is_shared = matches!(root, Root::Buffer(_) | Root::Shared(_));
        self.count(root) > 0 || (self.synchronises && is_shared && !module.is_read_only(root))
    }
}
