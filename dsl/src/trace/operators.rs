//! Operators whose types may be the user's, and which then call the user's function.

use wgweave_ir::{BinaryOp, UnaryOp};

use super::{Callee, Tracer, Value};

/// The methods of the user's `impl` of an operator, by name. `None` for one of Rust's own.
pub type OwnOperator = Option<fn(&str) -> Option<Callee>>;

/// The name of the trait's method.
fn method_of(op: BinaryOp) -> String {
    format!("{op:?}").to_lowercase()
}

impl Tracer {
    /// Calls a method of the user's `impl`, which rustc has made sure that it has.
    #[track_caller]
    pub(crate) fn call_own(
        &self,
        own: fn(&str) -> Option<Callee>,
        name: &str,
        arguments: &[Value],
    ) -> Value {
        own(name).map_or_else(|| self.never(), |callee| self.call_described(arguments, callee))
    }

    /// `lhs op rhs`
    #[track_caller]
    pub fn binary_operator(&self, op: BinaryOp, lhs: Value, rhs: Value, own: OwnOperator) -> Value {
        let Some(own) = own else {
            return self.at_caller(|| {
                self.compare_slices(op, lhs, rhs).unwrap_or_else(|| self.binary(op, lhs, rhs))
            });
        };
        self.at_caller(|| match (own(&method_of(op)), op) {
            (Some(callee), _) => self.call_described(&[lhs, rhs], callee),
            (_, BinaryOp::Ne) => self.unary(UnaryOp::Not, self.call_own(own, "eq", &[lhs, rhs])),
            _ => {
                let ordering = self.call_own(own, "partial_cmp", &[lhs, rhs]);
                let holds = || self.is_ordered(op, self.part_at(ordering, 1));
                self.choose(self.part_at(ordering, 0), &holds, &|| self.truth(false))
            }
        })
    }

    /// `-value` or `!value`
    #[track_caller]
    pub fn unary_operator(&self, op: UnaryOp, value: Value, own: OwnOperator) -> Value {
        match own {
            Some(own) => self.call_own(own, &format!("{op:?}").to_lowercase(), &[value]),
            None => self.unary(op, value),
        }
    }

    /// `target op= value`
    #[track_caller]
    pub fn update(&self, op: BinaryOp, value: Value, target: Value, own: OwnOperator) -> Value {
        match own {
            Some(own) => self.call_own(own, &format!("{}_assign", method_of(op)), &[target, value]),
            None => self.assign(Some(op), value, target),
        }
    }

    /// `base[index]`, by `Index` or by `IndexMut`.
    #[track_caller]
    pub fn index_operator(&self, base: Value, index: Value, own: OwnOperator) -> Value {
        let Some(own) = own else { return self.index(base, index) };
        let name = if own("index").is_some() { "index" } else { "index_mut" };
        self.dereference(self.call_own(own, name, &[base, index]))
    }
}
