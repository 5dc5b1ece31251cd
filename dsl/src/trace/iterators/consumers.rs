//! The methods that take an iterator's items.

use std::cell::Cell;

use wgweave_ir::{BinaryOp, Literal, Op, ScalarType, Type, UnaryOp};

use super::{Iter, Late};
use crate::trace::bundles::Kind;
use crate::trace::item::Item;
use crate::trace::recorder::unsupported;
use crate::trace::{Tracer, Value};

use BinaryOp::*;

/// `any` and `all` of this many items become `||` and `&&`, which the optimiser sees through.
const MAX_CHAINED: i128 = 4;

impl Tracer {
    /// `None` if `name` is no such method.
    pub(super) fn consume(
        &self,
        name: &str,
        iter: Iter,
        rest: &[Value],
        gives: Option<Type>,
    ) -> Option<Value> {
        let function = rest.last().map(|&last| self.callable(last));
        let apply = |arguments: &[Value]| {
            function.map_or_else(|| self.never(), |it| self.call_value(it, arguments))
        };
        let each = |sink: &dyn Fn(Value)| self.each(&iter, &|_, item| sink(item));
        Some(match (name, rest) {
            ("next", []) => self.next(&iter),
            ("nth", &[count]) => self
                .adapt("skip", &iter, &[count])?
                .map_or_else(|| self.never(), |it| self.next(&it)),
            ("for_each", [_]) => {
                each(&|item| _ = apply(&[item]));
                self.unit()
            }
            ("len", []) if let Iter::Started { position, end, .. } = iter => {
                self.cast_to(ScalarType::Usize, self.binary(Sub, end, position))
            }
            ("len" | "count", [])
                if let Iter::Counted(counted) = &iter
                    && (name == "len" || !counted.calls) =>
            {
                counted.by_position(self).0
            }
            ("count", []) => {
                let count = self.variable("count", self.usize(0));
                each(&|_| _ = self.assign(Some(Add), self.integer(1), count));
                self.load(count)
            }
            ("sum" | "product", []) => self.total(name, &iter, gives?),
            ("fold", &[first, _]) => {
                let folded = self.assignable("folded", first);
                let current = || self.load(self.current(folded));
                each(&|item| _ = self.assign(None, apply(&[current(), item]), folded));
                current()
            }
            ("any" | "all", [_]) => self.any(Some(iter), name == "any", &|item| apply(&[item])),
            ("find", [_]) => self.first(&iter, &|item| {
                let item = self.load(item);
                self.optional(apply(&[self.borrow(item)]), item)
            }),
            ("find_map", [_]) => self.first(&iter, &|item| apply(&[item])),
            ("rfind", [_]) => self.consume("find", self.reverse(&iter)?, rest, gives)?,
            ("position" | "rposition", [_]) => {
                let numbered = self.adapt("enumerate", &iter, &[])??;
                let numbered = if name == "position" { numbered } else { self.reverse(&numbered)? };
                self.first(&numbered, &|pair| {
                    self.optional(apply(&[self.part_at(pair, 1)]), self.part_at(pair, 0))
                })
            }
            ("try_fold", &[first, _]) => {
                let folded = self.assignable("folded", first);
                let current = || self.load(self.current(folded));
                let keep = |next| _ = self.assign(None, next, folded);
                self.until_failure(&iter, &|item| apply(&[current(), item]), &keep, &current)
            }
            ("try_for_each", [_]) => {
                self.until_failure(&iter, &|item| apply(&[item]), &|_| {}, &|| self.unit())
            }
            ("last", []) => {
                let (last, is_found) =
                    (Late::new(self, "last"), self.variable("is_found", self.truth(false)));
                each(&|item| {
                    _ = (last.set(self.load(item)), self.assign(None, self.truth(true), is_found))
                });
                self.optional(is_found, last.value())
            }
            ("reduce", [_]) => {
                let (folded, is_found) =
                    (Late::new(self, "folded"), self.variable("is_found", self.truth(false)));
                each(&|item| {
                    let item = self.load(item);
                    folded.place(item, &|ty| ty);
                    self.choose(
                        self.load(is_found),
                        &|| folded.set(apply(&[folded.value(), item])),
                        &|| folded.set(item),
                    );
                    self.assign(None, self.truth(true), is_found);
                });
                self.optional(is_found, folded.value())
            }
            // Of equal items, `min` gives the first and `max` the last.
            _ => {
                let (extreme, form) =
                    name.split_at_checked(3).filter(|(it, _)| matches!(*it, "min" | "max"))?;
                let op = if extreme == "min" { Gt } else { Le };
                match (form, rest) {
                    ("", []) => self.best(&iter, None, &|best, item| self.compare(op, best, item)),
                    ("_by", [_]) => self.best(&iter, None, &|best, item| {
                        self.is_ordered(op, apply(&[self.borrow(best), self.borrow(item)]))
                    }),
                    ("_by_key", [_]) => {
                        let key = |item| apply(&[self.borrow(item)]);
                        self.best(&iter, Some(&key), &|best, item| self.compare(op, best, item))
                    }
                    _ => return None,
                }
            }
        })
    }

    /// The next item, as an `Option`.
    pub(super) fn next(&self, iter: &Iter) -> Value {
        let some = |item| self.wrapped("Some", item);
        match iter {
            Iter::Counted(counted) => {
                let ((len, item), first) = (counted.by_position(self), self.usize(0));
                self.some_if(self.binary(Gt, len, first), &|| some(item(self, first, false)))
            }
            Iter::Started { position, end, item } => {
                let at = self.load(*position);
                self.some_if(self.binary(Lt, at, *end), &|| {
                    self.assign(Some(Add), self.integer(1), *position);
                    some(item(self, at, false))
                })
            }
            _ => self.first(iter, &some),
        }
    }

