//! A bounded stream of commands, each with its own outcome.

use std::collections::BTreeMap;
use std::fmt;

use parking_lot::{Mutex, MutexGuard};

use crate::backend::BatchId;
use crate::command::Launch;
use crate::command::capture;
use crate::command::observe::{self, Change};
use crate::lang::KernelValue;
use crate::reports::Suspects;
use crate::{
    Arg, Args, Device, Error, Kernel, LaunchGrid, Outputs, Result, Sequence, Tensor, Ticket,
};

/// Keeps up to `depth` commands in flight on a device, and gives each a [`Ticket`].
///
/// Commands travel in batches of at most half the depth, so the host records and encodes one while
/// the GPU runs the other. Submitting blocks while the pipeline is full; async code can await
/// [`room`](Self::room) first. Commands keep program order with all other work on the device.
///
/// A mistake in a call's arguments is returned at once, and changes nothing. Any later failure,
/// such as a kernel that this device cannot compile, is reported on the command's ticket, and
/// poisons its outputs: whatever reads them fails too, until they are overwritten. Other commands
/// still run. Dropping the pipeline waits for its work.
///
/// ```
/// # use wgweave::prelude::*;
/// # #[kernel]
/// # fn double(x: &mut [u32]) {
/// #     let i = global_id().x as usize;
/// #     if i < x.len() { x[i] *= 2; }
/// # }
/// # fn main() -> wgweave::Result<()> {
/// # let device = Device::auto()?;
/// let pipeline = AsyncPipeline::new(&device, 64)?;
/// let mut x = device.tensor(&[1u32, 2, 3])?;
///
/// double::submit(&pipeline, Grid::threads(3), &mut x)?;
/// pipeline.submit(&double::kernel(), Grid::threads(3), named! { "x" => &mut x })?;
/// let result = pipeline.read(&x)?;
///
/// assert_eq!(result.wait()?, [4, 8, 12]);
/// assert_eq!(pipeline.shutdown().executed, 3);
/// # Ok(())
/// # }
/// ```
pub struct AsyncPipeline {
    device: Device,
    depth: usize,
    ledger: Mutex<Ledger>,
}

/// What an [`AsyncPipeline`] has done. Commands still in flight are `submitted`, and neither
/// `executed` nor `errors`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PipelineStats {
    /// Commands that were given a ticket.
    pub submitted: u64,
    /// Commands that have run.
    pub executed: u64,
    /// Commands that have failed.
    pub errors: u64,
    /// Batches that have carried its commands.
    pub batches: u64,
}

#[derive(Default)]
struct Ledger {
    stats: PipelineStats,
    /// How many unfinished commands each batch carries, and the suspects of those that have any.
    pending: BTreeMap<BatchId, (usize, Vec<Suspects>)>,
    /// Those, and the commands that other threads are recording.
    in_flight: usize,
    newest: BatchId,
    /// The first failure since `wait_all`.
    failure: Option<Error>,
}

impl Ledger {
    fn count(&mut self, commands: usize, outcome: Result<()>) {
        self.in_flight -= commands;
        match outcome {
            Ok(()) => self.stats.executed += commands as u64,
            Err(error) => {
                self.stats.errors += commands as u64;
                self.failure.get_or_insert(error);
            }
        }
    }

    fn oldest(&self) -> Option<BatchId> {
        self.pending.keys().next().copied()
    }
}

