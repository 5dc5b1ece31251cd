//! Finds the `min`s and `max`es that a driver cannot merge into a saturation.
//!
//! NVIDIA's makes one instruction of `max(min(x, 1.0), 0.0)`, which gives 0 for a NaN where Rust
//! gives 1. It must see the 1 as a constant, but it may find constants that the optimiser did not.

use rustc_hash::{FxHashMap, FxHashSet};
use wgweave_ir::{Intrinsic, Method, Module, NodeId, Op, Root, ScalarType};

/// Each round follows values once more around the loops.
const MAX_ROUNDS: usize = 4;

/// The worst that a driver could find a value, or a part of it, to be.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Guess {
    #[default]
    NoConstant,
    OtherConstant,
    /// 1 or -1
    Unit,
}

struct Guesses<'m> {
    module: &'m Module,
    nodes: Vec<Guess>,
    /// What each root may have been given.
    roots: FxHashMap<Root, Guess>,
    has_changed: bool,
}

pub(super) fn never_saturating(module: &Module) -> FxHashSet<NodeId> {
    let mut found = FxHashSet::default();
    let is_bound = |op: &Op| matches!(op, Op::Method(Method::min | Method::max, _));
    if !module.any(is_bound) {
        return found;
    }
    let nodes = vec![Guess::NoConstant; module.nodes.len()];
    let mut guesses = Guesses { module, nodes, roots: FxHashMap::default(), has_changed: true };
    for _ in 0..MAX_ROUNDS {
        if std::mem::take(&mut guesses.has_changed) {
            module.bodies().for_each(|body| guesses.block(&body.nodes));
        }
    }
    for body in module.bodies().filter(|_| !guesses.has_changed) {
        module.walk(body, &mut |id, op| {
            let mut is_safe = is_bound(op) && module[id].ty.innermost() == Some(ScalarType::F32);
            op.for_each_operand(|operand| is_safe &= guesses.of(operand) != Guess::Unit);
            found.extend(is_safe.then_some(id));
        });
    }
    found
}

impl Guesses<'_> {
    fn of(&self, id: NodeId) -> Guess {
        match (self.module[id].known, &self.module[id].op) {
            (Some(known), _) if known.float().map(f64::abs) == Some(1.0) => Guess::Unit,
            (Some(_), _) | (_, Op::Zero) => Guess::OtherConstant,
            // A driver may unroll the loop, or inline the function.
            (_, Op::Bound) => Guess::Unit,
            _ => self.nodes[id.index()],
        }
    }

    fn block(&mut self, nodes: &[NodeId]) {
        for &id in nodes {
            let op = &self.module[id].op;
            op.blocks().for_each(|block| self.block(&block.nodes));
            match *op {
                Op::Variable(first) => self.give(Root::Variable(id), self.of(first)),
                Op::Store { ref place, op: None, value } => self.give(place.root, self.of(value)),
                Op::Store { ref place, .. } => self.give(place.root, Guess::Unit),
                _ => self.nodes[id.index()] = self.result(op),
            }
            op.for_each_operand(|operand| {
                if let Op::Address(variable) = self.module[operand].op {
                    self.give(Root::Variable(variable), Guess::Unit);
                }
            });
        }
    }

    fn give(&mut self, root: Root, guess: Guess) {
        let old = self.roots.entry(root).or_default();
        self.has_changed |= guess > *old;
        *old = guess.max(*old);
    }

    fn result(&self, op: &Op) -> Guess {
        let (mut least, mut most) = (Guess::Unit, Guess::NoConstant);
        op.for_each_operand(|id| (least, most) = (least.min(self.of(id)), most.max(self.of(id))));
        let computed = if least == Guess::NoConstant { least } else { Guess::Unit };
        match op {
            Op::Load(place) => match place.root {
                Root::Table(_) => computed,
                Root::Variable(id) if self.module[id].op == Op::Pointer => Guess::Unit,
                root => self.roots.get(&root).copied().unwrap_or_default(),
            },
            Op::Copy(_) | Op::Compose(_) | Op::Repeat(_) => most,
            Op::Element { base, .. } => self.of(*base),
            Op::Intrinsic(Intrinsic::Select, values) => self.of(values[0]).max(self.of(values[1])),
            Op::If { .. } => {
                let results = op.blocks().filter_map(|arm| Some(self.of(arm.result?)));
                results.max().unwrap_or_default()
            }
            Op::Method(Method::min | Method::max, _) => computed.min(most),
            Op::Call { .. } => Guess::Unit,
            _ => computed,
        }
    }
}
