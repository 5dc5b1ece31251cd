//! Calls. A helper is recorded once for each set of generic arguments, of `#[comptime]` values, and
//! of the buffers and workgroup memory that its references lead to, which WGSL cannot pass.

use std::any::TypeId;

use super::item::{Item, View, Window};
use super::recorder::{FrameKind, Recorded, Recorder, unsupported};
use super::values::declarable;
use super::{Tracer, Value};
use crate::BuildErrorKind;
use wgweave_ir::{Function, NodeId, Op, Place, Root, ScalarType, Type};

/// How a parameter is declared.
#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    /// `T`
    Value,
    /// `#[comptime] T`
    Constant,
    /// `&T`
    Shared,
    /// `&mut T`
    Exclusive,
}

/// A parameter's name, how it is passed, and its type without the `&`.
type Declared = (&'static str, Passing, fn() -> Type);

/// A function that kernels can call.
pub struct Callee {
    /// The type of the Rust function.
    key: TypeId,
    name: &'static str,
    parameters: Vec<(&'static str, Passing, Type)>,
    result: Type,
    /// `None` for a builtin.
    body: Option<fn(&Tracer, &[Value])>,
    /// What `value.name()` calls on this type, which may be an inherent method of the same name.
    found_first: TypeId,
    fault: Option<String>,
}

impl Callee {
    /// Describes the function whose type is `key`.
    pub fn new(
        key: TypeId,
        name: &'static str,
        parameters: &[Declared],
        result: fn() -> Type,
        body: Option<fn(&Tracer, &[Value])>,
    ) -> Self {
        let parameters = parameters.iter().map(|&(name, passing, ty)| (name, passing, ty()));
        Self {
            key,
            name,
            parameters: parameters.collect(),
            result: result(),
            body,
            found_first: key,
            fault: None,
        }
    }

    /// Stands for a trait's method that has no body.
    pub fn missing(name: &'static str) -> Self {
        let fault = Some(format!(
            "`{name}` is defined where kernels cannot see it; write it in the `impl`"
        ));
        Self { fault, ..Self::new(TypeId::of::<()>(), name, &[], || Type::Unit, None) }
    }

    /// Notes what `Self::name` means in the `impl` of a trait.
    #[must_use]
    pub fn found_first_as(self, found_first: TypeId) -> Self {
        Self { found_first, ..self }
    }

    /// For a call as a method, which gives no way to see what rustc resolved.
    #[must_use]
    pub fn unless_hidden(self) -> Self {
        let found_first = self.found_first;
        self.called_as(found_first)
    }

    /// Another function of the same name can hide this one from Rust, and leave its description
    /// visible. This makes sure that `called`, which rustc resolved, is the one described.
    #[must_use]
    pub fn called_as(mut self, called: TypeId) -> Self {
        if called != self.key && self.fault.is_none() {
            self.fault = Some(format!(
                "another `{}` hides the one that kernels can call; add `#[function]` to it, or \
                 give it another name",
                self.name.rsplit("::").next().unwrap_or_default()
            ));
        }
        self
    }
}

/// What a recorded function is for.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Specialisation {
    key: TypeId,
    arguments: Vec<Passed>,
}

/// How one argument reaches the function.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Passed {
    Value(Type),
    /// A `#[comptime]` argument, as the bits of its scalars.
    Constant(Vec<u64>),
    /// A variable of the caller. A slice of it also passes its start and length.
    Pointer {
        ty: Type,
        is_slice: bool,
    },
    /// Part of a buffer, of a table or of workgroup memory. Each index that is `None` here is passed.
    Global {
        root: Root,
        path: Vec<Option<usize>>,
        ty: Type,
        is_slice: bool,
    },
}

#[derive(Default)]
struct Call {
    arguments: Vec<Passed>,
    operands: Vec<NodeId>,
    /// Parts of variables that the callee changes in a copy, since WGSL only passes whole ones.
    copied: Vec<(View, Item)>,
}

