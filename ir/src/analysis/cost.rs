//! How much code a kernel has, and how much work it does.

use super::evaluate;
use crate::{BinaryOp, Block, Cost, Intrinsic, Literal, Module, NodeId, Op, Range, Root, Type};

/// For a loop whose iterations depend on the data.
const UNKNOWN_ITERATIONS: f64 = 16.0;

/// How many nodes a block has, at any depth.
pub fn size(module: &Module, block: &Block) -> usize {
    let mut size = 0;
    module.walk(block, &mut |_, _| size += 1);
    size
}

/// The size of each body and the depth of its blocks, if every call in it were inlined. The
/// kernel's own body is the last.
pub fn inlined_extents(module: &Module) -> Vec<(usize, usize)> {
    fn of(module: &Module, block: &Block, callees: &[(usize, usize)]) -> (usize, usize) {
        let (mut size, mut depth) = (block.nodes.len(), 0);
        for op in block.nodes.iter().map(|&id| &module[id].op) {
            let called =
                if let Op::Call { function, .. } = op { Some(callees[*function]) } else { None };
            let inner = op.blocks().map(|inner| of(module, inner, callees));
            for (more, deeper) in inner.map(|(size, depth)| (size, depth + 1)).chain(called) {
                (size, depth) = (size.saturating_add(more), depth.max(deeper));
            }
        }
        (size, depth)
    }
    let mut extents = Vec::new();
    module.bodies().for_each(|body| extents.push(of(module, body, &extents)));
    extents
}

/// What one invocation does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub flops: f64,
    pub special_functions: f64,
}

impl Work {
    fn of_flops(flops: f64) -> Self {
        Self { flops, special_functions: 0.0 }
    }

    fn with(self, other: Self, combine: fn(f64, f64) -> f64) -> Self {
        Self {
            flops: combine(self.flops, other.flops),
            special_functions: combine(self.special_functions, other.special_functions),
        }
    }

    fn plus(self, other: Self) -> Self {
        self.with(other, |a, b| a + b)
    }

    fn times(self, iterations: Option<f64>) -> Self {
        let count = iterations.unwrap_or(UNKNOWN_ITERATIONS);
        Self { flops: self.flops * count, special_functions: self.special_functions * count }
    }
}

/// Counts the costlier arm of each branch. `input` gives a parameter, a length or an id, as the
/// first invocation of the launch has it.
pub fn work(module: &Module, input: &dyn Fn(NodeId) -> Option<Literal>) -> Work {
    Estimate { module, input, arguments: Vec::new() }.block(&module.body)
}

struct Estimate<'a> {
    module: &'a Module,
    input: &'a dyn Fn(NodeId) -> Option<Literal>,
    /// The known arguments of the calls that are being counted, each with its parameter.
    arguments: Vec<(NodeId, Literal)>,
}

