//! The arrays of ndarray, and safetensors files.

use ndarray::{Array2, ArrayD, Ix3, arr0, array, s};
use wgweave::prelude::*;
use wgweave::{Error, TensorFile};

use crate::support::{device, message, read, tensor, zeros};

#[test]
fn arrays_of_any_layout_arrive_in_row_major_order() {
    let grid = array![[1, 2, 3], [4, 5, 6]];
    for (view, expected) in [
        (grid.view(), &[1, 2, 3, 4, 5, 6][..]),
        (grid.t(), &[1, 4, 2, 5, 3, 6]),
        (grid.slice(s![..;-1, ..;2]), &[4, 6, 1, 3]),
        (grid.slice(s![.., ..0]), &[]),
    ] {
        let tensor = device().tensor_from_ndarray(&view).unwrap();
        assert_eq!((tensor.shape(), &read(&tensor)[..]), (view.shape(), expected));
        let back: Array2<i32> = tensor.to_ndarray().unwrap();
        assert_eq!(back, view);
    }
    let scalar: ArrayD<f32> =
        device().tensor_from_ndarray(&arr0(2.5f32)).unwrap().to_ndarray().unwrap();
    assert_eq!(scalar, arr0(2.5).into_dyn());
    assert_eq!(
        message(zeros::<u32>(2).to_ndarray::<Ix3>()),
        "this tensor has the shape [2], and the array has 3 axes; reshape the tensor, or ask for an `ArrayD`"
    );
    let endless = device()
        .tensor_from_ndarray(&arr0(1u32).broadcast([1 << (usize::BITS / 2 - 1); 2]).unwrap());
    assert!(matches!(endless, Err(Error::TensorTooLarge { .. })));
}

fn path(name: &str) -> std::path::PathBuf {
    std::env::temp_dir().join(format!("wgweave-{}-{name}.safetensors", std::process::id()))
}

/// Opens bytes that are laid out as the format's specification says.
fn open(name: &str, header: &str, data: &[u8]) -> wgweave::Result<TensorFile> {
    let path = path(name);
    std::fs::write(&path, [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat())
        .unwrap();
    let opened = TensorFile::open(&path);
    std::fs::remove_file(path).unwrap();
    opened
}

const HEADER: &str = r#"{"__metadata__":{"format":"pt"},"flag":{"dtype":"U8","shape":[1],"data_offsets":[0,1]},
    "weights":{"dtype":"F32","shape":[1,2],"data_offsets":[1,9]},"brain":{"dtype":"BF16","shape":[],"data_offsets":[9,11]},
    "half":{"dtype":"F16","shape":[1],"data_offsets":[11,13]},"none":{"dtype":"I64","shape":[0,3],"data_offsets":[13,13]}}"#;
const DATA: [u8; 13] = [1, 0, 0, 0xc0, 0x3f, 0, 0, 0, 0xc0, 0x40, 0x40, 0, 0x38];

#[test]
fn another_programs_file_loads() {
    let file = open("foreign", HEADER, &DATA).unwrap();
    assert!(file.names().eq(["brain", "flag", "half", "none", "weights"]));
    let load =
        |name| file.load::<f32>(device(), name).map(|it| (it.shape().to_vec(), read(&it))).unwrap();
    assert_eq!(
        ["weights", "brain", "half"].map(load),
        [(vec![1, 2], vec![1.5, -2.0]), (vec![], vec![3.0]), (vec![1], vec![0.5])]
    );
    assert_eq!(read(&file.load::<f16>(device(), "half").unwrap()), [f16::from_f32(0.5)]);
    assert_eq!(file.load::<i64>(device(), "none").unwrap().shape(), [0, 3]);
    let place = format!("of `{}`", path("foreign").display());
    assert_eq!(
        message(file.load::<f32>(device(), "wieghts")),
        format!("tensor `wieghts` {place} is not there; did you mean `weights`?")
    );
    assert_eq!(
        message(file.load::<u32>(device(), "weights")),
        format!(
            "tensor `weights` {place} holds `f32`, and was loaded as `u32`; load it as the type that it holds, or convert the file"
        )
    );
}

#[test]
fn a_saved_file_has_the_formats_layout_and_loses_nothing() {
    let (mut file, path) = (open("resaved", HEADER, &DATA).unwrap(), path("saved"));
    file.insert("größe", &tensor(&[7i32, -1, 2]).view(1..).unwrap().reshape([2, 1]).unwrap())
        .unwrap();
    assert!(message(file.insert("points", &zeros::<Vec3>(1))).contains("use a tensor of floats"));
    assert!(message(file.insert("__metadata__", &zeros::<u32>(1))).contains("choose another"));
    file.save(&path).unwrap();
    let ordinary = path.with_extension("txt");
    let permissions = std::fs::File::create(&ordinary).unwrap().metadata().unwrap().permissions();
    std::fs::remove_file(ordinary).unwrap();
    assert_eq!(path.metadata().unwrap().permissions(), permissions);
    let (bytes, reopened) = (std::fs::read(&path).unwrap(), TensorFile::open(&path).unwrap());
    std::fs::remove_file(path).unwrap();

    let (header, data) =
        bytes[8..].split_at(u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize);
    let header: serde_json::Value = serde_json::from_slice(header).unwrap();
    let stored = |name: &str| {
        let [start, end] =
            [0, 1].map(|k| header[name]["data_offsets"][k].as_u64().unwrap() as usize);
        (
            header[name]["dtype"].as_str().unwrap(),
            header[name]["shape"].to_string(),
            &data[start..end],
        )
    };
    assert_eq!(
        header["__metadata__"],
        serde_json::json!({ "format": "pt", "wgweave_format": "1" })
    );
    assert_eq!(stored("größe"), ("I32", "[2,1]".into(), &[255, 255, 255, 255, 2, 0, 0, 0][..]));
    assert_eq!(stored("flag"), ("U8", "[1]".into(), &[1][..]));
    assert_eq!(read(&reopened.load::<i32>(device(), "größe").unwrap()), [-1, 2]);
}

#[test]
fn damaged_and_missing_files_are_named() {
    for (header, data) in [
        (HEADER, &DATA[..12]),
        ("version https://git-lfs", &[]),
        (&HEADER.replace("[1,2]", "[9,2]"), &DATA),
        (&HEADER.replace("[1,2]", "[9223372036854775809,2]"), &DATA),
    ] {
        let found = message(open("damaged", header, data));
        assert!(
            found.starts_with(&format!(
                "`{}` is damaged, or is no safetensors file",
                path("damaged").display()
            )),
            "{found}"
        );
    }
    assert!(
        message(TensorFile::open("no/such.safetensors"))
            .starts_with("`no/such.safetensors` cannot be read: ")
    );
    assert!(
        message(TensorFile::new().save("no/such.safetensors"))
            .starts_with("`no/such.safetensors` cannot be written: ")
    );
}
