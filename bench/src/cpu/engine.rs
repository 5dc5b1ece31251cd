//! Four kernels and a tiny launch: on the CPU device, checked, on lavapipe, and by rayon.

use wgweave::prelude::*;

use crate::kernels::{GROUP, mandelbrot, reduce, saxpy, stencil};
use crate::{Bench, Outcome, native};

/// Work that reads `input`, and changes an output that starts as zeros.
struct Work<'a, T> {
    name: String,
    input: &'a [f32],
    output_len: usize,
    launch: Launch<'a, T>,
    by_hand: &'a [(&'a str, ByHand<'a, T>)],
}

type Launch<'a, T> = &'a dyn Fn(&Tensor<f32>, &mut Tensor<T>) -> wgweave::Result<()>;
type ByHand<'a, T> = &'a dyn Fn(&mut [T]);

struct Devices {
    cpu: Device,
    checked: Device,
    lavapipe: Option<Device>,
}

pub fn run(bench: &mut Bench) -> Outcome {
    let software =
        Device::adapters().into_iter().find(|it| it.is_software()).and_then(|it| it.index);
    let lavapipe = software.map(Device::by_index).transpose()?;
    let devices = Devices { cpu: Device::cpu()?, checked: Device::checked()?, lavapipe };
    println!("{}", devices.cpu.info());
    println!(
        "{}",
        devices.lavapipe.as_ref().map_or("no lavapipe".into(), |it| it.info().to_string())
    );

    let side: usize = if bench.is_smoke { 64 } else { 4096 };
    let (len, pixels) = (side * side, side as u32 / 2);
    // Whole numbers, so that every order of addition gives the same sum.
    let input = &(0..len).map(|i| (i.wrapping_mul(7919) % 1009) as f32).collect::<Vec<_>>();
    devices.compare(
        bench,
        Work {
            name: format!("saxpy on {len} f32"),
            input,
            output_len: len,
            launch: &|x, y| saxpy::launch(x.device(), Grid::threads(len), 2.0, x, y),
            by_hand: &[("rayon", &|y| native::saxpy(2.0, input, y))],
        },
    )?;
    devices.compare(
        bench,
        Work {
            name: format!("a five-point stencil on {side}×{side}"),
            input,
            output_len: len,
            launch: &|from, to| {
                stencil::launch(from.device(), Grid::threads([side, side]), side, from, to)
            },
            by_hand: &[("rayon", &|to| native::stencil(side, input, to))],
        },
    )?;
    devices.compare(
        bench,
        Work {
            name: format!("a Mandelbrot set of {pixels}×{pixels}"),
            input: &[],
            output_len: len / 4,
            launch: &|on, iterations| {
                mandelbrot::launch(on.device(), Grid::threads([pixels, pixels]), pixels, iterations)
            },
            by_hand: &[
                ("rayon", &|iterations| native::mandelbrot(pixels, iterations)),
                ("rayon, by lanes", &|iterations| native::mandelbrot_by_lanes(pixels, iterations)),
            ],
        },
    )?;
    devices.compare(
        bench,
        Work {
            name: format!("the sums of {len} f32, by workgroups of {GROUP}"),
            input,
            output_len: len / GROUP,
            launch: &|values, sums| {
                reduce::launch(values.device(), Grid::threads(len), values, sums)
            },
            by_hand: &[
                ("rayon", &|sums| native::reduce(input, sums)),
                ("rayon, by lanes", &|sums| native::reduce_by_lanes(input, sums)),
            ],
        },
    )?;
    tiny_launch(bench, &devices.cpu, devices.lavapipe.as_ref())
}

impl Devices {
    fn compare<T: Numeric>(&self, bench: &mut Bench, work: Work<'_, T>) -> Outcome {
        println!("\n{}, ms", work.name);
        let fresh = |by_hand: ByHand<'_, T>| {
            let mut output = vec![T::ZERO; work.output_len];
            by_hand(&mut output);
            output
        };
        let expected = fresh(work.by_hand[0].1);
        let verified = |way: &str, found: &[T], allowed: usize, seconds: f64| -> Outcome<f64> {
            println!("  {way:<18}{:>9.2}", seconds * 1e3);
            let wrong = found.iter().zip(&expected).filter(|(found, right)| found != right).count();
            if wrong > allowed {
                Err(format!("{way} gave {wrong} wrong values").into())
            } else {
                Ok(seconds)
            }
        };
        let on = |way: &str, device: &Device| {
            let (input, mut output) = (device.tensor(work.input)?, device.zeros(work.output_len)?);
            let found = (work.launch)(&input, &mut output).and_then(|()| output.to_vec())?;
            let seconds = bench.time(|| {
                Ok((work.launch)(&input, &mut output).and_then(|()| device.synchronize())?)
            })?;
            // A driver may fuse operations, which moves the edge of the Mandelbrot set.
            verified(
                way,
                &found,
                if device.info().is_software() { found.len() / 100 } else { 0 },
                seconds,
            )
        };
        let (ours, checked) =
            (on("Device::cpu", &self.cpu)?, on("Device::checked", &self.checked)?);
        let lavapipe = self.lavapipe.as_ref().map(|device| on("lavapipe", device)).transpose()?;
        let mut baselines = Vec::new();
        for &(way, by_hand) in work.by_hand {
            let (found, mut output) = (fresh(by_hand), fresh(by_hand));
            let run = || {
                by_hand(&mut output);
                Ok(())
            };
            baselines.push((way, verified(way, &found, 0, bench.time(run)?)?));
        }
        bench.target("cpu / rayon", ours / baselines[0].1, 2.0);
        for (way, seconds) in &baselines[1..] {
            println!("  {:>14.2}  cpu / {way}", ours / seconds);
        }
        lavapipe
            .into_iter()
            .for_each(|seconds| bench.target("cpu / lavapipe", ours / seconds, 1.0));
        bench.target("checked / cpu", checked / ours, 30.0);
        Ok(())
    }
}

/// Times it on the CPU device, and on any other.
pub fn tiny_launch(bench: &mut Bench, cpu: &Device, lavapipe: Option<&Device>) -> Outcome {
    println!("\nlaunch on 64 elements, then read them, µs");
    let on = |way: &str, device: &Device| -> Outcome<f64> {
        let (x, mut y, mut launches) = (device.tensor(&[0.5f32; 64])?, device.zeros(64)?, 0.0);
        let seconds = bench.time(|| {
            saxpy::launch(device, Grid::threads(64), 2.0, &x, &mut y)?;
            launches += 1.0;
            if y.to_vec()? == [launches; 64] {
                Ok(())
            } else {
                Err(format!("{way} gave wrong values").into())
            }
        })?;
        println!("  {way:<18}{:>9.2}", seconds * 1e6);
        Ok(seconds)
    };
    let ours = on("Device::cpu", cpu)?;
    lavapipe.map(|device| on("lavapipe", device)).transpose()?;
    bench.target("µs on the CPU", ours * 1e6, 5.0);
    Ok(())
}
