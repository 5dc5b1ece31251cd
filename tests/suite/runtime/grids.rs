//! Every id occurs exactly once, on grids of any size.

use wgweave::prelude::*;

use crate::support::{add_constant, bump, device, message, read, tensor, zeros};

#[test]
fn awkward_lengths() {
    for len in [0, 1, 2, 3, 5, 255, 257] {
        let (from, mut to) = (tensor(&(0..len as u32).collect::<Vec<_>>()), zeros(len));
        add_constant::launch(device(), Grid::threads(len), &from, 7, &mut to).unwrap();
        assert_eq!(read(&to), (7..len as u32 + 7).collect::<Vec<_>>());
    }
}

#[test]
fn one_element_more_than_65536_workgroups_hold() {
    #[kernel(workgroup_size = 256)]
    fn add_own_id(values: &mut [u32]) {
        let i = global_id().x;
        if (i as usize) < values.len() {
            values[i as usize] += i + 1;
        }
    }
    let len = (1 << 24) + 1;
    let mut values = zeros(len);
    add_own_id::launch(device(), Grid::threads(len), &mut values).unwrap();
    assert!(read(&values).into_iter().eq(1..=len as u32));
}

#[test]
fn long_grids_along_each_axis() {
    #[kernel(workgroup_size = 2)]
    fn count_visits(visits: &[Atomic<u32>]) {
        let at = workgroup_id();
        let size = num_workgroups();
        let is_consistent = global_id().x == 2 * at.x + local_index() && global_id().y == at.y;
        visits[(at.x + size.x * (at.y + size.y * at.z)) as usize].fetch_add(is_consistent as u32);
    }
    for size in [[70_001, 1, 2], [70_001, 2, 1], [2, 70_001, 1], [1, 2, 70_001]] {
        let mut visits = zeros(140_002 + 1);
        count_visits::launch(device(), Grid::groups(size), &mut visits).unwrap();
        let visits = read(&visits);
        assert!(visits[..140_002].iter().all(|&count| count == 2), "{size:?}");
        assert_eq!(visits[140_002], 0);
    }
}

/// With no parameters, with few, and with more than fit in any device's immediates.
#[test]
fn parameters_reach_a_grid_past_the_limit() {
    for count in [0, 1, 3, 30, 80] {
        let b = KernelBuilder::new("last_group", 1);
        let out = b.output::<u32>("out");
        let hash = (0..count)
            .fold(b.workgroup_id().x(), |hash, k| hash * 31 + b.param::<u32>(&k.to_string()));
        b.if_then(b.workgroup_id().x().eq(69_999), || out.store(0, hash));

        let mut out = zeros::<u32>(1);
        let args: Args = (0..count).map(|k| (k.to_string(), k + 1)).collect();
        device()
            .execute_named(&b.finish().unwrap(), Grid::groups(70_000), args.with("out", &mut out))
            .unwrap();
        assert_eq!(read(&out), [(0..count).fold(69_999, |hash, k| hash * 31 + k + 1)]);
    }
}

#[test]
fn impossible_grids_are_refused() {
    let mut values = tensor(&[1]);
    let mut refused = |grid| message(bump::launch(device(), grid, &mut values, 1));
    assert_eq!(
        refused(Grid::threads([4, -1])),
        "kernel `bump`: the grid's y size is -1; it must be zero or more"
    );
    assert_eq!(
        refused(Grid::groups(1 << 27)),
        "kernel `bump`: the grid has 8589934592 invocations along x, and ids are 32 bits wide; \
         let each invocation loop over several elements"
    );
    assert_eq!(
        refused(Grid::groups([65536, 65536])),
        "kernel `bump`: the grid has 4294967296 workgroups, and the limit is 4294967295; \
         let each invocation loop over several elements"
    );
    bump::launch(device(), Grid::groups([5, 0]), &mut values, 1).unwrap();
    assert_eq!(read(&values), [1]);
}
