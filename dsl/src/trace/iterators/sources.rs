//! What can be iterated over, and the methods of ranges that do not iterate.

use std::rc::Rc;

use wgweave_ir::{BinaryOp, Method, Root, UnaryOp};

use super::Iter;
use super::counted::Counted;
use crate::trace::bundles::Kind;
use crate::trace::item::{Item, Reference};
use crate::trace::places::USIZE;
use crate::trace::{Tracer, Value};

use BinaryOp::*;

impl Tracer {
    /// `value.into_iter()`
    pub(in crate::trace) fn iterate(&self, value: Value) -> Option<Iter> {
        let (item, kind, is_slice, iter) = self.ask(|r| {
            let item = r.item(value)?;
            let iter = if let Item::Iterator(at) = r.referent(item)? {
                Some(r.iterators[at].clone())
            } else {
                None
            };
            Ok((
                item,
                r.kind_behind(item)?,
                matches!(r.type_behind(item)?, Some(wgweave_ir::Type::Slice(_))),
                iter,
            ))
        })?;
        Some(match kind {
            _ if iter.is_some() => return iter,
            Some(Kind::Range { is_inclusive })
                if matches!(item, Item::Reference(Reference { is_shared: false, .. })) =>
            {
                let (Some(end), false) = (self.ends_of(value)[1], is_inclusive) else {
                    return self.refuse_iterator(
                        "a kernel steps through `a..b` in a variable, but no other range; add `.into_iter()` to its `let`",
                    );
                };
                Iter::Started {
                    position: self.field(value, "start"),
                    end,
                    item: Rc::new(|_, counter, _| counter),
                }
            }
            Some(Kind::Range { is_inclusive }) => {
                let [start, end] = self.ends_of(value);
                let start = start?;
                let most = || {
                    self.step(|r| {
                        let ty = r.operand(start).and_then(|start| r.scalar_type(start))?;
                        Ok(Item::Node(r.integer(ty.limits().1, ty)))
                    })
                };
                Iter::Counted(Counted::of_range(
                    self,
                    [start, end.unwrap_or_else(most)],
                    is_inclusive || end.is_none(),
                ))
            }
            Some(Kind::Option | Kind::Result) => {
                let (value, variant) =
                    (self.load(value), if kind == Some(Kind::Option) { "Some" } else { "Ok" });
                let len = self.cast_to(wgweave_ir::ScalarType::Usize, self.part_at(value, 0));
                Iter::Counted(Counted::new(self, len, move |tracer, _, _| {
                    tracer.matched_position(value, variant, 0)
                }))
            }
            _ if is_slice || kind == Some(Kind::Array) => {
                let elements = self.load(value);
                Iter::Counted(Counted::new(
                    self,
                    self.len(elements),
                    move |tracer, index, is_written| match is_written {
                        true => tracer.step(|r| {
                            let index = r.operand(index)?;
                            r.matched_part(elements, |r, whole| r.select_part(whole, index))
                        }),
                        false => tracer.element_within(elements, index),
                    },
                ))
            }
            _ => {
                return self.refuse_iterator(
                    "a kernel iterates over ranges, arrays, slices and options; give this type a \
                     `#[function]` method that returns `impl Iterator`, made from one of those",
                );
            }
        })
    }

    /// The current `start` and `end` of a range, where it has them.
    pub(in crate::trace) fn ends_of(&self, range: Value) -> [Option<Value>; 2] {
        ["start", "end"].map(|name| {
            self.ask(|r| r.field_position(r.item(range)?, name))?
                .map(|position| self.part_at(range, position))
        })
    }

    pub(super) fn is_in_variable(&self, value: Value) -> bool {
        let view = self.ask(|r| r.view_behind(r.item(value)?)).flatten();
        view.is_some_and(|view| matches!(view.place.root, Root::Variable(_)))
    }

    /// The receiver of a method that takes `self`, which may be a `&mut` to an iterator.
    pub(super) fn owned(&self, value: Value) -> Value {
        self.step(|r| match r.item(value)? {
            item @ Item::Reference(Reference { is_shared: false, .. }) => r.borrow_as(item, false),
            item => r.read(r.referent(item)?),
        })
    }

    /// `repeat_n(value, count)`
    pub(in crate::trace) fn repeated(&self, value: Value, count: Value) -> Value {
        let count = self.step(|r| r.operand_of(count, &USIZE).map(Item::Node));
        self.keep_iterator(Some(Iter::Counted(Counted::new(self, count, move |_, _, _| value))))
    }

    /// `of.chunks(size)`, `of.chunks_exact(size)` or `of.windows(size)`.
    pub(in crate::trace) fn parts_of(&self, form: &str, of: Value, size: Value) -> Value {
        let (len, size) = (self.len(of), self.step(|r| r.operand_of(size, &USIZE).map(Item::Node)));
        let count = match form {
            "chunks" => self.sized(Method::div_ceil, len, size),
            "chunks_exact" => self.binary(Div, len, size),
            _ => self.sized(Method::saturating_sub, len, self.binary(Sub, size, self.integer(1))),
        };
        let (overlaps, is_exact) = (form == "windows", form != "chunks");
        self.keep_iterator(Some(Iter::Counted(Counted::new(self, count, move |tracer, at, _| {
            let start = if overlaps { at } else { tracer.binary(Mul, at, size) };
            let left = || tracer.sized(Method::min, size, tracer.binary(Sub, len, start));
            tracer.window_within(of, start, if is_exact { size } else { left() })
        }))))
    }

    /// `None` if `name` is no such method.
    pub(in crate::trace) fn range_method(
        &self,
        name: &str,
        of: Value,
        rest: &[Value],
        is_inclusive: bool,
    ) -> Option<Value> {
        let ([start, end], below) = (self.ends_of(of), if is_inclusive { Le } else { Lt });
        match (name, rest) {
            ("start", []) => start.map(|start| self.borrow(start)),
            ("end", []) => end.map(|end| self.borrow(end)),
            ("is_empty", []) => Some(self.unary(UnaryOp::Not, self.binary(below, start?, end?))),
            ("contains", &[value]) => {
                let tests = [
                    start.map(|it| self.binary(Le, it, value)),
                    end.map(|it| self.binary(below, value, it)),
                ];
                Some(
                    tests
                        .into_iter()
                        .flatten()
                        .fold(self.truth(true), |all, it| self.combine_tests(all, it, false)),
                )
            }
            ("clone", []) => Some(self.step(|r| r.read(r.referent(r.item(of)?)?))),
            _ => None,
        }
    }
}
