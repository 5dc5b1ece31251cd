//! Uploads, launches and reads take effect in program order.

use std::time::{Duration, Instant};

use wgweave::prelude::*;

use crate::support::{add_constant, bump, device, own_device, read, tensor, zeros};

#[test]
fn an_upload_does_not_overtake_a_launch_nor_a_launch_a_read() {
    let (mut x, mut before) = (tensor(&[1]), zeros(1));
    add_constant::launch(device(), Grid::groups(1), &x, 0, &mut before).unwrap();
    x.write(&[2]).unwrap();
    let first = x.read();
    bump::launch(device(), Grid::groups(1), &mut x, 10).unwrap();
    let second = x.read();
    x.write(&[30]).unwrap();
    assert_eq!(
        [read(&x), second.wait().unwrap(), first.wait().unwrap(), read(&before)],
        [[30], [12], [2], [1]]
    );
}

#[test]
fn rounds_of_upload_launch_and_drop_with_reads_only_at_the_end() {
    // The pool treats small and large buffers differently.
    for (rounds, len) in [(500, 3), (20, 100_000)] {
        let round = |round: u32| {
            let (from, mut scratch, mut to) = (tensor(&vec![round; len]), zeros(len), zeros(len));
            bump::launch(device(), Grid::threads(len), &mut scratch, round).unwrap();
            add_constant::launch(device(), Grid::threads(len), &from, 1, &mut to).unwrap();
            (to, scratch.read())
        };
        let outputs: Vec<_> = (0..rounds).map(round).collect();
        for (round, (to, scratch)) in (0..).zip(outputs) {
            assert_eq!(
                (read(&to), scratch.wait().unwrap()),
                (vec![round + 1; len], vec![round; len])
            );
        }
    }
}

#[test]
fn a_pending_read_outlives_its_tensor_and_its_device() {
    let device = own_device();
    let pending = device.tensor(&[1, 2, 3]).unwrap().read();
    drop(device.tensor(&[7, 7, 7]).unwrap().read());
    drop(device);
    assert_eq!(pending.wait().unwrap(), [1, 2, 3]);
}

#[test]
fn recorded_work_starts_without_a_wait() {
    let device = own_device();
    let mut values = device.zeros(1).unwrap();
    // The second round finds the device's thread asleep.
    for round in 1..=2 {
        bump::launch(&device, Grid::groups(1), &mut values, 1).unwrap();
        let (ticket, start) = (values.read(), Instant::now());
        while !ticket.is_done() {
            assert!(start.elapsed() < Duration::from_secs(60), "the batch was never submitted");
            std::thread::sleep(Duration::from_millis(1));
        }
        assert_eq!(ticket.wait().unwrap(), [round]);
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn sixteen_threads_launch_and_read_on_one_device() {
    let shared = tensor(&[1000; 100]);
    std::thread::scope(|scope| {
        for thread in 0..16 {
            let shared = &shared;
            scope.spawn(move || {
                for round in 0..30 {
                    let mut own = tensor(&[round; 100]);
                    bump::launch(device(), Grid::threads(100), &mut own, thread).unwrap();
                    assert_eq!(pollster::block_on(own.read()).unwrap(), [round + thread; 100]);
                    add_constant::launch(device(), Grid::threads(100), shared, thread, &mut own)
                        .unwrap();
                    assert_eq!(read(&own), [1000 + thread; 100]);
                }
            });
        }
    });
}
