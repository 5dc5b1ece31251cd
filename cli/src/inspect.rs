//! `wgweave inspect`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use serde_json::{Value, json};
use wgweave::{Binding, BindingKind, Kernel, WgslType};

use crate::info::feature_name;
use crate::shader::ShaderFile;
use crate::{FORMAT_VERSION, Outcome, print};

/// By name.
type Structs = BTreeMap<String, Value>;

pub fn run(path: &Path, as_json: bool) -> Outcome {
    let (file, mut structs) = (ShaderFile::open(path)?, Structs::new());
    let entry_points = file.entry_points.iter().map(|(name, stage)| {
        let mut entry = match stage {
            wgweave::Stage::Compute => file
                .kernel(Some(name))
                .map_or_else(|error| json!({ "error": error }), |it| describe(&it, &mut structs)),
            _ => json!({}),
        };
        (entry["name"], entry["stage"]) = (json!(name), json!(format!("{stage:?}").to_lowercase()));
        entry
    });
    let entry_points: Vec<_> = entry_points.collect();
    let report =
        json!({ "version": FORMAT_VERSION, "entry_points": entry_points, "structs": structs });
    print(&if as_json { format!("{report:#}") } else { text(&report)? })
}

fn describe(kernel: &Kernel, structs: &mut Structs) -> Value {
    let mut binding = |binding: &Binding, is_required: bool| {
        let (ty, slot) = (binding.wgsl_type(), binding.slot());
        ty.inspect(|ty| add_structs(ty, structs));
        let kind = match binding.kind() {
            BindingKind::ReadOnly => "read",
            BindingKind::ReadWrite => "read_write",
            BindingKind::Override => "override",
            BindingKind::Sampler => "sampler",
            _ => "value",
        };
        json!({
            "name": binding.name(), "kind": kind, "required": is_required,
            "group": slot.map(|it| it.0), "binding": slot.map(|it| it.1),
            "type": ty.map(ToString::to_string), "size": ty.map(WgslType::size).filter(|&it| it > 0),
            "stride": ty.and_then(stride),
        })
    };
    let mut bindings: Vec<_> = kernel.bindings().iter().map(|it| binding(it, true)).collect();
    bindings.extend(kernel.optional_bindings().iter().map(|it| binding(it, false)));
    let gpu_only = match kernel.on_cpu() {
        Some(Err(wgweave::__private::NotOnCpu::Uses(it))) => {
            Some(format!("{}, at {}", it.what, it.span))
        }
        _ => None,
    };
    json!({
        "workgroup_size": kernel.workgroup_size(), "bindings": bindings, "only_a_gpu_has": gpu_only,
        "features": Vec::from_iter(kernel.features().iter().map(feature_name)),
    })
}

/// Of an array, or of the columns of a matrix.
fn stride(ty: &WgslType) -> Option<usize> {
    Some(ty.element().filter(|_| !ty.to_string().starts_with("vec"))?.1)
}

fn add_structs(ty: &WgslType, structs: &mut Structs) {
    if let Some((element, _)) = ty.element() {
        return add_structs(element, structs);
    }
    if ty.members().next().is_some() && !structs.contains_key(&ty.to_string()) {
        let members = ty.members().map(|(name, offset, ty)| {
            add_structs(ty, structs);
            json!({ "name": name, "type": ty.to_string(), "offset": offset, "size": ty.size(), "stride": stride(ty) })
        });
        let members: Vec<_> = members.collect();
        structs.insert(ty.to_string(), json!({ "size": ty.size(), "members": members }));
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().map(cell)).join(", "),
        other => other.to_string(),
    }
}

/// These fields of each item, under their names.
fn columns(items: &Value, fields: &[&str]) -> String {
    let rows = items
        .as_array()
        .into_iter()
        .flatten()
        .map(|item| fields.iter().map(|&it| cell(&item[it])).collect());
    crate::table::table_of_words(&Vec::from_iter(
        [fields.iter().map(|&it| it.to_owned()).collect()].into_iter().chain(rows),
    ))
}

fn text(report: &Value) -> Outcome<String> {
    let mut text = String::new();
    for entry in report["entry_points"].as_array().into_iter().flatten() {
        writeln!(text, "{} {}", cell(&entry["stage"]), cell(&entry["name"]))?;
        for fact in ["workgroup_size", "features", "only_a_gpu_has", "error"]
            .into_iter()
            .filter(|&it| !cell(&entry[it]).is_empty())
        {
            writeln!(
                text,
                "  {}: {}",
                fact.replace('_', " ").replace("gpu", "GPU"),
                cell(&entry[fact])
            )?;
        }
        if entry["bindings"][0].is_object() {
            text += &columns(
                &entry["bindings"],
                &["name", "type", "kind", "required", "group", "binding", "size", "stride"],
            );
        }
        text.push('\n');
    }
    for (name, layout) in report["structs"].as_object().into_iter().flatten() {
        let members = columns(&layout["members"], &["name", "type", "offset", "size", "stride"]);
        writeln!(text, "struct {name}, of {} bytes\n{members}", layout["size"])?;
    }
    Ok(if text.is_empty() { "no entry points".to_owned() } else { text })
}
