//! Branches, loops and jumps.
//!
//! A block is recorded between an `open_*` call and `close`. The token that the first gives to
//! the second lets generated code write `close(open(), body)`, with no closure.

use super::recorder::{Frame, FrameKind, Item, Recorded, Recorder, unsupported};
use super::{Tracer, Value};
use crate::BuildErrorKind;
use crate::ir::{Block, Literal, Op, Range, ScalarType, Type};

/// Proof that a block is open.
pub struct Open(());

/// A block that has been recorded and is not yet part of a statement.
pub struct Closed(Frame);

/// The form of a `for` loop's range.
#[derive(Clone, Copy, Debug, Default)]
pub struct RangeShape {
    /// `..=`
    pub inclusive: bool,
    /// `.rev()`
    pub reverse: bool,
}

impl Tracer {
    fn open(&self, kind: FrameKind, reachable: bool) -> Open {
        let recorder = &mut *self.recorder.borrow_mut();
        recorder.open(kind, reachable && recorder.reachable());
        Open(())
    }

    /// Opens the arm that runs when `condition == outcome`.
    pub fn open_arm(&self, condition: Value, outcome: bool) -> Open {
        let known = self.recorder.borrow().known_outcome(condition);
        self.open(FrameKind::Arm, known != Some(!outcome))
    }

    /// Opens the condition of a `while`.
    pub fn open_condition(&self) -> Open {
        self.open(FrameKind::Condition, true)
    }

    /// Opens the body of a `while` or a `loop`.
    pub fn open_loop(&self) -> Open {
        self.open(FrameKind::Loop { range: None, has_break: false }, true)
    }

    /// Opens the body of a `for`, and gives its counter.
    #[track_caller]
    pub fn open_for(
        &self,
        name: &str,
        [start, end, step]: [Value; 3],
        RangeShape { inclusive, reverse }: RangeShape,
    ) -> (Open, Value) {
        let open = self.open_loop();
        let counter = self.step(|r| {
            let (start, end) = (r.operand(start)?, r.operand(end)?);
            let step = r.operand_of(step, &ScalarType::Usize.into())?;
            if r.is_integer_zero(step) {
                return unsupported("a loop's step must be at least 1");
            }
            let counter = r.leaf(Op::Bound, r.ty(start));
            r.name(counter, name);
            r.scope_here(counter);
            let range = Some(Range { counter, start, end, step, inclusive, reverse });
            r.frame().kind = FrameKind::Loop { range, has_break: false };
            Ok(Item::Node(counter))
        });
        (open, counter)
    }

    /// Closes the innermost block, whose value is `result`.
    #[track_caller]
    pub fn close(&self, _: Open, result: Value) -> Closed {
        self.step(|r| {
            if r.reachable() && !matches!(r.item(result)?, Item::Unit) {
                r.frame().block.result = Some(r.operand(result)?);
            }
            Ok(Item::Unit)
        });
        Closed(self.recorder.borrow_mut().close())
    }

    /// `if condition { then } else { otherwise }`
    #[track_caller]
    pub fn branch(&self, condition: Value, then: Closed, otherwise: Closed) -> Value {
        let (then, otherwise) = (then.0.block, otherwise.0.block);
        self.step(|r| {
            if let Some(outcome) = r.known_outcome(condition) {
                return Ok(r.splice(if outcome { then } else { otherwise }));
            }
            let condition = r.operand(condition)?;
            let ty = then.result.or(otherwise.result).map_or(Type::Unit, |id| r.ty(id));
            let diverges = then.diverges && otherwise.diverges;
            r.push_ending(Op::If { condition, then, otherwise }, ty, diverges)
        })
    }

    /// `while condition { body }`
    #[track_caller]
    pub fn while_loop(&self, condition: Closed, body: Closed) -> Value {
        let (condition, body) = (condition.0.block, body.0.block);
        self.step(|r| match condition.diverges {
            true => Ok(r.splice(condition)),
            false => r.push_item(Op::While { condition, body }, Type::Unit),
        })
    }

    /// `for` or `loop`, according to how `body` was opened.
    #[track_caller]
    pub fn counted_or_endless_loop(&self, body: Closed) -> Value {
        let Frame { kind, block: body, .. } = body.0;
        self.step(|r| match kind {
            FrameKind::Loop { range: Some(range), .. } => {
                r.push_item(Op::For { range, body }, Type::Unit)
            }
            kind => {
                let ends = matches!(kind, FrameKind::Loop { has_break: true, .. });
                r.push_ending(Op::Loop(body), Type::Unit, !ends)
            }
        })
    }

    /// `break`
    #[track_caller]
    pub fn break_loop(&self) -> Value {
        self.step(|r| {
            let reachable = r.reachable();
            *r.innermost_loop_has_break()? |= reachable;
            r.push_ending(Op::Break, Type::Unit, true)
        })
    }

    /// `continue`
    #[track_caller]
    pub fn continue_loop(&self) -> Value {
        self.step(|r| {
            r.innermost_loop_has_break()?;
            r.push_ending(Op::Continue, Type::Unit, true)
        })
    }

    /// `return value`
    #[track_caller]
    pub fn leave(&self, value: Value) -> Value {
        self.step(|r| {
            let result = r.frames.iter().rev().find_map(|frame| match &frame.kind {
                FrameKind::Function { result, .. } => Some(result.clone()),
                _ => None,
            });
            let value = match result {
                None | Some(Type::Unit) => None,
                Some(ty) => Some(r.operand_of(value, &ty)?),
            };
            r.push_ending(Op::Return(value), Type::Unit, true)
        })
    }
}

impl Recorder {
    fn known_outcome(&self, condition: Value) -> Option<bool> {
        let Ok(Item::Node(id)) = self.item(condition) else { return None };
        self.module.constant(id).map(|literal| literal == Literal::Bool(true))
    }

    /// Adds a statement after which, if `diverges`, nothing is reachable.
    fn push_ending(&mut self, op: Op, ty: Type, diverges: bool) -> Recorded<Item> {
        let item = self.push_item(op, ty)?;
        self.frame().block.diverges = diverges;
        Ok(if diverges { Item::Never } else { item })
    }

    /// Moves a block that is sure to run into the current one.
    fn splice(&mut self, block: Block) -> Item {
        block.nodes.iter().for_each(|&id| self.scope_here(id));
        let current = &mut self.frame().block;
        current.nodes.extend(block.nodes);
        current.diverges |= block.diverges;
        match block.result {
            _ if block.diverges => Item::Never,
            Some(result) => Item::Node(result),
            None => Item::Unit,
        }
    }

    fn innermost_loop_has_break(&mut self) -> Recorded<&mut bool> {
        let mut enclosing = self.frames.iter_mut().rev().map(|frame| &mut frame.kind);
        match enclosing.find(|kind| !matches!(kind, FrameKind::Arm)) {
            Some(FrameKind::Loop { has_break, .. }) => Ok(has_break),
            _ => Err(BuildErrorKind::OutsideLoop),
        }
    }
}
