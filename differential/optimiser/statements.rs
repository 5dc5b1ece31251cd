//! Random declarations, writes, branches, jumps and loops.

use wgweave::builder::{Expr, Steps};
use wgweave::lang::{Integer, UVec4};
use wgweave::prelude::*;

use crate::generator::{Generator, OWN, Shape};

#[function]
fn accumulate(total: &mut u32, amount: u32) {
    if amount == 2 {
        return;
    }
    *total = *total * 3 + amount;
}

#[function]
fn sort(values: &mut [u32]) {
    for next in 1..values.len() {
        let mut at = next;
        while at > 0 && values[at - 1] > values[at] {
            values.swap(at - 1, at);
            at -= 1;
        }
    }
}

impl Generator<'_> {
    pub fn declare(&self) {
        let (b, first) = (self.b, self.value(2));
        let scope = || self.scope.borrow_mut();
        match self.below(8) {
            0 | 1 => scope().values.push(b.bind("value", first)),
            2 | 3 => {
                let len = self.one_of(&[1, 2, 3, 4, 6, 9, 20]);
                scope().arrays.push((b.array("array", first, len), len));
            }
            4 if self.one_in(2) => {
                scope().vectors.push(b.var("vector", Expr::<UVec4>::new(b, first, 3, first, 0)));
            }
            4 => scope().pairs.push(b.var("pair", b.join((first, b.constant([1u32, 2, 3]))))),
            _ => scope().variables.push(b.var("variable", first)),
        }
    }

    pub fn block(&self, depth: usize) {
        self.scoped(|| (0..1 + self.below(3)).for_each(|_| self.statement(depth)));
    }

    pub fn statement(&self, depth: usize) {
        let Some(fuel) = self.fuel.get().checked_sub(1) else { return };
        self.fuel.set(fuel);
        let (b, inner) = (self.b, || self.block(depth - 1));
        match self.below(if depth == 0 { 11 } else { 20 }) {
            0 => self.declare(),
            1..9 => self.write(),
            9 | 10 => b.if_then(self.condition(1), || self.jump()),
            11 | 12 => b.if_then(self.condition(2), inner),
            13 => b.if_else(self.condition(2), inner, inner),
            14..17 => self.counted_loop(inner),
            _ => self.open_loop(inner),
        }
    }

    fn write(&self) {
        let (b, value) = (self.b, self.value(2));
        let updated = |old| if self.one_in(3) { value } else { self.operate(old, value) };
        match self.below(16) {
            0..4 if let Some(it) = self.pick(|it| &it.variables) => it.set(updated(it.get())),
            4..8 if let Some((array, len)) = self.pick(|it| &it.arrays) => {
                let element = array.at(self.index(len, 1));
                element.set(updated(element.get()));
            }
            8 if let Some(vector) = self.pick(|it| &it.vectors) => match self.below(2) {
                0 => vector.z().set(updated(vector.get().x())),
                _ => vector.set(vector.get() * 3 + Expr::<UVec4>::new(b, 1, value, 0, value)),
            },
            9 if let Some(pair) = self.pick(|it| &it.pairs) => {
                let at = self.index(3, 1);
                expr!(b, |pair, at, value| {
                    pair.1[at] += pair.0;
                    pair.0 = value;
                });
            }
            10 if let Some(total) = self.pick(|it| &it.variables) => {
                expr!(b, |total, value| accumulate(total, value));
            }
            11 if let Some((values, ..10)) = self.pick(|it| &it.arrays) => {
                expr!(b, |values| sort(values));
            }
            12 => _ = self.totals.at(self.index(6, 1)).fetch_add(value),
            // Past the end, where a write does nothing.
            13 if self.one_in(2) => {
                let far = self.one_of(&[self.shape.output_len(), 1 << 30, 3 << 30]);
                self.out.store(self.own + far, value);
            }
            _ => {
                let element = self.out.at(self.own + self.index(OWN, 1));
                element.set(updated(element.get()));
            }
        }
    }

    fn jump(&self) {
        if self.one_in(2) {
            self.write();
        }
        match (self.below(6), self.pick(|it| &it.loops)) {
            (0 | 1, Some((target, true))) => target.continue_loop(),
            (..4, Some((target, _))) => target.break_loop(),
            (4, _) if let Some(exit) = self.pick(|it| &it.exits) => exit.break_with(self.value(0)),
            (5, _) if self.shape == Shape::Ordinary => self.b.return_early(),
            _ => {}
        }
    }

    fn loop_body(&self, counter: Expr<u32>, can_continue: bool, body: impl FnOnce()) {
        self.scoped(|| {
            self.scope.borrow_mut().values.push(counter);
            self.scope.borrow_mut().loops.push((self.b.this_loop(), can_continue));
            body();
        });
    }

    /// At most 12: a constant, the same for all invocations, a recent value, or their own.
    fn few(&self) -> Expr<u32> {
        match self.below(5) {
            0 | 1 => self.b.constant(self.below(13) as u32),
            2 => self.small.min(12),
            // Within a loop, this is often its counter.
            3 if let Some(&newest) = self.scope.borrow().values.last() => newest % 13,
            _ => self.value(1) % 13,
        }
    }

    fn steps<T: Integer>(&self, start: Expr<T>, end: Expr<T>) -> Steps<T> {
        let b = self.b;
        let mut steps =
            if self.one_in(4) { b.range_inclusive(start, end) } else { b.range(start, end) };
        for _ in 0..2 {
            match self.below(8) {
                0 | 1 => steps = steps.rev(),
                2 => steps = steps.step_by(self.few().cast::<usize>() % 4 + 1),
                _ => {}
            }
        }
        steps
    }

    fn counted_loop(&self, body: impl FnOnce()) {
        let b = self.b;
        let start = match self.below(5) {
            0 => self.value(0),
            1 => self.few(),
            _ => b.constant(0),
        };
        if self.one_in(4) {
            let start = start.cast::<i32>().saturating_sub(self.below(4) as i32);
            let end = start.saturating_add(self.few().cast::<i32>() - 1);
            b.for_each("i", self.steps(start, end), |i| self.loop_body(i.cast(), true, body));
        } else {
            let end = if self.one_in(2) { self.few() } else { start.saturating_add(self.few()) };
            b.for_each("i", self.steps(start, end), |i| self.loop_body(i, true, body));
        }
    }

    /// A `while` or a `loop`, whose counter nothing else writes.
    fn open_loop(&self, body: impl FnOnce()) {
        let (b, kind, limit) = (self.b, self.below(6), self.few());
        let counter = b.var("counter", if kind < 3 { b.constant(1) } else { limit });
        let stride = self.few() % 3 + 1;
        let (goes_on, advance) = (
            || match kind {
                0 | 2 => counter.get().lt(limit),
                1 => counter.get().le(limit),
                3 | 4 => counter.get().gt(0),
                _ => counter.get().ne(0),
            },
            || {
                counter.set(match kind {
                    0 | 1 => counter.get() + stride,
                    2 => counter.get() * 2,
                    3 => counter.get() / 2,
                    _ => counter.get() - 1,
                });
            },
        );
        let iteration = || {
            let (current, advances_first) = (counter.get(), self.one_in(2));
            if advances_first {
                advance();
            }
            self.loop_body(current, advances_first, body);
            if !advances_first {
                advance();
            }
        };
        let other_test = || {
            self.scoped(|| {
                self.scope.borrow_mut().values.push(counter.get());
                self.condition(1)
            })
        };
        match self.below(5) {
            0 => b.while_loop(|| b.and(goes_on(), other_test), iteration),
            1 => b.endless_loop(|| {
                b.if_then(!goes_on(), || b.break_loop());
                iteration();
            }),
            _ => b.while_loop(goes_on, iteration),
        }
        self.scope.borrow_mut().values.push(counter.get());
    }
}
