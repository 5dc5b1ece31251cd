//! Text and images as bytes.

use wgweave::prelude::*;

use crate::support::{device, read, tensor, zeros};

const TABLE: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

#[kernel]
fn base64(input: &[u8], out: &mut [u8]) {
    let i = global_id().x as usize;
    if 3 * i >= input.len() {
        return;
    }
    let n = (input.len() - 3 * i).min(3);
    let mut b = [0u8; 4];
    b[1..1 + n].copy_from_slice(&input[3 * i..3 * i + n]);
    let w = u32::from_be_bytes(b);
    for k in 0..4 {
        out[4 * i + k] = if k <= n { TABLE[(w >> (18 - 6 * k) & 63) as usize] } else { b'=' };
    }
}

#[kernel]
fn hist16(image: &[u16], bins: &[Atomic<u32>]) {
    let i = global_id().x as usize;
    if i < image.len() {
        bins[usize::from(image[i] >> 8)].fetch_add(1);
    }
}

#[kernel]
fn lines(text: &[u32], n: &[Atomic<u32>]) {
    let i = global_id().x as usize;
    if i < text.len() && (text[i] & 255) == b'\n' as u32 {
        n[0].fetch_add(1);
    }
}

#[test]
fn base64_gives_the_answers_of_rfc_4648() {
    for (text, expected) in [
        ("f", "Zg=="),
        ("fo", "Zm8="),
        ("foo", "Zm9v"),
        ("foobar", "Zm9vYmFy"),
        ("fooba", "Zm9vYmE="),
    ] {
        let mut out = zeros(expected.len());
        base64::launch(device(), Grid::threads(2), &tensor(text.as_bytes()), &mut out).unwrap();
        assert_eq!(read(&out), expected.as_bytes());
    }
}

#[test]
fn shorts_and_lines_are_counted() {
    let image: Vec<u16> = (0..999).map(|i| (i * 7919) as u16).collect();
    let (mut bins, mut expected, mut count) = (zeros(256), [0; 256], zeros(1));
    hist16::launch(device(), Grid::threads(999), &tensor(&image), &mut bins).unwrap();
    image.iter().for_each(|&it| expected[it as usize / 256] += 1);
    lines::launch(device(), Grid::threads(3), &tensor(&[10, 11, 266]), &mut count).unwrap();
    assert_eq!((read(&bins), read(&count)), (expected.to_vec(), vec![2]));
}
