//! Four bytes or two halves in a `u32`, with the first component in the lowest bits.

use half::f16;
use wgweave_macros::library;

use crate::lang::{IVec4, UVec4, Vec2, Vec4};

/// `x`, clamped to from `least` to 1, as the nearest whole number of `steps`.
fn quantise(x: f32, least: f32, steps: f32) -> i32 {
    (x.clamp(least, 1.0) * steps + 0.5).floor() as i32
}

fn join_halves([low, high]: [i32; 2]) -> u32 {
    u32::from(low as u16) | (high as u32) << 16
}

fn split_halves(packed: u32) -> [u16; 2] {
    [packed as u16, (packed >> 16) as u16]
}

/// The lowest byte of each component.
#[library(builtin)]
pub fn pack4x_u8(values: UVec4) -> u32 {
    u32::from_le_bytes(values.to_array().map(|value| value as u8))
}

/// The lowest byte of each component.
#[library(builtin)]
pub fn pack4x_i8(values: IVec4) -> u32 {
    pack4x_u8(values.cast::<u32>())
}

/// Each component, clamped to from 0 to 255.
#[library(builtin)]
pub fn pack4x_u8_clamp(values: UVec4) -> u32 {
    pack4x_u8(values.min(UVec4::splat(255)))
}

/// Each component, clamped to from −128 to 127.
#[library(builtin)]
pub fn pack4x_i8_clamp(values: IVec4) -> u32 {
    pack4x_i8(values.clamp(IVec4::splat(-128), IVec4::splat(127)))
}

/// Four unsigned bytes.
#[library(builtin)]
pub fn unpack4x_u8(packed: u32) -> UVec4 {
    packed.to_le_bytes().map(u32::from).into()
}

/// Four signed bytes.
#[library(builtin)]
pub fn unpack4x_i8(packed: u32) -> IVec4 {
    packed.to_le_bytes().map(|byte| i32::from(byte as i8)).into()
}

/// The dot product of four unsigned bytes with four others.
#[library(builtin)]
pub fn dot4_u8_packed(a: u32, b: u32) -> u32 {
    unpack4x_u8(a).dot(unpack4x_u8(b))
}

/// The dot product of four signed bytes with four others.
#[library(builtin)]
pub fn dot4_i8_packed(a: u32, b: u32) -> i32 {
    unpack4x_i8(a).dot(unpack4x_i8(b))
}

/// Floats from 0 to 1, as bytes from 0 to 255.
#[library(builtin)]
pub fn pack4x8_unorm(values: Vec4) -> u32 {
    pack4x_i8(values.to_array().map(|value| quantise(value, 0.0, 255.0)).into())
}

/// Floats from −1 to 1, as bytes from −127 to 127.
#[library(builtin)]
pub fn pack4x8_snorm(values: Vec4) -> u32 {
    pack4x_i8(values.to_array().map(|value| quantise(value, -1.0, 127.0)).into())
}

/// The reverse of [`pack4x8_unorm`](fn@pack4x8_unorm).
#[library(builtin)]
pub fn unpack4x8_unorm(packed: u32) -> Vec4 {
    unpack4x_u8(packed).cast::<f32>() / 255.0
}

/// The reverse of [`pack4x8_snorm`](fn@pack4x8_snorm).
#[library(builtin)]
pub fn unpack4x8_snorm(packed: u32) -> Vec4 {
    (unpack4x_i8(packed).cast::<f32>() / 127.0).max(-Vec4::ONE)
}

/// Floats from 0 to 1, as integers from 0 to 65535.
#[library(builtin)]
pub fn pack2x16_unorm(values: Vec2) -> u32 {
    join_halves(values.to_array().map(|value| quantise(value, 0.0, 65535.0)))
}

/// Floats from −1 to 1, as integers from −32767 to 32767.
#[library(builtin)]
pub fn pack2x16_snorm(values: Vec2) -> u32 {
    join_halves(values.to_array().map(|value| quantise(value, -1.0, 32767.0)))
}

/// The bits of two `f16`s, for values within their range. It needs no device feature.
#[library(builtin)]
pub fn pack2x16_float(values: Vec2) -> u32 {
    join_halves(values.to_array().map(|value| f16::from_f32(value).to_bits().into()))
}

/// The reverse of [`pack2x16_unorm`](fn@pack2x16_unorm).
#[library(builtin)]
pub fn unpack2x16_unorm(packed: u32) -> Vec2 {
    split_halves(packed).map(|half| f32::from(half) / 65535.0).into()
}

/// The reverse of [`pack2x16_snorm`](fn@pack2x16_snorm).
#[library(builtin)]
pub fn unpack2x16_snorm(packed: u32) -> Vec2 {
    split_halves(packed).map(|half| (f32::from(half as i16) / 32767.0).max(-1.0)).into()
}

/// The reverse of [`pack2x16_float`](fn@pack2x16_float).
#[library(builtin)]
pub fn unpack2x16_float(packed: u32) -> Vec2 {
    split_halves(packed).map(|half| f16::from_bits(half).to_f32()).into()
}
