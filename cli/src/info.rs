//! `wgweave info`.

use serde_json::{Value, json};
use wgweave::{Device, DeviceInfo, Feature};

use crate::host::Host;
use crate::table::matrix;
use crate::{FORMAT_VERSION, Outcome, note, print, size};

struct Survey {
    host: Host,
    cpu: Device,
    /// Each opened, or why it would not be.
    adapters: Vec<(DeviceInfo, wgweave::Result<Device>)>,
    /// The host, then each adapter.
    ends: Vec<String>,
    /// From each end to each, by which route a trial copy arrived.
    routes: Vec<Vec<Option<&'static str>>>,
}

pub fn run(as_json: bool) -> Outcome {
    let open = |(index, info): (usize, DeviceInfo)| {
        note(&format!("opening device {index}"));
        (info, Device::by_index(index))
    };
    let adapters: Vec<_> = Device::adapters().into_iter().enumerate().map(open).collect();
    let devices = || [None].into_iter().chain(adapters.iter().map(|(_, device)| Some(device)));
    let routes = devices().map(|from| devices().map(|to| route(from, to)).collect()).collect();
    let ends = ["host".to_owned()].into_iter().chain((0..adapters.len()).map(|it| it.to_string()));
    let survey = Survey {
        host: Host::detect(),
        cpu: Device::cpu()?,
        ends: ends.collect(),
        adapters,
        routes,
    };
    print(&if as_json { format!("{:#}", survey.json()) } else { survey.text() })?;
    if survey.adapters.is_empty() {
        Device::gpu().err().inspect(|advice| note(&advice.to_string()));
    }
    // An adapter that will not open should not pass for success.
    Ok(survey.adapters.into_iter().try_for_each(|(_, opened)| opened.map(drop))?)
}

/// Tries a copy. An end is a device, or else the host.
fn route(
    from: Option<&wgweave::Result<Device>>,
    to: Option<&wgweave::Result<Device>>,
) -> Option<&'static str> {
    let (from, to) =
        (from.map(Result::as_ref).transpose().ok()?, to.map(Result::as_ref).transpose().ok()?);
    let (source, target, route) = match (from, to) {
        (None, None) => return Some("direct"),
        (Some(device), None) | (None, Some(device)) => (device, device, "staged"),
        (Some(from), Some(to)) => (from, to, if from == to { "direct" } else { "through host" }),
    };
    let values = [1u32, 2, 3];
    let arrived = source.tensor(&values).and_then(|it| it.copy_to(target)?.to_vec()).ok()?;
    (arrived == values).then_some(route)
}

pub fn feature_name(feature: &Feature) -> String {
    match feature {
        Feature::F16 => "f16".to_owned(),
        Feature::F64 => "f64".to_owned(),
        Feature::Int64 => "int64".to_owned(),
        Feature::AtomicInt64 => "atomic_int64".to_owned(),
        Feature::Subgroups => "subgroups".to_owned(),
        Feature::ReadWriteTextures => "read_write_textures".to_owned(),
        Feature::SampleF32 => "sample_f32".to_owned(),
        Feature::CooperativeMatrix { size, input, sum } => format!("matrix_{size}_{input}_{sum}"),
        other => other.to_string(),
    }
}

fn features(info: &DeviceInfo) -> Vec<String> {
    let timestamps = info.has_timestamps.then(|| "timestamps".to_owned());
    info.features.iter().map(feature_name).chain(timestamps).collect()
}

impl Survey {
    fn json(&self) -> Value {
        let adapters = self.adapters.iter().enumerate().map(|(index, (info, opened))| {
            let limits = &info.limits;
            json!({
                "index": index, "name": info.name, "kind": info.kind.to_string(),
                "backend": info.backend, "driver": info.driver, "features": features(info),
                "error": opened.as_ref().err().map(ToString::to_string),
                "limits": {
                    "tensor_bytes": limits.tensor_bytes, "buffers": limits.buffers,
                    "workgroup_invocations": limits.workgroup_invocations,
                    "workgroup_size": limits.workgroup_size,
                    "workgroup_memory_bytes": limits.workgroup_memory_bytes,
                    "workgroups": limits.workgroups, "subgroup_sizes": limits.subgroup_sizes,
                    "texture_side": limits.texture_side, "view_alignment": limits.view_alignment,
                },
            })
        });
        let copies = self.ends.iter().zip(&self.routes).flat_map(|(from, routes)| {
            self.ends
                .iter()
                .zip(routes)
                .map(move |(to, route)| json!({ "from": from, "to": to, "route": route }))
        });
        let Host { name, threads, vector_instructions, memory_bytes, .. } = &self.host;
        json!({
            "version": FORMAT_VERSION,
            "cpu": { "name": name, "threads": threads, "memory_bytes": memory_bytes, "features": vector_instructions, "device": self.cpu.info().to_string() },
            "adapters": adapters.collect::<Vec<_>>(),
            "copies": copies.collect::<Vec<_>>(),
        })
    }

    fn text(&self) -> String {
        let section = |title: String, facts: &[(&str, String)]| {
            let lines = facts.iter().map(|(name, value)| format!("  {name:<18}{value}\n"));
            format!("{title}\n{}\n", lines.collect::<String>())
        };
        let host = &self.host;
        let mut text = section(
            format!("host: {}", host.name),
            &[
                ("threads", host.threads.to_string()),
                ("memory", size::rounded(host.memory_bytes)),
                ("features", host.vector_instructions.join(", ")),
                ("device", self.cpu.info().to_string()),
            ],
        );
        for (index, (info, opened)) in self.adapters.iter().enumerate() {
            let (limits, [x, y, z]) = (&info.limits, info.limits.workgroup_size);
            let [fewest, most] = limits.subgroup_sizes;
            let mut facts = vec![
                ("kind", info.kind.to_string()),
                ("driver", format!("{}, {}", info.backend, info.driver)),
                ("features", features(info).join(", ")),
                ("largest tensor", size::rounded(limits.tensor_bytes)),
                ("largest texture", format!("{0}×{0}", limits.texture_side)),
                (
                    "workgroup",
                    format!("{} invocations, within {x}×{y}×{z}", limits.workgroup_invocations),
                ),
                ("workgroup memory", size::exact(limits.workgroup_memory_bytes.into())),
                (
                    "subgroup",
                    if fewest == most { most.to_string() } else { format!("{fewest} to {most}") },
                ),
                ("dispatch", format!("{} workgroups along an axis", limits.workgroups)),
                ("buffers", format!("{} in a kernel", limits.buffers)),
                ("view alignment", size::exact(limits.view_alignment.into())),
            ];
            facts.extend(opened.as_ref().err().map(|error| ("error", error.to_string())));
            text += &section(format!("{index}: {}", info.name), &facts);
        }
        text + "copies, each tried\n"
            + &matrix(&self.ends, |from, to| self.routes[from][to].unwrap_or("no").to_owned())
    }
}
