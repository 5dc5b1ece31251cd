//! Variables in registers, each as narrow as its stores allow.

use wgweave_dsl::__private::ir::{ScalarType, Type};

use super::emitter::Word;
use super::{Lowering, Scalar, Value, layout};
use crate::code::{Op, Register, Spread};

#[derive(Default)]
pub struct VariableFacts {
    /// Two for each scalar.
    forms: Vec<Option<Form>>,
    /// It is indexed at run time.
    is_in_memory: bool,
    /// It is read after a loop that writes it. Until then, lanes that leave early need not keep it.
    outlives_loop: bool,
}

/// As in a [`Word`].
#[derive(Clone, Copy, PartialEq)]
struct Form {
    spread: Spread,
    stride: u32,
}

impl Form {
    const WIDE: Self = Self { spread: Spread::Lane, stride: 0 };

    fn storage(self, ty: ScalarType) -> Spread {
        let is_narrow = ty == ScalarType::Bool || self.stride != 0;
        if is_narrow { self.spread.min(Spread::Chunk) } else { self.spread }
    }
}

pub struct Variable {
    pub ty: Type,
    scalars: Vec<ScalarType>,
    /// Two for each scalar, each with the time of its last store.
    registers: Vec<Option<(Register, usize)>>,
    /// How many constructs were open at its declaration.
    depth: usize,
    /// Its first word of private memory.
    pub address: Option<u32>,
    /// The loops after which some lanes hold a wrong value.
    spoilt_by: Vec<usize>,
}

impl Lowering<'_> {
    pub(super) fn declare(&mut self, ty: &Type) -> usize {
        let (number, scalars) = (self.variables.len(), layout::scalars(ty));
        if number == self.facts.variables.len() {
            let forms = vec![None; 2 * scalars.len()];
            self.facts.variables.push(VariableFacts { forms, ..VariableFacts::default() });
        }
        let address = self.facts.variables[number].is_in_memory.then(|| self.reserve(ty));
        let (registers, depth) = (vec![None; 2 * scalars.len()], self.constructs.len());
        let (ty, spoilt_by) = (ty.clone(), Vec::new());
        self.variables.push(Variable { ty, scalars, registers, depth, address, spoilt_by });
        number
    }

    /// Private memory, until the scope ends.
    pub(super) fn reserve(&mut self, ty: &Type) -> u32 {
        let address = self.private_top;
        self.private_top = address.saturating_add(layout::words(ty));
        self.needs.private_words = self.needs.private_words.max(self.private_top);
        address
    }

    pub(super) fn move_to_memory(&mut self, variable: usize) {
        self.facts.variables[variable].is_in_memory = true;
        self.facts.have_changed = true;
    }

    /// Its first store, which no lane has anything to lose by.
    pub(super) fn initialise(&mut self, variable: usize, value: &[Scalar]) {
        match self.variables[variable].address {
            Some(address) => self.spill(&self.variables[variable].ty.clone(), address, value),
            None => self.put(variable, 0, value, Spread::Uniform),
        }
    }

    /// Sets the scalars from `start` on, in the lanes that are running.
    pub(super) fn assign(&mut self, variable: usize, start: usize, value: &[Scalar]) {
        let mut between = self.constructs[self.variables[variable].depth..].iter();
        let mut split = Spread::Uniform;
        for construct in between.by_ref() {
            let Some(number) = construct.loop_number() else {
                split = split.max(construct.split);
                continue;
            };
            let resumes = self.facts.targets[number].continue_split;
            if self.facts.variables[variable].outlives_loop {
                split = split.max(construct.split);
            } else if construct.split > resumes {
                self.variables[variable].spoilt_by.push(number);
            }
            split = split.max(resumes);
            break;
        }
        let split = between.map(|construct| construct.split).fold(split, Spread::max);
        self.put(variable, start, value, split);
    }

    /// `split` is how finely the running lanes differ from those that must keep the old value.
    fn put(&mut self, variable: usize, start: usize, value: &[Scalar], split: Spread) {
        for (position, scalar) in (start..).zip(value) {
            for (slot, word) in (2 * position..).zip(scalar.words()) {
                let spread = word.spread.max(split);
                let stride = if split == Spread::Lane { 0 } else { word.stride };
                let (register, storage) = self.admit(variable, slot, Form { spread, stride });
                let (new, is_masked) = match storage {
                    Spread::Lane => (self.emit.lanes(word), split == Spread::Lane),
                    _ => (word.register, split > Spread::Uniform),
                };
                let op = match storage {
                    _ if !is_masked => Op::Copy,
                    _ if scalar.ty == ScalarType::Bool => Op::Merge,
                    Spread::Lane => Op::Select,
                    _ => Op::Choose,
                };
                let inputs =
                    if is_masked { &[Register::ACTIVE, new, register][..] } else { &[new] };
                self.emit.push(op, storage, inputs, &[register]);
            }
        }
    }

    /// The register of a word that is about to get a value of this form.
    fn admit(&mut self, variable: usize, slot: usize, given: Form) -> (Register, Spread) {
        let known = &mut self.facts.variables[variable].forms[slot];
        let form = match *known {
            None => given,
            Some(old) if old.stride != given.stride => Form::WIDE,
            Some(old) => Form { spread: old.spread.max(given.spread), ..old },
        };
        let has_grown = known.replace(form).is_some_and(|old| old != form);
        self.facts.have_changed |= has_grown;
        let variable = &mut self.variables[variable];
        let storage = form.storage(variable.scalars[slot / 2]);
        let register = match variable.registers[slot] {
            Some((register, _)) if !has_grown => register,
            _ => self.emit.register(storage),
        };
        self.clock += 1;
        variable.registers[slot] = Some((register, self.clock));
        (register, storage)
    }

    /// A copy of some of its scalars, which later stores leave alone.
    pub(super) fn read(&mut self, number: usize, positions: std::ops::Range<usize>) -> Value {
        let (variable, facts) = (&mut self.variables[number], &mut self.facts.variables[number]);
        let is_open =
            |it: &usize| self.constructs.iter().any(|open| open.loop_number() == Some(*it));
        variable.spoilt_by.dedup();
        if !variable.spoilt_by.iter().all(is_open) {
            (facts.outlives_loop, self.facts.have_changed) = (true, true);
        }
        let scalar = |position: usize| {
            let ty = variable.scalars[position];
            Scalar::from_words(ty, |k| {
                let slot = 2 * position + k;
                let (Some(form), Some((register, stored))) =
                    (facts.forms[slot], variable.registers[slot])
                else {
                    return self.emit.constant(0);
                };
                let (storage, version) = (form.storage(ty), stored.max(self.last_loop));
                let copy = self.emit.pure((Op::Copy, storage), (&[register], version), &[storage]);
                Word { stride: form.stride, ..Word::new(copy[0], form.spread) }
            })
        };
        positions.map(scalar).collect()
    }

    pub(super) fn read_all(&mut self, variable: usize) -> Value {
        self.read(variable, 0..self.variables[variable].scalars.len())
    }
}
