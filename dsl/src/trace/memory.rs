//! Arguments, locals, arrays and workgroup memory: declaring, indexing, reading and writing.

use super::recorder::{FrameKind, Item, Recorded, Recorder, unsupported};
use super::{Tracer, Value};
use crate::BuildErrorKind;
use crate::ir::{
    Argument, Barrier, BinaryOp, Literal, NodeId, Op, Place, Root, ScalarType, Shared, Type,
};
use crate::lang::BufferElement;

/// Far more than any device can hold outside a buffer, and small enough to print.
const MAX_ARRAY_LEN: usize = 1 << 20;

impl Tracer {
    /// Declares a buffer. One of atomics is always writable.
    #[track_caller]
    pub fn buffer<T: BufferElement>(&self, name: &str, writable: bool) -> Value {
        self.step(|r| {
            let element = T::kernel_type();
            let writable = writable || !element.is_value();
            let index = r.declare(name, Type::Slice(Box::new(element)), writable)?;
            Ok(r.root(Root::Buffer(index)))
        })
    }

    /// Declares a launch parameter.
    #[track_caller]
    pub fn parameter(&self, name: &str, ty: ScalarType) -> Value {
        self.step(|r| {
            let index = r.declare(name, ty.into(), false)?;
            Ok(Item::Node(r.leaf(Op::Parameter(index), ty.into())))
        })
    }

    /// Declares workgroup memory, for `bind` or `variable` to name.
    #[track_caller]
    pub(crate) fn unnamed_workgroup_memory(&self, ty: Type) -> Value {
        self.step(|r| {
            if !matches!(r.frame().kind, FrameKind::Kernel) {
                return unsupported(
                    "workgroup memory lasts for the whole kernel; \
                     declare it at the kernel's top level",
                );
            }
            r.module.shared.push(Shared { name: String::new(), ty: sized(ty)? });
            Ok(Item::Unnamed(r.module.shared.len() - 1))
        })
    }

    /// `let name = value;`
    #[track_caller]
    pub fn bind(&self, name: &str, value: Value) -> Value {
        self.step(|r| match r.item(value)? {
            Item::Unnamed(index) => Ok(r.name_shared(index, name)),
            item @ (Item::Unit | Item::Place(_)) => Ok(item),
            _ => {
                let mut id = r.operand(value)?;
                if r.frame().block.nodes.last() != Some(&id) || r.module[id].name.is_some() {
                    id = r.push(Op::Copy(id), r.ty(id))?;
                }
                r.name(id, name);
                Ok(Item::Node(id))
            }
        })
    }

    /// `let mut name = value;`
    #[track_caller]
    pub fn variable(&self, name: &str, value: Value) -> Value {
        self.step(|r| match r.item(value)? {
            Item::Unnamed(index) => Ok(r.name_shared(index, name)),
            _ => {
                let first = r.operand(value)?;
                let id = r.push(Op::Variable(first), r.ty(first))?;
                r.name(id, name);
                Ok(r.root(Root::Variable(id)))
            }
        })
    }

    /// `[a, b, c]`
    #[track_caller]
    pub fn array(&self, elements: &[Value]) -> Value {
        self.step(|r| {
            let elements: Vec<_> =
                elements.iter().map(|element| r.operand(*element)).collect::<Result<_, _>>()?;
            let element = elements.first().map_or(Type::Unit, |&first| r.ty(first));
            let ty = sized(Type::Array(Box::new(element), elements.len()))?;
            r.push_item(Op::Compose(elements), ty)
        })
    }

    /// `[element; len]`
    #[track_caller]
    pub fn repeat(&self, element: Value, len: usize) -> Value {
        self.step(|r| {
            let element = r.operand(element)?;
            r.push_item(Op::Repeat(element), sized(Type::Array(Box::new(r.ty(element)), len))?)
        })
    }

    /// `base[index]`, or a component of a vector: a place if `base` is one, else a value.
    #[track_caller]
    pub fn index(&self, base: Value, index: Value) -> Value {
        self.step(|r| {
            if let Item::Place(base) = r.item(base)? {
                let (mut place, ty) = r.place(base)?;
                let (index, element) = r.index_into(&ty, index)?;
                place.indices.push(index);
                r.places.push((place, element));
                return Ok(Item::Place(r.places.len() - 1));
            }
            let base = r.operand(base)?;
            let (index, element) = r.index_into(&r.ty(base), index)?;
            match (&r.module[base].op, r.module.constant(index)) {
                (Op::Compose(elements), Some(Literal::Usize(at))) => {
                    Ok(Item::Node(elements[at as usize]))
                }
                (Op::Repeat(element), _) => Ok(Item::Node(*element)),
                _ => r.push_item(Op::Element { base, index }, element),
            }
        })
    }

