//! Expressions, with only the parentheses that WGSL's grammar needs.

use std::fmt;

use super::declarations::builtins_in;
use super::plan::{Choice, Form, is_all_zeros};
use super::{Printer, Word};
use crate::ir::{
    AtomicOp, BinaryOp, Literal, Method, NodeId, Op, Place, Root, ScalarType, Type, UnaryOp,
};

/// How tightly an expression binds, tightest first. WGSL never mixes two bitwise or two logical
/// operators without parentheses, so those remember which they are.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binds {
    Atom,
    Unary,
    Product,
    Sum,
    Shift,
    Comparison,
    Chain(&'static str),
}

pub(super) struct Code {
    text: String,
    binds: Binds,
}

impl Code {
    pub fn atom(text: impl Into<String>) -> Self {
        Self { text: text.into(), binds: Binds::Atom }
    }

    /// The text, in parentheses unless it binds at least as tightly as `loosest`.
    fn within(self, loosest: Binds) -> String {
        if self.binds <= loosest { self.text } else { format!("({})", self.text) }
    }

    pub fn prefix(symbol: &str, operand: Self) -> Self {
        Self { text: format!("{symbol}{}", operand.within(Binds::Atom)), binds: Binds::Unary }
    }

    pub fn infix(lhs: Self, symbol: &'static str, rhs: Self) -> Self {
        use Binds::*;
        let (binds, left, right) = match symbol {
            "*" | "/" | "%" => (Product, Product, Unary),
            "+" | "-" => (Sum, Sum, Product),
            "<<" | ">>" => (Shift, Unary, Unary),
            "&" | "|" | "^" => (Chain(symbol), Unary, Unary),
            "&&" | "||" => (Chain(symbol), Comparison, Comparison),
            _ => (Comparison, Sum, Sum),
        };
        let continues_chain = lhs.binds == Chain(symbol);
        let lhs = if continues_chain { lhs.text } else { lhs.within(left) };
        Self { text: format!("{lhs} {symbol} {}", rhs.within(right)), binds }
    }

