//! The checked device finds a missing barrier: `cargo run --example find_the_race`

use wgweave::Error;
use wgweave::check::Finding;
use wgweave::prelude::*;

/// Each workgroup adds up 64 values. Without its barrier, a GPU still often gets that right.
#[kernel(workgroup_size = 64)]
fn sum(#[comptime] has_barrier: bool, values: &[u32], sums: &mut [u32]) {
    let mut partial = workgroup_memory::<[u32; 64]>();
    let lane = local_index() as usize;
    partial[lane] = values[global_id().x as usize];
    workgroup_barrier();

    let mut stride = 32;
    while stride > 0 {
        if lane < stride {
            partial[lane] += partial[lane + stride];
        }
        if has_barrier {
            workgroup_barrier();
        }
        stride /= 2;
    }
    if lane == 0 {
        sums[workgroup_id().x as usize] = partial[0];
    }
}

fn main() -> wgweave::Result<()> {
    let device = Device::checked()?;
    let values = device.tensor(&(1..=64).collect::<Vec<u32>>())?;

    let mut sums = device.uninit(1)?;
    let report = sum::launch(&device, Grid::groups(1), false, &values, &mut sums).unwrap_err();
    println!("Without the barrier:\n\n{report}\n");
    assert!(
        matches!(report, Error::Checked { finding, .. } if matches!(*finding, Finding::Race { .. }))
    );

    let mut sums = device.uninit(1)?;
    sum::launch(&device, Grid::groups(1), true, &values, &mut sums)?;
    println!("With it: nothing to report, and the sum is {:?}.", sums.to_vec()?);
    assert_eq!(sums.to_vec()?, [64 * 65 / 2]);
    Ok(())
}
