//! Ordinary kernels for which other tools give a wrong gradient, with no warning.

use super::*;

/// A kernel for one invocation, of `x` and `out`.
macro_rules! cases {
    ($($name:ident($x:ident = $at:expr) -> $expected:tt $body:block)*) => {$(
        #[test]
        fn $name() {
            #[kernel(workgroup_size = 1)]
            fn case($x: &[f32], out: &mut [f32]) {
                out[0] = $body;
            }
            assert_gradient(&case::kernel(), 1, &$at, &$expected);
        }
    )*};
}

cases! {
    a_running_product(x = [2.0, 0.0, 4.0]) -> [0.0, 8.0, 0.0] {
        let mut product = 1.0;
        for k in 0..x.len() {
            product *= x[k];
        }
        product
    }
    a_sum_that_is_squared_after_its_loop(x = [1.0, 2.0, 3.0]) -> [12.0, 12.0, 12.0] {
        let mut sum = 0.0;
        for k in 0..x.len() {
            sum += x[k];
        }
        sum * sum
    }
    squared_while_below_a_hundred(x = [3.0]) -> [17496.0] {
        let mut value = x[0];
        while value < 100.0 {
            value *= value;
        }
        value
    }
    a_sum_of_squares_with_a_break(x = [1.0, 2.0, -1.0, 4.0]) -> [2.0, 4.0, 0.0, 0.0] {
        let mut sum = 0.0;
        for &value in x {
            if value < 0.0 {
                break;
            }
            sum += value * value;
        }
        sum
    }
    a_maximum_with_a_continue(x = [1.0, 5.0, -1.0, 2.0]) -> [0.0, 1.0, 0.0, 0.0] {
        let mut most = 0.0f32;
        for &value in x {
            if value < 0.0 {
                continue;
            }
            most = most.max(value);
        }
        most
    }
    a_cube_by_nested_loops(x = [2.0]) -> [12.0] {
        let mut power = 1.0;
        for outer in 0..=x.len() {
            for _ in 0..=outer {
                power *= x[0];
            }
        }
        power
    }
    a_component_that_is_updated_twice(x = [2.0, 3.0]) -> [36.0, 24.0] {
        let mut v = Vec2::new(x[0], x[1]);
        v.x *= v.y;
        v.x *= v.x;
        v.x
    }
    a_root_in_the_arm_that_is_not_selected(x = [-1.0]) -> [0.0] {
        let root = x[0].sqrt();
        let chosen = if x[0] > 0.0 { root * x[0] } else { 0.0 };
        chosen + Vec2::select(Vec2::splat(x[0]).cmpgt(Vec2::ZERO), Vec2::splat(root), Vec2::ZERO).x
    }
}

#[test]
fn a_buffer_that_is_squared_in_place() -> Result<()> {
    let (tape, mut x) = (Tape::new(device()), tensor(&[3.0f32]));
    tape.watch(&x);
    tape.record(|| square_in_place::launch(device(), Grid::threads(1), &mut x))?;
    assert_eq!(read(&tape.backward(&x)?.of(&x)?), [6.0]);
    assert_eq!(read(&x), [9.0]);
    Ok(())
}

#[test]
fn a_scratch_element_that_each_launch_overwrites() -> Result<()> {
    #[kernel(workgroup_size = 1)]
    fn pick(k: usize, x: &[f32], scratch: &mut [f32]) {
        scratch[0] = x[k];
    }
    #[kernel(workgroup_size = 1)]
    fn add_square(scratch: &[f32], total: &mut [f32]) {
        total[0] += scratch[0] * scratch[0];
    }
    let found = gradient(&[2.0, 3.0], |x| {
        let (mut scratch, mut total) = (zeros(1), zeros(1));
        for k in 0..2 {
            pick::launch(device(), Grid::threads(1), k, x, &mut scratch)?;
            add_square::launch(device(), Grid::threads(1), &scratch, &mut total)?;
        }
        Ok(total)
    })?;
    assert_eq!(found, [4.0, 6.0]);
    Ok(())
}

#[kernel]
pub fn append_squares(x: &[f32], count: &[Atomic<u32>], squares: &mut [f32]) {
    let i = global_id().x as usize;
    if i < x.len() {
        squares[count[0].fetch_add(1) as usize] = x[i] * x[i];
    }
}

#[test]
fn squares_at_slots_from_an_atomic_counter() -> Result<()> {
    let squares = |x: &Tensor<f32>| {
        let mut squares = zeros(x.len());
        append_squares::launch(device(), Grid::threads(x.len()), x, &mut zeros(1), &mut squares)
            .map(|()| squares)
    };
    assert_eq!(gradient(&[1.0, 2.0, 3.0], |x| sum(&squares(x)?))?, [2.0, 4.0, 6.0]);

    // Here each slot has a gradient of its own, and workgroups may take theirs in any order.
    let at = varied(3000);
    let found = gradient(&at, |x| squares(x).and_then(|it| product(&it, &it)))?;
    assert_near(&found, &Vec::from_iter(at.iter().map(|&x| 4.0 * f64::from(x).powi(3))));
    Ok(())
}

#[test]
fn an_exchange_through_workgroup_memory() {
    #[kernel(workgroup_size = 2)]
    fn exchange(x: &[f32], out: &mut [f32]) {
        let mut shared = workgroup_memory::<[f32; 2]>();
        let i = local_index() as usize;
        shared[i] = x[i];
        workgroup_barrier();
        out[i] = shared[i] * shared[1 - i];
    }
    assert_gradient(&exchange::kernel(), 2, &[2.0, 3.0], &[6.0, 4.0]);
}
