//! Grids whose size a kernel computes.

use wgweave::prelude::*;

use crate::support::{bump, device, message, read, tensor, zeros};

#[kernel(workgroup_size = [4, 2])]
fn tally(seen: &[Atomic<u32>]) {
    seen[0].fetch_add(1);
    seen[1].fetch_max(num_workgroups().x * 100 + num_workgroups().y * 10 + num_workgroups().z);
}

#[test]
fn the_grid_is_what_the_tensor_holds_at_that_point() {
    let (mut size, mut seen) = (tensor(&[2, 0]), [(); 3].map(|()| zeros(2)));
    tally::launch(device(), IndirectGrid::groups(&size), &mut seen[0]).unwrap();
    bump::launch(device(), Grid::threads(2), &mut size, 3).unwrap();
    tally::launch(device(), IndirectGrid::groups(&size), &mut seen[1]).unwrap();
    let args = named! { "seen" => &mut seen[2] };
    device().execute_named(&tally::kernel(), IndirectGrid::threads(&size), args).unwrap();
    size.write(&[0, 0]).unwrap();
    assert_eq!(seen.each_ref().map(read), [[0, 0], [5 * 3 * 8, 531], [2 * 2 * 8, 221]]);
}

#[test]
fn a_grid_past_the_limit_is_an_error_and_never_an_empty_launch() {
    let device = crate::support::own_device();
    let (size, mut seen) = (device.tensor(&[1, 1, u32::MAX]).unwrap(), device.zeros(2).unwrap());
    tally::launch(&device, IndirectGrid::groups(&size), &mut seen).unwrap();
    assert_eq!(
        message(seen.to_vec()),
        "kernel `tally` did not run, since its indirect grid has 4294967295 workgroups along one axis, \
         and this device allows 65535; let each invocation loop over several elements"
    );
    assert_eq!(
        message(tally::launch(&device, IndirectGrid::groups(&device.zeros(4).unwrap()), &mut seen)),
        "kernel `tally`: the indirect grid's tensor has 4 elements; give it one for each axis, so 1, 2 or 3"
    );
}
