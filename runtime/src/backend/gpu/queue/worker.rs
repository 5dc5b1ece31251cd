//! The thread that keeps a device moving while nobody waits on it: it submits a batch that has
//! been left open, encodes ahead, polls wgpu, and wakes futures. An idle device costs it no time. In a
//! browser it is a task of the event loop.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::task::{Poll, Waker};
use std::time::Duration;

use crate::backend::gpu::Gpu;
use crate::backend::gpu::batch::ahead::SHORT_PASS;
use crate::error::catch_panic;
use crate::platform::{self, IN_BROWSER, Instant, JoinHandle, Thread};
use crate::{Error, Result};

/// A batch stays open for one to two ticks, so that a burst of launches shares it.
const TICK: Duration = Duration::from_micros(100);

/// How long it polls without pause for a future, whose program has other uses for the core.
const SPIN: Duration = Duration::from_millis(1);

/// How long nothing new must happen before the worker sleeps. Until then, a launch need not wake it.
const QUIET_BEFORE_SLEEP: Duration = Duration::from_millis(3);

/// How often it looks up from a long kernel that no future waits for.
const NAP: Duration = Duration::from_millis(10);

/// With this many batches unfinished the GPU will not go idle, so the open one can keep growing.
const ENOUGH_IN_FLIGHT: u64 = 2;

#[derive(Default)]
pub(crate) struct Alarm {
    thread: OnceLock<Thread>,
    task: OnceLock<Waker>,
    asleep: AtomicBool,
    stop: AtomicBool,
    /// How many threads are recording commands that should share a batch.
    holds: AtomicUsize,
}

/// While it lives, the worker leaves the open batch alone.
pub(crate) struct Hold<'a>(&'a Alarm);

impl Gpu {
    pub fn hold_batch(&self) -> Hold<'_> {
        self.alarm.holds.fetch_add(1, SeqCst);
        Hold(&self.alarm)
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        self.0.holds.fetch_sub(1, SeqCst);
    }
}

impl Alarm {
    pub fn ring(&self) {
        self.thread.get().map(Thread::unpark);
        self.task.get().map(Waker::wake_by_ref);
    }

    pub fn is_held(&self) -> bool {
        self.holds.load(SeqCst) > 0
    }

    pub fn is_this_thread(&self) -> bool {
        self.thread.get().is_some_and(platform::is_current)
    }

    pub fn ring_if_asleep(&self) {
        if self.asleep.swap(false, SeqCst) {
            self.ring();
        }
    }
}

pub(crate) struct Worker {
    gpu: Arc<Gpu>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    pub fn start(gpu: &Arc<Gpu>) -> Result<Self> {
        let driven = Arc::clone(gpu);
        if IN_BROWSER {
            platform::spawn_task(std::future::poll_fn(move |context| {
                take_turn(&driven, context.waker())
            }));
            return Ok(Self { gpu: Arc::clone(gpu), thread: None });
        }
        let thread = platform::spawn("wgweave", move || run(&driven));
        let thread = thread.map_err(|error| Error::OpenDevice {
            adapter: gpu.info.name.clone(),
            detail: format!("its thread did not start ({error})"),
        })?;
        gpu.alarm.thread.get_or_init(|| thread.thread().clone());
        Ok(Self { gpu: Arc::clone(gpu), thread: Some(thread) })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.gpu.alarm.stop.store(true, SeqCst);
        self.gpu.alarm.ring();
        // A waker may drop the last handle, on the worker itself.
        if let Some(worker) = self.thread.take().filter(|it| !platform::is_current(it.thread())) {
            let _ = worker.join();
        }
    }
}

/// It runs once the code that rang has returned or awaits, so all that this recorded shares a batch.
fn take_turn(gpu: &Gpu, waker: &Waker) -> Poll<()> {
    for own in [&gpu.alarm.task, &gpu.timeline.watcher] {
        own.get_or_init(|| waker.clone());
    }
    gpu.alarm.asleep.store(true, SeqCst);
    if gpu.timeline.check().is_ok() {
        gpu.submit_through(gpu.newest_batch());
    }
    gpu.timeline.due_wakers().0.into_iter().for_each(Waker::wake);
    if gpu.alarm.stop.load(SeqCst) { Poll::Ready(()) } else { Poll::Pending }
}

fn run(gpu: &Gpu) {
    // The open batch as last seen, when it was first seen so, and since when futures have waited.
    let (mut seen, mut seen_since, mut awaited_since) = ((0, false), Instant::now(), None);
    while !gpu.alarm.stop.load(SeqCst) {
        let (due, is_awaited) = gpu.timeline.due_wakers();
        if !is_awaited || !due.is_empty() {
            awaited_since = None;
        }
        for waker in due {
            // One executor's panic must not strand the other futures.
            if let Err(message) = catch_panic(|| waker.wake()) {
                tracing::error!(message, "a waker panicked");
            }
        }

        // Set before looking, so that work recorded from here on rings the alarm.
        let was_drowsy = seen_since.elapsed() >= QUIET_BEFORE_SLEEP;
        gpu.alarm.asleep.store(was_drowsy, SeqCst);
        let current @ (open, has_work) = gpu.open_batch();
        let is_unchanged = std::mem::replace(&mut seen, current) == current;
        if !is_unchanged {
            seen_since = Instant::now();
        }
        let completed = gpu.timeline.completed();
        let (has_work, in_flight) = match gpu.timeline.check() {
            Ok(()) => (has_work, (open - 1).saturating_sub(completed)),
            Err(_) => (false, 0),
        };

        let is_long = gpu.recording.lock().is_long();
        let is_due = (is_long || seen_since.elapsed() >= TICK) && !gpu.alarm.is_held();
        // A thread that blocks encodes the short passes itself.
        let shortest = if is_awaited { 0 } else { SHORT_PASS + 1 };
        if has_work && is_due && in_flight < ENOUGH_IN_FLIGHT {
            gpu.submit_through(open);
        } else if gpu.encode_ahead(shortest..=usize::MAX) {
            continue;
        } else if is_awaited {
            gpu.pause_and_poll(
                completed + 1,
                awaited_since.get_or_insert_with(Instant::now).elapsed(),
                SPIN,
            );
        } else if has_work || !(was_drowsy && is_unchanged) {
            platform::park_timeout(TICK);
        } else if in_flight > 0 {
            platform::park_timeout(NAP);
        } else {
            platform::park();
        }
        if in_flight > 0 {
            gpu.poll();
        }
    }
}
