//! Numbers of 8 and 16 bits, and how tensors pack them.

use wgweave::prelude::*;

use crate::support::{device, read, tensor, zeros};

const EDGES: [i32; 5] = [i32::MAX, 0x7f00_7f7f, -0x7f7f_7f80, -1, 0x0101_0101];

/// Every operation of one small type, at its edges.
macro_rules! small_integers {
    ($($module:ident: $t:ident = $values:expr;)*) => {$(
        mod $module {
            use super::*;

            same_as_rust! {
                arithmetic(a: $t = $values, b: $t = $values) -> ([$t; 12], [Option<$t>; 5], ($t, bool)) => {
                    (
                        [
                            a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(),
                            a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), a.wrapping_pow(3),
                            !a ^ (b & 5), a.min(b), a.wrapping_shl(b as u32), a.wrapping_shr(b as u32),
                        ],
                        [a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b), a.checked_rem(b)],
                        a.overflowing_add(b),
                    )
                }
                // A driver sees more of the range of a number that was cast.
                overflow_of_casts(a: u32 = $values.map(|it: $t| it as u32 ^ 0x5a_0000), b: u32 = $values.map(|it: $t| it as u32)) -> u32 => {
                    let (a, b) = (a as $t, b as $t);
                    a.overflowing_add(b).1 as u32 + 2 * b.overflowing_sub(a).1 as u32
                }
                bits(a: $t = $values, b: $t = $values) -> ([u32; 5], [$t; 5], bool) => {
                    (
                        [a.count_ones(), a.count_zeros(), a.leading_zeros(), a.trailing_zeros(), a.abs_diff(b) as u32],
                        [a.rotate_left(3), a.rotate_right(b as u32), a.reverse_bits(), a.swap_bytes(), a << 3 >> 1],
                        a < b,
                    )
                }
                casts(a: $t = $values, x: f32 = [-40000.0, -129.5, -0.9, 77.7, 300.0, 1e9])
                    -> (u8, i8, u16, i16, u32, i32, f32, $t, Option<u8>, $t) => {
                    let back = $t::from_be_bytes(a.to_le_bytes());
                    (a as u8, a as i8, a as u16, a as i16, a as u32, i32::from(a), a.into(), x as $t, u8::try_from(i32::from(a)).ok(), back)
                }
            }
        }
    )*};
}

small_integers! {
    unsigned_bytes: u8 = [0, 1, 7, 128, 200, 255];
    signed_bytes: i8 = [-128, -100, -1, 0, 7, 127];
    unsigned_shorts: u16 = [0, 1, 255, 256, 32768, 65535];
    signed_shorts: i16 = [-32768, -300, -1, 0, 255, 32767];
}

same_as_rust! {
    bytes_of_words(a: u32 = [0, 0x0102_03ff, u32::MAX], x: f32 = [1.5, -0.0]) -> ([u8; 4], [u8; 4], u32, f32) => {
        (a.to_le_bytes(), x.to_be_bytes(), u32::from_be_bytes(a.to_le_bytes()), f32::from_le_bytes(x.to_le_bytes()))
    }
    narrow_sums_leave_their_range(a: i32 = EDGES, b: i32 = EDGES) -> u32 => {
        let is_outside = |sum: i32, half: i32| u32::from(!(-half..half).contains(&sum));
        is_outside(a as i8 as i32 + b as i8 as i32, 128) + 2 * is_outside((a >> 24) + (b >> 24), 128)
            + 4 * is_outside((a >> 16) + (b >> 16), 32768) + 8 * u32::from(i16::try_from(a as i16 as i32 + b as i16 as i32).is_err())
    }
    sums_of_stored_bytes_leave_their_range(a: i8 = [-128, -1, 127], b: i8 = [-128, 1, 127]) -> bool => {
        a.overflowing_add(b).1
    }
    byte_literals(c: u8 = *b"aZ7 \n~", i: usize = [0, 2]) -> (u8, u8, bool, u8) => {
        let kind = match c {
            b'a'..=b'z' => 1,
            b' ' | b'\n' => 2,
            _ => 3,
        };
        (kind, b"xyz"[i], c.is_ascii_digit(), c.to_ascii_uppercase())
    }
    signed_sizes(a: isize = [-9, 0, 4], b: usize = [0, 11]) -> (isize, usize, isize) => {
        (a * 3 - b as isize, (b as isize + a).clamp(0, 8) as usize, a.rem_euclid(4))
    }
    brain_floats(x: f32 = [0.0, 257.0, 259.0, -300.7, 3e38], y: bf16 = [bf16::ONE, bf16::from_f32(-0.3)])
        -> (bf16, bf16, bf16, f32, bool, u16) => {
        let x = bf16::from_f32(x);
        (x, x + y, x * y, y.to_f32(), x < y, x.to_bits())
    }
}

