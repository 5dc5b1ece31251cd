//! Multi-head attention: its arguments, their checks, and the choice of a kernel.
//!
//! - `problem`, `sight`: where the heads lie, and which keys a query sees.
//! - `split`, `cooperative`, `tiled`: the kernels for few queries, for matrix units, and for the rest.
//! - `cpu`: what the CPU does in their place.
//! - `backward`: its backward rule.

mod backward;
mod cooperative;
mod cpu;
mod problem;
mod sight;
mod split;
mod tiled;

use problem::Problem;
use sight::{Bounds, Causality, Masks, Source};
use wgweave::gradient::Rule;
use wgweave::lang::ScalarType;
use wgweave::prelude::*;

use crate::on_cpu::is_cpu;
use crate::position::words_or_none;
use crate::shape::{check, count, output};
use crate::{Error, FloatElement, Position, Result, concat, full};

const NAME: &str = "attention";
/// The most queries of a sample whose keys are split among workgroups, unless those are few too.
const FEW: usize = 4;

/// `softmax(query · keyᵀ * scale) · value` for each head, with no scores stored.
///
/// Tensors are `[.., tokens, heads * size]`, as linear layers give and take them, so nothing has
/// to be permuted. A query sees the keys that every option lets it see, and gives zeros if there
/// is none.
///
/// ```
/// # use wgweave_ops::Attention;
/// # let device = wgweave::Device::auto()?;
/// let qkv = device.zeros::<f32>([1, 3, 3 * 384])?;
/// let is_token = device.tensor_with_shape([1, 3], &[1, 1, 0])?;
/// let mixed = Attention::packed(&qkv, 12).key_mask(&is_token).run()?;
/// assert_eq!(mixed.shape(), [1, 3, 384]);
/// # Ok::<(), wgweave_ops::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing is computed until `run`"]
pub struct Attention<'a, T> {
    inputs: [&'a Tensor<T>; 3],
    is_packed: bool,
    heads: usize,
    key_heads: usize,
    key_mask: Option<&'a Tensor<u32>>,
    mask: Option<&'a Tensor<u32>>,
    key_len: Position<'a>,
    offset: Position<'a>,
    causality: Causality,
    scale: Option<f32>,
}

impl<'a, T: FloatElement> Attention<'a, T> {
    /// `key` and `value` have one shape, which may differ from the query's in its tokens.
    pub fn new(
        query: &'a Tensor<T>,
        key: &'a Tensor<T>,
        value: &'a Tensor<T>,
        heads: usize,
    ) -> Self {
        Self {
            inputs: [query, key, value],
            is_packed: false,
            heads,
            key_heads: heads,
            key_mask: None,
            mask: None,
            key_len: usize::MAX.into(),
            offset: 0.into(),
            causality: Causality::Off,
            scale: None,
        }
    }

    /// Each token's query, key and value follow each other along the last axis.
    pub fn packed(qkv: &'a Tensor<T>, heads: usize) -> Self {
        Self { is_packed: true, ..Self::new(qkv, qkv, qkv, heads) }
    }

    /// Gives the key and the value fewer heads, each of which neighbouring heads of the query share.
    pub fn key_heads(self, key_heads: usize) -> Self {
        Self { key_heads, ..self }
    }

    /// Hides each key whose element of `mask`, which is `[.., tokens]`, is zero. Whatever such a
    /// key and its value hold changes nothing.
    pub fn key_mask(self, mask: &'a Tensor<u32>) -> Self {
        Self { key_mask: Some(mask), ..self }
    }

    /// Hides a key from a query where `mask` is zero. It is `[.., queries, keys]`, or
    /// `[queries, keys]` for every sample.
    pub fn mask(self, mask: &'a Tensor<u32>) -> Self {
        Self { mask: Some(mask), ..self }
    }

    /// Uses at most the first `len` keys, as of a cache that is not full. Whatever the others and
    /// their values hold changes nothing.
    pub fn key_len(self, len: impl Into<Position<'a>>) -> Self {
        Self { key_len: len.into(), ..self }
    }

