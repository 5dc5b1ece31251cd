//! A launch that does not fit is refused in the user's names, and changes nothing.

use wgweave::prelude::*;
use wgweave::{Arg, ArgumentError, Error};

use crate::support::{device, message, own_device, read, saxpy, tensor, zeros};

#[kernel]
fn weigh(weights: &[f32], values: &[f32], count: usize, out: &mut [f32]) {
    let i = global_id().x as usize;
    if i < count {
        out[i] = weights[i] * values[i];
    }
}

fn run(args: Args<'_>) -> wgweave::Result<()> {
    device().execute_named(&weigh::kernel(), Grid::threads(2), args)
}

#[test]
fn typed_and_named_launches_agree() {
    let (x, mut y) = (tensor(&[1.0f32, 2.0, 3.0]), zeros::<f32>(3));
    saxpy::launch(device(), Grid::threads(3), 2.0, &x, &mut y).unwrap();
    let args = named! { "y" => &mut y, "x" => &x, "a" => 2.0f32 };
    device().execute_named(&saxpy::kernel(), Grid::threads(3), args).unwrap();
    assert_eq!(read(&y), [4.0, 8.0, 12.0]);
}

#[test]
fn each_mistake_has_its_own_message_and_changes_nothing() {
    let (x, mut out) = (tensor(&[1.0f32, 2.0]), tensor(&[7.0f32, 8.0]));
    let (integers, far) = (zeros::<u32>(2), own_device().zeros::<f32>(2).unwrap());
    let mut refused = |args: Args<'_>, expected: &str| {
        let result = run(args.with("out", &mut out));
        assert!(matches!(result, Err(Error::Argument { .. })), "{result:?}");
        assert_eq!(message(result), format!("kernel `weigh`: {expected}"));
        assert_eq!(read(&out), [7.0, 8.0]);
    };
    let rest = || named! { "values" => &x, "count" => 2usize };
    let buffers = || named! { "values" => &x, "weights" => &x };

    refused(
        named! { "values" => &x },
        "nothing was passed for `weights`, `count`; pass every argument of the kernel",
    );
    refused(rest().with("wieghts", &x), "there is no argument `wieghts`; did you mean `weights`?");
    refused(
        rest().with("Weights ", &x),
        "there is no argument `Weights `; did you mean `weights`?",
    );
    refused(
        rest().with("bias", &x),
        "there is no argument `bias`; the kernel takes `weights`, `values`, `count`, `out`",
    );
    refused(
        rest().with("weights", &x).with("values", &x),
        "`values` was passed twice; pass it once",
    );
    refused(
        rest().with("weights", &integers),
        "`weights` was given a `&Tensor<u32>`; pass a `&Tensor<f32>`",
    );
    refused(rest().with("weights", 1.0f32), "`weights` was given a `f32`; pass a `&Tensor<f32>`");
    refused(buffers().with("count", 2), "`count` was given a `i32`; pass a `usize`");
    refused(buffers().with("count", &x), "`count` was given a `&Tensor<f32>`; pass a `usize`");
    #[cfg(target_pointer_width = "64")]
    refused(
        buffers().with("count", 1usize << 32),
        "`count` is 4294967296, and a kernel's `usize` is 32 bits wide; pass at most 4294967295",
    );
    refused(
        rest().with("weights", &far),
        "`weights` is on another device; copy it with `tensor.copy_to(&device)`",
    );
}

#[test]
fn writing_needs_a_tensor_of_its_own_passed_as_mut() {
    let (x, out) = (tensor(&[1.0f32, 2.0]), tensor(&[7.0f32, 8.0]));
    let rest = || named! { "weights" => &x, "count" => 2usize, "out" => &out };
    assert_eq!(
        message(run(rest().with("values", &x))),
        "kernel `weigh`: the kernel may write to `out`, which was passed with `&`; pass it with `&mut`"
    );
    assert_eq!(
        message(run(rest().with("values", &out))),
        "kernel `weigh`: `values` and `out` share elements, and the kernel may write to them; \
         pass two tensors, or write a kernel that works in place"
    );
    assert_eq!(read(&out), [7.0, 8.0]);
}

