//! Finds the code for a method of Rust's own types, and has that of atomics.

use std::fmt::Display;

use wgweave_ir::{AtomicOp, NodeId, Op, Type};

use super::bundles::Kind;
use super::item::Item;
use super::recorder::{Recorded, Recorder, unsupported};
use super::{Tracer, Value};

/// Whose methods a receiver has.
enum Family {
    Iterator,
    Sequence,
    Ordering,
    Of(Kind),
    /// Each of its methods is one step.
    Plain,
}

impl Tracer {
    /// A call of the method `name`, whose receiver is the first argument.
    #[track_caller]
    pub fn method(&self, name: &str, arguments: &[Value]) -> Value {
        self.method_giving(name, arguments, None)
    }

    /// As `method`, for one such as `sum`, of which only rustc knows what it `gives`.
    #[track_caller]
    pub(crate) fn method_giving(
        &self,
        name: &str,
        arguments: &[Value],
        gives: Option<Type>,
    ) -> Value {
        let (of, rest) = (arguments[0], &arguments[1..]);
        self.at_caller(|| {
            let recorded = match self.ask(|r| r.family(r.item(of)?, name, rest.len())) {
                None => Some(self.never()),
                Some(Family::Iterator) => self.iterator_method(name, of, rest, gives),
                Some(Family::Of(Kind::Range { is_inclusive })) => self
                    .range_method(name, of, rest, is_inclusive)
                    .or_else(|| self.iterator_method(name, of, rest, gives)),
                Some(Family::Sequence) => self.slice_method(name, of, rest),
                Some(Family::Ordering) => self.method_of_ordering(name, of, rest),
                Some(Family::Of(Kind::Option)) => self.option_method(name, of, rest),
                Some(Family::Of(Kind::Result)) => self.result_method(name, of, rest),
                Some(Family::Of(Kind::Shaped)) => self.shaped_method(name, of, rest),
                Some(Family::Of(_) | Family::Plain) => self.bool_method(name, of, rest),
            };
            recorded
                .unwrap_or_else(|| self.step(|r| r.method(name, r.item(of)?, &r.items_of(rest)?)))
        })
    }
}

pub(super) fn no_such_method<T>(name: &str, ty: impl Display) -> Recorded<T> {
    unsupported(format!("kernels have no method `{name}` on `{ty}`; write a #[function] for it"))
}

impl Recorder {
    fn family(&self, of: Item, name: &str, arguments: usize) -> Recorded<Family> {
        Ok(match (self.referent(of)?, self.type_behind(of)?, self.kind_behind(of)?) {
            (Item::Iterator(_), ..) => Family::Iterator,
            _ if AtomicOp::named(name).is_some() && (name, arguments) != ("swap", 2) => {
                Family::Plain
            }
            (_, Some(Type::Slice(_)), _) | (.., Some(Kind::Array)) => Family::Sequence,
            (_, Some(ty @ Type::Enum(_)), _) if ty == Type::ordering() => Family::Ordering,
            (.., Some(kind)) => Family::Of(kind),
            _ => Family::Plain,
        })
    }

    fn method(&mut self, name: &str, of: Item, rest: &[Item]) -> Recorded<Item> {
        let (ty, kind) = (self.type_behind(of)?, self.kind_behind(of)?);
        match (&ty, kind) {
            (_, Some(Kind::Struct(own))) if name == "clone" => unsupported(format!(
                "kernels cannot see how a `{own}` is cloned; make it `Copy`, and leave this call out"
            )),
            _ if name == "clone" => self.referent(of).and_then(|it| self.read(it)),
            (Some(ty), _)
                if !ty.is_value()
                    && let Some(op) = AtomicOp::named(name) =>
            {
                self.atomic(op, of, rest)
            }
            (Some(Type::Scalar(_)) | None, None) => {
                let receiver = self.node(of)?;
                self.number_method(name, receiver, rest).map(Item::Node)
            }
            (Some(Type::Vector(..)), _) => {
                self.node(of).and_then(|it| self.swizzle(name, it)).map(Item::Node)
            }
            _ => match self.ordering_method(name, of, rest)? {
                Some(result) => Ok(Item::Node(result)),
                None => no_such_method(name, self.type_name(of)?),
            },
        }
    }

    /// `vector.zyx()` and its like.
    fn swizzle(&mut self, name: &str, vector: NodeId) -> Recorded<NodeId> {
        let ty = self.ty(vector);
        let positions = name.split_inclusive(|_| true).map(|axis| ty.field_position(axis));
        let (Some(positions), Some(scalar)) =
            (positions.collect::<Option<Vec<_>>>(), ty.innermost())
        else {
            return no_such_method(name, ty);
        };
        let parts = positions.into_iter().map(|position| self.part(vector, position));
        let parts = parts.collect::<Recorded<_>>()?;
        self.push(Op::Compose(parts), Type::Vector(scalar, name.len()))
    }

    /// An atomic vector is updated one component at a time.
    pub(super) fn atomic(&mut self, op: AtomicOp, of: Item, rest: &[Item]) -> Recorded<Item> {
        let view = self.materialise(of)?;
        let ty = view.ty.without_atomics();
        let operands = rest.iter().map(|&argument| self.node_of(argument, &ty));
        let operands = operands.collect::<Recorded<Vec<_>>>()?;
        let Some(count) = ty.part_count() else {
            let result = if op == AtomicOp::Store { Type::Unit } else { ty };
            return self.push_item(Op::Atomic { op, place: view.place, operands }, result);
        };
        let mut olds = Vec::new();
        for position in 0..count {
            let parts = operands.iter().map(|&id| self.part(id, position).map(Item::Node));
            let (parts, component) =
                (parts.collect::<Recorded<Vec<_>>>()?, self.part_at(of, position)?);
            if let Item::Node(old) = self.atomic(op, component, &parts)? {
                olds.push(old);
            }
        }
        if olds.is_empty() { Ok(Item::Unit) } else { self.push_item(Op::Compose(olds), ty) }
    }
}
