//! The backward kernel of a stencil adds to each cell that the stencil has read. Here each invocation
//! instead works out what its neighbours would add to one cell, and makes one add for them all.
//!
//! That only moves adds from one invocation to another, so it needs no proof that cells differ. An
//! add whose taker lies outside the grid stays where it was.

use std::collections::BTreeMap;
use std::mem::take;

use rustc_hash::FxHashSet;

use super::Totals;
use super::polynomial::Polynomial;
use crate::analysis::cost::size;
use crate::analysis::is_speculable;
use crate::editor::Substitution;
use crate::passes::tile::{builtin_leaves, dispatched};
use crate::passes::{Options, remove_dead_code};
use crate::{BinaryOp, Block, Builtin, Editor, Module, NodeId, Op, Place, Root, ScalarType, Type};

/// Of the whole kernel, and of what is repeated for one neighbour, which must cost less than an add.
const MAX_SIZE: usize = 1024;
const MAX_REPEATED: usize = 80;
/// How far apart along an axis two neighbours may be.
const REACH: i32 = 4;

/// The adds to one buffer.
struct Stencil {
    root: Root,
    /// The element that an invocation gathers for.
    cell: Polynomial,
    /// By how far their taker is from the invocation that has them.
    adds: BTreeMap<[i32; 3], Vec<NodeId>>,
}

pub fn gather_adds(module: &mut Module, options: &Options) -> bool {
    let totals = Totals::of(module);
    let is_unsuited = |op: &Op| {
        op.is_loop() || op.is_collective() || matches!(op, Op::Call { .. } | Op::Texture { .. })
    };
    let is_global = |(_, id)| matches!(id, Builtin::GlobalId | Builtin::NumWorkgroups);
    if totals.is_empty()
        || size(module, &module.body) > MAX_SIZE
        || module.any(is_unsuited)
        || !builtin_leaves(module).into_iter().all(is_global)
    {
        return false;
    }
    let roots = (0..module.arguments.len()).map(Root::Buffer);
    let stencils =
        Vec::from_iter(roots.filter_map(|root| Stencil::find(module, options, &totals, root)));
    if stencils.is_empty() {
        return false;
    }
    let (source, editor) = (take(&mut module.body), &mut Editor::new(module));
    let gathered = editor
        .statements(|editor| stencils.iter().for_each(|it| it.write(editor, options, &source)));
    let moved = Vec::from_iter(stencils.iter().flat_map(|it| it.adds.values().flatten().copied()));
    editor.body = rewrite_writes(editor, &source, &mut |editor, id| {
        if !moved.contains(&id) {
            editor.keep(id);
        }
    });
    editor.body.nodes.extend(gathered.nodes);
    true
}

impl Stencil {
    fn find(module: &Module, options: &Options, totals: &Totals, root: Root) -> Option<Self> {
        let mut found = Vec::new();
        module.walk(&module.body, &mut |id, op| {
            if let Some((place, _)) = totals.add(module, op).filter(|it| it.0.root == root)
                && module.known_integers(&place.indices[1..]).is_some()
            {
                found.extend(Polynomial::of(module, place.indices[0]).map(|it| (id, it)));
            }
        });
        let first = &found.first().filter(|first| found.iter().any(|it| it.1 != first.1))?.1;
        let [x, y, z] = [0, 1, 2].map(|axis| if first.uses_axis(axis) { REACH } else { 0 });
        let mut shifts = Vec::from_iter(
            (-x..=x).flat_map(|i| (-y..=y).flat_map(move |j| (-z..=z).map(move |k| [i, j, k]))),
        );
        shifts.sort_by_key(|shift| shift.map(i32::abs).iter().sum::<i32>());
        let mut adds = BTreeMap::<_, Vec<_>>::new();
        for shift in shifts {
            let cell = first.shifted(shift);
            for (id, _) in found.iter().filter(|it| it.1 == cell) {
                if !adds.values().any(|known| known.contains(id)) {
                    adds.entry(shift).or_default().push(*id);
                }
            }
            if adds.values().map(Vec::len).sum::<usize>() == found.len() {
                break;
            }
        }
        adds.retain(|_, adds| is_cheap_to_repeat(module, options, adds));
        (adds.len() > 1).then(|| {
            let mean =
                |axis: usize| adds.keys().map(|it| it[axis]).sum::<i32>() / adds.len() as i32;
            let centre = [0, 1, 2].map(mean);
            let centred = |shift: &[i32; 3]| [0, 1, 2].map(|axis| shift[axis] - centre[axis]);
            let adds = adds.iter().map(|(shift, adds)| (centred(shift), adds.clone())).collect();
            Self { root, cell: first.shifted(centre), adds }
        })
    }

