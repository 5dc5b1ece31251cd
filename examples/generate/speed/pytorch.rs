//! Runs `pytorch.py`, which the binary carries.

use serde::Deserialize;
use serde_json::json;
use wgweave_models::Python;

use crate::ours::Run;
use crate::report::{Agreement, Report, Side, Work};
use crate::{FORMATS, Job, Outcome};

/// This many logits are compared, from the first on.
const COMPARED: usize = 8192;

#[derive(Deserialize)]
struct Reply {
    version: String,
    timings: Vec<(Work, Side, Vec<f64>)>,
    /// For each of wgweave's runs.
    expected: Vec<Expected>,
}

#[derive(Deserialize)]
struct Expected {
    logits: [Vec<f32>; 2],
    shortfall: f64,
}

/// Waits until PyTorch is imported.
pub fn start(python: &str) -> Outcome<Python> {
    let script = concat!(include_str!("seeded.py"), include_str!("pytorch.py"));
    Ok(Python::start(python, script, "run PyTorch; see --python and --no-pytorch")?)
}

/// Times PyTorch, which then follows the tokens of each run in `f32`.
pub fn measure(
    python: Python,
    job: &Job,
    runs: &[Run],
    report: &mut Report,
) -> Outcome<Vec<Agreement>> {
    let mut job = job.to_json();
    (job["runs"], job["compared"]) = (json!(runs), json!(COMPARED));
    let reply: Reply = serde_json::from_value(python.ask(&job)?)?;
    report.versions.push(format!("PyTorch {}", reply.version));
    for (work, side, samples) in reply.timings {
        report.add(work, FORMATS[0], side, samples);
    }
    let compare = |(run, it): (_, Expected)| Agreement::new(run, &it.logits, Some(it.shortfall));
    Ok(runs.iter().zip(reply.expected).map(compare).collect())
}
