//! What a backward pass gives.

use std::fmt;

use rustc_hash::FxHashMap;
use wgweave_dsl::__private::Type;

use super::memory::Owned;
use super::tracker::Location;
use super::twins::{part_of, zeros_for};
use crate::command::Region;
use crate::lang::KernelValue;
use crate::{GradientError, Result, Tensor};

/// The gradient of each thing that a [`Tape`](super::Tape) watched.
pub struct Gradients {
    /// For each storage, its watched parts from the last to the first. `None` stands for zeros.
    pub(super) tensors: FxHashMap<usize, Vec<(Location, Option<Owned>)>>,
    pub(super) parameters: FxHashMap<(String, Type), Owned>,
}

impl Gradients {
    /// The gradient by what a tensor held when it was watched, in its shape. The tensor may also be a
    /// view of one that was. Two calls for one tensor may give the same memory.
    pub fn of<T: KernelValue>(&self, tensor: &Tensor<T>) -> Result<Tensor<T>> {
        self.of_region(&tensor.region)?.into_tensor(tensor.shape().into())
    }

    /// The gradient by a [watched parameter](super::Tape::watch_parameter), summed over all launches,
    /// as a tensor of one element.
    pub fn of_parameter<T: KernelValue>(&self, name: &str) -> Result<Tensor<T>> {
        let (name, ty) = (name.to_owned(), T::kernel_type());
        match self.parameters.get(&(name.clone(), ty.clone())) {
            Some(gradient) => gradient.clone().into_tensor([].into()),
            None => Err(GradientError::UnknownParameter { name, ty: ty.to_string() }.into()),
        }
    }

    pub(super) fn of_region(&self, region: &Region) -> Result<Owned> {
        let part = Location::of(region);
        let holds =
            |own: &Location| own.bytes.start <= part.bytes.start && part.bytes.end <= own.bytes.end;
        match self
            .tensors
            .get(&part.tracker.id())
            .and_then(|all| all.iter().rfind(|it| holds(&it.0)))
        {
            Some((own, Some(gradient))) => {
                part_of(gradient, (&own.element, own.bytes.start), &part)
            }
            None if part.len > 0 => Err(GradientError::NotWatched.into()),
            _ => zeros_for(&part),
        }
    }
}

impl fmt::Debug for Gradients {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut gradients = f.debug_struct("Gradients");
        gradients
            .field("tensors", &self.tensors.len())
            .field("parameters", &self.parameters.len())
            .finish()
    }
}
