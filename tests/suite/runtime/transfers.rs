//! Transfers that take staging buffers, chunks and threads, and those between devices.

use wgweave::Error;
use wgweave::prelude::*;

use crate::support::{bump, device, own_device, read, tensor};

fn varied(len: usize, seed: u32) -> Vec<u32> {
    (0..len as u32).map(|i| i * 2_654_435_761 + seed).collect()
}

#[test]
fn sizes_around_each_threshold_keep_their_values_and_their_order() {
    for len in [16_384, 16_385, 1 << 19, (1 << 19) + 1, 5_300_007] {
        let (first, second) = (varied(len, 1), varied(len, 2));
        let mut x = tensor(&first);
        bump::launch(device(), Grid::threads(len), &mut x, 1).unwrap();
        let bumped = x.read();
        x.write(&first).unwrap();
        x.write_at(len - 1, &[7]).unwrap();
        let mut found = vec![0; len];
        x.read_into(&mut found).unwrap();
        assert!(found[..len - 1] == first[..len - 1] && found[len - 1] == 7, "{len}");
        assert!(bumped.wait().unwrap() == second && read(&x) == found, "{len}");
    }
}

#[test]
fn a_large_part_that_starts_inside_a_word() {
    let values: Vec<_> =
        varied(5_000_001, 3).into_iter().map(|bits| f16::from_bits((bits >> 18) as u16)).collect();
    let mut x = device().zeros::<f16>(values.len() + 2).unwrap();
    x.write_at(1, &values).unwrap();
    assert!(read(&x.view(1..=values.len()).unwrap()) == values);
    assert!(read(&x) == [&[f16::ZERO], &values[..], &[f16::ZERO]].concat());
}

#[test]
fn a_bad_element_is_named_by_its_place_in_the_whole_tensor() {
    #[derive(Clone, Copy, Debug, KernelValue)]
    enum Side {
        Left = 1,
    }
    let mut sides = device().zeros::<Side>(1_100_000).unwrap();
    sides.write_at(0, &[Side::Left].repeat(1_099_999)).unwrap();
    for found in [sides.to_vec(), sides.read().wait()] {
        assert!(matches!(found, Err(Error::InvalidElement { index: 1_099_999, .. })));
    }
}

#[test]
fn copies_within_and_between_devices() {
    let other = own_device();
    for len in [0, 1, 4, 3_000_001] {
        let mut x = tensor(&varied(len, 0));
        bump::launch(device(), Grid::threads(len), &mut x, 1).unwrap();
        let (near, mut far) = (x.copy_to(device()).unwrap(), x.copy_to(&other).unwrap());
        bump::launch(&other, Grid::threads(len), &mut far, 1).unwrap();
        x.copy_from(&far).unwrap();
        assert!(
            far.device() == &other && read(&near) == varied(len, 1) && read(&x) == varied(len, 2)
        );
    }
}

#[test]
fn a_copy_past_the_grids_limit() {
    let values = varied((1 << 24) + 259, 5);
    assert!(read(&tensor(&values).view(1..).unwrap().copy_to(device()).unwrap()) == values[1..]);
}

#[test]
fn threads_fill_parts_of_one_new_tensor() {
    let (whole, len) = (device().zeros::<u32>(8 * 30_001).unwrap(), 30_001);
    std::thread::scope(|scope| {
        for part in 0..8 {
            let mut view = whole.view(part * len..(part + 1) * len).unwrap();
            scope.spawn(move || {
                view.write_at(0, &vec![part as u32; len])
                    .and_then(|()| view.write_at(5, &[99]))
                    .unwrap()
            });
        }
    });
    assert!(read(&whole).into_iter().eq((0..8 * len).map(|i| if i % len == 5 {
        99
    } else {
        (i / len) as u32
    })));
}

#[test]
fn a_mapped_read_keeps_its_values_while_the_tensor_and_other_reads_go_on() {
    for device in [own_device(), Device::cpu().unwrap()] {
        for len in [0, 3, 100_000] {
            let (first, second) = (varied(len, 1), varied(len, 2));
            let mut x = device.tensor(&first).unwrap();
            let ticket = x.read_mapped();
            let (mapped, again) = (ticket.wait().unwrap(), ticket.wait().unwrap());
            drop(ticket);
            x.write(&second).unwrap();
            assert!(read(&x) == second && *x.read_mapped().wait().unwrap() == second);
            device.release_memory().unwrap();
            assert!(*mapped == first && *again == first);
            if len == 100_000 && !cfg!(target_family = "wasm") {
                assert_eq!(mapped.as_ptr(), again.as_ptr(), "neither is a copy");
            }
        }
        let bytes = Vec::from_iter((0..5000u32).map(|it| it as u8));
        let part = device.tensor(&bytes).unwrap().view(3..4998).unwrap();
        let sequence = device.record("part", |steps| steps.download("part", &part)).unwrap();
        let outputs = sequence.evaluate(named! {}).unwrap();
        assert!(*outputs.get_mapped::<u8>("part").unwrap() == bytes[3..4998]);
        let flags = device.tensor(&[true, false].repeat(1000)).unwrap().read_mapped();
        assert!(*flags.wait().unwrap() == [true, false].repeat(1000));
    }
}
