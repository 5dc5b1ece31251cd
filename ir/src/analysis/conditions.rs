//! Takes a condition apart into the tests that it is made of.

use smallvec::{SmallVec, smallvec};

use crate::{BinaryOp, Literal, Module, NodeId, Op, UnaryOp};

/// Looking further into one condition would make a kernel of many such take quadratic time.
const MAX_VISITED: usize = 256;

/// Visits the tests whose outcomes follow from `condition == outcome`, each with its outcome. True
/// if those outcomes together also give that of the condition.
pub(crate) fn for_each_implied(
    module: &Module,
    condition: NodeId,
    outcome: bool,
    mut visit: impl FnMut(NodeId, bool),
) -> bool {
    let mut tests: SmallVec<[_; 8]> = smallvec![(module.origin(condition), outcome)];
    let mut next = 0;
    while let Some(&(test, outcome)) = tests.get(next).filter(|_| next < MAX_VISITED) {
        next += 1;
        let parts = match (&module[test].op, outcome) {
            (&Op::Unary(UnaryOp::Not, inner), _) => [(inner, !outcome); 2],
            (&Op::Binary(BinaryOp::BitAnd, a, b), true)
            | (&Op::Binary(BinaryOp::BitOr, a, b), false) => [(a, outcome), (b, outcome)],
            // A true `a && b`, or a false `a || b`.
            (Op::If { condition, then, otherwise }, _)
                if let (right, shortcut) =
                    if outcome { (then, otherwise) } else { (otherwise, then) }
                    && let (Some(right), Some(shortcut)) = (right.result, shortcut.result)
                    && module.constant(shortcut) == Some(Literal::Bool(!outcome)) =>
            {
                [(*condition, outcome), (right, outcome)]
            }
            _ => {
                visit(test, outcome);
                continue;
            }
        };
        for part in parts.map(|(part, outcome)| (module.origin(part), outcome)) {
            if !tests.contains(&part) {
                tests.push(part);
            }
        }
    }
    next == tests.len()
}
