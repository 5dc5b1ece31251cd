//! Commands that are recorded once, and evaluated many times.
//!
//! - `recorder`: recording.
//! - `inputs`, `outputs`: what an evaluation takes and gives.
//! - `replay`: an evaluation's steps.
//! - `footprint`: the memory that it uses.

mod footprint;
mod inputs;
mod outputs;
mod recorder;
mod replay;

use std::fmt;
use std::sync::Arc;

use footprint::Footprint;
use inputs::{Input, InputKind, Value};
pub use outputs::Outputs;
use parking_lot::Mutex;
pub use recorder::Recorder;
use replay::Replayed;
use rustc_hash::FxHashMap;

use crate::command::{Step, capture};
use crate::{Args, Device, Result, SequenceError, Ticket};

/// From this many steps on, recording them takes longer than a second submission.
const LONG: usize = 64;

/// On an idle GPU, the first batch has this many launches, so that the GPU starts early. Each later
/// one has three times as many, and is recorded while the one before runs.
const FIRST_BATCH: usize = 16;
const LONGEST_BATCH: usize = 128;

/// Where each name is in a list.
type Positions = FxHashMap<String, usize>;

/// Uploads, launches and downloads that [`Device::record`] has recorded, to evaluate many times.
///
/// An evaluation does what the recorded code would do if it ran at that point, on the same tensors,
/// which the sequence keeps alive. Evaluations from several threads take turns.
///
/// ```
/// # use wgweave::prelude::*;
/// # #[kernel]
/// # fn scale(gain: f32, x: &mut [f32]) {
/// #     let i = global_id().x as usize;
/// #     if i < x.len() { x[i] *= gain; }
/// # }
/// # fn main() -> wgweave::Result<()> {
/// # let device = Device::auto()?;
/// let amplify = device.record("amplify", |steps| {
///     let mut x = device.zeros::<f32>(3)?;
///     steps.upload("input", &mut x)?;
///     scale::launch(&device, Grid::threads(3), 2.0, &mut x)?;
///     steps.expose("gain")?;
///     steps.download("result", &x)
/// })?;
///
/// let outputs = amplify.evaluate(named! { "input" => &[1.0f32, 2.0, 3.0], "gain" => 10.0f32 })?;
/// assert_eq!(outputs.get::<f32>("result")?, [10.0, 20.0, 30.0]);
/// # Ok(())
/// # }
/// ```
pub struct Sequence {
    device: Device,
    name: Arc<str>,
    inputs: Vec<Input>,
    input_positions: Positions,
    output_positions: Arc<Positions>,
    steps: Vec<Step>,
    footprint: Footprint,
    replaying: Mutex<()>,
}

/// A sequence with inputs that fit it.
pub(crate) struct Evaluation<'a> {
    sequence: &'a Sequence,
    inputs: Vec<Option<Value<'a>>>,
    replayed: Replayed,
}

impl Sequence {
    /// The name that it was recorded with.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Runs it and waits. `inputs` has a slice or a tensor for every upload, and values for any of
    /// the exposed parameters, which hold for this evaluation alone.
    pub fn evaluate(&self, inputs: Args<'_>) -> Result<Outputs> {
        self.device.check_can_block("`evaluate`", "`sequence.submit(inputs)?.await`")?;
        self.submit(inputs)?.wait()
    }

    /// Starts it, and gives a ticket to wait for or await. The inputs are copied before this
    /// returns, and it can be submitted again at once.
    ///
    /// A mistake in the inputs is returned here, and changes nothing. Any later failure is on the
    /// ticket, and poisons what the failed step should have written.
    pub fn submit(&self, inputs: Args<'_>) -> Result<Ticket<Outputs>> {
        Ok(self.accept(&inputs)?.start())
    }

    /// Starts several sequences of one device so that they overlap on the GPU, and gives a ticket
    /// for each. The results are those of submitting them in this order.
    ///
    /// Their steps are taken in turns, into one pass. If one writes memory that another uses, they
    /// run one after the other.
    pub fn submit_together<'s, 'a>(
        evaluations: impl IntoIterator<Item = (&'s Sequence, Args<'a>)>,
    ) -> Result<Vec<Ticket<Outputs>>> {
        let given: Vec<_> = evaluations.into_iter().collect();
        let Some(&(first, _)) = given.first() else { return Ok(Vec::new()) };
        let accepted =
            given.iter().map(|(sequence, inputs)| match sequence.device == first.device {
                true => sequence.accept(inputs),
                false => {
                    Err(SequenceError::OtherDevice { name: sequence.name().to_owned() }
                        .of(&first.name))
                }
            });
        let mut evaluations = accepted.collect::<Result<Vec<_>>>()?;

        // Every caller locks in one order, so that no two wait for each other.
        let mut locks: Vec<_> = given.iter().map(|(sequence, _)| &sequence.replaying).collect();
        locks.sort_by_key(|&lock| std::ptr::from_ref(lock));
        locks.dedup_by_key(|lock| std::ptr::from_ref(*lock));
        let _alone: Vec<_> = locks.into_iter().map(Mutex::lock).collect();

        let backend = first.device.backend();
        backend.flush()?;
        let hold = backend.hold_batch();
        if are_independent(&evaluations) {
            evaluations.iter_mut().for_each(Evaluation::snapshot_inputs);
            let (mut unfinished, mut step) = (Vec::from_iter(&mut evaluations), 0);
            while !unfinished.is_empty() {
                unfinished.iter_mut().for_each(|it| it.replay(step..step + 1));
                step += 1;
                unfinished.retain(|it| step < it.sequence.steps.len());
            }
        } else {
            for evaluation in &mut evaluations {
                evaluation.snapshot_inputs();
                evaluation.replay(0..evaluation.sequence.steps.len());
            }
        }
        drop(hold);
        backend.submit_through(backend.newest_batch());
        Ok(evaluations.into_iter().map(Evaluation::ticket).collect())
    }

