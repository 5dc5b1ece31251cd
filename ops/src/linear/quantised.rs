//! Weights of 8 and 4 bits, in blocks.
//!
//! Four neighbouring rows are a band. An element of `words` has a word of each row of a band, so one
//! wide load serves four outputs with the same few inputs. A word holds its numbers from the low
//! bits up, each with half its range added. An element of `scales` has a band's four for one block.

use wgweave::lang::UVec4;
use wgweave::prelude::*;

use crate::gradient::constant;
use crate::shape::{check, output};
use crate::{Error, FloatElement, Result};

const NAME: &str = "quantise";
/// The numbers of a row that share a scale.
pub const BLOCK: usize = 32;

/// How many bits a [`Quantised`] weight has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Bits {
    /// From −128 to 127.
    Eight,
    /// From −8 to 7.
    Four,
}

/// A matrix of small integers, for a [`Linear`](crate::Linear). Each 32 of a row share a `bf16`
/// scale, so a weight takes 8.5 or 4.5 bits. It has no gradient.
#[derive(Debug)]
pub struct Quantised {
    pub(super) words: Tensor<UVec4>,
    /// Two words of `bf16` for each band and block.
    pub(super) scales: Tensor<UVec2>,
    pub(super) bits: usize,
    shape: [usize; 2],
}

/// The four `bf16` in two words.
#[function]
pub fn widen_bf16(words: UVec2) -> Vec4 {
    let bits = [words.x << 16, words.x & 0xffff_0000, words.y << 16, words.y & 0xffff_0000];
    Vec4::from_array(bits.map(f32::from_bits))
}

/// The bits of the float whose last place counts as one.
pub const WHOLE: u32 = (127 + 23) << 23;

/// The signed number at this place in a word.
///
/// A GPU converts integers at a fraction of its speed. So the bits stay where they are, as the
/// fraction of a float whose exponent makes the lowest of them count as one. `whole` is [`WHOLE`].
/// If it is a parameter, the mask and the exponent take one instruction, which has room for only
/// one constant.
#[function]
pub fn unpack(#[comptime] bits: usize, whole: u32, word: u32, place: usize) -> f32 {
    let (shift, mask) = ((place * bits) as u32, (1u32 << bits) - 1);
    let (half, shift) = (if shift < 16 { word } else { word >> 16 }, shift % 16);
    let zero = f32::from_bits((WHOLE - (shift << 23)) | (1 << (shift + bits as u32 - 1)));
    f32::from_bits((whole - (shift << 23)) | (half & (mask << shift))) - zero
}

/// An invocation has one block of a band. Rows past the last repeat it. The sizes are parameters,
/// since SwiftShader takes minutes to compile these loops if they are unrolled.
#[kernel(workgroup_size = 64)]
fn quantise<W: Float>(
    bits: usize,
    block: usize,
    columns: usize,
    weight: &[W],
    words: &mut [UVec4],
    scales: &mut [UVec2],
) {
    let (i, blocks) = (global_id().x as usize, columns / block);
    if i >= scales.len() {
        return;
    }
    let last = weight.len() / columns - 1;
    let starts = [0, 1, 2, 3]
        .map(|row: usize| (i / blocks * 4 + row).min(last) * columns + i % blocks * block);
    let half = (1u32 << (bits - 1)) as f32;
    let own = starts.map(|start| {
        // The number furthest from zero gets the one level that has no opposite.
        let values = (start..start + block).map(|at| weight[at].to_f32());
        let peak = values
            .fold(0.0f32, |peak, x| if x.abs() > peak.abs() || x.is_nan() { x } else { peak });
        // Rounding the scale away from zero keeps that number in range.
        if peak.is_nan() { 0x7fc0 } else { ((peak / -half).to_bits() + 0xffff) >> 16 }
    });
    scales[i] = UVec2::new(own[0] | own[1] << 16, own[2] | own[3] << 16);
    for word in 0..bits {
        words[i * bits + word] = UVec4::from_array([0, 1, 2, 3].map(|row: usize| {
            let scale = f32::from_bits(own[row] << 16);
            (0..32 / bits).fold(0u32, |packed, place| {
                let x = weight[starts[row] + word * (32 / bits) + place].to_f32();
                let level = if scale == 0.0 { 0.0 } else { (x / scale).round() };
                packed | ((level + half).clamp(0.0, 2.0 * half - 1.0) as u32) << (place * bits)
            })
        }));
    }
}

/// An invocation has four columns of a band.
#[kernel]
fn dequantise<T: Float>(
    #[comptime] bits: usize,
    quads: usize,
    words: &[UVec4],
    scales: &[UVec2],
    out: &mut [Vector4<T>],
) {
    let i = global_id().x as usize;
    if i >= scales.len() * (BLOCK / 4) {
        return;
    }
    let (own, scale) = (words[i * bits / 8], widen_bf16(scales[i / (BLOCK / 4)]));
    #[unroll]
    for row in 0..4 {
        let (word, at) =
            (own[row] >> (i * 4 * bits % 32), (i / quads * 4 + row) * quads + i % quads);
        let levels =
            Vec4::from_array([0, 1, 2, 3].map(|place: usize| unpack(bits, WHOLE, word, place)));
        if at < out.len() {
            out[at] = (levels * scale[row]).cast::<T>();
        }
    }
}

impl Quantised {
    /// Rounds a matrix of `[outputs, inputs]`, on its device. The inputs are a multiple of 32. A
    /// block with an infinity or a NaN becomes infinities or NaN.
    pub fn new<W: Float>(weight: &Tensor<W>, bits: Bits) -> Result<Self> {
        let (device, bits) = (weight.device(), if bits == Bits::Four { 4 } else { 8 });
        check(NAME, device, weight)?;
        let shape @ [rows, columns] = match *weight.shape() {
            [rows, columns] if columns.is_multiple_of(BLOCK) => [rows, columns],
            _ => {
                let rule = format!("it must be a matrix whose rows are a multiple of {BLOCK} long");
                return Err(Error::shape(NAME, weight.shape(), &rule));
            }
        };
        let mut scales = device.uninit([rows.div_ceil(4), columns / BLOCK])?;
        let (mut words, grid) = (device.uninit(scales.len() * bits)?, Grid::threads(scales.len()));
        constant(|| {
            quantise::<W>::launch(
                device,
                grid,
                bits,
                BLOCK,
                columns,
                weight,
                &mut words,
                &mut scales,
            )
        })?;
        Ok(Self { words, scales, bits, shape })
    }

    /// `[outputs, inputs]`
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The matrix that it stands for.
    pub fn dequantise<T: FloatElement>(&self) -> Result<Tensor<T>> {
        let (device, grid) = (self.words.device(), Grid::threads(self.scales.len() * (BLOCK / 4)));
        constant(|| {
            // SAFETY: the bands cover the rows, and there is an invocation for each quad of a band.
            let mut out = unsafe { output(device, &self.shape) }?;
            dequantise::<T>::launch(
                device,
                grid,
                self.bits,
                self.shape[1] / 4,
                &self.words,
                &self.scales,
                &mut out,
            )?;
            Ok(out)
        })
    }
}
