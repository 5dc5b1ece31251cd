//! Has each workgroup of a plain elementwise kernel do the work of several.
//!
//! One small load for each invocation is too few to keep a GPU's memory busy. So the copies run in
//! step, node by node, and all their loads start before any store. Neighbouring invocations still
//! touch neighbouring elements, so this needs no alignment and works at any length.
//!
//! A kernel that writes small numbers is the exception. There each invocation takes runs of four
//! neighbours, so that `pack_buffers` can join their stores into whole words.
//!
//! The kernel keeps `num_workgroups`, so it must then be tiled, which supplies that.

use std::mem::take;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Options;
use super::sums::{Totals, workgroup::has_sums};
use super::tile::{builtin_leaves, dispatched, global_id, ids_of};
use crate::analysis::cost::size;
use crate::editor::Substitution;
use crate::{BinaryOp, Block, Builtin, Editor, Module, NodeId, Op, Place, Root, Type};

/// A larger kernel has enough to do while it waits for memory.
const MAX_SIZE: usize = 96;
/// The bytes that each invocation should have on their way from memory at once.
const WANTED_BYTES: usize = 16;
const MAX_FACTOR: usize = 8;
const FACTOR_FOR_SUMS: u32 = 4;
/// So many of any small number fill whole words.
const RUN: u32 = 4;
/// With smaller workgroups, the number of one that lies past the grid could wrap.
const MIN_INVOCATIONS: u32 = 32;

/// Each workgroup does the work of `factor` neighbours along `axis`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coarsening {
    pub axis: usize,
    pub factor: u32,
    /// Each invocation does the work of this many neighbours along x at a time.
    pub run: u32,
}

/// What suits an optimised module, if anything does.
pub fn coarsening(module: &Module) -> Option<Coarsening> {
    let totals = Totals::of(module);
    let is_unsuited = |op: &Op| match op {
        Op::Atomic { .. } => totals.add(module, op).is_none(),
        Op::Return(_) | Op::Call { .. } | Op::Report { .. } | Op::Texture { .. } => true,
        _ => op.is_loop(),
    };
    if size(module, &module.body) > MAX_SIZE || module.any(is_unsuited) || module.needs_workgroups()
    {
        return None;
    }
    let mut widest = FxHashMap::<_, usize>::default();
    module.walk(&module.body, &mut |id, op| {
        if let Op::Load(Place { root: Root::Buffer(buffer), .. }) = *op {
            let bytes = widest.entry(buffer).or_default();
            *bytes = module[id].ty.size().max(*bytes);
        }
    });
    let bytes: usize = widest.values().sum();
    let is_large = module.workgroup_size.iter().product::<u32>() >= MIN_INVOCATIONS;
    if is_large && suits_runs(module) {
        let runs = (WANTED_BYTES as u32).div_ceil(RUN * bytes.max(1) as u32);
        return Some(Coarsening { axis: 0, factor: runs * RUN, run: RUN });
    }
    let factor = (bytes > 0).then(|| WANTED_BYTES.div_ceil(bytes).min(MAX_FACTOR) as u32)?;
    // Each workgroup ends with an add to the same float, and those take turns.
    let factor = if has_sums(module, &totals) { factor.max(FACTOR_FOR_SUMS) } else { factor };
    let axis = module.workgroup_size.iter().rposition(|&size| size > 1)?;
    let is_regular = axis == 0 || writes_along_rows(module);
    (factor > 1 && is_regular && is_large).then_some(Coarsening { axis, factor, run: 1 })
}

/// It writes parts of words along rows, and cannot tell which workgroup an invocation is in.
fn suits_runs(module: &Module) -> bool {
    let writes_part = |op: &Op| {
        matches!(op, Op::Store { place: Place { root: root @ Root::Buffer(_), .. }, .. }
            if module.root_type(*root).part(0).is_some_and(|it| it.is_packed() && it.stride() % 4 != 0))
    };
    let is_global = |id| matches!(id, Builtin::GlobalId | Builtin::NumWorkgroups);
    module.workgroup_size[0].is_multiple_of(RUN)
        && module.any(writes_part)
        && builtin_leaves(module).into_iter().all(|(_, id)| is_global(id))
        && writes_along_rows(module)
}

/// Neighbours along x write neighbouring elements. A transpose does not, and would get slower.
fn writes_along_rows(module: &Module) -> bool {
    // The nodes that depend on x, and whether each is x plus something that does not.
    let (mut follows_x, mut verdict) = (FxHashMap::default(), true);
    module.walk(&module.body, &mut |id, op| {
        let mut operands = Vec::new();
        op.for_each_operand(|operand| operands.extend(follows_x.get(&operand).copied()));
        match (op, &operands[..]) {
            (&Op::Element { base, index }, _)
                if module[base].op == Op::Builtin(Builtin::GlobalId) =>
            {
                follows_x.extend((module.known_integer(index) == Some(0)).then_some((id, true)));
            }
            (Op::Store { place, .. }, _) if matches!(place.root, Root::Buffer(_)) => {
                verdict &= place.indices.first().and_then(|it| follows_x.get(it)) == Some(&true);
            }
            (_, []) => {}
            (Op::Cast(_) | Op::Binary(BinaryOp::Add, ..), [true]) => _ = follows_x.insert(id, true),
            _ => _ = follows_x.insert(id, false),
        }
    });
    verdict
}

