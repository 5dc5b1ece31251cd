//! What a jump can leave: a loop, a labelled block or an inlined call. Also the jumps themselves.

use std::any::TypeId;

use super::item::Item;
use super::recorder::{FrameKind, Recorded, Recorder, unsupported};
use super::storing::UNKNOWN_PLACE;
use super::{Tracer, Value};
use crate::BuildErrorKind;
use wgweave_ir::{Block, Label, NodeId, Op, Range, Root, Type};

/// A loop or block, for `break` and `continue` to name.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    owner: u32,
    label: Label,
    /// What `continue` means. An iterator may make several loops of one `for`.
    next: Label,
}

impl Target {
    /// One whose `break` is this one's, and whose `continue` is that of a loop inside it.
    pub(super) fn around(self, inner: Self) -> Self {
        Self { next: inner.next, ..self }
    }
}

pub(super) struct OpenTarget {
    label: Label,
    kind: TargetKind,
    has_break: bool,
    /// The variable that receives the value of each `break`.
    result: Option<NodeId>,
    /// Some `break` gave a `None` that did not show its type.
    gives_none: bool,
}

impl FrameKind {
    fn inlined(&self) -> Option<(Option<TypeId>, &Option<Type>)> {
        match self {
            Self::Target(OpenTarget { kind: TargetKind::Inlined { key, result }, .. }) => {
                Some((*key, result))
            }
            _ => None,
        }
    }

    pub fn is_inlined(&self) -> bool {
        self.inlined().is_some()
    }

    pub fn inlined_result(&self) -> Option<Type> {
        self.inlined()?.1.clone().filter(|ty| *ty != Type::Unit)
    }

    /// It is a call of the function with this key.
    pub fn inlines(&self, key: TypeId) -> bool {
        self.inlined().is_some_and(|(own, _)| own == Some(key))
    }

    /// What it holds can run more than once.
    pub fn may_repeat(&self) -> bool {
        use TargetKind::*;
        matches!(
            self,
            Self::Function { .. } | Self::Target(OpenTarget { kind: Loop | While(_) | For(_), .. })
        )
    }
}

pub(super) enum TargetKind {
    Loop,
    While(Block),
    For(Range),
    Block,
    /// A block that holds an `Iteration` for each value of the counter.
    Unrolled,
    Iteration,
    /// The body of a closure, or of the function with this key. `return` breaks out of it.
    Inlined {
        key: Option<TypeId>,
        result: Option<Type>,
    },
}

impl Tracer {
    pub(super) fn open_target(&self, name: &str, kind: TargetKind) -> Target {
        let r = &mut *self.recorder.borrow_mut();
        let label = r.module.add_label(name);
        let target = OpenTarget { label, kind, has_break: false, result: None, gives_none: false };
        r.open(FrameKind::Target(target), r.reachable());
        Target { owner: r.id, label, next: label }
    }

    /// Opens the body of a call, which gives a `result` if that is known.
    pub(super) fn open_inlined(&self, name: &str, key: Option<TypeId>, result: Option<Type>) {
        self.open_target(name, TargetKind::Inlined { key, result });
    }

    /// Opens a labelled block.
    pub fn open_block(&self, name: &str) -> Target {
        self.open_target(name, TargetKind::Block)
    }

    /// Closes the innermost loop or block, whose last expression is `tail`, and gives its value.
    #[track_caller]
    pub fn close_target(&self, tail: Value) -> Value {
        let tail = self.ask(|r| {
            let (depth, value) = (r.frames.len() - 1, r.result(tail)?);
            if let Some(OpenTarget {
                kind: TargetKind::Block | TargetKind::Inlined { .. },
                has_break: true,
                ..
            }) = r.target_at(depth)
            {
                r.set_result(depth, value)?;
            }
            Ok(value)
        });
        self.step(|r| r.close_target(tail.unwrap_or(Item::Never)))
    }

    /// The loop that `break` and `continue` mean where they have no label.
    pub(crate) fn innermost_loop(&self) -> Target {
        let r = &mut *self.recorder.borrow_mut();
        let label = (0..r.frames.len()).rev().find_map(|depth| {
            let target = r.target_at(depth)?;
            (!matches!(target.kind, TargetKind::Block | TargetKind::Iteration))
                .then_some(target.label)
        });
        let label = label.unwrap_or(Label(usize::MAX));
        Target { owner: r.id, label, next: label }
    }

    /// `break 'target value`
    #[track_caller]
    pub fn break_from(&self, target: Target, value: Value) -> Value {
        self.step(|r| {
            let (depth, value) = (r.depth_of(target)?, r.result(value)?);
            r.break_with(depth, value)
        })
    }

    /// Sets the value of a block, and goes on inside it.
    #[track_caller]
    pub fn give(&self, target: Target, value: Value) -> Value {
        self.step(|r| {
            let (depth, value) = (r.depth_of(target)?, r.result(value)?);
            r.set_result(depth, value).map(|()| Item::Unit)
        })
    }

