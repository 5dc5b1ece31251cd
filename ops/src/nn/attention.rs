//! Multi-head attention: its arguments, and their checks.

use wgweave::gradient::Rule;
use wgweave::prelude::*;

use super::attention_backward::Problem;
use super::attention_kernel::{Variant, kernel};
use crate::buffer::width_for;
use crate::kernels::built;
use crate::shape::{check, count, output};
use crate::{Error, FloatElement, Result, concat, full};

const NAME: &str = "attention";

/// `softmax(query · keyᵀ * scale) · value` for each head, in one kernel that stores no scores.
///
/// Tensors are `[.., tokens, heads * size]`, as linear layers give and take them, so nothing has
/// to be permuted. A query that may see no key gives zeros.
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
    mask: Option<&'a Tensor<u32>>,
    is_causal: bool,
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
        let inputs = [query, key, value];
        Self { inputs, is_packed: false, heads, mask: None, is_causal: false, scale: None }
    }

    /// Each token's query, key and value follow each other along the last axis.
    pub fn packed(qkv: &'a Tensor<T>, heads: usize) -> Self {
        Self { is_packed: true, ..Self::new(qkv, qkv, qkv, heads) }
    }

    /// Hides each key whose element of `mask`, which is `[.., tokens]`, is zero. Whatever such a
    /// key and its value hold changes nothing.
    pub fn key_mask(self, mask: &'a Tensor<u32>) -> Self {
        Self { mask: Some(mask), ..self }
    }

    /// Hides from each query the keys at later positions.
    pub fn causal(self) -> Self {
        Self { is_causal: true, ..self }
    }

    /// Replaces `1 / sqrt(size)`.
    pub fn scale(self, scale: f32) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// Launches it, and gives `[.., queries, heads * size]`.
    pub fn run(self) -> Result<Tensor<T>> {
        let Some(rule) = Rule::begin() else { return self.compute() };
        let (batch, [queries, keys, size]) = self.sizes()?;
        let Self { heads, is_packed, is_causal, .. } = self;
        let scale = self.scale_for(size);
        let problem = Problem {
            batches: count(batch),
            heads,
            queries,
            keys,
            size,
            is_packed,
            is_causal,
            scale,
        };
        let (inputs, result) =
            (self.inputs.map(|it| rule.input(it)), rule.forward(|| self.compute())?);
        let (kept, mask) = (self.inputs.map(|it| rule.keep(it)), self.mask.map(|it| rule.keep(it)));
        rule.backward(&result, move |pass, gradient| {
            if keys == 0 {
                return Ok(());
            }
            let ([query, key, value], device) =
                (kept.each_ref().map(|it| it.tensor()), gradient.device());
            let (own, mask) =
                ([query?, key?, value?], mask.as_ref().map(|it| it.tensor()).transpose()?);
            let first = device.uninit(own[0].shape())?;
            let other = |shape| if is_packed { first.reshape(shape) } else { device.uninit(shape) };
            let (second, third) = (other(own[1].shape())?, other(own[2].shape())?);
            let mut outputs = [first, second, third];
            problem.gradients(own.each_ref(), mask.as_ref(), gradient, &mut outputs)?;
            let distinct =
                Vec::from_iter(inputs.iter().zip(outputs).take(if is_packed { 1 } else { 3 }));
            distinct
                .into_iter()
                .try_for_each(|(input, output)| pass.add(input, || Ok::<_, Error>(output)))
        });
        Ok(result)
    }

    fn scale_for(&self, size: usize) -> f32 {
        self.scale.unwrap_or(1.0 / (size as f32).sqrt())
    }

    fn compute(&self) -> Result<Tensor<T>> {
        let ([query, key, value], device) = (self.inputs, self.inputs[0].device());
        let (batch, [queries, keys, size]) = self.sizes()?;
        let hidden = self.heads * size;
        let shape = [batch, &[queries, hidden]].concat();
        if count(&shape) == 0 || keys == 0 {
            return full(device, shape, T::ZERO);
        }
        let room = device.info().limits.workgroup_memory_bytes as usize;
        let Some(tile) = Variant::tile_for(size, room) else {
            let rule = format!("a head of {size} is too large for this device; use more heads");
            return Err(Error::shape(NAME, query.shape(), &rule));
        };
        let threads = queries.next_power_of_two().clamp(32, 128);
        let (has_mask, is_causal, width) = (self.mask.is_some(), self.is_causal, width_for(size));
        // The smallest devices bind four buffers.
        let is_joined = has_mask && device.info().limits.buffers < 5;
        let joined =
            (is_joined && !self.is_packed).then(|| concat(&[key, value], 0)).transpose()?;
        let variant = Variant { size, width, threads, tile, has_mask, is_causal, is_joined };
        // SAFETY: an invocation stores each query's result for each head, also if it sees no key.
        let mut out = unsafe { output(device, &shape) }?;
        let gap = if self.is_packed { hidden } else { 0 };
        let mut args = named! {
            "queries" => queries, "keys" => keys, "heads" => self.heads, "gap" => gap,
            "scale" => self.scale_for(size),
            "query" => query, "key" => joined.as_ref().unwrap_or(key), "out" => &mut out,
        };
        match is_joined {
            true => args.push("values_start", joined.as_ref().map_or(0, |_| key.len())),
            false => args.push("value", value),
        }
        args.extend(self.mask.map(|mask| ("mask", mask)));
        let grid = Grid::groups(count(batch) * self.heads * queries.div_ceil(threads));
        device.execute_named(&built(kernel::<T>, variant)?, grid, args)?;
        Ok(out)
    }

    /// The batch's axes, and the numbers of queries, of keys, and of elements in a head.
    fn sizes(&self) -> Result<(&'a [usize], [usize; 3])> {
        let device = self.inputs[0].device();
        self.inputs.iter().try_for_each(|tensor| check(NAME, device, tensor))?;
        let [query, key, value] = self.inputs.map(Tensor::shape);
        let Some((batch, &[queries, last])) = query.split_last_chunk() else {
            return Err(Error::shape(NAME, query, "it must be [.., tokens, heads * size]"));
        };
        let parts = self.heads.saturating_mul(if self.is_packed { 3 } else { 1 });
        if parts == 0 || !last.is_multiple_of(parts) {
            let each = if self.is_packed { " of each of query, key and value" } else { "" };
            let rule = format!("the last axis must divide into {} heads{each}", self.heads);
            return Err(Error::shape(NAME, query, &rule));
        }
        let keys = match key.split_last_chunk() {
            Some((own, &[keys, own_last])) if own == batch && own_last == last => keys,
            _ => {
                let rule = "the query and the key may differ only in their number of tokens";
                return Err(Error::shapes(NAME, query, key, rule));
            }
        };
        if key != value {
            return Err(Error::shapes(
                NAME,
                key,
                value,
                "the key and the value must have one shape",
            ));
        }
        if let Some(mask) = self.mask {
            check(NAME, device, mask)?;
            if mask.shape() != &key[..key.len() - 1] {
                let rule = "the mask's shape must be the key's without its last axis";
                return Err(Error::shapes(NAME, key, mask.shape(), rule));
            }
        }
        Ok((batch, [queries, keys, last / parts]))
    }
}
