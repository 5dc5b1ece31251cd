//! The bindings of existing WGSL, with its names and types as naga reads them.

use naga::{AddressSpace, GlobalVariable, Handle, StorageAccess, TypeInner};
use wgweave_ir::{ScalarType, Type};

use super::existing::Parsed;
use super::fit::Declared;
use super::layout::{BufferLayout, Placement, Sampling, Slot, TextureLayout};
use super::settings::{Settings, sampling};
use super::shader::ParameterBlock;
use super::{Binding, WgslType};
use crate::BuildErrorKind;
use crate::wgsl::import::Resources;

/// No device takes a larger uniform everywhere.
const MAX_PARAMETER_BYTES: usize = 65536;

#[derive(Default)]
pub(super) struct Reflection {
    pub bindings: Vec<Binding>,
    pub optional: Vec<Binding>,
    pub blocks: Vec<ParameterBlock>,
    /// The name of each block, and its first byte among the launch's words.
    pub uniforms: Vec<(String, usize)>,
    pub samplers: Vec<(Slot, Sampling)>,
    /// It blends the texels of a texture of 32-bit floats.
    pub samples_f32: bool,
}

pub(super) fn unsupported<T>(name: &str, why: &str) -> Result<T, BuildErrorKind> {
    Err(BuildErrorKind::Unsupported(format!("the shader's `{name}` {why}")))
}

fn binding(name: &str, ty: Type, declared: &WgslType, placement: Placement) -> Binding {
    Binding { name: name.to_owned(), ty, placement, declared: Some(Declared::new(declared)) }
}

impl Reflection {
    pub fn of(parsed: &Parsed, settings: &Settings) -> Result<Self, BuildErrorKind> {
        let (module, usage) = (&parsed.module, parsed.info.get_entry_point(parsed.entry));
        let (mut reflection, types) = (Self::default(), WgslType::all_of(module));
        for (id, global) in module.global_variables.iter() {
            let (name, ty) =
                (global.name.as_deref().unwrap_or_default(), &types[global.ty.index()]);
            let is_used = !usage[id].is_empty();
            let slot = global.binding.map(|at| Slot { group: at.group, binding: at.binding });
            let is_several =
                matches!(module.types[global.ty].inner, TypeInner::BindingArray { .. });
            match (global.space, slot) {
                // An entry point has at most one set of immediates, which is the one that it uses.
                (AddressSpace::Immediate | AddressSpace::Handle, _) if !is_used => {}
                _ if !is_used && (module.entry_points.len() > 1 || is_several) => {}
                _ if is_several => {
                    return unsupported(name, "is an array of bindings; declare each by itself");
                }
                (AddressSpace::Handle, Some(slot)) => {
                    reflection.handle(parsed, settings, id, (ty, slot))?
                }
                (AddressSpace::Storage { access }, Some(slot)) => {
                    reflection.buffer(name, ty, slot, access.contains(StorageAccess::STORE));
                }
                (AddressSpace::Uniform | AddressSpace::Immediate, _) => {
                    reflection.uniform(name, ty, slot)?
                }
                _ => {}
            }
        }
        for (_, declared) in module.overrides.iter() {
            let (Some(name), ty) = (&declared.name, &types[declared.ty.index()]) else { continue };
            let list = if parsed.required.contains(name) {
                &mut reflection.bindings
            } else {
                &mut reflection.optional
            };
            list.push(binding(
                name,
                ty.own_scalar().map_or(Type::Unit, Type::from),
                ty,
                Placement::Override,
            ));
        }
        reflection.shorten_names();
        Ok(reflection)
    }

    fn buffer(&mut self, name: &str, ty: &WgslType, slot: Slot, writable: bool) {
        let buffer = BufferLayout {
            slot,
            shape: None,
            writable,
            min_bytes: ty.size().next_multiple_of(4) as u64,
            // A binding is whole words, and `arrayLength` would count the padding.
            stride: match ty.trailing_stride().unwrap_or(4) as u64 {
                stride if stride % 4 == 0 => stride,
                stride => stride * 2,
            },
            overwritten_within: None,
        };
        let scalar = ty.only_scalar().unwrap_or(ScalarType::U32);
        self.bindings.push(binding(name, scalar.into(), ty, Placement::Buffer(buffer)));
    }

