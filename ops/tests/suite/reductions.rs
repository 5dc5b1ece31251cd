use wgweave::prelude::*;
use wgweave_ops::{self as ops, FloatElement, Max, Operator, Over, Product, Sum};

use crate::support::*;

on_each_device! {
    sums_along_every_axis extremes_along_every_axis long_sums_are_accurate sums_repeat_exactly
    extremes_follow_pytorch integers_are_exact nothing_reduces_as_in_pytorch
    an_operator_keeps_its_order scans_are_exact float_scans_are_accurate matrices_are_scanned
    several_axes_reduce_together wide_numbers_keep_all_their_bits
}

const SHAPES: [&[usize]; 9] =
    [&[1], &[5], &[257], &[4099], &[20_000], &[3, 1028], &[700, 3], &[5, 1, 6], &[2, 1100, 33]];

fn without(shape: &[usize], axis: usize) -> Vec<usize> {
    [&shape[..axis], &shape[axis + 1..]].concat()
}

fn sums_along_every_axis(device: &Device) -> Outcome {
    fn check<T: FloatElement>(device: &Device, shape: &[usize]) -> Outcome {
        let x = random::<T>(device, shape, 3)?;
        assert_near(&ops::sum(&x.tensor, Over::All)?, &[], &[x.values.iter().sum()], 1e-4);
        for axis in 0..shape.len() {
            let sums =
                lines(shape, axis).into_iter().map(|it| it.iter().map(|&at| x.values[at]).sum());
            let sums: Vec<f64> = sums.collect();
            assert_near(&ops::sum(&x.tensor, axis as isize)?, &without(shape, axis), &sums, 1e-4);
        }
        Ok(())
    }
    SHAPES.iter().try_for_each(|shape| check::<f32>(device, shape))?;
    SHAPES[3..7].iter().try_for_each(|shape| with_f16(device, || check::<f16>(device, shape)))?;

    let x = device.tensor_with_shape([2, 2], &[1.0f32, 3.0, 5.0, 9.0])?;
    assert_near(&ops::mean(&x, Over::KeptAxis(-1))?, &[2, 1], &[2.0, 7.0], 0.0);
    assert_near(&ops::mean(&ops::mean(&x, Over::All)?, -1)?, &[], &[4.5], 0.0);
    Ok(())
}

fn extremes_along_every_axis(device: &Device) -> Outcome {
    for shape in [&[20_000][..], &[700, 3], &[2, 1100, 33]] {
        // Few distinct values, so that there are ties.
        let values =
            words(shape.iter().product(), 4).into_iter().map(|it| -f64::from(it % 300) - 1.0);
        let x = input::<f32>(device, shape, values)?;
        for axis in 0..shape.len() {
            let (lines, over) = (lines(shape, axis), axis as isize);
            let first = |sign: f64| {
                let least = |line: &Vec<usize>| {
                    let all = line.iter().map(|&at| x.values[at]).zip(0u32..);
                    all.min_by(|a, b| (sign * a.0).total_cmp(&(sign * b.0))).unwrap()
                };
                lines.iter().map(least).collect::<(Vec<_>, Vec<_>)>()
            };
            assert_near(&ops::max(&x.tensor, over)?, &without(shape, axis), &first(-1.0).0, 0.0);
            assert_eq!(ops::argmax(&x.tensor, over)?.to_vec()?, first(-1.0).1);
            if axis == 0 {
                assert_near(&ops::min(&x.tensor, over)?, &without(shape, axis), &first(1.0).0, 0.0);
                assert_eq!(ops::argmin(&x.tensor, over)?.to_vec()?, first(1.0).1);
            }
        }
    }
    Ok(())
}

fn long_sums_are_accurate(device: &Device) -> Outcome {
    assert_eq!(
        ops::sum(&ops::full(device, 1 << 25, 1.0f32)?, Over::All)?.to_vec()?,
        [33_554_432.0]
    );
    if device.supports(wgweave::Feature::F16) {
        let tens = ops::full(device, 100_000, f16::from_f32(10.0))?;
        assert_eq!(ops::mean(&tens, Over::All)?.to_vec()?, [f16::from_f32(10.0)]);
    }
    // Three passes down a column. One running sum would be off by 1e-3.
    let tenths = ops::full(device, [300_000, 17], 0.1f32)?;
    assert_near(&ops::mean(&tenths, 0)?, &[17], &[f64::from(0.1f32); 17], 5e-8);
    Ok(())
}

fn sums_repeat_exactly(device: &Device) -> Outcome {
    let x = random::<f32>(device, &[200_000], 5)?.tensor;
    let first = ops::sum(&x, Over::All)?.to_vec()?;
    for _ in 0..5 {
        assert_eq!(ops::sum(&x, Over::All)?.to_vec()?, first);
    }
    Ok(())
}

