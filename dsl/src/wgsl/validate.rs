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
