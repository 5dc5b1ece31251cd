//! Records a launch: which of its outputs get a gradient, and what its backward kernel will need.

use std::sync::Arc;

use wgweave_dsl::__private::ir::gradient::{Request, Role, has_floats};
use wgweave_dsl::__private::{Backward, Placement};

use super::entry::{Entry, Source, TapedLaunch};
use super::history::History;
use super::log;
use super::memory::Owned;
use super::template::{Template, grid_of};
use super::tracker::Location;
use crate::command::{Bound, Launch, capture};
use crate::{Binding, BindingKind, Error, Result};

type Run<'r> = &'r mut dyn FnMut(&Launch<'_>) -> Result<()>;

/// A launch's backward kernel, and the outputs that it leaves out because they have no gradient.
struct Derived {
    backward: Option<(Arc<Backward>, Option<Owned>)>,
    refused: Vec<(usize, Error)>,
}

/// The tensor of the binding at this position.
fn bound<'l, 'a>(launch: &'l Launch<'a>, binding: usize) -> Option<&'l Bound<'a>> {
    let name = launch.kernel.bindings()[binding].name();
    launch.buffers.iter().find(|buffer| buffer.name == name)
}

/// The words of a parameter, or of a tensor's shape.
fn words_of(binding: &Binding) -> std::ops::Range<usize> {
    match binding.placement() {
        Placement::Parameter(words) => words.clone(),
        Placement::Buffer(buffer) => buffer.shape.clone().unwrap_or_default(),
        _ => 0..0,
    }
}

fn derive(launch: &Launch<'_>, inputs: &[usize]) -> Derived {
    let is_output = |&at: &usize| {
        bound(launch, at).is_some_and(|it| it.writable && has_floats(&it.region.element))
    };
    let outputs = Vec::from_iter((0..launch.kernel.bindings().len()).filter(is_output));
    let without = |ignored: Vec<usize>| {
        launch.kernel.backward_for(&Request { inputs: inputs.to_vec(), ignored })
    };
    let mut refused = Vec::new();
    let backward = without(Vec::new()).or_else(|_| {
        for &output in &outputs {
            let others = outputs.iter().copied().filter(|&other| other != output).collect();
            refused.extend(without(others).err().map(|error| (output, error.into())));
        }
        without(refused.iter().map(|(output, _)| *output).collect())
    });
    let with_log = backward.map_err(Error::from).and_then(|backward| {
        let log = backward.logging.as_ref().map(|kernel| log::for_launch(launch, kernel));
        Ok((backward, log.transpose()?))
    });
    match with_log {
        Ok(backward) => Derived { backward: Some(backward), refused },
        Err(error) => Derived {
            backward: None,
            refused: outputs.into_iter().map(|it| (it, error.clone())).collect(),
        },
    }
}

impl History {
    /// Runs a launch that has no entry of its own, and gives its step if a sequence has taken it.
    pub fn run_launch(&mut self, launch: &Launch<'_>, run: Run<'_>) -> Result<Option<usize>> {
        let mut run = || run(launch).map(|()| capture::next_step(launch.device).checked_sub(1));
        match &mut self.script {
            Some(script) => script.launch(launch, run),
            None => run(),
        }
    }

    pub fn launch(&mut self, launch: &Launch<'_>, run: Run<'_>) -> Result<()> {
        if self.script.as_mut().is_some_and(|script| script.cut()) {
            self.start_segment();
        }
        let bindings = launch.kernel.bindings();
        let were_active = Vec::from_iter((0..bindings.len()).map(|at| match bound(launch, at) {
            Some(buffer) => self.is_active(buffer.region),
            None => self.watches(launch, &bindings[at]),
        }));
        let reads =
            |at: usize| were_active[at] && bound(launch, at).is_none_or(|it| !it.overwritten);
        let has_gradient =
            |at: usize| bound(launch, at).is_none_or(|it| has_floats(&it.region.element));
        let inputs =
            Vec::from_iter((0..bindings.len()).filter(|&at| reads(at) && has_gradient(at)));
        let Derived { backward, refused } = match inputs.is_empty() {
            true => Derived { backward: None, refused: Vec::new() },
            false => derive(launch, &inputs),
        };
        let mut taped = backward
            .as_ref()
            .map(|(backward, log)| self.prepare(launch, backward, &inputs, log.as_ref()));

        let ran = match &backward {
            Some((backward, Some(log))) if let Some(logging) = &backward.logging => {
                let (mut template, buffers) = (Template::of(launch), launch.buffers.iter());
                template.kernel = logging.clone();
                let regions =
                    buffers.clone().map(|it| it.region).chain([&log.region]).chain(grid_of(launch));
                let regions = Vec::from_iter(regions.cloned());
                let mut logged = template.with(&regions);
                logged
                    .buffers
                    .iter_mut()
                    .zip(buffers)
                    .for_each(|(it, own)| it.overwritten = own.overwritten);
                self.run_launch(&logged, run)
            }
            _ => self.run_launch(launch, run),
        };
        let written = (0..bindings.len())
            .filter_map(|at| Some((at, bound(launch, at).filter(|it| it.writable)?)));
        let step =
            ran.inspect_err(|_| written.clone().for_each(|(_, it)| self.wrote(it.region, None)))?;

        let (reads_active, mut later) = ((0..bindings.len()).any(reads), Vec::new());
        for (at, &Bound { region, overwritten, .. }) in written {
            let refusal = refused.iter().find(|(output, _)| *output == at);
            let is_bits = reads_active && !has_gradient(at);
            let is_active = is_bits
                || refusal.is_some()
                || backward.as_ref().is_some_and(|it| it.0.outputs.contains(&at));
            if (is_active || were_active[at]) && !reads(at) {
                self.push(Entry::Cut {
                    location: Location::of(region),
                    was_active: were_active[at],
                });
            }
            later.extend(
                refusal.map(|(_, error)| Entry::Refused(Location::of(region), error.clone())),
            );
            later.extend(is_bits.then(|| Entry::Bits(Location::of(region))));
            self.wrote(region, (is_active || overwritten).then_some(is_active));
        }
        taped.iter_mut().for_each(|it| it.template.step = step);
        let taped = taped.filter(|it| !it.outputs.is_empty()).map(Entry::Launch);
        taped.into_iter().chain(later).for_each(|entry| self.push(entry));
        Ok(())
    }

    fn watches(&mut self, launch: &Launch<'_>, binding: &Binding) -> bool {
        let is_watched = binding.kind() == BindingKind::Parameter
            && self.watched_parameters.iter().any(|name| name == binding.name())
            && has_floats(binding.ty());
        if is_watched {
            self.parameters
                .insert((binding.name().to_owned(), binding.ty().clone()), launch.device.clone());
        }
        is_watched
    }

    /// It comes before the launch, so that what that overwrites is copied.
    fn prepare(
        &mut self,
        launch: &Launch<'_>,
        backward: &Backward,
        inputs: &[usize],
        log: Option<&Owned>,
    ) -> TapedLaunch {
        let (bindings, mut template, mut sources) =
            (launch.kernel.bindings(), Template::of(launch), Vec::new());
        template.kernel = backward.kernel.clone();
        template.words.clear();
        for (binding, &role) in backward.kernel.bindings().iter().zip(&backward.roles) {
            let (Role::Value(at) | Role::Size(at) | Role::Gradient(at)) = role else {
                sources.extend(log.map(|log| Source::Fixed(log.region.clone())));
                continue;
            };
            template.words.extend_from_slice(
                &launch.words[words_of(&bindings[at])][..words_of(binding).len()],
            );
            sources.extend(match (role, bound(launch, at).map(|it| it.region)) {
                (Role::Gradient(_), Some(region)) => {
                    Some(Source::Gradient(Location::of(region), inputs.contains(&at)))
                }
                (Role::Gradient(_), None) => Some(Source::Parameter((
                    bindings[at].name().to_owned(),
                    bindings[at].ty().clone(),
                ))),
                (Role::Value(_), region) => region.map(|it| Source::Saved(self.save(it))),
                (_, region) => region.cloned().map(Source::Fixed),
            });
        }
        sources.extend(grid_of(launch).map(|grid| Source::Saved(self.save(grid))));
        let outputs =
            backward.outputs.iter().filter_map(|&at| Some(Location::of(bound(launch, at)?.region)));
        TapedLaunch { template, sources, outputs: outputs.collect() }
    }
}
