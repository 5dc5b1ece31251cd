//! Names, parameters, constants, functions and generics.

use wgweave::prelude::*;
use wgweave::{BuildErrorKind, Error};

use crate::support::{device, message, read, tensor, zeros};

#[function]
fn select(step: f32) -> f32 {
    step.round()
}

#[kernel(workgroup_size = 1)]
pub fn filter(target: &[f32], r#loop: f32, größe: u32, __x: &mut [f32], params: &mut [f32]) {
    let array = target[0];
    let min = array.min(r#loop);
    let round_f32 = select(min);
    let global_id = global_id().x as usize;
    __x[global_id] = round_f32 + größe as f32;
    params[global_id] = min;
}

#[test]
fn names_that_wgsl_reserves_are_bound_as_written() {
    let (target, mut x, mut params) = (tensor(&[7.0f32]), zeros::<f32>(1), zeros::<f32>(1));
    let args = named! {
        "target" => &target, "loop" => 2.5f32, "größe" => 10u32, "__x" => &mut x, "params" => &mut params,
    };
    device().execute_named(&filter::kernel(), Grid::groups(1), args).unwrap();
    assert_eq!((read(&x), read(&params)), (vec![13.0], vec![2.5]));
}

#[test]
fn parameters_of_every_type() {
    #[kernel(workgroup_size = 1)]
    fn echo(flag: bool, mut signed: i32, grid: u32, device: usize, half: f16, out: &mut [f32]) {
        signed -= 1;
        out[0] = if flag { signed as f32 } else { 0.0 };
        out[1] = grid as f32;
        out[2] = device as f32;
        out[3] = half.to_f32() + out.is_empty() as u32 as f32;
    }
    let mut out = zeros(4);
    echo::launch(device(), Grid::groups(1), true, -2, 3, 4, f16::from_f32(0.5), &mut out).unwrap();
    assert_eq!(read(&out), [-3.0, 3.0, 4.0, 0.5]);
}

mod shapes {
    use wgweave::prelude::*;

    pub const WEIGHTS: [f32; 3] = [0.25, 0.5, 0.25];

    #[function]
    pub fn total<T: Numeric, const N: usize>(values: [T; N]) -> T {
        let mut sum = T::ZERO;
        for k in 0..N {
            sum += values[k];
        }
        sum
    }

    #[function]
    pub const fn times<const FACTOR: u32>(x: u32) -> u32 {
        x * FACTOR
    }
}

same_as_rust! {
    functions_across_modules_and_crates(x: f32 = [0.0, 1.0, 2.0]) -> f32 => {
        use shapes::total as sum;
        let halfway = wgweave_tests::lerp(f16::from_f32(x), f16::ONE, f16::from_f32(0.5));
        sum([x, shapes::WEIGHTS[x as usize], 1.0]) + wgweave_tests::lerp(x, 10.0, 0.25)
            + shapes::total([shapes::times::<3>(x as u32), shapes::times::<5>(1)]) as f32
            + halfway.to_f32()
    }
    generic_methods(x: f32 = [-4.0, 9.0]) -> f32 => {
        use std::f32::consts::PI;
        soften(x) + soften(f16::from_f32(x)).to_f32() + low_bits(x as i32) as f32 + PI.floor()
    }
}

#[function]
fn soften<T: Float>(x: T) -> T {
    x.abs().sqrt().round().max(T::ONE).min(T::INFINITY) * -T::from_f32(2.0)
}

#[function]
fn low_bits<T: Integer>(x: T) -> T {
    (x & !(!T::ZERO << 3)).clamp(T::ONE, T::ONE << 2)
}

#[test]
fn names_from_macro_rules_keep_their_hygiene() {
    macro_rules! with_inner_name {
        ($name:ident) => {
            #[kernel(workgroup_size = 1)]
            fn hygienic(out: &mut [u32]) {
                let x = 1;
                let $name = 20;
                out[0] = x + $name;
            }
        };
    }
    with_inner_name!(x);
    let mut out = zeros(1);
    hygienic::launch(device(), Grid::groups(1), &mut out).unwrap();
    assert_eq!(read(&out), [21]);
}

mod scope {
    use wgweave::prelude::*;

    fn local_index() -> u32 {
        7
    }
    #[kernel]
    pub fn hidden(out: &mut [u32]) {
        out[0] = local_index();
    }
}

#[test]
fn a_plain_function_that_hides_a_builtin_is_not_taken_for_it() {
    assert_eq!(
        scope::hidden::kernel().error().unwrap().kind().to_string(),
        "another `local_index` hides the one that kernels can call; add `#[function]` to it, or \
         give it another name"
    );
}

#[test]
fn a_fault_that_rustc_cannot_see_is_an_error_at_its_line() {
    #[function]
    fn even(n: u32) -> bool {
        n == 0 || odd(n - 1)
    }
    const CALL_LINE: u32 = line!() + 3;
    #[function]
    fn odd(n: u32) -> bool {
        n != 0 && even(n - 1)
    }
    #[kernel]
    fn parity(out: &mut [u32]) {
        out[0] = even(out[0]) as u32;
    }

    let kernel = parity::kernel();
    assert_eq!(kernel.error().unwrap().kind(), &BuildErrorKind::Recursion("even".into()));
    let launched = parity::launch(device(), Grid::groups(1), &mut zeros(1));
    assert!(matches!(launched, Err(Error::Build(_))));
    let expected = format!(
        "kernel `parity` at {}:{CALL_LINE}: `even` ends up calling itself, and GPUs have no \
         recursion; write it as a loop",
        file!()
    );
    assert_eq!(message(launched), expected);
    assert_eq!(kernel.wgsl(), format!("// {expected}\n"));
}
