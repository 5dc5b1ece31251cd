//! The expression for each kind of node.

use super::code::Code;
use super::helpers::{intrinsic_name, plain_builtin};
use super::plan::{Choice, Form, is_all_zeros};
use super::types::stores_its_parts;
use super::{Printer, Word};
use wgweave_ir::{
    AXES, AtomicOp, BinaryOp, FragmentOp, Literal, MatrixAccess, NodeId, Op, Place, Root,
    ScalarType, Stage, SubgroupOp, TextureFormat, TextureOp, TextureType, Type, UnaryOp,
};

impl Printer<'_> {
    /// How to refer to a value: by its name if it has been declared, else spelled out.
    pub(super) fn value(&mut self, id: NodeId) -> Code {
        if self.plan.form(id) == Form::Statement {
            Code::atom(&self.locals[id.index()])
        } else {
            self.compute(id)
        }
    }

    pub(super) fn values(&mut self, ids: &[NodeId]) -> Vec<Code> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    /// The expression that computes a node.
    pub(super) fn compute(&mut self, id: NodeId) -> Code {
        let module = self.module;
        let ty = &module[id].ty;
        match &module[id].op {
            // Chromium's compiler drops the sign of a constant zero.
            Op::Constant(literal @ (Literal::F32(_) | Literal::F16(_)))
                if self.style.guards_builtins
                    && literal.cast(ScalarType::F32).to_bits() == 1 << 31 =>
            {
                self.float_from_bits(*literal)
            }
            Op::Constant(literal) => self.constant(ty, *literal),
            Op::Zero => Code::call(&self.types.name(ty), []),
            &Op::Parameter { argument, word } => self.parameter(id, argument, word),
            Op::Length(buffer) => self.length(*buffer),
            Op::Builtin(builtin) => Code::atom(&self.globals.builtins[builtin]),
            Op::Bound => Code::atom(&self.locals[id.index()]),
            Op::Address(variable) => match module[*variable].op {
                Op::Pointer => Code::atom(&self.locals[variable.index()]),
                _ => Code::atom(format!("&{}", self.locals[variable.index()])),
            },
            Op::Copy(value) | Op::Variable(value) => self.value(*value),
            Op::Unary(UnaryOp::Neg, value) => Code::prefix("-", self.value(*value)),
            Op::Unary(UnaryOp::Not, value) => {
                let symbol = if self.scalar_of(id) == ScalarType::Bool { "!" } else { "~" };
                Code::prefix(symbol, self.value(*value))
            }
            Op::Binary(op, lhs, rhs) => self.binary(*op, *lhs, *rhs),
            Op::Cast(value) => self.cast(id, *value),
            Op::Method(method, operands) => {
                let (scalar, operands) = (self.scalar_of(operands[0]), self.values(operands));
                match plain_builtin(*method).filter(|_| self.is_fast(scalar)) {
                    Some(builtin) => Code::call(builtin, operands),
                    None => self.helper(format!("{}_{}", method.name(), scalar.sized()), operands),
                }
            }
            Op::Intrinsic(intrinsic, operands) => {
                Code::call(&intrinsic_name(*intrinsic, self.scalar_of(id)), self.values(operands))
            }
            Op::Compose(parts) => self.compose(ty, parts),
            Op::Repeat(part) => match ty {
                Type::Array(..) if is_all_zeros(module, *part) => self.compose(ty, &[]),
                Type::Array(_, len) => self.compose(ty, &vec![*part; *len]),
                _ => self.compose(ty, &[*part]),
            },
            Op::Element { base, index } => {
                let whole = &module[*base].ty;
                let part = self.value(*base).followed_by(&self.accessor(whole, *index));
                if stores_its_parts(whole) { self.types.fetch(ty, part) } else { part }
            }
            Op::Call { function, arguments } => {
                let mut arguments = self.values(arguments);
                let builtins = self.globals.needs[*function].builtins.iter();
                arguments.extend(builtins.map(|id| Code::atom(&self.globals.builtins[id])));
                Code::call(&self.globals.functions[*function], arguments)
            }
            Op::Load(place) => match self.place(place) {
                (kept, true) => self.types.fetch(ty, kept),
                (value, false) => value,
            },
            Op::Atomic { op: op @ AtomicOp::UniformLoad, place, .. } => {
                let (loaded, is_stored) = (self.atomic_call(*op, place, &[]), self.place(place).1);
                if is_stored { self.types.fetch(ty, loaded) } else { loaded }
            }
            Op::Atomic { op, place, operands } => self.atomic_call(*op, place, operands),
            Op::Texture { op, argument, operands } => self.texture(*op, *argument, operands),
            Op::Subgroup(op, operands) => Code::call(&subgroup_name(*op), self.values(operands)),
            Op::Fragment(op, operands) => {
                // The plain forms leave the choice of neighbours to the driver.
                let name = match op {
                    FragmentOp::Dpdx => "dpdxFine",
                    FragmentOp::Dpdy => "dpdyFine",
                    FragmentOp::Fwidth => "fwidthFine",
                    FragmentOp::Discard => return Code::atom("discard"),
                };
                Code::call(name, self.values(operands))
            }
            Op::CooperativeAccess(access) => {
                let MatrixAccess { place, stride, row_major, value, .. } = &**access;
                let order = if *row_major { "T" } else { "" };
                let name = match value {
                    Some(_) => format!("coopStore{order}"),
                    None => format!("coopLoad{order}<{}>", self.types.name(ty)),
                };
                let mut arguments = self.values(value.as_slice());
                arguments.extend([self.pointer(place), self.value(*stride)]);
                Code::call(&name, arguments)
            }
            Op::CooperativeMulAdd(operands) => Code::call("coopMultiplyAdd", self.values(operands)),
            Op::Report { site, operands } => self.report(*site, operands),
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
            op @ (Op::Pointer
            | Op::Store { .. }
            | Op::Barrier(_)
            | Op::Abort
            | Op::Check(..)
            | Op::For { .. }
            | Op::While { .. }
            | Op::Loop { .. }
            | Op::Block { .. }
            | Op::Break(_)
            | Op::Continue(_)
            | Op::Return(_)) => unreachable!("{op:?} has no value"),
        }
    }

    fn member(&self, word: Word) -> Option<Code> {
        Some(Code::atom(format!("{}.{}", self.globals.params, self.globals.words.get(&word)?.0)))
    }

    fn parameter(&mut self, id: NodeId, argument: usize, first: usize) -> Code {
        let ty = self.scalar_of(id);
        let words =
            (first..first + ty.words()).filter_map(|at| self.member(Word::Parameter(argument, at)));
        let mut words: Vec<_> = words.collect();
        match ty {
            ScalarType::Bool => Code::infix(words.remove(0), "!=", Code::atom("0u")),
            ScalarType::F16 => Code::call("f16", words),
            _ if ty.words() == 1 => words.remove(0),
            _ => {
                let bits = self.helper("join_halves".to_owned(), [Code::call("vec2", words)]);
                Code::call(&format!("bitcast<{ty}>"), [bits])
            }
        }
    }

    pub(super) fn length(&self, buffer: usize) -> Code {
        let measured = || Code::atom(format!("arrayLength(&{})", self.globals.buffers[buffer]));
        self.member(Word::Length(buffer)).unwrap_or_else(measured)
    }

    fn compose(&mut self, ty: &Type, parts: &[NodeId]) -> Code {
        let parts = parts.iter().map(|&part| match stores_its_parts(ty) {
            true => self.stored_value(part),
            false => self.value(part),
        });
        let parts: Vec<_> = parts.collect();
        Code::call(&self.types.name(ty), parts)
    }

    /// A value, to be kept in a field or an element.
    pub(super) fn stored_value(&mut self, id: NodeId) -> Code {
        if let Some(Literal::Bool(value)) = self.module.constant(id) {
            return self.literal(Literal::U32(value.into()));
        }
        let value = self.value(id);
        self.types.store(&self.module[id].ty, value)
    }

    /// Also tells whether the place lies in a field or an element.
    pub(super) fn place(&mut self, place: &Place) -> (Code, bool) {
        let mut code = match place.root {
            Root::Variable(id) => match (&self.module[id].op, Code::atom(&self.locals[id.index()]))
            {
                (Op::Pointer, pointer) => Code::prefix("*", pointer),
                (_, variable) => variable,
            },
            Root::Buffer(index) => Code::atom(&self.globals.buffers[index]),
            Root::Shared(index) => Code::atom(&self.globals.shared[index]),
            Root::Table(index) => self.table(index),
        };
        let (mut ty, mut is_stored) = (self.module.root_type(place.root), false);
        for &index in &place.indices {
            code = code.followed_by(&self.accessor(&ty, index));
            is_stored |= stores_its_parts(&ty);
            ty = self.module.part_type(&ty, index).unwrap_or(Type::Unit);
        }
        (code, is_stored)
    }

    pub(super) fn pointer(&mut self, place: &Place) -> Code {
        Code::atom(format!("&{}", self.place(place).0))
    }

    fn accessor(&mut self, ty: &Type, index: NodeId) -> String {
        match (ty, self.module.constant(index).and_then(Literal::integer)) {
            (Type::Vector(..), Some(at)) => format!(".{}", AXES[at as usize]),
            (Type::Record(record), Some(at)) => {
                format!(".{}", self.types.member(record, at as usize))
            }
            _ => format!("[{}]", self.value(index)),
        }
    }

    /// Calls `method_type`, which is a helper or else a builtin.
    pub(super) fn helper(
        &mut self,
        name: String,
        arguments: impl IntoIterator<Item = Code>,
    ) -> Code {
        Code::call(&self.helpers.resolve(name), arguments)
    }

    /// The hardware's plain functions serve for this type.
    fn is_fast(&self, ty: ScalarType) -> bool {
        self.module.fast_math && ty == ScalarType::F32
    }

    pub(super) fn scalar_of(&self, id: NodeId) -> ScalarType {
        self.module[id].ty.innermost().expect("the tracer only records arithmetic on numbers")
    }

    fn binary(&mut self, op: BinaryOp, lhs: NodeId, rhs: NodeId) -> Code {
        let ty = self.scalar_of(lhs);
        let (lhs, rhs) = (self.value(lhs), self.value(rhs));
        self.operate(ty, lhs, op, rhs)
    }

    pub(super) fn operate(&mut self, ty: ScalarType, lhs: Code, op: BinaryOp, rhs: Code) -> Code {
        match op {
            BinaryOp::Lt if ty == ScalarType::I64 => self.helper("less_i64".into(), [lhs, rhs]),
            BinaryOp::Gt if ty == ScalarType::I64 => self.helper("greater_i64".into(), [lhs, rhs]),
            BinaryOp::Le if ty == ScalarType::I64 => {
                Code::prefix("!", self.operate(ty, lhs, BinaryOp::Gt, rhs))
            }
            BinaryOp::Ge if ty == ScalarType::I64 => {
                Code::prefix("!", self.operate(ty, lhs, BinaryOp::Lt, rhs))
            }
            // WGSL's `!=` is false for a NaN.
            BinaryOp::Ne if ty.is_float() => Code::prefix("!", Code::infix(lhs, "==", rhs)),
            BinaryOp::Rem if ty.is_float() && !self.is_fast(ty) => {
                self.helper(format!("rem_{ty}"), [lhs, rhs])
            }
            _ => Code::infix(lhs, op.symbol(), rhs),
        }
    }

    fn cast(&mut self, id: NodeId, value: NodeId) -> Code {
        let (from, to) = (self.scalar_of(value), self.scalar_of(id));
        let value = self.value(value);
        if from.sized().name() == to.sized().name() {
            value
        } else if from.is_float() && to.is_integer() && !self.is_fast(from) {
            self.helper(format!("{}_from_{from}", to.sized().name()), [value])
        } else {
            Code::call(to.sized().name(), [value])
        }
    }

    /// WGSL's texels always have four channels.
    fn texture(&mut self, op: TextureOp, argument: usize, operands: &[NodeId]) -> Code {
        let mut arguments = vec![Code::atom(&self.globals.buffers[argument])];
        if let TextureOp::Sample(edge) = op {
            arguments.push(Code::atom(&self.globals.samplers[&edge]));
        }
        arguments.extend(self.values(operands));
        let Type::Texture(TextureType { format, .. }) = self.module.arguments[argument].ty else {
            unreachable!("the verifier has checked that it is a texture");
        };
        let (name, last) = match op {
            TextureOp::Size => return Code::call("textureDimensions", arguments),
            TextureOp::Load => ("textureLoad", Some(Code::atom("0"))),
            TextureOp::Sample(_) if self.module.stage() == Stage::Fragment => {
                ("textureSample", None)
            }
            TextureOp::Read => ("textureLoad", None),
            TextureOp::Sample(_) | TextureOp::Nearest(_) => {
                ("textureSampleLevel", Some(Code::atom("0.0")))
            }
            TextureOp::Store => {
                let texel = arguments.pop().map(|texel| four_channels(texel, format));
                return Code::call("textureStore", arguments.into_iter().chain(texel));
            }
        };
        let call = Code::call(name, arguments.into_iter().chain(last));
        call.followed_by(["", ".x", ".xy"].get(format.channels()).unwrap_or(&""))
    }
}

/// Some drivers keep the low bits of an integer that is too large for its channel.
fn four_channels(texel: Code, format: TextureFormat) -> Code {
    let (stored, scalar) = (format.stored(), format.read_as());
    let splat = |value: i128| Code::atom(format!("vec4<{scalar}>({value})"));
    match format.channels() {
        1 => Code::call("vec4", [texel]),
        2 => Code::call("vec4", [texel, Code::atom("0"), Code::atom("0")]),
        _ if stored.is_small() && scalar.is_integer() => {
            Code::call("clamp", [texel, splat(stored.limits().0), splat(stored.limits().1)])
        }
        _ => texel,
    }
}

fn subgroup_name(op: SubgroupOp) -> String {
    format!("subgroup{op:?}")
}
