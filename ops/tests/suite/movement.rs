use wgweave::prelude::*;
use wgweave_ops as ops;

use crate::support::*;

on_each_device! { permutes_every_way transposes_any_type stretches gathers_slices joins_along_each_axis a_bad_index_is_an_error }

fn numbered(device: &Device, shape: &[usize]) -> Outcome<Tensor<u32>> {
    Ok(device
        .tensor_with_shape(shape, &Vec::from_iter(0..shape.iter().product::<usize>() as u32))?)
}

fn permutes_every_way(device: &Device) -> Outcome {
    let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    let shapes = [[3, 17, 35], [33, 2, 20], [4, 1, 4], [2, 0, 3], [17, 16, 18]];
    let cases =
        shapes.iter().flat_map(|shape| orders.iter().map(move |axes| (&shape[..], &axes[..])));
    for (shape, axes) in cases.chain([(&[2, 5, 3, 8][..], &[0, 2, 1, 3][..]), (&[], &[])]) {
        // The first counts from the last.
        let named = (0..)
            .zip(axes)
            .map(|(k, &it)| it as isize - if k == 0 { axes.len() as isize } else { 0 });
        let found = ops::permute(&numbered(device, shape)?, &Vec::from_iter(named))?;
        let turned = Vec::from_iter(axes.iter().map(|&axis| shape[axis]));
        let source = |at: Vec<usize>| {
            let mut own = at.clone();
            axes.iter().zip(at).for_each(|(&axis, coordinate)| own[axis] = coordinate);
            offset(shape, &own) as u32
        };
        assert_eq!(found.shape(), turned);
        assert_eq!(
            found.to_vec()?,
            Vec::from_iter(coordinates(&turned).map(source)),
            "{shape:?} {axes:?}"
        );
    }
    Ok(())
}

fn transposes_any_type(device: &Device) -> Outcome {
    if device.supports(wgweave::Feature::F16) {
        let x = random::<f16>(device, &[65, 33], 1)?;
        let expected = Vec::from_iter((0..65 * 33).map(|at| x.values[at % 65 * 33 + at / 65]));
        assert_near(&ops::transpose(&x.tensor, -1, 0)?, &[33, 65], &expected, 0.0);
    }

    let pairs =
        device.tensor_with_shape([2, 2], &[(1u32, true), (2, false), (3, true), (4, true)])?;
    assert_eq!(
        ops::transpose(&pairs, 0, 1)?.to_vec()?,
        [(1, true), (3, true), (2, false), (4, true)]
    );
    Ok(())
}

fn stretches(device: &Device) -> Outcome {
    let found = ops::broadcast_to(&numbered(device, &[2, 1])?, [2, 2, 4])?;
    assert_eq!(found.to_vec()?, [0, 0, 0, 0, 1, 1, 1, 1].repeat(2));
    Ok(())
}

fn gathers_slices(device: &Device) -> Outcome {
    let (x, indices) =
        (numbered(device, &[3, 2])?, device.tensor_with_shape([2, 2], &[2, 0, 0, 1])?);
    let rows = ops::gather(&x, 0, &indices)?;
    assert_eq!(
        (rows.shape(), &rows.to_vec()?[..]),
        (&[2, 2, 2][..], &[4, 5, 0, 1, 0, 1, 2, 3][..])
    );
    let columns = ops::gather(&x, -1, &device.tensor(&[1, 1, 0])?)?;
    assert_eq!(columns.to_vec()?, [1, 1, 0, 3, 3, 2, 5, 5, 4]);
    assert_eq!(ops::gather(&x, 0, &device.zeros(0)?)?.shape(), [0, 2]);
    if device.supports(wgweave::Feature::F16) {
        let halves = device.tensor(&[f16::ONE, f16::MAX, f16::MIN])?;
        assert_eq!(ops::gather(&halves, 0, &device.tensor(&[2])?)?.to_vec()?, [f16::MIN]);
    }
    Ok(())
}

fn joins_along_each_axis(device: &Device) -> Outcome {
    let [square, row, column, empty] =
        [[2, 2], [1, 2], [2, 1], [2, 0]].map(|shape| numbered(device, &shape).unwrap());
    let rows = ops::concat(&[&row, &square, &row], 0)?;
    assert_eq!((rows.shape(), rows.to_vec()?), (&[4, 2][..], vec![0, 1, 0, 1, 2, 3, 0, 1]));
    let columns = ops::concat(&[&square, &empty, &column], -1)?;
    assert_eq!((columns.shape(), columns.to_vec()?), (&[2, 3][..], vec![0, 1, 0, 2, 3, 1]));
    assert_eq!(ops::concat(&[&empty, &empty], 0)?.shape(), [4, 0]);

    if device.supports(wgweave::Feature::F16) {
        let [one, most] = [f16::ONE, f16::MAX].map(|it| device.tensor(&[it]).unwrap());
        assert_eq!(ops::concat(&[&one, &most, &one], 0)?.to_vec()?, [f16::ONE, f16::MAX, f16::ONE]);
    }

    let refusal = |parts: &[&Tensor<u32>]| ops::concat(parts, 0).unwrap_err().to_string();
    assert_eq!(
        refusal(&[&square, &column]),
        "`concat` cannot take the shapes [2, 2] and [2, 1]: they may differ only along axis 0"
    );
    assert!(refusal(&[&square, &numbered(device, &[2])?]).contains("[2, 2] and [2]"));
    assert!(refusal(&[&numbered(device, &[])?]).contains("no axis to join along"));
    assert!(refusal(&[]).contains("give at least one"));
    Ok(())
}

fn a_bad_index_is_an_error(device: &Device) -> Outcome {
    // The failure also reaches the device's next `synchronize`, which other tests must not see.
    let device = another(device);
    for (rows, index) in [(3, 3), (0, 3), (3, u32::MAX)] {
        let found = ops::gather(&numbered(&device, &[rows, 2])?, 0, &device.tensor(&[index])?)?;
        let error = found.to_vec().unwrap_err().to_string();
        assert!(
            error
                .contains(&format!("`gather` has the index {index}, along an axis of size {rows}")),
            "{error}"
        );
    }
    Ok(())
}
