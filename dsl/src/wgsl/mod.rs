//! Prints the IR as WGSL that reads as if written by hand. The same IR gives the same text.
//!
//! - `plan`: which values are written inside the expression that uses them.
//! - `names`, `globals`, `types`: the user's names, made legal and unique.
//! - `declarations`, `statement`, `loops`, `jumps`: the text of a module, down to its statements.
//! - `expression`, `literal`, `atomics`, `messages`, `code`: the text of expressions.
//! - `helpers`: WGSL functions for the operations whose builtin differs from Rust's.
//! - `validate`: naga's verdict.

mod atomics;
mod code;
mod declarations;
mod expression;
mod globals;
mod helpers;
mod jumps;
mod literal;
mod loops;
mod messages;
mod names;
mod plan;
mod statement;
mod types;
mod validate;

use std::collections::BTreeSet;
use std::panic::Location;

use globals::Globals;
use helpers::Helpers;
use names::Names;
use plan::Plan;
use types::Types;
pub(crate) use validate::validate;

use crate::ir::{Edge, Module, Type};

/// A kernel as WGSL, and what a launch needs to know about that text.
pub(crate) struct Printed {
    pub source: String,
    /// The members of the parameter struct, four bytes each.
    pub words: Vec<Word>,
    pub samplers: Vec<Edge>,
    /// [`Variant::adds_floats`] would change the text.
    pub could_add_floats: bool,
    /// The Rust code behind each of the last lines of `source`.
    locations: Vec<&'static Location<'static>>,
}

/// A member of the parameter struct, by argument index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Word {
    /// The argument, and which of its words.
    Parameter(usize, usize),
    Length(usize),
}

impl Printed {
    /// The Rust code behind a line, counted from 1.
    pub fn location_of(&self, line: usize) -> Option<&'static Location<'static>> {
        let preamble = self.source.lines().count() - self.locations.len();
        self.locations.get(line.checked_sub(preamble + 1)?).copied()
    }
}

/// The ways in which a launch may need a kernel to differ from the text that users read.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Variant {
    /// Lengths are parameters. An empty tensor needs this, since a binding is never empty.
    /// Otherwise they come from `arrayLength`, which spares many kernels the cost of immediates.
    pub passes_lengths: bool,
    /// The device adds floats atomically itself, which is faster than a loop.
    pub adds_floats: bool,
}

pub(crate) fn print(module: &Module, variant: Variant) -> Printed {
    Printer::new(module, variant).module()
}

struct Printer<'m> {
    module: &'m Module,
    plan: Plan,
    globals: Globals,
    types: Types,
    /// By argument index: the buffer is declared with `atomic<f32>`.
    native_floats: Vec<bool>,
    far_jumps: BTreeSet<jumps::Jump>,
    loops: Vec<jumps::OpenLoop>,
    /// What the function being printed gives.
    result: &'m Type,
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
