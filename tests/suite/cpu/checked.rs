//! Each finding of the checked device, with its line and its invocations.

use wgweave::Error;
use wgweave::check::{Finding, Invocation};
use wgweave::prelude::*;

use crate::support::{add_constant, bump, message, runs_alone};

#[track_caller]
fn finding(launched: wgweave::Result<()>) -> Finding {
    match launched {
        Err(Error::Checked { finding, .. }) => *finding,
        other => panic!("no finding, but {other:?}"),
    }
}

/// The text of the line that a report names.
fn line(at: Invocation) -> &'static str {
    assert_eq!(at.location.file(), file!());
    include_str!("checked.rs").lines().nth(at.location.line() as usize - 1).unwrap().trim()
}

#[test]
fn a_race_across_workgroups_shows_both_accesses() {
    #[kernel(workgroup_size = 4)]
    fn smear(points: &mut [(u32, Vec3)]) {
        let i = global_id().x as usize;
        let next = points[(i + 4) % 8].1.y;
        storage_barrier();
        points[i].1.y = next;
    }
    let device = Device::checked().unwrap();
    let mut points = device.zeros(8).unwrap();
    let launched = smear::launch(&device, Grid::groups(2), &mut points);
    let Finding::Race { element, first, first_writes: false, second, second_writes: true, .. } =
        finding(launched.clone())
    else {
        panic!("{launched:?}");
    };
    assert_eq!((element.name(), element.index()), ("points", 0));
    assert_eq!(
        (line(first), line(second)),
        ("let next = points[(i + 4) % 8].1.y;", "points[i].1.y = next;")
    );
    let expected = format!(
        "kernel `smear`: a data race on `points[0].1.y`
  read by invocation (4, 0, 0) of workgroup (1, 0, 0), at {}
  written by invocation (0, 0, 0) of workgroup (0, 0, 0), at {}
  help: nothing orders workgroups, so write to another buffer, or launch twice",
        first.location, second.location
    );
    assert_eq!(message(launched), expected);
    assert!(matches!(points.to_vec(), Err(Error::Poisoned { .. })));
}

#[test]
fn a_race_between_distant_workgroups_of_a_large_launch() {
    #[kernel]
    fn wrap(x: &mut [f16]) {
        x[global_id().x as usize % x.len()] = f16::ONE;
    }
    let (device, len) = (Device::checked().unwrap(), 4 << 20);
    wrap::launch(&device, Grid::threads(len), &mut device.zeros(len).unwrap()).unwrap();
    let launched = wrap::launch(&device, Grid::threads(len), &mut device.zeros(len - 1).unwrap());
    let Finding::Race { element, first, second, .. } = finding(launched) else { panic!() };
    assert_eq!((element.index(), first.global_id[0] + second.global_id[0]), (0, len as u32 - 1));
}

#[test]
fn an_earlier_reader_is_not_hidden_by_the_writers_own_read() {
    #[kernel(workgroup_size = 3)]
    fn share(writer: u32, x: &mut [u32]) {
        let seen = x[0];
        x[1 + local_index() as usize] = seen;
        if local_index() == writer {
            x[0] = seen + 1;
        }
    }
    let device = Device::checked().unwrap();
    for writer in 0..3 {
        let launched =
            share::launch(&device, Grid::groups(1), writer, &mut device.zeros(4).unwrap());
        let Finding::Race { first, second, .. } = finding(launched) else { panic!() };
        assert!(second.local_id[0] == writer && first.local_id[0] != writer);
    }
}

#[test]
fn an_index_out_of_range_in_each_kind_of_memory() {
    #[kernel(workgroup_size = 1)]
    #[allow(unused_assignments)]
    fn reach(#[comptime] fixed: usize, case: u32, i: usize, x: &mut [u32]) {
        let mut tile = workgroup_memory::<[[u32; 3]; 9]>();
        let (mut own, pair) = ([0u32; 4], [x[0], x[1]]);
        match case {
            0 => x[i] = 1,
            1 => tile[0][i] = 1,
            2 => own[i] = 1,
            3 => x[0] = pair[i],
            4 => x[2..5][i] = 1,
            5 => own[fixed] = 1,
            6 => _ = x[i],
            _ => x[i..].fill(own[0]),
        }
    }
    let device = Device::checked().unwrap();
    let run = |case| {
        finding(reach::launch(&device, Grid::groups(1), 7, case, 7, &mut device.zeros(6).unwrap()))
    };
    for (case, expected) in
        (0..).zip([("x", 6), ("tile", 3), ("own", 4), ("pair", 2), ("x", 3), ("own", 4), ("x", 6)])
    {
        let Finding::OutOfRange { name, index: 7, len, at, .. } = run(case) else {
            panic!("case {case}")
        };
        assert_eq!((name.as_str(), len), expected);
        assert!(line(at).starts_with(&format!("{case} => ")), "{at}");
    }
    assert!(matches!(run(7), Finding::SliceOutOfRange { bound: 7, limit: 6, .. }));
}

#[test]
fn a_division_by_zero_unless_rust_allows_it() {
    #[kernel(workgroup_size = 4)]
    fn divide(#[comptime] fixed: i32, case: u32, x: &mut [i32]) {
        let i = global_id().x as usize;
        let by = x[i];
        match case {
            0 => x[i] = 7 / by,
            1 => x[i] %= by,
            2 => x[i] = 7i32.rem_euclid(by),
            3 => x[i] = 7i32.wrapping_div(by),
            4 => x[i] = (IVec2::ONE / IVec2::new(1, by)).x,
            5 => x[i] = (7 / by as i64) as i32,
            6 => x[i] = if by == 0 { by / fixed } else { 0 },
            _ => {
                x[i] = 7i32.checked_div(by).unwrap_or((1.0 / by as f32) as i32)
                    + if by != 0 { 7 / by } else { 0 }
            }
        }
    }
    let device = Device::checked().unwrap();
    let run = |case| {
        divide::launch(
            &device,
            Grid::groups(1),
            0,
            case,
            &mut device.tensor(&[1, 2, 0, 3]).unwrap(),
        )
    };
    for case in 0..7 {
        let Finding::DivisionByZero { at, .. } = finding(run(case)) else { panic!("case {case}") };
        assert!(at.global_id == [2, 0, 0] && line(at).starts_with(&format!("{case} => ")), "{at}");
    }
    run(7).unwrap();
}

