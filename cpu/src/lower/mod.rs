//! Turns the IR into instructions, with each value taken apart into words. The module has no calls.
//!
//! The IR's analysis of uniformity tells how wide each variable must be, and which lanes can wait.
//!
//! - `emitter`, `words`, `scalars`, `composites`: instructions, then values of growing size.
//! - `variables`, `places`, `layout`: reads and writes.
//! - `control`, `loops`: which lanes run.
//! - `grouping`: which invocations share a chunk.
//! - `ids`, `collective`, `textures`, `messages`: the builtins.
//! - `checks`, `sites`: what the checked device adds.

mod checks;
mod collective;
mod composites;
mod control;
mod emitter;
mod grouping;
mod ids;
pub mod layout;
mod loops;
mod messages;
mod places;
mod scalars;
pub mod sites;
mod textures;
mod variables;
mod words;

use std::rc::Rc;

use control::Construct;
use emitter::Emitter;
pub use grouping::Grouping;
use rustc_hash::FxHashMap;
use scalars::Scalar;
use variables::Variable;
use wgweave_ir::analysis::uniformity::{Divergence, Layout};
use wgweave_ir::{Block, Builtin, Module, NodeId, Op, ScalarType, Span, Type};

use crate::code::{Code, LANES};
use sites::Site;

/// A few nodes on large values can make a small kernel enormous.
pub const MAX_INSTRUCTIONS: usize = 4 << 20;

/// Why a kernel cannot run here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It has cooperative matrices, and its workgroup is no whole number of subgroups.
    PartialSubgroup,
    /// Its workgroup, its arrays or its inlined functions are beyond all reason.
    TooLarge,
}

/// The scalars of a value, in the order in which they are declared. A cooperative matrix has one
/// for each row, whose lanes are its columns.
type Value = Rc<[Scalar]>;

/// What the code needs to run.
#[derive(Default)]
pub struct Needs {
    pub grouping: Grouping,
    /// Those of all the workgroups in a group.
    pub workgroup_words: u32,
    pub private_words: u32,
    pub tables: Vec<u32>,
    pub sites: Vec<Site>,
    pub has_loops: bool,
}

struct Lowering<'a> {
    module: &'a Module,
    is_checked: bool,
    /// `None` only while the ids are asked how they vary.
    divergence: Option<Divergence>,
    emit: Emitter,
    needs: Needs,
    /// For each argument that is bound, its position among those.
    positions: Vec<usize>,
    /// For each argument, which of the launch's words are its value or its shape.
    words: Vec<std::ops::Range<usize>>,
    /// How many buffers and textures a launch binds.
    bound: usize,
    /// The word at which each of the module's tables starts, once it has been read.
    table_starts: Vec<Option<u32>>,
    /// The word of the tables at which each other array of constants starts.
    constant_starts: FxHashMap<Vec<u32>, u32>,
    /// Of the nodes in scope.
    values: Vec<Option<Value>>,
    /// By the node of each variable, of each `if` that has a value, and of each counter.
    variables: FxHashMap<NodeId, Variable>,
    /// Those that are open, outermost first.
    constructs: Vec<Construct>,
    /// Counts stores and loops, after which a variable must be read again.
    clock: usize,
    last_loop: usize,
    private_top: u32,
    span: Span,
}

pub fn lower(module: &Module, is_checked: bool) -> Result<(Code, Needs), Refusal> {
    let invocations = module.workgroup_size.iter().product::<u32>() as usize;
    let has_matrices = module.nodes.iter().any(|node| matches!(node.ty, Type::Cooperative(_)));
    if has_matrices && !invocations.is_multiple_of(LANES) {
        return Err(Refusal::PartialSubgroup);
    }
    let mut lowering = Lowering::new(module, is_checked);
    // Nothing reads these, so they are removed with whatever else is unused.
    let ids = Builtin::COMPUTE
        .map(|id| Vec::from_iter(lowering.builtin(id).iter().map(|it| it.low.pattern())));
    let builtin = &|id: Builtin| ids[id as usize].clone();
    let loads_vary = is_checked || lowering.needs.grouping.workgroups() > 1;
    lowering.divergence =
        Some(Divergence::new(module, &Layout { lanes: LANES as u32, builtin, loads_vary }));
    lowering.entry_point();
    if lowering.is_too_large() {
        return Err(Refusal::TooLarge);
    }
    Ok((lowering.emit.code, lowering.needs))
}

