//! Plain Rust that stands in for a kernel on the CPU.

use std::cell::Cell;
use std::error::Error;
use std::ops::Deref;

use bytemuck::Pod;

use super::{Binding, BindingKind, Kernel};
use crate::lang::KernelValue;
use crate::lang::encoding::from_scalars;

/// What [`Kernel::with_cpu_function`] takes. It captures nothing, so that it sees the arguments of
/// each launch, and of each evaluation of a sequence.
pub type CpuFunction = fn(&CpuCall<'_>) -> Result<(), Box<dyn Error + Send + Sync>>;

/// The arguments of one launch, as a [`CpuFunction`] gets them.
pub struct CpuCall<'a> {
    kernel: &'a Kernel,
    words: &'a [u32],
    /// One for each binding that is no parameter.
    buffers: Vec<Cell<Option<Lent<'a>>>>,
}

/// A buffer's bytes.
#[allow(missing_docs)]
pub enum Lent<'a> {
    Shared(&'a [u8]),
    Exclusive(&'a mut [u8]),
}

impl Deref for Lent<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Shared(bytes) => bytes,
            Self::Exclusive(bytes) => bytes,
        }
    }
}

/// A [`CpuFunction`] asked for an argument that its kernel does not have, or for a slice of a type
/// that a buffer holds differently.
#[derive(Clone, Debug, thiserror::Error)]
#[error("it asked for `{asked}`{remedy}")]
pub struct CpuCallError {
    asked: String,
    remedy: String,
}

impl Kernel {
    /// The same kernel, for which `Device::cpu()` calls `function` once in place of running the
    /// grid. Every other device runs the kernel, so the two must give the same results.
    #[must_use]
    pub fn with_cpu_function(self, function: CpuFunction) -> Self {
        Self { cpu_function: Some(function), ..self }
    }

    #[doc(hidden)]
    pub fn cpu_function(&self) -> Option<CpuFunction> {
        self.cpu_function
    }
}

impl<'a> CpuCall<'a> {
    #[doc(hidden)]
    pub fn new(kernel: &'a Kernel, words: &'a [u32], buffers: Vec<Lent<'a>>) -> Self {
        Self { kernel, words, buffers: buffers.into_iter().map(Some).map(Cell::new).collect() }
    }

    /// The elements of a read-only buffer. A buffer of vectors can be had as their scalars.
    ///
    /// `T` must [be the same on the host](crate::lang::TypeLayout::is_same_on_host).
    pub fn input<T: KernelValue + Pod>(&self, name: &str) -> Result<&'a [T], CpuCallError> {
        let asked = || format!("{name}: &[{}]", T::kernel_type());
        check_plain::<T>(asked)?;
        match self.take::<T>(name) {
            Some(Lent::Shared([])) => Some(&[][..]),
            Some(Lent::Shared(bytes)) => bytemuck::try_cast_slice(bytes).ok(),
            _ => None,
        }
        .ok_or_else(|| self.refuse(asked()))
    }

    /// The elements of a read-write buffer, of a type that [`input`](Self::input) allows.
    pub fn output<T: KernelValue + Pod>(&self, name: &str) -> Result<&'a mut [T], CpuCallError> {
        let asked = || format!("{name}: &mut [{}]", T::kernel_type());
        check_plain::<T>(asked)?;
        match self.take::<T>(name) {
            Some(Lent::Exclusive([])) => Some(&mut [][..]),
            Some(Lent::Exclusive(bytes)) => bytemuck::try_cast_slice_mut(bytes).ok(),
            _ => None,
        }
        .ok_or_else(|| self.refuse(asked()))
    }

    /// The value of a parameter.
    pub fn parameter<T: KernelValue>(&self, name: &str) -> Result<T, CpuCallError> {
        let ty = T::kernel_type();
        let takes = |it: &&Binding| it.kind() == BindingKind::Parameter && it.check(&ty).is_ok();
        let value =
            self.kernel.binding_named(name).map(|(_, it)| it).filter(takes).and_then(|binding| {
                let mut bits = binding.get(&ty, self.words).into_iter();
                from_scalars(|| bits.next().unwrap_or(0))
            });
        value.ok_or_else(|| self.refuse(format!("{name}: {ty}")))
    }

    fn take<T: KernelValue>(&self, name: &str) -> Option<Lent<'a>> {
        let bound = self.kernel.bindings().iter().filter(|binding| binding.is_resource());
        let (binding, buffer) = bound.zip(&self.buffers).find(|(it, _)| it.name == name)?;
        binding.check(&T::kernel_type()).is_ok().then(|| buffer.take())?
    }

    fn refuse(&self, asked: String) -> CpuCallError {
        let declared: Vec<_> = self.kernel.bindings().iter().map(|it| format!("`{it}`")).collect();
        let remedy = format!(
            "; ask once for each buffer, as the kernel declares it: {}",
            declared.join(", ")
        );
        CpuCallError { asked, remedy }
    }
}

fn check_plain<T: KernelValue>(asked: impl Fn() -> String) -> Result<(), CpuCallError> {
    const REMEDY: &str = ", whose elements lie differently in a buffer than in Rust; use `u32` for `usize`, \
        and make a struct `repr(C)` with a field for each gap that `TypeLayout::of` shows";
    match T::PLACED.is_plain() {
        true => Ok(()),
        false => Err(CpuCallError { asked: asked(), remedy: REMEDY.to_owned() }),
    }
}

impl std::fmt::Debug for CpuCall<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CpuCall").field("kernel", self.kernel).finish_non_exhaustive()
    }
}
