//! An integer of 32 bits as a sum of multiples of other values, which tells its alignment and its
//! distance from another. The sum wraps, as the integer does.

use smallvec::SmallVec;

use crate::{BinaryOp, Module, NodeId, Op};

/// How many operations deep a value is followed.
const MAX_DEPTH: u32 = 6;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Linear {
    /// Each value with its factor, in the order of their nodes.
    pub terms: SmallVec<[(NodeId, u32); 4]>,
    pub constant: u32,
}

impl Linear {
    /// Adds `value * factor`.
    pub fn add(&mut self, module: &Module, value: NodeId, factor: u32) {
        self.add_within(module, value, factor, MAX_DEPTH);
    }

    fn add_within(&mut self, module: &Module, value: NodeId, factor: u32, depth: u32) {
        use BinaryOp::*;
        let (value, known) = (module.origin(value), |id| Some(module.known_integer(id)? as u32));
        let is_word = |id: NodeId| {
            module[id].ty.scalar().is_some_and(|ty| ty.is_integer() && ty.sized().bits() == 32)
        };
        if let Some(constant) = known(value) {
            self.constant = self.constant.wrapping_add(constant.wrapping_mul(factor));
            return;
        }
        let parts = match module[value].op {
            _ if depth == 0 => [None; 2],
            Op::Binary(Add, a, b) => [Some((a, 1)), Some((b, 1))],
            Op::Binary(Sub, a, b) => [Some((a, 1)), Some((b, u32::MAX))],
            Op::Binary(Mul, a, b) if let Some(by) = known(b) => [Some((a, by)), None],
            Op::Binary(Mul, a, b) if let Some(by) = known(a) => [Some((b, by)), None],
            Op::Binary(Shl, a, b) if let Some(by) = known(b) => [Some((a, 1 << (by % 32))), None],
            Op::Cast(source) if is_word(source) => [Some((source, 1)), None],
            _ => [None; 2],
        };
        for (part, by) in parts.into_iter().flatten() {
            self.add_within(module, part, factor.wrapping_mul(by), depth - 1);
        }
        if parts[0].is_none() {
            match self.terms.binary_search_by_key(&value, |&(id, _)| id) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(factor),
                Err(at) => self.terms.insert(at, (value, factor)),
            }
        }
    }

    /// What it leaves when divided by a power of two, if that is the same for all values.
    pub fn remainder(&self, divisor: u32) -> Option<u32> {
        let is_known = self.terms.iter().all(|(_, factor)| factor.is_multiple_of(divisor));
        is_known.then_some(self.constant % divisor)
    }
}
