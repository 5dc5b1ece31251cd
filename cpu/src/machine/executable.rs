//! Memory that holds machine code. It is never writable and executable at once.

use std::sync::LazyLock;

use region::{Allocation, Protection};

pub struct Executable(Allocation);

// SAFETY: it owns its pages, which any thread may free.
unsafe impl Send for Executable {}
// SAFETY: nothing writes its pages once it has been made.
unsafe impl Sync for Executable {}

impl Executable {
    /// Whether the host lets this process run code of its own making. It is asked once, since a host
    /// that refuses may also log each attempt.
    pub fn is_allowed() -> bool {
        static IS_ALLOWED: LazyLock<bool> = LazyLock::new(|| {
            // The hardened runtime of macOS lets a page become executable, and then kills the process
            // that runs it. It does refuse a page that is also writable. This one is never used.
            let is_hardened = cfg!(target_os = "macos")
                && region::alloc(1, Protection::READ_WRITE_EXECUTE).is_err();
            !is_hardened && Executable::new(&[0]).is_some()
        });
        *IS_ALLOWED
    }

    /// `None` if the host refuses.
    pub fn new(code: &[u8]) -> Option<Self> {
        let mut pages = region::alloc(code.len(), Protection::READ_WRITE).ok()?;
        // SAFETY: the pages are new, writable and at least as long as the code. Nothing else refers to
        // them, so nothing relies on their staying writable.
        let protected = unsafe {
            pages.as_mut_ptr::<u8>().copy_from_nonoverlapping(code.as_ptr(), code.len());
            region::protect(pages.as_ptr::<u8>(), pages.len(), Protection::READ_EXECUTE)
        };
        protected.ok().map(|()| Self(pages))
    }

    pub fn start(&self) -> *const u8 {
        self.0.as_ptr()
    }
}
