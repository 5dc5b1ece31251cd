//! Which invocation a kernel's function is being called as, on the host.

use std::cell::Cell;

#[derive(Clone, Copy)]
pub(crate) struct Invocation {
    pub groups: [u32; 3],
    pub size: [u32; 3],
    pub group: [u32; 3],
    pub local: [u32; 3],
}

thread_local! {
    /// Outside `run_on_host`, a call is the only invocation of its grid.
    pub(crate) static CURRENT: Cell<Invocation> = const {
        Cell::new(Invocation { groups: [1; 3], size: [1; 3], group: [0; 3], local: [0; 3] })
    };
}

pub(crate) fn current() -> Invocation {
    CURRENT.get()
}
