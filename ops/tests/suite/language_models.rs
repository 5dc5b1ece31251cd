use wgweave::prelude::*;
use wgweave_ops::{
    self as ops, Attention, Bits, FloatElement, KvCache, Linear, Quantised, Rotary, Weight,
};

use crate::support::*;

on_each_device! {
    rms_norm_and_swiglu linear_layers small_weights quantising_rounds_to_the_nearest_level
    rotary_embedding a_cache_keeps_rotated_keys a_full_cache_is_an_error
}

fn rms_norm(row: &[f64], gain: &[f64], epsilon: f64) -> Vec<f64> {
    let mean = row.iter().map(|x| x * x).sum::<f64>() / row.len() as f64;
    row.iter().zip(gain).map(|(x, gain)| x * gain / (mean + epsilon).sqrt()).collect()
}

fn swiglu(row: &[f64]) -> Vec<f64> {
    let (gate, up) = row.split_at(row.len() / 2);
    gate.iter().zip(up).map(|(gate, up)| gate / (1.0 + (-gate).exp()) * up).collect()
}

fn rms_norm_and_swiglu(device: &Device) -> Outcome {
    for len in [6, 576] {
        let (x, gain) = (random::<f32>(device, &[3, len], 1)?, random::<f32>(device, &[len], 2)?);
        let normed =
            Vec::from_iter(x.values.chunks(len).flat_map(|row| rms_norm(row, &gain.values, 0.25)));
        assert_near(&ops::rms_norm(&x.tensor, &gain.tensor, 0.25)?, &[3, len], &normed, 1e-6);
        let gated = Vec::from_iter(x.values.chunks(len).flat_map(swiglu));
        assert_near(&ops::swiglu(&x.tensor)?, &[3, len / 2], &gated, 1e-6);
    }
    assert_eq!(ops::swiglu(&device.zeros::<f32>([2, 0])?)?.shape(), [2, 0]);
    Ok(())
}

/// Checks `rows` rows against a weight with these values, alone or with every step.
fn check_layer<'a, T: FloatElement>(
    device: &Device,
    [rows, inputs]: [usize; 2],
    (weight, values): (impl Into<Weight<'a, T>>, &[f64]),
    has_steps: bool,
) -> Outcome {
    let outputs = values.len() / inputs;
    let shape = [rows, if has_steps { outputs / 2 } else { outputs }];
    let (x, gain) = (random::<T>(device, &[rows, inputs], 1)?, random::<T>(device, &[inputs], 2)?);
    let (bias, residual) = (random::<T>(device, &[outputs], 3)?, random::<T>(device, &shape, 4)?);
    let product = |x: &[f64]| {
        Vec::from_iter(
            values.chunks(inputs).map(|row| row.iter().zip(x).map(|(w, x)| w * x).sum::<f64>()),
        )
    };
    let add = |a: Vec<f64>, b: &[f64]| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a + b));
    let (mut layer, rows) = (Linear::new(&x.tensor, weight.into()), x.values.chunks(inputs));
    let expected = if has_steps {
        layer = layer
            .rms_norm(&gain.tensor, 0.25)
            .bias(&bias.tensor)
            .swiglu()
            .residual(&residual.tensor);
        let gated = |row| swiglu(&add(product(&rms_norm(row, &gain.values, 0.25)), &bias.values));
        add(rows.flat_map(gated).collect(), &residual.values)
    } else {
        rows.flat_map(product).collect()
    };
    let largest = expected.iter().fold(1.0, |most, it| it.abs().max(most));
    assert_near(
        &layer.run()?,
        &shape,
        &expected,
        largest * if size_of::<T>() == 2 { 2e-3 } else { 3e-6 },
    );
    Ok(())
}

fn linear_layers(device: &Device) -> Outcome {
    // In one launch, and then by steps, for too many rows and for odd sizes.
    for (rows, inputs, outputs, has_steps) in
        [(1, 2200, 8, false), (3, 72, 24, true), (9, 72, 24, true), (1, 7, 6, true)]
    {
        let weight = random::<f32>(device, &[outputs, inputs], 5)?;
        check_layer(device, [rows, inputs], (&weight.tensor, &weight.values), has_steps)?;
    }
    with_f16(device, || {
        let weight = random::<f16>(device, &[16, 576], 5)?;
        check_layer(device, [1, 576], (&weight.tensor, &weight.values), true)
    })
}

