//! Loads and stores in machine code.
//!
//! Each compares its indices with the launch's [`Bounds`] first. If a whole vector is not within
//! them, it takes a *detour* through a subroutine that checks and moves one lane at a time.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register::{AL, EAX, ECX, K1, R13, R14, R14D, R15D, R15L, R15W};
use iced_x86::Register::{RAX, RBP, RCX};
use iced_x86::{MemoryOperand, Register as X86};
use rustc_hash::FxHashMap;

use super::assembler::*;
use super::graph::{Binary, Comparison, Immediate, WordLoad};
use super::operations::{binary, compare, immediate, narrow, widen};
use crate::code::{Access, LANES, Register, Space};
use crate::machine::Placement;
use crate::machine::native::{Bounds, Reached};
use crate::machine::rows::Row;

/// An access, and the position of its bounds.
#[derive(Clone, Copy)]
pub struct Site {
    reached: Reached,
    position: usize,
}

impl Site {
    pub fn field(self, offset: usize) -> MemoryOperand {
        at(BOUNDS, self.position * size_of::<Bounds>() + offset)
    }

    pub fn unit(self) -> usize {
        self.reached.access.unit.into()
    }

    fn is_private(self) -> bool {
        self.reached.access.space == Space::Private
    }

    /// Where the chunk's own memory starts, if it has any.
    fn origin(self) -> Option<X86> {
        match self.reached.access.space {
            Space::Workgroup => Some(WORKGROUP),
            Space::Private => Some(PRIVATE),
            Space::Buffer { .. } | Space::Tables => None,
        }
    }

    /// Puts the address of index zero in `RCX`.
    fn base(self, asm: &mut Assembler) {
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

#[derive(Clone, Copy)]
pub enum Indices {
    Strided(Register, u32),
    Lanes(Vector),
}

/// Code after a function's end, for when a vector cannot move as a whole.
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

pub struct Memory<'a> {
    placement: &'a Placement,
    accesses: Vec<Reached>,
    positions: FxHashMap<Reached, usize>,
    detours: Vec<Detour>,
    subroutines: Vec<(Subroutine, Label)>,
}

impl<'a> Memory<'a> {
    pub fn new(placement: &'a Placement) -> Self {
        let (accesses, positions, detours, subroutines) = Default::default();
        Self { placement, accesses, positions, detours, subroutines }
    }

    /// The offsets from `ROWS` of the rows in which a subroutine finds its indices and its values.
    pub fn arguments(&self) -> [usize; 2] {
        [0, 1].map(|row| (self.placement.rows + row) * size_of::<Row>())
    }

    /// The offset from `ROWS` after all that this uses.
    pub fn end(&self) -> usize {
        self.arguments()[1] + size_of::<Row>()
    }

    /// A register's word for this chunk.
    pub fn word(&self, register: Register) -> MemoryOperand {
        self.within_word(register, 0)
    }

    fn within_word(&self, register: Register, byte: usize) -> MemoryOperand {
        let operand = self.placement.operand(register);
        at(if operand.is_uniform() { ROWS } else { CHUNK_WORD }, operand.offset() + byte)
    }

    /// The bits of a `bool` for the current vector.
    fn bits(&self, asm: &Assembler, register: Register) -> MemoryOperand {
        self.within_word(register, asm.first_lane / 8)
    }

