//! Keys of 64 bits take two stable sorts: by their low words, and then by their high words.

use wgweave::lang::ScalarType;
use wgweave::prelude::*;

use super::key::SIGN;
use super::{Order, Payload, reordered, sort_rows};
use crate::Result;
use crate::element::AnyNumber;

/// The positions that sorting gives.
pub fn positions<T: AnyNumber>(keys: &Tensor<T>, order: Order) -> Result<Tensor<u32>> {
    let (device, bits) = (keys.device(), keys.reinterpret::<UVec2>()?);
    let (mut low, mut high) = (device.uninit(keys.shape())?, device.uninit(keys.shape())?);
    if keys.is_empty() {
        return Ok(low);
    }
    let (is_signed, is_float) = (T::TYPE == ScalarType::I64, T::TYPE == ScalarType::F64);
    let grid = Grid::threads(keys.len());
    split_keys::launch(device, grid, is_signed, is_float, &bits, &mut low, &mut high)?;
    let by_low = sort_rows(&low, Payload::Positions, order)?.1;
    Ok(sort_rows(&reordered(&high, &by_low)?, Payload::Words(&by_low), order)?.1)
}

/// The words of an unsigned integer that sorts as this `f64` does, lowest first.
#[function]
fn ordered_float(bits: UVec2) -> UVec2 {
    let (low, high) = (bits.x, bits.y & !SIGN);
    let is_nan = high + u32::from(low != 0) > 0x7ff0_0000;
    if is_nan {
        UVec2::splat(u32::MAX)
    } else if bits.y >= SIGN {
        UVec2::new(0u32.wrapping_sub(low), SIGN - high - u32::from(low != 0))
    } else {
        UVec2::new(low, SIGN + high)
    }
}

#[kernel]
fn split_keys(is_signed: bool, is_float: bool, bits: &[UVec2], low: &mut [u32], high: &mut [u32]) {
    let i = global_id().x as usize;
    if i < bits.len() {
        let words = if is_float { ordered_float(bits[i]) } else { bits[i] };
        low[i] = words.x;
        high[i] = if is_signed { words.y ^ SIGN } else { words.y };
    }
}
