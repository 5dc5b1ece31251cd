//! The keys and values of the tokens so far.

use wgweave::Shape;
use wgweave::prelude::*;

use crate::nn::rotary::{Pair, Rotary, turn};
use crate::shape::{check, output};
use crate::{Attention, Error, FloatElement, Result};

const NAME: &str = "KvCache";

/// The keys and values of every layer of a decoder, and how many tokens they are of.
///
/// A pass calls [`extend`](Self::extend) once, and then for each layer writes and attends. The
/// length is on the device, so one recorded [`Sequence`](wgweave::Sequence) serves every step.
///
/// ```
/// # use wgweave_ops::{KvCache, Rotary};
/// # let device = wgweave::Device::auto()?;
/// let (layers, heads, key_heads, size, capacity) = (2, 4, 2, 16, 128);
/// let rotary = Rotary::new(&device, size, 10_000.0, capacity)?;
/// let mut cache = KvCache::<f32>::new(&device, layers, [capacity, key_heads * size])?;
///
/// cache.extend(3)?;
/// for layer in 0..layers {
///     let qkv = device.zeros([3, (heads + 2 * key_heads) * size])?;
///     let query = cache.write_rotated(layer, &qkv, &rotary)?;
///     let mixed = cache.attention(layer, &query, heads)?.run()?;
///     assert_eq!(mixed.shape(), [3, heads * size]);
/// }
/// # Ok::<(), wgweave_ops::Error>(())
/// ```
#[derive(Debug)]
pub struct KvCache<T> {
    /// The keys and the values of each.
    layers: Vec<[Tensor<T>; 2]>,
    batch: Vec<usize>,
    sizes: Sizes,
    /// Where the latest tokens start, and where they end.
    start: Tensor<u32>,
    end: Tensor<u32>,
}

#[derive(Clone, Copy, Debug, KernelValue)]
struct Sizes {
    capacity: usize,
    /// The elements of one token's key.
    width: usize,
    /// How many the latest are.
    tokens: usize,
}

#[function]
impl Sizes {
    /// Where a row of the latest tokens goes. There is no place only if `extend` has failed.
    fn slot(self, start: u32, row: usize) -> Option<usize> {
        let position = start as usize + row % self.tokens;
        (position < self.capacity)
            .then_some((row / self.tokens * self.capacity + position) * self.width)
    }
}

/// The one check of a pass, since a launch that asserts costs as much as several that do not.
#[kernel(workgroup_size = 1)]
fn extend_cache(tokens: u32, capacity: u32, start: &mut [u32], end: &mut [u32]) {
    start[0] = end[0];
    assert!(
        tokens <= capacity - end[0],
        "{} more tokens do not fit after {} in a cache of {}",
        tokens,
        end[0],
        capacity
    );
    end[0] += tokens;
}

#[kernel]
fn write_rows<T: Float>(sizes: Sizes, start: &[u32], rows: &[T], cache: &mut [T]) {
    let i = global_id().x as usize;
    if i < rows.len()
        && let Some(slot) = sizes.slot(start[0], i / sizes.width)
    {
        cache[slot + i % sizes.width] = rows[i];
    }
}

/// `hidden` is the length of a row of the query.
#[kernel(workgroup_size = 64)]
fn write_rotated<T: Float>(
    sizes: Sizes,
    hidden: usize,
    start: &[u32],
    table: &NdSlice<Vec2, 2>,
    qkv: &[T],
    query: &mut [T],
    keys: &mut [T],
    values: &mut [T],
) {
    let (i, [positions, pairs], width) =
        (global_id().x as usize, table.shape(), hidden + 2 * sizes.width);
    if i >= qkv.len() / 2 {
        return;
    }
    let Pair { row, column, number } = Pair::new(i, width, pairs);
    let plain = [0, pairs].map(|apart: usize| qkv[row * width + column + apart].to_f32());
    let turned =
        turn(plain, table[[(start[0] as usize + row % sizes.tokens).min(positions - 1), number]]);
    let store = |to: &mut [T], at: usize, [a, b]: [f32; 2]| {
        (to[at], to[at + pairs]) = (T::from_f32(a), T::from_f32(b));
    };
    match sizes.slot(start[0], row) {
        _ if column < hidden => store(query, row * hidden + column, turned),
        Some(slot) if column < hidden + sizes.width => store(keys, slot + column - hidden, turned),
        Some(slot) => store(values, slot + column - hidden - sizes.width, plain),
        None => {}
    }
}

impl<T: FloatElement> KvCache<T> {
    /// An empty one. A layer's keys have the shape `[.., capacity, key_heads * size]`, as its values do.
    pub fn new(device: &Device, layers: usize, shape: impl Into<Shape>) -> Result<Self> {
        let like = device.zeros::<T>(shape)?;
        check(NAME, device, &like)?;
        let Some((batch, &[capacity, width])) = like.shape().split_last_chunk() else {
            return Err(Error::shape(
                NAME,
                like.shape(),
                "it must be [.., capacity, key_heads * size]",
            ));
        };
        let layer = |_| Ok([device.zeros(like.shape())?, device.zeros(like.shape())?]);
        Ok(Self {
            layers: (0..layers).map(layer).collect::<Result<_>>()?,
            batch: batch.to_vec(),
            sizes: Sizes { capacity, width, tokens: 0 },
            start: device.zeros(1)?,
            end: device.zeros(1)?,
        })
    }

