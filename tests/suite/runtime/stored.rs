//! Safetensors files that are large, sharded or of narrow types.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use serde_json::json;
use wgweave::prelude::*;
use wgweave::{Error, Result, TensorFile};

use crate::support::{device, message, own_device, read, resident, runs_alone, tensor};

/// A file of one tensor, `x`, which has `bytes` in all. Those past `data` are zeros, and take no disk.
fn write(path: &Path, dtype: &str, shape: &[usize], bytes: usize, data: &[u8]) -> File {
    let header =
        json!({ "x": { "dtype": dtype, "shape": shape, "data_offsets": [0, bytes] } }).to_string();
    let mut file = File::create(path).unwrap();
    file.write_all(&[&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat())
        .unwrap();
    file.set_len((8 + header.len() + bytes) as u64).unwrap();
    file
}

fn stored(dtype: &str, len: usize, data: &[u8]) -> TensorFile {
    let path = tempfile::NamedTempFile::new().unwrap();
    write(path.path(), dtype, &[len], data.len(), data);
    TensorFile::open(&path).unwrap()
}

fn loaded<T: KernelValue>(dtype: &str, len: usize, data: &[u8]) -> Vec<T> {
    read(&stored(dtype, len, data).load(device(), "x").unwrap())
}

#[test]
fn every_type_of_the_format_loads_exactly() {
    assert_eq!(loaded::<bool>("BOOL", 3, &[0, 1, 2]), [false, true, true]);
    assert_eq!(loaded::<u8>("BOOL", 3, &[0, 1, 2]), [0, 1, 1]);
    assert_eq!(loaded::<u8>("U8", 3, &[1, 255, 7]), [1, 255, 7]);
    assert_eq!(loaded::<i8>("I8", 1, &[255]), [-1]);
    assert_eq!(loaded::<u16>("U16", 1, &[1, 255]), [0xff01]);
    assert_eq!(loaded::<i16>("I16", 3, &[1, 255, 2, 0, 3, 0]), [-255, 2, 3]);
    assert_eq!(loaded::<bf16>("BF16", 1, &[0xc0, 0x3f]), [bf16::from_f32(1.5)]);
    assert_eq!(loaded::<bf16>("F8_E4M3", 1, &[0xfe]), [bf16::from_f32(-448.0)]);
    assert_eq!(loaded::<u32>("U8", 2, &[1, 255]), [1, 255]);
    assert_eq!(loaded::<i32>("I8", 2, &[1, 255]), [1, -1]);
    assert_eq!(loaded::<i32>("U16", 1, &[1, 255]), [0xff01]);
    assert_eq!(loaded::<i32>("I16", 1, &[1, 255]), [-255]);
    assert_eq!(
        loaded::<Vec2>("C64", 1, bytemuck::cast_slice(&[1f32, -2.0])),
        [Vec2::new(1.0, -2.0)]
    );

    // The least subnormal, one, the largest, and a special value, as the formats define them.
    let (nan, power) = (f32::NAN, |n| 2f64.powi(n) as f32);
    for (dtype, data, expected) in [
        ("F8_E4M3", &[0x01, 0x38, 0xfe, 0x7f][..], [power(-9), 1.0, -448.0, nan]),
        ("F8_E5M2", &[0x01, 0x3c, 0x7b, 0xfc], [power(-16), 1.0, 57344.0, -f32::INFINITY]),
        ("F8_E4M3FNUZ", &[0x01, 0x40, 0x7f, 0x80], [power(-10), 1.0, 240.0, nan]),
        ("F8_E5M2FNUZ", &[0x01, 0x40, 0xff, 0x80], [power(-17), 1.0, -57344.0, nan]),
        ("F8_E8M0", &[0x00, 0x7f, 0xfe, 0xff], [power(-127), 1.0, power(127), nan]),
        ("F6_E2M3", &[0x01, 0xf2, 0x81], [0.125, 1.0, 7.5, -0.0]),
        ("F6_E3M2", &[0x01, 0xf3, 0x81], [0.0625, 1.0, 28.0, -0.0]),
        ("F4", &[0x21, 0x8f], [0.5, 1.0, -6.0, -0.0]),
    ] {
        assert_eq!(
            format!("{:?}", loaded::<f32>(dtype, 4, data)),
            format!("{expected:?}"),
            "{dtype}"
        );
        let tail = stored(dtype, 4, data).load_rows::<f32>(device(), "x", 1..3).unwrap();
        assert_eq!(read(&tail), expected[1..3], "{dtype}");
    }
    assert_eq!(loaded::<f16>("F8_E4M3", 1, &[0xfe]), [f16::from_f32(-448.0)]);
    let advice = message(stored("BF16", 1, &[0, 0]).load::<f16>(device(), "x"));
    assert!(
        advice.contains("holds `bf16`, and was loaded as `f16`; load it as `bf16` or `f32`,"),
        "{advice}"
    );
}

#[test]
fn a_file_of_ten_gibibytes_loads_by_rows_in_little_memory() -> Result<()> {
    if !runs_alone("") {
        return Ok(());
    }
    const SHAPE: [usize; 2] = [10 << 20, 256];
    let (folder, device) = (tempfile::tempdir().unwrap(), own_device());
    let path = folder.path().join("large.safetensors");
    let mut raw = write(&path, "U32", &SHAPE, 10 << 30, &[]);
    raw.seek(SeekFrom::End(-4)).and_then(|_| raw.write_all(&[7, 0, 0, 0])).unwrap();
    let (before, file) = (resident(), TensorFile::open(&path)?);

    let refusal = file.load::<u32>(&device, "x");
    assert!(
        matches!(refusal, Err(Error::TensorTooLarge { .. }))
            && message(refusal).contains("load_rows")
    );
    let rows = file.load_rows::<u32>(&device, "x", SHAPE[0] - 40_000..)?;
    assert_eq!((rows.shape(), read(&rows.view(39_999..)?)[255]), (&[40_000, 256][..], 7));
    assert!(resident() < before + (400 << 20));
    assert!(matches!(
        file.load_rows::<u32>(&device, "x", ..=SHAPE[0]),
        Err(Error::OutOfRange { .. })
    ));

    raw.set_len(1 << 20).unwrap();
    assert!(
        message(file.load_rows::<u32>(&device, "x", ..1))
            .contains("has changed since it was opened")
    );
    assert!(
        message(file.save(folder.path().join("copy"))).contains("large.safetensors` has changed")
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 1, "a draft was left");
    Ok(())
}

#[test]
fn a_sharded_model_opens_by_its_index() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (path, index) =
        (|name| folder.path().join(name), folder.path().join("model.safetensors.index.json"));
    for (shard, name, value) in [("one.safetensors", "a", 1u32), ("two.safetensors", "b", 2)] {
        let mut file = TensorFile::new();
        file.insert(name, &tensor(&[value]))?;
        file.save(path(shard))?;
    }
    let open = |text: &[u8]| fs::write(&index, text).map(|()| TensorFile::open(&index)).unwrap();
    let good = json!({ "metadata": { "total_size": 8 }, "weight_map": { "a": "one.safetensors", "b": "two.safetensors" } });
    let good = format!("\u{feff}{good:#}").replace('\n', "\r\n");
    let model = open(good.as_bytes())?;
    // What is open can be saved over, and still loads as it was.
    model.save(path("two.safetensors"))?;
    for file in [model, TensorFile::open(path("two.safetensors"))?] {
        assert!(file.names().eq(["a", "b"]));
        assert_eq!(
            ["a", "b"].map(|name| read(&file.load::<u32>(device(), name).unwrap())),
            [[1], [2]]
        );
    }

    for (text, cause) in [
        (good.replace("two.", "three.").into_bytes(), "three.safetensors` cannot be read"),
        (
            good.replace("two.", "one.").into(),
            "is not in `one.safetensors`, where the index puts it",
        ),
        (
            good.replace("two.", "../two.").into(),
            "the shard `../two.safetensors` is outside its folder",
        ),
        (
            good.replace("weight_map", "weights").into(),
            "is no index of a sharded model (missing field `weight_map`",
        ),
        (good.encode_utf16().flat_map(u16::to_le_bytes).collect(), "is UTF-16; save it as UTF-8"),
    ] {
        let found = message(open(&text));
        assert!(found.contains(cause), "{found}");
    }
    Ok(())
}

