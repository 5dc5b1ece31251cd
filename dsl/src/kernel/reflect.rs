//! A kernel from existing WGSL, with its names and types read by naga.

use naga::{AddressSpace, ArraySize, Expression, Handle, Literal, StorageAccess, TypeInner};

use super::layout::{BufferLayout, Layout, Placement, Slot};
use super::shader::{ParameterBlock, Shader};
use super::{Binding, Feature, Kernel, Source};
use crate::{BuildError, BuildErrorKind, wgsl};
use wgweave_ir::{ScalarType, Type};

/// No device takes a larger uniform everywhere.
const MAX_PARAMETER_BYTES: u32 = 65536;

impl Kernel {
    /// A kernel from a shader with one compute entry point.
    ///
    /// Storage buffers are bound by their names, to tensors of their scalar type; one whose struct
    /// mixes types takes any tensor's bytes. A uniform or immediate is a parameter, and so is each
    /// member if it is a struct: as `member`, or as `variable.member` where that is ambiguous. A
    /// vector, matrix or array parameter takes any value with as many scalars of its type, such as
    /// `[u32; 3]` or `UVec3`, in column-major order.
    pub fn from_wgsl(source: &str) -> Result<Self, BuildError> {
        reflect(source, None).map_err(|kind| BuildError::new("", kind, None))
    }

    /// As [`from_wgsl`](Self::from_wgsl), for one of several entry points. It takes only the
    /// buffers and uniforms that this entry point uses.
    pub fn from_wgsl_entry(source: &str, entry_point: &str) -> Result<Self, BuildError> {
        reflect(source, Some(entry_point)).map_err(|kind| BuildError::new("", kind, None))
    }
}

fn reflect(source: &str, wanted: Option<&str>) -> Result<Kernel, BuildErrorKind> {
    // Editors on Windows start files with a byte order mark.
    let source = source.trim_start_matches('\u{feff}');
    let (module, info) = wgsl::with_stack_for(wgsl::brace_depth(source), || wgsl::validate(source))
        .map_err(|rejection| BuildErrorKind::InvalidWgsl(rejection.report))?;
    let entry = find_entry_point(&module, wanted)?;
    let workgroup_size = workgroup_size(&module, &module.entry_points[entry])?;

    let mut reflection = Reflection { module: &module, bindings: Vec::new(), blocks: Vec::new() };
    for (id, global) in module.global_variables.iter() {
        let is_used = !info.get_entry_point(entry)[id].is_empty();
        let name = global.name.as_deref().unwrap_or_default();
        let slot = global.binding.map(|at| Slot { group: at.group, binding: at.binding });
        match (global.space, slot) {
            (AddressSpace::Handle, _) if is_used => {
                return unsupported(name, "is a texture or sampler; pass its data in a buffer");
            }
            // An entry point has at most one set of immediates, which is the one that it uses.
            (AddressSpace::Immediate, _) if !is_used => {}
            _ if !is_used && module.entry_points.len() > 1 => {}
            (AddressSpace::Storage { access }, Some(slot)) => {
                reflection.buffer(name, global.ty, slot, access.contains(StorageAccess::STORE))?;
            }
            (AddressSpace::Uniform | AddressSpace::Immediate, _) => {
                reflection.parameter_block(name, global.ty, slot)?;
            }
            _ => {}
        }
    }
    let Reflection { mut bindings, blocks, .. } = reflection;
    shorten_names(&mut bindings);
    let layout = layout(source, &module, &info, entry, &blocks);
    let shader = Shader::new(source.to_owned(), module, &info, entry, blocks);
    if shader.features.iter().any(|it| matches!(it, Feature::CooperativeMatrix { .. })) {
        return unsupported(
            shader.entry_point(),
            "uses cooperative matrices, whose accesses nothing would check; write it as a `#[kernel]`",
        );
    }
    let needs_workgroups = layout.needs_workgroups || shader.features.contains(&Feature::Subgroups);
    let (name, layout) = (shader.entry_point().to_owned(), Layout { needs_workgroups, ..layout });
    Ok(Kernel::new(name, workgroup_size, bindings, Ok(layout), Source::Wgsl(Box::new(shader))))
}

fn layout(
    source: &str,
    module: &naga::Module,
    info: &naga::valid::ModuleInfo,
    entry: usize,
    blocks: &[ParameterBlock],
) -> Layout {
    let usage = info.get_entry_point(entry);
    let shared = (module.global_variables.iter())
        .filter(|&(id, global)| global.space == AddressSpace::WorkGroup && !usage[id].is_empty());
    let size = |ty: Handle<naga::Type>| u64::from(module.types[ty].inner.size(module.to_ctx()));
    let workgroup_memory = shared.map(|(_, global)| size(global.ty).next_multiple_of(16)).sum();
    let functions = module.functions.iter().map(|(_, function)| function);
    let mut functions = functions.chain([&module.entry_points[entry].function]);
    let mut words = source.split(|c: char| !c.is_alphanumeric() && c != '_');
    Layout {
        can_fail: false,
        has_loops: words.any(|word| ["for", "loop", "while"].contains(&word)),
        words: blocks.last().map_or(0, |block| block.words.end),
        message_words: None,
        workgroup_memory,
        needs_workgroups: workgroup_memory > 0 || functions.any(|it| has_barrier(&it.body)),
    }
}

