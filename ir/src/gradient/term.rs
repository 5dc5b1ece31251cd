//! A scalar, a vector or a matrix with Rust's operators, so that a rule reads as its formula.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, Div, Mul, Neg, Sub};

use super::guard::Guarded;
use crate::{
    BinaryOp, Editor, Intrinsic, Literal, Method, NodeId, Op, ScalarType, SubgroupOp, Type, UnaryOp,
};

/// An editor that many terms share.
pub(super) trait Shared {
    fn lend(&self, act: &mut dyn FnMut(&mut Editor<'_>));
}

impl Shared for RefCell<&mut Editor<'_>> {
    fn lend(&self, act: &mut dyn FnMut(&mut Editor<'_>)) {
        act(&mut self.borrow_mut());
    }
}

#[derive(Clone, Copy)]
pub(super) struct Term<'e> {
    editor: &'e dyn Shared,
    pub id: NodeId,
}

impl Editor<'_> {
    /// A formula of one value.
    pub(super) fn term(
        &mut self,
        id: NodeId,
        formula: impl for<'e> FnOnce(Term<'e>) -> Term<'e>,
    ) -> NodeId {
        formula(Term::new(&RefCell::new(self), id)).id
    }
}

impl<'e> Term<'e> {
    pub fn new(editor: &'e dyn Shared, id: NodeId) -> Self {
        Self { editor, id }
    }