impl Estimate<'_> {
    fn block(&mut self, block: &Block) -> Work {
        block.nodes.iter().fold(Work::default(), |work, &id| work.plus(self.node(id)))
    }

    fn node(&mut self, id: NodeId) -> Work {
        let module = self.module;
        let width = |id: NodeId| match &module[id].ty {
            // A subgroup shares it.
            Type::Cooperative(matrix) => (matrix.size * matrix.size) as f64 / 32.0,
            ty => ty.scalar_count() as f64,
        };
        Work::of_flops(match &module[id].op {
            _ if module[id].known.is_some() => 0.0,
            &Op::Binary(BinaryOp::Mul, a, b)
                if matches!(module[a].ty, Type::Matrix(..)) && width(b) > 1.0 =>
            {
                2.0 * width(id) * width(a).sqrt()
            }
            Op::Intrinsic(Intrinsic::Dot | Intrinsic::Length, operands) => 2.0 * width(operands[0]),
            Op::Unary(..)
            | Op::Binary(..)
            | Op::Intrinsic(..)
            | Op::Atomic { .. }
            | Op::Fragment(..)
            | Op::Subgroup(..) => width(id),
            &Op::Store { op: Some(_), value, .. } => width(value),
            Op::Method(method, _) => match method.cost() {
                Cost::Arithmetic(operations) => f64::from(operations) * width(id),
                Cost::Special => return Work { flops: 0.0, special_functions: width(id) },
            },
            Op::CooperativeMulAdd(_) => 2.0 * width(id) * (32.0 * width(id)).sqrt(),
            Op::Call { function, arguments } => return self.call(*function, arguments),
            Op::If { then, otherwise, .. } => {
                return self.block(then).with(self.block(otherwise), f64::max);
            }
            Op::For { range, body, .. } => return self.block(body).times(self.iterations(range)),
            Op::While { condition, body, .. } => {
                let iterations =
                    condition.result.and_then(|test| self.iterations_while(test, body));
                return self.block(condition).plus(self.block(body)).times(iterations);
            }
            Op::Loop { body, .. } => return self.block(body).times(None),
            Op::Block { body, .. } => return self.block(body),
            Op::Constant(_) | Op::Zero | Op::Parameter { .. } | Op::Length(_) | Op::Builtin(_) => {
                0.0
            }
            Op::Bound | Op::Pointer | Op::Address(_) | Op::Copy(_) | Op::Cast(_) => 0.0,
            Op::Compose(_) | Op::Repeat(_) | Op::Element { .. } | Op::Variable(_) => 0.0,
            Op::Load(_) | Op::Store { .. } | Op::Texture { .. } | Op::CooperativeAccess(_) => 0.0,
            Op::Barrier(_) | Op::Report { .. } | Op::Check(..) | Op::Abort => 0.0,
            Op::Break(_) | Op::Continue(_) | Op::Return(_) => 0.0,
        })
    }

    fn call(&mut self, function: usize, arguments: &[NodeId]) -> Work {
        let (function, outer) = (&self.module.functions[function], self.arguments.len());
        for (&parameter, &argument) in function.parameters.iter().zip(arguments) {
            self.arguments.extend(self.value(argument).map(|value| (parameter, value)));
        }
        let work = self.block(&function.body);
        self.arguments.truncate(outer);
        work
    }

    fn iterations(&self, range: &Range) -> Option<f64> {
        let [start, end, step] =
            [range.start, range.end, range.step].map(|id| self.value(id)?.integer());
        Some(range.iterations([start?, end?, step?])[2] as f64)
    }

    /// For `while count < limit { count += step }`, where the test may be one side of an `&&`.
    fn iterations_while(&self, test: NodeId, body: &Block) -> Option<f64> {
        let (module, mut iterations) = (self.module, None);
        super::conditions::for_each_implied(module, test, true, |test, holds| {
            if let Op::Binary(op @ (BinaryOp::Lt | BinaryOp::Le), counter, end) = module[test].op
                && let Op::Load(place) = &module[counter].op
                && let Root::Variable(variable) = place.root
                && let Op::Variable(start) = module[variable].op
                && let Some(step) = body.nodes.iter().find_map(|&id| match module[id].op {
                    Op::Store { place: ref stored, op: Some(BinaryOp::Add), value }
                        if stored == place =>
                    {
                        Some(value)
                    }
                    _ => None,
                })
                && holds
            {
                let range = Range {
                    counter,
                    start,
                    end,
                    step,
                    inclusive: op == BinaryOp::Le,
                    reverse: false,
                };
                iterations = iterations.or(self.iterations(&range));
            }
        });
        iterations
    }

    fn value(&self, id: NodeId) -> Option<Literal> {
        evaluate(self.module, id, &mut |id| {
            let argument = self.arguments.iter().rfind(|(parameter, _)| *parameter == id);
            argument.map(|&(_, value)| value).or_else(|| (self.input)(id))
        })
    }
}
