//! Structs, enums, `Option` and `Result`: making one, and telling which variant it is.

use wgweave_ir::{BinaryOp, Literal, NodeId, Op, RecordKind, ScalarType, Type, UnaryOp};

use super::bundles::Kind;
use super::item::Item;
use super::recorder::{Recorded, Recorder, unsupported};
use super::values::declarable;
use super::{Tracer, Value};

/// What is known of the type that a constructor makes.
pub struct Made {
    /// `None` if it holds what no variable of WGSL can.
    pub ty: Option<Type>,
    /// As `type_name` gives it.
    pub name: &'static str,
    pub has_destructor: bool,
}

impl From<Type> for Made {
    fn from(ty: Type) -> Self {
        Self { ty: Some(ty), name: "", has_destructor: false }
    }
}

impl Tracer {
    /// `Name { field: value, ..rest }`, `Name(value)` or `Some(value)`, where `name` is as written.
    #[track_caller]
    pub fn construct(
        &self,
        made: Made,
        name: &str,
        fields: &[(&str, Value)],
        rest: Option<Value>,
    ) -> Value {
        self.step(|r| match made.ty.clone().map(declarable).transpose()? {
            Some(ty) if r.has_variants(&ty) && !name.is_empty() => {
                r.variant(ty, name, fields).map(Item::Node)
            }
            Some(ty) => r.structure(ty, fields, rest).map(Item::Node),
            None => r.construct_bundle(&made, name, fields, rest),
        })
    }

    /// The variant `None`, of a type that is no `KernelValue`.
    #[track_caller]
    pub(crate) fn none(&self, ty: Option<Type>) -> Value {
        self.step(|r| match ty {
            Some(ty) => Ok(Item::Node(r.zero(declarable(ty)?))),
            None => r.wrapped("None", Item::Absent),
        })
    }

    /// Whether `value` is the variant that a pattern names. A struct always is.
    #[track_caller]
    pub fn is_variant(&self, value: Value, name: &str) -> Value {
        self.step(|r| r.is_variant(r.item(value)?, name).map(Item::Node))
    }

    /// `Some(value)`, `Ok(value)` or `Err(value)`.
    #[track_caller]
    pub(super) fn wrapped(&self, variant: &str, value: Value) -> Value {
        self.step(|r| r.wrapped(variant, r.item(value)?))
    }

    /// `value?`
    #[track_caller]
    pub fn question(&self, value: Value) -> Value {
        self.at_caller(|| {
            let Some(kind) = self.ask(|r| r.kind_behind(r.item(value)?)) else {
                return self.never();
            };
            let fails = self.unary(UnaryOp::Not, self.part_at(value, 0));
            self.when(fails, &|| {
                self.leave(match kind {
                    Some(Kind::Result) => self.wrapped("Err", self.converted_error(value)),
                    _ => self.none(None),
                })
            });
            self.part_at(value, 1)
        })
    }

    /// The error of a `Result`, as the type that the function gives.
    fn converted_error(&self, result: Value) -> Value {
        let error = self.part_at(result, 2);
        self.step(|r| match (r.item(error)?, r.result_type().and_then(|ty| ty.part(2))) {
            (item @ Item::Node(_), Some(to @ Type::Scalar(_))) => {
                r.convert(item, &to).map(Item::Node)
            }
            (item, _) => Ok(item),
        })
    }
}

fn no_such_variant<T>(ty: &str, name: &str) -> Recorded<T> {
    unsupported(format!(
        "a kernel finds no `{name}` in `{ty}`; call it by the name that it is declared with"
    ))
}

impl Recorder {
    fn has_variants(&self, ty: &Type) -> bool {
        matches!(
            ty.record_kind(),
            Some(RecordKind::Option | RecordKind::Result | RecordKind::Enum(_))
        )
    }

    /// The constant that stands for a variant in an enum, or in the first field of a record.
    fn tag(&mut self, ty: &Type, name: &str) -> Recorded<NodeId> {
        match (ty, ty.record_kind(), name) {
            (Type::Enum(it), ..)
                if let Some(&(_, at)) = it.variants.iter().find(|it| it.0 == name) =>
            {
                Ok(self.leaf(Op::Constant(Literal::I32(at)), ty.clone()))
            }
            (_, Some(RecordKind::Enum(_)), _) => self.tag(&ty.part(0).unwrap_or(Type::Unit), name),
            (_, Some(RecordKind::Option), "Some" | "None")
            | (_, Some(RecordKind::Result), "Ok" | "Err") => {
                Ok(self.literal(Literal::Bool(matches!(name, "Some" | "Ok"))))
            }
            _ => no_such_variant(&ty.to_string(), name),
        }
    }

    fn variant(&mut self, ty: Type, name: &str, fields: &[(&str, Value)]) -> Recorded<NodeId> {
        let mut parts = vec![Some(self.tag(&ty, name)?)];
        parts.resize(ty.part_count().unwrap_or(1), None);
        let positions = variant_fields(&ty, name).unwrap_or_default();
        if let Some((missing, _)) =
            positions.iter().find(|(own, _)| fields.iter().all(|it| it.0 != *own))
        {
            return unsupported(format!("give `{name}` its field `{missing}` too"));
        }
        for &(field, value) in fields {
            let Some(&(_, at)) = positions.iter().find(|(own, _)| *own == field) else {
                return Err(super::values::no_such_field(&ty, field));
            };
            parts[at] = Some(self.operand_of(value, &ty.part(at).unwrap_or(Type::Unit))?);
        }
        let parts =
            parts.into_iter().zip(ty.parts()).map(|(id, ty)| id.unwrap_or_else(|| self.zero(ty)));
        let parts = parts.collect();
        self.push(Op::Compose(parts), ty)
    }

