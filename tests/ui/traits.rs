use wgweave::prelude::*;

trait Plain {
    fn apply(x: f32) -> f32;
}

#[function]
trait Marked {
    fn apply(x: f32) -> f32 {
        x
    }
}

struct Negate;

impl Marked for Negate {
    fn apply(x: f32) -> f32 {
        -x
    }
}

#[kernel]
fn plain_bound<Op: Plain>(out: &mut [f32]) {
    out[0] = 1.0;
}

fn main() {}
