//! Fields, elements, slices and references: reaching them, reading them and writing them.

use super::bundles::Kind;
use super::item::{Item, Reference, View, Window};
use super::recorder::{Recorded, Recorder, unsupported};
use super::values::no_such_field;
use super::{OwnOperator, Tracer, Value};
use wgweave_ir::{BinaryOp, Method, NodeId, Op, Precondition, RecordKind, Root, ScalarType, Type};

pub(super) const USIZE: Type = Type::Scalar(ScalarType::Usize);

impl Tracer {
    /// `base[index]`: a place if `base` is one, else a value.
    #[track_caller]
    pub fn index(&self, base: Value, index: Value) -> Value {
        if let Some([start, end]) = self.at_caller(|| self.bounds_of(index)) {
            return self.slice(base, start, end);
        }
        self.step(|r| {
            let base = r.item(base)?;
            if r.kind_behind(base)? == Some(Kind::Shaped) {
                return r.shaped_element(base, r.item(index)?);
            }
            let index = r.operand_of(index, &USIZE)?;
            r.sequence_len(base)?;
            r.select_part(base, index)
        })
    }

    /// A local, as it is now.
    #[track_caller]
    pub(crate) fn current(&self, local: Value) -> Value {
        self.step(|r| r.item(local))
    }

    /// `base.name`
    #[track_caller]
    pub fn field(&self, base: Value, name: &str) -> Value {
        self.step(|r| r.field(r.item(base)?, name))
    }

    /// Checks the type that the builder was told a field has.
    #[track_caller]
    pub(crate) fn expect_type(&self, value: Value, ty: Type) -> Value {
        self.step(|r| r.operand_of(value, &ty).and_then(|_| r.item(value)))
    }

    /// `base[start..end]`. It is cut short where Rust would panic.
    #[track_caller]
    pub fn slice(&self, base: Value, start: Option<Value>, end: Option<Value>) -> Value {
        self.step(|r| {
            let base = r.item(base)?;
            r.sequence_len(base)?;
            let (mut view, whole) = (r.materialise(base)?, r.len(base)?);
            let mut bound = |value: Option<Value>| value.map(|it| r.operand_of(it, &USIZE));
            let (start, end) = (bound(start).transpose()?, bound(end).transpose()?);
            let name = r.module.root_name(view.place.root).to_owned();
            for pair in [end.zip(Some(whole)), start.zip(end.or(Some(whole)))].into_iter().flatten()
            {
                r.push(Op::Check(Precondition::Bound(name.clone()), pair.into()), Type::Unit)?;
            }
            let end = end.map_or(Ok(whole), |end| r.apply(Method::min, &[end, whole]))?;
            let len =
                start.map_or(Ok(end), |start| r.apply(Method::saturating_sub, &[end, start]))?;
            let start = start.unwrap_or_else(|| r.position(0));
            let start = r.offset_in(&view, start)?;
            view.window = Some(Window { start, len });
            Ok(r.add_view(view))
        })
    }

    /// `&target`
    #[track_caller]
    pub fn borrow(&self, target: Value) -> Value {
        self.step(|r| match r.item(target)? {
            Item::Held(view, _) => Ok(r.reference(Item::Place(view), true)),
            target => Ok(r.reference(target, true)),
        })
    }

    /// `&mut target`
    #[track_caller]
    pub fn borrow_mut(&self, target: Value) -> Value {
        self.step(|r| match r.item(target)? {
            target @ Item::Reference(_) => Ok(r.reference(target, false)),
            target => r.borrow_as(target, false),
        })
    }

    /// `*reference`
    #[track_caller]
    pub fn dereference(&self, reference: Value) -> Value {
        self.step(|r| match r.item(reference)? {
            Item::Reference(it) => r.item(it.target),
            item if r.is_users(item)? => unsupported("kernels have no `Deref`; name the field"),
            // A call takes every `&` off a generic argument, and a clone every one off its receiver.
            item => Ok(item),
        })
    }

