//! Keys travel as their bits, which map to unsigned integers in the same order.

use wgweave::prelude::*;

pub const SIGN: u32 = 1 << 31;

#[function]
pub trait Key: KernelValue {
    fn bits(key: Self) -> u32;
    fn of_bits(bits: u32) -> Self;
    fn ordered(bits: u32) -> u32;
}

#[function]
impl Key for u32 {
    fn bits(key: u32) -> u32 {
        key
    }

    fn of_bits(bits: u32) -> u32 {
        bits
    }

    fn ordered(bits: u32) -> u32 {
        bits
    }
}

#[function]
impl Key for i32 {
    fn bits(key: i32) -> u32 {
        key as u32
    }

    fn of_bits(bits: u32) -> i32 {
        bits as i32
    }

    fn ordered(bits: u32) -> u32 {
        bits ^ SIGN
    }
}

#[function]
impl Key for f32 {
    fn bits(key: f32) -> u32 {
        key.to_bits()
    }

    fn of_bits(bits: u32) -> f32 {
        f32::from_bits(bits)
    }

    fn ordered(bits: u32) -> u32 {
        let size = bits & !SIGN;
        let signed = if bits >= SIGN { SIGN - size } else { SIGN + size };
        if size > 0x7f80_0000 { u32::MAX } else { signed }
    }
}
