//! Cutting tensors, scattering into them, and counting.

use wgweave::prelude::*;
use wgweave_ops as ops;

use crate::support::*;

on_each_device! {
    parts_along_every_axis scattered_sums_are_exact a_bad_index_fails_the_sum ranges_as_in_pytorch
    clamping_as_in_pytorch
}

fn parts_along_every_axis(device: &Device) -> Outcome {
    let shape = [5, 70, 6];
    let x = input::<u32>(device, &shape, (0..2100).map(f64::from))?.tensor;
    for axis in 0..3 {
        let sizes = [1, 0, 3, shape[axis] - 4];
        let (parts, mut start) = (ops::split(&x, &sizes, axis as isize - 3)?, 0);
        assert_eq!(parts.len(), 4);
        for (part, size) in parts.iter().zip(sizes) {
            let mut own = shape;
            own[axis] = size;
            let within = coordinates(&shape).filter(|at| (start..start + size).contains(&at[axis]));
            assert_eq!(part.shape(), own);
            assert_eq!(part.to_vec()?, Vec::from_iter(within.map(|at| offset(&shape, &at) as u32)));
            start += size;
        }
    }
    assert_eq!(ops::narrow(&x, 0, 5, 0)?.shape(), [0, 70, 6]);
    assert_eq!(
        ops::narrow(&device.tensor(&[true, false, true])?, -1, 1, 2)?.to_vec()?,
        [false, true]
    );
    Ok(())
}

fn scattered_sums_are_exact(device: &Device) -> Outcome {
    fn check<T: ops::Element>(device: &Device, axis: usize, is_by_slice: bool) -> Outcome {
        let (shape, mut wide) = ([3, 4, 5], [3, 4, 5]);
        wide[axis] = 37;
        let small = |len, seed| words(len, seed).into_iter().map(|it| f64::from(it >> 28) - 8.0);
        let x = input::<T>(device, &shape, small(60, 1))?;
        let source = input::<T>(device, &wide, small(wide.iter().product(), 2))?;
        let own: &[usize] = if is_by_slice { &[37] } else { &wide };
        let indices = words(own.iter().product(), 3).into_iter();
        let indices = Vec::from_iter(indices.map(|it| (it >> 8) % shape[axis] as u32));
        let mut expected = x.values.clone();
        for (k, mut at) in coordinates(&wide).enumerate() {
            at[axis] = indices[if is_by_slice { at[axis] } else { k }] as usize;
            expected[offset(&shape, &at)] += source.values[k];
        }
        let indices = device.tensor_with_shape(own, &indices)?;
        let found = ops::scatter_add(&x.tensor, axis as isize - 3, &indices, &source.tensor)?;
        assert_near(&ops::cast::<f32>(&found)?, &shape, &expected, 0.0);
        assert_near(&ops::cast::<f32>(&x.tensor)?, &shape, &x.values, 0.0);
        Ok(())
    }
    for axis in 0..3 {
        check::<f32>(device, axis, false).and(check::<i32>(device, axis, true))?;
    }
    let (x, nowhere) = (device.tensor(&[4, 5])?, device.zeros(0)?);
    assert_eq!(ops::scatter_add(&x, 0, &nowhere, &device.zeros(0)?)?.to_vec()?, [4, 5]);
    with_f16(device, || {
        // A sum in `f16` would stop at 2048.
        let (ones, indices) = (device.tensor(&[f16::ONE; 3000])?, device.zeros(3000)?);
        let count = ops::scatter_add(&device.zeros(1)?, 0, &indices, &ones)?;
        assert_eq!(count.item()?.to_f32(), 3000.0);
        Ok(())
    })
}

fn a_bad_index_fails_the_sum(device: &Device) -> Outcome {
    let device = another(device);
    let (x, source) = (device.zeros::<i32>([2, 3])?, device.zeros([2, 1])?);
    for index in [3, u32::MAX] {
        let indices = device.tensor_with_shape([2, 1], &[index, 0])?;
        let sums = ops::scatter_add(&x, 1, &indices, &source).and_then(|it| Ok(it.to_vec()?));
        let expected = format!("`scatter_add` has the index {index}, along an axis of size 3");
        let message = sums.unwrap_err().to_string();
        assert!(message.contains(&expected), "{message}");
    }
    Ok(())
}

fn ranges_as_in_pytorch(device: &Device) -> Outcome {
    assert_eq!(ops::arange(device, 3u32, 1000, 7)?.to_vec()?, Vec::from_iter((3..1000).step_by(7)));
    assert_eq!(ops::arange(device, 4u32, 4, 1)?.shape(), [0]);
    let wide = ops::arange(device, i32::MAX, i32::MIN, -2_000_000_000)?;
    assert_eq!(wide.to_vec()?, [i32::MAX, 147_483_647, -1_852_516_353]);
    for (start, end, step, len) in
        [(0.0, 1.0, 0.01, 100), (0.0, 0.3, 0.1, 3), (1.0, 2.6, 0.5, 4), (1.0, -1.0, -0.7, 3)]
    {
        let expected = Vec::from_iter((0..len).map(|k| start + k as f64 * step));
        let found = ops::arange(device, start as f32, end as f32, step as f32)?;
        assert_near(&found, &[len], &expected, 1e-7);
    }
    with_f16(device, || {
        let found = ops::arange(device, f16::ZERO, f16::from_f32(4096.0), f16::ONE)?;
        assert_near(&found, &[4096], &Vec::from_iter((0..4096).map(f64::from)), 0.0);
        Ok(())
    })
}

fn clamping_as_in_pytorch(device: &Device) -> Outcome {
    let (nan, infinity) = (f64::NAN, f64::INFINITY);
    let x = input::<f32>(device, &[5], [-infinity, 0.5, 3.0, nan, infinity])?.tensor;
    assert_near(&ops::clamp(&x, -1.0, 2.0)?, &[5], &[-1.0, 0.5, 2.0, nan, 2.0], 0.0);
    assert_near(&ops::clamp(&x, 2.0, 1.0)?, &[5], &[1.0, 1.0, 1.0, nan, 1.0], 0.0);
    assert_near(&ops::clamp(&x, f32::NAN, 1.0)?, &[5], &[nan; 5], 0.0);
    assert_near(&ops::clamp(&x, 1.0, f32::NAN)?, &[5], &[nan; 5], 0.0);
    let low = device.tensor_with_shape([2, 1], &[0, -9])?;
    assert_eq!(ops::clamp(&device.tensor(&[-5, 9])?, &low, 4)?.to_vec()?, [0, 4, -5, 4]);
    Ok(())
}
