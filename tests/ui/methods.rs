use wgweave::prelude::*;

#[derive(Clone, Copy, PartialEq, KernelValue)]
struct Complex {
    re: f32,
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
    out[0] = out[0].total_cmp(&1.0) as i32 as f32;
}

#[kernel]
fn misspelt_method(out: &mut [f32]) {
    out[0] = out[0].sqrtt();
}

#[kernel]
fn width_of_usize(n: usize, out: &mut [f32]) {
    out[0] = n.leading_zeros() as f32;
}

#[kernel]
fn inferred_generic(out: &mut [Vec3]) {
    out[0] = global_id().cast();
}

#[function]
impl std::ops::Neg for Complex {
    type Output = Self;

    fn neg(self) -> Self {
        Self { re: -self.re }
    }
}

#[function]
impl Complex {
    #[allow(unconditional_recursion)]
    fn forever(self) -> f32 {
        self.forever()
    }
}

fn main() {}
