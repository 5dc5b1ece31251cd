//! A random kernel, as a tree. It has no race, and its loops end.

use crate::formulas::{KINKED, SMOOTH};
use crate::random::Random;

pub const GROUP: usize = 4;
pub const INVOCATIONS: usize = 2 * GROUP;
pub const VARIABLES: usize = 3;
/// The elements of the local array, of `totals`, and of an invocation's part of `cells`.
pub const FEW: usize = 3;
pub const GATHERED: usize = INVOCATIONS + 3;

/// It is reduced to the length of what it indexes.
#[derive(Clone, Copy)]
pub enum Index {
    Constant(usize),
    Invocation,
    /// A number from the data, and the invocation's own.
    Count,
    /// The counter of the loop at this depth, plus a constant.
    Counter(usize, usize),
}

#[derive(Clone, Copy)]
pub enum Place {
    Variable(usize),
    Array(Index),
    /// Buffers that are read and written in place.
    Own,
    Cell(Index),
    /// Workgroup memory.
    OwnTile,
}

pub enum Value {
    Constant(f32),
    Parameter,
    Input(Index),
    Load(Place),
    Tile(Index),
    Smooth(usize, Box<[Value; 3]>),
    Kinked(usize, Box<Pair>),
    If(Box<Pair>, Box<[Value; 2]>),
}

/// Two values to compare. The constant is added to the second, which keeps them from being equal.
pub struct Pair(pub Value, pub Value, pub f32);

#[derive(Clone, Copy)]
pub enum Update {
    Set,
    Add,
    Subtract,
    Multiply,
}

#[derive(Clone, Copy)]
pub enum Iterations {
    Forward(Index),
    Reversed(Index),
    Stepped(Index),
    While(Index),
}

pub enum Statement {
    Store(Place, Update, Value),
    AddTotal(Index, Value),
    If(Pair, Vec<Statement>, Vec<Statement>),
    Loop(Iterations, Vec<Statement>),
    /// Each names the depth of its loop.
    Break(usize),
    Continue(usize),
    Return,
}

/// What a whole workgroup does together.
pub enum Phase {
    /// A barrier follows.
    Each(Vec<Statement>),
    Sum(usize, Value),
    ExclusiveSum(usize, Value),
    Repeat(usize, Vec<Phase>),
}

pub struct Program {
    pub phases: Vec<Phase>,
    /// Goes to a slot from an atomic counter, if the comparison holds.
    pub appended: Option<(Pair, Value)>,
    /// These may return.
    pub last: Vec<Statement>,
}

#[derive(Clone, Copy, PartialEq)]
enum Tile {
    Unused,
    /// Any element may be read, and none written.
    Shared,
    Own,
}

struct Generator {
    random: Random,
    fuel: usize,
    loops: usize,
    tile: Tile,
    may_return: bool,
    uses_cells: bool,
    has_atomics: bool,
}

impl Program {
    pub fn new(seed: u64, has_atomics: bool) -> Self {
        let mut random = Random::new(seed);
        let (fuel, uses_cells, cooperates) =
            (4 + random.below(10), random.one_in(3), random.one_in(3));
        let mut it = Generator {
            random,
            fuel,
            loops: 0,
            tile: Tile::Unused,
            may_return: false,
            uses_cells,
            has_atomics,
        };
        let phases = if cooperates { it.phases(2) } else { Vec::new() };
        (it.fuel, it.may_return) = (it.fuel + 3, true);
        let appended = it.random.one_in(6).then(|| (it.pair(), it.value(2)));
        let last = (0..3).flat_map(|_| it.block(3)).collect();
        Self { phases, appended, last }
    }
}

