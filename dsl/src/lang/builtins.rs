//! Ids, barriers and workgroup memory.

use wgweave_macros::library;

use super::invocation::{self, Invocation};
use super::{KernelType, UVec3};

/// This invocation's position in the whole grid.
#[library(builtin)]
pub fn global_id() -> UVec3 {
    workgroup_id() * workgroup_size() + local_id()
}

/// This invocation's position in its workgroup.
#[library(builtin)]
pub fn local_id() -> UVec3 {
    invocation::current().local.into()
}

/// This invocation's number in its workgroup, counting along x first.
#[library(builtin)]
pub fn local_index() -> u32 {
    let Invocation { size, local, .. } = invocation::current();
    local[0] + size[0] * (local[1] + size[1] * local[2])
}

/// This workgroup's position in the grid.
#[library(builtin)]
pub fn workgroup_id() -> UVec3 {
    invocation::current().group.into()
}

/// The size of the grid, in workgroups.
#[library(builtin)]
pub fn num_workgroups() -> UVec3 {
    invocation::current().groups.into()
}

/// The size of a workgroup, in invocations.
#[library(builtin)]
pub fn workgroup_size() -> UVec3 {
    invocation::current().size.into()
}

/// Waits for the whole workgroup, and shows it every earlier write to workgroup memory.
///
/// Every invocation of the workgroup must reach the same call.
#[library(builtin)]
pub fn workgroup_barrier() {}

/// Waits for the whole workgroup, and shows it its earlier writes to buffers.
///
/// Every invocation of the workgroup must reach the same call.
#[library(builtin)]
pub fn storage_barrier() {}

/// Memory that a workgroup shares, starting as zeros. Declare it at the top level of a kernel:
/// `let mut tile = workgroup_memory::<[f32; 256]>();`
#[library(builtin, not_in_builder)]
pub fn workgroup_memory<T: KernelType>() -> T {
    T::zero_value()
}
