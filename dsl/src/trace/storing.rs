//! References and bundles, as the plain values that a variable or an `if` needs.
//!
//! A shared reference to a value is stored as a copy, since nothing can change what it refers to.
//! Any other is stored as its indices, so all that one variable holds must lead to the same buffer.

use wgweave_ir::{NodeId, Op, Place, RecordKind, Root, ScalarType, Type};

use super::bundles::{Bundle, Kind};
use super::item::{Item, Reference, View, Window};
use super::recorder::{Recorded, Recorder, unsupported};

const USIZE: Type = Type::Scalar(ScalarType::Usize);

const OTHER_PLACE: &str = "these lead to different buffers, variables or functions, and for those a \
    kernel cannot store a reference, or choose one as it runs; keep an index or a copy instead";

pub(super) const UNKNOWN_PLACE: &str = "a kernel must know what this will refer to before it stores it; start \
    with a `Some` or an `Ok`, or keep an index instead";

/// What a record of the tracer's own stands for.
#[derive(Clone, PartialEq)]
pub(super) enum Stored {
    Bundle(Kind),
    /// The record has each index that is `None` here, and then the window of a sequence.
    Reference {
        root: Root,
        path: Vec<Option<usize>>,
        ty: Type,
    },
}

fn is_sequence(ty: &Type) -> bool {
    matches!(ty, Type::Array(..) | Type::Slice(_))
}

/// A partial type, with what it lacks taken from another.
pub(super) fn completed(ty: &Type, other: &Type) -> Option<Type> {
    match ty {
        _ if !ty.contains(&mut |part| *part == Type::Unit) => Some(ty.clone()),
        Type::Record(record) => {
            let fields = record.fields.iter().enumerate().map(|(position, field)| {
                Some((field.name.clone(), completed(&field.ty, &other.part(position)?)?))
            });
            Some(Type::record(record.kind.clone(), fields.collect::<Option<Vec<_>>>()?))
        }
        Type::Unit if *other != Type::Unit => completed(other, ty),
        _ => None,
    }
}

impl Recorder {
    /// For each index of a place, the field that it selects, or else `None`.
    pub(super) fn path(&self, place: &Place) -> Vec<Option<usize>> {
        let mut ty = self.module.root_type(place.root);
        let steps = place.indices.iter().map(|&index| {
            let field = self.module.known_integer(index).filter(|_| ty.field_name(0).is_some());
            ty = self.module.part_type(&ty, index).unwrap_or(Type::Unit);
            field.map(|position| position as usize)
        });
        steps.collect()
    }

    /// The indices of a place that select no field.
    pub(super) fn varying_indices(&self, place: &Place) -> Vec<NodeId> {
        let steps = self.path(place).into_iter().zip(&place.indices);
        steps.filter_map(|(field, &index)| field.is_none().then_some(index)).collect()
    }

    fn traced(&mut self, stored: Stored, name: String, fields: Vec<(String, Type)>) -> Type {
        let at = self.stored.iter().position(|known| *known == stored).unwrap_or_else(|| {
            self.stored.push(stored);
            self.stored.len() - 1
        });
        Type::record(RecordKind::Traced(at, name.into()), fields)
    }

    fn reference_type(&mut self, view: &View) -> Type {
        let (root, path, ty) = (view.place.root, self.path(&view.place), view.ty.clone());
        let indices =
            (0..path.iter().filter(|it| it.is_none()).count()).map(|k| format!("index_{k}"));
        let window = ["start", "len"].map(str::to_owned).into_iter().filter(|_| is_sequence(&ty));
        let fields = indices.chain(window).map(|name| (name, USIZE)).collect();
        let name = format!("&{}", self.module.root_name(root));
        self.traced(Stored::Reference { root, path, ty }, name, fields)
    }

