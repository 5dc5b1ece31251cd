//! Rust's operations on integers, from those that x86 has.

use wgweave_ir::{BinaryOp, Method, ScalarType};

use super::graph::Graph;
use super::nodes::Binary::{self, *};
use super::nodes::{Comparison, Immediate, Unary, Value};
use crate::code::Operation;

const SIGN: u32 = 1 << 31;

impl Graph {
    /// On `i32` or `u32`. `None` for what is left to the interpreter.
    pub fn on_integers(
        &mut self,
        operation: Operation,
        is_signed: bool,
        [a, b, c]: [Value; 3],
    ) -> Option<Value> {
        Some(match operation {
            Operation::Binary(op) => match op {
                BinaryOp::Add => self.binary(Add, a, b),
                BinaryOp::Sub => self.binary(Sub, a, b),
                BinaryOp::Mul => self.binary(Mul, a, b),
                BinaryOp::BitAnd => self.binary(And, a, b),
                BinaryOp::BitOr => self.binary(Or, a, b),
                BinaryOp::BitXor => self.binary(Xor, a, b),
                BinaryOp::Shl => self.shift((Immediate::Shl, Shl), a, b),
                BinaryOp::Shr if is_signed => self.shift((Immediate::ShrSigned, ShrSigned), a, b),
                BinaryOp::Shr => self.shift((Immediate::Shr, Shr), a, b),
                BinaryOp::Div => self.quotient(is_signed, a, b)?,
                BinaryOp::Rem => {
                    let quotient = self.quotient(is_signed, a, b)?;
                    let multiple = self.binary(Mul, quotient, b);
                    self.binary(Sub, a, multiple)
                }
                _ => return None,
            },
            Operation::Cast(ScalarType::F32) if is_signed => self.unary(Unary::ToFloat, a),
            Operation::Cast(ScalarType::F32) => self.u32_to_float(a),
            Operation::Method(method) => self.integer_method(method, is_signed, [a, b, c])?,
            _ => return None,
        })
    }

    fn integer_method(
        &mut self,
        method: Method,
        is_signed: bool,
        [a, b, c]: [Value; 3],
    ) -> Option<Value> {
        let (min, max) = if is_signed { (MinSigned, MaxSigned) } else { (Min, Max) };
        Some(match method {
            Method::min => self.binary(min, a, b),
            Method::max => self.binary(max, a, b),
            Method::clamp => {
                let raised = self.binary(max, a, b);
                self.binary(min, raised, c)
            }
            Method::abs | Method::unsigned_abs if is_signed => self.unary(Unary::Abs, a),
            Method::abs_diff => {
                let (larger, smaller) = (self.binary(max, a, b), self.binary(min, a, b));
                self.binary(Sub, larger, smaller)
            }
            Method::saturating_sub if !is_signed => {
                let larger = self.binary(Max, a, b);
                self.binary(Sub, larger, b)
            }
            Method::saturating_add if !is_signed => {
                let room = self.not(a);
                let added = self.binary(Min, room, b);
                self.binary(Add, a, added)
            }
            Method::rotate_left => self.rotate(a, b, (Shl, Shr)),
            Method::rotate_right => self.rotate(a, b, (Shr, Shl)),
            Method::mul_high if !is_signed => self.high_product(a, b),
            _ => return None,
        })
    }

    /// On `i64` or `u64`, each as its low and its high word.
    pub fn on_long_integers(
        &mut self,
        operation: Operation,
        is_signed: bool,
        [a, a_high, b, b_high]: [Value; 4],
    ) -> Option<[Value; 2]> {
        let Operation::Binary(op) = operation else { return None };
        Some(match op {
            // A mask is -1 where it holds, so subtracting one carries, and adding one borrows.
            BinaryOp::Add => {
                let (low, high) = (self.binary(Add, a, b), self.binary(Add, a_high, b_high));
                let carries = self.compare_integers(BinaryOp::Lt, false, low, a)?;
                [low, self.binary(Sub, high, carries)]
            }
            BinaryOp::Sub => {
                let (low, high) = (self.binary(Sub, a, b), self.binary(Sub, a_high, b_high));
                let borrows = self.compare_integers(BinaryOp::Lt, false, a, b)?;
                [low, self.binary(Add, high, borrows)]
            }
            BinaryOp::Mul => {
                let (first, second) = (self.binary(Mul, a, b_high), self.binary(Mul, a_high, b));
                let (crossed, carried) = (self.binary(Add, first, second), self.high_product(a, b));
                [self.binary(Mul, a, b), self.binary(Add, carried, crossed)]
            }
            BinaryOp::Shl => match self.value_of(b)? % 64 {
                count @ 32.. => [self.splat(0), self.immediate(Immediate::Shl, a, count - 32)],
                count => {
                    [self.immediate(Immediate::Shl, a, count), self.funnel(a, a_high, 32 - count)]
                }
            },
            BinaryOp::Shr => {
                let shr = if is_signed { Immediate::ShrSigned } else { Immediate::Shr };
                match self.value_of(b)? % 64 {
                    count @ 32.. => {
                        [self.immediate(shr, a_high, count - 32), self.immediate(shr, a_high, 32)]
                    }
                    count => [self.funnel(a, a_high, count), self.immediate(shr, a_high, count)],
                }
            }
            _ => return None,
        })
    }

