//! Kernels of our own, unchecked and vectorised as CubeCL's book advises, and transfers.

use std::cell::{Cell, RefCell};
use std::time::Instant;

use cubecl::bytes::Bytes;
use cubecl::prelude::*;
use cubecl::server::Handle;

use crate::harness::*;
use crate::{NAME, Peer};

#[cube(launch_unchecked)]
fn increment(x: &mut [f32]) {
    if ABSOLUTE_POS < x.len() {
        x[ABSOLUTE_POS] += 1.0;
    }
}

#[cube(launch_unchecked)]
fn add<N: Size>(a: &[Vector<f32, N>], b: &[Vector<f32, N>], sum: &mut [Vector<f32, N>]) {
    if ABSOLUTE_POS < sum.len() {
        sum[ABSOLUTE_POS] = a[ABSOLUTE_POS] + b[ABSOLUTE_POS];
    }
}

fn launch_increment(client: &Client, x: &Handle) {
    // SAFETY: `x` holds `TINY` values, and the kernel checks its index.
    unsafe {
        let x = BufferArg::from_raw_parts(x.clone(), TINY);
        increment::launch_unchecked(
            client,
            CubeCount::new_single(),
            CubeDim::new_1d(TINY as u32),
            x,
        );
    }
}

pub fn first_result() -> Outcome {
    let start = Instant::now();
    let client = cubecl::Device::default().client();
    let x = client.create_from_slice(f32::as_bytes(&[1.0; TINY]));
    launch_increment(&client, &x);
    let (found, seconds) = (client.read_one(x)?, start.elapsed().as_secs_f64());
    check_all(f32::from_bytes(&found), TINY, 0.0, |_| 2.0)?;
    println!("first result\t{NAME}\t{seconds}");
    Ok(())
}

impl Peer {
    pub fn launches(&self) -> Outcome {
        let (x, count) = (self.upload(&[0.0f32; TINY]), Cell::new(0.0));
        let counted = |found: Vec<f32>| check_all(&found, TINY, 0.0, |_| count.get());
        let launch = || {
            count.set(count.get() + 1.0);
            launch_increment(&self.client, &x);
            Ok(())
        };
        self.case(("tiny launch", "unchecked"), launch, |()| counted(self.read(&x)?))?;
        self.case(("round trip", "unchecked"), || launch().and(self.read(&x)), counted)
    }

    pub fn additions(&self) -> Outcome {
        for (work, len, count) in [("demo", 1_000_000, DEMO_ADDITIONS), ("add", 64 << 20, 1)] {
            if !self.bench.wants(work) {
                continue;
            }
            let len = self.bench.size(len);
            let values = [floats(len, 1), floats(len, 2)];
            let (a, b) = (self.upload(&values[0]), self.upload(&values[1]));
            let sum = || {
                let (sum, size) = (self.client.empty(4 * len), CubeDim::new_1d(256));
                let grid = cubecl::calculate_cube_count_elemwise(&self.client, len / 4, size);
                // SAFETY: each holds `len` values, and the kernel checks its index.
                unsafe {
                    let [a, b, out] =
                        [&a, &b, &sum].map(|it| BufferArg::from_raw_parts(it.clone(), len));
                    add::launch_unchecked(&self.client, grid, size, 4, a, b, out);
                }
                sum
            };
            let run = || {
                let sums = Vec::from_iter((0..count).map(|_| sum()));
                if work == "demo" { self.wait().map(|()| sums) } else { Ok(sums) }
            };
            self.case((work, "vectors of 4"), run, |sums| {
                let expected = |at: usize| f64::from(values[0][at] + values[1][at]);
                sums.iter().try_for_each(|sum| check_all(&self.read(sum)?, len, 0.0, expected))
            })?;
        }
        Ok(())
    }

    pub fn transfers(&self) -> Outcome {
        if !self.bench.wants("upload") && !self.bench.wants("download") {
            return Ok(());
        }
        let values = floats(self.bench.size(64 << 20), 3);
        let check = |found: &[f32]| check_all(found, values.len(), 0.0, |at| values[at].into());
        let upload = || Ok(self.upload(&values)).and_then(|handle| self.wait().map(|()| handle));
        self.case(("upload", "from a slice"), upload, |handle| check(&self.read(&handle)?))?;

        // Bytes that it may keep spare it a copy on the host.
        let shared = Bytes::from_elems(values.clone()).shared();
        let upload =
            || Ok(self.client.create(shared.clone())).and_then(|it| self.wait().map(|()| it));
        self.case(("upload", "from shared bytes"), upload, |handle| check(&self.read(&handle)?))?;

        let (handle, host) = (self.upload(&values), RefCell::new(vec![0.0; values.len()]));
        let borrow = || Ok(self.client.read_one(handle.clone())?);
        let download =
            || borrow().map(|it| host.borrow_mut().copy_from_slice(f32::from_bytes(&it)));
        self.case(("download", "copied"), download, |()| check(&host.borrow()))?;
        self.case(("download, or a loan", "lent"), borrow, |bytes| check(f32::from_bytes(&bytes)))
    }
}