    /// The current value of a place. Buffers, atomics and values are given back as they are.
    #[track_caller]
    pub fn load(&self, from: Value) -> Value {
        self.step(|r| match r.item(from)? {
            Item::Place(index) if r.places[index].1.is_value() => {
                let (place, ty) = r.place(index)?;
                r.push_item(Op::Load(place), ty)
            }
            item => Ok(item),
        })
    }

    /// `target = value`, or `target op= value`. The value comes first, as Rust evaluates it first.
    #[track_caller]
    pub fn assign(&self, op: Option<BinaryOp>, value: Value, target: Value) -> Value {
        self.step(|r| {
            let Item::Place(target) = r.item(target)? else {
                return unsupported("only variables and elements can be assigned to");
            };
            let (place, ty) = r.place(target)?;
            let Some(op) = op else {
                let value = r.operand_of(value, &ty)?;
                return r.push_item(Op::Store { place, op, value }, Type::Unit);
            };
            let value = r.right_operand(op, value, &ty)?;
            let scalar = r.scalar_type(value)?;
            // `binary` rewrites these, so they are spelled out as a load and a store.
            let rewritten = scalar == ScalarType::Bool
                || (op == BinaryOp::Rem && scalar.is_float())
                || (matches!(op, BinaryOp::Div | BinaryOp::Rem) && r.is_integer_zero(value));
            let store = if rewritten {
                let old = r.push(Op::Load(place.clone()), ty)?;
                Op::Store { place, op: None, value: r.binary(op, old, value)? }
            } else {
                Op::Store { place, op: Some(op), value }
            };
            r.push_item(store, Type::Unit)
        })
    }

    #[track_caller]
    pub(crate) fn barrier(&self, barrier: Barrier) -> Value {
        self.step(|r| r.push_item(Op::Barrier(barrier), Type::Unit))
    }
}

/// Gives the type back if a kernel can declare it.
fn sized(ty: Type) -> Recorded<Type> {
    let count = ty.scalar_count();
    if (1..=MAX_ARRAY_LEN).contains(&count) {
        return Ok(ty);
    }
    unsupported(format!(
        "this array has {count} elements, and a kernel's arrays have from 1 to {MAX_ARRAY_LEN}; \
         keep larger data in a buffer"
    ))
}

impl Recorder {
    fn declare(&mut self, name: &str, ty: Type, writable: bool) -> Recorded<usize> {
        let arguments = &mut self.module.arguments;
        if arguments.iter().any(|argument| argument.name == name) {
            return Err(BuildErrorKind::RepeatedName(name.to_owned()));
        }
        arguments.push(Argument { name: name.to_owned(), ty, writable });
        Ok(arguments.len() - 1)
    }

    pub(super) fn name(&mut self, id: NodeId, name: &str) {
        self.module.nodes[id.index()].name = Some(name.to_owned());
    }

    fn name_shared(&mut self, index: usize, name: &str) -> Item {
        name.clone_into(&mut self.module.shared[index].name);
        self.root(Root::Shared(index))
    }

    fn root(&mut self, root: Root) -> Item {
        let ty = self.module.root_type(root).clone();
        self.places.push((Place { root, indices: Vec::new() }, ty));
        Item::Place(self.places.len() - 1)
    }

    /// A place and its type, if its variable and indices are all in scope.
    pub(super) fn place(&self, index: usize) -> Recorded<(Place, Type)> {
        let (place, ty) = &self.places[index];
        if let Root::Variable(variable) = place.root {
            self.visible(variable)?;
        }
        for &index in &place.indices {
            self.visible(index)?;
        }
        Ok((place.clone(), ty.clone()))
    }

    /// The index as an operand, and the type of the element.
    fn index_into(&mut self, ty: &Type, index: Value) -> Recorded<(NodeId, Type)> {
        let Some(element) = ty.element() else {
            return unsupported(format!("a `{ty}` cannot be indexed"));
        };
        let mut index = self.operand_of(index, &ScalarType::Usize.into())?;
        // WGSL rejects a constant index past the end, even in code that never runs. A GPU clamps.
        if let Type::Array(_, len) = ty
            && self.module.known_integer(index).is_some_and(|at| at >= *len as i64)
        {
            index = self.literal(Literal::Usize(*len as u32 - 1));
        }
        Ok((index, element.clone()))
    }
}
