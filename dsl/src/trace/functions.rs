//! Calls. A helper is recorded once for each set of generic arguments, of `#[comptime]` values, and
//! of the buffers and workgroup memory that its references lead to, which WGSL cannot pass.

use std::any::TypeId;

use super::callee::{Body, Callee, Declared, Passing};
use super::item::{Item, View, Window};
use super::recorder::{FrameKind, Recorded, Recorder, unsupported};
use super::values::declarable;
use super::{Tracer, Value};
use crate::BuildErrorKind;
use wgweave_ir::{Derivative, Function, NodeId, Op, Place, Root, ScalarType, Type};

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

/// A function is inlined unless all its types are known.
fn known_type(ty: &Option<Type>) -> Type {
    ty.clone().unwrap_or(Type::Unit)
}

impl Tracer {
    /// Calls a function, first recording it if it is new. The callee comes last, since while it is
    /// alive, every call in generated code needs a path for unwinding.
    #[track_caller]
    pub(crate) fn call_described(&self, arguments: &[Value], callee: Callee) -> Value {
        if let Some(fault) = callee.fault {
            return self.refuse(fault);
        }
        let body = match (callee.body, callee.is_inlined) {
            (None, true) => {
                return self.at_caller(|| self.standard(callee.name, arguments, callee.result));
            }
            (None, false) => return self.step(|r| r.call_without_body(callee, arguments)),
            (Some(_), true) if callee.derivative != Derivative::OfBody => {
                return self.refuse(format!(
                    "`{}` takes a closure or declares workgroup memory, so it can have no option; put that on a function which it calls, or which takes its result",
                    callee.name
                ));
            }
            (Some(body), true) => return self.call_inline(&callee, arguments, body),
            (Some(body), false) => body,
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
            let result = r.push_item(
                Op::Call { function, arguments: operands },
                known_type(&callee.result),
            )?;
            for (view, copy) in copied {
                let value = r.node(copy)?;
                r.store(&view, value)?;
            }
            Ok(result)
        })
    }

    /// Records a function as WGSL's own, though nothing calls it.
    #[track_caller]
    pub(crate) fn export(&self, callee: &Callee) {
        self.recorder.borrow_mut().is_export = true;
        let passed =
            |(name, passing, ty): &Declared| match (passing, ty.clone().filter(Type::is_value)) {
                (Passing::Value | Passing::Shared, Some(ty)) => Ok(Passed::Value(ty)),
                (Passing::Exclusive, Some(ty)) => Ok(Passed::Pointer { ty, is_slice: false }),
                _ => Err(format!(
                    "its parameter `{name}` is `#[comptime]`, a slice, a texture or a closure"
                )),
            };
        let arguments = callee.parameters.iter().map(passed).collect::<Result<Vec<_>, _>>();
        match (arguments, callee.body.filter(|_| !callee.is_inlined)) {
            (Ok(arguments), Some(body)) => {
                let wanted = Specialisation { key: callee.key, arguments };
                if !self.recorder.borrow().specialisations.contains_key(&wanted) {
                    self.record_function(callee, wanted, body);
                }
            }
            (arguments, _) => {
                let cause = arguments.err().unwrap_or_else(|| "it is a builtin, declares workgroup memory, or gives what WGSL has no type for".to_owned());
                self.refuse(format!(
                    "`{}` cannot be a function of WGSL, since {cause}; export one that calls it",
                    callee.name
                ));
            }
        }
    }

    #[track_caller]
    fn record_function(&self, callee: &Callee, wanted: Specialisation, body: Body) -> usize {
        let result = known_type(&callee.result);
        self.recorder.borrow_mut().open(FrameKind::Function { key: callee.key, result }, true);
        let (mut parameters, mut values) = (Vec::new(), Vec::new());
        for (declared, passed) in callee.parameters.iter().zip(&wanted.arguments) {
            values.push(self.step(|r| r.receive(declared, passed, &mut parameters)));
        }
        self.as_user(|| body(self, &values));
        let r = &mut *self.recorder.borrow_mut();
        let (name, body) = (callee.name.replace("::", "_"), r.close().block);
        r.module.functions.push(Function {
            name,
            parameters,
            result: known_type(&callee.result),
            body,
            derivative: callee.derivative,
        });
        r.specialisations.insert(wanted, r.module.functions.len() - 1);
        r.module.functions.len() - 1
    }
}

impl Recorder {
    fn call_without_body(&mut self, callee: Callee, arguments: &[Value]) -> Recorded<Item> {
        let mut items = self.items_of(arguments)?;
        for (item, (_, passing, ty)) in items.iter_mut().zip(&callee.parameters) {
            if *passing == Passing::Value {
                *item = Item::Node(self.node_of(*item, &known_type(ty))?);
            }
        }
        self.builtin(
            callee.name.rsplit("::").next().unwrap_or_default(),
            &items,
            known_type(&callee.result),
        )
    }

    fn prepare(&mut self, callee: &Callee, arguments: &[Value]) -> Recorded<Call> {
        let is_callee = |kind: &FrameKind| matches!(kind, FrameKind::Function { key, .. } if *key == callee.key);
        if self.frames.iter().any(|frame| is_callee(&frame.kind)) {
            return Err(BuildErrorKind::Recursion(callee.name.to_owned()));
        }
        if !self.reachable() {
            return Err(BuildErrorKind::OutOfScope);
        }
        declarable(known_type(&callee.result))?;
        let mut call = Call::default();
        for ((name, passing, ty), item) in callee.parameters.iter().zip(self.items_of(arguments)?) {
            let ty = &known_type(ty);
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
                let value = match self.referent(item)? {
                    bundle @ Item::Bundle(_) if !matches!(ty, Type::Slice(_)) => {
                        self.node_of(bundle, ty)?
                    }
                    _ => self.node_like(item, ty.scalar())?,
                };
                if !exclusive {
                    return Ok(self.by_value(value, call));
                }
                self.materialise_mut(Item::Node(value))?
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
            let path = self.path(&view.place);
            call.operands.extend(self.varying_indices(&view.place));
            Passed::Global { root: view.place.root, path, ty, is_slice }
        };
        call.operands.extend(view.window.into_iter().flat_map(|window| [window.start, window.len]));
        Ok(passed)
    }

    /// Declares the parameters that carry one argument, and gives what the body calls it.
    fn receive(
        &mut self,
        &(name, passing, ref declared): &Declared,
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
            Passed::Constant(bits) => {
                return self.constant(&known_type(declared), &bits, Some(name));
            }
            Passed::Value(ty) => {
                let value = Item::Node(parameter(self, "", Op::Bound, ty));
                return Ok(if passing == Passing::Value {
                    value
                } else {
                    self.reference(value, true)
                });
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
        Ok(self.reference(target, passing == Passing::Shared))
    }
}