fn values_of(tensor: &Tensor<f32>) -> Outcome<Vec<f64>> {
    Ok(tensor.to_vec()?.into_iter().map(f64::from).collect())
}

fn small_weights(device: &Device) -> Outcome {
    let weight = input::<bf16>(device, &[16, 96], random::<f32>(device, &[16, 96], 5)?.values)?;
    for rows in [2, 9] {
        check_layer::<f32>(device, [rows, 96], (&weight.tensor, &weight.values), false)?;
    }
    for (bits, rows) in [(Bits::Four, 2), (Bits::Eight, 1), (Bits::Four, 9)] {
        let small = Quantised::new(&weight.tensor, bits)?;
        check_layer::<f32>(
            device,
            [rows, 96],
            (&small, &values_of(&small.dequantise()?)?),
            bits == Bits::Four,
        )?;
    }
    // An invocation takes several turns along these rows.
    let long = Quantised::new(&random::<f32>(device, &[4, 4640], 6)?.tensor, Bits::Four)?;
    check_layer::<f32>(device, [1, 4640], (&long, &values_of(&long.dequantise()?)?), false)?;
    Ok(())
}

/// These take several tasks, of which the last has fewer rows, and ends in half a pair of bands.
#[test]
fn layers_are_shared_among_threads_on_the_cpu() -> Outcome {
    let device = &Device::cpu()?;
    for (rows, inputs, outputs) in [(1, 4128, 88), (4, 320, 232), (29, 4128, 24)] {
        let weight = random::<f16>(device, &[outputs, inputs], 5)?;
        check_layer(device, [rows, inputs], (&weight.tensor, &weight.values), true)?;
        for bits in [Bits::Four, Bits::Eight] {
            let small = Quantised::new(&weight.tensor, bits)?;
            let values = values_of(&small.dequantise()?)?;
            check_layer::<f32>(device, [rows, inputs], (&small, &values), bits == Bits::Four)?;
        }
    }
    Ok(())
}

#[test]
fn small_weights_take_inputs_of_any_size_on_the_cpu() -> Outcome {
    let device = &Device::cpu()?;
    let weight = Quantised::new(&device.tensor_with_shape([4, 32], &[-2.0f32; 128])?, Bits::Four)?;
    for size in [0.0, 1e-37, 1.0, 1e36, f32::INFINITY, f32::NAN] {
        let y = Linear::new(&device.tensor(&[size; 32])?, &weight).run()?;
        let expected = -64.0 * f64::from(size);
        assert_near(&y, &[4], &[expected; 4], 1e-6 * expected.abs());
    }
    Ok(())
}

fn quantising_rounds_to_the_nearest_level(device: &Device) -> Outcome {
    // The rows fill no whole band. One block is zeros, one is huge, and one has a NaN.
    let mut values = random::<f32>(device, &[7, 64], 5)?.values;
    values[..32].fill(0.0);
    values[64..96].iter_mut().for_each(|it| *it *= 1e20);
    values[200] = f64::NAN;
    let weight = input::<f32>(device, &[7, 64], values)?;
    for (bits, half) in [(Bits::Four, 8.0), (Bits::Eight, 128.0)] {
        let found = values_of(&Quantised::new(&weight.tensor, bits)?.dequantise()?)?;
        for (found, block) in found.chunks(32).zip(weight.values.chunks(32)) {
            if block.iter().any(|it| it.is_nan()) {
                assert!(found.iter().all(|it| it.is_nan()), "{found:?}");
                continue;
            }
            let peak = block
                .iter()
                .fold(0.0f64, |peak, &it| if it.abs() > peak.abs() { it } else { peak });
            for (found, &x) in found.iter().zip(block) {
                // The side opposite the peak has one level fewer.
                let steps = if -x / peak > 1.0 - 1.0 / half { 1.0 } else { 0.5 };
                assert!(
                    (found - x).abs() <= 1.01 * steps * peak.abs() / half,
                    "{found} for {x} in {bits:?}"
                );
            }
        }
    }
    Ok(())
}

