//! The builder makes what the macro makes, and reports misuse at its line.

use wgweave::builder::Expr;
use wgweave::prelude::*;
use wgweave::{BuildError, BuildErrorKind};

use crate::language::cooperation::{histogram, transpose};
use crate::support::{add_constant, device, message, read, tensor, zeros};

#[test]
fn it_makes_the_same_kernel_as_the_macro() {
    let b = KernelBuilder::new("add_constant", 64);
    let (from, amount, to) =
        (b.input::<u32>("from"), b.param::<u32>("amount"), b.output::<u32>("to"));
    let i = b.bind("i", b.global_id().x().cast::<usize>());
    b.if_then(i.lt(to.len()), || to.store(i, from.load(i) + amount));
    assert_eq!(b.finish().unwrap(), add_constant::kernel());
}

#[test]
fn workgroup_memory_and_atomics_match_the_macro() {
    let b = KernelBuilder::new("histogram", 64);
    let (values, counts) = (b.input::<u32>("values"), b.output::<Atomic<u32>>("counts"));
    let bins = b.workgroup_array::<Atomic<u32>>("bins", 16);
    let threads =
        b.bind("threads", (b.num_workgroups().x() * b.workgroup_size().x()).cast::<usize>());
    b.for_each(
        "i",
        b.range(b.global_id().x().cast::<usize>(), values.len()).step_by(threads),
        |i| {
            bins.at(values.load(i).cast::<usize>() % 16).fetch_add(1);
        },
    );
    b.workgroup_barrier();
    let bin = b.bind("bin", b.local_index().cast::<usize>());
    b.if_then(bin.lt(counts.len()), || {
        counts.at(bin).fetch_add(bins.at(bin).load());
    });
    assert_eq!(b.finish().unwrap().wgsl(), histogram::kernel().wgsl());

    let b = KernelBuilder::new("transpose", [8, 8]);
    let (side, from, to) =
        (b.param::<usize>("side"), b.input::<f32>("from"), b.output::<f32>("to"));
    let tile = b.workgroup_array::<[f32; 9]>("tile", 8);
    let x = b.bind("x", b.local_id().x().cast::<usize>());
    let y = b.bind("y", b.local_id().y().cast::<usize>());
    let left = b.bind("left", b.workgroup_id().x().cast::<usize>() * 8);
    let top = b.bind("top", b.workgroup_id().y().cast::<usize>() * 8);
    tile.at(y).at(x).set(from.load((top + y) * side + left + x));
    b.workgroup_barrier();
    to.store((left + y) * side + top + x, tile.at(x).at(y).get());
    assert_eq!(b.finish().unwrap().wgsl(), transpose::kernel().wgsl());
}

#[test]
fn control_flow_and_values_that_outlive_a_write() {
    fn on_host(start: u32) -> u32 {
        let (mut n, mut cells) = (start, [1; 3]);
        while n > 1 && n != 5 {
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            cells[n as usize % 3] += 1;
        }
        for k in (0..=2).rev() {
            if k == 1 || cells[k] > 20 {
                continue;
            }
            n = n * 10 + cells[k];
        }
        while n >= 100 {
            n >>= 1;
        }
        start * 1000 + n.max(7)
    }

    let b = KernelBuilder::new("collatz", 8);
    let values = b.output::<u32>("values");
    let i = b.global_id().x().cast::<usize>();
    b.if_then(i.ge(values.len()), || b.return_early());
    let (n, cells) = (b.var("n", values.load(i)), b.array("cells", 1u32, 3));
    let start = n.get();
    b.while_loop(
        || b.and(n.get().gt(1), || n.get().ne(5)),
        || {
            n.set(b.if_value((n.get() % 2).eq(0), || n.get() / 2, || 3 * n.get() + 1));
            let cell = cells.at(n.get().cast::<usize>() % 3);
            cell.set(cell.get() + 1);
        },
    );
    b.for_each("k", b.range_inclusive(0usize, 2).rev(), |k| {
        b.if_then(b.or(k.eq(1), || cells.load(k).gt(20)), || b.continue_loop());
        n.set(n.get() * 10 + cells.load(k));
    });
    b.endless_loop(|| b.if_else(n.get().lt(100), || b.break_loop(), || n.set(n.get() >> 1)));
    values.store(i, start * 1000 + n.get().max(7));

    let starts: Vec<u32> = (0..30).collect();
    let mut values = tensor(&starts);
    device()
        .execute_named(&b.finish().unwrap(), Grid::threads(30), named! { "values" => &mut values })
        .unwrap();
    assert_eq!(read(&values), starts.into_iter().map(on_host).collect::<Vec<_>>());
}

