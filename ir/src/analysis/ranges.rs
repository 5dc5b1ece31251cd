//! The values that each scalar can have at one point of a kernel: from how it was computed, and
//! from the conditions that lead there.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Interval;
use super::conditions::for_each_implied;
use super::floats::FloatRange;
use crate::{
    BinaryOp, Block, Builtin, Intrinsic, Method, Module, NodeId, Op, ScalarType, Type, UnaryOp,
};

/// No device binds a larger buffer.
const MAX_BUFFER_BYTES: i128 = 8 << 30;
/// WebGPU allows no wider subgroup.
const MAX_SUBGROUP_SIZE: i128 = 128;

#[derive(Clone, Copy)]
enum Known {
    /// No more than its type, or its being a leaf, says.
    Nothing,
    Integer(Interval),
    Float(FloatRange),
}

/// What [`Ranges::restore`] must take back.
enum Change {
    Narrowed(NodeId, Known),
    Ordered(NodeId, NodeId),
}

/// Whoever walks the kernel calls [`define`](Self::define) for each node, in order.
#[derive(Default)]
pub(crate) struct Ranges {
    known: Vec<Known>,
    /// The pairs of integers of which the first is less than the second.
    ordered: FxHashSet<(NodeId, NodeId)>,
    changes: Vec<Change>,
}

impl Ranges {
    fn known(&self, id: NodeId) -> Known {
        self.known.get(id.index()).copied().unwrap_or(Known::Nothing)
    }

    fn set(&mut self, id: NodeId, known: Known) {
        if self.known.len() <= id.index() {
            self.known.resize(id.index() + 1, Known::Nothing);
        }
        self.known[id.index()] = known;
    }

    /// That of a scalar which is an integer or a `bool`.
    pub fn interval(&self, module: &Module, id: NodeId) -> Interval {
        if let Some(literal) = module[id].known {
            return Interval::exactly(literal.widened());
        }
        let id = module.origin(id);
        match (self.known(id), &module[id].op) {
            (Known::Integer(interval), _) => interval,
            (_, &Op::Length(buffer)) => {
                let buffer = &module.arguments[buffer];
                let element = buffer.ty.part(0).filter(|_| !buffer.is_packed);
                let stride = element.map_or(1, |it| it.stride().max(1));
                Interval::of_type(ScalarType::U32).within(0, MAX_BUFFER_BYTES / stride as i128)
            }
            (_, &Op::Builtin(builtin)) => of_builtin(module, builtin, 0),
            _ => Interval::of_type(module[id].ty.innermost().unwrap_or(ScalarType::U32)),
        }
    }

    pub fn float(&self, module: &Module, id: NodeId) -> FloatRange {
        match (module[id].known.and_then(|it| it.float()), self.known(module.origin(id))) {
            (Some(value), _) => FloatRange::exactly(value),
            (None, Known::Float(range)) => range,
            (None, _) => FloatRange::ANY,
        }
    }

    pub fn outcome(&self, module: &Module, condition: NodeId) -> Option<bool> {
        self.interval(module, condition).value().map(|value| value == 1)
    }

    /// The outcome of a comparison of two integers, if it is always the same here.
    pub fn compare(&self, module: &Module, op: BinaryOp, a: NodeId, b: NodeId) -> Option<bool> {
        let (a, b) = (module.origin(a), module.origin(b));
        // Two numbers in the order that the operands are known to have.
        let (x, y) = match (self.ordered.contains(&(a, b)), self.ordered.contains(&(b, a))) {
            _ if a == b => (0, 0),
            (true, _) => (0, 1),
            (_, true) => (1, 0),
            _ => return self.interval(module, a).compare(op, self.interval(module, b)),
        };
        Interval::exactly(x).compare(op, Interval::exactly(y))
    }

