//! What kernels are written with. Everything here is also working Rust on the host.
//!
//! - The ids, barriers and [`workgroup_memory`](fn@workgroup_memory), and [`Atomic`].
//! - [`workgroup_sum`](fn@workgroup_sum) and its like, and [`random`] numbers.
//! - [`NdSlice`]: a buffer with its tensor's shape.
//! - [`Vec3`], [`Mat4`], [`Quat`] and their like, with the names that glam uses.
//! - The `subgroup_` functions, and the cooperative matrices [`CoopA`], [`CoopB`] and [`CoopC`].
//! - [`SampledTexture`] and [`StorageTexture`], their forms in three dimensions, and each [`Format`].
//! - [`math`]: WGSL's builtins that Rust's numbers lack.
//! - [`KernelValue`] and [`Numeric`], for types of your own and for generic kernels.
//! - [`TypeLayout`]: where their bytes lie in a buffer.

mod atomic;
mod builtins;
mod cooperative;
pub(crate) mod encoding;
mod format;
#[cfg(feature = "glam")]
mod glam;
pub(crate) mod graphics;
pub(crate) mod invocation;
mod layout;
pub mod math;
mod matrix;
mod numeric;
pub(crate) mod operators;
pub(crate) mod placement;
mod quaternion;
pub mod random;
mod scalar;
mod shaped;
mod subgroup;
mod texture;
mod types;
mod vector;
mod workgroup;

pub use atomic::{Atomic, AtomicElement, AtomicValue};
pub use builtins::*;
pub use cooperative::{CoopA, CoopB, CoopC, CoopElement};
pub(crate) use encoding::bits_of;
pub use format::*;
pub use layout::TypeLayout;
pub use matrix::*;
pub use numeric::{Float, Integer, Numeric, Signed};
pub use quaternion::{DQuat, EulerRot, Quat, Quaternion};
pub use scalar::{Scalar, ScalarType};
pub use shaped::NdSlice;
pub use subgroup::*;
pub use texture::*;
pub use types::{BufferElement, KernelType, KernelValue, ViewOf};
pub use vector::*;
pub use wgweave_macros::KernelValue;
pub use workgroup::*;
