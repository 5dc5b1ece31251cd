//! Changes a module in place, one block at a time.
//!
//! A pass is shown each node of a block in order, with its operands already replaced. It keeps the
//! node, replaces it or drops it, and may add others first. What follows a jump is dropped.

use std::mem::{replace, take};
use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;

use crate::{
    BinaryOp, Block, Folded, Intrinsic, Label, Literal, Method, Module, NodeId, Op, Place, Range,
    Root, ScalarType, Span, Type, UnaryOp,
};

/// A module, and the block of it that is being written.
pub struct Editor<'m> {
    module: &'m mut Module,
    written: Block,
    /// The nodes of the block that the pass has yet to see, last first.
    pending: Vec<NodeId>,
    replacements: Vec<Option<NodeId>>,
    /// That of the node being shown, which new nodes take.
    span: Span,
}

/// A pass that decides for itself when to enter the blocks of a node.
pub(crate) trait Rewrite<'m>: Sized {
    fn editor(&mut self) -> &mut Editor<'m>;

    /// Is shown one node.
    fn node(&mut self, id: NodeId);

    /// Is called after the last node of each block.
    fn end_block(&mut self) {}

    fn block(&mut self, mut block: Block) -> Block {
        let editor = self.editor();
        let fresh = Block { nodes: Vec::with_capacity(block.nodes.len()), ..Block::default() };
        block.nodes.reverse();
        let outer =
            (replace(&mut editor.written, fresh), replace(&mut editor.pending, block.nodes));
        while let Some(id) = self.editor().next() {
            self.node(id);
        }
        self.end_block();
        let editor = self.editor();
        editor.pending = outer.1;
        let mut written = replace(&mut editor.written, outer.0);
        written.diverges |= block.diverges;
        written.result = block.result.filter(|_| !written.diverges).map(|id| editor.current(id));
        written
    }

    /// Rewrites the first or the second block of a node.
    fn block_of(&mut self, id: NodeId, position: usize) {
        let editor = self.editor();
        let (span, block) = (editor.span, editor[id].op.blocks_mut().nth(position).map(take));
        if let Some(block) = block {
            let block = self.block(block);
            let editor = self.editor();
            *editor[id].op.blocks_mut().nth(position).expect("it was taken from there") = block;
            editor.span = span;
        }
    }

    fn blocks_of(&mut self, id: NodeId) {
        (0..self.editor()[id].op.blocks().count()).for_each(|position| self.block_of(id, position));
    }

    /// Rewrites each function, and then the kernel's body.
    fn run(&mut self) {
        for index in 0..self.editor().functions.len() {
            let body = take(&mut self.editor().functions[index].body);
            self.editor().functions[index].body = self.block(body);
        }
        let body = take(&mut self.editor().body);
        self.editor().body = self.block(body);
    }
}

/// Shows `pass` every node, each after the nodes that it holds.
pub fn edit(module: &mut Module, pass: impl FnMut(&mut Editor<'_>, NodeId)) {
    struct InsideOut<'m, F>(Editor<'m>, F);

    impl<'m, F: FnMut(&mut Editor<'_>, NodeId)> Rewrite<'m> for InsideOut<'m, F> {
        fn editor(&mut self) -> &mut Editor<'m> {
            &mut self.0
        }

        fn node(&mut self, id: NodeId) {
            self.blocks_of(id);
            (self.1)(&mut self.0, id);
        }
    }

    InsideOut(Editor::new(module), pass).run();
}

/// What the nodes and labels of some code stand for in one copy of it.
#[derive(Default)]
pub(crate) struct Substitution {
    pub nodes: FxHashMap<NodeId, NodeId>,
    labels: FxHashMap<Label, Label>,
}

impl Substitution {
    pub fn of(&self, id: NodeId) -> NodeId {
        self.nodes.get(&id).copied().unwrap_or(id)
    }
}

impl Deref for Editor<'_> {
    type Target = Module;

    fn deref(&self) -> &Module {
        self.module
    }
}

impl DerefMut for Editor<'_> {
    fn deref_mut(&mut self) -> &mut Module {
        self.module
    }
}

/// Keeping, replacing and copying the nodes that exist.
impl<'m> Editor<'m> {
    pub fn new(module: &'m mut Module) -> Self {
        let (replacements, span) = (vec![None; module.nodes.len()], Span::Rust(module.location));
        Self { module, written: Block::default(), pending: Vec::new(), replacements, span }
    }

    fn next(&mut self) -> Option<NodeId> {
        let id = self.pending.pop().filter(|_| !self.written.diverges)?;
        let (node, replacements) = (&mut self.module[id], &self.replacements);
        node.op
            .replace_operands(|it| replacements.get(it.index()).copied().flatten().unwrap_or(it));
        self.span = node.span;
        Some(id)
    }

    /// What stands for a value now.
    pub(crate) fn current(&self, id: NodeId) -> NodeId {
        self.replacements.get(id.index()).copied().flatten().unwrap_or(id)
    }

