//! CUDA C and PyTorch, in a process that `peer.py` runs. It stays open throughout, since NVIDIA's
//! driver holds the clock up for CUDA alone.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use wgweave::Grid;

use crate::Outcome;
use crate::case::{Case, Data, Input, Output, Run, SAMPLES};

const SOURCE: &str =
    concat!(include_str!("prelude.cu"), include_str!("everyday.cu"), include_str!("varied.cu"));

/// The process ends when its input is dropped.
pub struct Peer {
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    pub versions: String,
}

impl Peer {
    pub fn start(python: &str, nvcc: &str, data: &Data) -> Outcome<Self> {
        let mut command = Command::new(python);
        command.args(["-c", include_str!("peer.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let child = (command.spawn())
            .map_err(|error| format!("`{python}` could not be started: {error}; see --help"))?;
        let (requests, replies) = child.stdin.zip(child.stdout).ok_or("the peer has no pipes")?;
        let mut peer = Self { requests, replies: BufReader::new(replies), versions: String::new() };
        let versions = peer.ask(json!(["compile", { "source": SOURCE, "nvcc": nvcc }]), &[])?;
        peer.versions = versions.as_str().unwrap_or_default().to_owned();
        for (name, words) in &data.0 {
            peer.ask(json!(["store", { "name": name, "words": words.len() }]), words)?;
        }
        Ok(peer)
    }

    /// `module` is `nvcc`, `fast` or `pytorch`.
    pub fn run(&mut self, module: &str, case: &Case, launches: usize) -> Outcome<Run> {
        let inputs = case.inputs.iter().map(|input| match *input {
            Input::F32(value) => json!(value.to_bits()),
            Input::I32(value) => json!(value as u32),
            Input::Usize(value) => json!(value),
            Input::Floats(name, len) | Input::Words(name, len) => json!([name, len]),
        });
        let (Output::Floats(words) | Output::Words(words)) = case.output;
        let size = case.kernel.workgroup_size();
        let request = json!(["run", {
            "module": module,
            "kernel": case.kernel.name(),
            "groups": Grid::threads(case.threads).workgroups(size)?,
            "size": size,
            "inputs": Vec::from_iter(inputs),
            "words": words,
            "samples": SAMPLES,
            "launches": launches,
        }]);
        let seconds = self.ask(request, &[])?.as_f64().ok_or("the peer gave no time")?;
        let mut output = vec![0; words];
        self.replies.read_exact(bytemuck::cast_slice_mut(&mut output))?;
        Ok(Run { output, seconds, launches })
    }

    fn ask(&mut self, request: Value, data: &[u32]) -> Outcome<Value> {
        let mut reply = String::new();
        let exchanged = writeln!(self.requests, "{request}")
            .and_then(|()| self.requests.write_all(bytemuck::cast_slice(data)))
            .and_then(|()| self.replies.read_line(&mut reply));
        match exchanged {
            Ok(1..) => Ok(serde_json::from_str(&reply)?),
            _ => Err("the peer stopped; it needs nvcc, and PyTorch with CUDA; see --help".into()),
        }
    }
}
