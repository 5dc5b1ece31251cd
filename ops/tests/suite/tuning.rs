use std::path::Path;
use std::time::Duration;

use wgweave::prelude::*;
use wgweave_ops::{self as ops, Tuner};

use crate::support::*;

/// Each candidate sleeps for so many milliseconds. Gives the choice, and whether any was timed.
fn pick(
    tuner: &Tuner,
    device: &Device,
    name: &str,
    size: usize,
    candidates: &[u64],
) -> (u64, bool) {
    let mut was_timed = false;
    let sleep = |&millis: &u64| {
        was_timed = true;
        std::thread::sleep(Duration::from_millis(millis));
        Outcome::Ok(())
    };
    (*tuner.pick(device, name, &[size], candidates, sleep).unwrap(), was_timed)
}

fn own_device() -> Device {
    another(&DEVICES[0])
}

#[test]
fn a_class_is_timed_once() {
    let (folder, device) = (tempfile::tempdir().unwrap(), own_device());
    let path = folder.path().join("new folder").join("tuning.json");
    let (tuner, other) = (Tuner::with_file(&path), Tuner::with_file(&path));
    assert_eq!(pick(&tuner, &device, "nap", 600, &[50, 0]), (0, true));
    assert_eq!(pick(&tuner, &device, "nap", 1024, &[50, 0]), (0, false));
    assert_eq!(pick(&tuner, &device, "nap", 1025, &[0]), (0, true));
    assert_eq!(pick(&other, &device, "doze", 600, &[0]), (0, true));

    let later = Tuner::with_file(&path);
    assert_eq!(pick(&later, &device, "nap", 600, &[50, 0]), (0, false));
    assert_eq!(pick(&later, &device, "doze", 600, &[0]), (0, false));
    assert_eq!(pick(&later, &device, "nap", 600, &[0, 50]), (0, true));
    assert_eq!(path.parent().unwrap().read_dir().unwrap().count(), 1, "a draft was left");
}

#[test]
fn a_damaged_or_stale_file_is_replaced() {
    let (folder, device) = (tempfile::tempdir().unwrap(), own_device());
    let path = folder.path().join("tuning.json");
    let is_timed = |path: &Path| pick(&Tuner::with_file(path), &device, "nap", 1, &[0]).1;
    assert!(is_timed(&path));
    let good = std::fs::read_to_string(&path).unwrap();
    let spoiled = [
        Vec::new(),
        vec![0xff; 100],
        b"[".repeat(100_000),
        good[..good.len() / 2].into(),
        good.replace("\"version\": 1", "\"version\": 2").into(),
        good.replace(env!("CARGO_PKG_VERSION"), "0.0.0").into(),
        good.replace(&device.info().name, "another device").into(),
        good.replace("\"nanoseconds\": ", "\"nanoseconds\": -").into(),
        good.replace("\"candidate\": \"0\"", "\"candidate\": \"1\"").into(),
    ];
    for bytes in spoiled {
        std::fs::write(&path, bytes).unwrap();
        assert!(is_timed(&path) && !is_timed(&path));
    }
    std::fs::write(&path, format!("\u{feff}{}", good.replace('\n', "\r\n"))).unwrap();
    assert!(!is_timed(&path));
}

#[test]
fn a_file_that_cannot_be_written_costs_only_time() {
    let (folder, device) = (tempfile::tempdir().unwrap(), own_device());
    let path = folder.path().join("taken");
    std::fs::create_dir(&path).unwrap();
    let tuner = Tuner::with_file(&path);
    assert_eq!(pick(&tuner, &device, "nap", 1, &[0]), (0, true));
    assert_eq!(pick(&tuner, &device, "nap", 1, &[0]), (0, false));
    assert_eq!(folder.path().read_dir().unwrap().count(), 1, "a draft was left");
}

#[test]
fn candidates_that_fail_are_passed_over() -> Outcome {
    let (tuner, device) = (Tuner::in_memory(), own_device());
    let x = device.tensor(&[1, 2])?;
    let sum = |&axis: &isize| ops::sum(&x, axis);
    assert_eq!(*tuner.pick(&device, "axis", &[], &[5, 0, 6], sum)?, 0);
    let message =
        |candidates| tuner.pick(&device, "axis", &[], candidates, sum).unwrap_err().to_string();
    assert_eq!(message(&[5, 6]), "`sum`: the shape [2] has no axis 5; choose from -1 to 0");
    assert_eq!(message(&[]), "`axis` has no candidates to tune; give at least one");
    Ok(())
}

#[test]
fn an_earlier_failure_neither_spoils_a_pick_nor_is_lost() -> Outcome {
    let (tuner, device) = (Tuner::in_memory(), own_device());
    let x = device.tensor(&[1, 2])?;
    let look_up = |&index: &u32| ops::gather(&x, 0, &device.tensor(&[index])?);
    assert!(look_up(&5)?.to_vec().is_err());
    assert_eq!(*tuner.pick(&device, "index", &[], &[7, 1], look_up)?, 1);
    assert!(device.synchronize().unwrap_err().to_string().contains("the index 5"));
    Ok(device.synchronize()?)
}

#[test]
fn tuners_that_share_a_file_lose_nothing() {
    let (folder, device) = (tempfile::tempdir().unwrap(), Device::cpu().unwrap());
    let (path, start) = (folder.path().join("tuning.json"), std::sync::Barrier::new(20));
    let is_timed = |k: usize| pick(&Tuner::with_file(&path), &device, &k.to_string(), 1, &[0]).1;
    std::thread::scope(|scope| {
        for k in 0..20 {
            let (start, is_timed) = (&start, &is_timed);
            scope.spawn(move || (start.wait(), assert!(is_timed(k))));
        }
    });
    assert!(!(0..20).any(is_timed));
}