    /// A variant of `Option` or `Result`, whose other type is not known.
    pub(super) fn wrapped(&mut self, variant: &str, value: Item) -> Recorded<Item> {
        let flag = Item::Node(self.literal(Literal::Bool(matches!(variant, "Some" | "Ok"))));
        match variant {
            "Ok" => self
                .bundle(Kind::Result, [("is_ok", flag), ("value", value), ("error", Item::Absent)]),
            "Err" => self
                .bundle(Kind::Result, [("is_ok", flag), ("value", Item::Absent), ("error", value)]),
            _ => self.optional(flag, value),
        }
    }

    /// An `Option`, whose value is not used unless `is_some`.
    pub(super) fn optional(&mut self, is_some: Item, value: Item) -> Recorded<Item> {
        self.bundle(Kind::Option, [("is_some", is_some), ("value", value)])
    }

    /// It is `None`, and its type is not known.
    pub(super) fn is_bare_none(&self, item: Item) -> bool {
        matches!(item, Item::Bundle(at) if self.bundles[at].kind == Kind::Option
            && matches!(self.item(self.bundles[at].fields[1].1), Ok(Item::Absent)))
    }

    fn construct_bundle(
        &mut self,
        made: &Made,
        written: &str,
        fields: &[(&str, Value)],
        rest: Option<Value>,
    ) -> Recorded<Item> {
        let path = made.name.split('<').next().unwrap_or_default();
        let name = path.rsplit("::").next().unwrap_or_default();
        let fields = fields.iter().map(|&(name, value)| Ok((name.to_owned(), self.item(value)?)));
        let mut fields = fields.collect::<Recorded<Vec<_>>>()?;
        match (path, written) {
            ("core::option::Option", "Some") | ("core::result::Result", "Ok" | "Err") => {
                return self.wrapped(written, fields[0].1);
            }
            _ if made.has_destructor => {
                return unsupported(format!(
                    "kernels drop nothing, and a `{name}` needs it; remove its `Drop`"
                ));
            }
            _ if written != name && written != "Self" => {
                return unsupported(format!(
                    "add `#[derive(Clone, Copy, KernelValue)]` to `{name}`; only a struct that is \
                     called by its own name can do without"
                ));
            }
            _ => {}
        }
        if let Some(rest) = rest.map(|rest| self.item(rest)).transpose()? {
            for position in 0..self.field_count(rest)?.unwrap_or(0) {
                let name = match self.bundle_behind(rest)? {
                    Some(bundle) => bundle.fields[position].0.clone(),
                    None => self
                        .type_behind(rest)?
                        .iter()
                        .flat_map(|ty| ty.field_name(position))
                        .collect(),
                };
                if fields.iter().all(|(given, _)| *given != name) {
                    fields.push((name, self.part_at(rest, position)?));
                }
            }
        }
        // However it was written, it then has one type, and a tuple struct's fields are in order.
        fields.sort_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
        self.bundle(Kind::Struct(name), fields)
    }

    fn is_variant(&mut self, item: Item, name: &str) -> Recorded<NodeId> {
        match (self.kind_behind(item)?, self.type_behind(item)?, name) {
            (Some(Kind::Option), _, "Some" | "None") | (Some(Kind::Result), _, "Ok" | "Err") => {
                let flag = match self.bundle_behind(item)? {
                    Some(bundle) => self.operand(bundle.fields[0].1)?,
                    None => self.node(item).and_then(|whole| self.part(whole, 0))?,
                };
                if matches!(name, "Some" | "Ok") {
                    Ok(flag)
                } else {
                    self.unary(UnaryOp::Not, flag)
                }
            }
            (Some(Kind::Struct(own)), ..) if name != own && name != "Self" => {
                no_such_variant(own, name)
            }
            (_, Some(ty), _) if matches!(ty, Type::Enum(_)) || self.has_variants(&ty) => {
                let tag = if let Type::Enum(_) = ty { item } else { self.part_at(item, 0)? };
                let (tag, wanted) = (self.node(tag)?, self.tag(&ty, name)?);
                self.binary_of_scalars(BinaryOp::Eq, tag, wanted)
            }
            _ => Ok(self.integer(1, ScalarType::Bool)),
        }
    }

    /// The fields of one of its variants with their positions, unless it has no variants.
    pub(super) fn variant_fields(
        &self,
        item: Item,
        variant: &str,
    ) -> Recorded<Option<&'static [(&'static str, usize)]>> {
        Ok(match self.kind_behind(item)? {
            Some(Kind::Option | Kind::Result) => Some(payload_of(variant)),
            _ => self.type_behind(item)?.and_then(|ty| variant_fields(&ty, variant)),
        })
    }
}

fn payload_of(variant: &str) -> &'static [(&'static str, usize)] {
    match variant {
        "None" => &[],
        "Err" => &[("0", 2)],
        _ => &[("0", 1)],
    }
}

fn variant_fields(ty: &Type, variant: &str) -> Option<&'static [(&'static str, usize)]> {
    match ty.record_kind()? {
        RecordKind::Option | RecordKind::Result => Some(payload_of(variant)),
        RecordKind::Enum(variants) => Some(variants.iter().find(|(name, _)| *name == variant)?.1),
        _ => None,
    }
}
