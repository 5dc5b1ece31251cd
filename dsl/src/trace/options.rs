//! The methods of `Option`, `Result` and `bool`.

use wgweave_ir::{Op, Type, UnaryOp};

use super::bundles::Kind;
use super::item::Item;
use super::methods::no_such_method;
use super::recorder::{Recorded, Recorder, unsupported};
use super::{Tracer, Value};

/// The positions of the fields.
const FLAG: usize = 0;
const VALUE: usize = 1;
const ERROR: usize = 2;

impl Tracer {
    /// `if condition { then } else { None }`
    pub(super) fn some_if(&self, condition: Value, then: &dyn Fn() -> Value) -> Value {
        self.choose(self.undecided(condition), then, &|| self.none(None))
    }

    /// An `Option` of a value that has been evaluated, and that is used only if it `is_some`.
    pub(super) fn optional(&self, is_some: Value, value: Value) -> Value {
        self.step(|r| r.optional(r.item(is_some)?, r.item(value)?))
    }

    /// `value.expect(text)`
    #[track_caller]
    pub fn expect(&self, value: Value, text: &'static str) -> Value {
        self.step(|r| r.unwrap(r.item(value)?, VALUE, text))
    }

    /// The two fields that a method reads first. Both are read at once where they are plain.
    fn flag_and_value(&self, of: Value) -> (Value, Value) {
        let whole = self.step(|r| r.referent(r.item(of)?).and_then(|it| r.read(it)));
        (self.part_at(whole, FLAG), self.part_at(whole, VALUE))
    }

    /// The field of a variant that is not known to be impossible.
    fn if_present(&self, field: Value, record: impl FnOnce() -> Value) -> Value {
        match self.ask(|r| r.item(field)) {
            Some(Item::Absent) => field,
            _ => record(),
        }
    }

    /// What `Option` and `Result` have in common. A closure for the other variant is given `error`.
    fn shared_method(
        &self,
        name: &str,
        of: Value,
        rest: &[Value],
        error: &[Value],
    ) -> Option<Value> {
        let (flag, value) = self.flag_and_value(of);
        let apply = |function| self.call_value(function, &[value]);
        Some(match (name, rest) {
            ("is_some" | "is_ok", []) => flag,
            ("is_none" | "is_err", []) => self.unary(UnaryOp::Not, flag),
            ("is_some_and" | "is_ok_and", &[test]) => {
                self.choose(flag, &|| apply(test), &|| self.truth(false))
            }
            ("is_none_or", &[test]) => self.choose(flag, &|| apply(test), &|| self.truth(true)),
            ("unwrap_or", &[default]) => self.choose(flag, &|| value, &|| default),
            ("unwrap_or_else", &[make]) => {
                self.choose(flag, &|| value, &|| self.call_value(make, error))
            }
            ("unwrap_or_default", []) => self.choose(flag, &|| value, &|| self.default_like(value)),
            ("map_or", &[default, function]) => self.choose(flag, &|| apply(function), &|| default),
            ("map_or_else", &[make, function]) => {
                self.choose(flag, &|| apply(function), &|| self.call_value(make, error))
            }
            ("iter" | "iter_mut" | "into_iter", []) => {
                let of = if name == "into_iter" { of } else { self.borrow_as(of, name == "iter") };
                self.keep_iterator(self.iterate(of))
            }
            _ => return None,
        })
    }

    pub(super) fn option_method(&self, name: &str, of: Value, rest: &[Value]) -> Option<Value> {
        let (flag, value) = self.flag_and_value(of);
        let (own, some) = (|| self.optional(flag, value), |value| self.wrapped("Some", value));
        let apply = |function| self.call_value(function, &[value]);
        let is_some = || self.if_present(value, || self.undecided(flag));
        let either = |then: &dyn Fn() -> Value, otherwise: &dyn Fn() -> Value| {
            let is_some = is_some();
            let is_bare = matches!(self.ask(|r| r.item(is_some)), Some(Item::Absent));
            if is_bare { otherwise() } else { self.choose(is_some, then, otherwise) }
        };
        let none = || self.none(None);
        Some(match (name, rest) {
            ("unwrap", []) => self.expect(of, "called `Option::unwrap()` on a `None` value"),
            ("map", &[function]) => either(&|| some(apply(function)), &none),
            ("and_then", &[function]) => either(&|| apply(function), &none),
            ("and", &[other]) => either(&|| other, &none),
            ("or", &[other]) => either(&own, &|| other),
            ("or_else", &[make]) => either(&own, &|| self.call_value(make, &[])),
            ("xor", &[other]) => either(
                &|| self.some_if(self.unary(UnaryOp::Not, self.part_at(other, FLAG)), &own),
                &|| other,
            ),
            ("filter", &[test]) => {
                let passes = || self.call_value(test, &[self.borrow(value)]);
                self.optional(either(&passes, &|| self.truth(false)), value)
            }
            ("zip", &[other]) => {
                let (also, second) = self.flag_and_value(other);
                self.optional(self.combine_tests(flag, also, false), self.pair(value, second))
            }
            ("flatten", []) => either(&|| value, &none),
            ("copied" | "cloned", []) => {
                either(&|| some(self.load(self.dereference(value))), &none)
            }
            ("ok_or" | "ok_or_else", &[error]) => {
                let error = || if name == "ok_or" { error } else { self.call_value(error, &[]) };
                self.result_of(flag, &|| value, &error)
            }
            ("as_ref" | "as_mut", []) => {
                let whole = self.borrow_as(of, name == "as_ref");
                self.optional(flag, self.matched_position(whole, "Some", 0))
            }
            ("take", []) | ("replace", [_]) => {
                let (old, new) = (own(), rest.first().map_or_else(none, |&new| some(new)));
                self.assign(None, new, self.dereference(self.borrow_as(of, false)));
                old
            }
            _ => return self.shared_method(name, of, rest, &[]),
        })
    }