    /// The nodes of the block so far.
    pub(crate) fn written(&self) -> &[NodeId] {
        &self.written.nodes
    }

    /// Nothing that is added to the block could run.
    pub fn has_diverged(&self) -> bool {
        self.written.diverges
    }

    /// Adds a node to the end of the block.
    pub fn keep(&mut self, id: NodeId) {
        // A `while` whose condition always jumps has no value to test, and no body that can run.
        if let Op::While { label, condition, .. } = &mut self.module[id].op
            && condition.diverges
        {
            self.module[id].op = Op::Loop { label: *label, body: take(condition) };
        }
        let op = &self.module[id].op;
        self.written.diverges |= op.is_jump()
            || matches!(op, Op::If { .. } | Op::Block { label: None, .. })
                && op.blocks().all(|block| block.diverges);
        self.written.nodes.push(id);
    }

    /// Keeps a node, with another operation.
    pub fn keep_as(&mut self, id: NodeId, op: Op) {
        self.module[id].op = op;
        self.keep(id);
    }

    /// Later nodes use `by` in place of `id`.
    pub(crate) fn replace(&mut self, id: NodeId, by: NodeId) {
        if self.replacements.len() <= id.index() {
            self.replacements.resize(self.module.nodes.len(), None);
        }
        self.replacements[id.index()] = Some(by);
        if self[by].name.is_none() && !self[by].op.is_leaf() {
            self[by].name = self[id].name.clone();
        }
    }

    /// As `replace`, except that a `let` of the user's stays.
    pub fn redefine(&mut self, id: NodeId, value: NodeId) {
        if self[id].is_declared {
            self.keep_as(id, Op::Copy(value))
        } else {
            self.replace(id, value)
        }
    }

    /// Has the pass see these nodes next.
    pub(crate) fn revisit(&mut self, nodes: &[NodeId]) {
        self.pending.extend(nodes.iter().rev());
    }

    /// Takes an operation out of its node, which is then in no block.
    pub(crate) fn take_op(&mut self, id: NodeId) -> Op {
        replace(&mut self[id].op, Op::Zero)
    }

    /// A copy of a node and of all that it holds, which is in no block yet.
    pub(crate) fn duplicate(&mut self, id: NodeId, substitution: &mut Substitution) -> NodeId {
        let mut node = self[id].clone();
        node.op.replace_operands(|operand| match self[operand].op {
            Op::Address(variable) => {
                let ty = self[operand].ty.clone();
                self.leaf(Op::Address(substitution.of(variable)), ty)
            }
            _ => substitution.of(operand),
        });
        if let Some(Place { root: Root::Variable(variable), .. }) = node.op.place_mut() {
            *variable = substitution.of(*variable);
        }
        if let Some(label) = node.op.label() {
            let name = self.labels[label.0].clone();
            substitution.labels.insert(label, Label(self.labels.len()));
            self.labels.push(name);
        }
        if let Some(label) = node.op.label_mut() {
            *label = substitution.labels.get(label).copied().unwrap_or(*label);
        }
        if let Op::For { range, .. } = &mut node.op {
            range.counter = self.duplicate(range.counter, substitution);
        }
        node.op.blocks_mut().for_each(|block| *block = self.duplicate_block(block, substitution));
        node.known = node.known.or_else(|| self.known_value(&node.op, &node.ty));
        let copy = NodeId(self.nodes.len() as u32);
        self.nodes.push(node);
        substitution.nodes.insert(id, copy);
        copy
    }

    pub(crate) fn duplicate_block(
        &mut self,
        block: &Block,
        substitution: &mut Substitution,
    ) -> Block {
        let nodes = block.nodes.iter().map(|&id| self.duplicate(id, substitution)).collect();
        Block {
            nodes,
            result: block.result.map(|id| substitution.of(id)),
            diverges: block.diverges,
        }
    }
}

