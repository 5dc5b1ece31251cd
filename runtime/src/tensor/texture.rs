//! A two-dimensional image on a device.

use std::fmt;
use std::marker::PhantomData;

use wgweave_dsl::__private::{TextureType, Type};

use crate::backend::{ByteSize, HostBytes};
use crate::command::{Region, Step, capture};
use crate::device::Storage;
use crate::lang::Format;
use crate::{Device, Error, Result, Ticket};

/// Pixels of the [`Format`] `F` on a [`Device`]. A kernel reads it as a
/// [`SampledTexture`](crate::lang::SampledTexture), or writes it as a
/// [`StorageTexture`](crate::lang::StorageTexture). It keeps program order as a tensor does.
pub struct Texture<F> {
    pub(crate) region: Region,
    size: [u32; 2],
    format: PhantomData<F>,
}

impl<F: Format> Texture<F> {
    pub(crate) fn blank(device: &Device, size: [u32; 2]) -> Result<Self> {
        let allocation =
            device.backend().allocate_texture(F::FORMAT, size, size_of::<F::Pixel>())?;
        let ty = Type::Texture(TextureType { format: F::FORMAT, storage: false });
        let (len, bytes) = (size[0] as usize * size[1] as usize, allocation.bytes());
        let region = Region::new(Storage::new(device, allocation), ty, len, bytes);
        // A sequence that makes a texture blanks it in each evaluation.
        let zeros = || vec![0; len * size_of::<F::Pixel>()];
        capture::take(device, || Ok(Step::Write(region.clone(), zeros())))?;
        Ok(Self { region, size, format: PhantomData })
    }

    /// Its width and height.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// The device that it lives on.
    pub fn device(&self) -> &Device {
        self.region.device()
    }

    /// Waits for the work recorded so far, and copies the pixels to the host, row by row.
    pub fn to_vec(&self) -> Result<Vec<F::Pixel>> {
        self.read().wait()
    }

    /// Starts copying the pixels, as they are at this point of the program, to the host.
    pub fn read(&self) -> Ticket<Vec<F::Pixel>> {
        let row_bytes = self.size[0] as usize * size_of::<F::Pixel>();
        let height = self.size[1] as usize;
        Ticket::of_read(&self.region, move |bytes| {
            // A GPU pads its rows.
            let rows = bytes.chunks(bytes.len() / height);
            // A mapping is aligned for every pixel type, and so is each row in it.
            Ok(rows.map(|row| bytemuck::cast_slice(&row[..row_bytes])).collect::<Vec<_>>().concat())
        })
    }

    /// Replaces every pixel, after the work recorded so far has used the old ones.
    pub fn write(&mut self, pixels: &[F::Pixel]) -> Result<()> {
        if pixels.len() != self.region.len {
            let [width, height] = self.size.map(|side| side as usize);
            return Err(Error::ShapeMismatch { shape: [height, width].into(), len: pixels.len() });
        }
        super::write(&self.region, HostBytes::Plain(bytemuck::cast_slice(pixels)))
    }
}

impl<F> fmt::Debug for Texture<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}×{}]", self.region, self.size[0], self.size[1])
    }
}
