//! Ids, barriers and workgroup memory.
//!
//! Each is a function for rustc and the host, and a hidden struct of the same name that records
//! it, just as `#[function]` generates.

use std::marker::PhantomData;

use super::KernelType;
use super::host::{self, Invocation};
use crate::ir::{Barrier, Builtin};
use crate::trace::glue::Slot;
use crate::trace::{Tracer, Value};

/// A position or size along the three axes of a grid.
#[derive(Clone, Copy, Debug, Default)]
pub struct UVec3 {
    /// Along the first axis.
    pub x: u32,
    /// Along the second axis.
    pub y: u32,
    /// Along the third axis.
    pub z: u32,
}

impl UVec3 {
    fn from_axes(axis: impl Fn(usize) -> u32) -> Self {
        Self { x: axis(0), y: axis(1), z: axis(2) }
    }
}

macro_rules! builtins {
    ($($(#[$doc:meta])* fn $name:ident() $(-> $ty:ty)? $host:block traced by $trace:ident($($of:expr)?);)*) => {$(
        $(#[$doc])*
        pub fn $name() $(-> $ty)? $host

        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        pub struct $name {}

        impl $name {
            #[doc(hidden)]
            #[track_caller]
            pub fn __call<F: 'static>(callee: Slot<F>, tracer: &Tracer, _: &[Value]) -> Value {
                tracer.check_callee(callee, $name, stringify!($name));
                tracer.$trace($($of)?)
            }
        }
    )*};
}

builtins! {
    /// This invocation's position in the whole grid.
    fn global_id() -> UVec3 {
        let Invocation { group, size, local, .. } = host::current();
        UVec3::from_axes(|axis| group[axis] * size[axis] + local[axis])
    } traced by builtin(Builtin::GlobalId);

    /// This invocation's position in its workgroup.
    fn local_id() -> UVec3 {
        UVec3::from_axes(|axis| host::current().local[axis])
    } traced by builtin(Builtin::LocalId);

    /// This invocation's number in its workgroup, counting along x first.
    fn local_index() -> u32 {
        let Invocation { size, local, .. } = host::current();
        local[0] + size[0] * (local[1] + size[1] * local[2])
    } traced by builtin(Builtin::LocalIndex);

    /// This workgroup's position in the grid.
    fn workgroup_id() -> UVec3 {
        UVec3::from_axes(|axis| host::current().group[axis])
    } traced by builtin(Builtin::WorkgroupId);

    /// The size of the grid, in workgroups.
    fn num_workgroups() -> UVec3 {
        UVec3::from_axes(|axis| host::current().groups[axis])
    } traced by builtin(Builtin::NumWorkgroups);

    /// The size of a workgroup, in invocations.
    fn workgroup_size() -> UVec3 {
        UVec3::from_axes(|axis| host::current().size[axis])
    } traced by workgroup_size();

    /// Waits for the whole workgroup, and shows it every earlier write to workgroup memory.
    ///
    /// Every invocation of the workgroup must reach the same call.
    fn workgroup_barrier() {} traced by barrier(Barrier::Workgroup);

    /// Waits for the whole workgroup, and shows it its earlier writes to buffers.
    ///
    /// Every invocation of the workgroup must reach the same call.
    fn storage_barrier() {} traced by barrier(Barrier::Storage);
}

/// Memory that a workgroup shares, starting as zeros. Declare it at the top level of a kernel:
/// `let mut tile = workgroup_memory::<[f32; 256]>();`
pub fn workgroup_memory<T: KernelType>() -> T {
    T::zero_value()
}

#[doc(hidden)]
#[allow(non_camel_case_types)]
pub struct workgroup_memory<T> {
    element: PhantomData<T>,
}

impl<T: KernelType> workgroup_memory<T> {
    #[doc(hidden)]
    #[track_caller]
    pub fn __call<F: Fn() -> T + 'static>(callee: Slot<F>, tracer: &Tracer, _: &[Value]) -> Value {
        tracer.check_callee(callee, workgroup_memory::<T>, "workgroup_memory");
        tracer.unnamed_workgroup_memory(T::kernel_type())
    }
}