    fn handle(
        &mut self,
        parsed: &Parsed,
        settings: &Settings,
        id: Handle<GlobalVariable>,
        (ty, slot): (&WgslType, Slot),
    ) -> Result<(), BuildErrorKind> {
        let name_of = |id: Handle<GlobalVariable>| {
            parsed.module.global_variables[id].name.as_deref().unwrap_or_default()
        };
        let sampling = |id| sampling(settings, name_of(id));
        let placement = match parsed.module.types[parsed.module.global_variables[id].ty].inner {
            TypeInner::Sampler { comparison } => {
                self.samplers.push((slot, sampling(id)));
                Placement::Sampler { slot, compares: comparison }
            }
            TypeInner::Image { dim, arrayed, class } if class != naga::ImageClass::External => {
                let pairs = &parsed.info.get_entry_point(parsed.entry).sampling_set;
                let is_filtered =
                    pairs.iter().any(|pair| pair.image == id && sampling(pair.sampler).blends);
                let format = settings.format(name_of(id));
                if is_filtered && format.is_some_and(|it| it.read_as().is_integer()) {
                    return unsupported(
                        name_of(id),
                        "holds integers, which cannot be blended; sample it with `Sampler::NEAREST`",
                    );
                }
                self.samples_f32 |=
                    is_filtered && format.is_some_and(|it| it.stored() == ScalarType::F32);
                Placement::Texture(TextureLayout {
                    slot,
                    dimension: dim,
                    is_array: arrayed,
                    class,
                    is_filtered,
                })
            }
            _ => {
                return unsupported(
                    name_of(id),
                    &format!("is of type `{ty}`, which no launch can pass; use wgpu for it"),
                );
            }
        };
        self.bindings.push(binding(name_of(id), Type::Unit, ty, placement));
        Ok(())
    }

    fn uniform(
        &mut self,
        name: &str,
        ty: &WgslType,
        slot: Option<Slot>,
    ) -> Result<(), BuildErrorKind> {
        if ty.size() > MAX_PARAMETER_BYTES {
            return unsupported(name, "is larger than 64 KiB; declare it `var<storage>`");
        }
        let start = self.blocks.last().map_or(0, |block| block.words.end);
        self.blocks.push(ParameterBlock { slot, words: start..start + ty.size().div_ceil(4) });
        self.uniforms.push((name.to_owned(), 4 * start));
        self.parameters(name, ty, 4 * start);
        Ok(())
    }

    /// Adds the parameters of a value that starts at this byte.
    fn parameters(&mut self, name: &str, ty: &WgslType, offset: usize) {
        let first = self.bindings.len();
        for (member, start, ty) in ty.members() {
            self.parameters(&format!("{name}.{member}"), ty, offset + start);
        }
        let mut innermost = ty;
        while let Some((element, _)) = innermost.element() {
            innermost = element;
        }
        let rust = match innermost.own_scalar() {
            Some(scalar) if ty.element().is_some() => {
                Type::array(scalar.into(), ty.numbers(ty.size()).len())
            }
            Some(scalar) => scalar.into(),
            None => Type::Unit,
        };
        let placement = Placement::Uniform { offset, members: first..self.bindings.len() };
        let list = if ty.is_struct() { &mut self.optional } else { &mut self.bindings };
        list.push(binding(name, rust, ty, placement));
    }

    /// Drops `variable.` from each parameter that needs no more to be told apart. An optional one
    /// never takes a name from one that is required.
    fn shorten_names(&mut self) {
        let short = |binding: &Binding| Some(binding.name.split_once('.')?.1.to_owned());
        let mut taken: Vec<_> = self.bindings.iter().map(|binding| binding.name.clone()).collect();
        for list in [&mut self.bindings, &mut self.optional] {
            taken.extend(list.iter().map(|binding| binding.name.clone()));
            let shorts: Vec<_> = list.iter().filter_map(short).collect();
            for binding in list.iter_mut() {
                let is_free = |name: &String| {
                    !taken.contains(name) && shorts.iter().filter(|it| *it == name).count() == 1
                };
                if let Some(name) = short(binding).filter(is_free) {
                    binding.name = name;
                }
            }
            taken.extend(shorts);
        }
    }
}
