//! Arguments and `let`.

use std::sync::Arc;

use super::item::{Item, View};
use super::recorder::{Recorded, Recorder, unsupported};
use super::values::declarable;
use super::{Tracer, Value};
use crate::BuildErrorKind;
use wgweave_ir::{Argument, Literal, NodeId, Op, Root, Stage, Type};

/// What fits in the smallest uniform buffer that a device may have.
const MAX_PARAMETER_SCALARS: usize = 4096;

impl Tracer {
    /// Declares a buffer, and gives a reference to it. One of atomics is always writable.
    #[track_caller]
    pub fn buffer(&self, name: &str, element: Type, writable: bool) -> Value {
        self.step(|r| {
            let writable = writable || !element.is_value();
            r.resource(name, Type::Slice(Arc::new(declarable(element)?)), writable)
        })
    }

    /// Declares a texture, and gives a reference to it.
    #[track_caller]
    pub fn texture(&self, name: &str, ty: Type, writable: bool) -> Value {
        self.step(|r| r.resource(name, ty, writable))
    }

    /// Declares a launch parameter.
    #[track_caller]
    pub fn parameter(&self, name: &str, ty: Type) -> Value {
        self.step(|r| {
            let count = ty.scalar_count();
            if count > MAX_PARAMETER_SCALARS {
                return unsupported(format!(
                    "the parameter `{name}` holds {count} numbers, and the most is \
                     {MAX_PARAMETER_SCALARS}; pass it as a buffer"
                ));
            }
            let (argument, mut next) = (r.declare(name, declarable(ty.clone())?, false)?, 0);
            // Made at the top level, to be visible wherever the builder declares it.
            let id = r.assemble(&ty, 0, &mut |module, part| {
                (part.scalar().is_some() || module.passes_whole(part)).then(|| {
                    let word = next;
                    part.for_each_scalar(&mut |scalar| next += scalar.words());
                    Ok(Op::Parameter { argument, word })
                })
            })?;
            r.suggest_name(id, name);
            Ok(Item::Node(id))
        })
    }

    /// `let name = value;`
    #[track_caller]
    pub fn bind(&self, name: &str, value: Value) -> Value {
        self.step(|r| match r.read(r.item(value)?)? {
            Item::Unnamed(index) => Ok(r.name_shared(index, name)),
            item if r.name_table(item, name) => Ok(item),
            item if matches!(item, Item::Unit | Item::Place(_)) || !item.is_plain() => Ok(item),
            Item::Node(counter) if r.unnamed_counters.remove(&counter) => {
                if r.module[counter].op == Op::Bound {
                    r.name(counter, name);
                }
                Ok(Item::Node(counter))
            }
            item => {
                let mut id = r.node(item)?;
                // A float literal that nothing gives a type should not need a device with `f64`.
                if let Some(double @ Literal::F64(_)) = r.module[id].known {
                    return Ok(Item::Node(r.literal(double)));
                }
                if r.frame().block.nodes.last() != Some(&id) || r.module[id].name.is_some() {
                    id = r.push(Op::Copy(id), r.ty(id))?;
                }
                r.name(id, name);
                Ok(Item::Node(id))
            }
        })
    }

    /// `let mut name = value;`, where the name is never assigned to as a whole.
    #[track_caller]
    pub fn variable(&self, name: &str, value: Value) -> Value {
        match self.ask(|r| r.read(r.item(value)?).map(|item| (item, r.keep(item)))) {
            Some((Item::Reference(_), reference)) => reference,
            Some((_, value)) => self.assignable(name, value),
            None => self.never(),
        }
    }

    /// `let mut name = value;`. Even a reference gets a variable.
    #[track_caller]
    pub fn assignable(&self, name: &str, value: Value) -> Value {
        if let Some(Item::Iterator(_)) = self.ask(|r| r.item(value)) {
            return self.at_caller(|| {
                self.keep_iterator(self.iterate(value).and_then(|it| self.start(it)))
            });
        }
        self.step(|r| {
            let mut item = r.item(value)?;
            match (item, r.referent(item)?) {
                (Item::Unnamed(index), _) => return Ok(r.name_shared(index, name)),
                (Item::Unit, _) | (Item::Reference(_), Item::Iterator(_)) => return Ok(item),
                (_, closure @ Item::Bundle(_)) if r.is_stateless(closure)? => return Ok(item),
                // It may stand for a slice, of which a part is assigned later.
                (Item::Reference(_), Item::Node(array))
                    if matches!(r.module[array].ty, Type::Array(..)) =>
                {
                    let place = r.materialise(item).map(|view| r.add_view(view))?;
                    item = r.reference(place, true);
                }
                _ => {}
            }
            let first = r.store_as_own(item, false)?;
            let id = r.variable(first)?;
            r.name(id, name);
            Ok(r.root(Root::Variable(id)))
        })
    }
}

impl Recorder {
    fn declare(&mut self, name: &str, ty: Type, writable: bool) -> Recorded<usize> {
        let arguments = &mut self.module.arguments;
        if arguments.iter().any(|argument| argument.name == name) {
            return Err(BuildErrorKind::RepeatedName(name.to_owned()));
        }
        arguments.push(Argument::new(name, ty, writable));
        Ok(arguments.len() - 1)
    }

    fn resource(&mut self, name: &str, ty: Type, writable: bool) -> Recorded<Item> {
        if writable && self.module.stage() == Stage::Vertex {
            return unsupported(format!(
                "a `#[vertex]` function cannot write to `{name}`; take it with `&`, and with no `Atomic`"
            ));
        }
        let root = Root::Buffer(self.declare(name, ty.clone(), writable)?);
        let whole = self.add_view(View { place: root.into(), ty, window: None });
        Ok(self.reference(whole, !writable))
    }

    pub(super) fn variable(&mut self, first: NodeId) -> Recorded<NodeId> {
        self.push(Op::Variable(first), self.ty(first))
    }

    pub(super) fn name(&mut self, id: NodeId, name: &str) {
        self.suggest_name(id, name);
        self.module[id].is_declared = true;
    }

    /// Names a node, should it need a name.
    pub(super) fn suggest_name(&mut self, id: NodeId, name: &str) {
        self.module[id].name = Some(name.into());
    }

    /// The whole of a variable.
    pub(super) fn root(&mut self, root: Root) -> Item {
        self.add_view(View { place: root.into(), ty: self.module.root_type(root), window: None })
    }
}
