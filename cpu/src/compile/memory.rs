//! Loads and stores of whole vectors. Each compares its indices with the launch's [`Bounds`] first,
//! and takes a detour unless all are within them.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register::{EAX, K1, R15D, RAX, RCX};
use iced_x86::{MemoryOperand, Register as X86};

use super::assembler::{Assembler, Label, SCRATCH, Vector, indexed, put};
use super::detours::{Detours, Indices};
use super::nodes::{Binary, Comparison, Immediate, WordLoad};
use super::operations::{binary, compare, immediate, narrow, signs, widen};
use super::registers::Registers;
use super::sites::{Site, Sites, clamp, load_unit};
use crate::code::{Access, LANES, Register};
use crate::machine::Placement;
use crate::machine::native::Bounds;

pub struct Memory<'a> {
    pub registers: Registers<'a>,
    pub sites: Sites,
    pub detours: Detours<'a>,
}

impl<'a> Memory<'a> {
    pub fn new(placement: &'a Placement) -> Self {
        let registers = Registers(placement);
        Self { registers, sites: Sites::new(placement.chunks), detours: Detours::new(registers) }
    }

    pub fn load_word(&mut self, asm: &mut Assembler, load: WordLoad) {
        let (site, beyond) = (self.sites.of(load.access, false), asm.label());
        put!(asm, Mov_r32_rm32, EAX, self.registers.word(load.index));
        if load.access.last != u32::MAX {
            clamp(asm, site.field(offset_of!(Bounds, last)));
        }
        put!(asm, Xor_r32_rm32, R15D, R15D);
        put!(asm, Cmp_r64_rm64, RAX, site.field(offset_of!(Bounds, count)));
        asm.jump(Jae_rel32_64, beyond);
        let address = site.address(asm, 0);
        load_unit(asm, address, site.unit());
        asm.place(beyond);
        put!(asm, Mov_rm32_r32, self.registers.word(load.output), R15D);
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
        put!(asm, Mov_r32_rm32, EAX, self.registers.word(index));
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
        let site = self.sites.of(access, false);
        let (detour, back) = self.detours.add(asm, site, Indices::Strided(index, stride), to);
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
        let (site, [offsets, mask]) = (self.sites.of(access, false), SCRATCH);
        let (detour, back) = self.detours.add(asm, site, Indices::Lanes(indices), to);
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

    pub fn store(&mut self, asm: &mut Assembler, access: Access, indices: Indices, value: Vector) {
        let site = self.sites.of(access, true);
        let (detour, back) = self.detours.add(asm, site, indices, value);
        let row = match indices {
            Indices::Strided(index, stride) if access.is_row(stride) => {
                Some(self.row(asm, site, index, detour))
            }
            Indices::Lanes(indices) if access.is_row(1) => Some(run(asm, site, indices, detour)),
            _ => None,
        };
        match row {
            Some(row) => self.store_row(asm, site, row, value, (detour, back)),
            None => asm.jump(Jmp_rel32_64, detour),
        }
        asm.place(back);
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
            put!(asm, VEX_Kmovw_kr_km16, K1, self.registers.bits(asm, Register::ACTIVE));
            put!(asm.masked(), (code), row, value);
        } else if unit < 4 {
            self.registers.unless_all_run(asm, detour);
            narrow(asm, first, value, unit);
            let code = if unit == 2 { VEX_Vmovups_xmmm128_xmm } else { VEX_Vmovq_xmmm64_xmm };
            put!(asm, (code), row, asm.part(first, unit));
        } else {
            let some = asm.label();
            self.registers.unless_all_run(asm, some);
            asm.store(row, value);
            asm.jump(Jmp_rel32_64, back);
            asm.place(some);
            self.registers.load_mask(asm, first, Register::ACTIVE);
            if site.origin().is_none() {
                return put!(asm, VEX_Vmaskmovps_m256_ymm_ymm, row, first, value);
            }
            // No other thread has this memory, and a masked store is slow on AMD's processors.
            asm.load(second, row);
            put!(asm, VEX_Vblendvps_ymm_ymm_ymmm256_ymm, second, second, value, first);
            asm.store(row, second);
        }
    }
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
