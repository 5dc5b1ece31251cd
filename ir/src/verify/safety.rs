//! What the runtime's `unsafe` blocks rely on. This is checked in every build, on the module that
//! is about to be printed, and from its nodes alone.

use rustc_hash::FxHashMap;

use super::Violation;
use crate::analysis::loops::proofs;
use crate::analysis::matrices::{is_within, matrix_of};
use crate::analysis::{
    Ranges, are_indices_plain, for_each_implied, unproved_indices, walk_with_ranges,
};
use crate::{BinaryOp, Literal, MatrixAccess, Method, Module, NodeId, Op, ScalarType};

use BinaryOp::*;

/// Checks that every cooperative load and store is in range and aligned, and, if `is_guarded`, that
/// every loop ends and that every index outside a buffer is in range.
pub fn verify_safety(module: &Module, is_guarded: bool) -> Result<(), Violation> {
    let broken = |rule, id: NodeId| Violation { rule, span: module[id].span };
    if is_guarded
        && let Some((&id, _)) = proofs(module).iter().find(|(_, proofs)| proofs.is_empty())
    {
        return Err(broken("a loop is not proved to end", id));
    }
    let checks_indices = is_guarded && !are_indices_plain(module);
    if !checks_indices && !module.any(|op| matches!(op, Op::CooperativeAccess(_))) {
        return Ok(());
    }
    let (mut conditions, mut verdict) = (FxHashMap::default(), Ok(()));
    walk_with_ranges(module, &mut |id, _, ranges| match &module[id].op {
        Op::If { condition, then, .. } => {
            conditions.extend(then.nodes.first().map(|&first| (first, *condition)))
        }
        Op::CooperativeAccess(access)
            if !is_clamped(module, id, access, conditions.get(&id).copied(), ranges) =>
        {
            verdict = Err(broken("a cooperative matrix is not kept in range", id));
        }
        _ if checks_indices && !unproved_indices(module, id, ranges).is_empty() => {
            verdict = Err(broken("an index is not kept in range", id));
        }
        _ => {}
    });
    verdict
}

/// An expression that a node is expected to be, or to have been folded from.
#[derive(Clone, Copy)]
enum Term<'t> {
    Node(NodeId),
    Constant(i128),
    Binary(BinaryOp, &'t Self, &'t Self),
    SaturatingSub(&'t Self, &'t Self),
}

impl Term<'_> {
    fn value(self, module: &Module) -> Option<Literal> {
        match self {
            Self::Node(id) => Some(module[id].known?.cast(ScalarType::U32)),
            Self::Constant(value) => Some(Literal::from_integer(value, ScalarType::U32)),
            Self::Binary(op, a, b) => Some(a.value(module)?.binary(op, b.value(module)?)),
            Self::SaturatingSub(a, b) => Literal::method(
                Method::saturating_sub,
                &[a.value(module)?, b.value(module)?],
                ScalarType::U32,
            ),
        }
    }

    fn is(self, module: &Module, id: NodeId) -> bool {
        match (self, &module[id].op) {
            _ if let Some(value) = self.value(module) => {
                module.known_integer(id) == value.integer()
            }
            (Self::Node(expected), _) => id == expected,
            (Self::Binary(expected, a, b), &Op::Binary(op, x, y)) => {
                op == expected && a.is(module, x) && b.is(module, y)
            }
            (Self::SaturatingSub(a, b), Op::Method(Method::saturating_sub, operands)) => {
                a.is(module, operands[0]) && b.is(module, operands[1])
            }
            _ => false,
        }
    }
}

/// The last element is at `offset + stride * (size - 1) + size - 1`, which must be before `end`.
/// `condition` is that of the `if` which holds the access alone.
fn is_clamped(
    module: &Module,
    id: NodeId,
    access: &MatrixAccess,
    condition: Option<NodeId>,
    ranges: &Ranges,
) -> bool {
    let Some(matrix) = matrix_of(module, id, access) else { return false };
    let (size, rest) =
        (Term::Constant(matrix.size as i128), Term::Constant(matrix.size as i128 - 1));
    let (offset, stride, end) =
        (access.place.indices[0], Term::Node(access.stride), Term::Node(access.end));
    let room = Term::SaturatingSub(&end, &size);
    let (longest, span) = (Term::Binary(Div, &room, &rest), Term::Binary(Mul, &stride, &rest));
    let last = Term::Binary(Sub, &room, &span);

    let holds = |test: Term<'_>| {
        let mut is_implied = false;
        if let Some(condition) = condition {
            for_each_implied(module, condition, true, |it, outcome| {
                is_implied |= outcome && test.is(module, it)
            });
        }
        test.value(module).map_or(is_implied, |value| value == Literal::Bool(true))
    };
    let is_bounded = match module[offset].op {
        _ if let Some(last) = last.value(module) => {
            ranges.interval(module, offset).max <= last.widened()
        }
        Op::Binary(BitAnd, inside, _) => {
            matches!(&module[inside].op, Op::Method(Method::min, operands) if last.is(module, operands[1]))
        }
        _ => false,
    };
    let is_aligned = |id: NodeId| ranges.interval(module, id).zeros >= matrix.alignment().ilog2();
    is_within(module, access.end, access.place.root)
        && holds(Term::Binary(Ge, &end, &size))
        && holds(Term::Binary(Le, &stride, &longest))
        && is_bounded
        && is_aligned(offset)
        && is_aligned(access.stride)
}
