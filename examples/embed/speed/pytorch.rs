//! Runs `pytorch.py`, which the binary carries.

use serde_json::Value;
use wgweave_models::Python;

use crate::Outcome;

/// What PyTorch gave for one case.
pub struct Answer {
    /// Computed in `f32`.
    pub embeddings: Vec<f32>,
    /// In microseconds, for `f32` and for `f16`.
    pub samples: [Vec<f64>; 2],
}

/// PyTorch's version, and an answer for each case of the job.
pub fn run(python: &str, job: &Value) -> Outcome<(String, Vec<Answer>)> {
    let script = include_str!("pytorch.py");
    let reply =
        Python::start(python, script, "run PyTorch; see --python and --no-pytorch")?.ask(job)?;
    let answer = |case: &Value| -> Outcome<Answer> {
        let samples = |name| serde_json::from_value(Value::clone(&case[name]));
        let embeddings = serde_json::from_value(case["embeddings"].clone())?;
        Ok(Answer { embeddings, samples: [samples("f32")?, samples("f16")?] })
    };
    let answers = reply["cases"].as_array().into_iter().flatten().map(answer);
    Ok((reply["version"].as_str().unwrap_or_default().to_owned(), answers.collect::<Outcome<_>>()?))
}
