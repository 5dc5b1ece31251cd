//! Tensors as text, where the expected text is what NumPy 2.4 prints, and the small calls on shapes.

use wgweave::prelude::*;
use wgweave::{Error, Shape};

use crate::support::{device, message, own_device, read, tensor, zeros};

fn printed<T: KernelValue + std::fmt::Debug>(shape: &[usize], values: &[T]) -> String {
    device().tensor_with_shape(shape, values).unwrap().to_string()
}

#[test]
fn numbers_print_as_in_numpy() {
    let (nan, infinity) = (f32::NAN, f32::INFINITY);
    assert_eq!(printed(&[3], &[0.1f32, -0.0, 1.0 / 3.0]), "[ 0.1        -0.          0.33333334]");
    assert_eq!(printed(&[2], &[2.0 / 3.0, 100.0f64]), "[  0.66666667 100.        ]");
    assert_eq!(printed(&[3], &[nan, -infinity, 1.0]), "[ nan -inf   1.]");
    assert_eq!(printed(&[3], &[1.0f32, 1001.0, nan]), "[1.000e+00 1.001e+03       nan]");
    assert_eq!(printed(&[2], &[1e-5f64, -1e100]), "[ 1.e-005 -1.e+100]");
    assert_eq!(printed(&[1], &[1e6f32]), "[1.e+06]");
    assert_eq!(printed(&[1], &[1e6f64]), "[1000000.]");
    assert_eq!(printed(&[2], &[0.1, 0.015625].map(f16::from_f32)), "[0.1     0.01563]");
    assert_eq!(printed(&[2, 2], &[1i8, -20, 3, 4]), "[[  1 -20]\n [  3   4]]");
    assert_eq!(printed(&[2], &[true, true]), "[ True  True]");
    assert_eq!(printed::<u32>(&[2, 0], &[]), "[]");
    assert_eq!([3.0f32, 0.1, 2e-5].map(|it| printed(&[], &[it])), ["3.0", "0.1", "2e-05"]);
    assert_eq!(format!("{:.2}", tensor(&[0.126f32, 10.0])), "[ 0.13 10.  ]");
    assert_eq!(printed(&[2], &[Some(7u32), None]), "[Some(7)    None]");
}

#[test]
fn long_rows_wrap_and_large_tensors_are_summarised() {
    let counted =
        |shape: &[usize]| printed(shape, &Vec::from_iter(0..shape.iter().product::<usize>()));
    assert_eq!(
        counted(&[2, 1, 26]),
        "\
[[[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22
   23 24 25]]

 [[26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48
   49 50 51]]]"
    );
    assert!(!counted(&[1000]).contains("..."));
    assert_eq!(counted(&[1001]), "[   0    1    2 ...  998  999 1000]");
    assert_eq!(
        counted(&[7, 200]),
        "\
[[   0    1    2 ...  197  198  199]
 [ 200  201  202 ...  397  398  399]
 [ 400  401  402 ...  597  598  599]
 ...
 [ 800  801  802 ...  997  998  999]
 [1000 1001 1002 ... 1197 1198 1199]
 [1200 1201 1202 ... 1397 1398 1399]]"
    );
}

/// An element that is no variant of its enum fails any read of it.
#[test]
fn a_summary_reads_only_what_it_shows() {
    #[derive(Clone, Copy, Debug, KernelValue)]
    enum Cell {
        Dead,
        Live,
    }
    let mut words = zeros::<u32>(2000);
    words.write_at(2, &[Cell::Live as u32, 99]).unwrap();
    let cells = words.reinterpret::<Cell>().unwrap();
    assert!(cells.to_vec().is_err());
    assert_eq!(cells.to_string(), "[Dead Dead Live ... Dead Dead Dead]");
}

#[test]
fn a_tensor_that_cannot_be_read_prints_why() {
    let device = own_device();
    let (x, mut text) = (device.zeros::<f32>([2, 3]).unwrap(), String::new());
    let recorded = device.record("step", |_| {
        text = x.to_string();
        Ok(())
    });
    assert!(recorded.is_ok());
    assert!(text.starts_with("Tensor<f32>[2, 3] (not read: ") && text.contains("`step`"), "{text}");
}

#[test]
fn axes_come_and_go_and_are_inferred() -> wgweave::Result<()> {
    let x = tensor(&[1, 2, 3, 4, 5, 6]).reshape([Shape::INFER, 3])?;
    assert_eq!((x.shape(), x.reshape(Shape::INFER)?.shape()), (&[2, 3][..], &[6][..]));
    assert_eq!(zeros::<u32>(0).reshape([4, Shape::INFER])?.shape(), [4, 0]);
    assert_eq!(x.unsqueeze(0)?.unsqueeze(-1)?.unsqueeze(2)?.shape(), [1, 2, 1, 3, 1]);
    assert_eq!(x.unsqueeze(1)?.squeeze(-2)?.squeeze(0)?.shape(), [2, 3]);
    assert_eq!(tensor(&[7]).squeeze(0)?.squeeze(0)?.item()?, 7);

    let mut shared = x.share();
    shared.write_at(5, &[0])?;
    assert_eq!((shared.shape(), read(&x)), (x.shape(), vec![1, 2, 3, 4, 5, 0]));

    assert_eq!(
        message(x.reshape([4, Shape::INFER])),
        "no size of the shape [4, INFER] can be inferred from 6 elements; the other sizes must multiply to a divisor of that"
    );
    for sizes in [[Shape::INFER; 2], [0, Shape::INFER]] {
        assert!(matches!(zeros::<u32>(0).reshape(sizes), Err(Error::NotInferable { .. })));
    }
    assert_eq!(
        message(x.unsqueeze(3)),
        "axis 3 is out of range for the shape [2, 3]; choose from -3 to 2"
    );
    assert_eq!(
        message(x.item()),
        "`item` needs exactly one element, and this tensor has the shape [2, 3]; use `to_vec`"
    );
    Ok(())
}
