//! A long loop gives its value, or an error on a driver that cuts it short.

use wgweave::prelude::*;
use wgweave::{Error, Result, wgpu};

use crate::support::{App, add_constant, own_device};

#[kernel(workgroup_size = 1)]
fn total(x: &[u32], out: &mut [u32]) {
    for k in 0..x.len() {
        if x[k] == 0 {
            return;
        }
        out[0] = out[0] * x[k] + 1;
    }
}

#[track_caller]
fn assert_right_or_refused(found: &Tensor<u32>, expected: u32) {
    let info = found.device().info();
    match found.to_vec() {
        Err(error @ Error::LoopCutShort { .. }) => {
            assert!(
                info.name.contains("llvmpipe") && error.to_string().contains(&info.driver),
                "{error}"
            );
        }
        found => assert_eq!(found.unwrap(), [expected]),
    }
}

#[test]
fn in_a_kernel_and_in_what_is_computed_from_it() -> Result<()> {
    let (device, grid) = (own_device(), Grid::threads(1));
    for kernel in [total::kernel(), total::kernel().without_optimiser()] {
        for len in [60_000, 100_000, 1_000_000] {
            let (x, mut out, mut later) =
                (device.tensor(&vec![1u32; len])?, device.zeros::<u32>(1)?, device.zeros(1)?);
            device.execute_named(&kernel, grid, named! { "x" => &x, "out" => &mut out })?;
            add_constant::launch(&device, grid, &out, 1, &mut later)?;
            assert_right_or_refused(&out, len as u32);
            assert_right_or_refused(&later, len as u32 + 1);
            assert!(len > 60_000 || out.to_vec().is_ok());
        }
    }
    Ok(())
}

#[test]
fn in_wgsl_that_binds_as_many_buffers_as_the_device_allows() -> Result<()> {
    let device = App::open(wgpu::Features::empty()).join();
    let names = Vec::from_iter((1..device.info().limits.buffers).map(|k| format!("x{k}")));
    let declare = |(name, k)| format!("@group(0) @binding({k}) var<storage> {name}: array<u32>;");
    let kernel = Kernel::from_wgsl(&format!(
        "{} @group(0) @binding(0) var<storage, read_write> out: array<u32>;
         @compute @workgroup_size(1) fn main() {{
             for (var k = 0u; k < ({}[0]); k++) {{ out[0] += 1u; }}
         }}",
        String::from_iter(names.iter().zip(1..).map(declare)),
        names.join("[0] & "),
    ))?;
    for count in [1000u32, 100_000] {
        let (x, mut out) = (device.tensor(&[count])?, device.zeros::<u32>(1)?);
        let args = Args::from_iter(names.iter().map(|name| (name, &x))).with("out", &mut out);
        device.execute_named(&kernel, Grid::threads(1), args)?;
        assert_right_or_refused(&out, count);
        assert!(count > 1000 || out.to_vec().is_ok());
    }
    Ok(())
}
