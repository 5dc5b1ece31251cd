use wgweave::prelude::*;
use wgweave_ops::{self as ops, FloatElement, Fused, Max, Over};

use crate::support::*;

on_each_device! {
    operands_broadcast each_binary_step each_unary_step integers_wrap nan_and_infinity_pass_through
    casts_round_and_saturate fills_and_updates_in_place views_are_operands a_chain_maps_and_reduces
    a_chain_takes_eight_tensors
}

fn operands_broadcast(device: &Device) -> Outcome {
    fn check<T: FloatElement>(device: &Device, [left, right, both]: [&[usize]; 3]) -> Outcome {
        let (x, y) = (random::<T>(device, left, 1)?, random::<T>(device, right, 2)?);
        let each = |at: Vec<usize>| x.values[offset(left, &at)] - y.values[offset(right, &at)];
        let expected = Vec::from_iter(coordinates(both).map(each));
        assert_near(
            &ops::sub(&x.tensor, &y.tensor)?,
            both,
            &expected,
            1e-4 * T::EPSILON.to_f32() as f64,
        );
        Ok(())
    }
    for len in [0, 1, 2, 3, 4, 5, 255, 257, 1028] {
        check::<f32>(device, [&[len]; 3])?;
        with_f16(device, || check::<f16>(device, [&[len]; 3]))?;
    }
    let shapes: [[&[usize]; 3]; 9] = [
        [&[], &[], &[]],
        [&[5, 8], &[8], &[5, 8]],
        [&[5, 1], &[5, 12], &[5, 12]],
        [&[3, 1], &[1, 7], &[3, 7]],
        [&[1], &[4, 4], &[4, 4]],
        [&[2, 1, 3, 1, 4], &[5, 1, 2, 4], &[2, 5, 3, 2, 4]],
        [&[2, 3, 2, 2], &[3, 2, 2], &[2, 3, 2, 2]],
        [&[2, 1, 1], &[1, 1], &[2, 1, 1]],
        [&[0, 3], &[1, 3], &[0, 3]],
    ];
    shapes.into_iter().try_for_each(|it| {
        check::<f32>(device, it).and(with_f16(device, || check::<f16>(device, it)))
    })
}

fn each_binary_step(device: &Device) -> Outcome {
    let (x, y) = (device.tensor(&[1.0f32, 4.0, 9.0])?, device.tensor(&[2.0f32, 4.0, 0.5])?);
    assert_eq!(ops::add(&x, &y)?.to_vec()?, [3.0, 8.0, 9.5]);
    assert_eq!(ops::sub(10.0, &x)?.to_vec()?, [9.0, 6.0, 1.0]);
    assert_eq!(ops::mul(&x, 2.0)?.to_vec()?, [2.0, 8.0, 18.0]);
    assert_near(&ops::div(&x, &y)?, &[3], &[0.5, 1.0, 18.0], 1e-6);
    assert_near(&ops::pow(&x, &y)?, &[3], &[1.0, 256.0, 3.0], 1e-3);
    assert_eq!(ops::minimum(&x, &y)?.to_vec()?, [1.0, 4.0, 0.5]);
    assert_eq!(ops::maximum(&x, &y)?.to_vec()?, [2.0, 4.0, 9.0]);
    assert_eq!(ops::equal(&x, &y)?.to_vec()?, [false, true, false]);
    assert_eq!(ops::less(&x, &y)?.to_vec()?, [true, false, false]);
    assert_eq!(ops::select(&ops::greater(&x, &y)?, &y, -1.0)?.to_vec()?, [-1.0, -1.0, 0.5]);

    let wide = device.tensor(&[1, 5, 2, 7])?;
    assert_eq!(ops::select(&ops::less(&wide, 3)?, 0, &wide)?.to_vec()?, [0, 5, 0, 7]);
    Ok(())
}

