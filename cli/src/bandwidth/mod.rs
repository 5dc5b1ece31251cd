//! `wgweave bandwidth`.
//!
//! - `case`: what is measured.
//! - `memory`, `kernels`, `measure`: measuring it.
//! - `report`, `plot`: the results.

mod case;
mod kernels;
mod measure;
mod memory;
mod plot;
mod report;

use std::path::PathBuf;

use case::{Case, End, Ends};
use clap::ValueEnum;
use report::Report;

use crate::{Outcome, print, size};

#[derive(clap::Args)]
#[command(after_help = "\
With no pair, it measures one device: to it, from it, within it, and its kernels.

Examples:
  wgweave bandwidth --verify
  wgweave bandwidth --device nvidia --sizes 1M,16M,256M --plot bandwidth.svg
  wgweave bandwidth --from host --to 0 --direction one-way
  wgweave bandwidth --all-pairs --sizes '256 MiB' --json")]
pub struct Options {
    /// The device to measure, by its number in `wgweave info` or part of its name [default: the best]
    #[arg(long, conflicts_with_all = ["from", "to", "all_pairs"])]
    device: Option<String>,
    /// Measure one pair, from here: `host`, or a device's number or name
    #[arg(long, requires = "to", value_name = "END")]
    from: Option<String>,
    /// The other end of that pair
    #[arg(long, requires = "from", value_name = "END")]
    to: Option<String>,
    /// Measure every pair among the host and all devices, and show matrices
    #[arg(long, conflicts_with_all = ["from", "to"])]
    all_pairs: bool,
    /// Whether a pair's transfers run alone, or against each other
    #[arg(long, value_enum, default_value = "all")]
    direction: Direction,
    /// Sizes such as 64M, "64 MiB" or 1g, which are binary, or 64MB, which is decimal. Each is
    /// rounded down to 16 bytes; one past a device's limit is split into several tensors
    #[arg(long, num_args = 1.., value_delimiter = ',', value_parser = size::parse, default_value = "64M,128M,256M,512M")]
    sizes: Vec<u64>,
    /// Timed runs of each case by each clock, after a warm-up
    #[arg(long, default_value = "5", value_parser = clap::value_parser!(u16).range(1..))]
    repeats: u16,
    /// Run each case once more on new data, and check every byte
    #[arg(long)]
    verify: bool,
    /// Draw the mean bandwidth by the host's clock against size
    #[arg(long, value_name = "FILE.svg", value_parser = plot::parse_path)]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Direction {
    /// One transfer at a time
    OneWay,
    /// Two opposite transfers at once, counted together
    BothWays,
    /// Each of those
    All,
}

impl Options {
    fn cases(&self, ends: &mut Ends) -> Outcome<Vec<Case>> {
        let (mut pairs, mut kernels) = (Vec::new(), Vec::new());
        if let (Some(from), Some(to)) = (&self.from, &self.to) {
            pairs.push((ends.named(from)?, ends.named(to)?));
        } else if self.all_pairs {
            let all = ends.all()?;
            pairs.extend(
                all.iter().flat_map(|from| all.iter().map(|to| (from.clone(), to.clone()))),
            );
            kernels.extend(all.into_iter().skip(1));
        } else {
            let device = match &self.device {
                Some(name) => ends.named(name)?,
                None => ends.best()?,
            };
            if device == End::Host {
                return Err(
                    "`--device` takes a device; for the host, use `--from host --to host`".into()
                );
            }
            let (own, host) = (|| device.clone(), End::Host);
            pairs.extend([(host.clone(), own()), (own(), host), (own(), own())]);
            kernels.push(device);
        }
        let mut cases = Vec::new();
        if self.direction != Direction::BothWays {
            cases.extend(pairs.iter().cloned().map(|(from, to)| Case::OneWay(from, to)));
        }
        if self.direction != Direction::OneWay {
            for (a, b) in pairs {
                if !cases.contains(&Case::BothWays(b.clone(), a.clone())) {
                    cases.push(Case::BothWays(a, b));
                }
            }
        }
        let kernels = kernels
            .into_iter()
            .flat_map(|it| [Case::KernelRead(it.clone()), Case::KernelWrite(it)]);
        Ok(cases.into_iter().chain(kernels).collect())
    }
}

pub fn run(options: &Options, as_json: bool) -> Outcome {
    let (cases, mut sizes) = (options.cases(&mut Ends::default())?, options.sizes.clone());
    sizes.sort_unstable();
    sizes.dedup();
    memory::check_fits(&cases, sizes.last().copied().unwrap_or(0))?;

    let (mut rows, total) = (Vec::new(), cases.len() * sizes.len());
    for case in &cases {
        for &bytes in &sizes {
            let name = format!("{case}, {}", size::exact(bytes));
            crate::note(&format!("[{}/{total}] {name}", rows.len() + 1));
            let row = measure::measure(case, bytes, options.repeats.into(), options.verify);
            rows.push(row.map_err(|error| format!("{name}: {error}"))?);
        }
    }
    let report = Report { cases: &cases, sizes: &sizes, rows, options };
    print(&if as_json { format!("{:#}", report.json()) } else { report.text() })?;
    options.plot.as_ref().map_or(Ok(()), |path| plot::save(&report, path))
}
