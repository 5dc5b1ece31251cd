//! Finds the binding of each argument by its name.

use smallvec::{SmallVec, smallvec};
use wgweave_dsl::__private::Placement;

use super::{Arg, Args, refuse};
use crate::error::{ArgumentError, nearest};
use crate::{Binding, Kernel, Result};

/// Each binding that was given an argument, in the kernel's order. Only a kernel from WGSL can have
/// others.
pub(crate) type Ordered<'a> = SmallVec<[(&'a Binding, &'a Arg<'a>); 8]>;

impl Args<'_> {
    pub(crate) fn in_order_of<'a>(&'a self, kernel: &'a Kernel) -> Result<Ordered<'a>> {
        // A kernel that failed to build has no names to match.
        kernel.layout()?;
        let known = kernel.all_bindings().map(Binding::name);
        order(kernel, self, |name| Err(self.unknown(name, known.clone())))
            .map_err(|fault| refuse(kernel, fault))
    }

    /// As `in_order_of`, where some of the arguments are for something else.
    pub(crate) fn part_for<'a>(&'a self, kernel: &'a Kernel) -> Result<Ordered<'a>> {
        order(kernel, self, |_| Ok(())).map_err(|fault| refuse(kernel, fault))
    }

    /// Suggests the nearest of the names that were not passed.
    pub(crate) fn unknown<'k>(
        &self,
        name: &str,
        known: impl Iterator<Item = &'k str>,
    ) -> ArgumentError {
        let known: Vec<_> = known.map(str::to_owned).collect();
        let unpassed =
            known.iter().filter(|known| self.entries().all(|(given, _)| given != *known));
        let suggestion = nearest(name, unpassed);
        ArgumentError::Unknown { name: name.to_owned(), suggestion, known }
    }
}

/// `stray` is told of each name that the kernel lacks.
fn order<'a>(
    kernel: &'a Kernel,
    args: &'a Args<'_>,
    stray: impl Fn(&str) -> Result<(), ArgumentError>,
) -> Result<Ordered<'a>, ArgumentError> {
    let required = kernel.bindings();
    let mut found: SmallVec<[Option<&Arg<'_>>; 8]> =
        smallvec![None; required.len() + kernel.optional_bindings().len()];
    // Of the required bindings, by themselves or within a struct.
    let mut is_given: SmallVec<[bool; 16]> = smallvec![false; required.len()];
    for (name, arg) in args.entries() {
        let Some((position, binding)) = kernel.binding_named(name) else {
            stray(name)?;
            continue;
        };
        if found[position].replace(arg).is_some() {
            return Err(ArgumentError::Repeated { name: name.to_owned() });
        }
        let covered = match binding.placement() {
            _ if position < required.len() => position..position + 1,
            Placement::Uniform { members, .. } => members.clone(),
            _ => continue,
        };
        if let Some(twice) =
            covered.into_iter().find(|&it| std::mem::replace(&mut is_given[it], true))
        {
            return Err(ArgumentError::Repeated { name: required[twice].name().to_owned() });
        }
    }
    if is_given.contains(&false) {
        let missing = required.iter().zip(&is_given).filter(|(_, is_given)| !**is_given);
        return Err(ArgumentError::Missing {
            names: missing.map(|(it, _)| it.name().to_owned()).collect(),
        });
    }
    Ok(kernel
        .all_bindings()
        .zip(found)
        .filter_map(|(binding, arg)| Some((binding, arg?)))
        .collect())
}
