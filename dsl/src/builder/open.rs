//! The builders that are open on this thread, so that `a + b` can find the one that made `a`.

use std::cell::RefCell;
use std::rc::Rc;

use crate::trace::{Tracer, Value};

thread_local! {
    static OPEN: RefCell<Vec<Rc<Tracer>>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn register(tracer: &Rc<Tracer>) {
    OPEN.with_borrow_mut(|open| open.push(Rc::clone(tracer)));
}

pub(super) fn unregister(tracer: &Rc<Tracer>) {
    // The list is already gone if the thread is ending.
    let _ = OPEN.try_with(|open| open.borrow_mut().retain(|other| !Rc::ptr_eq(other, tracer)));
}

/// The tracer that made `value`. If that one has finished, the newest, which reports the mistake.
pub(super) fn tracer_of(value: Value) -> Rc<Tracer> {
    let found = OPEN.with_borrow(|open| {
        open.iter().find(|tracer| tracer.id() == value.owner()).or(open.last()).cloned()
    });
    found.unwrap_or_else(|| Rc::new(Tracer::new("", 1)))
}
