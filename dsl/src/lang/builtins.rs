//! Ids, barriers and workgroup memory.

use std::ops::{Deref, DerefMut};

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

/// Memory that a workgroup shares, starting as zeros. Declare it at the top level of a kernel or a
/// function: `let mut tile = workgroup_memory::<[f32; 256]>();`
///
/// Each call of such a function has its own, and the whole workgroup must make the call.
#[library(builtin, not_in_builder)]
pub fn workgroup_memory<T: KernelType>() -> T {
    T::zero_value()
}

/// As [`workgroup_memory`](fn@workgroup_memory), for an array whose length is no Rust constant. It must
/// be made of constants, [`workgroup_size`](fn@workgroup_size) and `#[comptime]` parameters.
#[library(builtin, not_in_builder)]
pub fn workgroup_array<T: KernelType>(len: usize) -> WorkgroupArray<T> {
    WorkgroupArray((0..len).map(|_| T::zero_value()).collect())
}

/// As `workgroup_array`, for a helper that writes before it reads, and so needs no zeros.
#[library(builtin, not_in_builder)]
pub(super) fn workgroup_scratch<T: KernelType>(len: usize) -> WorkgroupArray<T> {
    workgroup_array(len)
}

/// What [`workgroup_array`](fn@workgroup_array) gives. It is used as a slice.
#[derive(Debug)]
pub struct WorkgroupArray<T>(Vec<T>);

impl<T> Deref for WorkgroupArray<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for WorkgroupArray<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}
