//! Which values have a gradient: those that are *varied*, since they depend on a chosen input, and
//! *useful*, since an output depends on them. Only such an *active* operation is ever refused.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flatten::Flat;
use super::order::{accessed, in_phase_with, writes, written};
use super::rules::operands_of;
use super::slopes::has_slope;
use super::types::has_floats;
use crate::{
    AtomicOp, BinaryOp, Intrinsic, Method, Module, NodeId, Op, Root, ScalarType, Span, SubgroupOp,
    TextureOp, Type,
};

/// What to differentiate, by the indices of arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Request {
    pub inputs: Vec<usize>,
    /// The outputs that have no gradient.
    pub ignored: Vec<usize>,
}

/// Why a kernel has no derivative.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// The cause, and the remedy.
    pub reason: String,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Value(NodeId),
    Memory(Root),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cell {
    Floats(Holder),
    /// Integers that were made from the bits of floats, where a gradient would be lost unseen.
    Bits(Holder),
}

pub(super) struct Activity {
    varied: FxHashSet<Cell>,
    useful: FxHashSet<Cell>,
    /// The arguments that it writes, and whose gradient counts.
    pub outputs: Vec<usize>,
}

fn memory(root: Root) -> Cell {
    Cell::Floats(Holder::Memory(root))
}

fn value(id: NodeId) -> Cell {
    Cell::Floats(Holder::Value(id))
}

impl Activity {
    pub fn new(flat: &Flat, request: &Request) -> Result<Self, Refusal> {
        let (module, mut graph) = (&flat.module, Graph { module: &flat.module, edges: Vec::new() });
        module.walk(&module.body, &mut |id, op| {
            if !flat.stopped.contains(&id) {
                graph.add(id, op);
            }
        });
        let argument = |&index: &usize| memory(Root::Buffer(index));
        let varied = reach(graph.edges.iter().copied(), request.inputs.iter().map(argument));
        let outputs = Vec::from_iter((0..module.arguments.len()).filter(|index| {
            module.arguments[*index].writable
                && varied.contains(&argument(index))
                && !request.ignored.contains(index)
        }));
        let reversed = graph.edges.iter().map(|&(from, to)| (to, from));
        let activity =
            Self { useful: reach(reversed, outputs.iter().map(argument)), varied, outputs };
        activity.check(module).map(|()| activity)
    }

    fn has(&self, cell: Cell) -> bool {
        self.varied.contains(&cell) && self.useful.contains(&cell)
    }

    pub fn of(&self, id: NodeId) -> bool {
        self.has(value(id))
    }

    pub fn of_root(&self, root: Root) -> bool {
        self.has(memory(root))
    }

    fn check(&self, module: &Module) -> Result<(), Refusal> {
        let is_active_load = |id: NodeId| {
            matches!(module[id].op, Op::Atomic { op: AtomicOp::Load, .. }) && self.of(id)
        };
        let (changed, mut unordered) = (written(module, &module.body), FxHashSet::default());
        if module.any(|op| matches!(op, Op::Atomic { op: AtomicOp::Load, .. })) {
            let after_loads = in_phase_with(module, |op| !writes(op));
            let overtaking = after_loads.into_iter().filter(|&id| writes(&module[id].op));
            let overtaken =
                in_phase_with(module, writes).into_iter().filter(|&id| is_active_load(id));
            unordered.extend(overtaking.chain(overtaken).filter_map(|id| accessed(&module[id].op)));
            unordered.extend(changed.into_iter().filter(|root| matches!(root, Root::Buffer(_))));
        }
        let mut first = None;
        module.walk(&module.body, &mut |id, op| {
            let reason = match accessed(op) {
                Some(root) if is_active_load(id) && unordered.contains(&root) => Some(
                    "other invocations can change this atomic while it is read; read it after a `workgroup_barrier` if it is in workgroup memory, and otherwise in the next launch",
                ),
                _ => self.objection(module, id, op),
            };
            let refusal = reason.map(|it| Refusal { reason: it.to_owned(), span: module[id].span });
            first = first.take().or(refusal);
        });
        first.map_or(Ok(()), Err)
    }

    fn objection(&self, module: &Module, id: NodeId, op: &Op) -> Option<&'static str> {
        use AtomicOp::*;
        let is_varied = |&operand: &NodeId| self.varied.contains(&value(operand));
        let changes_active = writes(op) && accessed(op).is_some_and(|root| self.of_root(root));
        Some(match op {
            Op::Intrinsic(Intrinsic::FromBits | Intrinsic::Unpack(_), _) if self.of(id) => {
                "this float is made from the bits of another; do that in a `#[function(gradient = ..)]`, or in a `#[function(no_gradient)]`"
            }
            Op::Atomic { op: Add, operands, .. }
                if module[id].ty == ScalarType::F64.into() && self.of(operands[0]) =>
            {
                "the gradient of an `f64` that several invocations read has no gradient of its own; use `f32`"
            }
            Op::Atomic { op: Add | Sub, .. } if self.of(id) => {
                "what a float's `fetch_add` gives depends on the order of invocations; leave it unused, or use `workgroup_exclusive_sum`"
            }
            Op::Atomic { op: Store, operands, .. }
                if changes_active && operands.iter().any(is_varied) =>
            {
                "it is unknown whose atomic `store` stays; use `fetch_add`, or a slice that is not atomic"
            }
            Op::Atomic { op: Swap | CompareAndSwap | Min | Max, .. } if changes_active => {
                "it is unknown whose value this atomic keeps; use `fetch_add`, `workgroup_max` or `wgweave_ops::max`"
            }
            Op::Texture { .. } if changes_active || self.of(id) => {
                "textures and their coordinates have no gradient; use a tensor, or read it in a `#[function(no_gradient)]`"
            }
            Op::CooperativeAccess(_) | Op::CooperativeMulAdd(_)
                if changes_active || self.of(id) =>
            {
                "cooperative matrices have no gradient; use `wgweave_ops::matmul`, or give the launch a `Rule`"
            }
            Op::Subgroup(
                SubgroupOp::Mul | SubgroupOp::InclusiveMul | SubgroupOp::ExclusiveMul,
                _,
            ) if self.of(id) => "a product over a subgroup has no gradient; use `workgroup_reduce`",
            Op::Call { function, .. } if waits_for_others(module, *function) => {
                "a function with a `gradient` cannot use barriers or subgroups; do that in its caller"
            }
            _ => return None,
        })
    }
}

