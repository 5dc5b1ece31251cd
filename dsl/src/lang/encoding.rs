//! Host values, as the bytes of a buffer and as the words of a launch.
//!
//! Each function that can fail gives back a `usize` or an `isize` that does not fit in 32 bits.

#![allow(missing_docs)]

use std::borrow::Cow;

use super::KernelValue;
use wgweave_ir::{Literal, ScalarType, TooWide, Type};

/// A place among a value's bytes. What only wants its scalars in order has none.
pub trait Cursor {
    /// Moves to where a part with this alignment starts, and gives that offset.
    fn align(&mut self, _alignment: usize) -> usize {
        0
    }

    fn seek(&mut self, _offset: usize) {}
}

/// Takes the scalars of a value, each with its size in a buffer.
pub trait Sink: Cursor {
    fn put(&mut self, bits: u64, bytes: usize);

    /// As `put`, for a number.
    #[inline(always)]
    fn put_scalar(&mut self, _: ScalarType, bits: u64, bytes: usize) {
        self.put(bits, bytes);
    }
}

/// Gives the scalars of a value, each of the size that is asked for.
pub trait Source: Cursor {
    fn take(&mut self, bytes: usize) -> u64;
}

/// A closure that takes or gives the bits of scalars.
struct InOrder<F>(F);

impl<F> Cursor for InOrder<F> {}

impl<F: FnMut(u64)> Sink for InOrder<F> {
    fn put(&mut self, bits: u64, _: usize) {
        self.0(bits);
    }
}

impl<F: FnMut() -> u64> Source for InOrder<F> {
    fn take(&mut self, _: usize) -> u64 {
        self.0()
    }
}

/// One element of a buffer. Once its methods are inlined, every offset is a constant.
struct Element<Bytes> {
    bytes: Bytes,
    at: usize,
}

impl<Bytes> Cursor for Element<Bytes> {
    #[inline(always)]
    fn align(&mut self, alignment: usize) -> usize {
        self.at = (self.at + alignment - 1) & !(alignment - 1);
        self.at
    }

    #[inline(always)]
    fn seek(&mut self, offset: usize) {
        self.at = offset;
    }
}

impl Sink for Element<&mut [u8]> {
    #[inline(always)]
    fn put(&mut self, bits: u64, bytes: usize) {
        self.bytes[self.at..self.at + bytes].copy_from_slice(&bits.to_le_bytes()[..bytes]);
    }
}

impl Source for Element<&[u8]> {
    #[inline(always)]
    fn take(&mut self, bytes: usize) -> u64 {
        let mut bits = [0; 8];
        bits[..bytes].copy_from_slice(&self.bytes[self.at..self.at + bytes]);
        u64::from_le_bytes(bits)
    }
}

/// Writes the next field or element of a value.
#[inline(always)]
pub(crate) fn write_part<T: KernelValue>(part: &T, sink: &mut impl Sink) {
    let extent = const { T::PLACED.extent() };
    let start = sink.align(extent.alignment);
    part.flatten(sink);
    sink.seek(start + extent.size);
}

/// Reads the next field or element of a value.
#[inline(always)]
pub(crate) fn read_part<T: KernelValue>(source: &mut impl Source) -> Option<T> {
    let extent = const { T::PLACED.extent() };
    let start = source.align(extent.alignment);
    let part = T::unflatten(source);
    source.seek(start + extent.size);
    part
}

/// Visits the bits of each scalar, in the order in which they are declared.
pub(crate) fn for_each_scalar<T: KernelValue>(value: &T, visit: impl FnMut(u64)) {
    value.flatten(&mut InOrder(visit));
}

/// The value with these scalars. `None` if an enum would hold none of its variants.
pub(crate) fn from_scalars<T: KernelValue>(next: impl FnMut() -> u64) -> Option<T> {
    T::unflatten(&mut InOrder(next))
}

/// The bits of every scalar.
pub fn bits_of<T: KernelValue>(values: &[T]) -> Vec<u64> {
    let mut bits = Vec::new();
    values.iter().for_each(|value| for_each_scalar(value, |scalar| bits.push(scalar)));
    bits
}

/// The values as they are, if that is how a buffer holds them.
pub fn plain_bytes<T: KernelValue>(values: &[T]) -> Option<&[u8]> {
    // SAFETY: a plain type is numbers with no padding, so each of its bytes is initialised.
    let cast =
        || unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) };
    T::PLACED.is_plain().then(cast)
}

