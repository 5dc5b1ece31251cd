//! A finished kernel, and what a launch must supply.
//!
//! - `binding`: the arguments, as users see them.
//! - `layout`: where a launch puts them.
//! - `features`, `messages`: what it needs of a device, and what it can tell the host.
//! - `on_cpu`: plain Rust that stands in for it on the CPU.
//! - `traced`: all these, from the IR.
//! - `existing`, `reflect`: the same, from existing WGSL.
//! - `entry_points`, `settings`: what such a text offers, and what a launch chooses of it.
//! - `wgsl_type`, `fit`: the types that it declares, and which Rust types fit them.
//! - `shader`: the kernel as one GPU runs it.
//! - `target`, `export`, `render`: WGSL for other programs, and the stages of a render pipeline.
//! - `derivative`: its backward and tangent kernels.
//! - `cache`: keeps each `#[kernel]` once it is built.
//! - `identity`: a kernel as the key of a device's cache.

mod binding;
pub(crate) mod cache;
pub(crate) mod derivative;
mod entry_points;
pub(crate) mod existing;
pub(crate) mod export;
mod features;
pub(crate) mod fit;
mod identity;
pub(crate) mod layout;
pub(crate) mod messages;
pub(crate) mod on_cpu;
mod reflect;
pub(crate) mod render;
pub(crate) mod settings;
pub(crate) mod shader;
mod target;
#[cfg(test)]
mod tests;
mod traced;
mod wgsl_type;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, OnceLock};

pub use binding::{Binding, BindingKind};
pub use features::Feature;
pub use identity::Identity;
use layout::Layout;
pub use messages::Message;
pub use on_cpu::{CpuCall, CpuCallError, CpuFunction};
pub use target::Target;
pub use wgsl_type::WgslType;
use wgweave_ir::Module;

use crate::BuildError;

/// A kernel that any device can launch. Clones are cheap.
///
/// It comes from `#[kernel]`, from a [`KernelBuilder`](crate::builder::KernelBuilder) or from
/// [`Kernel::from_wgsl`]. Making one needs no GPU. It displays as its WGSL, so a snapshot test is
/// `insta::assert_snapshot!(saxpy::kernel())`.
#[derive(Clone)]
pub struct Kernel {
    shared: Arc<Shared>,
    bounds_checks: bool,
    optimises: bool,
    cpu_function: Option<CpuFunction>,
}

struct Shared {
    name: String,
    workgroup_size: [u32; 3],
    bindings: Vec<Binding>,
    /// What a backward kernel may be passed, and does not need.
    unused: Vec<Binding>,
    derivatives: Mutex<derivative::Derivatives>,
    layout: Result<Layout, BuildError>,
    source: Source,
    /// Of the source, so that a launch finds its compiled program without reading that.
    fingerprint: OnceLock<u64>,
    /// How many of its clones are an [`Identity`].
    identities: AtomicUsize,
}

enum Source {
    Traced(Box<traced::Traced>),
    Wgsl(Box<existing::Existing>),
    /// Its error, as a WGSL comment.
    Failed(String),
}

impl Kernel {
    fn new(
        name: String,
        workgroup_size: [u32; 3],
        bindings: Vec<Binding>,
        layout: Result<Layout, BuildError>,
        source: Source,
    ) -> Self {
        let (unused, derivatives, fingerprint, identities) = Default::default();
        let shared = Shared {
            name,
            workgroup_size,
            bindings,
            unused,
            derivatives,
            layout,
            source,
            fingerprint,
            identities,
        };
        Self { shared: Arc::new(shared), bounds_checks: true, optimises: true, cpu_function: None }
    }

    fn failed(error: BuildError) -> Self {
        let comment = error.to_string().lines().map(|line| format!("// {line}\n")).collect();
        Self::new(
            error.kernel().to_owned(),
            [1; 3],
            Vec::new(),
            Err(error),
            Source::Failed(comment),
        )
    }

    /// The name of the Rust function, the builder or the WGSL entry point.
    pub fn name(&self) -> &str {
        &self.shared.name
    }

    /// The WGSL, as the kernel was written. `Device::wgsl` gives the optimised text that runs.
    ///
    /// If an [`error`](Self::error) kept it from being printed, this is a comment that states it.
    pub fn wgsl(&self) -> &str {
        match &self.shared.source {
            Source::Traced(traced) => traced.wgsl(),
            Source::Wgsl(existing) => existing.text(),
            Source::Failed(comment) => comment,
        }
    }

