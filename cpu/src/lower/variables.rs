//! Variables in registers, each as narrow as its stores allow.

use wgweave_ir::analysis::uniformity::Pattern;
use wgweave_ir::{NodeId, ScalarType, Type};

use super::emitter::Word;
use super::{Lowering, Scalar, Value, layout};
use crate::code::{Op, Register, Uniformity};

pub struct Variable {
    pattern: Pattern,
    scalars: Vec<ScalarType>,
    /// Two for each scalar, each with the time of its last store.
    registers: Vec<Option<(Register, usize)>>,
    /// Its first word of private memory, if it is indexed at run time.
    pub address: Option<u32>,
}

/// How many words a register needs for a `ty` of this pattern.
fn storage(pattern: Pattern, ty: ScalarType) -> Uniformity {
    let is_narrow = ty == ScalarType::Bool || pattern.stride != 0;
    if is_narrow { pattern.uniformity.min(Uniformity::Subgroup) } else { pattern.uniformity }
}

impl Lowering<'_> {
    pub(super) fn declare(&mut self, id: NodeId) {
        let (ty, pattern) = (&self.module[id].ty, self.divergence().pattern(id));
        let address = self.divergence().is_indexed_at_run_time(id).then(|| self.reserve(ty));
        let scalars = if address.is_some() { Vec::new() } else { layout::scalars(ty) };
        self.variables.insert(
            id,
            Variable { pattern, registers: vec![None; 2 * scalars.len()], scalars, address },
        );
    }

    /// Private memory, until the scope ends.
    pub(super) fn reserve(&mut self, ty: &Type) -> u32 {
        let address = self.private_top;
        self.private_top = address.saturating_add(layout::words(ty));
        self.needs.private_words = self.needs.private_words.max(self.private_top);
        address
    }

    /// Its first store, which no lane has anything to lose by.
    pub(super) fn initialise(&mut self, id: NodeId, value: &[Scalar]) {
        match self.variables[&id].address {
            Some(address) => self.spill(&self.module[id].ty, address, value),
            None => self.assign(id, 0, value, Uniformity::Uniform),
        }
    }

    /// Sets the scalars from `start` on. `split` is how finely the running lanes differ from those
    /// that must keep the old value.
    pub(super) fn assign(&mut self, id: NodeId, start: usize, value: &[Scalar], split: Uniformity) {
        let variable =
            self.variables.get_mut(&id).expect("a variable is declared before it is set");
        for (position, scalar) in (start..).zip(value) {
            let storage = storage(variable.pattern, scalar.ty);
            for (slot, word) in (2 * position..).zip(scalar.words()) {
                let is_held = word.uniformity <= variable.pattern.uniformity
                    && (storage == Uniformity::Varying || word.stride == variable.pattern.stride);
                assert!(
                    is_held,
                    "the analysis of uniformity gave {:?} for {word:?}",
                    variable.pattern
                );
                let register =
                    variable.registers[slot].map_or_else(|| self.emit.register(storage), |it| it.0);
                self.clock += 1;
                variable.registers[slot] = Some((register, self.clock));
                let (new, is_masked) = match storage {
                    Uniformity::Varying => (self.emit.lanes(word), split == Uniformity::Varying),
                    _ => (word.register, split > Uniformity::Uniform),
                };
                let op = match storage {
                    _ if !is_masked => Op::Copy,
                    _ if scalar.ty == ScalarType::Bool => Op::Merge,
                    Uniformity::Varying => Op::Select,
                    _ => Op::Choose,
                };
                let inputs =
                    if is_masked { &[Register::ACTIVE, new, register][..] } else { &[new] };
                self.emit.push(op, storage, inputs, &[register]);
            }
        }
    }

    /// A copy of some of its scalars, which later stores leave alone.
    pub(super) fn read(&mut self, id: NodeId, positions: std::ops::Range<usize>) -> Value {
        let Variable { pattern, scalars, registers, .. } = &self.variables[&id];
        let scalar = |position: usize| {
            let ty = scalars[position];
            Scalar::from_words(ty, |k| {
                let Some((register, stored)) = registers[2 * position + k] else {
                    return self.emit.constant(0);
                };
                let (storage, version) = (storage(*pattern, ty), stored.max(self.last_loop));
                let copy = self.emit.pure((Op::Copy, storage), (&[register], version), &[storage]);
                Word { stride: pattern.stride, ..Word::new(copy[0], pattern.uniformity) }
            })
        };
        positions.map(scalar).collect()
    }

    pub(super) fn read_all(&mut self, id: NodeId) -> Value {
        self.read(id, 0..self.variables[&id].scalars.len())
    }
}
