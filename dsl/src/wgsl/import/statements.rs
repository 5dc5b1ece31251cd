//! Statements, and the calls that are inlined.

use std::mem::replace;

use naga::{AtomicFunction, BuiltIn, Expression, Handle, Statement, SwitchCase, SwitchValue};
use wgweave_ir::{AtomicOp, Barrier, BinaryOp, Block, Builtin, NodeId, Op, ScalarType, Type};

use super::{Frame, Import, Importer, Value};

type Located<'s> = (&'s Statement, naga::Span);

/// The statements of a block, with those of each bare block in its place.
fn flatten(block: &naga::Block) -> Vec<Located<'_>> {
    let each = block.span_iter().flat_map(|(statement, &span)| match statement {
        Statement::Block(inner) => flatten(inner),
        other => vec![(other, span)],
    });
    each.collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Jump {
    Break,
    Continue,
    Return,
}

/// Whether a statement can make this jump out of itself.
fn makes(statement: &Statement, jump: Jump) -> bool {
    let within = |block: &naga::Block| block.iter().any(|inner| makes(inner, jump));
    match statement {
        Statement::Break => jump == Jump::Break,
        Statement::Continue => jump == Jump::Continue,
        Statement::Return { .. } => jump == Jump::Return,
        Statement::Block(inner) => within(inner),
        Statement::If { accept, reject, .. } => within(accept) || within(reject),
        Statement::Switch { cases, .. } => {
            jump != Jump::Break && cases.iter().any(|it| within(&it.body))
        }
        Statement::Loop { body, .. } => jump == Jump::Return && within(body),
        _ => false,
    }
}

