//! Loads and stores at a constant stride, such as those of the fields of structs and vectors.
//!
//! Up to four neighbouring words of each lane move together, and are transposed in registers. Smaller
//! fields move together where a lane's element is one word.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::MemoryOperand;
use iced_x86::Register::{EAX, R15, R15D, RAX, RCX};

use super::assembler::{Assembler, Label, ROWS, SCRATCH, Vector, at, put};
use super::detours::Indices;
use super::memory::Memory;
use super::nodes::{Binary, Immediate, Strided};
use super::operations::{binary, immediate};
use super::sites::{Site, store_unit};
use crate::code::{Access, LANES};
use crate::machine::native::Bounds;

impl Memory<'_> {
    /// One detour after the other, for the unit at each of some distances from the first.
    fn field_detours(
        &mut self,
        asm: &mut Assembler,
        (Strided { access, index, stride }, is_written): (Strided, bool),
        fields: impl Iterator<Item = (u32, Vector)>,
    ) -> (Label, Label, Site) {
        let (start, mut site) = (asm.label(), self.sites.of(access, is_written));
        let mut back = start;
        for (distance, vector) in fields {
            site = self.sites.of(Access { offset: access.offset + distance, ..access }, is_written);
            back = self.detours.add_at(asm, back, site, Indices::Strided(index, stride), vector);
        }
        (start, back, site)
    }

    /// Puts the address of the chunk's first lane in `RAX`, if the current vector's last index is
    /// below `bound`. If not, it jumps.
    fn first_lane(
        &self,
        asm: &mut Assembler,
        (site, Strided { index, stride, .. }): (Site, Strided),
        bound: MemoryOperand,
        beyond: Label,
    ) {
        put!(asm, Mov_r32_rm32, EAX, self.registers.word(index));
        put!(asm, Lea_r64_m, RCX, at(RAX, (asm.first_lane + asm.width - 1) * stride as usize));
        put!(asm, Cmp_r64_rm64, RCX, bound);
        asm.jump(Jae_rel32_64, beyond);
        let first = site.address(asm, 0);
        put!(asm, Lea_r64_m, RAX, first);
    }

    /// Gives each vector that is `wanted` its field, and may overwrite the others.
    pub fn load_fields(
        &mut self,
        asm: &mut Assembler,
        from: Strided,
        to: [Vector; 4],
        wanted: [bool; 4],
    ) {
        let fields = || (0..).zip(to).filter(|&(k, _)| wanted[k as usize]);
        let (detour, back, _) = self.field_detours(asm, (from, false), fields());
        let (site, [first, second]) = (self.sites.of(from.access, false), SCRATCH);
        let lane = |asm: &Assembler, lane: usize| at(RAX, (asm.first_lane + lane) * from.bytes());
        if site.unit() < 4 {
            self.first_lane(asm, (site, from), site.field(offset_of!(Bounds, words)), detour);
            let bits = 8 * u32::from(from.access.unit);
            asm.load(first, lane(asm, 0));
            for (k, to) in fields() {
                let unit = asm.constant([(1 << bits) - 1; LANES]);
                immediate(asm, Immediate::Shr, to, first, (k * bits) as i32);
                binary(asm, Binary::And, to, to, unit);
            }
            return asm.place(back);
        }
        self.first_lane(asm, (site, from), site.field(offset_of!(Bounds, quads)), detour);
        for (k, to) in to.into_iter().enumerate() {
            let low = asm.low(to);
            put!(asm, VEX_Vmovups_xmm_xmmm128 | EVEX_Vmovups_xmm_k1z_xmmm128, low, lane(asm, k));
            let inserts =
                (VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, EVEX_Vinsertf32x4_zmm_k1z_zmm_xmmm128_imm8);
            for quad in 1..asm.width / 4 {
                put!(asm, (asm.pick(inserts)), to, to, lane(asm, 4 * quad + k), quad as i32);
            }
        }
        let [a, b, c, d] = to;
        interleave(asm, (1, false), first, [a, b]);
        interleave(asm, (1, false), second, [c, d]);
        if wanted[2] || wanted[3] {
            interleave(asm, (1, true), b, [a, b]);
            interleave(asm, (1, true), d, [c, d]);
            interleave(asm, (2, false), c, [b, d]);
            interleave(asm, (2, true), d, [b, d]);
        }
        interleave(asm, (2, false), a, [first, second]);
        interleave(asm, (2, true), b, [first, second]);
        asm.place(back);
    }

    /// Stores one to four neighbouring fields. It overwrites `spare`.
    pub fn store_fields(
        &mut self,
        asm: &mut Assembler,
        to: Strided,
        fields: &[Vector],
        spare: Vector,
    ) {
        let (detour, back, last) =
            self.field_detours(asm, (to, true), (0..).zip(fields.iter().copied()));
        let (site, [first, second]) = (self.sites.of(to.access, true), SCRATCH);
        let lane = |asm: &Assembler, lane: usize, offset: usize| {
            at(RAX, (asm.first_lane + lane) * to.bytes() + offset)
        };
        let (unit, row) = (site.unit(), self.detours.arguments()[1]);
        self.registers.unless_all_run(asm, detour);
        self.first_lane(asm, (site, to), last.field(offset_of!(Bounds, count)), detour);
        if unit < 4 && unit * fields.len() == 4 && to.bytes() == 4 {
            let mask = asm.constant([(1 << (8 * unit)) - 1; LANES]);
            binary(asm, Binary::And, first, fields[0], mask);
            for (k, &field) in fields.iter().enumerate().skip(1) {
                binary(asm, Binary::And, second, field, mask);
                immediate(asm, Immediate::Shl, second, second, (8 * unit * k) as i32);
                binary(asm, Binary::Or, first, first, second);
            }
            asm.store(lane(asm, 0, 0), first);
        } else if unit < 4 || fields.len() == 1 {
            for (k, &field) in fields.iter().enumerate() {
                asm.store(at(ROWS, row), field);
                for own in 0..asm.width {
                    put!(asm, Mov_r32_rm32, R15D, at(ROWS, row + 4 * own));
                    store_unit(asm, lane(asm, own, k * unit), unit);
                }
            }
        } else {
            let [a, b, c, d] = [0, 1, 2, 3].map(|k| fields[k % fields.len()]);
            for k in 0..4 {
                if k % 2 == 0 {
                    interleave(asm, (1, k == 2), first, [a, b]);
                    interleave(asm, (1, k == 2), second, [c, d]);
                }
                interleave(asm, (2, k % 2 == 1), spare, [first, second]);
                let quads =
                    (0..asm.width / 4).map(|quad| [0, 8].map(|it| lane(asm, 4 * quad + k, it)));
                store_quads(asm, &Vec::from_iter(quads), (spare, fields.len()), row);
            }
        }
        asm.place(back);
    }
}

