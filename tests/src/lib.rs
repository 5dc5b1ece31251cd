//! Another crate for the test suite to call into, and the home of the manual's doctests.

use wgweave::prelude::*;

/// A helper for kernels of other crates.
#[function]
pub fn lerp<T: Float>(from: T, to: T, fraction: T) -> T {
    from + private_span(from, to) * fraction
}

#[function]
fn private_span<T: Numeric>(from: T, to: T) -> T {
    to - from
}

#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    struct Readme;
    #[doc = include_str!("../../docs/architecture.md")]
    struct Architecture;
    #[doc = include_str!("../../docs/async.md")]
    struct Async;
    #[doc = include_str!("../../docs/browser.md")]
    struct Browser;
    #[doc = include_str!("../../docs/builder.md")]
    struct Builder;
    #[doc = include_str!("../../docs/cpu.md")]
    struct Cpu;
    #[doc = include_str!("../../docs/custom-operations.md")]
    struct CustomOperations;
    #[doc = include_str!("../../docs/debugging.md")]
    struct Debugging;
    #[doc = include_str!("../../docs/decoders.md")]
    struct Decoders;
    #[doc = include_str!("../../docs/exporting.md")]
    struct Exporting;
    #[doc = include_str!("../../docs/files.md")]
    struct Files;
    #[doc = include_str!("../../docs/gradients.md")]
    struct Gradients;
    #[doc = include_str!("../../docs/graphics.md")]
    struct Graphics;
    #[doc = include_str!("../../docs/language.md")]
    struct Language;
    #[doc = include_str!("../../docs/launching.md")]
    struct Launching;
    #[doc = include_str!("../../docs/operations.md")]
    struct Operations;
    #[doc = include_str!("../../docs/optimiser.md")]
    struct Optimiser;
    #[doc = include_str!("../../docs/profiling.md")]
    struct Profiling;
    #[doc = include_str!("../../docs/random.md")]
    struct Random;
    #[doc = include_str!("../../docs/selection.md")]
    struct Selection;
    #[doc = include_str!("../../docs/sequences.md")]
    struct Sequences;
    #[doc = include_str!("../../docs/tensors.md")]
    struct Tensors;
    #[doc = include_str!("../../docs/tutorial.md")]
    struct Tutorial;
    #[doc = include_str!("../../docs/wgsl.md")]
    struct Wgsl;
}
