//! The WGSL that people read, kept in `snapshots/`. None of this needs a GPU.

use wgweave::prelude::*;
use wgweave_harness::translate;

use crate::graphics::{drawing, exports};
use crate::language::{cooperation, generics, items, references, structs, subgroups, vectors};
use crate::runtime::{messages, textures};
use crate::support;

#[track_caller]
fn check(kernel: Kernel) {
    assert!(kernel.error().is_none(), "{kernel}");
    check_text(kernel.name(), &kernel);
    translate(&Device::cpu().unwrap().wgsl(&kernel).unwrap());
}

#[track_caller]
fn check_text(name: &str, text: &dyn std::fmt::Display) {
    translate(&text.to_string());
    insta::with_settings!({
        snapshot_path => "../../snapshots",
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, {
        insta::assert_snapshot!(name, text);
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
fn loops(n: i32, invert: bool, values: &[f32], out: &mut [i32]) {
    let mut sum = 0;
    for i in (0..n).rev() {
        sum += if invert { -i } else { i };
    }
    for i in 1..=n {
        sum ^= i << n;
    }
    for i in 0..out.len() {
        out[i] = sum + bucket(values[i]);
    }
}

#[function]
fn find(table: &[u32], wanted: u32) -> Option<(usize, usize)> {
    'rows: for row in 0..4 {
        for column in 0..4 {
            match table[row * 4 + column] {
                0 => continue 'rows,
                1..=9 | 99 => break 'rows,
                found if found == wanted => return Some((row, column)),
                _ => {}
            }
        }
    }
    None
}

#[kernel(workgroup_size = 1)]
fn search(table: &[u32], wanted: u32, out: &mut [usize]) {
    if let Some((row, column)) = find(table, wanted) {
        out[0] = row * 4 + column;
    }
}

/// Calls every helper that standard WGSL can hold, so that another compiler can check them.
#[kernel(workgroup_size = 1)]
fn helpers(x: f32, n: i32, out: &mut [f32]) {
    let rounded =
        x.round() + x.fract() + x.signum() + x.next_down() + x.clamp(0.0, 1.0) + x.midpoint(1.0);
    let powers = x.cbrt() + x.hypot(2.0) + x.powf(x) + x.log(2.0) + x.log10() + x.min(x).max(x);
    let angles =
        x.tan() + x.atan() + x.atan2(x) + x.sinh() + x.tanh() + x.asinh() + x.acosh() + x.atanh();
    let m = n as u32;
    let signed = n
        .saturating_pow(m)
        .saturating_add(n)
        .saturating_sub(1)
        .midpoint(n)
        .div_euclid(n)
        .rem_euclid(n);
    let bits = n.isqrt().swap_bytes().rotate_left(m).unbounded_shr(m).leading_ones() + m.ilog10();
    let unsigned = bits.next_multiple_of(m).next_power_of_two().saturating_mul(x as u32);
    out[0] = rounded
        + powers
        + angles
        + x.div_euclid(x).rem_euclid(x)
        + signed.abs_diff(n) as f32
        + unsigned as f32;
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
    check(search::kernel());
    check(helpers::kernel());
    check(structs::push_particles::kernel());
    check(references::sort_rows::kernel());
    check(generics::stencil::kernel(1, generics::Activation::Relu));
    check(vectors::regroup::<f32>::kernel());
    check(subgroups::float_totals::kernel());
    check(subgroups::across_lanes::kernel());
    check(subgroups::product::<16>::kernel());
    check(textures::probe::kernel());
    check(messages::halve::kernel());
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

#[test]
fn derivatives() {
    let (saxpy, iterate) = (support::saxpy::kernel(), crate::gradients::kernels::iterate::kernel());
    check(saxpy.backward(&["a", "x"]).unwrap());
    check(iterate.backward(&["x"]).unwrap());
    check(iterate.tangent(&["x"]).unwrap());
}

#[test]
fn the_stages_of_render_pipelines() {
    for shader in [
        drawing::place::shader(),
        drawing::shade::shader(),
        drawing::unpack::shader(),
        drawing::layers::shader(),
    ] {
        check_text(shader.name(), &shader);
    }
}

#[test]
fn text_for_other_programs() {
    check_text("exported", &exports::library());
    check_text(
        "saxpy_for_webgpu",
        &support::saxpy::kernel().wgsl_for(&wgweave::Target::webgpu()).unwrap(),
    );
    check(textures::accumulate::kernel());
}
