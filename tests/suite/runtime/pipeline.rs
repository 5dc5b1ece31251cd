//! Tickets, depth, statistics and failures of the async pipeline.

use wgweave::Error;
use wgweave::prelude::*;

use crate::support::{add_constant, bump, device, message, own_device, read, tensor, zeros};

fn pipeline(depth: usize) -> AsyncPipeline {
    AsyncPipeline::new(device(), depth).unwrap()
}

fn counts(stats: wgweave::PipelineStats) -> [u64; 3] {
    [stats.submitted, stats.executed, stats.errors]
}

/// Fits its arguments, and no device.
#[kernel(workgroup_size = 16384)]
fn too_wide(input: &[u32], out: &mut [u32]) {
    out[0] = input[0];
}

#[test]
fn tickets_can_be_waited_on_and_awaited_twice() {
    let (pipeline, mut values) = (pipeline(8), zeros(2));
    let written = pipeline.write(&mut values, &[1, 2]).unwrap();
    let launched = bump::submit(&pipeline, Grid::threads(2), &mut values, 10).unwrap();
    let args = named! { "amount" => 100u32, "values" => &mut values };
    let named = pipeline.submit(&bump::kernel(), Grid::threads(2), args).unwrap();
    let result = pipeline.read(&values).unwrap();

    // On another thread, since the futures are `Send`.
    let future = async {
        (&launched).await.unwrap();
        (&launched).await.unwrap();
        assert_eq!((&result).await.unwrap(), [111, 112]);
        named.await.unwrap();
    };
    std::thread::scope(|scope| scope.spawn(|| pollster::block_on(future)).join().unwrap());

    assert!(written.is_done() && launched.is_done());
    assert_eq!(counts(pipeline.shutdown()), [4, 4, 0]);
    assert_eq!([result.wait().unwrap(), result.wait().unwrap()], [[111, 112]; 2]);
}

#[test]
fn no_more_than_the_depth_is_in_flight_and_batches_hold_half_of_it() {
    for depth in [1, 2, 7, 64] {
        let (pipeline, mut values) = (pipeline(depth), zeros(1000));
        let mut tickets = Vec::new();
        for _ in 0..200 {
            tickets.push(bump::submit(&pipeline, Grid::threads(1000), &mut values, 1).unwrap());
            assert!(tickets.iter().rev().nth(depth).is_none_or(Ticket::is_done));
        }
        pipeline.wait_all().unwrap();
        assert!(tickets.iter().all(Ticket::is_done));
        let stats = pipeline.stats();
        assert_eq!(counts(stats), [200, 200, 0]);
        assert!((200 / depth.div_ceil(2)..=200).contains(&(stats.batches as usize)), "{stats}");
        assert_eq!(read(&values), [200; 1000]);
    }
}

#[test]
fn async_code_can_wait_for_room() {
    let (pipeline, mut values) = (pipeline(2), zeros(100_000));
    pollster::block_on(async {
        for _ in 0..20 {
            pipeline.room().await.unwrap();
            let stats = pipeline.stats();
            assert!(stats.submitted - stats.executed < 2);
            bump::submit(&pipeline, Grid::threads(100_000), &mut values, 1).unwrap();
        }
    });
    assert_eq!(read(&values)[99_999], 20);
}

#[test]
fn dropping_a_pipeline_drains_it() {
    let (pipeline, mut values) = (pipeline(1000), zeros(100_000));
    let submit = |_| bump::submit(&pipeline, Grid::threads(100_000), &mut values, 1).unwrap();
    let tickets: Vec<_> = (0..50).map(submit).collect();
    drop(pipeline);
    assert!(tickets.iter().all(Ticket::is_done));
}

