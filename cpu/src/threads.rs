//! Shares one piece of work between the calling thread and a pool.
//!
//! The caller never waits for a thread that has not started. So a short launch does not pay for a
//! sleeping pool, and one from inside another pool's task cannot deadlock.

use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

type Work<'a> = &'a (dyn Fn() + Sync);

/// Each helper holds a read lock while it works.
type Offer = Arc<RwLock<Option<Work<'static>>>>;

/// With no pool, callers do everything themselves.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let pool = ThreadPoolBuilder::new().num_threads(cores() - 1);
    pool.thread_name(|number| format!("wgweave cpu {}", number + 1)).build().ok()
});

/// How many threads this process can run at once.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get));
    *CORES
}

/// Runs `work` on this thread and on any others that join in time, up to `threads` in all. Each
/// run must go on until nothing is left to start.
pub fn on_threads(threads: usize, work: Work<'_>) {
    let helpers = threads.min(cores()).saturating_sub(1);
    let has_helpers = helpers > 0 && !cfg!(target_family = "wasm");
    let Some(pool) = has_helpers.then(|| POOL.as_ref()).flatten() else { return work() };
    struct Withdraw(Offer);
    impl Drop for Withdraw {
        fn drop(&mut self) {
            *self.0.write() = None;
        }
    }
    // SAFETY: helpers use the reference only under a read lock. `Withdraw` takes the write lock and
    // removes it before this function returns or unwinds, and so while it is still valid.
    let offered = unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) };
    let offer = Withdraw(Arc::new(RwLock::new(Some(offered))));
    recruit(pool, &offer.0, helpers);
    work();
}

/// Waking a thread takes microseconds, so each helper wakes two more.
fn recruit(pool: &'static ThreadPool, offer: &Offer, helpers: usize) {
    if helpers == 0 {
        return;
    }
    let (offer, others) = (Arc::clone(offer), helpers - 1);
    pool.spawn(move || {
        if let Some(open) = offer.try_read()
            && let Some(work) = *open
        {
            recruit(pool, &offer, others / 2);
            recruit(pool, &offer, others.div_ceil(2));
            work();
        }
    });
}
