//! The gradients of sums and shuffles within a subgroup.

use rustc_hash::FxHashSet;

use crate::analysis::uniformity::{Divergence, Layout, Uniformity};
use crate::gradient::activity::{Activity, Refusal};
use crate::{BinaryOp, Builtin, Editor, Module, NodeId, Op, ScalarType, SubgroupOp};

/// The subgroup operations in loops that invocations leave at different times. A reversed loop brings
/// other invocations together, so these cannot be replayed, and those that are active are refused.
pub(super) fn in_divergent_loops(
    module: &Module,
    activity: &Activity,
) -> Result<FxHashSet<NodeId>, Refusal> {
    let mut found = Vec::new();
    if module.any(|op| matches!(op, Op::Subgroup(..))) {
        let builtin = &|builtin| {
            use Builtin::*;
            let is_same = matches!(
                builtin,
                WorkgroupId | NumWorkgroups | SubgroupSize | SubgroupId | NumSubgroups
            );
            vec![if is_same { Uniformity::Subgroup } else { Uniformity::Varying }.into(); 3]
        };
        let divergence = Divergence::new(module, &Layout { lanes: 4, builtin, loads_vary: false });
        module.walk(&module.body, &mut |_, op| {
            for body in op
                .blocks()
                .filter(|_| op.label().is_some_and(|it| divergence.exits(it).vary_by_lane()))
            {
                module.walk(body, &mut |id, op| {
                    found.extend(matches!(op, Op::Subgroup(..)).then_some(id))
                });
            }
        });
    }
    match found.iter().find(|&&id| activity.of(id)) {
        None => Ok(found.into_iter().collect()),
        Some(&id) => Err(Refusal {
            reason: "the invocations of a subgroup may leave the loop around this at different times; give them all the same number of iterations, or combine their values after it".to_owned(),
            span: module[id].span,
        }),
    }
}

/// The gradient of the value that an invocation gave, from that of what it got. `by` is the second
/// operand of a shuffle.
pub(super) fn reverse(
    editor: &mut Editor<'_>,
    op: SubgroupOp,
    by: Option<NodeId>,
    g: NodeId,
) -> NodeId {
    use SubgroupOp::*;
    match (op, by) {
        (InclusiveAdd, _) => editor.term(g, |g| g.across(Add) - g.across(ExclusiveAdd)),
        (ExclusiveAdd, _) => editor.term(g, |g| g.across(Add) - g.across(InclusiveAdd)),
        (BroadcastFirst, _) => editor
            .term(g, |g| g.across(Add).only_if(g.constant(1.0).across(ExclusiveAdd).is_zero())),
        (_, Some(by)) => unshuffle(editor, op, by, g),
        (_, None) => editor.term(g, |g| g.across(Add)),
    }
}

/// Adds up the gradients of the lanes that have read this one. A lane that takes no part has none.
fn unshuffle(editor: &mut Editor<'_>, op: SubgroupOp, by: NodeId, g: NodeId) -> NodeId {
    use BinaryOp::{Add, BitAnd, BitXor, Eq, Lt, Ne, Rem, Shr, Sub};
    let (own, size) =
        (editor.builtin(Builtin::SubgroupLane), editor.builtin(Builtin::SubgroupSize));
    let (ty, yes) = (editor[g].ty.clone(), editor.integer(1, ScalarType::Bool));
    let present = editor
        .push(Op::Subgroup(SubgroupOp::Ballot, vec![yes]), crate::Type::Vector(ScalarType::U32, 4));
    let shuffle = |editor: &mut Editor<'_>, value: NodeId, lane| {
        editor.push(Op::Subgroup(SubgroupOp::Shuffle, vec![value, lane]), editor[value].ty.clone())
    };
    let from = |editor: &mut Editor<'_>, reader: NodeId, has_read: NodeId| {
        let lane = editor.binary(Rem, reader, size);
        let (word, bit) =
            (editor.binary_with(BinaryOp::Div, lane, 32), editor.binary_with(BitAnd, lane, 31));
        let bits = editor.element(present, word);
        let shifted = editor.binary(Shr, bits, bit);
        let lowest = editor.binary_with(BitAnd, shifted, 1);
        let takes_part = editor.binary_with(Ne, lowest, 0);
        let (counts, theirs) = (editor.both(takes_part, has_read), shuffle(editor, g, lane));
        let zero = editor.zero(&ty);
        editor.select(counts, theirs, zero)
    };
    let back = match op {
        SubgroupOp::ShuffleUp => Add,
        SubgroupOp::ShuffleDown => Sub,
        SubgroupOp::ShuffleXor => BitXor,
        _ => {
            let (sum, label) = (editor.zeroed("sum", &ty), editor.add_label(""));
            editor.count_to((label, "reader"), size, |editor, reader| {
                let wanted = shuffle(editor, by, reader);
                let has_read = editor.binary(Eq, wanted, own);
                let term = from(editor, reader, has_read);
                editor.add_to(sum.clone(), term);
            });
            return editor.load(sum);
        }
    };
    let reader = editor.binary(back, own, by);
    let exists = editor.binary(Lt, reader, size);
    from(editor, reader, exists)
}
