//! Where the lanes of a subgroup add to the same floats, as when each body has read all the others,
//! they add up their values first.
//!
//! In each round of the butterfly a lane passes on half of its sums and keeps the other half. So `n`
//! floats take about `n` shuffles, and end in `n` lanes, which make one atomic add together.

use std::mem::take;

use super::Totals;
use crate::analysis::linear::Linear;
use crate::analysis::uniformity::{Divergence, Layout, Uniformity};
use crate::passes::Options;
use crate::{
    BinaryOp, Block, Builtin, Editor, Module, NodeId, Op, Place, ScalarType, SubgroupOp, Type,
};

pub fn sum_by_subgroup(module: &mut Module, options: &Options) -> bool {
    let (totals, Some(lanes)) = (Totals::of(module), options.subgroup_size) else { return false };
    if totals.is_empty() || module.any(|op| matches!(op, Op::Call { .. })) {
        return false;
    }
    let is_in_rows = module.workgroup_size[0].is_multiple_of(lanes);
    let builtin = &|builtin| {
        let [along, across] = match builtin {
            Builtin::WorkgroupId | Builtin::NumWorkgroups => [Uniformity::Subgroup; 2],
            _ if is_in_rows => [Uniformity::Varying, Uniformity::Subgroup],
            _ => [Uniformity::Varying; 2],
        };
        vec![along.into(), across.into(), across.into()]
    };
    let divergence = Divergence::new(module, &Layout { lanes, builtin, loads_vary: false });
    let (body, mut editor) = (take(&mut module.body), Editor::new(module));
    // WGSL has the builtin only in workgroups of one dimension.
    let ones = vec![editor.index(1)];
    let lane = editor.leaf(Op::Subgroup(SubgroupOp::ExclusiveAdd, ones), ScalarType::U32.into());
    let mut pass = Butterflies { editor, totals, divergence, lanes, lane, has_changed: false };
    let (mut body, has_changed) = (pass.block(&body), pass.has_changed);
    body.nodes.splice(..0, has_changed.then_some(lane));
    module.body = body;
    has_changed
}

/// `if local_index() == 0`, as at the end of a workgroup's sum.
fn is_for_one_invocation(module: &Module, op: &Op) -> bool {
    let Op::If { condition, .. } = *op else { return false };
    matches!(module[condition].op, Op::Binary(BinaryOp::Eq, own, _) if module[own].op == Op::Builtin(Builtin::LocalIndex))
}

struct Butterflies<'m> {
    editor: Editor<'m>,
    totals: Totals,
    divergence: Divergence,
    lanes: u32,
    lane: NodeId,
    has_changed: bool,
}

struct Add {
    id: NodeId,
    place: Place,
    indices: Vec<Linear>,
    value: NodeId,
}

impl Add {
    fn is_beside(&self, other: &Self) -> bool {
        let mut pairs = self.indices.iter().zip(&other.indices);
        self.place.root == other.place.root && pairs.all(|(a, b)| a.terms == b.terms)
    }
}

/// What a lane holds during the butterfly.
#[derive(Clone)]
struct Partial {
    sum: NodeId,
    /// How far each index is from that of the first add.
    offsets: Vec<NodeId>,
    /// Of the lanes that end with the same sum, one adds it.
    is_adder: NodeId,
}