#[test]
fn any_name_and_a_very_long_expression() {
    let b = KernelBuilder::new("2 fast!", 1);
    let (x, out) = (b.param::<u32>("layer.0 scale"), b.output::<u32>(""));
    out.store(0, (0..2000).fold(x, |sum, k| sum * 3 + k));
    let mut out = zeros::<u32>(1);
    let args = named! { "layer.0 scale" => 5u32, "" => &mut out };
    device().execute_named(&b.finish().unwrap(), Grid::groups(1), args).unwrap();
    assert_eq!(read(&out), [(0..2000).fold(5, |sum, k| sum * 3 + k)]);
}

/// Builds a kernel that must fail, on the line that `build` gives back.
#[track_caller]
fn mistake(build: impl FnOnce(&KernelBuilder) -> u32) -> BuildError {
    let b = KernelBuilder::new("faulty", 1);
    let line = build(&b);
    let error = b.finish().unwrap_err();
    let location = error.location().unwrap();
    assert_eq!((location.file(), location.line()), (file!(), line));
    error
}

#[test]
fn a_repeated_name() {
    let error = mistake(|b| (b.input::<f32>("x"), b.param::<u32>("x"), line!()).2);
    let line = error.location().unwrap().line();
    let expected =
        format!("kernel `faulty` at {}:{line}: two arguments are named `x`; rename one", file!());
    assert_eq!(error.to_string(), expected);
}

#[test]
fn a_value_outside_its_scope() {
    let error = mistake(|b| {
        let (out, mut escaped) = (b.output::<u32>("out"), None);
        b.for_each("i", b.range(0u32, 4), |i| escaped = Some(i));
        (out.store(0, escaped.unwrap()), line!()).1
    });
    assert_eq!(error.kind(), &BuildErrorKind::OutOfScope);

    let error = mistake(|b| {
        let (out, mut escaped) = (b.output::<u32>("out"), None);
        b.if_then(false, || escaped = Some(out.load(0)));
        (out.store(0, escaped.unwrap()), line!()).1
    });
    assert_eq!(error.kind(), &BuildErrorKind::OutOfScope);
}

#[test]
fn a_value_of_another_kernel() {
    let other = KernelBuilder::new("other", 1);
    let foreign: Expr<f32> = other.param("x");
    let error = mistake(|b| (b.output::<f32>("out").store(0, foreign + 1.0), line!()).1);
    assert_eq!(error.kind(), &BuildErrorKind::OtherKernel);

    other.finish().unwrap();
    let stale = foreign.sqrt();
    let error = mistake(|b| (b.bind("y", stale * 2.0), line!()).1);
    assert_eq!(error.kind(), &BuildErrorKind::OtherKernel);
}

#[test]
fn misplaced_statements_and_impossible_sizes() {
    assert_eq!(mistake(|b| (b.break_loop(), line!()).1).kind(), &BuildErrorKind::OutsideLoop);
    #[cfg(target_pointer_width = "64")]
    assert_eq!(
        mistake(|b| (b.constant(1usize << 32), line!()).1).kind(),
        &BuildErrorKind::UsizeTooLarge(1 << 32)
    );
    assert_eq!(
        mistake(|b| (b.workgroup_array::<f32>("tile", 0), line!()).1).kind().to_string(),
        "this array has 0 elements, and a kernel's arrays have from 1 to 1048576; \
         keep larger data in a buffer"
    );
    assert!(
        message(KernelBuilder::new("flat", [4, 0]).finish())
            .ends_with("the workgroup size is [4, 0, 1]; every axis must be from 1 to 16384")
    );
}

#[test]
fn what_naga_rejects_is_reported_at_the_rust_line() {
    fn nest(b: &KernelBuilder, flag: Expr<bool>, depth: u32) -> u32 {
        let inside = || if depth == 0 { b.return_early() } else { _ = nest(b, flag, depth - 1) };
        b.if_then(flag, inside);
        line!() - 1
    }
    // WGSL allows 127 levels of braces.
    let error = mistake(|b| nest(b, b.param("flag"), 130));
    assert!(matches!(error.kind(), BuildErrorKind::InvalidWgsl(_)), "{error}");
}