fn has_barrier(block: &naga::Block) -> bool {
    use naga::Statement::*;
    block.iter().any(|statement| match statement {
        ControlBarrier(_) => true,
        Block(inner) => has_barrier(inner),
        If { accept: a, reject: b, .. } | Loop { body: a, continuing: b, .. } => {
            has_barrier(a) || has_barrier(b)
        }
        Switch { cases, .. } => cases.iter().any(|case| has_barrier(&case.body)),
        _ => false,
    })
}

fn unsupported<T>(name: &str, why: &str) -> Result<T, BuildErrorKind> {
    Err(BuildErrorKind::Unsupported(format!("the shader's `{name}` {why}")))
}

fn find_entry_point(module: &naga::Module, wanted: Option<&str>) -> Result<usize, BuildErrorKind> {
    let entries = module.entry_points.iter().enumerate();
    let compute = entries.filter(|(_, entry)| entry.stage == naga::ShaderStage::Compute);
    let mut matching = compute.clone().filter(|(_, entry)| wanted.is_none_or(|w| w == entry.name));
    match (matching.next(), matching.next()) {
        (Some((index, _)), None) => Ok(index),
        _ => Err(BuildErrorKind::EntryPoint {
            wanted: wanted.map(str::to_owned),
            found: compute.map(|(_, entry)| entry.name.clone()).collect(),
        }),
    }
}

/// Overrides keep their defaults.
fn workgroup_size(
    module: &naga::Module,
    entry: &naga::EntryPoint,
) -> Result<[u32; 3], BuildErrorKind> {
    if let Some((_, unset)) = module.overrides.iter().find(|(_, o)| o.init.is_none()) {
        let name = unset.name.as_deref().unwrap_or_default();
        return unsupported(name, "is an override with no default; give it one");
    }
    let mut size = entry.workgroup_size;
    for (axis, expression) in entry.workgroup_size_overrides.into_iter().flatten().enumerate() {
        match expression.map(|expression| default_value(module, expression)) {
            Some(Some(value)) if value > 0 => size[axis] = value,
            Some(_) => {
                return unsupported(
                    &entry.name,
                    "computes its workgroup size from overrides; make them `const`",
                );
            }
            None => {}
        }
    }
    Ok(size)
}

fn default_value(module: &naga::Module, expression: Handle<Expression>) -> Option<u32> {
    match module.global_expressions[expression] {
        Expression::Override(id) => default_value(module, module.overrides[id].init?),
        Expression::Literal(Literal::U32(value)) => Some(value),
        Expression::Literal(Literal::I32(value)) => value.try_into().ok(),
        _ => None,
    }
}

/// Drops `variable.` from each parameter that needs no more to be told apart.
fn shorten_names(bindings: &mut [Binding]) {
    let short = |name: &str| name.split_once('.').map_or(name, |(_, rest)| rest).to_owned();
    let shorts: Vec<_> = bindings.iter().map(|binding| short(&binding.name)).collect();
    let fulls: Vec<_> = bindings.iter().map(|binding| binding.name.clone()).collect();
    for (binding, short) in bindings.iter_mut().zip(&shorts) {
        if shorts.iter().filter(|other| *other == short).count() == 1 && !fulls.contains(short) {
            binding.name.clone_from(short);
        }
    }
}

struct Reflection<'m> {
    module: &'m naga::Module,
    bindings: Vec<Binding>,
    blocks: Vec<ParameterBlock>,
}

