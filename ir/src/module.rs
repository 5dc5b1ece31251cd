//! A kernel, its functions, and the nodes that they are made of.

use std::ops::{Index, IndexMut};
use std::panic::Location;
use std::sync::Arc;

use crate::messages::MessageSite;
use crate::{Block, Graphics, Label, Literal, NodeId, Op, Place, Root, Span, Type};

/// What the user calls something. Passes copy names often, so clones are cheap.
pub type Name = Arc<str>;

/// A whole kernel.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Module {
    pub name: String,
    pub workgroup_size: [u32; 3],
    /// The Rust code that made it.
    pub location: &'static Location<'static>,
    /// Float functions may be the hardware's own, without Rust's edge cases.
    pub fast_math: bool,
    /// It was imported from WGSL, so 3-vectors are padded in buffers too, and workgroup memory
    /// may be read before it is written.
    pub is_imported: bool,
    /// Reverse mode has written it. It uses the result of no float add, and those may be regrouped.
    pub is_backward: bool,
    /// `None` for a kernel.
    pub graphics: Option<Graphics>,
    /// Buffers, textures and parameters, in the order declared.
    pub arguments: Vec<Argument>,
    pub shared: Vec<Shared>,
    pub tables: Vec<Table>,
    /// Callees come before their callers.
    pub functions: Vec<Function>,
    pub body: Block,
    /// An edit leaves the nodes that it removed here, until `remove_dead_code` has run.
    pub nodes: Vec<Node>,
    /// The name of each [`Label`], which may be empty.
    pub labels: Vec<Name>,
    pub messages: Vec<MessageSite>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Argument {
    pub name: String,
    /// As the user declared it: a slice, a texture, or the value of a parameter.
    pub ty: Type,
    pub writable: bool,
    /// How many axes its tensor must have, if the kernel sees them.
    pub rank: Option<usize>,
    /// `pack_buffers` has made it a buffer of words. Its length still counts the user's elements.
    pub is_packed: bool,
    /// The user declared one value, which is the only element of this buffer.
    pub is_single: bool,
    /// It is a storage texture that the kernel loads from.
    pub is_read: bool,
}

/// A variable in workgroup memory.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Shared {
    pub name: String,
    pub ty: Type,
}

/// A large constant, which is kept once and read as memory.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Table {
    pub name: String,
    pub ty: Type,
    /// Its scalars, in the order in which they are declared.
    pub scalars: Arc<[Literal]>,
}

/// A helper, for one set of generic arguments and of buffers.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Function {
    pub name: String,
    /// Each is an [`Op::Bound`] or an [`Op::Pointer`].
    pub parameters: Vec<NodeId>,
    pub result: Type,
    pub body: Block,
    pub derivative: Derivative,
}

/// What stands for the derivative of a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Derivative {
    OfBody,
    /// What it gives and what it writes count as constants.
    Stopped,
    Given(Rule),
}

/// Records a module whose last function takes the arguments and the gradient of the result, and gives
/// those of the arguments. A kernel that is not differentiated never calls it.
#[derive(Clone, Copy)]
pub struct Rule(pub fn() -> Result<Module, String>);

/// A rule changes nothing in the code that its kernel runs.
impl PartialEq for Rule {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Rule {}

impl std::hash::Hash for Rule {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    /// What to call the value or variable.
    pub name: Option<Name>,
    /// The user gave it that name with a `let`, so it is printed as one.
    pub is_declared: bool,
    /// The value of a scalar, if it is the same in every launch.
    pub known: Option<Literal>,
    pub span: Span,
}

impl Index<NodeId> for Module {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

impl IndexMut<NodeId> for Module {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.index()]
    }
}

impl Module {
    /// A kernel that does nothing.
    pub fn new(name: &str, location: &'static Location<'static>) -> Self {
        Self {
            name: name.to_owned(),
            workgroup_size: [1; 3],
            location,
            fast_math: false,
            is_backward: false,
            is_imported: false,
            graphics: None,
            arguments: Vec::new(),
            shared: Vec::new(),
            tables: Vec::new(),
            functions: Vec::new(),
            body: Block::default(),
            nodes: Vec::new(),
            labels: Vec::new(),
            messages: Vec::new(),
        }
    }