    fn write(&self, editor: &mut Editor<'_>, options: &Options, source: &Block) {
        let (own, mut sums) = (dispatched(editor, Builtin::GlobalId), BTreeMap::new());
        let word = |editor: &Editor<'_>, add: NodeId| {
            editor.known_integers(&editor[add].op.place()?.indices[1..])
        };
        for &add in self.adds.values().flatten() {
            let (path, ty) = (word(editor, add).unwrap_or_default(), editor[add].ty.clone());
            sums.entry(path).or_insert_with(|| editor.zeroed("gathered", &ty));
        }
        for (shift, adds) in &self.adds {
            let (giver, exists) = neighbour(editor, own, shift.map(|it| -it));
            let mut share = editor.statements(|editor| {
                repeat(editor, source, giver, adds, |editor, _, id| {
                    if let Op::Atomic { ref operands, .. } = editor[id].op {
                        let (value, path) = (operands[0], word(editor, id).unwrap_or_default());
                        editor.add_to(sums[&path].clone(), value);
                    }
                });
            });
            if options.checks_bounds {
                speculate(editor, &mut share, Some(exists), &mut FxHashSet::default());
            }
            editor.when(exists, |editor| editor.append(share));
        }
        let cell = self.cell.write(editor, own);
        for (path, sum) in sums {
            let indices =
                [cell].into_iter().chain(path.into_iter().map(|it| editor.index(it as usize)));
            let (place, sum) =
                (Place { indices: indices.collect(), ..self.root.into() }, editor.load(sum));
            // A cell that nothing has read may not exist.
            editor.unless_zero(sum, |editor| editor.add_atomically(place, sum));
        }
        let are_taken =
            Vec::from_iter(self.adds.keys().map(|&shift| neighbour(editor, own, shift).1));
        let is_inside = are_taken[1..].iter().fold(are_taken[0], |all, &it| editor.both(all, it));
        let is_at_edge = editor.not(is_inside);
        editor.when(is_at_edge, |editor| {
            let pairs = self
                .adds
                .values()
                .zip(are_taken)
                .flat_map(|(adds, is_taken)| adds.iter().map(move |&add| (add, is_taken)));
            let (adds, are_taken): (Vec<_>, Vec<_>) = pairs.unzip();
            repeat(editor, source, own, &adds, |editor, position, id| {
                let stays = editor.not(are_taken[position]);
                editor.when(stays, |editor| editor.keep(id));
            });
        });
    }
}

/// The id of the invocation that lies this far away, and whether the grid has it.
fn neighbour(editor: &mut Editor<'_>, mut id: [NodeId; 3], by: [i32; 3]) -> ([NodeId; 3], NodeId) {
    let (groups, mut exists) =
        (dispatched(editor, Builtin::NumWorkgroups), editor.integer(1, ScalarType::Bool));
    for axis in (0..3).filter(|&axis| by[axis] != 0) {
        let op = if by[axis] < 0 { BinaryOp::Sub } else { BinaryOp::Add };
        id[axis] = editor.binary_with(op, id[axis], by[axis].abs().into());
        let len =
            editor.binary_with(BinaryOp::Mul, groups[axis], editor.workgroup_size[axis].into());
        let is_inside = editor.binary(BinaryOp::Lt, id[axis], len);
        exists = editor.both(exists, is_inside);
    }
    (id, exists)
}

