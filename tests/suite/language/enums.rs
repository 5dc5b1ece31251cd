//! Enums with fields, `Option`, `Result`, `Ordering`, and operators on users' types.

use std::cmp::Ordering;
use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg};

use wgweave::prelude::*;

const SMALL: [u32; 5] = [0, 1, 2, 3, 7];
const MAYBE: [Option<u32>; 3] = [None, Some(0), Some(5)];

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, KernelValue)]
pub enum Shape {
    Empty,
    Circle(f32),
    Square { side: f32, is_filled: bool },
    Pair(u8, i32),
}

const SHAPES: [Shape; 6] = [
    Shape::Empty,
    Shape::Circle(2.0),
    Shape::Circle(-0.5),
    Shape::Square { side: 2.0, is_filled: true },
    Shape::Square { side: 2.0, is_filled: false },
    Shape::Pair(200, -7),
];

#[function]
impl Shape {
    pub fn size(&self) -> f32 {
        match *self {
            Self::Empty => 0.0,
            Self::Circle(side) | Self::Square { side, is_filled: true } => side * side,
            Self::Square { side, .. } => 4.0 * side,
            Self::Pair(a, b) if b < 0 => f32::from(a),
            Self::Pair(..) => -1.0,
        }
    }

    fn grow(&mut self, by: f32) {
        match self {
            Self::Circle(side) | Self::Square { side, .. } => *side += by,
            Self::Pair(_, count) => *count += 1,
            Self::Empty => *self = Self::Circle(by),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, KernelValue)]
enum Fault {
    Zero,
    TooLarge(u32),
}

#[function]
fn share(total: u32, parts: u32) -> Result<u32, Fault> {
    if total > 5 {
        return Err(Fault::TooLarge(total));
    }
    total.checked_div(parts).ok_or(Fault::Zero)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, KernelValue)]
struct Complex {
    re: f32,
    im: f32,
}

const NUMBERS: [Complex; 3] =
    [Complex { re: 1.0, im: 2.0 }, Complex { re: 1.0, im: -3.0 }, Complex { re: 0.5, im: 4.0 }];

#[function]
impl Add for Complex {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

#[function]
impl AddAssign for Complex {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[function]
impl Mul for Complex {
    type Output = Self;
    fn mul(self, o: Self) -> Self {
        Self { re: self.re * o.re - self.im * o.im, im: self.re * o.im + self.im * o.re }
    }
}

#[function]
impl Mul<Complex> for f32 {
    type Output = Complex;
    fn mul(self, o: Complex) -> Complex {
        Complex { re: self * o.re, im: self * o.im }
    }
}

#[function]
impl Neg for Complex {
    type Output = Self;
    fn neg(self) -> Self {
        -1.0 * self
    }
}

#[function]
impl From<f32> for Complex {
    fn from(re: f32) -> Self {
        Self { re, im: 0.0 }
    }
}

#[function]
fn square<T: Mul<Output = T> + KernelValue>(x: T) -> T {
    x * x
}

/// Equal if they are the same hour on a clock.
#[derive(Clone, Copy, Debug, KernelValue)]
struct Hour(u32);

#[function]
impl PartialEq for Hour {
    fn eq(&self, other: &Self) -> bool {
        self.0 % 3 == other.0 % 3
    }
}

struct Rows<'a> {
    cells: &'a mut [u32],
    width: usize,
}

#[function]
impl Index<(usize, usize)> for Rows<'_> {
    type Output = u32;
    fn index(&self, (row, column): (usize, usize)) -> &u32 {
        &self.cells[row * self.width + column]
    }
}

#[function]
impl IndexMut<(usize, usize)> for Rows<'_> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut u32 {
        &mut self.cells[row * self.width + column]
    }
}

#[function]
impl Rows<'_> {
    fn row(&self, row: usize) -> &[u32] {
        &self.cells[row * self.width..][..self.width]
    }
}

#[function]
fn larger_half(cells: &mut [u32]) -> &mut u32 {
    let last = cells.len() - 1;
    if cells[0] > cells[last] { &mut cells[0] } else { &mut cells[last] }
}

