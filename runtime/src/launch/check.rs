//! Matches arguments to a kernel's bindings. Nothing here changes a tensor.

use smallvec::{SmallVec, smallvec};
use wgweave_dsl::__private::{
    BufferLayout, HostSlice, Placement, TooWide, Type, words_of_elements,
};

use super::args::Given;
use super::grid::Source;
use super::{Arg, Args};
use crate::command::{Bound, Groups, Launch, Region};
use crate::error::{ArgumentError, nearest};
use crate::{Binding, BindingKind, Device, Error, Kernel, Result};

/// One argument for each binding, in the kernel's order.
pub(crate) type Ordered<'a> = SmallVec<[&'a Arg<'a>; 8]>;

impl Args<'_> {
    pub(crate) fn in_order_of(&self, kernel: &Kernel) -> Result<Ordered<'_>> {
        // A kernel that failed to build has no names to match.
        kernel.layout()?;
        order(kernel.bindings(), self).map_err(|fault| refuse(kernel, fault))
    }
}

impl<'a> Launch<'a> {
    pub fn by_name(
        device: &'a Device,
        kernel: &'a Kernel,
        grid: Source<'a>,
        args: &'a Args<'_>,
    ) -> Result<Self> {
        Self::check(device, kernel, grid, &args.in_order_of(kernel)?)
    }

    pub fn in_order(
        device: &'a Device,
        kernel: &'a Kernel,
        grid: Source<'a>,
        args: &'a [Arg<'_>],
    ) -> Result<Self> {
        Self::check(device, kernel, grid, &args.iter().collect())
    }

    fn check(
        device: &'a Device,
        kernel: &'a Kernel,
        grid: Source<'a>,
        args: &Ordered<'a>,
    ) -> Result<Self> {
        let groups = match grid {
            Source::Known(grid) => (grid.workgroups(kernel.workgroup_size()))
                .map(Groups::Known)
                .map_err(|fault| Error::Grid { kernel: kernel.name().to_owned(), fault })?,
            Source::Indirect(grid) => {
                Groups::Indirect(grid.check(device).map_err(|fault| refuse(kernel, fault))?)
            }
        };
        let words = smallvec![0; kernel.layout()?.words];
        let mut launch = Self { device, kernel, groups, words, buffers: SmallVec::new() };
        check_aliasing(kernel.bindings(), args).map_err(|fault| refuse(kernel, fault))?;
        for (binding, arg) in kernel.bindings().iter().zip(args) {
            launch.bind(binding, arg, args).map_err(|fault| refuse(kernel, fault))?;
        }
        Ok(launch)
    }

    fn bind(
        &mut self,
        binding: &'a Binding,
        arg: &'a Arg<'a>,
        all: &Ordered<'a>,
    ) -> Result<(), ArgumentError> {
        let name = || binding.name().to_owned();
        let (region, mutable, overwritten) = match (binding.placement(), &arg.0) {
            (Placement::Parameter { words, .. }, Given::Value { ty, words: given })
                if binding.accepts(ty) =>
            {
                let given = given.as_ref().map_err(|&value| match value {
                    TooWide::Usize(value) => ArgumentError::UsizeTooLarge { name: name(), value },
                    TooWide::Isize(value) => ArgumentError::IsizeTooLarge { name: name(), value },
                })?;
                words.iter().zip(given).for_each(|(&word, &value)| self.words[word] = value);
                return Ok(());
            }
            // A `&[T; N]` is given as a slice.
            (
                Placement::Parameter { words, .. },
                Given::Slice { element, len, values: HostSlice::Shared(Ok(bytes)) },
            ) if binding.accepts(&Type::array(element.clone(), *len)) => {
                let given = words_of_elements(element, bytes);
                words.iter().zip(given).for_each(|(&word, value)| self.words[word] = value);
                return Ok(());
            }
            (Placement::Buffer(layout), &Given::Resource { region, shape, mutable })
                if !region.is_texture() && binding.accepts(&region.element) =>
            {
                self.measure(binding, layout, region)?;
                self.pass_shape(binding, layout, shape)?;
                (region, mutable, self.overwrites(layout, region, all))
            }
            (Placement::Texture(layout), &Given::Resource { region, mutable, .. }) if matches!(region.element, Type::Texture(given) if given.format == layout.ty.format) => {
                (region, mutable, false)
            }
            _ => {
                return Err(ArgumentError::WrongType {
                    name: name(),
                    expected: expected(binding),
                    found: arg.to_string(),
                });
            }
        };
        if region.device() != self.device {
            return Err(ArgumentError::OtherDevice { name: name() });
        }
        let writable = binding.kind() == BindingKind::ReadWrite;
        if writable && !mutable {
            return Err(ArgumentError::ReadOnly { name: name() });
        }
        self.buffers.push(Bound { name: binding.name(), region, writable, overwritten });
        Ok(())
    }

    /// Gives an `NdSlice` its tensor's shape.
    fn pass_shape(
        &mut self,
        binding: &Binding,
        layout: &BufferLayout,
        shape: &[usize],
    ) -> Result<(), ArgumentError> {
        let Some(words) = layout.shape.clone() else { return Ok(()) };
        let name = || binding.name().to_owned();
        if words.len() != shape.len() {
            let (rank, shape) = (words.len(), shape.to_vec());
            return Err(ArgumentError::WrongRank { name: name(), rank, shape });
        }
        for (word, &size) in self.words[words].iter_mut().zip(shape) {
            // Only an empty tensor can have so long an axis.
            *word = u32::try_from(size)
                .map_err(|_| ArgumentError::UsizeTooLarge { name: name(), value: size as u64 })?;
        }
        Ok(())
    }

    /// Checks that a tensor is a whole number of the buffer's elements.
    fn measure(
        &self,
        binding: &Binding,
        layout: &BufferLayout,
        region: &Region,
    ) -> Result<(), ArgumentError> {
        let (bytes, &BufferLayout { min_bytes, stride, .. }) = (region.bytes(), layout);
        let fits = bytes >= min_bytes && (bytes - min_bytes).is_multiple_of(stride);
        if !fits && !self.groups.is_empty() {
            let name = binding.name().to_owned();
            return Err(match min_bytes {
                0 => ArgumentError::PartialVector {
                    name,
                    len: region.len,
                    vector: binding.type_name(),
                },
                _ => ArgumentError::WrongSize { name, bytes, min_bytes, stride },
            });
        }
        Ok(())
    }

    fn overwrites(&self, layout: &BufferLayout, region: &Region, all: &Ordered<'_>) -> bool {
        let (Groups::Known(groups), Some(limits)) = (&self.groups, &layout.overwritten_within)
        else {
            return false;
        };
        let len = region.bytes() / layout.stride;
        let is_long_enough = |&other: &usize| match (
            self.kernel.bindings()[other].placement(),
            tensor(all[other]),
        ) {
            (Placement::Buffer(layout), Some(other)) => other.bytes() / layout.stride >= len,
            _ => false,
        };
        let threads = u64::from(groups[0]) * u64::from(self.kernel.workgroup_size()[0]);
        region.span().is_whole()
            && !self.groups.is_empty()
            && threads >= len
            && limits.iter().all(is_long_enough)
    }
}

