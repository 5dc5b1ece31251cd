//! Pipelines, bind groups and buffers are reused, and a former owner's data never shows.

use wgweave::prelude::*;

use crate::support::{add_constant, bump, own_device, read};

#[test]
fn one_kernel_on_100_lengths_compiles_once() {
    let device = own_device();
    for len in 0..100 {
        let mut values = device.zeros(len).unwrap();
        bump::launch(&device, Grid::threads(len), &mut values, 3).unwrap();
        assert_eq!(read(&values), vec![3; len]);
    }
    assert_eq!(device.stats().kernels_compiled, 1);
}

#[test]
fn a_kernel_that_is_built_again_is_not_compiled_again() {
    let device = own_device();
    for _ in 0..3 {
        let kernel = KernelBuilder::new("empty", 1).finish().unwrap();
        device.execute_named(&kernel, Grid::groups(1), named! {}).unwrap();
    }
    assert_eq!(device.stats().kernels_compiled, 1);
}

#[test]
fn a_steady_loop_creates_nothing_and_shares_batches() {
    let device = own_device();
    let mut values = device.zeros(4).unwrap();
    for _ in 0..5000 {
        bump::launch(&device, Grid::threads(4), &mut values, 1).unwrap();
    }
    assert_eq!(read(&values), [5000; 4]);
    let stats = device.stats();
    assert_eq!((stats.buffers_created, stats.bind_groups_created), (1, 1));
    assert!((20..2500).contains(&stats.batches), "{stats:?}");
}

#[test]
fn a_loop_that_makes_large_zeros_shares_batches() {
    let (device, len) = (own_device(), 100_000);
    let mut sums = Vec::new();
    for _ in 0..400 {
        // It gets the last round's buffer, which holds threes.
        let mut x = device.zeros(len).unwrap();
        bump::launch(&device, Grid::groups(1), &mut x, 3).unwrap();
        let mut sum = device.zeros(1).unwrap();
        add_constant::launch(&device, Grid::groups(1), &x, 0, &mut sum).unwrap();
        sums.push(sum);
    }
    device.synchronize().unwrap();
    assert!(device.stats().batches < 380, "{:?}", device.stats());
    assert!(sums.iter().all(|sum| read(sum) == [3]));
}

#[test]
fn uploads_with_no_read_reuse_one_buffer() {
    let (device, values) = (own_device(), vec![1u32; 1 << 20]);
    for _ in 0..300 {
        device.tensor(&values).unwrap();
    }
    assert_eq!(device.stats().buffers_created, 1);
}

/// Gives a tensor of zeros whose buffer last held nines.
fn recycled<T: Numeric>(device: &Device, len: usize) -> Tensor<T> {
    drop(device.tensor(&[9u32; 64]).unwrap());
    device.synchronize().unwrap();
    let created = device.stats().buffers_created;
    let tensor = device.zeros(len).unwrap();
    assert_eq!(device.stats().buffers_created, created);
    tensor
}

#[test]
fn a_recycled_buffer_reads_as_zeros_even_out_of_range() {
    #[kernel(workgroup_size = 64)]
    fn peek(from: &[f16], to: &mut [f32]) {
        to[local_index() as usize] = from[local_index() as usize].to_f32();
    }
    let device = own_device();
    assert_eq!(read(&recycled::<u32>(&device, 10)), [0; 10]);
    for len in [0, 3] {
        let mut seen = device.tensor(&[1.0; 65]).unwrap();
        peek::launch(&device, Grid::groups(1), &recycled(&device, len), &mut seen).unwrap();
        assert_eq!(read(&seen)[..64], [0.0; 64]);
    }
}

