//! What can be asked of the device.
//!
//! - `launch`, `bind_groups`: running a kernel.
//! - `upload`, `readback`, `copy`: moving bytes to it, from it and within it.

pub(crate) mod bind_groups;
pub(crate) mod copy;
pub(crate) mod launch;
pub(crate) mod readback;
pub(crate) mod upload;
