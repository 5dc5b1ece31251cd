//! A kernel as one GPU runs it: optimised, fitted to a launch, printed and parsed.

#![allow(missing_docs)]

use std::borrow::Cow;
use std::ops::Range;

use naga::valid::ModuleInfo;
use wgweave_ir::passes::{self, Coarsening, Options, Output};
use wgweave_ir::{Module, ScalarType, Type, verify_safety};

use super::layout::{Placement, Sampling, Slot};
use super::traced::{slots_from, too_deep};
use super::{Binding, Feature, Identity, Kernel, Source, WgslType, features};
use crate::wgsl::{self, Driver, Printed, Style};
use crate::{BuildError, BuildErrorKind};

/// WGSL, and all that a pipeline and a dispatch need to know of it.
#[derive(Clone)]
pub struct Shader {
    pub text: String,
    pub module: naga::Module,
    /// The position of its entry point in `module`.
    pub entry: usize,
    /// In the order of their words.
    pub blocks: Vec<ParameterBlock>,
    /// The `var<immediate>` that the entry point reads.
    pub immediates: Option<String>,
    /// The buffers whose lengths are the last words, by their positions among the bindings.
    pub measured: Vec<usize>,
    /// The buffer for `println!` and `assert!`.
    pub messages: Option<Slot>,
    /// The buffer of constant tables, and its contents.
    pub tables: Option<(Slot, Vec<u8>)>,
    pub samplers: Vec<(Slot, Sampling)>,
    /// The values of its overrides, as a pipeline takes them.
    pub constants: Vec<(String, f64)>,
    pub features: Vec<Feature>,
    /// The verifier has proved that each loop ends, and that each index outside a buffer is in range.
    pub is_guarded: bool,
    /// For existing WGSL, which is adapted as a module.
    pub writer: Option<Writer>,
}

/// Gives the text of a module that has one entry point, with these values for its overrides.
pub type Writer = fn(&naga::Module, &[(String, f64)]) -> Result<String, String>;

/// A `var<immediate>` or `var<uniform>`, which receives a range of the launch's words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParameterBlock {
    /// `None` for the immediates.
    pub slot: Option<Slot>,
    pub words: Range<usize>,
}

/// The ways in which one launch of a kernel needs another shader than the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    /// A tensor is empty, and so cannot be bound as it is.
    pub passes_lengths: bool,
    /// The words of a tile follow those of the parameters.
    pub is_tiled: bool,
    /// Only for a tiled launch.
    pub coarsening: Option<Coarsening>,
}

/// A kernel after the optimiser, from which its variants are made.
pub struct Prepared {
    identity: Identity,
    /// `None` for a kernel from WGSL.
    module: Option<Module>,
    options: Options,
    /// What would make a large launch of it faster.
    pub coarsening: Option<Coarsening>,
}

impl Shader {
    pub(super) fn new(
        text: String,
        module: naga::Module,
        info: &ModuleInfo,
        entry: usize,
        blocks: Vec<ParameterBlock>,
    ) -> Self {
        let usage = info.get_entry_point(entry);
        let immediates = (module.global_variables.iter()).find(|&(id, global)| {
            global.space == naga::AddressSpace::Immediate && !usage[id].is_empty()
        });
        Self {
            immediates: immediates.and_then(|(_, global)| global.name.clone()),
            features: features::of_shader(&module, info, entry),
            text,
            module,
            entry,
            blocks,
            measured: Vec::new(),
            messages: None,
            tables: None,
            samplers: Vec::new(),
            constants: Vec::new(),
            is_guarded: false,
            writer: None,
        }
    }

    /// Parses what was printed from `module`.
    pub(super) fn parse(
        kernel: &Kernel,
        module: &Module,
        printed: Printed,
    ) -> Result<Self, BuildError> {
        let (parsed, info) = wgsl::validate(&printed.source).map_err(|rejection| {
            let location = rejection.line.and_then(|line| printed.span_of(line)?.in_rust());
            BuildError::new(
                &module.name,
                BuildErrorKind::InvalidWgsl(rejection.report),
                location.or(Some(module.location)),
            )
        })?;
        let Printed { source, words, measured, bound_tables, samplers, .. } = printed;
        let blocks =
            Vec::from_iter((words > 0).then_some(ParameterBlock { slot: None, words: 0..words }));
        let mut shader = Self { measured, ..Self::new(source, parsed, &info, 0, blocks) };
        let mut slots =
            slots_from(module, kernel.bindings().iter().filter_map(Binding::slot).count());
        if !module.messages.is_empty() {
            shader.messages = slots.next();
        }
        if !bound_tables.is_empty() {
            shader.tables = slots.next().zip(Some(module.table_bytes(&bound_tables)));
        }
        shader.samplers = slots.zip(samplers.into_iter().map(Sampling::linear)).collect();
        shader
            .features
            .extend(kernel.bindings().iter().any(samples_f32).then_some(Feature::SampleF32));
        Ok(shader)
    }

