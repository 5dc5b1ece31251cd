//! The module under construction: its open blocks, and which values they can see.

use std::any::TypeId;
use std::panic::Location;

use super::Value;
use crate::ir::{Block, Literal, Module, Node, NodeId, Op, Place, Range, ScalarType, Type};
use crate::{BuildError, BuildErrorKind};

#[derive(Clone, Copy, Debug)]
pub(super) enum Item {
    /// From unreachable code or a failed operation, where further errors are ignored.
    Never,
    Unit,
    Node(NodeId),
    /// An index into `Recorder::places`.
    Place(usize),
    /// An integer literal that takes the type of whatever it is combined with.
    Integer(i64),
    /// Workgroup memory that its `let` has yet to name.
    Unnamed(usize),
}

pub(super) type Recorded<T> = Result<T, BuildErrorKind>;

pub(super) fn unsupported<T>(message: impl Into<String>) -> Recorded<T> {
    Err(BuildErrorKind::Unsupported(message.into()))
}

/// A block that is being recorded.
pub(super) struct Frame {
    pub kind: FrameKind,
    pub block: Block,
    scope: usize,
}

pub(super) enum FrameKind {
    Kernel,
    Function { key: TypeId, parameters: Vec<NodeId>, result: Type },
    Arm,
    Condition,
    Loop { range: Option<Range>, has_break: bool },
}

pub(super) struct Recorder {
    pub id: u64,
    pub module: Module,
    pub location: &'static Location<'static>,
    pub frames: Vec<Frame>,
    pub places: Vec<(Place, Type)>,
    /// The Rust function behind each of the module's functions.
    pub function_keys: Vec<TypeId>,
    /// The scope of each node. Scope 0 is the kernel's.
    node_scopes: Vec<usize>,
    scope_is_open: Vec<bool>,
    error: Option<BuildError>,
}

impl Recorder {
    pub fn new(id: u64, name: &str, location: &'static Location<'static>) -> Self {
        let mut recorder = Self {
            id,
            module: empty_module(name, location),
            location,
            frames: Vec::new(),
            places: Vec::new(),
            function_keys: Vec::new(),
            node_scopes: Vec::new(),
            scope_is_open: Vec::new(),
            error: None,
        };
        recorder.open(FrameKind::Kernel, true);
        recorder
    }

    pub fn fail(&mut self, kind: BuildErrorKind) {
        let error = BuildError::new(&self.module.name, kind, Some(self.location));
        self.error.get_or_insert(error);
    }

    pub fn finish(&mut self) -> Result<Module, BuildError> {
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        let mut module = std::mem::replace(&mut self.module, empty_module("", self.location));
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
        self.frames.push(Frame { kind, block, scope: self.scope_is_open.len() });
        self.scope_is_open.push(true);
    }

    pub fn close(&mut self) -> Frame {
        let frame = self.frames.pop().expect("every close follows an open");
        self.scope_is_open[frame.scope] = false;
        frame
    }

    /// Adds a node that is in no block and visible everywhere.
    pub fn leaf(&mut self, op: Op, ty: Type) -> NodeId {
        let id = NodeId(self.module.nodes.len() as u32);
        self.module.nodes.push(Node { op, ty, name: None, location: self.location });
        self.node_scopes.push(0);
        id
    }

    pub fn literal(&mut self, literal: Literal) -> NodeId {
        self.leaf(Op::Constant(literal), literal.ty().into())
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
        let id = self.leaf(op, ty);
        self.scope_here(id);
        self.frame().block.nodes.push(id);
        Ok(id)
    }

    /// As `push`, for an operation whose result may be `()`.
    pub fn push_item(&mut self, op: Op, ty: Type) -> Recorded<Item> {
        let is_unit = ty == Type::Unit;
        let id = self.push(op, ty)?;
        Ok(if is_unit { Item::Unit } else { Item::Node(id) })
    }

    pub fn visible(&self, id: NodeId) -> Recorded<NodeId> {
        if self.scope_is_open[self.node_scopes[id.index()]] {
            Ok(id)
        } else {
            Err(BuildErrorKind::OutOfScope)
        }
    }

    /// What `value` stands for, if it can be used here.
    pub fn item(&self, value: Value) -> Recorded<Item> {
        match value.item {
            _ if value.owner != self.id => Err(BuildErrorKind::OtherKernel),
            Item::Never => Err(BuildErrorKind::OutOfScope),
            Item::Node(id) => self.visible(id).map(Item::Node),
            item => Ok(item),
        }
    }

    /// `value` as an operand; an untyped integer literal becomes a `ty`.
    pub fn operand_of(&mut self, value: Value, ty: &Type) -> Recorded<NodeId> {
        match self.item(value)? {
            Item::Node(id) => Ok(id),
            Item::Integer(value) => match ty.scalar().unwrap_or(ScalarType::I32) {
                ScalarType::Usize if u32::try_from(value).is_err() => {
                    Err(BuildErrorKind::UsizeTooLarge(value as u64))
                }
                ty => Ok(self.literal(Literal::from_integer(value, ty))),
            },
            Item::Place(index) => unsupported(format!(
                "a `{}` cannot be used as a value; use its elements or methods",
                self.places[index].1
            )),
            Item::Unnamed(_) => unsupported(
                "give workgroup memory a name first: `let mut tile = workgroup_memory();`",
            ),
            Item::Unit | Item::Never => unsupported("this needs a value, and `()` is none"),
        }
    }

    pub fn operand(&mut self, value: Value) -> Recorded<NodeId> {
        self.operand_of(value, &ScalarType::I32.into())
    }

    pub fn ty(&self, id: NodeId) -> Type {
        self.module[id].ty.clone()
    }

    pub fn scalar_type(&self, id: NodeId) -> Recorded<ScalarType> {
        let ty = &self.module[id].ty;
        ty.scalar().map_or_else(
            || {
                unsupported(format!(
                    "this works on scalars; apply it to each element of the `{ty}`"
                ))
            },
            Ok,
        )
    }
}

fn empty_module(name: &str, location: &'static Location<'static>) -> Module {
    Module {
        name: name.to_owned(),
        workgroup_size: [1; 3],
        location,
        arguments: Vec::new(),
        shared: Vec::new(),
        functions: Vec::new(),
        body: Block::default(),
        nodes: Vec::new(),
    }
}
