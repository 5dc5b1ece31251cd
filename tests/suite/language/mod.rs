//! Kernels give what the same Rust gives.

/// Tests that a function gives the same values in a kernel as on the host, for every combination
/// of inputs. They travel in buffers, so that constant folding hides nothing.
macro_rules! same_as_rust {
    ($($name:ident($x:ident: $tx:ty = $xs:expr) -> $result:ty $(, within $tolerance:expr)? => $body:block)*) => {
        same_as_rust! { $($name($x: $tx = $xs, _unused: u32 = [0]) -> $result $(, within $tolerance)? => $body)* }
    };
    ($($name:ident($x:ident: $tx:ty = $xs:expr, $y:ident: $ty:ty = $ys:expr) -> $result:ty $(, within $tolerance:expr)? => $body:block)*) => {$(
        #[test]
        #[allow(clippy::type_complexity)]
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

            let tolerance = [$(crate::language::Tolerance::from($tolerance),)? crate::language::Tolerance::from(0.0)][0];
            crate::language::compare(&apply::kernel(), &$xs, &$ys, subject, tolerance);
        }
    )*};
}

mod closures;
mod control;
pub mod cooperation;
mod corners;
mod drafts;
mod enums;
mod float_methods;
mod floats;
pub mod generics;
mod glam_surface;
mod idioms;
mod integer_methods;
mod integers;
pub mod items;
mod iterators;
mod jumps;
mod library;
mod order;
mod patterns;
mod portable;
pub mod references;
mod shapes;
mod small_numbers;
mod standard;
pub mod structs;
pub mod subgroups;
pub mod vectors;

use std::fmt::Debug;

use wgweave::prelude::*;

use crate::support::{device, read, tensor, zeros};

/// How far a float may be from Rust's, as a fraction of its size or of `floor`, whichever is larger.
#[derive(Clone, Copy)]
struct Tolerance {
    fraction: f64,
    floor: f64,
}

/// Relative for results above 1, and absolute below. With none, zeros must also agree in sign.
impl From<f64> for Tolerance {
    fn from(fraction: f64) -> Self {
        Self { fraction, floor: 1.0 }
    }
}

fn relative(fraction: f64) -> Tolerance {
    Tolerance { fraction, floor: 1e-300 }
}

/// Compares values of any type, by the words and numbers that they print as.
fn agrees(found: &str, expected: &str, Tolerance { fraction, floor }: Tolerance) -> bool {
    let words = |text| str::split(text, [' ', ',', '(', ')', '[', ']']);
    let is_near =
        |(found, expected): (&str, &str)| match (found.parse::<f64>(), expected.parse::<f64>()) {
            (Ok(a), Ok(b)) if found != expected => {
                b.is_finite() && (a - b).abs() < fraction * b.abs().max(floor)
            }
            _ => found == expected,
        };
    words(found).count() == words(expected).count()
        && words(found).zip(words(expected)).all(is_near)
}

fn compare<X: KernelValue + Debug, Y: KernelValue + Debug, R: KernelValue + Debug>(
    kernel: &Kernel,
    xs: &[X],
    ys: &[Y],
    on_host: fn(X, Y) -> R,
    tolerance: Tolerance,
) {
    let (xs, ys): (Vec<X>, Vec<Y>) =
        xs.iter().flat_map(|&x| ys.iter().map(move |&y| (x, y))).unzip();
    let (x, y, mut results) = (tensor(&xs), tensor(&ys), zeros::<R>(xs.len()));
    let args = named! { "xs" => &x, "ys" => &y, "results" => &mut results };
    device().execute_named(kernel, Grid::threads(xs.len()), args).unwrap();

    let mut wrong = String::new();
    for ((x, y), found) in xs.into_iter().zip(ys).zip(read(&results)) {
        let expected = on_host(x, y);
        if !agrees(&format!("{found:?}"), &format!("{expected:?}"), tolerance) {
            wrong += &format!("({x:?}, {y:?}) gave {found:?}, and Rust gives {expected:?}\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}\n{kernel}");
}
