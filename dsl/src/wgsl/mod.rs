//! Prints the IR as WGSL that reads as if written by hand. The same IR gives the same text.
//!
//! - `plan`: which values are written inside the expression that uses them.
//! - `names`: the user's names, made legal and unique.
//! - `declarations`, `statement`, `loops`, `expression`: the text.
//! - `helpers`: WGSL functions for the operations whose builtin differs from Rust's.
//! - `validate`: naga's verdict.

mod declarations;
mod expression;
mod helpers;
mod loops;
mod names;
mod plan;
mod statement;
mod validate;

use std::collections::BTreeMap;
use std::panic::Location;

use helpers::Helpers;
use names::Names;
use plan::Plan;
pub(crate) use validate::validate;

use crate::ir::{Builtin, Module};

/// A kernel as WGSL, and what a launch needs to know about that text.
pub(crate) struct Printed {
    pub source: String,
    /// The members of the parameter struct, four bytes each.
    pub words: Vec<Word>,
    /// The Rust code behind each of the last lines of `source`.
    locations: Vec<&'static Location<'static>>,
}

/// A member of the parameter struct, by argument index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Word {
    Parameter(usize),
    Length(usize),
}

impl Printed {
    /// The Rust code behind a line, counted from 1.
    pub fn location_of(&self, line: usize) -> Option<&'static Location<'static>> {
        let preamble = self.source.lines().count() - self.locations.len();
        self.locations.get(line.checked_sub(preamble + 1)?).copied()
    }
}

/// How a kernel learns the lengths of its buffers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lengths {
    /// By `arrayLength` where that is exact, which spares many kernels the cost of immediates. It
    /// is not for `f16`, since a binding is whole words.
    Measured,
    /// As parameters. An empty tensor needs this, since a binding is never empty.
    Passed,
}

pub(crate) fn print(module: &Module, lengths: Lengths) -> Printed {
    Printer::new(module, lengths).module()
}

struct Printer<'m> {
    module: &'m Module,
    plan: Plan,
    globals: Globals,
    /// The names in scope in the function being printed.
    names: Names,
    /// The WGSL name of each node that has been declared.
    locals: Vec<String>,
    helpers: Helpers,
    /// The functions printed so far.
    text: String,
    indent: usize,
    location: &'static Location<'static>,
    locations: Vec<&'static Location<'static>>,
}

/// The WGSL names of what is declared outside function bodies.
struct Globals {
    entry_point: String,
    /// By argument index; empty for a parameter.
    buffers: Vec<String>,
    shared: Vec<String>,
    functions: Vec<String>,
    builtins: BTreeMap<Builtin, String>,
    params: String,
    params_type: String,
    words: BTreeMap<Word, String>,
}

impl Printer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend(std::iter::repeat_n("    ", self.indent));
        self.text.push_str(line.as_ref());
        self.text.push('\n');
        self.locations.push(self.location);
    }

    /// Prints `inner` one level deeper, in a scope of its own.
    fn indented(&mut self, inner: impl FnOnce(&mut Self)) {
        let (scope, location) = (self.names.mark(), self.location);
        self.indent += 1;
        inner(self);
        self.indent -= 1;
        self.location = location;
        self.names.release(scope);
    }

    /// Prints `header { inner }`.
    fn braced(&mut self, header: impl AsRef<str>, inner: impl FnOnce(&mut Self)) {
        self.line(format!("{} {{", header.as_ref()));
        self.indented(inner);
        self.line("}");
    }
}
