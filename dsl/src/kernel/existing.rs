//! A kernel from existing WGSL, and its variants for what each launch sets.

use std::borrow::Cow;
use std::ops::Range;
use std::panic::Location;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use naga::back::pipeline_constants::process_overrides;
use naga::valid::ModuleInfo;
use naga::{AddressSpace, ShaderStage};
use rustc_hash::FxHashMap;
use wgweave_ir::analysis::cost::inlined_extents;
use wgweave_ir::{Module, ScalarType};

use super::entry_points::{find_entry_point, parse, required_overrides, with_stack, without_mark};
use super::layout::Layout;
use super::reflect::{Reflection, unsupported};
use super::settings::{Setting, Settings};
use super::shader::{Shader, Writer};
use super::{Binding, Feature, Kernel, Source};
use crate::wgsl::import::{self, Unimportable};
use crate::{BuildError, BuildErrorKind, wgsl};

/// A program that sets values without end makes a kernel's variants start again at this many.
const MAX_VARIANTS: usize = 256;

/// One entry point of a text, as naga read it.
pub(super) struct Parsed {
    written: String,
    /// The text that naga was given.
    accepted: String,
    pub module: naga::Module,
    pub info: ModuleInfo,
    pub entry: usize,
    /// The overrides that the entry point uses, and that have no default.
    pub required: Vec<String>,
    location: &'static Location<'static>,
    /// These two are pointers, so that a program with no existing WGSL links neither.
    importer: fn(&Existing, &[Binding]) -> Result<OnCpu, NotOnCpu>,
    writer: Writer,
}

pub(super) struct Existing {
    parsed: Arc<Parsed>,
    settings: Settings,
    pub shader: Shader,
    pub optional: Vec<Binding>,
    /// The first byte of each uniform among the launch's words, by its name.
    uniforms: Vec<(String, usize)>,
    on_cpu: OnceLock<Result<OnCpu, NotOnCpu>>,
    variants: Mutex<FxHashMap<Settings, Kernel>>,
}

/// A kernel from WGSL, as the CPU runs it.
pub struct OnCpu {
    /// Each of its arguments is a buffer or a texture.
    pub module: Module,
    /// How deep its blocks are.
    pub depth: usize,
    /// For each argument, its bytes within one of the launch's buffers and textures, by position, or
    /// else within the launch's words. Those of one buffer follow each other. An end may be too far.
    pub parts: Vec<(Option<usize>, Range<usize>)>,
}

/// Why a kernel from WGSL has no [`OnCpu`].
#[derive(Clone, Debug)]
pub enum NotOnCpu {
    /// No device can compile it with these overrides. The text is naga's report.
    Overrides(String),
    /// Only a GPU can run it.
    Uses(Unimportable),
}

impl Kernel {
    /// A kernel from a shader with one compute entry point. It runs on a GPU, on the CPU and on the
    /// checked device, and a launch passes everything by its name in the shader:
    ///
    /// | the shader declares | pass |
    /// |---|---|
    /// | a storage buffer | a tensor whose elements lie as the shader's do, or one of `u8` |
    /// | a uniform, or immediates | a value; for a struct, either all of it or each member |
    /// | an `override` | a value of its type, unless it has a default |
    /// | a texture | a `Texture` or a `ForeignTexture` |
    /// | a sampler | a `Sampler` |
    ///
    /// A member is named `member`, or `variable.member` where that is ambiguous. A value needs none
    /// of WGSL's padding: `[u32; 3]` and `UVec3` both serve for a `vec3u`.
    #[track_caller]
    pub fn from_wgsl(source: &str) -> Result<Self, BuildError> {
        load(source, None, Location::caller())
    }

    /// As [`from_wgsl`](Self::from_wgsl), for one of several entry points. It takes only the
    /// buffers and uniforms that this entry point uses.
    #[track_caller]
    pub fn from_wgsl_entry(source: &str, entry_point: &str) -> Result<Self, BuildError> {
        load(source, Some(entry_point), Location::caller())
    }

    pub(super) fn existing(&self) -> Option<&Existing> {
        if let Source::Wgsl(existing) = &self.shared.source { Some(existing) } else { None }
    }

    pub(super) fn settings(&self) -> Option<&Settings> {
        Some(&self.existing()?.settings)
    }

    /// The kernel that a launch with these settings runs.
    #[doc(hidden)]
    pub fn with_settings(&self, settings: Settings) -> Result<Cow<'_, Self>, BuildError> {
        let Some(existing) = self.existing().filter(|_| !settings.is_empty()) else {
            return Ok(Cow::Borrowed(self));
        };
        let mut variants = existing.variants.lock().unwrap_or_else(PoisonError::into_inner);
        if !variants.contains_key(&settings) {
            if variants.len() == MAX_VARIANTS {
                variants.clear();
            }
            let variant = with_stack(existing.text(), || existing.parsed.kernel(settings.clone()))?;
            variants.insert(settings.clone(), variant);
        }
        Ok(Cow::Owned(Self { shared: Arc::clone(&variants[&settings].shared), ..*self }))
    }

    /// `None` unless it is from WGSL, which is imported on the first call.
    #[doc(hidden)]
    pub fn on_cpu(&self) -> Option<Result<&OnCpu, &NotOnCpu>> {
        let existing = self.existing()?;
        let import = || {
            wgsl::with_stack_for(import::MAX_DEPTH, || {
                (existing.parsed.importer)(existing, self.bindings())
            })
        };
        Some(existing.on_cpu.get_or_init(import).as_ref())
    }
}

