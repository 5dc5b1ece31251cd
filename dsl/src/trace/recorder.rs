//! The module under construction: its open blocks, and which values they can see.

use std::any::TypeId;
use std::panic::Location;

use super::bundles::Bundle;
use super::functions::Specialisation;
use super::inlining::Closure;
use super::item::{Item, View};
use super::iterators::Iter;
use super::storing::Stored;
use super::tables::Tables;
use super::targets::OpenTarget;
use crate::{BuildError, BuildErrorKind};
use rustc_hash::{FxHashMap, FxHashSet};
use wgweave_ir::{Block, Folded, Literal, Module, NodeId, Op, ScalarType, Span, Type};

/// How deep the blocks of one function may be, where each `else if` counts too. Every later stage
/// takes stack for each level.
const MAX_DEPTH: usize = 1024;

pub(super) type Recorded<T> = Result<T, BuildErrorKind>;

pub(super) fn unsupported<T>(message: impl Into<String>) -> Recorded<T> {
    Err(BuildErrorKind::Unsupported(message.into()))
}

/// A block that is being recorded.
pub(super) struct Frame {
    pub kind: FrameKind,
    pub block: Block,
    /// How many blocks of its function are around it.
    depth: usize,
    scope: usize,
}

pub(super) enum FrameKind {
    Kernel,
    Function { key: TypeId, result: Type },
    Arm,
    Target(OpenTarget),
}

pub(super) struct Recorder {
    pub id: u32,
    pub module: Module,
    pub location: &'static Location<'static>,
    /// The last of those that was outside the library.
    pub users_location: &'static Location<'static>,
    /// Its functions are for WGSL that someone writes by hand.
    pub is_export: bool,
    pub frames: Vec<Frame>,
    pub items: Vec<Item>,
    pub views: Vec<View>,
    pub bundles: Vec<Bundle>,
    pub closures: Vec<Closure>,
    pub iterators: Vec<Iter>,
    /// What each `RecordKind::Traced` stands for.
    pub stored: Vec<Stored>,
    /// The counters of iterators' loops, which the first pattern to bind them names.
    pub unnamed_counters: FxHashSet<NodeId>,
    /// Closed and waiting for their `if`, each with its value.
    pub arms: Vec<Option<(Frame, Item)>>,
    /// The index of the function that was recorded for each.
    pub specialisations: FxHashMap<Specialisation, usize>,
    pub tables: Tables,
    /// The scope of each node. Scope 0 is the kernel's.
    node_scopes: Vec<usize>,
    scope_is_open: Vec<bool>,
    error: Option<BuildError>,
}

impl Recorder {
    pub fn new(id: u32, name: &str, location: &'static Location<'static>) -> Self {
        let mut recorder = Self {
            id,
            module: Module::new(name, location),
            location,
            users_location: location,
            is_export: false,
            frames: Vec::new(),
            items: Vec::new(),
            views: Vec::new(),
            bundles: Vec::new(),
            closures: Vec::new(),
            iterators: Vec::new(),
            stored: Vec::new(),
            unnamed_counters: FxHashSet::default(),
            arms: Vec::new(),
            specialisations: FxHashMap::default(),
            tables: Tables::default(),
            node_scopes: Vec::new(),
            scope_is_open: Vec::new(),
            error: None,
        };
        recorder.open(FrameKind::Kernel, true);
        recorder
    }

    pub fn note_location(&mut self) {
        const THIS_FILE: &str = "trace/recorder.rs";
        if !self.location.file().starts_with(&file!()[..file!().len() - THIS_FILE.len()]) {
            self.users_location = self.location;
        }
    }

    pub fn fail(&mut self, kind: BuildErrorKind) {
        if self.error.is_none() {
            self.error = Some(BuildError::new(&self.module.name, kind, Some(self.location)));
        }
    }

    pub fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    pub fn finish(&mut self) -> Result<Module, BuildError> {
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        let mut module = std::mem::replace(&mut self.module, Module::new("", self.location));
        module.body = std::mem::take(&mut self.frames[0].block);
        Ok(module)
    }

