//! A tensor or texture without its Rust type or its shape, as commands see it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use wgweave_dsl::__private::{TextureShape, TextureType, Type};

use crate::backend::{Backend, Purpose, Span};
use crate::device::Storage;
use crate::reports::Suspects;
use crate::{Device, Error, Result};

#[derive(Clone)]
pub(crate) struct Region {
    pub storage: Arc<Storage>,
    /// For a texture, its own type, or `()` if it is an application's view.
    pub element: Type,
    pub len: usize,
    offset: u64,
    bytes: u64,
}

impl Region {
    /// The first `bytes` of the storage.
    pub fn new(storage: Arc<Storage>, element: Type, len: usize, bytes: u64) -> Self {
        Self { storage, element, len, offset: 0, bytes }
    }

    pub fn zeros(device: &Device, element: Type, len: usize) -> Result<Self> {
        let stride = element.stride() as u64;
        let allocation = device.backend().allocate(len as u64 * stride, stride, Purpose::Tensor)?;
        Ok(Self::new(Storage::new(device, allocation), element, len, len as u64 * stride))
    }

    /// The elements of a range within it.
    pub fn part(&self, range: Range<usize>) -> Result<Self> {
        // No part of a buffer can be bound as an empty one.
        if range.is_empty() {
            return Self::zeros(self.device(), self.element.clone(), 0);
        }
        let stride = self.element.stride() as u64;
        Ok(Self {
            len: range.len(),
            offset: self.offset + range.start as u64 * stride,
            bytes: range.len() as u64 * stride,
            ..self.clone()
        })
    }

    /// The same bytes, as elements of another type.
    pub fn reinterpret(&self, element: Type) -> Result<Self> {
        let (stride, bytes, offset) = (element.stride(), self.bytes, self.offset);
        // No number is wider than eight bytes, and the CPU reads each where it is aligned.
        let alignment = 1 << stride.trailing_zeros().min(3);
        if stride == 0 || !bytes.is_multiple_of(stride as u64) || !offset.is_multiple_of(alignment)
        {
            return Err(Error::Reinterpret { element: element.to_string(), stride, bytes, offset });
        }
        Ok(Self { len: (bytes / stride as u64) as usize, element, ..self.clone() })
    }

    /// As `reinterpret`, for a type that these bytes have already been seen as.
    pub fn as_elements(&self, element: &Type) -> Self {
        match self.element == *element {
            true => self.clone(),
            false => self.window(0, element.clone(), self.bytes as usize / element.stride()),
        }
    }

    /// `len` elements from the byte `offset` on, which lie within it.
    pub fn window(&self, offset: u64, element: Type, len: usize) -> Self {
        let bytes = (len * element.stride()) as u64;
        assert!(offset + bytes <= self.bytes, "a window lies within its region");
        Self {
            storage: Arc::clone(&self.storage),
            element,
            len,
            offset: self.offset + offset,
            bytes,
        }
    }

    /// Within its storage.
    pub fn byte_range(&self) -> Range<u64> {
        self.offset..self.offset + self.bytes
    }

    /// Lets a tape keep what a command is about to overwrite.
    pub fn before_write(&self, replaces: bool) {
        if let Some(follower) = self.storage.follower() {
            follower.before_write(self.byte_range(), replaces);
        }
    }

    pub fn span(&self) -> Span<'_> {
        Span { allocation: &self.storage.allocation, offset: self.offset, bytes: self.bytes }
    }

    /// Identifies its storage, for as long as that lives.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.storage).addr()
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn device(&self) -> &Device {
        &self.storage.device
    }

    pub fn backend(&self) -> &Backend {
        self.device().backend()
    }

    pub fn is_texture(&self) -> bool {
        matches!(self.element, Type::Texture(_) | Type::Unit)
    }

    /// Every element of it has been set, by a command that is as sound as these launches.
    pub fn written_by(&self, suspects: &Suspects) {
        self.storage.written_by(suspects, self.span().is_whole());
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.element {
            Type::Texture(texture) => f.write_str(&texture_name(texture)),
            Type::Unit => f.write_str("ForeignTexture"),
            element => write!(f, "Tensor<{element}>"),
        }
    }
}

/// What the host calls a texture of this type.
pub(crate) fn texture_name(&TextureType { format, shape, .. }: &TextureType) -> String {
    match shape {
        TextureShape::D2 => format!("Texture<{format:?}>"),
        TextureShape::D3 => format!("Texture<{format:?}, 3>"),
        TextureShape::D2Array => format!("Texture<{format:?}, 3> of layers"),
    }
}
