//! The gradients of the operations, against finite differences of the operations themselves, which
//! the other tests compare with `f64`.

use wgweave::gradient::GradientCheck;
use wgweave::prelude::*;
use wgweave_ops::{
    self as ops, Activation, Attention, Bits, Fused, KvCache, Linear, Matmul, Order, Over,
    Quantised, Rotary,
};

use crate::support::*;

on_each_device! { elementwise products reductions layers attention movement slices ties halves
language_models }

type Operation<'o> = &'o dyn Fn(&[Tensor<f32>]) -> Outcome<Tensor<f32>>;

fn check(device: &Device, shapes: &[&[usize]], operation: Operation<'_>) -> Outcome {
    let inputs =
        shapes.iter().zip(1..).map(|(shape, seed)| Ok(random::<f32>(device, shape, seed)?.tensor));
    let inputs = inputs.collect::<Outcome<Vec<_>>>()?;
    let named = Args::from_iter(
        inputs.iter().enumerate().map(|(k, it)| (format!("input {k} of {shapes:?}"), it)),
    );
    Ok(GradientCheck::new().floats(4).function(named, || operation(&inputs))?)
}

/// That of the sum of the result.
fn gradient<T: ops::FloatElement>(
    x: &Tensor<T>,
    operation: impl FnOnce() -> Outcome<Tensor<T>>,
) -> Outcome<Vec<f32>> {
    let tape = Tape::new(x.device());
    tape.watch(x);
    let result = tape.record(operation)?;
    let gradient =
        tape.backward_with(&result, &ops::full(x.device(), result.shape(), T::ONE)?)?.of(x)?;
    assert_eq!(gradient.shape(), x.shape());
    Ok(gradient.to_vec()?.into_iter().map(T::to_f32).collect())
}

fn elementwise(device: &Device) -> Outcome {
    check(device, &[&[3, 4], &[4], &[3, 1]], &|x| {
        ops::div(&ops::mul(&x[0], &x[1])?, &ops::exp(&x[2])?)
    })?;
    check(device, &[&[5]], &|x| ops::add(&ops::gelu(&x[0])?, &ops::sigmoid(&x[0])?))?;
    check(device, &[&[5], &[5]], &|x| ops::clamp(&ops::silu(&x[0])?, &x[1], 0.3))?;
    let fused = Fused::<(f32, f32), f32>::new("wave", |_, (x, y)| (x * y).sin());
    check(device, &[&[2, 4], &[4]], &|x| {
        let mut y = fused.mean((&x[0], &x[1]), 0)?;
        ops::add_scaled(&mut y, 0.5, &x[1]).map(|()| y)
    })
}

fn products(device: &Device) -> Outcome {
    check(device, &[&[2, 5, 8], &[12, 8], &[12], &[2, 5, 12]], &|x| {
        Matmul::new(&x[0], &x[1]).transpose_b().bias(&x[2]).residual(&x[3]).run()
    })?;
    check(device, &[&[5, 8], &[8, 12], &[12], &[5, 12]], &|x| {
        Matmul::new(&x[0], &x[1]).bias(&x[2]).activation(Activation::Tanh).residual(&x[3]).run()
    })?;
    check(device, &[&[2, 1, 8, 12], &[3, 8, 8]], &|x| {
        Matmul::new(&x[0], &x[1]).transpose_a().run()
    })?;
    check(device, &[&[2, 8, 12], &[8, 8]], &|x| {
        Matmul::new(&x[0], &x[1]).transpose_a().transpose_b().run()
    })?;
    check(device, &[&[8], &[2, 8, 12], &[12]], &|x| ops::matmul(&ops::matmul(&x[0], &x[1])?, &x[2]))
}

fn reductions(device: &Device) -> Outcome {
    let shape: &[&[usize]] = &[&[3, 5, 2]];
    check(device, shape, &|x| ops::mul(&ops::sum(&x[0], 1)?, &ops::mean(&x[0], Over::All)?))?;
    check(device, shape, &|x| {
        ops::mul(&ops::max(&x[0], Over::KeptAxis(0))?, &ops::min(&x[0], Over::KeptAxis(1))?)
    })?;
    check(device, shape, &|x| ops::mul(&ops::mean(&x[0], [0, 2])?, &ops::max(&x[0], [2, 0])?))?;
    check(device, shape, &|x| ops::cumsum(&x[0], 1))?;
    check(device, &[&[2, 3]], &|x| ops::reduce(&x[0], ops::Product, -1))
}

fn layers(device: &Device) -> Outcome {
    check(device, &[&[3, 40]], &|x| ops::softmax(&x[0], -1))?;
    check(device, &[&[5, 3]], &|x| ops::softmax(&x[0], 0))?;
    check(device, &[&[5, 3]], &|x| ops::log_softmax(&x[0], 0))?;
    check(device, &[&[3, 40], &[40], &[40]], &|x| ops::layer_norm(&x[0], &x[1], &x[2], 1e-5))?;
    check(device, &[&[2, 3, 3], &[3, 3], &[3, 3]], &|x| ops::layer_norm(&x[0], &x[1], &x[2], 0.1))?;
    check(device, &[&[2, 3], &[2, 3]], &|x| Ok(ops::mse_loss_and_gradient(&x[0], &x[1], 1.0)?.0))
}

