//! Opens each kind of loop: `loop`, `while`, and a `for` over a range, which may be unrolled.

use super::item::Item;
use super::recorder::{Recorded, Recorder, unsupported};
use super::targets::TargetKind;
use super::{Target, Tracer, Value};
use crate::BuildErrorKind;
use wgweave_ir::{BinaryOp, Block, NodeId, Op, Range, ScalarType};

/// Unrolling stops being useful long before these.
const MAX_ITERATIONS: i128 = 4096;
const MAX_UNROLLED_NODES: usize = 1 << 20;

/// The form of a `for` loop's range.
#[derive(Clone, Copy, Debug, Default)]
pub struct RangeShape {
    /// `..=`
    pub inclusive: bool,
    /// `.rev()`
    pub reverse: bool,
    /// `.step_by(n)` comes before `.rev()`.
    pub steps_first: bool,
}

/// The iterations of an unrolled loop that have yet to be recorded.
#[derive(Clone, Copy)]
pub struct Iterations {
    next: i128,
    step: i128,
    left: i128,
    ty: ScalarType,
    is_open: bool,
}

impl Tracer {
    /// Opens a `loop`, or the condition of a `while`.
    pub fn open_loop(&self, name: &str) -> Target {
        self.open_target(name, TargetKind::Loop)
    }

    /// Makes what the open loop has recorded so far the condition of a `while`.
    #[track_caller]
    pub fn loop_while(&self, condition: Value) {
        self.step(|r| {
            let result = r.result(condition)?.node();
            if result.is_some() {
                let condition = Block { result, ..std::mem::take(&mut r.frame().block) };
                r.set_kind(TargetKind::While(condition));
            }
            Ok(Item::Unit)
        });
    }

    /// Opens a `for`, and gives its counter.
    #[track_caller]
    pub fn open_for(
        &self,
        name: &str,
        counter_name: &str,
        bounds: [Value; 3],
        shape: RangeShape,
    ) -> (Target, Value) {
        let mut range = None;
        self.step(|r| {
            range = Some(r.range(bounds, shape)?);
            Ok(Item::Unit)
        });
        let target = self.open_loop(name);
        let counter = self.step(|r| {
            let range = range.ok_or(BuildErrorKind::OutOfScope)?;
            let counter = range.counter;
            r.name(counter, counter_name);
            r.scope_here(counter);
            r.set_kind(TargetKind::For(range));
            let ty = r.type_behind(r.item(bounds[0])?)?.and_then(|ty| ty.scalar());
            ty.map_or(Ok(counter), |ty| r.relabel(counter, ty)).map(Item::Node)
        });
        (target, counter)
    }

    /// The same values, with a step on both ends, so that they can be reversed.
    #[track_caller]
    pub(crate) fn settle_range(&self, mut bounds: [Value; 3], shape: RangeShape) -> [Value; 3] {
        bounds[usize::from(!shape.reverse)] = self.step(|r| {
            let Range { start, end, step, .. } = r.range(bounds, shape)?;
            let bound = match r.module.known_integer(step) {
                Some(1) => {
                    if shape.reverse {
                        start
                    } else {
                        end
                    }
                }
                _ => r.last_step([start, end, step], shape)?,
            };
            let ty = r.operand(bounds[0]).and_then(|start| r.scalar_type(start))?;
            r.relabel(bound, ty).map(Item::Node)
        });
        bounds
    }

    /// Opens a `for` whose body is recorded once for each value that `next_iteration` gives.
    #[track_caller]
    pub fn open_unrolled(
        &self,
        name: &str,
        bounds: [Value; 3],
        shape: RangeShape,
    ) -> (Target, Iterations) {
        let mut iterations =
            Iterations { next: 0, step: 0, left: 0, ty: ScalarType::U32, is_open: false };
        self.step(|r| {
            let range = r.range(bounds, shape)?;
            let known = [range.start, range.end, range.step].map(|id| r.module.known_integer(id));
            let [Some(start), Some(end), Some(step)] = known else {
                return unsupported(
                    "an unrolled loop's range must be known when the kernel is built; make it of \
                     constants or `#[comptime]` parameters, or remove `#[unroll]`",
                );
            };
            let [next, step, left] = range.iterations([start, end, step]);
            if left > MAX_ITERATIONS {
                return unsupported(format!(
                    "this loop has {left} turns, and at most {MAX_ITERATIONS} are unrolled; \
                     remove `#[unroll]`"
                ));
            }
            let ty = r.operand(bounds[0]).and_then(|start| r.scalar_type(start))?;
            iterations = Iterations { next, step, left, ty, is_open: false };
            Ok(Item::Unit)
        });
        (self.open_target(name, TargetKind::Unrolled), iterations)
    }

    /// Closes one iteration of an unrolled loop, opens the next, and gives its counter.
    #[track_caller]
    pub fn next_iteration(&self, iterations: &mut Iterations) -> Option<Value> {
        if std::mem::take(&mut iterations.is_open) {
            self.close_target(self.unit());
        }
        let counter = self.step(|r| match r.module.nodes.len() {
            ..MAX_UNROLLED_NODES => Ok(Item::Node(r.integer(iterations.next, iterations.ty))),
            _ => unsupported("unrolling made over a million operations; unroll fewer loops"),
        });
        let goes_on = |r: &Recorder| r.reachable() && !r.has_failed();
        iterations.is_open = iterations.left > 0 && goes_on(&self.recorder.borrow());
        (iterations.left, iterations.next) =
            (iterations.left - 1, iterations.next + iterations.step);
        iterations.is_open.then(|| self.open_target("turn", TargetKind::Iteration)).map(|_| counter)
    }
}

impl Recorder {
    fn range(&mut self, [start, end, step]: [Value; 3], shape: RangeShape) -> Recorded<Range> {
        let start = self.operand(start)?;
        let end = self.operand_of(end, &self.scalar_type(start)?.into())?;
        let (start, mut end) = (self.widen(start)?, self.widen(end)?);
        let ty = self.scalar_type(start)?;
        let step = self.operand_of(step, &ScalarType::Usize.into())?;
        if self.is_integer_zero(step) {
            return unsupported("a loop's step must be at least 1");
        }
        let step = self.cast(step, ty.unsigned())?;
        let RangeShape { inclusive, reverse, steps_first } = shape;
        if reverse && steps_first {
            end = self.last_step([start, end, step], RangeShape { reverse: false, ..shape })?;
        }
        Ok(Range { counter: self.leaf(Op::Bound, ty.into()), start, end, step, inclusive, reverse })
    }

    /// The bound that the steps run towards, moved in to where the last of them lands.
    fn last_step(
        &mut self,
        [start, end, step]: [NodeId; 3],
        shape: RangeShape,
    ) -> Recorded<NodeId> {
        use BinaryOp::*;
        let ty = self.scalar_type(start)?;
        let mut span = self.binary_as(ty.unsigned(), Sub, end, start)?;
        if !shape.inclusive {
            span = self.binary_with(Sub, span, 1)?;
        }
        let excess = self.binary_as(ty.unsigned(), Rem, span, step)?;
        let (inwards, bound) = if shape.reverse { (Add, start) } else { (Sub, end) };
        let (moved, has_values) =
            (self.binary_as(ty, inwards, bound, excess)?, self.binary(Lt, start, end)?);
        self.select(has_values, moved, bound)
    }
}