    /// Works out the range of a node from those that its operands have here.
    pub fn define(&mut self, module: &Module, id: NodeId) {
        let known = match module[id].ty {
            Type::Scalar(ScalarType::F32 | ScalarType::F64) => {
                Known::Float(self.float_result(module, id))
            }
            Type::Scalar(ty) if !ty.is_float() => self
                .integer_result(module, id, ty)
                .map_or(Known::Nothing, |it| Known::Integer(it.wrapped(ty))),
            _ => return,
        };
        self.set(id, known);
    }

    fn integer_result(&self, module: &Module, id: NodeId, ty: ScalarType) -> Option<Interval> {
        let is_integer = |id: NodeId| module[id].ty.scalar().is_some_and(|ty| !ty.is_float());
        let of = |id: NodeId| is_integer(id).then(|| self.interval(module, id));
        match module[id].op {
            Op::Binary(op, a, b) if op.is_comparison() && is_integer(a) => {
                Some(Interval::exactly(self.compare(module, op, a, b)?.into()))
            }
            Op::Binary(op, a, b) => of(a)?.unwrapped(op, of(b)?),
            Op::Unary(UnaryOp::Neg, a) => Interval::exactly(0).unwrapped(BinaryOp::Sub, of(a)?),
            Op::Unary(UnaryOp::Not, a) => {
                let all = Interval::of_type(ty);
                Interval::exactly(all.min + all.max).unwrapped(BinaryOp::Sub, of(a)?)
            }
            Op::Cast(a) => of(a),
            Op::Method(method, ref operands) => {
                let intervals =
                    operands.iter().map(|&id| of(id)).collect::<Option<SmallVec<[_; 4]>>>()?;
                Interval::method(method, &intervals, module[operands[0]].ty.scalar()?)
            }
            Op::Element { base, index }
                if let Op::Builtin(builtin) = module[module.origin(base)].op =>
            {
                Some(of_builtin(module, builtin, module.known_integer(index)? as usize))
            }
            ref op => alternatives(op)?.into_iter().map(of).reduce(|a, b| Some(a?.union(b?)))?,
        }
    }

    fn float_result(&self, module: &Module, id: NodeId) -> FloatRange {
        let of = |id: NodeId| self.float(module, id);
        match module[id].op {
            Op::Binary(op, a, b) => of(a).binary(op, of(b)),
            Op::Unary(_, a) => of(a).negated(),
            Op::Cast(a) if module[a].ty.scalar().is_some_and(ScalarType::is_float) => {
                if of(a).is_moderate() {
                    FloatRange::around(&[of(a).min, of(a).max], 0.0)
                } else {
                    FloatRange::ANY
                }
            }
            Op::Cast(a) => {
                let Interval { min, max, .. } = self.interval(module, a);
                FloatRange {
                    may_be_nan: false,
                    ..FloatRange::around(&[min as f64, max as f64], 0.0)
                }
            }
            Op::Method(method, ref operands) => FloatRange::method(
                method,
                &operands.iter().map(|&id| of(id)).collect::<SmallVec<[_; 4]>>(),
            ),
            ref op => alternatives(op).map_or(FloatRange::ANY, |[a, b]| of(a).union(of(b))),
        }
    }

    /// A point to come back to.
    pub fn mark(&self) -> usize {
        self.changes.len()
    }

    /// Forgets what was assumed since `mark`.
    pub fn restore(&mut self, mark: usize) {
        for change in self.changes.drain(mark..).rev() {
            match change {
                Change::Narrowed(id, known) => self.known[id.index()] = known,
                Change::Ordered(a, b) => _ = self.ordered.remove(&(a, b)),
            }
        }
    }

    fn narrow(&mut self, module: &Module, id: NodeId, known: Known) {
        let id = module.origin(id);
        self.changes.push(Change::Narrowed(id, self.known(id)));
        self.set(id, known);
    }