pub fn coarsen(module: &mut Module, options: &Options) -> bool {
    let Some(Coarsening { axis, factor, run }) = options.coarsening else { return false };
    let (leaves, body) = (builtin_leaves(module), take(&mut module.body));
    let mut loaded = FxHashSet::default();
    module.walk(&body, &mut |id, op| {
        let mut depends = matches!(op, Op::Load(_) | Op::If { .. });
        op.for_each_operand(|operand| depends |= loaded.contains(&operand));
        loaded.extend(depends.then_some(id));
    });
    let editor = &mut Editor::new(module);
    editor.body = editor.statements(|editor| {
        let (mut group, count) =
            (dispatched(editor, Builtin::WorkgroupId), dispatched(editor, Builtin::NumWorkgroups));
        let first = editor.binary_with(BinaryOp::Mul, group[axis], factor.into());
        let (mut copies, mut conditions) = (Vec::new(), Vec::new());
        let (width, mut local) = (editor.workgroup_size[0], dispatched(editor, Builtin::LocalId));
        if run > 1 {
            local[0] = editor.binary_with(BinaryOp::Mul, local[0], run.into());
        }
        // The runs of one workgroup's invocations reach into the workgroups after it.
        let ahead = (run > 1).then(|| editor.binary_with(BinaryOp::Div, local[0], width.into()));
        let origin = (run > 1).then(|| {
            group[axis] = first;
            global_id(editor, group, local)
        });
        for k in 0..factor {
            let (start, within) = (k / run * run, k % run);
            group[axis] = editor.binary_with(BinaryOp::Add, first, start.into());
            let global = match origin {
                Some([x, y, z]) => {
                    [editor.binary_with(BinaryOp::Add, x, (start * width + within).into()), y, z]
                }
                None => global_id(editor, group, local),
            };
            let (ids, mut substitution) = (ids_of(editor, group, global), Substitution::default());
            let value_of =
                |builtin| ids.iter().find(|(it, _)| *it == builtin).map(|&(_, value)| value);
            substitution.nodes.extend(
                leaves.iter().filter_map(|&(leaf, builtin)| Some((leaf, value_of(builtin)?))),
            );
            copies.push(substitution);
            let condition =
                conditions.last().copied().filter(|_| within > 0).unwrap_or_else(|| {
                    let own = ahead
                        .map_or(group[axis], |it| editor.binary(BinaryOp::Add, group[axis], it));
                    editor.binary(BinaryOp::Lt, own, count[axis])
                });
            conditions.push(condition);
        }
        guarded(editor, &conditions, &body, &mut copies, &loaded);
    });
    true
}

/// Runs a block for each copy whose condition holds: in step if all do, else one after another.
fn guarded(
    editor: &mut Editor<'_>,
    conditions: &[NodeId],
    block: &Block,
    copies: &mut [Substitution],
    loaded: &FxHashSet<NodeId>,
) {
    let mut distinct = conditions.to_vec();
    distinct.dedup();
    let condition = distinct[1..].iter().fold(distinct[0], |all, &next| editor.both(all, next));
    let then = editor.statements(|editor| in_step(editor, block, copies, loaded));
    let otherwise = editor.statements(|editor| {
        for (&condition, copy) in conditions.iter().zip(copies) {
            editor.when(condition, |editor| {
                block.nodes.iter().for_each(|&id| add_copy(editor, id, copy))
            });
        }
    });
    editor.push(Op::If { condition, then, otherwise }, Type::Unit);
}

fn in_step(
    editor: &mut Editor<'_>,
    block: &Block,
    copies: &mut [Substitution],
    loaded: &FxHashSet<NodeId>,
) {
    for &id in &block.nodes {
        match &editor[id].op {
            // A test of the ids alone has the same outcome for all the copies, except at an edge.
            Op::If { condition, then, otherwise }
                if otherwise.is_empty()
                    && editor[id].ty == Type::Unit
                    && !loaded.contains(condition) =>
            {
                let conditions: Vec<_> = copies.iter().map(|copy| copy.of(*condition)).collect();
                guarded(editor, &conditions, &then.clone(), copies, loaded);
            }
            _ => copies.iter_mut().for_each(|copy| add_copy(editor, id, copy)),
        }
    }
}

fn add_copy(editor: &mut Editor<'_>, id: NodeId, substitution: &mut Substitution) {
    let copy = editor.duplicate(id, substitution);
    editor.keep(copy);
}
