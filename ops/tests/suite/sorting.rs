use std::cmp::Ordering;

use wgweave::prelude::*;
use wgweave_ops::{self as ops, FloatElement, Order};

use crate::support::*;

on_each_device! {
    pairs_sort_stably signed_keys_sort_by_row floats_sort_as_in_pytorch
    wide_keys_sort_by_all_their_bits the_top_is_the_start_of_a_sort
}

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
        let expected = positions(&keys.values, len, order, nan_last);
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

fn wide_keys_sort_by_all_their_bits(device: &Device) -> Outcome {
    type Sort<T, U> = fn(&Tensor<T>, Order) -> Outcome<Tensor<U>>;
    fn check<T: Numeric>(
        device: &Device,
        (sort, argsort): (Sort<T, T>, Sort<T, u32>),
        keys: &[T],
        compare: impl Fn(&T, &T) -> Ordering,
    ) -> Outcome {
        for (rows, order) in [(2, Order::Ascending), (100, Order::Descending)] {
            let len = keys.len() / rows;
            let (tensor, expected) = (
                device.tensor_with_shape([rows, len], keys)?,
                positions(keys, len, order, &compare),
            );
            assert!(argsort(&tensor, order)?.to_vec()? == expected, "{}", T::TYPE);
            with_wide::<T>(device, || {
                let pairs = sort(&tensor, order)?.to_vec()?.into_iter();
                let mut pairs = pairs.zip(moved(keys, len, &expected));
                assert!(pairs.all(|(found, expected)| compare(&found, &expected).is_eq()));
                Ok(())
            })?;
        }
        assert_eq!(sort(&device.zeros::<T>([2, 0])?, Order::Ascending)?.shape(), [2, 0]);
        Ok(())
    }
    // Few high words and few low words, so that each decides some pairs and others tie.
    let halves = words(1200, 7).into_iter().zip(words(1200, 8));
    let join = |(high, low)| u64::from(high & 0xc000_0300) << 32 | u64::from(low & 0x8000_0300);
    let bits = Vec::from_iter(halves.map(join));
    check(device, (ops::sort, ops::argsort), &bits, u64::cmp)?;
    check(
        device,
        (ops::sort, ops::argsort),
        &Vec::from_iter(bits.iter().map(|&it| it as i64)),
        i64::cmp,
    )?;
    let mut floats = Vec::from_iter(bits.into_iter().map(f64::from_bits));
    let least_nan = f64::from_bits(f64::INFINITY.to_bits() + 1);
    let odd = [least_nan, 0.0, -0.0, f64::INFINITY, -f64::NAN, f64::NEG_INFINITY, f64::MAX];
    floats[..7].copy_from_slice(&odd);
    check(device, (ops::double::sort, ops::double::argsort), &floats, nan_last)
}

fn nan_last(a: &f64, b: &f64) -> Ordering {
    a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
}

fn the_top_is_the_start_of_a_sort(device: &Device) -> Outcome {
    fn check<T: ops::Element>(device: &Device, [rows, len]: [usize; 2], k: usize) -> Outcome {
        let odd = [f64::NAN, f64::NEG_INFINITY, -0.0, f64::INFINITY, f64::NAN];
        let usual = words(rows * len, 9).into_iter().map(|it| f64::from(it as i32 >> 21));
        let x = input::<T>(device, &[rows, len], odd.into_iter().chain(usual).take(rows * len))?;
        for order in [Order::Descending, Order::Ascending] {
            let all = positions(&x.values, len, order, nan_last);
            let (values, found) = ops::topk(&x.tensor, k, -1, order)?;
            assert_eq!(found.shape(), [rows, k]);
            assert!(found.to_vec()?.iter().eq(all.chunks(len).flat_map(|row| &row[..k])));
            let sorted = moved(&x.values, len, &all);
            let expected = Vec::from_iter(sorted.chunks(len).flat_map(|row| row[..k].to_vec()));
            assert_near(&ops::cast::<f32>(&values)?, &[rows, k], &expected, 0.0);
        }
        Ok(())
    }
    let cases = [([2, 5000], 256), ([1, 1025], 1), ([1, 600], 300), ([9, 7], 7), ([3, 600], 0)];
    cases.into_iter().try_for_each(|(shape, k)| check::<f32>(device, shape, k))?;
    check::<f32>(device, [0, 600], 2).and(check::<i32>(device, [2, 700], 40))?;
    with_f16(device, || check::<f16>(device, [1, 700], 40))?;

    let x = device.tensor_with_shape([3, 2], &[1, 6, 5, 2, 3, 4])?;
    let (values, positions) = ops::topk(&x, 2, 0, Order::Descending)?;
    assert_eq!((values.to_vec()?, positions.to_vec()?), (vec![5, 6, 3, 4], vec![1, 0, 2, 2]));
    Ok(())
}
