//! Recording once, and evaluating many times.

use std::time::Duration;

use wgweave::prelude::*;
use wgweave::{Error, SequenceError};

use crate::support::{
    add_constant, bump, device, message, own_device, read, saxpy, slow, tensor, zeros,
};

/// Makes its own output, and knows nothing of sequences.
fn plus(x: &Tensor<u32>, amount: u32) -> wgweave::Result<Tensor<u32>> {
    let mut sum = x.device().zeros(x.shape())?;
    add_constant::launch(x.device(), Grid::threads(x.len()), x, amount, &mut sum)?;
    Ok(sum)
}

fn adder(device: &Device, len: usize) -> Sequence {
    let sequence = device.record("adder", |steps| {
        let mut x = device.zeros(len)?;
        steps.upload("input", &mut x)?;
        let once = plus(&x, 1)?;
        steps.expose("amount")?;
        steps.download("once", &once)?;
        let twice = plus(&once, 20)?;
        steps.expose_as("amount", "second")?;
        steps.download("twice", &twice)
    });
    sequence.unwrap()
}

#[test]
fn inputs_and_parameters_hold_for_one_evaluation() {
    let sequence = adder(device(), 2);
    let tickets = [
        named! { "input" => &[1u32, 2], "amount" => 100u32 },
        named! { "second" => 7u32, "input" => &[3u32, 4][..] },
        named! { "input" => &tensor(&[5u32, 6]) },
        named! { "input" => &own_device().tensor(&[7u32, 8]).unwrap() },
    ]
    .map(|inputs| sequence.submit(inputs).unwrap());
    drop(sequence);
    let expected =
        [[[101, 102], [121, 122]], [[4, 5], [11, 12]], [[6, 7], [26, 27]], [[8, 9], [28, 29]]];
    for (ticket, [once, twice]) in tickets.iter().zip(expected).rev() {
        assert_eq!(ticket.wait().unwrap().get::<u32>("once").unwrap(), once);
        let mut values = [0u32; 2];
        pollster::block_on(ticket).unwrap().read_into("twice", &mut values).unwrap();
        assert_eq!(values, twice);
    }
}

#[test]
fn recording_runs_nothing_and_each_evaluation_runs_it_all_again() {
    let (mut total, mut copy, mut made, one) = (tensor(&[5u32]), zeros(1), None, Grid::groups(1));
    let sequence = device().record("again", |steps| {
        bump::launch(device(), one, &mut total, 1)?;
        copy.copy_from(&total)?;
        let (mut fresh, mut constant) = (zeros::<u32>(2), tensor(&[40u32]));
        bump::launch(device(), IndirectGrid::threads(&total), &mut fresh, 3)?;
        bump::launch(device(), one, &mut constant, 2)?;
        fresh.view(1..)?.copy_from(&constant)?;
        steps.download("fresh", made.insert(fresh))
    });
    let (sequence, made) = (sequence.unwrap(), made.unwrap());
    assert_eq!((read(&total), read(&copy)), (vec![5], vec![0]));
    assert!(message(made.to_vec()).ends_with(
        "sequence `again`: it made this tensor, and has not been evaluated; evaluate it first"
    ));
    for expected in [6, 7, 8] {
        assert_eq!(sequence.evaluate(named! {}).unwrap().get::<u32>("fresh").unwrap(), [3, 42]);
        assert_eq!((read(&copy), read(&made)), (vec![expected], vec![3, 42]));
    }
}

#[test]
fn one_name_sets_a_parameter_of_many_launches_across_batches() {
    let (x, mut y) = (tensor(&[1.0f32, 2.0]), zeros(2));
    let sequence = device().record("many", |steps| {
        (0..600).try_for_each(|_| {
            saxpy::launch(device(), Grid::groups(1), 0.0, &x, &mut y).and(steps.expose("a"))
        })
    });
    sequence.unwrap().evaluate(named! { "a" => 0.5f32 }).unwrap();
    assert_eq!(read(&y), [300.0, 600.0]);
}