#[test]
fn a_barrier_under_a_branch_names_its_line() {
    #[kernel(workgroup_size = [8, 4])]
    fn lopsided(case: u32) {
        if case == 0 && local_id().x == 0 {
            workgroup_barrier(); // under a branch
        }
        if case == 1 && global_id().y > 5 {
            return;
        }
        if workgroup_id().y == 1 {
            storage_barrier(); // after a return
        }
    }
    let device = Device::checked().unwrap();
    let run = |case| lopsided::launch(&device, Grid::groups([1, 2]), case);
    for (case, remark, absent) in
        [(0, "under a branch", [1, 0, 0]), (1, "after a return", [0, 6, 0])]
    {
        let Finding::DivergentBarrier { reached, missed, .. } = finding(run(case)) else {
            panic!()
        };
        assert!(
            line(reached).ends_with(remark) && missed.global_id == absent,
            "{reached}; {missed}"
        );
    }
    run(2).unwrap();
}

#[test]
fn a_read_of_workgroup_memory_that_nothing_wrote() {
    #[kernel(workgroup_size = 4)]
    fn gap(out: &mut [u32]) {
        let mut tile = workgroup_memory::<[[u32; 2]; 3]>();
        let lane = local_index() as usize;
        tile[lane / 2][lane % 2] = tile.len() as u32;
        workgroup_barrier();
        out[lane] = tile[lane.min(2)][1];
    }
    let device = Device::checked().unwrap();
    let launched = gap::launch(&device, Grid::groups(1), &mut device.zeros(4).unwrap());
    let Finding::Uninitialised { element, at, .. } = finding(launched) else { panic!() };
    assert_eq!(
        (element.to_string(), at.local_id, line(at)),
        ("tile[2][1]".into(), [2, 0, 0], "out[lane] = tile[lane.min(2)][1];")
    );
}

#[test]
fn a_read_of_an_uninitialised_tensor_whatever_wrote_the_rest() {
    let device = Device::checked().unwrap();
    let first_unwritten = |tensor: &Tensor<u32>| {
        let launched = add_constant::launch(
            &device,
            Grid::threads(6),
            tensor,
            0,
            &mut device.zeros(6).unwrap(),
        );
        launched.is_err().then(|| match finding(launched) {
            Finding::Uninitialised { element, .. } if element.name() == "from" => element.index(),
            other => panic!("{other}"),
        })
    };
    let (mut x, ones) = (device.uninit(6).unwrap(), device.tensor(&[1; 6]).unwrap());
    assert_eq!(first_unwritten(&x), Some(0));
    x.write_at(0, &[1, 1]).unwrap();
    assert_eq!(first_unwritten(&x), Some(2));
    add_constant::launch(&device, Grid::threads(1), &ones, 0, &mut x.view(2..3).unwrap()).unwrap();
    assert_eq!(first_unwritten(&x), Some(3));
    x.view(3..5).unwrap().copy_from(&x.view(2..4).unwrap()).unwrap();
    assert_eq!(first_unwritten(&x), Some(4));
    x.copy_from(&ones).unwrap();
    assert_eq!(first_unwritten(&x), None);

    // On any other device it is zeros.
    let cpu = Device::cpu().unwrap();
    let mut x = cpu.uninit(3).unwrap();
    bump::launch(&cpu, Grid::threads(3), &mut x, 2).unwrap();
    assert_eq!(x.to_vec().unwrap(), [2; 3]);
}

#[test]
fn the_loop_that_never_ends_is_blamed_and_prints_are_kept() {
    #[kernel(workgroup_size = 8)]
    fn stuck(x: &mut [u32]) {
        let i = global_id().x as usize;
        println!("started");
        while x[i] != 100 {
            for _ in 0..5 {
                x[i] += 1;
            }
        }
    }
    let device = Device::checked_with_step_budget(1000).unwrap();
    let mut x = device.tensor(&[0, 5, 10, 11, 20, 25, 30, 35]).unwrap();
    let printed = device.capture_prints(|| {
        let Finding::StepBudget { budget: 1000, at, .. } =
            finding(stuck::launch(&device, Grid::groups(1), &mut x))
        else {
            panic!()
        };
        assert_eq!((at.global_id, line(at)), ([3, 0, 0], "while x[i] != 100 {"));
        Ok(())
    });
    assert_eq!(printed.unwrap().len(), 8);
}

#[test]
fn the_environment_redirects_auto() {
    if runs_alone("export WGWEAVE_DEVICE=' Checked ' WGWEAVE_STEP_BUDGET=1_000") {
        assert_eq!(Device::auto().unwrap().info().kind, wgweave::DeviceKind::Checked);
    }
}

#[test]
fn an_unknown_device_in_the_environment_is_an_error() {
    if runs_alone("export WGWEAVE_DEVICE=cheked WGWEAVE_STEP_BUDGET=many") {
        let expected = "the environment variable `WGWEAVE_DEVICE` is `cheked`; set it to `gpu`, `cpu` or `checked`, or unset it";
        assert_eq!(message(Device::auto()), expected);
        assert!(message(Device::checked()).contains("`WGWEAVE_STEP_BUDGET` is `many`"));
    }
}
