//! Shows commands to a tape: all those of a thread that it records, and any that writes memory
//! which it follows. A program with no tape has no observer, and links none of its code.

use std::any::Any;
use std::cell::Cell;
use std::sync::Arc;

use super::{Launch, Region};
use crate::Result;

/// A command that is no launch.
#[derive(Clone, Copy)]
pub(crate) enum Change<'a> {
    /// It is new, or as good as new.
    Create(&'a Region),
    /// It gets values from outside the device.
    Upload(&'a Region),
    Copy {
        from: &'a Region,
        to: &'a Region,
    },
    Swap(&'a Region, &'a Region),
}

impl<'a> Change<'a> {
    pub fn written(self) -> impl Iterator<Item = &'a Region> {
        let (first, second) = match self {
            Self::Create(to) | Self::Upload(to) | Self::Copy { to, .. } => (to, None),
            Self::Swap(a, b) => (a, Some(b)),
        };
        [first].into_iter().chain(second)
    }
}

/// Each method calls `run` once, or gives an error. What it does meanwhile is not observed.
pub(crate) trait Observer: Any + Send + Sync {
    /// It may run another launch with the same results.
    fn launch(
        &self,
        launch: &Launch<'_>,
        run: &mut dyn FnMut(&Launch<'_>) -> Result<()>,
    ) -> Result<()>;

    fn change(&self, change: Change<'_>, run: &mut dyn FnMut() -> Result<()>) -> Result<()>;
}

thread_local! {
    static CURRENT: Cell<Option<Arc<dyn Observer>>> = const { Cell::new(None) };
}

/// Gives this thread its observer back when it is dropped.
pub(crate) struct Replaced(pub Option<Arc<dyn Observer>>);

impl Drop for Replaced {
    fn drop(&mut self) {
        swap(self.0.take());
    }
}

/// A thread that is ending has no observer.
fn swap(observer: Option<Arc<dyn Observer>>) -> Option<Arc<dyn Observer>> {
    CURRENT.try_with(|current| current.replace(observer)).ok().flatten()
}

pub(crate) fn replace(observer: Option<Arc<dyn Observer>>) -> Replaced {
    Replaced(swap(observer))
}

pub(crate) fn launch<T>(launch: &Launch<'_>, run: impl Fn(&Launch<'_>) -> Result<T>) -> Result<T> {
    let run = |launch: &Launch<'_>| {
        let written = launch.buffers.iter().filter(|buffer| buffer.writable);
        written.for_each(|buffer| buffer.region.before_write(buffer.overwritten));
        run(launch)
    };
    let Some(observer) = swap(None) else { return run(launch) };
    let (_paused, mut result) = (Replaced(Some(Arc::clone(&observer))), None);
    observer.launch(launch, &mut |launch| run(launch).map(|it| result = Some(it)))?;
    Ok(result.expect("an observer runs the command"))
}

pub(crate) fn change<T>(change: Change<'_>, mut run: impl FnMut() -> Result<T>) -> Result<T> {
    let mut run = || {
        change.written().for_each(|region| region.before_write(true));
        run()
    };
    let Some(observer) = swap(None) else { return run() };
    let (_paused, mut result) = (Replaced(Some(Arc::clone(&observer))), None);
    observer.change(change, &mut || run().map(|it| result = Some(it)))?;
    Ok(result.expect("an observer runs the command"))
}

pub(crate) fn created(region: &Region) -> Result<()> {
    change(Change::Create(region), || Ok(()))
}
