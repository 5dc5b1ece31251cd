//! The typed, structured form of a kernel, as plain data.
//!
//! A [`Block`] lists nodes in the order in which Rust would evaluate them, and each node is
//! evaluated once, at its position. Leaves (see [`Op::is_leaf`]) are in no block, and usable
//! anywhere in their function.
//!
//! - `op`, `operators`, `method`: what a node does.
//! - `scalar`, `types`, `storage`: types, and their layout in a buffer.
//! - `literal`: constants, and arithmetic on them.
//! - `bounds`: which writes are in range, and which buffers a kernel overwrites.

#![allow(missing_docs)]

pub(crate) mod bounds;
mod literal;
mod method;
mod op;
mod operators;
mod scalar;
mod storage;
mod types;

use std::ops::Index;
use std::panic::Location;
use std::sync::Arc;

pub use literal::Literal;
pub use method::Method;
pub use op::{Demand, Label, Op, Place, Range, Root};
pub use operators::{AtomicOp, Barrier, Builtin, SubgroupOp, TextureOp};
pub use operators::{BinaryOp, Edge, UnaryOp};
pub use scalar::ScalarType;
pub use types::{AXES, CooperativeType, Record, RecordKind, TUPLE_FIELDS};
pub use types::{TextureFormat, TextureType, Type};

/// A whole kernel.
pub struct Module {
    pub name: String,
    pub workgroup_size: [u32; 3],
    pub location: &'static Location<'static>,
    /// Buffers, textures and parameters, in the order declared.
    pub arguments: Vec<Argument>,
    pub shared: Vec<Shared>,
    /// Callees come before their callers.
    pub functions: Vec<Function>,
    pub body: Block,
    pub nodes: Vec<Node>,
    /// The name of each [`Label`].
    pub labels: Vec<String>,
    pub sites: Vec<Site>,
}

pub struct Argument {
    pub name: String,
    /// As the user declared it: a slice, a texture, or the value of a parameter.
    pub ty: Type,
    pub writable: bool,
}

/// A variable in workgroup memory.
pub struct Shared {
    pub name: String,
    pub ty: Type,
}

/// A helper, for one set of generic arguments and of buffers.
pub struct Function {
    pub name: String,
    /// Each is an [`Op::Bound`] or an [`Op::Pointer`].
    pub parameters: Vec<NodeId>,
    pub result: Type,
    pub body: Block,
}

/// Makes a message's text from the bits of its scalars. `None` if they are no valid values.
pub type Formatter = Arc<dyn Fn(&mut dyn FnMut() -> u64) -> Option<String> + Send + Sync>;

/// A `println!`, or something that can fail.
#[derive(Clone)]
pub struct Site {
    pub location: &'static Location<'static>,
    pub is_failure: bool,
    pub scalars: Vec<ScalarType>,
    pub format: Formatter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    /// What to call the value or variable.
    pub name: Option<String>,
    /// The user gave it that name with a `let`, so it is printed as one.
    pub is_declared: bool,
    /// The value of a scalar, if it is the same in every launch.
    pub known: Option<Literal>,
    pub location: &'static Location<'static>,
}

#[derive(Debug, Default)]
pub struct Block {
    pub nodes: Vec<NodeId>,
    /// The value of an `if` arm or a loop condition.
    pub result: Option<NodeId>,
    /// Control never reaches the end.
    pub diverges: bool,
}

impl Index<NodeId> for Module {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Module {
    /// Those of the functions, then the kernel's own.
    pub fn bodies(&self) -> impl Iterator<Item = &Block> {
        self.functions.iter().map(|function| &function.body).chain([&self.body])
    }

    /// Its invocations wait for each other, so none can stop alone.
    pub fn is_cooperative(&self) -> bool {
        self.nodes.iter().any(|node| node.op.is_collective())
    }

    pub fn constant(&self, id: NodeId) -> Option<Literal> {
        match self[id].op {
            Op::Constant(literal) => Some(literal),
            _ => None,
        }
    }

    /// WGSL would evaluate it early, and reject a NaN, an infinity or an overflow made from it.
    pub fn is_constant_expression(&self, id: NodeId) -> bool {
        match &self[id].op {
            _ if self[id].is_declared => false,
            Op::Constant(_) | Op::Zero => true,
            Op::Repeat(part) => self.is_constant_expression(*part),
            Op::Compose(parts) => parts.iter().all(|&part| self.is_constant_expression(part)),
            _ => false,
        }
    }

    /// The type that the root is declared with.
    pub fn root_type(&self, root: Root) -> Type {
        match root {
            Root::Variable(id) => self[id].ty.clone(),
            Root::Buffer(index) => match &self.arguments[index].ty {
                Type::Slice(element) => Type::Slice(Arc::new(element.as_buffer_element())),
                texture => texture.clone(),
            },
            Root::Shared(index) => self.shared[index].ty.clone(),
        }
    }

    /// What the user calls it.
    pub fn root_name(&self, root: Root) -> &str {
        match root {
            Root::Variable(id) => self.name_of(id),
            Root::Buffer(index) => &self.arguments[index].name,
            Root::Shared(index) => &self.shared[index].name,
        }
    }

    pub fn name_of(&self, id: NodeId) -> &str {
        self[id].name.as_deref().unwrap_or("(unnamed)")
    }

    /// The type of the part of a `ty` that `index` selects.
    pub fn part_type(&self, ty: &Type, index: NodeId) -> Option<Type> {
        ty.part(self.known_integer(index).unwrap_or(0) as usize)
    }

    /// Looks through copies, and casts between `u32` and `usize`.
    pub fn origin(&self, mut id: NodeId) -> NodeId {
        loop {
            match (&self[id].op, self.through_free_cast(id)) {
                (&Op::Copy(inner), _) | (_, Some(inner)) => id = inner,
                _ => return id,
            }
        }
    }

    pub fn known_integer(&self, id: NodeId) -> Option<i128> {
        self[id].known?.integer()
    }

    /// The operand of a cast that changes no bits, such as `u32` to `usize`.
    pub fn through_free_cast(&self, id: NodeId) -> Option<NodeId> {
        let Op::Cast(operand) = self[id].op else { return None };
        let (from, to) = (self[operand].ty.scalar()?, self[id].ty.scalar()?);
        (from.wgsl() == to.wgsl()).then_some(operand)
    }
}
