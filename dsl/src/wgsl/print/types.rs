//! The names of types, and the declarations of the structs and enums that a kernel uses.
//!
//! WGSL cannot store a `bool` in a buffer. So one that is a field or an element is a `u32`
//! everywhere, which lets one struct serve for buffers and locals alike.

use std::sync::Arc;

use super::Names;
use super::code::Code;
use wgweave_ir::{CooperativeType, Module, Record, ScalarType, TextureType, Type};

struct Struct {
    record: Arc<Record>,
    name: String,
    members: Vec<String>,
    /// What stands before each member, if it is an entry point's result.
    attributes: Vec<String>,
    is_used: bool,
}

struct Variant {
    of: Type,
    value: i32,
    name: String,
    is_used: bool,
}

#[derive(Default)]
pub(super) struct Types {
    /// Each comes before those that its fields need.
    structs: Vec<Struct>,
    variants: Vec<Variant>,
    pub has_f16: bool,
    pub has_f64: bool,
    pub has_cooperative: bool,
}

impl Types {
    pub fn new(module: &Module, names: &mut Names) -> Self {
        let mut types = Self::default();
        let all = (module.arguments.iter().map(|argument| &argument.ty))
            .chain(module.shared.iter().map(|shared| &shared.ty))
            .chain(module.functions.iter().map(|function| &function.result))
            .chain(module.graphics.iter().map(|graphics| &graphics.result))
            .chain(module.nodes.iter().map(|node| &node.ty))
            .chain(module.tables.iter().map(|table| &table.ty));
        for ty in all {
            ty.contains(&mut |part| {
                types.add(part, names);
                false
            });
        }
        types
    }

