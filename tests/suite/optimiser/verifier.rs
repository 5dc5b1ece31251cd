//! The verifier refuses a broken module, and one that is not safe to run without wgpu's checks.

use wgweave::__private::ir::passes::{self, Options, Output};
use wgweave::__private::ir::{Label, Module, NodeId, Op, ScalarType, verify, verify_safety};
use wgweave::prelude::*;

use super::module_of;
use super::passes::loading_a_matrix;

#[kernel]
fn sound(n: u32, out: &mut [u32]) {
    for k in 0..n {
        if k * 3 == n {
            break;
        }
        out[0] = k;
    }
}

#[test]
fn each_broken_rule_is_named() {
    fn find(module: &Module, test: fn(&Op) -> bool) -> NodeId {
        NodeId(module.nodes.iter().position(|node| test(&node.op)).unwrap() as u32)
    }
    fn product(module: &Module) -> NodeId {
        find(module, |op| matches!(op, Op::Binary(..)))
    }
    let broken = |change: fn(&mut Module)| {
        let mut module = module_of(&sound::kernel());
        assert_eq!(verify(&module), Ok(()));
        change(&mut module);
        verify(&module).unwrap_err().rule
    };
    let twice = broken(|module| module.body.nodes.push(module.body.nodes[0]));
    assert_eq!(twice, "a node is in two places");
    let early = broken(|module| module.body.nodes.insert(0, product(module)));
    assert_eq!(early, "an operand is out of scope");
    let leaf = broken(|module| module.body.nodes.push(find(module, Op::is_leaf)));
    assert_eq!(leaf, "a leaf is in a block");
    let mistyped = broken(|module| {
        let id = product(module);
        module[id].ty = ScalarType::F32.into();
    });
    assert_eq!(mistyped, "an operation has the wrong types");
    let lost = broken(|module| {
        let id = find(module, Op::is_jump);
        module[id].op = Op::Break(Label(99));
    });
    assert_eq!(lost, "a `break` is outside its target");
}

/// What the optimiser alone leaves unproved. The finishing passes must then make it safe.
fn unproved(kernel: &Kernel) -> Option<&'static str> {
    let (mut module, options) = (module_of(kernel), Options::new(Output::Wgsl, true));
    passes::prepare(&mut module, &options);
    let rule = verify_safety(&module, true).err().map(|violation| violation.rule);
    passes::finish(&mut module, &options);
    assert_eq!(verify_safety(&module, true), Ok(()), "{module}");
    rule
}

/// Each loop has a variable `k` that starts as `a`, and a body that writes it to `out`.
macro_rules! loops {
    ($expected:expr; $(|$k:ident: $ty:ty, $b:ident| while $test:expr => $step:expr;)*) => {$({
        #[kernel]
        #[allow(unused_variables)]
        fn subject(a: $ty, $b: $ty, out: &mut [$ty]) {
            let mut $k = a;
            while $test {
                out[0] = $k;
                $step;
            }
        }
        assert_eq!(unproved(&subject::kernel()), $expected, "{}", stringify!($test => $step));
    })*};
}

#[test]
fn a_loop_that_must_end_needs_no_bound() {
    loops! { None;
        |k: u32, b| while k < b => k += 1;
        |k: u32, b| while k < 1000 => k += 7;
        |k: i32, b| while k > b => k -= 1;
        |k: u32, b| while k > 0 => k /= 2;
        |k: u32, b| while k != 0 => k >>= 3;
        |k: u32, b| while k != 0 => k &= k - 1;
        |k: u32, b| while k < 256 && k * k != b => k += 1;
    }
}

#[test]
fn a_loop_that_could_wrap_or_stand_still_gets_one() {
    loops! { Some("a loop is not proved to end");
        |k: u32, b| while k <= b => k += 1;
        |k: u32, b| while k < b => k += 2;
        |k: u32, b| while k < 1000 => k += b;
        |k: u32, b| while k != b => k += 2;
        |k: u32, b| while k < 1000 => k *= 2;
        |k: u32, b| while k > 0 => k -= 2;
        |k: u32, b| while k >= b => k /= 2;
        |k: i32, b| while k != 0 => k >>= 1;
        |k: u32, b| while k > 0 => k /= b;
        |k: u32, b| while k < 9 || b == 0 => k += 1;
        |k: u32, b| while k < 9 => if b > 0 { k += 1 };
        |k: u32, b| while k < 9 => { if b == 0 { continue; } k += 1 };
        |k: u32, b| while k < 9 => { k += 1; if b == 0 { k = 0 } };
    }
}

/// Each reads `tile`, which has 64 elements, in a workgroup of 64.
macro_rules! indices {
    ($expected:expr; |$k:ident, $lane:ident| $(if $test:expr => $index:expr;)*) => {$({
        #[kernel(workgroup_size = 64)]
        #[allow(unused_variables)]
        fn subject($k: usize, out: &mut [u32]) {
            let mut tile = workgroup_memory::<[u32; 64]>();
            let $lane = local_index() as usize;
            tile[$lane] = 1;
            workgroup_barrier();
            if $test {
                out[0] = tile[$index];
            }
        }
        assert_eq!(unproved(&subject::kernel()), $expected, "{}", stringify!($test => $index));
    })*};
}

#[test]
fn only_an_index_that_may_stray_is_clamped() {
    indices! { None; |k, lane|
        if k > 0 => lane;
        if k < 64 => k;
        if k > 0 => k % 64;
        if lane > 0 => lane - 1;
        if k < 8 => lane / 8 * 8 + k;
    }
    indices! { Some("an index is not kept in range"); |k, lane|
        if k > 0 => lane + 1;
        if k > 0 => lane - 1;
        if k <= 64 => k;
        if k + 1 < 64 => k;
        if (k as i32) < 64 => k;
        if k < 64 || lane == 0 => k;
        if lane < 64 => 64 / k;
    }
}

#[test]
fn a_matrix_is_refused_until_it_is_clamped() {
    let rule = unproved(&loading_a_matrix(|x| x));
    assert_eq!(rule, Some("a cooperative matrix is not kept in range"));
}
