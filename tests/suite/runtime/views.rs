//! Tensors that share memory, and reads, writes and copies of a part.

use wgweave::prelude::*;
use wgweave::{ArgumentError, Error};

use crate::support::{add_constant, bump, device, message, own_device, read, tensor, zeros};

#[test]
fn views_and_reshapes_share_memory_and_keep_it_alive() {
    let device = own_device();
    let whole = device.tensor_with_shape([4, 64], &(0..256).collect::<Vec<u32>>()).unwrap();
    let (mut rows, flat) = (whole.view(1..=2).unwrap(), whole.reshape(256).unwrap());
    assert_eq!((rows.shape(), flat.shape()), (&[2, 64][..], &[256][..]));
    drop(whole);
    bump::launch(&device, Grid::threads(1000), &mut rows, 1000).unwrap();
    let expected = (0..256).map(|i| if (64..192).contains(&i) { i + 1000 } else { i });
    assert!(read(&flat).into_iter().eq(expected));
    assert_eq!(
        read(&rows.view(1..).unwrap().reshape(64).unwrap().view(..2).unwrap()),
        [1128, 1129]
    );
    assert_eq!(device.stats().buffers_created, 1);
}

#[test]
fn a_kernel_sees_any_view_as_a_slice_of_its_own() {
    #[kernel(workgroup_size = 64)]
    fn stamp(x: &mut [u32]) {
        x[global_id().x as usize] += x.len() as u32;
    }
    for range in [0..3, 1..4, 3..3, 7..130, 64..65, 64..200, 199..200] {
        let (whole, mut expected) = (tensor(&[1u32; 200]), [1; 200]);
        stamp::launch(device(), Grid::threads(256), &mut whole.view(range.clone()).unwrap())
            .unwrap();
        expected[range.clone()].fill(1 + range.len() as u32);
        assert_eq!(read(&whole), expected, "{range:?}");
    }
}

#[test]
fn parts_of_one_tensor_can_be_bound_together_unless_they_overlap() {
    #[kernel(workgroup_size = 64)]
    fn exchange(a: &mut [u32], b: &mut [u32]) {
        let i = global_id().x as usize;
        (a[i], b[i]) = (b[i], a[i]);
    }
    let (whole, one) = (tensor(&(0..128).collect::<Vec<u32>>()), Grid::groups(1));
    let view = |range: std::ops::Range<usize>| whole.view(range).unwrap();
    add_constant::launch(device(), one, &view(0..64), 500, &mut view(64..128)).unwrap();
    exchange::launch(device(), one, &mut view(0..64), &mut view(64..128)).unwrap();
    assert!(read(&whole).into_iter().eq((500..564).chain(0..64)));

    for from in [view(0..65), whole.reshape([2, 64]).unwrap()] {
        let refused = add_constant::launch(device(), one, &from, 1, &mut view(64..128));
        assert!(matches!(
            refused,
            Err(Error::Argument { fault: ArgumentError::Aliased { .. }, .. })
        ));
    }
}

#[test]
fn a_part_of_a_recycled_buffer_leaves_zeros_around_it() {
    let device = own_device();
    let recycled = || {
        drop(device.tensor(&[9u32; 128]).unwrap());
        device.synchronize().unwrap();
        device.zeros::<u32>(128).unwrap()
    };
    let source = device.tensor(&[5u32; 64]).unwrap();
    let writes: [&dyn Fn(&mut Tensor<u32>) -> _; 3] =
        [&|half| half.write(&[5; 64]), &|half| half.copy_from(&source), &|half| {
            add_constant::launch(&device, Grid::groups(1), &source, 0, half)
        }];
    for write in writes {
        let whole = recycled();
        write(&mut whole.view(64..).unwrap()).unwrap();
        assert_eq!(read(&whole), [[0; 64], [5; 64]].concat());
    }
}

