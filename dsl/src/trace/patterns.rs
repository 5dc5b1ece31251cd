//! The tests and the parts that patterns are made of.
//!
//! As in Rust, the part of a reference is a reference to the part.

use super::bundles::Kind;
use super::item::Item;
use super::recorder::{Recorded, Recorder};
use super::{Tracer, Value};
use wgweave_ir::{BinaryOp, NodeId, Op, ScalarType, Type};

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

    /// The field `name` of what a pattern matches, which is a `variant` or a struct.
    #[track_caller]
    pub fn matched_field(&self, whole: Value, variant: &str, name: &str) -> Value {
        self.step(|r| {
            r.matched_part(whole, |r, whole| {
                let fields = r.variant_fields(whole, variant)?.unwrap_or_default();
                match fields.iter().find(|(own, _)| *own == name) {
                    Some(&(_, position)) => r.part_at(whole, position),
                    None => r.field(whole, name),
                }
            })
        })
    }

    /// As `matched_field`, for the element or field at `position`, which counts from the end if it is
    /// negative.
    #[track_caller]
    pub fn matched_position(&self, whole: Value, variant: &str, position: isize) -> Value {
        self.step(|r| {
            r.matched_part(whole, |r, whole| {
                if let Some(fields) = r.variant_fields(whole, variant)? {
                    let position = position.rem_euclid(fields.len().max(1) as isize) as usize;
                    return r.part_at(whole, fields.get(position).map_or(0, |&(_, at)| at));
                }
                let mut index = r.position(position.unsigned_abs());
                if position < 0 {
                    let count = r.count(whole)?;
                    index = r.binary(BinaryOp::Sub, count, index)?;
                }
                r.select_part(whole, index)
            })
        })
    }

    /// `rest @ ..`, with this many elements before it and after it.
    #[track_caller]
    pub fn matched_rest(&self, whole: Value, before: usize, after: usize) -> Value {
        self.step(|r| {
            let whole = r.item(whole)?;
            let (start, len) = (r.position(before), r.len(whole)?);
            let len = r.binary_with(BinaryOp::Sub, len, (before + after) as i128)?;
            let rest = r.window(whole, start, len)?;
            r.referring_as(whole, rest)
        })
    }

    /// Whether `value` matches a literal or a constant.
    #[track_caller]
    pub fn matches_constant(&self, value: Value, constant: Value) -> Value {
        self.step(|r| {
            let [value, constant] = r.alike(r.item(value)?, r.item(constant)?)?;
            r.equal(value, constant).map(Item::Node)
        })
    }

    /// A test of what a `Some` holds. If that may lie past its slice, it is read only if it is there.
    #[track_caller]
    pub fn test_inside(&self, option: Value, test: &dyn Fn() -> Value) -> Value {
        match self.ask(|r| Ok(r.bundle_behind(r.item(option)?)?.map(|bundle| bundle.kind))) {
            Some(Some(Kind::Option)) => {
                self.choose(self.part_at(option, 0), test, &|| self.truth(false))
            }
            _ => test(),
        }
    }

    /// A test of an element, which is read only if the slice's length `fits` the pattern.
    #[track_caller]
    pub fn test_element(&self, fits: Value, test: &dyn Fn() -> Value) -> Value {
        match self.ask(|r| r.operand(fits).map(|fits| r.module.known_bool(fits))) {
            Some(Some(true)) => test(),
            _ => self.choose(fits, test, &|| self.truth(false)),
        }
    }

    /// Whether both tests hold, or with `either`, one of them. Both have been evaluated.
    #[track_caller]
    pub fn combine_tests(&self, first: Value, second: Value, either: bool) -> Value {
        self.step(|r| {
            let (first, second) = (r.operand(first)?, r.operand(second)?);
            r.combine_tests(first, second, either).map(Item::Node)
        })
    }

    #[track_caller]
    pub(super) fn truth(&self, value: bool) -> Value {
        self.step(|r| Ok(Item::Node(r.integer(value.into(), ScalarType::Bool))))
    }

    /// The same `bool`, never taken to be a constant, so that both sides of its `if` are recorded
    /// and show their types.
    #[track_caller]
    pub(super) fn undecided(&self, condition: Value) -> Value {
        self.step(|r| {
            let mut id = r.operand(condition)?;
            if r.module[id].known.is_some() {
                id = r.push(Op::Copy(id), r.ty(id))?;
                r.module[id].known = None;
            }
            Ok(Item::Node(id))
        })
    }
}

impl Recorder {
    pub(super) fn matched_part(
        &mut self,
        whole: Value,
        select: impl FnOnce(&mut Self, Item) -> Recorded<Item>,
    ) -> Recorded<Item> {
        let whole = self.item(whole)?;
        let part = select(self, whole)?;
        self.referring_as(whole, part)
    }

    fn count(&mut self, whole: Item) -> Recorded<NodeId> {
        match (self.type_behind(whole)?, self.field_count(whole)?) {
            (None | Some(Type::Record(_)), Some(count)) => Ok(self.position(count)),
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
}
