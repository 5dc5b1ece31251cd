//! The memory that a tensor, its views and the sequences that use it share, and whether it can be
//! trusted.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::backend::Allocation;
use crate::reports::Suspects;
use crate::{Device, Error, Result};

pub(crate) struct Storage {
    pub allocation: Allocation,
    pub device: Device,
    validity: Mutex<Validity>,
    /// It holds what a former owner left, until the next command that writes it.
    is_uncleared: AtomicBool,
    follower: Mutex<Option<Weak<dyn Follower>>>,
    /// Spares the lock for a storage that no tape has seen.
    is_followed: AtomicBool,
}

/// Is told of each write to a storage, for as long as it lives.
pub(crate) trait Follower: Any + Send + Sync {
    /// It `replaces` these bytes if it sets them all, whatever they held.
    fn before_write(&self, bytes: Range<u64>, replaces: bool);
}

#[derive(Default)]
struct Validity {
    /// The failure of a command that should have written it.
    poison: Option<Arc<Error>>,
    suspects: Suspects,
}

impl Storage {
    pub fn new(device: &Device, allocation: Allocation) -> Arc<Self> {
        Arc::new(Self {
            allocation,
            device: device.clone(),
            validity: Mutex::default(),
            is_uncleared: false.into(),
            follower: Mutex::default(),
            is_followed: false.into(),
        })
    }

    pub fn follower(&self) -> Option<Arc<dyn Follower>> {
        self.is_followed.load(Relaxed).then(|| self.follower.lock().as_ref()?.upgrade())?
    }

    /// Its follower, which is made if it has none.
    pub fn follow(&self, make: impl FnOnce() -> Arc<dyn Follower>) -> Arc<dyn Follower> {
        let mut own = self.follower.lock();
        let follower = own.as_ref().and_then(Weak::upgrade).unwrap_or_else(make);
        *own = Some(Arc::downgrade(&follower));
        self.is_followed.store(true, Relaxed);
        follower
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

    /// Lets it keep what a former owner left.
    ///
    /// # Safety
    ///
    /// Unless a launch fails, every element must be written before anything reads it.
    pub unsafe fn forgo_zeros(&self) {
        // SAFETY: the caller writes it, and a launch that could fail to calls `clear_if_uncleared`.
        unsafe { self.allocation.forgo_zeros() };
        self.mark_uncleared();
    }

    pub fn mark_uncleared(&self) {
        self.is_uncleared.store(true, Relaxed);
    }

    /// Gives it its zeros after all, before a launch that may stop halfway.
    pub fn clear_if_uncleared(&self) -> Result<()> {
        match self.is_uncleared.swap(false, Relaxed) {
            true => self.device.backend().zero(&self.allocation),
            false => Ok(()),
        }
    }

    /// Trades memory with another that is as long, unless one must keep its own.
    pub fn exchange(&self, other: &Self) -> Result<bool> {
        if !self.device.backend().exchange(&self.allocation, &other.allocation)? {
            return Ok(false);
        }
        let own = std::mem::take(&mut *self.validity.lock());
        let others = std::mem::replace(&mut *other.validity.lock(), own);
        *self.validity.lock() = others;
        let is_uncleared = other.is_uncleared.swap(self.is_uncleared.load(Relaxed), Relaxed);
        self.is_uncleared.store(is_uncleared, Relaxed);
        Ok(true)
    }

    /// From now on it is no sounder than these launches. If they set all of it, it is just as sound.
    pub fn written_by(&self, suspects: &Suspects, is_overwritten: bool) {
        self.is_uncleared.store(false, Relaxed);
        if is_overwritten {
            *self.validity.lock() = Validity { poison: None, suspects: suspects.clone() };
        } else if !suspects.is_empty() {
            self.validity.lock().suspects.inherit(&mut suspects.clone());
        }
    }
}
