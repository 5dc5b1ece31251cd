use std::cmp::Ordering;

use wgweave::prelude::*;
use wgweave_ops::{self as ops, FloatElement, Order};

use crate::support::*;

on_each_device! { pairs_sort_stably signed_keys_sort_by_row floats_sort_as_in_pytorch }

/// The positions that a stable sort of each row gives.
fn positions<T>(
    keys: &[T],
    len: usize,
    order: Order,
    compare: impl Fn(&T, &T) -> Ordering,
) -> Vec<u32> {
    let row = |row: &[T]| {
        let mut positions = Vec::from_iter(0..len as u32);
        positions.sort_by(|&a, &b| match order {
            Order::Ascending => compare(&row[a as usize], &row[b as usize]),
            Order::Descending => compare(&row[b as usize], &row[a as usize]),
        });
        positions
    };
    keys.chunks(len.max(1)).flat_map(row).collect()
}

fn moved<T: Copy>(values: &[T], len: usize, positions: &[u32]) -> Vec<T> {
    positions.iter().enumerate().map(|(at, &from)| values[at / len * len + from as usize]).collect()
}

fn pairs_sort_stably(device: &Device) -> Outcome {
    let cases = [0, 1, 2, 255, 512, 513, 3840, 3841, 40_001].map(|len| (len, u32::MAX, 0));
    // Keys with many ties, all alike, and all the greatest.
    for (len, mask, set) in
        cases.into_iter().chain([(9000, 0x8100_0301, 0), (4000, 0, 0), (4000, 0, !0)])
    {
        let keys = Vec::from_iter(words(len, 1).into_iter().map(|key| key & mask | set));
        let (values, expected) = (words(len, 2), positions(&keys, len, Order::Ascending, u32::cmp));
        let found =
            ops::sort_by_key(&device.tensor(&keys)?, &device.tensor(&values)?, Order::Ascending)?;
        assert!(found.0.to_vec()? == moved(&keys, len, &expected), "{len} keys");
        assert!(found.1.to_vec()? == moved(&values, len, &expected), "{len} values");
    }
    Ok(())
}

fn signed_keys_sort_by_row(device: &Device) -> Outcome {
    for (rows, len) in [(70, 9), (3, 4000), (0, 5)] {
        let keys =
            Vec::from_iter(words(rows * len, 3).into_iter().map(|key| key as i32 >> 20 << 20));
        let tensor = device.tensor_with_shape([rows, len], &keys)?;
        for order in [Order::Ascending, Order::Descending] {
            let expected = positions(&keys, len, order, i32::cmp);
            assert!(ops::argsort(&tensor, order)?.to_vec()? == expected);
            assert!(ops::sort(&tensor, order)?.to_vec()? == moved(&keys, len, &expected));
        }
    }
    Ok(())
}

fn floats_sort_as_in_pytorch(device: &Device) -> Outcome {
    fn check<T: FloatElement>(device: &Device, len: usize, order: Order) -> Outcome {
        let odd = [f64::NAN, 0.0, -0.0, f64::INFINITY, -f64::NAN, f64::NEG_INFINITY, 0.0];
        let usual = words(len - 7, 4).into_iter().map(|it| f64::from(it as i32) / 1e7);
        let keys = input::<T>(device, &[len], odd.into_iter().chain(usual))?;
        let compare = |a: &f64, b: &f64| a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan()));
        let expected = positions(&keys.values, len, order, compare);
        let values = Vec::from_iter((0..len as u32).map(|at| (at, at % 3 == 0)));
        let found = ops::sort_by_key(&keys.tensor, &device.tensor(&values)?, order)?;
        assert!(found.1.to_vec()? == moved(&values, len, &expected));
        assert_near(&found.0, &[len], &moved(&keys.values, len, &expected), 0.0);
        assert_near(
            &ops::sort(&keys.tensor, order)?,
            &[len],
            &moved(&keys.values, len, &expected),
            0.0,
        );
        Ok(())
    }
    for (len, order) in [(20, Order::Ascending), (5000, Order::Descending)] {
        check::<f32>(device, len, order)
            .and(with_f16(device, || check::<f16>(device, len, order)))?;
    }
    Ok(())
}
