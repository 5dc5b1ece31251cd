//! The interpreter's registers, as the memory that machine code reads and writes.

use iced_x86::Code::Jne_rel32_64;
use iced_x86::MemoryOperand;
use iced_x86::Register::{AL, EAX, K1};

use super::assembler::{Assembler, CHUNK_ROW, CHUNK_WORD, Label, ROWS, Vector, at, put};
use super::nodes::{Binary, Comparison};
use super::operations::{binary, compare, signs};
use crate::code::Register;
use crate::machine::Placement;

#[derive(Clone, Copy)]
pub struct Registers<'a>(pub &'a Placement);

impl Registers<'_> {
    /// A register's lanes for the current vector.
    pub fn row(self, asm: &Assembler, register: Register) -> MemoryOperand {
        let operand = self.0.operand(register);
        let base = if operand.is_uniform() { ROWS } else { CHUNK_ROW };
        at(base, operand.offset() + 4 * asm.first_lane)
    }

    /// A register's word for this chunk.
    pub fn word(self, register: Register) -> MemoryOperand {
        self.within_word(register, 0)
    }

    fn within_word(self, register: Register, byte: usize) -> MemoryOperand {
        let operand = self.0.operand(register);
        at(if operand.is_uniform() { ROWS } else { CHUNK_WORD }, operand.offset() + byte)
    }

    /// The bits of a `bool` for the current vector.
    pub fn bits(self, asm: &Assembler, register: Register) -> MemoryOperand {
        self.within_word(register, asm.first_lane / 8)
    }

    pub fn load_mask(self, asm: &mut Assembler, to: Vector, register: Register) {
        if asm.is_wide() {
            put!(asm, VEX_Kmovw_kr_km16, K1, self.bits(asm, register));
            return put!(asm, EVEX_Vpmovm2d_zmm_kr, to, K1);
        }
        let own = asm.constant(std::array::from_fn(|lane| 1 << lane));
        asm.broadcast(to, self.word(register));
        binary(asm, Binary::And, to, to, own);
        compare(asm, Comparison::Equal, to, to, own);
    }

    /// It leaves the other vector's bits alone, since that may not have read them yet.
    pub fn store_mask(self, asm: &mut Assembler, register: Register, mask: Vector) {
        signs(asm, mask);
        if asm.is_wide() {
            return put!(asm, Mov_rm32_r32, self.word(register), EAX);
        }
        put!(asm, Mov_rm8_r8, self.bits(asm, register), AL);
        if asm.first_lane > 0 {
            put!(asm, Mov_rm16_imm16, self.within_word(register, 2), 0);
        }
    }

    /// Jumps unless every lane of the current vector is running.
    pub fn unless_all_run(self, asm: &mut Assembler, otherwise: Label) {
        put!(asm, Cmp_rm8_imm8 | Cmp_rm16_imm8, self.bits(asm, Register::ACTIVE), -1);
        asm.jump(Jne_rel32_64, otherwise);
    }
}
