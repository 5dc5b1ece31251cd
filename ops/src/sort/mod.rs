//! Stable sorts along the last axis.
//!
//! - `key`: the order of each type, as that of unsigned integers.
//! - `radix`: the kernels for long rows.
//! - `merge`: the kernel for those on a device that is too small for them.
//! - `wide`: keys of 64 bits.
//! - `top`: the first few keys alone.

mod key;
mod merge;
mod radix;
mod top;
mod wide;

use std::any::Any;

use key::Key;
use radix::{DIGITS, TILE, count_digits, scatter};
pub use top::topk;
use wgweave::prelude::*;

use crate::element::AnyNumber;
use crate::gradient::{constant, is_recording};
use crate::shape::{check, output};
use crate::{Error, Result, Sum, cast, exclusive_scan};

/// Which way to sort. NaN counts as the greatest, and the two zeros as equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Least first.
    Ascending,
    /// Greatest first.
    Descending,
}

impl Order {
    /// What to XOR an ordered key with, so that it sorts in ascending order.
    fn flip(self) -> u32 {
        if self == Self::Descending { u32::MAX } else { 0 }
    }
}

pub fn sort<T: AnyNumber>(keys: &Tensor<T>, order: Order) -> Result<Tensor<T>> {
    check("sort", keys.device(), keys)?;
    match sorted(keys, Payload::Nothing, order)? {
        (Some(keys), _) => Ok(keys),
        (None, positions) => reordered(keys, &positions),
    }
}

pub fn argsort<T: AnyNumber>(keys: &Tensor<T>, order: Order) -> Result<Tensor<u32>> {
    check("argsort", keys.device(), keys)?;
    Ok(sorted(keys, Payload::Positions, order)?.1)
}

pub fn sort_by_key<K: AnyNumber, V: KernelValue>(
    keys: &Tensor<K>,
    values: &Tensor<V>,
    order: Order,
) -> Result<(Tensor<K>, Tensor<V>)> {
    check("sort_by_key", keys.device(), keys).and(check("sort_by_key", keys.device(), values))?;
    if keys.shape() != values.shape() {
        let rule = "the keys and the values must have one shape";
        return Err(Error::shapes("sort_by_key", keys.shape(), values.shape(), rule));
    }
    let words =
        (values as &dyn Any).downcast_ref().filter(|_| size_of::<K>() == 4 && !is_recording());
    let (sorted_keys, moved) =
        sorted(keys, words.map_or(Payload::Positions, Payload::Words), order)?;
    let keys = sorted_keys.map_or_else(|| reordered(keys, &moved), Ok)?;
    Ok((keys, if words.is_some() { same(moved) } else { reordered(values, &moved)? }))
}

/// What moves with the keys.
#[derive(Clone, Copy)]
enum Payload<'a> {
    Nothing,
    Positions,
    Words(&'a Tensor<u32>),
}

fn same<A: 'static, B: 'static>(tensor: Tensor<A>) -> Tensor<B> {
    *(Box::new(tensor) as Box<dyn Any>).downcast().expect("the two types were compared")
}

/// The keys and their payload. Keys of other than 32 bits give their positions alone.
type Sorted<T> = (Option<Tensor<T>>, Tensor<u32>);

fn sorted<T: AnyNumber>(keys: &Tensor<T>, payload: Payload<'_>, order: Order) -> Result<Sorted<T>> {
    fn of<K: Key, T: 'static>(
        keys: &dyn Any,
        payload: Payload<'_>,
        order: Order,
    ) -> Option<Result<Sorted<T>>> {
        let sorted = sort_rows::<K>(keys.downcast_ref()?, payload, order);
        Some(sorted.map(|(keys, moved)| (Some(same(keys)), moved)))
    }
    // The kernels move keys as bits. A gather by their positions has a gradient.
    if is_recording() {
        return Ok((None, constant(|| sorted(keys, Payload::Positions, order))?.1));
    }
    if size_of::<T>() == 8 {
        return Ok((None, wide::positions(keys, order)?));
    }
    (of::<u32, T>(keys, payload, order))
        .or_else(|| of::<i32, T>(keys, payload, order))
        .or_else(|| of::<f32, T>(keys, payload, order))
        .unwrap_or_else(|| Ok((None, sort_rows(&cast::<f32>(keys)?, Payload::Positions, order)?.1)))
}

/// Up to here, comparing every pair takes less time than four passes of three kernels.
const SHORT_ROW: usize = 512;

