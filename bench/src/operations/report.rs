//! The table, the targets, and the same as JSON.

use serde_json::{Value, json};

const VERSION: u32 = 1;

/// wgweave's speed must be at least this multiple of the other's. Against the peer, "no slower"
/// allows 2%, which is how far two runs of one kernel differ.
const TARGETS: [(&str, &str, f64); 30] = [
    ("add", "PyTorch", 0.9),
    ("sum", "PyTorch", 0.9),
    ("softmax", "PyTorch", 0.95),
    ("layer norm", "PyTorch", 0.95),
    ("scan", "PyTorch", 0.98),
    ("scan, odd length", "PyTorch", 0.98),
    ("sort", "PyTorch", 0.4),
    ("mse", "PyTorch", 2.0),
    ("chain", "PyTorch", 3.0),
    ("matmul f32 4096×4096×4096", "PyTorch", 0.75),
    ("matmul f16 4096×4096×4096", "PyTorch", 0.5),
    ("linear of 4 bits", "in f16", 2.5),
    ("tiny launch", "CubeCL", 1.0),
    ("round trip", "CubeCL", 1.0),
    ("upload", "CubeCL", 1.0),
    ("download", "CubeCL", 1.0),
    ("clean build", "CubeCL", 1.0),
    ("demo", "CubeCL", 0.98),
    ("first result", "CubeCL", 0.98),
    ("add", "CubeCL", 0.98),
    ("sum", "CubeCL", 0.98),
    ("matmul f32 4096×4096×4096", "CubeCL", 0.98),
    ("matmul f16 4096×4096×4096", "CubeCL", 0.98),
    ("backward of saxpy", "by hand", 1.0 / 1.3),
    ("backward of stencil", "by hand", 1.0 / 1.3),
    ("backward of nbody", "by hand", 1.0 / 1.3),
    ("backward of options", "by hand", 1.0 / 1.3),
    ("gradient of options", "PyTorch", 3.0),
    ("gradient of wave", "PyTorch", 3.0),
    ("training step", "PyTorch", 0.9),
];

struct Case {
    work: String,
    way: String,
    /// In seconds, fastest first.
    samples: Vec<f64>,
}

impl Case {
    fn percentile(&self, percent: usize) -> f64 {
        self.samples[(self.samples.len() - 1) * percent / 100]
    }
}

#[derive(Default)]
pub struct Report {
    /// What the contenders said of themselves.
    notes: Vec<String>,
    cases: Vec<Case>,
    /// The work, the way, and the most bytes that it has held. wgweave's must be the least.
    memory: Vec<(String, String, u64)>,
}

impl Report {
    /// Takes a line that a contender printed. Lines for one case add up.
    pub fn add(&mut self, line: &str) -> crate::Outcome {
        let [work, way, samples @ ..] = &Vec::from_iter(line.split('\t'))[..] else {
            self.notes.push(line.to_owned());
            return Ok(());
        };
        if let Some(bytes) = samples.first().and_then(|it| it.strip_suffix(" bytes")) {
            self.memory.push((work.to_string(), way.to_string(), bytes.parse()?));
            return Ok(());
        }
        let samples = samples.iter().map(|it| it.parse()).collect::<Result<Vec<f64>, _>>()?;
        if samples.is_empty() {
            return Err(format!("`{line}` has no times").into());
        }
        let known = self.cases.iter().position(|case| case.work == *work && case.way == *way);
        let at = known.unwrap_or_else(|| {
            self.cases.push(Case {
                work: work.to_string(),
                way: way.to_string(),
                samples: Vec::new(),
            });
            self.cases.len() - 1
        });
        self.cases[at].samples.extend(samples);
        self.cases[at].samples.sort_by(f64::total_cmp);
        eprintln!("{work}, {way}: {:.2} µs", self.cases[at].percentile(50) * 1e6);
        Ok(())
    }

