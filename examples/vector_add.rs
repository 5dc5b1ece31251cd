//! Adds two vectors with a kernel written in Rust: `cargo run --example vector_add`

use wgweave::prelude::*;

#[kernel(workgroup_size = 256)]
fn vector_add(a: &[f32], b: &[f32], sum: &mut [f32]) {
    let i = global_id().x as usize;
    if i < sum.len() {
        sum[i] = a[i] + b[i];
    }
}

fn main() -> wgweave::Result<()> {
    println!("{}", vector_add::kernel().wgsl());

    let device = Device::auto()?;
    let a = device.tensor(&[1.0f32, 2.0, 3.0, 4.0])?;
    let b = device.tensor(&[10.0f32, 20.0, 30.0, 40.0])?;
    let mut sum = device.zeros::<f32>(a.len())?;

    vector_add::launch(&device, Grid::threads(sum.len()), &a, &b, &mut sum)?;

    let sum = sum.to_vec()?;
    println!("{sum:?} on {}", device.info());
    assert_eq!(sum, [11.0, 22.0, 33.0, 44.0]);
    Ok(())
}
