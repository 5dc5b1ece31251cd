//! Iterators. Adapters only describe one, and what consumes it records a plain loop, in which each
//! item passes through every adapter before the next is made.
//!
//! - `counted`: those that a range's counter drives, which can be zipped, cut and reversed for free.
//! - `sources`: ranges, slices and options, as iterators.
//! - `adapters`, `consumers`: the methods of `Iterator`.
//! - `late`: a variable whose type shows only inside the loop.

mod adapters;
mod consumers;
mod counted;
mod late;
mod sources;

use std::rc::Rc;

use counted::Counted;
pub(super) use late::Late;
use wgweave_ir::{BinaryOp, Type};

use super::item::Item;
use super::{RangeShape, Target, Tracer, Value};

#[derive(Clone)]
pub(super) enum Iter {
    Counted(Counted),
    /// One that can be left and taken up again. `position` is a variable, which counts up to `end`.
    Started {
        position: Value,
        end: Value,
        item: counted::ItemAt,
    },
    Chain(Rc<[Iter; 2]>),
    /// The items of each item, which are taken last first if it `is_reversed`.
    Flatten {
        outer: Rc<Iter>,
        is_reversed: bool,
    },
    /// `goes_on` is a variable, for a started stage that must stay ended.
    Stage {
        source: Rc<Iter>,
        stage: Rc<Stage>,
        goes_on: Option<Value>,
    },
}

/// An adapter, as the code that an item goes through.
pub(super) struct Stage {
    step: Box<Step>,
    kind: StageKind,
}

type Step = dyn Fn(&Tracer, Value, &Next<'_>);

#[derive(Clone, Copy)]
enum StageKind {
    /// It treats each item alone, so it serves for a reversed iterator too.
    Stateless,
    Stateful,
    /// It takes no more items once this variable is zero.
    Limited(Value),
    /// It takes no more items once it has stopped.
    Fused,
}

/// What a stage can do with an item.
struct Next<'a> {
    emit: &'a dyn Fn(Value),
    /// Leaves the loop.
    stop: &'a dyn Fn() -> Value,
}

/// How a loop is to be recorded.
#[derive(Clone, Default)]
struct Form<'a> {
    label: &'a str,
    unrolls: bool,
    /// It is the loop of a `for`, straight over its iterator.
    is_written: bool,
    /// Variables, of which any that is zero or false ends the loop before its next item is made.
    limits: Vec<Value>,
}

/// Records what is done with one item.
type Sink<'a> = &'a dyn Fn(Target, Value);

impl Tracer {
    /// `for item in source { body }`
    #[track_caller]
    pub fn for_each(&self, source: Value, label: &str, unrolls: bool, body: Sink<'_>) -> Value {
        self.at_caller(|| {
            let form = Form { label, unrolls, is_written: true, limits: Vec::new() };
            let body = |target, item| self.as_user(|| body(target, item));
            self.iterate(source).inspect(|iter| self.record_loop(iter, &form, &body));
            self.unit()
        })
    }

    /// `None` if `name` is no method that kernels have.
    pub(super) fn iterator_method(
        &self,
        name: &str,
        of: Value,
        rest: &[Value],
        gives: Option<Type>,
    ) -> Option<Value> {
        let advances = matches!(
            name,
            "next"
                | "nth"
                | "by_ref"
                | "any"
                | "all"
                | "find"
                | "find_map"
                | "position"
                | "rfind"
                | "rposition"
        ) || name.starts_with("try_");
        let of = if advances && self.is_in_variable(of) {
            self.borrow_as(of, false)
        } else {
            self.owned(of)
        };
        let Some(iter) = self.iterate(of) else { return Some(self.never()) };
        match self.adapt(name, &iter, rest) {
            Some(adapted) => Some(self.keep_iterator(adapted)),
            None => self.consume(name, iter, rest, gives),
        }
    }

    pub(super) fn keep_iterator(&self, iter: Option<Iter>) -> Value {
        let Some(iter) = iter else { return self.never() };
        self.step(|r| {
            r.iterators.push(iter);
            Ok(Item::Iterator(r.iterators.len() - 1))
        })
    }

    /// For an iterator that cannot be made.
    fn refuse_iterator<T>(&self, message: &str) -> Option<T> {
        self.refuse(message);
        None
    }

