//! The layers and the loss of neural networks.
//!
//! - `rows`: softmax and the norms, which hold a row in registers.
//! - `rows_backward`: their backward rules.
//! - `swiglu`: the gate of a feed-forward layer.
//! - `rotary`: rotary position embedding.
//! - `log_softmax`: the logarithm of softmax, and cross-entropy.
//! - `loss`: mean squared error.

mod log_softmax;
mod loss;
pub mod rotary;
mod rows;
pub mod rows_backward;
mod swiglu;

pub use log_softmax::{cross_entropy, log_softmax};
pub use loss::{mse_backward, mse_loss, mse_loss_and_gradient};
pub use rotary::Rotary;
pub use rows::{layer_norm, rms_norm, softmax};
pub use swiglu::{gated, swiglu};