fn sort_rows<K: Key>(
    keys: &Tensor<K>,
    payload: Payload<'_>,
    order: Order,
) -> Result<(Tensor<K>, Tensor<u32>)> {
    let (device, shape) = (keys.device(), keys.shape());
    let len = shape.last().copied().unwrap_or(1);
    let flip = order.flip();
    let (carries, numbers) =
        (!matches!(payload, Payload::Nothing), matches!(payload, Payload::Positions));
    let new_pair = || {
        // SAFETY: the keys' places are a permutation, so a pass sets every key and every word.
        let sorted = unsafe { output::<K>(device, shape) }?;
        let moved = match carries {
            // SAFETY: a pass that carries words sets one beside each key.
            true => unsafe { output::<u32>(device, shape) }?,
            false => device.zeros(1)?,
        };
        Ok::<_, Error>((sorted, moved))
    };
    // The first radix pass reads the caller's keys twice, and would leave gaps if another thread
    // changed them in between.
    let cleared_pair =
        || Ok((device.uninit(shape)?, device.uninit(if carries { shape } else { &[1] })?));
    let (mut to, unused) =
        (if len <= SHORT_ROW { new_pair() } else { cleared_pair() }?, device.zeros::<u32>(1)?);
    let words = if let Payload::Words(words) = payload { words } else { &unused };
    if keys.is_empty() {
        return Ok(to);
    }
    if len <= SHORT_ROW {
        let (grid, (out, moved)) = (Grid::threads(keys.len()), &mut to);
        rank::<K>::launch(device, grid, carries, numbers, len, flip, keys, words, out, moved)?;
        return Ok(to);
    }

    if !radix::fits(device) {
        let (grid, mut from) = (Grid::threads(keys.len()), cleared_pair()?);
        for run in (0..len.next_power_of_two().ilog2()).map(|level| 1 << level) {
            let (keys, words) = if run == 1 { (keys, words) } else { (&from.0, &from.1) };
            let (numbers, (out, moved)) = (numbers && run == 1, &mut to);
            merge::merge::<K>::launch(
                device, grid, carries, numbers, len, run, flip, keys, words, out, moved,
            )?;
            std::mem::swap(&mut from, &mut to);
        }
        return Ok(from);
    }
    let (tiles, mut from) = (keys.len() / len * len.div_ceil(TILE), new_pair()?);
    // SAFETY: the workgroup of each tile stores its count of every digit.
    let (grid, mut counts) =
        (Grid::groups(tiles), unsafe { output::<u32>(device, &[tiles * DIGITS]) }?);
    for shift in [0, 8, 16, 24] {
        let (keys, words) = if shift == 0 { (keys, words) } else { (&from.0, &from.1) };
        let (digit, numbers) = (radix::Digit { flip, shift }, numbers && shift == 0);
        count_digits::<K>::launch(device, grid, len, digit, keys, &mut counts)?;
        let (starts, (out, moved)) = (exclusive_scan(&counts, Sum, 0)?, &mut to);
        scatter::<K>::launch(
            device, grid, carries, numbers, len, digit, &starts, keys, words, out, moved,
        )?;
        std::mem::swap(&mut from, &mut to);
    }
    Ok(from)
}

/// Each key goes to the place after all those that belong before it.
#[kernel]
#[allow(clippy::too_many_arguments)]
fn rank<K: Key>(
    #[comptime] carries: bool,
    #[comptime] numbers: bool,
    len: usize,
    flip: u32,
    keys: &[K],
    words: &[u32],
    out: &mut [K],
    moved: &mut [u32],
) {
    let i = global_id().x as usize;
    if i < keys.len() {
        let (start, own) = (i - i % len, K::ordered(K::bits(keys[i])) ^ flip);
        let mut place = start;
        for other in start..start + len {
            let theirs = K::ordered(K::bits(keys[other])) ^ flip;
            place += ((theirs < own) | ((theirs == own) & (other < i))) as usize;
        }
        out[place] = keys[i];
        if carries {
            moved[place] = if numbers { (i - start) as u32 } else { words[i] };
        }
    }
}

/// For each row of `positions`, the elements at those in the same row of `values`.
pub(crate) fn reordered<T: KernelValue>(
    values: &Tensor<T>,
    positions: &Tensor<u32>,
) -> Result<Tensor<T>> {
    #[kernel]
    fn reorder<T: KernelValue>(
        len: usize,
        taken: usize,
        values: &[T],
        positions: &[u32],
        out: &mut [T],
    ) {
        let i = global_id().x as usize;
        if i < out.len() {
            out[i] = values[i / taken * len + positions[i] as usize];
        }
    }
    let [len, taken] = [values.shape(), positions.shape()].map(|it| *it.last().unwrap_or(&1));
    let (device, grid) = (values.device(), Grid::threads(positions.len()));
    let mut out = device.uninit(positions.shape())?;
    if !out.is_empty() {
        reorder::<T>::launch(device, grid, len, taken, values, positions, &mut out)?;
    }
    Ok(out)
}
