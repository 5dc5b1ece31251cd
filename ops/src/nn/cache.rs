//! The keys and values of the tokens so far.

use wgweave::Shape;
use wgweave::prelude::*;

use super::Rotary;
use super::rotary::{Pair, Tokens, turn};
use crate::position::words_or_none;
use crate::shape::{check, output};
use crate::{Error, FloatElement, Position, Result};

const NAME: &str = "KvCache";

/// One layer's keys and values, each `[.., capacity, key_heads * size]`, for decoding.
///
/// It keeps no length, since all layers share one: pass that to it and to
/// [`Attention::query_offset`](crate::Attention::query_offset). A position past the capacity is an
/// error, or from a tensor a failed assertion.
///
/// ```
/// # use wgweave_ops::{Attention, KvCache, Rotary};
/// # let device = wgweave::Device::auto()?;
/// let (heads, key_heads, size, capacity) = (4, 2, 16, 128);
/// let rotary = Rotary::new(&device, size, 10_000.0, capacity)?;
/// let mut cache = KvCache::<f32>::new(&device, [capacity, key_heads * size])?;
///
/// let (qkv, position) = (device.zeros([1, (heads + 2 * key_heads) * size])?, device.tensor(&[7])?);
/// let query = cache.write_rotated(&qkv, &rotary, &position)?;
/// let attention = Attention::new(&query, cache.keys(), cache.values(), heads);
/// let mixed = attention.key_heads(key_heads).query_offset(&position).run()?;
/// assert_eq!(mixed.shape(), [1, heads * size]);
/// # Ok::<(), wgweave_ops::Error>(())
/// ```
#[derive(Debug)]
pub struct KvCache<T> {
    keys: Tensor<T>,
    values: Tensor<T>,
}

#[kernel]
fn write_rows<T: Float>(
    #[comptime] reads_first: bool,
    tokens: Tokens,
    capacity: usize,
    firsts: &[u32],
    rows: &[T],
    cache: &mut [T],
) {
    let i = global_id().x as usize;
    if i < rows.len() {
        let (row, column) = (i / tokens.width, i % tokens.width);
        let position = tokens.position(reads_first, firsts, row);
        tokens.check(reads_first, position);
        if position < capacity {
            cache[(row / tokens.count * capacity + position) * tokens.width + column] = rows[i];
        }
    }
}

/// `widths` are those of a row of the query and of the cache.
#[kernel(workgroup_size = 64)]
fn write_rotated<T: Float>(
    #[comptime] reads_first: bool,
    tokens: Tokens,
    capacity: usize,
    widths: [usize; 2],
    firsts: &[u32],
    table: &[Vec2],
    qkv: &[T],
    query: &mut [T],
    keys: &mut [T],
    values: &mut [T],
) {
    let i = global_id().x as usize;
    if i >= qkv.len() / 2 {
        return;
    }
    let Pair { row, column, number } = tokens.pair(i);
    let (at, position) = (row * tokens.width + column, tokens.position(reads_first, firsts, row));
    tokens.check(reads_first, position);
    let plain = [qkv[at].to_f32(), qkv[at + tokens.pairs].to_f32()];
    let turned = turn(plain, table[position * tokens.pairs + number]);
    let store = |to: &mut [T], at: usize, [a, b]: [f32; 2]| {
        (to[at], to[at + tokens.pairs]) = (T::from_f32(a), T::from_f32(b));
    };
    let slot = (row / tokens.count * capacity + position) * widths[1];
    if column < widths[0] {
        store(query, row * widths[0] + column, turned);
    } else if position >= capacity {
        // The assertion has failed, and the slot is another sample's.
    } else if column < widths[0] + widths[1] {
        store(keys, slot + column - widths[0], turned);
    } else {
        store(values, slot + column - widths[0] - widths[1], plain);
    }
}

