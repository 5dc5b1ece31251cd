use wgweave::prelude::*;

#[kernel]
fn copy(from: &[f32], to: &mut [f32]) {
    to[0] = from[0];
}

fn main() -> wgweave::Result<()> {
    let device = Device::auto()?;
    let (integers, mut floats) = (device.zeros::<u32>(1)?, device.zeros::<f32>(1)?);
    copy::launch(&device, Grid::threads(1), &integers, &mut floats)
}
