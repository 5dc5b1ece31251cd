//! The `wgweave` command.

mod bandwidth;
mod host;
mod info;
mod inspect;
mod run;
mod shader;
mod size;
mod table;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Of the JSON and the plots that this writes.
const FORMAT_VERSION: u32 = 1;

/// Runs and inspects WGSL, lists this machine's GPUs, and measures their bandwidth.
///
/// Results go to the standard output, and progress to the standard error. WGPU_BACKEND limits the
/// adapters, and WGPU_ADAPTER_NAME picks the default one.
#[derive(Parser)]
#[command(name = "wgweave", version)]
struct Options {
    #[command(subcommand)]
    command: Command,
    /// Print JSON in place of tables
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List every adapter and the CPU, with limits, features and which pairs can copy
    Info,
    /// Measure transfers between the host and devices, and what kernels read and write
    Bandwidth(bandwidth::Options),
    /// Run a compute shader, and print or save what it writes
    Run(run::Options),
    /// List a shader's entry points, bindings and layouts
    Inspect {
        /// A WGSL file
        file: std::path::PathBuf,
    },
}

/// A reader that has seen enough, such as `head`, is no failure.
fn print(text: &str) -> Outcome {
    match writeln!(std::io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes a line to the standard error. If no one reads that, there is no one to tell.
fn note(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

fn main() -> ExitCode {
    let Options { command, json } = Options::parse();
    let outcome = match command {
        Command::Info => info::run(json),
        Command::Bandwidth(options) => bandwidth::run(&options, json),
        Command::Run(options) => run::run(&options, json),
        Command::Inspect { file } => inspect::run(&file, json),
    };
    outcome.map_or_else(
        |error| {
            note(&format!("error: {error}"));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