impl<T: FloatElement> KvCache<T> {
    /// Zeros, of `[.., capacity, key_heads * size]`.
    pub fn new(device: &Device, shape: impl Into<Shape>) -> Result<Self> {
        let keys = device.zeros(shape)?;
        check(NAME, device, &keys)?;
        if keys.shape().len() < 2 {
            return Err(Error::shape(
                NAME,
                keys.shape(),
                "it must be [.., capacity, key_heads * size]",
            ));
        }
        Ok(Self { values: device.zeros(keys.shape())?, keys })
    }

    /// All the keys that there is room for.
    pub fn keys(&self) -> &Tensor<T> {
        &self.keys
    }

    /// All the values that there is room for.
    pub fn values(&self) -> &Tensor<T> {
        &self.values
    }

    /// Checks that `x` has the cache's batch, and gives the capacity and the width.
    fn sizes_for(&self, x: &Tensor<T>) -> Result<[usize; 2]> {
        check(NAME, self.keys.device(), x)?;
        match (self.keys.shape().split_last_chunk(), x.shape().split_last_chunk::<2>()) {
            (Some((batch, &sizes)), Some((own, _))) if own == batch => Ok(sizes),
            _ => Err(Error::shapes(
                NAME,
                self.keys.shape(),
                x.shape(),
                "their axes before the last two must be equal",
            )),
        }
    }

    /// Stores keys and values of `[.., tokens, key_heads * size]`, from the position `first` on.
    pub fn write<'a>(
        &mut self,
        key: &Tensor<T>,
        value: &Tensor<T>,
        first: impl Into<Position<'a>>,
    ) -> Result<()> {
        let (first, device, [capacity, width]) = (first.into(), key.device(), self.sizes_for(key)?);
        check(NAME, device, value)?;
        if key.shape() != value.shape() || !key.shape().ends_with(&[width]) {
            let rule = format!("the key and the value must have one shape, with rows of {width}");
            return Err(Error::shapes(NAME, key.shape(), value.shape(), &rule));
        }
        let (tokens, grid) =
            (Tokens::new(NAME, key, 1, first, capacity)?, Grid::threads(key.len()));
        let (reads_first, firsts) = (first.tensor.is_some(), words_or_none(first.tensor, device)?);
        for (rows, cache) in [(key, &mut self.keys), (value, &mut self.values)] {
            write_rows::<T>::launch(
                device,
                grid,
                reads_first,
                tokens,
                capacity,
                &firsts,
                rows,
                cache,
            )?;
        }
        Ok(())
    }

    /// Takes tokens whose query, key and value follow each other along the last axis. In one launch
    /// it rotates the query and the key, stores the key and the value from the position `first` on,
    /// and gives the query.
    pub fn write_rotated<'a>(
        &mut self,
        qkv: &Tensor<T>,
        rotary: &Rotary,
        first: impl Into<Position<'a>>,
    ) -> Result<Tensor<T>> {
        let (first, device, [capacity, width]) = (first.into(), qkv.device(), self.sizes_for(qkv)?);
        check(NAME, device, &rotary.table)?;
        let size = rotary.size();
        let tokens = Tokens::new(NAME, qkv, size, first, capacity.min(rotary.positions()))?;
        if !width.is_multiple_of(size) || tokens.width / 2 < width {
            let rule = format!(
                "a token must have a query, and then a key and a value of {width} each, in heads of {size}"
            );
            return Err(Error::shapes(NAME, self.keys.shape(), qkv.shape(), &rule));
        }
        let widths = [tokens.width - 2 * width, width];
        let shape = [&qkv.shape()[..qkv.shape().len() - 1], &widths[..1]].concat();
        // SAFETY: there is an invocation for each pair of the query, which stores it unless the launch fails.
        let mut query = unsafe { output(device, &shape) }?;
        write_rotated::<T>::launch(
            device,
            Grid::threads(qkv.len() / 2),
            first.tensor.is_some(),
            tokens,
            capacity,
            widths,
            &words_or_none(first.tensor, device)?,
            &rotary.table,
            qkv,
            &mut query,
            &mut self.keys,
            &mut self.values,
        )?;
        Ok(query)
    }
}