#[test]
fn a_failure_reaches_its_ticket_and_its_dependents_and_nothing_else() {
    let (pipeline, one) = (pipeline(8), Grid::groups(1));
    let input = tensor(&[1]);
    let [mut failed, mut second, mut third, mut apart] = [(); 4].map(|()| tensor(&[7]));

    let failure = too_wide::submit(&pipeline, one, &input, &mut failed).unwrap();
    let dependent = add_constant::submit(&pipeline, one, &failed, 1, &mut second).unwrap();
    let further = add_constant::submit(&pipeline, one, &second, 1, &mut third).unwrap();
    let independent = add_constant::submit(&pipeline, one, &input, 1, &mut apart).unwrap();
    let stale_read = pipeline.read(&third).unwrap();

    let cause = message(failure.wait());
    assert!(matches!(pollster::block_on(&failure), Err(Error::Limit { .. })));
    let because = format!(
        "holds no valid data until it is overwritten, because an earlier command failed: {cause}"
    );
    assert_eq!(message(dependent.wait()), format!("the tensor passed as `from` {because}"));
    assert_eq!(message(further.wait()), format!("the tensor passed as `from` {because}"));
    assert_eq!(message(stale_read.wait()), format!("this tensor {because}"));
    assert_eq!(message(failed.to_vec()), format!("this tensor {because}"));
    independent.wait().unwrap();
    assert_eq!((read(&apart), read(&input)), (vec![2], vec![1]));

    assert_eq!(message(pipeline.wait_all()), cause);
    pipeline.wait_all().unwrap();
    assert_eq!(counts(pipeline.shutdown()), [5, 1, 4]);
}

#[test]
fn only_overwriting_all_of_a_poisoned_tensor_heals_it() {
    let (pipeline, input) = (pipeline(8), tensor(&[1; 100]));
    let poisoned = || {
        let mut out = tensor(&[7; 100]);
        too_wide::submit(&pipeline, Grid::groups(1), &input, &mut out).unwrap();
        out
    };
    let is_poisoned = |result| matches!(result, Err(Error::Poisoned { .. }));

    let mut out = poisoned();
    assert!(is_poisoned(bump::launch(device(), Grid::threads(100), &mut out, 1)));
    assert!(is_poisoned(add_constant::launch(device(), Grid::groups(1), &input, 1, &mut out)));
    add_constant::launch(device(), Grid::threads(100), &input, 1, &mut out).unwrap();
    assert_eq!(read(&out), [2; 100]);

    let mut out = poisoned();
    out.write(&[5; 100]).unwrap();
    assert_eq!(read(&out), [5; 100]);
}

#[test]
fn a_refused_call_gets_no_ticket_and_poisons_nothing() {
    let (pipeline, mut values) = (pipeline(8), tensor(&[7u32]));
    let refused =
        pipeline.submit(&bump::kernel(), Grid::groups(1), named! { "values" => &mut values });
    assert!(matches!(refused, Err(Error::Argument { .. })));
    assert!(matches!(pipeline.write(&mut values, &[]), Err(Error::ShapeMismatch { .. })));
    assert!(matches!(
        pipeline.read(&own_device().zeros::<u32>(1).unwrap()),
        Err(Error::OtherDevice)
    ));
    assert!(too_wide::launch(device(), Grid::groups(1), &zeros(1), &mut values).is_err());
    assert!(matches!(AsyncPipeline::new(device(), 0), Err(Error::ZeroDepth)));
    assert_eq!(read(&values), [7]);
    assert_eq!(counts(pipeline.shutdown()), [0; 3]);
}

#[test]
fn threads_share_a_pipeline() {
    let pipeline = pipeline(4);
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let pipeline = &pipeline;
            scope.spawn(move || {
                let mut values = zeros(10);
                for _ in 0..50 {
                    bump::submit(pipeline, Grid::threads(10), &mut values, thread).unwrap();
                }
                assert_eq!(pipeline.read(&values).unwrap().wait().unwrap(), [50 * thread; 10]);
            });
        }
    });
    assert_eq!(counts(pipeline.shutdown()), [408, 408, 0]);
}
