//! Each pass, as the IR before it and after it. The texts are in `snapshots/passes`.

use wgweave::__private::ir::Op;
use wgweave::__private::ir::passes::{self, Coarsening, Options, Output};
use wgweave::builder::Expr;
use wgweave::lang::CoopA;
use wgweave::prelude::*;

use super::module_of;
use crate::support::{device, read, zeros};

/// Shows the first run of the pass that changes the kernel.
#[track_caller]
fn check(name: &str, kernel: Kernel) {
    let coarsening = (name == "coarsen").then_some(Coarsening { axis: 0, factor: 2, run: 1 });
    let options = Options {
        is_tiled: name == "tile",
        coarsening,
        subgroup_size: Some(4),
        ..Options::new(Output::Wgsl, true)
    };
    let (mut module, all) = (module_of(&kernel), passes::PREPARE.iter().chain(passes::FINISH));
    let change = all.filter(|pass| (pass.applies)(&options)).find_map(|pass| {
        let before = module.to_string();
        (pass.run)(&mut module, &options);
        let after = module.to_string();
        (pass.name == name && after != before).then(|| format!("{before}\n---\n\n{after}"))
    });
    insta::with_settings!({
        snapshot_path => "../../../snapshots/passes",
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, {
        insta::assert_snapshot!(name, change.expect("the pass changes nothing"));
    });
}

macro_rules! passes {
    ($($name:ident $arguments:tt $body:block)*) => {$(
        #[test]
        fn $name() {
            #[kernel(workgroup_size = 64)]
            fn subject $arguments $body
            check(stringify!($name), subject::kernel());
        }
    )*};
}

#[function]
fn halve(x: u32, odd: &mut u32) -> u32 {
    if x == 0 {
        return 0;
    }
    *odd += x % 2;
    x / 2
}

#[function]
fn inverse(x: f32) -> f32 {
    assert!(x != 0.0);
    1.0 / x
}

passes! {
    lower_aborts(x: f32, out: &mut [f32]) {
        out[0] = inverse(x);
    }

    inline(x: u32, out: &mut [u32]) {
        let mut odd = 0;
        out[0] = halve(x, &mut odd) + odd;
    }

    pack_buffers(from: &[i16], to: &mut [u8]) {
        let i = global_id().x as usize;
        to[i] = from[i] as u8;
    }

    nest_exits(out: &mut [u32]) {
        let i = global_id().x as usize;
        if i >= out.len() {
            return;
        }
        out[i] = 1;
    }

    nest_conditions(x: &[u32], out: &mut [u32]) {
        let i = global_id().x as usize;
        if i < x.len() && x[i] > 0 && i != 7 {
            out[i] = x[i];
        }
    }

    split_variables(x: u32, out: &mut [u32]) {
        let mut pair = [x, 1];
        pair[1] += x;
        out[0] = pair[0] * pair[1];
    }

    simplify(x: f32, out: &mut [f32]) {
        let (i, mut scale) = (local_index() as usize, 2.0);
        scale *= 2.0;
        if i < 64 && i < out.len() {
            out[i % 64] = x.powi(2) / scale + x * x + (i as f32).max(3.0);
        }
    }

    remove_dead_code(x: &[u32], out: &mut [u32]) {
        let mut unused = 0;
        for k in 0..x.len() {
            unused += x[k];
        }
        let _ = unused;
        out[0] = 1;
    }

    hoist(n: usize, row: usize, x: &[f32], out: &mut [f32]) {
        for k in 0..n {
            out[k] = x[row * n + k] * x[0];
        }
    }

    promote(x: &[f32], out: &mut [f32]) {
        let i = global_id().x as usize;
        if i < out.len() {
            for k in 0..x.len() {
                out[i] += x[k];
            }
        }
    }

    count_loops(x: &[u32], out: &mut [u32]) {
        let mut k = 0;
        while k < x.len() {
            out[k] = x[k];
            k += 1;
        }
    }

    unroll(x: &[u32], out: &mut [[u32; 3]]) {
        let (mut best, mut at) = (out[0], 2);
        while at > 0 && best[at - 1] > x[0] {
            best[at] = best[at - 1];
            at -= 1;
        }
        out[0] = best;
    }

    tabulate(k: usize, out: &mut [u32]) {
        let primes = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61];
        out[0] = primes[k];
    }

    unroll_partly(x: &[f32], out: &mut [f32]) {
        let mut sum = 0.0;
        for k in 0..x.len() {
            sum += x[k];
        }
        out[0] = sum;
    }

    coarsen(x: &[f32], out: &mut [f32]) {
        let i = global_id().x as usize;
        if i < out.len() {
            out[i] = x[i];
        }
    }

    tile(out: &mut [u32]) {
        out[global_id().x as usize] = num_workgroups().x;
    }

    bound_loops(start: u32, out: &mut [u32]) {
        let (mut unproved, mut proved) = (start, start);
        while unproved != 1 {
            unproved *= 3;
        }
        while proved > 0 {
            proved /= 2;
            unproved += 1;
        }
        out[0] = unproved;
    }

    clamp_indices(k: usize, out: &mut [u32]) {
        let mut tile = workgroup_memory::<[u32; 65]>();
        let lane = local_index() as usize;
        tile[lane + 1] = 1;
        workgroup_barrier();
        out[lane] = tile[k] + tile[lane + 2];
    }
}