fn extremes_follow_pytorch(device: &Device) -> Outcome {
    fn check<T: FloatElement>(device: &Device) -> Outcome {
        let (nan, far) = (f64::NAN, f64::INFINITY);
        let rows = [[-3.0, -2.0, -2.0], [1.0, nan, nan], [nan, far, 0.0], [-far; 3], [far; 3]];
        let x = input::<T>(device, &[5, 3], rows.concat())?.tensor;
        assert_near(&ops::max(&x, 1)?, &[5], &[-2.0, nan, nan, -far, far], 0.0);
        assert_near(&ops::min(&x, 1)?, &[5], &[-3.0, nan, nan, -far, far], 0.0);
        assert_eq!(ops::argmax(&x, 1)?.to_vec()?, [1, 1, 0, 0, 0]);
        assert_eq!(ops::argmin(&x, Over::All)?.to_vec()?, [4]);
        Ok(())
    }
    check::<f32>(device).and(with_f16(device, || check::<f16>(device)))
}

fn integers_are_exact(device: &Device) -> Outcome {
    let values = words(5001, 6);
    let x = device.tensor(&values)?;
    let sum = values.iter().fold(0u32, |sum, &it| sum.wrapping_add(it));
    assert_eq!(ops::sum(&x, Over::All)?.to_vec()?, [sum]);
    assert_eq!(ops::min(&x, 0)?.to_vec()?, [*values.iter().min().unwrap()]);
    let low = device.tensor(&[i32::MIN, i32::MIN + 1, i32::MIN])?;
    assert_eq!(ops::max(&low, 0)?.to_vec()?, [i32::MIN + 1]);
    assert_eq!(ops::argmax(&low.view(2..)?, 0)?.to_vec()?, [0]);
    assert_eq!(ops::reduce(&device.tensor(&[2, -3, 7])?, Product, 0)?.to_vec()?, [-42]);
    Ok(())
}

fn nothing_reduces_as_in_pytorch(device: &Device) -> Outcome {
    let none = device.zeros::<f32>([2, 0])?;
    assert_near(&ops::sum(&none, Over::All)?, &[], &[0.0], 0.0);
    assert_near(&ops::sum(&none, 0)?, &[0], &[], 0.0);
    assert_near(&ops::mean(&none, 1)?, &[2], &[f64::NAN; 2], 0.0);
    assert_near(&ops::reduce(&none, Product, 1)?, &[2], &[1.0; 2], 0.0);
    assert_near(&ops::max(&none, 0)?, &[0], &[], 0.0);
    assert!(ops::max(&none, 1).is_err() && ops::argmin(&none, Over::All).is_err());
    assert_near(&ops::cumsum(&none, 1)?, &[2, 0], &[], 0.0);
    let vast = device.zeros::<f32>([usize::MAX, 0, usize::MAX])?;
    assert_eq!(ops::sum(&ops::relu(&vast)?, Over::All)?.to_vec()?, [0.0]);
    assert!(ops::sum(&vast, 1).is_err());
    Ok(())
}

/// `x * scale + shift`, which does not commute.
#[derive(Clone, Copy, Debug, PartialEq, KernelValue)]
struct Affine {
    scale: u32,
    shift: u32,
    steps: u32,
}

struct Then;

#[function]
impl Operator<Affine> for Then {
    fn identity() -> Affine {
        Affine { scale: 1, shift: 0, steps: 0 }
    }

    fn combine(first: Affine, next: Affine) -> Affine {
        let shift = first.shift.wrapping_mul(next.scale).wrapping_add(next.shift);
        Affine {
            scale: first.scale.wrapping_mul(next.scale),
            shift,
            steps: first.steps + next.steps,
        }
    }
}

fn an_operator_keeps_its_order(device: &Device) -> Outcome {
    for shape in [&[20_004][..], &[1301, 3]] {
        let words = words(shape.iter().product(), 7).into_iter();
        let values =
            Vec::from_iter(words.map(|it| Affine { scale: it | 1, shift: it >> 9, steps: 1 }));
        let (x, mut scanned) = (device.tensor_with_shape(shape, &values)?, values.clone());
        for pair in lines(shape, 0).iter().flat_map(|line| line.windows(2)) {
            scanned[pair[1]] = Then::combine(scanned[pair[0]], values[pair[1]]);
        }
        assert!(ops::scan(&x, Then, 0)?.to_vec()? == scanned);
        assert_eq!(
            ops::reduce(&x, Then, 0)?.to_vec()?,
            scanned[values.len() - x.len() / shape[0]..]
        );
    }
    Ok(())
}

struct Compose;

#[function]
impl Operator<Mat4> for Compose {
    fn identity() -> Mat4 {
        Mat4::IDENTITY
    }

    fn combine(first: Mat4, next: Mat4) -> Mat4 {
        next * first
    }
}

