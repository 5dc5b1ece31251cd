//! Parses and validates WGSL with naga.

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

/// Why naga rejected a shader.
pub(crate) struct Rejection {
    pub report: String,
    /// The WGSL line at fault, counted from 1.
    pub line: Option<usize>,
}

/// Accepts whatever some device could run. A launch checks what its own device has.
pub(crate) fn validate(source: &str) -> Result<(naga::Module, ModuleInfo), Rejection> {
    let line = |location: naga::SourceLocation| location.line_number as usize;
    let module = naga::front::wgsl::parse_str(source).map_err(|error| Rejection {
        report: error.emit_to_string(source),
        line: error.location(source).map(line),
    })?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(&module)
        .map_err(|error| Rejection {
            report: error.emit_to_string(source),
            // The first span is the whole function, and the last the narrowest.
            line: error.spans().last().map(|(span, _)| line(span.location(source))),
        })?;
    Ok((module, info))
}

/// naga has subgroups, and refuses the directive that asks for them. This gives the text with a
/// harmless word of the same length in its place.
pub(crate) fn without_subgroups_directive(source: &str) -> String {
    const WORD: &str = "subgroups";
    /// Each costs a parse of the directives before it.
    const MAX_DIRECTIVES: usize = 16;
    let mut text = source.to_owned();
    for _ in (0..MAX_DIRECTIVES).filter(|_| source.contains(WORD)) {
        let Err(error) = naga::front::wgsl::parse_str(&text) else { break };
        match error.labels().next().and_then(|(span, _)| span.to_range()) {
            Some(range)
                if text.get(range.clone()) == Some(WORD)
                    && error.message().contains("enable-extension") =>
            {
                text.replace_range(range, "f16      ");
            }
            _ => break,
        }
    }
    text
}

/// How deep the braces of a text go, up to the depth at which naga gives up.
pub(crate) fn brace_depth(source: &str) -> usize {
    let depths = source.bytes().scan(0usize, |depth, byte| {
        *depth = (*depth + usize::from(byte == b'{')).saturating_sub(usize::from(byte == b'}'));
        Some(*depth)
    });
    depths.max().unwrap_or(0).min(super::MAX_BRACES)
}

/// Runs `work` with the stack that the compiler and naga need for blocks this deep. In a debug
/// build that is tens of kilobytes for each level, and a thread has two megabytes by default.
pub fn with_stack_for<T: Send>(depth: usize, work: impl FnOnce() -> T + Send) -> T {
    const SHALLOW: usize = 12;
    const BYTES_PER_LEVEL: usize = 256 << 10;
    let mut work = Some(work);
    if depth > SHALLOW && !cfg!(target_family = "wasm") {
        let thread = std::thread::Builder::new().stack_size((depth + 32) * BYTES_PER_LEVEL);
        let done = std::thread::scope(|scope| {
            Some(thread.spawn_scoped(scope, || Some(work.take()?())).ok()?.join())
        });
        if let Some(done) =
            done.and_then(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        {
            return done;
        }
    }
    work.expect("no thread was started, so the work is still here")()
}