    pub(crate) fn accept<'a>(&'a self, inputs: &'a Args<'_>) -> Result<Evaluation<'a>> {
        capture::forbid(&self.device, "evaluate another sequence")?;
        Ok(Evaluation {
            sequence: self,
            inputs: self.check(inputs)?,
            replayed: Replayed::default(),
        })
    }
}

impl Evaluation<'_> {
    pub fn start(mut self) -> Ticket<Outputs> {
        let sequence = self.sequence;
        let _span = (
            tracing::debug_span!("evaluate", sequence = sequence.name()).entered(),
            sequence.device.backend().host_span(&sequence.name),
        );
        let _alone = sequence.replaying.lock();
        let (backend, len) = (sequence.device.backend(), sequence.steps.len());
        self.snapshot_inputs();
        if len < LONG || !backend.is_idle() {
            self.replay(0..len);
            return self.ticket();
        }
        // The batches end at the same steps in each evaluation, so their passes are encoded ahead.
        let (_hold, mut launches, mut room) = (backend.hold_batch(), 0, FIRST_BATCH);
        for (position, step) in sequence.steps.iter().enumerate() {
            self.replay(position..position + 1);
            launches += usize::from(matches!(step, Step::Launch(..)));
            if launches == room && len - position > FIRST_BATCH {
                backend.submit_through(self.replayed.batch);
                (launches, room) = (0, (3 * room).min(LONGEST_BATCH));
            }
        }
        backend.submit_through(self.replayed.batch);
        self.ticket()
    }

    fn replay(&mut self, steps: std::ops::Range<usize>) {
        for step in self.sequence.steps.get(steps).unwrap_or_default() {
            step.replay(&self.inputs, &mut self.replayed);
        }
    }

    /// Copies each input that a step overwrites before it is uploaded, such as an earlier result.
    fn snapshot_inputs(&mut self) {
        let Sequence { inputs, footprint, .. } = self.sequence;
        for (position, (input, value)) in inputs.iter().zip(&self.inputs).enumerate() {
            if let (&InputKind::Upload { step, .. }, Some(Value::Tensor(given))) =
                (&input.kind, value)
                && footprint.writes_before(step, given)
            {
                self.replayed
                    .snapshots
                    .insert(position, given.snapshot(&mut self.replayed.suspects));
            }
        }
    }

    /// The address of each storage, and whether it is written.
    fn uses(&self) -> impl Iterator<Item = (usize, bool)> {
        let given = self.inputs.iter().filter_map(|input| match input {
            Some(Value::Tensor(given)) => Some((given.address(), false)),
            _ => None,
        });
        self.sequence.footprint.uses().chain(given)
    }

    fn ticket(self) -> Ticket<Outputs> {
        let (Sequence { device, name, output_positions, .. }, replayed) =
            (self.sequence, self.replayed);
        let outputs = Outputs {
            sequence: Arc::clone(name),
            downloads: replayed.downloads.into(),
            positions: Arc::clone(output_positions),
        };
        let batch = replayed.failure.map_or(Ok(replayed.batch), Err);
        Ticket::with_value(device, batch, replayed.suspects, move |ran| {
            ran.map(|()| outputs.clone())
        })
    }
}

/// Whether none writes memory that another uses.
fn are_independent(evaluations: &[Evaluation<'_>]) -> bool {
    let uses = || {
        (evaluations.iter().zip(0..))
            .flat_map(|(it, number)| it.uses().map(move |used| (used, number)))
    };
    let writers: FxHashMap<usize, usize> = uses()
        .filter_map(|((address, writes), number)| writes.then_some((address, number)))
        .collect();
    uses()
        .all(|((address, _), number)| writers.get(&address).is_none_or(|&writer| writer == number))
}

impl fmt::Debug for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inputs: Vec<_> = self.inputs.iter().map(|input| &input.name).collect();
        let mut sequence = f.debug_struct("Sequence");
        sequence
            .field("name", &self.name)
            .field("inputs", &inputs)
            .field("steps", &self.steps.len());
        sequence.finish_non_exhaustive()
    }
}