    fn bound(&mut self, module: &Module, id: NodeId, min: i128, max: i128) {
        self.narrow(module, id, Known::Integer(self.interval(module, id).within(min, max)));
        // Where both fit both types, a cast changes no value.
        if let Op::Cast(source) = module[module.origin(id)].op
            && module[source].ty.scalar().is_some_and(ScalarType::is_integer)
            && let (Some(to), known) = (module[id].ty.scalar(), self.interval(module, source))
            && known.fits(to)
        {
            self.narrow(module, source, Known::Integer(known.within(min, max)));
        }
    }

    /// Takes it that `condition == outcome` from here on.
    pub fn assume(&mut self, module: &Module, condition: NodeId, outcome: bool) {
        self.bound(module, condition, outcome.into(), outcome.into());
        for_each_implied(module, condition, outcome, |test, outcome| {
            self.bound(module, test, outcome.into(), outcome.into());
            match module[test].op {
                Op::Binary(op, a, b) if let Some(opposite) = op.negated() => match module[a].ty {
                    Type::Scalar(ty) if ty.is_float() && outcome => {
                        self.assume_of_floats(module, op, a, b)
                    }
                    Type::Scalar(ty) if ty.is_integer() => {
                        self.assume_of_integers(module, if outcome { op } else { opposite }, a, b);
                    }
                    _ => {}
                },
                Op::Method(Method::is_nan, ref operands) if !outcome => {
                    let range = FloatRange { may_be_nan: false, ..self.float(module, operands[0]) };
                    self.narrow(module, operands[0], Known::Float(range));
                }
                _ => {}
            }
        });
    }

    fn assume_of_integers(&mut self, module: &Module, op: BinaryOp, a: NodeId, b: NodeId) {
        let (x, y) = (self.interval(module, a), self.interval(module, b));
        match op {
            BinaryOp::Gt => self.assume_of_integers(module, BinaryOp::Lt, b, a),
            BinaryOp::Ge => self.assume_of_integers(module, BinaryOp::Le, b, a),
            BinaryOp::Lt | BinaryOp::Le => {
                let (gap, pair) =
                    (i128::from(op == BinaryOp::Lt), (module.origin(a), module.origin(b)));
                self.bound(module, a, x.min, y.max - gap);
                self.bound(module, b, x.min + gap, y.max);
                if gap == 1 && self.ordered.insert(pair) {
                    self.changes.push(Change::Ordered(pair.0, pair.1));
                }
            }
            BinaryOp::Eq => {
                self.bound(module, a, y.min, y.max);
                self.bound(module, b, x.min, x.max);
            }
            _ => {
                for (id, own, other) in [(a, x, y), (b, y, x)] {
                    let excludes = |end: i128| i128::from(other.value() == Some(end));
                    self.bound(
                        module,
                        id,
                        own.min + excludes(own.min),
                        own.max - excludes(own.max),
                    );
                }
            }
        }
    }

    /// A comparison of floats that holds has no NaN, unless it is `!=`.
    fn assume_of_floats(&mut self, module: &Module, op: BinaryOp, a: NodeId, b: NodeId) {
        let (low, high) = match op {
            BinaryOp::Ne => return,
            BinaryOp::Gt | BinaryOp::Ge => (b, a),
            _ => (a, b),
        };
        let (x, y) = (self.float(module, low), self.float(module, high));
        // A driver may compare a subnormal as zero.
        let slack = f64::from(f32::MIN_POSITIVE);
        let below = FloatRange { max: x.max.min(y.max + slack), may_be_nan: false, ..x };
        let above = FloatRange { min: y.min.max(x.min - slack), may_be_nan: false, ..y };
        self.narrow(module, low, Known::Float(below));
        self.narrow(module, high, Known::Float(above));
    }

