//! A kernel from the IR.

use std::sync::OnceLock;

use super::layout::{BufferLayout, Layout, ParameterBlock, Placement, Slot};
use super::{Binding, Kernel, Parts};
use crate::ir::{Module, Type, bounds};
use crate::wgsl::{self, Lengths, Word};
use crate::{BuildError, BuildErrorKind};

/// What a kernel from the macro or the builder keeps besides its WGSL.
pub(super) struct Traced {
    module: Module,
    for_empty_tensors: OnceLock<Result<Kernel, BuildError>>,
}

impl Kernel {
    pub(crate) fn from_module(module: Module) -> Result<Self, BuildError> {
        let parts = Parts::printed(&module, Lengths::Measured)?;
        Ok(Self::new(parts, Some(Traced { module, for_empty_tensors: OnceLock::new() })))
    }

    /// The form of this kernel that gets the length of an empty tensor right.
    #[doc(hidden)]
    pub fn for_empty_tensors(&self) -> Result<&Self, BuildError> {
        let Some(Traced { module, for_empty_tensors }) = &self.shared.traced else {
            return Ok(self);
        };
        let print = || Ok(Self::new(Parts::printed(module, Lengths::Passed)?, None));
        for_empty_tensors.get_or_init(print).as_ref().map_err(BuildError::clone)
    }
}

impl Parts {
    fn printed(module: &Module, lengths: Lengths) -> Result<Self, BuildError> {
        let printed = wgsl::print(module, lengths);
        let (shader, info) = wgsl::validate(&printed.source).map_err(|rejection| {
            let location = rejection.line.and_then(|line| printed.location_of(line));
            let kind = BuildErrorKind::InvalidWgsl(rejection.report);
            BuildError::new(&module.name, kind, location.or(Some(module.location)))
        })?;

        let word = |word| printed.words.iter().position(|&printed| printed == word);
        let mut buffers = 0;
        let mut bindings = Vec::new();
        for (index, overwritten_within) in
            bounds::overwritten_buffers(module).into_iter().enumerate()
        {
            let argument = &module.arguments[index];
            let placement = if let Type::Slice(_) = argument.ty {
                buffers += 1;
                // Any length will do.
                Placement::Buffer(BufferLayout {
                    slot: Slot { group: 0, binding: buffers - 1 },
                    writable: argument.writable,
                    length_word: word(Word::Length(index)),
                    min_bytes: 0,
                    stride: 1,
                    mixed: false,
                    overwritten_within,
                })
            } else {
                Placement::Parameter { words: word(Word::Parameter(index)).into_iter().collect() }
            };
            let scalar_type = argument.ty.innermost().expect("arguments are made of scalars");
            bindings.push(Binding { name: argument.name.clone(), scalar_type, placement });
        }

        let immediates = ParameterBlock { slot: None, words: 0..printed.words.len() };
        let blocks = (!printed.words.is_empty()).then_some(immediates).into_iter().collect();
        Ok(Self {
            name: module.name.clone(),
            wgsl: printed.source,
            workgroup_size: module.workgroup_size,
            bindings,
            layout: Ok(Layout::new(&shader, &info, 0, blocks)),
        })
    }
}
