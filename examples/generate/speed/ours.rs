//! wgweave's side.

use std::time::{Duration, Instant};

use serde::Serialize;
use wgweave::prelude::*;
use wgweave_generate::{Decoder, Sampling, Seeded};

use crate::report::{Agreement, Report, Side, Work};
use crate::{Format, Job, Outcome};

/// A GPU raises its clock only after some work.
const WARM_UP: Duration = Duration::from_millis(200);

type Step = fn(&mut Decoder<f16>) -> wgweave_generate::Result<Option<u32>>;

const STEPS: [(Side, Step); 2] =
    [(Side::Sequence, Decoder::step), (Side::Eager, Decoder::step_eagerly)];

/// What one way of decoding gave.
#[derive(Serialize)]
pub struct Run {
    pub format: Format,
    pub side: Side,
    /// The token after the prompt, and that of each step.
    pub tokens: Vec<u32>,
    /// Those of the first and of the last of them.
    #[serde(skip)]
    pub logits: [Vec<f32>; 2],
}

pub struct Ours {
    device: Device,
    format: Format,
    decoder: Decoder<f16>,
}

fn number(token: Option<u32>) -> Outcome<u32> {
    Ok(token.ok_or("the logits are not numbers")?)
}

impl Ours {
    /// Makes the weights, and compiles every kernel.
    pub fn prepare(device: &Device, job: &Job, format: Format) -> Outcome<Self> {
        let (weights, greedy) = (&Seeded(job.config), Sampling::default());
        let mut decoder =
            Decoder::new(device, job.config, weights, job.context(), format.quantisation, greedy)?;
        decoder.prefill(&job.prompt)?;
        decoder.record()?;
        Ok(Self { device: device.clone(), format, decoder })
    }

    pub fn measure(&mut self, job: &Job, report: &mut Report) -> Outcome<Vec<Run>> {
        let (decoder, start) = (&mut self.decoder, Instant::now());
        while job.is_gpu && start.elapsed() < WARM_UP {
            decoder.prefill(&job.prompt)?;
        }
        let mut samples = Vec::new();
        for _ in 0..3 * job.samples {
            let start = Instant::now();
            decoder.prefill(&job.prompt)?;
            samples.push(start.elapsed().as_secs_f64());
        }
        report.add(Work::Prefill, self.format, Side::Eager, samples);

        let mut runs = Vec::new();
        for (side, step) in STEPS {
            let (mut samples, mut tokens, mut first) = (Vec::new(), Vec::new(), Vec::new());
            for _ in 0..=job.samples {
                tokens = vec![number(decoder.prefill(&job.prompt)?)?];
                if first.is_empty() {
                    first = decoder.logits()?;
                }
                let start = Instant::now();
                for _ in 0..job.steps {
                    tokens.push(number(step(decoder)?)?);
                }
                samples.push(start.elapsed().as_secs_f64());
            }
            // The first sample is a warm-up.
            report.add(Work::Decode, self.format, side, samples.split_off(1));
            runs.push(Run {
                format: self.format,
                side,
                tokens,
                logits: [first, decoder.logits()?],
            });
        }
        Ok(runs)
    }

    pub fn profile(&mut self, job: &Job) -> Outcome {
        let (name, steps, profiler) =
            (self.format.name, job.steps.min(10), self.device.profiler()?);
        self.decoder.prefill(&job.prompt)?;
        println!("One prefill, with weights of {name}\n{}", profiler.finish()?);
        let profiler = self.device.profiler()?;
        (0..steps).try_for_each(|_| self.decoder.step().map(drop))?;
        println!("{steps} steps of the sequence, with weights of {name}\n{}", profiler.finish()?);
        Ok(())
    }
}

/// For want of PyTorch. The last logits can be compared only where the same tokens led to them.
pub fn compare_with_first(runs: &[Run]) -> Vec<Agreement> {
    let compare = |run: &Run| {
        let known = if run.tokens == runs[0].tokens { 2 } else { 1 };
        Agreement::new(run, &runs[0].logits[..known], None)
    };
    runs[1..].iter().map(compare).collect()
}