/// 256 of them fill the workgroup memory that WebGPU promises.
fn matrices_are_scanned(device: &Device) -> Outcome {
    // Swaps of two axes multiply exactly, and in one order only.
    let swap = |word: u32| {
        let mut axes = [Vec4::X, Vec4::Y, Vec4::Z, Vec4::W];
        axes.swap((word >> 8) as usize % 4, (word >> 16) as usize % 4);
        Mat4::from_cols(axes[0], axes[1], axes[2], axes[3])
    };
    let values = Vec::from_iter(words(701, 10).into_iter().map(swap));
    let (x, mut scanned) = (device.tensor(&values)?, values);
    (1..scanned.len()).for_each(|at| scanned[at] = Compose::combine(scanned[at - 1], scanned[at]));
    assert!(ops::scan(&x, Compose, 0)?.to_vec()? == scanned);
    assert_eq!(ops::reduce(&x, Compose, 0)?.to_vec()?, scanned[700..]);
    Ok(())
}

fn scans_are_exact(device: &Device) -> Outcome {
    for shape in SHAPES.into_iter().chain([&[3, 8192][..], &[4_200_001]]) {
        let values =
            Vec::from_iter(words(shape.iter().product(), 8).into_iter().map(|it| it as i32));
        let x = device.tensor_with_shape(shape, &values)?;
        let (axis, mut sums) = (shape.len() / 2, values.clone());
        for pair in lines(shape, axis).iter().flat_map(|line| line.windows(2)) {
            sums[pair[1]] = sums[pair[0]].wrapping_add(values[pair[1]]);
        }
        assert!(ops::cumsum(&x, axis as isize)?.to_vec()? == sums, "{shape:?}");
        if shape.len() == 2 {
            let before = sums.iter().zip(values).map(|(sum, own)| sum.wrapping_sub(own));
            assert!(before.eq(ops::exclusive_scan(&x, Sum, axis as isize)?.to_vec()?), "{shape:?}");
        }
    }
    assert_eq!(ops::scan(&device.tensor(&[3u32, 1, 4, 2])?, Max, -1)?.to_vec()?, [3, 3, 4, 4]);
    Ok(())
}

/// The rows have over 1024 tiles, and a software driver leaves tiles to each later attempt.
#[test]
#[cfg(not(target_family = "wasm"))]
fn long_sums_take_one_pass() -> Outcome {
    let device = &Device::gpu()?;
    const LEN: usize = (1 << 23) + 40 * 8192 + 7;
    let pattern = words(10_007, 3);
    let values = &pattern.repeat(2 * LEN / pattern.len() + 1)[..];
    for shape in [[1, LEN], [2, LEN - 3]] {
        let values = &values[..shape[0] * shape[1]];
        let (x, profiler) = (device.tensor_with_shape(shape, values)?, device.profiler()?);
        let found = ops::cumsum(&x, 1)?.to_vec()?;
        let is_one_pass = profiler.finish()?.rows().iter().any(|row| row.name == "cumsum_tiles");
        assert_eq!(is_one_pass, device.info().backend == "Vulkan");
        let mut sums = values.to_vec();
        for row in sums.chunks_mut(shape[1]) {
            let mut sum = 0u32;
            for value in row {
                sum = sum.wrapping_add(*value);
                *value = sum;
            }
        }
        assert!(found == sums, "{shape:?}");
    }
    let tenths = ops::full(device, LEN, 0.1f32)?;
    let [first, again] =
        [(); 2].map(|()| ops::cumsum(&tenths, 0)?.to_vec().map_err(ops::Error::from));
    let (first, again) = (first?, again?);
    assert!(first == again);
    for at in (0..LEN).step_by(1009).chain([LEN - 1]) {
        let exact = (at + 1) as f64 * f64::from(0.1f32);
        assert!((f64::from(first[at]) / exact - 1.0).abs() < 2e-6, "{at}");
    }
    Ok(())
}

fn float_scans_are_accurate(device: &Device) -> Outcome {
    if device.supports(wgweave::Feature::F16) {
        // A running f16 would stop at 2048.
        let expected = Vec::from_iter((1..=10_000).map(f64::from));
        assert_near(
            &ops::cumsum(&ops::full(device, 10_000, f16::ONE)?, 0)?,
            &[10_000],
            &expected,
            0.0,
        );
    }
    let x = random::<f32>(device, &[50_000], 9)?;
    let sums = x.values.iter().scan(0.0, |sum, x| Some(std::mem::replace(sum, *sum + x) + x));
    assert_near(&ops::cumsum(&x.tensor, 0)?, &[50_000], &Vec::from_iter(sums), 1e-4);
    Ok(())
}