/// Every range of a short tensor, written, read, and copied to every place, its own included.
fn check_every_range<T: KernelValue + PartialEq + std::fmt::Debug>(
    len: usize,
    value: fn(usize) -> T,
) {
    let start: Vec<T> = (0..len).map(value).collect();
    for (from, count) in (0..=len).flat_map(|from| (0..=len - from).map(move |count| (from, count)))
    {
        let (mut whole, mut model) = (tensor(&start), start.clone());
        let mut part = vec![value(0); count];
        whole.read_at(from, &mut part).unwrap();
        assert_eq!(part, model[from..][..count]);

        part = (0..count).map(|k| value(100 + k)).collect();
        whole.write_at(from, &part).unwrap();
        model[from..][..count].copy_from_slice(&part);
        let mut checks = vec![(whole.read(), model.clone())];
        for to in 0..=len - count {
            whole
                .view(to..to + count)
                .unwrap()
                .copy_from(&whole.view(from..from + count).unwrap())
                .unwrap();
            model.copy_within(from..from + count, to);
            checks.push((whole.read(), model.clone()));
        }
        checks
            .into_iter()
            .for_each(|(found, expected)| assert_eq!(found.wait().unwrap(), expected));
    }
}

#[test]
fn parts_of_every_alignment() {
    check_every_range(7, |k| f16::from_f32(k as f32 + 0.5));
    check_every_range(9, |k| k as u32);
    check_every_range(4, |k| [f16::from_f32(k as f32); 3]);
    check_every_range(3, |k| (k % 2 == 0, k as u64));
}

#[test]
fn a_kernel_writes_halves_of_words_and_leaves_their_neighbours() {
    #[kernel(workgroup_size = 8)]
    fn negate(x: &mut [f16]) {
        let i = global_id().x as usize;
        x[i] = -x[i];
    }
    for range in [0..1, 1..2, 1..4, 0..4, 2..5] {
        let (whole, mut expected) = (tensor(&[f16::ONE; 5]), [f16::ONE; 5]);
        negate::launch(device(), Grid::groups(1), &mut whole.view(range.clone()).unwrap()).unwrap();
        expected[range].fill(f16::NEG_ONE);
        assert_eq!(read(&whole), expected);
    }
}

#[test]
fn a_failure_spreads_through_copies_and_a_part_does_not_heal_it() {
    #[kernel(workgroup_size = 1)]
    fn fail(x: &mut [u32]) {
        assert!(x[0] == 1);
    }
    let device = own_device();
    let mut spoilt = device.zeros::<u32>(2).unwrap();
    fail::launch(&device, Grid::groups(1), &mut spoilt).unwrap();
    let mut copy = spoilt.copy_to(&device).unwrap();
    copy.write_at(0, &[1]).unwrap();
    assert!(matches!(copy.to_vec(), Err(Error::Assertion { .. })));
    assert!(matches!(spoilt.copy_to(crate::support::device()), Err(Error::Assertion { .. })));
    copy.copy_from(&device.tensor(&[3, 4]).unwrap()).unwrap();
    assert_eq!(read(&copy), [3, 4]);
}

#[test]
#[allow(clippy::reversed_empty_ranges)]
fn ranges_and_shapes_that_do_not_fit() {
    let mut x = tensor(&[1u32, 2, 3, 4]);
    assert_eq!(
        message(x.view(2..5)),
        "the range 2..5 is not within this tensor's 0..4; keep it inside, with its start first"
    );
    let (rows, huge) = (x.reshape([2, 2]).unwrap(), usize::MAX);
    for refused in [x.view(3..2), x.view(..=huge), x.view(5..), rows.view(..3)] {
        assert!(matches!(refused, Err(Error::OutOfRange { .. })));
    }
    for refused in [x.write_at(3, &[0, 0]), x.write_at(huge, &[0, 0]), x.read_at(5, &mut [])] {
        assert!(matches!(refused, Err(Error::OutOfRange { .. })));
    }
    // The second shape's product wraps to 4.
    let reshaped = [x.reshape([3, 1]), x.reshape([huge / 4 + 2, 4])].map(|it| it.map(drop));
    for refused in reshaped.into_iter().chain([x.copy_from(&zeros(3)), x.read_into(&mut [0; 5])]) {
        assert!(matches!(refused, Err(Error::ShapeMismatch { .. })));
    }
    assert_eq!(read(&x), [1, 2, 3, 4]);
}
