//! The timings of every side, and how they stand to the targets.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::ours::Run;
use crate::{FORMATS, Format, Job};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Prefill,
    Decode,
}

/// The first two are wgweave's.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Sequence,
    Eager,
    PytorchEager,
    PytorchGraph,
    LlamaCpp,
}

impl Side {
    fn name(self) -> &'static str {
        match self {
            Self::Sequence => "wgweave, as a sequence",
            Self::Eager => "wgweave, eager",
            Self::PytorchEager => "PyTorch, eager",
            Self::PytorchGraph => "PyTorch, CUDA graph",
            Self::LlamaCpp => "llama.cpp",
        }
    }
}

/// The work, wgweave's side, a peer, and the least multiple of the peer's speed in `f16`.
type Target = (Work, Side, Side, f64);

const CPU_TARGETS: &[Target] = &[
    (Work::Decode, Side::Sequence, Side::LlamaCpp, 0.7),
    (Work::Prefill, Side::Eager, Side::LlamaCpp, 0.7),
];

const GPU_TARGETS: &[Target] = &[
    (Work::Decode, Side::Sequence, Side::LlamaCpp, 1.3),
    (Work::Decode, Side::Sequence, Side::PytorchGraph, 1.3),
    (Work::Decode, Side::Eager, Side::PytorchEager, 4.0),
    (Work::Prefill, Side::Eager, Side::LlamaCpp, 1.7),
    (Work::Prefill, Side::Eager, Side::PytorchGraph, 0.5),
];

/// Where two logits are this near, in standard deviations, rounding to `f16` may choose either.
const MAX_SHORTFALL: f64 = 0.1;

#[derive(Serialize)]
struct Timing {
    work: Work,
    weights: &'static str,
    side: Side,
    /// Of one prefill, or of all the steps, from the shortest up.
    seconds: Vec<f64>,
}

impl Timing {
    fn median(&self) -> f64 {
        self.seconds[self.seconds.len() / 2]
    }

    /// The median and the range, in the unit of its work.
    fn summary(&self, job: &Job) -> String {
        let all = [self.median(), self.seconds[0], self.seconds[self.seconds.len() - 1]];
        let [milliseconds, speeds] = [all.map(|it| it * 1e3), all.map(|it| job.steps as f64 / it)];
        match (self.work, milliseconds, speeds) {
            (Work::Prefill, [median, low, high], _) => format!("{median:.2} ({low:.2}–{high:.2})"),
            (Work::Decode, _, [median, high, low]) => format!("{median:.0} ({low:.0}–{high:.0})"),
        }
    }
}

/// How near a run of wgweave's is to the expected one.
#[derive(Serialize)]
pub struct Agreement {
    format: Format,
    side: Side,
    /// The least, of the logits after the prompt and after the last step.
    cosine: f64,
    /// The most that a chosen token's expected logit is below the best, in standard deviations.
    shortfall: Option<f64>,
}

impl Agreement {
    pub fn new(run: &Run, expected: &[Vec<f32>], shortfall: Option<f64>) -> Self {
        let dot = |a: &[f32], b: &[f32]| {
            a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>()
        };
        let cosines = run.logits.iter().zip(expected).map(|(found, expected)| {
            let found = &found[..expected.len()];
            dot(found, expected) / (dot(found, found) * dot(expected, expected)).sqrt()
        });
        let cosine = cosines.map(|it| if it.is_nan() { 0.0 } else { it }).fold(1.0, f64::min);
        Self { format: run.format, side: run.side, cosine, shortfall }
    }

    fn holds(&self) -> bool {
        let is_greedy = self.shortfall.is_none_or(|it| it < MAX_SHORTFALL);
        self.cosine >= self.format.cosine && (is_greedy || self.format.quantisation.is_some())
    }
}

pub struct Report {
    /// The device, and then each peer.
    pub versions: Vec<String>,
    pub agreements: Vec<Agreement>,
    timings: Vec<Timing>,
}

impl Report {
    pub fn new(device: String) -> Self {
        Self { versions: vec![device], agreements: Vec::new(), timings: Vec::new() }
    }

    pub fn add(&mut self, work: Work, format: Format, side: Side, mut seconds: Vec<f64>) {
        seconds.sort_by(f64::total_cmp);
        self.timings.push(Timing { work, weights: format.name, side, seconds });
    }

    fn find(&self, work: Work, format: Format, side: Side) -> Option<&Timing> {
        self.timings.iter().find(|it| (it.work, it.weights, it.side) == (work, format.name, side))
    }

    pub fn to_json(&self, job: &Job) -> Value {
        json!({
            "version": 1, "versions": self.versions, "width": job.config.width,
            "layers": job.config.layers, "prompt": job.prompt.len(), "steps": job.steps,
            "timings": self.timings, "agreements": self.agreements,
        })
    }

    /// Prints the tables, and gives the faults.
    pub fn print(&self, job: &Job, has_targets: bool) -> Vec<String> {
        println!("{}", self.versions.join("\n"));
        self.print_timings(job);
        [self.print_ratios(job, has_targets), self.print_agreements()].concat()
    }

    fn print_timings(&self, job: &Job) {
        println!(
            "\n| weights | side | prefill of {} tokens, ms | then decoding, tokens/s |",
            job.prompt.len()
        );
        println!("|---|---|---|---|");
        for &format in job.formats {
            let is_row = |it: &&Timing| (it.work, it.weights) == (Work::Decode, format.name);
            for timing in self.timings.iter().filter(is_row) {
                let prefill =
                    self.find(Work::Prefill, format, timing.side).map(|it| it.summary(job));
                let (side, prefill) = (timing.side.name(), prefill.unwrap_or_default());
                println!("| {} | {side} | {prefill} | {} |", format.name, timing.summary(job));
            }
        }
    }

    fn print_ratios(&self, job: &Job, has_targets: bool) -> Vec<String> {
        let (mut rows, mut faults) = (String::new(), Vec::new());
        for &format in job.formats {
            for &(work, side, peer, target) in if job.is_gpu { GPU_TARGETS } else { CPU_TARGETS } {
                let [ours, theirs] = [side, peer].map(|it| self.find(work, format, it));
                let Some((ours, theirs)) = ours.zip(theirs) else { continue };
                let work = if work == Work::Prefill { "prefill" } else { "decoding" };
                let (speed, side, peer) =
                    (theirs.median() / ours.median(), side.name(), peer.name());
                let target = (has_targets && format == FORMATS[0]).then_some(target);
                let shown = target.map(|it| format!("{it}×")).unwrap_or_default();
                rows += &format!(
                    "| {work} | {} | {side} | {peer} | {speed:.2}× | {shown} |\n",
                    format.name
                );
                if target.is_some_and(|target| speed < target) {
                    faults.push(format!("{work} is under {shown} the speed of {peer}"));
                }
            }
        }
        if !rows.is_empty() {
            print!(
                "\n| work | weights | side | peer | speed | target |\n|---|---|---|---|---|---|\n{rows}"
            );
        }
        faults
    }

    fn print_agreements(&self) -> Vec<String> {
        println!(
            "\n| weights | side | cosine of logits | worst token's shortfall, σ |\n|---|---|---|---|"
        );
        let mut faults = Vec::new();
        for it in &self.agreements {
            let (weights, side) = (it.format.name, it.side.name());
            let shortfall = it.shortfall.map(|it| format!("{it:.3}")).unwrap_or_default();
            println!("| {weights} | {side} | {:.6} | {shortfall} |", it.cosine);
            if !it.holds() {
                faults.push(format!("{side}, with weights of {weights}, gives other logits"));
            }
        }
        faults
    }
}
