//! `if` and `return`.
//!
//! An arm is recorded between `open_arm` and `close`. The token that the first gives to the second
//! lets generated code write `close(open_arm(), body)`, with no closure.

use super::item::Item;
use super::recorder::{Frame, FrameKind, Recorded, Recorder, unsupported};
use super::storing::{UNKNOWN_PLACE, completed};
use super::{Tracer, Value};
use crate::BuildErrorKind;
use wgweave_ir::{Block, NodeId, Op, Type, UnaryOp};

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
        let item = self.ask(|r| r.result(result)).unwrap_or(Item::Never);
        let r = &mut *self.recorder.borrow_mut();
        let frame = r.close();
        r.arms.push(Some((frame, item)));
        Closed(r.arms.len() - 1)
    }

    /// `if condition { then } else { otherwise }`
    #[track_caller]
    pub fn branch(&self, condition: Value, then: Closed, otherwise: Closed) -> Value {
        self.step(|r| {
            let [Some(then), Some(otherwise)] = [then, otherwise].map(|arm| r.arms[arm.0].take())
            else {
                return Err(BuildErrorKind::OutOfScope);
            };
            let condition = r.operand(condition)?;
            r.join(condition, [then, otherwise])
        })
    }

    /// Records both arms of an `if`.
    #[track_caller]
    pub(super) fn choose(
        &self,
        condition: Value,
        then: &dyn Fn() -> Value,
        otherwise: &dyn Fn() -> Value,
    ) -> Value {
        let then = self.close(self.open_arm(condition, true), then());
        let otherwise = self.close(self.open_arm(condition, false), otherwise());
        self.branch(condition, then, otherwise)
    }

    /// An `if` with no `else` and no value.
    #[track_caller]
    pub(super) fn when(&self, condition: Value, then: &dyn Fn() -> Value) -> Value {
        let statement = || {
            then();
            self.unit()
        };
        self.choose(condition, &statement, &|| self.unit())
    }

    /// `return value`
    #[track_caller]
    pub fn leave(&self, value: Value) -> Value {
        self.step(|r| match r.inlined_depth() {
            Some(depth) => r.break_with(depth, r.item(value)?),
            None => {
                let value = r.function_result().map(|ty| r.operand_of(value, &ty)).transpose()?;
                r.push_ending(Op::Return(value), Type::Unit, true)
            }
        })
    }

    /// The value that a function ends with. One that is inlined needs no jump for it.
    #[track_caller]
    pub fn tail(&self, value: Value) -> Value {
        if self.recorder.borrow().inlined_depth().is_none() {
            return self.leave(value);
        }
        self.step(|r| match (r.item(value)?, r.result_type()) {
            (literal @ (Item::Integer(_) | Item::Float(..)), Some(ty)) => {
                r.node_of(literal, &ty).map(Item::Node)
            }
            (item, _) => Ok(item),
        })
    }
}

impl Recorder {
    /// The value of a block. It is a node, unless it is `()`, unreachable or not plain.
    pub(super) fn result(&mut self, value: Value) -> Recorded<Item> {
        match self.item(value)? {
            _ if !self.reachable() => Ok(Item::Never),
            item if matches!(item, Item::Unit) || !item.is_plain() => self.read(item),
            item => self.node(item).map(Item::Node),
        }
    }

    /// What the WGSL function being recorded gives, unless it is `()`.
    pub(super) fn function_result(&self) -> Option<Type> {
        let result = self.frames.iter().rev().find_map(|frame| match &frame.kind {
            FrameKind::Function { result, .. } => Some(result.clone()),
            _ => None,
        });
        result.filter(|ty| *ty != Type::Unit)
    }

    /// What `return` gives here, if that is known.
    pub(super) fn result_type(&self) -> Option<Type> {
        match self.inlined_depth() {
            Some(depth) => self.frames[depth].kind.inlined_result(),
            None => self.function_result(),
        }
    }

    /// An `if` of two arms, each with its value.
    fn join(&mut self, condition: NodeId, arms: [(Frame, Item); 2]) -> Recorded<Item> {
        let [(then, a), (otherwise, b)] = arms;
        let has_value = |frame: &Frame, item: Item| !frame.block.diverges && !item.is_plain();
        let outcome = self.module.known_bool(condition);
        // What is not plain stays as it is, if its arm is the only one that goes on.
        if has_value(&then, a)
            && (outcome == Some(true) || outcome.is_none() && otherwise.block.diverges)
        {
            let fails = self.unary(UnaryOp::Not, condition)?;
            self.branch(fails, otherwise.block, Block::default())?;
            self.splice(then.block);
            return Ok(a);
        }
        if has_value(&otherwise, b)
            && (outcome == Some(false) || outcome.is_none() && then.block.diverges)
        {
            self.branch(condition, then.block, Block::default())?;
            self.splice(otherwise.block);
            return Ok(b);
        }
        let (mut frames, mut results) = ([then, otherwise], [a, b].map(Item::node));
        let are_none = self.is_bare_none(a) && self.is_bare_none(b);
        if outcome.is_none() && !are_none && (has_value(&frames[0], a) || has_value(&frames[1], b))
        {
            (frames, results) = self.store_alike(frames, [a, b])?;
        }
        let [then, otherwise] = frames;
        let [then, otherwise] = [(then, results[0]), (otherwise, results[1])]
            .map(|(frame, result)| Block { result, ..frame.block });
        let joined = self.branch(condition, then, otherwise)?;
        if are_none { self.wrapped("None", Item::Absent) } else { Ok(joined) }
    }

    /// Ends each arm by storing its value, in the first type that suits both.
    fn store_alike(
        &mut self,
        frames: [Frame; 2],
        items: [Item; 2],
    ) -> Recorded<([Frame; 2], [Option<NodeId>; 2])> {
        let [mut then, mut otherwise] = frames;
        let mut fault = unsupported(UNKNOWN_PLACE);
        for (copies_arrays, [a, b]) in
            [false, true].into_iter().flat_map(|it| [(it, [0, 1]), (it, [1, 0])])
        {
            let (first, second);
            (then, first) = self.reopen(then, |r| r.partial_type(items[0], copies_arrays));
            (otherwise, second) =
                self.reopen(otherwise, |r| r.partial_type(items[1], copies_arrays));
            let types = [first?, second?];
            let Some(ty) = completed(&types[a], &types[b]) else { continue };
            let (first, second);
            (then, first) = self.reopen(then, |r| r.node_of(items[0], &ty));
            (otherwise, second) = self.reopen(otherwise, |r| r.node_of(items[1], &ty));
            match (first, second) {
                (Ok(first), Ok(second)) => {
                    return Ok(([then, otherwise], [Some(first), Some(second)]));
                }
                (Err(kind), _) | (_, Err(kind)) => fault = Err(kind),
            }
        }
        fault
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

    pub(super) fn in_arm<T>(
        &mut self,
        record: impl FnOnce(&mut Self) -> Recorded<T>,
    ) -> Recorded<(T, Block)> {
        self.open(FrameKind::Arm, self.reachable());
        let recorded = record(self);
        let block = self.close().block;
        Ok((recorded?, block))
    }
}
