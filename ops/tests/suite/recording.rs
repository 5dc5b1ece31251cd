//! Operations in sequences.

use wgweave::prelude::*;
use wgweave_ops as ops;

use crate::support::*;

on_each_device! {
    a_mistake_leaves_the_recording_as_itself dropped_results_share_memory
    a_pipeline_takes_a_sequence_as_one_command
}

fn a_mistake_leaves_the_recording_as_itself(device: &Device) -> Outcome {
    let x = device.zeros::<f32>([2, 3])?;
    let error = device.record("square", |steps| steps.download("y", &ops::matmul(&x, &x)?));
    let error = error.unwrap_err();
    assert_eq!(error.to_string(), ops::matmul(&x, &x).unwrap_err().to_string());
    assert!(matches!(error.into(), ops::Error::Shapes { .. }));
    Ok(())
}

/// `(x + 1) * (x + 31)`, with a view that keeps the first sum alive.
fn chain(device: &Device, len: usize) -> wgweave::Result<Sequence> {
    device.record("chain", |steps| {
        let mut x = device.uninit::<u32>(len)?;
        steps.upload("x", &mut x)?;
        let first = ops::add(&x, 1)?.view(..)?;
        let last = (0..30).try_fold(ops::add(&x, 1)?, |sum, _| ops::add(&sum, 1))?;
        steps.download("y", &ops::mul(&first, &last)?)
    })
}

fn dropped_results_share_memory(device: &Device) -> Outcome {
    const LEN: usize = 1024;
    let device = another(device);
    let sequence = chain(&device, LEN)?;
    assert_eq!(device.memory().used_bytes, 4 * 4 * LEN as u64);
    for x in [2u32, 5] {
        let outputs = sequence.evaluate(named! { "x" => &[x; LEN] })?;
        assert_eq!(outputs.get::<u32>("y")?, [(x + 1) * (x + 31); LEN]);
    }
    Ok(())
}

fn a_pipeline_takes_a_sequence_as_one_command(device: &Device) -> Outcome {
    let (sequence, pipeline) = (chain(device, 1)?, AsyncPipeline::new(device, 2)?);
    let submit = |x: u32| pipeline.submit_sequence(&sequence, named! { "x" => &[x] });
    let tickets = (0..5).map(submit).collect::<Result<Vec<_>, _>>()?;
    for (x, ticket) in (0..).zip(tickets) {
        assert_eq!(ticket.wait()?.get::<u32>("y")?, [(x + 1) * (x + 31)]);
    }

    assert!(pipeline.submit_sequence(&sequence, Args::new()).is_err());
    let foreign = pipeline.submit_sequence(&chain(&another(device), 1)?, named! { "x" => &[0u32] });
    assert!(matches!(foreign, Err(wgweave::Error::OtherDevice)));
    let stats = pipeline.shutdown();
    assert_eq!((stats.submitted, stats.executed, stats.errors), (5, 5, 0));
    Ok(())
}