pub(crate) fn refuse(kernel: &Kernel, fault: ArgumentError) -> Error {
    Error::Argument { kernel: kernel.name().to_owned(), fault }
}

fn tensor<'a>(arg: &Arg<'a>) -> Option<&'a Region> {
    match arg.0 {
        Given::Resource { region, .. } => Some(region),
        _ => None,
    }
}

fn expected(binding: &Binding) -> String {
    let mutability = if binding.kind() == BindingKind::ReadWrite { "mut " } else { "" };
    match binding.placement() {
        Placement::Buffer(_) => format!("&{mutability}Tensor<{}>", binding.type_name()),
        Placement::Texture(layout) => format!("&{mutability}Texture<{:?}>", layout.ty.format),
        Placement::Parameter { .. } => binding.type_name(),
    }
}

fn order<'a>(bindings: &[Binding], args: &'a Args<'_>) -> Result<Ordered<'a>, ArgumentError> {
    let mut found: SmallVec<[Option<&Arg<'_>>; 8]> = smallvec![None; bindings.len()];
    for (name, arg) in args.entries() {
        let Some(position) = bindings.iter().position(|binding| binding.name() == name) else {
            return Err(unknown(name, bindings, args));
        };
        if found[position].replace(arg).is_some() {
            return Err(ArgumentError::Repeated { name: name.to_string() });
        }
    }
    found.iter().copied().collect::<Option<_>>().ok_or_else(|| {
        let missing = bindings.iter().zip(&found).filter(|(_, arg)| arg.is_none());
        ArgumentError::Missing {
            names: missing.map(|(binding, _)| binding.name().to_owned()).collect(),
        }
    })
}

/// Suggests the nearest of the names that were not passed.
fn unknown(name: &str, bindings: &[Binding], args: &Args<'_>) -> ArgumentError {
    let known: Vec<_> = bindings.iter().map(|binding| binding.name().to_owned()).collect();
    let unpassed = known.iter().filter(|known| args.entries().all(|(given, _)| given != *known));
    let suggestion = nearest(name, unpassed);
    ArgumentError::Unknown { name: name.to_owned(), suggestion, known }
}

fn check_aliasing(bindings: &[Binding], args: &Ordered<'_>) -> Result<(), ArgumentError> {
    let buffers =
        bindings.iter().zip(args).filter_map(|(binding, arg)| Some((binding, tensor(arg)?)));
    for (position, (second, region)) in buffers.clone().enumerate() {
        for (first, other) in buffers.clone().take(position) {
            if region.span().overlaps(other.span())
                && [first.kind(), second.kind()].contains(&BindingKind::ReadWrite)
            {
                let (first, second) = (first.name().to_owned(), second.name().to_owned());
                return Err(ArgumentError::Aliased { first, second });
            }
        }
    }
    Ok(())
}