/// Heads of 6, with a base of 50.
fn rotated(row: &[f64], position: usize) -> Vec<f64> {
    let element = |at: usize| {
        let (sin, cos) = (position as f64 / 50f64.powf((at % 3) as f64 / 3.0)).sin_cos();
        row[at] * cos + if at % 6 < 3 { -row[at + 3] * sin } else { row[at - 3] * sin }
    };
    (0..row.len()).map(element).collect()
}

fn rotary_embedding(device: &Device) -> Outcome {
    let (rotary, x) = (Rotary::new(device, 6, 50.0, 9003)?, random::<f32>(device, &[2, 3, 12], 1)?);
    let expected = |firsts: [usize; 2]| {
        Vec::from_iter(
            x.values
                .chunks(12)
                .enumerate()
                .flat_map(|(at, row)| rotated(row, firsts[at / 3] + at % 3)),
        )
    };
    assert_near(&rotary.apply(&x.tensor, 9000)?, &[2, 3, 12], &expected([9000; 2]), 2e-7);
    if has_buffers(device) {
        assert_near(
            &rotary.apply(&x.tensor, &device.tensor(&[4, 9000])?)?,
            &[2, 3, 12],
            &expected([4, 9000]),
            2e-7,
        );
    }
    Ok(())
}

/// The smallest devices bind too few to rotate at a position that is in a tensor.
fn has_buffers(device: &Device) -> bool {
    device.info().limits.buffers >= 6
}

fn a_cache_keeps_rotated_keys(device: &Device) -> Outcome {
    let (rotary, mut cache) =
        (Rotary::new(device, 6, 50.0, 8)?, KvCache::<f32>::new(device, 2, [2, 5, 6])?);
    let (old, new) =
        (random::<f32>(device, &[2, 1, 6], 1)?, random::<f32>(device, &[2, 2, 24], 2)?);
    cache.extend(1)?;
    cache.write(1, &old.tensor, &ops::neg(&old.tensor)?)?;
    cache.extend(2)?;
    let query = cache.write_rotated(1, &new.tensor, &rotary);
    if !has_buffers(device) {
        assert!(query.unwrap_err().to_string().contains("buffers"));
        return Ok(());
    }
    let (query, mut queries, mut keys, mut values) = (query?, Vec::new(), [0.0; 60], [0.0; 60]);
    for (at, x) in old.values.iter().enumerate() {
        (keys[at / 6 * 30 + at % 6], values[at / 6 * 30 + at % 6]) = (*x, -x);
    }
    for (row, slot) in new.values.chunks(24).zip([1, 2, 6, 7]) {
        queries.extend(rotated(&row[..12], slot % 5));
        keys[slot * 6..][..6].copy_from_slice(&rotated(&row[12..18], slot % 5));
        values[slot * 6..][..6].copy_from_slice(&row[18..]);
    }
    assert_near(&query, &[2, 2, 12], &queries, 2e-7);
    let [key, value] = [keys, values].map(|it| input::<f32>(device, &[2, 5, 6], it));
    let (key, value) = (key?.tensor, value?.tensor);
    let expected = Attention::new(&query, &key, &value, 2).key_heads(1).query_offset(1).run()?;
    assert_near(&cache.attention(1, &query, 2)?.run()?, &[2, 2, 12], &values_of(&expected)?, 1e-6);
    Ok(())
}

fn a_full_cache_is_an_error(device: &Device) -> Outcome {
    let device = &another(device);
    let (mut cache, rows) =
        (KvCache::<f32>::new(device, 1, [5, 6])?, ops::full(device, [2, 6], 3.0)?);
    let mut step = |position| -> Outcome<_> {
        cache.rewind(position)?;
        cache.extend(2)?;
        cache.write(0, &rows, &rows)?;
        Ok(cache.attention(0, &rows, 1)?.run()?.to_vec()?)
    };
    let error = step(4).unwrap_err().to_string();
    assert!(error.contains("2 more tokens do not fit after 4 in a cache of 5"), "{error}");
    let error = cache.write(0, &rows.view(..1)?, &rows.view(..1)?).unwrap_err().to_string();
    assert!(error.contains("`extend` last made room for 2 tokens"), "{error}");
    Ok(())
}
