//! `#[function]`s as plain WGSL, for a shader that is written by hand.

use wgweave_ir::Module;

use super::{Kernel, Source};
use crate::error::Subject;
use crate::trace::{Callee, Tracer};
use crate::wgsl::{self, Style};
use crate::{BuildError, BuildErrorKind};

/// What `export_wgsl!` calls. `names` are those of the functions, as it was given them.
#[track_caller]
pub fn export(names: &str, functions: &[Callee]) -> Result<String, BuildError> {
    let tracer = Tracer::new(names, 1);
    for function in functions {
        tracer.export(function);
    }
    tracer.finish().and_then(print).map_err(|error| error.of(Subject::Export))
}

fn print(module: Module) -> Result<String, BuildError> {
    let (name, location) = (module.name.clone(), module.location);
    // The entry point's name would keep a function from having it.
    let kernel = Kernel::from_module(Module { name: "exported functions".to_owned(), ..module })?;
    let Source::Traced(traced) = &kernel.shared.source else {
        unreachable!("it was made from a module")
    };
    let style = Style { omits_entry_point: true, ..Style::default() };
    let (_, printed) = wgsl::with_stack_for(traced.depth, || traced.print(style));
    match printed.bound_tables.is_empty() {
        true => Ok(printed.source),
        false => Err(BuildError::new(&name, table_needs_buffer(), Some(location))),
    }
}

pub(super) fn table_needs_buffer() -> BuildErrorKind {
    let cause = "a constant array here has more than 2047 elements, an infinity or a NaN, so WGSL cannot write it";
    BuildErrorKind::Unsupported(format!("{cause}; pass it in a buffer"))
}
