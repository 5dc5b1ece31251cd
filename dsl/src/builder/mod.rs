//! Builds kernels at run time, with rustc checking the types. It makes the same [`Kernel`] as
//! `#[kernel]` does.
//!
//! ```
//! # use wgweave_dsl::builder::KernelBuilder;
//! let b = KernelBuilder::new("add", 256);
//! let (x, y) = (b.input::<f32>("x"), b.input::<f32>("y"));
//! let sum = b.output::<f32>("sum");
//! let i = b.bind("i", b.global_id().x().cast::<usize>());
//! b.if_then(i.lt(sum.len()), || sum.store(i, x.load(i) + y.load(i)));
//! let kernel = b.finish()?;
//! # assert_eq!(kernel.bindings().len(), 3);
//! # Ok::<(), wgweave_dsl::BuildError>(())
//! ```
//!
//! Each operation takes effect where it is called, as in Rust: an [`Expr`] is the value at that
//! point, and a [`Var`] is something that changes. Misuse that rustc cannot see, such as a value
//! used outside the closure that made it, is reported by [`KernelBuilder::finish`] with its line.

mod control;
mod expr;
mod memory;
mod methods;
mod open;

use std::rc::Rc;

pub use control::Steps;
pub use expr::{Expr, IntoExpr};
pub use memory::{Array, Input, Var};

use crate::ir::{Barrier, Builtin, Type};
use crate::lang::{BufferElement, Element, KernelType, KernelValue, Scalar, UVec3};
use crate::trace::Tracer;
use crate::{BuildError, GridSize, Kernel};

/// Records one kernel. See the [module](self) for an example.
pub struct KernelBuilder {
    tracer: Rc<Tracer>,
}

impl KernelBuilder {
    /// Starts a kernel. The workgroup size is a number, or an array of two or three.
    #[track_caller]
    pub fn new(name: &str, workgroup_size: impl GridSize) -> Self {
        let tracer = Rc::new(Tracer::new(name, workgroup_size));
        open::register(&tracer);
        Self { tracer }
    }

    /// Prints and validates the kernel, or gives the first mistake made in building it.
    pub fn finish(self) -> Result<Kernel, BuildError> {
        self.tracer.finish()
    }

    /// Declares a read-only buffer, as `name: &[T]` does.
    #[track_caller]
    pub fn input<T: Element>(&self, name: &str) -> Input<T> {
        Input::new(self.tracer.buffer::<T>(name, false))
    }

    /// Declares a read-write buffer, as `name: &mut [T]` does. `T` may be an atomic.
    #[track_caller]
    pub fn output<T: BufferElement>(&self, name: &str) -> Array<T> {
        Array::new(self.tracer.buffer::<T>(name, true))
    }

    /// Declares a launch parameter, as `name: T` does.
    #[track_caller]
    pub fn param<T: Scalar>(&self, name: &str) -> Expr<T> {
        Expr::new(self.tracer.parameter(name, T::TYPE))
    }

    /// Declares an array in workgroup memory, which starts as zeros.
    #[track_caller]
    pub fn workgroup_array<T: KernelType>(&self, name: &str, len: usize) -> Array<T> {
        let ty = Type::Array(Box::new(T::kernel_type()), len);
        Array::new(self.tracer.variable(name, self.tracer.unnamed_workgroup_memory(ty)))
    }

    /// Declares one variable in workgroup memory, which starts as zero.
    #[track_caller]
    pub fn workgroup_var<T: KernelType>(&self, name: &str) -> Var<T> {
        Var::new(self.tracer.variable(name, self.tracer.unnamed_workgroup_memory(T::kernel_type())))
    }

    /// A Rust value as a constant. Operators take plain values too.
    #[track_caller]
    pub fn constant<T: KernelValue>(&self, value: T) -> Expr<T> {
        Expr::new(value.record(&self.tracer))
    }

    /// `let name = value;`, which names the value in the WGSL.
    #[track_caller]
    pub fn bind<T: KernelValue>(&self, name: &str, value: impl IntoExpr<T>) -> Expr<T> {
        Expr::new(self.tracer.bind(name, value.into_value(&self.tracer)))
    }

    /// `let mut name = first;`
    #[track_caller]
    pub fn var<T: KernelValue>(&self, name: &str, first: impl IntoExpr<T>) -> Var<T> {
        Var::new(self.tracer.variable(name, first.into_value(&self.tracer)))
    }

    /// `let mut name = [element; len];`
    #[track_caller]
    pub fn array<T: KernelValue>(
        &self,
        name: &str,
        element: impl IntoExpr<T>,
        len: usize,
    ) -> Array<T> {
        let elements = self.tracer.repeat(element.into_value(&self.tracer), len);
        Array::new(self.tracer.variable(name, elements))
    }

    /// See [`global_id`](fn@crate::lang::global_id).
    #[track_caller]
    pub fn global_id(&self) -> Expr<UVec3> {
        Expr::new(self.tracer.builtin(Builtin::GlobalId))
    }

    /// See [`local_id`](fn@crate::lang::local_id).
    #[track_caller]
    pub fn local_id(&self) -> Expr<UVec3> {
        Expr::new(self.tracer.builtin(Builtin::LocalId))
    }

    /// See [`local_index`](fn@crate::lang::local_index).
    #[track_caller]
    pub fn local_index(&self) -> Expr<u32> {
        Expr::new(self.tracer.builtin(Builtin::LocalIndex))
    }

    /// See [`workgroup_id`](fn@crate::lang::workgroup_id).
    #[track_caller]
    pub fn workgroup_id(&self) -> Expr<UVec3> {
        Expr::new(self.tracer.builtin(Builtin::WorkgroupId))
    }

    /// See [`num_workgroups`](fn@crate::lang::num_workgroups).
    #[track_caller]
    pub fn num_workgroups(&self) -> Expr<UVec3> {
        Expr::new(self.tracer.builtin(Builtin::NumWorkgroups))
    }

    /// See [`workgroup_size`](fn@crate::lang::workgroup_size).
    #[track_caller]
    pub fn workgroup_size(&self) -> Expr<UVec3> {
        Expr::new(self.tracer.workgroup_size())
    }

    /// See [`workgroup_barrier`](fn@crate::lang::workgroup_barrier).
    #[track_caller]
    pub fn workgroup_barrier(&self) {
        self.tracer.barrier(Barrier::Workgroup);
    }

    /// See [`storage_barrier`](fn@crate::lang::storage_barrier).
    #[track_caller]
    pub fn storage_barrier(&self) {
        self.tracer.barrier(Barrier::Storage);
    }
}

impl Drop for KernelBuilder {
    fn drop(&mut self) {
        open::unregister(&self.tracer);
    }
}

impl std::fmt::Debug for KernelBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("KernelBuilder").finish_non_exhaustive()
    }
}
