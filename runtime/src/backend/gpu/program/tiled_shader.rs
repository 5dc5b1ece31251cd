//! Lets a kernel from WGSL run one tile of its grid (see `tiles.rs`) without noticing.
//!
//! Its entry point becomes a function, called by a new one that turns the ids of a dispatch into
//! those of the whole grid. The tile travels in the immediates, in front of the kernel's own.

use wgpu::naga::common::wgsl::TypeContext;
use wgpu::naga::{self, AddressSpace, BuiltIn};
use wgweave_dsl::__private::Shader;

use crate::Kernel;

pub(crate) fn wrap(kernel: &Kernel, shader: &Shader) -> Result<naga::Module, String> {
    let Shader { text: source, module, .. } = shader;
    let mut prefix = "wgweave".to_owned();
    while source.contains(&prefix) {
        prefix.push('0');
    }
    let Inputs { parameters, arguments, passed_through } = Inputs::of(shader, &prefix)?;
    // An entry point has one set of immediates, so the kernel's become a private copy.
    let is_immediates =
        |global: &naga::GlobalVariable| global.name.is_some() && global.name == shader.immediates;
    let own = module.global_variables.iter().find(|(_, global)| is_immediates(global));
    let (member, copy) =
        own.zip(shader.immediates.as_ref()).map_or_else(Default::default, |((_, own), name)| {
            (
                format!("own: {}", module.to_ctx().type_to_string(own.ty)),
                format!("{name} = {prefix}_tile.own;"),
            )
        });

    // The new entry point is easier to write as WGSL. It calls an empty function, which the old
    // one then replaces.
    let [x, y, z] = kernel.workgroup_size();
    let text = format!(
        "{source}
        struct {prefix}_Tile {{ first: vec3<u32>, fold: u32, @size(16) groups: vec3<u32>, {member} }}
        var<immediate> {prefix}_tile: {prefix}_Tile;
        fn {prefix}_body({parameters}) {{}}
        fn {prefix}_group(at: vec3<u32>) -> vec3<u32> {{
            let fold = {prefix}_tile.fold;
            return {prefix}_tile.first + vec3<u32>(at.x + at.y * fold, at.y * u32(fold == 0u), at.z);
        }}
        const {prefix}_size = vec3<u32>({x}u, {y}u, {z}u);
        @compute @workgroup_size({x}, {y}, {z})
        fn {prefix}_main(
            @builtin(workgroup_id) {prefix}_at: vec3<u32>,
            @builtin(local_invocation_id) {prefix}_local: vec3<u32>,
            {passed_through}
        ) {{
            {copy}
            if {prefix}_group({prefix}_at).x < {prefix}_tile.groups.x {{
                {prefix}_body({arguments});
            }}
        }}"
    );
    let mut tiled =
        naga::front::wgsl::parse_str(&text).map_err(|error| error.emit_to_string(&text))?;
    let (body_name, main_name) = (Some(format!("{prefix}_body")), format!("{prefix}_main"));
    let old = tiled.entry_points.iter_mut().find(|old| old.name == shader.entry_point());
    let body = tiled.functions.iter_mut().find(|(_, function)| function.name == body_name);
    let (old, (_, body)) = old.zip(body).ok_or("the entry point was lost")?;
    *body = std::mem::take(&mut old.function);
    body.arguments.iter_mut().for_each(|argument| argument.binding = None);
    tiled.entry_points.retain(|entry| entry.name == main_name);
    for (_, global) in tiled.global_variables.iter_mut().filter(|(_, global)| is_immediates(global))
    {
        global.space = AddressSpace::Private;
    }
    Ok(tiled)
}

/// The old entry point's inputs, as lists in WGSL.
#[derive(Default)]
struct Inputs {
    parameters: String,
    arguments: String,
    /// The builtins that tiling does not change, as parameters of the new entry point.
    passed_through: String,
}

impl Inputs {
    fn of(Shader { module, entry, .. }: &Shader, prefix: &str) -> Result<Self, String> {
        let mut inputs = Self::default();
        for (position, argument) in
            module.entry_points[*entry].function.arguments.iter().enumerate()
        {
            let ty = module.to_ctx().type_to_string(argument.ty);
            let value = match &module.types[argument.ty].inner {
                naga::TypeInner::Struct { members, .. } => {
                    let values =
                        members.iter().map(|member| inputs.builtin(&member.binding, prefix));
                    format!("{ty}({})", values.collect::<Result<Vec<_>, _>>()?.join(", "))
                }
                _ => inputs.builtin(&argument.binding, prefix)?,
            };
            inputs.parameters += &format!("{prefix}_{position}: {ty}, ");
            inputs.arguments += &format!("{value}, ");
        }
        Ok(inputs)
    }

    /// A builtin's value in the whole grid.
    fn builtin(&mut self, binding: &Option<naga::Binding>, prefix: &str) -> Result<String, String> {
        let (group, local) = (format!("{prefix}_group({prefix}_at)"), format!("{prefix}_local"));
        let Some(naga::Binding::BuiltIn(builtin)) = binding else {
            return Err("an entry point's inputs must be builtins".into());
        };
        let name = match builtin {
            BuiltIn::GlobalInvocationId => return Ok(format!("{group} * {prefix}_size + {local}")),
            BuiltIn::LocalInvocationId => return Ok(local),
            BuiltIn::WorkGroupId => return Ok(group),
            BuiltIn::NumWorkGroups => return Ok(format!("{prefix}_tile.groups")),
            BuiltIn::LocalInvocationIndex => "local_invocation_index",
            BuiltIn::NumSubgroups => "num_subgroups",
            BuiltIn::SubgroupId => "subgroup_id",
            BuiltIn::SubgroupSize => "subgroup_size",
            BuiltIn::SubgroupInvocationId => "subgroup_invocation_id",
            other => return Err(format!("a grid this large cannot supply {other:?}")),
        };
        self.passed_through += &format!("@builtin({name}) {prefix}_{name}: u32, ");
        Ok(format!("{prefix}_{name}"))
    }
}