    /// The place that a reference leads to, in one step.
    fn place_of(&self, reference: Reference) -> Recorded<Option<View>> {
        match self.item(reference.target)? {
            Item::Place(view) | Item::Held(view, _) => self.view(view).map(Some),
            Item::Reference(Reference { home: Some(view), .. }) if !reference.is_shared => {
                self.view(view).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The type in which `item` would be stored, with `()` for each part that is absent. A reference
    /// to an array may stand for a slice, so the array is copied only if `copies_arrays`.
    pub(super) fn partial_type(&mut self, item: Item, copies_arrays: bool) -> Recorded<Type> {
        Ok(match item {
            Item::Unit => Type::tuple([]),
            Item::Iterator(_) => {
                return unsupported(
                    "a kernel cannot store an iterator, or choose one as it runs; name it with \
                     `let`, or store the range or the slice that it comes from",
                );
            }
            Item::Reference(reference) => match self.place_of(reference)? {
                Some(view)
                    if !reference.is_shared
                        || !view.is_value()
                        || is_sequence(&view.ty) && !copies_arrays =>
                {
                    self.reference_type(&view)
                }
                _ => {
                    Type::reference(self.partial_type(self.item(reference.target)?, copies_arrays)?)
                }
            },
            Item::Bundle(at) => {
                let (Bundle { kind, fields }, mut types) = (self.bundles[at].clone(), Vec::new());
                for (name, field) in fields {
                    types.push((name, self.partial_type(self.item(field)?, copies_arrays)?));
                }
                match kind {
                    Kind::Tuple => Type::record(RecordKind::Tuple, types),
                    Kind::Option => Type::record(RecordKind::Option, types),
                    Kind::Result => Type::record(RecordKind::Result, types),
                    Kind::Array => {
                        let whole = types.iter().find_map(|(_, ty)| completed(ty, &Type::Unit));
                        Type::array(whole.unwrap_or(Type::Unit), types.len())
                    }
                    _ => self.traced(Stored::Bundle(kind), kind.name().to_owned(), types),
                }
            }
            Item::Integer(_) => ScalarType::I32.into(),
            Item::Float(..) => ScalarType::F64.into(),
            item => self.type_behind(item)?.unwrap_or(Type::Unit),
        })
    }

    /// As `partial_type`, unless part of it is absent.
    pub(super) fn stored_type(
        &mut self,
        item: Item,
        copies_arrays: bool,
    ) -> Recorded<Option<Type>> {
        Ok(completed(&self.partial_type(item, copies_arrays)?, &Type::Unit))
    }

    /// `item` as one node, of the type that it suggests.
    pub(super) fn store_as_own(&mut self, item: Item, copies_arrays: bool) -> Recorded<NodeId> {
        if item.is_plain() && !matches!(item, Item::Unit) {
            return self.node(item);
        }
        match self.stored_type(item, copies_arrays)? {
            Some(ty) => self.node_of(item, &ty),
            None => unsupported(UNKNOWN_PLACE),
        }
    }

    /// `item` as a `ty`. `None` if neither has a reference or a bundle to see to.
    pub(super) fn store_as(&mut self, item: Item, ty: &Type) -> Recorded<Option<NodeId>> {
        let parts = match (item, ty.record_kind()) {
            (Item::Absent, _) => return Ok(Some(self.zero(ty.clone()))),
            (Item::Unit, Some(RecordKind::Tuple)) => Vec::new(),
            (_, Some(RecordKind::Reference)) => {
                let target =
                    if let Item::Reference(it) = item { self.item(it.target)? } else { item };
                if self.view_behind(target)?.is_some_and(|view| view.window.is_some()) {
                    return unsupported(OTHER_PLACE);
                }
                vec![self.node_of(target, &ty.part(0).unwrap_or(Type::Unit))?]
            }
            (_, Some(_)) if self.is_reference(ty) => {
                let view = if let Item::Reference(it) = item { self.place_of(it)? } else { None };
                let Some(view) = view.filter(|view| self.reference_type(view) == *ty) else {
                    return unsupported(OTHER_PLACE);
                };
                let mut parts = self.varying_indices(&view.place);
                if is_sequence(&view.ty) {
                    let start = view.window.map_or_else(|| self.position(0), |it| it.start);
                    parts.extend([start, self.len(item)?]);
                }
                parts
            }
            _ if let Some(bundle) = self.bundle_behind(item)?.cloned() => {
                if self.kind_of(ty) != Some(bundle.kind)
                    || ty.part_count() != Some(bundle.fields.len())
                {
                    return unsupported(OTHER_PLACE);
                }
                self.store_fields(&bundle, ty)?
            }
            _ => return Ok(None),
        };
        self.push(Op::Compose(parts), ty.clone()).map(Some)
    }

    fn store_fields(&mut self, bundle: &Bundle, ty: &Type) -> Recorded<Vec<NodeId>> {
        let mut parts = Vec::new();
        for (position, part) in ty.parts().enumerate() {
            // A struct's fields may have been written in any order.
            let named = ty
                .field_name(position)
                .and_then(|name| bundle.fields.iter().find(|it| it.0 == name));
            let field = self.item(named.unwrap_or(&bundle.fields[position]).1)?;
            parts.push(match parts[..] {
                [is_some] if bundle.kind == Kind::Option && !field.is_plain() => {
                    self.choose(is_some, |r| r.node_of(field, &part), |r| Ok(r.zero(part.clone())))?
                }
                _ => self.node_of(field, &part)?,
            });
        }
        Ok(parts)
    }

    pub(super) fn is_reference(&self, ty: &Type) -> bool {
        match ty.record_kind() {
            Some(&RecordKind::Traced(at, _)) => matches!(self.stored[at], Stored::Reference { .. }),
            kind => kind == Some(&RecordKind::Reference),
        }
    }

    /// The reference that `item` stores, as it is now. Anything else is given back.
    pub(super) fn opened(&mut self, item: Item) -> Recorded<Item> {
        let (stored, home) = match item {
            Item::Node(id) if self.is_reference(&self.module[id].ty) => (id, None),
            Item::Node(id)
                if self.module[id].ty.part_count() == Some(0)
                    && self.kind_behind(item)? == Some(Kind::Tuple) =>
            {
                return Ok(Item::Unit);
            }
            Item::Place(home)
            | Item::Held(home, _)
            | Item::Reference(Reference { home: Some(home), .. })
                if self.is_reference(&self.views[home.0].ty) =>
            {
                (self.load(&self.view(home)?)?, Some(home))
            }
            Item::Reference(outer)
                if let Ok(inner @ Item::Reference(_)) = self.item(outer.target) =>
            {
                let inner = self.opened(inner)?;
                return Ok(self.reference(inner, outer.is_shared));
            }
            _ => return Ok(item),
        };
        let mut parts = self.parts(stored)?.into_iter();
        let (target, is_shared) = match self.module[stored].ty.record_kind() {
            Some(&RecordKind::Traced(at, _))
                if let Stored::Reference { root, path, ty } = self.stored[at].clone() =>
            {
                let indices = path.into_iter().filter_map(|field| {
                    field.map(|position| self.position(position)).or_else(|| parts.next())
                });
                let place = Place { indices: indices.collect(), ..root.into() };
                let window =
                    parts.next().zip(parts.next()).map(|(start, len)| Window { start, len });
                (self.add_view(View { place, ty, window }), false)
            }
            _ => (parts.next().map_or(Item::Unit, Item::Node), true),
        };
        let target = self.opened(target)?;
        Ok(Item::Reference(Reference { target: self.keep(target), is_shared, home }))
    }

    /// It is part of the copy that a shared reference was stored as, so a change to it would be lost.
    pub(super) fn is_stored_copy(&self, id: NodeId) -> bool {
        let Op::Element { base, .. } = self.module[id].op else { return false };
        self.is_reference(&self.module[base].ty) || self.is_stored_copy(base)
    }
}
