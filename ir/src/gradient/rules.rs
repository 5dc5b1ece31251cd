//! The derivative of one computation on numbers, vectors or matrices, by one of its operands.

use std::cell::RefCell;

use super::slopes;
use super::term::Term;
use super::types::gradient_type;
use crate::{BinaryOp, Editor, Intrinsic, NodeId, Op, SubgroupOp, Type, UnaryOp};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// From the tangent of an operand to its share of the result's.
    Forward,
    /// From the gradient of the result to that of an operand.
    Reverse,
}

pub(super) fn operands_of(op: &Op) -> Vec<NodeId> {
    let mut operands = Vec::new();
    op.for_each_operand(|id| operands.push(id));
    operands
}

/// Takes `g` through `op`, which has given `result`. `None` stands for zero.
pub(super) fn chain(
    editor: &mut Editor<'_>,
    mode: Mode,
    (op, result): (&Op, NodeId),
    position: usize,
    g: NodeId,
) -> Option<NodeId> {
    let mut widened = |id: NodeId| editor.convert(id, &gradient_type(&editor[id].ty));
    let operands = Vec::from_iter(operands_of(op).into_iter().map(&mut widened));
    let (result, editor) = (widened(result), RefCell::new(editor));
    let term = |id| Term::new(&editor, id);
    let operands = Vec::from_iter(operands.into_iter().map(term));
    let site = Site { mode, operands: &operands, result: term(result), position };
    site.chain(op, term(g)).map(|it| it.id)
}

struct Site<'s, 'e> {
    mode: Mode,
    operands: &'s [Term<'e>],
    result: Term<'e>,
    position: usize,
}

impl<'e> Site<'_, 'e> {
    fn own(&self) -> Term<'e> {
        self.operands[self.position]
    }

    fn chain(&self, op: &Op, g: Term<'e>) -> Option<Term<'e>> {
        let &Self { mode, operands, result, position } = self;
        match *op {
            Op::Cast(_) => {
                Some(g.cast_like(if mode == Mode::Forward { result } else { self.own() }))
            }
            Op::Unary(UnaryOp::Neg, _) => Some(-g),
            Op::Binary(BinaryOp::Mul, ..)
                if matches!(operands[0].ty(), Type::Matrix(..))
                    && operands[1].ty().scalar().is_none() =>
            {
                Some(self.matrix_product(g))
            }
            Op::Binary(op, ..) => self.by_component(g, |g| {
                slopes::of_operator(op, [operands[0], operands[1]], result, position, g)
            }),
            Op::Method(method, _) => {
                self.by_component(g, |g| slopes::of_method(method, operands, result, position, g))
            }
            Op::Intrinsic(intrinsic, _) => self.intrinsic(intrinsic, g),
            Op::Subgroup(SubgroupOp::Min | SubgroupOp::Max, _) => {
                let (is_chosen, one) = (self.own().equals(result), g.constant(1.0));
                let ties = one.only_if(is_chosen).across(SubgroupOp::Add);
                Some(match mode {
                    Mode::Forward => g.only_if(is_chosen).across(SubgroupOp::Add).over(ties),
                    Mode::Reverse => (g.across(SubgroupOp::Add) / ties).only_if(is_chosen),
                })
            }
            _ => None,
        }
    }

    /// A scalar operand serves for every component, so its gradient is the sum over those.
    fn by_component(
        &self,
        g: Term<'e>,
        slope: impl FnOnce(Term<'e>) -> Option<Term<'e>>,
    ) -> Option<Term<'e>> {
        let product = slope(g)?;
        Some(match self.mode {
            Mode::Forward => product.splat(self.result),
            Mode::Reverse if self.own().ty().scalar().is_some() => product.total(),
            Mode::Reverse => product,
        })
    }

    /// `a * b`, where `b` is a vector or a matrix.
    fn matrix_product(&self, g: Term<'e>) -> Term<'e> {
        let (a, b) = (self.operands[0], self.operands[1]);
        let (size, is_matrix) = (a.ty().part_count().unwrap_or(0), a.ty() == b.ty());
        let column = |of: Term<'e>, at: usize| if is_matrix { of.part(at) } else { of };
        let each_column = |make: &dyn Fn(usize) -> Term<'e>| match is_matrix {
            true => b.with_parts(make),
            false => make(0),
        };
        let sum = |count: usize, term: &dyn Fn(usize) -> Term<'e>| {
            (1..count).fold(term(0), |sum, k| sum + term(k))
        };
        match (self.mode, self.position) {
            (Mode::Forward, 0) => {
                each_column(&|at| sum(size, &|k| g.part(k).times(column(b, at).part(k))))
            }
            (Mode::Forward, _) => {
                each_column(&|at| sum(size, &|k| column(g, at).part(k).times(a.part(k))))
            }
            (Mode::Reverse, 0) => a.with_parts(|k| {
                let columns = if is_matrix { size } else { 1 };
                sum(columns, &|at| column(g, at).times(column(b, at).part(k)))
            }),
            (Mode::Reverse, _) => each_column(&|at| {
                let g = column(g, at);
                g.with_parts(|k| g.times(a.part(k)).total())
            }),
        }
    }

    fn intrinsic(&self, intrinsic: Intrinsic, g: Term<'e>) -> Option<Term<'e>> {
        use Intrinsic::*;
        let &Self { mode, operands, result, position } = self;
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        let other = [last, first][position.min(1)];
        // For a scalar result, whose slopes are this vector.
        let along = |slopes: Term<'e>| match mode {
            Mode::Forward => g.times(slopes).total(),
            Mode::Reverse => g.times(slopes),
        };
        Some(match intrinsic {
            Select if position == 0 => g.unless(last),
            Select => g.only_if(last),
            Dot if mode == Mode::Reverse => g.times_factor(other),
            Dot => along(other),
            Length => along(first / result).unless(result.is_zero()),
            Distance => along((self.own() - other) / result).unless(result.is_zero()),
            Normalize => {
                let length = first.intrinsic(Length, first.part(0).ty());
                (g - g.times(result).total().times(result)).over(length)
            }
            Cross => {
                let turned = |of: Term<'e>, by: usize| of.with_parts(|k| of.part((k + by) % 3));
                let cross =
                    turned(g, 1).times(turned(other, 2)) - turned(g, 2).times(turned(other, 1));
                if (mode == Mode::Forward) == (position == 0) { cross } else { -cross }
            }
            Transpose => g.intrinsic(Transpose, g.ty()),
            Any | All | FromBits | CastInRange | Pack(_) | PackClamped(_) | Unpack(_) => {
                return None;
            }
        })
    }
}