/// Zeros are skipped for a kernel that overwrites its output. None of these launches does.
#[test]
fn elements_that_a_kernel_skips_are_zeros() {
    #[kernel(workgroup_size = 4)]
    fn skips(
        limit: &[u32],
        a: &mut [u32],
        b: &mut [u32],
        c: &mut [u32],
        d: &mut [u32],
        e: &mut [u32],
    ) {
        let i = global_id().x as usize;
        if i < limit.len() {
            a[i] = 1;
        }
        if i < b.len() && i < 2 {
            b[i] = 1;
        }
        if i < c.len() {
            c[i] = c[i].max(1);
        }
        if i >= d.len() || i >= limit.len() {
            return;
        }
        d[i] = 1;
        if i == 1 {
            return;
        }
        e[i] = 1;
    }
    let device = own_device();
    let stale = || {
        drop([(); 6].map(|()| device.tensor(&[9u32; 64]).unwrap()));
        device.synchronize().unwrap();
        [(); 5].map(|()| device.zeros::<u32>(4).unwrap())
    };
    for (limit, expected) in [
        (3, [[1, 1, 1, 0], [1, 1, 0, 0], [1; 4], [1, 1, 1, 0], [1, 0, 1, 0]]),
        (4, [[1; 4], [1, 1, 0, 0], [1; 4], [1; 4], [1, 0, 1, 1]]),
    ] {
        let [mut a, mut b, mut c, mut d, mut e] = stale();
        let limit = device.zeros(limit).unwrap();
        skips::launch(&device, Grid::groups(1), &limit, &mut a, &mut b, &mut c, &mut d, &mut e)
            .unwrap();
        assert_eq!([a, b, c, d, e].each_ref().map(read), expected);
    }

    let device = own_device();
    let from = device.zeros(100).unwrap();
    for (grid, written) in [(Grid::groups(1), 64), (Grid::groups([2, 0]), 0)] {
        drop(device.tensor(&[9u32; 100]).unwrap());
        device.synchronize().unwrap();
        let mut to = device.zeros(100).unwrap();
        add_constant::launch(&device, grid, &from, 1, &mut to).unwrap();
        assert_eq!(read(&to), (0..100).map(|i| u32::from(i < written)).collect::<Vec<_>>());
    }
}

#[test]
fn a_loop_with_temporary_tensors_stops_making_bind_groups() {
    let device = own_device();
    let input = device.tensor(&[0u32; 64]).unwrap();
    let plus_one = |x: &Tensor<u32>| {
        let mut sum = device.zeros(64).unwrap();
        add_constant::launch(&device, Grid::groups(1), x, 1, &mut sum).unwrap();
        sum
    };
    // It is longer than a batch, and batches end at other places each time.
    let step = |flush_at: u32| {
        let mut x = plus_one(&input);
        for layer in 0..100 {
            let (first, unused) = (plus_one(&x), plus_one(&x));
            x = plus_one(&first);
            drop(unused);
            if layer == flush_at {
                device.flush().unwrap();
            }
        }
        x
    };
    assert_eq!(read(&step(0)), [201; 64]);
    let before = device.stats();
    for round in 1..8 {
        let result = step(round * 13);
        if round % 2 == 1 {
            assert_eq!(read(&result), [201; 64]);
        }
    }
    let after = device.stats();
    assert_eq!(after.bind_groups_created, before.bind_groups_created);
    assert_eq!(after.buffers_created, before.buffers_created);
}

#[test]
fn a_buffer_that_the_open_batch_still_uses_serves_as_zeros_and_takes_an_upload() {
    let device = own_device();
    let mut sums = Vec::new();
    for round in 0..200 {
        let mut x = if round % 2 == 0 { device.tensor(&[round]) } else { device.zeros(1) }.unwrap();
        bump::launch(&device, Grid::groups(1), &mut x, 1).unwrap();
        sums.push(device.zeros(1).unwrap());
        add_constant::launch(&device, Grid::groups(1), &x, 0, &mut sums[round as usize]).unwrap();
    }
    let expected = (0..200).map(|round| vec![if round % 2 == 0 { round + 1 } else { 1 }]);
    assert!(sums.iter().map(read).eq(expected));

    let mut total = device.zeros(1).unwrap();
    for round in 0..3000 {
        let x = device.tensor(&[round]).unwrap();
        add_constant::launch(&device, Grid::groups(1), &x, 1, &mut total).unwrap();
    }
    assert_eq!(read(&total), [3000]);
    assert!(device.stats().buffers_created < 600, "{:?}", device.stats());
}
