//! Memory that holds machine code. It is never writable and executable at once.

use std::io::{Error, ErrorKind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use region::{Allocation, Protection};

pub struct Executable(Allocation);

// SAFETY: it owns its pages, which any thread may free.
unsafe impl Send for Executable {}
// SAFETY: nothing writes its pages once it has been made.
unsafe impl Sync for Executable {}

impl Executable {
    /// `None` if the host refuses.
    pub fn new(code: &[u8]) -> Option<Self> {
        // A host that refuses may also log each attempt.
        static IS_REFUSED: AtomicBool = AtomicBool::new(false);
        if IS_REFUSED.load(Relaxed) {
            return None;
        }
        let mut pages = region::alloc(code.len(), Protection::READ_WRITE).ok()?;
        // SAFETY: the pages are new, writable and at least as long as the code. Nothing else refers to
        // them, so nothing relies on their staying writable.
        let protected = unsafe {
            pages.as_mut_ptr::<u8>().copy_from_nonoverlapping(code.as_ptr(), code.len());
            region::protect(pages.as_ptr::<u8>(), pages.len(), Protection::READ_EXECUTE)
        };
        if let Err(error) = protected {
            IS_REFUSED.store(Error::from(error).kind() == ErrorKind::PermissionDenied, Relaxed);
            return None;
        }
        Some(Self(pages))
    }

    pub fn start(&self) -> *const u8 {
        self.0.as_ptr()
    }
}
