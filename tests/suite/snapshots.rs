//! The WGSL that people read, kept in `snapshots/`. None of this needs a GPU.

use wgweave::prelude::*;

use crate::language::{cooperation, items};
use crate::support;

#[track_caller]
fn check(kernel: Kernel) {
    assert!(kernel.error().is_none(), "{kernel}");
    insta::with_settings!({
        snapshot_path => "../../snapshots",
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, {
        insta::assert_snapshot!(kernel.name(), kernel);
    });
}

#[function]
fn escape_time(re: f32, im: f32, limit: u32) -> u32 {
    let mut x = 0.0;
    let mut y = 0.0;
    for step in 0..limit {
        if x * x + y * y > 4.0 {
            return step;
        }
        let next = x * x - y * y + re;
        y = 2.0 * x * y + im;
        x = next;
    }
    limit
}

#[kernel(workgroup_size = [16, 16])]
fn mandelbrot(width: u32, height: u32, limit: u32, image: &mut [u32]) {
    let id = global_id();
    if id.x >= width || id.y >= height {
        return;
    }
    let re = id.x as f32 / width as f32 * 3.0 - 2.0;
    let im = (id.y as f32 / height as f32 - 0.5) * 2.0;
    image[(id.y * width + id.x) as usize] = escape_time(re, im, limit);
}

#[function]
fn bucket(x: f32) -> i32 {
    if x.is_nan() {
        -1
    } else if x < 0.0 {
        0
    } else {
        x.round() as i32
    }
}

#[kernel(workgroup_size = 64)]
fn loops(n: i32, invert: bool, values: &[f16], out: &mut [i32]) {
    let mut sum = 0;
    for i in (0..n).rev() {
        sum += if invert { -i } else { i };
    }
    for i in 1..=n {
        sum ^= i << n;
    }
    for i in 0..out.len() {
        out[i] = sum + bucket(values[i].to_f32());
    }
}

#[test]
fn generated_wgsl() {
    check(support::saxpy::kernel());
    check(cooperation::partial_sums::<f32, 64>::kernel());
    check(cooperation::transpose::kernel());
    check(cooperation::histogram::kernel());
    check(items::filter::kernel());
    check(mandelbrot::kernel());
    check(loops::kernel());
}

#[test]
fn a_kernel_lists_its_bindings() {
    use wgweave::BindingKind::*;
    let kernel = support::saxpy::kernel();
    let listed: Vec<_> =
        kernel.bindings().iter().map(|b| (b.to_string(), b.kind(), b.slot())).collect();
    let expected = [
        ("a: f32".to_owned(), Parameter, None),
        ("x: &[f32]".to_owned(), ReadOnly, Some((0, 0))),
        ("y: &mut [f32]".to_owned(), ReadWrite, Some((0, 1))),
    ];
    assert_eq!(listed, expected);
    assert_eq!((kernel.name(), kernel.workgroup_size()), ("saxpy", [256, 1, 1]));
}

#[test]
fn the_readme_shows_its_kernels_wgsl() {
    #[kernel(workgroup_size = 256)]
    fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
        let i = global_id().x as usize;
        if i < y.len() {
            y[i] += a * x[i];
        }
    }
    let readme = include_str!("../../README.md").replace('\r', "");
    let shown = readme.split("```").find_map(|block| block.strip_prefix("wgsl\n"));
    assert_eq!(shown, Some(saxpy::kernel().wgsl()));
}
