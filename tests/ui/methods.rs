use wgweave::prelude::*;

#[derive(Clone, Copy, KernelValue)]
struct Complex {
    re: f32,
}

impl PartialEq for Complex {
    fn eq(&self, other: &Self) -> bool {
        self.re.abs() == other.re.abs()
    }
}

impl Complex {
    fn zero() -> Self {
        Self { re: 0.0 }
    }

    fn norm(self) -> f32 {
        self.re
    }

    fn abs(self) -> f32 {
        self.re
    }
}

impl std::ops::Add for Complex {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re }
    }
}

#[kernel]
fn plain_method(z: Complex, out: &mut [f32]) {
    out[0] = z.norm();
}

#[kernel]
fn plain_method_with_a_number_name(z: Complex, out: &mut [f32]) {
    out[0] = z.abs();
}

#[kernel]
fn plain_associated_function(out: &mut [f32]) {
    out[0] = Complex::zero().re;
}

#[kernel]
fn own_operator(z: Complex, out: &mut [f32]) {
    out[0] = (z + z).re;
}

#[kernel]
fn own_equality(z: Complex, out: &mut [f32]) {
    out[0] = (z == z) as u32 as f32;
}

#[kernel]
fn host_only_method(out: &mut [f32]) {
    out[0] = out[0].classify() as i32 as f32;
}

#[kernel]
fn misspelt_method(out: &mut [f32]) {
    out[0] = out[0].sqrtt();
}

#[kernel]
fn width_of_usize(n: usize, out: &mut [f32]) {
    out[0] = n.leading_zeros() as f32;
}

#[function]
impl Iterator for Complex {
    type Item = f32;

    fn next(&mut self) -> Option<f32> {
        Some(self.re)
    }
}

#[function]
impl Complex {
    #[allow(unconditional_recursion)]
    fn forever(self) -> f32 {
        self.forever()
    }
}

#[kernel]
fn method_of_vectors<T: Float>(x: &[T], out: &mut [f32]) {
    out[0] = x[0].cast::<f32>();
}

fn main() {}