impl Tracer {
    /// Calls a function, first recording it if it is new. The callee comes last, since while it is
    /// alive, every call in generated code needs a path for unwinding.
    #[track_caller]
    pub fn call(&self, arguments: &[Value], callee: Callee) -> Value {
        let Some(body) = callee.body else {
            return self.step(|r| r.call_without_body(callee, arguments));
        };
        let mut prepared = None;
        let failed = self.step(|r| {
            prepared = Some(r.prepare(&callee, arguments)?);
            Ok(Item::Never)
        });
        let Some(Call { arguments, operands, copied }) = prepared else { return failed };
        let wanted = Specialisation { key: callee.key, arguments };
        let known = self.recorder.borrow().specialisations.get(&wanted).copied();
        let function = known.unwrap_or_else(|| self.record_function(&callee, wanted, body));
        self.step(|r| {
            let result = r.push_item(Op::Call { function, arguments: operands }, callee.result)?;
            for (view, copy) in copied {
                let value = r.node(copy)?;
                r.store(&view, value)?;
            }
            Ok(result)
        })
    }

    #[track_caller]
    fn record_function(
        &self,
        callee: &Callee,
        wanted: Specialisation,
        body: fn(&Self, &[Value]),
    ) -> usize {
        let result = callee.result.clone();
        self.recorder.borrow_mut().open(FrameKind::Function { key: callee.key, result }, true);
        let (mut parameters, mut values) = (Vec::new(), Vec::new());
        for (declared, passed) in callee.parameters.iter().zip(&wanted.arguments) {
            values.push(self.step(|r| r.receive(declared, passed, &mut parameters)));
        }
        body(self, &values);
        let r = &mut *self.recorder.borrow_mut();
        let (name, body) = (callee.name.replace("::", "_"), r.close().block);
        r.module.functions.push(Function { name, parameters, result: callee.result.clone(), body });
        r.specialisations.insert(wanted, r.module.functions.len() - 1);
        r.module.functions.len() - 1
    }
}

impl Recorder {
    fn call_without_body(&mut self, callee: Callee, arguments: &[Value]) -> Recorded<Item> {
        callee.fault.map_or(Ok(()), unsupported)?;
        let mut items = self.items_of(arguments)?;
        for (item, (_, passing, ty)) in items.iter_mut().zip(&callee.parameters) {
            if *passing == Passing::Value {
                *item = Item::Node(self.node_of(*item, ty)?);
            }
        }
        self.builtin(callee.name.rsplit("::").next().unwrap_or_default(), &items, callee.result)
    }

    fn prepare(&mut self, callee: &Callee, arguments: &[Value]) -> Recorded<Call> {
        callee.fault.clone().map_or(Ok(()), unsupported)?;
        let is_callee = |kind: &FrameKind| matches!(kind, FrameKind::Function { key, .. } if *key == callee.key);
        if self.frames.iter().any(|frame| is_callee(&frame.kind)) {
            return Err(BuildErrorKind::Recursion(callee.name.to_owned()));
        }
        if !self.reachable() {
            return Err(BuildErrorKind::OutOfScope);
        }
        declarable(callee.result.clone())?;
        let mut call = Call::default();
        for ((name, passing, ty), item) in callee.parameters.iter().zip(self.items_of(arguments)?) {
            let passed = match passing {
                Passing::Value => self.node_of(item, ty).map(|id| self.by_value(id, &mut call))?,
                Passing::Constant => {
                    self.node_of(item, ty).and_then(|id| self.by_constant(id, name))?
                }
                _ => self.by_reference(item, ty, *passing == Passing::Exclusive, &mut call)?,
            };
            call.arguments.push(passed);
        }
        Ok(call)
    }

    fn by_value(&self, id: NodeId, call: &mut Call) -> Passed {
        call.operands.push(id);
        Passed::Value(self.ty(id))
    }

    fn by_constant(&mut self, id: NodeId, name: &str) -> Recorded<Passed> {
        let mut scalars = Vec::new();
        self.scalars(id, &mut scalars)?;
        let bits = scalars.iter().map(|&id| Some(self.module[id].known?.to_bits()));
        bits.collect::<Option<_>>().map(Passed::Constant).map_or_else(
            || {
                unsupported(format!(
                    "`{name}` is `#[comptime]`, and this value is only known when the kernel runs; \
                     pass a constant or a `#[comptime]` parameter"
                ))
            },
            Ok,
        )
    }

