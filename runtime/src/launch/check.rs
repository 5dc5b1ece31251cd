//! Matches arguments to a kernel's bindings. Nothing here changes a tensor.

use smallvec::{SmallVec, smallvec};
use wgweave_dsl::__private::{BufferLayout, Placement};

use super::args::Given;
use super::{Arg, Args, ArgumentError, Bound, Launch};
use crate::tensor::Storage;
use crate::{Binding, BindingKind, Device, Error, Grid, Kernel, Result};

/// One argument for each binding, in the kernel's order.
type Ordered<'a> = SmallVec<[&'a Arg<'a>; 8]>;

impl<'a> Launch<'a> {
    pub fn by_name(
        device: &'a Device,
        kernel: &'a Kernel,
        grid: Grid,
        args: &'a Args<'_>,
    ) -> Result<Self> {
        // A kernel that failed to build has no names to match.
        kernel.layout()?;
        let ordered = order(kernel.bindings(), args).map_err(|fault| refuse(kernel, fault))?;
        Self::check(device, kernel, grid, &ordered)
    }

    pub fn in_order(
        device: &'a Device,
        kernel: &'a Kernel,
        grid: Grid,
        args: &'a [Arg<'_>],
    ) -> Result<Self> {
        Self::check(device, kernel, grid, &args.iter().collect())
    }

    fn check(
        device: &'a Device,
        kernel: &'a Kernel,
        grid: Grid,
        args: &Ordered<'a>,
    ) -> Result<Self> {
        let groups = grid
            .workgroups(kernel.workgroup_size())
            .map_err(|fault| Error::Grid { kernel: kernel.name().to_owned(), fault })?;
        let has_empty = args.iter().any(|arg| tensor(arg).is_some_and(|storage| storage.len == 0));
        let kernel =
            if has_empty && !groups.contains(&0) { kernel.for_empty_tensors()? } else { kernel };
        let words = smallvec![0; kernel.layout()?.word_count()];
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
        let (name, ty) = (|| binding.name().to_owned(), binding.scalar_type());
        match (binding.placement(), &arg.0) {
            (Placement::Parameter { words }, Given::Values(values))
                if values.len() == words.len() && values[0].ty() == ty =>
            {
                for (&word, value) in words.iter().zip(values) {
                    self.words[word] = value.to_word();
                }
                Ok(())
            }
            (Placement::Parameter { .. }, &Given::UsizeTooLarge(value)) => {
                Err(ArgumentError::UsizeTooLarge { name: name(), value })
            }
            (Placement::Buffer(layout), &Given::Tensor { storage, mutable })
                if storage.element == ty || layout.mixed =>
            {
                if storage.device != *self.device {
                    return Err(ArgumentError::OtherDevice { name: name() });
                }
                if layout.writable && !mutable {
                    return Err(ArgumentError::ReadOnly { name: name() });
                }
                let (bytes, min_bytes, stride) =
                    (storage.allocation.bytes(), layout.min_bytes, layout.stride);
                let fits = bytes >= min_bytes && (bytes - min_bytes).is_multiple_of(stride);
                if !fits && !self.groups.contains(&0) {
                    return Err(ArgumentError::WrongSize {
                        name: name(),
                        bytes,
                        min_bytes,
                        stride,
                    });
                }
                if let Some(word) = layout.length_word {
                    self.words[word] = storage.len as u32;
                }
                let (writable, overwritten) =
                    (layout.writable, self.overwrites(layout, storage, all));
                self.buffers.push(Bound { name: binding.name(), storage, writable, overwritten });
                Ok(())
            }
            _ => Err(ArgumentError::WrongType {
                name: name(),
                expected: expected(binding),
                found: arg.to_string(),
            }),
        }
    }

    fn overwrites(&self, layout: &BufferLayout, storage: &Storage, all: &Ordered<'_>) -> bool {
        let threads = u64::from(self.groups[0]) * u64::from(self.kernel.workgroup_size()[0]);
        let is_long_enough =
            |&other: &usize| tensor(all[other]).is_some_and(|other| other.len >= storage.len);
        !self.groups.contains(&0)
            && threads >= storage.len as u64
            && layout
                .overwritten_within
                .as_ref()
                .is_some_and(|limits| limits.iter().all(is_long_enough))
    }
}

fn refuse(kernel: &Kernel, fault: ArgumentError) -> Error {
    Error::Argument { kernel: kernel.name().to_owned(), fault }
}

fn tensor<'a>(arg: &Arg<'a>) -> Option<&'a Storage> {
    match arg.0 {
        Given::Tensor { storage, .. } => Some(storage),
        _ => None,
    }
}

fn expected(binding: &Binding) -> String {
    let ty = binding.scalar_type();
    match binding.placement() {
        Placement::Buffer(layout) if layout.writable => format!("&mut Tensor<{ty}>"),
        Placement::Buffer(_) => format!("&Tensor<{ty}>"),
        Placement::Parameter { words } if words.len() == 1 => ty.to_string(),
        Placement::Parameter { words } => format!("[{ty}; {}]", words.len()),
    }
}

fn order<'a>(bindings: &[Binding], args: &'a Args<'_>) -> Result<Ordered<'a>, ArgumentError> {
    let mut found: SmallVec<[Option<&Arg<'_>>; 8]> = smallvec![None; bindings.len()];
    for (name, arg) in &args.entries {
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
    let unpassed =
        known.iter().filter(|known| args.entries.iter().all(|(given, _)| given != *known));
    let typed = name.trim().trim_start_matches("r#").to_lowercase();
    let suggestion = unpassed
        .map(|known| (strsim::damerau_levenshtein(&typed, &known.to_lowercase()), known))
        .filter(|&(distance, known)| distance <= known.chars().count().div_ceil(3))
        .min()
        .map(|(_, known)| known.clone());
    ArgumentError::Unknown { name: name.to_owned(), suggestion, known }
}

fn check_aliasing(bindings: &[Binding], args: &Ordered<'_>) -> Result<(), ArgumentError> {
    let buffers =
        bindings.iter().zip(args).filter_map(|(binding, arg)| Some((binding, tensor(arg)?)));
    for (position, (second, storage)) in buffers.clone().enumerate() {
        for (first, other) in buffers.clone().take(position) {
            if std::ptr::eq(storage, other)
                && [first.kind(), second.kind()].contains(&BindingKind::ReadWrite)
            {
                let (first, second) = (first.name().to_owned(), second.name().to_owned());
                return Err(ArgumentError::Aliased { first, second });
            }
        }
    }
    Ok(())
}
