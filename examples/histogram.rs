//! A weighted histogram. Each workgroup counts in its own memory, then adds its counts to the total.

use wgweave::prelude::*;

const BINS: usize = 16;

/// The values that the bins cover.
#[derive(Clone, Copy, KernelValue)]
struct Interval {
    low: f32,
    high: f32,
}

#[function]
impl Interval {
    fn bin_of(self, x: f32) -> Option<usize> {
        let fraction = (x - self.low) / (self.high - self.low);
        if (0.0..1.0).contains(&fraction) { Some((fraction * BINS as f32) as usize) } else { None }
    }
}

#[kernel(workgroup_size = 256)]
fn histogram(interval: Interval, values: &[f32], counts: &[Atomic<u32>], sums: &[Atomic<f32>]) {
    let own_counts = workgroup_memory::<[Atomic<u32>; BINS]>();
    let own_sums = workgroup_memory::<[Atomic<f32>; BINS]>();

    let threads = (num_workgroups().x * workgroup_size().x) as usize;
    for i in (global_id().x as usize..values.len()).step_by(threads) {
        if let Some(bin) = interval.bin_of(values[i]) {
            own_counts[bin].fetch_add(1);
            own_sums[bin].fetch_add(values[i]);
        }
    }
    workgroup_barrier();

    let bin = local_index() as usize;
    if bin < BINS {
        counts[bin].fetch_add(own_counts[bin].load());
        sums[bin].fetch_add(own_sums[bin].load());
    }
}

/// The sum of four uniform numbers, which is close to a bell curve.
fn sample(i: u32) -> f32 {
    let mixed = (i ^ i >> 7).wrapping_mul(0x9e37_79b9);
    let bytes = (mixed ^ mixed >> 15).wrapping_mul(0x9e37_79b9).to_le_bytes();
    bytes.map(f32::from).iter().sum::<f32>() / 128.0 - 4.0
}

fn main() -> wgweave::Result<()> {
    let device = Device::auto()?;
    let values: Vec<f32> = (0..1_000_000).map(sample).collect();
    let interval = Interval { low: -4.0, high: 4.0 };

    let (mut counts, mut sums) = (device.zeros(BINS)?, device.zeros(BINS)?);
    histogram::launch(
        &device,
        Grid::groups(64),
        interval,
        &device.tensor(&values)?,
        &mut counts,
        &mut sums,
    )?;
    let (counts, sums) = (counts.to_vec()?, sums.to_vec()?);

    // The same method runs on the host.
    let mut expected = [0; BINS];
    values.iter().filter_map(|&x| interval.bin_of(x)).for_each(|bin| expected[bin] += 1);
    assert_eq!(counts, expected);

    println!("{} values on {}\n  mean   count", values.len(), device.info());
    for (count, sum) in counts.into_iter().zip(sums) {
        println!("{:6.2} {count:7} {}", sum / count as f32, "#".repeat(count as usize / 3000));
    }
    Ok(())
}
