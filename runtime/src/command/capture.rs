//! Diverts one thread's commands into the sequence that it is recording. Because of this, code that
//! knows nothing of sequences can be recorded.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use wgweave_dsl::__private::Type;

use super::Region;
use super::Step;
use super::scratch::{Lease, Scratch};
use crate::{Device, Error, Result, SequenceError};

struct Capture {
    device: Device,
    name: String,
    serial: u64,
    steps: Vec<Step>,
    scratch: Scratch,
}

thread_local! {
    static OPEN: RefCell<Option<Capture>> = const { RefCell::new(None) };
}

/// Calls `act` if this thread is recording, on `device` if one is given.
fn with_open<T>(device: Option<&Device>, act: impl FnOnce(&mut Capture) -> T) -> Option<T> {
    let is_meant = |open: &&mut Capture| device.is_none_or(|device| open.device == *device);
    // A thread that is ending has no capture.
    OPEN.try_with(|open| open.borrow_mut().as_mut().filter(is_meant).map(act)).ok().flatten()
}

fn refusal(open: &mut Capture, what: &'static str) -> Error {
    SequenceError::NotRecordable { what }.of(&open.name)
}

/// The steps that `record` gives. It must not panic.
pub(crate) fn during(
    device: &Device,
    name: &str,
    record: impl FnOnce() -> Result<()>,
) -> Result<Vec<Step>> {
    with_open(None, |open| refusal(open, "record another sequence")).map_or(Ok(()), Err)?;
    static OPENED: AtomicU64 = AtomicU64::new(0);
    let (steps, scratch, serial) = (Vec::new(), Scratch::new(), OPENED.fetch_add(1, Relaxed));
    OPEN.set(Some(Capture {
        device: device.clone(),
        name: name.to_owned(),
        serial,
        steps,
        scratch,
    }));
    let recorded = record();
    let steps = OPEN.take().map(|open| open.steps).unwrap_or_default();
    recorded.map(|()| steps)
}

pub(crate) fn with_steps<T>(act: impl FnOnce(&mut Vec<Step>) -> T) -> Option<T> {
    with_open(None, |open| act(&mut open.steps))
}

/// Tells this thread's recording on `device` from every other, if there is one.
pub(crate) fn serial(device: &Device) -> Option<u64> {
    with_open(Some(device), |open| open.serial)
}

/// The position that the next step will have.
pub(crate) fn next_step(device: &Device) -> usize {
    with_open(Some(device), |open| open.steps.len()).unwrap_or(0)
}

/// Whether one of these steps has an exposed parameter.
pub(crate) fn has_exposed(positions: Range<usize>) -> bool {
    let exposes = |step: &Step| matches!(step, Step::Launch(_, exposed) if !exposed.is_empty());
    with_steps(|steps| steps.get(positions).is_some_and(|it| it.iter().any(exposes)))
        .unwrap_or(false)
}

/// Gives the last launch the values of the parameters that an earlier one exposes, by their names.
pub(crate) fn share_exposed(earlier: usize) {
    with_steps(|steps| {
        let Some((Step::Launch(launch, own), before)) = steps.split_last_mut() else { return };
        let Some(Step::Launch(source, exposed)) = before.get(earlier) else { return };
        own.extend(exposed.iter().filter_map(|&(binding, input)| {
            let name = source.kernel().all_bindings().nth(binding)?.name();
            Some((launch.kernel().binding_named(name)?.0, input))
        }));
    });
}

/// Whether the command was recorded as a step, and so must not run now.
pub(crate) fn take(device: &Device, step: impl FnOnce() -> Result<Step>) -> Result<bool> {
    if with_open(Some(device), |_| ()).is_none() {
        return Ok(false);
    }
    let step = step()?;
    Ok(with_steps(|steps| steps.push(step)).is_some())
}

/// Refuses what cannot be a step.
pub(crate) fn forbid(device: &Device, what: &'static str) -> Result<()> {
    with_open(Some(device), |open| refusal(open, what)).map_or(Ok(()), Err)
}

/// What is made while recording starts as zeros in each evaluation, and has no value before.
pub(crate) fn created(region: &Region) {
    with_open(Some(region.device()), |open| {
        region.storage.poison(&SequenceError::NotEvaluated.of(&open.name));
        open.steps.push(Step::Zero(region.clone()));
    });
}

/// New memory. A recording uses again what it has dropped, and `step` prepares it in each evaluation.
pub(crate) fn leased(
    device: &Device,
    element: Type,
    len: usize,
    step: fn(Region) -> Step,
) -> Result<(Region, Option<Lease>)> {
    let dropped = with_open(Some(device), |open| open.scratch.reuse(&open.steps, &element, len));
    let region = dropped.flatten().map_or_else(|| Region::zeros(device, element, len), Ok)?;
    let lease = with_open(Some(device), |open| {
        region.storage.poison(&SequenceError::NotEvaluated.of(&open.name));
        open.steps.push(step(region.clone()));
        open.scratch.lease(&region, open.steps.len() - 1)
    });
    Ok((region, lease))
}
