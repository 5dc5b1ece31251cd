//! Builds a kernel at run time, and binds its arguments by name: `cargo run --example builder`

use wgweave::prelude::*;

/// A kernel that evaluates this polynomial, highest power first, by Horner's rule.
fn polynomial(coefficients: &[f32]) -> wgweave::Result<Kernel> {
    let b = KernelBuilder::new("polynomial", 64);
    let (xs, ys) = (b.input::<f32>("xs"), b.output::<f32>("ys"));
    let scale = b.param::<f32>("scale");

    let i = b.bind("i", b.global_id().x().cast::<usize>());
    b.if_then(i.lt(ys.len()), || {
        let x = b.bind("x", xs.load(i));
        // This loop runs now, so the kernel is unrolled and holds the coefficients as constants.
        let terms = coefficients.iter().map(|&coefficient| b.constant(coefficient));
        let y = terms.reduce(|sum, term| sum * x + term).unwrap_or(b.constant(0.0));
        ys.store(i, scale * y);
    });
    Ok(b.finish()?)
}

fn main() -> wgweave::Result<()> {
    let kernel = polynomial(&[2.0, 3.0, 1.0])?;
    println!("{}", kernel.wgsl());
    for binding in kernel.bindings() {
        println!("takes {binding}");
    }

    let device = Device::auto()?;
    let xs = device.tensor(&[0.0f32, 1.0, 2.0, 3.0])?;
    let mut ys = device.zeros::<f32>(xs.len())?;
    let args = named! { "scale" => 10.0f32, "ys" => &mut ys, "xs" => &xs };
    device.execute_named(&kernel, Grid::threads(xs.len()), args)?;

    let ys = ys.to_vec()?;
    println!("10 (2x² + 3x + 1) at 0, 1, 2, 3 is {ys:?}");
    assert_eq!(ys, [10.0, 60.0, 150.0, 280.0]);
    Ok(())
}