    pub fn load_mask(&self, asm: &mut Assembler, to: Vector, register: Register) {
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
    pub fn store_mask(&self, asm: &mut Assembler, register: Register, mask: Vector) {
        signs(asm, mask);
        if asm.is_wide() {
            return put!(asm, Mov_rm32_r32, self.word(register), EAX);
        }
        put!(asm, Mov_rm8_r8, self.bits(asm, register), AL);
        if asm.first_lane > 0 {
            put!(asm, Mov_rm16_imm16, self.within_word(register, 2), 0);
        }
    }

    pub fn site(&mut self, access: Access, is_written: bool) -> Site {
        let (access, chunks) = (Access { stride: None, ..access }, self.placement.chunks);
        let reached = Reached::new(access, is_written, chunks);
        let position = *self.positions.entry(reached).or_insert_with(|| {
            self.accesses.push(reached);
            self.accesses.len() - 1
        });
        Site { reached, position }
    }

    /// Gives the label of a new detour, and the one that it comes back to.
    fn detour(
        &mut self,
        asm: &mut Assembler,
        site: Site,
        indices: Indices,
        vector: Vector,
    ) -> (Label, Label) {
        let start = asm.label();
        (start, self.detour_from(asm, start, site, indices, vector))
    }

    /// Starts a detour at a label, and gives the one that it comes back to.
    pub fn detour_from(
        &mut self,
        asm: &mut Assembler,
        start: Label,
        site: Site,
        indices: Indices,
        vector: Vector,
    ) -> Label {
        let (back, first_lane) = (asm.label(), asm.first_lane);
        self.detours.push(Detour { start, back, first_lane, site, indices, vector });
        back
    }

    pub fn load_word(&mut self, asm: &mut Assembler, load: WordLoad) {
        let (site, beyond) = (self.site(load.access, false), asm.label());
        put!(asm, Mov_r32_rm32, EAX, self.word(load.index));
        if load.access.last != u32::MAX {
            clamp(asm, site.field(offset_of!(Bounds, last)));
        }
        put!(asm, Xor_r32_rm32, R15D, R15D);
        put!(asm, Cmp_r64_rm64, RAX, site.field(offset_of!(Bounds, count)));
        asm.jump(Jae_rel32_64, beyond);
        let address = site.address(asm, 0);
        load_unit(asm, address, site.unit());
        asm.place(beyond);
        put!(asm, Mov_rm32_r32, self.word(load.output), R15D);
    }

    /// The current vector's part of the row at an index, unless it jumps to `beyond`.
    fn row(
        &self,
        asm: &mut Assembler,
        site: Site,
        index: Register,
        beyond: Label,
    ) -> MemoryOperand {
        let bound = match site.is_private() {
            true => offset_of!(Bounds, count),
            false => offset_of!(Bounds, runs) + asm.first_lane / asm.width * size_of::<u64>(),
        };
        put!(asm, Mov_r32_rm32, EAX, self.word(index));
        put!(asm, Cmp_r64_rm64, RAX, site.field(bound));
        asm.jump(Jae_rel32_64, beyond);
        site.address(asm, asm.first_lane * site.unit())
    }

    pub fn load_row(
        &mut self,
        asm: &mut Assembler,
        access: Access,
        (index, stride): (Register, u32),
        to: Vector,
    ) {
        let site = self.site(access, false);
        let (detour, back) = self.detour(asm, site, Indices::Strided(index, stride), to);
        let row = self.row(asm, site, index, detour);
        widen(asm, to, row, site.unit());
        asm.place(back);
    }

    pub fn gather(
        &mut self,
        asm: &mut Assembler,
        access: Access,
        (indices, active): (Vector, Vector),
        to: Vector,
    ) {
        let (site, [offsets, mask]) = (self.site(access, false), SCRATCH);
        let (detour, back) = self.detour(asm, site, Indices::Lanes(indices), to);
        if access.stride.is_none() && access.is_row(1) {
            let scattered = asm.label();
            let row = run(asm, site, indices, scattered);
            widen(asm, to, row, site.unit());
            asm.jump(Jmp_rel32_64, back);
            asm.place(scattered);
        }
        asm.broadcast(mask, site.field(offset_of!(Bounds, gathered)));
        if asm.is_wide() {
            const AT_LEAST: i32 = 5;
            put!(asm, EVEX_Vpmovd2m_kr_zmm, K1, active);
            asm.masked();
            put!(asm, EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8, X86::K2, indices, mask, AT_LEAST);
            put!(asm, VEX_Kortestw_kr_kr, X86::K2, X86::K2);
        } else {
            binary(asm, Binary::Max, mask, mask, indices);
            compare(asm, Comparison::Equal, mask, mask, indices);
            put!(asm, VEX_Vtestps_ymm_ymmm256, mask, active);
        }
        asm.jump(Jne_rel32_64, detour);

        // The bounds have shown that each running lane's offset is below 2^31.
        let (mut scaled, mut scale) = (offsets, 1);
        match site.reached.pitch as u32 {
            // Bochs, on which AVX-512 is tested, refuses indices in the upper sixteen registers.
            pitch @ (1 | 2 | 4 | 8) if !site.is_private() && indices.0 < 16 => {
                (scaled, scale) = (indices, pitch)
            }
            pitch if pitch.is_power_of_two() => {
                immediate(asm, Immediate::Shl, offsets, indices, pitch.ilog2() as i32);
            }
            pitch => {
                let pitch = asm.constant([pitch; LANES]);
                binary(asm, Binary::Mul, offsets, indices, pitch);
            }
        }
        if site.is_private() {
            let own = asm.constant(std::array::from_fn(|lane| 4 * lane as u32));
            binary(asm, Binary::Add, offsets, offsets, own);
        }
        site.base(asm);
        let address = indexed(RCX, asm.whole(scaled), scale, 0);
        binary(asm, Binary::Xor, to, to, to);
        if asm.is_wide() {
            put!(asm.masked(), EVEX_Vpgatherdd_zmm_k1_vm32z, to, address);
        } else {
            asm.load(mask, active);
            put!(asm, VEX_Vpgatherdd_ymm_vm32y_ymm, to, address, mask);
        }
        if site.unit() < 4 {
            let unit = asm.constant([(1 << (8 * site.unit())) - 1; LANES]);
            binary(asm, Binary::And, to, to, unit);
        }
        asm.place(back);
    }

    pub fn store_strided(
        &mut self,
        asm: &mut Assembler,
        access: Access,
        (index, stride): (Register, u32),
        value: Vector,
    ) {
        let site = self.site(access, true);
        let (detour, back) = self.detour(asm, site, Indices::Strided(index, stride), value);
        if access.is_row(stride) {
            let row = self.row(asm, site, index, detour);
            self.store_row(asm, site, row, value, (detour, back));
        } else {
            asm.jump(Jmp_rel32_64, detour);
        }
        asm.place(back);
    }

    pub fn scatter(&mut self, asm: &mut Assembler, access: Access, indices: Vector, value: Vector) {
        let site = self.site(access, true);
        let (detour, back) = self.detour(asm, site, Indices::Lanes(indices), value);
        if access.is_row(1) {
            let row = run(asm, site, indices, detour);
            self.store_row(asm, site, row, value, (detour, back));
        } else {
            asm.jump(Jmp_rel32_64, detour);
        }
        asm.place(back);
    }

    pub fn unless_all_run(&self, asm: &mut Assembler, otherwise: Label) {
        put!(asm, Cmp_rm8_imm8 | Cmp_rm16_imm8, self.bits(asm, Register::ACTIVE), -1);
        asm.jump(Jne_rel32_64, otherwise);
    }

    /// Writes the running lanes of a vector that lies within the bounds.
    fn store_row(
        &self,
        asm: &mut Assembler,
        site: Site,
        row: MemoryOperand,
        value: Vector,
        (detour, back): (Label, Label),
    ) {
        let ([first, second], unit) = (SCRATCH, site.unit());
        if asm.is_wide() {
            let code = match unit {
                1 => EVEX_Vpmovdb_xmmm128_k1z_zmm,
                2 => EVEX_Vpmovdw_ymmm256_k1z_zmm,
                _ => EVEX_Vmovups_zmmm512_k1z_zmm,
            };
            put!(asm, VEX_Kmovw_kr_km16, K1, self.bits(asm, Register::ACTIVE));
            put!(asm.masked(), (code), row, value);
        } else if unit < 4 {
            self.unless_all_run(asm, detour);
            narrow(asm, first, value, unit);
            let code = if unit == 2 { VEX_Vmovups_xmmm128_xmm } else { VEX_Vmovq_xmmm64_xmm };
            put!(asm, (code), row, asm.part(first, unit));
        } else {
            let some = asm.label();
            self.unless_all_run(asm, some);
            asm.store(row, value);
            asm.jump(Jmp_rel32_64, back);
            asm.place(some);
            self.load_mask(asm, first, Register::ACTIVE);
            if site.origin().is_none() {
                return put!(asm, VEX_Vmaskmovps_m256_ymm_ymm, row, first, value);
            }
            // No other thread has this memory, and a masked store is slow on AMD's processors.
            asm.load(second, row);
            put!(asm, VEX_Vblendvps_ymm_ymm_ymmm256_ymm, second, second, value, first);
            asm.store(row, second);
        }
    }

    /// Those of the function that has just ended.
    pub fn emit_detours(&mut self, asm: &mut Assembler) {
        let ([indices_row, values_row], scratch) = (self.arguments(), SCRATCH[0]);
        for detour in std::mem::take(&mut self.detours) {
            let Detour { start, back, first_lane, site, indices, vector } = detour;
            let is_written = site.reached.is_written;
            asm.first_lane = first_lane;
            asm.place(start);
            let indices = match indices {
                Indices::Lanes(indices) => indices,
                Indices::Strided(index, stride) => {
                    let steps = std::array::from_fn(|lane| stride.wrapping_mul(lane as u32));
                    let steps = asm.constant(steps);
                    asm.broadcast(scratch, self.word(index));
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
            put!(asm, Movzx_r32_rm8 | Movzx_r32_rm16, ECX, self.bits(asm, Register::ACTIVE));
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

    /// Emits the subroutines, and gives what each of the bounds must describe.
    ///
    /// A subroutine moves the lanes in `ECX`, with the bounds at `RBP` and index zero at `R13`.
    pub fn finish(self, asm: &mut Assembler) -> Vec<Reached> {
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
        self.accesses
    }
}

/// Puts the top bit of each lane in `EAX`.
fn signs(asm: &mut Assembler, mask: Vector) {
    if asm.is_wide() {
        put!(asm, EVEX_Vpmovd2m_kr_zmm, K1, mask);
        put!(asm, VEX_Kmovw_r32_kr, EAX, K1);
    } else {
        put!(asm, VEX_Vmovmskps_r32_ymm, EAX, mask);
    }
}

/// Lowers `EAX` to at most `last`.
fn clamp(asm: &mut Assembler, last: MemoryOperand) {
    put!(asm, Cmp_r32_rm32, EAX, last);
    put!(asm, Cmova_r32_rm32, EAX, last);
}

/// The memory of a vector of indices, if those are neighbours within the bounds. If not, it jumps.
fn run(asm: &mut Assembler, site: Site, indices: Vector, otherwise: Label) -> MemoryOperand {
    let (first, steps, expected) = (asm.low(indices), asm.by_lane(|lane| lane), SCRATCH[0]);
    asm.broadcast(expected, first);
    binary(asm, Binary::Add, expected, expected, steps);
    compare(asm, Comparison::Equal, expected, expected, indices);
    signs(asm, expected);
    put!(asm, Cmp_rm32_imm32, EAX, (1 << asm.width) - 1);
    asm.jump(Jne_rel32_64, otherwise);
    put!(asm, VEX_Vmovd_rm32_xmm | EVEX_Vmovd_rm32_xmm, EAX, first);
    put!(asm, Cmp_r64_rm64, RAX, site.field(offset_of!(Bounds, runs)));
    asm.jump(Jae_rel32_64, otherwise);
    site.address(asm, 0)
}

/// To `R15D`.
fn load_unit(asm: &mut Assembler, from: MemoryOperand, unit: usize) {
    match unit {
        1 => put!(asm, Movzx_r32_rm8, R15D, from),
        2 => put!(asm, Movzx_r32_rm16, R15D, from),
        _ => put!(asm, Mov_r32_rm32, R15D, from),
    }
}

/// From `R15D`.
pub fn store_unit(asm: &mut Assembler, to: MemoryOperand, unit: usize) {
    match unit {
        1 => put!(asm, Mov_rm8_r8, to, R15L),
        2 => put!(asm, Mov_rm16_r16, to, R15W),
        _ => put!(asm, Mov_rm32_r32, to, R15D),
    }
}
