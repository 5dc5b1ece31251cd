//! Records a thread's commands, and goes back through them.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wgweave_dsl::__private::ir::Literal;
use wgweave_dsl::__private::ir::gradient::gradient_type;

use super::entry::Entry;
use super::gradients::Gradients;
use super::history::History;
use super::memory::Owned;
use super::segment::Script;
use super::tracker::Location;
use super::twins::{Twins, zeros_for};
use crate::backend::HostBytes;
use crate::command::observe::{self, Change, Observer};
use crate::command::{Launch, Region, capture};
use crate::lang::KernelValue;
use crate::reports::Suspects;
use crate::{Device, GradientError, Result, Tensor};

/// Records launches, copies and operations, and gives the gradient of their result.
///
/// ```
/// use wgweave::prelude::*;
///
/// #[kernel]
/// fn energy(x: &[f32], total: &[Atomic<f32>]) {
///     let i = global_id().x as usize;
///     if i < x.len() {
///         total[0].fetch_add(x[i] * x[i]);
///     }
/// }
///
/// fn main() -> wgweave::Result<()> {
///     let device = Device::auto()?;
///     let (x, mut loss) = (device.tensor(&[1.0f32, 2.0, 3.0])?, device.zeros::<f32>(1)?);
///
///     let tape = Tape::new(&device);
///     tape.watch(&x);
///     tape.record(|| energy::launch(&device, Grid::threads(3), &x, &mut loss))?;
///     let gradients = tape.backward(&loss)?;
///     assert_eq!(gradients.of(&x)?.to_vec()?, [2.0, 4.0, 6.0]);
///     Ok(())
/// }
/// ```
///
/// Tensors may be overwritten, reused or dropped at any time. Until the tape is dropped, it keeps the
/// values that its backward kernels read, and no others. Use a new one for each step of a descent.
pub struct Tape {
    recorder: Recorder,
}

/// A tape, as the observer of a thread.
#[derive(Clone)]
pub(super) struct Recorder {
    pub device: Device,
    pub history: Arc<Mutex<History>>,
    /// The commands are the forward work of a rule, which stands for them all.
    pub is_within_rule: bool,
}

impl Recorder {
    /// That of this thread.
    pub fn current() -> Option<Self> {
        let observer: Arc<dyn Any + Send + Sync> = observe::replace(None).0.clone()?;
        observer.downcast_ref().cloned()
    }

    pub fn observing<R>(self, work: impl FnOnce() -> R) -> R {
        let _outer = observe::replace(Some(Arc::new(self)));
        work()
    }
}

impl Observer for Recorder {
    fn launch(
        &self,
        launch: &Launch<'_>,
        run: &mut dyn FnMut(&Launch<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut history = self.history.lock();
        history.check_sequence(&self.device);
        if self.is_within_rule {
            history.run_launch(launch, run).map(drop)
        } else {
            history.launch(launch, run)
        }
    }

    fn change(&self, change: Change<'_>, run: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let mut history = self.history.lock();
        history.check_sequence(&self.device);
        if self.is_within_rule {
            history.run_change(change, run)
        } else {
            history.change(change, run)
        }
    }
}

impl Tape {
    /// A tape for work on this device. It also follows a tensor that is copied to another.
    pub fn new(device: &Device) -> Self {
        let (device, history) = (device.clone(), Arc::default());
        Self { recorder: Recorder { device, history, is_within_rule: false } }
    }

    /// Asks for the gradient by what a tensor holds now. Call it before the work that reads it.
    pub fn watch<T>(&self, tensor: &Tensor<T>) {
        self.watch_region(&tensor.region);
    }

    pub(super) fn watch_region(&self, region: &Region) {
        self.recorder.history.lock().watch(region);
    }

    /// Asks for the gradient by the launch parameter of this name, in each kernel that is recorded
    /// from now on. All of them count as having one value.
    pub fn watch_parameter(&self, name: &str) {
        self.recorder.history.lock().watched_parameters.push(name.to_owned());
    }