fn each_unary_step(device: &Device) -> Outcome {
    fn check<T: FloatElement>(device: &Device) -> Outcome {
        type Step<T> = (fn(&Tensor<T>) -> Outcome<Tensor<T>>, fn(f64) -> f64, f64);
        let steps: [Step<T>; 12] = [
            (ops::neg, |x| -x, 0.0),
            (ops::abs, f64::abs, 0.0),
            (ops::relu, |x| x.max(0.0), 0.0),
            (ops::sqrt, f64::sqrt, 1e-6),
            (ops::exp, f64::exp, 1e-3),
            (ops::ln, f64::ln, 1e-5),
            (ops::sin, f64::sin, 1e-5),
            (ops::cos, f64::cos, 1e-5),
            (ops::tanh, f64::tanh, 1e-5),
            (ops::sigmoid, |x| 1.0 / (1.0 + (-x).exp()), 1e-6),
            (ops::silu, |x| x / (1.0 + (-x).exp()), 1e-6),
            (ops::gelu, gelu, 1e-6),
        ];
        let x = input::<T>(device, &[1201], (-600..=600).map(|k| f64::from(k) / 100.0))?;
        for (step, reference, slack) in steps {
            let expected = Vec::from_iter(x.values.iter().copied().map(reference));
            // An f16 may lose what is below its normal range.
            let slack = if size_of::<T>() == 2 { 7e-5f64.max(slack) } else { slack };
            assert_near(&step(&x.tensor)?, &[1201], &expected, slack);
        }
        Ok(())
    }
    check::<f32>(device).and(with_f16(device, || check::<f16>(device)))
}

fn integers_wrap(device: &Device) -> Outcome {
    let x = device.tensor(&[i32::MAX, -7, 16_777_217, 0])?;
    assert_eq!(ops::add(&x, 1)?.to_vec()?, [i32::MIN, -6, 16_777_218, 1]);
    assert_eq!(ops::div(&x, 2)?.to_vec()?, [i32::MAX / 2, -3, 8_388_608, 0]);
    assert_eq!(
        ops::maximum(&x, 16_777_216)?.to_vec()?,
        [i32::MAX, 16_777_216, 16_777_217, 16_777_216]
    );
    assert_eq!(ops::sub(&device.tensor(&[0u32])?, 1)?.to_vec()?, [u32::MAX]);
    Ok(())
}

fn nan_and_infinity_pass_through(device: &Device) -> Outcome {
    let (nan, far) = (f64::NAN, f64::INFINITY);
    let x = input::<f32>(device, &[5], [nan, far, -200.0, 200.0, -1e30])?.tensor;
    assert_near(&ops::relu(&x)?, &[5], &[nan, far, 0.0, 200.0, 0.0], 0.0);
    assert_near(&ops::gelu(&x)?, &[5], &[nan, far, 0.0, 200.0, 0.0], 0.0);
    assert_near(&ops::sigmoid(&x)?, &[5], &[nan, 1.0, 0.0, 1.0, 0.0], 1e-7);
    assert_near(&ops::maximum(0.0, &x)?, &[5], &[nan, far, 0.0, 200.0, 0.0], 0.0);
    assert_near(&ops::minimum(&x, 0.0)?, &[5], &[nan, 0.0, -200.0, 0.0, -1e30], 0.0);
    Ok(())
}

fn casts_round_and_saturate(device: &Device) -> Outcome {
    let values = [3e9f32, -1.5, f32::NAN, 0.1, 2049.0, 2051.0, 1e5, -0.0];
    let x = device.tensor(&values)?;
    assert_eq!(ops::cast::<i32>(&x)?.to_vec()?, values.map(|x| x as i32));
    assert_eq!(ops::cast::<u32>(&x)?.to_vec()?, values.map(|x| x as u32));
    if device.supports(wgweave::Feature::F16) {
        let rounded = values.map(|x| f16::from_f32(x).to_f64());
        assert_near(&ops::cast::<f32>(&ops::cast::<f16>(&x)?)?, &[8], &rounded, 0.0);
    }
    assert_eq!(ops::cast::<f32>(&device.tensor(&[true, false])?)?.to_vec()?, [1.0, 0.0]);
    Ok(())
}