    fn by_reference(
        &mut self,
        item: Item,
        ty: &Type,
        exclusive: bool,
        call: &mut Call,
    ) -> Recorded<Passed> {
        // Rust changes a copy of a constant.
        let view = self.view_behind(item)?.filter(|view| !(exclusive && view.is_table()));
        let is_local =
            view.as_ref().is_none_or(|view| matches!(view.place.root, Root::Variable(_)));
        // An array stands for a slice. Any other difference comes from a `Deref`.
        let found = self.type_behind(item)?.unwrap_or_else(|| ty.clone());
        if found != *ty && !matches!((&found, ty), (Type::Array(..), Type::Slice(_))) {
            return Err(BuildErrorKind::WrongType {
                expected: ty.to_string(),
                found: found.to_string(),
            });
        }
        let view = match view {
            Some(view) if !is_local || exclusive || view.window.is_some() => view,
            _ => {
                let value = self.node_like(item, ty.scalar())?;
                if !exclusive {
                    return Ok(self.by_value(value, call));
                }
                self.materialise(Item::Node(value))?
            }
        };
        let (ty, is_slice) = (view.ty.clone(), view.window.is_some());
        let passed = if is_local {
            let whole = View { window: None, ..view.clone() };
            let mut root = whole.place.root;
            if !whole.place.indices.is_empty() {
                let value = self.load(&whole)?;
                root = Root::Variable(self.variable(value)?);
                let copy = self.root(root);
                call.copied.extend(exclusive.then_some((whole, copy)));
            }
            if let Root::Variable(variable) = root {
                call.operands.push(self.leaf(Op::Address(variable), ty.clone()));
            }
            Passed::Pointer { ty, is_slice }
        } else {
            let path = self.path(&view.place, call);
            Passed::Global { root: view.place.root, path, ty, is_slice }
        };
        call.operands.extend(view.window.into_iter().flat_map(|window| [window.start, window.len]));
        Ok(passed)
    }

    /// Passes the indices of a place, apart from those that select a field.
    fn path(&self, place: &Place, call: &mut Call) -> Vec<Option<usize>> {
        let mut ty = self.module.root_type(place.root);
        let steps = place.indices.iter().map(|&index| {
            let field = self.module.known_integer(index).filter(|_| ty.field_name(0).is_some());
            call.operands.extend(field.is_none().then_some(index));
            ty = self.module.part_type(&ty, index).unwrap_or(Type::Unit);
            field.map(|position| position as usize)
        });
        steps.collect()
    }

    /// Declares the parameters that carry one argument, and gives what the body calls it.
    fn receive(
        &mut self,
        &(name, passing, ref declared): &(&str, Passing, Type),
        passed: &Passed,
        parameters: &mut Vec<NodeId>,
    ) -> Recorded<Item> {
        let mut parameter = |r: &mut Self, suffix: &str, op: Op, ty: Type| {
            let id = r.leaf(op, ty);
            r.name(id, &format!("{name}{suffix}"));
            parameters.push(id);
            id
        };
        let index = || Type::from(ScalarType::Usize);
        let (place, ty, is_slice) = match passed.clone() {
            Passed::Constant(bits) => return self.constant(declared, &bits, Some(name)),
            Passed::Value(ty) => {
                let value = Item::Node(parameter(self, "", Op::Bound, ty));
                return Ok(if passing == Passing::Value { value } else { self.reference(value) });
            }
            Passed::Pointer { ty, is_slice } => {
                let root = Root::Variable(parameter(self, "", Op::Pointer, ty.clone()));
                (root.into(), ty, is_slice)
            }
            Passed::Global { root, path, ty, is_slice } => {
                let indices = path.into_iter().map(|step| match step {
                    Some(position) => self.position(position),
                    None => parameter(self, "_index", Op::Bound, index()),
                });
                (Place { indices: indices.collect(), ..root.into() }, ty, is_slice)
            }
        };
        let window = is_slice.then(|| Window {
            start: parameter(self, "_start", Op::Bound, index()),
            len: parameter(self, "_len", Op::Bound, index()),
        });
        let target = self.add_view(View { place, ty, window });
        Ok(self.reference(target))
    }
}
