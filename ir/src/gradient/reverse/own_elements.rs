//! An invocation that updates one element again and again keeps a copy of it in a variable. A replay
//! writes no buffer, and can then still tell what each load found.

use rustc_hash::FxHashMap;

use crate::analysis::linear::Linear;
use crate::gradient::flatten::Flat;
use crate::gradient::order::after_writes;
use crate::{Barrier, BinaryOp, Block, Editor, Module, NodeId, Op, Place, Root, ScalarType};

/// Gives, for each load of such an element, the load of the copy.
pub(super) fn keep_in_variables(flat: &mut Flat) -> FxHashMap<NodeId, NodeId> {
    let (owned, body) = (owned_elements(&flat.module), std::mem::take(&mut flat.module.body));
    let (copies, stand_ins) = Default::default();
    let mut pass = Copies { editor: Editor::new(&mut flat.module), owned, copies, stand_ins };
    let first_new = pass.editor.nodes.len() as u32;
    let (body, stand_ins) = (pass.block(&body, None), pass.stand_ins);
    flat.module.body = body;
    flat.stopped.extend((first_new..flat.module.nodes.len() as u32).map(NodeId));
    stand_ins
}

/// The buffers that are read after they are written, and only ever at one index. That is the same
/// throughout an invocation, or is new in each iteration of one loop.
fn owned_elements(module: &Module) -> Vec<(usize, NodeId)> {
    if module.any(|op| *op == Op::Barrier(Barrier::Storage)) {
        return Vec::new();
    }
    let (stale, mut indices) = (after_writes(module), vec![Vec::new(); module.arguments.len()]);
    let (mut is_reread, mut loops) =
        (vec![false; indices.len()], FxHashMap::<_, Vec<_>>::default());
    module.walk(&module.body, &mut |id, op| {
        if let Some(Place { root: Root::Buffer(buffer), indices: own, .. }) = op.place() {
            let is_plain = matches!(op, Op::Load(_) | Op::Store { .. });
            indices[*buffer].push(own.first().filter(|_| is_plain).map(|&it| module.origin(it)));
            is_reread[*buffer] |= matches!(op, Op::Load(_)) && stale.contains(&id);
        }
        if let Op::For { range, .. } = op {
            loops.entry(range.counter).or_default().push(id);
            let outer = loops.get(&id).cloned().unwrap_or_default();
            loops.entry(range.counter).or_default().extend(outer);
        }
        for body in op.blocks().filter(|_| op.is_loop()) {
            module.walk(body, &mut |inner, _| loops.entry(inner).or_default().push(id));
        }
    });
    let is_new_each_time = |index: NodeId| match loops.get(&index).map_or(&[][..], |it| it) {
        [] => true,
        &[only] if let Op::For { range, .. } = module[only].op => {
            let mut sum = Linear::default();
            sum.add(module, index, 1);
            let moving = sum.terms.iter().filter(|(id, by)| *by != 0 && loops.contains_key(id));
            moving.map(|&(id, _)| id).eq([range.counter])
        }
        _ => false,
    };
    let only = |all: &[Option<NodeId>]| all[0].filter(|_| all.iter().all(|it| *it == all[0]));
    let reread = (0..indices.len()).filter(|&buffer| is_reread[buffer]);
    let owned = reread.filter_map(|buffer| Some((buffer, only(&indices[buffer])?)));
    owned.filter(|&(_, index)| is_new_each_time(index)).collect()
}

struct Copies<'m> {
    editor: Editor<'m>,
    owned: Vec<(usize, NodeId)>,
    copies: FxHashMap<Root, Root>,
    stand_ins: FxHashMap<NodeId, NodeId>,
}

impl Copies<'_> {
    /// `owner` is the node that holds the block.
    fn block(&mut self, block: &Block, owner: Option<&Op>) -> Block {
        let outer = self.editor.open();
        let at_start = |module: &Module, index: NodeId| match (owner, &module[index].op) {
            (Some(Op::For { range, .. }), _) => range.counter == index,
            (None, op) => op.is_leaf() && *op != Op::Bound,
            _ => false,
        };
        self.declare(at_start);
        for &id in &block.nodes {
            let (own, mut op) = (self.editor[id].op.clone(), self.editor[id].op.clone());
            op.blocks_mut().for_each(|inner| *inner = self.block(inner, Some(&own)));
            if let Some(place) = op.place()
                && let Some(&root) = self.copies.get(&place.root)
            {
                let mut twin = own;
                let copy = Place { indices: place.indices[1..].into(), ..root.into() };
                twin.place_mut().into_iter().for_each(|place| *place = copy.clone());
                self.stand_ins.insert(id, self.editor.keep_like(id, twin));
            }
            self.editor.keep_as(id, op);
            self.declare(|_, index| index == id);
        }
        Block { nodes: self.editor.close(outer).nodes, ..block.clone() }
    }

    /// Makes the copies whose index is now known. That may be before the kernel has checked it.
    fn declare(&mut self, is_known: impl Fn(&Module, NodeId) -> bool) {
        let editor = &mut self.editor;
        for &(buffer, index) in &self.owned {
            if is_known(editor, index) {
                let element = Place::from(Root::Buffer(buffer)).at(index);
                let ty = editor.place_type(&element).expect("a buffer has elements");
                let len = editor.leaf(Op::Length(buffer), ScalarType::Usize.into());
                let condition = editor.binary(BinaryOp::Lt, index, len);
                let then = editor.nested(|editor| Some(editor.load(element)));
                let otherwise = Block::giving(editor.zero(&ty));
                let first = editor.push(Op::If { condition, then, otherwise }, ty);
                let name = format!("own_{}", editor.arguments[buffer].name);
                self.copies.insert(Root::Buffer(buffer), editor.variable(&name, first).root);
            }
        }
    }
}
