//! Host values, as the bytes of a buffer and as the words of a launch.
//!
//! Each function that can fail gives back a `usize` that does not fit in 32 bits.

use std::borrow::Cow;

use super::KernelValue;
use wgweave_ir::{Literal, Type};

/// The bits of every scalar.
pub fn bits_of<T: KernelValue>(values: &[T]) -> Vec<u64> {
    let mut bits = Vec::new();
    values.iter().for_each(|value| value.flatten(&mut |scalar| bits.push(scalar)));
    bits
}

/// The contents of a buffer that holds `values`. Padding is zeros.
pub fn encode<T: KernelValue>(values: &[T]) -> Result<Cow<'_, [u8]>, u64> {
    if let Some(bytes) = T::plain_bytes(values) {
        return Ok(Cow::Borrowed(bytes));
    }
    let ty = T::kernel_type();
    let (stride, offsets, mut fault) = (ty.stride(), ty.scalar_offsets(), Ok(()));
    let mut bytes = vec![0; values.len() * stride];
    for (value, bytes) in values.iter().zip(bytes.chunks_exact_mut(stride.max(1))) {
        let mut offsets = offsets.iter();
        value.flatten(&mut |bits| {
            let Some(&(at, scalar)) = offsets.next() else { return };
            fault = fault.and(Literal::from_bits(scalar, bits).map(drop));
            match scalar.bytes() {
                2 => bytes[at..at + 2].copy_from_slice(&(bits as u16).to_le_bytes()),
                4 => bytes[at..at + 4].copy_from_slice(&(bits as u32).to_le_bytes()),
                _ => bytes[at..at + 8].copy_from_slice(&bits.to_le_bytes()),
            }
        });
    }
    fault.map(|()| Cow::Owned(bytes))
}

/// The `len` values in a buffer, or the index of one with an enum that holds none of its variants.
pub fn decode<T: KernelValue>(bytes: &[u8], len: usize) -> Result<Cow<'_, [T]>, usize> {
    if let Some(values) = T::from_plain_bytes(bytes) {
        return Ok(Cow::Borrowed(values));
    }
    let ty = T::kernel_type();
    let (stride, offsets) = (ty.stride(), ty.scalar_offsets());
    let values = (0..len).map(|index| {
        let mut scalars = offsets.iter().map(|&(at, scalar)| {
            let (mut bits, start) = ([0; 8], index * stride + at);
            bits[..scalar.bytes()].copy_from_slice(&bytes[start..start + scalar.bytes()]);
            u64::from_le_bytes(bits)
        });
        T::unflatten(&mut || scalars.next().unwrap_or(0)).ok_or(index)
    });
    values.collect()
}

/// Adds the words that a parameter travels as, given the bits of its scalars.
pub fn parameter_words(ty: &Type, bits: &[u64], words: &mut impl Extend<u32>) -> Result<(), u64> {
    let (mut bits, mut fault) = (bits.iter(), Ok(()));
    ty.for_each_scalar(&mut |scalar| {
        let literal = Literal::from_bits(scalar, bits.next().copied().unwrap_or(0));
        fault = fault.and(literal.map(|literal| words.extend(literal.words())));
    });
    fault
}
