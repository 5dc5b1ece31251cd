//! Gives values their vector registers. When none is free, the value that is needed last gives way.

use iced_x86::MemoryOperand;
use smallvec::SmallVec;

use super::assembler::{Assembler, Operand, ROWS, SCRATCH, Vector, at};
use super::nodes::Value;
use super::regions::Region;

#[derive(Clone, Default)]
struct State {
    /// The positions of the nodes that will read it, the last first.
    uses: SmallVec<[u32; 4]>,
    vector: Option<Vector>,
    /// Memory that holds it too.
    home: Option<MemoryOperand>,
    /// Its home is a spill slot, which is free again after its last use.
    is_spilled: bool,
}

pub struct Allocator {
    values: Vec<State>,
    holders: Vec<Option<Value>>,
    /// A bit for each register that the current node needs.
    pinned: u32,
    free_slots: Vec<MemoryOperand>,
    /// The offset from `ROWS` at which the spill slots end.
    pub end: usize,
}

impl Allocator {
    /// Spill slots start at this offset from `ROWS`.
    pub fn new(region: &Region, vectors: usize, start: usize) -> Self {
        let mut values = vec![State::default(); region.graph.nodes.len()];
        for (at, node) in region.graph.nodes.iter().enumerate().rev() {
            if region.is_needed[at] {
                node.operands().iter().for_each(|operand| values[operand.0].uses.push(at as u32));
            }
        }
        Self { values, holders: vec![None; vectors], pinned: 0, free_slots: Vec::new(), end: start }
    }

    /// Notes that some memory holds the value, and will until the region ends or `evacuate` is called.
    pub fn set_home(&mut self, value: Value, home: MemoryOperand) {
        self.values[value.0].home.get_or_insert(home);
    }

    /// Keeps a value whose home is about to be overwritten.
    pub fn evacuate(&mut self, asm: &mut Assembler, value: Value) {
        if !self.values[value.0].uses.is_empty() {
            self.vector(asm, value);
            self.values[value.0].home = None;
        }
    }

    pub fn is_somewhere(&self, value: Value) -> bool {
        self.is_in_register(value) || self.values[value.0].home.is_some()
    }

    pub fn is_in_register(&self, value: Value) -> bool {
        self.values[value.0].vector.is_some()
    }

    /// The value in a register, where it stays for the current node.
    pub fn vector(&mut self, asm: &mut Assembler, value: Value) -> Vector {
        if let Some(vector) = self.values[value.0].vector {
            self.pinned |= 1 << vector.0;
            return vector;
        }
        let vector = self.define(asm, value);
        asm.load(vector, self.values[value.0].home.expect("a value is somewhere"));
        vector
    }

    /// The value in a register or in memory.
    pub fn operand(&mut self, asm: &mut Assembler, value: Value) -> Operand {
        match self.values[value.0] {
            State { vector: None, home: Some(home), .. } => home.into(),
            _ => self.vector(asm, value).into(),
        }
    }

    /// A register for a value, which none of the current node's operands has.
    pub fn define(&mut self, asm: &mut Assembler, value: Value) -> Vector {
        let vector = self.spare(asm);
        (self.holders[vector.0], self.values[value.0].vector) = (Some(value), Some(vector));
        vector
    }

    /// A register that the current node may overwrite.
    pub fn spare(&mut self, asm: &mut Assembler) -> Vector {
        let next_use = |number: &usize| match self.holders[*number] {
            Some(holder) => self.values[holder.0].uses.last().copied().unwrap_or(u32::MAX - 1),
            None => u32::MAX,
        };
        let mut candidates =
            (SCRATCH.len()..self.holders.len()).filter(|number| self.pinned >> number & 1 == 0);
        let number = candidates.clone().find(|&number| self.holders[number].is_none());
        let number = number.or_else(|| candidates.by_ref().max_by_key(next_use));
        let vector = Vector(number.expect("a node has fewer operands than there are registers"));
        if let Some(old) = self.holders[vector.0].take() {
            let old = &mut self.values[old.0];
            old.vector = None;
            if old.home.is_none() {
                let slot = self.free_slots.pop().unwrap_or_else(|| {
                    self.end += 4 * asm.width;
                    at(ROWS, self.end - 4 * asm.width)
                });
                asm.store(slot, vector);
                (old.home, old.is_spilled) = (Some(slot), true);
            }
        }
        self.pinned |= 1 << vector.0;
        vector
    }

    /// Ends a node, which has read these.
    pub fn release(&mut self, operands: &[Value]) {
        self.pinned = 0;
        for operand in operands {
            let state = &mut self.values[operand.0];
            state.uses.pop();
            if state.uses.is_empty() {
                state.vector.take().into_iter().for_each(|vector| self.holders[vector.0] = None);
                self.free_slots.extend(state.home.take().filter(|_| state.is_spilled));
            }
        }
    }
}
