//! The instructions for each operation on vectors.

use std::convert::Into;

use iced_x86::Code::{self, *};
use iced_x86::Register::{EAX, K1};

use super::assembler::{Assembler, Operand, SCRATCH, Vector, put};
use super::nodes::{Binary, Comparison, Immediate, Unary};

/// Moves the low `unit` bytes of each lane together, for a unit of 1 or 2.
pub fn narrow(asm: &mut Assembler, to: Vector, from: Vector, unit: usize) {
    if asm.is_wide() {
        let code =
            if unit == 2 { EVEX_Vpmovdw_ymmm256_k1z_zmm } else { EVEX_Vpmovdb_xmmm128_k1z_zmm };
        return put!(asm, (code), asm.part(to, unit), from);
    }
    // First within each half of the vector, and then across them.
    let (bytes, words) = match unit {
        2 => ([0x0504_0100, 0x0d0c_0908], [0, 1, 4, 5]),
        _ => ([0x0c08_0400, 0], [0, 4, 0, 0]),
    };
    put!(asm, VEX_Vpshufb_ymm_ymm_ymmm256, to, from, asm.by_lane(|lane| bytes[lane as usize % 2]));
    let order = asm.by_lane(|lane| words[lane as usize % 4]);
    asm.load(SCRATCH[1], order);
    put!(asm, VEX_Vpermd_ymm_ymm_ymmm256, to, SCRATCH[1], to);
}

/// Gives each lane the next `unit` bytes.
pub fn widen(asm: &mut Assembler, to: Vector, from: impl Into<Operand>, unit: usize) {
    match unit {
        1 => put!(asm, VEX_Vpmovzxbd_ymm_xmmm64 | EVEX_Vpmovzxbd_zmm_k1z_xmmm128, to, from),
        2 => put!(asm, VEX_Vpmovzxwd_ymm_xmmm128 | EVEX_Vpmovzxwd_zmm_k1z_ymmm256, to, from),
        _ => asm.load(to, from),
    }
}

pub fn unary(asm: &mut Assembler, op: Unary, to: Vector, a: Vector) {
    let halves = asm.part(to, 2);
    let codes = match op {
        Unary::Sqrt => (VEX_Vsqrtps_ymm_ymmm256, EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er),
        Unary::Abs => (VEX_Vpabsd_ymm_ymmm256, EVEX_Vpabsd_zmm_k1z_zmmm512b32),
        Unary::ToFloat => (VEX_Vcvtdq2ps_ymm_ymmm256, EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er),
        Unary::Truncate => (VEX_Vcvttps2dq_ymm_ymmm256, EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae),
        Unary::FromHalf => {
            narrow(asm, to, a, 2);
            let codes = (VEX_Vcvtph2ps_ymm_xmmm128, EVEX_Vcvtph2ps_zmm_k1z_ymmm256_sae);
            return put!(asm, (asm.pick(codes)), to, halves);
        }
        Unary::ToHalf => {
            let codes = (VEX_Vcvtps2ph_xmmm128_ymm_imm8, EVEX_Vcvtps2ph_ymmm256_k1z_zmm_imm8_sae);
            put!(asm, (asm.pick(codes)), halves, a, 0);
            return widen(asm, to, halves, 2);
        }
    };
    put!(asm, (asm.pick(codes)), to, a);
}

pub fn immediate(asm: &mut Assembler, op: Immediate, to: Vector, a: Vector, number: i32) {
    let codes = match op {
        Immediate::Shl => (VEX_Vpslld_ymm_ymm_imm8, EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8),
        Immediate::Shr => (VEX_Vpsrld_ymm_ymm_imm8, EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8),
        Immediate::ShrSigned => (VEX_Vpsrad_ymm_ymm_imm8, EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8),
        Immediate::ShrPairs => (VEX_Vpsrlq_ymm_ymm_imm8, EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8),
        Immediate::Round => {
            (VEX_Vroundps_ymm_ymmm256_imm8, EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae)
        }
        Immediate::RotateLeft if asm.is_wide() => {
            return put!(asm, EVEX_Vprold_zmm_k1z_zmmm512b32_imm8, to, a, number);
        }
        Immediate::RotateLeft => {
            immediate(asm, Immediate::Shr, SCRATCH[0], a, 32 - number);
            immediate(asm, Immediate::Shl, to, a, number);
            return binary(asm, Binary::Or, to, to, SCRATCH[0]);
        }
    };
    put!(asm, (asm.pick(codes)), to, a, number);
}

pub fn binary(asm: &mut Assembler, op: Binary, to: Vector, a: Vector, b: impl Into<Operand>) {
    put!(asm, (asm.pick(binary_codes(op))), to, a, b);
}