    pub fn call(name: &str, arguments: impl IntoIterator<Item = Self>) -> Self {
        let mut arguments: Vec<_> = arguments.into_iter().collect();
        // WGSL reads `f(a < b, c > d)` as a template list.
        let mut closer_follows = false;
        for argument in arguments.iter_mut().rev() {
            if closer_follows && argument.binds >= Binds::Comparison && argument.text.contains('<')
            {
                argument.text = format!("({})", argument.text);
            }
            closer_follows |= argument.text.contains('>');
        }
        let arguments: Vec<_> = arguments.into_iter().map(|argument| argument.text).collect();
        Self::atom(format!("{name}({})", arguments.join(", ")))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

pub(super) fn type_name(ty: &Type) -> String {
    match ty {
        Type::Unit => String::new(),
        Type::Scalar(scalar) => scalar.wgsl().to_owned(),
        Type::Atomic(scalar) => format!("atomic<{}>", scalar.wgsl()),
        Type::UVec3 => "vec3<u32>".to_owned(),
        Type::Array(element, len) => format!("array<{}, {len}>", type_name(element)),
        Type::Slice(element) => format!("array<{}>", type_name(element)),
    }
}

impl Printer<'_> {
    /// How to refer to a value: by its name if it has been declared, else spelled out.
    pub(super) fn value(&mut self, id: NodeId) -> Code {
        if self.plan.form(id) == Form::Statement {
            Code::atom(&self.locals[id.index()])
        } else {
            self.compute(id)
        }
    }

    fn values(&mut self, ids: &[NodeId]) -> Vec<Code> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    /// The expression that computes a node.
    pub(super) fn compute(&mut self, id: NodeId) -> Code {
        let module = self.module;
        let ty = &module[id].ty;
        match &module[id].op {
            Op::Constant(literal) => self.literal(*literal),
            Op::Parameter(index) => {
                let word = self.word(Word::Parameter(*index));
                match ty.scalar() {
                    Some(ScalarType::Bool) => Code::infix(word, "!=", Code::atom("0u")),
                    Some(ScalarType::F16) => Code::call("f16", [word]),
                    _ => word,
                }
            }
            Op::Length(buffer) => self.word(Word::Length(*buffer)),
            Op::Builtin(builtin) => Code::atom(&self.globals.builtins[builtin]),
            Op::Bound => Code::atom(&self.locals[id.index()]),
            Op::Copy(value) | Op::Variable(value) => self.value(*value),
            Op::Unary(UnaryOp::Neg, value) => Code::prefix("-", self.value(*value)),
            Op::Unary(UnaryOp::Not, value) => {
                let symbol = if ty.scalar() == Some(ScalarType::Bool) { "!" } else { "~" };
                Code::prefix(symbol, self.value(*value))
            }
            Op::Binary(op, lhs, rhs) => self.binary(*op, *lhs, *rhs),
            Op::Cast(value) => self.cast(id, *value),
            Op::Method(method, operands) => self.method(*method, operands),
            Op::Compose(elements) => Code::call(&type_name(ty), self.values(elements)),
            Op::Repeat(element) => {
                let copies = match ty {
                    Type::Array(_, len) if !is_all_zeros(module, *element) => *len,
                    _ => 0,
                };
                Code::call(&type_name(ty), self.values(&vec![*element; copies]))
            }
            Op::Element { base, index } => {
                let text = self.value(*base).within(Binds::Atom);
                Code::atom(text + &self.accessor(&module[*base].ty, *index))
            }
            Op::Call { function, arguments } => {
                let mut arguments = self.values(arguments);
                let builtins = builtins_in(module, &self.plan, &module.functions[*function].body);
                arguments.extend(builtins.iter().map(|id| Code::atom(&self.globals.builtins[id])));
                Code::call(&self.globals.functions[*function], arguments)
            }
            Op::Load(place) => Code::atom(self.place(place)),
            Op::Atomic { op, place, operands } => {
                let pointer = Code::atom(format!("&{}", self.place(place)));
                Code::call(atomic_name(*op), [pointer].into_iter().chain(self.values(operands)))
            }
            Op::If { condition, .. } => {
                let condition = self.value(*condition);
                match self.plan.choice(module, id).expect("only a choice is an expression") {
                    Choice::And(rhs) => Code::infix(condition, "&&", self.value(rhs)),
                    Choice::Or(rhs) => Code::infix(condition, "||", self.value(rhs)),
                    Choice::Select { then, otherwise } => {
                        Code::call("select", [self.value(otherwise), self.value(then), condition])
                    }
                }
            }
            op => unreachable!("{op:?} has no value"),
        }
    }

    pub(super) fn word(&self, word: Word) -> Code {
        let (Word::Parameter(index) | Word::Length(index)) = word;
        Code::atom(match self.globals.words.get(&word) {
            Some(member) => format!("{}.{member}", self.globals.params),
            None => format!("arrayLength(&{})", self.globals.buffers[index]),
        })
    }

    pub(super) fn place(&mut self, place: &Place) -> String {
        let mut text = match place.root {
            Root::Variable(id) => &self.locals[id.index()],
            Root::Buffer(index) => &self.globals.buffers[index],
            Root::Shared(index) => &self.globals.shared[index],
        }
        .clone();
        let mut ty = self.module.root_type(place.root);
        for &index in &place.indices {
            text += &self.accessor(ty, index);
            ty = ty.element().unwrap_or(ty);
        }
        text
    }

    fn accessor(&mut self, ty: &Type, index: NodeId) -> String {
        match (ty, self.module.constant(index)) {
            (Type::UVec3, Some(Literal::Usize(axis))) => {
                [".x", ".y", ".z"][axis as usize].to_owned()
            }
            _ => format!("[{}]", self.value(index)),
        }
    }

    fn literal(&mut self, literal: Literal) -> Code {
        let text = match literal {
            Literal::Bool(value) => value.to_string(),
            // WGSL would read the digits, which overflow, before the sign.
            Literal::I32(i32::MIN) => "i32(-2147483648)".to_owned(),
            Literal::I32(value) => format!("{value}i"),
            Literal::U32(value) | Literal::Usize(value) => format!("{value}u"),
            Literal::F32(value) if value.is_finite() => format!("{value:?}f"),
            Literal::F16(value) if value.is_finite() => format!("{:?}h", value.to_f32()),
            Literal::F32(value) => {
                return self
                    .helper("f32_from_bits", Code::atom(format!("{:#x}u", value.to_bits())));
            }
            Literal::F16(value) => {
                return Code::call("f16", [self.literal(Literal::F32(value.to_f32()))]);
            }
        };
        Code { binds: if text.starts_with('-') { Binds::Unary } else { Binds::Atom }, text }
    }

    fn helper(&mut self, name: &str, argument: Code) -> Code {
        self.helpers.include(name);
        Code::call(name, [argument])
    }

    fn scalar_of(&self, id: NodeId) -> ScalarType {
        self.module[id].ty.scalar().expect("the tracer only records arithmetic on scalars")
    }

    /// The right side of `op`. Rust masks a shift's count, and naga does not.
    pub(super) fn right_side(&mut self, op: BinaryOp, rhs: NodeId) -> Code {
        match self.module.constant(rhs) {
            Some(count) if op.is_shift() => self.literal(Literal::U32(count.to_word() & 31)),
            None if op.is_shift() => Code::infix(self.value(rhs), "&", Code::atom("31u")),
            _ => self.value(rhs),
        }
    }

    fn binary(&mut self, op: BinaryOp, lhs: NodeId, rhs: NodeId) -> Code {
        let is_float = self.scalar_of(lhs).is_float();
        let (lhs, rhs) = (self.value(lhs), self.right_side(op, rhs));
        match op {
            // WGSL's `!=` is false for a NaN.
            BinaryOp::Ne if is_float => Code::prefix("!", Code::infix(lhs, "==", rhs)),
            BinaryOp::Rem if is_float => {
                self.helpers.include("rem_f32");
                Code::call("rem_f32", [lhs, rhs])
            }
            _ => Code::infix(lhs, op.symbol(), rhs),
        }
    }

    fn cast(&mut self, id: NodeId, value: NodeId) -> Code {
        let (from, to) = (self.scalar_of(value), self.scalar_of(id));
        let value = self.value(value);
        if from.wgsl() == to.wgsl() {
            value
        } else if from.is_float() && to.is_integer() {
            self.helper(&format!("{}_from_f32", to.wgsl()), value)
        } else {
            Code::call(to.wgsl(), [value])
        }
    }

    fn method(&mut self, method: Method, operands: &[NodeId]) -> Code {
        let helper = format!("{}_{}", method.name(), self.scalar_of(operands[0]).wgsl());
        let name = match method {
            _ if self.helpers.include(&helper) => &helper,
            Method::ln => "log",
            Method::signum => "sign",
            Method::mul_add => "fma",
            Method::to_degrees => "degrees",
            Method::to_radians => "radians",
            Method::to_bits => "bitcast<u32>",
            Method::from_bits => "bitcast<f32>",
            Method::count_ones => "countOneBits",
            Method::leading_zeros => "countLeadingZeros",
            Method::trailing_zeros => "countTrailingZeros",
            Method::reverse_bits => "reverseBits",
            same => same.name(),
        };
        Code::call(name, self.values(operands))
    }
}

fn atomic_name(op: AtomicOp) -> &'static str {
    match op {
        AtomicOp::Load => "atomicLoad",
        AtomicOp::Store => "atomicStore",
        AtomicOp::Swap => "atomicExchange",
        AtomicOp::CompareAndSwap => "atomicCompareExchangeWeak",
        AtomicOp::Add => "atomicAdd",
        AtomicOp::Sub => "atomicSub",
        AtomicOp::Min => "atomicMin",
        AtomicOp::Max => "atomicMax",
        AtomicOp::And => "atomicAnd",
        AtomicOp::Or => "atomicOr",
        AtomicOp::Xor => "atomicXor",
    }
}
