//! Loops, labelled blocks and jumps. Each closure is called once, unless its loop is unrolled.

use std::marker::PhantomData;

use super::open::tracer_of;
use super::{Expr, IntoExpr, KernelBuilder};
use crate::lang::Integer;
use crate::trace::{RangeShape, Target, Value};
use wgweave_ir::BinaryOp;

/// The values that [`KernelBuilder::for_each`] visits.
#[derive(Clone, Copy, Debug)]
pub struct Steps<T> {
    bounds: [Value; 3],
    shape: RangeShape,
    has_step: bool,
    counter: PhantomData<*const T>,
}

impl<T> Steps<T> {
    /// The same values, last first.
    #[must_use]
    #[track_caller]
    pub fn rev(mut self) -> Self {
        let tracer = tracer_of(self.bounds[0]);
        self.bounds = tracer.settle_range(self.bounds, self.shape);
        self.shape.reverse = !self.shape.reverse;
        self
    }

    /// The first value, and every `step`th after it.
    #[must_use]
    #[track_caller]
    pub fn step_by(mut self, step: impl IntoExpr<usize>) -> Self {
        let tracer = tracer_of(self.bounds[0]);
        let step = step.into_value(&tracer);
        self.bounds[2] =
            if self.has_step { tracer.binary(BinaryOp::Mul, self.bounds[2], step) } else { step };
        self.has_step = true;
        self
    }
}

/// A loop, for the loops inside it to jump out of, as a label does.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    target: Target,
    /// Finds the builder.
    anchor: Expr<()>,
}

impl Loop {
    /// `break 'label`
    #[track_caller]
    pub fn break_loop(self) {
        self.anchor.tracer().break_from(self.target, self.anchor.value);
    }

    /// `continue 'label`
    #[track_caller]
    pub fn continue_loop(self) {
        self.anchor.tracer().continue_with(self.target);
    }
}

/// The way out of a loop or block whose value is a `T`.
#[derive(Clone, Copy, Debug)]
pub struct Exit<T> {
    of: Loop,
    value: PhantomData<*const T>,
}

impl<T> Exit<T> {
    /// `break 'label value`
    #[track_caller]
    pub fn break_with(&self, value: impl IntoExpr<T>) {
        let tracer = self.of.anchor.tracer();
        tracer.break_from(self.of.target, value.into_value(&tracer));
    }
}

impl KernelBuilder {
    /// `start..end`
    #[track_caller]
    pub fn range<T: Integer>(&self, start: impl IntoExpr<T>, end: impl IntoExpr<T>) -> Steps<T> {
        let tracer = &self.tracer;
        let bounds = [start.into_value(tracer), end.into_value(tracer), tracer.constant(1usize)];
        Steps { bounds, shape: RangeShape::default(), has_step: false, counter: PhantomData }
    }

    /// `start..=end`
    #[track_caller]
    pub fn range_inclusive<T: Integer>(
        &self,
        start: impl IntoExpr<T>,
        end: impl IntoExpr<T>,
    ) -> Steps<T> {
        Steps {
            shape: RangeShape { inclusive: true, ..RangeShape::default() },
            ..self.range(start, end)
        }
    }

    /// `for name in steps { body }`
    #[track_caller]
    pub fn for_each<T: Integer>(&self, name: &str, steps: Steps<T>, body: impl FnOnce(Expr<T>)) {
        let (_, counter) = self.tracer.open_for("", name, steps.bounds, steps.shape);
        self.tracer.close_target(self.run(|| body(Expr::of(counter))));
    }

    /// `#[unroll] for _ in steps { body }`, where the steps are constants.
    #[track_caller]
    pub fn unrolled<T: Integer>(&self, steps: Steps<T>, mut body: impl FnMut(Expr<T>)) {
        let (_, mut iterations) = self.tracer.open_unrolled("", steps.bounds, steps.shape);
        while let Some(counter) = self.tracer.next_iteration(&mut iterations) {
            body(Expr::of(counter));
        }
        self.tracer.close_target(self.tracer.unit());
    }

    /// `while condition { body }`
    #[track_caller]
    pub fn while_loop(&self, condition: impl FnOnce() -> Expr<bool>, body: impl FnOnce()) {
        self.endless_loop(|| {
            self.tracer.loop_while(condition().value);
            body();
        });
    }

    /// `loop { body }`
    #[track_caller]
    pub fn endless_loop(&self, body: impl FnOnce()) {
        self.loop_value(|_: Exit<()>| body());
    }

    /// `loop { body }`, whose value is what `body` breaks with.
    #[track_caller]
    pub fn loop_value<T>(&self, body: impl FnOnce(Exit<T>)) -> Expr<T> {
        let exit = self.exit(self.tracer.open_loop(""));
        Expr::of(self.tracer.close_target(self.run(|| body(exit))))
    }

    /// `'label: { body }`, whose value is what `body` breaks with, or else gives.
    #[track_caller]
    pub fn block_value<T, A: IntoExpr<T>>(&self, body: impl FnOnce(Exit<T>) -> A) -> Expr<T> {
        let exit = self.exit(self.tracer.open_block(""));
        Expr::of(self.tracer.close_target(body(exit).into_value(&self.tracer)))
    }

    /// The loop that is being recorded, as a label for the loops inside it.
    pub fn this_loop(&self) -> Loop {
        self.exit::<()>(self.tracer.innermost_loop()).of
    }

    /// `break`
    #[track_caller]
    pub fn break_loop(&self) {
        self.this_loop().break_loop();
    }

    /// `continue`
    #[track_caller]
    pub fn continue_loop(&self) {
        self.this_loop().continue_loop();
    }

    fn exit<T>(&self, target: Target) -> Exit<T> {
        Exit { of: Loop { target, anchor: Expr::of(self.tracer.unit()) }, value: PhantomData }
    }
}
