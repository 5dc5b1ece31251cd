//! A finished kernel: its WGSL, and what a launch must supply.
//!
//! - `binding`: the arguments, as users see them.
//! - `layout`: where a launch puts them.
//! - `features`, `messages`: what it needs of a device, and what it can tell the host.
//! - `on_cpu`: plain Rust that stands in for it on the CPU.
//! - `traced`, `reflect`: all these, from the IR and from existing WGSL.

mod binding;
mod features;
pub(crate) mod layout;
pub mod messages;
pub(crate) mod on_cpu;
mod reflect;
mod traced;

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

pub use binding::{Binding, BindingKind};
pub use features::Feature;
use layout::Layout;
pub use messages::Message;
pub use on_cpu::{CpuCall, CpuCallError, CpuFunction};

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
    cpu_function: Option<CpuFunction>,
}

struct Shared {
    parts: Parts,
    /// Of the WGSL, so that a launch finds its compiled pipeline without reading the text.
    hash: u64,
    origin: Origin,
}

enum Origin {
    /// Its layout is known, or why it has none.
    Checked(Result<Layout, BuildError>),
    /// naga takes longer than building and printing do, so it runs when the layout is first needed.
    Traced(Box<traced::Traced>, OnceLock<Result<Layout, BuildError>>),
}

#[derive(PartialEq)]
struct Parts {
    name: String,
    wgsl: String,
    workgroup_size: [u32; 3],
    bindings: Vec<Binding>,
}

impl Kernel {
    fn new(parts: Parts, origin: Origin) -> Self {
        let hash = rustc_hash::FxBuildHasher.hash_one(&parts.wgsl);
        Self {
            shared: Arc::new(Shared { parts, hash, origin }),
            bounds_checks: true,
            cpu_function: None,
        }
    }

    pub(crate) fn failed(name: String, error: BuildError) -> Self {
        let wgsl = error.to_string().lines().map(|line| format!("// {line}\n")).collect();
        let parts = Parts { name, wgsl, workgroup_size: [1; 3], bindings: Vec::new() };
        Self::new(parts, Origin::Checked(Err(error)))
    }

    fn checked(&self) -> &Result<Layout, BuildError> {
        match &self.shared.origin {
            Origin::Checked(layout) => layout,
            Origin::Traced(traced, layout) => layout.get_or_init(|| traced.layout(self.bindings())),
        }
    }

    /// The name of the Rust function, the builder or the WGSL entry point.
    pub fn name(&self) -> &str {
        &self.shared.parts.name
    }

    /// The WGSL. If an [`error`](Self::error) kept it from being printed, a comment that states it.
    pub fn wgsl(&self) -> &str {
        &self.shared.parts.wgsl
    }

    /// The invocations in a workgroup, along x, y and z.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.shared.parts.workgroup_size
    }

    /// The buffers and parameters that a launch must supply, in the order declared.
    pub fn bindings(&self) -> &[Binding] {
        &self.shared.parts.bindings
    }

    /// What it needs that not every device has. A launch on a device that lacks one is an error.
    pub fn features(&self) -> &[Feature] {
        self.checked().as_ref().map_or(&[], |layout| &layout.features)
    }

    /// Why a `#[kernel]` could not be built, for the few faults that rustc cannot see, such as
    /// two functions that call each other. Launching the kernel gives the same error.
    pub fn error(&self) -> Option<&BuildError> {
        self.checked().as_ref().err()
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

    #[doc(hidden)]
    pub fn layout(&self) -> Result<&Layout, BuildError> {
        self.checked().as_ref().map_err(BuildError::clone)
    }
}

/// Kernels are equal if they have the same WGSL and take the same arguments, however made.
impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.bounds_checks == other.bounds_checks
            && (Arc::ptr_eq(&self.shared, &other.shared) || self.shared.parts == other.shared.parts)
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.shared.hash);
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
