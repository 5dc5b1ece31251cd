//! Shares one piece of work between the calling thread and helpers.
//!
//! The caller never waits for a helper that has not started. So a short launch does not pay for
//! sleeping helpers, and one from inside another pool's task cannot deadlock.
//!
//! A general pool would not do: its threads fall asleep between the launches of a decoding step,
//! and take longer to wake than those launches take.

use std::any::Any;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::{from_ref, null_mut};
use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicUsize, fence};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// How long a thread looks out for what it waits for, before it sleeps.
const PATIENCE: Duration = Duration::from_micros(100);
/// Waking a thread takes microseconds, so each wakes this many more.
const FAN_OUT: usize = 4;
/// The callers that can have help at once. Any more work alone.
const CALLERS: usize = 16;

/// It is given the thread's number, and the caller's is 0.
type Work<'a> = &'a (dyn Fn(usize) + Sync);

/// No two share a cache line.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

struct Offer<'a> {
    work: Work<'a>,
    threads: usize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// Where one caller shows its offer to every helper at once.
#[derive(Default)]
struct Board {
    /// The caller holds it until no helper can be using the offer.
    owner: Apart<Mutex<()>>,
    offer: AtomicPtr<Offer<'static>>,
    /// The offer's, for a helper that cannot use it yet.
    threads: AtomicUsize,
    /// Counts the offers.
    ticket: AtomicUsize,
}

static BOARDS: LazyLock<[Board; CALLERS]> = LazyLock::new(Default::default);

struct Helper {
    /// The work of one that could not start falls to the others.
    thread: Option<Thread>,
    /// It holds a board's while it uses that board's offer.
    seats: Apart<[Mutex<()>; CALLERS]>,
}

/// The threads from 1 on.
static HELPERS: LazyLock<Vec<Helper>> = LazyLock::new(|| {
    let start = |number| {
        let thread = thread::Builder::new().name(format!("wgweave cpu {number}"));
        let thread = thread.spawn(move || help(number)).ok().map(|it| it.thread().clone());
        Helper { thread, seats: Apart::default() }
    };
    (1..cores()).map(start).collect()
});

/// How many threads this process can run at once.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, NonZeroUsize::get));
    *CORES
}

/// Runs `work` on this thread and on any others that join in time, up to `threads` in all. Each
/// run must go on until nothing is left to start. A panic in any of them is the caller's.
pub fn on_threads(threads: usize, work: Work<'_>) {
    let threads = threads.min(cores());
    if threads <= 1 || cfg!(target_family = "wasm") {
        return work(0);
    }
    let free = (0..CALLERS).find_map(|place| Some((place, BOARDS[place].owner.0.try_lock()?)));
    let Some((place, _owner)) = free else { return work(0) };
    let (board, offer) = (&BOARDS[place], Offer { work, threads, panic: Mutex::new(None) });
    {
        let _withdraw = Withdraw(place, &HELPERS);
        board.threads.store(threads, Relaxed);
        board.offer.store(from_ref(&offer).cast_mut().cast(), Release);
        board.ticket.fetch_add(1, Release);
        wake_after(0, threads);
        work(0);
    }
    if let Some(panic) = offer.panic.into_inner() {
        resume_unwind(panic);
    }
}

/// When it is dropped, it clears a board, and waits for the helpers that took its offer.
struct Withdraw(usize, &'static [Helper]);

impl Drop for Withdraw {
    fn drop(&mut self) {
        let Self(place, helpers) = *self;
        BOARDS[place].offer.store(null_mut(), Relaxed);
        // With that of `help`: either a helper sees no offer, or this sees its seat taken.
        fence(SeqCst);
        for seat in helpers.iter().map(|it| &it.seats.0[place]).filter(|it| it.is_locked()) {
            spin_for(|| (!seat.is_locked()).then_some(())).unwrap_or_else(|| drop(seat.lock()));
        }
        // What a helper did before it left its seat is now seen.
        fence(Acquire);
    }
}

fn wake_after(number: usize, threads: usize) {
    let next = HELPERS[..threads - 1].iter().skip(number * FAN_OUT).take(FAN_OUT);
    next.flat_map(|it| &it.thread).for_each(Thread::unpark);
}

fn help(number: usize) {
    let (seats, mut seen) = (&HELPERS[number - 1].seats.0, [0; CALLERS]);
    loop {
        let is_new = |(board, seen): (&Board, &mut usize)| {
            let ticket = board.ticket.load(Acquire);
            std::mem::replace(seen, ticket) != ticket && number < board.threads.load(Relaxed)
        };
        let Some(place) = spin_for(|| BOARDS.iter().zip(&mut seen).position(is_new)) else {
            thread::park();
            continue;
        };
        let _seat = seats[place].lock();
        fence(SeqCst);
        // SAFETY: its caller drops `Withdraw` before the offer or its work ends, even by unwinding,
        // and that waits for this seat. An offer is `Sync`.
        let offer = unsafe { BOARDS[place].offer.load(Acquire).as_ref() };
        if let Some(offer) = offer.filter(|it| number < it.threads) {
            wake_after(number, offer.threads);
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| (offer.work)(number))) {
                *offer.panic.lock() = Some(panic);
            }
        }
    }
}

fn spin_for<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match look() {
            None if start.elapsed() < PATIENCE => std::hint::spin_loop(),
            found => return found,
        }
    }
}

/// Gives each number below `count` to one of up to `threads` threads.
///
/// A thread begins with a run of its own, so it reads memory in order, and finds the same memory in
/// its cache at the next launch. Then it helps with the others' runs.
pub fn share_out(
    threads: usize,
    count: usize,
    work: &(dyn Fn(&mut dyn Iterator<Item = usize>) + Sync),
) {
    let threads = threads.min(cores()).min(count);
    if threads <= 1 {
        return work(&mut (0..count));
    }
    let start = |thread: usize| count / threads * thread + thread.min(count % threads);
    let runs =
        Vec::from_iter((0..threads).map(|it| Apart((AtomicUsize::new(start(it)), start(it + 1)))));
    on_threads(threads, &|thread| {
        work(&mut runs[thread..].iter().chain(&runs[..thread]).flat_map(|Apart((next, end))| {
            let take =
                move || next.fetch_update(Relaxed, Relaxed, |it| (it < *end).then_some(it + 1));
            std::iter::from_fn(move || take().ok())
        }))
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_number_is_given_once_whoever_else_is_calling() {
        let check = |threads, count| {
            let seen = Vec::from_iter((0..count).map(|_| AtomicUsize::new(0)));
            share_out(threads, count, &|all| all.for_each(|it| _ = seen[it].fetch_add(1, Relaxed)));
            assert!(seen.iter().all(|it| it.load(Relaxed) == 1), "{count} on {threads} threads");
        };
        std::thread::scope(|scope| {
            for threads in [0, 2, 3, 16, 1000] {
                scope.spawn(move || (0..300).for_each(|count| check(threads, count)));
            }
        });
    }

    #[test]
    fn a_helpers_panic_reaches_the_caller() {
        let threads = cores().min(2);
        let start = Instant::now();
        let work = |thread| match thread + 1 == threads {
            true => panic!("in thread {thread}"),
            false => std::thread::sleep(Duration::from_millis(1)),
        };
        // A helper may miss an offer.
        while catch_unwind(|| on_threads(threads, &work)).is_ok() {
            assert!(start.elapsed().as_secs() < 60, "no panic arrived");
        }
    }
}