    /// The same iterator, with its position in variables, so that each use goes on from the last.
    pub(super) fn start(&self, iter: Iter) -> Option<Iter> {
        Some(match iter {
            Iter::Counted(counted) => {
                let (end, item) = counted.by_position(self);
                Iter::Started { position: self.variable("position", self.usize(0)), end, item }
            }
            Iter::Started { .. } | Iter::Stage { goes_on: Some(_), .. } => iter,
            Iter::Chain(both) => {
                Iter::Chain(Rc::new([self.start(both[0].clone())?, self.start(both[1].clone())?]))
            }
            Iter::Stage { source, stage, .. } => Iter::Stage {
                source: Rc::new(self.start((*source).clone())?),
                goes_on: matches!(stage.kind, StageKind::Fused)
                    .then(|| self.variable("goes_on", self.truth(true))),
                stage,
            },
            Iter::Flatten { .. } => {
                return self.refuse_iterator(
                    "a kernel cannot stop within a `flat_map` and go on later; use it up in one \
                     expression, put it first in a `zip`, or write two loops",
                );
            }
        })
    }

    /// Records a loop that hands each item to `sink`.
    fn each(&self, iter: &Iter, sink: Sink<'_>) {
        self.record_loop(iter, &Form::default(), sink);
    }

    fn record_loop(&self, iter: &Iter, form: &Form<'_>, sink: Sink<'_>) {
        let mut inner = Form { is_written: false, ..form.clone() };
        match iter {
            Iter::Counted(counted) => {
                self.count_over(counted.bounds, counted.shape, form, &|target, counter| {
                    sink(target, (counted.item)(self, counter, form.is_written));
                })
            }
            Iter::Started { position, end, item } => {
                let bounds = [self.load(*position), *end, self.integer(1)];
                self.count_over(bounds, RangeShape::default(), form, &|target, counter| {
                    self.assign(
                        None,
                        self.binary(BinaryOp::Add, counter, self.integer(1)),
                        *position,
                    );
                    sink(target, item(self, counter, false));
                });
            }
            Iter::Chain(both) => {
                let whole = self.open_block(form.label);
                for half in both.iter() {
                    self.record_loop(half, &inner, &|target, item| {
                        sink(whole.around(target), item)
                    });
                }
                self.close_target(self.unit());
            }
            Iter::Flatten { outer, is_reversed } => {
                self.record_loop(outer, &inner, &|whole, items| {
                    let items = self
                        .iterate(items)
                        .and_then(|it| if *is_reversed { self.reverse(&it) } else { Some(it) });
                    let form = Form { label: "", ..inner.clone() };
                    items.inspect(|it| {
                        self.record_loop(it, &form, &|target, item| {
                            sink(whole.around(target), item)
                        })
                    });
                })
            }
            Iter::Stage { source, stage, goes_on } => {
                inner.limits.extend(goes_on);
                if let StageKind::Limited(left) = stage.kind {
                    inner.limits.push(left);
                }
                self.record_loop(source, &inner, &|target, item| {
                    let stop = || {
                        goes_on.map(|goes_on| self.assign(None, self.truth(false), goes_on));
                        self.break_from(target, self.unit())
                    };
                    (stage.step)(
                        self,
                        item,
                        &Next { emit: &|item| sink(target, item), stop: &stop },
                    );
                });
            }
        }
    }

    /// A loop over a range, which hands its counter to `sink`.
    fn count_over(&self, bounds: [Value; 3], shape: RangeShape, form: &Form<'_>, sink: Sink<'_>) {
        let iteration = |target, counter| {
            self.ask(|r| r.operand(counter).map(|id| r.unnamed_counters.insert(id)));
            for &limit in &form.limits {
                let is_reached = self.binary(BinaryOp::Eq, limit, self.integer(0));
                self.when(is_reached, &|| self.break_from(target, self.unit()));
            }
            sink(target, counter);
        };
        if form.unrolls {
            let (target, mut iterations) = self.open_unrolled(form.label, bounds, shape);
            while let Some(counter) = self.next_iteration(&mut iterations) {
                iteration(target, counter);
            }
        } else {
            let (target, counter) = self.open_for(form.label, "counter", bounds, shape);
            iteration(target, counter);
        }
        self.close_target(self.unit());
    }
}
