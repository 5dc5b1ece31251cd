//! The types of generated programs.

use std::fmt;

#[derive(Clone, Copy, PartialEq)]
pub enum Int {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    Usize,
    I64,
    U64,
}

impl Int {
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Its width in a kernel.
    pub fn bits(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 8,
            Self::I16 | Self::U16 => 16,
            Self::I32 | Self::U32 | Self::Usize => 32,
            Self::I64 | Self::U64 => 64,
        }
    }

    pub fn limits(self) -> (i128, i128) {
        let count = 1i128 << self.bits();
        if self.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }
}

#[derive(Clone, PartialEq)]
pub enum Ty {
    Bool,
    Int(Int),
    F32,
    F64,
    Vector(Int, usize),
    Tuple(Vec<Ty>),
    Array(Box<Ty>, usize),
    /// The program's one struct, `S`, with these fields.
    Struct(Vec<Ty>),
    /// The program's one enum, `E`, with this many variants.
    Enum(usize),
    /// The program's one enum with fields, `D`, which have these types.
    Variants([Int; 3]),
}

pub const U32: Ty = Ty::Int(Int::U32);
pub const USIZE: Ty = Ty::Int(Int::Usize);

impl Ty {
    pub fn is_float(&self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_scalar(&self) -> bool {
        self.parts().is_empty()
    }

    pub fn has_equality(&self) -> bool {
        !matches!(self, Self::Struct(_)) && self.parts().iter().all(|(_, ty)| ty.has_equality())
    }

    /// Its fields or elements, each with what follows a value to select it.
    pub fn parts(&self) -> Vec<(String, Ty)> {
        let fields = |prefix: &str, types: &[Ty]| {
            types.iter().enumerate().map(|(k, ty)| (format!(".{prefix}{k}"), ty.clone())).collect()
        };
        match self {
            Self::Vector(int, len) => "xyzw"
                .chars()
                .take(*len)
                .map(|axis| (format!(".{axis}"), Self::Int(*int)))
                .collect(),
            Self::Tuple(types) => fields("", types),
            Self::Struct(types) => fields("f", types),
            Self::Array(ty, len) => (0..*len).map(|k| (format!("[{k}]"), (**ty).clone())).collect(),
            _ => vec![],
        }
    }

    /// The scalars within `value`, which has this type.
    pub fn scalars(&self, value: &str) -> Vec<(String, Ty)> {
        if self.is_scalar() {
            return vec![(value.to_owned(), self.clone())];
        }
        self.parts().iter().flat_map(|(part, ty)| ty.scalars(&format!("{value}{part}"))).collect()
    }

    /// A value or a pattern of this type, from those of its parts.
    pub fn assemble(&self, parts: &[String]) -> String {
        match self {
            Self::Vector(..) => format!("{self}::new({})", parts.join(", ")),
            Self::Array(..) => format!("[{}]", parts.join(", ")),
            Self::Struct(_) => {
                let fields = parts.iter().enumerate().map(|(k, part)| format!("f{k}: {part}"));
                format!("S {{ {} }}", fields.collect::<Vec<_>>().join(", "))
            }
            _ => format!("({})", parts.join(", ")),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Int(Int::Usize) => f.write_str("usize"),
            Self::Int(int) => {
                write!(f, "{}{}", if int.is_signed() { 'i' } else { 'u' }, int.bits())
            }
            Self::F32 => f.write_str("f32"),
            Self::F64 => f.write_str("f64"),
            Self::Vector(int, len) => {
                write!(f, "{}Vec{len}", if int.is_signed() { 'I' } else { 'U' })
            }
            Self::Tuple(types) => {
                f.write_str(&self.assemble(&types.iter().map(Ty::to_string).collect::<Vec<_>>()))
            }
            Self::Array(ty, len) => write!(f, "[{ty}; {len}]"),
            Self::Struct(_) => f.write_str("S"),
            Self::Enum(_) => f.write_str("E"),
            Self::Variants(_) => f.write_str("D"),
        }
    }
}
