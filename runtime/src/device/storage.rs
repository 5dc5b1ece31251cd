//! The memory that a tensor, its views and the sequences that use it share, and whether it can be
//! trusted.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::backend::Allocation;
use crate::reports::Suspects;
use crate::{Device, Error, Result};

pub(crate) struct Storage {
    pub allocation: Allocation,
    pub device: Device,
    validity: Mutex<Validity>,
}

#[derive(Default)]
struct Validity {
    /// The failure of a command that should have written it.
    poison: Option<Arc<Error>>,
    suspects: Suspects,
}

impl Storage {
    pub fn new(device: &Device, allocation: Allocation) -> Arc<Self> {
        Arc::new(Self { allocation, device: device.clone(), validity: Mutex::default() })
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

    /// Keeps the failure that started the chain.
    pub fn poison(&self, error: &Error) {
        self.validity.lock().poison = Some(match error {
            Error::Poisoned { cause, .. } => Arc::clone(cause),
            first => Arc::new(first.clone()),
        });
    }

    /// From now on it is no sounder than these launches. If they set all of it, it is just as sound.
    pub fn written_by(&self, suspects: &Suspects, is_overwritten: bool) {
        if is_overwritten {
            *self.validity.lock() = Validity { poison: None, suspects: suspects.clone() };
        } else if !suspects.is_empty() {
            self.validity.lock().suspects.inherit(&mut suspects.clone());
        }
    }
}