/// Writes the kernel again for the invocation `id`, with `each` for these adds, and no other write.
fn repeat<'m>(
    editor: &mut Editor<'m>,
    source: &Block,
    id: [NodeId; 3],
    adds: &[NodeId],
    mut each: impl FnMut(&mut Editor<'m>, usize, NodeId),
) {
    let (id, mut copies) = (
        editor.push(Op::Compose(id.into()), Type::Vector(ScalarType::U32, 3)),
        Substitution::default(),
    );
    let leaves = builtin_leaves(editor).into_iter().filter(|it| it.1 == Builtin::GlobalId);
    copies.nodes.extend(leaves.map(|(leaf, _)| (leaf, id)));
    let copy = editor.duplicate_block(source, &mut copies);
    let copy = rewrite_writes(editor, &copy, &mut |editor, id| {
        if let Some(position) = adds.iter().position(|&add| copies.of(add) == id) {
            each(editor, position, id);
        }
    });
    editor.append(copy);
}

/// Takes loads, arithmetic and sums out of a block, so that all loads start together. `runs` tells
/// whether the block does, unless that is known only within another.
fn speculate(
    editor: &mut Editor<'_>,
    block: &mut Block,
    runs: Option<NodeId>,
    stayed: &mut FxHashSet<NodeId>,
) {
    for id in take(&mut block.nodes) {
        let (mut op, mut is_ready) = (editor[id].op.clone(), true);
        op.for_each_operand(|operand| is_ready &= !stayed.contains(&operand));
        let runs = runs.filter(|_| is_ready);
        match &mut op {
            Op::Load(place @ Place { root: Root::Buffer(_), .. })
                if is_ready
                    && editor.is_read_only(place.root)
                    && editor.known_integers(&place.indices[1..]).is_some() =>
            {
                place.is_in_range = false;
            }
            Op::Store { place: Place { root: Root::Variable(sum), .. }, value, .. }
                if let Some(runs) = runs
                    && !stayed.contains(sum) =>
            {
                let zero = editor.zero(&editor[*value].ty.clone());
                *value = editor.select(runs, *value, zero);
            }
            _ if is_ready && is_speculable(editor, id) => {}
            _ => {
                if let Op::If { condition, then, otherwise } = &mut op {
                    for (arm, is_then) in [(then, true), (otherwise, false)] {
                        let runs = runs.map(|runs| {
                            let holds = if is_then { *condition } else { editor.not(*condition) };
                            editor.both(runs, holds)
                        });
                        speculate(editor, arm, runs, stayed);
                    }
                }
                editor[id].op = op;
                stayed.insert(id);
                block.nodes.push(id);
                continue;
            }
        }
        editor.keep_as(id, op);
    }
}

/// Another invocation finds the same values only in memory that nothing writes.
fn is_cheap_to_repeat(module: &Module, options: &Options, adds: &[NodeId]) -> bool {
    let mut module = module.clone();
    let reads_changes = |module: &Module, op: &Op| match op {
        Op::Load(place) => {
            !matches!(place.root, Root::Variable(_)) && !module.is_read_only(place.root)
        }
        Op::Atomic { .. } => super::float_add(module, op).is_none(),
        _ => false,
    };
    let body = take(&mut module.body);
    module.body = rewrite_writes(&mut Editor::new(&mut module), &body, &mut |editor, id| {
        if adds.contains(&id) {
            editor.keep(id);
        }
    });
    remove_dead_code(&mut module, options);
    size(&module, &module.body) <= MAX_REPEATED && !module.any(|op| reads_changes(&module, op))
}

/// Has `rewrite` say what takes the place of each store to memory and each add.
fn rewrite_writes<'m>(
    editor: &mut Editor<'m>,
    block: &Block,
    rewrite: &mut impl FnMut(&mut Editor<'m>, NodeId),
) -> Block {
    let outer = editor.open();
    for &id in &block.nodes {
        let mut op = editor[id].op.clone();
        let is_store =
            matches!(&op, Op::Store { place, .. } if !matches!(place.root, Root::Variable(_)));
        if is_store || super::float_add(editor, &op).is_some() {
            rewrite(editor, id);
        } else {
            op.blocks_mut().for_each(|inner| *inner = rewrite_writes(editor, inner, rewrite));
            editor.keep_as(id, op);
        }
    }
    Block { nodes: editor.close(outer).nodes, ..block.clone() }
}
