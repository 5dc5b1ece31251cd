//! Small programs as people write them, each of which mixes several features.

use std::cmp::Ordering;
use std::ops::{Add, Mul, Sub};

use wgweave::prelude::*;

const SMALL: [u32; 4] = [0, 1, 3, 7];
const ROWS: [[f32; 4]; 3] = [[1.0, -2.0, 0.5, 4.0], [0.0; 4], [3.0, 3.0, -1.0, 0.25]];

#[derive(Clone, Copy, Debug, Default, PartialEq, KernelValue)]
struct Dual<T> {
    value: T,
    slope: T,
}

#[function]
impl<T: Float> Add for Dual<T> {
    type Output = Self;
    fn add(self, o: Self) -> Self::Output {
        Dual { value: self.value + o.value, slope: self.slope + o.slope }
    }
}

#[function]
impl<T: Float> Mul for Dual<T> {
    type Output = Self;
    fn mul(self, o: Self) -> Self {
        Dual { value: self.value * o.value, slope: self.value * o.slope + self.slope * o.value }
    }
}

#[function]
impl<T: Float> Sub<T> for &Dual<T> {
    type Output = Dual<T>;
    fn sub(self, o: T) -> Dual<T> {
        Dual { value: self.value - o, ..*self }
    }
}

#[derive(Clone, Copy, Debug, KernelValue)]
struct Stack<const N: usize> {
    items: [u32; N],
    len: usize,
}

#[function]
impl<const N: usize> Stack<N> {
    fn new() -> Self {
        Self { items: [0; N], len: 0 }
    }

    fn push(&mut self, item: u32) -> Result<(), ()> {
        *self.items.get_mut(self.len).ok_or(())? = item;
        self.len += 1;
        Ok(())
    }

    fn pop(&mut self) -> Option<u32> {
        self.len = self.len.checked_sub(1)?;
        Some(self.items[self.len])
    }

    fn top(&self) -> Option<&u32> {
        self.as_slice().last()
    }

    fn as_slice(&self) -> &[u32] {
        &self.items[..self.len]
    }

    fn each(&self, mut visit: impl FnMut(usize, u32)) {
        self.as_slice().iter().enumerate().for_each(|(i, &item)| visit(i, item));
    }
}

#[function]
fn bisect<F: Fn(f32) -> f32>(f: &F, mut low: f32, mut high: f32) -> Result<f32, u32> {
    for _ in 0..12 {
        let middle = 0.5 * (low + high);
        match f(middle).partial_cmp(&0.0) {
            Some(Ordering::Less) => low = middle,
            Some(Ordering::Greater) => high = middle,
            Some(Ordering::Equal) => return Ok(middle),
            None => return Err(0),
        }
    }
    Err(1)
}

#[function]
fn rk4<const N: usize>(y: [f32; N], h: f32, f: impl Fn(&[f32; N]) -> [f32; N]) -> [f32; N] {
    let step = |k: &[f32; N], by: f32| std::array::from_fn::<f32, N, _>(|i| y[i] + by * k[i]);
    let k1 = f(&y);
    let k2 = f(&step(&k1, h / 2.0));
    let k3 = f(&step(&k2, h / 2.0));
    let k4 = f(&step(&k3, h));
    std::array::from_fn(|i| y[i] + h / 6.0 * (k1[i] + 2.0 * k2[i] + 2.0 * k3[i] + k4[i]))
}

#[function]
fn mean<T: Float>(values: &[T]) -> T {
    values.iter().fold(T::ZERO, |sum, &x| sum + x) / T::from_f32(values.len() as f32)
}

#[function]
fn decode(bytes: &[u8]) -> Option<(u32, usize)> {
    match *bytes {
        [a @ 0..=0x7f, ..] => Some((a.into(), 1)),
        [a, b, ..] if a >> 5 == 0b110 => Some((u32::from(a & 31) << 6 | u32::from(b & 63), 2)),
        _ => None,
    }
}

#[function]
fn halves(values: &[f32]) -> (&[f32], &[f32]) {
    values.split_at(values.len() / 2)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, KernelValue)]
#[repr(u8)]
enum Cell {
    Empty,
    Sand = 4,
    Wall,
}

const OFFSETS: [(i32, i32); 4] = [(-1, 0), (1, 0), (0, -1), (0, 1)];
const CRC: [u32; 16] = {
    let (mut table, mut i) = ([0; 16], 0);
    while i < 16 {
        table[i] = (i as u32).wrapping_mul(0x1db7_1064);
        i += 1;
    }
    table
};

