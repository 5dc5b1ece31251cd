//! Adapts a kernel's WGSL to the way that this back end launches it.
//!
//! Working on naga's module makes this the same for generated and for existing WGSL, and leaves
//! the text that users read free of it.

use std::borrow::Cow;

use wgpu::ShaderSource;
use wgpu::naga::{self, AddressSpace, ResourceBinding};
use wgweave_dsl::__private::{BindingSlot, Shader};

use crate::Feature;
use crate::platform::IN_BROWSER;

/// Where the WGSL declares a resource.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Resource {
    At(BindingSlot),
    Immediates,
}

impl Resource {
    fn of(global: &naga::GlobalVariable) -> Option<Self> {
        match (global.space, global.binding) {
            (AddressSpace::Immediate, _) => Some(Self::Immediates),
            (_, binding) => binding
                .map(|ResourceBinding { group, binding }| Self::At(BindingSlot { group, binding })),
        }
    }
}

/// The numbers of those resources that the module declares and no function mentions.
pub(crate) fn unused(
    module: &naga::Module,
    numbered: impl Iterator<Item = (Resource, u32)>,
) -> Vec<u32> {
    let mut idle = Vec::from_iter(module.global_variables.iter().map(|(_, it)| Resource::of(it)));
    let functions = module.functions.iter().map(|(_, function)| function);
    for function in functions.chain(module.entry_points.iter().map(|entry| &entry.function)) {
        for (_, expression) in function.expressions.iter() {
            if let naga::Expression::GlobalVariable(global) = expression {
                let used = Resource::of(&module.global_variables[*global]);
                idle.retain(|&it| it != used);
            }
        }
    }
    numbered
        .filter(|&(resource, _)| idle.contains(&Some(resource)))
        .map(|(_, number)| number)
        .collect()
}

/// What wgpu gets for a shader whose module has been adapted, and now has this many bindings.
///
/// A browser takes only text. Generated text has its bindings in order already, so it is adapted as
/// text, and the browser's errors quote `device.wgsl`.
pub(crate) fn source(
    shader: Shader,
    bindings: usize,
    allows_writes: bool,
) -> Result<ShaderSource<'static>, String> {
    if !IN_BROWSER {
        return Ok(ShaderSource::Naga(Cow::Owned(shader.module)));
    }
    let text = match shader.writer {
        Some(write) => write(&shader.module, &shader.constants)?,
        None => {
            let uniform =
                format!("@group(0) @binding({}) var<uniform>", bindings.saturating_sub(1));
            let text = shader.text.replacen("var<immediate>", &uniform, 1);
            if allows_writes {
                text.replace("<storage, read>", "<storage, read_write>")
            } else {
                text
            }
        }
    };
    // The standard asks for this directive, and naga refuses it. On the first line, it moves no other.
    let directive =
        if shader.features.contains(&Feature::Subgroups) { "enable subgroups; " } else { "" };
    Ok(ShaderSource::Wgsl((directive.to_owned() + &text).into()))
}

/// Binds `resources` to 0, 1, 2... of group 0. Immediates that are listed become a uniform.
pub(crate) fn rebind(module: &mut naga::Module, resources: &[Resource]) {
    for (_, global) in module.global_variables.iter_mut() {
        let Some(resource) = Resource::of(global) else { continue };
        if let Some(position) = resources.iter().position(|&listed| listed == resource) {
            global.binding = Some(ResourceBinding { group: 0, binding: position as u32 });
            if resource == Resource::Immediates {
                global.space = AddressSpace::Uniform;
            }
        }
    }
}

/// Declares every buffer as writable. The code that uses them stays as it is.
pub(crate) fn allow_writes(module: &mut naga::Module) {
    for (_, global) in module.global_variables.iter_mut() {
        if let AddressSpace::Storage { access } = &mut global.space {
            *access |= naga::StorageAccess::STORE;
        }
    }
}
