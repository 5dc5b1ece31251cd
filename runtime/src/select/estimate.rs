//! The cost of a launch, from its kernel's IR and its arguments.

use smallvec::SmallVec;
use wgweave_dsl::__private::Placement;
use wgweave_dsl::__private::ir::{
    BinaryOp, Block, Builtin, Literal, Method, Module, NodeId, Op, Place, Root, Type,
};

use super::{Cost, Processor};
use crate::launch::Given;
use crate::{Arg, Args, Error, Grid, Kernel, Result};

/// For a loop whose turns depend on the data.
const UNKNOWN_TURNS: f64 = 16.0;

impl Cost {
    /// An estimate for a launch on host slices or on tensors.
    ///
    /// It counts the costlier arm of each branch, and the turns of each loop that constants,
    /// parameters, lengths and the grid bound. Any other loop counts as 16 turns, and a kernel from
    /// WGSL as one FLOP for each invocation. If you know better, change the fields.
    pub fn of_launch(kernel: &Kernel, grid: Grid, args: &Args<'_>) -> Result<Self> {
        let (args, size) = (args.in_order_of(kernel)?, kernel.workgroup_size());
        let groups = grid
            .workgroups(size)
            .map_err(|fault| Error::Grid { kernel: kernel.name().to_owned(), fault })?;
        let invocations = groups.iter().chain(&size).map(|&it| f64::from(it)).product::<f64>();
        let count = |module| {
            Estimate { module, args: &args, groups, bound: SmallVec::new() }.block(&module.body)
        };
        let [flops, special] =
            kernel.module().map_or([1.0, 0.0], count).map(|each| (each * invocations) as u64);
        let mut cost = Self { special_functions: special, ..Self::new(flops, 0) };
        for (binding, arg) in kernel.bindings().iter().zip(&args) {
            let trips = match binding.placement() {
                Placement::Buffer(it) if it.writable && it.overwritten_within.is_none() => 2,
                _ => 1,
            };
            cost.memory_bytes += bytes_of(arg);
            cost.transfer_bytes += trips * bytes_of(arg);
            if matches!(arg.0, Given::Resource { region, .. } if !region.device().is_cpu()) {
                cost.data_on = Processor::Gpu;
            }
        }
        Ok(cost)
    }
}

fn bytes_of(arg: &Arg<'_>) -> u64 {
    match &arg.0 {
        Given::Resource { region, .. } => region.bytes(),
        Given::Slice { element, len, .. } => (len * element.stride()) as u64,
        Given::Value { .. } => 0,
    }
}

/// The FLOPs and the special functions of one invocation.
type Work = [f64; 2];

fn sum(a: Work, b: Work) -> Work {
    [a[0] + b[0], a[1] + b[1]]
}

struct Estimate<'a> {
    module: &'a Module,
    args: &'a [&'a Arg<'a>],
    groups: [u32; 3],
    /// The known arguments of the calls that are being counted.
    bound: SmallVec<[(NodeId, Literal); 4]>,
}