    /// Takes what holds in the first or the second block of a node, once those before it are done.
    pub fn enter(&mut self, module: &Module, id: NodeId, position: usize) {
        match module[id].op {
            Op::If { condition, .. } => self.assume(module, condition, position == 0),
            Op::While { condition: Block { result: Some(test), .. }, .. } if position == 1 => {
                self.assume(module, test, true);
            }
            Op::For { range, .. } => {
                let [start, end, step] =
                    [range.start, range.end, range.step].map(|id| self.interval(module, id));
                let zeros =
                    if range.reverse || step.min == 0 { 0 } else { start.zeros.min(step.zeros) };
                let all =
                    Interval::of_type(module[range.counter].ty.scalar().unwrap_or(ScalarType::U32));
                self.set(
                    range.counter,
                    Known::Integer(Interval { zeros, ..all.within(start.min, all.max) }),
                );
                let last = match (start.value(), end.value(), step.value()) {
                    (Some(start), Some(end), Some(step)) if !range.reverse => {
                        let [first, step, count] = range.iterations([start, end, step]);
                        first + step * (count - 1)
                    }
                    _ => end.max,
                };
                self.bound(module, range.counter, start.min, last);
                let op = if range.inclusive { BinaryOp::Le } else { BinaryOp::Lt };
                self.assume_of_integers(module, op, range.counter, range.end);
            }
            _ => {}
        }
    }

    /// Takes what holds after a node, once its blocks are done.
    pub fn leave(&mut self, module: &Module, id: NodeId) {
        if let Op::If { condition, then, otherwise } = &module[id].op
            && then.diverges != otherwise.diverges
        {
            self.assume(module, *condition, otherwise.diverges);
        }
    }
}

/// The two values of which an operation gives one.
fn alternatives(op: &Op) -> Option<[NodeId; 2]> {
    match op {
        Op::Intrinsic(Intrinsic::Select, operands) => Some([operands[0], operands[1]]),
        Op::If { then, otherwise, .. } => {
            Some([then.result.or(otherwise.result)?, otherwise.result.or(then.result)?])
        }
        _ => None,
    }
}

fn of_builtin(module: &Module, builtin: Builtin, axis: usize) -> Interval {
    let size = module.workgroup_size.map(i128::from);
    let (invocations, most) = (size.iter().product::<i128>(), u32::MAX.into());
    let (min, max) = match builtin {
        Builtin::GlobalId | Builtin::VertexIndex | Builtin::InstanceIndex => (0, most),
        // No integer comes from these.
        Builtin::FragCoord | Builtin::FrontFacing => (0, most),
        Builtin::WorkgroupId => (0, most / size[axis.min(2)]),
        Builtin::NumWorkgroups => (1, most),
        Builtin::LocalId => (0, size[axis.min(2)] - 1),
        Builtin::LocalIndex | Builtin::SubgroupId => (0, invocations - 1),
        Builtin::SubgroupSize => (1, MAX_SUBGROUP_SIZE),
        Builtin::SubgroupLane => (0, MAX_SUBGROUP_SIZE - 1),
        Builtin::NumSubgroups => (1, invocations),
    };
    Interval::between(min, max).wrapped(ScalarType::U32)
}

/// Visits each node before its blocks, with the nodes before it in its own block, and the ranges
/// that hold there.
pub(crate) fn walk_with_ranges(module: &Module, visit: &mut dyn FnMut(NodeId, &[NodeId], &Ranges)) {
    type Visit<'v> = &'v mut dyn FnMut(NodeId, &[NodeId], &Ranges);
    fn walk(module: &Module, block: &Block, ranges: &mut Ranges, visit: Visit<'_>) {
        for (at, &id) in block.nodes.iter().enumerate() {
            visit(id, &block.nodes[..at], ranges);
            let (op, mark) = (&module[id].op, ranges.mark());
            for (position, inner) in op.blocks().enumerate() {
                if matches!(op, Op::If { .. }) {
                    ranges.restore(mark);
                }
                ranges.enter(module, id, position);
                walk(module, inner, ranges, visit);
            }
            ranges.restore(mark);
            ranges.define(module, id);
            ranges.leave(module, id);
        }
    }
    module.bodies().for_each(|body| walk(module, body, &mut Ranges::default(), visit));
}
