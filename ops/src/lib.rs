//! Tuned operations on [`wgweave`]'s tensors, written in its kernel language.
//!
//! ```
//! use wgweave::prelude::*;
//! use wgweave_ops::{self as ops, Activation, Matmul, Over};
//!
//! let device = Device::auto()?;
//! let x = device.tensor_with_shape([2, 2], &[1.0f32, 2.0, 3.0, 4.0])?;
//! let bias = device.tensor(&[-10.0, 0.0])?;
//!
//! let y = Matmul::new(&x, &x).bias(&bias).activation(Activation::Relu).run()?;
//! assert_eq!(y.to_vec()?, [0.0, 10.0, 5.0, 22.0]);
//! assert_eq!(ops::sum(&y, Over::All)?.to_vec()?, [37.0]);
//! # Ok::<(), ops::Error>(())
//! ```
//!
//! An operation runs on the device of its tensors, returns without waiting, and can be recorded in
//! a [`Sequence`](wgweave::Sequence) and on a [`Tape`](wgweave::Tape). Shapes, broadcasting and empty tensors are as in PyTorch, and
//! a negative axis counts from the last.
//!
//! | for | see |
//! |---|---|
//! | elementwise maths | [`add`] and its like, [`cast`], [`full`], [`arange()`]; [`Fused`] for a chain in one kernel |
//! | moving elements | [`transpose`], [`permute`], [`broadcast_to`], [`gather`], [`concat()`], [`narrow`], [`split`], [`scatter_add`] |
//! | reductions | [`sum`], [`mean`], [`min`], [`max`], [`argmax`]; [`reduce()`] with an [`Operator`] |
//! | scans and sorts | [`cumsum`], [`scan()`], [`sort()`], [`argsort`], [`sort_by_key`], [`topk`] |
//! | networks | [`Matmul`], [`Attention`], [`softmax`], [`layer_norm`], [`gelu`], [`mse_loss`], [`cross_entropy`] |
//! | language models | [`Linear`], [`Quantised`], [`rms_norm`], [`swiglu`], [`Rotary`], [`KvCache`] |
//! | random tensors and sampling | [`Random`] |
//! | tuning | [`Tuner`] |

mod arange;
mod attention;
mod buffer;
mod cache;
mod element;
mod elementwise;
mod error;
pub mod functions;
mod fused;
mod gradient;
mod kernels;
mod linear;
mod matmul;
mod movement;
mod nn;
mod numbers;
mod on_cpu;
mod pack;
mod position;
mod random;
mod reduce;
mod scatter;
mod shape;
mod slicing;
mod sort;
mod tune;

pub use arange::arange;
pub use attention::Attention;
pub use cache::KvCache;
pub use element::{Element, FloatElement, Number};
pub use elementwise::*;
pub use error::{Error, Result};
pub use fused::{Fused, Inputs, Operand, Operands};
pub use linear::{Bits, Linear, Quantised, Weight};
pub use matmul::{Activation, Matmul, matmul};
pub use movement::{broadcast_to, concat, gather, permute, transpose};
pub use nn::{
    Rotary, cross_entropy, layer_norm, log_softmax, mse_backward, mse_loss, mse_loss_and_gradient,
    rms_norm, softmax, swiglu,
};
pub use numbers::*;
pub use position::Position;
pub use random::Random;
pub use reduce::{Axes, Max, Min, Operator, Over, Product, Sum, exclusive_scan, reduce, scan};
pub use scatter::scatter_add;
pub use slicing::{narrow, split};
pub use sort::Order;
pub use tune::Tuner;
