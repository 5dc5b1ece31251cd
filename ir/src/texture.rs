//! The types of textures.

use std::fmt;

use crate::ScalarType;

/// A texture, as a kernel declares it. It displays as Rust.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureType {
    pub format: TextureFormat,
    pub shape: TextureShape,
    /// Kernels may write to it, and cannot sample it.
    pub storage: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextureShape {
    D2,
    D3,
    /// Layers of two dimensions. The layer is the third coordinate, and is never blended.
    D2Array,
}

impl TextureShape {
    /// How many coordinates a texel has.
    pub fn axes(self) -> usize {
        if self == Self::D2 { 2 } else { 3 }
    }
}

/// Calls a macro with each format, as `name: channels × their type, read as a type;`. An integer
/// that is read as a float is normalised.
#[macro_export]
macro_rules! with_texture_formats {
    ($then:ident) => {
        $then! {
            R8Unorm: 1 U8 F32;
            Rg8Unorm: 2 U8 F32;
            Rgba8Unorm: 4 U8 F32;
            Rgba8Snorm: 4 I8 F32;
            Rgba8Uint: 4 U8 U32;
            Rgba8Sint: 4 I8 I32;
            R16Float: 1 F16 F32;
            Rg16Float: 2 F16 F32;
            Rgba16Float: 4 F16 F32;
            Rgba16Uint: 4 U16 U32;
            Rgba16Sint: 4 I16 I32;
            R32Float: 1 F32 F32;
            R32Uint: 1 U32 U32;
            R32Sint: 1 I32 I32;
            Rg32Float: 2 F32 F32;
            Rg32Uint: 2 U32 U32;
            Rg32Sint: 2 I32 I32;
            Rgba32Float: 4 F32 F32;
            Rgba32Uint: 4 U32 U32;
            Rgba32Sint: 4 I32 I32;
        }
    };
}

macro_rules! define {
    ($($name:ident: $channels:literal $stored:ident $read:ident;)*) => {
        /// How a texture stores a texel.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum TextureFormat {
            $($name,)*
        }

        impl TextureFormat {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn channels(self) -> usize {
                match self {
                    $(Self::$name => $channels,)*
                }
            }

            /// A channel, as the texture holds it.
            pub fn stored(self) -> ScalarType {
                match self {
                    $(Self::$name => ScalarType::$stored,)*
                }
            }

            /// A channel, as a kernel sees it.
            pub fn read_as(self) -> ScalarType {
                match self {
                    $(Self::$name => ScalarType::$read,)*
                }
            }
        }
    };
}
with_texture_formats!(define);

impl fmt::Display for TextureType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.storage { "Storage" } else { "Sampled" };
        let shape = match self.shape {
            TextureShape::D2 => "",
            TextureShape::D3 => "3d",
            TextureShape::D2Array => "Array",
        };
        write!(f, "{kind}Texture{shape}<{:?}>", self.format)
    }
}
