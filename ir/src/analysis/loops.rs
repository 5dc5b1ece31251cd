//! How the variables of a loop move, and whether it ends.
//!
//! A `for` always ends. Any other loop does if each of its iterations moves one integer variable in
//! the same direction, and provably without wrapping.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Interval, Ranges, Writes, walk_with_ranges};
use crate::{BinaryOp, Label, Module, NodeId, Op, Root, ScalarType};

/// How far back from a loop to look for the first value of its variable.
const MAX_LOOKED_BACK: usize = 64;

/// A variable that every whole iteration of a loop sets once, to `current op amount`.
#[derive(Clone, Copy)]
pub(crate) struct Induction {
    pub variable: NodeId,
    pub store: NodeId,
    /// Reads it before the iteration has set it.
    pub current: NodeId,
    /// The value that is stored.
    pub next: NodeId,
    pub op: BinaryOp,
    pub amount: NodeId,
}

/// Those of a `while` or a `loop`, as `simplify` leaves it.
pub(crate) fn inductions(module: &Module, id: NodeId) -> Vec<Induction> {
    let (op, writes) = (&module[id].op, Writes::inside(module, id));
    let (mut loads, mut own_variables, mut found) =
        (FxHashSet::default(), FxHashSet::default(), Vec::new());
    for &node in op.blocks().flat_map(|block| &block.nodes) {
        match module[node].op {
            Op::Variable(_) => _ = own_variables.insert(node),
            Op::Load(_) => _ = loads.insert(node),
            Op::Store { ref place, op: None, value: next }
                if let Some(variable) = module.own_variable(place.root)
                    && let Op::Binary(op, a, b) = module[next].op
                    && module[variable].ty.scalar().is_some_and(ScalarType::is_integer)
                    && writes.count(place.root) == 1
                    && !own_variables.contains(&variable) =>
            {
                let reads_it = |id: NodeId| {
                    loads.contains(&id)
                        && module[id].op.place().is_some_and(|it| it.root == place.root)
                };
                let orders = [Some((a, b)), op.commutes().then_some((b, a))];
                let order = orders.into_iter().flatten().find(|&(current, _)| reads_it(current));
                found.extend(order.map(|(current, amount)| Induction {
                    variable,
                    store: node,
                    current,
                    next,
                    op,
                    amount,
                }));
            }
            // An iteration can skip what follows this.
            ref inner if continues(module, inner, op.label()) => break,
            _ => {}
        }
    }
    found
}

fn continues(module: &Module, op: &Op, label: Option<Label>) -> bool {
    let test = |op: &Op| matches!(op, Op::Continue(target) if Some(*target) == label);
    test(op) || op.blocks().any(|block| module.any_in(block, &test))
}

/// What a variable holds after these nodes, if one of the last few shows it.
pub(crate) fn value_after(module: &Module, nodes: &[NodeId], variable: NodeId) -> Option<NodeId> {
    let root = Root::Variable(variable);
    for &id in nodes.iter().rev().take(MAX_LOOKED_BACK) {
        match module[id].op {
            Op::Variable(first) if id == variable => return Some(first),
            Op::Store { ref place, op: None, value } if place.root == root => return Some(value),
            Op::Store { ref place, .. } if place.root == root => return None,
            Op::Call { .. } => return None,
            ref op if op.blocks().next().is_some() => return None,
            _ => {}
        }
    }
    None
}

/// For each `while` and `loop`, the inductions that prove that it ends. One that may not has none.
pub(crate) fn proofs(module: &Module) -> FxHashMap<NodeId, Vec<Induction>> {
    let (mut proofs, mut by_store) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::default());
    if !module.any(is_open_ended) {
        return proofs;
    }
    walk_with_ranges(module, &mut |id, before, ranges| {
        if is_open_ended(&module[id].op) {
            proofs.insert(id, Vec::new());
            for induction in inductions(module, id) {
                let first = value_after(module, before, induction.variable);
                let starts_positive = first.is_some_and(|it| ranges.interval(module, it).min > 0);
                by_store.insert(induction.store, (id, induction, starts_positive));
            }
        } else if let Some((owner, induction, starts_positive)) = by_store.remove(&id)
            && always_advances(module, ranges, induction, starts_positive)
        {
            proofs.entry(owner).or_default().push(induction);
        }
    });
    proofs
}

fn is_open_ended(op: &Op) -> bool {
    matches!(op, Op::While { .. } | Op::Loop { .. })
}

/// `ranges` are those at the store.
fn always_advances(
    module: &Module,
    ranges: &Ranges,
    induction: Induction,
    starts_positive: bool,
) -> bool {
    use BinaryOp::*;
    let Induction { current, op, amount, .. } = induction;
    let Some(ty) = module[current].ty.scalar() else { return false };
    let (value, by) = (ranges.interval(module, current), ranges.interval(module, amount));
    let stays_in_type = |value: Interval| value.unwrapped(op, by).is_some_and(|next| next.fits(ty));
    let least = if op.is_shift() { 1 } else { 2 };
    match op {
        Add | Sub => (by.min > 0 || by.max < 0) && stays_in_type(value),
        Div | Shr => value.min > 0 && by.min >= least && (op == Div || by.max < ty.bits().into()),
        // What starts above zero and only grows stays above it.
        Mul | Shl => {
            starts_positive && by.min >= least && stays_in_type(value.within(1, value.max))
        }
        // `x & (x - 1)` clears a bit.
        BitAnd => {
            let less_one = |op, one| {
                matches!((op, module.known_integer(one)), (Sub, Some(1)) | (Add, Some(-1)))
            };
            value.min > 0
                && matches!(module[amount].op, Op::Binary(op, x, one) if x == current && less_one(op, one))
        }
        Rem | BitOr | BitXor | Eq | Ne | Lt | Le | Gt | Ge => false,
    }
}
