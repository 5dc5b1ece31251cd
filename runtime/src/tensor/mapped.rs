//! Elements that the host reads where the device has put them.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use wgweave_dsl::__private::from_plain_bytes;

use super::{Source, Tensor};
use crate::backend::{Loan, Readback};
use crate::lang::KernelValue;
use crate::{Result, Ticket};

/// A tensor's elements as a slice, in the memory that the device copied them to. Later commands do
/// not change them. That memory serves other reads once this and its ticket are dropped.
///
/// The elements are copied once more if their [layout](crate::lang::TypeLayout::is_same_on_host)
/// differs on the host, and on a GPU if they are 2 KiB or less, in a browser, or if the
/// application has wgpu's device too.
pub struct Mapped<T>(Elements<T>);

enum Elements<T> {
    Lent(Loan),
    Copied(Vec<T>),
}

impl<T: KernelValue> Tensor<T> {
    /// As [`read`](Self::read), and lends the elements with no copy into a `Vec`.
    ///
    /// ```
    /// # use wgweave::prelude::*;
    /// let scores = Device::auto()?.tensor(&[3u32, 9, 4])?;
    /// let mapped = scores.read_mapped().wait()?;
    /// assert_eq!(mapped.iter().max(), Some(&9));
    /// # Ok::<(), wgweave::Error>(())
    /// ```
    pub fn read_mapped(&self) -> Ticket<Mapped<T>> {
        let len = self.len();
        Ticket::of_readback(&self.region, move |readback| Mapped::of(readback, len))
    }
}

impl<T: KernelValue> Mapped<T> {
    /// The readback has finished, and holds `len` elements.
    pub(crate) fn of(readback: &Arc<Readback>, len: usize) -> Result<Self> {
        let loan = readback.lend()?.filter(|loan| from_plain_bytes::<T>(loan.bytes()).is_some());
        Ok(Self(match loan {
            Some(loan) => Elements::Lent(loan),
            None => Elements::Copied(readback.with_bytes(|it| Source::Staging(it).to_vec(len))??),
        }))
    }
}

impl<T: KernelValue> Deref for Mapped<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match &self.0 {
            Elements::Lent(loan) => {
                from_plain_bytes(loan.bytes()).expect("only plain and aligned bytes are lent")
            }
            Elements::Copied(values) => values,
        }
    }
}

impl<T: KernelValue + fmt::Debug> fmt::Debug for Mapped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