    pub(super) fn result_method(&self, name: &str, of: Value, rest: &[Value]) -> Option<Value> {
        let ((flag, value), error) = (self.flag_and_value(of), self.part_at(of, ERROR));
        let apply = |function, to| self.if_present(to, || self.call_value(function, &[to]));
        let keep = |variant, field| self.wrapped(variant, field);
        Some(match (name, rest) {
            ("unwrap", []) => self.expect(of, "called `Result::unwrap()` on an `Err` value"),
            ("unwrap_err", []) => self.step(|r| {
                r.unwrap(r.item(of)?, ERROR, "called `Result::unwrap_err()` on an `Ok` value")
            }),
            ("ok", []) => self.optional(flag, value),
            ("err", []) => self.optional(self.unary(UnaryOp::Not, flag), error),
            ("map", &[function]) => self.result_of(flag, &|| apply(function, value), &|| error),
            ("map_err", &[function]) => self.result_of(flag, &|| value, &|| apply(function, error)),
            ("and_then", &[function]) => {
                self.choose(flag, &|| apply(function, value), &|| keep("Err", error))
            }
            ("or_else", &[function]) => {
                self.choose(flag, &|| keep("Ok", value), &|| apply(function, error))
            }
            ("and", &[other]) => self.choose(flag, &|| other, &|| keep("Err", error)),
            ("or", &[other]) => self.choose(flag, &|| keep("Ok", value), &|| other),
            _ => return self.shared_method(name, of, rest, &[error]),
        })
    }

    /// `if is_ok { Ok(value) } else { Err(error) }`
    pub(super) fn result_of(
        &self,
        is_ok: Value,
        value: &dyn Fn() -> Value,
        error: &dyn Fn() -> Value,
    ) -> Value {
        self.choose(self.undecided(is_ok), &|| self.wrapped("Ok", value()), &|| {
            self.wrapped("Err", error())
        })
    }

    pub(super) fn bool_method(&self, name: &str, of: Value, rest: &[Value]) -> Option<Value> {
        let condition = || self.step(|r| r.operand(of).map(Item::Node));
        Some(match (name, rest) {
            ("then", &[make]) => {
                self.some_if(condition(), &|| self.wrapped("Some", self.call_value(make, &[])))
            }
            ("then_some", &[value]) => self.optional(condition(), value),
            _ => return None,
        })
    }

    /// `T::default()`, where `sample` is a `T`.
    pub(super) fn default_like(&self, sample: Value) -> Value {
        self.step(|r| {
            let is_not_zero = &mut |ty: &Type| {
                matches!(ty, Type::Matrix(..) | Type::Enum(_))
                    || ty.record_kind().is_some() && r.kind_of(ty).is_none()
            };
            match r.type_behind(r.item(sample)?)? {
                Some(ty) if ty.is_value() && !ty.contains(is_not_zero) => {
                    Ok(Item::Node(r.zero(ty)))
                }
                _ => unsupported(
                    "kernels cannot see this type's `Default`; pass `T::default()` in its place",
                ),
            }
        })
    }
}

impl Recorder {
    /// The field at `position`, after a failure with `text` if it is of the other variant.
    fn unwrap(&mut self, of: Item, position: usize, text: &'static str) -> Recorded<Item> {
        if !matches!(self.kind_behind(of)?, Some(Kind::Option | Kind::Result)) {
            return no_such_method("expect", self.type_name(of)?);
        }
        let whole = self.referent(of).and_then(|it| self.read(it))?;
        let flag = self.part_at(whole, FLAG).and_then(|it| self.node(it))?;
        let field = self.part_at(whole, position)?;
        if self.module.known_bool(flag) != Some(position == VALUE) {
            let fails = if position == VALUE { self.unary(UnaryOp::Not, flag)? } else { flag };
            self.when(fails, |r| r.fail_with(text))?;
        }
        if let Item::Absent = field {
            let zero = self.function_result().map(|ty| self.leaf(Op::Zero, ty));
            return self.push_ending(Op::Return(zero), Type::Unit, true);
        }
        Ok(field)
    }
}
