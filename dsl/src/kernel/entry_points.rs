//! Reads existing WGSL with naga, and finds its entry points.

use naga::ShaderStage;
use naga::valid::ModuleInfo;

use super::Kernel;
use crate::{BuildError, BuildErrorKind, Stage, wgsl};

impl Kernel {
    /// The name and stage of each compute, vertex and fragment entry point of a shader.
    pub fn wgsl_entry_points(source: &str) -> Result<Vec<(String, Stage)>, BuildError> {
        let (_, module, _) = with_stack(source, || parse(source))?;
        let listed = module.entry_points.into_iter().filter_map(|entry| match entry.stage {
            ShaderStage::Compute => Some((entry.name, Stage::Compute)),
            ShaderStage::Vertex => Some((entry.name, Stage::Vertex)),
            ShaderStage::Fragment => Some((entry.name, Stage::Fragment)),
            _ => None,
        });
        Ok(listed.collect())
    }
}

pub(super) fn with_stack<T: Send>(
    source: &str,
    work: impl FnOnce() -> Result<T, BuildErrorKind> + Send,
) -> Result<T, BuildError> {
    wgsl::with_stack_for(wgsl::brace_depth(source), work)
        .map_err(|kind| BuildError::new("", kind, None))
}

/// Editors on Windows start files with a byte order mark.
pub(super) fn without_mark(source: &str) -> &str {
    source.trim_start_matches('\u{feff}')
}

pub(super) fn parse(source: &str) -> Result<(String, naga::Module, ModuleInfo), BuildErrorKind> {
    let accepted = wgsl::without_subgroups_directive(without_mark(source));
    let (module, info) =
        wgsl::validate(&accepted).map_err(|it| BuildErrorKind::InvalidWgsl(it.report))?;
    Ok((accepted, module, info))
}

pub(super) fn find_entry_point(
    module: &naga::Module,
    wanted: Option<&str>,
) -> Result<usize, BuildErrorKind> {
    let entries = module.entry_points.iter().enumerate();
    let compute = entries.filter(|(_, entry)| entry.stage == ShaderStage::Compute);
    let mut matching = compute.clone().filter(|(_, entry)| wanted.is_none_or(|w| w == entry.name));
    match (matching.next(), matching.next()) {
        (Some((index, _)), None) => Ok(index),
        _ => Err(BuildErrorKind::EntryPoint {
            wanted: wanted.map(str::to_owned),
            found: compute.map(|(_, entry)| entry.name.clone()).collect(),
        }),
    }
}

pub(super) fn required_overrides(module: &naga::Module, entry: usize) -> Vec<String> {
    if module.overrides.is_empty() {
        return Vec::new();
    }
    let mut used = module.clone();
    used.entry_points = vec![used.entry_points.swap_remove(entry)];
    naga::compact::compact(&mut used, naga::compact::KeepUnused::No);
    used.overrides
        .iter()
        .filter(|(_, it)| it.init.is_none())
        .filter_map(|(_, it)| it.name.clone())
        .collect()
}
