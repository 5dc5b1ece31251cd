//! Everything that the runtime asks of the operating system: threads, the clock, the environment
//! and files.

use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::thread;
pub(crate) use std::thread::{JoinHandle, Thread, park, park_timeout, sleep, yield_now};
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
    thread.id() == thread::current().id()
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
    #[cfg(feature = "safetensors")]
    pub use std::fs::read;
    pub use std::fs::write;
    #[cfg(feature = "safetensors")]
    use std::path::Path;

    /// Has `write` make a draft, which then takes the file's place. It gets the permissions of the
    /// file that it replaces, or those of any new file: safetensors would let only its owner read it.
    #[cfg(feature = "safetensors")]
    pub fn replace(
        path: &Path,
        write: impl FnOnce(&Path) -> std::io::Result<()>,
    ) -> std::io::Result<()> {
        let draft = path.with_added_extension(format!(
            "{}-{:?}",
            std::process::id(),
            std::thread::current().id()
        ));
        let usual = std::fs::File::create(&draft)?.metadata()?;
        let permissions = std::fs::metadata(path).unwrap_or(usual).permissions();
        let replaced = write(&draft)
            .and_then(|()| std::fs::set_permissions(&draft, permissions))
            .and_then(|()| std::fs::rename(&draft, path));
        replaced.inspect_err(|_| drop(std::fs::remove_file(&draft)))
    }
}