fn binary_codes(op: Binary) -> (Code, Code) {
    match op {
        Binary::AddFloats => (VEX_Vaddps_ymm_ymm_ymmm256, EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er),
        Binary::SubFloats => (VEX_Vsubps_ymm_ymm_ymmm256, EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er),
        Binary::MulFloats => (VEX_Vmulps_ymm_ymm_ymmm256, EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er),
        Binary::DivFloats => (VEX_Vdivps_ymm_ymm_ymmm256, EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er),
        Binary::MinFloats => (VEX_Vminps_ymm_ymm_ymmm256, EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae),
        Binary::MaxFloats => (VEX_Vmaxps_ymm_ymm_ymmm256, EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae),
        Binary::Add => (VEX_Vpaddd_ymm_ymm_ymmm256, EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32),
        Binary::Sub => (VEX_Vpsubd_ymm_ymm_ymmm256, EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32),
        Binary::Mul => (VEX_Vpmulld_ymm_ymm_ymmm256, EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32),
        Binary::MulPairs => (VEX_Vpmuludq_ymm_ymm_ymmm256, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64),
        Binary::And => (VEX_Vpand_ymm_ymm_ymmm256, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32),
        Binary::AndNot => (VEX_Vpandn_ymm_ymm_ymmm256, EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32),
        Binary::Or => (VEX_Vpor_ymm_ymm_ymmm256, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32),
        Binary::Xor => (VEX_Vpxor_ymm_ymm_ymmm256, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32),
        Binary::Shl => (VEX_Vpsllvd_ymm_ymm_ymmm256, EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32),
        Binary::Shr => (VEX_Vpsrlvd_ymm_ymm_ymmm256, EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32),
        Binary::ShrSigned => (VEX_Vpsravd_ymm_ymm_ymmm256, EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32),
        Binary::Min => (VEX_Vpminud_ymm_ymm_ymmm256, EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32),
        Binary::Max => (VEX_Vpmaxud_ymm_ymm_ymmm256, EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32),
        Binary::MinSigned => (VEX_Vpminsd_ymm_ymm_ymmm256, EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32),
        Binary::MaxSigned => (VEX_Vpmaxsd_ymm_ymm_ymmm256, EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32),
    }
}

pub fn compare(asm: &mut Assembler, op: Comparison, to: Vector, a: Vector, b: impl Into<Operand>) {
    // AVX-512 compares into a register of bits.
    let result: Operand = asm.pick((to.into(), K1.into()));
    let codes = match op {
        Comparison::Equal => (VEX_Vpcmpeqd_ymm_ymm_ymmm256, EVEX_Vpcmpeqd_kr_k1_zmm_zmmm512b32),
        Comparison::GreaterSigned => {
            (VEX_Vpcmpgtd_ymm_ymm_ymmm256, EVEX_Vpcmpgtd_kr_k1_zmm_zmmm512b32)
        }
        Comparison::Floats(_) => {
            (VEX_Vcmpps_ymm_ymm_ymmm256_imm8, EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae)
        }
    };
    match op {
        Comparison::Floats(predicate) => {
            put!(asm, (asm.pick(codes)), result, a, b, predicate as i32);
        }
        _ => put!(asm, (asm.pick(codes)), result, a, b),
    }
    if asm.is_wide() {
        put!(asm, EVEX_Vpmovm2d_zmm_kr, to, K1);
    }
}

/// `if mask { then } else { otherwise }`, where `to` is none of those.
pub fn select(asm: &mut Assembler, to: Vector, mask: Vector, then: Operand, otherwise: Vector) {
    if !asm.is_wide() {
        return put!(asm, VEX_Vblendvps_ymm_ymm_ymmm256_ymm, to, otherwise, then, mask);
    }
    /// The truth table of `if first { third } else { second }`.
    const CHOICE: i32 = 0xac;
    asm.load(to, mask);
    put!(asm, EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8, to, otherwise, then, CHOICE);
}

/// `a * b + c`, rounded once, where `to` is none of those.
pub fn mul_add(asm: &mut Assembler, to: Vector, a: Vector, b: Operand, c: Operand) {
    asm.load(to, c);
    put!(
        asm,
        VEX_Vfmadd231ps_ymm_ymm_ymmm256 | EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er,
        to,
        a,
        b
    );
}

/// Puts the top bit of each lane in `EAX`.
pub fn signs(asm: &mut Assembler, mask: Vector) {
    if asm.is_wide() {
        put!(asm, EVEX_Vpmovd2m_kr_zmm, K1, mask);
        put!(asm, VEX_Kmovw_r32_kr, EAX, K1);
    } else {
        put!(asm, VEX_Vmovmskps_r32_ymm, EAX, mask);
    }
}
