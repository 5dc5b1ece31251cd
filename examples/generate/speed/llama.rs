//! Runs llama.cpp's own benchmark, on files that `make_gguf.py` writes.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;
use wgweave_models::Python;

use crate::report::{Report, Side, Work};
use crate::{Job, Outcome};

pub struct Llama {
    program: PathBuf,
    /// One for each of the job's formats.
    files: Vec<String>,
    _folder: TempDir,
}

/// One of `llama-bench`'s results.
#[derive(Deserialize)]
struct Test {
    build_commit: String,
    backends: String,
    cpu_info: String,
    gpu_info: String,
    model_filename: String,
    samples_ns: Vec<f64>,
}

impl Test {
    /// Of each sample but the warm-up, from the shortest up.
    fn seconds(&self) -> Vec<f64> {
        let mut seconds = Vec::from_iter(self.samples_ns[1..].iter().map(|it| it / 1e9));
        seconds.sort_by(f64::total_cmp);
        seconds
    }
}

fn failure(program: &Path, cause: impl std::fmt::Display) -> String {
    format!("`{}` {cause}; see --llama-bench and --no-llama", program.display())
}

impl Llama {
    pub fn prepare(program: &Path, python: &str, job: &Job) -> Outcome<Self> {
        let found = Command::new(program).arg("--help").output();
        found.map_err(|error| failure(program, format!("cannot be run: {error}")))?;
        let (folder, mut job) = (tempfile::tempdir()?, job.to_json());
        job["folder"] = json!(folder.path().to_string_lossy());
        let task = "write llama.cpp's files, which needs `gguf`; see --python and --no-llama";
        let files = Python::start(python, include_str!("make_gguf.py"), task)?.ask(&job)?;
        Ok(Self {
            program: program.to_owned(),
            files: serde_json::from_value(files)?,
            _folder: folder,
        })
    }

    pub fn measure(self, job: &Job, report: &mut Report) -> Outcome {
        let prompt = job.prompt.len();
        let prefills = self.run(job, [prompt, 0, 0, 3 * job.samples])?;
        let decodes = self.run(job, [0, job.steps, prompt, job.samples])?;
        let first = prefills.first().ok_or_else(|| failure(&self.program, "gave no results"))?;
        if job.is_gpu && (!first.backends.contains("Vulkan") || first.gpu_info.is_empty()) {
            return Err(failure(&self.program, "found no GPU through Vulkan").into());
        }
        let Test { build_commit, backends, cpu_info, gpu_info, .. } = first;
        let processor = if job.is_gpu { gpu_info } else { cpu_info };
        report.versions.push(format!("llama.cpp {build_commit} ({backends}: {processor})"));
        for (file, &format) in self.files.iter().zip(job.formats) {
            for (work, tests) in [(Work::Prefill, &prefills), (Work::Decode, &decodes)] {
                let tests = tests.iter().filter(|it| it.model_filename == *file);
                let fastest = tests
                    .map(Test::seconds)
                    .min_by(|a, b| a[a.len() / 2].total_cmp(&b[b.len() / 2]));
                let seconds =
                    fastest.ok_or_else(|| failure(&self.program, format!("left `{file}` out")))?;
                report.add(work, format, Side::LlamaCpp, seconds);
            }
        }
        Ok(())
    }

    /// It takes one sample more, since its own warm-up does not reach every kernel.
    fn run(&self, job: &Job, [prompt, steps, depth, samples]: [usize; 4]) -> Outcome<Vec<Test>> {
        let mut command = Command::new(&self.program);
        command.args(["-o", "json"]).stdin(Stdio::null());
        let threads = &std::thread::available_parallelism()?.to_string();
        match job.is_gpu {
            true => command.args(["-ngl", "99", "-fa", "1"]),
            // On a CPU, flash attention is not always the faster way.
            false => command.args(["-dev", "none", "-fa", "0,1", "-t", threads]),
        };
        command.args(self.files.iter().flat_map(|file| ["-m", file]));
        for (flag, value) in [("-p", prompt), ("-n", steps), ("-d", depth), ("-r", samples + 1)] {
            command.args([flag, &value.to_string()]);
        }
        let output = command.output()?;
        if !output.status.success() {
            let cause =
                format!("failed ({}):\n{}", output.status, String::from_utf8_lossy(&output.stderr));
            return Err(failure(&self.program, cause).into());
        }
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}
