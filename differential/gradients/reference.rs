//! Runs a program in plain Rust, in `f64`.

use crate::formulas::{kinked, smooth};
use crate::program::*;

/// A kernel's float arguments, or something for each of their floats.
#[derive(Clone)]
pub struct Inputs {
    pub a: f64,
    pub x: Vec<f64>,
    pub own: Vec<f64>,
    pub cells: Vec<f64>,
}

impl Inputs {
    pub fn from_fn(mut value: impl FnMut() -> f64) -> Self {
        let mut values = |len| Vec::from_iter((0..len).map(|_| value()));
        Self {
            a: values(1)[0],
            x: values(GATHERED),
            own: values(INVOCATIONS),
            cells: values(FEW * INVOCATIONS),
        }
    }

    pub fn floats(&mut self) -> impl Iterator<Item = &mut f64> {
        [&mut self.a].into_iter().chain(&mut self.x).chain(&mut self.own).chain(&mut self.cells)
    }
}

/// The weight of an output's element in the loss.
pub fn weight(output: &str, position: usize) -> f64 {
    // Slots are taken in any order.
    if output == "appended" {
        0.75
    } else {
        ((position * 7 + output.len() * 3) % 11) as f64 / 8.0 - 0.5625
    }
}

pub struct Outcome {
    pub loss: f64,
    /// How near it came to a kink or a jump.
    pub margin: f64,
    pub largest: f64,
}

#[derive(Clone, Default)]
struct Invocation {
    number: usize,
    variables: [f64; VARIABLES],
    array: [f64; FEW],
    counters: Vec<usize>,
}

enum Jump {
    Break(usize),
    Continue(usize),
    Return,
}

struct Machine<'c> {
    inputs: Inputs,
    counts: &'c [u32],
    tile: [f64; GROUP],
    outcome: Outcome,
}

pub fn run(program: &Program, inputs: &Inputs, counts: &[u32]) -> Outcome {
    let outcome = Outcome { loss: 0.0, margin: 1.0, largest: 0.0 };
    let mut machine = Machine { inputs: inputs.clone(), counts, tile: [0.0; GROUP], outcome };
    for first in (0..INVOCATIONS).step_by(GROUP) {
        let mut group = Vec::from_iter((first..first + GROUP).map(|number| Invocation {
            number,
            variables: std::array::from_fn(|k| inputs.x[number + k]),
            array: [inputs.a; FEW],
            counters: Vec::new(),
        }));
        machine.tile = std::array::from_fn(|k| inputs.x[first + k]);
        machine.phases(&program.phases, &mut group);
        for own in &mut group {
            if let Some((_, value)) =
                program.appended.as_ref().filter(|it| machine.holds(&it.0, own))
            {
                machine.outcome.loss += machine.value(value, own) * weight("appended", 0);
            }
            if machine.block(&program.last, own).is_ok() {
                let sum: f64 = own
                    .variables
                    .iter()
                    .chain(&own.array)
                    .zip(1..)
                    .map(|(it, by)| it * f64::from(by))
                    .sum();
                machine.outcome.loss += sum * weight("out", own.number);
            }
        }
    }
    for (name, values) in [("own", &machine.inputs.own), ("cells", &machine.inputs.cells)] {
        machine.outcome.loss +=
            values.iter().enumerate().map(|(at, it)| it * weight(name, at)).sum::<f64>();
    }
    machine.outcome
}

