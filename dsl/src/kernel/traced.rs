//! A kernel from the IR.

use std::sync::OnceLock;

use super::layout::{BufferLayout, Layout, ParameterBlock, Placement, Slot, TextureLayout};
use super::messages::MessageLayout;
use super::{Binding, Feature, Kernel, Origin, Parts};
use crate::ir::{Module, Op, TextureFormat, TextureOp, Type, bounds};
use crate::wgsl::{self, Printed, Variant, Word};
use crate::{BuildError, BuildErrorKind};

/// What a kernel from the macro or the builder keeps besides its WGSL.
pub(super) struct Traced {
    module: Module,
    printed: Printed,
    /// All but the default, without and with bounds checks, each printed when it is first needed.
    variants: [[OnceLock<Kernel>; 3]; 2],
}

impl Kernel {
    pub(crate) fn from_module(module: Module) -> Self {
        let printed = wgsl::print(&module, Variant::default());
        let parts = Parts::of(&module, &printed);
        let traced = Traced { module, printed, variants: Default::default() };
        Self::new(parts, Origin::Traced(Box::new(traced), OnceLock::new()))
    }

    fn traced(&self) -> Option<&Traced> {
        match &self.shared.origin {
            Origin::Traced(traced, _) => Some(traced),
            Origin::Checked(_) => None,
        }
    }

    /// The form of this kernel that a launch needs. It takes the same arguments.
    #[doc(hidden)]
    pub fn variant(&self, Variant { passes_lengths, adds_floats }: Variant) -> &Self {
        let Some(Traced { module, printed, variants }) = self.traced() else { return self };
        let variant =
            Variant { passes_lengths, adds_floats: adds_floats && printed.could_add_floats };
        let number = usize::from(passes_lengths) + 2 * usize::from(variant.adds_floats);
        if number == 0 {
            return self;
        }
        variants[usize::from(self.bounds_checks)][number - 1].get_or_init(|| {
            let printed = wgsl::print(module, variant);
            let parts = Parts::of(module, &printed);
            let origin = Origin::Checked(layout(module, &printed, &parts.bindings));
            Self { bounds_checks: self.bounds_checks, ..Self::new(parts, origin) }
        })
    }

    /// `None` for a kernel from WGSL.
    #[doc(hidden)]
    pub fn module(&self) -> Option<&Module> {
        self.traced().map(|traced| &traced.module)
    }

    /// `None` unless it prints or asserts.
    #[doc(hidden)]
    pub fn messages(&self) -> Option<MessageLayout<'_>> {
        let sites = &self.traced()?.module.sites;
        (!sites.is_empty()).then_some(MessageLayout(sites))
    }
}

impl Traced {
    pub fn layout(&self, bindings: &[Binding]) -> Result<Layout, BuildError> {
        layout(&self.module, &self.printed, bindings)
    }
}

impl Parts {
    fn of(module: &Module, printed: &Printed) -> Self {
        Self {
            name: module.name.clone(),
            wgsl: printed.source.clone(),
            workgroup_size: module.workgroup_size,
            bindings: bindings(module, printed, &mut slots_from(0)),
        }
    }
}

fn slots_from(first: usize) -> impl Iterator<Item = Slot> {
    (first as u32..).map(|binding| Slot { group: 0, binding })
}

/// Validates the WGSL.
fn layout(module: &Module, printed: &Printed, bindings: &[Binding]) -> Result<Layout, BuildError> {
    let (shader, info) = wgsl::validate(&printed.source).map_err(|rejection| {
        let location = rejection.line.and_then(|line| printed.location_of(line));
        let kind = BuildErrorKind::InvalidWgsl(rejection.report);
        BuildError::new(&module.name, kind, location.or(Some(module.location)))
    })?;
    let immediates = ParameterBlock { slot: None, words: 0..printed.words.len() };
    let blocks = (!printed.words.is_empty()).then_some(immediates).into_iter().collect();
    let mut layout = Layout::new(&shader, &info, 0, blocks);
    let mut slots = slots_from(bindings.iter().filter_map(Binding::slot).count());
    layout.messages = if module.sites.is_empty() { None } else { slots.next() };
    layout.samplers = slots.zip(printed.samplers.iter().copied()).collect();
    if bindings.iter().any(samples_f32) {
        layout.features.push(Feature::SampleF32);
    }
    Ok(layout)
}

fn bindings(
    module: &Module,
    printed: &Printed,
    slots: &mut impl Iterator<Item = Slot>,
) -> Vec<Binding> {
    let mut slot = || slots.next().expect("slots never run out");
    let overwritten = bounds::overwritten_buffers(module);
    let arguments = module.arguments.iter().zip(overwritten).enumerate();
    let bindings = arguments.map(|(index, (argument, overwritten_within))| {
        let (ty, placement) = match &argument.ty {
            Type::Slice(element) => {
                let buffer = BufferLayout {
                    slot: slot(),
                    writable: argument.writable,
                    length_word: printed.words.iter().position(|&word| word == Word::Length(index)),
                    min_bytes: 0,
                    stride: element.stride() as u64,
                    mixed: false,
                    overwritten_within,
                };
                (element.without_atomics(), Placement::Buffer(buffer))
            }
            &Type::Texture(ty) => {
                let is_sampled = module.nodes.iter().any(|node| {
                    matches!(node.op, Op::Texture { op: TextureOp::Sample(_), argument, .. } if argument == index)
                });
                (argument.ty.clone(), Placement::Texture(TextureLayout { slot: slot(), ty, is_sampled }))
            }
            ty => {
                let is_own = |at: &usize| matches!(printed.words[*at], Word::Parameter(of, _) if of == index);
                let words = (0..printed.words.len()).filter(is_own).collect();
                (ty.clone(), Placement::Parameter { words, by_scalars: false })
            }
        };
        Binding { name: argument.name.clone(), ty, placement }
    });
    bindings.collect()
}

fn samples_f32(binding: &Binding) -> bool {
    matches!(&binding.placement, Placement::Texture(TextureLayout { ty, is_sampled: true, .. })
        if matches!(ty.format, TextureFormat::R32Float | TextureFormat::Rgba32Float))
}
