//! Values that hold references or closures, and so are kept as their fields while tracing.

use wgweave_ir::{RecordKind, TUPLE_FIELDS, Type};

use super::item::Item;
use super::recorder::{Recorded, Recorder};
use super::storing::Stored;
use super::{Tracer, Value};

#[derive(Clone)]
pub(super) struct Bundle {
    pub kind: Kind,
    /// Each has been read, so nothing changes it.
    pub fields: Vec<(String, Value)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Tuple,
    Array,
    /// Its fields are those of [`RecordKind::Option`]. The value may be used only if it is `Some`.
    Option,
    /// Its fields are those of [`RecordKind::Result`].
    Result,
    /// One that does not derive `KernelValue`, by its name.
    Struct(&'static str),
    /// The fields are `start` and `end`, of which either may be missing.
    Range {
        is_inclusive: bool,
    },
    /// Its index among the closures. The fields are the variables that moved into it.
    Closure(usize),
    /// The fields are `elements`, and then the size of each axis.
    Shaped,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Tuple => "tuple",
            Self::Array => "array",
            Self::Option => "Option",
            Self::Result => "Result",
            Self::Struct(name) => name,
            Self::Range { .. } => "Range",
            Self::Closure(_) => "closure",
            Self::Shaped => "NdSlice",
        }
    }
}

impl Tracer {
    /// `start..end`, or `start..=end`.
    #[track_caller]
    pub fn range(&self, start: Option<Value>, end: Option<Value>, is_inclusive: bool) -> Value {
        self.step(|r| {
            let bounds = [("start", start), ("end", end)].into_iter();
            let fields = bounds.filter_map(|(name, bound)| Some((name, bound?)));
            let fields = fields.map(|(name, bound)| Ok((name, Item::Node(r.operand(bound)?))));
            let fields = fields.collect::<Recorded<Vec<_>>>()?;
            r.bundle(Kind::Range { is_inclusive }, fields)
        })
    }

    /// `(first, second)`, which leaves no struct in the WGSL.
    #[track_caller]
    pub(super) fn pair(&self, first: Value, second: Value) -> Value {
        self.step(|r| r.positional(Kind::Tuple, r.items_of(&[first, second])?))
    }

    /// The current value of the field at a position.
    #[track_caller]
    pub(super) fn part_at(&self, whole: Value, position: usize) -> Value {
        self.step(|r| r.part_at(r.item(whole)?, position).and_then(|part| r.read(part)))
    }
}

impl Recorder {
    pub(super) fn bundle<N: ToString>(
        &mut self,
        kind: Kind,
        fields: impl IntoIterator<Item = (N, Item)>,
    ) -> Recorded<Item> {
        let fields = fields.into_iter().map(|(name, field)| {
            let field = self.read(field)?;
            Ok((name.to_string(), self.keep(field)))
        });
        let fields = fields.collect::<Recorded<_>>()?;
        self.bundles.push(Bundle { kind, fields });
        Ok(Item::Bundle(self.bundles.len() - 1))
    }

    /// A bundle whose fields are named by their numbers.
    pub(super) fn positional(&mut self, kind: Kind, fields: Vec<Item>) -> Recorded<Item> {
        if kind == Kind::Tuple && fields.len() > TUPLE_FIELDS.len() {
            return super::recorder::unsupported(super::values::LONG_TUPLE);
        }
        self.bundle(kind, fields.into_iter().enumerate())
    }

    pub(super) fn bundle_behind(&self, item: Item) -> Recorded<Option<&Bundle>> {
        Ok(if let Item::Bundle(at) = self.referent(item)? { Some(&self.bundles[at]) } else { None })
    }

    /// What `item` is or refers to, be it a bundle or a value that could be one.
    pub(super) fn kind_behind(&self, item: Item) -> Recorded<Option<Kind>> {
        Ok(match self.bundle_behind(item)? {
            Some(bundle) => Some(bundle.kind),
            None => self.type_behind(item)?.and_then(|ty| self.kind_of(&ty)),
        })
    }

    pub(super) fn kind_of(&self, ty: &Type) -> Option<Kind> {
        match (ty, ty.record_kind()) {
            (Type::Array(..), _) => Some(Kind::Array),
            (_, Some(RecordKind::Tuple)) => Some(Kind::Tuple),
            (_, Some(RecordKind::Option)) => Some(Kind::Option),
            (_, Some(RecordKind::Result)) => Some(Kind::Result),
            (_, Some(&RecordKind::Traced(at, _))) if let Stored::Bundle(kind) = self.stored[at] => {
                Some(kind)
            }
            _ => None,
        }
    }

    /// How many fields it has, if it is no slice.
    pub(super) fn field_count(&self, item: Item) -> Recorded<Option<usize>> {
        Ok(match self.bundle_behind(item)? {
            Some(bundle) => Some(bundle.fields.len()),
            None => self.type_behind(item)?.and_then(|ty| ty.part_count()),
        })
    }

    pub(super) fn field_position(&self, item: Item, name: &str) -> Recorded<Option<usize>> {
        Ok(match self.bundle_behind(item)? {
            Some(bundle) => bundle.fields.iter().position(|(own, _)| own == name),
            None => self.type_behind(item)?.and_then(|ty| ty.field_position(name)),
        })
    }

    pub(super) fn part_at(&mut self, whole: Item, position: usize) -> Recorded<Item> {
        let index = self.position(position);
        self.select_part(whole, index)
    }

    /// What messages call the type of `item`.
    pub(super) fn type_name(&self, item: Item) -> Recorded<String> {
        Ok(match self.referent(item)? {
            Item::Bundle(at) => self.bundles[at].kind.name().to_owned(),
            Item::Iterator(_) => "Iterator".to_owned(),
            item => self.type_behind(item)?.unwrap_or(Type::Unit).to_string(),
        })
    }
}
