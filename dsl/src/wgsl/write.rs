//! Writes one of naga's modules as WGSL, for a browser, with what naga's own writer would lose.

use naga::back::pipeline_constants::process_overrides;
use naga::back::wgsl::{WriterFlags, write_string};
use naga::proc::IndexableLength;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{ArraySize, Module, TypeInner};

/// The writer has no `@size` or `@align`, so a member's size travels through it after this, in its name.
const SIZED: &str = "wgweave_size_";

/// The overrides become constants first, since the writer would drop one of the workgroup's size.
pub(crate) fn write(module: &Module, overrides: &[(String, f64)]) -> Result<String, String> {
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module);
    let (info, values) =
        (info.map_err(|error| error.to_string())?, overrides.iter().cloned().collect());
    let (mut module, info) =
        process_overrides(module, &info, None, &values).map_err(|error| error.to_string())?;
    settle_types(module.to_mut())?;
    let text =
        write_string(&module, &info, WriterFlags::empty()).map_err(|error| error.to_string())?;
    let lines = text.lines().map(|line| {
        let declared = line.trim_start().strip_prefix(SIZED).and_then(|rest| rest.split_once('_'));
        declared.map_or_else(
            || format!("{line}\n"),
            |(size, _)| format!("    @size({size}) {}\n", line.trim_start()),
        )
    });
    Ok(lines.collect())
}

/// Gives arrays the lengths of their overrides, and each member that padding follows its size.
fn settle_types(module: &mut Module) -> Result<(), String> {
    for (handle, mut ty) in
        Vec::from_iter(module.types.iter().map(|(handle, ty)| (handle, ty.clone())))
    {
        match &mut ty.inner {
            TypeInner::Array { size: size @ ArraySize::Pending(_), .. } => {
                if let IndexableLength::Known(len) =
                    size.resolve(module.to_ctx()).map_err(|error| error.to_string())?
                {
                    *size = len.try_into().map_or(*size, ArraySize::Constant);
                }
                // No two types of a module may be equal, and the writer ignores an array's name.
                ty.name = Some(format!("array_{}", handle.index()));
            }
            TypeInner::Struct { members, span }
                if !module.special_types.predeclared_types.values().any(|&it| it == handle) =>
            {
                let ends =
                    Vec::from_iter(members.iter().skip(1).map(|it| it.offset).chain([*span]));
                for (member, end) in members.iter_mut().zip(ends) {
                    let (own, room) = (&module.types[member.ty].inner, end - member.offset);
                    if member.binding.is_none()
                        && !own.is_dynamically_sized(&module.types)
                        && own.try_size(module.to_ctx()) != Some(room)
                    {
                        member.name = Some(format!(
                            "{SIZED}{room}_{}",
                            member.name.as_deref().unwrap_or_default()
                        ));
                    }
                }
            }
            _ => {}
        }
        if module.types[handle] != ty {
            module.types.replace(handle, ty);
        }
    }
    Ok(())
}
