//! wgweave's launches and transfers, with the same harness as the peer's.

use std::cell::{Cell, RefCell};
use std::time::Instant;

use wgweave::prelude::*;

use crate::harness::*;

#[kernel]
fn increment(x: &mut [f32]) {
    let i = global_id().x as usize;
    if i < x.len() {
        x[i] += 1.0;
    }
}

/// From before the device is opened until one kernel's result is on the host.
pub fn first_result() -> Outcome {
    let start = Instant::now();
    let device = Device::gpu()?;
    let mut x = device.tensor(&[1.0f32; TINY])?;
    increment::launch(&device, Grid::threads(TINY), &mut x)?;
    let (found, seconds) = (x.to_vec()?, start.elapsed().as_secs_f64());
    check_all(&found, TINY, 0.0, |_| 2.0)?;
    println!("first result\twgweave\t{seconds}");
    Ok(())
}

pub fn run(bench: &Bench, device: &Device) -> Outcome {
    let (wait, count) = (|| Ok(device.synchronize()?), Cell::new(0.0));
    let counted = |found: Vec<f32>| check_all(&found, TINY, 0.0, |_| count.get());
    let mut x = device.zeros::<f32>(TINY)?;
    let same = x.reshape(TINY)?;
    let mut launch = || {
        count.set(count.get() + 1.0);
        Ok(increment::launch(device, Grid::threads(TINY), &mut x)?)
    };
    bench.case(("tiny launch", "wgweave"), &mut launch, wait, |()| counted(same.to_vec()?))?;
    bench.case(("round trip", "wgweave"), || launch().and(Ok(same.to_vec()?)), wait, counted)?;

    let len = bench.size(1_000_000);
    let values = [floats(len, 1), floats(len, 2)];
    let (a, b) = (device.tensor(&values[0])?, device.tensor(&values[1])?);
    let demo = || {
        let sums =
            (0..DEMO_ADDITIONS).map(|_| wgweave_ops::add(&a, &b)).collect::<Result<Vec<_>, _>>()?;
        wait().map(|()| sums)
    };
    bench.case(("demo", "wgweave"), demo, wait, |sums| {
        let sum = |at: usize| f64::from(values[0][at] + values[1][at]);
        sums.iter().try_for_each(|found| check_all(&found.to_vec()?, len, 0.0, sum))
    })?;

    if bench.wants("upload") || bench.wants("download") {
        let values = floats(bench.size(64 << 20), 3);
        let check = |found: Vec<f32>| check_all(&found, values.len(), 0.0, |at| values[at].into());
        let upload = || Ok(device.tensor(&values)?).and_then(|tensor| wait().map(|()| tensor));
        bench.case(("upload", "wgweave"), upload, wait, |tensor| check(tensor.to_vec()?))?;
        let (tensor, host) = (device.tensor(&values)?, RefCell::new(vec![0.0; values.len()]));
        let download = || Ok(tensor.read_into(&mut host.borrow_mut())?);
        bench.case(("download", "wgweave"), download, wait, |()| {
            check(host.replace(vec![0.0; values.len()]))
        })?;
        let borrow = || Ok(tensor.read_mapped().wait()?);
        bench
            .case(("download, or a loan", "wgweave"), borrow, wait, |lent| check(lent.to_vec()))?;
    }
    Ok(())
}
