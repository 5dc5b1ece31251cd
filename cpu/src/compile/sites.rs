//! Where each access finds its [`Bounds`], and how an index becomes an address.

use std::mem::offset_of;

use iced_x86::Register::{EAX, R15D, R15L, R15W, RAX, RCX};
use iced_x86::{MemoryOperand, Register as X86};
use rustc_hash::FxHashMap;

use super::assembler::{Assembler, BOUNDS, PRIVATE, WORKGROUP, at, indexed, put};
use crate::code::{Access, Space};
use crate::machine::native::{Bounds, Reached};

/// The accesses of a program. Those that differ only in their stride share their bounds.
pub struct Sites {
    /// The most chunks in a batch.
    chunks: usize,
    /// What each of the bounds must describe.
    pub accesses: Vec<Reached>,
    positions: FxHashMap<Reached, usize>,
}

impl Sites {
    pub fn new(chunks: usize) -> Self {
        Self { chunks, accesses: Vec::new(), positions: FxHashMap::default() }
    }

    pub fn of(&mut self, access: Access, is_written: bool) -> Site {
        let reached = Reached::new(Access { stride: None, ..access }, is_written, self.chunks);
        let position = *self.positions.entry(reached).or_insert_with(|| {
            self.accesses.push(reached);
            self.accesses.len() - 1
        });
        Site { reached, position }
    }
}

/// An access, and the position of its bounds.
#[derive(Clone, Copy)]
pub struct Site {
    pub reached: Reached,
    position: usize,
}

impl Site {
    pub fn field(self, offset: usize) -> MemoryOperand {
        at(BOUNDS, self.position * size_of::<Bounds>() + offset)
    }

    pub fn unit(self) -> usize {
        self.reached.access.unit.into()
    }

    pub fn is_private(self) -> bool {
        self.reached.access.space == Space::Private
    }

    /// Where the chunk's own memory starts, if it has any.
    pub fn origin(self) -> Option<X86> {
        match self.reached.access.space {
            Space::Workgroup => Some(WORKGROUP),
            Space::Private => Some(PRIVATE),
            Space::Buffer { .. } | Space::Tables => None,
        }
    }

    /// Puts the address of index zero in `RCX`.
    pub fn base(self, asm: &mut Assembler) {
        put!(asm, Mov_r64_rm64, RCX, self.field(offset_of!(Bounds, base)));
        self.origin().into_iter().for_each(|origin| put!(asm, Add_r64_rm64, RCX, origin));
    }

    /// The memory at the index in `RAX`, and then `offset` bytes on. It uses `RAX` and `RCX`.
    pub fn address(self, asm: &mut Assembler, offset: usize) -> MemoryOperand {
        self.base(asm);
        if let pitch @ (1 | 2 | 4 | 8) = self.reached.pitch {
            return indexed(RCX, RAX, pitch as u32, offset);
        }
        put!(asm, Imul_r64_rm64, RAX, self.field(offset_of!(Bounds, pitch)));
        indexed(RCX, RAX, 1, offset)
    }
}

/// Lowers `EAX` to at most `last`.
pub fn clamp(asm: &mut Assembler, last: MemoryOperand) {
    put!(asm, Cmp_r32_rm32, EAX, last);
    put!(asm, Cmova_r32_rm32, EAX, last);
}

/// Loads 1, 2 or 4 bytes to `R15D`.
pub fn load_unit(asm: &mut Assembler, from: MemoryOperand, unit: usize) {
    match unit {
        1 => put!(asm, Movzx_r32_rm8, R15D, from),
        2 => put!(asm, Movzx_r32_rm16, R15D, from),
        _ => put!(asm, Mov_r32_rm32, R15D, from),
    }
}

/// Stores 1, 2 or 4 bytes from `R15D`.
pub fn store_unit(asm: &mut Assembler, to: MemoryOperand, unit: usize) {
    match unit {
        1 => put!(asm, Mov_rm8_r8, to, R15L),
        2 => put!(asm, Mov_rm16_r16, to, R15W),
        _ => put!(asm, Mov_rm32_r32, to, R15D),
    }
}
