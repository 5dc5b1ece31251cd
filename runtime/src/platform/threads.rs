//! Threads, where there are any.

use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::thread;
pub(crate) use std::thread::{JoinHandle, Thread, ThreadId, park, park_timeout};

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZeroUsize::get));

pub(crate) fn spawn(
    name: &str,
    run: impl FnOnce() + Send + 'static,
) -> std::io::Result<JoinHandle<()>> {
    thread::Builder::new().name(name.into()).spawn(run)
}

pub(crate) fn is_current(thread: &Thread) -> bool {
    thread.id() == thread_id()
}

pub(crate) fn thread_id() -> ThreadId {
    thread::current().id()
}

/// The calling thread's name, or else its id.
pub(crate) fn thread_name() -> String {
    let thread = thread::current();
    thread.name().map_or_else(|| format!("{:?}", thread.id()), str::to_owned)
}

/// Runs `work` on up to `wanted` threads, one for each core at most. The caller is one of them, so
/// the work is done even if no other thread can start.
pub(crate) fn on_threads(name: &str, wanted: usize, work: &(dyn Fn() + Sync)) {
    let threads = wanted.min(*CORES);
    if threads <= 1 || super::IN_BROWSER {
        return work();
    }
    thread::scope(|scope| {
        for number in 1..threads {
            let helper = thread::Builder::new().name(format!("{name} {number}"));
            if let Err(error) = helper.spawn_scoped(scope, work) {
                tracing::warn!(%error, name, "a thread did not start");
            }
        }
        work();
    });
}