fn waits_for_others(module: &Module, function: usize) -> bool {
    module.any_in(&module.functions[function].body, &|op| match *op {
        Op::Call { function, .. } => waits_for_others(module, function),
        _ => op.is_collective(),
    })
}

/// The `f32` that this node rounds to a `bf16`. The tracer spells that out in bits.
pub(super) fn rounded_to_bf16(module: &Module, id: NodeId) -> Option<NodeId> {
    if let Op::Cast(held) = module[id].op
        && module[id].ty == ScalarType::BF16.into()
        && let Op::Intrinsic(Intrinsic::FromBits, bits) = &module[held].op
        && let Op::Binary(BinaryOp::BitAnd, chosen, _) = module[bits[0]].op
        && let Op::Intrinsic(Intrinsic::Select, choices) = &module[chosen].op
        && let Op::Method(Method::is_nan, tested) = &module[choices[2]].op
    {
        return Some(tested[0]);
    }
    None
}

fn reach(
    edges: impl Iterator<Item = (Cell, Cell)>,
    starts: impl Iterator<Item = Cell>,
) -> FxHashSet<Cell> {
    let mut next = FxHashMap::<_, Vec<_>>::default();
    edges.for_each(|(from, to)| next.entry(from).or_default().push(to));
    let (mut work, mut reached) = (Vec::from_iter(starts), FxHashSet::default());
    while let Some(cell) = work.pop() {
        reached.insert(cell);
        work.extend(next.remove(&cell).unwrap_or_default());
    }
    reached
}

/// What flows into what.
struct Graph<'m> {
    module: &'m Module,
    edges: Vec<(Cell, Cell)>,
}

impl Graph<'_> {
    fn flow(&mut self, from: Holder, to: Holder) {
        let types = [from, to].map(|holder| match holder {
            Holder::Value(id) => self.module[id].ty.clone(),
            Holder::Memory(root) => self.module.root_type(root),
        });
        let has_integers =
            |ty: &Type| ty.contains(&mut |it| it.innermost().is_some_and(ScalarType::is_integer));
        if types.iter().all(has_floats) {
            self.edges.push((Cell::Floats(from), Cell::Floats(to)));
        }
        if types.iter().all(has_integers) {
            self.edges.push((Cell::Bits(from), Cell::Bits(to)));
        }
    }

    fn add(&mut self, id: NodeId, op: &Op) {
        let (module, own) = (self.module, Holder::Value(id));
        let mut sources = match op {
            _ if let Some(exact) = rounded_to_bf16(module, id) => vec![exact],
            &Op::Element { base, .. } => vec![base],
            &Op::Store { value, .. } => vec![value],
            Op::Load(_) | Op::Texture { op: TextureOp::Size, .. } => Vec::new(),
            Op::Atomic { operands, .. } => operands.clone(),
            Op::If { .. } => op.blocks().filter_map(|arm| arm.result).collect(),
            _ => operands_of(op),
        };
        if let Op::Method(method, _) = *op {
            let mut positions = 0..;
            sources.retain(|_| positions.next().is_some_and(|at| has_slope(method, at)));
        }
        let target = match (op, accessed(op)) {
            (Op::Variable(_), _) => Holder::Memory(Root::Variable(id)),
            (_, Some(root)) => {
                self.flow(Holder::Memory(root), own);
                if writes(op) { Holder::Memory(root) } else { own }
            }
            _ => own,
        };
        for source in sources {
            let from = Holder::Value(source);
            if let Op::Parameter { argument, .. } = module[source].op {
                self.flow(Holder::Memory(Root::Buffer(argument)), from);
            }
            match op {
                Op::Method(Method::to_bits, _)
                | Op::Intrinsic(Intrinsic::Pack(_) | Intrinsic::PackClamped(_), _) => {
                    self.edges.push((Cell::Floats(from), Cell::Bits(own)));
                }
                Op::Intrinsic(Intrinsic::FromBits | Intrinsic::Unpack(_), _)
                    if has_floats(&module[id].ty) =>
                {
                    self.edges.push((Cell::Bits(from), Cell::Floats(own)));
                }
                _ => {}
            }
            self.flow(from, target);
        }
    }
}
