//! A kernel with its grid and inputs, and how wgweave runs, times and checks it.

use std::time::Instant;

use rayon::prelude::*;
use wgweave::prelude::*;
use wgweave::{Arg, Args, Kernel};

use crate::Outcome;
use crate::everyday::hash;

pub const SAMPLES: usize = 7;
/// A sample is about this long, so that the wait at its end counts for little.
const SAMPLE_SECONDS: f64 = 0.025;

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Full,
    Smoke,
}

impl Scale {
    pub fn of(self, full: usize, smoke: usize) -> usize {
        if self == Self::Full { full } else { smoke }
    }

    /// The elements of the largest inputs.
    pub fn len(self) -> usize {
        self.of(1 << 26, 1 << 14)
    }
}

/// A parameter, or the first elements of one of [`Data`]'s arrays.
#[derive(Clone, Copy)]
pub enum Input {
    F32(f32),
    I32(i32),
    Usize(usize),
    Floats(&'static str, usize),
    Words(&'static str, usize),
}

/// The type and length of a kernel's last argument, which starts as zeros.
#[derive(Clone, Copy)]
pub enum Output {
    Floats(usize),
    Words(usize),
}

/// The arrays that inputs are taken from, by name and as bits.
pub struct Data(pub Vec<(&'static str, Vec<u32>)>);

impl Data {
    /// The largest arrays have `len` elements.
    pub fn new(len: usize) -> Self {
        let (len, rows) = (len as u32, len as u32 / 16);
        let array = |len, value: &(dyn Fn(u32) -> u32 + Sync)| {
            (0..len).into_par_iter().map(value).collect()
        };
        let unit = |seed| ((hash(seed) >> 8) as f32 / 16777216.0).to_bits();
        Self(vec![
            ("x", array(len + 1, &unit)),
            ("y", array(len, &|i| unit(i + (1 << 30)))),
            ("words", array(len, &hash)),
            // A sparse matrix, with 16 entries near the diagonal in each row.
            ("starts", array(rows + 1, &|row| row * 16)),
            ("columns", array(len, &|k| (k / 16 + hash(k) % 512) % rows)),
        ])
    }

    pub fn first(&self, name: &str, len: usize) -> Outcome<&[u32]> {
        let array = self.0.iter().find(|(it, _)| *it == name).and_then(|(_, it)| it.get(..len));
        Ok(array.ok_or(format!("there are no {len} elements of `{name}`"))?)
    }
}

/// What a first launch gave, as bits, and the median seconds of later ones.
pub struct Run {
    pub output: Vec<u32>,
    pub seconds: f64,
    /// In each sample.
    pub launches: usize,
}

pub struct Case {
    pub name: String,
    pub kernel: Kernel,
    pub threads: [usize; 3],
    pub inputs: Vec<Input>,
    pub output: Output,
    /// That of each tensor of floats which has as many elements.
    shape: Vec<usize>,
    /// Rounding can send an invocation down another branch, to quite another result.
    is_chaotic: bool,
}

impl Case {
    /// Each invocation gives one `f32`.
    pub fn new<const N: usize>(
        kernel: Kernel,
        threads: [usize; N],
        inputs: impl Into<Vec<Input>>,
    ) -> Self {
        Self {
            name: kernel.name().to_owned(),
            kernel,
            threads: std::array::from_fn(|axis| threads.get(axis).copied().unwrap_or(1)),
            inputs: inputs.into(),
            output: Output::Floats(threads.iter().product()),
            shape: Vec::new(),
            is_chaotic: false,
        }
    }

    pub fn giving(self, output: Output) -> Self {
        Self { output, ..self }
    }

    pub fn shaped(self, shape: &[usize]) -> Self {
        Self { shape: shape.to_vec(), ..self }
    }

    fn floats(&self, tensor: Tensor<f32>) -> Outcome<Value> {
        let fits = tensor.len() == self.shape.iter().product::<usize>();
        Ok(Value::Floats(if fits { tensor.reshape(&self.shape[..])? } else { tensor }))
    }

    pub fn chaotic(self) -> Self {
        Self { is_chaotic: true, ..self }
    }

    pub fn run(&self, device: &Device, data: &Data, scale: Scale) -> Outcome<Run> {
        let mut values = Vec::new();
        for &input in &self.inputs {
            values.push(match input {
                Input::Floats(name, len) => {
                    self.floats(device.tensor(bytemuck::cast_slice(data.first(name, len)?))?)?
                }
                Input::Words(name, len) => Value::Words(device.tensor(data.first(name, len)?)?),
                Input::F32(value) => Value::F32(value),
                Input::I32(value) => Value::I32(value),
                Input::Usize(value) => Value::Usize(value),
            });
        }
        let mut output = match self.output {
            Output::Floats(len) => self.floats(device.zeros(len)?)?,
            Output::Words(len) => Value::Words(device.zeros(len)?),
        };
        let mut launch = |output: &mut Value| {
            let names = self.kernel.bindings().iter().map(|binding| binding.name());
            let args = values.iter_mut().map(|it| it.arg(false)).chain([output.arg(true)]);
            let args: Args = names.zip(args).collect();
            device.execute_named(&self.kernel, Grid::threads(self.threads), args)
        };
        launch(&mut output)?;
        let first = match &output {
            Value::Floats(tensor) => bytemuck::cast_slice(&tensor.to_vec()?).to_vec(),
            Value::Words(tensor) => tensor.to_vec()?,
            _ => Vec::new(),
        };
        let (seconds, launches) = time(device, scale, || launch(&mut output))?;
        Ok(Run { output: first, seconds, launches })
    }

    /// Integers must be equal, and floats within 0.1%. In a chaotic kernel, 1% of them may not be.
    pub fn compare(&self, found: &[u32], expected: &[u32]) -> Outcome {
        let number = |bits| match self.output {
            Output::Floats(_) => f64::from(f32::from_bits(bits)),
            Output::Words(_) => f64::from(bits),
        };
        let slack = if matches!(self.output, Output::Floats(_)) { 1e-3 } else { 0.0 };
        let agrees = |at: &usize| {
            let [found, expected] = [found[*at], expected[*at]].map(number);
            (found - expected).abs() <= slack * expected.abs().max(0.1)
        };
        let (name, len) = (&self.name, expected.len());
        if found.len() != len || expected.iter().all(|&bits| bits == 0) {
            return Err(format!("{name}: the reference is all zeros, or of another length").into());
        }
        let wrong: Vec<_> = (0..len).into_par_iter().filter(|at| !agrees(at)).collect();
        if wrong.len() <= usize::from(self.is_chaotic) * len / 100 {
            return Ok(());
        }
        let (at, count) = (wrong[0], wrong.len());
        let [found, expected] = [found[at], expected[at]].map(number);
        Err(format!("{name}: {count} of {len} differ; element {at} is {found}, not {expected}")
            .into())
    }
}

/// The median seconds of a launch, and the launches in each sample. A smoke test times nothing.
pub fn time(
    device: &Device,
    scale: Scale,
    mut launch: impl FnMut() -> wgweave::Result<()>,
) -> Outcome<(f64, usize)> {
    if scale == Scale::Smoke {
        return Ok((f64::NAN, 0));
    }
    let mut sample = |launches: usize| {
        let start = Instant::now();
        (0..launches).try_for_each(|_| launch())?;
        device.synchronize().map(|()| start.elapsed().as_secs_f64() / launches as f64)
    };
    sample(1)?;
    let launches = (SAMPLE_SECONDS / sample(2)?).ceil() as usize;
    let mut samples = (0..SAMPLES).map(|_| sample(launches)).collect::<Result<Vec<_>, _>>()?;
    samples.sort_by(f64::total_cmp);
    Ok((samples[samples.len() / 2], launches))
}

enum Value {
    F32(f32),
    I32(i32),
    Usize(usize),
    Floats(Tensor<f32>),
    Words(Tensor<u32>),
}

impl Value {
    fn arg(&mut self, is_written: bool) -> Arg<'_> {
        match (self, is_written) {
            (Self::F32(value), _) => (*value).into(),
            (Self::I32(value), _) => (*value).into(),
            (Self::Usize(value), _) => (*value).into(),
            (Self::Floats(tensor), true) => tensor.into(),
            (Self::Words(tensor), true) => tensor.into(),
            (Self::Floats(tensor), false) => (&*tensor).into(),
            (Self::Words(tensor), false) => (&*tensor).into(),
        }
    }
}
