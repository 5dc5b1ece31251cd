//! `==` and `<` of values with parts, as Rust derives them, and `Ordering`.

use wgweave_ir::{BinaryOp, Literal, NodeId, Op, RecordKind, ScalarType, Type, UnaryOp};

use super::item::Item;
use super::recorder::{Recorded, Recorder, unsupported};
use super::{Tracer, Value};

use BinaryOp::*;

impl Tracer {
    /// `a op b`, for one of Rust's methods that compare, such as `max`. rustc has not shown that a
    /// type of the user's compares as a derived one does, so none is allowed.
    #[track_caller]
    pub(super) fn compare(&self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.step(|r| {
            let [a, b] = r.comparable(r.item(a)?, r.item(b)?, op == Eq)?;
            r.binary(op, a, b).map(Item::Node)
        })
    }

    /// Whether an `Ordering` is `op` to `Equal`.
    #[track_caller]
    pub(super) fn is_ordered(&self, op: BinaryOp, ordering: Value) -> Value {
        self.step(|r| {
            let (ordering, equal) = (r.operand(ordering)?, r.ordering(0));
            r.binary_of_scalars(op, ordering, equal).map(Item::Node)
        })
    }
}

impl Recorder {
    /// Two values as nodes of one type, which either may be the one to know.
    pub(super) fn alike(&mut self, a: Item, b: Item) -> Recorded<[NodeId; 2]> {
        let (a, b) = (self.referent(a)?, self.referent(b)?);
        if self.type_behind(a)?.is_none()
            && (self.type_behind(b)?.is_some() || self.is_bare_none(a))
        {
            let b = self.node(b)?;
            return Ok([self.node_of(a, &self.ty(b))?, b]);
        }
        let a = self.node(a)?;
        Ok([a, self.node_of(b, &self.ty(a))?])
    }

    pub(super) fn comparable(
        &mut self,
        a: Item,
        b: Item,
        is_equality: bool,
    ) -> Recorded<[NodeId; 2]> {
        let both = self.alike(a, b)?;
        let ty = self.ty(both[0]);
        let is_users = &mut |part: &Type| match (part, part.record_kind()) {
            (Type::Enum(_), _) => !is_equality && *part != Type::ordering(),
            (_, Some(RecordKind::Struct(..) | RecordKind::Enum(_) | RecordKind::Traced(..))) => {
                true
            }
            _ => false,
        };
        if ty.contains(is_users) {
            return unsupported(format!(
                "in a kernel, this method cannot compare a `{ty}`; use an operator, or the form of \
                 the method that takes a closure"
            ));
        }
        Ok(both)
    }

    /// Whether two values of one type are equal, part by part.
    pub(super) fn equal(&mut self, a: NodeId, b: NodeId) -> Recorded<NodeId> {
        let ty = self.ty(a);
        if ty.scalar().is_some() {
            return self.binary_of_scalars(Eq, a, b);
        }
        let (parts, mut all) = (self.parts(a)?, self.integer(1, ScalarType::Bool));
        for (position, &part) in parts.iter().enumerate() {
            let other = self.part(b, position)?;
            let mut same = self.equal(part, other)?;
            if let Some(is_unused) = self.is_unused(&ty, parts[0], position)? {
                same = self.combine_tests(is_unused, same, true)?;
            }
            all = self.combine_tests(all, same, false)?;
        }
        Ok(all)
    }

    /// Whether the variant that `tag` stands for lacks a field, if some variant does.
    fn is_unused(&mut self, ty: &Type, tag: NodeId, position: usize) -> Recorded<Option<NodeId>> {
        Ok(Some(match (ty.record_kind(), position) {
            (Some(RecordKind::Option | RecordKind::Result), 1) => self.unary(UnaryOp::Not, tag)?,
            (Some(RecordKind::Result), 2) => tag,
            (Some(&RecordKind::Enum(variants)), 1..) => {
                let mut is_unused = self.integer(1, ScalarType::Bool);
                for (number, (_, fields)) in (0..).zip(variants) {
                    if fields.iter().any(|&(_, at)| at == position) {
                        let variant = self.leaf(Op::Constant(Literal::I32(number)), self.ty(tag));
                        let is_other = self.binary_of_scalars(Ne, tag, variant)?;
                        is_unused = self.combine_tests(is_unused, is_other, false)?;
                    }
                }
                is_unused
            }
            _ => return Ok(None),
        }))
    }