fn several_axes_reduce_together(device: &Device) -> Outcome {
    let shape = [3, 5, 2, 4];
    let x = random::<f32>(device, &shape, 11)?;
    for axes in [&[2isize, 1][..], &[0, -2], &[-1, 0, 2], &[0, 1, 2, 3]] {
        let is_reduced = |axis: usize| axes.iter().any(|it| it.rem_euclid(4) == axis as isize);
        let kept =
            Vec::from_iter((0..4).map(|axis| if is_reduced(axis) { 1 } else { shape[axis] }));
        let mut groups = vec![Vec::new(); kept.iter().product()];
        coordinates(&shape).zip(&x.values).for_each(|(at, &x)| groups[offset(&kept, &at)].push(x));
        let means =
            Vec::from_iter(groups.iter().map(|it| it.iter().sum::<f64>() / it.len() as f64));
        let fewer = Vec::from_iter(kept.iter().copied().filter(|&size| size > 1));
        assert_near(&ops::mean(&x.tensor, axes)?, &fewer, &means, 1e-6);
        assert_near(&ops::mean(&x.tensor, Over::KeptAxes(axes.into()))?, &kept, &means, 1e-6);
        if axes == [0, -2] {
            let first = |it: &Vec<f64>| (0..).zip(it).max_by(|a, b| a.1.total_cmp(b.1)).unwrap().0;
            let expected: Vec<u32> = groups.iter().map(first).collect();
            assert_eq!(ops::argmax(&x.tensor, axes)?.to_vec()?, expected);
        }
    }
    assert_eq!(ops::sum(&device.zeros::<u32>([0, 2, 3])?, [0, 2])?.to_vec()?, [0, 0]);

    // Four operands are more than the least of devices can bind beside a result.
    let chain =
        ops::Fused::<(u32, u32, u32, u32), u32>::new("mix", |_, (a, b, c, d)| a * b + c * d);
    let a = device.tensor_with_shape([2, 2, 2], &[1, 2, 3, 4, 5, 6, 7, 8])?;
    let (b, c) = (device.tensor(&[1, 10])?, device.tensor_with_shape([2, 1], &[100, 1000])?);
    assert_eq!(chain.sum((&a, &b, &c, &b), [0, 2])?.to_vec()?, [2286, 22_130]);
    Ok(())
}

fn wide_numbers_keep_all_their_bits(device: &Device) -> Outcome {
    macro_rules! checker {
        ($name:ident: $bound:path, $($module:ident)::+) => {
            fn $name<T: $bound>(device: &Device, values: &[T]) -> Outcome {
                with_wide::<T>(device, || {
                    let x = device.tensor(values)?;
                    let sums = Vec::from_iter(values.iter().scan(T::ZERO, |sum, &x| {
                        *sum += x;
                        Some(*sum)
                    }));
                    assert_eq!($($module)::+::sum(&x, 0)?.item()?, sums[sums.len() - 1]);
                    assert!($($module)::+::cumsum(&x, 0)?.to_vec()? == sums);
                    let [least, most] =
                        [T::min, T::max].map(|it| values.iter().copied().reduce(it).unwrap());
                    assert_eq!(($($module)::+::min(&x, 0)?.item()?, $($module)::+::max(&x, 0)?.item()?), (least, most));
                    assert_eq!(values[$($module)::+::argmax(&x, 0)?.item()? as usize], most);
                    Ok(())
                })
            }
        };
    }
    checker!(check: ops::Number, ops);
    checker!(check_doubles: ops::double::Double, ops::double);
    // Every sum of these is exact in an `f64`, and none of them in an `f32`.
    let values = Vec::from_iter(words(5000, 12).into_iter().map(|it| (1 << 40) + u64::from(it)));
    check(device, &values)?;
    check(device, &Vec::from_iter(values.iter().map(|&it| -(it as i64))))?;
    let floats = Vec::from_iter(values.iter().map(|&it| it as f64));
    check_doubles(device, &floats)?;
    // With nothing else to decide it, a literal is an `f32`, which every GPU has.
    assert_eq!(size_of_val(&ops::sum(&device.tensor(&[1.0, 2.0])?, 0)?.item()?.abs()), 4);
    with_wide::<f64>(device, || {
        let mean = ops::double::mean(&device.tensor(&floats)?, 0)?.item()?;
        assert!((mean * 5000.0 / floats.iter().sum::<f64>() - 1.0).abs() < 1e-15);
        // This fills from a parameter of `f64`, which naga cannot write as HLSL.
        if std::env::var_os("WGWEAVE_TEST_TRANSLATE").is_none() {
            assert!(ops::double::mean(&device.zeros::<f64>(0)?, 0)?.item()?.is_nan());
        }
        assert!(ops::double::max(&device.tensor(&[1e300, f64::NAN, 2.0])?, 0)?.item()?.is_nan());
        Ok(())
    })
}
