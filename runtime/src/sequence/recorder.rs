//! Names what goes into a sequence and what comes out.

use std::marker::PhantomData;
use std::sync::Arc;

use super::inputs::{Input, InputKind};
use super::{Footprint, Positions, Sequence, SequenceError, Step, capture};
use crate::command::Region;
use crate::command::observe::{self, Change};
use crate::error::run_callback;
use crate::{BindingKind, Device, Result, Tensor};

/// Names the inputs and outputs of the [`Sequence`] that [`Device::record`] is recording.
pub struct Recorder {
    device: Device,
    name: Arc<str>,
    inputs: Vec<Input>,
    input_positions: Positions,
    output_positions: Positions,
    /// The steps are kept by the recording thread.
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Device {
    /// Records what `steps` does with this device, on this thread, as a [`Sequence`]. Nothing of it
    /// runs yet, but every launch is checked and compiled.
    ///
    /// Launches, writes and copies become steps, also those of other functions that it calls. A
    /// tensor that it makes belongs to the sequence, and is made afresh by each evaluation, so make
    /// constants before. It cannot read or wait. If it panics, the error is
    /// [`Error::Panicked`](crate::Error::Panicked).
    ///
    /// Plain Rust runs only once, here. So to swap two buffers in each evaluation, call
    /// [`Tensor::swap_with`] and not `std::mem::swap`.
    pub fn record(
        &self,
        name: &str,
        steps: impl FnOnce(&mut Recorder) -> Result<()>,
    ) -> Result<Sequence> {
        let mut recorder = Recorder {
            device: self.clone(),
            name: name.into(),
            inputs: Vec::new(),
            input_positions: Positions::default(),
            output_positions: Positions::default(),
            stays_on_its_thread: PhantomData,
        };
        let steps = capture::during(self, name, || run_callback(|| steps(&mut recorder))?)?;
        tracing::debug!(sequence = name, steps = steps.len(), "recorded a sequence");
        let Recorder { device, name, inputs, input_positions, output_positions, .. } = recorder;
        let footprint = Footprint::of(&steps);
        Ok(Sequence {
            device,
            name,
            inputs,
            input_positions,
            output_positions: output_positions.into(),
            steps,
            footprint,
            replaying: Default::default(),
        })
    }
}

impl Recorder {
    /// At this point, each evaluation fills `tensor` with the slice or tensor that it is given as
    /// `name`. A tensor is read as it was when the evaluation began.
    pub fn upload<T>(&mut self, name: &str, tensor: &mut Tensor<T>) -> Result<()> {
        let region = self.own(name, tensor, self.input_positions.contains_key(name))?;
        let (element, len) = (region.element.clone(), region.len);
        observe::change(Change::Upload(&region), || {
            capture::with_steps(|steps| {
                let kind = InputKind::Upload { element: element.clone(), len, step: steps.len() };
                steps.push(Step::Upload(region.clone(), self.add_input(name, kind)));
            });
            Ok(())
        })
    }

    /// At this point, each evaluation copies `tensor` to its [`Outputs`](crate::Outputs), as `name`.
    pub fn download<T>(&mut self, name: &str, tensor: &Tensor<T>) -> Result<()> {
        let region = self.own(name, tensor, self.output_positions.contains_key(name))?;
        capture::with_steps(|steps| steps.push(Step::Download(region, name.into())));
        self.output_positions.insert(name.to_owned(), self.output_positions.len());
        Ok(())
    }

    /// Lets an evaluation give a new value for this parameter of the launch just recorded.
    /// Several launches can expose one name, and then all get the value.
    pub fn expose(&mut self, parameter: &str) -> Result<()> {
        self.expose_as(parameter, parameter)
    }

    /// As [`expose`](Self::expose), under another name.
    pub fn expose_as(&mut self, parameter: &str, name: &str) -> Result<()> {
        let exposed =
            capture::with_steps(|steps| self.expose_in(steps.last_mut(), parameter, name));
        exposed.unwrap_or(Ok(())).map_err(|fault| fault.of(&self.name))
    }

    fn expose_in(
        &mut self,
        step: Option<&mut Step>,
        parameter: &str,
        name: &str,
    ) -> Result<(), SequenceError> {
        let Some(Step::Launch(launch, exposed)) = step else {
            return Err(SequenceError::NoLaunch { name: parameter.to_owned() });
        };
        let all = launch.kernel().all_bindings().enumerate();
        let parameters = all.filter(|(_, binding)| binding.kind() == BindingKind::Parameter);
        let Some((position, binding)) = parameters.clone().find(|(_, it)| it.name() == parameter)
        else {
            let known: Vec<_> = parameters.map(|(_, it)| it.name().to_owned()).collect();
            let kernel = launch.kernel().name().to_owned();
            return Err(SequenceError::UnknownParameter {
                kernel,
                name: parameter.to_owned(),
                known,
            });
        };
        let input = match self.input_positions.get(name).map(|&at| (at, &mut self.inputs[at])) {
            Some((input, Input { kind: InputKind::Parameter(known), .. }))
                if known[0].has_type_of(binding) =>
            {
                if known.iter().all(|it| it.wgsl_type() != binding.wgsl_type()) {
                    known.push(binding.clone());
                }
                input
            }
            Some(_) => return Err(SequenceError::NameTaken { name: name.to_owned() }),
            None => self.add_input(name, InputKind::Parameter(vec![binding.clone()])),
        };
        exposed.push((position, input));
        Ok(())
    }

    fn add_input(&mut self, name: &str, kind: InputKind) -> usize {
        self.input_positions.insert(name.to_owned(), self.inputs.len());
        self.inputs.push(Input { name: name.to_owned(), kind });
        self.inputs.len() - 1
    }

    fn own<T>(&self, name: &str, tensor: &Tensor<T>, is_taken: bool) -> Result<Region> {
        let name = name.to_owned();
        match tensor.device() == &self.device {
            false => Err(SequenceError::OtherDevice { name }.of(&self.name)),
            true if is_taken => Err(SequenceError::NameTaken { name }.of(&self.name)),
            true => Ok(tensor.region.clone()),
        }
    }
}
