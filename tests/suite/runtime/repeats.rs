//! Work that repeats is encoded ahead, and always does what it would have done otherwise.

use wgweave::prelude::*;

use crate::support::{add_constant, bump, own_device, read};

const LAUNCHES: u32 = 100;

/// Adds its input to `total`, and then one with each launch.
fn counter(device: &Device, total: &mut Tensor<u32>) -> Sequence {
    let sequence = device.record("count", |steps| {
        bump::launch(device, Grid::groups(1), total, 0)?;
        steps.expose("amount")?;
        (0..LAUNCHES).try_for_each(|_| bump::launch(device, Grid::groups(1), total, 1))?;
        steps.download("total", total)
    });
    sequence.unwrap()
}

/// Runs `work` until this many of its batches have been found encoded.
fn until_encoded_ahead(device: &Device, batches: u64, mut work: impl FnMut()) {
    let before = device.stats().batches_encoded_ahead;
    for _ in 0..2000 {
        work();
        if device.stats().batches_encoded_ahead >= before + batches {
            return;
        }
    }
    assert_eq!(device.stats().batches, 0, "only the CPU encodes nothing ahead");
}

#[test]
fn an_evaluation_that_is_ready_gives_way_to_any_change() {
    let device = own_device();
    let (mut total, mut other) = (device.zeros(1).unwrap(), device.tensor(&[5000]).unwrap());
    let sequence = counter(&device, &mut total);
    let expected = std::cell::Cell::new(0);
    let evaluate = |amount: u32| {
        let outputs = sequence.evaluate(named! { "amount" => amount }).unwrap();
        expected.set(expected.get() + amount + LAUNCHES);
        assert_eq!(outputs.get::<u32>("total").unwrap(), [expected.get()]);
    };
    let settle = || until_encoded_ahead(&device, 6, || evaluate(0));

    settle();
    evaluate(7);
    settle();
    total.write(&[3]).unwrap();
    expected.set(3);
    settle();
    total.swap_with(&mut other).unwrap();
    let left = expected.replace(5000);
    settle();
    assert_eq!(read(&other), [left]);

    let profiler = device.profiler().unwrap();
    evaluate(0);
    let profile = profiler.finish().unwrap();
    assert_eq!(profile.rows().iter().find(|row| row.name == "bump").unwrap().calls, 101);
}

#[test]
fn threads_share_a_sequence_beside_other_work() {
    let device = own_device();
    let mut total = device.zeros(1).unwrap();
    let sequence = counter(&device, &mut total);
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| (0..10).for_each(|_| drop(sequence.evaluate(named! {}).unwrap())));
        }
        let mut own = device.zeros(1).unwrap();
        for count in 1..30 {
            bump::launch(&device, Grid::groups(1), &mut own, 1).unwrap();
            assert_eq!(read(&own), [count]);
        }
    });
    assert_eq!(read(&total), [20 * LAUNCHES]);
}

#[test]
fn a_round_trip_that_is_ready_reads_what_is_asked_for() {
    let device = own_device();
    let (from, mut to) = (device.tensor(&[1, 2]).unwrap(), device.zeros(2).unwrap());
    let mut trip = |amount| {
        add_constant::launch(&device, Grid::groups(1), &from, amount, &mut to).unwrap();
        to.view(..).unwrap()
    };
    until_encoded_ahead(&device, 2, || assert_eq!(read(&trip(1)), [2, 3]));
    assert_eq!(read(&trip(1).view(1..).unwrap()), [3]);
    assert_eq!(read(&trip(2)), [3, 4]);
    trip(1);
    assert_eq!(read(&from), [1, 2]);
}

#[test]
fn an_eager_loop_that_reads_each_result_is_encoded_ahead() {
    let device = own_device();
    let input = device.tensor(&[0u32; 64]).unwrap();
    let step = |amount| {
        let mut x = input.view(..).unwrap();
        for _ in 0..LAUNCHES {
            let mut sum = device.zeros(64).unwrap();
            add_constant::launch(&device, Grid::groups(1), &x, amount, &mut sum).unwrap();
            x = sum;
        }
        assert_eq!(read(&x), [amount * LAUNCHES; 64]);
    };
    until_encoded_ahead(&device, 12, || step(1));
    (2..8).for_each(step);
}
