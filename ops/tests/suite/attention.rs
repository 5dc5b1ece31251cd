use wgweave::prelude::*;
use wgweave_ops::{Attention, FloatElement};

use crate::support::*;

on_each_device! {
    heads_of_any_size masks_hide_keys packed_is_the_same nothing_gives_zeros
    decoding_reads_its_position a_cache_has_a_length halves_go_by_tiles
}

#[derive(Clone, Copy, PartialEq)]
enum Causal {
    No,
    UpperLeft,
    LowerRight,
    /// The position of each sample's first query, in a tensor.
    After(&'static [u32]),
}

#[derive(Clone, Copy)]
struct Case {
    /// The batch, the queries, the keys, the heads, and a head's size.
    sizes: [usize; 5],
    /// The heads that share a key.
    group: usize,
    /// Whether a key of a sample is shown.
    mask: Option<fn(usize, usize) -> bool>,
    /// Whether a query of a sample sees a key.
    pairs: Option<fn(usize, usize, usize) -> bool>,
    /// The keys of each sample, in a tensor.
    lens: Option<&'static [u32]>,
    causal: Causal,
    is_packed: bool,
    scale: Option<f32>,
}

const fn plain(sizes: [usize; 5]) -> Case {
    Case {
        sizes,
        group: 1,
        mask: None,
        pairs: None,
        lens: None,
        causal: Causal::No,
        is_packed: false,
        scale: None,
    }
}

impl Case {
    fn reaches(&self, sample: usize, query: usize, key: usize) -> bool {
        let [_, queries, keys, ..] = self.sizes;
        let len = self.lens.map_or(keys, |lens| keys.min(lens[sample % lens.len()] as usize));
        let is_early = match self.causal {
            Causal::No => true,
            Causal::UpperLeft => key <= query,
            Causal::LowerRight => key + queries <= query + len,
            Causal::After(offsets) => key <= offsets[sample % offsets.len()] as usize + query,
        };
        is_early && key < len && self.mask.is_none_or(|mask| mask(sample, key))
    }
}

fn check<T: FloatElement>(device: &Device, case: Case) -> Outcome {
    let [batch, queries, keys, heads, size] = case.sizes;
    let (hidden, width) = (heads * size, heads / case.group * size);
    let query = random::<T>(device, &[batch, queries, hidden], 1)?;
    // What is hidden must not matter, even if it is NaN.
    let [key, value] = [2, 3].map(|seed| {
        let values =
            random::<T>(device, &[batch, keys, width], seed)?.values.into_iter().enumerate();
        let is_shown = |row| case.reaches(row / keys, queries.max(1) - 1, row % keys);
        let shown = |(at, x)| if is_shown(at / width) { x } else { f64::NAN };
        input::<T>(device, &[batch, keys, width], values.map(shown))
    });
    let (key, value, is_pair) = (key?, value?, case.pairs.unwrap_or(|_, _, _| true));

    let mut expected = Vec::new();
    for at in coordinates(&[batch, queries, heads]) {
        let seen = (0..keys).filter(|&k| case.reaches(at[0], at[1], k) && is_pair(at[0], at[1], k));
        let starts =
            Vec::from_iter(seen.map(|k| (at[0] * keys + k) * width + at[2] / case.group * size));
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

    let samples = batch * usize::from(case.is_packed);
    let tokens = (0..samples * keys).flat_map(|token| {
        let parts = [(&query, hidden), (&key, width), (&value, width)];
        parts.map(|(it, len)| it.values[token * len..][..len].to_vec()).concat()
    });
    let packed = input::<T>(device, &[samples, keys, hidden + 2 * width], tokens)?;
    let flags = |shape: &[usize], is_set: &dyn Fn(Vec<usize>) -> bool| {
        device.tensor_with_shape(
            shape,
            &Vec::from_iter(coordinates(shape).map(|at| 7 * u32::from(is_set(at)))),
        )
    };
    let mask = case.mask.map(|it| flags(&[batch, keys], &|at| it(at[0], at[1]))).transpose()?;
    let pairs = case
        .pairs
        .map(|it| flags(&[batch, queries, keys], &|at| it(at[0], at[1], at[2])))
        .transpose()?;
    let lens = case.lens.map(|it| device.tensor(it)).transpose()?;
    let mut attention = match case.is_packed {
        true => Attention::packed(&packed.tensor, heads),
        false => Attention::new(&query.tensor, &key.tensor, &value.tensor, heads),
    };
    attention = mask.iter().fold(attention.key_heads(heads / case.group), Attention::key_mask);
    attention = lens.iter().fold(pairs.iter().fold(attention, Attention::mask), Attention::key_len);
    attention = match case.causal {
        Causal::No | Causal::After(_) => attention,
        Causal::UpperLeft => attention.causal(),
        Causal::LowerRight => attention.causal_lower_right(),
    };
    let offsets = if let Causal::After(it) = case.causal { Some(device.tensor(it)?) } else { None };
    attention = offsets.iter().fold(attention, Attention::query_offset);
    attention = case.scale.into_iter().fold(attention, Attention::scale);
    // Matrix units take the weights as `f16`.
    let slack =
        if size_of::<T>() == 2 { 2e-4 } else { 2e-6 * f64::from(case.scale.unwrap_or(1.0)) };
    assert_near(&attention.run()?, &[batch, queries, hidden], &expected, slack);
    Ok(())
}

fn heads_of_any_size(device: &Device) -> Outcome {
    for sizes in [[1, 1, 1, 1, 1], [2, 5, 70, 3, 6], [1, 131, 33, 2, 8], [1, 3, 40, 1, 260]] {
        check::<f32>(device, plain(sizes))?;
    }
    for keys in [70, 300] {
        check::<f32>(device, Case { scale: Some(200.0), ..plain([2, 5, keys, 3, 6]) })?;
    }
    with_f16(device, || check::<f16>(device, plain([2, 5, 70, 3, 5])))
}

fn masks_hide_keys(device: &Device) -> Outcome {
    // The first sample's first tile is all hidden, and the last sample has no key.
    let mask = Some((|sample, key| [key > 40, key % 3 == 1, false][sample]) as fn(_, _) -> _);
    check::<f32>(device, Case { mask, ..plain([3, 9, 50, 2, 4]) })?;
    check::<f32>(device, Case { mask, causal: Causal::UpperLeft, ..plain([3, 150, 140, 1, 4]) })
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

fn decoding_reads_its_position(device: &Device) -> Outcome {
    let case = Case { group: 3, causal: Causal::After(&[0, 150]), ..plain([2, 1, 200, 6, 64]) };
    check::<f32>(device, case)?;
    check::<f32>(device, Case { causal: Causal::After(&[u32::MAX]), ..case })?;
    // More keys than the workgroups take in one step.
    let case = Case { causal: Causal::After(&[290]), ..plain([1, 2, 300, 1, 514]) };
    with_f16(device, || check::<f16>(device, case))
}

fn a_cache_has_a_length(device: &Device) -> Outcome {
    let pairs = Some((|sample, query, key| (sample + query + key) % 3 > 0) as fn(_, _, _) -> _);
    // The CPU cuts the longest keys into parts, of which some samples see none.
    for [queries, keys] in [[3, 70], [40, 70], [3, 450]] {
        let case =
            Case { group: 2, pairs, causal: Causal::LowerRight, ..plain([3, queries, keys, 4, 4]) };
        check::<f32>(device, Case { lens: Some(&[2, 50, 1000]), ..case })?;
    }
    Ok(())
}

/// Where the device has matrix units, these use them.
fn halves_go_by_tiles(device: &Device) -> Outcome {
    with_f16(device, || {
        let case = Case { group: 2, causal: Causal::After(&[75, 0]), ..plain([2, 70, 200, 2, 64]) };
        check::<f16>(device, case)?;
        let mask = Some((|sample, key| sample == 0 && key > 33) as fn(_, _) -> _);
        let pairs = Some((|_, query, key| (query + key) % 4 > 0) as fn(_, _, _) -> _);
        check::<f16>(
            device,
            Case { mask, pairs, group: 2, is_packed: true, ..plain([2, 45, 45, 2, 80]) },
        )
    })
}
