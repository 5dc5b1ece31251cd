//! What a [`Value`] stands for, and how it becomes an operand.

use super::Value;
use super::recorder::{Recorded, Recorder, unsupported};
use crate::BuildErrorKind;
use wgweave_ir::{Literal, NodeId, Place, Root, ScalarType, Type};

#[derive(Clone, Copy, Debug)]
pub(super) enum Item {
    /// From unreachable code or a failed operation, where further errors are ignored.
    Never,
    Unit,
    Node(NodeId),
    Place(ViewId),
    /// A place, and its value when it was reached. Which is wanted shows only later.
    Held(ViewId, NodeId),
    Reference(Reference),
    /// Fields, of which some are no plain values. This is its index among the bundles.
    Bundle(usize),
    /// The field of a variant that a bundle is not, whose type nothing has shown.
    Absent,
    /// Its index among the iterators.
    Iterator(usize),
    /// A literal that takes the type of whatever it is combined with.
    Integer(i128),
    Float(f32, f64),
    /// Workgroup memory that its `let` has yet to name.
    Unnamed(usize),
}

/// `&` or `&mut`. It is an alias while tracing, and leaves nothing in the IR.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reference {
    pub target: Value,
    pub is_shared: bool,
    /// The place that it was read from, where an assignment puts another.
    pub home: Option<ViewId>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ViewId(pub usize);

/// A place as Rust sees it.
#[derive(Clone)]
pub(super) struct View {
    pub place: Place,
    pub ty: Type,
    /// The part of the array or buffer that a slice covers.
    pub window: Option<Window>,
}

#[derive(Clone, Copy)]
pub(super) struct Window {
    pub start: NodeId,
    pub len: NodeId,
}

impl View {
    pub fn is_table(&self) -> bool {
        matches!(self.place.root, Root::Table(_))
    }

    pub fn is_value(&self) -> bool {
        self.window.is_none() && self.ty.is_value()
    }
}

impl Recorder {
    pub fn keep(&mut self, item: Item) -> Value {
        self.items.push(item);
        Value { owner: self.id, item: self.items.len() as u32 - 1 }
    }

    /// What `value` stands for, if it can be used here.
    pub fn item(&self, value: Value) -> Recorded<Item> {
        match self.items.get(value.item as usize).filter(|_| value.owner == self.id) {
            None => Err(BuildErrorKind::OtherKernel),
            Some(Item::Never) => Err(BuildErrorKind::OutOfScope),
            Some(&Item::Node(id)) => self.visible(id).map(Item::Node),
            Some(&item) => Ok(item),
        }
    }

    /// What is behind any references.
    pub fn referent(&self, item: Item) -> Recorded<Item> {
        match item {
            Item::Reference(it) => self.referent(self.item(it.target)?),
            item => Ok(item),
        }
    }

    pub fn reference(&mut self, target: Item, is_shared: bool) -> Item {
        Item::Reference(Reference { target: self.keep(target), is_shared, home: None })
    }

    /// A part of `whole`. As in Rust's patterns, the part of a reference is a reference to the part.
    pub fn referring_as(&mut self, whole: Item, part: Item) -> Recorded<Item> {
        let (mut outer, mut is_shared) = (whole, None);
        while let Item::Reference(it) = outer {
            (outer, is_shared) =
                (self.item(it.target)?, Some(it.is_shared || is_shared == Some(true)));
        }
        Ok(is_shared.map_or(part, |is_shared| self.reference(part, is_shared)))
    }

    pub fn add_view(&mut self, view: View) -> Item {
        self.views.push(view);
        Item::Place(ViewId(self.views.len() - 1))
    }

    /// The view, if its variable and indices are all in scope.
    pub fn view(&self, id: ViewId) -> Recorded<View> {
        let view = &self.views[id.0];
        if let Root::Variable(variable) = view.place.root {
            self.visible(variable)?;
        }
        for &index in &view.place.indices {
            self.visible(index)?;
        }
        Ok(view.clone())
    }

    /// The place that `item` is, or refers to.
    pub fn view_behind(&self, item: Item) -> Recorded<Option<View>> {
        match self.referent(item)? {
            Item::Place(id) | Item::Held(id, _) => self.view(id).map(Some),
            _ => Ok(None),
        }
    }

    /// The type of what `item` is or refers to. A literal has none yet.
    pub fn type_behind(&self, item: Item) -> Recorded<Option<Type>> {
        Ok(match self.referent(item)? {
            Item::Node(id) => Some(self.ty(id)),
            Item::Place(id) | Item::Held(id, _) => Some(self.views[id.0].ty.clone()),
            _ => None,
        })
    }

    /// The current value of `item`, through any references. A literal becomes a `hint`.
    pub fn node_like(&mut self, item: Item, hint: Option<ScalarType>) -> Recorded<NodeId> {
        match self.referent(item)? {
            Item::Node(id) | Item::Held(_, id) => Ok(id),
            Item::Place(id) => self.load(&self.view(id)?),
            Item::Integer(value) => match hint.unwrap_or(ScalarType::I32) {
                ScalarType::Usize if u32::try_from(value).is_err() => {
                    Err(BuildErrorKind::UsizeTooLarge(value as u64))
                }
                ScalarType::Isize if i32::try_from(value).is_err() => {
                    Err(BuildErrorKind::IsizeTooLarge(value as i64))
                }
                ty => Ok(self.literal(Literal::from_integer(value, ty))),
            },
            Item::Float(narrow, wide) => Ok(self.literal(match hint {
                Some(ScalarType::F32) => Literal::F32(narrow),
                _ => Literal::F64(wide),
            })),
            Item::Unnamed(_) => unsupported(
                "give workgroup memory a name first: `let mut tile = workgroup_memory();`",
            ),
            item @ (Item::Bundle(_) | Item::Absent | Item::Iterator(_)) => {
                self.store_as_own(item, true)
            }
            _ => unsupported("this needs a value, and `()` is none"),
        }
    }

    pub fn node(&mut self, item: Item) -> Recorded<NodeId> {
        self.node_like(item, None)
    }

    /// As `node`, where only a `ty` will do.
    pub fn node_of(&mut self, item: Item, ty: &Type) -> Recorded<NodeId> {
        if let Some(stored) = self.store_as(item, ty)? {
            return Ok(stored);
        }
        let id = self.node_like(item, ty.scalar())?;
        match &self.module[id].ty {
            found if found == ty => Ok(id),
            found => Err(BuildErrorKind::WrongType {
                expected: ty.to_string(),
                found: found.to_string(),
            }),
        }
    }

    pub fn operand_of(&mut self, value: Value, ty: &Type) -> Recorded<NodeId> {
        self.node_of(self.item(value)?, ty)
    }

    pub fn operand(&mut self, value: Value) -> Recorded<NodeId> {
        self.node(self.item(value)?)
    }

    pub fn items_of(&self, values: &[Value]) -> Recorded<Vec<Item>> {
        values.iter().map(|&value| self.item(value)).collect()
    }
}

impl Item {
    pub fn node(self) -> Option<NodeId> {
        if let Self::Node(id) = self { Some(id) } else { None }
    }

    /// It is one node of the IR, or will be once it is read.
    pub fn is_plain(self) -> bool {
        !matches!(self, Self::Reference(_) | Self::Bundle(_) | Self::Absent | Self::Iterator(_))
    }
}