/// Stores the first 2 to 4 words of each four of a vector. Each target is the memory of its two halves.
/// It may use the row at an offset from `ROWS`.
fn store_quads(
    asm: &mut Assembler,
    targets: &[[MemoryOperand; 2]],
    (vector, words): (Vector, usize),
    row: usize,
) {
    if words == 4 {
        let extracts = (VEX_Vextractf128_xmmm128_ymm_imm8, EVEX_Vextractf32x4_xmmm128_k1z_zmm_imm8);
        for (quad, &[target, _]) in targets.iter().enumerate() {
            put!(asm, (asm.pick(extracts)), target, vector, quad as i32);
        }
        return;
    }
    asm.store(at(ROWS, row), vector);
    for (quad, &[low, high]) in targets.iter().enumerate() {
        put!(asm, Mov_r64_rm64, R15, at(ROWS, row + 16 * quad));
        put!(asm, Mov_rm64_r64, low, R15);
        if words == 3 {
            put!(asm, Mov_r32_rm32, R15D, at(ROWS, row + 16 * quad + 8));
            store_unit(asm, high, 4);
        }
    }
}

/// Within each four lanes, takes 1 or 2 words from each vector in turn, from their low or high halves.
fn interleave(
    asm: &mut Assembler,
    (words, is_high): (usize, bool),
    to: Vector,
    [a, b]: [Vector; 2],
) {
    let codes = match (words, is_high) {
        (1, false) => (VEX_Vpunpckldq_ymm_ymm_ymmm256, EVEX_Vpunpckldq_zmm_k1z_zmm_zmmm512b32),
        (1, true) => (VEX_Vpunpckhdq_ymm_ymm_ymmm256, EVEX_Vpunpckhdq_zmm_k1z_zmm_zmmm512b32),
        (_, false) => (VEX_Vpunpcklqdq_ymm_ymm_ymmm256, EVEX_Vpunpcklqdq_zmm_k1z_zmm_zmmm512b64),
        (_, true) => (VEX_Vpunpckhqdq_ymm_ymm_ymmm256, EVEX_Vpunpckhqdq_zmm_k1z_zmm_zmmm512b64),
    };
    put!(asm, (asm.pick(codes)), to, a, b);
}