    /// Hides from each query the keys at later positions, with the first query at the first key,
    /// as PyTorch's `is_causal` has it.
    ///
    /// **That is wrong for a cache**, where one new query would see only the oldest key. Use
    /// [`query_offset`](Self::query_offset) or [`causal_lower_right`](Self::causal_lower_right).
    pub fn causal(self) -> Self {
        match self.causality {
            Causality::Off => self.query_offset(0),
            _ => self,
        }
    }

    /// Is causal, with the first query at the key numbered `offset`: after that many tokens in a
    /// cache. Whatever the cache holds after the last query's position changes nothing.
    pub fn query_offset(self, offset: impl Into<Position<'a>>) -> Self {
        Self { causality: Causality::FromOffset, offset: offset.into(), ..self }
    }

    /// Is causal, with the last query at the last key, or at the last within
    /// [`key_len`](Self::key_len).
    pub fn causal_lower_right(self) -> Self {
        Self { causality: Causality::LowerRight, offset: 0.into(), ..self }
    }

    /// Replaces `1 / sqrt(size)`.
    pub fn scale(self, scale: f32) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// Launches it, and gives `[.., queries, heads * size]`.
    pub fn run(self) -> Result<Tensor<T>> {
        let (problem, joined) = (self.problem()?, self.joined_words()?);
        let words = joined.as_ref().or(self.words().into_iter().flatten().next());
        let forward = || self.compute(problem, words);
        match Rule::begin() {
            Some(rule) => backward::run(&self, rule, problem, words, forward),
            None => forward(),
        }
    }

    /// In the order of [`Bounds::sources`].
    fn words(&self) -> [Option<&'a Tensor<u32>>; 4] {
        [self.key_mask, self.mask, self.key_len.tensor, self.offset.tensor]
    }

    /// All those in one tensor, if there are several.
    fn joined_words(&self) -> Result<Option<Tensor<u32>>> {
        if self.words().iter().flatten().count() < 2 {
            return Ok(None);
        }
        let flat = self.words().into_iter().flatten().map(|it| it.reshape(it.len()));
        concat(&Vec::from_iter(&flat.collect::<wgweave::Result<Vec<_>>>()?), 0).map(Some)
    }

    fn masks(&self) -> Masks {
        let [has_key_mask, has_mask, reads_len, reads_offset] = self.words().map(|it| it.is_some());
        Masks { causality: self.causality, has_key_mask, has_mask, reads_len, reads_offset }
    }

    fn compute(&self, mut problem: Problem, words: Option<&Tensor<u32>>) -> Result<Tensor<T>> {
        let ([query, key, value], device) = (self.inputs, self.inputs[0].device());
        let (Problem { queries, keys, heads, size, .. }, masks) = (problem, self.masks());
        let shape = [&query.shape()[..query.shape().len() - 1], &[heads * size]].concat();
        if count(&shape) == 0 || keys == 0 {
            return full(device, shape, T::ZERO);
        }
        let room = device.info().limits.workgroup_memory_bytes as usize;
        let Some(tile) = tiled::Variant::tile_for(size, room) else {
            let rule = format!("a head of {size} is too large for this device; use more heads");
            return Err(Error::shape(NAME, query.shape(), &rule));
        };
        // The smallest devices bind four buffers.
        let is_joined = words.is_some() && device.info().limits.buffers < 5;
        let joined =
            (is_joined && !self.is_packed).then(|| concat(&[key, value], 0)).transpose()?;
        problem.starts[1] += joined.as_ref().map_or(0, |_| key.len());
        let words = words_or_none(words, device)?;
        let mut args = named! { "problem" => problem, "query" => query, "words" => &words };
        args.push("key", joined.as_ref().unwrap_or(key));
        args.extend((!is_joined).then_some(("value", value)));

        // SAFETY: each kernel stores every query's result for each head, also if it sees no key.
        let mut out = unsafe { output(device, &shape) }?;
        if is_cpu(device) {
            tiled::Variant { masks, size, threads: 32, tile, is_joined, is_on_cpu: true }.launch(
                problem,
                args.with("masks", masks),
                &mut out,
            )?;
        } else if !is_joined && queries <= FEW && keys > 4 * FEW && size <= split::MAX_SIZE {
            split::launch(masks, problem, args, &mut out)?;
        } else if !is_joined
            && T::TYPE == ScalarType::F16
            && let Some(variant) = cooperative::Variant::new(device, masks, size)
        {
            variant.launch(problem, args, &mut out)?;
        } else {
            let threads = queries.next_power_of_two().clamp(32, 128);
            tiled::Variant { masks, size, threads, tile, is_joined, is_on_cpu: false }
                .launch(problem, args, &mut out)?;
        }
        Ok(out)
    }

