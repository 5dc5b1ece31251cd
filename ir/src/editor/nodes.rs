//! Makes one new node.

use super::Editor;
use crate::{
    Barrier, BinaryOp, Builtin, Folded, Intrinsic, Literal, Method, NodeId, Op, Place, Root,
    ScalarType, Span, Type, UnaryOp,
};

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

    /// Adds a node with the type, the name and the line of `like`.
    pub(crate) fn keep_like(&mut self, like: NodeId, op: Op) -> NodeId {
        let id = self.leaf(op, self[like].ty.clone());
        let like = &self[like];
        (self[id].name, self[id].is_declared, self[id].span) =
            (like.name.clone(), like.is_declared, like.span);
        self.keep(id);
        id
    }

    /// The value of an operation that needs no node.
    pub fn folded(&mut self, op: &Op, ty: &Type) -> Option<NodeId> {
        Some(match self.fold(op, ty)? {
            Folded::Constant(literal) => self.literal(literal),
            Folded::Operand(id) => id,
        })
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

    /// A constant `u32`.
    pub(crate) fn index(&mut self, position: usize) -> NodeId {
        self.integer(position as i128, ScalarType::U32)
    }

    pub(crate) fn zero(&mut self, ty: &Type) -> NodeId {
        match *ty {
            Type::Scalar(scalar) => self.integer(0, scalar),
            _ => self.leaf(Op::Zero, ty.clone()),
        }
    }

    /// A builtin that is one `u32`.
    pub fn builtin(&mut self, builtin: Builtin) -> NodeId {
        self.leaf(Op::Builtin(builtin), ScalarType::U32.into())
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

    /// `value << count` or `value >> count`.
    pub fn shift(&mut self, op: BinaryOp, value: NodeId, count: i128) -> NodeId {
        let count = self.integer(count, ScalarType::U32);
        self.binary(op, value, count)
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

    /// Whether a scalar is a NaN.
    pub fn is_nan(&mut self, value: NodeId) -> NodeId {
        self.push(Op::Method(Method::is_nan, vec![value]), ScalarType::Bool.into())
    }

    pub fn select(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        let op = Op::Intrinsic(Intrinsic::Select, vec![otherwise, then, condition]);
        self.push(op, self[then].ty.clone())
    }

    /// A `let`.
    pub(crate) fn declare(&mut self, name: &str, value: NodeId) -> NodeId {
        let id = self.push(Op::Copy(value), self[value].ty.clone());
        (self[id].name, self[id].is_declared) = (Some(name.into()), true);
        id
    }

    /// Declares a variable.
    pub fn variable(&mut self, name: &str, first: NodeId) -> Place {
        let id = self.push(Op::Variable(first), self[first].ty.clone());
        self[id].name = Some(name.into());
        Root::Variable(id).into()
    }

    /// A variable that starts as zeros.
    pub(crate) fn zeroed(&mut self, name: &str, ty: &Type) -> Place {
        let zero = self.zero(ty);
        self.variable(name, zero)
    }

    /// As `zeroed`, for one that the caller puts in a block once it knows that it is used.
    pub(crate) fn unplaced(&mut self, name: &str, ty: &Type) -> NodeId {
        let zero = self.zero(ty);
        let id = self.leaf(Op::Variable(zero), ty.clone());
        self[id].name = Some(name.into());
        id
    }

    pub fn load(&mut self, place: Place) -> NodeId {
        let ty = self.place_type(&place).expect("the verifier has checked the place");
        self.push(Op::Load(place), ty)
    }

    pub fn store(&mut self, place: Place, value: NodeId) {
        self.push(Op::Store { place, op: None, value }, Type::Unit);
    }

    pub(crate) fn barrier(&mut self, barrier: Barrier) {
        self.push(Op::Barrier(barrier), Type::Unit);
    }
}