#[test]
fn errors_can_be_matched_and_typed_launches_are_checked_too() {
    let (x, mut far) = (tensor(&[1.0f32]), own_device().zeros(1).unwrap());
    let error = saxpy::launch(device(), Grid::threads(1), 1.0, &x, &mut far).unwrap_err();
    assert!(matches!(
        error,
        Error::Argument { fault: ArgumentError::OtherDevice { name, .. }, .. } if name == "y"
    ));
}

#[test]
fn one_tensor_may_be_read_twice() {
    let (x, mut out) = (tensor(&[2.0f32, 3.0]), zeros(2));
    weigh::launch(device(), Grid::threads(2), &x, &x, 2, &mut out).unwrap();
    assert_eq!(read(&out), [4.0, 9.0]);
}

#[test]
fn a_buffer_or_parameter_that_the_kernel_never_uses() {
    #[kernel(workgroup_size = 1)]
    fn idle(_input: &[f32], _scale: f32, _untouched: &mut [f32], out: &mut [u32]) {
        out[0] = 1;
    }
    let (mut untouched, mut out) = (tensor(&[5.0]), zeros(1));
    idle::launch(device(), Grid::groups(1), &zeros(0), 1.0, &mut untouched, &mut out).unwrap();
    assert_eq!((read(&untouched), read(&out)), (vec![5.0], vec![1]));
}

/// 80 parameters are more than any device takes as immediates, so they travel as a uniform.
#[test]
fn arguments_assembled_at_run_time() {
    let b = KernelBuilder::new("many", 1);
    let out = b.output::<u32>("out");
    let hash = (0..80).fold(out.load(0), |hash, k| hash * 31 + b.param::<u32>(&format!("p{k}")));
    out.store(0, hash);
    let kernel = b.finish().unwrap();

    let (mut out, mut expected) = (zeros::<u32>(1), 0);
    for round in 0..600u32 {
        let mut args: Args =
            (0..80).rev().map(|k| (format!("p{k}"), Arg::from(k + round))).collect();
        args.push("out", &mut out);
        device().execute_named(&kernel, Grid::groups(1), args).unwrap();
        expected = (0..80).fold(expected, |hash, k| hash * 31 + k + round);
    }
    assert_eq!(read(&out), [expected]);
}

#[test]
fn a_kernel_past_a_limit_of_the_device_names_both_numbers() {
    let refusal = |b: KernelBuilder| {
        let error =
            device().execute_named(&b.finish().unwrap(), Grid::groups(1), named! {}).unwrap_err();
        let Error::Limit { limit, .. } = error else { panic!("{error}") };
        error.to_string().replace(&format!("allows {limit};"), "allows N;")
    };
    assert_eq!(
        refusal(KernelBuilder::new("wide", [128, 128])),
        "kernel `wide` needs 16384 invocations in a workgroup, and this device allows N; \
         use a smaller `workgroup_size`"
    );
    let b = KernelBuilder::new("greedy", 1);
    b.workgroup_array::<f32>("tile", 100_000).store(0, 1.0);
    assert_eq!(
        refusal(b),
        "kernel `greedy` needs 400000 bytes of workgroup memory, and this device allows N; \
         use smaller arrays"
    );
}

/// Some GPUs allow a million buffers, and must then run the kernel.
#[test]
fn more_buffers_than_the_device_allows() {
    let b = KernelBuilder::new("gather", 1);
    let out = b.output::<u32>("out");
    out.store(
        0,
        (0..299).fold(b.constant(0), |sum, k| sum + b.input::<u32>(&k.to_string()).load(0)),
    );
    let (one, mut out) = (tensor(&[1u32]), zeros::<u32>(1));
    let args: Args = (0..299).map(|k| (k.to_string(), &one)).collect();
    match device().execute_named(&b.finish().unwrap(), Grid::groups(1), args.with("out", &mut out))
    {
        Ok(()) => assert_eq!(read(&out), [299]),
        Err(error @ Error::Limit { limit, .. }) => assert_eq!(
            error.to_string(),
            format!(
                "kernel `gather` needs 300 buffers, and this device allows {limit}; \
                 put several in one tensor, or split the kernel"
            )
        ),
        Err(other) => panic!("{other}"),
    }
}
