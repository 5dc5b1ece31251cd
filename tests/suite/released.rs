//! Files that each release wrote, in `tests/released`, still open whole. `scripts/check-release`
//! covers the API, and the JSON that only other programs read.

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use wgweave::TensorFile;
use wgweave::prelude::*;
use wgweave_ops::Tuner;

use crate::support::device;

fn written_by_first_release(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("released/a78fe2f").join(name)
}

#[test]
fn saved_tensors_load_with_their_shapes_and_values() {
    #[track_caller]
    fn holds<T: KernelValue + PartialEq + Debug>(name: &str, shape: &[usize], values: &[T]) {
        let file = TensorFile::open(written_by_first_release("tensors.safetensors")).unwrap();
        assert_eq!(file.names().count(), 8);
        let tensor = file.load::<T>(device(), name).unwrap();
        assert_eq!((tensor.shape(), &tensor.to_vec().unwrap()[..]), (shape, values));
    }
    holds("f16", &[3], &[f16::from_f32(0.5), f16::NEG_INFINITY, f16::MAX]);
    holds("f32", &[2, 3], &[1.0f32, -2.5, 3e38, 0.0, 1e-40, 6.0]);
    holds("f64", &[1], &[std::f64::consts::PI]);
    holds("i32", &[2], &[i32::MIN, -1]);
    holds("u32", &[2], &[u32::MAX, 7]);
    holds("i64", &[2], &[i64::MIN, 3]);
    holds("u64", &[1], &[u64::MAX]);
    holds::<f32>("größe \"0\"", &[0, 4], &[]);
}

#[test]
fn a_tuning_is_used_without_timing_and_outlives_new_ones() {
    let (folder, device) = (tempfile::tempdir().unwrap(), Device::cpu().unwrap());
    // A tuning belongs to one device, so the copy names this machine's.
    let stored = std::fs::read_to_string(written_by_first_release("tuning.json")).unwrap();
    let path = folder.path().join("tuning.json");
    std::fs::write(&path, stored.replace("CPU [AVX-512, 2 threads]", &device.info().to_string()))
        .unwrap();
    let pick = |name, candidates: &[u64]| {
        let mut was_timed = false;
        let run = |_: &u64| {
            was_timed = true;
            Ok::<_, wgweave::Error>(())
        };
        let chosen =
            *Tuner::with_file(&path).pick(&device, name, &[600, 3], candidates, run).unwrap();
        (chosen, was_timed)
    };
    assert_eq!(pick("nap", &[20, 0, 99]), (0, false));
    assert_eq!(pick("new", &[5]), (5, true));
    assert_eq!(pick("nap", &[20, 0, 99]), (0, false));
}