impl Butterflies<'_> {
    fn block(&mut self, block: &Block) -> Block {
        let (outer, mut groups) = (self.editor.open(), Vec::<Vec<Add>>::new());
        for &id in &block.nodes {
            if let Some(add) = self.shared_add(id) {
                match groups.iter_mut().find(|group| group[0].is_beside(&add)) {
                    Some(group) => group.push(add),
                    None => groups.push(vec![add]),
                }
                continue;
            }
            let mut op = self.editor[id].op.clone();
            if op.is_jump() || op.blocks().next().is_some() {
                groups.drain(..).for_each(|group| self.combine(&group));
            }
            if !is_for_one_invocation(&self.editor, &op) {
                op.blocks_mut().for_each(|inner| *inner = self.block(inner));
            }
            self.editor.keep_as(id, op);
        }
        groups.iter().for_each(|group| self.combine(group));
        Block { nodes: self.editor.close(outer).nodes, ..block.clone() }
    }

    fn shared_add(&self, id: NodeId) -> Option<Add> {
        let module: &Module = &self.editor;
        let (place, value) = self.totals.add(module, &module[id].op)?;
        let is_shared = |&it| self.divergence.pattern(it).uniformity != Uniformity::Varying;
        let is_suited =
            module[value].ty == ScalarType::F32.into() && place.indices.iter().all(is_shared);
        let indices = place.indices.iter().map(|&index| {
            let mut sum = Linear::default();
            sum.add(module, index, 1);
            sum
        });
        is_suited.then(|| Add { id, place: place.clone(), indices: indices.collect(), value })
    }

    fn across(&mut self, op: SubgroupOp, operands: &[NodeId]) -> NodeId {
        self.editor.push(Op::Subgroup(op, operands.to_vec()), self.editor[operands[0]].ty.clone())
    }

    /// A vote makes sure that all lanes are there and agree. If not, each makes its own adds.
    fn combine(&mut self, adds: &[Add]) {
        self.has_changed = true;
        let mut agrees = self.editor.integer(1, ScalarType::Bool);
        for &index in &adds[0].place.indices {
            if self.editor.known_integer(index).is_none() {
                let first = self.across(SubgroupOp::BroadcastFirst, &[index]);
                let is_same = self.editor.binary(BinaryOp::Eq, index, first);
                agrees = self.editor.both(agrees, is_same);
            }
        }
        let ballot = Op::Subgroup(SubgroupOp::Ballot, vec![agrees]);
        let votes = self.editor.push(ballot, Type::Vector(ScalarType::U32, 4));
        let votes = self.editor.part(votes, 0);
        let condition = self.editor.binary_with(BinaryOp::Eq, votes, (1 << self.lanes) - 1);
        let outer = self.editor.open();
        self.butterfly(adds);
        let then = self.editor.close(outer);
        let otherwise = Block { nodes: adds.iter().map(|it| it.id).collect(), ..Block::default() };
        self.editor.push(Op::If { condition, then, otherwise }, Type::Unit);
    }

    fn butterfly(&mut self, adds: &[Add]) {
        let (first, is_adder) = (&adds[0], self.editor.integer(1, ScalarType::Bool));
        let mut partials = Vec::from_iter(adds.iter().map(|add| {
            let pairs = add.indices.iter().zip(&first.indices);
            let apart = pairs.map(|(own, first)| own.constant.wrapping_sub(first.constant));
            let offsets = apart.map(|it| self.editor.index(it as usize)).collect();
            Partial { sum: add.value, offsets, is_adder }
        }));
        for round in 0..self.lanes.ilog2() {
            let bit = self.editor.index(1 << round);
            let own_bit = self.editor.binary(BinaryOp::BitAnd, self.lane, bit);
            let is_low = self.editor.binary_with(BinaryOp::Eq, own_bit, 0);
            partials = partials.chunks(2).map(|pair| self.halve(pair, bit, is_low)).collect();
        }
        for Partial { sum, offsets, is_adder } in partials {
            self.editor.when(is_adder, |editor| {
                let indices = first.place.indices.iter().zip(offsets).map(|(&index, offset)| {
                    let index = editor.cast(index, ScalarType::U32);
                    editor.binary(BinaryOp::Add, index, offset)
                });
                let place = Place { indices: indices.collect(), ..first.place.root.into() };
                editor.add_atomically(place, sum);
            });
        }
    }

    /// The lower of two lanes takes over the first of a pair, and the higher one the second.
    fn halve(&mut self, pair: &[Partial], bit: NodeId, is_low: NodeId) -> Partial {
        let (editor, low, high) = (&mut self.editor, &pair[0], &pair[pair.len() - 1]);
        let higher_adds =
            if pair.len() == 2 { high.is_adder } else { editor.integer(0, ScalarType::Bool) };
        let mut choose = |a: NodeId, b: NodeId| match a == b
            || editor[a].known.is_some() && editor[a].known == editor[b].known
        {
            true => a,
            false => editor.select(is_low, a, b),
        };
        let (kept, passed) = (choose(low.sum, high.sum), choose(high.sum, low.sum));
        let offsets = low.offsets.iter().zip(&high.offsets).map(|(&a, &b)| choose(a, b)).collect();
        let is_adder = choose(low.is_adder, higher_adds);
        let received = self.across(SubgroupOp::ShuffleXor, &[passed, bit]);
        Partial { sum: self.editor.binary(BinaryOp::Add, kept, received), offsets, is_adder }
    }
}
