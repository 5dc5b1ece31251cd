//! The methods that make one iterator of another. As in Rust, each sets up its state at once.

use std::rc::Rc;

use wgweave_ir::{BinaryOp, Method, UnaryOp};

use super::counted::Counted;
use super::{Iter, Next, Stage, StageKind};
use crate::trace::item::Item;
use crate::trace::places::USIZE;
use crate::trace::{Tracer, Value};

use BinaryOp::*;
use StageKind::*;

fn staged(
    source: &Iter,
    kind: StageKind,
    step: impl Fn(&Tracer, Value, &Next<'_>) + 'static,
) -> Iter {
    Iter::Stage {
        source: Rc::new(source.clone()),
        stage: Rc::new(Stage { step: Box::new(step), kind }),
        goes_on: None,
    }
}

/// `calls` if `change` calls a closure.
fn mapped(source: &Iter, calls: bool, change: impl Fn(&Tracer, Value) -> Value + 'static) -> Iter {
    match source {
        Iter::Counted(counted) => {
            let mut mapped = counted.map(change);
            mapped.calls |= calls;
            Iter::Counted(mapped)
        }
        _ => staged(source, Stateless, move |tracer, item, next| (next.emit)(change(tracer, item))),
    }
}

impl Tracer {
    /// `None` if `name` is no adapter, and `Some(None)` if it has failed.
    pub(super) fn adapt(&self, name: &str, source: &Iter, rest: &[Value]) -> Option<Option<Iter>> {
        let counted = if let Iter::Counted(counted) = source { Some(counted) } else { None };
        Some(Some(match (name, rest) {
            ("into_iter" | "by_ref", []) => source.clone(),
            ("clone", []) if is_stateless(source) && !self.has_stateful_closures() => {
                source.clone()
            }
            ("clone", []) => {
                return Some(self.refuse_iterator(
                    "a kernel cannot clone an iterator that keeps a count or other state; write it out again",
                ));
            }
            ("rev", []) => return Some(self.reverse(source)),
            ("copied" | "cloned", []) => {
                mapped(source, false, |tracer, item| tracer.load(tracer.dereference(item)))
            }
            ("flatten", []) => Iter::Flatten { outer: Rc::new(source.clone()), is_reversed: false },
            ("enumerate", []) if let Some(counted) = counted => {
                Iter::Counted(counted.enumerate(self))
            }
            ("enumerate", []) => {
                let count = self.variable("count", self.usize(0));
                staged(source, Stateful, move |tracer, item, next| {
                    let pair = tracer.pair(count, item);
                    tracer.assign(Some(Add), tracer.integer(1), count);
                    (next.emit)(pair);
                })
            }
            ("chain", &[other]) => {
                return Some(
                    self.iterate(other).map(|it| Iter::Chain(Rc::new([source.clone(), it]))),
                );
            }
            ("zip", &[other]) => {
                return Some(self.iterate(other).and_then(|other| self.zip(source, other)));
            }
            ("take" | "skip" | "step_by", &[count]) => {
                let count = self.step(|r| r.operand_of(count, &USIZE).map(Item::Node));
                self.counting(name, source, counted, count)
            }
            ("scan", &[first, function]) => {
                let (state, function) = (self.assignable("state", first), self.callable(function));
                staged(source, Stateful, move |tracer, item, next| {
                    tracer.emit_or_stop(
                        tracer.call_value(function, &[tracer.borrow_mut(state), item]),
                        next,
                    );
                })
            }
            (_, &[function]) => self.calling(name, source, function)?,
            _ => return None,
        }))
    }

    /// `repeat_with(function)`, `from_fn(function)` or `successors(first, function)`.
    pub(in crate::trace) fn generated(&self, name: &str, arguments: &[Value]) -> Value {
        let Some((&function, first)) = arguments.split_last() else { return self.never() };
        let coming = first.first().map(|&first| self.assignable("coming", first));
        let (function, may_end) = (self.callable(function), name != "repeat_with");
        let endless = Counted::new(self, self.usize(u32::MAX as usize), |_, counter, _| counter);
        self.keep_iterator(Some(staged(
            &Iter::Counted(endless),
            Stateful,
            move |tracer, _, next| {
                let Some(coming) = coming else {
                    let made = tracer.call_value(function, &[]);
                    return if may_end {
                        tracer.emit_or_stop(made, next)
                    } else {
                        (next.emit)(made)
                    };
                };
                let emit = |item| {
                    tracer.assign(
                        None,
                        tracer.call_value(function, &[tracer.borrow(item)]),
                        coming,
                    );
                    (next.emit)(item);
                };
                tracer.emit_or_stop(
                    tracer.load(tracer.current(coming)),
                    &Next { emit: &emit, ..*next },
                );
            },
        )))
    }

    /// The adapters that take a closure.
    fn calling(&self, name: &str, source: &Iter, function: Value) -> Option<Iter> {
        let names = [
            "map",
            "inspect",
            "flat_map",
            "filter",
            "filter_map",
            "take_while",
            "map_while",
            "skip_while",
        ];
        let function = names.contains(&name).then(|| self.callable(function))?;
        let apply = move |tracer: &Tracer, item| tracer.call_value(function, &[item]);
        // The closure borrows the item, which is then used again.
        let test = move |tracer: &Tracer, item| {
            let item = tracer.load(item);
            (item, apply(tracer, tracer.borrow(item)))
        };
        Some(match name {
            "map" => mapped(source, true, apply),
            "inspect" => mapped(source, true, move |tracer, item| test(tracer, item).0),
            "flat_map" => {
                Iter::Flatten { outer: Rc::new(mapped(source, true, apply)), is_reversed: false }
            }
            "filter" => staged(source, Stateless, move |tracer, item, next| {
                let (item, passes) = test(tracer, item);
                tracer.emit_if(passes, &|| item, next);
            }),
            "filter_map" => staged(source, Stateless, move |tracer, item, next| {
                let option = apply(tracer, item);
                tracer.emit_if(tracer.part_at(option, 0), &|| tracer.part_at(option, 1), next);
            }),
            "take_while" => staged(source, Fused, move |tracer, item, next| {
                let (item, passes) = test(tracer, item);
                tracer.emit_or_stop(tracer.optional(passes, item), next);
            }),
            "map_while" => staged(source, Stateful, move |tracer, item, next| {
                tracer.emit_or_stop(apply(tracer, item), next)
            }),
            _ => {
                let skips = self.variable("skips", self.truth(true));
                staged(source, Stateful, move |tracer, item, next| {
                    let item = tracer.load(item);
                    tracer.when(tracer.load(skips), &|| {
                        tracer.assign(None, test(tracer, item).1, skips)
                    });
                    tracer.emit_if(tracer.unary(UnaryOp::Not, skips), &|| item, next);
                })
            }
        })
    }

    /// `take`, `skip` and `step_by`.
    fn counting(&self, name: &str, source: &Iter, counted: Option<&Counted>, count: Value) -> Iter {
        match (name, counted.filter(|it| name == "take" || it.can_skip_items(self))) {
            ("take", Some(counted)) => Iter::Counted(counted.take(self, count)),
            ("skip", Some(counted)) => Iter::Counted(counted.skip(self, count)),
            (_, Some(counted)) => Iter::Counted(counted.step_by(self, count)),
            ("take", None) => {
                let left = self.variable("left", count);
                staged(source, Limited(left), move |tracer, item, next| {
                    tracer.assign(Some(Sub), tracer.integer(1), left);
                    (next.emit)(item);
                })
            }
            _ => {
                let (first, gap) = match name {
                    "skip" => (count, self.usize(0)),
                    _ => {
                        (self.usize(0), self.sized(Method::saturating_sub, count, self.integer(1)))
                    }
                };
                let left = self.variable("to_skip", first);
                staged(source, Stateful, move |tracer, item, next| {
                    let is_due = tracer.binary(Eq, left, tracer.integer(0));
                    let later = tracer
                        .choose(is_due, &|| gap, &|| tracer.binary(Sub, left, tracer.integer(1)));
                    tracer.assign(None, later, left);
                    tracer.emit_if(is_due, &|| item, next);
                })
            }
        }
    }

    fn zip(&self, first: &Iter, second: Iter) -> Option<Iter> {
        if let (Iter::Counted(first), Iter::Counted(second)) = (first, &second) {
            return Some(Iter::Counted(first.zip(self, second)));
        }
        let second = self.start(second)?;
        Some(staged(first, Stateful, move |tracer, item, next| {
            let (item, other) = (tracer.load(item), tracer.next(&second));
            let both = tracer.pair(item, tracer.part_at(other, 1));
            tracer.emit_or_stop(tracer.optional(tracer.part_at(other, 0), both), next);
        }))
    }

    pub(super) fn reverse(&self, iter: &Iter) -> Option<Iter> {
        match iter {
            Iter::Counted(counted) if let Some(reversed) = counted.reverse(self) => Some(Iter::Counted(reversed)),
            Iter::Chain(both) => Some(Iter::Chain(Rc::new([self.reverse(&both[1])?, self.reverse(&both[0])?]))),
            Iter::Flatten { outer, is_reversed } => {
                Some(Iter::Flatten { outer: Rc::new(self.reverse(outer)?), is_reversed: !is_reversed })
            }
            Iter::Stage { source, stage, .. } if matches!(stage.kind, Stateless) => {
                Some(Iter::Stage { source: Rc::new(self.reverse(source)?), stage: stage.clone(), goes_on: None })
            }
            _ => self.refuse_iterator(
                "a kernel cannot reverse an iterator that is in a `let mut`, or that leaves out items \
                 of a closure with effects; call `rev` earlier in the chain",
            ),
        }
    }

    /// Some closure of the kernel has a variable that moved into it.
    fn has_stateful_closures(&self) -> bool {
        self.recorder.borrow().closures.iter().any(|closure| closure.has_state())
    }

    fn emit_if(&self, condition: Value, item: &dyn Fn() -> Value, next: &Next<'_>) {
        self.when(self.undecided(condition), &|| {
            (next.emit)(item());
            self.unit()
        });
    }

    /// Passes on what an `Option` holds, and ends the iterator at a `None`.
    fn emit_or_stop(&self, option: Value, next: &Next<'_>) {
        self.when(self.undecided(self.unary(UnaryOp::Not, self.part_at(option, 0))), next.stop);
        (next.emit)(self.part_at(option, 1));
    }
}

/// Using it up leaves nothing behind that a second use would see, apart from what its closures keep.
fn is_stateless(iter: &Iter) -> bool {
    match iter {
        Iter::Counted(_) => true,
        Iter::Started { .. } => false,
        Iter::Chain(both) => both.iter().all(is_stateless),
        Iter::Flatten { outer, .. } => is_stateless(outer),
        Iter::Stage { source, stage, .. } => {
            matches!(stage.kind, Stateless) && is_stateless(source)
        }
    }
}
