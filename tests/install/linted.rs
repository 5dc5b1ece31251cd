//! Every macro, under the strictest lints that the same plain Rust would pass.
//! `scripts/check-install` builds this as a project of its own, in which wgweave has another name.

#![forbid(unsafe_code)]
#![deny(missing_docs, missing_debug_implementations, rust_2018_idioms, unused, unused_qualifications)]
#![deny(trivial_casts, trivial_numeric_casts, unreachable_pub, let_underscore_drop)]
#![deny(clippy::all, clippy::pedantic, clippy::nursery)]

use weave::prelude::*;
use wgweave_ops::{self as ops, Operator};

/// How a value is changed.
#[derive(Clone, Copy, Debug, KernelValue)]
pub enum Mode {
    /// Not at all.
    Keep,
    /// By the amount.
    Raise,
}

/// A change.
#[derive(Clone, Copy, Debug, KernelValue)]
pub struct Step<T> {
    mode: Mode,
    amount: T,
}

#[function]
impl<T: Numeric> Step<T> {
    /// The changed value.
    #[must_use]
    pub fn apply(self, value: T) -> T {
        match self.mode {
            Mode::Keep => value,
            Mode::Raise => value + self.amount,
        }
    }
}

/// A factor.
#[function]
pub trait Scale {
    /// Its value.
    fn factor() -> u32;
}

struct Twice;

#[function]
impl Scale for Twice {
    fn factor() -> u32 {
        2
    }
}

struct Union;

#[function]
impl Operator<u32> for Union {
    fn identity() -> u32 {
        0
    }

    fn combine(left: u32, right: u32) -> u32 {
        left | right
    }
}

#[function]
fn total(values: &[u32]) -> u32 {
    let mut sum = 0;
    for &value in values {
        sum += value;
    }
    sum
}

/// Changes each value, and adds up the results.
///
/// # Panics
///
/// If there are fewer values than invocations.
#[kernel(workgroup_size = SIZE)]
pub fn change<S: Scale, const SIZE: usize>(
    #[comptime] turns: u32,
    step: Step<u32>,
    values: &[u32],
    sum: &[Atomic<u32>],
) {
    let mut changed = workgroup_memory::<[u32; SIZE]>();
    let lane = local_index() as usize;
    assert!(lane < values.len(), "there is no value {lane}");
    let mut value = values[lane];
    #[unroll]
    for _ in 0..turns {
        value = step.apply(value);
    }
    changed[lane] = value * S::factor();
    workgroup_barrier();
    sum[0].fetch_add(changed[SIZE - 1 - lane]);
}

#[kernel]
fn never_launched(x: &mut [u32]) {
    x[0] = 1;
}

fn main() -> weave::Result<()> {
    let device = Device::auto()?;
    let (values, mut sum) = (device.tensor(&[1u32, 2])?, device.zeros(1)?);
    for mode in [Mode::Keep, Mode::Raise] {
        let step = Step { mode, amount: 10 };
        change::<Twice, 2>::launch(&device, Grid::groups(1), 3, step, &values, &mut sum)?;
    }
    assert_eq!(sum.to_vec()?, [2 * (1 + 2) + 2 * (31 + 32)]);

    let b = KernelBuilder::new("built", 1);
    let input = b.input::<u32>("values");
    b.output::<u32>("sum").store(0, expr!(b, |input| total(input)));
    let args = named! { "values" => &values, "sum" => &mut sum };
    device.execute_named(&b.finish()?, Grid::groups(1), args)?;
    assert_eq!(sum.to_vec()?, [3]);
    assert_eq!(ops::reduce(&values, Union, 0)?.to_vec()?, [3]);
    assert_eq!(never_launched::kernel().name(), "never_launched");
    Ok(())
}
