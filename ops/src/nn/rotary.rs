//! Rotary position embedding.

use wgweave::prelude::*;

use crate::position::words_or_none;
use crate::shape::{check, check_len};
use crate::{Error, FloatElement, Position, Result};

const NAME: &str = "rotary";

/// Rotary position embedding, for heads of one size.
///
/// Element `j` of a head turns together with element `j + size / 2`, as in Hugging Face's Llama, by
/// the token's position times frequency `j`. The sines and cosines are a table made in `f64`, so a
/// late position is as accurate as an early one.
///
/// ```
/// # use wgweave_ops::Rotary;
/// # let device = wgweave::Device::auto()?;
/// let rotary = Rotary::new(&device, 2, 10_000.0, 128)?;
/// let turned = rotary.apply(&device.tensor_with_shape([1, 2], &[1.0f32, 0.0])?, 3)?;
/// assert!((turned.to_vec()?[1] - 3f32.sin()).abs() < 1e-6);
/// # Ok::<(), wgweave_ops::Error>(())
/// ```
#[derive(Debug)]
pub struct Rotary {
    /// The cosine and the sine, by position and frequency.
    pub(crate) table: Tensor<Vec2>,
}

/// The two elements of a row that an invocation turns together.
#[derive(Clone, Copy, KernelValue)]
pub(crate) struct Pair {
    pub row: usize,
    /// Of the first of the two.
    pub column: usize,
    /// Among the pairs of its head.
    pub number: usize,
}

#[function]
impl Pair {
    /// That numbered `i`, in rows of `width` whose heads have `pairs` each.
    pub fn new(i: usize, width: usize, pairs: usize) -> Self {
        let (row, within) = (i / (width / 2), i % (width / 2));
        Self { row, column: 2 * within - within % pairs, number: within % pairs }
    }
}

#[function]
pub(crate) fn turn([a, b]: [f32; 2], angle: Vec2) -> [f32; 2] {
    [a * angle.x - b * angle.y, b * angle.x + a * angle.y]
}

/// `firsts` is read in place of `first` if `reads_first`.
#[kernel]
fn rotate<T: Float>(
    #[comptime] reads_first: bool,
    first: usize,
    shape: [usize; 2],
    firsts: &[u32],
    table: &NdSlice<Vec2, 2>,
    x: &[T],
    out: &mut [T],
) {
    let (i, [tokens, width], [positions, pairs]) = (global_id().x as usize, shape, table.shape());
    if i >= x.len() / 2 {
        return;
    }
    let Pair { row, column, number } = Pair::new(i, width, pairs);
    let (at, mut position) = (row * width + column, first + row % tokens);
    if reads_first {
        position = position.saturating_add(firsts[(row / tokens).min(firsts.len() - 1)] as usize);
        assert!(
            position < positions,
            "position {} is past the table of {}",
            position as u32,
            positions as u32
        );
    }
    let [a, b] = turn([x[at].to_f32(), x[at + pairs].to_f32()], table[[position, number]]);
    (out[at], out[at + pairs]) = (T::from_f32(a), T::from_f32(b));
}

impl Rotary {
    /// For heads of `size`, with the frequencies `base^(-2j / size)`, and this many positions.
    pub fn new(device: &Device, size: usize, base: f64, positions: usize) -> Result<Self> {
        check_len(NAME, &[positions.max(1), size])?;
        if !size.is_multiple_of(2) {
            return Err(Error::shape(NAME, &[positions, size], "a head's size must be even"));
        }
        let frequency = |j: usize| base.powf(-2.0 * j as f64 / size as f64);
        Self::with_frequencies(device, &Vec::from_iter((0..size / 2).map(frequency)), positions)
    }

    /// With your own frequencies, in radians for each position: one for each pair of a head.
    pub fn with_frequencies(
        device: &Device,
        frequencies: &[f64],
        positions: usize,
    ) -> Result<Self> {
        let shape = [positions, 2 * frequencies.len()];
        check_len(NAME, &shape)?;
        if frequencies.is_empty() || !frequencies.iter().all(|it| it.is_finite()) {
            let rule =
                "it needs finite frequencies, and so a positive base and a size of 2 or more";
            return Err(Error::shape(NAME, &shape, rule));
        }
        let angles = (0..positions).flat_map(|at| frequencies.iter().map(move |it| at as f64 * it));
        let table = Vec::from_iter(angles.map(|it| Vec2::new(it.cos() as f32, it.sin() as f32)));
        Ok(Self { table: device.tensor_with_shape([positions, frequencies.len()], &table)? })
    }

    pub(crate) fn positions(&self) -> usize {
        self.table.shape()[0]
    }

    pub(crate) fn size(&self) -> usize {
        2 * self.table.shape()[1]
    }

    /// Turns each head of `x`, which is `[.., tokens, heads * size]`, with its first token at the
    /// position `first`. A position past the table is an error, or from a tensor a failed assertion.
    pub fn apply<'a, T: FloatElement>(
        &self,
        x: &Tensor<T>,
        first: impl Into<Position<'a>>,
    ) -> Result<Tensor<T>> {
        let (first, device) = (first.into(), self.table.device());
        check(NAME, device, x)?;
        let (size, positions) = (self.size(), self.positions());
        let Some(&shape @ [tokens, _]) =
            x.shape().last_chunk().filter(|[_, width]| width.is_multiple_of(size))
        else {
            return Err(Error::shape(
                NAME,
                x.shape(),
                &format!("it must be [.., tokens, heads * {size}]"),
            ));
        };
        first.check(NAME, x)?;
        if first.plain.saturating_add(tokens) > positions {
            let rule = format!(
                "{tokens} tokens from position {} on pass the table of {positions}",
                first.plain
            );
            return Err(Error::shape(NAME, x.shape(), &rule));
        }
        let (grid, mut out) = (Grid::threads(x.len() / 2), device.uninit(x.shape())?);
        let (reads_first, firsts) = (first.tensor.is_some(), words_or_none(first.tensor, device)?);
        rotate::<T>::launch(
            device,
            grid,
            reads_first,
            first.plain,
            shape,
            &firsts,
            &self.table,
            x,
            &mut out,
        )?;
        Ok(out)
    }
}
