//! `println!` and `assert!`.

use super::{IntoExpr, KernelBuilder, Operand};
use crate::lang::KernelValue;
use crate::lang::encoding::from_scalars;

impl KernelBuilder {
    /// `println!`. The host makes the text from the value, so several go in a tuple:
    /// `b.println(b.join((i, x)), |(i, x)| format!("x[{i}] = {x}"))`.
    #[track_caller]
    pub fn println<V: Operand<Value: KernelValue>>(
        &self,
        value: V,
        format: impl Fn(V::Value) -> String + Send + Sync + 'static,
    ) {
        self.report(false, value, format);
    }

    /// `assert!`, whose message is made as that of [`println`](Self::println) is.
    #[track_caller]
    pub fn assert<V: Operand<Value: KernelValue>>(
        &self,
        condition: impl IntoExpr<bool>,
        value: V,
        format: impl Fn(V::Value) -> String + Send + Sync + 'static,
    ) {
        let (tracer, condition) = (&self.tracer, condition.into_value(&self.tracer));
        let fails = tracer.unary(wgweave_ir::UnaryOp::Not, condition);
        let open = tracer.open_arm(fails, true);
        self.report(true, value, format);
        let then = tracer.close(open, tracer.abort());
        tracer.branch(fails, then, tracer.close(tracer.open_arm(fails, false), tracer.unit()));
    }

    #[track_caller]
    fn report<T: KernelValue>(
        &self,
        fails: bool,
        value: impl IntoExpr<T>,
        format: impl Fn(T) -> String + Send + Sync + 'static,
    ) {
        let values = [value.into_value(&self.tracer)];
        self.tracer.report(fails, &values, move |next| from_scalars(next).map(&format));
    }
}
