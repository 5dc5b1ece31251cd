//! Shapes, sizes, and indices out of range.

use wgweave::Error;
use wgweave::prelude::*;

use crate::support::{bump, device, message, read, tensor, zeros};

#[test]
fn values_and_shapes_round_trip() {
    let matrix = device().tensor_with_shape([2, 3], &[1, -2, 3, -4, 5, -6]).unwrap();
    assert_eq!((matrix.shape(), matrix.len()), (&[2, 3][..], 6));
    assert_eq!(read(&matrix), [1, -2, 3, -4, 5, -6]);
    assert_eq!(read(&device().zeros::<f32>([]).unwrap()), [0.0]);
    assert!(device().zeros::<f32>([usize::MAX, 0]).unwrap().is_empty());
    for len in 0..4 {
        let halves: Vec<_> = (0..len).map(|i| f16::from_f32(i as f32 + 0.5)).collect();
        assert_eq!(read(&tensor(&halves)), halves);
    }
}

#[test]
fn a_kernel_sees_exact_lengths() {
    #[kernel(workgroup_size = 1)]
    fn measure(words: &[u32], halves: &[f16], lengths: &mut [u32]) {
        lengths[0] = words.len() as u32;
        lengths[1] = halves.len() as u32;
    }
    for (words, halves) in [(0, 0), (0, 1), (1, 0), (1, 1), (2, 3), (1000, 1001)] {
        let mut lengths = zeros(2);
        measure::launch(device(), Grid::groups(1), &zeros(words), &zeros(halves), &mut lengths)
            .unwrap();
        assert_eq!(read(&lengths), [words as u32, halves as u32]);
    }
}

#[test]
fn an_uncleared_tensor_holds_what_is_written_and_leaves_later_ones_zero() {
    let device = crate::support::own_device();
    for len in [0, 3, 1 << 16] {
        let values = Vec::from_iter((0..len).map(|at| f16::from_f32((at % 9 + 1) as f32)));
        drop(device.tensor(&vec![f16::NAN; len]).unwrap());
        device.synchronize().unwrap();
        // SAFETY: the next two lines write every element.
        let mut x = unsafe { device.uncleared::<f16>(len) }.unwrap();
        x.write_at(len / 3, &values[len / 3..]).unwrap();
        x.write_at(0, &values[..len / 3]).unwrap();
        assert_eq!(x.to_vec().unwrap(), values);
        drop(x);
        assert_eq!(device.uninit::<f16>(len).unwrap().to_vec().unwrap(), vec![f16::ZERO; len]);
    }
}

#[test]
fn the_wrong_number_of_values_is_refused() {
    let expected = "the shape [2, 3] does not hold 5 elements; its sizes must multiply to that";
    assert_eq!(message(device().tensor_with_shape([2, 3], &[0u32; 5])), expected);
    let mut matrix = device().tensor_with_shape([2, 3], &[9u32; 6]).unwrap();
    assert_eq!(message(matrix.write(&[0; 5])), expected);
    assert_eq!(read(&matrix), [9; 6]);
}

#[test]
fn a_tensor_past_the_limit_names_its_size_and_the_limit() {
    let limit = device().info().limits.tensor_bytes;
    let len = limit as usize / 4 + 1;
    assert_eq!(
        message(device().zeros::<f32>(len)),
        format!(
            "a tensor of shape [{len}] needs {} bytes, and this device binds at most {limit}; \
             split it into several tensors",
            limit + 4
        )
    );
    assert!(matches!(device().zeros::<f32>([1 << 31; 5]), Err(Error::TensorTooLarge { .. })));
}

#[test]
fn a_tensor_of_300_mib_or_the_most_that_the_device_allows() {
    #[kernel(workgroup_size = 1)]
    fn mark_the_end(values: &mut [u32], end: &mut [u32]) {
        values[values.len() - 1] += 9;
        end[0] = values[values.len() - 1];
    }
    let bytes = device().info().limits.tensor_bytes.min(300 << 20);
    let (mut values, mut end) = (zeros(bytes as usize / 4), zeros(1));
    mark_the_end::launch(device(), Grid::groups(1), &mut values, &mut end).unwrap();
    assert_eq!(read(&end), [9]);
}

#[test]
fn a_write_out_of_range_changes_no_element() {
    #[kernel(workgroup_size = 64)]
    fn careless(values: &mut [u32], halves: &mut [f16], counts: &[Atomic<u32>], none: &mut [u32]) {
        let i = global_id().x as usize;
        values[i] = i as u32;
        halves[i] = f16::from_f32(i as f32);
        counts[i].fetch_add(1);
        none[i] = 1;
    }
    let (mut values, mut halves, mut counts) = (zeros(3), zeros(3), zeros(2));
    careless::launch(
        device(),
        Grid::groups(4),
        &mut values,
        &mut halves,
        &mut counts,
        &mut zeros(0),
    )
    .unwrap();
    assert_eq!(read(&values), [0, 1, 2]);
    assert_eq!(read(&halves), [0.0, 1.0, 2.0].map(f16::from_f32));
    assert_eq!(read(&counts), [1, 1]);
}

#[test]
fn a_kernel_without_bounds_checks_gives_the_same_values() {
    // SAFETY: `bump` has no loop, and compares its only index with the length.
    let kernel = unsafe { bump::kernel().without_bounds_checks() };
    let mut values = tensor(&[1u32, 2, 3]);
    let args = named! { "values" => &mut values, "amount" => 10u32 };
    device().execute_named(&kernel, Grid::threads(3), args).unwrap();
    assert_eq!(read(&values), [11, 12, 13]);
    assert_ne!(kernel, bump::kernel());
}

#[test]
fn with_no_adapter_auto_is_the_cpu_and_gpu_says_what_to_install() {
    // Backends are chosen once for a process, so this test runs itself again with none.
    if std::env::var("WGPU_BACKEND").as_deref() == Ok("noop") {
        return println!(
            "on the {}; {}",
            Device::auto().unwrap().info().kind,
            message(Device::gpu())
        );
    }
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["with_no_adapter_auto_is_the_cpu", "--nocapture"])
        .env("WGPU_BACKEND", "noop")
        .env_remove("WGWEAVE_DEVICE")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("on the CPU; no GPU was found. Install "), "{printed}");
    assert_eq!(printed.contains("apt install mesa-vulkan-drivers"), cfg!(target_os = "linux"));
}
