//! Random tensors against Philox in plain Rust, and samples against the softmax in `f64`.

use std::collections::BTreeSet;

use wgweave::lang::random::philox;
use wgweave::prelude::*;
use wgweave_ops::{self as ops, Random};

use crate::support::*;

on_each_device! {
    tensors_are_those_of_philox sequences_draw_afresh samples_follow_the_softmax
    long_rows_give_the_greatest_noisy_logit rows_with_no_distribution_fail
    a_tape_sees_the_numbers_that_were_drawn the_top_alone_is_sampled
}

const SEED: u64 = 0x0123_4567_89ab_cdef;

fn words_of_draw(draw: u32) -> impl Iterator<Item = u32> {
    (0..).flat_map(move |block| philox([block, 0, draw, 0], [0x89ab_cdef, 0x0123_4567]))
}

fn fractions(draw: u32) -> impl Iterator<Item = f64> {
    words_of_draw(draw).map(|word| (f64::from(word) + 0.5) / 2f64.powi(32))
}

fn uniform(draw: u32, len: usize, bits: i32) -> Vec<f64> {
    fractions(draw).take(len).map(|it| (it * 2f64.powi(bits)).floor() / 2f64.powi(bits)).collect()
}

fn tensors_are_those_of_philox(device: &Device) -> Outcome {
    let mut random = Random::new(device, SEED)?;
    let found = random.uniform::<f32>([3, 343])?;
    assert_eq!(found.shape(), [3, 343]);
    assert!(found.to_vec()?.into_iter().map(f64::from).eq(uniform(0, 1029, 24)));

    let halves = Vec::from_iter(fractions(1).take(2002));
    let normal = Vec::from_iter(halves.chunks(2).flat_map(|pair| {
        let (sin, cos) = (std::f64::consts::TAU * (pair[1] - 0.5)).sin_cos();
        [cos, sin].map(|it| it * (-2.0 * pair[0].ln()).sqrt())
    }));
    let moment = |power| normal.iter().map(|it| it.powi(power)).sum::<f64>() / 2002.0;
    assert!(moment(1).abs() < 0.07 && (moment(2) - 1.0).abs() < 0.1);
    assert_near(&random.normal::<f32>(2002)?, &[2002], &normal, 1e-4);

    for (draw, range) in [(2, -3..4), (3, i32::MIN..i32::MAX), (4, 5..6)] {
        let (words, span) = (Vec::from_iter(words_of_draw(draw).take(202)), range.len() as i128);
        let expected = words.chunks(2).map(|pair| {
            let fraction = (i128::from(pair[0]) << 32) + i128::from(pair[1]);
            (i128::from(range.start) + ((fraction * span) >> 64)) as i32
        });
        assert_eq!(random.integers(101, range.clone())?.to_vec()?, Vec::from_iter(expected));
    }
    assert_eq!(random.uniform::<f32>([2, 0])?.shape(), [2, 0]);
    with_f16(device, || {
        let found = random.uniform::<f16>(9000)?.to_vec()?;
        assert!(found.into_iter().map(f64::from).eq(uniform(5, 9000, 11)));
        Ok(())
    })
}

fn sequences_draw_afresh(device: &Device) -> Outcome {
    let mut random = Random::new(device, SEED)?;
    let noise = device.record("noise", |steps| steps.download("x", &random.uniform::<f32>(5)?))?;
    for draws in [0..3, 0..1] {
        for draw in draws {
            let found = noise.evaluate(Args::new())?.get::<f32>("x")?;
            assert!(found.iter().map(|&it| f64::from(it)).eq(uniform(draw, 5, 24)));
        }
        random.reseed(SEED)?;
    }
    Ok(())
}

/// Each count must be within four standard deviations.
#[track_caller]
fn assert_frequencies(samples: &Tensor<u32>, chances: &[f64]) {
    let (samples, mut counts) = (samples.to_vec().unwrap(), vec![0.0; chances.len()]);
    samples.iter().for_each(|&it| counts[it as usize] += 1.0);
    for (count, chance) in counts.iter().zip(chances) {
        let mean = chance * samples.len() as f64;
        let allowed = 4.0 * (mean * (1.0 - chance)).sqrt();
        assert!((count - mean).abs() <= allowed, "{counts:?} for the chances {chances:?}");
    }
}

fn samples_follow_the_softmax(device: &Device) -> Outcome {
    let mut random = Random::new(device, SEED)?;
    let row = [1.0, f64::NEG_INFINITY, 0.0, 2.5, 2.5, -1.0, 0.5];
    let logits = input::<f32>(device, &[2, 2000, 7], row.repeat(4000))?.tensor;
    for temperature in [1e-20, 0.7, 3.0] {
        let samples = random.sample(&logits, temperature as f32)?;
        assert_eq!(samples.shape(), [2, 2000]);
        assert_frequencies(&samples, &softmax(&row.map(|it| it / temperature)));
    }
    assert_eq!(random.sample(&logits, 0.0)?.to_vec()?, [3; 4000]);
    assert_frequencies(
        &random.sample(&ops::full(device, [999, 7], f32::MIN)?, 1.0)?,
        &[1. / 7.; 7],
    );
    assert_eq!(random.sample(&device.zeros::<f32>([0, 7])?, 1.0)?.shape(), [0]);
    Ok(())
}