fn first_that(statements: &[Located<'_>], jump: Jump) -> usize {
    statements.iter().position(|(it, _)| makes(it, jump)).unwrap_or(statements.len())
}

impl<'s> Importer<'s, '_> {
    pub(super) fn entry_point(&mut self) -> Import<()> {
        let function = self.frame.function;
        for argument in &function.arguments {
            let value = self.input(argument.ty, argument.binding.as_ref())?;
            self.frame.arguments.push(Value::Node(value));
        }
        self.declare_locals()?;
        self.statements(&flatten(&function.body))
    }

    fn input(
        &mut self,
        handle: Handle<naga::Type>,
        binding: Option<&naga::Binding>,
    ) -> Import<NodeId> {
        let ty = self.ty(handle)?;
        let builtin = match (binding, &self.source.types[handle].inner) {
            (Some(naga::Binding::BuiltIn(builtin)), _) => match builtin {
                BuiltIn::GlobalInvocationId => Builtin::GlobalId,
                BuiltIn::LocalInvocationId => Builtin::LocalId,
                BuiltIn::LocalInvocationIndex => Builtin::LocalIndex,
                BuiltIn::WorkGroupId => Builtin::WorkgroupId,
                BuiltIn::NumWorkGroups => Builtin::NumWorkgroups,
                BuiltIn::NumSubgroups => Builtin::NumSubgroups,
                BuiltIn::SubgroupId => Builtin::SubgroupId,
                BuiltIn::SubgroupSize => Builtin::SubgroupSize,
                BuiltIn::SubgroupInvocationId => Builtin::SubgroupLane,
                other => return Err(format!("the builtin `{other:?}`")),
            },
            (_, naga::TypeInner::Struct { members, .. }) => {
                let parts = members.iter().map(|it| self.input(it.ty, it.binding.as_ref()));
                let parts = parts.collect::<Import<_>>()?;
                return Ok(self.ir.push(Op::Compose(parts), ty));
            }
            _ => return Err("an input that is no builtin".to_owned()),
        };
        Ok(self.ir.leaf(Op::Builtin(builtin), ty))
    }

    fn declare_locals(&mut self) -> Import<()> {
        for (id, local) in self.frame.function.local_variables.iter() {
            self.locate(self.frame.function.local_variables.get_span(id));
            let first = match local.init {
                Some(init) => self.node(init)?,
                None => self.zero(local.ty)?,
            };
            let variable = self.ir.variable(local.name.as_deref().unwrap_or_default(), first);
            self.frame.locals.push(variable);
        }
        Ok(())
    }

    fn statements(&mut self, statements: &[Located<'s>]) -> Import<()> {
        for &(statement, span) in statements {
            if self.ir.has_diverged() {
                break;
            }
            self.locate(span);
            self.statement(statement)?;
            self.check_size()?;
        }
        Ok(())
    }

    /// What `import` adds, as a block of its own.
    fn nested(
        &mut self,
        import: impl FnOnce(&mut Self) -> Import<Option<NodeId>>,
    ) -> Import<Block> {
        let (outer, span) = (self.ir.open(), *self.ir.span());
        let result = self.deeper(import)?;
        *self.ir.span() = span;
        let block = self.ir.close(outer);
        Ok(Block { result: result.filter(|_| !block.diverges), ..block })
    }

    fn block(&mut self, statements: &[Located<'s>]) -> Import<Block> {
        self.nested(|this| this.statements(statements).map(|()| None))
    }

    pub(super) fn act(&mut self, op: Op) {
        self.ir.push(op, Type::Unit);
    }

    fn when(&mut self, condition: NodeId, then: Block) {
        self.act(Op::If { condition, then, otherwise: Block::default() });
    }

    fn statement(&mut self, statement: &'s Statement) -> Import<()> {
        match *statement {
            Statement::Emit(ref range) => range.clone().try_for_each(|it| self.emit(it))?,
            Statement::If { condition, ref accept, ref reject } => {
                let condition = self.node(condition)?;
                let (then, otherwise) =
                    (self.block(&flatten(accept))?, self.block(&flatten(reject))?);
                self.act(Op::If { condition, then, otherwise });
            }
            Statement::Switch { selector, ref cases } => self.switch(selector, cases)?,
            Statement::Loop { ref body, ref continuing, break_if } => {
                self.repeat(&flatten(body), &flatten(continuing), break_if)?;
            }
            Statement::Break => self.act(Op::Break(self.frame.targets.0.ok_or("a stray `break`")?)),
            Statement::Continue => {
                self.act(self.frame.targets.1.clone().ok_or("a stray `continue`")?)
            }
            Statement::Return { value } => match self.frame.exit.clone() {
                Some((label, result)) => {
                    if let Some((result, value)) = result.zip(value) {
                        let value = self.node(value)?;
                        self.ir.store(result, value);
                    }
                    self.act(Op::Break(label));
                }
                None => self.act(Op::Return(None)),
            },
            Statement::Call { function, ref arguments, result } => {
                let arguments =
                    arguments.iter().map(|&it| self.value(it)).collect::<Import<_>>()?;
                let value = self.deeper(|this| this.call(function, arguments))?;
                result
                    .zip(value)
                    .into_iter()
                    .for_each(|(result, value)| self.define(result, value));
            }
            Statement::Store { pointer, value } => {
                let (place, value) = (self.pointer(pointer)?, self.node(value)?);
                match self.ir.place_type(&place) {
                    Some(Type::Atomic(_)) => {
                        self.act(Op::Atomic { op: AtomicOp::Store, place, operands: vec![value] })
                    }
                    _ => self.ir.store(place, value),
                }
            }
            Statement::Atomic { pointer, fun, value, result } => {
                self.atomic(pointer, fun, value, result)?
            }
            Statement::ControlBarrier(kinds) => self.barrier(kinds)?,
            Statement::WorkGroupUniformLoad { pointer, result } => {
                self.act(Op::Barrier(Barrier::Workgroup));
                let place = self.pointer(pointer)?;
                let value = self.load(place);
                self.act(Op::Barrier(Barrier::Workgroup));
                self.define(result, value);
            }
            Statement::ImageStore { image, coordinate, array_index, value } => {
                self.store_texel(image, (coordinate, array_index), value)?;
            }
            Statement::ImageAtomic { .. } => {
                return Err("atomic operations on a texture".to_owned());
            }
            Statement::DebugPrintf { .. } => return Err("`debugPrintf`".to_owned()),
            ref other => self.subgroup_statement(other)?,
        }
        Ok(())
    }

    fn barrier(&mut self, kinds: naga::Barrier) -> Import<()> {
        if kinds.contains(naga::Barrier::SUB_GROUP) {
            return Err("`subgroupBarrier`".to_owned());
        }
        // The CPU's textures are buffers.
        let is_workgroup = kinds.contains(naga::Barrier::WORK_GROUP);
        self.act(Op::Barrier(if is_workgroup { Barrier::Workgroup } else { Barrier::Storage }));
        Ok(())
    }

    fn call(
        &mut self,
        handle: Handle<naga::Function>,
        arguments: Vec<Value>,
    ) -> Import<Option<NodeId>> {
        let function = &self.source.functions[handle];
        let caller = replace(&mut self.frame, Frame::new(function, &self.info[handle], arguments));
        self.declare_locals()?;
        let body = flatten(&function.body);
        let value = match body.split_at(first_that(&body, Jump::Return)) {
            (before, &[(&Statement::Return { value }, _), ..]) => {
                self.statements(before)?;
                value.map(|value| self.node(value)).transpose()?
            }
            (before, rest) => {
                self.statements(before)?;
                let zero = function.result.as_ref().map(|it| self.zero(it.ty)).transpose()?;
                let result = zero.map(|zero| self.ir.variable("result", zero));
                let label = self.ir.add_label("");
                self.frame.exit = Some((label, result.clone()));
                let body = self.block(rest)?;
                self.act(Op::Block { label: Some(label), body });
                result.map(|result| self.ir.load(result))
            }
        };
        self.frame = caller;
        Ok(value)
    }

    /// The cases exclude each other, so they follow one another and never nest.
    fn switch(&mut self, selector: Handle<Expression>, cases: &'s [SwitchCase]) -> Import<()> {
        let (selector, label) = (self.node(selector)?, self.ir.add_label(""));
        let outer = self.frame.targets.0.replace(label);
        let body = self.nested(|this| {
            for group in cases.split_inclusive(|case| !case.fall_through) {
                let is_default = group.iter().any(|case| case.value == SwitchValue::Default);
                let mut test = this.ir.integer(0, ScalarType::Bool);
                for case in if is_default { cases } else { group } {
                    let value = match case.value {
                        _ if is_default && group.iter().any(|own| own.value == case.value) => {
                            continue;
                        }
                        SwitchValue::I32(value) => value.into(),
                        SwitchValue::U32(value) => value.into(),
                        SwitchValue::Default => continue,
                    };
                    let is_equal = this.ir.binary_with(BinaryOp::Eq, selector, value);
                    test = this.ir.binary(BinaryOp::BitOr, test, is_equal);
                }
                let test = if is_default { this.ir.not(test) } else { test };
                let then =
                    this.block(&Vec::from_iter(group.iter().flat_map(|it| flatten(&it.body))))?;
                this.when(test, then);
            }
            Ok(None)
        })?;
        self.frame.targets.0 = outer;
        self.act(Op::Block { label: Some(label), body });
        Ok(())
    }

    fn repeat(
        &mut self,
        body: &[Located<'s>],
        continuing: &[Located<'s>],
        break_if: Option<Handle<Expression>>,
    ) -> Import<()> {
        let (label, skip) = (self.ir.add_label(""), self.ir.add_label(""));
        let has_ending = !continuing.is_empty() || break_if.is_some();
        let next = if has_ending { Op::Break(skip) } else { Op::Continue(label) };
        let outer = replace(&mut self.frame.targets, (Some(label), Some(next)));

        // A `for` or a `while` begins with its test, and the optimiser knows more of such a loop.
        let first = [Jump::Break, Jump::Continue, Jump::Return].map(|it| first_that(body, it));
        let (before, rest) = body.split_at(first.into_iter().min().unwrap_or(0));
        let (condition, body) = match rest {
            [(Statement::If { condition, accept, reject }, _), after @ ..]
                if accept.is_empty() && matches!(reject[..], [Statement::Break]) =>
            {
                let test =
                    |this: &mut Self| this.statements(before).and_then(|()| this.node(*condition));
                (Some(self.nested(|this| test(this).map(Some))?), after)
            }
            _ => (None, body),
        };
        let body = self.nested(|this| {
            // The ending may use what is declared before the first `continue`.
            let (plain, skipped) = body.split_at(if has_ending {
                first_that(body, Jump::Continue)
            } else {
                body.len()
            });
            this.statements(plain)?;
            if !skipped.is_empty() && !this.ir.has_diverged() {
                let body = this.block(skipped)?;
                this.act(Op::Block { label: Some(skip), body });
            }
            this.statements(continuing)?;
            if let Some(test) = break_if.filter(|_| !this.ir.has_diverged()) {
                let (test, leave) =
                    (this.node(test)?, this.block(&[(&Statement::Break, naga::Span::UNDEFINED)])?);
                this.when(test, leave);
            }
            Ok(None)
        })?;
        self.frame.targets = outer;
        self.act(match condition {
            Some(condition) => Op::While { label, condition, body },
            None => Op::Loop { label, body },
        });
        Ok(())
    }

    fn atomic(
        &mut self,
        pointer: Handle<Expression>,
        function: AtomicFunction,
        value: Handle<Expression>,
        result: Option<Handle<Expression>>,
    ) -> Import<()> {
        let (place, value, mut expected) = (self.pointer(pointer)?, self.node(value)?, None);
        let op = match function {
            AtomicFunction::Add => AtomicOp::Add,
            AtomicFunction::Subtract => AtomicOp::Sub,
            AtomicFunction::And => AtomicOp::And,
            AtomicFunction::ExclusiveOr => AtomicOp::Xor,
            AtomicFunction::InclusiveOr => AtomicOp::Or,
            AtomicFunction::Min => AtomicOp::Min,
            AtomicFunction::Max => AtomicOp::Max,
            AtomicFunction::Exchange { compare: None } => AtomicOp::Swap,
            AtomicFunction::Exchange { compare: Some(compare) } => {
                expected = Some(self.node(compare)?);
                AtomicOp::CompareAndSwap
            }
        };
        let (operands, ty) =
            (expected.into_iter().chain([value]).collect(), self.ir[value].ty.clone());
        let mut old = self.ir.push(Op::Atomic { op, place, operands }, ty);
        let Some(result) = result else { return Ok(()) };
        if let Some(expected) = expected {
            let (exchanged, ty) =
                (self.ir.binary(BinaryOp::Eq, old, expected), self.type_of(result)?);
            old = self.ir.push(Op::Compose(vec![old, exchanged]), ty);
        }
        self.define(result, old);
        Ok(())
    }
}