impl Estimate<'_> {
    fn block(&mut self, block: &Block) -> Work {
        block.nodes.iter().fold([0.0; 2], |work, &id| sum(work, self.node(id)))
    }

    fn node(&mut self, id: NodeId) -> Work {
        let module = self.module;
        let width = |id: NodeId| match &module[id].ty {
            // A subgroup shares it.
            Type::Cooperative(matrix) => (matrix.size * matrix.size) as f64 / 32.0,
            ty => ty.scalar_count() as f64,
        };
        let repeated =
            |work: Work, turns: Option<f64>| work.map(|it| it * turns.unwrap_or(UNKNOWN_TURNS));
        match &module[id].op {
            _ if module[id].known.is_some() => [0.0; 2],
            &Op::Binary(BinaryOp::Mul, a, b)
                if matches!(module[a].ty, Type::Matrix(..)) && width(b) > 1.0 =>
            {
                [2.0 * width(id) * width(a).sqrt(), 0.0]
            }
            Op::Unary(..) | Op::Binary(..) | Op::Atomic { .. } | Op::Subgroup(..) => {
                [width(id), 0.0]
            }
            &Op::Store { op: Some(_), value, .. } => [width(value), 0.0],
            Op::Method(method, operands) => match method {
                _ if is_special(*method) => [0.0, width(id)],
                Method::exp => [12.0 * width(id), 0.0],
                Method::mul_add | Method::dot | Method::length => [2.0 * width(operands[0]), 0.0],
                _ => [width(id), 0.0],
            },
            Op::CooperativeMulAdd(_) => [2.0 * width(id) * (32.0 * width(id)).sqrt(), 0.0],
            Op::Call { function, arguments } => {
                let (function, outer) = (&module.functions[*function], self.bound.len());
                for (&parameter, &argument) in function.parameters.iter().zip(arguments) {
                    self.bound.extend(self.value(argument).map(|value| (parameter, value)));
                }
                let work = self.block(&function.body);
                self.bound.truncate(outer);
                work
            }
            Op::If { condition, then, otherwise } => {
                let (then, otherwise) = (self.block(then), self.block(otherwise));
                match module[*condition].known {
                    Some(Literal::Bool(holds)) => {
                        if holds {
                            then
                        } else {
                            otherwise
                        }
                    }
                    _ => [then[0].max(otherwise[0]), then[1].max(otherwise[1])],
                }
            }
            Op::For { range, body, .. } => {
                let turns = self.turns(range.start, range.end, range.step);
                repeated(self.block(body), turns.map(|turns| turns + f64::from(range.inclusive)))
            }
            Op::While { condition, body, .. } => {
                let turns = condition.result.and_then(|test| self.turns_while(test, body));
                repeated(sum(self.block(condition), self.block(body)), turns)
            }
            Op::Loop { body, .. } => repeated(self.block(body), None),
            Op::Block { body, .. } => self.block(body),
            _ => [0.0; 2],
        }
    }

    fn turns(&self, start: NodeId, end: NodeId, step: NodeId) -> Option<f64> {
        let [start, end, step] =
            [start, end, step].map(|id| self.value(id).and_then(Literal::integer));
        Some(((end? - start?) as f64 / step?.max(1) as f64).ceil().max(0.0))
    }

    /// For `while count < limit { count += step }`, where the test may be one side of an `&&`.
    fn turns_while(&self, test: NodeId, body: &Block) -> Option<f64> {
        let module = self.module;
        let (count, limit) = match &module[test].op {
            &Op::Binary(BinaryOp::Lt | BinaryOp::Le, count, limit) => (count, limit),
            Op::If { condition, then, otherwise }
                if module.constant(otherwise.result?) == Some(Literal::Bool(false)) =>
            {
                return self
                    .turns_while(*condition, body)
                    .or_else(|| self.turns_while(then.result?, body));
            }
            _ => return None,
        };
        let Op::Load(Place { root: root @ Root::Variable(variable), .. }) = module[count].op else {
            return None;
        };
        let Op::Variable(start) = module[variable].op else { return None };
        let step = body.nodes.iter().find_map(|&id| match &module[id].op {
            Op::Store { place, op: Some(BinaryOp::Add), value } if place.root == root => {
                Some(*value)
            }
            _ => None,
        });
        self.turns(start, limit, step?)
    }

    /// An integer, as the first invocation would compute it.
    fn value(&self, id: NodeId) -> Option<Literal> {
        let node = &self.module[id];
        let ty = node.ty.scalar().filter(|ty| ty.is_integer())?;
        let whole = |value: u64| Some(Literal::from_integer(value.into(), ty));
        match &node.op {
            _ if node.known.is_some() => node.known,
            &Op::Parameter { argument, word } => match &self.args[argument].0 {
                Given::Value { words: Ok(words), .. } => {
                    whole(Literal::bits_from_words(ty, &mut words.iter().skip(word).copied()))
                }
                _ => None,
            },
            &Op::Length(buffer) => {
                let stride = self.module.root_type(Root::Buffer(buffer)).part_offset(1);
                whole(bytes_of(self.args[buffer]) / stride.max(1) as u64)
            }
            Op::Bound => self.bound.iter().rev().find(|(it, _)| *it == id).map(|&(_, value)| value),
            Op::Builtin(Builtin::LocalIndex) => whole(0),
            &Op::Element { base, index } => match self.module[self.module.origin(base)].op {
                Op::Builtin(Builtin::NumWorkgroups) => {
                    whole((*self.groups.get(self.module.known_integer(index)? as usize)?).into())
                }
                Op::Builtin(_) => whole(0),
                _ => None,
            },
            &Op::Copy(value) | &Op::Cast(value) => Some(self.value(value)?.cast(ty)),
            &Op::Binary(op, a, b) => Some(self.value(a)?.binary(op, self.value(b)?)),
            Op::Method(method, operands) => {
                let operands: Option<SmallVec<[_; 3]>> =
                    operands.iter().map(|&id| self.value(id)).collect();
                Literal::method(*method, &operands?, ty)
            }
            _ => None,
        }
    }
}

fn is_special(method: Method) -> bool {
    use Method::*;
    matches!(
        method,
        sin | cos | tan | asin | acos | atan | atan2 | sinh | cosh | tanh | asinh | acosh | atanh
    ) || matches!(method, exp2 | exp_m1 | ln | ln_1p | log | log2 | log10 | powf | cbrt | hypot)
        || matches!(method, fast_sin | fast_cos | fast_tanh | fast_pow)
}
