//! What `#[vertex]` and `#[fragment]` functions have, and kernels do not.

use std::cell::RefCell;

use wgweave_macros::library;

use super::encoding::{bits_of, from_scalars};
use super::{KernelValue, Vec2, Vec3, Vec4};

/// The depth that a `#[fragment]` function gives its pixel. Return it beside the colour:
/// `-> (Vec4, FragDepth)`.
#[derive(Clone, Copy, Debug, PartialEq, KernelValue)]
pub struct FragDepth(pub f32);

/// What has a rate of change from one pixel to the next: `f32` and its vectors.
pub trait PerPixel: KernelValue + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! per_pixel {
    ($($ty:ty)*) => {$(
        impl sealed::Sealed for $ty {}
        impl PerPixel for $ty {}
    )*};
}
per_pixel!(f32 Vec2 Vec3 Vec4);

/// For each of a pixel's derivatives, in order, the value whose derivative it is.
type Operands = Vec<Vec<u64>>;

/// The vertex or the pixel that a function is being called for, on the host.
#[derive(Default)]
struct Call {
    vertex: u32,
    instance: u32,
    coord: [f32; 4],
    is_back: bool,
    is_discarded: bool,
    /// Its place among the two by two pixels that are drawn together, row by row.
    corner: usize,
    operands: Operands,
    /// Those that each of the four had in its last call.
    known: [Operands; 4],
}

thread_local! {
    static CALL: RefCell<Call> = RefCell::default();
}

/// Also gives what the function has left in the call.
fn within<R>(call: Call, function: impl FnOnce() -> R) -> (R, Call) {
    /// Puts the outer call back, also if the function panics.
    struct Restore(Call);

    impl Drop for Restore {
        fn drop(&mut self) {
            CALL.set(std::mem::take(&mut self.0));
        }
    }

    let _restore = Restore(CALL.replace(call));
    (function(), CALL.take())
}

/// Calls `function` with [`vertex_index`](fn@vertex_index) and [`instance_index`](fn@instance_index)
/// set. Calling a `#[vertex]` function there gives rustc's answer, to test against.
pub fn vertex_on_host<R>(vertex: u32, instance: u32, function: impl FnOnce() -> R) -> R {
    within(Call { vertex, instance, ..Call::default() }, function).0
}

/// Calls `function` with [`frag_coord`](fn@frag_coord) and [`front_facing`](fn@front_facing) set,
/// and gives its result unless it [discards](fn@discard). The centre of the first pixel is at 0.5.
///
/// If it takes a derivative, it is called again, and for the neighbouring pixels too, so it should
/// work out what is interpolated from `frag_coord()`.
pub fn fragment_on_host<R>(coord: Vec4, is_front: bool, function: impl Fn() -> R) -> Option<R> {
    let own = (coord.x as usize & 1) + 2 * (coord.y as usize & 1);
    let call = |corner: usize, known: &[Operands; 4]| {
        let step = |of: fn(usize) -> usize| of(corner) as f32 - of(own) as f32;
        let coord = (coord + Vec4::new(step(|it| it % 2), step(|it| it / 2), 0.0, 0.0)).to_array();
        within(
            Call { coord, is_back: !is_front, corner, known: known.clone(), ..Call::default() },
            &function,
        )
    };
    let mut known: [Operands; 4] = Default::default();
    let mut outcome = call(own, &known);
    // Each round settles at least one more derivative, which later ones may depend on.
    let mut rounds = 0;
    while rounds <= outcome.1.operands.len() && !outcome.1.operands.is_empty() {
        rounds += 1;
        let found = [0, 1, 2, 3].map(|corner| call(corner, &known).1.operands);
        if found == known {
            break;
        }
        known = found;
        outcome = call(own, &known);
    }
    (!outcome.1.is_discarded).then_some(outcome.0)
}

/// `of` takes a component's change along x, and along y.
fn derivative<T: PerPixel>(value: T, of: fn(f32, f32) -> f32) -> T {
    CALL.with_borrow_mut(|Call { corner, operands, known, .. }| {
        let number = operands.len();
        operands.push(bits_of(&[value]));
        let mut components = (0..).map(|component: usize| {
            let at = |corner: usize| {
                Some(f32::from_bits(*known[corner].get(number)?.get(component)? as u32))
            };
            let change = |bit: usize| Some(at(*corner | bit)? - at(*corner & !bit)?);
            u64::from(of(change(1).unwrap_or(0.0), change(2).unwrap_or(0.0)).to_bits())
        });
        from_scalars(|| components.next().unwrap_or(0)).unwrap_or(value)
    })
}

/// The number of the vertex, in a `#[vertex]` function.
#[library(builtin, not_in_builder)]
pub fn vertex_index() -> u32 {
    CALL.with_borrow(|call| call.vertex)
}

/// The number of the instance, in a `#[vertex]` function.
#[library(builtin, not_in_builder)]
pub fn instance_index() -> u32 {
    CALL.with_borrow(|call| call.instance)
}

/// In a `#[fragment]` function: the pixel's centre, counted from the top left, its depth, and one
/// over the `w` of its position.
#[library(builtin, not_in_builder)]
pub fn frag_coord() -> Vec4 {
    CALL.with_borrow(|call| call.coord.into())
}

/// Whether the triangle faces the viewer, in a `#[fragment]` function.
#[library(builtin, not_in_builder)]
pub fn front_facing() -> bool {
    CALL.with_borrow(|call| !call.is_back)
}

/// Leaves the pixel as it is, in a `#[fragment]` function. That still has to return something, and
/// on a GPU what it writes from here on is dropped.
#[library(builtin, not_in_builder)]
pub fn discard() {
    CALL.with_borrow_mut(|call| call.is_discarded = true);
}

/// How much a value grows from one pixel to the next along x, in a `#[fragment]` function.
///
/// Pixels are drawn two by two, and all four must make the same call. So make it outside any branch
/// that they may take differently.
#[library(builtin, not_in_builder)]
pub fn dpdx<T: PerPixel>(value: T) -> T {
    derivative(value, |along_x, _| along_x)
}

/// As [`dpdx`](fn@dpdx), along y, which runs downwards.
#[library(builtin, not_in_builder)]
pub fn dpdy<T: PerPixel>(value: T) -> T {
    derivative(value, |_, along_y| along_y)
}

/// The sum of the magnitudes of [`dpdx`](fn@dpdx) and [`dpdy`](fn@dpdy).
#[library(builtin, not_in_builder)]
pub fn fwidth<T: PerPixel>(value: T) -> T {
    derivative(value, |along_x, along_y| along_x.abs() + along_y.abs())
}
