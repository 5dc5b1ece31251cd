//! Runs `pytorch.py`, which the binary carries.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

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
    let output = || {
        let mut command = Command::new(python);
        command.args(["-c", include_str!("pytorch.py")]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
        let sent = child.stdin.take()?.write_all(job.to_string().as_bytes());
        child.wait_with_output().ok().filter(|it| sent.is_ok() && it.status.success())
    };
    let failure = format!("`{python}` could not run PyTorch; see --python and --no-pytorch");
    let reply: Value = serde_json::from_slice(&output().ok_or(failure)?.stdout)?;
    let answer = |case: &Value| -> Outcome<Answer> {
        let samples = |name| serde_json::from_value(Value::clone(&case[name]));
        let embeddings = serde_json::from_value(case["embeddings"].clone())?;
        Ok(Answer { embeddings, samples: [samples("f32")?, samples("f16")?] })
    };
    let answers = reply["cases"].as_array().into_iter().flatten().map(answer);
    Ok((reply["version"].as_str().unwrap_or_default().to_owned(), answers.collect::<Outcome<_>>()?))
}
