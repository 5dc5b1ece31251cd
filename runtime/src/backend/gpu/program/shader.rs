//! Adapts a kernel's WGSL to the way that this back end launches it.
//!
//! Working on naga's module makes this the same for generated and for existing WGSL, and leaves
//! the text that users read free of it.

use wgpu::naga::{self, AddressSpace, ResourceBinding};
use wgweave_dsl::__private::BindingSlot;

/// Where the WGSL declares a resource.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Resource {
    At(BindingSlot),
    Immediates,
}

/// Binds `resources` to 0, 1, 2... of group 0. Immediates that are listed become a uniform.
pub(crate) fn rebind(module: &mut naga::Module, resources: &[Resource]) {
    for (_, global) in module.global_variables.iter_mut() {
        let resource = match (global.space, global.binding) {
            (AddressSpace::Immediate, _) => Resource::Immediates,
            (_, Some(ResourceBinding { group, binding })) => {
                Resource::At(BindingSlot { group, binding })
            }
            _ => continue,
        };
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
