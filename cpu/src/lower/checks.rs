//! The instructions of the checked device. For any other, these add nothing.

use wgweave_ir::{Barrier, BinaryOp, NodeId, Precondition, Root, ScalarType, Span, Type};

use super::Lowering;
use super::emitter::Word;
use super::layout::Packing;
use super::places::Address;
use super::sites::{Site, Subject, Watched};
use crate::code::{ALL, Access, Check, Op, Space, Uniformity};

use BinaryOp::*;

impl Lowering<'_> {
    fn site(&mut self, subject: Subject) -> usize {
        let (location, wgsl_line) = match self.span {
            Span::Rust(location) => (location, None),
            Span::Wgsl { line, .. } => (self.module.location, Some(line)),
        };
        self.needs.sites.push(Site { location, wgsl_line, subject });
        self.needs.sites.len() - 1
    }

    /// For a check that needs only its line.
    pub(super) fn plain_site(&mut self) -> Option<usize> {
        self.is_checked.then(|| self.site(Subject::Line))
    }

    pub(super) fn check(&mut self, check: Option<Check>) {
        if let Some(check) = check {
            self.emit.push(Op::Check(check), Uniformity::Varying, &[], &[]);
        }
    }

    pub(super) fn check_barrier(&mut self, barrier: Barrier) {
        let site = self.plain_site();
        self.check(site.map(|site| Check::Barrier(site, barrier)));
    }

    fn require(&mut self, holds: Word, precondition: Precondition, [a, b]: [Word; 2]) {
        if self.emit.value_of(holds) != Some(ALL) {
            let check = Check::Require(self.site(Subject::Precondition(precondition)));
            let inputs = [holds.register, self.emit.lanes(a), self.emit.lanes(b)];
            self.emit.push(Op::Check(check), Uniformity::Varying, &inputs, &[]);
        }
    }

    pub(super) fn check_index(&mut self, name: &str, index: Word, count: u32) {
        let len = self.emit.constant(count);
        self.check_below(name, index, len);
    }

    pub(super) fn check_below(&mut self, name: &str, index: Word, len: Word) {
        if self.is_checked {
            let holds = self.emit.compare(Lt, ScalarType::U32, index, len);
            self.require(holds, Precondition::Index(name.to_owned()), [index, len]);
        }
    }

    pub(super) fn check_precondition(
        &mut self,
        precondition: &Precondition,
        operands: [NodeId; 2],
    ) {
        if !self.is_checked {
            return;
        }
        let [a, b] = operands.map(|operand| self.value(operand));
        let (first, second, zero) = (a[0].low, b[0].low, self.emit.constant(0));
        let (holds, shown) = match precondition {
            Precondition::SameLength(_) => {
                (self.emit.compare(Eq, a[0].ty, first, second), [first, second])
            }
            Precondition::Index(_) | Precondition::Axis(..) => {
                (self.emit.compare(Lt, a[0].ty, first, second), [first, second])
            }
            Precondition::Bound(_) => {
                (self.emit.compare(Le, a[0].ty, first, second), [first, second])
            }
            Precondition::Matrix(_) => (self.emit.logic(BitAnd, first, second), [zero; 2]),
            Precondition::Divisor => {
                let none = self.emit.integer(0, a[0].ty);
                let divides = self.combine(Ne, &a, &[none]);
                (self.emit.fold(BitAnd, &divides).low, [zero; 2])
            }
        };
        self.require(holds, precondition.clone(), shown);
    }

    /// Passes an access's index through its check, so that a read which nothing uses, and which
    /// Rust may never have made, is not checked either.
    pub(super) fn watched(
        &mut self,
        address: &Address,
        access: Access,
        index: Word,
        (reads, writes): (bool, bool),
    ) -> (Access, Word) {
        let is_atomic = matches!(address.ty, Type::Atomic(_));
        let root = address.root.filter(|_| self.is_checked);
        // Atomics never race, and a count in workgroup memory may rely on its zero.
        let Some(root) = root.filter(|_| !is_atomic || address.space != Space::Workgroup) else {
            return (access, index);
        };
        let (start, packing, ty) = match (root, self.module.root_type(root)) {
            (Root::Shared(shared), ty) => (4 * self.shared_start(shared), Packing::Words, ty),
            (_, Type::Texture(it)) => (0, Packing::Buffer, Type::Slice(it.format.pixel().into())),
            (_, ty) => (0, Packing::Buffer, ty),
        };
        let name = self.module.root_name(root).to_owned();
        let is_single = matches!(root, Root::Buffer(at) if self.module.arguments[at].is_single);
        let is_zeroed = self.module.is_imported;
        let watched =
            Watched { name, ty, packing, start, reads, writes, is_atomic, is_single, is_zeroed };
        let access = Access { stride: None, ..access };
        let check = Check::Watch(self.site(Subject::Access(watched)), access);
        let index = self.emit.lanes(index);
        (access, self.emit.fresh(Op::Check(check), Uniformity::Varying, &[index]))
    }
}
