//! Records operations as IR, in the order in which they are called.
//!
//! The tracer is untyped: its callers are the typed builder and the code that the macros generate
//! from a function that rustc has checked. It keeps the first error and carries on, so callers
//! handle no results. Each operation takes its Rust location from `#[track_caller]`.
//!
//! References, closures and iterators exist only here, and leave plain loops and loads in the IR.
//!
//! - `recorder`, `item`: the module under construction, and what a [`Value`] stands for.
//! - `bundles`, `storing`: values that hold references, and how a variable keeps one.
//! - `declarations`, `shared`, `values`, `tables`, `variants`: making and naming data.
//! - `places`, `patterns`, `shapes`: reaching its parts.
//! - `arithmetic`, `small`, `comparisons`, `conversions`, `operators`: computing with it.
//! - `methods`, `numbers`, `overflow`, `options`, `slices`, `iterators`: Rust's own methods.
//! - `builtins`, `cooperative`, `standard`: the functions that have no body to record.
//! - `branches`, `loops`, `targets`, `messages`: control flow, `println!` and `assert!`.
//! - `callee`, `functions`, `inlining`: calls, of functions and of closures.
//! - `stages`: the inputs and outputs of a render pipeline.

mod arithmetic;
mod branches;
mod builtins;
mod bundles;
mod callee;
mod comparisons;
mod conversions;
mod cooperative;
mod declarations;
mod functions;
mod inlining;
mod item;
mod iterators;
mod loops;
mod messages;
mod methods;
mod numbers;
mod operators;
mod options;
mod overflow;
mod patterns;
mod places;
mod recorder;
mod shapes;
mod shared;
mod slices;
mod small;
mod stages;
mod standard;
mod storing;
mod tables;
mod targets;
mod values;
mod variants;

use std::cell::{Cell, RefCell};
use std::panic::Location;
use std::sync::atomic::{AtomicU32, Ordering};

pub use callee::{Callee, Passing};
use item::Item;
pub use loops::RangeShape;
pub use operators::OwnOperator;
use recorder::{Recorded, Recorder};
pub use stages::Rate;
pub use targets::Target;
pub use variants::Made;

use wgweave_ir::Module;

use crate::{BuildError, BuildErrorKind, GridSize};

/// Records one kernel.
pub struct Tracer {
    recorder: RefCell<Recorder>,
    /// The user's call that is being recorded in many steps, all of which take its location.
    pinned: Cell<Option<&'static Location<'static>>>,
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
        Self { recorder: RefCell::new(recorder), pinned: Cell::new(None) }
    }

    pub(crate) fn id(&self) -> u32 {
        self.recorder.borrow().id
    }

    /// Runs one operation at the caller's location, and keeps its error if it is the first.
    #[track_caller]
    fn step(&self, operation: impl FnOnce(&mut Recorder) -> Recorded<Item>) -> Value {
        let recorder = &mut *self.recorder.borrow_mut();
        recorder.location = self.pinned.get().unwrap_or(Location::caller());
        recorder.note_location();
        let item =
            operation(recorder).and_then(|item| recorder.opened(item)).unwrap_or_else(|kind| {
                if recorder.reachable() {
                    recorder.fail(kind);
                }
                Item::Never
            });
        recorder.keep(item)
    }

    /// As `step`, for an answer that is no value. `None` if it failed.
    #[track_caller]
    fn ask<T>(&self, question: impl FnOnce(&mut Recorder) -> Recorded<T>) -> Option<T> {
        let mut answer = None;
        self.step(|r| {
            answer = Some(question(r)?);
            Ok(Item::Unit)
        });
        answer
    }

    /// Gives every step of `record` the caller's location.
    #[track_caller]
    fn at_caller<T>(&self, record: impl FnOnce() -> T) -> T {
        let location = self.pinned.get().unwrap_or(Location::caller());
        self.with_pinned(Some(location), record)
    }

    /// Runs the user's code, whose steps have their own locations.
    fn as_user<T>(&self, record: impl FnOnce() -> T) -> T {
        self.with_pinned(None, record)
    }

    fn with_pinned<T>(
        &self,
        location: Option<&'static Location<'static>>,
        record: impl FnOnce() -> T,
    ) -> T {
        let outer = self.pinned.replace(location);
        let recorded = record();
        self.pinned.set(outer);
        recorded
    }

    /// The value of what has failed, or cannot be reached.
    fn never(&self) -> Value {
        self.recorder.borrow_mut().keep(Item::Never)
    }

    #[track_caller]
    pub(crate) fn refuse(&self, message: impl Into<String>) -> Value {
        self.step(|_| recorder::unsupported(message))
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
