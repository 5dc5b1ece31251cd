//! What an evaluation has downloaded.

use std::fmt;
use std::sync::Arc;

use wgweave_dsl::__private::Type;

use super::{Positions, SequenceError};
use crate::backend::Readback;
use crate::lang::KernelValue;
use crate::tensor::Source;
use crate::{Mapped, Result};

pub(super) struct Download {
    pub name: Arc<str>,
    pub element: Type,
    pub len: usize,
    pub readback: Arc<Readback>,
}

/// The downloads of one evaluation of a [`Sequence`](crate::Sequence), by name. Later evaluations
/// do not change them. Clones are cheap.
#[derive(Clone)]
pub struct Outputs {
    pub(super) sequence: Arc<str>,
    pub(super) downloads: Arc<[Download]>,
    pub(super) positions: Arc<Positions>,
}

impl Outputs {
    /// The elements of the download `name`.
    pub fn get<T: KernelValue>(&self, name: &str) -> Result<Vec<T>> {
        let download = self.find::<T>(name)?;
        download.readback.with_bytes(|bytes| Source::Staging(bytes).to_vec(download.len))?
    }

    /// The elements of the download `name`, with no copy into a `Vec`.
    pub fn get_mapped<T: KernelValue>(&self, name: &str) -> Result<Mapped<T>> {
        let download = self.find::<T>(name)?;
        Mapped::of(&download.readback, download.len)
    }

    /// Copies the download `name` into a slice of as many elements.
    pub fn read_into<T: KernelValue>(&self, name: &str, values: &mut [T]) -> Result<()> {
        let download = self.find::<T>(name)?;
        if download.len != values.len() {
            let (name, expected, found) = (name.to_owned(), download.len, values.len());
            return Err(SequenceError::WrongLength { name, expected, found }.of(&self.sequence));
        }
        download.readback.with_bytes(|bytes| Source::Staging(bytes).read_into(values))?
    }

    fn find<T: KernelValue>(&self, name: &str) -> Result<&Download> {
        let fault = match self.positions.get(name).and_then(|&at| self.downloads.get(at)) {
            Some(download) if download.element == T::kernel_type() => return Ok(download),
            Some(download) => SequenceError::OutputType {
                name: name.to_owned(),
                element: download.element.to_string(),
                asked: T::kernel_type().to_string(),
            },
            None => {
                let known: Vec<_> = self.downloads.iter().map(|it| it.name.to_string()).collect();
                SequenceError::UnknownOutput { name: name.to_owned(), known }
            }
        };
        Err(fault.of(&self.sequence))
    }
}

impl fmt::Debug for Outputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries =
            self.downloads.iter().map(|it| (&it.name, format!("[{}; {}]", it.element, it.len)));
        f.debug_map().entries(entries).finish()
    }
}