fn attention(device: &Device) -> Outcome {
    let mask = device.tensor_with_shape([2, 5], &[1, 0, 1, 1, 0, 0, 0, 0, 0, 0])?;
    check(device, &[&[2, 6, 16], &[2, 5, 16], &[2, 5, 16]], &|x| {
        Attention::new(&x[0], &x[1], &x[2], 2).key_mask(&mask).scale(1.5).run()
    })?;
    check(device, &[&[2, 5, 48]], &|x| Attention::packed(&x[0], 2).causal().run())?;
    let (lens, pairs) = (
        device.tensor(&[5, 3])?,
        device.tensor_with_shape([2, 5], &[1, 1, 0, 1, 1, 0, 1, 1, 1, 1])?,
    );
    check(device, &[&[2, 2, 32], &[2, 5, 16], &[2, 5, 16]], &|x| {
        let grouped = Attention::new(&x[0], &x[1], &x[2], 4).key_heads(2);
        grouped.key_len(&lens).mask(&pairs).causal_lower_right().run()
    })
}

fn language_models(device: &Device) -> Outcome {
    check(device, &[&[1, 8], &[24, 8], &[8], &[1, 12]], &|x| {
        Linear::new(&x[0], &x[1]).rms_norm(&x[2], 0.1).swiglu().residual(&x[3]).run()
    })?;
    let weight = Quantised::new(&random::<f32>(device, &[12, 32], 9)?.tensor, Bits::Four)?;
    check(device, &[&[1, 32]], &|x| Linear::new(&x[0], &weight).run())?;
    let rotary = Rotary::new(device, 4, 100.0, 8)?;
    check(device, &[&[3, 8]], &|x| rotary.apply(&x[0], 2))?;
    check(device, &[&[2, 16]], &|x| {
        let mut cache = KvCache::new(device, 1, [5, 4])?;
        cache.rewind(1).and(cache.extend(2))?;
        let query = cache.write_rotated(0, &x[0], &rotary)?;
        cache.attention(0, &query, 2)?.run()
    })
}

/// More scores than one block holds. With zeros for queries, each sees its keys alike.
#[test]
#[cfg(not(target_family = "wasm"))]
fn long_attention_goes_by_blocks() -> Outcome {
    const TOKENS: usize = 4100;
    let (zeros, value) = (DEVICES[1].zeros::<f32>([TOKENS, 1])?, DEVICES[1].zeros([TOKENS, 1])?);
    let found = gradient(&value, || Attention::new(&zeros, &zeros, &value, 1).causal().run())?;
    let mut expected = 0.0;
    for key in (0..TOKENS).rev() {
        expected += 1.0 / (key + 1) as f64;
        assert!(
            (f64::from(found[key]) / expected - 1.0).abs() < 1e-4,
            "key {key}: {} for {expected}",
            found[key]
        );
    }
    Ok(())
}

fn movement(device: &Device) -> Outcome {
    let indices = device.tensor(&[2, 0, 2])?;
    check(device, &[&[2, 3, 4]], &|x| ops::gather(&ops::permute(&x[0], &[1, 2, 0])?, 0, &indices))?;
    check(device, &[&[2, 3], &[1]], &|x| {
        ops::concat(&[&x[0], &ops::broadcast_to(&x[1], [2, 2])?, &x[0]], 1)
    })?;
    check(device, &[&[2, 5], &[2, 5]], &|x| {
        let (keys, values) = ops::sort_by_key(&x[0], &x[1], Order::Descending)?;
        ops::mul(&keys, &values)
    })
}

fn slices(device: &Device) -> Outcome {
    check(device, &[&[2, 5]], &|x| {
        let parts = ops::split(&x[0], &[2, 1, 2], 1)?;
        ops::mul(&parts[0], &ops::topk(&parts[2], 1, -1, Order::Descending)?.0)
    })?;
    let indices = device.tensor(&[2, 0, 2, 2])?;
    check(device, &[&[3, 2], &[4, 2]], &|x| ops::scatter_add(&x[0], 0, &indices, &x[1]))
}

/// The expected values are PyTorch's, except that it gives NaN for the root that is not selected.
fn ties(device: &Device) -> Outcome {
    let x = device.tensor(&[0.0f32, 4.0, 4.0, -1.0])?;
    assert_eq!(gradient(&x, || ops::max(&x, Over::All))?, [0.0, 0.5, 0.5, 0.0]);
    assert_eq!(gradient(&x, || ops::maximum(&x, 0.0))?, [0.5, 1.0, 1.0, 0.0]);
    assert_eq!(gradient(&x, || ops::relu(&x))?, [0.0, 1.0, 1.0, 0.0]);
    assert_eq!(gradient(&x, || ops::clamp(&x, 0.0, 4.0))?, [1.0, 1.0, 1.0, 0.0]);
    assert_eq!(gradient(&x, || ops::sigmoid(&x))?[0], 0.25);
    let root = || ops::select(&ops::greater(&x, 0.0)?, &ops::sqrt(&x)?, 0.0);
    assert_eq!(gradient(&x, root)?, [0.0, 0.25, 0.25, 0.0]);
    Ok(())
}

fn halves(device: &Device) -> Outcome {
    with_f16(device, || {
        let x = device.tensor_with_shape([2, 2], &[1.0, 2.0, 3.0, 4.0].map(f16::from_f32))?;
        let found = gradient(&x, || ops::mean(&ops::mul(&ops::matmul(&x, &x)?, &x)?, Over::All))?;
        // That of sum((x · x) * x) is x · x + x · xᵀ + xᵀ · x.
        assert_eq!(found, [22.0, 35.0, 40.0, 67.0].map(|it| it / 4.0));
        Ok(())
    })
}
