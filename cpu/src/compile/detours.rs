//! The slow path of a load or a store. A vector that cannot move as a whole takes a *detour* through a
//! subroutine, which checks and moves one lane at a time.

use std::mem::offset_of;

use iced_x86::Code::{Call_rel32_64, Jae_rel32_64, Jmp_rel32_64, Jne_rel32_64, Retnq};
use iced_x86::Register::{EAX, ECX, R13, R14, R14D, R15D, RAX, RBP, RCX};

use super::assembler::{Assembler, Label, ROWS, SCRATCH, Vector, at, indexed, put};
use super::nodes::Binary;
use super::operations::binary;
use super::registers::Registers;
use super::sites::{Site, clamp, load_unit, store_unit};
use crate::code::Register;
use crate::machine::native::Bounds;
use crate::machine::rows::Row;

#[derive(Clone, Copy)]
pub enum Indices {
    Strided(Register, u32),
    Lanes(Vector),
}

/// Code after a function's end.
struct Detour {
    start: Label,
    back: Label,
    first_lane: usize,
    site: Site,
    indices: Indices,
    /// What is stored, or where to load to.
    vector: Vector,
}

/// The bytes of a unit, whether it is stored, and whether its memory is private.
type Subroutine = (usize, bool, bool);

pub struct Detours<'a> {
    registers: Registers<'a>,
    pending: Vec<Detour>,
    subroutines: Vec<(Subroutine, Label)>,
}

impl<'a> Detours<'a> {
    pub fn new(registers: Registers<'a>) -> Self {
        Self { registers, pending: Vec::new(), subroutines: Vec::new() }
    }

    /// The offsets from `ROWS` of the rows in which a subroutine finds its indices and its values.
    pub fn arguments(&self) -> [usize; 2] {
        [0, 1].map(|row| (self.registers.0.rows + row) * size_of::<Row>())
    }

    /// The offset from `ROWS` after all that this uses.
    pub fn end(&self) -> usize {
        self.arguments()[1] + size_of::<Row>()
    }

    /// Gives the label of a new detour, and the one that it comes back to.
    pub fn add(
        &mut self,
        asm: &mut Assembler,
        site: Site,
        indices: Indices,
        vector: Vector,
    ) -> (Label, Label) {
        let start = asm.label();
        (start, self.add_at(asm, start, site, indices, vector))
    }

    /// Starts a detour at a label, and gives the one that it comes back to.
    pub fn add_at(
        &mut self,
        asm: &mut Assembler,
        start: Label,
        site: Site,
        indices: Indices,
        vector: Vector,
    ) -> Label {
        let (back, first_lane) = (asm.label(), asm.first_lane);
        self.pending.push(Detour { start, back, first_lane, site, indices, vector });
        back
    }

    /// Emits the detours of the function that has just ended.
    pub fn emit(&mut self, asm: &mut Assembler) {
        let ([indices_row, values_row], scratch) = (self.arguments(), SCRATCH[0]);
        for detour in std::mem::take(&mut self.pending) {
            let Detour { start, back, first_lane, site, indices, vector } = detour;
            let is_written = site.reached.is_written;
            asm.first_lane = first_lane;
            asm.place(start);
            let indices = match indices {
                Indices::Lanes(indices) => indices,
                Indices::Strided(index, stride) => {
                    let steps = std::array::from_fn(|lane| stride.wrapping_mul(lane as u32));
                    let steps = asm.constant(steps);
                    asm.broadcast(scratch, self.registers.word(index));
                    binary(asm, Binary::Add, scratch, scratch, steps);
                    scratch
                }
            };
            asm.store(at(ROWS, indices_row), indices);
            if is_written {
                asm.store(at(ROWS, values_row), vector);
            }
            put!(asm, Lea_r64_m, RBP, site.field(0));
            site.base(asm);
            let own_lanes = if site.is_private() { 4 * first_lane } else { 0 };
            put!(asm, Lea_r64_m, R13, at(RCX, own_lanes));
            put!(
                asm,
                Movzx_r32_rm8 | Movzx_r32_rm16,
                ECX,
                self.registers.bits(asm, Register::ACTIVE)
            );
            let subroutine = self.subroutine(asm, (site.unit(), is_written, site.is_private()));
            asm.jump(Call_rel32_64, subroutine);
            if !is_written {
                asm.load(vector, at(ROWS, values_row));
            }
            asm.jump(Jmp_rel32_64, back);
        }
    }

    fn subroutine(&mut self, asm: &mut Assembler, wanted: Subroutine) -> Label {
        let known = self.subroutines.iter().find(|it| it.0 == wanted).map(|it| it.1);
        known.unwrap_or_else(|| {
            self.subroutines.push((wanted, asm.label()));
            self.subroutines[self.subroutines.len() - 1].1
        })
    }

    /// Emits the subroutines, after every function.
    ///
    /// A subroutine moves the lanes in `ECX`, with the bounds at `RBP` and index zero at `R13`.
    pub fn finish(self, asm: &mut Assembler) {
        let [index, value] = self.arguments().map(|row| indexed(ROWS, R14, 4, row));
        for ((unit, is_written, is_private), start) in self.subroutines {
            let (next, beyond) = (asm.label(), asm.label());
            asm.place(next);
            put!(asm, Tzcnt_r32_rm32, R14D, ECX);
            put!(asm, VEX_Blsr_r32_rm32, ECX, ECX);
            put!(asm, Mov_r32_rm32, EAX, index);
            clamp(asm, at(RBP, offset_of!(Bounds, last)));
            match is_written {
                true => put!(asm, Mov_r32_rm32, R15D, value),
                false => put!(asm, Xor_r32_rm32, R15D, R15D),
            }
            put!(asm, Cmp_r64_rm64, RAX, at(RBP, offset_of!(Bounds, count)));
            asm.jump(Jae_rel32_64, beyond);
            put!(asm, Imul_r64_rm64, RAX, at(RBP, offset_of!(Bounds, pitch)));
            if is_private {
                put!(asm, Lea_r64_m, RAX, indexed(RAX, R14, 4, 0));
            }
            let access = if is_written { store_unit } else { load_unit };
            access(asm, indexed(R13, RAX, 1, 0), unit);
            asm.place(beyond);
            if !is_written {
                put!(asm, Mov_rm32_r32, value, R15D);
            }
            asm.place(start);
            put!(asm, Test_rm32_r32, ECX, ECX);
            asm.jump(Jne_rel32_64, next);
            asm.put(Retnq, &[]);
        }
    }
}