    /// `a op b`, where the first parts that differ decide.
    pub(super) fn ordered(&mut self, op: BinaryOp, a: NodeId, b: NodeId) -> Recorded<NodeId> {
        let ty = self.ty(a);
        if ty.scalar().is_some() {
            return self.binary_of_scalars(op, a, b);
        }
        let (a, b) = (self.parts(a)?, self.parts(b)?);
        let pairs =
            |positions: &[usize]| positions.iter().map(|&at| (a[at], b[at])).collect::<Vec<_>>();
        let (tags, variants) = match ty.record_kind() {
            Some(RecordKind::Option) => {
                ((a[0], b[0]), vec![(Literal::Bool(false), vec![]), (Literal::Bool(true), vec![1])])
            }
            // `Ok` comes first, and its tag is `true`.
            Some(RecordKind::Result) => (
                (b[0], a[0]),
                vec![(Literal::Bool(true), vec![1]), (Literal::Bool(false), vec![2])],
            ),
            Some(&RecordKind::Enum(variants)) => {
                let numbered = (0..).map(Literal::I32).zip(variants);
                (
                    (a[0], b[0]),
                    numbered
                        .map(|(tag, (_, fields))| (tag, fields.iter().map(|it| it.1).collect()))
                        .collect(),
                )
            }
            _ => return self.first_difference(op, &pairs(&Vec::from_iter(0..a.len()))),
        };
        let mut by_fields = self.integer(0, ScalarType::Bool);
        for (tag, positions) in variants {
            let tag = self.leaf(Op::Constant(tag), self.ty(a[0]));
            let (is_it, holds) =
                (self.equal(a[0], tag)?, self.first_difference(op, &pairs(&positions))?);
            let both = self.combine_tests(is_it, holds, false)?;
            by_fields = self.combine_tests(by_fields, both, true)?;
        }
        self.unless_decided(op, tags, by_fields)
    }

    fn first_difference(&mut self, op: BinaryOp, pairs: &[(NodeId, NodeId)]) -> Recorded<NodeId> {
        let if_equal = self.integer(matches!(op, Le | Ge).into(), ScalarType::Bool);
        pairs.iter().rev().try_fold(if_equal, |rest, &pair| self.unless_decided(op, pair, rest))
    }

    /// `a op b` if they differ, and otherwise `rest`.
    fn unless_decided(
        &mut self,
        op: BinaryOp,
        (a, b): (NodeId, NodeId),
        rest: NodeId,
    ) -> Recorded<NodeId> {
        let strict = if matches!(op, Lt | Le) { Lt } else { Gt };
        let (decides, same) = (self.ordered(strict, a, b)?, self.equal(a, b)?);
        let later = self.combine_tests(same, rest, false)?;
        self.combine_tests(decides, later, true)
    }

    fn ordering(&mut self, value: i32) -> NodeId {
        self.leaf(Op::Constant(Literal::I32(value)), Type::ordering())
    }

    /// `a.cmp(b)`
    pub(super) fn cmp(&mut self, a: NodeId, b: NodeId) -> Recorded<NodeId> {
        let (is_less, is_greater) = (self.ordered(Lt, a, b)?, self.ordered(Gt, a, b)?);
        let [less, equal, greater] = [-1, 0, 1].map(|value| self.ordering(value));
        let not_less = self.select(is_greater, greater, equal)?;
        self.select(is_less, less, not_less)
    }

    /// The methods of `Ord` and `PartialOrd`. `None` if `name` is none of them.
    pub(super) fn ordering_method(
        &mut self,
        name: &str,
        a: Item,
        rest: &[Item],
    ) -> Recorded<Option<NodeId>> {
        let ("cmp" | "partial_cmp" | "min" | "max", &[b]) = (name, rest) else { return Ok(None) };
        let [a, b] = self.comparable(a, b, false)?;
        match name {
            "cmp" => self.cmp(a, b),
            "partial_cmp" => {
                let sides = (self.ordered(Le, a, b)?, self.ordered(Gt, a, b)?);
                let (is_some, ordering) =
                    (self.combine_tests(sides.0, sides.1, true)?, self.cmp(a, b)?);
                self.option(is_some, ordering)
            }
            _ => {
                let is_reversed = self.ordered(Lt, b, a)?;
                let (then, otherwise) = if name == "min" { (b, a) } else { (a, b) };
                self.choose(is_reversed, |_| Ok(then), |_| Ok(otherwise))
            }
        }
        .map(Some)
    }
}

impl Tracer {
    /// A method of `Ordering`. `None` if `name` is no such method.
    pub(super) fn method_of_ordering(
        &self,
        name: &str,
        of: Value,
        rest: &[Value],
    ) -> Option<Value> {
        let op = match (name, rest) {
            ("is_eq", []) => Eq,
            ("is_ne", []) => Ne,
            ("is_lt", []) => Lt,
            ("is_le", []) => Le,
            ("is_gt", []) => Gt,
            ("is_ge", []) => Ge,
            ("reverse", []) => {
                return Some(self.step(|r| {
                    let (ordering, equal) = (r.operand(of)?, r.ordering(0));
                    r.cmp(equal, ordering).map(Item::Node)
                }));
            }
            ("then" | "then_with", &[next]) => {
                let next = || if name == "then" { next } else { self.call_value(next, &[]) };
                return Some(self.choose(self.is_ordered(Eq, of), &next, &|| of));
            }
            _ => return None,
        };
        Some(self.is_ordered(op, of))
    }
}
