//! Runs the test suites in a browser, for `scripts/check-browser`. Rust's own harness can neither
//! choose tests there, nor go on after a panic.
//!
//! A suite takes this crate's `#[test]` by `#[macro_use]`. Its tests block as they do natively, since
//! JavaScript's promise integration can suspend them while the event loop runs.

use std::fmt::Debug;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

pub use wgweave_harness_attribute::test;

#[link(wasm_import_module = "/harness/imports.js")]
// SAFETY: these are the functions of `imports.js`, which only read the text that they are given.
unsafe extern "C" {
    safe fn pause();
    safe fn instance() -> u32;
    safe fn fail(instance: u32, text: *const u8, len: usize);
    safe fn may_block() -> bool;
}

/// What a test gives.
pub trait Outcome {
    /// Panics if it failed.
    fn check(self);
}

impl Outcome for () {
    fn check(self) {}
}

impl<E: Debug> Outcome for Result<(), E> {
    fn check(self) {
        self.unwrap();
    }
}

/// Runs one test.
pub fn run<T: Outcome>(test: fn() -> T) {
    let own = instance();
    std::panic::set_hook(Box::new(move |panic| {
        let text = panic.to_string();
        fail(own, text.as_ptr(), text.len());
    }));
    if may_block() {
        wgweave::__private::block_with(|| pause());
    }
    test().check();
}

/// As pollster's, which would never return to the event loop. It polls only when it is woken, so a
/// future that forgets to wake it hangs, as it would in a program.
pub fn block_on<T>(future: impl IntoFuture<Output = T>) -> T {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    struct Flag(AtomicBool);

    impl std::task::Wake for Flag {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Relaxed);
        }
    }

    let (mut future, is_woken) = (pin!(future.into_future()), Arc::new(Flag(false.into())));
    let waker = Waker::from(Arc::clone(&is_woken));
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return value;
        }
        pause_until(|| is_woken.0.swap(false, Relaxed).then_some(()));
    }
}

/// Lets the event loop run until there is a value.
pub fn pause_until<T>(mut value: impl FnMut() -> Option<T>) -> T {
    loop {
        match value() {
            Some(value) => return value,
            None => pause(),
        }
    }
}
