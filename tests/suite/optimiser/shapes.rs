//! Kernels that grow in one way each, with what Rust gives for them. `kernel-cost` times them too.

use wgweave::builder::Expr;
use wgweave::prelude::*;

/// `out[i] = body(x[i])`
pub fn kernel(body: impl FnOnce(&KernelBuilder, Expr<u32>) -> Expr<u32>) -> Kernel {
    let b = KernelBuilder::new("large", 64);
    let (x, out, i) = (b.input::<u32>("x"), b.output("out"), b.global_id().x().cast::<usize>());
    b.if_then(i.ge(out.len()), || b.return_early());
    out.store(i, body(&b, b.bind("x", x.load(i))));
    b.finish().unwrap()
}

/// Each takes a size.
pub struct Shape {
    pub name: &'static str,
    pub build: fn(&KernelBuilder, Expr<u32>, u32) -> Expr<u32>,
    pub in_rust: fn(u32, u32) -> u32,
}

pub const ARMS: Shape = Shape {
    name: "arms of a match",
    build: |b, x, size| {
        (0..size).fold(b.match_on(x), |arms, k| arms.arm(k, move || x * k + 1)).otherwise(|| 0)
    },
    in_rust: |x, size| if x < size { x.wrapping_mul(x) + 1 } else { 0 },
};

pub const CONDITIONS: Shape = Shape {
    name: "conditions joined by &",
    build: |b, x, size| {
        let all = (1..size).fold(x.ne(0), |all, k| all & (x ^ (x >> 1)).ne(3 * k));
        b.if_value(all, || x, || 7)
    },
    in_rust: |x, size| if x != 0 && (1..size).all(|k| x ^ (x >> 1) != 3 * k) { x } else { 7 },
};

pub const SHARED_CONDITIONS: Shape = Shape {
    name: "conditions that share their parts",
    build: |b, x, size| {
        let (mut p, mut q, result) = (x.eq(1), x.gt(1000), b.var("result", 0u32));
        (0..size).for_each(|_| (p, q) = (q, p | q));
        b.if_then(q, || result.set(x));
        result.get()
    },
    in_rust: |x, _| if x == 1 || x > 1000 { x } else { 0 },
};

pub const IFS: Shape = Shape {
    name: "ifs with named lets",
    build: |b, x, size| {
        let sum = b.var("sum", 0u32);
        for k in 0..size {
            let mixed = b.bind("mixed", x ^ k);
            b.if_then((mixed % 3).eq(0), || sum.set(sum.get() * 3 + b.bind("term", mixed + 1)));
        }
        sum.get()
    },
    in_rust: |x, size| {
        let terms = (0..size).map(|k| x ^ k).filter(|mixed| mixed % 3 == 0);
        terms.fold(0u32, |sum, mixed| sum.wrapping_mul(3).wrapping_add(mixed + 1))
    },
};

#[function]
fn stir(#[comptime] k: u32, x: u32) -> u32 {
    (x ^ (x >> 7)).wrapping_mul(2 * k + 1)
}

pub const HELPERS: Shape = Shape {
    name: "helpers",
    build: |b, x, size| (0..size).fold(x, |x, k| expr!(b, |x| stir(k, x))),
    in_rust: |x, size| (0..size).fold(x, |x, k| stir(k, x)),
};

/// Each iteration moves the invocation's own value one variable further along.
pub const VARIABLES: Shape = Shape {
    name: "variables, each copied to the next",
    build: |b, x, size| {
        let chain = Vec::from_iter((0..size).map(|k| b.var("link", k)));
        b.for_each("iteration", b.range(0, b.num_workgroups().x() * size), |_| {
            chain.windows(2).rev().for_each(|pair| pair[1].set(pair[0].get()));
            chain[0].set(x);
        });
        chain[size as usize - 1].get()
    },
    in_rust: |x, _| x,
};
