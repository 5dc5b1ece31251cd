//! Lets a kernel run one tile of a grid that is too large for one dispatch, without noticing.
//!
//! A dispatch's workgroup `(x, y, z)` stands for `first + (x, y, z)`. If `fold` is not zero, the
//! grid is one row, laid out in rows of that length, and it stands for `first + (x + y * fold, 0, z)`.
//! The last row may reach past the grid.

use std::mem::take;

use super::Options;
use crate::editor::{Editor, Rewrite};
use crate::{Argument, BinaryOp, Block, Builtin, Intrinsic, Module, NodeId, Op, ScalarType, Type};

/// The parameters that follow the kernel's own: `first`, `fold`, and the size of the whole grid.
pub const TILE_WORDS: usize = 7;

const ID: Type = Type::Vector(ScalarType::U32, 3);

pub fn tile(module: &mut Module, _: &Options) -> bool {
    let first_argument = module.arguments.len();
    for (name, ty) in [("tile_first", ID), ("tile_fold", ScalarType::U32.into()), ("grid", ID)] {
        module.arguments.push(Argument::new(name, ty, false));
    }
    let ids = builtin_leaves(module);
    let mut pass = Substitute(Editor::new(module));
    let rewrite = |pass: &mut Substitute<'_>, body: Block| {
        let mut is_inside = NodeId(0);
        let mut prelude =
            pass.0.statements(|editor| is_inside = find_ids(editor, first_argument, &ids));
        (take(&mut prelude.nodes), is_inside, pass.block(body))
    };
    for index in 0..pass.0.functions.len() {
        let body = take(&mut pass.0.functions[index].body);
        let (prelude, _, mut body) = rewrite(&mut pass, body);
        body.nodes.splice(0..0, prelude);
        pass.0.functions[index].body = body;
    }
    let body = take(&mut pass.0.body);
    let (mut nodes, condition, then) = rewrite(&mut pass, body);
    nodes.push(pass.0.leaf(Op::If { condition, then, otherwise: Block::default() }, Type::Unit));
    module.body = Block { nodes, ..Block::default() };
    true
}

pub(super) fn builtin_leaves(module: &Module) -> Vec<(NodeId, Builtin)> {
    let leaves = module.nodes.iter().zip(0..).filter_map(|(node, id)| match node.op {
        Op::Builtin(builtin) => Some((NodeId(id), builtin)),
        _ => None,
    });
    leaves.collect()
}

/// The components of an id, as the dispatch has it.
pub(super) fn dispatched(editor: &mut Editor<'_>, builtin: Builtin) -> [NodeId; 3] {
    let whole = editor.leaf(Op::Builtin(builtin), ID);
    [0, 1, 2].map(|axis| editor.part(whole, axis))
}

pub(super) fn global_id(
    editor: &mut Editor<'_>,
    group: [NodeId; 3],
    local: [NodeId; 3],
) -> [NodeId; 3] {
    [0, 1, 2].map(|axis| {
        let start =
            editor.binary_with(BinaryOp::Mul, group[axis], editor.workgroup_size[axis].into());
        editor.binary(BinaryOp::Add, start, local[axis])
    })
}

/// What takes the place of each id.
pub(super) fn ids_of(
    editor: &mut Editor<'_>,
    group: [NodeId; 3],
    global: [NodeId; 3],
) -> [(Builtin, NodeId); 2] {
    [(Builtin::WorkgroupId, group), (Builtin::GlobalId, global)]
        .map(|(builtin, parts)| (builtin, editor.push(Op::Compose(parts.into()), ID)))
}

/// Replaces the ids with those in the whole grid, and gives whether this workgroup is part of it.
fn find_ids(
    editor: &mut Editor<'_>,
    first_argument: usize,
    leaves: &[(NodeId, Builtin)],
) -> NodeId {
    use BinaryOp::*;
    let mut parameter = |argument, word| {
        editor.leaf(
            Op::Parameter { argument: first_argument + argument, word },
            ScalarType::U32.into(),
        )
    };
    let (first, fold, grid) = (
        [0, 1, 2].map(|it| parameter(0, it)),
        parameter(1, 0),
        [0, 1, 2].map(|it| parameter(2, it)),
    );
    let [x, y, z] = dispatched(editor, Builtin::WorkgroupId);
    let (row, is_flat, zero) = (
        editor.binary(Mul, y, fold),
        editor.binary_with(Eq, fold, 0),
        editor.integer(0, ScalarType::U32),
    );
    let y = editor
        .push(Op::Intrinsic(Intrinsic::Select, vec![zero, y, is_flat]), ScalarType::U32.into());
    let within = [editor.binary(Add, x, row), y, z];
    let group = [0, 1, 2].map(|axis| editor.binary(Add, first[axis], within[axis]));
    let whole = (Builtin::NumWorkgroups, editor.push(Op::Compose(grid.into()), ID));
    let local = dispatched(editor, Builtin::LocalId);
    let global = global_id(editor, group, local);
    for (builtin, value) in ids_of(editor, group, global).into_iter().chain([whole]) {
        leaves
            .iter()
            .filter(|(_, it)| *it == builtin)
            .for_each(|&(leaf, _)| editor.replace(leaf, value));
    }
    editor.binary(Lt, group[0], grid[0])
}

/// Applies the replacements, and takes each component straight from the id that was put together.
struct Substitute<'m>(Editor<'m>);

impl<'m> Rewrite<'m> for Substitute<'m> {
    fn editor(&mut self) -> &mut Editor<'m> {
        &mut self.0
    }

    fn node(&mut self, id: NodeId) {
        self.blocks_of(id);
        match self.0[id].op {
            ref op @ Op::Element { .. }
                if let Some(part) = self.0.fold(op, &self.0[id].ty)
                    && let crate::Folded::Operand(part) = part =>
            {
                self.0.redefine(id, part);
            }
            _ => self.0.keep(id),
        }
    }
}