same_as_rust! {
    dual_numbers(c: [f32; 4] = ROWS, x: f32 = [0.5, -2.0]) -> Dual<f32> => {
        let x = Dual { value: x, slope: 1.0 };
        &c.iter().rev().fold(Dual::default(), |sum, &value| sum * x + Dual { value, slope: 0.0 }) - 1.0
    }
    a_stack(a: u32 = SMALL, b: u32 = SMALL) -> (u32, u32, Option<u32>) => {
        let mut stack = Stack::<4>::new();
        let refused = (0..a).filter(|&x| stack.push(x + b).is_err()).count() as u32;
        let top = stack.top().copied();
        let mut total = 0;
        stack.each(|i, item| total += i as u32 * item);
        while let Some(item) = stack.pop() {
            total = total * 3 + item;
        }
        (refused, total, top)
    }
    roots_and_steps(a: u32 = SMALL, h: f32 = [0.5]) -> (Result<f32, u32>, [f32; 2]), within 1e-6 => {
        let f = |x: f32| x * x - a as f32;
        (bisect(&f, 0.0, 4.0), rk4([a as f32, 0.0], h, |&[x, v]| [v, -x]))
    }
    softmax_and_moments(row: [f32; 4] = ROWS, n: usize = [2, 4]) -> ([f32; 4], f32, usize), within 1e-5 => {
        let mut row = row;
        let most = row.iter().cloned().fold(f32::NEG_INFINITY, f32::max);
        let best = (0..n).max_by(|&a, &b| row[a].partial_cmp(&row[b]).unwrap()).unwrap();
        let (low, high) = halves(&row[..n]);
        let gap = mean(low) - mean(high);
        let mut total = 0.0;
        for x in &mut row {
            *x = (*x - most).exp();
            total += *x;
        }
        row.iter_mut().for_each(|x| *x /= total);
        (row, gap, best)
    }
    text(bytes: [u8; 6] = [*b"12 345", *b"a\xc3\xa9b\xff.", *b" 7,8 9"], n: usize = [0, 3, 6]) -> (u32, u32, u32, bool, usize) => {
        let text = &bytes[..n];
        let number = text.iter().skip_while(|c| !c.is_ascii_digit()).take_while(|c| c.is_ascii_digit())
            .fold(0u32, |number, &c| number * 10 + (c - b'0') as u32);
        let (mut rest, mut sum) = (text, 0);
        while let Some((point, len)) = decode(rest) {
            sum += point;
            rest = &rest[len..];
        }
        let crc = text.iter().fold(!0u32, |crc, &c| CRC[((crc ^ c as u32) & 15) as usize] ^ (crc >> 4));
        (number, sum, crc, text.starts_with(b"12 ") || text == b"a\xc3\xa9", text.iter().rposition(|&c| c == b' ').unwrap_or(9))
    }
    words_of_bytes(a: u32 = [0x0102_0304, 77], i: usize = [0, 3]) -> (u32, u16, [u8; 8]) => {
        let mut bytes = [0u8; 8];
        for (part, word) in bytes.chunks_exact_mut(4).zip([a, !a]) {
            part.copy_from_slice(&word.to_be_bytes());
        }
        bytes.rotate_left(i);
        bytes.copy_within(..2, 5);
        (u32::from_le_bytes(bytes[i..i + 4].try_into().unwrap()), u16::from_be_bytes([bytes[0], bytes[i]]), bytes)
    }
    neighbours(x: u32 = SMALL, y: u32 = SMALL) -> (usize, u32, Cell, u8, bool) => {
        let grid = [[Cell::Empty, Cell::Sand, Cell::Wall, Cell::Sand]; 4];
        let at = |x: u32, y: u32| grid.get(y as usize).and_then(|row| row.get(x as usize)).copied();
        let near = || OFFSETS.iter().filter_map(|&(dx, dy)| at(x.checked_add_signed(dx)?, y.checked_add_signed(dy)?));
        let most = near().fold(Cell::Empty, |a, b| if b > a { b } else { a });
        let all = grid.iter().flatten().map(|&cell| cell as u32).sum::<u32>();
        (near().filter(|&cell| cell == Cell::Sand).count(), all, most, most as u8, near().any(|cell| matches!(cell, Cell::Wall)))
    }
    matrices_of_arrays(a: [f32; 4] = ROWS, b: [f32; 4] = ROWS) -> ([[f32; 2]; 2], (f32, f32), bool) => {
        let (a, b) = ([[a[0], a[1]], [a[2], a[3]]], [[b[0], b[1]], [b[2], b[3]]]);
        let mut c = [[0.0; 2]; 2];
        for (i, row) in c.iter_mut().enumerate() {
            for (j, cell) in row.iter_mut().enumerate() {
                *cell = std::iter::zip(a[i], b).map(|(x, row)| x * row[j]).sum::<f32>() + 1.0;
            }
        }
        let bounds = c.iter().flatten().fold((f32::MAX, f32::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        if a[0][0].abs() < a[1][0].abs() {
            c.swap(0, 1);
        }
        (c, bounds, c[0].is_sorted())
    }
    fallible_folds(a: u32 = SMALL, b: u32 = SMALL) -> (Option<u8>, Option<u32>, u32, (u32, u32), Option<u32>) => {
        let product = (1..=a as u8).try_fold(1u8, |product, k| product.checked_mul(k));
        let steps = std::iter::successors(Some(a + 1), |&n| (n != 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 }));
        let mut state = b;
        let drawn = std::iter::from_fn(|| { state += 2; (state < 9).then_some(state) }).sum();
        (product, steps.max(), drawn, (a.clamp(1, 5).pow(2), std::cmp::min((a, 1), (b, 0)).1), (0..a).try_for_each(|x| if x > b { Err(x) } else { Ok(()) }).err())
    }
}