#[test]
fn a_nest_of_whiles_unrolls_where_the_outer_bounds_the_inner() {
    #[function]
    fn strides(x: u32) -> u32 {
        let (mut all, mut width) = (x, 2);
        while width <= 16 {
            let mut stride = width / 2;
            while stride > 0 {
                all = all.rotate_left(stride) ^ width;
                stride /= 2;
            }
            width *= 2;
        }
        all
    }
    #[kernel(workgroup_size = 1)]
    fn apply(x: u32, out: &mut [u32]) {
        out[0] = strides(x);
    }
    let (mut module, mut out) = (module_of(&apply::kernel()), zeros(1));
    passes::prepare(&mut module, &Options::new(Output::Wgsl, true));
    assert!(!module.any(Op::is_loop), "{module}");
    apply::launch(device(), Grid::threads(1), 12345, &mut out).unwrap();
    assert_eq!(read(&out), [strides(12345)]);
}

/// Loads a 16×16 matrix from 32 rows of 16.
pub fn loading_a_matrix(offset: impl Fn(Expr<usize>) -> Expr<usize>) -> Kernel {
    let b = KernelBuilder::new("load", 32);
    let (tile, out) = (b.workgroup_array::<f16>("tile", 512), b.output::<f16>("out"));
    let offset = offset(b.bind("x", b.param::<usize>("given")));
    Expr::<CoopA<f16, 16>>::load(&b, tile, offset, 16).store(out, 0, 16);
    b.finish().unwrap()
}

#[test]
fn the_adds_of_a_backward_kernel() {
    #[kernel(workgroup_size = 4)]
    fn subject(a: f32, j: usize, x: &[f32], y: &[Vec2], z: &[f64], out: &mut [f32]) {
        let i = global_id().x as usize;
        out[i] = a * (x[i + 1] - x[i]) + y[j].x * y[j].y + z[i / 2] as f32;
    }
    let passes = [
        ("gather_adds", "x"),
        ("sum_by_workgroup", "a"),
        ("sum_by_subgroup", "y"),
        ("add_by_exchange", "z"),
    ];
    for (name, input) in passes {
        check(name, subject::kernel().backward(&[input]).unwrap());
    }
}

#[test]
fn drop_guards() {
    #[kernel(workgroup_size = 1)]
    fn subject(n: u32, x: &[f32], out: &mut [f32]) {
        let own = x[0];
        out[0] = (0..n).map(|k| (own + k as f32).ln().sqrt().sin().exp()).sum();
    }
    check("drop_guards", subject::kernel().backward(&["x"]).unwrap());
}

#[test]
fn clamp_matrices() {
    check("clamp_matrices", loading_a_matrix(|x| x * 8));
}

#[test]
fn only_a_matrix_that_may_stray_is_clamped() {
    let printed = |offset: fn(Expr<usize>) -> Expr<usize>| {
        let kernel = loading_a_matrix(offset);
        let (_, rest) = kernel.wgsl().split_once("&tile[").unwrap();
        rest.split_once(']').unwrap().0.to_owned()
    };
    assert_eq!(printed(|x| x % 2 * 128 + 128), "x % 2u * 128u + 128u");
    assert_eq!(printed(|x| (x & 31) / 2 * 16), "(x & 31u) / 2u * 16u");
    assert_eq!(printed(|x| x % 2 * 128 + 136), "min(x % 2u * 128u + 136u, 256u) & 4294967288u");
    assert_eq!(printed(|x| x % 2 * 4), "min(x % 2u * 4u, 256u) & 4294967288u");
    assert_eq!(printed(|x| x * 8), "min(x * 8u, 256u) & 4294967288u");
    assert_eq!(printed(|x| x % 2 * 8 - 8), "min(x % 2u * 8u - 8u, 256u) & 4294967288u");
}
