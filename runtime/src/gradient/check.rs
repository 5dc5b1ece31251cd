//! Compares gradients with finite differences.

use wgweave_dsl::__private::ir::gradient::{gradient_type, has_floats};
use wgweave_dsl::__private::ir::{Literal, ScalarType};
use wgweave_dsl::__private::{Placement, Type};

use super::memory::Owned;
use super::tape::Tape;
use super::template::Template;
use crate::backend::HostBytes;
use crate::command::{Launch, Region, capture};
use crate::launch::{Given, GridSource};
use crate::{Args, ArgumentError, Device, Error, GradientError, Grid, Kernel, Result, Tensor};

/// A test of gradients against finite differences. A wrong one is a [`GradientError::Mismatch`],
/// which names the argument and the element.
///
/// It moves each float a step up and a step down, and accepts a gradient between the two slopes, so a
/// kink is no failure. With several results, it checks a fixed, uneven mix of them. Keep the tensors
/// small: rounding hides a step in a long sum of `f32`.
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing is checked until `kernel` or `function`"]
pub struct GradientCheck {
    step: Option<f64>,
    tolerance: Option<f64>,
    floats: usize,
}

impl Default for GradientCheck {
    fn default() -> Self {
        Self { step: None, tolerance: None, floats: 256 }
    }
}

/// The host's copy of a tensor or a parameter.
#[derive(Clone)]
struct Values {
    element: Type,
    bytes: Vec<u8>,
}

impl Values {
    fn of(region: &Region) -> Result<Self> {
        region.peek(|bytes| Ok(Self { element: region.element.clone(), bytes: bytes.to_vec() }))
    }

    /// The offset and type of each scalar.
    fn scalars(&self) -> Vec<(usize, ScalarType)> {
        let own = self.element.scalar_offsets();
        let starts = (0..self.bytes.len()).step_by(self.element.stride());
        starts.flat_map(|start| own.iter().map(move |&(offset, ty)| (start + offset, ty))).collect()
    }

    fn get(&self, (offset, ty): (usize, ScalarType)) -> Literal {
        let mut bits = [0; 8];
        bits[..ty.bytes()].copy_from_slice(&self.bytes[offset..][..ty.bytes()]);
        Literal::from_bits(ty, u64::from_le_bytes(bits)).expect("a buffer's `usize` has 32 bits")
    }

    /// Gives the value after rounding.
    fn set(&mut self, (offset, ty): (usize, ScalarType), value: f64) -> f64 {
        let rounded = Literal::F64(value).cast(ty);
        rounded.write_to(&mut self.bytes[offset..]);
        rounded.float().unwrap_or(value)
    }

    /// Each scalar, with zero for an integer.
    fn numbers(&self) -> Vec<f64> {
        self.scalars().into_iter().map(|at| self.get(at).float().unwrap_or(0.0)).collect()
    }
}

struct Argument {
    name: String,
    values: Values,
    /// With its shape. `None` for a parameter.
    tensor: Option<(Region, Vec<usize>)>,
}

impl Argument {
    fn upload(&self) -> Result<()> {
        self.tensor
            .iter()
            .try_for_each(|(region, _)| region.write(HostBytes::Plain(&self.values.bytes)))
    }

    /// The indices and fields that lead to its scalar at this position.
    fn path(&self, position: usize) -> String {
        let (mut ty, count) = (self.values.element.clone(), self.values.element.scalar_count());
        let (mut index, mut within, mut path) = (position / count, position % count, String::new());
        for &size in self.tensor.iter().flat_map(|(_, shape)| shape).rev() {
            path.insert_str(0, &format!("[{}]", index % size));
            index /= size;
        }
        while let Some(part) =
            (0..ty.part_count().unwrap_or(0)).find(|&it| ty.scalars_of_part(it).contains(&within))
        {
            path +=
                &ty.field_name(part).map_or_else(|| format!("[{part}]"), |name| format!(".{name}"));
            within -= ty.scalars_of_part(part).start;
            ty = ty.part(part).expect("it has this part");
        }
        path
    }
}

/// The gap between two floats, as a fraction of either, and the default step and tolerance.
fn precision(ty: ScalarType) -> [f64; 3] {
    match ty {
        ScalarType::F64 => [f64::EPSILON, 1e-6, 1e-5],
        ScalarType::F16 => [1e-3, 3e-2, 3e-2],
        ScalarType::BF16 => [8e-3, 1e-1, 1e-1],
        _ => [f32::EPSILON.into(), 2e-3, 5e-3],
    }
}

type Run<'r> = &'r mut dyn FnMut(&[Argument]) -> Result<Vec<Region>>;

impl GradientCheck {
    /// A check with a step and a tolerance that suit each type.
    pub fn new() -> Self {
        Self::default()
    }

