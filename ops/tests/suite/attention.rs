use wgweave::prelude::*;
use wgweave_ops::{Attention, FloatElement};

use crate::support::*;

on_each_device! { heads_of_any_size masks_hide_keys packed_is_the_same nothing_gives_zeros }

#[derive(Clone, Copy)]
struct Case {
    /// The batch, the queries, the keys, the heads, and a head's size.
    sizes: [usize; 5],
    /// Whether a key of a sample is shown.
    mask: Option<fn(usize, usize) -> bool>,
    is_causal: bool,
    is_packed: bool,
    scale: Option<f32>,
}

const fn plain(sizes: [usize; 5]) -> Case {
    Case { sizes, mask: None, is_causal: false, is_packed: false, scale: None }
}

fn check<T: FloatElement>(device: &Device, case: Case) -> Outcome {
    let [batch, queries, keys, heads, size] = case.sizes;
    let (hidden, is_shown) = (heads * size, case.mask.unwrap_or(|_, _| true));
    let query = random::<T>(device, &[batch, queries, hidden], 1)?;
    // What is hidden must not matter, even if it is NaN.
    let [key, value] = [2, 3].map(|seed| {
        let values =
            random::<T>(device, &[batch, keys, hidden], seed)?.values.into_iter().enumerate();
        let shown =
            |(at, x)| if is_shown(at / hidden / keys, at / hidden % keys) { x } else { f64::NAN };
        input::<T>(device, &[batch, keys, hidden], values.map(shown))
    });
    let (key, value) = (key?, value?);

    let mut expected = Vec::new();
    for at in coordinates(&[batch, queries, heads]) {
        let seen = (0..keys).filter(|&k| is_shown(at[0], k) && (!case.is_causal || k <= at[1]));
        let starts = Vec::from_iter(seen.map(|k| (at[0] * keys + k) * hidden + at[2] * size));
        let own = &query.values[expected.len()..][..size];
        let scale = case.scale.map_or(1.0 / (size as f64).sqrt(), f64::from);
        let score =
            |&start: &usize| own.iter().zip(&key.values[start..]).map(|(q, k)| q * k).sum::<f64>();
        let weights = softmax(&Vec::from_iter(starts.iter().map(|start| score(start) * scale)));
        let mixed = |d: usize| {
            starts.iter().zip(&weights).map(|(at, w)| w * value.values[at + d]).sum::<f64>()
        };
        expected.extend((0..size).map(mixed));
    }

    let tokens = (0..batch * keys * usize::from(case.is_packed)).flat_map(|token| {
        [&query, &key, &value].map(|it| it.values[token * hidden..][..hidden].to_vec()).concat()
    });
    let packed =
        input::<T>(device, &[batch * usize::from(case.is_packed), keys, 3 * hidden], tokens)?;
    let flags =
        Vec::from_iter((0..batch * keys).map(|at| 7 * u32::from(is_shown(at / keys, at % keys))));
    let flags = device.tensor_with_shape([batch, keys], &flags)?;
    let mut attention = match case.is_packed {
        true => Attention::packed(&packed.tensor, heads),
        false => Attention::new(&query.tensor, &key.tensor, &value.tensor, heads),
    };
    attention = if case.mask.is_some() { attention.key_mask(&flags) } else { attention };
    attention = if case.is_causal { attention.causal() } else { attention };
    attention = if let Some(scale) = case.scale { attention.scale(scale) } else { attention };
    let slack =
        if size_of::<T>() == 2 { 7e-5 } else { 2e-6 * f64::from(case.scale.unwrap_or(1.0)) };
    assert_near(&attention.run()?, &[batch, queries, hidden], &expected, slack);
    Ok(())
}

fn heads_of_any_size(device: &Device) -> Outcome {
    for sizes in [[1, 1, 1, 1, 1], [2, 5, 70, 3, 6], [1, 131, 33, 2, 8], [1, 3, 40, 1, 260]] {
        check::<f32>(device, plain(sizes))?;
    }
    check::<f32>(device, Case { scale: Some(200.0), ..plain([2, 5, 70, 3, 6]) })?;
    with_f16(device, || check::<f16>(device, plain([2, 5, 70, 3, 5])))
}

fn masks_hide_keys(device: &Device) -> Outcome {
    // The first sample's first tile is all hidden, and the last sample has no key.
    let mask = Some((|sample, key| [key > 40, key % 3 == 1, false][sample]) as fn(_, _) -> _);
    check::<f32>(device, Case { mask, ..plain([3, 9, 50, 2, 4]) })?;
    check::<f32>(device, Case { mask, is_causal: true, ..plain([3, 150, 140, 1, 4]) })
}

fn packed_is_the_same(device: &Device) -> Outcome {
    let mask = Some((|sample, key| key < 20 + 9 * sample) as fn(_, _) -> _);
    let case = Case { mask, is_packed: true, ..plain([2, 32, 32, 3, 32]) };
    check::<f32>(device, case).and(with_f16(device, || check::<f16>(device, case)))
}

fn nothing_gives_zeros(device: &Device) -> Outcome {
    [[0, 2, 2, 1, 4], [1, 0, 2, 1, 4], [1, 2, 0, 1, 4]]
        .into_iter()
        .try_for_each(|it| check::<f32>(device, plain(it)))
}
