//! Matches arguments to a kernel's bindings. Nothing here changes a tensor.

use smallvec::{SmallVec, smallvec};
use wgweave_dsl::__private::ir::Literal;
use wgweave_dsl::__private::{
    BufferLayout, HostSlice, Misfit, Placement, Setting, Settings, TooWide, Type, words_of_elements,
};

use super::args::Given;
use super::grid::Source;
use super::order::Ordered;
use super::{Arg, Args};
use crate::command::{Bound, Groups, Launch, Region, texture_name};
use crate::error::ArgumentError;
use crate::{Binding, BindingKind, Device, Error, Kernel, Result, Sampler};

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
        Self::check(device, kernel, grid, &kernel.bindings().iter().zip(args).collect())
    }

    pub fn check(
        device: &'a Device,
        kernel: &'a Kernel,
        grid: Source<'a>,
        args: &Ordered<'a>,
    ) -> Result<Self> {
        let set = kernel.with_settings(settings(args).map_err(|fault| refuse(kernel, fault))?)?;
        let groups = match grid {
            Source::Known(grid) => (grid.workgroups(set.workgroup_size()))
                .map(Groups::Known)
                .map_err(|fault| Error::Grid { kernel: kernel.name().to_owned(), fault })?,
            Source::Indirect(grid) => {
                Groups::Indirect(grid.check(device).map_err(|fault| refuse(kernel, fault))?)
            }
        };
        let words = smallvec![0; kernel.layout()?.words];
        let mut launch = Self { device, kernel: set, groups, words, buffers: SmallVec::new() };
        check_aliasing(args).map_err(|fault| refuse(kernel, fault))?;
        for &(binding, arg) in args {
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
        let check = |ty: &Type| binding.check(ty).map_err(|misfit| explain(binding, arg, misfit));
        let (region, shape, mutable, overwritten) = match (binding.placement(), &arg.0) {
            // The kernel has been chosen for these.
            (Placement::Override | Placement::Sampler { .. }, _) => return Ok(()),
            (Placement::Unused, Given::Resource { .. }) => return Ok(()),
            (Placement::Parameter(_) | Placement::Uniform { .. }, _) => {
                return put(binding, arg, &mut self.words);
            }
            (Placement::Buffer(layout), &Given::Resource { region, shape, mutable }) => {
                check(&region.element)?;
                self.measure(binding, layout, region)?;
                self.pass_shape(binding, layout, shape)?;
                (region, shape, mutable, self.overwrites(layout, region, all))
            }
            (Placement::Texture(_), &Given::Resource { region, shape, mutable }) => {
                // wgpu checks an application's view.
                if region.element != Type::Unit {
                    check(&region.element)?;
                }
                (region, shape, mutable, false)
            }
            _ => return Err(explain(binding, arg, Misfit::Type)),
        };
        if region.device() != self.device {
            return Err(ArgumentError::OtherDevice { name: name() });
        }
        let writable = binding.kind() == BindingKind::ReadWrite;
        if writable && !mutable {
            return Err(ArgumentError::ReadOnly { name: name() });
        }
        self.buffers.push(Bound { name: binding.name(), region, shape, writable, overwritten });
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
        let is_long_enough = |&other: &usize| match (all[other].0.placement(), tensor(all[other].1))
        {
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

/// Puts the value of a parameter among a launch's words.
fn put(binding: &Binding, arg: &Arg<'_>, words: &mut [u32]) -> Result<(), ArgumentError> {
    let name = || binding.name().to_owned();
    let check = |ty: &Type| binding.check(ty).map_err(|misfit| explain(binding, arg, misfit));
    match &arg.0 {
        Given::Value { ty, words: given } => {
            check(ty)?;
            let given = given.as_ref().map_err(|&value| match value {
                TooWide::Usize(value) => ArgumentError::UsizeTooLarge { name: name(), value },
                TooWide::Isize(value) => ArgumentError::IsizeTooLarge { name: name(), value },
            })?;
            binding.put(ty, given, words);
        }
        // A `&[T; N]` is given as a slice.
        Given::Slice { element, len, values: HostSlice::Shared(Ok(bytes)) } => {
            let ty = Type::array(element.clone(), *len);
            check(&ty)?;
            binding.put(&ty, &words_of_elements(element, bytes), words);
        }
        _ => return Err(explain(binding, arg, Misfit::Type)),
    }
    Ok(())
}

/// What a kernel from WGSL is compiled for.
fn settings(args: &Ordered<'_>) -> Result<Settings, ArgumentError> {
    let mut settings = Settings::new();
    for &(binding, arg) in args.iter().filter(|(binding, _)| binding.wgsl_type().is_some()) {
        let setting = match (binding.placement(), &arg.0) {
            (
                Placement::Override,
                Given::Value { ty: ty @ Type::Scalar(scalar), words: Ok(words) },
            ) if binding.check(ty).is_ok()
                && let Ok(value) = Literal::from_bits(
                    *scalar,
                    Literal::bits_from_words(*scalar, &mut words.iter().copied()),
                ) =>
            {
                Setting::Override(value)
            }
            (Placement::Sampler { compares, .. }, Given::Sampler(Sampler(sampling)))
                if *compares == sampling.comparison.is_some() =>
            {
                Setting::Sampler(*sampling)
            }
            (Placement::Override | Placement::Sampler { .. }, _) => {
                return Err(explain(binding, arg, Misfit::Type));
            }
            (Placement::Texture(_), Given::Resource { region, .. })
                if let Type::Texture(ty) = region.element =>
            {
                Setting::Format(ty.format)
            }
            _ => continue,
        };
        settings.insert(binding.name().to_owned(), setting);
    }
    Ok(settings)
}

pub(crate) fn explain(binding: &Binding, arg: &Arg<'_>, misfit: Misfit) -> ArgumentError {
    let (name, found) = (binding.name().to_owned(), arg.to_string());
    let reference = if binding.kind() == BindingKind::ReadWrite { "&mut " } else { "&" };
    let expected = match (misfit, binding.placement()) {
        (Misfit::Layout(detail), _) => return ArgumentError::Layout { name, found, detail },
        (_, Placement::Buffer(_) | Placement::Unused) => {
            format!("{reference}Tensor<{}>", binding.type_name())
        }
        (_, Placement::Texture(_)) => match binding.fitting_texture() {
            Some(ty) => format!("{reference}{}", texture_name(&ty)),
            None => format!("{reference}ForeignTexture"),
        },
        (_, Placement::Sampler { compares: true, .. }) => "Sampler::comparing".to_owned(),
        (_, Placement::Sampler { .. }) => "Sampler".to_owned(),
        _ => binding.type_name(),
    };
    ArgumentError::WrongType { name, expected, found }
}

fn check_aliasing(args: &Ordered<'_>) -> Result<(), ArgumentError> {
    let buffers = args.iter().filter_map(|(binding, arg)| Some((binding, tensor(arg)?)));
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
