//! Each generated backward kernel beside one written by hand.

use std::cell::RefCell;

use rayon::prelude::*;
use wgweave::prelude::*;

use super::kernels::*;
use super::wide;
use crate::harness::*;
use crate::ours::Ours;

/// Adds to the gradients.
type Backward<'b> = &'b dyn Fn(&mut [Tensor<f32>]) -> wgweave::Result<()>;

pub fn positive(len: usize, seed: u32) -> Vec<f32> {
    floats(len, seed).into_iter().map(f32::abs).collect()
}

/// The gradient of an option's price by `x` and by `y`, with the slack for each.
pub fn option_slopes(x: f32, y: f32) -> [(f64, f64); 2] {
    let (x, y) = (f64::from(x), f64::from(y));
    [(1e-6, 0.0), (0.0, 1e-6)]
        .map(|(a, b)| ((prices(x + a, y + b) - prices(x - a, y - b)) / 2e-6, 0.05))
}

impl Ours<'_> {
    fn both(
        &self,
        work: &str,
        lens: &[usize],
        ways: [Backward<'_>; 2],
        check: &dyn Fn(&[Vec<f32>]) -> Outcome,
    ) -> Outcome {
        let zeros =
            || lens.iter().map(|&len| self.device.zeros(len)).collect::<wgweave::Result<Vec<_>>>();
        let gradients = RefCell::new(zeros()?);
        ["wgweave", "by hand"].into_iter().zip(ways).try_for_each(|(way, backward)| {
            self.case(
                (work, way),
                || Ok(backward(&mut gradients.borrow_mut())?),
                |()| {
                    let mut fresh = zeros()?;
                    backward(&mut fresh)?;
                    check(&fresh.iter().map(Tensor::to_vec).collect::<wgweave::Result<Vec<_>>>()?)
                },
            )
        })
    }

    pub(super) fn backward_kernels(&self) -> Outcome {
        let cases = [
            ("backward of saxpy", Self::saxpy as fn(&Self, &str) -> Outcome),
            ("backward of stencil", Self::stencil),
            ("backward of nbody", Self::nbody),
            ("backward of options", Self::options),
        ];
        cases
            .into_iter()
            .filter(|(work, _)| self.bench.wants(work))
            .try_for_each(|(work, case)| case(self, work))
    }

    fn saxpy(&self, work: &str) -> Outcome {
        let (device, len, kernel) =
            (self.device, self.bench.size(64 << 20), saxpy::kernel().backward(&["a", "x", "y"])?);
        let (values, seed) = (positive(len, 1), positive(len, 2));
        let (x, grad_out) = (device.tensor(&values)?, device.tensor(&seed)?);
        let launch = |kernel: &Kernel, threads, gradients: &mut [Tensor<f32>]| {
            let mut args = named! { "a" => 2.0f32, "x" => &x, "grad_out" => &grad_out };
            args.extend(["grad_a", "grad_x", "grad_y"].into_iter().zip(gradients));
            device.execute_named(kernel, Grid::threads(threads), args)
        };
        let ways: [Backward<'_>; 2] =
            [&|it| launch(&kernel, len, it), &|it| launch(&saxpy_by_hand::kernel(), len / 4, it)];
        self.both(work, &[1, len, len], ways, &|found| {
            let total: f64 =
                values.iter().zip(&seed).map(|(&x, &g)| f64::from(x) * f64::from(g)).sum();
            check_all(&found[0], 1, 1e-4 * total, |_| total)?;
            check_all(&found[1], len, 0.0, |at| (2.0 * seed[at]).into())?;
            check_all(&found[2], len, 0.0, |at| seed[at].into())
        })
    }

    fn stencil(&self, work: &str) -> Outcome {
        let (device, n, kernel) =
            (self.device, self.bench.size(384), stencil::kernel().backward(&["x"])?);
        let seed = floats(n * n * n, 2);
        let grad_out = device.tensor(&seed)?;
        let launch = |kernel: &Kernel, gradients: &mut [Tensor<f32>]| {
            device.execute_named(
                kernel,
                Grid::threads([n; 3]),
                named! { "n" => n, "grad_out" => &grad_out, "grad_x" => &mut gradients[0] },
            )
        };
        let mut expected = vec![0.0; seed.len()];
        for c in (0..seed.len())
            .filter(|c| [c % n, c / n % n, c / n / n].iter().all(|at| (1..n - 1).contains(at)))
        {
            [1, n, n * n]
                .into_iter()
                .flat_map(|by| [c - by, c + by])
                .for_each(|at| expected[at] += f64::from(seed[c]) / 6.0);
        }
        let ways: [Backward<'_>; 2] =
            [&|it| launch(&kernel, it), &|it| launch(&stencil_by_hand::kernel(), it)];
        self.both(work, &[seed.len()], ways, &|found| {
            check_all(&found[0], seed.len(), 1e-6, |at| expected[at])
        })
    }

    fn nbody(&self, work: &str) -> Outcome {
        let (device, count, kernel) =
            (self.device, self.bench.size(65536), nbody::kernel().backward(&["x"])?);
        let (bodies, seed, grid) = (positive(4 * count, 1), floats(count, 2), Grid::threads(count));
        let (x, grad_out, pulls) =
            (device.tensor(&bodies)?, device.tensor(&seed)?, device.zeros::<Vec4>(count)?);
        let generated = |gradients: &mut [Tensor<f32>]| {
            device.execute_named(
                &kernel,
                grid,
                named! { "x" => &x, "grad_out" => &grad_out, "grad_x" => &mut gradients[0] },
            )
        };
        let by_hand = |gradients: &mut [Tensor<f32>]| {
            nbody_signs::launch(device, grid, &x, &grad_out, &mut pulls.view(..)?)?;
            nbody_by_hand::launch(device, grid, &x, &pulls, &mut gradients[0])
        };
        let bodies = Vec::from_iter(
            wide(&bodies).chunks(4).map(|it| Vector4::new(it[0], it[1], it[2], it[3])),
        );
        let pull = |p: Vector4<f64>, q: Vector4<f64>| {
            let d = (q - p).truncate();
            d * q.w / (d.dot(d) + 0.01).powf(1.5)
        };
        let accelerations: Vec<_> = bodies
            .par_iter()
            .map(|&p| bodies.iter().fold(Vector3::ZERO, |sum, &q| sum + pull(p, q)))
            .collect();
        let weights = Vec::from_iter(
            accelerations.iter().zip(&seed).map(|(it, &g)| it.signum() * f64::from(g)),
        );
        // An acceleration near zero may have the other sign in `f32`, which moves its body's gradient.
        let doubtful = |body: usize| accelerations[body].abs().min_element() < 1.0;
        self.both(work, &[4 * count], [&generated, &by_hand], &|found| {
            check_some(&found[0], 4 * count, |at| {
                let involving = |by: f64| {
                    let (own, mut p) = (at / 4, bodies[at / 4]);
                    p[at % 4] += by;
                    let others = (0..count).filter(|&other| other != own);
                    others
                        .map(|j| {
                            weights[own].dot(pull(p, bodies[j]))
                                + weights[j].dot(pull(bodies[j], p))
                        })
                        .sum::<f64>()
                };
                let slope = (involving(1e-6) - involving(-1e-6)) / 2e-6;
                (
                    slope,
                    if doubtful(at / 4) && count > 64 {
                        f64::INFINITY
                    } else {
                        1e-3 * (slope.abs() + count as f64)
                    },
                )
            })
        })
    }

    fn options(&self, work: &str) -> Outcome {
        let (device, len, kernel) =
            (self.device, self.bench.size(16 << 20), options::kernel().backward(&["x", "y"])?);
        let values = [1, 2, 3].map(|seed| positive(len, seed));
        let [x, y, grad_out] =
            [device.tensor(&values[0])?, device.tensor(&values[1])?, device.tensor(&values[2])?];
        let launch = |kernel: &Kernel, gradients: &mut [Tensor<f32>]| {
            let mut args = named! { "x" => &x, "y" => &y, "grad_out" => &grad_out };
            args.extend(["grad_x", "grad_y"].into_iter().zip(gradients));
            device.execute_named(kernel, Grid::threads(len), args)
        };
        self.both(
            work,
            &[len; 2],
            [&|it| launch(&kernel, it), &|it| launch(&options_by_hand::kernel(), it)],
            &|found| {
                (0..2).try_for_each(|input| {
                    check_some(&found[input], len, |at| {
                        let (slope, slack) = option_slopes(values[0][at], values[1][at])[input];
                        (slope * f64::from(values[2][at]), slack)
                    })
                })
            },
        )
    }
}
