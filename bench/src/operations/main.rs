//! `wgweave-ops` beside PyTorch and CubeCL, each in a process of its own. `bench/compare` builds
//! everything and runs this; `docs/performance.md` has the method and the current figures.

mod gradients;
mod harness;
mod linear;
mod ours;
mod report;
mod runtime;

use std::io::{BufRead, BufReader, Lines};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, ExitCode, Stdio};

use clap::Parser;
use harness::{Bench, Outcome};
use report::Report;

/// Times wgweave's operations beside PyTorch's and CubeCL's, and checks the speed targets.
#[derive(Parser)]
struct Options {
    /// A Python that has PyTorch with CUDA
    #[arg(long, default_value = "python3")]
    python: String,
    /// Leave PyTorch out
    #[arg(long)]
    no_pytorch: bool,
    /// A build of bench/cubecl; give each that should be timed
    #[arg(long)]
    cubecl: Vec<PathBuf>,
    /// Lines of build times to add, as bench/compare measures them
    #[arg(long)]
    builds: Option<PathBuf>,
    /// Time only the work whose name starts with one of these
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// Also time tuned products, and keep every candidate's time in this file
    #[arg(long)]
    tune: Option<PathBuf>,
    /// Show the time of each of wgweave's kernels
    #[arg(long)]
    profile: bool,
    /// Write the results here
    #[arg(long)]
    json: Option<PathBuf>,
    /// Tiny sizes and no targets, to check that every case runs and is right
    #[arg(long)]
    smoke: bool,
    /// Be wgweave's contender, with these arguments
    #[arg(last = true, hide = true)]
    contender: Vec<String>,
}

fn contend(options: &Options) -> Outcome {
    if options.contender == ["first"] {
        return runtime::first_result();
    }
    let (bench, device) = (&Bench::new(&options.contender)?, &wgweave::Device::gpu()?);
    println!("wgweave on {}", device.info());
    if device.info().is_software() && !bench.is_smoke {
        return Err("this adapter is software, and its timings say nothing; use --smoke".into());
    }
    runtime::run(bench, device)?;
    let tuner = options.tune.as_ref().map(wgweave_ops::Tuner::with_file);
    ours::Ours { bench, device, tuner, profiles: options.profile }.run()
}

/// A running contender. It prints a line about itself once it is ready.
struct Contender {
    name: String,
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Contender {
    fn start(command: &mut Command, report: &mut Report) -> Outcome<Self> {
        let name = command.get_program().display().to_string();
        let mut child = (command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn())
            .map_err(|error| format!("`{name}` could not be started: {error}; see --help"))?;
        let mut lines = BufReader::new(child.stdout.take().ok_or("it has no output")?).lines();
        report.add(&lines.next().ok_or(format!("`{name}` failed to start; see --help"))??)?;
        Ok(Self { name, child, lines })
    }

    /// Closing its input lets PyTorch begin.
    fn finish(mut self, report: &mut Report) -> Outcome {
        drop(self.child.stdin.take());
        self.lines.try_for_each(|line| report.add(&line?))?;
        if self.child.wait()?.success() {
            Ok(())
        } else {
            Err(format!("`{}` failed", self.name).into())
        }
    }
}

fn collect(report: &mut Report, command: &mut Command) -> Outcome {
    Contender::start(command, report)?.finish(report)
}

fn compare(options: &Options) -> Outcome<bool> {
    let mode = if options.smoke { "smoke" } else { "full" };
    let arguments = [&[mode.to_owned()], &options.only[..]].concat();
    let (mut report, bench) = (Report::default(), Bench::new(&arguments)?);
    // PyTorch opens the GPU first, since NVIDIA's driver holds the clock up for CUDA alone.
    let mut python = Command::new(&options.python);
    python.env("PYTHONUTF8", "1").args(["-c", include_str!("pytorch.py")]).args(&arguments);
    let pytorch =
        (!options.no_pytorch).then(|| Contender::start(&mut python, &mut report)).transpose()?;
    let mut ours = vec![std::env::current_exe()?.into_os_string()];
    ours.extend(std::env::args_os().skip(1).chain(["--".into()]));
    let peers = options.cubecl.iter().map(|path| vec![path.clone().into_os_string()]);
    for words in [ours].into_iter().chain(peers) {
        collect(&mut report, Command::new(&words[0]).args(&words[1..]).args(&arguments))?;
        let starts = if !bench.wants("first result") {
            0
        } else if options.smoke {
            1
        } else {
            7
        };
        for _ in 0..starts {
            collect(&mut report, Command::new(&words[0]).args(&words[1..]).arg("first"))?;
        }
    }
    pytorch.map(|pytorch| pytorch.finish(&mut report)).transpose()?;
    if let Some(path) = &options.builds {
        std::fs::read_to_string(path)?.lines().try_for_each(|line| report.add(line))?;
    }
    report.print();
    if let Some(path) = &options.json {
        std::fs::write(path, format!("{:#}\n", report.json()))?;
    }
    Ok(options.smoke || report.print_targets())
}

fn main() -> ExitCode {
    let options = Options::parse();
    match if options.contender.is_empty() {
        compare(&options)
    } else {
        contend(&options).map(|()| true)
    } {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => eprintln!("a target was missed"),
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
