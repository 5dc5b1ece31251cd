//! An image on a device.

use std::fmt;
use std::marker::PhantomData;

use wgpu::TextureUsages;
use wgweave_dsl::__private::{TextureShape, TextureType, Type};

use crate::backend::{Allocation, ByteSize, HostBytes};
use crate::command::{Region, Step, capture};
use crate::device::Storage;
use crate::lang::Format;
use crate::{Device, Error, Result, Ticket};

/// Pixels of the [`Format`] `F` on a [`Device`], along two or three axes. A kernel reads it as a
/// [`SampledTexture`](crate::lang::SampledTexture), or writes it as a
/// [`StorageTexture`](crate::lang::StorageTexture). It keeps program order as a tensor does.
pub struct Texture<F, const AXES: usize = 2> {
    pub(crate) region: Region,
    size: [u32; AXES],
    /// An application's texture may lack those of a copy.
    usage: TextureUsages,
    format: PhantomData<F>,
}

/// An application's view of a wgpu texture of any kind, from [`Device::texture_view_from_wgpu`].
/// A launch by name can bind it, and the host cannot read or write it.
pub struct ForeignTexture {
    pub(crate) region: Region,
}

impl<F: Format, const AXES: usize> Texture<F, AXES> {
    pub(crate) fn blank(device: &Device, size: [u32; AXES], shape: TextureShape) -> Result<Self> {
        let ty = TextureType { format: F::FORMAT, shape, storage: false };
        let extent = std::array::from_fn(|axis| size.get(axis).copied().unwrap_or(1));
        let allocation = device.backend().allocate_texture(ty, extent)?;
        let texture = Self::of(device, allocation, (ty, size), TextureUsages::all());
        // A sequence that makes a texture blanks it in each evaluation.
        let zeros = || vec![0; texture.region.len * size_of::<F::Pixel>()];
        capture::take(device, || Ok(Step::Write(texture.region.clone(), zeros())))?;
        Ok(texture)
    }

    pub(crate) fn of(
        device: &Device,
        allocation: Allocation,
        (ty, size): (TextureType, [u32; AXES]),
        usage: TextureUsages,
    ) -> Self {
        let (len, bytes) = (size.iter().map(|&side| side as usize).product(), allocation.bytes());
        let region = Region::new(Storage::new(device, allocation), Type::Texture(ty), len, bytes);
        Self { region, size, usage, format: PhantomData }
    }

    /// Its width, its height, and any depth or number of layers.
    pub fn size(&self) -> [u32; AXES] {
        self.size
    }

    /// The device that it lives on.
    pub fn device(&self) -> &Device {
        self.region.device()
    }

    /// Waits for the work recorded so far, and copies the pixels to the host, row by row.
    pub fn to_vec(&self) -> Result<Vec<F::Pixel>> {
        self.device().check_can_block("`to_vec`", "`texture.read().await`")?;
        self.read().wait()
    }

    /// Starts copying the pixels, as they are at this point of the program, to the host.
    pub fn read(&self) -> Ticket<Vec<F::Pixel>> {
        if let Err(error) = self.require(TextureUsages::COPY_SRC, "COPY_SRC") {
            return Ticket::with_value(
                self.device(),
                Err(error.clone()),
                Default::default(),
                move |_| Err(error.clone()),
            );
        }
        let row_bytes = self.size[0] as usize * size_of::<F::Pixel>();
        let rows = self.region.len / self.size[0] as usize;
        Ticket::of_read(&self.region, move |bytes| {
            // A GPU pads its rows.
            let rows = bytes.chunks(bytes.len() / rows);
            // A mapping is aligned for every pixel type, and so is each row in it.
            Ok(rows.map(|row| bytemuck::cast_slice(&row[..row_bytes])).collect::<Vec<_>>().concat())
        })
    }

    /// Replaces every pixel, after the work recorded so far has used the old ones.
    pub fn write(&mut self, pixels: &[F::Pixel]) -> Result<()> {
        self.require(TextureUsages::COPY_DST, "COPY_DST")?;
        if pixels.len() != self.region.len {
            let shape = Vec::from_iter(self.size.iter().rev().map(|&side| side as usize));
            return Err(Error::ShapeMismatch { shape: shape[..].into(), len: pixels.len() });
        }
        self.region.write(HostBytes::Plain(bytemuck::cast_slice(pixels)))
    }

    fn require(&self, usage: TextureUsages, name: &str) -> Result<()> {
        match self.usage.contains(usage) {
            true => Ok(()),
            false => Err(Error::ForeignTexture {
                detail: format!("it lacks the usage {name}; create it with that"),
            }),
        }
    }
}

impl<F, const AXES: usize> fmt::Debug for Texture<F, AXES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]", self.region, self.size.map(|side| side.to_string()).join("×"))
    }
}

impl fmt::Debug for ForeignTexture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.region)
    }
}
