//! Rust's operations on `f32`, from those that x86 has.

use wgweave_ir::{BinaryOp, Method, ScalarType, UnaryOp};

use super::graph::Graph;
use super::nodes::Binary::{self, *};
use super::nodes::{Comparison, Immediate, Node, Predicate, Unary, Value};
use crate::code::{ALL, Fused, Operation};

const SIGN: u32 = 1 << 31;
const TOWARDS_ZERO: u32 = 3;

impl Graph {
    /// `None` for what is left to the interpreter.
    pub fn on_floats(&mut self, operation: Operation, [a, b, c]: [Value; 3]) -> Option<Value> {
        Some(match operation {
            Operation::Unary(UnaryOp::Neg) => self.with(Xor, a, SIGN),
            Operation::Binary(BinaryOp::Add) => self.binary(AddFloats, a, b),
            Operation::Binary(BinaryOp::Sub) => self.binary(SubFloats, a, b),
            Operation::Binary(BinaryOp::Mul) => self.binary(MulFloats, a, b),
            Operation::Binary(BinaryOp::Div) => match self.value_of(b).and_then(exact_reciprocal) {
                Some(reciprocal) => self.with(MulFloats, a, reciprocal),
                None => self.binary(DivFloats, a, b),
            },
            Operation::Cast(ScalarType::I32) => self.float_to_i32(a),
            Operation::Cast(ScalarType::U32) => self.float_to_u32(a),
            Operation::Method(method) => self.float_method(method, [a, b, c])?,
            _ => return None,
        })
    }

    fn float_method(&mut self, method: Method, [a, b, c]: [Value; 3]) -> Option<Value> {
        Some(match method {
            Method::min | Method::fast_min => self.extreme(MinFloats, a, b),
            Method::max | Method::fast_max => self.extreme(MaxFloats, a, b),
            Method::clamp => {
                let raised = self.binary(MaxFloats, b, a);
                self.binary(MinFloats, c, raised)
            }
            Method::abs => self.with(And, a, !SIGN),
            Method::sqrt => self.unary(Unary::Sqrt, a),
            Method::mul_add => self.pure(Node::MulAdd(a, b, c)),
            Method::recip => self.reciprocal(a),
            Method::inverse_sqrt => {
                let root = self.unary(Unary::Sqrt, a);
                self.reciprocal(root)
            }
            Method::round_ties_even => self.immediate(Immediate::Round, a, 0),
            Method::floor => self.immediate(Immediate::Round, a, 1),
            Method::ceil => self.immediate(Immediate::Round, a, 2),
            Method::trunc => self.immediate(Immediate::Round, a, TOWARDS_ZERO),
            Method::round => {
                let sign = self.with(And, a, SIGN);
                let half = self.with(Or, sign, 0.5f32.next_down().to_bits());
                let beyond = self.binary(AddFloats, a, half);
                self.immediate(Immediate::Round, beyond, TOWARDS_ZERO)
            }
            Method::fract => {
                let whole = self.immediate(Immediate::Round, a, TOWARDS_ZERO);
                self.binary(SubFloats, a, whole)
            }
            Method::copysign => {
                let (size, sign) = (self.with(And, a, !SIGN), self.with(And, b, SIGN));
                self.binary(Or, size, sign)
            }
            Method::powi => self.whole_power(a, self.value_of(b)? as i32),
            Method::is_nan => {
                let mask = self.is_nan(a);
                self.with(And, mask, ALL)
            }
            Method::is_finite | Method::is_infinite => {
                let (size, infinity) = (self.with(And, a, !SIGN), self.float(f32::INFINITY));
                let is_finite = method == Method::is_finite;
                let predicate = if is_finite { Predicate::Less } else { Predicate::Equal };
                let mask = self.compare(Comparison::Floats(predicate), size, infinity);
                self.with(And, mask, ALL)
            }
            _ => return None,
        })
    }

    pub fn fused(&mut self, fused: Fused, [a, b, c, d]: [Value; 4]) -> Value {
        let product = self.binary(MulFloats, a, b);
        match fused {
            Fused::ProductPlus => self.binary(AddFloats, product, c),
            Fused::ProductMinus => self.binary(SubFloats, product, c),
            Fused::MinusProduct => self.binary(SubFloats, c, product),
            Fused::SumOfProducts | Fused::DifferenceOfProducts => {
                let (other, adds) = (self.binary(MulFloats, c, d), fused == Fused::SumOfProducts);
                self.binary(if adds { AddFloats } else { SubFloats }, product, other)
            }
        }
    }