    pub fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the kernel's frame is never closed")
    }

    pub fn reachable(&self) -> bool {
        self.frames.last().is_some_and(|frame| !frame.block.diverges)
    }

    pub fn open(&mut self, kind: FrameKind, reachable: bool) {
        let block = Block { diverges: !reachable, ..Block::default() };
        let depth = match kind {
            FrameKind::Kernel | FrameKind::Function { .. } => 0,
            FrameKind::Arm | FrameKind::Target(_) => self.frame().depth + 1,
        };
        self.frames.push(Frame { kind, block, depth, scope: self.scope_is_open.len() });
        self.scope_is_open.push(true);
    }

    pub fn close(&mut self) -> Frame {
        let frame = self.frames.pop().expect("every close follows an open");
        self.scope_is_open[frame.scope] = false;
        frame
    }

    /// Records more at the end of a block that was closed.
    pub fn reopen<T>(&mut self, frame: Frame, record: impl FnOnce(&mut Self) -> T) -> (Frame, T) {
        self.scope_is_open[frame.scope] = true;
        self.frames.push(frame);
        let recorded = record(self);
        (self.close(), recorded)
    }

    /// The value of this type whose bits are all zero.
    pub fn zero(&mut self, ty: Type) -> NodeId {
        match ty {
            Type::Scalar(scalar) => self.integer(0, scalar),
            _ => self.leaf(Op::Zero, ty),
        }
    }

    /// Adds a node that is in no block and visible everywhere.
    pub fn leaf(&mut self, op: Op, ty: Type) -> NodeId {
        self.node_scopes.push(0);
        self.module.add(op, ty, Span::Rust(self.location))
    }

    pub fn literal(&mut self, literal: Literal) -> NodeId {
        self.leaf(Op::Constant(literal), literal.ty().into())
    }

    pub fn integer(&mut self, value: i128, ty: ScalarType) -> NodeId {
        self.literal(Literal::from_integer(value, ty))
    }

    pub fn position(&mut self, position: usize) -> NodeId {
        self.literal(Literal::Usize(position as u32))
    }

    /// Makes a node visible until the current block ends.
    pub fn scope_here(&mut self, id: NodeId) {
        self.node_scopes[id.index()] = self.frame().scope;
    }

    /// Adds a node to the end of the current block.
    pub fn push(&mut self, op: Op, ty: Type) -> Recorded<NodeId> {
        if !self.reachable() {
            return Err(BuildErrorKind::OutOfScope);
        }
        Ok(self.push_in(self.frames.len() - 1, op, ty))
    }

    /// As `push`, unless the operation folds to a constant or to one of its operands.
    pub fn compute(&mut self, op: Op, ty: Type) -> Recorded<NodeId> {
        match self.module.fold(&op, &ty) {
            Some(Folded::Constant(literal)) => Ok(self.literal(literal)),
            Some(Folded::Operand(id)) => Ok(id),
            None => self.push(op, ty),
        }
    }

    /// Adds a node to the end of an open block, and so before any that is open inside it.
    pub fn push_in(&mut self, frame: usize, op: Op, ty: Type) -> NodeId {
        let id = self.leaf(op, ty);
        self.node_scopes[id.index()] = self.frames[frame].scope;
        self.frames[frame].block.nodes.push(id);
        id
    }

    /// As `push`, for an operation whose result may be `()`.
    pub fn push_item(&mut self, op: Op, ty: Type) -> Recorded<Item> {
        let is_unit = ty == Type::Unit;
        let id = self.push(op, ty)?;
        Ok(if is_unit { Item::Unit } else { Item::Node(id) })
    }

    /// Adds a statement after which, if `diverges`, nothing is reachable.
    pub fn push_ending(&mut self, op: Op, ty: Type, diverges: bool) -> Recorded<Item> {
        if self.frame().depth >= MAX_DEPTH && op.blocks().next().is_some() {
            return unsupported(format!(
                "blocks and `else if`s are nested more than {MAX_DEPTH} deep here; use a `match`, \
                 or move the inner ones to a `#[function]`"
            ));
        }
        let item = self.push_item(op, ty)?;
        self.frame().block.diverges = diverges;
        Ok(if diverges { Item::Never } else { item })
    }

    /// Moves a block that is sure to run into the current one.
    pub fn splice(&mut self, block: Block) -> Item {
        block.nodes.iter().for_each(|&id| self.scope_here(id));
        let current = &mut self.frame().block;
        current.nodes.extend(block.nodes);
        current.diverges |= block.diverges;
        match block.result {
            _ if block.diverges => Item::Never,
            Some(result) => Item::Node(result),
            None => Item::Unit,
        }
    }

    pub fn visible(&self, id: NodeId) -> Recorded<NodeId> {
        if self.scope_is_open[self.node_scopes[id.index()]] {
            Ok(id)
        } else {
            Err(BuildErrorKind::OutOfScope)
        }
    }

    pub fn ty(&self, id: NodeId) -> Type {
        self.module[id].ty.clone()
    }

    pub fn scalar_type(&self, id: NodeId) -> Recorded<ScalarType> {
        let ty = &self.module[id].ty;
        let advice = || format!("this works on numbers; apply it to each part of the `{ty}`");
        ty.scalar().map_or_else(|| unsupported(advice()), Ok)
    }
}