    /// The current value of a place. References, atomics and values are given back as they are.
    #[track_caller]
    pub fn load(&self, from: Value) -> Value {
        self.step(|r| r.read(r.item(from)?))
    }

    /// A method's receiver, which is copied now if the method turns out to take it by value.
    #[track_caller]
    pub fn receiver(&self, value: Value) -> Value {
        self.step(|r| {
            let item = r.item(value)?;
            let held = r.hold(r.referent(item)?)?;
            r.referring_as(item, held)
        })
    }

    /// `target = value`, or `target op= value`.
    #[track_caller]
    pub fn assign(&self, op: Option<BinaryOp>, value: Value, target: Value) -> Value {
        self.step(|r| {
            let view = match r.item(target)? {
                Item::Place(view) | Item::Reference(Reference { home: Some(view), .. })
                    if let view = r.view(view)?
                        && !view.is_table() =>
                {
                    view
                }
                Item::Unit => return Ok(Item::Unit),
                Item::Reference(_) => {
                    return unsupported(
                        "a kernel cannot point this reference elsewhere; change an index instead",
                    );
                }
                _ => return unsupported("only variables and their parts can be assigned to"),
            };
            match op {
                None => r.operand_of(value, &view.ty).and_then(|value| r.store(&view, value)),
                Some(op) => r.update(&view, op, r.item(value)?),
            }
        })
    }

    /// `target op= value`, where one side may change the other. Rust evaluates the value first
    /// only if both are primitive.
    #[track_caller]
    pub fn assign_in_order(
        &self,
        op: BinaryOp,
        (is_primitive, own): (bool, OwnOperator),
        value: &dyn Fn() -> Value,
        target: &dyn Fn() -> Value,
    ) -> Value {
        let early = (!is_primitive).then(target);
        let before = self.recorder.borrow().module.nodes.len();
        let value = value();
        self.step(|r| match r.item(value)? {
            Item::Reference(_) if is_primitive && r.module.nodes.len() > before => {
                unsupported("put a `*` before this reference")
            }
            item => Ok(item),
        });
        self.update(op, value, early.unwrap_or_else(target), own)
    }

    /// `of.len()`
    #[track_caller]
    pub fn len(&self, of: Value) -> Value {
        self.step(|r| r.len(r.item(of)?).map(Item::Node))
    }
}

impl Recorder {
    /// The length of something that `[]` works on without the user's own `Index`, unless it is a slice.
    fn sequence_len(&self, item: Item) -> Recorded<Option<usize>> {
        match (self.type_behind(item)?, self.kind_behind(item)?) {
            (Some(Type::Slice(_) | Type::Vector(..) | Type::Matrix(..)), _)
            | (_, Some(Kind::Array)) => self.field_count(item),
            _ => unsupported(format!(
                "a `{}` has no elements in a kernel; use an array, or a field that is one",
                self.type_name(item)?
            )),
        }
    }

    /// It is a struct or an enum that the user declared.
    fn is_users(&self, item: Item) -> Recorded<bool> {
        let ty = self.type_behind(item)?.unwrap_or(Type::Unit);
        Ok(matches!(self.kind_behind(item)?, Some(Kind::Struct(_)))
            || matches!(ty, Type::Enum(_))
            || matches!(ty.record_kind(), Some(RecordKind::Struct(..) | RecordKind::Enum(_))))
    }

    pub(super) fn len(&mut self, of: Item) -> Recorded<NodeId> {
        let count = self.sequence_len(of)?;
        Ok(match (self.view_behind(of)?, count) {
            (Some(View { window: Some(window), .. }), _) => window.len,
            (Some(View { place, .. }), None) if let Root::Buffer(buffer) = place.root => {
                self.leaf(Op::Length(buffer), USIZE)
            }
            (_, count) => self.position(count.unwrap_or(0)),
        })
    }

