//! The tests and the parts that patterns are made of.
//!
//! As in Rust, the part of a reference is a reference to the part.

use super::item::Item;
use super::recorder::{Recorded, Recorder, unsupported};
use super::{Tracer, Value};
use wgweave_ir::{BinaryOp, NodeId, Op, ScalarType, Type, UnaryOp};

impl Tracer {
    /// What a `match` looks at. A place is read once, however many arms test it.
    #[track_caller]
    pub fn scrutinee(&self, value: Value) -> Value {
        self.step(|r| {
            let held = r.hold(r.item(value)?)?;
            if let Item::Node(id) | Item::Held(_, id) = held
                && r.module[id].name.is_none()
            {
                r.suggest_name(id, "matched");
            }
            Ok(held)
        })
    }

    /// The field `name` of what a pattern matches.
    #[track_caller]
    pub fn matched_field(&self, whole: Value, name: &str) -> Value {
        self.step(|r| r.matched_part(whole, |r, whole| r.field(whole, name)))
    }

    /// The element or tuple field at `position`, which counts from the end if it is negative.
    #[track_caller]
    pub fn matched_position(&self, whole: Value, position: isize) -> Value {
        self.step(|r| {
            r.matched_part(whole, |r, whole| {
                let mut index = r.position(position.unsigned_abs());
                if position < 0 {
                    let count = r.count(whole)?;
                    index = r.binary(BinaryOp::Sub, count, index)?;
                }
                r.select_part(whole, index)
            })
        })
    }

    /// The element that a `for` loop over `whole` visits.
    #[track_caller]
    pub fn matched_element(&self, whole: Value, index: Value) -> Value {
        self.step(|r| {
            let index = r.operand(index)?;
            r.matched_part(whole, |r, whole| r.select_part(whole, index))
        })
    }

    /// Whether `value` matches a literal or a constant.
    #[track_caller]
    pub fn matches_constant(&self, value: Value, constant: Value) -> Value {
        self.step(|r| {
            let value = r.node(r.item(value)?)?;
            let constant = r.operand_of(constant, &r.ty(value))?;
            r.equal(value, constant).map(Item::Node)
        })
    }

    /// Whether `value` matches `None`, which may be an enum's own variant.
    #[track_caller]
    pub fn matches_none(&self, value: Value) -> Value {
        self.step(|r| {
            let value = r.node(r.item(value)?)?;
            match r.ty(value) {
                ty if ty.is_option() => r.part(value, 0).and_then(|it| r.unary(UnaryOp::Not, it)),
                Type::Enum(ty)
                    if let Some(&(_, at)) = ty.variants.iter().find(|it| it.0 == "None") =>
                {
                    let none = Op::Constant(wgweave_ir::Literal::I32(at));
                    let none = r.leaf(none, r.ty(value));
                    r.equal(value, none)
                }
                ty => unsupported(format!("a `{ty}` has no `None`; name the variant in full")),
            }
            .map(Item::Node)
        })
    }

    /// Whether both tests hold, or with `either`, one of them. Both have been evaluated.
    #[track_caller]
    pub fn combine_tests(&self, first: Value, second: Value, either: bool) -> Value {
        self.step(|r| {
            let (first, second) = (r.operand(first)?, r.operand(second)?);
            r.combine_tests(first, second, either).map(Item::Node)
        })
    }
}

impl Recorder {
    fn matched_part(
        &mut self,
        whole: Value,
        select: impl FnOnce(&mut Self, Item) -> Recorded<Item>,
    ) -> Recorded<Item> {
        let whole = self.item(whole)?;
        let part = select(self, whole)?;
        Ok(if let Item::Reference(_) = whole { self.reference(part) } else { part })
    }

    fn count(&mut self, whole: Item) -> Recorded<NodeId> {
        match self.type_behind(whole)? {
            Some(Type::Record(record)) => Ok(self.position(record.fields.len())),
            _ => self.len(whole),
        }
    }

    pub(super) fn combine_tests(&mut self, a: NodeId, b: NodeId, either: bool) -> Recorded<NodeId> {
        match (self.module.known_bool(a), self.module.known_bool(b)) {
            (Some(outcome), _) => Ok(if outcome == either { a } else { b }),
            (_, Some(outcome)) => Ok(if outcome == either { b } else { a }),
            _ => self.binary(if either { BinaryOp::BitOr } else { BinaryOp::BitAnd }, a, b),
        }
    }

    /// Whether two values of one type are equal, part by part.
    pub(super) fn equal(&mut self, a: NodeId, b: NodeId) -> Recorded<NodeId> {
        let ty = self.ty(a);
        if ty.scalar().is_some() {
            return self.binary_of_scalars(BinaryOp::Eq, a, b);
        }
        let (parts, mut all) = (self.parts(a)?, self.integer(1, ScalarType::Bool));
        for (position, &part) in parts.iter().enumerate() {
            let other = self.part(b, position)?;
            let mut same = self.equal(part, other)?;
            if ty.is_option() && position == 1 {
                let is_none = self.unary(UnaryOp::Not, parts[0])?;
                same = self.combine_tests(is_none, same, true)?;
            }
            all = self.combine_tests(all, same, false)?;
        }
        Ok(all)
    }
}
