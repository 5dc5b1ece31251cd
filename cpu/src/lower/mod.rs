//! Turns the IR into instructions: functions are inlined, and values taken apart into words.
//!
//! Each variable and loop is first taken to be uniform. Whatever turns out not to be is noted in
//! the [`Facts`], and the kernel is lowered again, until nothing new is learnt.
//!
//! - `emitter`, `words`, `scalars`, `composites`: instructions, then values of growing size.
//! - `variables`, `places`, `layout`: reads and writes.
//! - `control`, `loops`: which lanes run.
//! - `ids`, `collective`, `textures`, `messages`: the builtins.
//! - `checks`: what the checked device adds.

mod checks;
mod collective;
mod composites;
mod control;
mod emitter;
mod ids;
pub mod layout;
mod loops;
mod messages;
mod places;
mod scalars;
mod textures;
mod variables;
mod words;

use std::panic::Location;
use std::rc::Rc;

use control::{Construct, TargetFacts};
use emitter::Emitter;
use rustc_hash::FxHashMap;
use scalars::Scalar;
use variables::{Variable, VariableFacts};
use wgweave_dsl::__private::Placement;
use wgweave_dsl::__private::ir::{Block, Module, NodeId, Op, ScalarType, Type};
use wgweave_dsl::Kernel;

use crate::check::Site;
use crate::code::{Code, LANES};
use crate::program::Refusal;

/// Inlining can make a small kernel enormous.
const MAX_INSTRUCTIONS: usize = 4 << 20;

/// The scalars of a value, in the order in which they are declared. A cooperative matrix has one
/// for each row, whose lanes are its columns.
type Value = Rc<[Scalar]>;

/// What the code needs to run.
#[derive(Default)]
pub struct Needs {
    /// A batch holds whole workgroups. If not, it holds a run of the grid along x.
    pub keeps_workgroups: bool,
    pub workgroup_words: u32,
    pub private_words: u32,
    pub tables: Vec<u32>,
    pub sites: Vec<Site>,
    pub has_loops: bool,
}

/// By the order in which they are met, which is the same in each attempt.
#[derive(Default)]
struct Facts {
    variables: Vec<VariableFacts>,
    targets: Vec<TargetFacts>,
    have_changed: bool,
}

struct Lowering<'a> {
    kernel: &'a Kernel,
    module: &'a Module,
    is_checked: bool,
    facts: &'a mut Facts,
    emit: Emitter,
    needs: Needs,
    /// Of the nodes in scope, which no function's inlining disturbs, as none calls itself.
    values: Vec<Option<Value>>,
    variables: Vec<Variable>,
    /// The variable that each [`Op::Variable`] and [`Op::Pointer`] stands for.
    named: FxHashMap<NodeId, usize>,
    /// Those that are open, outermost first.
    constructs: Vec<Construct>,
    targets: usize,
    /// Counts stores and loops, after which a variable must be read again.
    clock: usize,
    last_loop: usize,
    private_top: u32,
    location: &'static Location<'static>,
}

pub fn lower(kernel: &Kernel, module: &Module, is_checked: bool) -> Result<(Code, Needs), Refusal> {
    let invocations = module.workgroup_size.iter().product::<u32>() as usize;
    let has_matrices = module.nodes.iter().any(|node| matches!(node.ty, Type::Cooperative(_)));
    if has_matrices && !invocations.is_multiple_of(LANES) {
        return Err(Refusal::PartialSubgroup);
    }
    let mut facts = Facts::default();
    loop {
        let needs = Needs {
            keeps_workgroups: is_checked || ids::needs_workgroups(module),
            workgroup_words: module.shared.iter().map(|it| layout::words(&it.ty)).sum(),
            ..Needs::default()
        };
        let mut lowering = Lowering {
            kernel,
            module,
            is_checked,
            facts: &mut facts,
            emit: Emitter::new(),
            needs,
            values: vec![None; module.nodes.len()],
            variables: Vec::new(),
            named: FxHashMap::default(),
            constructs: Vec::new(),
            targets: 0,
            clock: 0,
            last_loop: 0,
            private_top: 0,
            location: module.location,
        };
        lowering.entry_point();
        if lowering.is_too_large() {
            return Err(Refusal::TooLarge);
        }
        let lowered = (lowering.emit.code, lowering.needs);
        if !std::mem::take(&mut facts.have_changed) {
            return Ok(lowered);
        }
    }
}

impl Lowering<'_> {
    fn is_too_large(&self) -> bool {
        self.emit.code.body.len() > MAX_INSTRUCTIONS
    }

    /// Gives the block's result. What it computes stays in scope.
    fn block(&mut self, block: &Block) -> Option<Value> {
        for &id in &block.nodes {
            if self.is_too_large() {
                return None;
            }
            self.location = self.module[id].location;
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
            Op::Unary(..) | Op::Binary(..) | Op::Cast(_) | Op::Method(..) => {
                return Some(self.computed(id));
            }
            Op::Compose(parts) => {
                return Some(parts.iter().flat_map(|&it| self.value(it).to_vec()).collect());
            }
            Op::Repeat(part) => return Some(self.value(*part).repeat(ty.part_count()?).into()),
            Op::Element { base, index } => return Some(self.element(*base, *index)),
            Op::Call { function, arguments } => return self.call(*function, arguments),
            Op::Variable(first) => {
                let value = self.value(*first);
                let variable = self.declare(ty);
                self.initialise(variable, &value);
                self.named.insert(id, variable);
            }
            Op::Load(place) => return Some(self.load(place)),
            Op::Store { place, op, value } => self.store(place, *op, *value),
            Op::Atomic { op, place, operands } => return Some(self.atomic(*op, place, operands)),
            Op::Texture { op, argument, operands } => {
                return self.texture(*op, *argument, operands);
            }
            Op::Barrier(barrier) => self.check_barrier(*barrier),
            Op::Subgroup(op, operands) => return Some(self.subgroup(*op, operands)),
            Op::CooperativeAccess { place, stride, row_major, value } => {
                let ty = value.map_or(ty, |value| &module[value].ty);
                return self.matrix_access(ty, place, (*stride, *row_major), *value);
            }
            Op::CooperativeMulAdd(operands) => return Some(self.matrix_mul_add(*operands)),
            Op::Report { site, operands } => self.report(*site, operands),
            Op::Check(demand, operands) => self.check_demand(demand, *operands),
            Op::If { condition, then, otherwise } => {
                return self.branch(ty, *condition, [then, otherwise]);
            }
            Op::For { label, range, body } => self.scoped(|it| it.for_loop(*label, range, body)),
            Op::While { label, condition, body } => self.while_loop(*label, Some(condition), body),
            Op::Loop { label, body } => self.while_loop(*label, None, body),
            Op::Block { label, body } => return self.labelled_block(*label, body),
            Op::Break(label) => self.jump(Some(*label), false),
            Op::Continue(label) => self.jump(Some(*label), true),
            Op::Return(value) => self.leave(*value),
            Op::Abort if module.is_cooperative() => {}
            Op::Abort => self.leave(None),
            leaf => debug_assert!(leaf.is_leaf()),
        }
        None
    }

    /// Where a buffer or texture is among those that a launch binds.
    fn position(&self, argument: usize) -> usize {
        let before = self.kernel.bindings()[..argument].iter();
        before.filter(|it| !matches!(it.placement(), Placement::Parameter { .. })).count()
    }
}
