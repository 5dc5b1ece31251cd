//! A kernel from the IR.

use std::sync::OnceLock;

use naga::{ImageClass, ImageDimension, StorageAccess};
use wgweave_ir::analysis::cost::inlined_extents;
use wgweave_ir::analysis::guards::overwritten_buffers;
use wgweave_ir::passes::{self, Options, Output};
use wgweave_ir::{Module, Op, ScalarType, Span, TextureOp, TextureShape, Type, verify};

use super::layout::{BufferLayout, Layout, Placement, Slot, TextureLayout, sampled_class};
use super::shader::Shader;
use super::{Binding, Feature, Kernel, Source};
use crate::trace::Tracer;
use crate::wgsl::import::storage_format;
use crate::wgsl::{self, Driver, MAX_BRACES, Printed, Style};
use crate::{BuildError, BuildErrorKind};

/// The most levels of braces that the printer writes for one block.
const BRACES_PER_BLOCK: usize = 3;

/// A kernel from the macro or the builder. Its WGSL is printed only when someone asks for it.
pub(super) struct Traced {
    pub module: Module,
    /// How deep its blocks are, with every call inlined.
    pub depth: usize,
    wgsl: OnceLock<String>,
    features: OnceLock<Vec<Feature>>,
}

impl Tracer {
    /// Records `body`, and finishes. A failure becomes a kernel that reports it when launched.
    pub fn kernel(self, body: &dyn Fn(&Self)) -> Kernel {
        body(&self);
        self.finish().and_then(Kernel::from_module).unwrap_or_else(Kernel::failed)
    }
}

impl Kernel {
    pub(crate) fn from_module(module: Module) -> Result<Self, BuildError> {
        let depth = inlined_extents(&module).into_iter().map(|(_, depth)| depth).max().unwrap_or(0);
        let traced = Traced { module, depth, wgsl: OnceLock::new(), features: OnceLock::new() };
        wgsl::with_stack_for(depth, || Self::from_traced(traced))
    }

    fn from_traced(traced: Traced) -> Result<Self, BuildError> {
        let (module, depth) = (&traced.module, traced.depth);
        debug_assert_eq!(verify(module), Ok(()), "{module}");
        if (depth + 2) * BRACES_PER_BLOCK > MAX_BRACES
            && let Some(span) = traced.readable().1.too_deep
        {
            return Err(too_deep(module, span));
        }
        let layout = Layout {
            words: module.parameter_words().last().map_or(0, |words| words.end),
            message_words: module.message_words(),
            can_fail: module.messages.iter().any(|site| site.is_failure),
            has_loops: has_loops(module),
            workgroup_memory: module.workgroup_memory_bytes(),
            needs_workgroups: module.needs_workgroups(),
        };
        let (name, size, bindings) = (module.name.clone(), module.workgroup_size, bindings(module));
        Ok(Self::new(name, size, bindings, Ok(layout), Source::Traced(Box::new(traced))))
    }
}

impl Traced {
    /// The kernel as written, for a driver of which nothing is known.
    fn readable(&self) -> (Module, Printed) {
        self.print(Style::default())
    }

    pub fn print(&self, style: Style) -> (Module, Printed) {
        let (mut module, options) = (self.module.clone(), Options::new(Output::Wgsl, false));
        passes::prepare(&mut module, &options);
        passes::finish(&mut module, &options);
        wgsl::legalise(&mut module, &Driver::default(), style);
        let printed = wgsl::print(&module, style);
        (module, printed)
    }

    pub fn wgsl(&self) -> &str {
        self.wgsl.get_or_init(|| wgsl::with_stack_for(self.depth, || self.readable().1.source))
    }

    /// Those of the text that users read, whose helpers may need more than the kernel's own types do.
    pub fn features(&self, kernel: &Kernel) -> &[Feature] {
        self.features.get_or_init(|| {
            let shader = wgsl::with_stack_for(self.depth, || {
                let (module, printed) = self.readable();
                Shader::parse(kernel, &module, printed)
            });
            shader.map_or(Vec::new(), |shader| shader.features)
        })
    }
}

/// An atomic operation may be printed as a loop, and so may the arithmetic of `f64`.
fn has_loops(module: &Module) -> bool {
    module.nodes.iter().any(|node| {
        matches!(node.op, Op::For { .. } | Op::While { .. } | Op::Loop { .. } | Op::Atomic { .. })
            || node.ty.innermost() == Some(ScalarType::F64)
    })
}

pub(super) fn too_deep(module: &Module, span: Span) -> BuildError {
    let report = format!(
        "blocks are nested more than {} deep here, which is WGSL's limit; move the inner ones to a `#[function]`",
        MAX_BRACES - 1
    );
    BuildError::new(&module.name, BuildErrorKind::InvalidWgsl(report), span.in_rust())
}

pub(super) fn slots_from(module: &Module, first: usize) -> impl Iterator<Item = Slot> + use<> {
    let group = module.group();
    (first as u32..).map(move |binding| Slot { group, binding })
}

fn bindings(module: &Module) -> Vec<Binding> {
    let mut slots = slots_from(module, 0);
    let mut slot = || slots.next().expect("slots never run out");
    let facts = overwritten_buffers(module).into_iter().zip(module.parameter_words());
    let bindings = module.arguments.iter().zip(facts).enumerate().map(|(index, (argument, (overwritten_within, words)))| {
        let (ty, placement) = match &argument.ty {
            Type::Slice(element) => {
                let buffer = BufferLayout {
                    slot: slot(),
                    writable: argument.writable,
                    min_bytes: 0,
                    stride: element.stride() as u64,
                    overwritten_within,
                    shape: argument.rank.map(|_| words),
                };
                (element.without_atomics(), Placement::Buffer(buffer))
            }
            &Type::Texture(ty) => {
                let is_filtered = module.any(|op| {
                    matches!(*op, Op::Texture { op: TextureOp::Sample(_), argument, .. } if argument == index)
                });
                let dimension = if ty.shape == TextureShape::D3 { ImageDimension::D3 } else { ImageDimension::D2 };
                let access = match (argument.writable, argument.is_read) {
                    (true, true) => StorageAccess::LOAD | StorageAccess::STORE,
                    (true, false) => StorageAccess::STORE,
                    (false, _) => StorageAccess::LOAD,
                };
                let class = match ty.storage {
                    true => ImageClass::Storage { format: storage_format(ty.format), access },
                    false => sampled_class(ty.format),
                };
                let layout = TextureLayout { slot: slot(), dimension, is_array: false, class, is_filtered };
                (argument.ty.clone(), Placement::Texture(layout))
            }
            ty => (ty.clone(), Placement::Parameter(words)),
        };
        Binding { name: argument.name.clone(), ty, placement, declared: None }
    });
    bindings.collect()
}
