//! Traits of the user's own, and kernels that are specialised by value.

use wgweave::lang::math::convert;
use wgweave::prelude::*;

use crate::support::{device, message, read, tensor, zeros};

#[function]
trait Monoid<T: Numeric> {
    const IDENTITY: T;

    fn combine(a: T, b: T) -> T;

    fn prepare(x: T) -> T {
        x
    }
}

struct Sum;
struct LargestSquare;

#[function]
impl<T: Numeric> Monoid<T> for Sum {
    const IDENTITY: T = T::ZERO;

    fn combine(a: T, b: T) -> T {
        a + b
    }
}

#[function]
impl Monoid<i32> for LargestSquare {
    const IDENTITY: i32 = i32::MIN;

    fn combine(a: i32, b: i32) -> i32 {
        a.max(b)
    }

    fn prepare(x: i32) -> i32 {
        x * x
    }
}

#[kernel(workgroup_size = SIZE)]
fn reduce<T: Numeric, Op: Monoid<T>, const SIZE: usize>(values: &[T], result: &mut [T]) {
    let mut partial = workgroup_memory::<[T; SIZE]>();
    let lane = local_index() as usize;
    let mut own = Op::IDENTITY;
    for i in (lane..values.len()).step_by(SIZE) {
        own = Op::combine(own, Op::prepare(values[i]));
    }
    partial[lane] = own;
    #[unroll]
    for level in (0..SIZE.ilog2()).rev() {
        workgroup_barrier();
        if lane < 1 << level {
            partial[lane] = <Op as Monoid<T>>::combine(partial[lane], partial[lane + (1 << level)]);
        }
    }
    if lane == 0 {
        result[0] = partial[0];
    }
}

#[test]
fn one_reduction_serves_any_operator() {
    let values: Vec<i32> = (0..500).map(|i| i * 37 % 101 - 60).collect();
    let mut result = zeros(1);
    reduce::<i32, Sum, 64>::launch(device(), Grid::groups(1), &tensor(&values), &mut result)
        .unwrap();
    assert_eq!(read(&result), [values.iter().sum::<i32>()]);
    reduce::<i32, LargestSquare, 16>::launch(
        device(),
        Grid::groups(1),
        &tensor(&values),
        &mut result,
    )
    .unwrap();
    assert_eq!(read(&result), [3600]);

    let mut result = zeros(1);
    reduce::<u64, Sum, 4>::launch(device(), Grid::groups(1), &tensor(&[1 << 40; 9]), &mut result)
        .unwrap();
    assert_eq!(read(&result), [9 << 40]);
}

#[function]
trait Shape: KernelValue {
    fn area(&self) -> f32;

    fn grow(&mut self, by: f32);

    fn doubled_area(mut self) -> f32 {
        self.grow(2.0);
        self.area()
    }
}

#[derive(Clone, Copy, KernelValue)]
struct Square(f32);

#[function]
impl Shape for Square {
    fn area(&self) -> f32 {
        self.0 * self.0
    }

    fn grow(&mut self, by: f32) {
        self.0 *= by;
    }
}

#[function]
impl Shape for f32 {
    fn area(&self) -> f32 {
        self.abs()
    }

    fn grow(&mut self, by: f32) {
        *self += by;
    }
}

#[function]
fn growth<S: Shape>(shape: S) -> f32 {
    shape.doubled_area() - Shape::area(&shape)
}

#[function]
fn halved<T: Integer, U: Float>(x: T) -> U {
    convert::<T, U>(x.saturating_add(T::MAX - T::ONE).wrapping_sub(T::MAX).rem_euclid(T::ONE << 3))
        / U::from_f32(2.0)
}

same_as_rust! {
    trait_methods_are_found_as_rustc_finds_them(x: f32 = [-3.0, 0.5, 4.0]) -> [f32; 4] => {
        [growth(Square(x)), growth(x), Square(x).doubled_area(), x.area()]
    }
    generic_integers(x: i32 = [-9, 0, 1, 5]) -> (f32, f64) => { (halved(x), halved(x as u64)) }
}

#[test]
fn a_plain_method_that_hides_a_traits_is_not_taken_for_it() {
    #[derive(Clone, Copy, KernelValue)]
    struct Disc(f32);
    impl Disc {
        fn area(&self) -> f32 {
            3.0 * self.0
        }
    }
    #[function]
    impl Shape for Disc {
        fn area(&self) -> f32 {
            self.0
        }
        fn grow(&mut self, _by: f32) {}
    }
    #[kernel]
    fn measure(disc: Disc, out: &mut [f32]) {
        out[0] = disc.area();
    }
    assert_eq!(
        measure::kernel().error().unwrap().kind().to_string(),
        "another `area` hides the one that kernels can call; add `#[function]` to it, or give it another name"
    );
}

#[derive(Clone, Copy, PartialEq, KernelValue)]
pub enum Activation {
    Identity,
    Relu,
}

#[kernel(workgroup_size = 4)]
pub fn stencil(
    #[comptime] radius: usize,
    #[comptime] activation: Activation,
    x: &[f32],
    y: &mut [f32],
) {
    let i = global_id().x as usize;
    if i < y.len() {
        let mut sum = 0.0;
        #[unroll]
        for offset in 0..=2 * radius {
            sum += x[i + offset];
        }
        y[i] = match activation {
            Activation::Identity => sum,
            Activation::Relu => sum.max(0.0),
        };
    }
}

#[test]
fn comptime_parameters_specialise_the_kernel() {
    let x = [1.0, -4.0, 2.0, 8.0, -16.0, 3.0, 1.0];
    for (radius, activation) in
        [(0, Activation::Identity), (1, Activation::Relu), (2, Activation::Identity)]
    {
        let (mut y, mut expected) = (zeros(3), [0.0; 3]);
        stencil::launch(device(), Grid::threads(3), radius, activation, &tensor(&x), &mut y)
            .unwrap();
        let kernel = stencil::kernel(radius, activation);
        wgweave::run_on_host(&kernel, Grid::threads(3), || {
            stencil(radius, activation, &x, &mut expected)
        })
        .unwrap();
        assert_eq!(read(&y), expected);
        assert_eq!(kernel.bindings().len(), 2);
    }
}

#[test]
fn a_loop_that_cannot_be_unrolled_is_an_error() {
    #[kernel]
    fn unknown(n: usize, out: &mut [u32]) {
        #[unroll]
        for i in 0..n {
            out[i] = 1;
        }
    }
    assert!(message(unknown::launch(device(), Grid::groups(1), 1, &mut zeros(1))).ends_with(
        "an unrolled loop's range must be known when the kernel is built; make it of constants or \
         `#[comptime]` parameters, or remove `#[unroll]`"
    ));
    assert_eq!(
        stencil::kernel(5000, Activation::Relu).error().unwrap().kind().to_string(),
        "this loop has 10001 turns, and at most 4096 are unrolled; remove `#[unroll]`"
    );
}