    /// The step, as a fraction of the float, or of the mean size of its argument if that is more.
    /// For `f32` it is 0.002, and for `f64` 0.000001.
    pub fn step(self, step: f64) -> Self {
        Self { step: Some(step), ..self }
    }

    /// The relative error that passes, beyond what rounding explains. For `f32` it is 0.005, and for
    /// `f64` 0.00001.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// The most floats of one argument to try, which are spread over all of it. It is 256.
    pub fn floats(self, floats: usize) -> Self {
        Self { floats: floats.max(1), ..self }
    }

    /// Checks one launch, by every float of its tensors and parameters. It works on copies.
    pub fn kernel(
        self,
        device: &Device,
        kernel: &Kernel,
        grid: Grid,
        args: Args<'_>,
    ) -> Result<()> {
        check_can_wait(device)?;
        let launch = Launch::by_name(device, kernel, GridSource::Known(grid), &args)?;
        let (mut template, mut regions) = (
            Template::of(&launch),
            Vec::from_iter(launch.buffers.iter().map(|it| it.region.clone())),
        );
        let (mut arguments, mut places) = (Vec::new(), Vec::new());
        for (binding, arg) in args.in_order_of(kernel)? {
            let (name, element) = (binding.name().to_owned(), binding.ty().clone());
            match (binding.placement(), &arg.0) {
                (Placement::Buffer(_), &Given::Resource { region, shape, .. })
                    if has_floats(&region.element) =>
                {
                    let copy = Owned::copy_of(region, device)?.region;
                    let position = launch.buffers.iter().position(|it| it.name == name);
                    regions[position.expect("it is bound")] = copy.clone();
                    arguments.push(Argument {
                        name,
                        values: Values::of(region)?,
                        tensor: Some((copy, shape.to_vec())),
                    });
                }
                (Placement::Parameter(words), _) if has_floats(&element) => {
                    let (mut values, mut own) = (
                        Values { bytes: vec![0; element.stride()], element },
                        launch.words[words.clone()].iter().copied(),
                    );
                    for (offset, ty) in values.scalars() {
                        let bits = Literal::bits_from_words(ty, &mut own).to_le_bytes();
                        values.bytes[offset..][..ty.bytes()].copy_from_slice(&bits[..ty.bytes()]);
                    }
                    places.push((arguments.len(), words.clone()));
                    arguments.push(Argument { name, values, tensor: None });
                }
                _ => {}
            }
        }
        self.compare(device, &mut arguments, &mut |arguments| {
            for (position, words) in &places {
                let values = &arguments[*position].values;
                let own = values.scalars().into_iter().flat_map(|at| values.get(at).words());
                template.words[words.clone()]
                    .iter_mut()
                    .zip(own)
                    .for_each(|(word, own)| *word = own);
            }
            let (mut bound, mut outputs) = (regions.clone(), Vec::new());
            for (region, _) in bound
                .iter_mut()
                .zip(&launch.buffers)
                .filter(|(it, own)| own.writable && !it.is_texture())
            {
                *region = Owned::copy_of(region, device)?.region;
                outputs.extend(has_floats(&region.element).then(|| region.clone()));
            }
            template.run(&bound).map(|()| outputs)
        })
    }

    /// Checks any work that a tape can record, by the tensors that `inputs` names. These are changed
    /// while it runs, and have their values again when it returns. `work` must start afresh each time.
    pub fn function<T, E>(
        self,
        inputs: Args<'_>,
        mut work: impl FnMut() -> Result<Tensor<T>, E>,
    ) -> Result<()>
    where
        Error: From<E>,
    {
        let arguments = inputs.entries().map(|(name, arg)| match arg.0 {
            Given::Resource { region, shape, .. }
                if has_floats(&region.element) && !region.is_texture() =>
            {
                check_can_wait(region.device())?;
                Ok(Argument {
                    name: name.to_owned(),
                    values: Values::of(region)?,
                    tensor: Some((region.clone(), shape.to_vec())),
                })
            }
            _ => {
                let (name, expected) = (name.to_owned(), "&Tensor<f32>".to_owned());
                let fault = ArgumentError::WrongType { name, expected, found: arg.to_string() };
                Err(Error::Argument { kernel: "GradientCheck::function".to_owned(), fault })
            }
        });
        let mut arguments = arguments.collect::<Result<Vec<_>>>()?;
        let first = arguments
            .first()
            .and_then(|it| it.tensor.as_ref())
            .ok_or(GradientError::NotRecorded)?;
        let device = first.0.device().clone();
        let compared = self.compare(&device, &mut arguments, &mut |_| Ok(vec![work()?.region]));
        compared.and(arguments.iter().try_for_each(Argument::upload))
    }