#[test]
fn metadata_can_be_read_and_set_and_says_its_format() -> Result<()> {
    let (path, mut file) = (tempfile::NamedTempFile::new().unwrap(), TensorFile::new());
    file.insert("mask", &tensor(&[true, false, true]))?;
    file.set_metadata("note", "\"a\"\nb");
    file.save(&path)?;
    let mut file = TensorFile::open(&path)?;
    assert!(file.metadata().eq([("format", "pt"), ("note", "\"a\"\nb"), ("wgweave_format", "1")]));
    assert_eq!(read(&file.load::<bool>(device(), "mask")?), [true, false, true]);
    file.set_metadata("format", "np");
    file.save(&path)?;
    assert_eq!(TensorFile::open(&path)?.metadata().next(), Some(("format", "np")));
    Ok(())
}

#[test]
#[cfg(unix)]
fn saving_through_a_link_replaces_its_target() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [link, target] = ["latest", "step-9"].map(|name| folder.path().join(name));
    std::os::unix::fs::symlink("step-9", &link).unwrap();
    // The first save makes the target, and the second replaces it.
    for value in [1u32, 2] {
        let mut file = TensorFile::new();
        file.insert("x", &tensor(&[value]))?;
        file.save(&link)?;
        assert!(link.is_symlink());
        assert_eq!(read(&TensorFile::open(&target)?.load::<u32>(device(), "x")?), [value]);
    }
    assert!(message(TensorFile::new().save(folder.path())).contains("cannot be written"));
    Ok(())
}