impl AsyncPipeline {
    /// A pipeline that keeps at most `depth` commands in flight. 64 suits most work.
    pub fn new(device: &Device, depth: usize) -> Result<Self> {
        if depth == 0 {
            return Err(Error::ZeroDepth);
        }
        Ok(Self { device: device.clone(), depth, ledger: Mutex::default() })
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Submits a launch with its arguments bound by name. A `#[kernel]` also has a typed `submit`.
    pub fn submit(&self, kernel: &Kernel, grid: impl LaunchGrid, args: Args<'_>) -> Result<Ticket> {
        self.launch(&Launch::by_name(&self.device, kernel, grid.source(), &args)?)
    }

    pub(crate) fn launch(&self, launch: &Launch<'_>) -> Result<Ticket> {
        self.accept(|| match launch.record().inspect_err(|error| launch.poison_outputs(error)) {
            Ok((batch, suspects)) => Ticket::new(&self.device, Ok(batch), suspects),
            Err(error) => Ticket::new(&self.device, Err(error), Suspects::default()),
        })
    }

    /// Submits an evaluation of a sequence, as one command. See [`Sequence::submit`].
    pub fn submit_sequence(
        &self,
        sequence: &Sequence,
        inputs: Args<'_>,
    ) -> Result<Ticket<Outputs>> {
        if *sequence.device() != self.device {
            return Err(Error::OtherDevice);
        }
        let evaluation = sequence.accept(&inputs)?;
        self.accept(|| evaluation.start())
    }

    /// Submits a [`Tensor::write`]. The values are copied before this returns.
    pub fn write<T: KernelValue>(&self, tensor: &mut Tensor<T>, values: &[T]) -> Result<Ticket> {
        self.check_device(tensor)?;
        let region = &tensor.region;
        tensor.with_bytes(values, |bytes| {
            self.accept(|| {
                let batch = observe::change(Change::Upload(region), || region.upload(bytes))
                    .inspect_err(|error| region.storage.poison(error));
                Ticket::new(&self.device, batch, Suspects::default())
            })
        })
    }

    /// Submits a [`Tensor::read`].
    pub fn read<T: KernelValue>(&self, tensor: &Tensor<T>) -> Result<Ticket<Vec<T>>> {
        self.check_device(tensor)?;
        self.accept(|| tensor.read())
    }

    /// A ticket that is done once a command can be submitted without blocking.
    pub fn room(&self) -> Ticket {
        let ledger = self.settled();
        let oldest = ledger.oldest().filter(|_| ledger.in_flight >= self.depth);
        Ticket::new(&self.device, Ok(oldest.unwrap_or_default()), Suspects::default())
    }

    /// Blocks until every command submitted so far has run or failed, and gives the first failure
    /// since the last call.
    pub fn wait_all(&self) -> Result<()> {
        self.device.check_can_block("`wait_all`", "`pipeline.wait_all_async().await`")?;
        self.drain();
        self.settled().failure.take().map_or(Ok(()), Err)
    }

    /// As [`wait_all`](Self::wait_all), without blocking.
    pub async fn wait_all_async(&self) -> Result<()> {
        let newest = self.ledger.lock().newest;
        // The ledger learns of a failure when it is settled.
        let _ = Ticket::new(&self.device, Ok(newest), Suspects::default()).await;
        self.settled().failure.take().map_or(Ok(()), Err)
    }

    /// The counts so far, without waiting.
    pub fn stats(&self) -> PipelineStats {
        self.device.backend().poll();
        self.settled().stats
    }

    /// Waits for every command, and gives the final counts. Tickets stay usable. A browser cannot
    /// wait, so await [`wait_all_async`](Self::wait_all_async) first.
    pub fn shutdown(self) -> PipelineStats {
        self.drain();
        self.stats()
    }

    fn check_device<T>(&self, tensor: &Tensor<T>) -> Result<()> {
        if *tensor.device() == self.device { Ok(()) } else { Err(Error::OtherDevice) }
    }

    /// The ledger, with every finished batch counted.
    fn settled(&self) -> MutexGuard<'_, Ledger> {
        let mut ledger = self.ledger.lock();
        while let Some(outcome) =
            ledger.oldest().and_then(|batch| self.device.backend().outcome(batch))
        {
            let (commands, doubtful) = ledger.pending.pop_first().unwrap_or_default().1;
            self.device.settle_reports();
            ledger.count(commands - doubtful.len(), outcome.clone());
            for suspects in doubtful {
                ledger.count(1, outcome.clone().and_then(|()| suspects.check()));
            }
        }
        ledger
    }

    /// Waits for a batch. The ledger learns of a failure when it is next settled.
    fn wait_for(&self, batch: BatchId) {
        let _ = self.device.backend().wait(batch);
    }

    fn drain(&self) {
        let newest = self.ledger.lock().newest;
        self.wait_for(newest);
    }

    /// Waits for room, then records one command. No lock is held while waiting or recording.
    fn accept<T>(&self, record: impl FnOnce() -> Ticket<T>) -> Result<Ticket<T>> {
        capture::forbid(&self.device, "submit to a pipeline")?;
        let mut ledger = self.settled();
        while ledger.in_flight >= self.depth {
            self.device.check_can_block(
                "a submission to a full pipeline",
                "`pipeline.room().await` before it",
            )?;
            let oldest = ledger.oldest();
            drop(ledger);
            oldest.map_or_else(crate::platform::yield_now, |batch| self.wait_for(batch));
            ledger = self.settled();
        }
        ledger.in_flight += 1;
        ledger.stats.submitted += 1;
        drop(ledger);

        let ticket = record();
        let mut ledger = self.ledger.lock();
        match ticket.batch() {
            Err(error) => ledger.count(1, Err(error)),
            Ok(batch) => {
                ledger.stats.batches += u64::from(batch > ledger.newest);
                ledger.newest = ledger.newest.max(batch);
                let (commands, doubtful) = ledger.pending.entry(batch).or_default();
                *commands += 1;
                doubtful.extend((!ticket.suspects.is_empty()).then(|| ticket.suspects.clone()));
                if *commands >= self.depth.div_ceil(2) {
                    drop(ledger);
                    self.device.backend().submit_through(batch);
                }
            }
        }
        Ok(ticket)
    }
}

impl Drop for AsyncPipeline {
    fn drop(&mut self) {
        self.drain();
    }
}

impl fmt::Debug for AsyncPipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut pipeline = f.debug_struct("AsyncPipeline");
        pipeline.field("depth", &self.depth).field("stats", &self.stats()).finish_non_exhaustive()
    }
}

impl fmt::Display for PipelineStats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { submitted, executed, errors, batches } = self;
        write!(f, "submitted {submitted}, executed {executed}, errors {errors}, batches {batches}")
    }
}

/// What `name::submit` calls, with the arguments in the kernel's order.
pub fn submit(
    pipeline: &AsyncPipeline,
    kernel: &Kernel,
    grid: impl LaunchGrid,
    args: &[Arg<'_>],
) -> Result<Ticket> {
    pipeline.launch(&Launch::in_order(pipeline.device(), kernel, grid.source(), args)?)
}