    /// Adds a node that is in no block yet.
    pub fn add(&mut self, op: Op, ty: Type, span: Span) -> NodeId {
        let known = self.known_value(&op, &ty);
        self.nodes.push(Node { op, ty, name: None, is_declared: false, known, span });
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub fn add_label(&mut self, name: &str) -> Label {
        self.labels.push(name.into());
        Label(self.labels.len() - 1)
    }

    /// Those of the functions, then the kernel's own.
    pub fn bodies(&self) -> impl Iterator<Item = &Block> {
        self.functions.iter().map(|function| &function.body).chain([&self.body])
    }

    /// Visits each node of a block, and after it the nodes that it holds.
    pub fn walk(&self, block: &Block, visit: &mut impl FnMut(NodeId, &Op)) {
        for &id in &block.nodes {
            visit(id, &self[id].op);
            self[id].op.blocks().for_each(|inner| self.walk(inner, visit));
        }
    }

    /// Whether a node of the block passes the test, at any depth.
    pub fn any_in(&self, block: &Block, test: &impl Fn(&Op) -> bool) -> bool {
        let mut ops = block.nodes.iter().map(|&id| &self[id].op);
        ops.any(|op| test(op) || op.blocks().any(|inner| self.any_in(inner, test)))
    }

    /// Whether a node of any body passes the test.
    pub fn any(&self, test: impl Fn(&Op) -> bool) -> bool {
        self.bodies().any(|body| self.any_in(body, &test))
    }

    /// Its invocations wait for each other, so none can stop alone.
    pub fn is_cooperative(&self) -> bool {
        self.any(Op::is_collective)
    }

    pub fn constant(&self, id: NodeId) -> Option<Literal> {
        if let Op::Constant(literal) = self[id].op { Some(literal) } else { None }
    }

    /// It is made of constants alone.
    pub fn is_constant(&self, id: NodeId) -> bool {
        match &self[id].op {
            Op::Constant(_) | Op::Zero => true,
            Op::Repeat(part) => self.is_constant(*part),
            Op::Compose(parts) => parts.iter().all(|&part| self.is_constant(part)),
            _ => false,
        }
    }

    pub fn known_integer(&self, id: NodeId) -> Option<i128> {
        self[id].known?.integer()
    }

    /// Either sign of it.
    pub fn known_float_zero(&self, id: NodeId) -> Option<Literal> {
        self[id].known.filter(|known| known.float() == Some(0.0))
    }

    /// A value of all zeros, or a float that is known to be one.
    pub(crate) fn is_zero(&self, id: NodeId) -> bool {
        self[id].op == Op::Zero || self.known_float_zero(id).is_some()
    }

    /// The values of these integers, if all are known.
    pub(crate) fn known_integers(&self, ids: &[NodeId]) -> Option<Vec<i128>> {
        ids.iter().map(|&id| self.known_integer(id)).collect()
    }

    pub fn known_bool(&self, id: NodeId) -> Option<bool> {
        self[id].known.map(|literal| literal == Literal::Bool(true))
    }

    /// The type that the root is declared with.
    pub fn root_type(&self, root: Root) -> Type {
        match root {
            Root::Variable(id) => self[id].ty.clone(),
            Root::Buffer(index) => match &self.arguments[index].ty {
                Type::Slice(element) if !self.is_imported => {
                    Type::Slice(Arc::new(element.as_buffer_element()))
                }
                other => other.clone(),
            },
            Root::Shared(index) => self.shared[index].ty.clone(),
            Root::Table(index) => self.tables[index].ty.clone(),
        }
    }

    /// What the user calls it.
    pub fn root_name(&self, root: Root) -> &str {
        match root {
            Root::Variable(id) => self.name_of(id),
            Root::Buffer(index) => &self.arguments[index].name,
            Root::Shared(index) => &self.shared[index].name,
            Root::Table(index) => &self.tables[index].name,
        }
    }

    /// Nothing changes it while the kernel runs.
    pub fn is_read_only(&self, root: Root) -> bool {
        match root {
            Root::Buffer(index) => !self.arguments[index].writable,
            Root::Table(_) => true,
            Root::Variable(_) | Root::Shared(_) => false,
        }
    }

    /// The variable, if the root is one that its function declares.
    pub fn own_variable(&self, root: Root) -> Option<NodeId> {
        let Root::Variable(id) = root else { return None };
        matches!(self[id].op, Op::Variable(_)).then_some(id)
    }

    pub fn name_of(&self, id: NodeId) -> &str {
        self[id].name.as_deref().unwrap_or("(unnamed)")
    }

    /// The type of the part of a `ty` that `index` selects.
    pub fn part_type(&self, ty: &Type, index: NodeId) -> Option<Type> {
        ty.part(self.known_integer(index).unwrap_or(0) as usize)
    }

    pub fn place_type(&self, place: &Place) -> Option<Type> {
        let root = self.root_type(place.root);
        place.indices.iter().try_fold(root, |ty, &index| self.part_type(&ty, index))
    }

    /// Looks through copies, and casts that change no bits.
    pub fn origin(&self, mut id: NodeId) -> NodeId {
        loop {
            match (&self[id].op, self.through_free_cast(id)) {
                (&Op::Copy(inner), _) | (_, Some(inner)) => id = inner,
                _ => return id,
            }
        }
    }

    /// The operand of a cast that changes no bits, such as `u32` to `usize`.
    pub fn through_free_cast(&self, id: NodeId) -> Option<NodeId> {
        let Op::Cast(operand) = self[id].op else { return None };
        let (from, to) = (self[operand].ty.scalar()?, self[id].ty.scalar()?);
        (from.sized() == to.sized()).then_some(operand)
    }
}
