use wgweave::prelude::*;

#[kernel]
fn closure(out: &mut [f32]) {
    let double = |v: f32| v * 2.0;
    out[0] = double(1.0);
}

#[kernel]
fn other_macro(out: &mut [f32]) {
    out[0] = vec![1.0][0];
}

#[kernel]
fn iterator(x: &[f32], out: &mut [f32]) {
    out[0] = x.iter().sum();
}

#[kernel]
fn adapter(x: &[f32], out: &mut [f32]) {
    for (a, b) in x.iter().zip(x) {
        out[0] += a * b;
    }
}

#[kernel]
fn endless_range(out: &mut [f32]) {
    for i in 0.. {
        out[i] = 1.0;
    }
}

#[kernel]
fn range_value(out: &mut [f32]) {
    let all = 0..4;
    for i in all {
        out[i] = 1.0;
    }
}

#[kernel]
fn chosen_reference(left: bool, out: &mut [f32]) {
    let side = if left { &mut out[0] } else { &mut out[1] };
    *side = 1.0;
}

#[kernel]
fn moving_reference(out: &mut [f32]) {
    let mut at = &mut out[0];
    *at = 1.0;
    at = &mut out[1];
    *at = 2.0;
}

#[kernel]
fn binding_in_alternatives(n: (u32, u32), out: &mut [f32]) {
    if let (0, k) | (k, 0) = n {
        out[0] = k as f32;
    }
}

#[kernel]
fn named_rest(out: &mut [f32]) {
    let [a, rest @ ..] = [1.0, 2.0, 3.0];
    out[0] = a + rest[0];
}

#[kernel]
fn let_chain(n: Option<u32>, out: &mut [f32]) {
    if let Some(k) = n && k > 1 {
        out[0] = 1.0;
    }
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
fn inner_function(out: &mut [f32]) {
    fn one() -> f32 {
        1.0
    }
    out[0] = one();
}

#[function]
fn question(x: u32) -> Option<u32> {
    Some(x.checked_add(1)? * 2)
}

fn main() {}
