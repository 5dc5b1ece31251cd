//! Turns panics into errors, so that one closure cannot take a device down.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{Error, Result};

/// Gives a panic's message in place of unwinding further.
pub(crate) fn catch_panic<T>(run: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(run)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        text.or(panic.downcast_ref().copied()).unwrap_or("(no message)").to_owned()
    })
}

/// Runs a closure of the user's, whose panic becomes an error.
pub(crate) fn run_callback<T>(callback: impl FnOnce() -> T) -> Result<T> {
    catch_panic(callback).map_err(|message| Error::Panicked { message })
}
