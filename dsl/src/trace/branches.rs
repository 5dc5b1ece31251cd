//! `if` and `return`.
//!
//! An arm is recorded between `open_arm` and `close`. The token that the first gives to the second
//! lets generated code write `close(open_arm(), body)`, with no closure.

use super::item::Item;
use super::recorder::{FrameKind, Recorded, Recorder};
use super::{Tracer, Value};
use crate::BuildErrorKind;
use wgweave_ir::{Block, NodeId, Op, Type};

/// Proof that an arm is open.
pub struct Open(());

/// An arm that has been recorded and is not yet part of an `if`.
///
/// It is an index, since a value with a destructor would cost generated code a path for unwinding.
#[derive(Clone, Copy)]
pub struct Closed(usize);

impl Tracer {
    /// Opens the arm that runs when `condition == outcome`.
    pub fn open_arm(&self, condition: Value, outcome: bool) -> Open {
        let r = &mut *self.recorder.borrow_mut();
        let known = match r.item(condition) {
            Ok(Item::Node(id)) => r.module.known_bool(id),
            _ => None,
        };
        r.open(FrameKind::Arm, r.reachable() && known != Some(!outcome));
        Open(())
    }

    /// Closes the innermost arm, whose value is `result`.
    #[track_caller]
    pub fn close(&self, _: Open, result: Value) -> Closed {
        self.step(|r| {
            r.frame().block.result = r.result(result)?;
            Ok(Item::Unit)
        });
        let r = &mut *self.recorder.borrow_mut();
        let block = r.close().block;
        r.arms.push(block);
        Closed(r.arms.len() - 1)
    }

    /// `if condition { then } else { otherwise }`
    #[track_caller]
    pub fn branch(&self, condition: Value, then: Closed, otherwise: Closed) -> Value {
        self.step(|r| {
            let [then, otherwise] = [then, otherwise].map(|arm| std::mem::take(&mut r.arms[arm.0]));
            let condition = r.operand(condition)?;
            r.branch(condition, then, otherwise)
        })
    }

    /// `return value`
    #[track_caller]
    pub fn leave(&self, value: Value) -> Value {
        self.step(|r| {
            let value = r.result_type().map(|ty| r.operand_of(value, &ty)).transpose()?;
            r.push_ending(Op::Return(value), Type::Unit, true)
        })
    }
}

impl Recorder {
    /// The value of a block, unless it is `()`.
    pub(super) fn result(&mut self, value: Value) -> Recorded<Option<NodeId>> {
        match self.item(value)? {
            _ if !self.reachable() => Ok(None),
            Item::Unit => Ok(None),
            _ => self.operand(value).map(Some),
        }
    }

    /// What the function being recorded gives, unless it is `()`.
    pub(super) fn result_type(&self) -> Option<Type> {
        let result = self.frames.iter().rev().find_map(|frame| match &frame.kind {
            FrameKind::Function { result, .. } => Some(result.clone()),
            _ => None,
        });
        result.filter(|ty| *ty != Type::Unit)
    }

    pub(super) fn branch(
        &mut self,
        condition: NodeId,
        then: Block,
        otherwise: Block,
    ) -> Recorded<Item> {
        if let Some(outcome) = self.module.known_bool(condition) {
            return Ok(self.splice(if outcome { then } else { otherwise }));
        }
        let ty = then.result.or(otherwise.result).map_or(Type::Unit, |id| self.ty(id));
        let diverges = then.diverges && otherwise.diverges;
        self.push_ending(Op::If { condition, then, otherwise }, ty, diverges)
    }

    /// An `if` that has a value.
    pub(super) fn choose(
        &mut self,
        condition: NodeId,
        then: impl FnOnce(&mut Self) -> Recorded<NodeId>,
        otherwise: impl FnOnce(&mut Self) -> Recorded<NodeId>,
    ) -> Recorded<NodeId> {
        let arms = [self.in_arm(then)?, self.in_arm(otherwise)?];
        let [then, otherwise] = arms.map(|(value, block)| Block { result: Some(value), ..block });
        match self.branch(condition, then, otherwise)? {
            Item::Node(id) => Ok(id),
            _ => Err(BuildErrorKind::OutOfScope),
        }
    }

    /// An `if` with no `else` and no value.
    pub(super) fn when(
        &mut self,
        condition: NodeId,
        record: impl FnOnce(&mut Self) -> Recorded<Item>,
    ) -> Recorded<Item> {
        let (_, then) = self.in_arm(record)?;
        self.branch(condition, then, Block::default())
    }

    fn in_arm<T>(&mut self, record: impl FnOnce(&mut Self) -> Recorded<T>) -> Recorded<(T, Block)> {
        self.open(FrameKind::Arm, self.reachable());
        let recorded = record(self);
        let block = self.close().block;
        Ok((recorded?, block))
    }
}