    /// `continue 'target`
    #[track_caller]
    pub fn continue_with(&self, target: Target) -> Value {
        self.step(|r| {
            let target = Target { label: target.next, ..target };
            let depth = r.depth_of(target)?;
            match r.target_at(depth).map(|target| &target.kind) {
                Some(TargetKind::Unrolled) => r.break_at(depth + 1),
                Some(TargetKind::Block) => Err(BuildErrorKind::OutsideLoop),
                _ => r.push_ending(Op::Continue(target.label), Type::Unit, true),
            }
        })
    }
}

impl Recorder {
    fn target_at(&mut self, depth: usize) -> Option<&mut OpenTarget> {
        match &mut self.frames.get_mut(depth)?.kind {
            FrameKind::Target(target) => Some(target),
            _ => None,
        }
    }

    pub(super) fn set_kind(&mut self, kind: TargetKind) {
        if let FrameKind::Target(target) = &mut self.frame().kind {
            target.kind = kind;
        }
    }

    fn depth_of(&mut self, target: Target) -> Recorded<usize> {
        if target.owner != self.id {
            return Err(BuildErrorKind::OtherKernel);
        }
        (0..self.frames.len())
            .rfind(|&depth| self.target_at(depth).is_some_and(|open| open.label == target.label))
            .ok_or(BuildErrorKind::OutsideLoop)
    }

    fn break_at(&mut self, depth: usize) -> Recorded<Item> {
        let reachable = self.reachable();
        let target = self.target_at(depth).ok_or(BuildErrorKind::OutsideLoop)?;
        target.has_break |= reachable;
        let label = target.label;
        self.push_ending(Op::Break(label), Type::Unit, true)
    }

    pub(super) fn break_with(&mut self, depth: usize, value: Item) -> Recorded<Item> {
        self.set_result(depth, value)?;
        self.break_at(depth)
    }

    /// The frame that `return` leaves, if that is of an inlined call.
    pub(super) fn inlined_depth(&self) -> Option<usize> {
        let is_call =
            |kind: &FrameKind| kind.is_inlined() || matches!(kind, FrameKind::Function { .. });
        let depth = self.frames.iter().rposition(|frame| is_call(&frame.kind))?;
        self.frames[depth].kind.is_inlined().then_some(depth)
    }

    /// Gives the target at `depth` its value, in a variable that is declared before it.
    fn set_result(&mut self, depth: usize, value: Item) -> Recorded<()> {
        if matches!(value, Item::Unit | Item::Never) || !self.reachable() {
            return Ok(());
        }
        let variable = self.target_at(depth).and_then(|target| target.result);
        let known = variable.map(|id| self.ty(id)).or(self.frames[depth].kind.inlined_result());
        let ty = match known {
            Some(ty) => ty,
            // The variable will start as `None`.
            None if self.is_bare_none(value) => {
                self.target_at(depth).into_iter().for_each(|target| target.gives_none = true);
                return Ok(());
            }
            None => {
                self.stored_type(value, false)?.map_or_else(|| unsupported(UNKNOWN_PLACE), Ok)?
            }
        };
        let value = self.node_of(value, &ty)?;
        let variable = variable.unwrap_or_else(|| {
            let zero = self.leaf(Op::Zero, ty.clone());
            self.push_in(depth - 1, Op::Variable(zero), ty)
        });
        self.suggest_name(variable, "result");
        self.target_at(depth).into_iter().for_each(|target| target.result = Some(variable));
        let place = Root::Variable(variable).into();
        self.push(Op::Store { place, op: None, value }, Type::Unit).map(drop)
    }

    /// A block with no `break` gives `tail`.
    fn close_target(&mut self, tail: Item) -> Recorded<Item> {
        let frame = self.close();
        let (FrameKind::Target(target), body) = (frame.kind, frame.block) else {
            return Err(BuildErrorKind::OutsideLoop);
        };
        let OpenTarget { label, kind, has_break, result, gives_none } = target;
        let is_block =
            matches!(kind, TargetKind::Block | TargetKind::Unrolled | TargetKind::Inlined { .. });
        if is_block && !has_break && result.is_none() && !gives_none {
            return Ok(if let Item::Never = self.splice(body) { Item::Never } else { tail });
        }
        let (runs_off_its_end, op) = match kind {
            TargetKind::Loop => (false, Op::Loop { label, body }),
            TargetKind::While(condition) => (true, Op::While { label, condition, body }),
            TargetKind::For(range) => (true, Op::For { label, range, body }),
            _ => (!body.diverges, Op::Block { label: has_break.then_some(label), body }),
        };
        let ended = self.push_ending(op, Type::Unit, !runs_off_its_end && !has_break)?;
        match result {
            Some(variable) => {
                let whole = self.root(Root::Variable(variable));
                self.read(whole)
            }
            None if gives_none => self.wrapped("None", Item::Absent),
            None => Ok(ended),
        }
    }
}
