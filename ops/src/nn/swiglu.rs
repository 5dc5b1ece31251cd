//! The gate of a feed-forward layer, on the two halves of one product.

use wgweave::prelude::*;

use crate::buffer::width_for;
use crate::functions::{sigmoid, silu};
use crate::gradient::with_rule;
use crate::kernels::built;
use crate::pack::{Pack, packed};
use crate::shape::check;
use crate::{Error, FloatElement, Result};

const NAME: &str = "swiglu";

/// `silu(gate) * up`, where each row of `x` is `gate` and then `up`. The last axis is halved.
pub fn swiglu<T: FloatElement>(x: &Tensor<T>) -> Result<Tensor<T>> {
    check(NAME, x.device(), x)?;
    let Some((&last, batch)) = x.shape().split_last().filter(|it| it.0.is_multiple_of(2)) else {
        return Err(Error::shape(NAME, x.shape(), "the last axis must have two equal halves"));
    };
    let (half, width) = (last / 2, width_for(last / 2));
    let grid = Grid::threads(x.len() / 2 / width);
    let forward = || {
        let mut out = x.device().uninit([batch, &[half]].concat())?;
        let kernel = built(|&width: &usize| Ok(packed!(gate_rows<>(), T: width)), width)?;
        let args = named! { "half" => half / width, "x" => x, "out" => &mut out };
        x.device().execute_named(&kernel, grid, args)?;
        Ok(out)
    };
    with_rule(x, forward, |rule, _| {
        let x = rule.keep(x);
        move |gradient| {
            let x = x.tensor()?;
            let mut out = x.device().uninit(x.shape())?;
            let args = named! { "half" => half / width, "x" => &x, "gradient" => gradient, "out" => &mut out };
            x.device().execute_named(&packed!(gate_rows_backward<>(), T: width), grid, args)?;
            Ok(out)
        }
    })
}

#[function]
pub fn gated(gate: Vec4, up: Vec4) -> Vec4 {
    gate.map(silu) * up
}

#[kernel]
fn gate_rows<P: Pack>(half: usize, x: &[P], out: &mut [P]) {
    let i = global_id().x as usize;
    if i < out.len() {
        let at = i + i / half * half;
        out[i] = P::narrow(gated(x[at].widen(), x[at + half].widen()));
    }
}

#[kernel]
fn gate_rows_backward<P: Pack>(half: usize, x: &[P], gradient: &[P], out: &mut [P]) {
    let i = global_id().x as usize;
    if i < gradient.len() {
        let at = i + i / half * half;
        let (gate, up) = (x[at].widen(), x[at + half].widen());
        let share = gate.map(sigmoid);
        let passed = gradient[i].widen() * share;
        out[at] = P::narrow(passed * up * (Vec4::ONE + gate * (Vec4::ONE - share)));
        out[at + half] = P::narrow(passed * gate);
    }
}
