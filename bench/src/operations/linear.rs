//! One row by a large weight, in each of the forms that a weight can have.

use std::cell::{Cell, RefCell};

use wgweave::prelude::*;
use wgweave_ops::{self as ops, Bits, Linear, Quantised, Weight};

use crate::harness::*;
use crate::ours::{Ours, WAY};

/// The copies of a weight take this many bytes together, which is several times a GPU's cache.
const ROTATION: usize = 400 << 20;

impl Ours<'_> {
    pub fn linear(&self) -> Outcome {
        let works = ["linear of 4 bits", "linear of 8 bits", "linear of bf16"];
        if !works.iter().any(|work| self.bench.wants(work)) {
            return Ok(());
        }
        let shape = [4096, 14336].map(|size| self.bench.size(size));
        let values = self.device.tensor_with_shape(shape, &floats(shape[0] * shape[1], 2))?;
        let copies = |bits: usize| 0..(8 * ROTATION / bits).div_ceil(4096 * 14336);

        let halves =
            copies(16).map(|_| ops::cast::<f16>(&values)).collect::<ops::Result<Vec<_>>>()?;
        self.rotate((works[0], "in f16"), &halves, ops::cast(&halves[0])?)?;
        for (work, bits, width) in [(works[0], Bits::Four, 4), (works[1], Bits::Eight, 8)] {
            let weights = copies(width).map(|_| Quantised::new(&values, bits));
            let weights = weights.collect::<ops::Result<Vec<_>>>()?;
            self.rotate((work, WAY), &weights, weights[0].dequantise()?)?;
        }
        let brains =
            copies(16).map(|_| ops::cast::<bf16>(&values)).collect::<ops::Result<Vec<_>>>()?;
        self.rotate((works[2], WAY), &brains, ops::cast(&brains[0])?)
    }

    /// Takes the weights in turn, all of which stand for `exact`. Each product has the one before
    /// as its residual, so that they cannot overlap, just as a model's layers cannot.
    fn rotate<W>(&self, names: (&str, &str), weights: &[W], exact: Tensor<f32>) -> Outcome
    where
        for<'w> &'w W: Into<Weight<'w, f16>>,
    {
        let (n, k) = (exact.shape()[0], exact.shape()[1]);
        let x = ops::cast::<f16>(&self.device.tensor(&floats(k, 1))?)?;
        let (turn, before) = (Cell::new(0), RefCell::new(self.device.zeros(n)?));
        let run = || {
            let weight = &weights[turn.replace((turn.get() + 1) % weights.len())];
            let next = Linear::new(&x, weight.into()).residual(&before.borrow()).run()?;
            before.replace(next);
            Ok(())
        };
        self.case(names, run, |()| {
            before.replace(self.device.zeros(n)?);
            run()?;
            let [found, x] = [&*before.borrow(), &x]
                .map(|it| ops::cast::<f32>(it)?.to_vec().map_err(ops::Error::from));
            check_product(&found?, [&x?, &exact.to_vec()?], ([1, k, n], true), f16::EPSILON.into())
        })
    }
}
