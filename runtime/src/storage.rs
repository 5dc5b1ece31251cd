//! A tensor or texture without its Rust type, as a launch sees it, and whether it can be trusted.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use wgweave_dsl::__private::Type;

use crate::gpu::{Allocation, BatchId};
use crate::reports::Suspects;
use crate::ticket::Decoder;
use crate::{Device, Error, Result, Ticket};

pub(crate) struct Storage {
    pub allocation: Allocation,
    pub device: Device,
    /// For a texture, its own type.
    pub element: Type,
    pub len: usize,
    validity: Mutex<Validity>,
}

#[derive(Default)]
struct Validity {
    /// The failure of a command that should have written it.
    poison: Option<Arc<Error>>,
    suspects: Suspects,
}

impl Storage {
    pub fn new(device: &Device, allocation: Allocation, element: Type, len: usize) -> Self {
        Self { allocation, device: device.clone(), element, len, validity: Mutex::default() }
    }

    pub fn is_texture(&self) -> bool {
        matches!(self.element, Type::Texture(_))
    }

    /// Refuses to let stale data be read, by the host or as the argument `name`. Adds the launches
    /// that may yet turn out to have spoiled it.
    pub fn check_valid(&self, name: Option<&str>, suspects: &mut Suspects) -> Result<()> {
        let mut validity = self.validity.lock();
        if let Some(cause) = validity.poison.clone() {
            return Err(Error::Poisoned { name: name.map(str::to_owned), cause });
        }
        suspects.inherit(&mut validity.suspects);
        Ok(())
    }

    pub fn poison(&self, cause: Arc<Error>) {
        self.validity.lock().poison = Some(cause);
    }

    /// From now on it is as sound as these launches are.
    pub fn written_by(&self, suspects: &Suspects) {
        *self.validity.lock() = Validity { poison: None, suspects: suspects.clone() };
    }

    pub fn upload(&mut self, bytes: &[u8]) -> Result<BatchId> {
        let batch = self.device.backend().upload(&self.allocation, bytes)?;
        *self.validity.get_mut() = Validity::default();
        Ok(batch)
    }

    pub fn read<T>(&self, description: usize, decode: Decoder<T>) -> Ticket<T> {
        let mut suspects = Suspects::default();
        let read = self
            .check_valid(None, &mut suspects)
            .and_then(|()| self.device.backend().read(&self.allocation));
        Ticket::of_read(&self.device, read, suspects, (decode, description))
    }
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.element {
            Type::Texture(texture) => write!(f, "Texture<{:?}>", texture.format),
            element => write!(f, "Tensor<{element}>"),
        }
    }
}
