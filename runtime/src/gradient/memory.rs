//! Commands on the tape's own memory. Within a sequence they become steps, as a user's would.

use std::sync::Arc;

use wgweave_dsl::__private::{Type, transfer_kernel};

use crate::command::{Bound, Groups, Launch, Lease, Region, Step, capture};
use crate::lang::KernelValue;
use crate::{Device, Grid, Result, Shape, Tensor};

/// A region that nothing else uses.
#[derive(Clone)]
pub(super) struct Owned {
    pub region: Region,
    /// It is dropped after the region, and a sequence can then use the memory again.
    lease: Option<Arc<Lease>>,
}

impl Owned {
    pub fn zeros(device: &Device, element: Type, len: usize) -> Result<Self> {
        let (region, lease) = capture::leased(device, element, len, Step::Zero)?;
        Ok(Self { region, lease: lease.map(Arc::new) })
    }

    /// On this device or another.
    pub fn copy_of(source: &Region, device: &Device) -> Result<Self> {
        let copy = Self::zeros(device, source.element.clone(), source.len)?;
        copy.region.copy(source).map(|()| copy)
    }

    /// The floats of `source` as those of `element`, which may have other widths.
    pub fn converted(source: &Region, element: Type) -> Result<Self> {
        let copy = Self::zeros(source.device(), element, source.len)?;
        transfer(source, &copy.region, false).map(|()| copy)
    }

    /// The tensor's own memory if nothing else can see that, and otherwise a copy.
    pub fn adopt<T>(tensor: Tensor<T>) -> Result<Self> {
        let Tensor { region, lease, .. } = tensor;
        // The steps of a sequence hold the storage too, so there the lease tells.
        let holders = lease.as_ref().map_or(Arc::strong_count(&region.storage), Arc::strong_count);
        match holders == 1 && region.span().is_whole() {
            true => Ok(Self { region, lease }),
            false => Self::copy_of(&region, region.device()),
        }
    }

    pub fn with_region(&self, region: Region) -> Self {
        Self { region, lease: self.lease.clone() }
    }

    /// A gradient, in the tensor's own type.
    pub fn into_tensor<T: KernelValue>(self, shape: Shape) -> Result<Tensor<T>> {
        let Self { region, lease } = match self.region.element == T::kernel_type() {
            true => self,
            false => Self::converted(&self.region, T::kernel_type())?,
        };
        let mut tensor = Tensor::of_region(region, shape);
        tensor.lease = lease;
        Ok(tensor)
    }
}

/// Sets the floats of `to` to those of `from`, or adds these. Both are on one device.
pub(super) fn transfer(from: &Region, to: &Region, adds: bool) -> Result<()> {
    let kernel = transfer_kernel(&from.element, &to.element, adds)?;
    let groups = Grid::threads(to.len).workgroups(kernel.workgroup_size());
    let groups =
        groups.map_err(|fault| crate::Error::Grid { kernel: kernel.name().to_owned(), fault })?;
    let buffers = smallvec::smallvec![
        Bound { name: "from", region: from, shape: &[], writable: false, overwritten: false },
        Bound {
            shape: &[],
            name: "to",
            region: to,
            writable: true,
            overwritten: !adds && to.span().is_whole()
        },
    ];
    let (kernel, words) = (std::borrow::Cow::Borrowed(&kernel), Default::default());
    Launch { device: to.device(), kernel, groups: Groups::Known(groups), words, buffers }.run()
}
