//! An operation's own backward pass, in place of those of its launches.

use std::fmt;
use std::marker::PhantomData;

use super::entry::Entry;
use super::memory::Owned;
use super::segment::Saved;
use super::tape::Recorder;
use super::tracker::Location;
use super::twins::Twins;
use crate::command::capture;
use crate::error::run_callback;
use crate::lang::KernelValue;
use crate::{Error, Result, Shape, Tensor};

/// Tells the recording [`Tape`](super::Tape) how to go back through an operation. The matrix product
/// and the other layers of `wgweave-ops` use this. So can a kernel from WGSL.
///
/// ```
/// use wgweave::gradient::Rule;
/// use wgweave::prelude::*;
/// # #[kernel]
/// # fn product(a: &[f32], b: &[f32], scale: f32, out: &mut [f32]) {
/// #     let i = global_id().x as usize;
/// #     if i < out.len() { out[i] = a[i] * b[i] * scale; }
/// # }
/// # fn multiply(a: &Tensor<f32>, b: &Tensor<f32>, scale: f32) -> wgweave::Result<Tensor<f32>> {
/// #     let mut out = a.device().zeros(a.shape())?;
/// #     product::launch(a.device(), Grid::threads(a.len()), a, b, scale, &mut out)?;
/// #     Ok(out)
/// # }
///
/// fn square(x: &Tensor<f32>) -> wgweave::Result<Tensor<f32>> {
///     let Some(rule) = Rule::begin() else { return multiply(x, x, 1.0) };
///     let (input, kept) = (rule.input(x), rule.keep(x));
///     let y = rule.forward(|| multiply(x, x, 1.0))?;
///     rule.backward(&y, move |pass, grad_y| {
///         pass.add(&input, || multiply(grad_y, &kept.tensor()?, 2.0))
///     });
///     Ok(y)
/// }
/// # fn main() -> wgweave::Result<()> {
/// #     let device = Device::auto()?;
/// #     let (x, tape) = (device.tensor(&[3.0f32])?, Tape::new(&device));
/// #     tape.watch(&x);
/// #     let y = tape.record(|| square(&x))?;
/// #     assert_eq!(tape.backward(&y)?.of(&x)?.to_vec()?, [6.0]);
/// #     Ok(())
/// # }
/// ```
pub struct Rule {
    recorder: Recorder,
    first_step: usize,
    is_wanted: std::cell::Cell<bool>,
}

/// An input of a [`Rule`], whose gradient [`Pass::add`] adds to.
pub struct Input<T> {
    /// `None` if it has no gradient.
    location: Option<Location>,
    shape: Shape,
    element: PhantomData<fn(T)>,
}

/// What a tensor held when a [`Rule`] kept it, whatever has been written to it since.
pub struct Kept<T> {
    saved: Saved,
    shape: Shape,
    element: PhantomData<fn() -> T>,
}

/// The backward pass that calls a [`Rule`].
pub struct Pass<'p> {
    twins: &'p mut Twins,
}

impl Rule {
    /// `None` unless a tape is recording this thread, outside any other rule.
    pub fn begin() -> Option<Self> {
        let recorder = Recorder::current().filter(|it| !it.is_within_rule)?;
        recorder.history.lock().check_sequence(&recorder.device);
        Some(Self {
            first_step: capture::next_step(&recorder.device),
            recorder,
            is_wanted: false.into(),
        })
    }

    /// Declares an input, before the forward work. A tensor that is not declared is a constant.
    pub fn input<T>(&self, tensor: &Tensor<T>) -> Input<T> {
        let is_active = self.recorder.history.lock().is_active(&tensor.region);
        self.is_wanted.set(self.is_wanted.get() || is_active);
        let location = is_active.then(|| Location::of(&tensor.region));
        Input { location, shape: tensor.shape().into(), element: PhantomData }
    }

    /// Keeps an input or a result for the backward pass. It is copied only if it is overwritten.
    pub fn keep<T>(&self, tensor: &Tensor<T>) -> Kept<T> {
        let saved = self.recorder.history.lock().save(&tensor.region);
        Kept { saved, shape: tensor.shape().into(), element: PhantomData }
    }

    /// Runs the operation, whose launches are then not differentiated.
    pub fn forward<R>(&self, work: impl FnOnce() -> R) -> R {
        Recorder { is_within_rule: true, ..self.recorder.clone() }.observing(work)
    }

    /// Declares the result, all of which the operation has set. If a gradient reaches that, it is
    /// passed to `backward`. An operation with several results has a rule for each.
    pub fn backward<T: KernelValue>(
        self,
        output: &Tensor<T>,
        backward: impl Fn(&mut Pass<'_>, &Tensor<T>) -> Result<()> + Send + Sync + 'static,
    ) {
        let (shape, location) = (Shape::from(output.shape()), Location::of(&output.region));
        let mut history = self.recorder.history.lock();
        history.wrote(&output.region, Some(self.is_wanted.get()));
        history.push(match self.is_wanted.get() {
            false => Entry::Cut { location, was_active: true },
            true => Entry::Rule {
                output: location,
                steps: self.first_step..capture::next_step(&self.recorder.device),
                backward: Box::new(move |twins, gradient| {
                    let gradient = gradient.into_tensor(shape.clone())?;
                    run_callback(|| backward(&mut Pass { twins }, &gradient))?
                }),
            },
        });
    }
}

impl<T> Input<T> {
    /// Whether it depends on something that the tape watches.
    pub fn is_wanted(&self) -> bool {
        self.location.is_some()
    }

    /// That of its tensor.
    pub fn shape(&self) -> &[usize] {
        self.shape.sizes()
    }
}

impl<T> Kept<T> {
    /// The values, to read.
    pub fn tensor(&self) -> Result<Tensor<T>> {
        Ok(Tensor::of_region(self.saved.region()?, self.shape.clone()))
    }
}

impl Pass<'_> {
    /// Adds to the gradient of an input. `gradient` is called only if that is wanted, and gives as
    /// many elements as the input has.
    pub fn add<T, E>(
        &mut self,
        input: &Input<T>,
        gradient: impl FnOnce() -> Result<Tensor<T>, E>,
    ) -> Result<()>
    where
        Error: From<E>,
    {
        let Some(location) = &input.location else { return Ok(()) };
        let gradient = gradient()?;
        input.shape.check_holds(gradient.len())?;
        self.twins.add(location, Owned::adopt(gradient)?)
    }
}

macro_rules! opaque {
    ($([$($generics:tt)*] $name:ident$(<$argument:tt>)?;)*) => {$(
        impl<$($generics)*> fmt::Debug for $name$(<$argument>)? {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

opaque! {
    [] Rule;
    [T] Input<T>;
    [T] Kept<T>;
    [] Pass<'_>;
}