impl Reflection<'_> {
    fn size(&self, ty: Handle<naga::Type>) -> u32 {
        self.module.types[ty].inner.size(self.module.to_ctx())
    }

    fn buffer(
        &mut self,
        name: &str,
        ty: Handle<naga::Type>,
        slot: Slot,
        writable: bool,
    ) -> Result<(), BuildErrorKind> {
        let mut scalars = Vec::new();
        self.scalars_in(ty, &mut scalars);
        let Some(&first) = scalars.first() else {
            return unsupported(name, "is an array of bindings; declare each buffer by itself");
        };
        let scalar_type =
            scalar_type(first).filter(|_| scalars.iter().all(|&other| other == first));
        let buffer = BufferLayout {
            slot,
            shape: None,
            writable,
            min_bytes: u64::from(self.size(ty)).next_multiple_of(4),
            // A binding is whole words, and `arrayLength` would count the padding.
            stride: match self.trailing_stride(ty).map_or(4, u64::from) {
                stride if stride % 4 == 0 => stride,
                stride => stride * 2,
            },
            mixed: scalar_type.is_none(),
            overwritten_within: None,
        };
        self.bindings.push(Binding {
            name: name.to_owned(),
            ty: scalar_type.unwrap_or(ScalarType::U32).into(),
            placement: Placement::Buffer(buffer),
        });
        Ok(())
    }

    fn scalars_in(&self, ty: Handle<naga::Type>, scalars: &mut Vec<naga::Scalar>) {
        match &self.module.types[ty].inner {
            TypeInner::Array { base, .. } => self.scalars_in(*base, scalars),
            TypeInner::Struct { members, .. } => {
                members.iter().for_each(|member| self.scalars_in(member.ty, scalars));
            }
            TypeInner::Atomic(scalar) => scalars.push(*scalar),
            other => scalars.extend(other.scalar()),
        }
    }

    /// The stride of the runtime-sized array that ends a type.
    fn trailing_stride(&self, ty: Handle<naga::Type>) -> Option<u32> {
        match &self.module.types[ty].inner {
            TypeInner::Array { size: ArraySize::Dynamic, stride, .. } => Some(*stride),
            TypeInner::Struct { members, .. } => self.trailing_stride(members.last()?.ty),
            _ => None,
        }
    }

    fn parameter_block(
        &mut self,
        name: &str,
        ty: Handle<naga::Type>,
        slot: Option<Slot>,
    ) -> Result<(), BuildErrorKind> {
        if self.size(ty) > MAX_PARAMETER_BYTES {
            return unsupported(name, "is larger than 64 KiB; declare it `var<storage>`");
        }
        let start = self.blocks.last().map_or(0, |block| block.words.end);
        let words = start..start + self.size(ty).div_ceil(4) as usize;
        self.blocks.push(ParameterBlock { slot, words });
        self.parameters(name.to_owned(), ty, start)
    }

    /// Adds the parameters of a value that starts at this word.
    fn parameters(
        &mut self,
        name: String,
        ty: Handle<naga::Type>,
        word: usize,
    ) -> Result<(), BuildErrorKind> {
        if let TypeInner::Struct { members, .. } = &self.module.types[ty].inner {
            return members.iter().try_for_each(|member| {
                let path = format!("{name}.{}", member.name.as_deref().unwrap_or_default());
                self.parameters(path, member.ty, word + member.offset as usize / 4)
            });
        }
        let mut words = Vec::new();
        let scalar = self.components(ty, word, &mut words).filter(|scalar| scalar.width == 4);
        let Some(scalar_type) = scalar.and_then(scalar_type) else {
            return unsupported(
                &name,
                "is not made of `f32`, `i32` or `u32` alone; declare it `var<storage>`",
            );
        };
        let ty = match words.len() {
            1 => scalar_type.into(),
            len => Type::array(scalar_type.into(), len),
        };
        let placement = Placement::Parameter { words, by_scalars: true };
        self.bindings.push(Binding { name, ty, placement });
        Ok(())
    }

    /// Lists the word of each component, skipping padding.
    fn components(
        &self,
        ty: Handle<naga::Type>,
        word: usize,
        words: &mut Vec<usize>,
    ) -> Option<naga::Scalar> {
        let (columns, rows, scalar) = match self.module.types[ty].inner {
            TypeInner::Scalar(scalar) => (1, 1, scalar),
            TypeInner::Vector { size, scalar } => (1, size as usize, scalar),
            TypeInner::Matrix { columns, rows, scalar } => {
                (columns as usize, rows as usize, scalar)
            }
            TypeInner::Array { base, size: ArraySize::Constant(len), stride } => {
                let starts = (0..len.get()).map(|index| word + (index * stride / 4) as usize);
                return starts.fold(None, |_, start| self.components(base, start, words));
            }
            _ => return None,
        };
        for column in 0..columns {
            words.extend((0..rows).map(|row| word + column * rows.next_power_of_two() + row));
        }
        Some(scalar)
    }
}

pub(super) fn scalar_type(scalar: naga::Scalar) -> Option<ScalarType> {
    match scalar {
        naga::Scalar::F32 => Some(ScalarType::F32),
        naga::Scalar::F16 => Some(ScalarType::F16),
        naga::Scalar::I32 => Some(ScalarType::I32),
        naga::Scalar::U32 => Some(ScalarType::U32),
        naga::Scalar::F64 => Some(ScalarType::F64),
        naga::Scalar::I64 => Some(ScalarType::I64),
        naga::Scalar::U64 => Some(ScalarType::U64),
        _ => None,
    }
}
