//! Branches and loops. Each closure is called once, to record its block.

use std::marker::PhantomData;

use super::{Expr, IntoExpr, KernelBuilder};
use crate::lang::{Integer, KernelValue};
use crate::trace::{RangeShape, Value};

/// The values that [`KernelBuilder::for_each`] visits.
#[derive(Clone, Copy, Debug)]
pub struct Steps<T> {
    start: Value,
    end: Value,
    shape: RangeShape,
    counter: PhantomData<*const T>,
}

impl<T> Steps<T> {
    /// The same values, last first.
    #[must_use]
    pub fn rev(mut self) -> Self {
        self.shape.reverse = !self.shape.reverse;
        self
    }
}

impl KernelBuilder {
    /// `if condition { then }`
    #[track_caller]
    pub fn if_then(&self, condition: impl IntoExpr<bool>, then: impl FnOnce()) {
        self.if_else(condition, then, || {});
    }

    /// `if condition { then } else { otherwise }`
    #[track_caller]
    pub fn if_else(
        &self,
        condition: impl IntoExpr<bool>,
        then: impl FnOnce(),
        otherwise: impl FnOnce(),
    ) {
        self.branch(condition, || self.run(then), || self.run(otherwise));
    }

    /// `if condition { then } else { otherwise }` as a value. Only the chosen arm runs.
    #[track_caller]
    pub fn if_value<T: KernelValue, A: IntoExpr<T>, B: IntoExpr<T>>(
        &self,
        condition: impl IntoExpr<bool>,
        then: impl FnOnce() -> A,
        otherwise: impl FnOnce() -> B,
    ) -> Expr<T> {
        let tracer = &self.tracer;
        Expr::new(self.branch(
            condition,
            || then().into_value(tracer),
            || otherwise().into_value(tracer),
        ))
    }

    /// `lhs && rhs`. The operator `&` evaluates both sides.
    #[track_caller]
    pub fn and(&self, lhs: Expr<bool>, rhs: impl FnOnce() -> Expr<bool>) -> Expr<bool> {
        self.if_value(lhs, rhs, || false)
    }

    /// `lhs || rhs`. The operator `|` evaluates both sides.
    #[track_caller]
    pub fn or(&self, lhs: Expr<bool>, rhs: impl FnOnce() -> Expr<bool>) -> Expr<bool> {
        self.if_value(lhs, || true, rhs)
    }

    /// `start..end`
    #[track_caller]
    pub fn range<T: Integer>(&self, start: impl IntoExpr<T>, end: impl IntoExpr<T>) -> Steps<T> {
        let (start, end) = (start.into_value(&self.tracer), end.into_value(&self.tracer));
        Steps { start, end, shape: RangeShape::default(), counter: PhantomData }
    }

    /// `start..=end`
    #[track_caller]
    pub fn range_inclusive<T: Integer>(
        &self,
        start: impl IntoExpr<T>,
        end: impl IntoExpr<T>,
    ) -> Steps<T> {
        Steps { shape: RangeShape { inclusive: true, reverse: false }, ..self.range(start, end) }
    }

    /// `for name in steps { body }`
    #[track_caller]
    pub fn for_each<T: Integer>(&self, name: &str, steps: Steps<T>, body: impl FnOnce(Expr<T>)) {
        self.for_each_step(name, steps, 1, body);
    }

    /// `for name in steps.step_by(step) { body }`
    #[track_caller]
    pub fn for_each_step<T: Integer>(
        &self,
        name: &str,
        steps: Steps<T>,
        step: impl IntoExpr<usize>,
        body: impl FnOnce(Expr<T>),
    ) {
        let tracer = &self.tracer;
        let bounds = [steps.start, steps.end, step.into_value(tracer)];
        let (open, counter) = tracer.open_for(name, bounds, steps.shape);
        tracer.counted_or_endless_loop(tracer.close(open, self.run(|| body(Expr::new(counter)))));
    }

    /// `while condition { body }`
    #[track_caller]
    pub fn while_loop(&self, condition: impl FnOnce() -> Expr<bool>, body: impl FnOnce()) {
        let tracer = &self.tracer;
        let condition = tracer.close(tracer.open_condition(), condition().value);
        tracer.while_loop(condition, tracer.close(tracer.open_loop(), self.run(body)));
    }

    /// `loop { body }`
    #[track_caller]
    pub fn endless_loop(&self, body: impl FnOnce()) {
        let tracer = &self.tracer;
        tracer.counted_or_endless_loop(tracer.close(tracer.open_loop(), self.run(body)));
    }

    /// `break`
    #[track_caller]
    pub fn break_loop(&self) {
        self.tracer.break_loop();
    }

    /// `continue`
    #[track_caller]
    pub fn continue_loop(&self) {
        self.tracer.continue_loop();
    }

    /// `return`
    #[track_caller]
    pub fn return_early(&self) {
        self.tracer.leave(self.tracer.unit());
    }

    fn run(&self, statements: impl FnOnce()) -> Value {
        statements();
        self.tracer.unit()
    }

    #[track_caller]
    fn branch(
        &self,
        condition: impl IntoExpr<bool>,
        then: impl FnOnce() -> Value,
        otherwise: impl FnOnce() -> Value,
    ) -> Value {
        let tracer = &self.tracer;
        let condition = condition.into_value(tracer);
        let then = tracer.close(tracer.open_arm(condition, true), then());
        let otherwise = tracer.close(tracer.open_arm(condition, false), otherwise());
        tracer.branch(condition, then, otherwise)
    }
}
