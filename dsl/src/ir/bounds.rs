//! What a kernel's own comparisons with `len()` prove about its buffer accesses.
//!
//! Both analyses are conservative: missing a proof costs a comparison or a clear, never a value.

use super::{BinaryOp, Block, Builtin, Literal, Module, NodeId, Op, Root, UnaryOp};

/// An index, in a form that is equal for equal values.
#[derive(Clone, Copy, PartialEq)]
enum Index {
    GlobalX,
    Node(NodeId),
}

/// `index < buffer.len()`
#[derive(Clone, Copy, PartialEq)]
struct Below {
    index: Index,
    buffer: usize,
}

/// Marks the buffer writes and atomics whose index may be out of range.
///
/// Some drivers clamp such an index, which would change the last element, so the printer guards
/// these accesses.
pub(crate) fn unproved_writes(module: &Module) -> Vec<bool> {
    let mut unproved = vec![false; module.nodes.len()];
    for body in module.bodies() {
        mark_unproved(module, body, &mut Vec::new(), &mut unproved);
    }
    unproved
}

fn mark_unproved(module: &Module, block: &Block, known: &mut Vec<Below>, unproved: &mut [bool]) {
    for &id in &block.nodes {
        let outer = known.len();
        match &module[id].op {
            Op::Store { place, .. } | Op::Atomic { place, .. } => {
                if let (Root::Buffer(buffer), [index, ..]) = (place.root, &place.indices[..]) {
                    let index = as_index(module, *index);
                    unproved[id.index()] = !known.contains(&Below { index, buffer });
                }
            }
            Op::If { condition, then, otherwise } => {
                for (arm, outcome) in [(then, true), (otherwise, false)] {
                    implied_by(module, *condition, outcome, known);
                    mark_unproved(module, arm, known, unproved);
                    known.truncate(outer);
                }
                if then.diverges || otherwise.diverges {
                    implied_by(module, *condition, otherwise.diverges, known);
                }
            }
            op => {
                if let Op::For { range, .. } = op
                    && !range.inclusive
                {
                    known.extend(below(module, range.counter, range.end));
                }
                op.blocks().for_each(|inner| mark_unproved(module, inner, known, unproved));
                known.truncate(outer);
            }
        }
    }
}

/// For each argument: `Some(limits)` if the kernel never reads the buffer and writes element `i`
/// whenever `i` is an invocation's `global_id().x` and below the length of every buffer in
/// `limits`. A launch that covers such a buffer needs neither zeros nor valid data in it.
pub(crate) fn overwritten_buffers(module: &Module) -> Vec<Option<Vec<usize>>> {
    let mut overwritten = vec![None; module.arguments.len()];
    find_overwrites(module, &module.body, &mut Vec::new(), &mut overwritten);
    for node in &module.nodes {
        if let Some(Root::Buffer(buffer)) = node.op.place().map(|place| place.root)
            && !matches!(node.op, Op::Store { op: None, .. })
        {
            overwritten[buffer] = None;
        }
    }
    overwritten
}

/// Follows the one path taken by invocations within `limits`; false once that is no longer known.
fn find_overwrites(
    module: &Module,
    block: &Block,
    limits: &mut Vec<usize>,
    overwritten: &mut [Option<Vec<usize>>],
) -> bool {
    for &id in &block.nodes {
        let op = &module[id].op;
        if let Op::Store { place, .. } = op
            && let (Root::Buffer(buffer), [index]) = (place.root, &place.indices[..])
            && as_index(module, *index) == Index::GlobalX
        {
            overwritten[buffer].get_or_insert_with(|| limits.clone());
        }
        let (outer, may_return) = (limits.len(), may_return(module, id));
        match guarded_arm(module, op) {
            Some((arm, guards)) => {
                limits.extend(guards.iter().map(|guard| guard.buffer));
                if !find_overwrites(module, arm, limits, overwritten) {
                    return false;
                }
                if !may_return {
                    limits.truncate(outer);
                }
            }
            None if may_return => return false,
            None => {}
        }
    }
    true
}

/// The arm of an `if` that runs exactly when `global_id().x` is below some lengths.
fn guarded_arm<'m>(module: &Module, op: &'m Op) -> Option<(&'m Block, Vec<Below>)> {
    let Op::If { condition, then, otherwise } = op else { return None };
    [(then, true), (otherwise, false)].into_iter().find_map(|(arm, outcome)| {
        let mut guards = Vec::new();
        let exact = implied_by(module, *condition, outcome, &mut guards);
        (exact && guards.iter().all(|guard| guard.index == Index::GlobalX)).then_some((arm, guards))
    })
}

fn may_return(module: &Module, id: NodeId) -> bool {
    let op = &module[id].op;
    matches!(op, Op::Return(_) | Op::Abort)
        || op.blocks().flat_map(|block| &block.nodes).any(|&inner| may_return(module, inner))
}

/// Adds what holds when `condition == outcome`. True if those facts also imply that outcome.
fn implied_by(module: &Module, condition: NodeId, outcome: bool, known: &mut Vec<Below>) -> bool {
    let fact = match (&module[module.origin(condition)].op, outcome) {
        (Op::Binary(BinaryOp::Lt, index, len) | Op::Binary(BinaryOp::Gt, len, index), true)
        | (Op::Binary(BinaryOp::Ge, index, len) | Op::Binary(BinaryOp::Le, len, index), false) => {
            below(module, *index, *len)
        }
        (Op::Unary(UnaryOp::Not, inner), _) => return implied_by(module, *inner, !outcome, known),
        (Op::Binary(BinaryOp::BitAnd, a, b), true) | (Op::Binary(BinaryOp::BitOr, a, b), false) => {
            return implied_by(module, *a, outcome, known) & implied_by(module, *b, outcome, known);
        }
        // A true `a && b`, or a false `a || b`.
        (Op::If { condition, then, otherwise }, _) => {
            let (right, shortcut) = if outcome { (then, otherwise) } else { (otherwise, then) };
            let shortcut = shortcut.result.and_then(|id| module.constant(id));
            return right.result.is_some_and(|right| {
                shortcut == Some(Literal::Bool(!outcome))
                    && implied_by(module, *condition, outcome, known)
                        & implied_by(module, right, outcome, known)
            });
        }
        _ => None,
    };
    known.extend(fact);
    fact.is_some()
}

fn below(module: &Module, index: NodeId, len: NodeId) -> Option<Below> {
    match module[module.origin(len)].op {
        Op::Length(buffer) => Some(Below { index: as_index(module, index), buffer }),
        _ => None,
    }
}

fn as_index(module: &Module, id: NodeId) -> Index {
    let id = module.origin(id);
    match module[id].op {
        Op::Element { base, index }
            if matches!(module[module.origin(base)].op, Op::Builtin(Builtin::GlobalId))
                && module.constant(index) == Some(Literal::Usize(0)) =>
        {
            Index::GlobalX
        }
        _ => Index::Node(id),
    }
}