    /// Runs `work`, records what it does on this thread, and gives what it gives. It can be called
    /// several times. What is computed outside it counts as a constant.
    pub fn record<R>(&self, work: impl FnOnce() -> R) -> R {
        match Recorder::current() {
            Some(outer) if Arc::ptr_eq(&outer.history, &self.recorder.history) => return work(),
            // A rule has told its tape all that happens within it.
            Some(outer) if !outer.is_within_rule => {
                outer.history.lock().fault = Some(GradientError::NestedTapes)
            }
            _ => {}
        }
        self.recorder.clone().observing(work)
    }

    /// As [`record`](Self::record), for a long simulation. The tape keeps only checkpoints, and the
    /// backward pass computes the steps between them again. So that takes one more forward pass,
    /// and memory grows with the square root of the steps.
    pub fn record_checkpointed<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Ends<'t>(&'t Mutex<History>, bool);

        impl Drop for Ends<'_> {
            fn drop(&mut self) {
                self.0.lock().script.take_if(|_| self.1);
            }
        }

        let mut history = self.recorder.history.lock();
        let ends = Ends(&self.recorder.history, history.script.is_none());
        if ends.1 {
            history.script = Some(Script::default());
            history.start_segment();
        }
        drop(history);
        self.record(work)
    }

    /// The gradients of a tensor of one float. This launches the backward kernels, and does not wait
    /// for them. It can be called again, and what it gives is a constant to every tape.
    pub fn backward<T: KernelValue>(&self, loss: &Tensor<T>) -> Result<Gradients> {
        let scalar = gradient_type(&loss.region.element)
            .scalar()
            .filter(|it| it.is_float() && loss.len() == 1);
        let scalar =
            scalar.ok_or_else(|| GradientError::NotScalar { found: format!("{loss:?}") })?;
        let (_paused, mut one) = (observe::replace(None), vec![0; scalar.bytes()]);
        Literal::from_integer(1, scalar).write_to(&mut one);
        let seed = zeros_for(&Location::of(&loss.region))?;
        seed.region.write(HostBytes::Plain(&one))?;
        self.backward_from(vec![(&loss.region, seed)])
    }

    /// As [`backward`](Self::backward), for any tensor, given its own gradient. That gives the
    /// gradients of the sum of `output * seed`.
    pub fn backward_with<T: KernelValue>(
        &self,
        output: &Tensor<T>,
        seed: &Tensor<T>,
    ) -> Result<Gradients> {
        crate::Shape::from(output.shape()).check_holds(seed.len())?;
        let _paused = observe::replace(None);
        let seed = Owned::converted(&seed.region, gradient_type(&seed.region.element))?;
        self.backward_from(vec![(&output.region, seed)])
    }

    pub(super) fn backward_from(&self, seeds: Vec<(&Region, Owned)>) -> Result<Gradients> {
        let (_paused, mut history) = (observe::replace(None), self.recorder.history.lock());
        history.check_sequence(&self.recorder.device);
        history.fault.clone().map_or(Ok(()), Err)?;
        let active =
            seeds.iter().filter(|(output, _)| history.is_active(output) || output.len == 0).count();
        // A rule may use this tape, so it must not be locked while they run.
        let (entries, parameters) = (history.entries.clone(), history.parameters.clone());
        drop(history);

        let (mut twins, mut tensors) = (Twins::default(), FxHashMap::<_, Vec<_>>::default());
        for (output, seed) in seeds {
            // A launch that fails spoils the gradients as it does its results. A sequence fails whole.
            if capture::serial(output.device()).is_none() {
                let mut suspects = Suspects::default();
                output.storage.check_valid(None, &mut suspects)?;
                seed.region.storage.written_by(&suspects, false);
            }
            twins.add(&Location::of(output), seed)?;
        }
        if active == 0 {
            return Err(GradientError::NotRecorded.into());
        }
        for entry in entries.iter().rev() {
            let gradient = entry.reverse(&mut twins)?;
            if let Entry::Watch { location, .. } = &**entry {
                tensors
                    .entry(location.tracker.id())
                    .or_default()
                    .push((location.clone(), gradient));
            }
        }
        parameters
            .iter()
            .try_for_each(|(key, device)| twins.of_parameter(device, key).map(drop))?;
        Ok(Gradients { tensors, parameters: twins.parameters })
    }
}

impl fmt::Debug for Tape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tape").field("device", &self.recorder.device).finish_non_exhaustive()
    }
}
