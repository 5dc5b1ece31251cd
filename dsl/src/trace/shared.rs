//! Workgroup memory. Each call of a helper that declares some has its own.

use wgweave_ir::{
    AtomicOp, Barrier, BinaryOp, Builtin, NodeId, Op, Range, Root, ScalarType, Shared, Type,
};

use super::item::Item;
use super::places::USIZE;
use super::recorder::{FrameKind, Recorded, Recorder, unsupported};
use super::values::declarable;
use super::{Tracer, Value};

impl Tracer {
    /// Declares workgroup memory, for `bind` or `variable` to name.
    #[track_caller]
    pub(crate) fn workgroup_memory(&self, ty: Type) -> Value {
        self.step(|r| r.workgroup_memory(ty, true))
    }
}

impl Recorder {
    /// Unless it `starts_as_zeros`, it may hold what the last call of its helper left.
    pub(super) fn workgroup_memory(&mut self, ty: Type, starts_as_zeros: bool) -> Recorded<Item> {
        if !matches!(self.frame().kind, FrameKind::Kernel) && !self.frame().kind.is_inlined() {
            return unsupported(
                "workgroup memory lasts for the whole kernel; declare it at the kernel's top level",
            );
        }
        if ty.contains(&mut |part| matches!(part, Type::Cooperative(_))) {
            return unsupported(
                "a cooperative matrix lives in its subgroup; `store` it to an array of numbers",
            );
        }
        self.module.shared.push(Shared { name: String::new(), ty: declarable(ty)? });
        let index = self.module.shared.len() - 1;
        if starts_as_zeros && self.frames.iter().any(|frame| frame.kind.may_repeat()) {
            let whole = self.root(Root::Shared(index));
            let own = self.leaf(Op::Builtin(Builtin::LocalIndex), ScalarType::U32.into());
            let own = self.cast(own, ScalarType::Usize)?;
            self.push(Op::Barrier(Barrier::Workgroup), Type::Unit)?;
            self.clear(whole, Some(own))?;
            self.push(Op::Barrier(Barrier::Workgroup), Type::Unit)?;
        }
        Ok(Item::Unnamed(index))
    }

    /// `workgroup_array(len)`, where `result` is a slice.
    pub(super) fn workgroup_array(
        &mut self,
        len: Item,
        result: &Type,
        starts_as_zeros: bool,
    ) -> Recorded<Item> {
        let len = self.node(len)?;
        let Some((len, element)) = self.module.known_integer(len).zip(result.part(0)) else {
            return unsupported(
                "the length of workgroup memory must be known when the kernel is built; make it of \
                 constants, `workgroup_size()` and `#[comptime]` parameters",
            );
        };
        self.workgroup_memory(Type::array(element, len as usize), starts_as_zeros)
    }

    /// Writes zeros. If the invocation's `own` index is given, the workgroup shares the work.
    fn clear(&mut self, item: Item, own: Option<NodeId>) -> Recorded<Item> {
        let view = self.materialise(item)?;
        match (&view.ty, own) {
            (&Type::Array(_, len), _) => {
                let step = own.map_or(1, |_| self.module.workgroup_size.iter().product::<u32>());
                let (start, counter) =
                    (own.unwrap_or_else(|| self.position(0)), self.leaf(Op::Bound, USIZE));
                let (end, step) = (self.position(len), self.position(step as usize));
                self.name(counter, "k");
                let (_, body) =
                    self.in_arm(|r| r.select_part(item, counter).and_then(|it| r.clear(it, None)))?;
                let range = Range { counter, start, end, step, inclusive: false, reverse: false };
                let label = self.module.add_label("");
                self.push_item(Op::For { label, range, body }, Type::Unit)
            }
            (_, Some(own)) => {
                let is_first = self.binary_with(BinaryOp::Eq, own, 0)?;
                self.when(is_first, |r| r.clear(item, None))
            }
            (&Type::Atomic(scalar), _) => {
                let zero = Item::Node(self.integer(0, scalar));
                self.atomic(AtomicOp::Store, item, &[zero])
            }
            (ty, _) if ty.is_value() => {
                let zero = self.zero(ty.clone());
                self.store(&view, zero)
            }
            (ty, _) => (0..ty.part_count().unwrap_or(0)).try_fold(Item::Unit, |_, position| {
                self.part_at(item, position).and_then(|it| self.clear(it, None))
            }),
        }
    }

    pub(super) fn name_shared(&mut self, index: usize, name: &str) -> Item {
        name.clone_into(&mut self.module.shared[index].name);
        self.root(Root::Shared(index))
    }
}