#[test]
fn replay_creates_nothing() {
    let device = own_device();
    let (sequence, input) = (adder(&device, 50_000), vec![1u32; 50_000]);
    let evaluate =
        || sequence.evaluate(named! { "input" => &input }).unwrap().get::<u32>("twice").unwrap();
    evaluate();
    let counts = || {
        (
            device.stats().buffers_created,
            device.stats().bind_groups_created,
            device.memory().staging_bytes,
        )
    };
    let before = counts();
    assert!((0..20).all(|_| evaluate() == vec![22; 50_000]));
    assert_eq!(counts(), before);
}

#[test]
fn a_wait_can_time_out_and_be_repeated() {
    let device = own_device();
    let sequence =
        device.record("slow", |steps| steps.download("sums", &slow(&device)?.0)).unwrap();
    // A busy machine can keep this thread away until the kernel has finished.
    let times_out = |it: &Ticket<_>| {
        matches!(it.wait_timeout(Duration::from_millis(2)), Err(Error::Timeout { .. }))
    };
    let ticket = (0..5).map(|_| sequence.submit(named! {}).unwrap()).find(times_out).unwrap();
    let expected = slow(&device).unwrap().1;
    for timeout in [Duration::MAX, Duration::ZERO] {
        assert_eq!(ticket.wait_timeout(timeout).unwrap().get::<u32>("sums").unwrap()[0], expected);
    }
}

#[test]
fn independent_sequences_share_one_batch() {
    let device = own_device();
    let (first, second) = (adder(&device, 1), adder(&device, 1));
    let both = [(&first, named! { "input" => &[1u32] }), (&second, named! { "input" => &[2u32] })];
    let tickets = Sequence::submit_together(both).unwrap();
    let found: Vec<_> =
        tickets.iter().map(|it| it.wait().unwrap().get::<u32>("twice").unwrap()).collect();
    assert_eq!((found, device.stats().batches), (vec![vec![22], vec![23]], 1));
}

#[test]
fn sequences_that_share_memory_keep_their_order_together() {
    let (mut shared, one) = (zeros::<u32>(1), Grid::groups(1));
    let writer = device()
        .record("writer", |_| (0..3).try_for_each(|_| bump::launch(device(), one, &mut shared, 1)));
    let reader = device().record("reader", |steps| steps.download("twice", &shared)).unwrap();
    let (writer, adder) = (writer.unwrap(), adder(device(), 1));
    let last = |evaluations: Vec<(&Sequence, Args<'_>)>| {
        let tickets = Sequence::submit_together(evaluations).unwrap();
        tickets.last().unwrap().wait().unwrap().get::<u32>("twice").unwrap()[0]
    };
    assert_eq!(last(vec![(&writer, named! {}), (&reader, named! {})]), 3);
    assert_eq!(last(vec![(&writer, named! {}), (&adder, named! { "input" => &shared })]), 27);
    assert_eq!(
        last(vec![
            (&adder, named! { "input" => &[0u32] }),
            (&adder, named! { "input" => &[9u32] })
        ]),
        30
    );
}

#[test]
fn threads_take_turns_with_one_sequence() {
    let sequence = adder(device(), 3);
    std::thread::scope(|scope| {
        for thread in 0..8u32 {
            let sequence = &sequence;
            scope.spawn(move || {
                for round in 0..30u32 {
                    let outputs = sequence
                        .evaluate(named! { "input" => &[thread * 100; 3], "amount" => round });
                    assert_eq!(
                        outputs.unwrap().get::<u32>("twice").unwrap(),
                        [thread * 100 + round + 20; 3]
                    );
                }
            });
        }
    });
}

#[test]
fn a_failed_assertion_spoils_one_evaluation() {
    #[kernel(workgroup_size = 1)]
    fn halve(x: &mut [u32]) {
        assert!(x[0] & 1 == 0, "odd");
        x[0] /= 2;
    }
    let device = own_device();
    let sequence = device.record("halve", |steps| {
        let mut x = device.zeros(1)?;
        steps.upload("x", &mut x)?;
        halve::launch(&device, Grid::groups(1), &mut x)?;
        steps.download("x", &x)
    });
    let sequence = sequence.unwrap();
    let [odd, even] = [3u32, 8].map(|x| sequence.submit(named! { "x" => &[x] }).unwrap());
    assert!(matches!(odd.wait(), Err(Error::Assertion { .. })));
    assert_eq!(even.wait().unwrap().get::<u32>("x").unwrap(), [4]);
}

