//! Kernels give what the same Rust gives.

/// Tests that a function gives the same values in a kernel as on the host, for every combination
/// of inputs. They travel in buffers, so that constant folding hides nothing.
macro_rules! same_as_rust {
    ($($name:ident($x:ident: $tx:ty = $xs:expr) -> $result:ty $(, within $tolerance:expr)? => $body:block)*) => {
        same_as_rust! { $($name($x: $tx = $xs, _unused: u32 = [0]) -> $result $(, within $tolerance)? => $body)* }
    };
    ($($name:ident($x:ident: $tx:ty = $xs:expr, $y:ident: $ty:ty = $ys:expr) -> $result:ty $(, within $tolerance:expr)? => $body:block)*) => {$(
        #[test]
        fn $name() {
            #[function]
            fn subject($x: $tx, $y: $ty) -> $result $body

            #[kernel(workgroup_size = 64)]
            fn apply(xs: &[$tx], ys: &[$ty], results: &mut [$result]) {
                let i = global_id().x as usize;
                if i < results.len() {
                    results[i] = subject(xs[i], ys[i]);
                }
            }

            let tolerance = [$($tolerance,)? 0.0][0];
            super::compare(&apply::kernel(), &$xs, &$ys, subject, tolerance);
        }
    )*};
}

mod control;
pub mod cooperation;
mod floats;
mod integers;
pub mod items;
mod order;

use wgweave::prelude::*;

use crate::support::{device, read, tensor, zeros};

/// Values that a test can compare.
trait Outcome: Element + Into<f64> {}
impl<T: Element + Into<f64>> Outcome for T {}

/// The tolerance is relative for results above 1, and absolute below. With none, zeros must also
/// agree in sign.
fn agrees(found: f64, expected: f64, tolerance: f64) -> bool {
    found.to_bits() == expected.to_bits()
        || (found.is_nan() && expected.is_nan())
        || (expected.is_finite() && (found - expected).abs() < tolerance * expected.abs().max(1.0))
}

fn compare<X: Element, Y: Element, R: Outcome>(
    kernel: &Kernel,
    xs: &[X],
    ys: &[Y],
    on_host: fn(X, Y) -> R,
    tolerance: f64,
) {
    let (xs, ys): (Vec<X>, Vec<Y>) =
        xs.iter().flat_map(|&x| ys.iter().map(move |&y| (x, y))).unzip();
    let (x, y, mut results) = (tensor(&xs), tensor(&ys), zeros::<R>(xs.len()));
    let args = named! { "xs" => &x, "ys" => &y, "results" => &mut results };
    device().execute_named(kernel, Grid::threads(xs.len()), args).unwrap();

    let mut wrong = String::new();
    for ((x, y), found) in xs.into_iter().zip(ys).zip(read(&results)) {
        let expected = on_host(x, y);
        if !agrees(found.into(), expected.into(), tolerance) {
            wrong += &format!("({x:?}, {y:?}) gave {found:?}, and Rust gives {expected:?}\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}\n{kernel}");
}
