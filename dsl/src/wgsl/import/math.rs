//! WGSL's builtins on floats, vectors and matrices.

use naga::MathFunction;
use wgweave_ir::{BinaryOp, Method, NodeId, Op, ScalarType, Type, UnaryOp};

use super::{Import, Importer};
use BinaryOp::*;

/// The method that is the same, and how many operands it has.
fn method_for(function: MathFunction) -> Option<(Method, usize)> {
    use MathFunction::*;
    Some(match function {
        Min => (Method::min, 2),
        Max => (Method::max, 2),
        Atan2 => (Method::atan2, 2),
        Pow => (Method::powf, 2),
        Fma => (Method::mul_add, 3),
        Cos => (Method::cos, 1),
        Cosh => (Method::cosh, 1),
        Sin => (Method::sin, 1),
        Sinh => (Method::sinh, 1),
        Tan => (Method::tan, 1),
        Tanh => (Method::tanh, 1),
        Acos => (Method::acos, 1),
        Asin => (Method::asin, 1),
        Atan => (Method::atan, 1),
        Asinh => (Method::asinh, 1),
        Acosh => (Method::acosh, 1),
        Atanh => (Method::atanh, 1),
        Radians => (Method::to_radians, 1),
        Degrees => (Method::to_degrees, 1),
        Ceil => (Method::ceil, 1),
        Floor => (Method::floor, 1),
        Round => (Method::round_ties_even, 1),
        Trunc => (Method::trunc, 1),
        Exp => (Method::exp, 1),
        Exp2 => (Method::exp2, 1),
        Log => (Method::ln, 1),
        Log2 => (Method::log2, 1),
        Sqrt => (Method::sqrt, 1),
        InverseSqrt => (Method::inverse_sqrt, 1),
        _ => return None,
    })
}

impl Importer<'_, '_> {
    /// An operand that the function lacks is any value. `ty` is that of the result.
    pub(super) fn math(
        &mut self,
        function: MathFunction,
        operands: [NodeId; 4],
        ty: Type,
    ) -> Import<NodeId> {
        use MathFunction::*;
        let [a, b, c, _] = operands;
        Ok(match function {
            _ if let Some((method, count)) = method_for(function) => {
                self.each([a, b, c], |this, parts| this.ir.method(method, &parts[..count]))
            }
            Abs if self.ir.scalar_of(a).unsigned() == self.ir.scalar_of(a) => a,
            Abs => self.each([a], |this, x| this.ir.method(Method::abs, &x)),
            Clamp => self.each([a, b, c], Self::clamp),
            Saturate => self.each([a], |this, [x]| this.saturate(x)),
            Fract => self.each([a], |this, [x]| {
                let floor = this.ir.method(Method::floor, &[x]);
                this.ir.binary(Sub, x, floor)
            }),
            Sign => self.each([a], |this, [x]| {
                let [above, below] = [Gt, Lt].map(|op| this.one_if(op, x, 0));
                this.ir.binary(Sub, above, below)
            }),
            Step => self.each([a, b], |this, [edge, x]| {
                let test = this.ir.binary(Le, edge, x);
                this.ir.cast(test, this.ir.scalar_of(x))
            }),
            Mix => self.each([a, b, c], |this, [from, to, fraction]| {
                let one = this.number(1.0, from);
                let rest = this.ir.binary(Sub, one, fraction);
                let parts =
                    vec![this.ir.binary(Mul, from, rest), this.ir.binary(Mul, to, fraction)];
                this.fold(Add, parts)
            }),
            SmoothStep => self.each([a, b, c], Self::smooth_step),
            QuantizeToF16 => self.each([a], |this, [x]| {
                let half = this.ir.cast(x, ScalarType::F16);
                this.ir.cast(half, ScalarType::F32)
            }),
            Ldexp => self.each([a, b], |this, [x, exponent]| this.scale(x, exponent)),
            Modf => {
                let whole = self.each([a], |this, x| this.ir.method(Method::trunc, &x));
                let fraction = self.by_component(Sub, a, whole);
                self.ir.push(Op::Compose(vec![fraction, whole]), ty)
            }
            Frexp => {
                let exponent = self.each([a], |this, [x]| this.exponent(x));
                let fraction = self.each([a, exponent], |this, [x, exponent]| {
                    let back = this.unary(UnaryOp::Neg, exponent);
                    this.scale(x, back)
                });
                self.ir.push(Op::Compose(vec![fraction, exponent]), ty)
            }
            Dot => self.dot(a, b),
            Length => self.length(a),
            Distance => {
                let between = self.by_component(Sub, a, b);
                self.length(between)
            }
            Normalize => {
                let length = self.length(a);
                self.by_component(Div, a, length)
            }
            Cross => {
                let (a, b) = (self.components(a), self.components(b));
                let parts = [(1, 2), (2, 0), (0, 1)]
                    .map(|(i, j)| self.determinant(&[vec![a[i], a[j]], vec![b[i], b[j]]]));
                self.join(parts.into())
            }
            FaceForward => {
                let facing = self.dot(b, c);
                let is_away = self.ir.binary_with(Lt, facing, 0);
                self.each([a], |this, [x]| {
                    let turned = this.unary(UnaryOp::Neg, x);
                    this.ir.select(is_away, x, turned)
                })
            }
            Reflect => {
                let along = self.dot(b, a);
                let twice = self.ir.binary_with(Mul, along, 2);
                let bounce = self.by_component(Mul, twice, b);
                self.by_component(Sub, a, bounce)
            }
            Refract => self.refract(a, b, c),
            Transpose => {
                let columns = self.columns(a);
                let row =
                    |row: usize| self.join(columns.iter().map(|column| column[row]).collect());
                let rows = (0..columns[0].len()).map(row).collect();
                self.join(rows)
            }
            Determinant => {
                let columns = self.columns(a);
                self.determinant(&columns)
            }
            _ => self.bit_function(function, operands, ty)?,
        })
    }