    pub fn compare_floats(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let predicate = match op {
            BinaryOp::Eq => Predicate::Equal,
            BinaryOp::Ne => Predicate::NotEqual,
            BinaryOp::Lt => Predicate::Less,
            BinaryOp::Le => Predicate::LessOrEqual,
            _ => return None,
        };
        Some(self.compare(Comparison::Floats(predicate), a, b))
    }

    fn float(&mut self, number: f32) -> Value {
        self.splat(number.to_bits())
    }

    fn is_nan(&mut self, a: Value) -> Value {
        self.compare(Comparison::Floats(Predicate::EitherIsNan), a, a)
    }

    fn is_at_least(&mut self, a: Value, bound: f32) -> Value {
        let bound = self.float(bound);
        self.compare(Comparison::Floats(Predicate::LessOrEqual), bound, a)
    }

    fn reciprocal(&mut self, a: Value) -> Value {
        let one = self.float(1.0);
        self.binary(DivFloats, one, a)
    }

    /// x86 gives its second operand if either is a NaN, and Rust the one that is none.
    fn extreme(&mut self, op: Binary, a: Value, b: Value) -> Value {
        if self.value_of(a).is_some_and(|bits| !f32::from_bits(bits).is_nan()) {
            return self.binary(op, b, a);
        }
        let is_nan = self.is_nan(a);
        let number = self.select(is_nan, b, a);
        self.binary(op, b, number)
    }

    /// By squaring, with the products in the order in which Rust's `powi` makes them.
    fn whole_power(&mut self, mut base: Value, exponent: i32) -> Value {
        let (mut left, mut product) = (exponent.unsigned_abs(), None);
        while left != 0 {
            if left % 2 == 1 {
                product = Some(product.map_or(base, |it| self.binary(MulFloats, it, base)));
            }
            (left, base) = (left / 2, self.binary(MulFloats, base, base));
        }
        let product = product.unwrap_or_else(|| self.float(1.0));
        if exponent < 0 { self.reciprocal(product) } else { product }
    }

    fn float_to_i32(&mut self, a: Value) -> Value {
        let (near, is_large) = (self.unary(Unary::Truncate, a), self.is_at_least(a, SIGN as f32));
        let (saturated, is_nan) = (self.binary(Xor, near, is_large), self.is_nan(a));
        self.binary(AndNot, is_nan, saturated)
    }

    fn float_to_u32(&mut self, a: Value) -> Value {
        // This also turns a NaN into zero.
        let a = self.with(MaxFloats, a, 0);
        let (is_high, is_large) =
            (self.is_at_least(a, SIGN as f32), self.is_at_least(a, 2.0 * SIGN as f32));
        let top = self.with(And, is_high, (SIGN as f32).to_bits());
        let rest = self.binary(SubFloats, a, top);
        let (rest, top) = (self.unary(Unary::Truncate, rest), self.with(And, is_high, SIGN));
        let near = self.binary(Or, rest, top);
        self.binary(Or, near, is_large)
    }

    /// Each half converts exactly, so only their sum is rounded.
    pub fn u32_to_float(&mut self, a: Value) -> Value {
        if matches!(self.nodes[a.0], Node::Immediate(Immediate::Shr, ..)) {
            return self.unary(Unary::ToFloat, a);
        }
        let halves = [self.immediate(Immediate::Shr, a, 16), self.with(And, a, 0xffff)];
        let [high, low] = halves.map(|half| self.unary(Unary::ToFloat, half));
        let high = self.with(MulFloats, high, 65536f32.to_bits());
        self.binary(AddFloats, high, low)
    }
}

/// Dividing by a power of two rounds as multiplying by its reciprocal does.
fn exact_reciprocal(bits: u32) -> Option<u32> {
    let (number, has_one_digit) = (f32::from_bits(bits), bits << 9 == 0);
    (has_one_digit && number.is_normal() && number.recip().is_normal())
        .then(|| number.recip().to_bits())
}