    fn add(&mut self, ty: &Type, names: &mut Names) {
        self.has_f16 |= ty.innermost() == Some(ScalarType::F16);
        self.has_f64 |= ty.innermost() == Some(ScalarType::F64);
        match ty {
            Type::Cooperative(_) => self.has_cooperative = true,
            Type::Record(record) if !self.structs.iter().any(|known| known.record == *record) => {
                let spelled = ty.to_string().replace('(', "Tuple ").replace('&', "Ref ");
                let words =
                    spelled.split(|c: char| c.is_ascii() && !c.is_alphanumeric() && c != '_');
                let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
                let mut taken = Names::default();
                self.structs.push(Struct {
                    record: Arc::clone(record),
                    name: names.claim(&words.join("_")),
                    members: record.fields.iter().map(|field| taken.claim(&field.name)).collect(),
                    attributes: Vec::new(),
                    is_used: false,
                });
            }
            Type::Enum(enumeration) if !self.variants.iter().any(|known| known.of == *ty) => {
                self.variants.extend(enumeration.variants.iter().map(|&(variant, value)| {
                    let name = names.claim(&format!("{}_{variant}", enumeration.name));
                    Variant { of: ty.clone(), value, name, is_used: false }
                }));
            }
            _ => {}
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        let structs = self.structs.iter().map(|it| &it.name);
        structs.chain(self.variants.iter().map(|it| &it.name))
    }

    fn position(&self, record: &Arc<Record>) -> usize {
        let position = self.structs.iter().position(|known| known.record == *record);
        position.expect("every type of the module was added")
    }

    pub fn name(&mut self, ty: &Type) -> String {
        match ty {
            Type::Unit => String::new(),
            Type::Scalar(scalar) => scalar.sized().name().to_owned(),
            Type::Enum(_) => "i32".to_owned(),
            Type::Atomic(ScalarType::F32) => "atomic<u32>".to_owned(),
            Type::Atomic(scalar) => format!("atomic<{}>", scalar.sized().name()),
            Type::Vector(scalar, len) => format!("vec{len}<{}>", scalar.sized().name()),
            Type::Matrix(scalar, size) => format!("mat{size}x{size}<{}>", scalar.sized().name()),
            Type::Array(element, len) => format!("array<{}, {len}>", self.stored_name(element)),
            Type::Slice(element) => format!("array<{}>", self.stored_name(element)),
            Type::Record(record) => {
                let position = self.position(record);
                if !std::mem::replace(&mut self.structs[position].is_used, true) {
                    record.fields.iter().for_each(|field| drop(self.name(&field.ty)));
                }
                self.structs[position].name.clone()
            }
            Type::Cooperative(CooperativeType { scalar, size, role }) => {
                format!("coop_mat{size}x{size}<{}, {role}>", scalar.sized().name())
            }
            Type::Texture(texture) => texture_name(texture, "write"),
        }
    }

    /// The name of `ty` as a field or an element.
    fn stored_name(&mut self, ty: &Type) -> String {
        self.name(&stored(ty).unwrap_or_else(|| ty.clone()))
    }

    pub fn member(&self, record: &Arc<Record>, position: usize) -> &str {
        &self.structs[self.position(record)].members[position]
    }

    pub fn set_attributes(&mut self, record: &Arc<Record>, attributes: Vec<String>) {
        let position = self.position(record);
        self.structs[position].attributes = attributes;
    }

    pub fn variant(&mut self, ty: &Type, value: i128) -> Option<Code> {
        let variant =
            self.variants.iter_mut().find(|it| it.of == *ty && value == it.value.into())?;
        variant.is_used = true;
        Some(Code::atom(&variant.name))
    }

    /// Those that have been named, each after the ones that it needs.
    pub fn declarations(&mut self) -> Vec<String> {
        let used = self.variants.iter().filter(|variant| variant.is_used);
        let constants = used.map(|it| format!("const {} = i32({});\n", it.name, it.value));
        let mut sections = vec![constants.collect()];
        for position in (0..self.structs.len()).rev() {
            let Struct { record, name, members, attributes, is_used: true } =
                &self.structs[position]
            else {
                continue;
            };
            let mut attributes = attributes.clone().into_iter();
            let (record, members, mut text) =
                (Arc::clone(record), members.clone(), format!("struct {name} {{\n"));
            for (member, field) in members.iter().zip(&record.fields) {
                text += &format!(
                    "    {}{member}: {},\n",
                    attributes.next().unwrap_or_default(),
                    self.stored_name(&field.ty)
                );
            }
            if members.is_empty() {
                text += "    unused: u32,\n";
            }
            sections.push(text + "}\n");
        }
        sections
    }

    /// `value`, a `ty`, as it is kept in a field or an element.
    pub fn store(&mut self, ty: &Type, value: Code) -> Code {
        match stored(ty) {
            Some(stored) => Code::call(&self.name(&stored), [value]),
            None => value,
        }
    }

    /// The reverse of `store`.
    pub fn fetch(&mut self, ty: &Type, kept: Code) -> Code {
        match stored(ty) {
            Some(_) => Code::call(&self.name(ty), [kept]),
            None => kept,
        }
    }
}

/// `access` is for a storage texture.
pub(super) fn texture_name(
    &TextureType { format, shape, storage }: &TextureType,
    access: &str,
) -> String {
    match storage {
        true => format!(
            "texture_storage_{}d<{}, {access}>",
            shape.axes(),
            format!("{format:?}").to_lowercase()
        ),
        false => format!("texture_{}d<{}>", shape.axes(), format.read_as()),
    }
}

/// The type that a field or element of `ty` has, if that is another.
fn stored(ty: &Type) -> Option<Type> {
    match ty {
        Type::Scalar(ScalarType::Bool) => Some(ScalarType::U32.into()),
        Type::Vector(ScalarType::Bool, len) => Some(Type::Vector(ScalarType::U32, *len)),
        _ => None,
    }
}

/// The parts of this type are kept as `Types::store` gives them.
pub(super) fn stores_its_parts(ty: &Type) -> bool {
    matches!(ty, Type::Array(..) | Type::Slice(_) | Type::Record(_))
}