    /// If its parameters are a uniform: its size, and the offset of each word in it.
    pub fn uniform(&self) -> Option<(usize, Vec<usize>)> {
        let (_, global) = self
            .module
            .global_variables
            .iter()
            .find(|(_, it)| it.space == naga::AddressSpace::Uniform)?;
        let ty = &WgslType::all_of(&self.module)[global.ty.index()];
        Some((ty.size(), ty.numbers(ty.size()).into_iter().map(|(offset, _)| offset).collect()))
    }

    pub fn entry_point(&self) -> &str {
        &self.module.entry_points[self.entry].name
    }

    /// The words that the `var<immediate>` receives.
    pub fn immediate_words(&self) -> Range<usize> {
        let block = self.blocks.iter().find(|block| block.slot.is_none());
        block.map_or(0..0, |block| block.words.clone())
    }
}

fn samples_f32(binding: &Binding) -> bool {
    matches!((&binding.placement, &binding.ty), (Placement::Texture(layout), Type::Texture(ty))
        if layout.is_filtered && ty.format.stored() == ScalarType::F32)
}

impl Prepared {
    /// `optimises` is the device's choice. The kernel's own can only turn the optimiser off.
    pub fn new(kernel: &Kernel, optimises: bool) -> Self {
        let optimises = optimises && kernel.is_optimised();
        let options = Options {
            checks_bounds: kernel.has_bounds_checks(),
            ..Options::new(Output::Wgsl, optimises)
        };
        let mut module = kernel.module().cloned();
        module.iter_mut().for_each(|module| passes::prepare(module, &options));
        let coarsening = module.as_ref().filter(|_| optimises).and_then(passes::coarsening);
        Self { identity: Identity::new(kernel), module, options, coarsening }
    }

    fn kernel(&self) -> &Kernel {
        self.identity.kernel()
    }

    /// The text of [`shader`](Self::shader), without parsing it.
    pub fn text(&self, driver: &Driver, variant: Variant) -> Result<String, BuildError> {
        self.kernel().layout()?;
        let Some(module) = &self.module else { return Ok(self.kernel().wgsl().to_owned()) };
        Ok(self.print(module, driver, variant)?.1.source)
    }

    /// A kernel from WGSL has one shader, whatever the variant.
    pub fn shader(&self, driver: &Driver, variant: Variant) -> Result<Cow<'_, Shader>, BuildError> {
        self.kernel().layout()?;
        match (&self.kernel().shared.source, &self.module) {
            (Source::Wgsl(existing), _) => Ok(Cow::Borrowed(&existing.shader)),
            (_, module) => {
                let module = module.as_ref().expect("a kernel that was built has WGSL or a module");
                let (module, printed, is_guarded) = self.print(module, driver, variant)?;
                Ok(Cow::Owned(Shader {
                    is_guarded,
                    ..Shader::parse(self.kernel(), &module, printed)?
                }))
            }
        }
    }

    /// Also gives the module that was printed, and whether it is guarded.
    fn print(
        &self,
        module: &Module,
        driver: &Driver,
        variant: Variant,
    ) -> Result<(Module, Printed, bool), BuildError> {
        let Variant { passes_lengths, is_tiled, coarsening } = variant;
        let (mut module, optimises) = (module.clone(), self.options.optimises);
        let subgroup_size = driver.subgroup_size;
        passes::finish(
            &mut module,
            &Options { is_tiled, coarsening, subgroup_size, ..self.options },
        );
        let is_guarded = optimises && verify_safety(&module, true).is_ok();
        debug_assert!(
            is_guarded
                || !optimises
                || !self.options.checks_bounds
                || passes::leaves_loops_to_wgpu(&module),
            "{module}"
        );
        if !is_guarded && let Err(violation) = verify_safety(&module, false) {
            let kind =
                BuildErrorKind::Unsupported(format!("{violation}; this is a fault of wgweave"));
            return Err(BuildError::new(&module.name, kind, violation.span.in_rust()));
        }

        let is_buffer = |binding: &&Binding| matches!(binding.placement, Placement::Buffer(_));
        let buffers = self.kernel().bindings().iter().filter(is_buffer).count()
            + usize::from(!module.messages.is_empty());
        let style = Style {
            is_for_device: true,
            passes_lengths,
            adds_floats: driver.adds_floats,
            binds_tables: optimises && buffers < driver.max_buffers as usize,
            bounds_retries: is_guarded,
            keeps_schedule: optimises,
            guards_builtins: !driver.keeps_special_floats,
            avoids_immediates: driver.lacks_immediates,
            omits_entry_point: false,
        };
        wgsl::legalise(&mut module, &if optimises { *driver } else { driver.faults() }, style);
        let printed = wgsl::print(&module, style);
        match printed.too_deep {
            None => Ok((module, printed, is_guarded)),
            // The optimiser's own blocks took it past the limit.
            Some(_) if optimises => {
                let written = Self::new(self.kernel(), false);
                written.print(written.module.as_ref().unwrap_or(&module), driver, variant)
            }
            Some(span) => Err(too_deep(&module, span)),
        }
    }
}