    /// Whether `test` gives `outcome` for any item. For `false`, that is negated, which makes it `all`.
    pub(in crate::trace) fn any(
        &self,
        iter: Option<Iter>,
        outcome: bool,
        test: &dyn Fn(Value) -> Value,
    ) -> Value {
        if let Some(Iter::Counted(counted)) = &iter
            && let (len, item) = counted.by_position(self)
            && let Some(Some(len @ 1..=MAX_CHAINED)) =
                self.ask(|r| r.operand(len).map(|len| r.module.known_integer(len)))
        {
            let holds = |at: i128| test(item(self, self.usize(at as usize), false));
            return (1..len).fold(holds(0), |so_far, at| match outcome {
                true => self.choose(so_far, &|| self.truth(true), &|| holds(at)),
                false => self.choose(so_far, &|| holds(at), &|| self.truth(false)),
            });
        }
        let verdict =
            self.variable(if outcome { "any_holds" } else { "all_hold" }, self.truth(!outcome));
        iter.inspect(|iter| {
            self.each(iter, &|target, item| {
                let decides =
                    if outcome { test(item) } else { self.unary(UnaryOp::Not, test(item)) };
                self.when(decides, &|| {
                    self.assign(None, self.truth(outcome), verdict);
                    self.break_from(target, self.unit())
                });
            })
        });
        self.load(verdict)
    }

    /// The first `Some` that `select` gives.
    fn first(&self, iter: &Iter, select: &dyn Fn(Value) -> Value) -> Value {
        let (found, is_found) =
            (Late::new(self, "found"), self.variable("is_found", self.truth(false)));
        self.each(iter, &|target, item| {
            let option = select(item);
            self.when(self.undecided(self.part_at(option, 0)), &|| {
                found.set(self.part_at(option, 1));
                self.assign(None, self.truth(true), is_found);
                self.break_from(target, self.unit())
            });
        });
        self.optional(is_found, found.value())
    }

    /// The first `None` or `Err` that `attempt` gives, or else `total` as a `Some` or an `Ok`.
    fn until_failure(
        &self,
        iter: &Iter,
        attempt: &dyn Fn(Value) -> Value,
        keep: &dyn Fn(Value),
        total: &dyn Fn() -> Value,
    ) -> Value {
        let (error, goes_on) =
            (Late::new(self, "error"), self.variable("goes_on", self.truth(true)));
        let is_result = Cell::new(false);
        self.each(iter, &|target, item| {
            let outcome = attempt(item);
            is_result
                .set(self.ask(|r| r.kind_behind(r.item(outcome)?)) == Some(Some(Kind::Result)));
            self.when(self.undecided(self.unary(UnaryOp::Not, self.part_at(outcome, 0))), &|| {
                is_result.get().then(|| error.set(self.part_at(outcome, 2)));
                self.assign(None, self.truth(false), goes_on);
                self.break_from(target, self.unit())
            });
            keep(self.part_at(outcome, 1));
        });
        match is_result.get() {
            true => self.result_of(self.load(goes_on), total, &|| error.value()),
            false => self.optional(goes_on, total()),
        }
    }

    /// The item that none after it beats. `is_beaten` takes the best so far and another, or their keys.
    fn best(
        &self,
        iter: &Iter,
        key_of: Option<&dyn Fn(Value) -> Value>,
        is_beaten: &dyn Fn(Value, Value) -> Value,
    ) -> Value {
        let (best, best_key) = (Late::new(self, "best"), Late::new(self, "best_key"));
        let (is_found, held) =
            (self.variable("is_found", self.truth(false)), key_of.map_or(&best, |_| &best_key));
        self.each(iter, &|_, item| {
            let item = self.load(item);
            let key = key_of.map_or(item, |key_of| key_of(item));
            held.place(key, &|ty| ty);
            let is_first = self.unary(UnaryOp::Not, is_found);
            self.when(
                self.choose(is_first, &|| self.truth(true), &|| is_beaten(held.value(), key)),
                &|| {
                    key_of.map(|_| best_key.set(key));
                    best.set(item);
                    self.assign(None, self.truth(true), is_found)
                },
            );
        });
        self.optional(is_found, best.value())
    }

    /// `sum` or `product`, which gives a `ty`. As on the host, a float of 16 bits is added up in `f32`.
    fn total(&self, name: &str, iter: &Iter, ty: Type) -> Value {
        let (op, is_half) = (if name == "sum" { Add } else { Mul }, |it: ScalarType| {
            it.is_float() && it.bytes() == 2
        });
        let kept =
            ty.scalar().filter(|&it| is_half(it)).map_or(ty.clone(), |_| ScalarType::F32.into());
        let first = self.step(|r| match (&kept, op) {
            // Rust's sum of no floats is a negative zero, which leaves the sign of any other.
            (&Type::Scalar(scalar), Add) if scalar.is_float() => {
                Ok(Item::Node(r.literal(Literal::F32(-0.0).cast(scalar))))
            }
            (&Type::Scalar(scalar), _) => Ok(Item::Node(r.integer((op == Mul).into(), scalar))),
            (&Type::Vector(scalar, _), _) => {
                let component = r.integer((op == Mul).into(), scalar);
                r.push_item(Op::Repeat(component), kept.clone())
            }
            _ => unsupported(format!(
                "a kernel's `{name}` gives a number or a vector; use `fold` for a `{ty}`"
            )),
        });
        let total = self.variable(name, first);
        self.each(iter, &|_, item| {
            let item = self.step(|r| r.operand_of(item, &ty).map(Item::Node));
            self.assign(Some(op), self.convert(item, kept.clone()), total);
        });
        self.convert(total, ty)
    }
}
