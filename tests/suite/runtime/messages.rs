//! `println!` and `assert!` in kernels.

use wgweave::prelude::*;
use wgweave::{Error, Message};

use crate::language::structs::Particle;
use crate::support::{add_constant, message, own_device};

fn texts(messages: &[Message]) -> Vec<&str> {
    messages.iter().map(|message| &message.text[..]).collect()
}

const PRINT_LINE: u32 = line!() + 6;

#[kernel(workgroup_size = [2, 2])]
#[allow(clippy::print_literal)]
fn describe(x: &[f32], particle: Particle, width: usize) {
    let id = global_id();
    println!("{id} has {:>width$.2}, {{braces}} and {}", x[id.x as usize], "text");
    if id == UVec3::new(1, 1, 0) {
        let first = &x[0];
        println!(
            "{particle:?} {first} {big:#x} {:?}",
            (-1i64, 0.1f64, Some(f16::ONE), true),
            big = 1u64 << 40
        );
        println!();
    }
}

#[test]
fn prints_are_formatted_as_rust_formats_them() {
    let (device, particle) = (own_device(), Particle::at(1.5));
    let x = device.tensor(&[0.125, -7.0]).unwrap();
    let printed = device
        .capture_prints(|| describe::launch(&device, Grid::groups(1), &x, particle, 6))
        .unwrap();
    let expected = [
        "[0, 0, 0] has   0.12, {braces} and text",
        "[1, 0, 0] has  -7.00, {braces} and text",
        "[0, 1, 0] has   0.12, {braces} and text",
        "[1, 1, 0] has  -7.00, {braces} and text",
        &format!("{particle:?} 0.125 0x10000000000 (-1, 0.1, Some(1.0), true)"),
        "",
    ];
    assert_eq!(texts(&printed), expected);
    assert_eq!(
        printed[1].to_string(),
        format!("[{}:{PRINT_LINE}, invocation (1, 0, 0)] {}", file!(), expected[1])
    );
}

#[test]
fn output_is_bounded_and_a_failure_is_never_crowded_out() {
    #[kernel]
    fn chatter(fails: bool) {
        println!("{}", global_id().x);
        assert!(!fails || global_id().x != 99_999);
    }
    let device = own_device();
    let printed =
        device.capture_prints(|| chatter::launch(&device, Grid::groups(400), false)).unwrap();
    let (notice, lines) = printed.split_last().unwrap();
    assert!((1000..4000).contains(&lines.len()), "{}", lines.len());
    assert!(lines.iter().all(|line| line.text == line.global_id[0].to_string()));
    assert_eq!(
        notice.text,
        format!(
            "... and {} more lines of `chatter`, for which there was no room",
            400 * 256 - lines.len()
        )
    );

    device.capture_prints(|| chatter::launch(&device, Grid::groups(400), true)).unwrap();
    let Err(Error::Assertion { first, count: 1, .. }) = device.synchronize() else {
        panic!("no failure")
    };
    assert_eq!(
        (&first.text[..], first.global_id),
        ("assertion failed: !fails || global_id().x != 99_999", [99_999, 0, 0])
    );
    device.synchronize().unwrap();
}

const ASSERT_LINE: u32 = line!() + 6;

#[kernel(workgroup_size = 4)]
pub fn halve(values: &[u32], halves: &mut [u32]) {
    let i = global_id().x as usize;
    if i < halves.len() {
        assert!(values[i] & 1 == 0, "element {i} is {}, which is odd", values[i]);
        halves[i] = values[i] / 2;
    }
}

#[test]
fn a_failed_assertion_reaches_whatever_depends_on_it() {
    let device = own_device();
    let (odd, even) = (device.tensor(&[2, 4, 7]).unwrap(), device.tensor(&[2, 4, 6]).unwrap());
    let [mut halves, mut later, mut apart] = [(); 3].map(|()| device.zeros(3).unwrap());
    halve::launch(&device, Grid::threads(3), &odd, &mut halves).unwrap();
    add_constant::launch(&device, Grid::threads(3), &halves, 1, &mut later).unwrap();
    halve::launch(&device, Grid::threads(3), &even, &mut apart).unwrap();

    let expected = format!(
        "kernel `halve` failed once: [{}:{ASSERT_LINE}, invocation (2, 0, 0)] element 2 is 7, which is odd",
        file!()
    );
    assert_eq!(message(later.to_vec()), expected);
    assert_eq!(message(pollster::block_on(halves.read())), expected);
    assert_eq!((apart.to_vec().unwrap(), odd.to_vec().unwrap()), (vec![1, 2, 3], vec![2, 4, 7]));

    halves.write(&[5, 5, 5]).unwrap();
    add_constant::launch(&device, Grid::threads(3), &halves, 1, &mut later).unwrap();
    assert_eq!(later.to_vec().unwrap(), [6, 6, 6]);
}

#[test]
fn a_pipeline_counts_failed_assertions() {
    let device = own_device();
    let pipeline = AsyncPipeline::new(&device, 8).unwrap();
    let inputs = [[2], [3]].map(|values| device.tensor(&values).unwrap());
    let submit = |k: usize| {
        halve::submit(
            &pipeline,
            Grid::threads(1),
            &inputs[usize::from(k % 100 == 7)],
            &mut device.zeros(1).unwrap(),
        )
    };
    let tickets: Vec<_> = (0..300).map(|k| submit(k).unwrap()).collect();
    assert!(matches!(pipeline.wait_all(), Err(Error::Assertion { .. })));
    assert_eq!((0..300).filter(|&k| tickets[k].wait().is_err()).collect::<Vec<_>>(), [7, 107, 207]);
    let stats = pipeline.shutdown();
    assert_eq!((stats.executed, stats.errors), (297, 3));
}

#[function]
fn fail(case: u32, mut step: u32) -> u32 {
    match case {
        0 => assert_eq!((case, step), (1, 0)),
        1 => assert_ne!(case, 1, "in case {case}"),
        2 => panic!("{step} is no step"),
        3 => unreachable!(),
        4 => return step.checked_sub(1).unwrap(),
        _ => {
            assert!(step > 0);
            while step < 10 {
                step *= 2;
            }
        }
    }
    step
}

#[test]
fn each_way_to_fail_says_what_rust_says() {
    #[kernel(workgroup_size = 4)]
    fn failing(case: u32, step: u32, out: &mut [u32]) {
        out[local_index() as usize] = fail(case, step);
    }
    let device = own_device();
    for case in 0..6 {
        let mut out = device.zeros(4).unwrap();
        failing::launch(&device, Grid::groups(1), case, 0, &mut out).unwrap();
        let Err(Error::Assertion { first, count: 4, .. }) = out.to_vec() else {
            panic!("case {case} passed")
        };
        let panic = std::panic::catch_unwind(|| fail(case, 0)).unwrap_err();
        let on_host = panic
            .downcast_ref::<String>()
            .map_or_else(|| *panic.downcast_ref::<&str>().unwrap(), String::as_str);
        assert_eq!(first.text, on_host);
    }
}

#[test]
fn a_failure_leaves_no_invocation_waiting_at_a_barrier() {
    #[kernel(workgroup_size = 64)]
    fn meet(out: &mut [u32]) {
        assert!(local_index() & 1 == 0);
        workgroup_barrier();
        out[global_id().x as usize] = 1;
    }
    let device = own_device();
    let mut out = device.zeros(128).unwrap();
    meet::launch(&device, Grid::groups(2), &mut out).unwrap();
    assert!(matches!(out.to_vec(), Err(Error::Assertion { count: 64, .. })));
}