same_as_rust! {
    enums_are_matched_and_changed(shape: Shape = SHAPES, by: f32 = [0.5]) -> (f32, Shape, bool) => {
        let mut grown = shape;
        grown.grow(by);
        (shape.size(), grown, matches!(shape, Shape::Square { is_filled: false, .. } | Shape::Empty))
    }
    enums_are_built(a: u32 = SMALL, b: u32 = SMALL) -> [Shape; 2] => {
        let shape = match a {
            0 => Shape::Empty,
            1 => Shape::Square { is_filled: b > 1, side: b as f32 },
            _ => Shape::Pair(a as u8, -(b as i32)),
        };
        [shape, [b as f32].map(Shape::Circle)[0]]
    }
    derived_comparisons(a: Shape = SHAPES, b: Shape = SHAPES) -> (bool, bool, bool, bool) => {
        (a == b, a != b, a < b, a >= b)
    }
    results_and_the_question_mark(a: u32 = SMALL, b: u32 = SMALL) -> Result<u32, Fault> => {
        let first = share(a, b)?;
        Ok(first + share(b, a).map(|x| x * 10).or_else(|fault| if fault == Fault::Zero { Ok(99) } else { Err(fault) })?)
    }
    methods_of_results(a: u32 = SMALL, b: u32 = SMALL) -> (bool, Option<u32>, Option<Fault>, u32, Result<u32, bool>) => {
        let it = share(a, b);
        (it.is_ok(), it.ok(), it.err(), it.unwrap_or(8), it.and_then(|x| share(b, x)).map_err(|e| e == Fault::Zero))
    }
    methods_of_options(a: Option<u32> = MAYBE, b: Option<u32> = MAYBE) -> ([Option<u32>; 8], [u32; 4], [bool; 4]) => {
        let (mut left, mut right) = (a, b);
        let (taken, replaced) = (left.take(), right.replace(4));
        let sum = || Some(a? + b?);
        (
            [a.or(b), a.and(b), a.xor(b), a.filter(|&x| x > 0), a.zip(b).map(|(x, y)| x * y), sum(), taken.or(left), replaced.and(right)],
            [a.map_or(9, |x| x + 1), a.unwrap_or_default(), b.unwrap_or_else(|| a.map_or(3, |x| x)), a.or(Some(2)).expect("there is one")],
            [a.is_some_and(|x| x > 1), b.is_none_or(|x| x > 1), a == b, a < b],
        )
    }
    chains_of_let(a: Option<u32> = MAYBE, b: Option<u32> = MAYBE) -> u32 => {
        let mut left = a;
        let mut turns = 0;
        while let Some(x) = left && x > 2 {
            (left, turns) = (x.checked_sub(2), turns + 10);
        }
        if let Some(x) = a && x > 0 && let Some(y) = b { x + y + turns } else { turns + 1 }
    }
    orderings(a: u32 = SMALL, b: u32 = SMALL) -> (Ordering, i32, Option<Ordering>, Ordering, bool) => {
        let sign = match a.cmp(&b) {
            Ordering::Less => -1,
            Ordering::Equal => 0,
            Ordering::Greater => 1,
        };
        let by_parity = (a % 2).cmp(&(b % 2)).then_with(|| b.cmp(&a));
        (by_parity, sign, (a as f32).partial_cmp(&2.0), a.cmp(&b).reverse(), (a, b) < (b, 2))
    }
    operators_of_users(a: Complex = NUMBERS, b: Complex = NUMBERS) -> (Complex, Complex, bool, bool) => {
        let mut sum = Complex::from(1.0);
        sum += a * b + -a;
        (sum, 2.0 * square(a) + square(3.0f32).into(), a == b, a <= b)
    }
    an_equality_of_the_users(a: u32 = SMALL, b: u32 = SMALL) -> [bool; 2] => {
        [Hour(a) == Hour(b), Hour(a) != [b].map(Hour)[0]]
    }
    structs_hold_slices_and_references_are_returned(a: u32 = SMALL, b: u32 = SMALL) -> ([u32; 6], u32) => {
        let mut cells = [a, 1, 2, 3, 4, b];
        *larger_half(&mut cells) += 10;
        let mut rows = Rows { cells: &mut cells, width: 3 };
        rows[(1, a as usize % 3)] += rows[(0, b as usize % 3)];
        let sum = rows.row(a as usize % 2).iter().sum();
        (cells, sum)
    }
}
