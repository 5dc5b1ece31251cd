//! Adapts a kernel's WGSL to the way that this back end launches it.
//!
//! Working on naga's module makes this the same for generated and for existing WGSL, and leaves
//! the text that users read free of it.

use wgpu::naga::{self, AddressSpace, BuiltIn, ResourceBinding};
use wgweave_dsl::__private::BindingSlot;

/// Where the WGSL declares a resource.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Resource {
    At(BindingSlot),
    Immediates,
    /// The uniform that `with_tiles` adds.
    Tile,
}

/// The module with only `entry_point`, and `resources` bound to 0, 1, 2... of group 0. Immediates
/// that are listed become a uniform.
pub(super) fn adapt(
    source: &str,
    entry_point: &str,
    workgroup_size: [u32; 3],
    resources: &[Resource],
) -> Result<naga::Module, String> {
    let mut module = parse(source, entry_point)?;
    let mut tile_name = None;
    if resources.contains(&Resource::Tile) {
        let mut prefix = "wgweave".to_owned();
        while source.contains(&prefix) {
            prefix.push('0');
        }
        module = with_tiles(source, &module, &prefix, workgroup_size)?;
        tile_name = Some(format!("{prefix}_tile"));
    }
    for (_, global) in module.global_variables.iter_mut() {
        let resource = match (global.space, global.binding) {
            _ if tile_name.is_some() && global.name == tile_name => Resource::Tile,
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
    Ok(module)
}

fn parse(source: &str, entry_point: &str) -> Result<naga::Module, String> {
    let mut module =
        naga::front::wgsl::parse_str(source).map_err(|error| error.emit_to_string(source))?;
    module.entry_points.retain(|entry| entry.name == entry_point);
    Ok(module)
}

/// Makes the entry point a function, called by a new one that first turns the ids of a dispatch
/// into those of the whole grid (see `tiles.rs`).
///
/// The new entry point is appended as WGSL, calling an empty function that the old one replaces.
fn with_tiles(
    source: &str,
    module: &naga::Module,
    prefix: &str,
    size: [u32; 3],
) -> Result<naga::Module, String> {
    let entry = &module.entry_points[0];
    let mut passed_through = String::new();
    let mut builtin = |binding: &Option<naga::Binding>| -> Result<(String, &str), String> {
        let name = match binding {
            Some(naga::Binding::BuiltIn(builtin)) => match builtin {
                BuiltIn::GlobalInvocationId => {
                    return Ok(("group * size + local".into(), "vec3<u32>"));
                }
                BuiltIn::LocalInvocationId => return Ok(("local".into(), "vec3<u32>")),
                BuiltIn::WorkGroupId => return Ok(("group".into(), "vec3<u32>")),
                BuiltIn::NumWorkGroups => return Ok(("tile.groups".into(), "vec3<u32>")),
                BuiltIn::LocalInvocationIndex => "local_invocation_index",
                BuiltIn::NumSubgroups => "num_subgroups",
                BuiltIn::SubgroupId => "subgroup_id",
                BuiltIn::SubgroupSize => "subgroup_size",
                BuiltIn::SubgroupInvocationId => "subgroup_invocation_id",
                other => return Err(format!("a grid this large cannot supply {other:?}")),
            },
            _ => return Err("an entry point's inputs must be builtins".into()),
        };
        passed_through += &format!("@builtin({name}) {name}: u32, ");
        Ok((name.into(), "u32"))
    };
    let (mut parameters, mut arguments) = (String::new(), String::new());
    for (position, argument) in entry.function.arguments.iter().enumerate() {
        let (value, ty) = match &module.types[argument.ty] {
            naga::Type { name: Some(name), inner: naga::TypeInner::Struct { members, .. } } => {
                let values = members.iter().map(|member| Ok(builtin(&member.binding)?.0));
                (
                    format!("{name}({})", values.collect::<Result<Vec<_>, String>>()?.join(", ")),
                    &name[..],
                )
            }
            _ => builtin(&argument.binding)?,
        };
        parameters += &format!("input_{position}: {ty}, ");
        arguments += &format!("{value}, ");
    }

    let [x, y, z] = size;
    let extended = format!(
        "{source}
        struct {prefix}_Tile {{ first: vec3<u32>, fold: u32, groups: vec3<u32> }}
        @group(0) @binding(0) var<uniform> {prefix}_tile: {prefix}_Tile;
        fn {prefix}_body({parameters}) {{}}
        @compute @workgroup_size({x}, {y}, {z})
        fn {prefix}_main(
            @builtin(workgroup_id) at: vec3<u32>,
            @builtin(local_invocation_id) local: vec3<u32>,
            {passed_through}
        ) {{
            let tile = {prefix}_tile;
            let size = vec3<u32>({x}u, {y}u, {z}u);
            let group = tile.first + vec3<u32>(at.x + at.y * tile.fold, at.y * u32(tile.fold == 0u), at.z);
            {prefix}_body({arguments});
        }}"
    );
    let mut tiled =
        naga::front::wgsl::parse_str(&extended).map_err(|error| error.emit_to_string(&extended))?;
    let (body_name, main_name) = (Some(format!("{prefix}_body")), format!("{prefix}_main"));
    let old = tiled.entry_points.iter_mut().find(|old| old.name == entry.name);
    let body = tiled.functions.iter_mut().find(|(_, function)| function.name == body_name);
    let (Some(old), Some((_, body))) = (old, body) else {
        return Err("the entry point was lost".into());
    };
    *body = std::mem::take(&mut old.function);
    body.arguments.iter_mut().for_each(|argument| argument.binding = None);
    tiled.entry_points.retain(|entry| entry.name == main_name);
    Ok(tiled)
}
