//! What a kernel's own comparisons with `len()` prove about its buffer accesses.
//!
//! Both analyses are conservative: missing a proof costs a comparison or a clear, never a value.
//! They look only at comparisons, and not at `Ranges`, because the first decides
//! the WGSL that users snapshot, which must not change when the optimiser learns more.

use rustc_hash::FxHashSet;

use super::conditions::for_each_implied;
use crate::{BinaryOp, Block, Builtin, Literal, Module, NodeId, Op, Root};

/// An index, in a form that is equal for equal values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Index {
    GlobalX,
    Node(NodeId),
}

/// `index < buffer.len()`
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Below {
    index: Index,
    buffer: usize,
}

/// The buffer writes and atomics whose index is in range.
pub fn proved_writes(module: &Module) -> Vec<NodeId> {
    let (mut known, mut proved) = Default::default();
    module.bodies().for_each(|body| find_proved(module, body, Vec::new(), &mut known, &mut proved));
    proved
}

/// `facts` hold inside the block, beside those that are `known`.
fn find_proved(
    module: &Module,
    block: &Block,
    mut facts: Vec<Below>,
    known: &mut FxHashSet<Below>,
    proved: &mut Vec<NodeId>,
) {
    facts.retain(|&fact| known.insert(fact));
    for &id in &block.nodes {
        match &module[id].op {
            Op::Store { place, .. } | Op::Atomic { place, .. } => {
                if let (Root::Buffer(buffer), [index, ..]) = (place.root, &place.indices[..])
                    && known.contains(&Below { index: as_index(module, *index), buffer })
                {
                    proved.push(id);
                }
            }
            Op::If { condition, then, otherwise } => {
                for (arm, outcome) in [(then, true), (otherwise, false)] {
                    if !arm.nodes.is_empty() {
                        find_proved(
                            module,
                            arm,
                            implied(module, *condition, outcome).0,
                            known,
                            proved,
                        );
                    }
                }
                if then.diverges || otherwise.diverges {
                    let (after, _) = implied(module, *condition, otherwise.diverges);
                    facts.extend(after.into_iter().filter(|&fact| known.insert(fact)));
                }
            }
            Op::For { range, body, .. } => {
                let inside = below(module, range.counter, range.end).filter(|_| !range.inclusive);
                find_proved(module, body, Vec::from_iter(inside), known, proved);
            }
            op => {
                op.blocks().for_each(|inner| find_proved(module, inner, Vec::new(), known, proved))
            }
        }
    }
    facts.iter().for_each(|fact| _ = known.remove(fact));
}

/// For each argument: `Some(limits)` if the kernel never reads the buffer and writes element `i`
/// whenever `i` is an invocation's `global_id().x` and below the length of every buffer in
/// `limits`. A launch that covers such a buffer needs neither zeros nor valid data in it.
pub fn overwritten_buffers(module: &Module) -> Vec<Option<Vec<usize>>> {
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
        let returns = |op: &Op| matches!(op, Op::Return(_) | Op::Abort);
        let may_return = returns(op) || op.blocks().any(|inner| module.any_in(inner, &returns));
        let outer = limits.len();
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
        let (guards, is_exact) = implied(module, *condition, outcome);
        (is_exact && guards.iter().all(|it| it.index == Index::GlobalX)).then_some((arm, guards))
    })
}

/// What holds when `condition == outcome`, and whether those facts also imply that outcome.
fn implied(module: &Module, condition: NodeId, outcome: bool) -> (Vec<Below>, bool) {
    use BinaryOp::{Ge, Gt, Le, Lt};
    let (mut facts, mut tests) = (Vec::new(), 0);
    let is_whole = for_each_implied(module, condition, outcome, |test, outcome| {
        tests += 1;
        if let (&Op::Binary(Lt, index, len) | &Op::Binary(Gt, len, index), true)
        | (&Op::Binary(Ge, index, len) | &Op::Binary(Le, len, index), false) =
            (&module[test].op, outcome)
        {
            facts.extend(below(module, index, len));
        }
    });
    let is_exact = is_whole && facts.len() == tests;
    (facts, is_exact)
}

fn below(module: &Module, index: NodeId, len: NodeId) -> Option<Below> {
    let Op::Length(buffer) = module[module.origin(len)].op else { return None };
    Some(Below { index: as_index(module, index), buffer })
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