    /// Checks the tensors.
    fn problem(&self) -> Result<Problem> {
        let (&Self { heads, key_heads, is_packed, .. }, device) = (self, self.inputs[0].device());
        self.inputs.iter().try_for_each(|tensor| check(NAME, device, tensor))?;
        let [query, key, value] = self.inputs.map(Tensor::shape);
        let Some((batch, &[queries, last])) = query.split_last_chunk() else {
            return Err(Error::shape(NAME, query, "it must be [.., tokens, heads * size]"));
        };
        if key_heads != heads && (heads == 0 || !heads.is_multiple_of(key_heads)) {
            let rule = format!("its {heads} heads must be a multiple of the key's {key_heads}");
            return Err(Error::shape(NAME, query, &rule));
        }
        let parts = heads.saturating_add(if is_packed { key_heads.saturating_mul(2) } else { 0 });
        if parts == 0 || !last.is_multiple_of(parts) {
            let each = match (is_packed, key_heads == heads) {
                (false, _) => String::new(),
                (true, true) => " of each of query, key and value".to_owned(),
                (true, false) => format!(" of the query, and {key_heads} of each of key and value"),
            };
            let rule = format!("the last axis must divide into {heads} heads{each}");
            return Err(Error::shape(NAME, query, &rule));
        }
        let size = last / parts;
        let key_row_len = if is_packed { last } else { key_heads * size };
        let keys = match key.split_last_chunk() {
            Some((own, &[keys, len])) if own == batch && len == key_row_len => keys,
            _ if key_heads == heads => {
                let rule = "the query and the key may differ only in their number of tokens";
                return Err(Error::shapes(NAME, query, key, rule));
            }
            _ => {
                let rule =
                    format!("the key must have the query's batch, and {key_heads} heads of {size}");
                return Err(Error::shapes(NAME, query, key, &rule));
            }
        };
        if key != value {
            let rule = "the key and the value must have one shape";
            return Err(Error::shapes(NAME, key, value, rule));
        }
        Ok(Problem {
            batches: count(batch),
            queries,
            keys,
            heads,
            group: heads / key_heads,
            size,
            row_lens: [last, key_row_len],
            starts: if is_packed { [heads * size, (heads + key_heads) * size] } else { [0; 2] },
            scale: self.scale.unwrap_or(1.0 / (size as f32).sqrt()),
            bounds: self.bounds(batch, queries, keys)?,
        })
    }

    /// Checks the masks and the positions.
    fn bounds(&self, batch: &[usize], queries: usize, keys: usize) -> Result<Bounds> {
        let [query, key, _] = self.inputs;
        [self.key_mask, self.mask]
            .iter()
            .flatten()
            .try_for_each(|it| check(NAME, key.device(), it))?;
        [self.key_len, self.offset].iter().try_for_each(|it| it.check(NAME, query))?;
        if let Some(mask) = self.key_mask.filter(|it| it.shape() != [batch, &[keys]].concat()) {
            let rule = "the mask's shape must be the key's without its last axis";
            return Err(Error::shapes(NAME, key.shape(), mask.shape(), rule));
        }
        if let Some(mask) = self.mask.map(Tensor::shape)
            && !mask.strip_suffix(&[queries, keys]).is_some_and(|it| it.is_empty() || it == batch)
        {
            let rule =
                format!("the mask must be [{queries}, {keys}], after the batch's axes or alone");
            return Err(Error::shapes(NAME, query.shape(), mask, &rule));
        }
        let plain = [self.key_len, self.offset].map(|it| it.plain.min(keys));
        let (mut bounds, mut start) = (Bounds { plain, ..Bounds::default() }, 0);
        let each = [keys, queries.saturating_mul(keys), 1, 1];
        for ((source, tensor), each) in bounds.sources.iter_mut().zip(self.words()).zip(each) {
            let len = tensor.map_or(0, Tensor::len);
            *source = Source { start, step: if len > each { each } else { 0 } };
            start += len;
        }
        Ok(bounds)
    }
}
