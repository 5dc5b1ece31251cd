//! Closures, and the functions that WGSL could not declare. Each is recorded again at every call.

use std::rc::Rc;

use wgweave_ir::{Root, Type};

use super::bundles::Kind;
use super::callee::{Body, Callee, Passing};
use super::item::{Item, Reference};
use super::recorder::{Recorded, Recorder, unsupported};
use super::{Tracer, Value};
use crate::BuildErrorKind;

/// A function may well be called from within a closure that it was given, but not this often.
const MAX_NESTED_CALLS: usize = 16;

/// Records a closure, given the variables that moved into it and then its arguments.
type ClosureBody = Rc<dyn Fn(&Tracer, &[Value]) -> Value>;

#[derive(Clone)]
pub(super) struct Closure {
    body: ClosureBody,
    /// What moved into it. A variable is `None` here, and a field of the closure's value.
    moved: Vec<Option<Value>>,
}

impl Closure {
    pub fn has_state(&self) -> bool {
        self.moved.iter().any(Option::is_none)
    }
}

impl Tracer {
    /// A closure. `moved` is each mutable local that it takes with `move`.
    #[track_caller]
    pub fn closure(
        &self,
        moved: &[Value],
        body: impl Fn(&Self, &[Value]) -> Value + 'static,
    ) -> Value {
        self.boxed_closure(moved, Rc::new(body))
    }

    #[track_caller]
    fn boxed_closure(&self, moved: &[Value], body: ClosureBody) -> Value {
        self.step(|r| {
            let (mut closure, mut fields) = (Closure { body, moved: Vec::new() }, Vec::new());
            for &value in moved {
                let item = r.item(value).and_then(|item| r.opened(item))?;
                let is_variable = match item {
                    Item::Place(view) => matches!(r.view(view)?.place.root, Root::Variable(_)),
                    other => matches!(other, Item::Reference(Reference { home: Some(_), .. })),
                };
                fields.extend(is_variable.then(|| (format!("moved_{}", fields.len()), item)));
                closure.moved.push((!is_variable).then_some(value));
            }
            r.closures.push(closure);
            r.bundle(Kind::Closure(r.closures.len() - 1), fields)
        })
    }

    /// A function that is named without a call.
    #[track_caller]
    pub(crate) fn function_value(&self, callee: Callee) -> Value {
        let location = Some(std::panic::Location::caller());
        self.closure(&[], move |tracer, arguments| {
            tracer.with_pinned(location, || tracer.call_described(arguments, callee.clone()))
        })
    }

    /// A closure that keeps its state from one call to the next. Anything else is given back.
    pub(super) fn callable(&self, function: Value) -> Value {
        match self.ask(|r| r.kind_behind(r.item(function)?)) {
            Some(Some(Kind::Closure(_))) => self.variable("closure", function),
            _ => function,
        }
    }

    /// `function(arguments)`, where that is a value.
    #[track_caller]
    pub fn call_value(&self, function: Value, arguments: &[Value]) -> Value {
        let prepared = self.ask(|r| {
            let mut function = r.item(function)?;
            let Some(Kind::Closure(index)) = r.kind_behind(function)?.filter(|_| r.may_inline())
            else {
                return unsupported(
                    "a kernel calls closures, and functions that are marked `#[function]`",
                );
            };
            if r.view_behind(function)?.is_none() && !r.is_stateless(function)? {
                function = r.materialise(function).map(|view| r.add_view(view))?;
            }
            let (Closure { body, moved }, mut fields, mut values) =
                (r.closures[index].clone(), 0.., Vec::new());
            for value in moved {
                let item = match value {
                    Some(value) => r.item(value)?,
                    None => r.part_at(function, fields.next().unwrap_or(0))?,
                };
                values.push(r.keep(item));
            }
            for item in r.items_of(arguments)? {
                let item = r.read(item)?;
                values.push(r.keep(item));
            }
            Ok((body, values))
        });
        let Some((body, values)) = prepared else { return self.never() };
        self.open_inlined("closure", None, None);
        self.close_target(self.as_user(|| body(self, &values)))
    }

    #[track_caller]
    pub(super) fn call_inline(&self, callee: &Callee, arguments: &[Value], body: Body) -> Value {
        let Some(values) = self.ask(|r| r.inline_arguments(callee, arguments)) else {
            return self.never();
        };
        let name = callee.name.rsplit("::").next().unwrap_or_default();
        self.open_inlined(name, Some(callee.key), callee.result.clone());
        self.close_target(self.as_user(|| body(self, &values)))
    }
}

impl Recorder {
    /// After an error, a function that calls itself twice would otherwise be recorded for ever.
    fn may_inline(&self) -> bool {
        self.reachable() && !self.has_failed()
    }

    /// It is a closure that no variable moved into.
    pub(super) fn is_stateless(&self, item: Item) -> Recorded<bool> {
        Ok(matches!(self.kind_behind(item)?, Some(Kind::Closure(_)))
            && self.field_count(item)? == Some(0))
    }

    fn inline_arguments(&mut self, callee: &Callee, arguments: &[Value]) -> Recorded<Vec<Value>> {
        let open = self.frames.iter().filter(|frame| frame.kind.inlines(callee.key)).count();
        if open >= MAX_NESTED_CALLS || !self.may_inline() {
            return Err(BuildErrorKind::Recursion(callee.name.to_owned()));
        }
        let mut values = Vec::new();
        for ((name, passing, ty), mut item) in
            callee.parameters.iter().zip(self.items_of(arguments)?)
        {
            if let Item::Integer(_) | Item::Float(..) = item {
                let Some(ty) = ty else {
                    return unsupported(format!(
                        "a kernel cannot tell the type of the literal for `{name}`; give it a suffix, as in `1.0f32`"
                    ));
                };
                item = Item::Node(self.node_of(item, ty)?);
            }
            let is_plain =
                ty.as_ref().is_some_and(|ty| !ty.contains(&mut |it: &Type| self.is_reference(it)));
            let item = match passing {
                Passing::Shared | Passing::Exclusive => {
                    self.borrow_as(item, *passing == Passing::Shared)?
                }
                // A receiver comes with the references that led to it.
                _ if is_plain => self.read(self.referent(item)?)?,
                _ => self.read(item)?,
            };
            if let Item::Node(id) = item
                && self.module[id].name.is_none()
                && !self.module[id].op.is_leaf()
            {
                self.suggest_name(id, name);
            }
            values.push(self.keep(item));
        }
        Ok(values)
    }
}
