//! What a tape records, and what each entry does to the gradients in a backward pass.

use std::ops::Range;
use std::sync::Arc;

use wgweave_dsl::__private::Type;

use super::memory::Owned;
use super::segment::{Saved, Segment};
use super::template::Template;
use super::tracker::Location;
use super::twins::{Twins, zeros_for};
use crate::command::{Region, capture};
use crate::{Error, GradientError, Result};

pub(super) enum Entry {
    /// `is_first` if no command before it has used the tensor's gradient.
    Watch {
        location: Location,
        is_first: bool,
    },
    /// From here on it holds something new. What it held before `was_active`, or had no gradient.
    Cut {
        location: Location,
        was_active: bool,
    },
    /// No gradient can pass through what was written here.
    Refused(Location, Error),
    /// Integers were written here, which may be the bits of floats.
    Bits(Location),
    /// The first is `None` if it has no gradient.
    Copy {
        from: Option<Location>,
        to: Location,
    },
    Swap(Location, Location),
    Launch(TapedLaunch),
    /// With the steps of a sequence that its forward work has become.
    Rule {
        output: Location,
        steps: Range<usize>,
        backward: RuleFunction,
    },
    /// A segment starts here.
    Segment(Arc<Segment>),
}

pub(super) type RuleFunction = Box<dyn Fn(&mut Twins, Owned) -> Result<()> + Send + Sync>;

/// The launch of a backward kernel.
pub(super) struct TapedLaunch {
    pub template: Template,
    /// One for each region that the template takes.
    pub sources: Vec<Source>,
    pub outputs: Vec<Location>,
}

pub(super) enum Source {
    Saved(Saved),
    /// A log, or a tensor whose elements are not read.
    Fixed(Region),
    /// With whether it is an input's, which the kernel adds to.
    Gradient(Location, bool),
    /// The gradient of a parameter.
    Parameter((String, Type)),
}

impl Entry {
    /// Gives the gradient of a watched tensor, at its entry.
    pub fn reverse(&self, twins: &mut Twins) -> Result<Option<Owned>> {
        match self {
            Self::Watch { location, is_first } if twins.has(location) => {
                let own = twins.of(location, false)?;
                return Ok(Some(if *is_first {
                    own
                } else {
                    Owned::copy_of(&own.region, own.region.device())?
                }));
            }
            Self::Cut { location, was_active: true } => twins.clear(location)?,
            Self::Cut { location, .. } => _ = twins.drop_if_only(location),
            Self::Refused(location, error) if twins.has(location) => return Err(error.clone()),
            Self::Bits(location)
                if let Some(first) = twins.element(location).filter(|_| twins.has(location)) =>
            {
                let (first, second) = (first.to_string(), location.element.to_string());
                return Err(GradientError::Reinterpreted { first, second }.into());
            }
            Self::Copy { from: None, to } => twins.clear(to)?,
            Self::Copy { from: Some(from), to } => {
                twins.take(to)?.map_or(Ok(()), |it| twins.add(from, it))?
            }
            Self::Swap(a, b) => {
                for (gradient, to) in [(twins.take(a)?, b), (twins.take(b)?, a)] {
                    gradient.map_or(Ok(()), |it| twins.add(to, it))?;
                }
            }
            Self::Launch(launch) if launch.outputs.iter().any(|it| twins.has(it)) => {
                launch.reverse(twins)?
            }
            Self::Rule { output, steps, backward }
                if let Some(gradient) = twins.take(output)? =>
            {
                if capture::has_exposed(steps.clone()) {
                    return Err(GradientError::ExposedInRule.into());
                }
                backward(twins, gradient)?;
            }
            Self::Segment(segment) => segment.release(),
            Self::Watch { .. }
            | Self::Refused(..)
            | Self::Bits(_)
            | Self::Launch(_)
            | Self::Rule { .. } => {}
        }
        Ok(None)
    }
}

impl TapedLaunch {
    fn reverse(&self, twins: &mut Twins) -> Result<()> {
        let (mut regions, mut held, mut bound, mut apart) =
            (Vec::new(), Vec::new(), Vec::<&Location>::new(), Vec::new());
        for source in &self.sources {
            regions.push(match source {
                Source::Saved(saved) => saved.region()?,
                Source::Fixed(region) => region.clone(),
                Source::Parameter(key) => twins.of_parameter(&self.template.device, key)?,
                // One tensor was passed twice, and a launch cannot write its gradient twice.
                Source::Gradient(location, _) if bound.iter().any(|it| it.overlaps(location)) => {
                    apart.push((location, zeros_for(location)?));
                    apart[apart.len() - 1].1.region.clone()
                }
                Source::Gradient(location, is_input) => {
                    bound.push(location);
                    held.push(twins.of(location, *is_input)?);
                    held[held.len() - 1].region.clone()
                }
            });
        }
        self.template.run(&regions)?;
        drop(regions);
        apart.into_iter().try_for_each(|(location, gradient)| twins.add(location, gradient))
    }
}
