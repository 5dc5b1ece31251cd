//! Finds the `min`s and `max`es that a driver cannot merge into a saturation.
//!
//! NVIDIA's makes one instruction of `max(min(x, 1.0), 0.0)`, which gives 0 for a NaN where Rust
//! gives 1. It must see the 1 as a constant, but it may find constants that the optimiser did not.
//! It also drops an earlier bound that a saturation makes needless for all but a NaN.

use rustc_hash::{FxHashMap, FxHashSet};
use wgweave_ir::{Intrinsic, Method, Module, NodeId, Op, Root, ScalarType, Type};

/// Each round follows values once more around the loops.
const MAX_ROUNDS: usize = 4;

/// The worst that a driver could find a number to be.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Guess {
    #[default]
    NoConstant,
    OtherConstant,
    /// 1 or -1
    Unit,
}

/// A guess for each component of a vector. A scalar fills them all, and a short vector repeats its
/// last. An array or a struct has the worst of its parts'.
#[derive(Clone, Copy, Default, PartialEq)]
struct Components([Guess; 4]);

impl Components {
    const UNIT: Self = Self([Guess::Unit; 4]);

    fn zip(self, other: Self, merge: fn(Guess, Guess) -> Guess) -> Self {
        Self(std::array::from_fn(|at| merge(self.0[at], other.0[at])))
    }

    /// The same in every component.
    fn mixed(self, merge: fn(Guess, Guess) -> Guess) -> Self {
        Self([self.0.into_iter().fold(self.0[0], merge); 4])
    }

    /// What is computed from constants can be any constant.
    fn computed(self) -> Self {
        Self(self.0.map(|it| if it == Guess::NoConstant { it } else { Guess::Unit }))
    }
}

struct Guesses<'m> {
    module: &'m Module,
    nodes: Vec<Components>,
    /// What each root may have been given.
    roots: FxHashMap<Root, Components>,
    has_changed: bool,
}

pub(super) fn never_saturating(module: &Module) -> FxHashSet<NodeId> {
    let mut found = FxHashSet::default();
    let is_bound = |op: &Op| matches!(op, Op::Method(Method::min | Method::max, _));
    if !module.any(is_bound) {
        return found;
    }
    let nodes = vec![Components::default(); module.nodes.len()];
    let mut guesses = Guesses { module, nodes, roots: FxHashMap::default(), has_changed: true };
    for _ in 0..MAX_ROUNDS {
        if std::mem::take(&mut guesses.has_changed) {
            module.bodies().for_each(|body| guesses.block(&body.nodes));
        }
    }
    let (mut saturated, mut stored) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
    for body in module.bodies() {
        module.walk(body, &mut |id, op| {
            let may_be_unit = |id: &NodeId| guesses.has_changed || guesses.may_be_unit(*id);
            match *op {
                Op::Variable(value) => stored.entry(Root::Variable(id)).or_default().push(value),
                Op::Store { ref place, op: None, value } => {
                    stored.entry(place.root).or_default().push(value)
                }
                Op::Method(Method::clamp, ref operands)
                    if operands[1..].iter().any(may_be_unit) =>
                {
                    saturated.push(id)
                }
                Op::Intrinsic(Intrinsic::Pack(_), ref operands) => saturated.extend(operands),
                _ => {}
            }
            if !is_bound(op) || module[id].ty.innermost() != Some(ScalarType::F32) {
                return;
            }
            // With another constant for one operand, a 1 for the second leaves nothing to merge.
            let (mut may_have_unit, mut has_other_constant) = (guesses.has_changed, false);
            op.for_each_operand(|operand| {
                let may_be_unit = guesses.may_be_unit(operand);
                may_have_unit |= may_be_unit;
                has_other_constant |= module[operand].known.is_some() && !may_be_unit;
            });
            match has_other_constant || !may_have_unit {
                true => _ = found.insert(id),
                false => saturated.push(id),
            }
        });
    }
    for id in sources(module, saturated, stored) {
        // A bound of zero gives for a NaN what a saturation gives.
        module[id].op.for_each_operand(|operand| {
            if module.known_float_zero(operand).is_none()
                && guesses.of(operand) != Components::default()
            {
                found.remove(&id);
            }
        });
    }
    found
}