    /// The invocations in a workgroup, along x, y and z.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.shared.workgroup_size
    }

    /// The buffers and parameters that a launch must supply, in the order declared.
    pub fn bindings(&self) -> &[Binding] {
        &self.shared.bindings
    }

    /// What a launch may pass besides. For a kernel from WGSL, that is each `override` that needs no
    /// value, and each struct in a uniform, which stands for all its members. For a
    /// [backward](Self::backward) kernel, it is the tensors that it does not read.
    pub fn optional_bindings(&self) -> &[Binding] {
        self.existing().map_or(&self.shared.unused, |existing| &existing.optional)
    }

    /// Its bindings, and then the optional ones.
    #[doc(hidden)]
    pub fn all_bindings(&self) -> impl Iterator<Item = &Binding> + Clone {
        self.bindings().iter().chain(self.optional_bindings())
    }

    /// With its position among all the bindings.
    #[doc(hidden)]
    pub fn binding_named(&self, name: &str) -> Option<(usize, &Binding)> {
        self.all_bindings().enumerate().find(|(_, binding)| binding.name == name)
    }

    /// What it needs that not every device has. A launch on a device that lacks one is an error.
    pub fn features(&self) -> &[Feature] {
        match &self.shared.source {
            Source::Traced(traced) => traced.features(self),
            Source::Wgsl(existing) => &existing.shader.features,
            Source::Failed(_) => &[],
        }
    }

    /// Why a `#[kernel]` could not be built, for the few faults that rustc cannot see, such as
    /// two functions that call each other. Launching the kernel gives the same error.
    pub fn error(&self) -> Option<&BuildError> {
        self.shared.layout.as_ref().err()
    }

    /// The same kernel, compiled without the checks that keep its indices in range and its loops
    /// finite.
    ///
    /// # Safety
    ///
    /// In every launch, every index must be in range and every loop must end. Otherwise the
    /// kernel may read or write any memory of the device.
    #[must_use]
    pub unsafe fn without_bounds_checks(self) -> Self {
        Self { bounds_checks: false, ..self }
    }

    /// False after [`without_bounds_checks`](Self::without_bounds_checks).
    pub fn has_bounds_checks(&self) -> bool {
        self.bounds_checks
    }

    /// The same kernel, run as it was written. Its results are the same, apart from the rounding
    /// that a driver is free to choose. `WGWEAVE_OPTIMISE=0` does this for every kernel.
    #[must_use]
    pub fn without_optimiser(self) -> Self {
        Self { optimises: false, ..self }
    }

    #[doc(hidden)]
    pub fn is_optimised(&self) -> bool {
        self.optimises
    }

    #[doc(hidden)]
    pub fn layout(&self) -> Result<&Layout, BuildError> {
        self.shared.layout.as_ref().map_err(BuildError::clone)
    }

    /// `None` for a kernel from WGSL.
    #[doc(hidden)]
    pub fn module(&self) -> Option<&Module> {
        if let Source::Traced(traced) = &self.shared.source { Some(&traced.module) } else { None }
    }

    /// How deep its blocks are, with every call inlined. Compiling it takes stack for each level.
    #[doc(hidden)]
    pub fn depth(&self) -> usize {
        match &self.shared.source {
            Source::Traced(traced) => traced.depth,
            Source::Wgsl(existing) => crate::wgsl::brace_depth(existing.text()),
            Source::Failed(_) => 0,
        }
    }

    /// Whether both are compiled in the same way, and `is_same` holds if they are not clones.
    fn is_like(&self, other: &Self, is_same: impl FnOnce() -> bool) -> bool {
        let (a, b) = (&self.shared, &other.shared);
        (self.bounds_checks, self.optimises) == (other.bounds_checks, other.optimises)
            && (Arc::ptr_eq(a, b)
                || (&a.name, a.workgroup_size, &a.bindings)
                    == (&b.name, b.workgroup_size, &b.bindings)
                    && is_same())
    }
}

/// Kernels are equal if they have the same WGSL and take the same arguments, however made.
impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        // The WGSL does not show the contents of a table that lies in a buffer.
        let [a, b] = [self, other].map(|it| it.module().map_or(&[][..], |module| &module.tables));
        self.is_like(other, || self.wgsl() == other.wgsl() && a == b)
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.wgsl().hash(state);
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.wgsl())
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel")
            .field("name", &self.name())
            .field("workgroup_size", &self.workgroup_size())
            .field("bindings", &self.bindings())
            .finish_non_exhaustive()
    }
}
