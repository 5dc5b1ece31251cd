//! Reverses the kernel, a block and a branch.

use std::mem::take;

use super::log::Log;
use super::plan::Plan;
use super::prune::{Roots, prune};
use super::reverser::{Attempt, Reverser};
use super::state::{clear, restore, save};
use super::twins::Twin;
use crate::gradient::order::written;
use crate::gradient::types::gradient_type;
use crate::{Block, Editor, Module, NodeId, Op, Root, ScalarType};

impl<'m> Reverser<'m> {
    /// Replaces the body of a flattened kernel with that of its backward kernel.
    pub fn run(module: &'m mut Module, plan: &'m Plan) -> Attempt {
        let source = take(&mut module.body);
        let (replayed, iterations, adjoints, originals) = Default::default();
        let (scratch, placeholders, too_costly, saved) = Default::default();
        let (editor, twins) = (Editor::new(module), plan.twins.clone());
        let mut it = Self {
            editor,
            plan,
            replayed,
            iterations,
            adjoints,
            twins,
            log: None,
            originals,
            scratch,
            placeholders,
            too_costly,
            saved,
        };
        (0..it.editor.shared.len()).map(Root::Shared).for_each(|root| it.add_scratch(root, root));
        if !plan.logged.is_empty() {
            let log = Log::open(&mut it.editor, ScalarType::U32.into());
            it.add_scratch(log.link.root, log.link.root);
            it.log = Some(log);
        }
        let reversed = it.nested(|it| it.reverse_block(&source.nodes, None, true));
        *it.editor.span() = crate::Span::Rust(it.editor.location);
        let whole = it.nested(|it| {
            for index in (0..it.editor.shared.len()).filter(|index| it.saved.contains(index)) {
                clear(&mut it.editor, Root::Shared(index));
            }
            it.editor.append(reversed);
        });
        match &it.log {
            Some(log) => log.if_whole(&mut it.editor, whole),
            None => it.editor.append(whole),
        }
        let (mut body, mut missing) = (it.editor.open(), Vec::new());
        it.prune(&mut body, Roots::default());
        it.editor.walk(&body, &mut |id, _| missing.extend(it.placeholders.get(&id)));
        it.editor.body = body;
        Attempt { too_costly: it.too_costly, missing }
    }

    pub fn prune(&mut self, block: &mut Block, read_after: Roots) -> Roots {
        prune(&mut self.editor, block, &self.scratch, read_after)
    }

    /// Whether every invocation runs this block, as it must if that has a barrier.
    pub fn is_uniform(&self, block: &Block) -> bool {
        self.editor.any_in(block, &|op| matches!(op, Op::Barrier(_)))
    }

    /// Expects the state that the block starts with, and leaves anything in what the block writes.
    /// `seed` is the block's value, with its gradient.
    pub fn reverse_block(
        &mut self,
        nodes: &[NodeId],
        seed: Option<(NodeId, NodeId)>,
        is_uniform: bool,
    ) {
        let mut forward = Vec::from_iter(nodes.iter().map(|&id| self.nested(|it| it.replay(id))));
        let backward = self.nested(|it| {
            nodes.iter().for_each(|&id| it.declare_twin(id));
            seed.into_iter().for_each(|(value, g)| it.accumulate(value, None, g));
            let mut changed = Roots::default();
            for (&id, replay) in nodes.iter().zip(&mut forward).rev() {
                changed.extend(written(&it.editor, replay));
                *it.editor.span() = it.editor[id].span;
                if it.editor[id].op.blocks().next().is_none() {
                    it.reverse_statement(id);
                    continue;
                }
                let g = it.take_adjoint(id);
                it.share_adjoints_with(id);
                let mut reversed = it.nested(|it| match it.editor[id].op.is_loop() {
                    true => it.reverse_loop(id),
                    false => it.reverse_branch(id, g),
                });
                let read = it.prune(&mut reversed, Roots::default());
                let lost = it.savable(read.intersection(&changed).copied(), is_uniform);
                let mut values = Vec::new();
                let saving = it.nested(|it| values = save(&mut it.editor, &lost));
                replay.nodes.splice(..0, saving.nodes);
                restore(&mut it.editor, &lost, &values);
                it.editor.append(reversed);
            }
        });
        forward.into_iter().chain([backward]).for_each(|block| self.editor.append(block));
    }

    fn declare_twin(&mut self, id: NodeId) {
        let root = Root::Variable(id);
        if matches!(self.editor[id].op, Op::Variable(_)) && self.plan.activity.of_root(root) {
            let twin =
                self.editor.zeroed(&self.gradient_name(id), &gradient_type(&self.editor[id].ty));
            self.twins.insert(root, Twin::plain(twin.root));
        }
    }

    /// Only the arm that was taken is differentiated.
    fn reverse_branch(&mut self, id: NodeId, g: Option<NodeId>) {
        let Op::If { condition, then, otherwise } = self.on_replayed(id) else { return };
        let [then, otherwise] = [then, otherwise].map(|arm| {
            self.nested(|it| it.reverse_block(&arm.nodes, arm.result.zip(g), it.is_uniform(&arm)))
        });
        self.editor.push(Op::If { condition, then, otherwise }, crate::Type::Unit);
    }
}
