use wgweave::prelude::*;

#[kernel]
fn closure(out: &mut [f32]) {
    let double = |v: f32| v * 2.0;
    out[0] = double(1.0);
}

#[kernel]
fn macro_call(out: &mut [f32]) {
    println!("{}", out[0]);
}

#[kernel]
fn matching(n: u32, out: &mut [f32]) {
    out[0] = match n {
        0 => 1.0,
        _ => 2.0,
    };
}

#[kernel]
fn iterator(x: &[f32], out: &mut [f32]) {
    for v in x.iter() {
        out[0] += v;
    }
}

#[kernel]
fn destructuring(out: &mut [f32]) {
    let [a, b] = [1.0, 2.0];
    out[0] = a + b;
}

#[kernel]
fn label(out: &mut [f32]) {
    'outer: loop {
        out[0] = 1.0;
        break 'outer;
    }
}

#[kernel]
fn reference(out: &mut [f32]) {
    let first = &mut out[0];
    *first = 1.0;
}

#[kernel]
fn unknown_method(out: &mut [f32]) {
    out[0] = out[0].cbrt();
}

#[kernel]
fn conditional(n: usize, out: &mut [f32]) {
    #[cfg(any())]
    let n = 2;
    out[n] = 1.0;
}

#[kernel]
fn entangled(out: &mut [f32]) {
    let mut i = 0;
    out[i] += {
        i += 1;
        1.0
    };
}

#[kernel]
fn memory_in_a_loop(out: &mut [f32]) {
    for i in 0..4 {
        let tile = workgroup_memory::<[f32; 4]>();
        out[i] = tile[i];
    }
}

fn main() {}
