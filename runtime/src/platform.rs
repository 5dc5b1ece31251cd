//! Everything that the runtime asks of the operating system: threads, the clock, the environment
//! and files.

use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::thread;
pub(crate) use std::thread::{JoinHandle, Thread, ThreadId, park, park_timeout, sleep, yield_now};
pub(crate) use std::time::Instant;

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
    if threads <= 1 {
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

/// An environment variable. An empty one counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

pub(crate) mod files {
    pub use std::fs::write;
    #[cfg(feature = "safetensors")]
    pub use {replacing::replace, std::fs::File};

    #[cfg(feature = "safetensors")]
    mod replacing {
        use std::io::{Result, Write};
        use std::path::Path;

        use atomic_write_file::AtomicWriteFile;

        /// As many as Linux follows.
        const MAX_LINKS: usize = 40;

        /// Replaces a file, or the one that a link leads to, whole or not at all.
        pub fn replace(
            path: &Path,
            write: impl FnOnce(&mut dyn Write) -> Result<()>,
        ) -> Result<()> {
            // Renaming would fail too, but only after all the writing, and would leave the draft.
            if path.is_dir() {
                return Err(std::io::ErrorKind::IsADirectory.into());
            }
            let links = std::iter::successors(Some(path.to_owned()), |link| {
                Some(link.parent()?.join(link.read_link().ok()?))
            });
            let mut file = AtomicWriteFile::open(links.take(MAX_LINKS).last().unwrap_or_default())?;
            write(&mut file)?;
            file.commit()
        }
    }
}
