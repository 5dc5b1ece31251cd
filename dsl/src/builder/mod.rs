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
//!
//! Every function of [`lang`](crate::lang) is a method of the builder or of [`Expr`]. To call your
//! own `#[function]`s, or to write any part of a kernel as plain Rust, use [`expr!`].

mod aggregates;
mod branches;
pub(crate) mod capture;
mod expr;
mod handles;
mod loops;
mod memory;
mod messages;
mod methods;
mod open;
mod shapes;

use std::rc::Rc;

pub use aggregates::{Fields, Parts};
pub use branches::{Match, Pattern};
pub use expr::{IntoExpr, Operand};
pub use handles::{Array, Expr, Input, Var};
pub use loops::{Exit, Loop, Steps};
pub use shapes::Shaped;
pub use wgweave_macros::expr;

use crate::glue::Referent;
use crate::lang::{
    BufferElement, Format, KernelType, KernelValue, SampledTexture, SampledTexture3d,
    StorageTexture, StorageTexture3d,
};
use crate::trace::Tracer;
use crate::{BuildError, GridSize, Kernel};
use wgweave_ir::Type;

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

    /// Lets float functions be the hardware's own, as `#[kernel(fast_math)]` does.
    pub fn fast_math(&self) -> &Self {
        self.tracer.use_fast_math();
        self
    }

    /// Gives the kernel, or the first mistake made in building it.
    pub fn finish(self) -> Result<Kernel, BuildError> {
        Kernel::from_module(self.tracer.finish()?)
    }

    /// Declares a read-only buffer, as `name: &[T]` does.
    #[track_caller]
    pub fn input<T: KernelValue>(&self, name: &str) -> Input<T> {
        Input::of(self.tracer.dereference(self.tracer.buffer(name, T::kernel_type(), false)))
    }

    /// Declares a read-write buffer, as `name: &mut [T]` does. `T` may be an atomic.
    #[track_caller]
    pub fn output<T: BufferElement>(&self, name: &str) -> Array<T> {
        Array::of(self.tracer.dereference(self.tracer.buffer(name, T::kernel_type(), true)))
    }

    /// Declares a texture to read, as `name: &SampledTexture<F>` does.
    #[track_caller]
    pub fn sampled_texture<F: Format>(&self, name: &str) -> Expr<SampledTexture<F>> {
        Expr::of(self.tracer.texture(name, SampledTexture::<F>::referent_type(), false))
    }

    /// Declares a texture to write, as `name: &mut StorageTexture<F>` does.
    #[track_caller]
    pub fn storage_texture<F: Format>(&self, name: &str) -> Expr<StorageTexture<F>> {
        Expr::of(self.tracer.texture(name, StorageTexture::<F>::referent_type(), true))
    }

    /// As [`sampled_texture`](Self::sampled_texture), in three dimensions.
    #[track_caller]
    pub fn sampled_texture_3d<F: Format>(&self, name: &str) -> Expr<SampledTexture3d<F>> {
        Expr::of(self.tracer.texture(name, SampledTexture3d::<F>::referent_type(), false))
    }

    /// As [`storage_texture`](Self::storage_texture), in three dimensions.
    #[track_caller]
    pub fn storage_texture_3d<F: Format>(&self, name: &str) -> Expr<StorageTexture3d<F>> {
        Expr::of(self.tracer.texture(name, StorageTexture3d::<F>::referent_type(), true))
    }

    /// Declares a launch parameter, as `name: T` does.
    #[track_caller]
    pub fn param<T: KernelValue>(&self, name: &str) -> Expr<T> {
        Expr::of(self.tracer.parameter(name, T::kernel_type()))
    }

    /// Declares an array in workgroup memory, which starts as zeros.
    #[track_caller]
    pub fn workgroup_array<T: KernelType>(&self, name: &str, len: usize) -> Array<T> {
        let ty = Type::array(T::kernel_type(), len);
        Array::of(self.tracer.variable(name, self.tracer.workgroup_memory(ty)))
    }

    /// Declares one variable in workgroup memory, which starts as zero.
    #[track_caller]
    pub fn workgroup_var<T: KernelType>(&self, name: &str) -> Var<T> {
        Var::of(self.tracer.variable(name, self.tracer.workgroup_memory(T::kernel_type())))
    }

    /// A Rust value as a constant. Operators take plain values too.
    #[track_caller]
    pub fn constant<T: KernelValue>(&self, value: T) -> Expr<T> {
        Expr::of(self.tracer.constant(value))
    }

    /// `let name = value;`, which names the value in the WGSL.
    #[track_caller]
    pub fn bind<T: KernelType>(&self, name: &str, value: impl IntoExpr<T>) -> Expr<T> {
        Expr::of(self.tracer.bind(name, value.into_value(&self.tracer)))
    }

    /// `let mut name = first;`
    #[track_caller]
    pub fn var<T: KernelType>(&self, name: &str, first: impl IntoExpr<T>) -> Var<T> {
        Var::of(self.tracer.variable(name, first.into_value(&self.tracer)))
    }

    /// `let mut name = [element; len];`
    #[track_caller]
    pub fn array<T: KernelType>(
        &self,
        name: &str,
        element: impl IntoExpr<T>,
        len: usize,
    ) -> Array<T> {
        let elements = self.tracer.repeat(element.into_value(&self.tracer), len);
        Array::of(self.tracer.variable(name, elements))
    }

    pub(crate) fn tracer(&self) -> &Tracer {
        &self.tracer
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
