//! From naga's module to the IR, with WGSL's semantics, for the CPU to run.
//!
//! Every call is inlined, so a pointer is always a known place. Vectors are computed one component
//! at a time, and a matrix is an array of columns.
//!
//! - `types`, `globals`: types, constants and variables.
//! - `statements`, `expressions`: the code.
//! - `numbers`, `math`, `bits`, `subgroups`, `textures`: operators and builtins.

mod bits;
mod expressions;
mod globals;
mod math;
mod numbers;
mod statements;
mod subgroups;
mod textures;
mod types;

use std::ops::Range;
use std::panic::Location;

use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{Expression, Handle};
use rustc_hash::FxHashMap;
use wgweave_ir::{
    Block, Edge, Editor, Label, Module, NodeId, Place, Span, TextureFormat, Type, verify,
};

pub use types::storage_format;
pub(crate) use types::{scalar_type, texture_shape};

/// How deep blocks and calls may nest together. Importing takes stack for each level.
pub(crate) const MAX_DEPTH: usize = 256;
/// Calls can nest so that inlining them makes a small shader enormous.
const MAX_NODES: usize = 2 << 20;

/// What a launch says about a texture or a sampler, and WGSL's types do not.
pub(crate) trait Resources {
    fn format(&self, texture: &str) -> Option<TextureFormat>;
    /// What lies beyond a texture, and whether texels are blended.
    fn sampling(&self, sampler: &str) -> (Edge, bool);
}

/// A shader as IR. Each of its arguments is a buffer or a texture.
pub(crate) struct Imported {
    pub module: Module,
    /// For each argument, the variable that it is a part of, and its bytes there. The range of
    /// one whose length the launch decides ends at `usize::MAX`.
    pub parts: Vec<(String, Range<usize>)>,
}

/// What the IR has no form for.
#[derive(Clone, Debug)]
pub struct Unimportable {
    /// A noun phrase.
    pub what: String,
    /// Where the WGSL has it.
    pub span: Span,
}

type Import<T> = Result<T, String>;

/// What an expression of naga's stands for.
#[derive(Clone)]
enum Value {
    Node(NodeId),
    Pointer(Place),
    /// A large constant, or a part of one, which is read only once it is indexed or needed.
    Constant(Place),
    /// A pointer to a struct that ends in an array of any length, with the number of that member.
    Split {
        head: Place,
        tail: Place,
        last: u32,
    },
    Texture(usize),
    Sampler(Edge, bool),
    /// A pointer that is never followed.
    Unused,
}

/// A function that is being inlined.
struct Frame<'s> {
    function: &'s naga::Function,
    info: &'s FunctionInfo,
    arguments: Vec<Value>,
    locals: Vec<Place>,
    values: Vec<Option<Value>>,
    /// The block that a `return` leaves, and the variable that it sets. The entry point has none.
    exit: Option<(Label, Option<Place>)>,
    /// What a `break` leaves, and the jump that a `continue` is.
    targets: (Option<Label>, Option<wgweave_ir::Op>),
}

struct Importer<'s, 'm> {
    source: &'s naga::Module,
    info: &'s ModuleInfo,
    /// The offset at which each line of the text starts.
    lines: Vec<usize>,
    ir: Editor<'m>,
    types: Vec<Option<Type>>,
    globals: FxHashMap<Handle<naga::GlobalVariable>, Value>,
    tables: FxHashMap<Handle<Expression>, Place>,
    parts: Vec<(String, Range<usize>)>,
    frame: Frame<'s>,
    depth: usize,
}

/// `source` has one entry point and no overrides, and was parsed from `text`.
pub(crate) fn import(
    text: &str,
    (source, info): (&naga::Module, &ModuleInfo),
    resources: &dyn Resources,
    location: &'static Location<'static>,
) -> Result<Imported, Unimportable> {
    let entry_point = &source.entry_points[0];
    let mut module = Module {
        workgroup_size: entry_point.workgroup_size,
        is_imported: true,
        ..Module::new(&entry_point.name, location)
    };
    let mut importer = Importer {
        source,
        info,
        lines: [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect(),
        ir: Editor::new(&mut module),
        types: vec![None; source.types.len()],
        globals: FxHashMap::default(),
        tables: FxHashMap::default(),
        parts: Vec::new(),
        frame: Frame::new(&entry_point.function, info.get_entry_point(0), Vec::new()),
        depth: 0,
    };
    let outcome = importer.declare_globals(resources).and_then(|()| importer.entry_point());
    outcome.map_err(|what| Unimportable { what, span: *importer.ir.span() })?;
    let (body, parts) = (importer.ir.close(Block::default()), importer.parts);
    module.body = body;
    verify(&module).map_err(|violation| Unimportable {
        what: format!("code in which {}", violation.rule),
        span: violation.span,
    })?;
    Ok(Imported { module, parts })
}

impl<'s> Frame<'s> {
    fn new(function: &'s naga::Function, info: &'s FunctionInfo, arguments: Vec<Value>) -> Self {
        let (values, locals) = (vec![None; function.expressions.len()], Vec::new());
        Self { function, info, arguments, locals, values, exit: None, targets: (None, None) }
    }
}

impl Importer<'_, '_> {
    /// Gives new nodes this place in the text. Its column counts bytes.
    fn locate(&mut self, span: naga::Span) {
        if let Some(range) = span.to_range() {
            let line = self.lines.partition_point(|&start| start <= range.start);
            let column = (range.start - self.lines[line - 1] + 1) as u32;
            *self.ir.span() = Span::Wgsl { line: line as u32, column };
        }
    }

    /// Imports something one level deeper.
    fn deeper<T>(&mut self, import: impl FnOnce(&mut Self) -> Import<T>) -> Import<T> {
        if self.depth == MAX_DEPTH {
            return Err(format!("blocks and calls that nest more than {MAX_DEPTH} deep"));
        }
        // Each call counts, even that of a function which does nothing.
        self.ir.leaf(wgweave_ir::Op::Zero, Type::Unit);
        self.check_size()?;
        self.depth += 1;
        let imported = import(self);
        self.depth -= 1;
        imported
    }

    fn check_size(&self) -> Import<()> {
        match self.ir.nodes.len() <= MAX_NODES {
            true => Ok(()),
            false => Err(format!("more than {MAX_NODES} operations, with its calls inlined")),
        }
    }
}