    pub(super) fn field(&mut self, base: Item, name: &str) -> Recorded<Item> {
        let ty = self.type_behind(base)?.unwrap_or(Type::Unit);
        let position = self.field_position(base, name)?.ok_or_else(|| no_such_field(&ty, name))?;
        self.part_at(base, position)
    }

    /// The field or element at `index`, through any references.
    pub(super) fn select_part(&mut self, base: Item, index: NodeId) -> Recorded<Item> {
        let part = self.stored_part(self.referent(base)?, index)?;
        self.opened(part)
    }

    /// As `select_part`, where a reference stays as it is stored.
    fn stored_part(&mut self, base: Item, index: NodeId) -> Recorded<Item> {
        let position = self.module.known_integer(index);
        if let Some((bundle, position)) = self.bundle_behind(base)?.zip(position)
            && let Some(&(_, field)) = bundle.fields.get(position as usize)
        {
            return self.item(field);
        }
        let Some(mut view) = self.view_behind(base)? else {
            let base = self.store_as_own(base, false)?;
            let index = self.within(&self.ty(base), index, Root::Variable(base))?;
            return self.element(base, index).map(Item::Node);
        };
        let mut index = index;
        if let Some(Window { len, .. }) = view.window {
            self.check_index(view.place.root, index, len)?;
            // Past the slice is past the buffer too, where a write does nothing.
            let in_range = self.binary(BinaryOp::Lt, index, len)?;
            let (inside, outside) =
                (self.offset_in(&view, index)?, self.position(u32::MAX as usize));
            index = self.select(in_range, inside, outside)?;
        }
        let index = self.within(&view.ty, index, view.place.root)?;
        let Some(ty) = self.module.part_type(&view.ty, index) else {
            return unsupported(format!("a `{}` has no such part", view.ty));
        };
        view.place.indices.push(index);
        match (base, self.add_view(View { place: view.place, ty, window: None })) {
            (Item::Held(_, snapshot), Item::Place(part)) => {
                Ok(Item::Held(part, self.element(snapshot, index)?))
            }
            (_, part) => Ok(part),
        }
    }

    /// A constant index past the end means the last element, as such an index does at run time.
    fn within(&mut self, ty: &Type, index: NodeId, of: Root) -> Recorded<NodeId> {
        match self.module.known_integer(index).zip(ty.part_count()) {
            Some((at, len)) if at >= len as i128 => {
                let count = self.position(len);
                self.check_index(of, index, count)?;
                Ok(self.position(len.saturating_sub(1)))
            }
            _ => Ok(index),
        }
    }

    fn check_index(&mut self, of: Root, index: NodeId, len: NodeId) -> Recorded<()> {
        let demand = Precondition::Index(self.module.root_name(of).to_owned());
        self.push(Op::Check(demand, [index, len]), Type::Unit).map(drop)
    }

    /// Where a slice's element lies in its whole array or buffer.
    pub(super) fn offset_in(&mut self, view: &View, index: NodeId) -> Recorded<NodeId> {
        match view.window {
            Some(Window { start, .. }) if !self.is_integer_zero(start) => {
                self.binary(BinaryOp::Add, start, index)
            }
            _ => Ok(index),
        }
    }

    /// The place that `item` is, or a new variable that holds its value.
    pub(super) fn materialise(&mut self, item: Item) -> Recorded<View> {
        if let Some(view) = self.view_behind(item)? {
            return Ok(view);
        }
        let value = self.store_as_own(self.referent(item)?, false)?;
        let variable = self.variable(value)?;
        let whole = self.root(Root::Variable(variable));
        self.materialise(whole)
    }

