//! Makes a program a kernel, with the builder.

use std::cell::RefCell;

use wgweave::builder::{Array, Expr, Input, Loop, Var};
use wgweave::lang::{workgroup_exclusive_sum, workgroup_sum};
use wgweave::prelude::*;

use crate::formulas::{kinked, smooth};
use crate::program::*;

struct Writer<'b, T> {
    b: &'b KernelBuilder,
    number: Expr<usize>,
    a: Expr<T>,
    x: Input<T>,
    counts: Input<u32>,
    own: Array<T>,
    cells: Array<T>,
    totals: Array<Atomic<f32>>,
    variables: [Var<T>; VARIABLES],
    array: Array<T>,
    tile: Array<T>,
    loops: RefCell<Vec<(Loop, Expr<usize>)>>,
}

pub fn build<T: Float>(program: &Program) -> Result<Kernel, wgweave::BuildError> {
    let builder = KernelBuilder::new("random", GROUP);
    let b = &builder;
    let (a, x, number) =
        (b.param("a"), b.input::<T>("x"), b.bind("i", b.global_id().x().cast::<usize>()));
    let (out, appended, counter) =
        (b.output::<T>("out"), b.output::<T>("appended"), b.output::<Atomic<u32>>("counter"));
    let it = Writer {
        b,
        number,
        a,
        x,
        counts: b.input("counts"),
        own: b.output("own"),
        cells: b.output("cells"),
        totals: b.output("totals"),
        variables: std::array::from_fn(|k| b.var("v", x.load(number + k))),
        array: b.array("array", a, FEW),
        tile: b.workgroup_array("tile", GROUP),
        loops: RefCell::default(),
    };
    if !program.phases.is_empty() {
        it.place(Place::OwnTile).set(x.load(number));
        b.workgroup_barrier();
        it.phases(&program.phases);
    }
    if let Some((pair, value)) = &program.appended {
        b.if_then(it.holds(pair), || {
            appended.store(counter.at(0).fetch_add(1).cast::<usize>(), it.value(value))
        });
    }
    it.block(&program.last);
    let values = it.variables.map(Var::get).into_iter().chain((0..FEW).map(|k| it.array.load(k)));
    let terms = values.zip(1u8..).map(|(value, by)| value * T::from_f32(by.into()));
    out.store(number, terms.reduce(|sum, term| sum + term).expect("there are variables"));
    builder.finish()
}

impl<T: Float> Writer<'_, T> {
    fn phases(&self, phases: &[Phase]) {
        let b = self.b;
        for phase in phases {
            match phase {
                Phase::Each(statements) => {
                    self.block(statements);
                    b.workgroup_barrier();
                }
                Phase::Sum(variable, value) => {
                    let value = self.value(value);
                    self.variables[*variable].set(expr!(b, |value| workgroup_sum(value)));
                }
                Phase::ExclusiveSum(variable, value) => {
                    let value = self.value(value);
                    self.variables[*variable].set(expr!(b, |value| workgroup_exclusive_sum(value)));
                }
                Phase::Repeat(times, phases) => {
                    // A length is not known when the kernel is built.
                    let end = self.x.len() - (GATHERED - times);
                    b.for_each("round", b.range::<usize>(0, end), |_| self.phases(phases));
                }
            }
        }
    }

    fn block(&self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&self, statement: &Statement) {
        let b = self.b;
        match statement {
            Statement::Store(place, update, value) => {
                let (value, place) = (self.value(value), self.place(*place));
                match update {
                    Update::Set => place.set(value),
                    Update::Add => _ = expr!(b, |place, value| *place += value),
                    Update::Subtract => _ = expr!(b, |place, value| *place -= value),
                    Update::Multiply => _ = expr!(b, |place, value| *place *= value),
                }
            }
            Statement::AddTotal(index, value) => {
                self.totals.at(self.index(*index, FEW)).fetch_add(self.value(value).cast::<f32>());
            }
            Statement::If(pair, then, otherwise) => {
                b.if_else(self.holds(pair), || self.block(then), || self.block(otherwise));
            }
            Statement::Loop(iterations, body) => {
                let body = |counter| {
                    self.loops.borrow_mut().push((b.this_loop(), counter));
                    self.block(body);
                    self.loops.borrow_mut().pop();
                };
                match *iterations {
                    Iterations::Forward(end) => {
                        b.for_each("k", b.range(0, self.index(end, 7)), body)
                    }
                    Iterations::Reversed(end) => {
                        b.for_each("k", b.range_inclusive(1, self.index(end, 7)).rev(), body)
                    }
                    Iterations::Stepped(end) => {
                        b.for_each("k", b.range(1, self.index(end, 7) + 3).step_by(2), body)
                    }
                    Iterations::While(end) => {
                        let (end, next) = (self.index(end, 7), b.var("next", 0usize));
                        b.while_loop(
                            || next.get().lt(end),
                            || {
                                let counter = b.bind("k", next.get());
                                next.set(counter + 1);
                                body(counter);
                            },
                        );
                    }
                }
            }
            &Statement::Break(depth) => self.loops.borrow()[depth].0.break_loop(),
            &Statement::Continue(depth) => self.loops.borrow()[depth].0.continue_loop(),
            Statement::Return => b.return_early(),
        }
    }

    fn index(&self, index: Index, len: usize) -> Expr<usize> {
        match index {
            Index::Constant(value) => self.b.constant(value % len),
            Index::Invocation if len >= INVOCATIONS => self.number,
            Index::Invocation => self.number % len,
            Index::Count => self.counts.load(self.number).cast::<usize>() % len,
            Index::Counter(depth, offset) => (self.loops.borrow()[depth].1 + offset) % len,
        }
    }

    fn place(&self, place: Place) -> Var<T> {
        match place {
            Place::Variable(number) => self.variables[number],
            Place::Array(index) => self.array.at(self.index(index, FEW)),
            Place::Own => self.own.at(self.number),
            Place::Cell(index) => self.cells.at(self.number * FEW + self.index(index, FEW)),
            Place::OwnTile => self.tile.at(self.number % GROUP),
        }
    }

    fn pair(&self, Pair(left, right, offset): &Pair) -> [Expr<T>; 2] {
        [self.value(left), self.value(right) + T::from_f32(*offset)]
    }

    fn holds(&self, pair: &Pair) -> Expr<bool> {
        let [x, y] = self.pair(pair);
        x.lt(y)
    }

    fn value(&self, value: &Value) -> Expr<T> {
        let b = self.b;
        match *value {
            Value::Constant(value) => b.constant(T::from_f32(value)),
            Value::Parameter => self.a,
            Value::Input(index) => self.x.load(self.index(index, GATHERED)),
            Value::Load(place) => self.place(place).get(),
            Value::Tile(index) => self.tile.load(self.index(index, GROUP)),
            Value::Smooth(which, ref operands) => {
                let [x, y, z] = operands.each_ref().map(|it| self.value(it));
                expr!(b, |x, y, z| smooth::<T>(which, x, y, z))
            }
            Value::Kinked(which, ref pair) => {
                let [x, y] = self.pair(pair);
                expr!(b, |x, y| kinked::<T>(which, x, y))
            }
            Value::If(ref pair, ref arms) => {
                b.if_value(self.holds(pair), || self.value(&arms[0]), || self.value(&arms[1]))
            }
        }
    }
}