fn load(
    source: &str,
    wanted: Option<&str>,
    location: &'static Location<'static>,
) -> Result<Kernel, BuildError> {
    with_stack(source, || {
        let (accepted, module, info) = parse(source)?;
        let entry = find_entry_point(&module, wanted)?;
        let (written, required) =
            (without_mark(source).to_owned(), required_overrides(&module, entry));
        let (importer, writer) = (Existing::import, wgsl::write);
        Arc::new(Parsed {
            written,
            accepted,
            module,
            info,
            entry,
            required,
            location,
            importer,
            writer,
        })
        .kernel(Settings::new())
    })
}

impl Parsed {
    /// A pipeline knows an override by its number, if it has one. Until a launch gives one that is
    /// required, it counts as 1.
    fn constants(&self, settings: &Settings) -> Vec<(String, f64)> {
        let constants = self.module.overrides.iter().filter_map(|(_, declared)| {
            let name = declared.name.as_ref()?;
            let value = match settings.get(name) {
                Some(Setting::Override(value)) => value.cast(ScalarType::F64).float()?,
                _ => self.required.contains(name).then_some(1.0)?,
            };
            Some((declared.id.map_or_else(|| name.clone(), |id| id.to_string()), value))
        });
        constants.collect()
    }

    /// The entry point alone, with its overrides as constants.
    fn resolve(
        &self,
        constants: &[(String, f64)],
    ) -> Result<(Cow<'_, naga::Module>, Cow<'_, ModuleInfo>), String> {
        let entry = Some((ShaderStage::Compute, &self.module.entry_points[self.entry].name[..]));
        process_overrides(&self.module, &self.info, entry, &constants.iter().cloned().collect())
            .map_err(|error| {
                let causes =
                    std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
                Vec::from_iter(causes.map(ToString::to_string)).join(": ")
            })
    }

    fn kernel(self: &Arc<Self>, settings: Settings) -> Result<Kernel, BuildErrorKind> {
        let Reflection { bindings, optional, blocks, uniforms, samplers, samples_f32, .. } =
            Reflection::of(self, &settings)?;
        let (words, constants) =
            (blocks.last().map_or(0, |block| block.words.end), self.constants(&settings));
        let mut shader =
            Shader::new(self.accepted.clone(), self.module.clone(), &self.info, self.entry, blocks);
        shader.writer = Some(self.writer);
        if shader.features.iter().any(|it| matches!(it, Feature::CooperativeMatrix { .. })) {
            return unsupported(
                shader.entry_point(),
                "uses cooperative matrices, whose accesses nothing would check; write it as a `#[kernel]`",
            );
        }
        // Overrides that make no valid shader are reported by the launch, as a driver would.
        let (workgroup_size, workgroup_memory) = match self.resolve(&constants) {
            Ok((module, info)) => {
                (module.entry_points[0].workgroup_size, workgroup_memory(&module, &info))
            }
            Err(_) => (self.module.entry_points[self.entry].workgroup_size, 0),
        };
        let mut names = self.accepted.split(|c: char| !c.is_alphanumeric() && c != '_');
        let layout = Layout {
            can_fail: false,
            has_loops: names.clone().any(|name| ["for", "loop", "while"].contains(&name)),
            words,
            message_words: None,
            workgroup_memory,
            needs_workgroups: workgroup_memory > 0
                || shader.features.contains(&Feature::Subgroups)
                || names.any(|name| {
                    ["workgroupBarrier", "storageBarrier", "textureBarrier"].contains(&name)
                }),
        };
        shader.features.extend(samples_f32.then_some(Feature::SampleF32));
        let (name, shader) =
            (shader.entry_point().to_owned(), Shader { samplers, constants, ..shader });
        let (parsed, (on_cpu, variants)) = (Arc::clone(self), Default::default());
        let existing = Existing { parsed, settings, shader, optional, uniforms, on_cpu, variants };
        Ok(Kernel::new(
            name,
            workgroup_size.map(|it| it.max(1)),
            bindings,
            Ok(layout),
            Source::Wgsl(Box::new(existing)),
        ))
    }
}

/// Of a module with one entry point.
fn workgroup_memory(module: &naga::Module, info: &ModuleInfo) -> u64 {
    let shared = (module.global_variables.iter()).filter(|&(id, global)| {
        global.space == AddressSpace::WorkGroup && !info.get_entry_point(0)[id].is_empty()
    });
    let sizes = shared.map(|(_, global)| {
        module.types[global.ty].inner.try_size(module.to_ctx()).unwrap_or(u32::MAX)
    });
    sizes.map(|size| u64::from(size).next_multiple_of(16)).sum()
}

impl Existing {
    pub fn text(&self) -> &str {
        &self.parsed.written
    }

    fn import(&self, bindings: &[Binding]) -> Result<OnCpu, NotOnCpu> {
        let (module, info) =
            self.parsed.resolve(&self.shader.constants).map_err(NotOnCpu::Overrides)?;
        let imported =
            import::import(self.text(), (&module, &info), &self.settings, self.parsed.location);
        let import::Imported { module, parts } = imported.map_err(NotOnCpu::Uses)?;
        let locate = |(name, bytes): (String, Range<usize>)| match self
            .uniforms
            .iter()
            .find(|it| it.0 == name)
        {
            Some((_, start)) => (None, start + bytes.start..start + bytes.end),
            None => (
                bindings.iter().filter(|it| it.is_resource()).position(|it| it.name == name),
                bytes,
            ),
        };
        let depth = inlined_extents(&module).pop().map_or(0, |(_, depth)| depth);
        Ok(OnCpu { module, depth, parts: parts.into_iter().map(locate).collect() })
    }
}