    /// `x op bound`, as 0 or 1 of the type of `x`.
    fn one_if(&mut self, op: BinaryOp, x: NodeId, bound: i128) -> NodeId {
        let test = self.ir.binary_with(op, x, bound);
        self.ir.cast(test, self.ir.scalar_of(x))
    }

    fn clamp(&mut self, [x, low, high]: [NodeId; 3]) -> NodeId {
        let raised = self.ir.method(Method::max, &[x, low]);
        self.ir.method(Method::min, &[raised, high])
    }

    fn saturate(&mut self, x: NodeId) -> NodeId {
        let (zero, one) = (self.number(0.0, x), self.number(1.0, x));
        self.clamp([x, zero, one])
    }

    fn smooth_step(&mut self, [low, high, x]: [NodeId; 3]) -> NodeId {
        let (passed, width) = (self.ir.binary(Sub, x, low), self.ir.binary(Sub, high, low));
        let t = self.ir.binary(Div, passed, width);
        let t = self.saturate(t);
        let (three, twice) = (self.number(3.0, t), self.ir.binary_with(Mul, t, 2));
        let rest = self.ir.binary(Sub, three, twice);
        self.fold(Mul, vec![t, t, rest])
    }

    /// `x * 2^exponent`. Half of an exponent at a time never leaves the range of an `f64`.
    fn scale(&mut self, x: NodeId, exponent: NodeId) -> NodeId {
        let half = self.ir.binary_with(Div, exponent, 2);
        let halves = [half, self.ir.binary(Sub, exponent, half)];
        let wide = self.ir.cast(x, ScalarType::F64);
        let two = self.number(2.0, wide);
        let [first, second] = halves.map(|half| self.ir.method(Method::powi, &[two, half]));
        let scaled = self.fold(Mul, vec![wide, first, second]);
        self.ir.cast(scaled, self.ir.scalar_of(x))
    }

    /// The power of two by which `x` exceeds a magnitude from 0.5 to 1, or 0 for a zero.
    fn exponent(&mut self, x: NodeId) -> NodeId {
        let wide = self.ir.cast(x, ScalarType::F64);
        let bits = self.ir.push(Op::Method(Method::to_bits, vec![wide]), ScalarType::U64.into());
        let count = self.ir.integer(52, ScalarType::U32);
        let top = self.ir.binary(Shr, bits, count);
        let top = self.ir.cast(top, ScalarType::I32);
        let biased = self.ir.binary_with(BitAnd, top, 0x7ff);
        let (exponent, is_normal) =
            (self.ir.binary_with(Sub, biased, 1022), self.one_if(Ne, biased, 0));
        self.ir.binary(Mul, exponent, is_normal)
    }

    fn length(&mut self, value: NodeId) -> NodeId {
        if self.ir[value].ty.scalar().is_some() {
            return self.ir.method(Method::abs, &[value]);
        }
        let square = self.dot(value, value);
        self.ir.method(Method::sqrt, &[square])
    }

    fn refract(&mut self, incident: NodeId, normal: NodeId, ratio: NodeId) -> NodeId {
        let (cosine, one, zero) =
            (self.dot(normal, incident), self.number(1.0, ratio), self.number(0.0, ratio));
        let square = self.ir.binary(Mul, cosine, cosine);
        let sine_squared = self.ir.binary(Sub, one, square);
        let bent = self.fold(Mul, vec![ratio, ratio, sine_squared]);
        let left = self.ir.binary(Sub, one, bent);
        let terms = vec![self.ir.binary(Mul, ratio, cosine), self.ir.method(Method::sqrt, &[left])];
        let (depth, is_reflected) = (self.fold(Add, terms), self.ir.binary(Lt, left, zero));
        self.each([incident, normal], |this, [incident, normal]| {
            let terms =
                vec![this.ir.binary(Mul, ratio, incident), this.ir.binary(Mul, depth, normal)];
            let refracted = this.fold(Sub, terms);
            this.ir.select(is_reflected, zero, refracted)
        })
    }

    fn columns(&mut self, matrix: NodeId) -> Vec<Vec<NodeId>> {
        self.components(matrix).into_iter().map(|column| self.components(column)).collect()
    }

    /// By cofactors along the first column.
    fn determinant(&mut self, columns: &[Vec<NodeId>]) -> NodeId {
        let (first, rest) = (&columns[0], &columns[1..]);
        let mut sum = first[0];
        for (row, &weight) in first.iter().enumerate().filter(|_| !rest.is_empty()) {
            let minor: Vec<_> =
                rest.iter().map(|it| [&it[..row], &it[row + 1..]].concat()).collect();
            let minor = self.determinant(&minor);
            let term = self.ir.binary(Mul, weight, minor);
            sum = if row == 0 { term } else { self.ir.binary([Add, Sub][row % 2], sum, term) };
        }
        sum
    }
}