#[test]
fn mistakes_in_an_evaluation() {
    let (sequence, two) = (adder(device(), 2), [1u32, 2]);
    for (inputs, expected) in [
        (
            named! { "inptu" => &two },
            "no upload or exposed parameter is named `inptu`; did you mean `input`?",
        ),
        (
            named! { "x" => &two },
            "no upload or exposed parameter is named `x`; it takes `input`, `amount`, `second`",
        ),
        (
            named! { "amount" => 1u32 },
            "nothing was passed for `input`; pass every upload to each evaluation",
        ),
        (named! { "input" => &two, "input" => &two }, "`input` was passed twice; pass it once"),
        (named! { "input" => &[1i32, 2] }, "`input` was given a `&[i32]`; pass a `&[u32]`"),
        (named! { "input" => two }, "`input` was given a `[u32; 2]`; pass a `&[u32]`"),
        (named! { "input" => &two, "amount" => 1 }, "`amount` was given a `i32`; pass a `u32`"),
        (
            named! { "input" => &two[..1] },
            "`input` was recorded with 2 elements, and was given 1; pass that many, or record a sequence for this size",
        ),
    ] {
        assert_eq!(message(sequence.submit(inputs)), format!("sequence `adder`: {expected}"));
    }
    let outputs = sequence.evaluate(named! { "input" => &two }).unwrap();
    assert_eq!(
        message(outputs.get::<u32>("twise")),
        "sequence `adder`: no download is named `twise`; did you mean `twice`?"
    );
    assert_eq!(
        message(outputs.get::<f32>("once")),
        "sequence `adder`: `once` holds `u32`, and was read as `f32`; read it as `u32`"
    );
    assert!(matches!(
        outputs.read_into("once", &mut [0u32; 3]),
        Err(Error::Sequence { fault: SequenceError::WrongLength { .. }, .. })
    ));
    let elsewhere = adder(&own_device(), 2);
    let both = [&sequence, &elsewhere].map(|it| (it, named! { "input" => &two }));
    assert!(message(Sequence::submit_together(both)).contains("is on another device"));
}

#[test]
fn mistakes_in_a_recording_change_nothing() {
    let (mut x, one) = (tensor(&[1u32]), Grid::groups(1));
    let (pipeline, other) =
        (AsyncPipeline::new(device(), 4).unwrap(), own_device().zeros::<u32>(1).unwrap());
    type Mistake<'a> = &'a dyn Fn(&mut wgweave::Recorder, &mut Tensor<u32>) -> wgweave::Result<()>;
    let mistakes: [(Mistake<'_>, _); 12] = [
        (
            &|_, x| x.to_vec().map(drop),
            "nothing runs while it is recorded, so it cannot read a tensor; do that before or after, and name results with `download`",
        ),
        (&|_, x| x.read().wait().map(drop), "cannot read a tensor"),
        (&|_, _| device().synchronize(), "cannot wait for the device"),
        (&|_, x| bump::submit(&pipeline, one, x, 1).map(drop), "cannot submit to a pipeline"),
        (&|_, x| x.copy_from(&other), "cannot copy between devices"),
        (&|_, _| device().record("inner", |_| Ok(())).map(drop), "cannot record another sequence"),
        (
            &|steps, _| steps.expose("amont"),
            "`bump` has no parameter `amont`; did you mean `amount`?",
        ),
        (&|steps, _| steps.expose("values"), "`bump` has no parameter `values`; it has `amount`"),
        (
            &|steps, x| steps.download("x", x).and(steps.expose("amount")),
            "`amount` does not follow a launch",
        ),
        (
            &|steps, x| steps.expose("amount").and(steps.upload("amount", x)),
            "`amount` already names something else",
        ),
        (&|steps, _| steps.download("other", &other), "`other` is on another device"),
        (&|_, _| panic!("a slip"), "your callback panicked: a slip"),
    ];
    for (mistake, expected) in mistakes {
        let found = message(device().record("wrong", |steps| {
            bump::launch(device(), one, &mut x, 1).and(mistake(steps, &mut x))
        }));
        assert!(found.contains(expected), "{found}");
        assert_eq!(read(&x), [1]);
    }
}
