//! Random values, conditions and indices.

use wgweave::builder::Expr;
use wgweave::lang::UVec4;
use wgweave::prelude::*;

use crate::generator::{Generator, OWN, Shape, WORDS};

const TABLE: [u32; 40] = {
    let (mut table, mut at) = ([0; 40], 0);
    while at < 40 {
        table[at] = (at * at * 7 % 23) as u32;
        at += 1;
    }
    table
};

#[function]
fn first_above(values: &[u32], limit: u32) -> u32 {
    for (at, value) in values.iter().enumerate() {
        if *value > limit {
            return at as u32;
        }
    }
    limit
}

#[function]
fn folded(x: u32, y: u32) -> u32 {
    if x.is_multiple_of(3) {
        return y;
    }
    if x > y { x - y } else { x * y }
}

impl Generator<'_> {
    /// Neither branches nor loops take part.
    fn leaf(&self) -> Expr<u32> {
        let is_elementwise = self.shape == Shape::Elementwise;
        match self.below(6) {
            0 => self.b.constant(self.edgy()),
            1..4 if !is_elementwise && let Some(it) = self.pick(|it| &it.variables) => it.get(),
            _ => self.pick(|it| &it.values).unwrap_or(self.small),
        }
    }

    pub fn value(&self, depth: usize) -> Expr<u32> {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf() };
        let (b, next) = (self.b, || self.value(self.below(depth + 1)));
        match self.below(if self.shape == Shape::Elementwise { 14 } else { 25 }) {
            0..5 => self.operate(next(), next()),
            5..7 => self.operate(next(), b.constant(self.edgy())),
            7 => self.signed(next().cast(), next().cast()).cast(),
            8 => self.signed(next().cast(), b.constant(self.edgy() as i32)).cast(),
            9 => self.data.load(self.index(WORDS, depth)),
            10 => b.if_value(self.condition(depth), next, next),
            11 if self.one_in(2) => self.float(depth + 1).cast(),
            11 => self.float(depth + 1).cast::<i32>().cast(),
            12 => b.constant(TABLE).at(self.index(TABLE.len(), depth)),
            13 => b.join([next(), b.constant(5), next()]).at(self.index(3, depth)),
            14..17 if let Some((array, len)) = self.pick(|it| &it.arrays) => {
                array.load(self.index(len, depth))
            }
            17 => self.out.load(self.own + self.index(OWN, depth)),
            18 if let Some(vector) = self.pick(|it| &it.vectors) => {
                let sum = vector.get() + Expr::<UVec4>::new(b, next(), 1, next(), 2);
                [vector.get().y(), sum.x(), sum.z(), vector.w().get()][self.below(4)]
            }
            19 if let Some(pair) = self.pick(|it| &it.pairs) => {
                let (first, rest) = pair.get().split();
                first + rest.at(self.index(3, depth))
            }
            20 => {
                let (x, y) = (next(), next());
                expr!(b, |x, y| folded(x, y))
            }
            21 => {
                let start = self.index(WORDS - 8, depth);
                let (values, limit) = (self.data.slice(start, start + self.index(9, 0)), next());
                expr!(b, |values, limit| first_above(values, limit))
            }
            22 => b.match_on(next() % 6).arm(0, next).arm([2, 3], next).otherwise(next),
            23 => b.block_value(|exit| {
                self.scoped(|| {
                    self.scope.borrow_mut().exits.push(exit.into());
                    self.block(depth.min(1));
                    next()
                })
            }),
            _ => self.leaf(),
        }
    }

    pub fn operate(&self, x: Expr<u32>, y: Expr<u32>) -> Expr<u32> {
        match self.below(19) {
            0..3 => x + y,
            3 | 4 => x - y,
            5 => x * y,
            6 => x / y,
            7 => x % y,
            8 => x & y,
            9 => x | y,
            10 => x ^ y,
            11 => x << y,
            12 => x >> y,
            13 => x.min(y),
            14 => x.max(y),
            15 => x.saturating_sub(y),
            16 => x.saturating_add(y),
            17 => x.pow(y % 4),
            _ => !x + y.count_ones(),
        }
    }

    fn signed(&self, x: Expr<i32>, y: Expr<i32>) -> Expr<i32> {
        match self.below(11) {
            0 => x + y,
            1 => x - y,
            2 => x * y,
            3 => x / y,
            4 => x % y,
            5 => x >> y.cast::<u32>(),
            6 => x.min(y),
            7 => x.max(y),
            8 => x.clamp(-3, 9) & y,
            9 => x.abs(),
            _ => -x,
        }
    }

    fn float(&self, depth: usize) -> Expr<f32> {
        let next = || self.float(depth - 1);
        match self.below(if depth == 0 { 3 } else { 12 }) {
            0 => self.floats.load(self.index(16, 0)),
            1 => (self.leaf() % 1000).cast(),
            2 => self.b.constant(self.one_of(&[0.0, 1.0, -1.0, 7.5, 1e10])),
            3 | 4 => next().min(next()),
            5 | 6 => next().max(next()),
            7 => next().abs(),
            8 => -next().floor(),
            9 => next() / 4.0,
            10 => next().clamp(0.0, 1.0) * 8.0,
            _ => self.b.if_value(self.condition(0), next, next),
        }
    }

    pub fn condition(&self, depth: usize) -> Expr<bool> {
        let (b, next, value) = (self.b, || self.condition(depth - 1), || self.value(depth.min(1)));
        let limit = || if self.one_in(2) { b.constant(self.edgy()) } else { value() };
        match self.below(if depth == 0 { 8 } else { 13 }) {
            0 | 1 => value().lt(limit()),
            2 => value().ge(limit()),
            3 => value().le(limit()),
            4 => (value() % 3).eq(1),
            5 => value().ne(limit()),
            6 => value().cast::<i32>().gt(limit().cast::<i32>()),
            7 => limit().eq(value()),
            8 if self.one_in(2) => {
                b.and(next(), || self.out.at(self.own + self.index(OWN, 0)).get().lt(limit()))
            }
            8 => b.and(next(), next),
            9 => b.or(next(), next),
            10 => !next(),
            11 => next() & next(),
            _ => self.float(1).lt(self.float(1)),
        }
    }

    /// Below `len`, in a way that the optimiser may or may not be able to prove.
    pub fn index(&self, len: usize, depth: usize) -> Expr<usize> {
        let (b, any) = (self.b, || self.value(depth.min(1)).cast::<usize>());
        match self.below(6) {
            0 | 1 => b.constant(self.below(len)),
            2 => any().min(len - 1),
            3 => {
                let at = any();
                b.if_value(at.lt(len), || at, || 0)
            }
            _ => any() % len,
        }
    }
}
