//! The deepest kernel that is allowed, on a thread of the default size. The test suite has it too,
//! but with optimised crates, whose stack frames are smaller than those of a user's debug build.

use wgweave::builder::Expr;
use wgweave::prelude::*;

const LINKS: u32 = 1000;

/// `if x == 0 { 0 } else if x == 1 { 3 } ..`
fn link(b: &KernelBuilder, x: Expr<u32>, at: u32, store: &dyn Fn(u32)) {
    if at < LINKS {
        b.if_else(x.eq(at), || store(3 * at), || link(b, x, at + 1, store));
    }
}

fn chain() -> Kernel {
    let b = KernelBuilder::new("chain", 1);
    let (x, out) = (b.input::<u32>("x"), b.output::<u32>("out"));
    link(&b, b.bind("value", x.load(0)), 0, &|value| out.store(0, value));
    b.finish().unwrap()
}

fn launch(kernel: &Kernel) -> wgweave::Result<()> {
    for device in [Device::cpu()?, Device::checked()?] {
        let (x, mut out) = (device.tensor(&[LINKS - 1])?, device.zeros::<u32>(1)?);
        device.execute_named(kernel, Grid::groups(1), named! { "x" => &x, "out" => &mut out })?;
        assert_eq!(out.to_vec()?, [2997]);
        assert!(device.wgsl(kernel)?.contains("2997u"));
    }
    Ok(())
}

fn main() -> wgweave::Result<()> {
    // `link` itself takes more stack than a thread has by default.
    let kernel =
        std::thread::Builder::new().stack_size(16 << 20).spawn(chain).unwrap().join().unwrap();
    std::thread::spawn(move || launch(&kernel)).join().unwrap()
}
