//! `println!` and `assert!`, which fill the same buffer as on a GPU.

use wgweave_ir::messages::{DROPPED, FAILURES, FIRST_FAILURE, PRINTED_WORDS, USED};
use wgweave_ir::{AtomicOp, BinaryOp, NodeId, ScalarType, Type};

use super::emitter::Word;
use super::places::Address;
use super::{Lowering, Scalar};

use BinaryOp::*;
use ScalarType::U32;

impl Lowering<'_> {
    pub(super) fn report(&mut self, site: usize, operands: &[NodeId]) {
        let mut words = vec![self.emit.constant(site as u32 + 1)];
        for &operand in operands {
            for scalar in self.value(operand).iter() {
                match scalar.ty {
                    ScalarType::Bool => words.push(self.emit.one_if(scalar.low)),
                    _ => words.extend(scalar.words()),
                }
            }
        }
        let (zero, len) = (self.emit.constant(0), words.len() as u32);
        if self.module.messages[site].is_failure {
            let earlier = self.count(FAILURES, 1);
            let is_first = self.emit.compare(Eq, U32, earlier, zero);
            return self.on_either_side(is_first, 1, &mut |this, _| {
                this.write(FIRST_FAILURE, zero, &words)
            });
        }
        // The count stops once there is no room, so that it cannot wrap.
        let room = self.emit.constant(PRINTED_WORDS as u32 - len);
        let used = self.atomic_at(AtomicOp::Load, &self.message_word(USED), &[]).low;
        let (may_fit, size) = (self.emit.compare(Le, U32, used, room), self.emit.constant(len));
        let size = self.emit.select(may_fit, size, zero);
        let used = self.atomic_at(AtomicOp::Add, &self.message_word(USED), &[size]).low;
        let fits = self.emit.compare(Le, U32, used, room);
        self.on_either_side(fits, 2, &mut |this, side| match side {
            0 => this.write(this.module.first_print(), used, &words),
            _ => drop(this.count(DROPPED, 1)),
        });
    }

    fn message_word(&self, at: usize) -> Address {
        let space = crate::code::Space::Buffer { position: self.bound, is_writable: true };
        Address::new(space, 4 * at as u32, Type::Scalar(U32))
    }

    fn count(&mut self, counter: usize, amount: u32) -> Word {
        let amount = self.emit.constant(amount);
        self.atomic_at(AtomicOp::Add, &self.message_word(counter), &[amount]).low
    }

    fn write(&mut self, start: usize, used: Word, words: &[Word]) {
        for (at, &word) in (start..).zip(words) {
            let mut address = self.message_word(at);
            address.terms.push((used, 4, u32::MAX));
            self.deposit(&address, &[Scalar::new(U32, word)]);
        }
    }
}
