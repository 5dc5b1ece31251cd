//! A random kernel: its arguments, and what is in scope while its body is made.
//!
//! It has no race and no read out of range, and its floats are never rounded twice. So it has one
//! right result, on every device.

use std::cell::{Cell, RefCell};

use wgweave::BuildError;
use wgweave::builder::{Array, Exit, Expr, Input, Loop, Var};
use wgweave::lang::UVec4;
use wgweave::prelude::*;

use crate::random::Random;

/// The length of `data`.
pub const WORDS: usize = 64;
/// The words of the output that each invocation of an ordinary kernel owns.
pub const OWN: usize = 8;
const GROUP: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Ordinary,
    /// It has barriers, so it never returns early.
    Cooperative,
    /// A few steps without loops, on a grid that is large enough to be coarsened.
    Elementwise,
}

impl Shape {
    pub fn of(seed: u64) -> Self {
        match seed % 100 {
            99 => Self::Elementwise,
            ..15 => Self::Cooperative,
            _ => Self::Ordinary,
        }
    }

    pub fn invocations(self) -> usize {
        if self == Self::Elementwise { (1 << 21) + 77 } else { 2 * GROUP }
    }

    pub fn output_len(self) -> usize {
        self.invocations() * if self == Self::Elementwise { 1 } else { OWN }
    }
}

/// Most are small, or near a limit.
pub fn edgy(random: &mut Random) -> u32 {
    let near = random.below(9) as u32;
    match random.below(8) {
        0 => u32::MAX - near,
        1 => (1 << 31) + near - 4,
        2 => 1 << random.below(32),
        3 => random.bits() as u32,
        _ => near,
    }
}

#[derive(Clone, Default)]
pub struct Scope {
    pub values: Vec<Expr<u32>>,
    pub variables: Vec<Var<u32>>,
    /// Each with its length.
    pub arrays: Vec<(Array<u32>, usize)>,
    pub vectors: Vec<Var<UVec4>>,
    pub pairs: Vec<Var<(u32, [u32; 3])>>,
    /// Each with whether it can be continued, and still end.
    pub loops: Vec<(Loop, bool)>,
    pub exits: Vec<std::rc::Rc<Exit<u32>>>,
}

pub struct Generator<'b> {
    pub b: &'b KernelBuilder,
    pub shape: Shape,
    random: RefCell<Random>,
    pub scope: RefCell<Scope>,
    /// How many more statements it may make.
    pub fuel: Cell<usize>,
    pub small: Expr<u32>,
    pub data: Input<u32>,
    pub floats: Input<f32>,
    pub out: Array<u32>,
    /// Where this invocation's words of `out` start.
    pub own: Expr<usize>,
    pub totals: Array<Atomic<u32>>,
}

pub fn kernel(seed: u64) -> Result<Kernel, BuildError> {
    let (b, shape) = (KernelBuilder::new("random", GROUP), Shape::of(seed));
    let (small, any, id) = (b.param("small"), b.param("any"), b.global_id().x());
    let generator = Generator {
        b: &b,
        shape,
        random: Random::new(seed).into(),
        scope: Scope { values: vec![small, any, id, b.local_index()], ..Scope::default() }.into(),
        fuel: Cell::new(4 + seed as usize % 29),
        small,
        data: b.input("data"),
        floats: b.input("floats"),
        out: b.output("out"),
        own: id.cast::<usize>() * OWN,
        totals: b.output("totals"),
    };
    match shape {
        Shape::Elementwise => generator.elementwise(id.cast()),
        Shape::Ordinary | Shape::Cooperative => generator.body(),
    }
    b.finish()
}

impl Generator<'_> {
    pub fn below(&self, end: usize) -> usize {
        self.random.borrow_mut().below(end)
    }

    pub fn one_of<T: Clone>(&self, choices: &[T]) -> T {
        self.random.borrow_mut().pick(choices)
    }

    pub fn one_in(&self, count: usize) -> bool {
        self.random.borrow_mut().one_in(count)
    }

    pub fn edgy(&self) -> u32 {
        edgy(&mut self.random.borrow_mut())
    }

    /// One of the things of a kind that are in scope, and often a recent one.
    pub fn pick<T: Clone>(&self, kind: impl FnOnce(&Scope) -> &Vec<T>) -> Option<T> {
        let scope = self.scope.borrow();
        let all = kind(&scope);
        let among = if self.one_in(2) { all.len().min(2) } else { all.len() };
        (among > 0).then(|| all[all.len() - 1 - self.below(among)].clone())
    }

    /// What `make` declares is forgotten afterwards.
    pub fn scoped<T>(&self, make: impl FnOnce() -> T) -> T {
        let outer = self.scope.borrow().clone();
        let made = make();
        self.scope.replace(outer);
        made
    }

    fn elementwise(&self, i: Expr<usize>) {
        let write = || {
            let loaded = [self.data.load(i % WORDS), self.out.load(i)];
            self.scope.borrow_mut().values.extend(loaded);
            self.out.store(i, self.value(2) + loaded[0]);
        };
        if self.one_in(2) {
            self.b.if_then(i.ge(self.out.len()), || self.b.return_early());
            write();
        } else {
            self.b.if_then(i.lt(self.out.len()), write);
        }
    }

    fn body(&self) {
        let b = self.b;
        let shared = (self.shape == Shape::Cooperative).then(|| b.workgroup_array("tile", GROUP));
        (0..3).for_each(|_| self.declare());
        while self.fuel.get() > 0 {
            self.statement(3);
            if let Some(tile) = shared.filter(|_| self.one_in(2)) {
                b.for_each("phase", b.range(0, self.small % 3 + 1), |_| {
                    tile.store(b.local_index().cast::<usize>(), self.value(1));
                    b.workgroup_barrier();
                    let other = tile.load(self.index(GROUP, 1)) + tile.load(self.index(GROUP, 0));
                    self.pick(|it| &it.variables)
                        .into_iter()
                        .for_each(|it| it.set(it.get() + other));
                    b.workgroup_barrier();
                });
            }
        }
        // Some of what is in scope stays unread, and so is dead.
        let Scope { variables, arrays, vectors, pairs, .. } = self.scope.take();
        let parts = (variables.iter().map(|variable| variable.get()))
            .chain(arrays.iter().flat_map(|&(array, len)| (0..len).map(move |at| array.load(at))))
            .chain(vectors.iter().flat_map(|it| [it.get().x(), it.get().z()]))
            .chain(pairs.iter().map(|it| it.get().split()).flat_map(|it| [it.0, it.1.at(1)]));
        let digest =
            parts.filter(|_| !self.one_in(6)).fold(b.global_id().x(), |sum, it| sum * 31 + it);
        self.out.store(self.own, self.out.load(self.own) ^ digest);
    }
}
