//! Runs a Python script that takes a job as JSON, and answers in JSON.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value;

use crate::{Error, Result};

/// A script that prints `ready` once it has imported its modules, and then reads its job.
pub struct Python {
    child: Child,
    output: BufReader<ChildStdout>,
    failure: String,
    program: String,
}

impl Python {
    /// Waits until the script is ready. An error says that `program` "could not" do `task`.
    pub fn start(program: &str, script: &str, task: &str) -> Result<Self> {
        let failure = format!("could not {task}");
        let mut command = Command::new(program);
        command.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().map_err(|_| Error::file(Path::new(program), &failure))?;
        let output = BufReader::new(child.stdout.take().expect("the output is piped"));
        let mut python = Self { child, output, failure, program: program.to_owned() };
        let is_ready = (&mut python.output).lines().map_while(Result::ok).any(|it| it == "ready");
        if is_ready { Ok(python) } else { Err(python.error()) }
    }

    /// Sends the job, and waits for the answer.
    pub fn ask(mut self, job: &Value) -> Result<Value> {
        let mut answer = || {
            self.child.stdin.take()?.write_all(job.to_string().as_bytes()).ok()?;
            let answer = serde_json::from_reader(&mut self.output).ok()?;
            self.child.wait().ok()?.success().then_some(answer)
        };
        answer().ok_or_else(|| self.error())
    }

    fn error(&self) -> Error {
        Error::file(Path::new(&self.program), &self.failure)
    }
}

impl Drop for Python {
    /// A script that was given no job would wait for one.
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
