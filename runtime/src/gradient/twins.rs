//! The gradients of tensors during one backward pass. A storage has one *twin*, so its views share
//! their gradients as they share their elements. That is made late and dropped early.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use wgweave_dsl::__private::Type;
use wgweave_dsl::__private::ir::ScalarType;
use wgweave_dsl::__private::ir::gradient::gradient_type;

use super::memory::{Owned, transfer};
use super::ranges::Ranges;
use super::tracker::Location;
use crate::command::Region;
use crate::{Device, GradientError, Result};

pub(super) struct Twin {
    memory: Owned,
    /// That of the tensor.
    element: Type,
    /// The bytes of the tensor whose gradient may not be zero.
    filled: Ranges,
}

/// Equal for two types whose gradients lie alike, such as `f32` and `Vec4`.
fn layout_of(element: &Type) -> Type {
    let mut scalars = Vec::new();
    element.contains(&mut |part| {
        scalars.extend(part.innermost());
        false
    });
    let is_alone = |float: &&ScalarType| {
        scalars.iter().all(|other| other == *float || float.bytes() > 2 && !other.is_float())
    };
    scalars
        .iter()
        .filter(|it| it.is_float())
        .find(is_alone)
        .map_or(element.clone(), |&it| it.into())
}

/// Where a byte of a tensor is in its gradient, whose floats may be wider.
fn widened(offset: u64, element: &Type) -> u64 {
    (u128::from(offset) * gradient_type(element).stride() as u128)
        .div_ceil(element.stride() as u128) as u64
}

/// The gradient of `part`, within that of a tensor of `element`s which starts at the byte `start`.
pub(super) fn part_of(
    gradient: &Owned,
    (element, start): (&Type, u64),
    part: &Location,
) -> Result<Owned> {
    if layout_of(element) != layout_of(&part.element) {
        let (first, second) = (element.to_string(), part.element.to_string());
        return Err(GradientError::Reinterpreted { first, second }.into());
    }
    let offset = widened(part.bytes.start - start, &part.element);
    Ok(gradient.with_region(gradient.region.window(offset, gradient_type(&part.element), part.len)))
}

pub(super) fn zeros_for(location: &Location) -> Result<Owned> {
    Owned::zeros(&location.tracker.device, gradient_type(&location.element), location.len)
}

#[derive(Default)]
pub(super) struct Twins {
    tensors: FxHashMap<usize, Twin>,
    /// By the name and the type of a launch parameter.
    pub parameters: FxHashMap<(String, Type), Owned>,
}

impl Twins {
    pub fn has(&self, location: &Location) -> bool {
        self.tensors
            .get(&location.tracker.id())
            .is_some_and(|twin| twin.filled.overlaps(&location.bytes))
    }

    /// The type of the tensor, as its gradient sees it.
    pub fn element(&self, location: &Location) -> Option<&Type> {
        Some(&self.tensors.get(&location.tracker.id())?.element)
    }

    /// The gradient, for a command that `fills` it or only uses it up.
    pub fn of(&mut self, location: &Location, fills: bool) -> Result<Owned> {
        let (Location { tracker, element, bytes, .. }, id) = (location, location.tracker.id());
        if bytes.is_empty() || !fills && !self.tensors.contains_key(&id) {
            return zeros_for(location);
        }
        let twin = match self.tensors.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(vacant) => {
                let ty = gradient_type(element);
                let len = widened(tracker.bytes, element).div_ceil(ty.stride() as u64) as usize;
                let memory = Owned::zeros(&tracker.device, ty, len)?;
                vacant.insert(Twin { memory, element: element.clone(), filled: Ranges::default() })
            }
        };
        if fills {
            twin.filled.insert(bytes);
        }
        part_of(&twin.memory, (&twin.element, 0), location)
    }

    pub fn of_parameter(&mut self, device: &Device, key: &(String, Type)) -> Result<Region> {
        if !self.parameters.contains_key(key) {
            self.parameters.insert(key.clone(), Owned::zeros(device, gradient_type(&key.1), 1)?);
        }
        let region = &self.parameters[key].region;
        if region.device() == device { Ok(region.clone()) } else { Err(crate::Error::OtherDevice) }
    }

    /// Drops the twin if nothing else is in it, and tells whether it did.
    pub fn drop_if_only(&mut self, location: &Location) -> bool {
        let id = location.tracker.id();
        self.tensors.get(&id).is_some_and(|twin| twin.filled.is_within(&location.bytes))
            && self.tensors.remove(&id).is_some()
    }

    /// Sets the gradient to zero.
    pub fn clear(&mut self, location: &Location) -> Result<()> {
        if self.has(location) && !self.drop_if_only(location) {
            let twin = self.tensors.get_mut(&location.tracker.id()).expect("it has a gradient");
            twin.filled.remove(&location.bytes);
            let [start, end] =
                [location.bytes.start, location.bytes.end].map(|it| widened(it, &twin.element));
            let bytes =
                twin.memory.region.window(start, ScalarType::U8.into(), (end - start) as usize);
            bytes.copy(&Owned::zeros(bytes.device(), bytes.element.clone(), bytes.len)?.region)?;
        }
        Ok(())
    }

    /// The gradient, which is then zero. `None` if it already is.
    pub fn take(&mut self, location: &Location) -> Result<Option<Owned>> {
        if !self.has(location) {
            return Ok(None);
        }
        let own = self.of(location, false)?;
        let own = if location.is_whole() {
            own
        } else {
            Owned::copy_of(&own.region, own.region.device())?
        };
        self.clear(location).map(|()| Some(own))
    }

    /// `gradient` is as long as the location, and nothing else uses it.
    pub fn add(&mut self, location: &Location, mut gradient: Owned) -> Result<()> {
        let (Location { tracker, element, bytes, .. }, id) = (location, location.tracker.id());
        if *gradient.region.device() != tracker.device {
            gradient = Owned::copy_of(&gradient.region, &tracker.device)?;
        }
        if gradient.region.element != gradient_type(element) {
            gradient = Owned::converted(&gradient.region, gradient_type(element))?;
        }
        if !location.is_whole() || self.tensors.contains_key(&id) {
            return transfer(&gradient.region, &self.of(location, true)?.region, true);
        }
        let mut filled = Ranges::default();
        filled.insert(bytes);
        self.tensors.insert(id, Twin { memory: gradient, element: element.clone(), filled });
        Ok(())
    }
}