#[kernel]
fn invert(from: &[u8], to: &mut [u8]) {
    let i = global_id().x as usize;
    if i < to.len() {
        to[i] = !from[i];
    }
}

#[test]
fn neighbours_write_neighbouring_bytes() {
    for len in [1, 3, 4, 5, 1023, 70_001] {
        let bytes: Vec<u8> = (0..len).map(|i| (i * 7) as u8).collect();
        let mut inverted = zeros(len);
        invert::launch(device(), Grid::threads(len), &tensor(&bytes), &mut inverted).unwrap();
        assert_eq!(read(&inverted), bytes.iter().map(|it| !it).collect::<Vec<_>>(), "{len}");
    }
}

#[test]
fn a_grid_that_ends_within_a_word_leaves_the_rest_of_it() {
    #[kernel(workgroup_size = 1)]
    fn mark(to: &mut [u8]) {
        to[global_id().x as usize] = 1;
    }
    let mut bytes = tensor(&[9u8; 8]);
    mark::launch(device(), Grid::threads(5), &mut bytes).unwrap();
    assert_eq!(read(&bytes), [1, 1, 1, 1, 1, 9, 9, 9]);
}

#[test]
fn scattered_shorts_do_not_race() {
    #[kernel]
    fn scatter(places: &[u32], to: &mut [i16]) {
        let i = global_id().x as usize;
        if let Some(&place) = places.get(i) {
            to[place as usize] -= i as i16;
        }
    }
    let places: Vec<u32> = (0..5001).map(|i| i * 7 % 5001).collect();
    let (mut shorts, mut expected) = (tensor(&[3i16; 5001]), [3i16; 5001]);
    scatter::launch(device(), Grid::threads(5001), &tensor(&places), &mut shorts).unwrap();
    (0..).zip(&places).for_each(|(i, &place)| expected[place as usize] -= i);
    assert_eq!(read(&shorts), expected);
}

#[test]
fn elements_of_three_bytes_are_dense() {
    #[kernel]
    fn swap_channels(pixels: &mut [[u8; 3]]) {
        if let Some(pixel) = pixels.get_mut(global_id().x as usize) {
            pixel.swap(0, 2);
        }
    }
    let bytes: Vec<u8> = (0..33).collect();
    let mut pixels = tensor(&bytes).reinterpret::<[u8; 3]>().unwrap();
    swap_channels::launch(device(), Grid::threads(11), &mut pixels).unwrap();
    let expected: Vec<_> = bytes.chunks(3).map(|it| [it[2], it[1], it[0]]).collect();
    assert_eq!(read(&pixels), expected);
}

#[test]
fn a_view_of_bytes_ends_within_a_word() {
    let bytes: Vec<u8> = (0..=255).cycle().take(600).collect();
    for start in [256, 3] {
        let (from, to) = (tensor(&bytes), tensor(&[7u8; 600]));
        let (from, mut part) =
            (from.view(start..start + 5).unwrap(), to.view(start..start + 5).unwrap());
        invert::launch(device(), Grid::threads(5), &from, &mut part).unwrap();
        let mut expected = vec![7; 600];
        (start..start + 5).for_each(|i| expected[i] = !bytes[i]);
        assert_eq!(read(&to), expected);
        part.write_at(1, &[1, 2]).unwrap();
        part.view(3..).unwrap().copy_from(&from.view(..2).unwrap()).unwrap();
        assert_eq!(read(&part), [expected[start], 1, 2, bytes[start], bytes[start + 1]]);
        assert_eq!(read(&to)[start + 5], 7);
    }
}