/// These values, and all that reach them without arithmetic. `stored` is what each root is given.
fn sources(
    module: &Module,
    mut values: Vec<NodeId>,
    mut stored: FxHashMap<Root, Vec<NodeId>>,
) -> FxHashSet<NodeId> {
    let mut seen = FxHashSet::default();
    while let Some(id) = values.pop() {
        match &module[id].op {
            _ if !seen.insert(id) => {}
            Op::Load(place) => values.extend(stored.remove(&place.root).unwrap_or_default()),
            op @ Op::If { .. } => values.extend(op.blocks().filter_map(|arm| arm.result)),
            op @ (Op::Copy(_)
            | Op::Unary(..)
            | Op::Compose(_)
            | Op::Repeat(_)
            | Op::Element { .. }
            | Op::Intrinsic(Intrinsic::Select, _)
            | Op::Method(Method::min | Method::max | Method::clamp | Method::abs, _)) => {
                op.for_each_operand(|operand| values.push(operand));
            }
            _ => {}
        }
    }
    seen
}

impl Guesses<'_> {
    fn may_be_unit(&self, id: NodeId) -> bool {
        self.of(id).0.contains(&Guess::Unit)
    }

    fn of(&self, id: NodeId) -> Components {
        let node = &self.module[id];
        match (node.known, &node.op) {
            (Some(known), _) if known.float().map(f64::abs) == Some(1.0) => Components::UNIT,
            (Some(_), _) | (_, Op::Zero) => Components([Guess::OtherConstant; 4]),
            // A driver may unroll the loop, or inline the function.
            (_, Op::Bound) => Components::UNIT,
            _ if node.ty.scalar().is_some() => self.nodes[id.index()].mixed(Guess::max),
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
                Op::Store { ref place, .. } => self.give(place.root, Components::UNIT),
                _ => self.nodes[id.index()] = self.result(op, &self.module[id].ty),
            }
            op.for_each_operand(|operand| {
                if let Op::Address(variable) = self.module[operand].op {
                    self.give(Root::Variable(variable), Components::UNIT);
                }
            });
        }
    }

    fn give(&mut self, root: Root, given: Components) {
        let old = self.roots.entry(root).or_default();
        let new = old.zip(given, Guess::max);
        self.has_changed |= std::mem::replace(old, new) != new;
    }

    fn result(&self, op: &Op, ty: &Type) -> Components {
        use Intrinsic::*;
        let module = self.module;
        let (mut least, mut most) = (Components::UNIT, Components::default());
        let (mut from_any_part, mut has_matrix) = (Components::UNIT, false);
        op.for_each_operand(|id| {
            (least, most) = (least.zip(self.of(id), Guess::min), most.zip(self.of(id), Guess::max));
            from_any_part = from_any_part.zip(self.of(id).mixed(Guess::max), Guess::min);
            has_matrix |= matches!(module[id].ty, Type::Matrix(..));
        });
        match op {
            Op::Load(place) => match place.root {
                Root::Table(_) => least.computed(),
                Root::Variable(id) if module[id].op == Op::Pointer => Components::UNIT,
                root => self.roots.get(&root).copied().unwrap_or_default(),
            },
            Op::Compose(parts) if matches!(ty, Type::Vector(..)) => {
                Components(std::array::from_fn(|at| self.of(parts[at.min(parts.len() - 1)]).0[0]))
            }
            Op::Copy(_) | Op::Compose(_) | Op::Repeat(_) => most,
            &Op::Element { base, index } => match (&module[base].ty, module.known_integer(index)) {
                (Type::Vector(..), Some(at @ 0..4)) => {
                    Components([self.of(base).0[at as usize]; 4])
                }
                _ => self.of(base),
            },
            Op::Intrinsic(Select, values) => self.of(values[0]).zip(self.of(values[1]), Guess::max),
            Op::Intrinsic(Dot | Length | Distance | Normalize, _) => {
                least.mixed(Guess::min).computed()
            }
            Op::If { .. } => {
                let results = op.blocks().filter_map(|arm| Some(self.of(arm.result?)));
                results.fold(Components::default(), |all, it| all.zip(it, Guess::max))
            }
            Op::Method(Method::min | Method::max, _) => least.computed().zip(most, Guess::min),
            Op::Unary(..) | Op::Binary(..) | Op::Cast(_) if !has_matrix => least.computed(),
            Op::Method(..) => least.computed(),
            Op::Call { .. } => Components::UNIT,
            _ => from_any_part.computed(),
        }
    }
}