    fn refusal(&self, rule: &str) -> Error {
        Error::shape(
            NAME,
            &[&self.batch[..], &[self.sizes.capacity, self.sizes.width]].concat(),
            rule,
        )
    }

    /// Makes room for the next tokens of each sample. If they do not fit, that is a failed assertion,
    /// which reading any result of the pass gives, and the cache must be made anew.
    pub fn extend(&mut self, tokens: usize) -> Result<()> {
        if tokens > self.sizes.capacity {
            return Err(self.refusal(&format!("{tokens} tokens do not fit in it")));
        }
        let (device, capacity) = (self.start.device().clone(), self.sizes.capacity as u32);
        extend_cache::launch(
            &device,
            Grid::groups(1),
            tokens as u32,
            capacity,
            &mut self.start,
            &mut self.end,
        )?;
        self.sizes.tokens = tokens;
        Ok(())
    }

    /// Forgets the tokens from this position on, which is at most the number of those it has.
    pub fn rewind(&mut self, position: usize) -> Result<()> {
        if position > self.sizes.capacity {
            return Err(self.refusal(&format!("it has no position {position}")));
        }
        self.sizes.tokens = 0;
        [&mut self.start, &mut self.end]
            .into_iter()
            .try_for_each(|it| Ok(it.write(&[position as u32])?))
    }

    /// The position of the first of the latest tokens, as for [`Rotary::apply`].
    pub fn position(&self) -> &Tensor<u32> {
        &self.start
    }

    /// Checks that there is such a layer, and that `x` has a row for each of the latest tokens.
    /// Gives the length of those rows.
    fn row_len(&self, layer: usize, x: &Tensor<T>) -> Result<usize> {
        check(NAME, self.start.device(), x)?;
        if layer >= self.layers.len() {
            return Err(self.refusal(&format!(
                "it has {} layers, and so no layer {layer}",
                self.layers.len()
            )));
        }
        match x.shape().split_last_chunk() {
            Some((batch, &[tokens, len])) if batch == self.batch && tokens == self.sizes.tokens => {
                Ok(len)
            }
            _ => {
                let rule = format!(
                    "`extend` last made room for {} tokens, in a batch of {:?}",
                    self.sizes.tokens, self.batch
                );
                Err(Error::shape(NAME, x.shape(), &rule))
            }
        }
    }

    /// Stores the keys and the values of the latest tokens, each `[.., tokens, key_heads * size]`.
    pub fn write(&mut self, layer: usize, key: &Tensor<T>, value: &Tensor<T>) -> Result<()> {
        if [self.row_len(layer, key)?, self.row_len(layer, value)?] != [self.sizes.width; 2] {
            let rule = format!("the key and the value must have rows of {}", self.sizes.width);
            return Err(Error::shapes(NAME, key.shape(), value.shape(), &rule));
        }
        for (rows, cache) in [key, value].into_iter().zip(&mut self.layers[layer]) {
            write_rows::<T>::launch(
                key.device(),
                Grid::threads(key.len()),
                self.sizes,
                &self.start,
                rows,
                cache,
            )?;
        }
        Ok(())
    }

    /// Takes the latest tokens, whose query, key and value follow each other along the last axis.
    /// In one launch it rotates the query and the key, stores the key and the value, and gives the query.
    pub fn write_rotated(
        &mut self,
        layer: usize,
        qkv: &Tensor<T>,
        rotary: &Rotary,
    ) -> Result<Tensor<T>> {
        let (len, Sizes { capacity, width, .. }, size) =
            (self.row_len(layer, qkv)?, self.sizes, rotary.size());
        check(NAME, qkv.device(), &rotary.table)?;
        if rotary.positions() < capacity {
            return Err(self
                .refusal(&format!("the rotary table has only {} positions", rotary.positions())));
        }
        if !len.is_multiple_of(size) || !width.is_multiple_of(size) || len / 2 < width {
            let rule = format!(
                "a token must have a query, and then a key and a value of {width} each, in heads of {size}"
            );
            return Err(Error::shape(NAME, qkv.shape(), &rule));
        }
        let (hidden, grid, [keys, values]) =
            (len - 2 * width, Grid::threads(qkv.len() / 2), &mut self.layers[layer]);
        // SAFETY: there is an invocation for each pair of the query, which stores it.
        let mut query = unsafe {
            output(qkv.device(), &[&self.batch[..], &[self.sizes.tokens, hidden]].concat())
        }?;
        write_rotated::<T>::launch(
            qkv.device(),
            grid,
            self.sizes,
            hidden,
            &self.start,
            &rotary.table,
            qkv,
            &mut query,
            keys,
            values,
        )?;
        Ok(query)
    }

    /// Causal attention of the latest tokens' queries to all that a layer has.
    pub fn attention<'a>(
        &'a self,
        layer: usize,
        query: &'a Tensor<T>,
        heads: usize,
    ) -> Result<Attention<'a, T>> {
        let size = self.row_len(layer, query)?.checked_div(heads);
        let key_heads = size.and_then(|size| self.sizes.width.checked_div(size)).unwrap_or(heads);
        let [keys, values] = &self.layers[layer];
        Ok(Attention::new(query, keys, values, heads)
            .key_heads(key_heads)
            .query_offset(&self.start))
    }
}
