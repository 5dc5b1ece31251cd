//! The check passes right gradients, and names the place of a wrong one.

use wgweave::gradient::GradientCheck;

use super::tape::square_by_rule;
use super::*;
use crate::support::message;

#[derive(Clone, Copy, KernelValue)]
struct Body {
    id: u32,
    position: Vec2,
}

#[function(gradient = sometimes_wrong)]
fn cube(x: f32) -> f32 {
    x * x * x
}

#[function]
fn sometimes_wrong(x: f32, gradient: f32) -> f32 {
    gradient * x * x * if x > 1.5 { 2.9 } else { 3.0 }
}

#[kernel(workgroup_size = 1)]
fn cubes(gain: f32, bodies: &[Body], out: &mut [f32]) {
    out[0] =
        bodies.iter().map(|it| cube(it.position.y) + it.position.x.abs()).sum::<f32>() + cube(gain);
}

#[test]
fn a_wrong_gradient_is_named_by_its_argument_and_its_element() -> Result<()> {
    let check = |gain: f32, odd_one: f32| {
        let mut bodies = [Body { id: 7, position: Vec2::new(0.0, 0.5) }; 6];
        bodies[5].position.y = odd_one;
        let (bodies, mut out) = (device().tensor_with_shape([2, 3], &bodies)?, zeros::<f32>(1));
        let args = named! { "gain" => gain, "bodies" => &bodies, "out" => &mut out };
        let checked =
            GradientCheck::new().kernel(device(), &cubes::kernel(), Grid::threads(1), args);
        assert_eq!(read(&out), [0.0]);
        checked
    };
    check(1.0, 1.0)?;
    let text = message(check(1.0, 2.0));
    assert!(text.starts_with("the gradient of `bodies[1][2].position.y` is 11.6"), "{text}");
    let expected: f64 = text.rsplit(' ').next().unwrap().parse().unwrap();
    assert!((expected - 12.0).abs() < 0.01, "{text}");
    assert!(message(check(2.0, 1.0)).starts_with("the gradient of `gain` is 11.6"));
    Ok(())
}

#[test]
fn any_work_can_be_checked_and_its_inputs_are_put_back() -> Result<()> {
    let x = tensor(&[0.0f32, 3.0]);
    let check = |factor| {
        GradientCheck::new().function(named! { "x" => &x }, || {
            square_by_rule(&mut x.view(..)?, factor)?;
            sum(&x)
        })
    };
    check(2.0)?;
    assert!(message(check(2.1)).starts_with("the gradient of `x[1]` is 6."));
    assert!(message(check(f32::NAN)).starts_with("the gradient of `x[0]` is NaN"));
    assert_eq!(read(&x), [0.0, 3.0]);
    let text = message(GradientCheck::new().function(named! { "x" => 1.0f32 }, || sum(&x)));
    assert!(text.contains("`x`") && text.contains("&Tensor<f32>"), "{text}");
    Ok(())
}