impl<'a> Lowering<'a> {
    fn new(module: &'a Module, is_checked: bool) -> Self {
        let (grouping, shared) = (Grouping::of(module, is_checked), module.shared.iter());
        let needs = Needs {
            grouping,
            workgroup_words: grouping.workgroups()
                * shared.map(|it| layout::words(&it.ty)).sum::<u32>(),
            ..Needs::default()
        };
        let mut bound = 0;
        let positions = module.arguments.iter().map(|argument| {
            let position = bound;
            bound += usize::from(!argument.is_parameter());
            position
        });
        Self {
            module,
            is_checked,
            divergence: None,
            emit: Emitter::new(),
            needs,
            positions: positions.collect(),
            words: module.parameter_words(),
            bound,
            table_starts: vec![None; module.tables.len()],
            constant_starts: FxHashMap::default(),
            values: vec![None; module.nodes.len()],
            variables: FxHashMap::default(),
            constructs: Vec::new(),
            clock: 0,
            last_loop: 0,
            private_top: 0,
            span: Span::Rust(module.location),
        }
    }

    fn divergence(&self) -> &Divergence {
        self.divergence.as_ref().expect("the analysis runs before any node is lowered")
    }

    fn is_too_large(&self) -> bool {
        self.emit.code.body.len() > MAX_INSTRUCTIONS
    }

    /// Gives the block's result. What it computes stays in scope.
    fn block(&mut self, block: &Block) -> Option<Value> {
        for &id in &block.nodes {
            if self.is_too_large() {
                return None;
            }
            self.span = self.module[id].span;
            self.values[id.index()] = self.node(id);
        }
        block.result.filter(|_| !block.diverges).map(|result| self.value(result))
    }

    fn value(&mut self, id: NodeId) -> Value {
        let node = &self.module[id];
        if let Some(literal) = node.known {
            return [self.emit.literal(literal)].into();
        }
        match node.op {
            Op::Parameter { argument, word } => [self.parameter(argument, word, &node.ty)].into(),
            Op::Length(argument) => [Scalar::new(ScalarType::U32, self.length(argument))].into(),
            Op::Builtin(builtin) => self.builtin(builtin),
            // Also what never ran, and so is never used.
            _ => self.values[id.index()].clone().unwrap_or_else(|| self.zeros(&node.ty)),
        }
    }

    fn scalar(&mut self, id: NodeId) -> Scalar {
        self.value(id)[0]
    }

    fn node(&mut self, id: NodeId) -> Option<Value> {
        let module = self.module;
        let ty = &module[id].ty;
        match &module[id].op {
            _ if module[id].known.is_some() => {}
            Op::Copy(value) => return Some(self.value(*value)),
            Op::Unary(..) | Op::Binary(..) | Op::Cast(_) | Op::Method(..) | Op::Intrinsic(..) => {
                return Some(self.computed(id));
            }
            Op::Compose(parts) => {
                return Some(parts.iter().flat_map(|&it| self.value(it).to_vec()).collect());
            }
            Op::Repeat(part) => return Some(self.value(*part).repeat(ty.part_count()?).into()),
            Op::Element { base, index } => return Some(self.element(*base, *index)),
            Op::Variable(first) => {
                let value = self.value(*first);
                self.declare(id);
                self.initialise(id, &value);
            }
            Op::Load(place) => return Some(self.load(place)),
            Op::Store { place, op, value } => self.store(id, place, *op, *value),
            Op::Atomic { op, place, operands } => return Some(self.atomic(*op, place, operands)),
            Op::Texture { op, argument, operands } => {
                return self.texture(*op, *argument, operands);
            }
            Op::Barrier(barrier) => {
                self.emit.fence();
                self.check_barrier(*barrier);
            }
            Op::Subgroup(op, operands) => return Some(self.subgroup(*op, operands)),
            Op::CooperativeAccess(access) => {
                // Its lanes reach memory for each other.
                self.emit.fence();
                let loaded = self.matrix_access(&module[access.value.unwrap_or(id)].ty, access);
                self.emit.fence();
                return loaded;
            }
            Op::CooperativeMulAdd(operands) => return Some(self.matrix_mul_add(*operands)),
            Op::Report { site, operands } => self.report(*site, operands),
            Op::Check(precondition, operands) => self.check_precondition(precondition, *operands),
            Op::If { condition, then, otherwise } => {
                return self.branch(id, *condition, [then, otherwise]);
            }
            Op::For { label, range, body } => self.scoped(|it| it.for_loop(*label, range, body)),
            Op::While { label, condition, body } => self.while_loop(*label, Some(condition), body),
            Op::Loop { label, body } => self.while_loop(*label, None, body),
            Op::Block { label, body } => return self.labelled_block(*label, body),
            Op::Break(label) => self.jump(Some(*label), false),
            Op::Continue(label) => self.jump(Some(*label), true),
            Op::Return(_) => self.jump(None, false),
            Op::Constant(_)
            | Op::Zero
            | Op::Parameter { .. }
            | Op::Length(_)
            | Op::Builtin(_)
            | Op::Bound => {
                unreachable!("a leaf is in no block")
            }
            Op::Fragment(..) => unreachable!("only kernels are launched"),
            Op::Call { .. } | Op::Pointer | Op::Address(_) | Op::Abort => {
                unreachable!("the passes for the CPU leave no call and no abort")
            }
        }
        None
    }
}
