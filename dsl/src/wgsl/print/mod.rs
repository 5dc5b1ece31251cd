//! Prints the IR as WGSL that reads as if written by hand. The same IR gives the same text.
//!
//! - `plan`: which values are written inside the expression that uses them.
//! - `names`, `globals`, `types`: the user's names, made legal and unique.
//! - `declarations`, `statement`, `loops`, `jumps`: the text of a module, down to its statements.
//! - `stages`: the entry points of a render pipeline.
//! - `tables`: large constants, as WGSL's own or in a buffer.
//! - `expression`, `literal`, `atomics`, `messages`, `code`: the text of expressions.
//! - `helpers`: WGSL functions for the operations whose builtin differs from Rust's.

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
mod stages;
mod statement;
mod tables;
mod types;

use std::collections::BTreeSet;

use globals::Globals;
use helpers::Helpers;
use names::Names;
use plan::Plan;
use types::Types;

use wgweave_ir::{Edge, Module, Span, Type};

/// WGSL allows this many levels of braces, of which a function's own are the first.
pub(crate) const MAX_BRACES: usize = 127;

/// A kernel as WGSL, and what a launch needs to know about that text.
pub(crate) struct Printed {
    pub source: String,
    /// How many words the parameter struct has. The last of them are the lengths of `measured`.
    pub words: usize,
    /// The buffers whose lengths are parameters, by argument index.
    pub measured: Vec<usize>,
    /// The tables that are the fields of one buffer, which is bound after the messages.
    pub bound_tables: Vec<usize>,
    pub samplers: Vec<Edge>,
    /// The first code that lies deeper than [`MAX_BRACES`].
    pub too_deep: Option<Span>,
    /// The code behind each of the last lines of `source`.
    spans: Vec<Span>,
}

/// A member of the parameter struct, by argument index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Word {
    /// The argument, and which of its words.
    Parameter(usize, usize),
    Length(usize),
}

impl Printed {
    /// The code behind a line, counted from 1.
    pub fn span_of(&self, line: usize) -> Option<Span> {
        let preamble = self.source.lines().count() - self.spans.len();
        self.spans.get(line.checked_sub(preamble + 1)?).copied()
    }
}

/// How the text that runs may differ from the text that users read.
#[derive(Clone, Copy, Default)]
pub(crate) struct Style {
    /// It is the text that runs.
    pub is_for_device: bool,
    /// Lengths are parameters. An empty tensor needs this, since a binding is never empty.
    /// Otherwise they come from `arrayLength`, which spares many kernels the cost of immediates.
    pub passes_lengths: bool,
    /// The device adds floats atomically itself, which is faster than a loop.
    pub adds_floats: bool,
    /// Every table is in a buffer, and not just those that WGSL cannot write out.
    pub binds_tables: bool,
    /// The loops that retry an atomic operation count their attempts.
    pub bounds_retries: bool,
    /// No work moves to where it is slower: past a write, into its guard, or into a loop's test.
    pub keeps_schedule: bool,
    /// No builtin is trusted with a NaN or an infinity, and no constant with the sign of a zero.
    pub guards_builtins: bool,
    /// The parameters are a uniform, which is bound last. Those of a renderer's stage always are.
    pub avoids_immediates: bool,
    /// Only its functions are wanted.
    pub omits_entry_point: bool,
}

/// `module` must have been legalised for the same style.
pub(crate) fn print(module: &Module, style: Style) -> Printed {
    Printer::new(module, style).module()
}

struct Printer<'m> {
    module: &'m Module,
    style: Style,
    is_cooperative: bool,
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
    span: Span,
    spans: Vec<Span>,
    too_deep: Option<Span>,
}

impl Printer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend(std::iter::repeat_n("    ", self.indent));
        self.text.push_str(line.as_ref());
        self.text.push('\n');
        self.spans.push(self.span);
    }

    /// Prints `inner` one level deeper, in a scope of its own.
    fn indented(&mut self, inner: impl FnOnce(&mut Self)) {
        let (scope, span) = (self.names.mark(), self.span);
        self.indent += 1;
        if self.indent > MAX_BRACES {
            self.too_deep.get_or_insert(span);
        }
        inner(self);
        self.indent -= 1;
        self.span = span;
        self.names.release(scope);
    }

    /// Prints `header { inner }`.
    fn braced(&mut self, header: impl AsRef<str>, inner: impl FnOnce(&mut Self)) {
        self.line([header.as_ref(), " {"].concat());
        self.indented(inner);
        self.line("}");
    }
}
