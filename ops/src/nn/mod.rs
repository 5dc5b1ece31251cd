//! The layers and the loss of neural networks.
//!
//! - `rows`: softmax and layer norm, which hold a row in registers.
//! - `attention`, `attention_kernel`: attention that never stores its scores.
//! - `rows_backward`, `attention_backward`: their backward rules.
//! - `loss`: mean squared error.

mod attention;
mod attention_backward;
mod attention_kernel;
mod loss;
mod rows;
mod rows_backward;

pub use attention::Attention;
pub use loss::{mse_backward, mse_loss, mse_loss_and_gradient};
pub use rows::{layer_norm, softmax};
