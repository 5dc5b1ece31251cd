//! A kernel from the IR.

use super::layout::{BufferLayout, Layout, ParameterBlock, Placement, Slot};
use super::{Binding, Kernel, Parts};
use crate::ir::{Module, Type, bounds};
use crate::wgsl::{self, Word};
use crate::{BuildError, BuildErrorKind};

impl Kernel {
    pub(crate) fn from_module(module: &Module) -> Result<Self, BuildError> {
        let printed = wgsl::print(module);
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
                // The kernel is told its length, so any will do.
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
        Ok(Self::new(Parts {
            name: module.name.clone(),
            wgsl: printed.source,
            workgroup_size: module.workgroup_size,
            bindings,
            layout: Ok(Layout::new(&shader, &info, 0, blocks)),
        }))
    }
}