    fn ask<T>(self, mut question: impl FnMut(&mut Editor<'_>) -> T) -> T {
        let mut answer = None;
        self.editor.lend(&mut |editor| answer = Some(question(editor)));
        answer.expect("the editor was lent")
    }

    /// Another term of the same editor.
    pub fn make(self, make: impl FnMut(&mut Editor<'_>) -> NodeId) -> Self {
        Self { id: self.ask(make), ..self }
    }

    pub fn ty(self) -> Type {
        self.ask(|editor| editor[self.id].ty.clone())
    }

    fn scalar(self) -> ScalarType {
        self.ask(|editor| editor.scalar_of(self.id))
    }

    /// A scalar of the type that this is made of.
    pub fn constant(self, value: f64) -> Self {
        let literal = Literal::F64(value).cast(self.scalar());
        self.make(|editor| editor.literal(literal))
    }

    pub fn zero(self) -> Self {
        self.make(|editor| editor.zero(&editor[self.id].ty.clone()))
    }

    /// A scalar becomes each component, if `like` is a vector.
    pub fn splat(self, like: Self) -> Self {
        match (self.ty(), like.ty()) {
            (Type::Scalar(scalar), Type::Vector(_, len)) => {
                self.make(|editor| editor.push(Op::Repeat(self.id), Type::Vector(scalar, len)))
            }
            _ => self,
        }
    }

    pub fn part(self, position: usize) -> Self {
        self.make(|editor| editor.part_of(self.id, position))
    }

    /// A vector or a matrix of this one's type.
    pub fn with_parts(self, part: impl FnMut(usize) -> Self) -> Self {
        let ty = self.ty();
        let parts = Vec::from_iter((0..ty.part_count().unwrap_or(0)).map(part).map(|it| it.id));
        self.make(|editor| editor.push(Op::Compose(parts.clone()), ty.clone()))
    }

    /// The sum of all its scalars.
    pub fn total(self) -> Self {
        let parts = (0..self.ty().part_count().unwrap_or(0)).map(|at| self.part(at).total());
        parts.reduce(Add::add).unwrap_or(self)
    }

    pub fn call(self, method: Method) -> Self {
        self.make(|editor| editor.method(method, &[self.id]))
    }

    pub fn call_with(self, method: Method, other: Self) -> Self {
        self.make(|editor| editor.method(method, &[self.id, other.id]))
    }

    pub fn cast_like(self, like: Self) -> Self {
        let ty = like.ty();
        self.make(|editor| match ty {
            Type::Scalar(scalar) => editor.cast(self.id, scalar),
            _ => editor.convert(self.id, &ty),
        })
    }

    pub fn intrinsic(self, intrinsic: Intrinsic, ty: Type) -> Self {
        self.make(|editor| editor.push(Op::Intrinsic(intrinsic, vec![self.id]), ty.clone()))
    }

    pub fn across(self, op: SubgroupOp) -> Self {
        let ty = self.ty();
        self.make(|editor| editor.push(Op::Subgroup(op, vec![self.id]), ty.clone()))
    }

    pub fn binary(self, op: BinaryOp, other: Self) -> Self {
        let ty = if self.ty().scalar().is_some() { other.ty() } else { self.ty() };
        self.make(|editor| editor.push(Op::Binary(op, self.id, other.id), ty.clone()))
    }

    pub fn compare(self, op: BinaryOp, other: Self) -> Self {
        let (a, b) = (self.splat(other), other.splat(self));
        let ty = match a.ty() {
            Type::Vector(_, len) => Type::Vector(ScalarType::Bool, len),
            _ => ScalarType::Bool.into(),
        };
        self.make(|editor| editor.push(Op::Binary(op, a.id, b.id), ty.clone()))
    }

    pub fn equals(self, other: Self) -> Self {
        self.compare(BinaryOp::Eq, other)
    }

    pub fn is_zero(self) -> Self {
        self.equals(self.constant(0.0))
    }

    pub fn is_nan(self) -> Self {
        let Type::Vector(_, len) = self.ty() else {
            return self.make(|editor| editor.is_nan(self.id));
        };
        let parts = Op::Compose((0..len).map(|at| self.part(at).is_nan().id).collect());
        self.make(|editor| editor.push(parts.clone(), Type::Vector(ScalarType::Bool, len)))
    }

    /// `if self { then } else { otherwise }`, for each component.
    pub fn choose(self, then: Self, otherwise: Self) -> Self {
        match then.ty() {
            Type::Scalar(_) | Type::Vector(..) => {
                self.make(|editor| editor.select(self.id, then.id, otherwise.id))
            }
            _ => then.with_parts(|at| self.choose(then.part(at), otherwise.part(at))),
        }
    }

    /// Itself where `condition` holds, and zero elsewhere.
    pub fn only_if(self, condition: Self) -> Self {
        condition.choose(self, self.zero())
    }

    pub fn unless(self, condition: Self) -> Self {
        condition.choose(self.zero(), self)
    }

    /// A gradient times a slope. A zero stays zero even if the slope is NaN, so that a value which
    /// is computed and then not selected spoils nothing.
    pub fn times(self, slope: Self) -> Self {
        self.scaled(BinaryOp::Mul, slope, false)
    }

    /// As `times`, by the reciprocal.
    pub fn over(self, divisor: Self) -> Self {
        self.scaled(BinaryOp::Div, divisor, false)
    }

    /// As `times`, by a factor of a product. That is finite if the product is, so a whole chain of
    /// these needs only the test for zero that its first has made.
    pub fn times_factor(self, factor: Self) -> Self {
        self.scaled(BinaryOp::Mul, factor, true)
    }

    fn scaled(self, op: BinaryOp, by: Self, is_factor: bool) -> Self {
        let is_ordinary = by.ask(|editor| editor[by.id].known?.float()).is_some_and(f64::is_normal);
        let scaled = |g: Self, by| g.scaled(op, by, is_factor);
        match (self.ty(), by.ty(), self.ask(|editor| editor.guarded(self.id))) {
            (Type::Matrix(..), Type::Scalar(_), _) => {
                self.with_parts(|at| scaled(self.part(at), by))
            }
            (Type::Matrix(..), ..) => self.with_parts(|at| scaled(self.part(at), by.part(at))),
            (_, Type::Matrix(..), _) => by.with_parts(|at| scaled(self, by.part(at))),
            (.., Some(Guarded { value, is_zero })) if is_factor || is_ordinary => {
                Self { id: value, ..self }.binary(op, by).unless(Self { id: is_zero, ..self })
            }
            _ if is_ordinary => self.binary(op, by),
            _ => {
                let (product, is_zero) = (self.binary(op, by), self.is_zero());
                if is_factor {
                    self.ask(|editor| editor.mark_guard(is_zero.id));
                }
                product.unless(is_zero)
            }
        }
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident)*) => {$(
        impl $operator for Term<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.binary(BinaryOp::$operator, other)
            }
        }

        impl $operator<f64> for Term<'_> {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.$method(self.constant(other))
            }
        }

        impl<'e> $operator<Term<'e>> for f64 {
            type Output = Term<'e>;

            fn $method(self, other: Term<'e>) -> Term<'e> {
                other.constant(self).$method(other)
            }
        }
    )*};
}
operators!(Add add Sub sub Mul mul Div div);

impl BitAnd for Term<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.binary(BinaryOp::BitAnd, other)
    }
}

impl Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        match self.ty() {
            Type::Matrix(..) => self * -1.0,
            ty => self.make(|editor| {
                editor.under_guard(self.id, |editor, it| {
                    editor.push(Op::Unary(UnaryOp::Neg, it), ty.clone())
                })
            }),
        }
    }
}