    fn compare(self, device: &Device, arguments: &mut [Argument], run: Run<'_>) -> Result<()> {
        let tape = Tape::new(device);
        for Argument { name, tensor, .. } in &*arguments {
            tensor.as_ref().map_or_else(
                || tape.watch_parameter(name),
                |(region, _)| tape.watch_region(region),
            );
        }
        let outputs = tape.record(|| run(arguments))?;
        let (mut weights, mut gap, mut seeds) = (Vec::new(), 0.0f64, Vec::new());
        for output in &outputs {
            let seed = Owned::zeros(output.device(), gradient_type(&output.element), output.len)?;
            let mut values = Values::of(&seed.region)?;
            for at in values.scalars() {
                // The golden ratio repeats no pattern, behind which a wrong index could hide.
                let weight = if at.1.is_float() {
                    1.0 + (weights.len() as f64 * 0.618_034).fract()
                } else {
                    0.0
                };
                weights.push(values.set(at, if weights.len() % 3 == 2 { -weight } else { weight }));
            }
            output.element.for_each_scalar(&mut |ty| {
                gap = gap.max(if ty.is_float() { precision(ty)[0] } else { 0.0 })
            });
            seed.region.write(HostBytes::Plain(&values.bytes))?;
            seeds.push((output, seed));
        }
        let gradients = tape.backward_from(seeds)?;
        let found = arguments.iter().map(|Argument { name, values, tensor }| {
            let gradient = match tensor {
                Some((region, _)) => gradients.of_region(region)?,
                None => gradients.parameters[&(name.clone(), values.element.clone())].clone(),
            };
            Ok(Values::of(&gradient.region)?.numbers())
        });
        let found = found.collect::<Result<Vec<_>>>()?;
        drop((tape, gradients));

        let mut evaluate = |arguments: &[Argument]| {
            arguments.iter().try_for_each(Argument::upload)?;
            let outputs = run(arguments)?.iter().map(Values::of).collect::<Result<Vec<_>>>()?;
            Ok::<_, Error>(Vec::from_iter(
                outputs
                    .iter()
                    .flat_map(Values::numbers)
                    .zip(&weights)
                    .map(|(y, weight)| y * weight),
            ))
        };
        let middle = evaluate(arguments)?;
        let largest =
            middle.iter().filter(|it| it.is_finite()).fold(0.0, |most, it| it.abs().max(most));
        for (index, found) in found.iter().enumerate() {
            let original = arguments[index].values.clone();
            let (scalars, numbers) = (original.scalars(), original.numbers());
            let floats = Vec::from_iter(
                (0..scalars.len())
                    .filter(|&at| scalars[at].1.is_float() && numbers[at].is_finite()),
            );
            let mean =
                floats.iter().map(|&at| numbers[at].abs()).sum::<f64>() / floats.len() as f64;
            let count = floats.len().min(self.floats);
            for k in 0..count {
                // A fixed stride could keep to one field.
                let (first, end) = (k * floats.len() / count, (k + 1) * floats.len() / count);
                let position = floats[first + k % (end - first)];
                let (x, [_, step, tolerance]) = (numbers[position], precision(scalars[position].1));
                let step =
                    self.step.unwrap_or(step) * if mean > 0.0 { x.abs().max(mean) } else { 1.0 };
                let (mut slopes, mut moved) = (Vec::new(), largest);
                for target in [x - step, x + step] {
                    let by = arguments[index].values.set(scalars[position], target) - x;
                    let results = evaluate(arguments);
                    arguments[index].values = original.clone();
                    let changed = results?
                        .into_iter()
                        .zip(&middle)
                        .filter(|(y, old)| y.to_bits() != old.to_bits());
                    let (change, size) = changed.fold((0.0, 0.0), |(sum, size), (y, old)| {
                        (sum + (y - old), size + y.abs())
                    });
                    if (change / by).is_finite() {
                        slopes.push(change / by);
                        moved = moved.max(size);
                    }
                }
                let expected = slopes.iter().sum::<f64>() / slopes.len() as f64;
                let margin =
                    self.tolerance.unwrap_or(tolerance) * expected.abs() + 4.0 * gap * moved / step;
                let found = found[position];
                if !(slopes.iter().any(|it| found >= it - margin)
                    && slopes.iter().any(|it| found <= it + margin))
                {
                    let (argument, element) =
                        (arguments[index].name.clone(), arguments[index].path(position));
                    return Err(
                        GradientError::Mismatch { argument, element, found, expected }.into()
                    );
                }
            }
        }
        Ok(())
    }
}

fn check_can_wait(device: &Device) -> Result<()> {
    capture::forbid(device, "check a gradient")?;
    device.check_can_block("a `GradientCheck`", "`Device::cpu()` for it")
}