fn the_top_alone_is_sampled(device: &Device) -> Outcome {
    let mut random = Random::new(device, SEED)?;
    // At a temperature of a half, these are the probabilities.
    let row = [0.1, 0.4, 0.0, 0.2, 0.3].map(|chance: f64| chance.ln() / 2.0);
    let logits = input::<f32>(device, &[2000, 5], row.repeat(2000))?.tensor;
    for (top_k, top_p, weights) in [
        (3, 1.0, [0, 4, 0, 2, 3]),
        (usize::MAX, 0.75, [0, 4, 0, 2, 3]),
        (3, 0.75, [0, 4, 0, 0, 3]),
        (9, 0.0, [0, 1, 0, 0, 0]),
        (9, 1.0, [1, 4, 0, 2, 3]),
    ] {
        let samples = random.sample_top(&logits, 0.5, top_k, top_p)?;
        assert_eq!(samples.shape(), [2000]);
        let total = f64::from(weights.iter().sum::<i32>());
        assert_frequencies(&samples, &weights.map(|it| f64::from(it) / total));
    }
    let mut long = [0.0f32; 3000];
    (long[17], long[2999]) = (0.2, 0.1);
    let long = device.tensor(&long)?;
    let next = device
        .record("next", |steps| steps.download("token", &random.sample_top(&long, 1.0, 2, 0.9)?))?;
    let tokens = (0..12).map(|_| Ok(next.evaluate(Args::new())?.get::<u32>("token")?[0]));
    assert_eq!(tokens.collect::<Outcome<BTreeSet<_>>>()?, [17, 2999].into());
    Ok(())
}

fn long_rows_give_the_greatest_noisy_logit(device: &Device) -> Outcome {
    let mut generator = Random::new(device, SEED)?;
    let is_checked = device.info().kind == wgweave::DeviceKind::Checked;
    let shapes = [[3, 50_001], [1, if is_checked { 40_000 } else { 1_100_000 }]];
    for (draw, [rows, len]) in (0..).zip(shapes) {
        let (logits, mut fractions) = (random::<f32>(device, &[rows, len], 1)?, fractions(draw));
        let expected = logits.values.chunks(len).map(|row| {
            let row_fractions = Vec::from_iter(fractions.by_ref().take(len.next_multiple_of(4)));
            let scores = row.iter().zip(row_fractions).map(|(x, u)| 2.0 * x - (-(-u).ln_1p()).ln());
            (0..).zip(scores).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0
        });
        assert_eq!(
            generator.sample(&logits.tensor, 0.5)?.to_vec()?,
            expected.collect::<Vec<u32>>()
        );
    }
    Ok(())
}

fn rows_with_no_distribution_fail(device: &Device) -> Outcome {
    let (device, never) = (another(device), f32::NEG_INFINITY);
    let mut random = Random::new(&device, SEED)?;
    for row in [[0.0, f32::NAN, 9.0], [0.0, 0.0, f32::INFINITY], [never; 3]] {
        let logits = device.tensor_with_shape([2, 3], &[[0.0; 3], row].concat())?;
        for samples in [random.sample(&logits, 1.0), random.sample_top(&logits, 1.0, 2, 0.5)] {
            let message = samples.and_then(|it| Ok(it.to_vec()?)).unwrap_err().to_string();
            assert!(message.contains("`sample` cannot draw from row 1"), "{message}");
        }
    }
    assert_eq!(random.sample(&device.tensor(&[never, never, -1e30])?, 1.0)?.to_vec()?, [2]);
    Ok(())
}

/// Checkpoints compute steps again, which must neither draw other numbers nor move the generator.
fn a_tape_sees_the_numbers_that_were_drawn(device: &Device) -> Outcome {
    let (mut random, x) = (Random::new(device, SEED)?, device.tensor(&[1.0f32; 4])?);
    let tape = Tape::new(device);
    tape.watch(&x);
    let y = tape.record_checkpointed(|| {
        (0..12).try_fold(x.view(..)?, |y, _| ops::mul(&y, &random.uniform::<f32>(4)?))
    })?;
    let gradient = tape.backward_with(&y, &x)?.of(&x)?.to_vec()?;
    for (k, found) in gradient.into_iter().enumerate() {
        let expected: f64 = (0..12).map(|draw| uniform(draw, 4, 24)[k]).product();
        assert!((f64::from(found) / expected - 1.0).abs() < 1e-5, "{found} for {expected}");
    }
    assert!(random.uniform::<f32>(4)?.to_vec()?.into_iter().map(f64::from).eq(uniform(12, 4, 24)));
    Ok(())
}

#[test]
fn mistakes() -> Outcome {
    let device = &DEVICES[1];
    let (mut random, logits) = (Random::new(device, 0)?, device.zeros::<f32>(3)?);
    let messages = [
        random.sample(&logits, -1.0),
        random.sample(&logits, f32::NAN),
        random.sample(&device.zeros::<f32>([3, 0])?, 1.0),
        random.sample(&another(device).zeros::<f32>(3)?, 1.0),
        random.integers(1, 4..4),
        random.sample_top(&logits, 1.0, 0, 1.0),
        random.sample_top(&logits, 1.0, 1, 90.0),
    ];
    assert_eq!(
        messages.map(|it| it.unwrap_err().to_string()),
        [
            "`sample` cannot take the temperature -1: it must be finite, and zero or more",
            "`sample` cannot take the temperature NaN: it must be finite, and zero or more",
            "`sample` cannot take the shape [3, 0]: its last axis must hold a logit or more",
            "`sample` has tensors on two devices; bring them together with `copy_to`",
            "`integers` cannot take the range 4..4: it holds no integer; its end must be above its start",
            "`sample_top` cannot take a `top_k` of 0: it must be 1 or more; `usize::MAX` keeps every logit",
            "`sample_top` cannot take a `top_p` of 90: it must be from 0 to 1; 1 keeps every logit",
        ]
    );
    Ok(())
}