impl Machine<'_> {
    fn phases(&mut self, phases: &[Phase], group: &mut [Invocation]) {
        for phase in phases {
            match phase {
                Phase::Each(statements) => {
                    group.iter_mut().for_each(|own| drop(self.block(statements, own)))
                }
                Phase::Sum(variable, value) | Phase::ExclusiveSum(variable, value) => {
                    let values = Vec::from_iter(group.iter_mut().map(|own| self.value(value, own)));
                    for (position, own) in group.iter_mut().enumerate() {
                        let end = if matches!(phase, Phase::Sum(..)) { GROUP } else { position };
                        own.variables[*variable] = values[..end].iter().sum();
                    }
                }
                Phase::Repeat(times, phases) => {
                    (0..*times).for_each(|_| self.phases(phases, group))
                }
            }
        }
    }

    fn block(&mut self, statements: &[Statement], own: &mut Invocation) -> Result<(), Jump> {
        statements.iter().try_for_each(|statement| self.statement(statement, own))
    }

    fn statement(&mut self, statement: &Statement, own: &mut Invocation) -> Result<(), Jump> {
        match statement {
            Statement::Store(place, update, value) => {
                let value = self.value(value, own);
                let place = self.place(*place, own);
                *place = match update {
                    Update::Set => value,
                    Update::Add => *place + value,
                    Update::Subtract => *place - value,
                    Update::Multiply => *place * value,
                };
            }
            Statement::AddTotal(index, value) => {
                self.outcome.loss +=
                    self.value(value, own) * weight("totals", self.index(*index, FEW, own));
            }
            Statement::If(pair, then, otherwise) => {
                let arm = if self.holds(pair, own) { then } else { otherwise };
                self.block(arm, own)?;
            }
            Statement::Loop(iterations, body) => {
                let counters: Vec<_> = match *iterations {
                    Iterations::Forward(end) | Iterations::While(end) => {
                        (0..self.index(end, 7, own)).collect()
                    }
                    Iterations::Reversed(end) => (1..=self.index(end, 7, own)).rev().collect(),
                    Iterations::Stepped(end) => {
                        (1..self.index(end, 7, own) + 3).step_by(2).collect()
                    }
                };
                let depth = own.counters.len();
                for counter in counters {
                    own.counters.push(counter);
                    let ended = self.block(body, own);
                    own.counters.pop();
                    match ended {
                        Err(Jump::Break(target)) if target == depth => break,
                        Err(Jump::Continue(target)) if target == depth => {}
                        ended => ended?,
                    }
                }
            }
            &Statement::Break(depth) => return Err(Jump::Break(depth)),
            &Statement::Continue(depth) => return Err(Jump::Continue(depth)),
            Statement::Return => return Err(Jump::Return),
        }
        Ok(())
    }

    fn index(&self, index: Index, len: usize, own: &Invocation) -> usize {
        (match index {
            Index::Constant(value) => value,
            Index::Invocation => own.number,
            Index::Count => self.counts[own.number] as usize,
            Index::Counter(depth, offset) => own.counters[depth] + offset,
        }) % len
    }

    fn place<'p>(&'p mut self, place: Place, own: &'p mut Invocation) -> &'p mut f64 {
        let at = if let Place::Array(index) | Place::Cell(index) = place {
            self.index(index, FEW, own)
        } else {
            0
        };
        match place {
            Place::Variable(number) => &mut own.variables[number],
            Place::Array(_) => &mut own.array[at],
            Place::Own => &mut self.inputs.own[own.number],
            Place::Cell(_) => &mut self.inputs.cells[own.number * FEW + at],
            Place::OwnTile => &mut self.tile[own.number % GROUP],
        }
    }

    fn pair(&mut self, Pair(left, right, offset): &Pair, own: &mut Invocation) -> [f64; 2] {
        let [x, y] = [self.value(left, own), self.value(right, own) + f64::from(*offset)];
        // Some of the functions jump at every whole number.
        self.outcome.margin = self.outcome.margin.min((x - y - (x - y).round()).abs());
        [x, y]
    }

    fn holds(&mut self, pair: &Pair, own: &mut Invocation) -> bool {
        let [x, y] = self.pair(pair, own);
        x < y
    }

    fn value(&mut self, value: &Value, own: &mut Invocation) -> f64 {
        let value = match value {
            &Value::Constant(value) => value.into(),
            Value::Parameter => self.inputs.a,
            &Value::Input(index) => self.inputs.x[self.index(index, GATHERED, own)],
            &Value::Load(place) => *self.place(place, own),
            &Value::Tile(index) => self.tile[self.index(index, GROUP, own)],
            Value::Smooth(which, operands) => {
                let [x, y, z] = operands.each_ref().map(|it| self.value(it, own));
                smooth(*which, x, y, z)
            }
            Value::Kinked(which, pair) => {
                let [x, y] = self.pair(pair, own);
                // `clamp` would panic.
                if y.is_nan() { y } else { kinked(*which, x, y) }
            }
            Value::If(pair, arms) => {
                let arm = &arms[usize::from(!self.holds(pair, own))];
                self.value(arm, own)
            }
        };
        self.outcome.largest =
            self.outcome.largest.max(if value.is_nan() { f64::INFINITY } else { value.abs() });
        value
    }
}