pub(crate) fn plain_bytes_mut<T: KernelValue>(values: &mut [T]) -> Option<&mut [u8]> {
    let (start, len) = (values.as_mut_ptr().cast(), size_of_val(values));
    // SAFETY: a plain type is numbers with no padding, so each of its bytes is initialised, and any
    // bytes that are written make a valid value. The result takes over the borrow of `values`.
    T::PLACED.is_plain().then(|| unsafe { std::slice::from_raw_parts_mut(start, len) })
}

/// A buffer's bytes as values, if that is what they are and they are aligned.
pub fn from_plain_bytes<T: KernelValue>(bytes: &[u8]) -> Option<&[T]> {
    let start = bytes.as_ptr().cast::<T>();
    // SAFETY: any bytes make a valid value of a plain type, these are aligned for it, and the
    // result covers no more than they do.
    let cast = || unsafe { std::slice::from_raw_parts(start, bytes.len() / size_of::<T>()) };
    (T::PLACED.is_plain() && start.is_aligned()).then(cast)
}

/// Whether some values of the type fail [`check_encodable`].
pub fn has_pointer_sized<T: KernelValue>() -> bool {
    T::kernel_type().contains(&mut |ty| ty.innermost().is_some_and(ScalarType::is_pointer_sized))
}

/// Whether a buffer can hold these values.
pub fn check_encodable<T: KernelValue>(values: &[T]) -> Result<(), TooWide> {
    /// Only a `usize` or an `isize` can have more bits than its size in a buffer.
    struct Widths(Result<(), TooWide>);
    impl Cursor for Widths {}
    impl Sink for Widths {
        #[inline(always)]
        fn put(&mut self, _: u64, _: usize) {}

        #[inline(always)]
        fn put_scalar(&mut self, ty: ScalarType, bits: u64, bytes: usize) {
            if bytes == 4 && bits >> 32 != 0 {
                self.0 = self.0.and(Literal::from_bits(ty, bits).map(drop));
            }
        }
    }
    let mut widths = Widths(Ok(()));
    values.iter().for_each(|value| value.flatten(&mut widths));
    widths.0
}

/// Writes values that have passed [`check_encodable`], and leaves the padding as it is.
pub fn encode_into<T: KernelValue>(values: &[T], bytes: &mut [u8]) {
    for (value, bytes) in values.iter().zip(bytes.chunks_exact_mut(T::PLACED.stride().max(1))) {
        value.flatten(&mut Element { bytes, at: 0 });
    }
}

/// The contents of a buffer that holds `values`. Padding is zeros.
pub fn encode<T: KernelValue>(values: &[T]) -> Result<Cow<'_, [u8]>, TooWide> {
    if let Some(bytes) = plain_bytes(values) {
        return Ok(Cow::Borrowed(bytes));
    }
    has_pointer_sized::<T>().then(|| check_encodable(values)).transpose()?;
    let mut bytes = vec![0; values.len() * T::PLACED.stride()];
    encode_into(values, &mut bytes);
    Ok(Cow::Owned(bytes))
}

/// Hands each slot its value from a buffer's bytes, or stops with the index of one in which an enum
/// holds none of its variants.
pub fn decode_into<T: KernelValue, Slot>(
    bytes: &[u8],
    slots: &mut [Slot],
    put: impl Fn(&mut Slot, T),
) -> Result<(), usize> {
    let stride = T::PLACED.stride();
    for (index, slot) in slots.iter_mut().enumerate() {
        let bytes = &bytes[index * stride..][..stride];
        put(slot, T::unflatten(&mut Element { bytes, at: 0 }).ok_or(index)?);
    }
    Ok(())
}

/// Adds the words that a parameter travels as, given the bits of its scalars.
pub fn parameter_words(
    ty: &Type,
    bits: &[u64],
    words: &mut impl Extend<u32>,
) -> Result<(), TooWide> {
    let (mut bits, mut fault) = (bits.iter(), Ok(()));
    ty.for_each_scalar(&mut |scalar| {
        let literal = Literal::from_bits(scalar, bits.next().copied().unwrap_or(0));
        fault = fault.and(literal.map(|literal| words.extend(literal.words())));
    });
    fault
}

/// The words that an array travels as, given its elements as a buffer holds them.
pub fn words_of_elements(element: &Type, bytes: &[u8]) -> Vec<u32> {
    let offsets = element.scalar_offsets();
    let scalars = bytes.chunks(element.stride().max(1)).flat_map(|bytes| {
        offsets.iter().flat_map(move |&(at, ty)| {
            Literal::from_bits(ty, Element { bytes, at }.take(ty.bytes()))
        })
    });
    scalars.flat_map(Literal::words).collect()
}