impl Generator {
    fn phases(&mut self, depth: usize) -> Vec<Phase> {
        let phases =
            (0..2 + self.random.below(2)).map(|_| match self.random.below(8 + depth.min(1)) {
                0 => Phase::Sum(self.random.below(VARIABLES), self.value(1)),
                1 => Phase::ExclusiveSum(self.random.below(VARIABLES), self.value(1)),
                8 => Phase::Repeat(1 + self.random.below(3), self.phases(depth - 1)),
                kind => {
                    (self.tile, self.fuel) =
                        (if kind % 2 == 0 { Tile::Own } else { Tile::Shared }, self.fuel + 2);
                    let first = match self.tile {
                        Tile::Own => Statement::Store(Place::OwnTile, Update::Set, self.value(2)),
                        _ => {
                            let operands =
                                [Value::Tile(self.index()), self.value(1), self.value(0)];
                            Statement::Store(
                                self.place(),
                                Update::Add,
                                Value::Smooth(3, operands.into()),
                            )
                        }
                    };
                    let statements = [first].into_iter().chain(self.block(2)).collect();
                    self.tile = Tile::Unused;
                    Phase::Each(statements)
                }
            });
        phases.collect()
    }

    fn block(&mut self, depth: usize) -> Vec<Statement> {
        (0..1 + self.random.below(3)).map_while(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: usize) -> Option<Statement> {
        self.fuel = self.fuel.checked_sub(1)?;
        Some(match self.random.below(if depth == 0 { 8 } else { 14 }) {
            0 if self.has_atomics => Statement::AddTotal(self.index(), self.value(2)),
            1 | 2 if let Some(jump) = self.jump() => {
                let then = self.statement(0).into_iter().chain([jump]).collect();
                Statement::If(self.pair(), then, Vec::new())
            }
            0..8 => {
                let update = self.random.pick(&[
                    Update::Set,
                    Update::Set,
                    Update::Add,
                    Update::Subtract,
                    Update::Multiply,
                ]);
                Statement::Store(self.place(), update, self.value(2))
            }
            8 | 9 => Statement::If(self.pair(), self.block(depth - 1), self.block(depth - 1)),
            _ => {
                use Iterations::*;
                let kind =
                    self.random.pick(&[Forward as fn(_) -> _, Forward, Reversed, Stepped, While]);
                let iterations =
                    kind(if self.random.one_in(2) { Index::Count } else { self.index() });
                (self.loops, self.fuel) = (self.loops + 1, self.fuel + 1);
                let body = self.block(depth - 1);
                self.loops -= 1;
                Statement::Loop(iterations, body)
            }
        })
    }

    fn jump(&mut self) -> Option<Statement> {
        match self.random.below(5) {
            0 if self.may_return => Some(Statement::Return),
            _ if self.loops == 0 => None,
            1 | 2 => Some(Statement::Break(self.random.below(self.loops))),
            _ => Some(Statement::Continue(self.random.below(self.loops))),
        }
    }

    fn index(&mut self) -> Index {
        match self.random.below(6) {
            0 => Index::Constant(self.random.below(8)),
            1 => Index::Count,
            2..5 if self.loops > 0 => {
                Index::Counter(self.random.below(self.loops), self.random.below(3))
            }
            _ => Index::Invocation,
        }
    }

    fn place(&mut self) -> Place {
        match self.random.below(10) {
            0 | 1 => Place::Array(self.index()),
            2 => Place::Own,
            3 | 4 if self.uses_cells => Place::Cell(self.index()),
            5 | 6 if self.tile == Tile::Own => Place::OwnTile,
            _ => Place::Variable(self.random.below(VARIABLES)),
        }
    }

    fn constant(&mut self) -> f32 {
        (self.random.below(2000) as f32 - 999.5) / 1024.0
    }

    fn pair(&mut self) -> Pair {
        Pair(self.value(1), self.value(0), self.constant())
    }

    fn value(&mut self, depth: usize) -> Value {
        match self.random.below(if depth == 0 { 10 } else { 26 }) {
            0 => Value::Constant(self.constant()),
            1 => Value::Parameter,
            2 | 3 => Value::Input(self.index()),
            4 | 5 if self.tile == Tile::Shared => Value::Tile(self.index()),
            4..10 => Value::Load(self.place()),
            10 | 11 => Value::Kinked(self.random.below(KINKED), self.pair().into()),
            12 => Value::If(self.pair().into(), [(); 2].map(|()| self.value(depth - 1)).into()),
            _ => Value::Smooth(
                self.random.below(SMOOTH),
                [depth - 1, depth - 1, 0].map(|it| self.value(it)).into(),
            ),
        }
    }
}