    pub fn compare_integers(
        &mut self,
        op: BinaryOp,
        is_signed: bool,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        let opposite = match op {
            BinaryOp::Eq => return Some(self.compare(Comparison::Equal, a, b)),
            BinaryOp::Lt if is_signed => {
                return Some(self.compare(Comparison::GreaterSigned, b, a));
            }
            BinaryOp::Le if !is_signed => {
                let least = self.binary(Min, a, b);
                return Some(self.compare(Comparison::Equal, least, a));
            }
            BinaryOp::Lt if let Some(bound @ 1..) = self.value_of(b) => {
                let highest = self.splat(bound - 1);
                return self.compare_integers(BinaryOp::Le, false, a, highest);
            }
            BinaryOp::Ne => self.compare(Comparison::Equal, a, b),
            BinaryOp::Lt => self.compare_integers(BinaryOp::Le, is_signed, b, a)?,
            BinaryOp::Le => self.compare_integers(BinaryOp::Lt, is_signed, b, a)?,
            _ => return None,
        };
        Some(self.not(opposite))
    }

    /// Only the count's lowest five bits matter.
    fn shift(&mut self, (by_constant, by_lane): (Immediate, Binary), a: Value, b: Value) -> Value {
        match self.value_of(b) {
            Some(count) => self.immediate(by_constant, a, count % 32),
            None => {
                let count = self.with(And, b, 31);
                self.binary(by_lane, a, count)
            }
        }
    }

    fn rotate(&mut self, a: Value, b: Value, (forth, back): (Binary, Binary)) -> Value {
        if let Some(count) = self.value_of(b) {
            let left = if forth == Shl { count } else { count.wrapping_neg() };
            return self.immediate(Immediate::RotateLeft, a, left % 32);
        }
        let (count, bits) = (self.with(And, b, 31), self.splat(32));
        let rest = self.binary(Sub, bits, count);
        let (moved, wrapped) = (self.binary(forth, a, count), self.binary(back, a, rest));
        self.binary(Or, moved, wrapped)
    }

    /// The 32 bits of two words that start at a bit from 0 to 32.
    fn funnel(&mut self, low: Value, high: Value, start: u32) -> Value {
        let low = self.immediate(Immediate::Shr, low, start);
        let high = self.immediate(Immediate::Shl, high, 32 - start);
        self.binary(Or, low, high)
    }

    /// The high word of the product of two `u32`s.
    fn high_product(&mut self, a: Value, b: Value) -> Value {
        let [odd_a, odd_b] = [a, b].map(|it| match self.value_of(it) {
            Some(_) => it,
            None => self.immediate(Immediate::ShrPairs, it, 32),
        });
        let (even, odd) = (self.binary(MulPairs, a, b), self.binary(MulPairs, odd_a, odd_b));
        let odd_lanes = self.lanes(|lane| (lane % 2).wrapping_neg());
        let even = self.immediate(Immediate::ShrPairs, even, 32);
        let odd = self.binary(And, odd, odd_lanes);
        self.binary(Or, even, odd)
    }

    /// For a constant divisor of at least 2, by Granlund and Montgomery's multiplication.
    fn quotient(&mut self, is_signed: bool, a: Value, b: Value) -> Option<Value> {
        let divisor = self.value_of(b).filter(|&it| it >= 2 && (!is_signed || it < SIGN))?;
        if is_signed {
            let size = self.unary(Unary::Abs, a);
            let quotient = self.quotient(false, size, b)?;
            let sign = self.immediate(Immediate::ShrSigned, a, 31);
            let flipped = self.binary(Xor, quotient, sign);
            return Some(self.binary(Sub, flipped, sign));
        }
        if divisor.is_power_of_two() {
            return Some(self.immediate(Immediate::Shr, a, divisor.ilog2()));
        }
        let (bits, divisor) = (divisor.ilog2() + 1, u64::from(divisor));
        let factor = self.splat(((((1 << bits) - divisor) << 32) / divisor + 1) as u32);
        let high = self.high_product(a, factor);
        let rest = self.binary(Sub, a, high);
        let half = self.immediate(Immediate::Shr, rest, 1);
        let sum = self.binary(Add, half, high);
        Some(self.immediate(Immediate::Shr, sum, bits - 1))
    }
}
