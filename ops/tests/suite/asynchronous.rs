//! In a browser, these run with no help in blocking.

use wgweave::prelude::*;
use wgweave_harness::block_on;
use wgweave_ops::{self as ops, Matmul, Over, Tuner};

use crate::support::Outcome;

#[test]
fn operations_and_the_tuner_need_not_block() -> Outcome {
    block_on(async {
        let (device, tuner) = (Device::gpu_async().await?, Tuner::in_memory());
        let x = device.tensor_with_shape([2, 2], &[1.0f32, 2.0, 3.0, 4.0])?;
        let sum = |&axis: &isize| ops::sum(&x, axis);
        if !device.can_block() {
            let refusal = tuner.pick(&device, "axis", &[], &[5, 0], sum).unwrap_err();
            assert!(refusal.to_string().contains("pick_async"), "{refusal}");
            let square = Matmul::new(&x, &x).tuned(&tuner).run()?;
            assert_eq!(square.read().await?, [7.0, 10.0, 15.0, 22.0]);
        }
        assert_eq!(*tuner.pick_async(&device, "axis", &[], &[5, 0], sum).await?, 0);
        assert_eq!(*tuner.pick(&device, "axis", &[], &[5, 0], sum)?, 0);
        assert_eq!(ops::sum(&x, Over::All)?.read().await?, [10.0]);
        Ok(())
    })
}