    /// Of wgweave with its defaults, and of the fastest way of anyone else.
    fn best(&self, work: &str, contender: &str) -> Option<&Case> {
        let is_theirs =
            |way: &str| way == contender || contender != "wgweave" && way.starts_with(contender);
        let cases = self.cases.iter().filter(|case| case.work == work && is_theirs(&case.way));
        cases.min_by(|a, b| a.percentile(50).total_cmp(&b.percentile(50)))
    }

    fn speed(&self, work: &str, other: &str) -> Option<f64> {
        Some(self.best(work, other)?.percentile(50) / self.best(work, "wgweave")?.percentile(50))
    }

    pub fn print(&self) {
        self.notes.iter().for_each(|note| println!("{note}"));
        println!(
            "\nMedian µs, and wgweave's speed as a multiple of the other's; all outputs verified."
        );
        println!(
            "{:<30}{:>12}{:>12}{:>20}{:>20}{:>20}",
            "", "wgweave", "tuned", "PyTorch", "CubeCL", "by hand"
        );
        for Case { work, .. } in self.cases.iter().filter(|case| case.way == "wgweave") {
            let time = |who| {
                self.best(work, who)
                    .map_or(String::new(), |it| format!("{:.2}", it.percentile(50) * 1e6))
            };
            let [pytorch, peer, by_hand] = ["PyTorch", "CubeCL", "by hand"].map(|who| {
                self.speed(work, who)
                    .map_or(String::new(), |it| format!("{} {it:>6.2}×", time(who)))
            });
            println!(
                "{work:<30}{:>12}{:>12}{pytorch:>20}{peer:>20}{by_hand:>20}",
                time("wgweave"),
                time("wgweave, tuned")
            );
            if self.best(work, "in f16").is_some() {
                println!("{:<30}{:>12}", "  the same in f16", time("in f16"));
            }
        }
    }

    /// False if any is missed.
    pub fn print_targets(&self) -> bool {
        println!("\nTargets");
        let verdicts = TARGETS.map(|(work, other, least)| {
            let speed = self.speed(work, other);
            let is_missed = speed.is_some_and(|speed| speed < least);
            let verdict = speed.map_or("not measured".to_owned(), |speed| {
                format!("{:<6}{speed:>6.2}", if is_missed { "MISSED" } else { "met" })
            });
            println!("  {verdict}  (at least {least:.2} of {other})  {work}");
            is_missed
        });
        let mut is_met = !verdicts.contains(&true);
        for (work, _, own) in self.memory.iter().filter(|(_, way, _)| way == "wgweave") {
            let others = self.memory.iter().filter(|it| it.0 == *work && it.1 != "wgweave");
            if let Some((_, other, least)) = others.min_by_key(|it| it.2) {
                let verdict = if own < least { "met" } else { "MISSED" };
                println!(
                    "  {verdict:<6}{:>6} MiB  (less than the {} of {other})  {work}",
                    own >> 20,
                    least >> 20
                );
                is_met &= own < least;
            }
        }
        is_met
    }

    pub fn json(&self) -> Value {
        let cases = self.cases.iter().map(|case| {
            let [low, median, high] = [10, 50, 90].map(|percent| case.percentile(percent));
            let seconds = json!({ "median": median, "p10": low, "p90": high });
            json!({ "work": case.work, "way": case.way, "samples": case.samples.len(), "seconds": seconds })
        });
        let targets = TARGETS.map(|(work, other, least)| {
            json!({ "work": work, "against": other, "least": least, "speed": self.speed(work, other) })
        });
        let memory = self
            .memory
            .iter()
            .map(|(work, way, bytes)| json!({ "work": work, "way": way, "bytes": bytes }));
        let (cases, memory) = (Vec::from_iter(cases), Vec::from_iter(memory));
        json!({ "version": VERSION, "contenders": self.notes, "cases": cases, "memory": memory, "targets": targets })
    }
}