    /// As `materialise`, for something that will be changed. Rust changes a copy of a constant.
    pub(super) fn materialise_mut(&mut self, item: Item) -> Recorded<View> {
        if matches!(self.referent(item)?, Item::Node(id) if self.is_stored_copy(id)) {
            return unsupported(
                "a kernel holds this as a copy; borrow it with `&mut` first, and change that",
            );
        }
        let mut view = self.materialise(item)?;
        if view.is_table() {
            let window = view.window.take();
            let copy = self.load(&view)?;
            view = View { window, ..self.materialise(Item::Node(copy))? };
        }
        Ok(view)
    }

    pub(super) fn read(&mut self, item: Item) -> Recorded<Item> {
        Ok(match self.hold(item)? {
            Item::Held(_, value) => Item::Node(value),
            Item::Reference(it) => Item::Reference(Reference { home: None, ..it }),
            other => other,
        })
    }

    pub(super) fn hold(&mut self, item: Item) -> Recorded<Item> {
        let Item::Place(id) = item else { return Ok(item) };
        let view = self.view(id)?;
        // A table never changes, so an array in it need not be copied to be kept.
        let stays = view.is_table() && matches!(view.ty, Type::Array(..));
        Ok(if view.is_value() && !stays { Item::Held(id, self.load(&view)?) } else { item })
    }

    /// The type that the place is declared with, where that is not the one that Rust sees.
    fn packed_type(view: &View) -> Option<Type> {
        let is_element =
            matches!(view.place.root, Root::Buffer(_)) && view.place.indices.len() == 1;
        (is_element && matches!(view.ty, Type::Vector(_, 3))).then(|| view.ty.as_buffer_element())
    }

    fn repack(&mut self, value: NodeId, ty: Type) -> Recorded<NodeId> {
        let parts = self.parts(value)?;
        self.push(Op::Compose(parts), ty)
    }

    pub(super) fn load(&mut self, view: &View) -> Recorded<NodeId> {
        // Only the rest of an array, in a pattern, is both a slice of it and a value.
        if let Some(count) = view.window.and_then(|it| self.module.known_integer(it.len)) {
            let rest = self.add_view(view.clone());
            return self.leading_elements(rest, count as usize);
        }
        if !view.is_value() {
            return unsupported(format!(
                "a `{}` cannot be used as a value; use its elements or methods",
                view.ty
            ));
        }
        let load = Op::Load(view.place.clone());
        if let Some(constant) = self.spelled_out(&load, &view.ty) {
            return constant;
        }
        match Self::packed_type(view) {
            Some(packed) => self.push(load, packed).and_then(|it| self.repack(it, view.ty.clone())),
            None => self.push(load, view.ty.clone()),
        }
    }

    pub(super) fn store(&mut self, view: &View, mut value: NodeId) -> Recorded<Item> {
        if let Some(packed) = Self::packed_type(view) {
            value = self.repack(value, packed)?;
        }
        self.push_item(Op::Store { place: view.place.clone(), op: None, value }, Type::Unit)
    }

    pub(super) fn update(&mut self, view: &View, op: BinaryOp, value: Item) -> Recorded<Item> {
        use BinaryOp::*;
        let value = self.right_operand(op, value, &view.ty)?;
        self.check_divisor(matches!(op, Div | Rem), value)?;
        // `binary` may rewrite the others, so they are spelled out as a load and a store.
        let is_plain = match (&view.ty, op) {
            (Type::Scalar(ScalarType::Bool), _) => false,
            (ty, _) if ty.is_packed() => false,
            (Type::Scalar(scalar), Rem) if scalar.is_float() => false,
            (Type::Scalar(_), Div | Rem) => !self.is_integer_zero(value),
            (Type::Vector(..), Add | Sub | Mul) => Self::packed_type(view).is_none(),
            (ty, _) => matches!(ty, Type::Scalar(_)),
        };
        if is_plain && self.module[value].ty.innermost().is_some() {
            let store = Op::Store { place: view.place.clone(), op: Some(op), value };
            return self.push_item(store, Type::Unit);
        }
        let old = self.load(view)?;
        let new = self.binary(op, old, value)?;
        self.store(view, new)
    }
}
