//! What kernels are written with. Everything here is also working Rust on the host.

mod atomic;
mod builtins;
pub(crate) mod host;
mod numeric;
mod types;

pub use crate::ir::ScalarType;
pub use atomic::{Atomic, AtomicInteger};
pub use builtins::{
    UVec3, global_id, local_id, local_index, num_workgroups, storage_barrier, workgroup_barrier,
    workgroup_id, workgroup_memory, workgroup_size,
};
pub(crate) use numeric::methods::Number;
pub use numeric::{Float, Integer, Numeric};
pub use types::{BufferElement, Element, KernelType, KernelValue, Scalar};