fn fills_and_updates_in_place(device: &Device) -> Outcome {
    assert_eq!(ops::full(device, [0, 2], 1u32)?.shape(), [0, 2]);
    if device.supports(wgweave::Feature::F16) {
        assert_eq!(ops::full(device, 3, f16::ONE)?.to_vec()?, [f16::ONE; 3]);
    }
    let mut x = ops::full(device, [2, 4], 1.0f32)?;
    ops::add_scaled(&mut x, -0.5, &device.tensor(&[2.0, 4.0, 6.0, 8.0])?)?;
    Fused::<(f32,), f32>::new("double", |_, (x,)| x + x).update(&mut x, ())?;
    ops::fill(&mut x.reshape(8)?.view(5..7)?, 9.0)?;
    assert_eq!(x.to_vec()?, [0.0, -2.0, -4.0, -6.0, 0.0, 9.0, 9.0, -6.0]);
    Ok(())
}

fn views_are_operands(device: &Device) -> Outcome {
    let x = device.tensor(&[1u32, 2, 4, 8, 16, 32])?;
    assert_eq!(ops::add(&x.view(1..5)?, &x.view(2..)?)?.to_vec()?, [6, 12, 24, 48]);
    assert_eq!(ops::sum(&x.view(1..5)?, Over::All)?.to_vec()?, [30]);
    Ok(())
}

fn a_chain_takes_eight_tensors(device: &Device) -> Outcome {
    let chain = Fused::<(u32, f32, f32, f32, f32, f32, f32, i32), f32>::new("digits", |_, x| {
        let digits = [x.0.cast(), x.1, x.2, x.3, x.4, x.5, x.6, x.7.cast()];
        digits.into_iter().reduce(|number, digit| number * 4.0 + digit).unwrap()
    });
    let (first, last) =
        (device.tensor_with_shape([2, 1], &[1u32, 2])?, device.tensor(&[0, 1, 2, 3])?);
    let [a, b, c] = [1.0, 2.0, 3.0].map(|it| device.tensor(&[it; 4]).unwrap());
    let operands = (&first, &a, &b, &c, &a, &b, &c, &last);
    if device.info().limits.buffers < 8 {
        assert!(chain.apply(operands).unwrap_err().to_string().contains("needs 8 buffers"));
        return Ok(());
    }
    let expected = [1, 2].map(|first| {
        [0, 1, 2, 3].map(|last| {
            [first, 1, 2, 3, 1, 2, 3, last].into_iter().fold(0, |number, digit| number * 4 + digit)
                as f32
        })
    });
    assert_eq!(chain.apply(operands)?.to_vec()?, expected.as_flattened());
    assert_eq!(chain.sum(operands, -1)?.to_vec()?, expected.map(|row| row.iter().sum::<f32>()));
    Ok(())
}

fn a_chain_maps_and_reduces(device: &Device) -> Outcome {
    chain_of::<f32>(device).and(with_f16(device, || chain_of::<f16>(device)))
}

fn chain_of<T: FloatElement>(device: &Device) -> Outcome {
    let chain = Fused::<(f32, T, u32, f32), f32>::new("chain", |b, (x, y, keep, gain)| {
        expr!(b, |x, y, keep, gain| if keep == 0 { 0.0 } else { (x * y.to_f32() + gain).abs() })
    });
    let (x, y) = (random::<f32>(device, &[3, 2000], 1)?, random::<T>(device, &[2000], 2)?);
    let keep = device.tensor_with_shape([3, 1], &[1u32, 0, 1])?;
    let each =
        |at: usize| (x.values[at] * y.values[at % 2000] + 0.25).abs() * f64::from(at / 2000 != 1);
    let expected = Vec::from_iter((0..6000).map(each));
    let operands = (&x.tensor, &y.tensor, &keep, 0.25);
    assert_near(&chain.apply(operands)?, &[3, 2000], &expected, 1e-6);

    let rows = Vec::from_iter(expected.chunks(2000).map(|row| row.iter().sum::<f64>()));
    assert_near(&chain.sum(operands, -1)?, &[3], &rows, 1e-3);
    assert_near(&chain.mean(operands, Over::All)?, &[], &[rows.iter().sum::<f64>() / 6000.0], 1e-6);
    let columns = Vec::from_iter((0..2000).map(|at| expected[at].max(expected[at + 4000])));
    assert_near(&chain.reduce(operands, Max, 0)?, &[2000], &columns, 1e-6);
    Ok(())
}
