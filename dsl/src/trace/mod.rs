//! Records operations as IR, in the order in which they are called.
//!
//! The tracer is untyped: its callers are the typed builder and the code that the macros generate
//! from a function that rustc has checked. It keeps the first error and carries on, so callers
//! handle no results. Each operation takes its Rust location from `#[track_caller]`.
//!
//! - `recorder`: the module under construction, and its scopes.
//! - `arithmetic`, `methods`, `memory`, `control`, `functions`: the operations.
//! - `glue`: what only generated code uses.

mod arithmetic;
mod control;
mod functions;
pub(crate) mod glue;
mod memory;
mod methods;
mod recorder;

use std::cell::RefCell;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering};

pub use control::RangeShape;
use recorder::{Item, Recorded, Recorder};

use crate::{BuildError, BuildErrorKind, GridSize, Kernel};

/// Records one kernel.
pub struct Tracer {
    recorder: RefCell<Recorder>,
}

/// Something that a [`Tracer`] recorded: a value, a place, or nothing.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    owner: u64,
    item: Item,
}

impl Value {
    pub(crate) fn owner(self) -> u64 {
        self.owner
    }
}

impl Tracer {
    /// Starts a kernel.
    #[track_caller]
    pub fn new(name: &str, workgroup_size: impl GridSize) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let size = workgroup_size.axes().map(|axis| u64::try_from(axis).unwrap_or(0));
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let mut recorder = Recorder::new(id, name, Location::caller());
        if size.iter().all(|axis| (1..=16384).contains(axis)) {
            recorder.module.workgroup_size = size.map(|axis| axis as u32);
        } else {
            recorder.fail(BuildErrorKind::WorkgroupSize(size));
        }
        Self { recorder: RefCell::new(recorder) }
    }

    pub(crate) fn id(&self) -> u64 {
        self.recorder.borrow().id
    }

    /// Runs one operation at the caller's location, and keeps its error if it is the first.
    #[track_caller]
    fn step(&self, operation: impl FnOnce(&mut Recorder) -> Recorded<Item>) -> Value {
        let recorder = &mut *self.recorder.borrow_mut();
        recorder.location = Location::caller();
        let item = operation(recorder).unwrap_or_else(|kind| {
            if recorder.reachable() {
                recorder.fail(kind);
            }
            Item::Never
        });
        Value { owner: recorder.id, item }
    }

    /// The value of a statement.
    pub fn unit(&self) -> Value {
        Value { owner: self.id(), item: Item::Unit }
    }

    /// Prints and validates what was recorded.
    pub(crate) fn finish(&self) -> Result<Kernel, BuildError> {
        Kernel::from_module(self.recorder.borrow_mut().finish()?)
    }

    /// As `finish`, but a failure becomes a kernel that reports it when launched.
    pub fn finish_or_keep_error(&self) -> Kernel {
        let name = self.recorder.borrow().module.name.clone();
        self.finish().unwrap_or_else(|error| Kernel::failed(name, error))
    }
}
