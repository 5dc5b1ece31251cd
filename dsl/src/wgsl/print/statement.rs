//! Blocks and statements.

use super::Printer;
use super::code::Code;
use super::jumps::Jump;
use super::plan::Form;
use wgweave_ir::{Barrier, Block, NodeId, Op, Place, Root, Type};

impl Printer<'_> {
    pub(super) fn block(&mut self, block: &Block) {
        for &id in &block.nodes {
            if self.plan.form(id) == Form::Statement {
                self.span = self.module[id].span;
                self.statement(id);
            }
        }
    }

    /// Gives a node its WGSL name.
    pub(super) fn declare(&mut self, id: NodeId) -> String {
        let name = self.names.claim(self.module[id].name.as_deref().unwrap_or(self.plan.role(id)));
        self.locals[id.index()].clone_from(&name);
        name
    }

    fn statement(&mut self, id: NodeId) {
        let node = &self.module[id];
        let is_wanted = self.plan.is_used(id) || node.is_declared;
        match &node.op {
            Op::Store { place, op, value } => self.guarded(id, place, |printer| {
                let (place, is_stored) = printer.place(place);
                let value =
                    if is_stored { printer.stored_value(*value) } else { printer.value(*value) };
                printer.line(format!("{place} {}= {value};", op.map_or("", |op| op.symbol())));
            }),
            Op::Barrier(Barrier::Workgroup) => self.line("workgroupBarrier();"),
            Op::Barrier(Barrier::Storage) => {
                self.line("storageBarrier();");
                if self.module.arguments.iter().any(|it| it.is_read && it.writable) {
                    self.line("textureBarrier();");
                }
            }
            Op::For { label, range, body } => {
                self.jump_target(*label, |it| it.for_loop(range, body))
            }
            Op::While { label, condition, body } => {
                self.jump_target(*label, |it| it.while_loop(condition, body));
            }
            Op::Loop { label, body } => {
                self.jump_target(*label, |it| it.braced("loop", |it| it.block(body)));
            }
            Op::Block { label: Some(label), body } => self.jump_target(*label, |it| {
                it.braced("loop", |it| {
                    it.block(body);
                    if !body.diverges {
                        it.line("break;");
                    }
                });
            }),
            Op::Block { label: None, body } => {
                self.line("{");
                self.indented(|it| it.block(body));
                self.line("}");
            }
            op if let Some(jump) = Jump::of(op) => self.jump(jump),
            Op::Abort if self.is_cooperative => {}
            Op::Abort => self.return_zero(),
            Op::Return(None) => self.line("return;"),
            Op::Return(Some(value)) => {
                let value = self.value(*value);
                self.line(format!("return {value};"));
            }
            _ if self.plan.needs_statements(self.module, id) => self.fill_variable(id, is_wanted),
            Op::Atomic { .. } if !is_wanted => self.atomic_statement(id, ""),
            Op::Variable(first) if matches!(self.module[*first].op, Op::Zero) => {
                let line = format!("var {}: {};", self.declare(id), self.types.name(&node.ty));
                self.line(line);
            }
            op => {
                let value = self.compute(id);
                let line = match op {
                    Op::Variable(_) => format!("var {} = {value};", self.declare(id)),
                    _ if node.ty == Type::Unit => format!("{value};"),
                    Op::Call { .. } if !is_wanted => format!("{value};"),
                    _ => format!("let {} = {value};", self.declare(id)),
                };
                self.line(line);
            }
        }
    }

    /// Prints a node that takes several statements, which leave any value in a variable.
    fn fill_variable(&mut self, id: NodeId, is_wanted: bool) {
        let node = &self.module[id];
        let has_value = node.ty != Type::Unit && (is_wanted || node.op.place().is_none());
        let mut target = String::new();
        if has_value {
            target = self.declare(id);
            let ty = self.types.name(&node.ty);
            self.line(format!("var {target}: {ty};"));
        }
        let assign = if has_value { format!("{target} = ") } else { String::new() };
        match (&node.op, &node.ty) {
            (Op::Atomic { place, .. }, _) => {
                self.guarded(id, place, |printer| printer.atomic_statement(id, &assign));
            }
            (Op::Repeat(element), Type::Array(_, len)) => {
                let scope = self.names.mark();
                let (element, k) = (self.stored_value(*element), self.names.claim("k"));
                self.braced(format!("for (var {k} = 0u; {k} < {len}u; {k}++)"), |printer| {
                    printer.line(format!("{target}[{k}] = {element};"));
                });
                self.names.release(scope);
            }
            _ => {
                self.branches("if", id, &assign);
                self.line("}");
            }
        }
    }

    /// Prints an `if` and its `else if` chain, up to the last brace.
    fn branches(&mut self, keyword: &str, id: NodeId, assign: &str) {
        let Op::If { condition, then, otherwise } = &self.module[id].op else { return };
        let condition = self.value(*condition);
        self.line(format!("{keyword} {condition} {{"));
        self.arm(then, assign);
        let statements =
            otherwise.nodes.iter().filter(|&&id| self.plan.form(id) == Form::Statement);
        match statements.copied().collect::<Vec<_>>()[..] {
            [] if otherwise.result.is_none() => {}
            [only] if self.continues_chain(only, otherwise) => {
                self.branches("} else if", only, assign);
            }
            _ => {
                self.line("} else {");
                self.arm(otherwise, assign);
            }
        }
    }

    fn continues_chain(&self, id: NodeId, arm: &Block) -> bool {
        let node = &self.module[id];
        matches!(node.op, Op::If { .. })
            && !node.is_declared
            && arm.result == (node.ty != Type::Unit).then_some(id)
    }

    fn arm(&mut self, arm: &Block, assign: &str) {
        self.indented(|printer| {
            printer.block(arm);
            if let Some(result) = arm.result {
                let value = printer.value(result);
                printer.line(format!("{assign}{value};"));
            }
        });
    }

    /// Prints `access`, under a check of its index if the kernel's own checks do not cover it.
    fn guarded(&mut self, id: NodeId, place: &Place, access: impl FnOnce(&mut Self)) {
        match place.root {
            Root::Buffer(buffer) if self.plan.is_guarded(id) => {
                let len = self.length(buffer);
                let in_range = Code::infix(self.value(place.indices[0]), "<", len);
                self.braced(format!("if {in_range}"), access);
            }
            _ => access(self),
        }
    }
}
