use wgweave::prelude::*;

#[kernel]
fn other_macro(out: &mut [f32]) {
    out[0] = vec![1.0][0];
}

#[kernel]
fn conditional(n: usize, out: &mut [f32]) {
    #[cfg(any())]
    let n = 2;
    out[n] = 1.0;
}

#[kernel]
fn unrolled_while(out: &mut [f32]) {
    #[unroll]
    while out[0] < 1.0 {
        out[0] += 0.5;
    }
}

#[kernel]
fn memory_in_a_loop(out: &mut [f32]) {
    for i in 0..4 {
        let tile = workgroup_memory::<[f32; 4]>();
        out[i] = tile[i];
    }
}

#[kernel]
fn collected(x: &[f32], out: &mut [f32]) {
    out[0] = x.iter().copied().collect::<Vec<_>>()[0];
}

#[kernel]
fn other_adapter(x: &[f32], out: &mut [f32]) {
    out[0] = x.iter().cycle().take(9).sum();
}

#[kernel]
fn closure_from_the_host(f: impl Fn(f32) -> f32, out: &mut [f32]) {
    out[0] = f(1.0);
}

fn main() {}