/// Making new nodes.
impl Editor<'_> {
    /// A node that is in no block.
    pub fn leaf(&mut self, op: Op, ty: Type) -> NodeId {
        self.module.add(op, ty, self.span)
    }

    /// Adds a node to the end of the block, unless it folds to a value that exists.
    pub fn push(&mut self, op: Op, ty: Type) -> NodeId {
        self.folded(&op, &ty).unwrap_or_else(|| {
            let id = self.leaf(op, ty);
            self.keep(id);
            id
        })
    }

    /// The value of an operation that needs no node.
    pub fn folded(&mut self, op: &Op, ty: &Type) -> Option<NodeId> {
        Some(match self.fold(op, ty)? {
            Folded::Constant(literal) => self.literal(literal),
            Folded::Operand(id) => id,
        })
    }

    /// The nodes that `write` adds, as a block of their own.
    pub fn nested(&mut self, write: impl FnOnce(&mut Self) -> Option<NodeId>) -> Block {
        let outer = self.open();
        let result = write(self);
        Block { result, ..self.close(outer) }
    }

    /// Starts a block, and gives the one that was being written.
    pub fn open(&mut self) -> Block {
        take(&mut self.written)
    }

    /// Gives the block that was being written, and goes on with `outer`.
    pub fn close(&mut self, outer: Block) -> Block {
        replace(&mut self.written, outer)
    }

    /// Where new nodes come from.
    pub fn span(&mut self) -> &mut Span {
        &mut self.span
    }

    pub fn literal(&mut self, literal: Literal) -> NodeId {
        self.leaf(Op::Constant(literal), literal.ty().into())
    }

    pub fn integer(&mut self, value: i128, ty: ScalarType) -> NodeId {
        self.literal(Literal::from_integer(value, ty))
    }

    /// The scalar type of a number, or of a vector's components.
    pub fn scalar_of(&self, id: NodeId) -> ScalarType {
        self[id].ty.innermost().expect("the verifier allows arithmetic only on numbers")
    }

    /// The result has the type of `lhs`, unless `op` is a comparison.
    pub fn binary(&mut self, op: BinaryOp, lhs: NodeId, rhs: NodeId) -> NodeId {
        let ty = if op.is_comparison() { ScalarType::Bool.into() } else { self[lhs].ty.clone() };
        self.push(Op::Binary(op, lhs, rhs), ty)
    }

    /// `lhs op value`, with the constant in the type of `lhs`.
    pub fn binary_with(&mut self, op: BinaryOp, lhs: NodeId, value: i128) -> NodeId {
        let rhs = self.integer(value, self.scalar_of(lhs));
        self.binary(op, lhs, rhs)
    }

    pub fn not(&mut self, value: NodeId) -> NodeId {
        self.push(Op::Unary(UnaryOp::Not, value), ScalarType::Bool.into())
    }

    /// `a & b`, which is one of them if the other is known.
    pub(crate) fn both(&mut self, a: NodeId, b: NodeId) -> NodeId {
        match (self.known_bool(a), self.known_bool(b)) {
            (Some(false), _) | (None, Some(true)) => a,
            (Some(true), _) | (None, Some(false)) => b,
            (None, None) => self.binary(BinaryOp::BitAnd, a, b),
        }
    }

    pub fn cast(&mut self, value: NodeId, to: ScalarType) -> NodeId {
        self.push(Op::Cast(value), to.into())
    }

    /// A method whose result has the type of its receiver.
    pub fn method(&mut self, method: Method, operands: &[NodeId]) -> NodeId {
        self.push(Op::Method(method, operands.to_vec()), self[operands[0]].ty.clone())
    }

    pub fn select(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        let op = Op::Intrinsic(Intrinsic::Select, vec![otherwise, then, condition]);
        self.push(op, self[then].ty.clone())
    }

    /// A field or an element.
    pub fn part(&mut self, base: NodeId, position: usize) -> NodeId {
        let ty = self[base].ty.part(position).expect("the value has this part");
        let index = self.integer(position as i128, ScalarType::Usize);
        self.push(Op::Element { base, index }, ty)
    }

    /// Declares a variable.
    pub fn variable(&mut self, name: &str, first: NodeId) -> Place {
        let id = self.push(Op::Variable(first), self[first].ty.clone());
        self[id].name = Some(name.into());
        Root::Variable(id).into()
    }

    pub fn load(&mut self, place: Place) -> NodeId {
        let ty = self.place_type(&place).expect("the verifier has checked the place");
        self.push(Op::Load(place), ty)
    }

    pub fn store(&mut self, place: Place, value: NodeId) {
        self.push(Op::Store { place, op: None, value }, Type::Unit);
    }

    /// `if condition { then }`
    pub fn when(&mut self, condition: NodeId, then: impl FnOnce(&mut Self)) {
        match self.known_bool(condition) {
            Some(true) => then(self),
            Some(false) => {}
            None => {
                let then = self.statements(then);
                self.push(Op::If { condition, then, otherwise: Block::default() }, Type::Unit);
            }
        }
    }

    /// As `nested`, for a block with no value.
    pub(crate) fn statements(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        self.nested(|editor| {
            write(editor);
            None
        })
    }

    /// `for name in 0..end { body }`
    pub fn count_to(
        &mut self,
        (label, name): (Label, &str),
        end: NodeId,
        body: impl FnOnce(&mut Self, NodeId),
    ) {
        let ty = self.scalar_of(end);
        let (counter, start, step) =
            (self.leaf(Op::Bound, ty.into()), self.integer(0, ty), self.integer(1, ty.unsigned()));
        self[counter].name = Some(name.into());
        let range = Range { counter, start, end, step, inclusive: false, reverse: false };
        let body = self.statements(|editor| body(editor, counter));
        self.push(Op::For { label, range, body }, Type::Unit);
    }
}
