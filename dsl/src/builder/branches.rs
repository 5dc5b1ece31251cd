//! `if` and `match`. Each closure is called once, to record its block.

use std::ops::{Range, RangeFrom, RangeInclusive, RangeToInclusive};

use super::{Expr, IntoExpr, KernelBuilder};
use crate::lang::{KernelType, KernelValue, Scalar};
use crate::trace::Value;

/// What an arm of a [`Match`] takes: a value, a range, or an array of either, which stands for `|`.
pub trait Pattern<T, Kind> {
    #[doc(hidden)]
    #[track_caller]
    fn test(self, builder: &KernelBuilder, value: Expr<T>) -> Expr<bool>;
}

impl<T: KernelValue> Pattern<T, ()> for T {
    fn test(self, builder: &KernelBuilder, value: Expr<T>) -> Expr<bool> {
        Expr::of(builder.tracer.matches_constant(value.value, builder.tracer.constant(self)))
    }
}

impl<T, Kind, P: Pattern<T, Kind>, const N: usize> Pattern<T, [Kind; N]> for [P; N] {
    fn test(self, builder: &KernelBuilder, value: Expr<T>) -> Expr<bool> {
        let mut any = builder.tracer.constant(false);
        for case in self {
            any = builder.tracer.combine_tests(any, case.test(builder, value).value, true);
        }
        Expr::of(any)
    }
}

macro_rules! ranges {
    ($($range:ident: |$it:ident, $value:ident| $test:expr;)*) => {$(
        impl<T: Scalar> Pattern<T, Range<()>> for $range<T> {
            fn test(self, _: &KernelBuilder, $value: Expr<T>) -> Expr<bool> {
                let $it = self;
                $test
            }
        }
    )*};
}

ranges! {
    Range: |range, value| value.ge(range.start) & value.lt(range.end);
    RangeInclusive: |range, value| value.ge(*range.start()) & value.le(*range.end());
    RangeFrom: |range, value| value.ge(range.start);
    RangeToInclusive: |range, value| value.le(range.end);
}

/// A longer `match` is a sequence of `if`s, since each `else if` lies one level deeper.
const MAX_CHAINED_ARMS: usize = 128;

type Record<'b, R> = Box<dyn FnOnce() -> Expr<R> + 'b>;

/// A `match` that [`otherwise`](Self::otherwise) has yet to finish. Its arms give an `Expr<R>`,
/// or `()` where `R` is `()`.
#[must_use = "a match is recorded by its `otherwise`"]
pub struct Match<'b, T, R> {
    builder: &'b KernelBuilder,
    value: Expr<T>,
    arms: Vec<(Record<'b, bool>, Record<'b, R>)>,
}

impl<'b, T: 'static, R> Match<'b, T, R> {
    /// `pattern => body`
    pub fn arm<Kind, A: IntoExpr<R>>(
        self,
        pattern: impl Pattern<T, Kind> + 'b,
        body: impl FnOnce() -> A + 'b,
    ) -> Self {
        self.arm_if(pattern, || true, body)
    }

    /// `pattern if guard => body`
    pub fn arm_if<Kind, G: IntoExpr<bool>, A: IntoExpr<R>>(
        mut self,
        pattern: impl Pattern<T, Kind> + 'b,
        guard: impl FnOnce() -> G + 'b,
        body: impl FnOnce() -> A + 'b,
    ) -> Self {
        let Self { builder, value, .. } = self;
        let test = move || builder.if_value(pattern.test(builder, value), guard, || false);
        self.arms
            .push((Box::new(test), Box::new(move || Expr::of(body().into_value(&builder.tracer)))));
        self
    }

    /// `_ => body`, which finishes the `match` and gives its value.
    #[track_caller]
    pub fn otherwise<A: IntoExpr<R>>(mut self, body: impl FnOnce() -> A) -> Expr<R> {
        let builder = self.builder;
        if self.arms.is_empty() {
            return Expr::of(body().into_value(&builder.tracer));
        }
        if self.arms.len() > MAX_CHAINED_ARMS {
            let (tracer, block) = (&builder.tracer, builder.tracer.open_block("matched"));
            for (test, then) in self.arms {
                builder.if_then(test(), || _ = tracer.break_from(block, then().value));
            }
            return Expr::of(tracer.close_target(body().into_value(tracer)));
        }
        let (test, then) = self.arms.remove(0);
        Expr::of(builder.branch(test(), || then().value, || self.otherwise(body).value))
    }
}

impl KernelBuilder {
    /// `match value { .. }`
    ///
    /// ```
    /// # let b = wgweave_dsl::builder::KernelBuilder::new("classify", 1);
    /// # let (n, flag) = (b.param::<u32>("n"), b.param::<bool>("flag"));
    /// let class = b.match_on(n).arm(0, || 10).arm([1, 2], || 20).arm_if(3..10, || flag, || n).otherwise(|| 0);
    /// # b.output::<u32>("out").store(0, class);
    /// # b.finish().unwrap();
    /// ```
    pub fn match_on<T, R>(&self, value: Expr<T>) -> Match<'_, T, R> {
        Match { builder: self, value, arms: Vec::new() }
    }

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
    pub fn if_value<T: KernelType, A: IntoExpr<T>, B: IntoExpr<T>>(
        &self,
        condition: impl IntoExpr<bool>,
        then: impl FnOnce() -> A,
        otherwise: impl FnOnce() -> B,
    ) -> Expr<T> {
        let tracer = &self.tracer;
        Expr::of(self.branch(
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

    /// `return`
    #[track_caller]
    pub fn return_early(&self) {
        self.tracer.leave(self.tracer.unit());
    }

    pub(super) fn run(&self, statements: impl FnOnce()) -> Value {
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
