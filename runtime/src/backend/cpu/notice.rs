//! Tells the user of a debug build how to make the CPU fast.

use std::io::Write;
use std::sync::Once;

use wgweave_cpu::__private::IS_OPTIMISED;

use crate::platform::variable;

const NOTICE: &str = "\
wgweave: the CPU engine was built without optimisation, so kernels run up to 100 times slower.
Use `--release`, or add this to the Cargo.toml at the root of your workspace:

    [profile.dev.package]
    wgweave-cpu.opt-level = 3
    matrixmultiply.opt-level = 3 # with wgweave-ops

WGWEAVE_QUIET=1 hides this notice.
";

/// Says it once in a process.
pub fn if_unoptimised() {
    static SAID: Once = Once::new();
    if !IS_OPTIMISED {
        SAID.call_once(|| {
            if variable("WGWEAVE_QUIET").is_none_or(|it| it == "0") {
                // `eprint!` would panic if the stream is closed, and a passing test would hide it.
                let _ = std::io::stderr().write_all(NOTICE.as_bytes());
            }
        });
    }
}
