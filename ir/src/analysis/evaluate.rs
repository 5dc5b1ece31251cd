//! The value of a scalar, given some of its inputs.

use smallvec::SmallVec;

use crate::{Intrinsic, Literal, Module, NodeId, Op};

/// Nodes are shared, so following every path could take exponential time.
const MAX_VISITED: usize = 96;

/// `input` is asked for each node that is not computed from others, such as a counter or a load.
pub(crate) fn evaluate(
    module: &Module,
    id: NodeId,
    input: &mut dyn FnMut(NodeId) -> Option<Literal>,
) -> Option<Literal> {
    within(module, id, input, &mut { MAX_VISITED })
}

fn within(
    module: &Module,
    id: NodeId,
    input: &mut dyn FnMut(NodeId) -> Option<Literal>,
    budget: &mut usize,
) -> Option<Literal> {
    let node = &module[id];
    if node.known.is_some() {
        return node.known;
    }
    *budget = budget.checked_sub(1)?;
    match &node.op {
        &Op::Copy(value) => within(module, value, input, budget),
        Op::Intrinsic(Intrinsic::Select, operands) => {
            let holds = within(module, operands[2], input, budget)? == Literal::Bool(true);
            within(module, operands[usize::from(holds)], input, budget)
        }
        op @ (Op::Unary(..) | Op::Binary(..) | Op::Cast(_) | Op::Method(..)) => {
            let mut values = SmallVec::<[_; 4]>::new();
            op.for_each_operand(|operand| values.push((operand, None)));
            for (operand, value) in &mut values {
                *value = Some(within(module, *operand, input, budget)?);
            }
            let value_of = |id| values.iter().find(|(operand, _)| *operand == id)?.1;
            op.computed(&node.ty, &value_of, Literal::method)
        }
        _ => input(id),
    }
}
