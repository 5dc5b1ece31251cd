//! Large kernels build and give Rust's values, or are refused at a stated limit.

use wgweave::builder::Expr;
use wgweave::prelude::*;
use wgweave::select::Cost;
use wgweave::{BuildError, BuildErrorKind};

use super::assert_valid;
use super::shapes::{self, Shape};
use crate::support::{device, read, zeros};

const INPUTS: [u32; 8] = [0, 1, 2, 5, 127, 1999, 2000, 65_000];

fn run(device: &Device, kernel: &Kernel) -> Vec<u32> {
    let (x, mut out) = (device.tensor(&INPUTS).unwrap(), device.zeros(INPUTS.len()).unwrap());
    let args = named! { "x" => &x, "out" => &mut out };
    device.execute_named(kernel, Grid::threads(INPUTS.len()), args).unwrap();
    read(&out)
}

/// A software driver takes minutes over the full size, so it gets a small one.
fn check(shape: Shape, small: u32, full: u32) {
    let thread = std::thread::Builder::new().stack_size(2 << 20).spawn(move || {
        let [small, full] =
            [(small, device()), (full, &Device::cpu().unwrap())].map(|(size, device)| {
                let kernel = shapes::kernel(|b, x| (shape.build)(b, x, size));
                // naga's own time is quadratic in a function's length in a debug build.
                if size <= 2000 {
                    assert_valid(&kernel);
                }
                assert_eq!(run(device, &kernel), INPUTS.map(|x| (shape.in_rust)(x, size)));
                kernel.wgsl().len() / size as usize
            });
        assert!(full <= 2 * small, "each of the {} takes {full} bytes of WGSL", shape.name);
    });
    thread.unwrap().join().unwrap();
}

#[test]
fn a_match_of_2000_arms() {
    check(shapes::ARMS, 200, 2000);
}

#[test]
fn a_conjunction_of_30000_conditions() {
    check(shapes::CONDITIONS, 300, 30_000);
}

#[test]
fn conditions_that_share_their_parts_200_times() {
    check(shapes::SHARED_CONDITIONS, 40, 200);
}

#[test]
fn a_run_of_4000_ifs_with_named_lets() {
    check(shapes::IFS, 100, 4000);
}

#[test]
fn a_chain_of_4000_helpers() {
    check(shapes::HELPERS, 300, 4000);
}

#[test]
fn a_chain_of_2000_variables() {
    check(shapes::VARIABLES, 100, 2000);
}

/// Counts the blocks that an invocation enters.
fn nested(depth: u32) -> (Result<Kernel, BuildError>, u32) {
    fn enter(b: &KernelBuilder, depth: u32, body: &dyn Fn() -> Expr<bool>) -> u32 {
        let goes_on = body();
        if depth > 0 {
            b.if_then(goes_on, || _ = enter(b, depth - 1, body));
        }
        line!() - 2
    }
    let b = KernelBuilder::new("nested", 8);
    let (x, out, i) = (b.input::<u32>("x"), b.output("out"), b.global_id().x().cast::<usize>());
    let count = b.var("count", 0u32);
    let line = enter(&b, depth, &|| {
        count.set(count.get() + 1);
        count.get().le(x.load(i))
    });
    out.store(i, count.get());
    (b.finish(), line)
}

#[test]
fn blocks_nest_126_deep_and_one_more_names_its_line() {
    let kernel = nested(126).0.unwrap();
    assert_valid(&kernel);
    assert_eq!(run(&Device::cpu().unwrap(), &kernel), INPUTS.map(|x| (x + 1).min(127)));
    for depth in [127, 300] {
        let (error, line) = nested(depth);
        let (error, expected) = (error.unwrap_err(), Some((file!(), line)));
        assert!(error.to_string().contains("more than 126 deep"), "{error}");
        assert_eq!(error.location().map(|at| (at.file(), at.line())), expected);
        assert!(matches!(error.kind(), BuildErrorKind::InvalidWgsl(_)));
    }
}

/// `if x == 0 { 0 } else if x == 1 { 3 } ..`, which is deep without any braces in braces.
fn else_ifs(links: u32) -> Result<Kernel, BuildError> {
    fn link(b: &KernelBuilder, x: Expr<u32>, at: u32, links: u32, out: &dyn Fn(u32)) {
        if at < links {
            b.if_else(x.eq(at), || out(3 * at), || link(b, x, at + 1, links, out));
        }
    }
    // The recursion above takes more stack than a thread has by default.
    let thread = std::thread::Builder::new().stack_size(16 << 20).spawn(move || {
        let b = KernelBuilder::new("chain", 8);
        let (x, out) = (b.input::<u32>("x"), b.output::<u32>("out"));
        let i = b.bind("i", b.global_id().x().cast::<usize>());
        link(&b, b.bind("value", x.load(i)), 0, links, &|value| out.store(i, value));
        b.finish()
    });
    thread.unwrap().join().unwrap()
}

#[test]
fn a_chain_of_1000_else_ifs_runs_and_a_longer_one_is_refused() {
    let kernel = else_ifs(1000).unwrap();
    assert_eq!(kernel.wgsl().matches("} else if ").count(), 999);
    assert!(kernel.features().is_empty());
    for device in [Device::cpu().unwrap(), Device::checked().unwrap()] {
        assert_eq!(run(&device, &kernel), INPUTS.map(|x| if x < 1000 { 3 * x } else { 0 }));
        assert!(device.wgsl(&kernel).unwrap().contains("2997u"));
    }
    let (x, mut out) = (INPUTS, INPUTS);
    let args = named! { "x" => &x, "out" => &mut out };
    assert!(Cost::of_launch(&kernel, Grid::threads(8), &args).unwrap().memory_bytes > 0);

    let error = else_ifs(1100).unwrap_err();
    assert!(error.to_string().contains("more than 1024 deep"), "{error}");
    assert_eq!(error.location().map(|at| at.file()), Some(file!()));
}

#[test]
fn the_largest_floats_are_printed_within_their_type() {
    #[kernel]
    fn limits(out: &mut [f32]) {
        (out[0], out[1]) = (f32::MAX, f32::MIN);
    }
    let kernel = limits::kernel();
    let words = kernel.wgsl().split([' ', ';']).filter_map(|word| word.strip_suffix('f'));
    let literals = Vec::from_iter(words.filter_map(|word| word.parse::<f64>().ok()));
    // WGSL refuses a literal past the largest value, even one that would round to it.
    assert!(literals.iter().all(|it| it.abs() <= f32::MAX.into()), "{kernel}");
    assert_eq!(Vec::from_iter(literals.iter().map(|&it| it as f32)), [f32::MAX, f32::MIN]);

    let mut out = zeros(2);
    limits::launch(device(), Grid::threads(1), &mut out).unwrap();
    assert_eq!(read(&out), [f32::MAX, f32::MIN]);
}
