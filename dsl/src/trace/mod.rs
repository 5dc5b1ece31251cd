//! Records operations as IR, in the order in which they are called.
//!
//! The tracer is untyped: its callers are the typed builder and the code that the macros generate
//! from a function that rustc has checked. It keeps the first error and carries on, so callers
//! handle no results. Each operation takes its Rust location from `#[track_caller]`.
//!
//! - `recorder`, `item`: the module under construction, and what a [`Value`] stands for.
//! - `declarations`, `values`, `places`, `patterns`: making, naming and reaching data.
//! - `arithmetic`, `methods`, `overflow`: operators, and the methods of Rust's own types.
//! - `builtins`, `cooperative`: the functions of `lang` that have no body to record.
//! - `tables`: large constants, which are kept once.
//! - `branches`, `loops`, `functions`, `messages`: control flow, calls, `println!` and `assert!`.

mod arithmetic;
mod branches;
mod builtins;
mod cooperative;
mod declarations;
mod functions;
mod item;
mod loops;
mod messages;
mod methods;
mod overflow;
mod patterns;
mod places;
mod recorder;
mod tables;
mod values;

use std::cell::RefCell;
use std::panic::Location;
use std::sync::atomic::{AtomicU32, Ordering};

pub use functions::{Callee, Passing};
use item::Item;
pub use loops::{RangeShape, Target};
use recorder::{Recorded, Recorder};

use wgweave_ir::Module;

use crate::{BuildError, BuildErrorKind, GridSize};

/// Records one kernel.
pub struct Tracer {
    recorder: RefCell<Recorder>,
}

/// Something that a [`Tracer`] recorded: a value, a place, or nothing.
///
/// It fits in a register, which keeps generated code quick to compile.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    owner: u32,
    item: u32,
}

impl Value {
    pub(crate) fn owner(self) -> u32 {
        self.owner
    }
}

impl Tracer {
    /// Starts a kernel.
    #[track_caller]
    pub fn new(name: &str, workgroup_size: impl GridSize) -> Self {
        Self::with_axes(name, workgroup_size.axes())
    }

    #[track_caller]
    fn with_axes(name: &str, axes: [i128; 3]) -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        let size = axes.map(|axis| u64::try_from(axis).unwrap_or(0));
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let mut recorder = Recorder::new(id, name, Location::caller());
        if size.iter().all(|axis| (1..=16384).contains(axis)) {
            recorder.module.workgroup_size = size.map(|axis| axis as u32);
        } else {
            recorder.fail(BuildErrorKind::WorkgroupSize(size));
        }
        Self { recorder: RefCell::new(recorder) }
    }

    pub(crate) fn id(&self) -> u32 {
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
        recorder.keep(item)
    }

    /// The value of a statement.
    pub fn unit(&self) -> Value {
        self.recorder.borrow_mut().keep(Item::Unit)
    }

    /// Lets float functions be the hardware's own.
    #[must_use]
    pub fn fast_math(self) -> Self {
        self.use_fast_math();
        self
    }

    pub(crate) fn use_fast_math(&self) {
        self.recorder.borrow_mut().module.fast_math = true;
    }

    /// What was recorded, or the first mistake in it.
    pub(crate) fn finish(&self) -> Result<Module, BuildError> {
        self.recorder.borrow_mut().finish()
    }
}
