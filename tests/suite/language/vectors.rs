//! Vectors and matrices, against glam as well as against the host, and WGSL's further builtins.

use wgweave::lang::math::*;
use wgweave::lang::{BVec3, DVec3, HVec2};
use wgweave::prelude::*;

use crate::support::{device, message, read, tensor, zeros};

const POINTS: [Vec3; 4] =
    [Vec3::X, Vec3::new(0.5, -2.5, 3.0), Vec3::new(-4.0, 8.0, 0.25), Vec3::splat(-1.5)];
const WHOLE: [IVec3; 3] = [IVec3::new(7, -7, 1), IVec3::new(i32::MAX, -2, 3), IVec3::splat(33)];
const WORDS: [u32; 6] = [0, 1, 0x7f80_01ff, 0x8081_3c00, 0x1234_5678, 0xc0fe_7bff];
const MATRIX: Mat4 = Mat4::from_cols(
    Vec4::new(2.0, 1.0, 0.0, -1.0),
    Vec4::new(0.5, 3.0, 1.0, 0.0),
    Vec4::new(-1.0, 0.0, 4.0, 2.0),
    Vec4::new(1.0, -2.0, 0.5, 5.0),
);

same_as_rust! {
    float_operators(a: Vec3 = POINTS, b: Vec3 = POINTS) -> ([Vec3; 5], [bool; 2]), within 1e-6 => {
        let mut c = a * b - 2.0 * a + 1.0;
        c /= b + 0.125;
        c.y += c[(a.x > 0.0) as usize];
        c *= 2.0;
        ([c, -a % 0.75, a.min(b).round(), Vec3::select(a.cmplt(b), a, b.abs()), a.signum().mul_add(b, a.floor())], [a == b, a != b])
    }
    integer_operators(a: IVec3 = WHOLE, b: IVec3 = WHOLE) -> ([IVec3; 4], UVec2, i32) => {
        let mut c = (a * b + 3) / b % 5;
        c ^= !a & 0xff;
        let constant = IVec3::splat(i32::MAX) + IVec3::ONE;
        ([c, a << 33 | b >> 2, a.clamp(-IVec3::ONE, b.abs()), constant], a.truncate().cast::<u32>(), a.dot(b))
    }
    masks(a: Vec3 = POINTS, b: Vec3 = POINTS) -> (BVec3, [bool; 3]) => {
        let mut mask = a.cmpge(b) ^ !a.cmpne(b) & BVec3::new(true, false, true);
        mask.y |= a.x > 0.0;
        (mask, [mask.any(), mask.all(), mask.z])
    }
    other_scalars(a: Vec3 = POINTS, b: Vec3 = POINTS) -> (DVec3, HVec2, IVec4), within 1e-3 => {
        let (wide, half) = (a.cast::<f64>(), b.truncate().cast::<f16>());
        (wide.cross(b.cast::<f64>()).exp2() * wide.length(), (half * half).floor() + f16::ONE, (a * 1e9).extend(f32::NAN).cast::<i32>())
    }
    dot_products_of_bytes(a: u32 = WORDS, b: u32 = WORDS) -> (u32, i32) => { (dot4_u8_packed(a, b), dot4_i8_packed(a, b)) }
    bit_fields(x: u32 = WORDS, n: u32 = [0, 4, 31, 32, 40]) -> [u32; 5] => {
        [extract_bits(x, n, 8), extract_bits(x, 30, 9), insert_bits(x, !x, 3, n), first_leading_bit(x), first_trailing_bit(x)]
    }
    exponents(x: f32 = [0.0, 0.75, -6.0, 1e30, f32::INFINITY], n: i32 = [0, 3, -20, 200]) -> (f32, (f32, i32)) => { (ldexp(x, n), frexp(x)) }
}

same_as_rust! {
    packed_integers(x: u32 = WORDS) -> (UVec4, IVec4, [u32; 4]) => {
        let (unsigned, signed) = (unpack4x_u8(x), unpack4x_i8(x));
        (unsigned, signed, [pack4x_u8(unsigned * 3), pack4x_i8(signed * 3), pack4x_u8_clamp(unsigned * 3), pack4x_i8_clamp(signed * 3)])
    }
    packed_floats(x: u32 = WORDS) -> ([Vec4; 2], [Vec2; 3]), within 1e-6 => {
        ([unpack4x8_unorm(x), unpack4x8_snorm(x)], [unpack2x16_unorm(x), unpack2x16_snorm(x), unpack2x16_float(x)])
    }
    floats_are_packed_to_the_nearest(x: f32 = [0.0, 0.3, -0.71, 1.0, 2.0]) -> [u32; 5] => {
        let (four, two) = (Vec4::new(x, 0.2, -x, 1.0), Vec2::new(x * 0.9, -x * 0.9));
        [pack4x8_unorm(four * 0.9), pack4x8_snorm(four * 0.9), pack2x16_unorm(two * 0.9), pack2x16_snorm(two), pack2x16_float(Vec2::new(x.round(), 0.5))]
    }
    shaping_and_fast_forms(x: f32 = [0.25, 1.0, 1.5, 3.0]) -> [f32; 11], within 1e-3 => {
        [
            saturate(x), mix(2.0, 4.0, x), step(1.0, x), smoothstep(0.0, 2.0, x), inverse_sqrt(x), quantize_to_f16(x),
            fast_sin(x), fast_cos(x), fast_tanh(x), fast_pow(x, 1.5), fast_min(x, 1.0) + fast_max(x, 2.0),
        ]
    }
}

#[track_caller]
fn assert_near<const N: usize>(found: [f32; N], expected: [f32; N]) {
    let is_near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-5 * b.abs().max(1.0));
    assert!(is_near, "{found:?}, and glam gives {expected:?}");
}

#[test]
fn geometry_agrees_with_glam() {
    #[kernel(workgroup_size = 1)]
    fn geometry(a: Vec3, b: Vec3, out: &mut [Vec3]) {
        let (along, normal) = (a.normalize(), b.normalize_or_zero());
        out[0] = a.cross(b) + Vec3::ZERO.normalize_or_zero();
        out[1] = Vec3::new(a.dot(b), a.length(), a.distance(b));
        out[2] = along.reflect(normal) + along.refract(normal, 0.7);
        out[3] = a.lerp(b, 0.25) + a.abs().powf(1.5);
        out[4] = Vec3::new(
            a.min_element() + a.max_element(),
            a.element_product(),
            a.distance_squared(b),
        );
    }
    let (a, b, mut out) =
        (glam::Vec3::from(POINTS[1]), glam::Vec3::from(POINTS[2]), zeros::<Vec3>(5));
    geometry::launch(device(), Grid::groups(1), a.into(), b.into(), &mut out).unwrap();
    let (along, normal) = (a.normalize(), b.normalize());
    let expected = [
        a.cross(b),
        glam::vec3(a.dot(b), a.length(), a.distance(b)),
        along.reflect(normal) + along.refract(normal, 0.7),
        a.lerp(b, 0.25) + a.abs().powf(1.5),
        glam::vec3(a.min_element() + a.max_element(), a.element_product(), a.distance_squared(b)),
    ];
    read(&out)
        .into_iter()
        .zip(expected)
        .for_each(|(found, expected)| assert_near(found.into(), expected.into()));
}

#[test]
fn matrices_agree_with_glam() {
    #[kernel(workgroup_size = 1)]
    fn algebra(four: Mat4, three: Mat3, two: Mat2, out: &mut [(Mat4, Mat3, Mat2, Vec4)]) {
        let mut product = four.inverse() * MATRIX.transpose() - 2.0 * Mat4::IDENTITY;
        product.y_axis.z += 1.0;
        product *= 0.5;
        let sizes = Vec4::new(four.determinant(), three.determinant(), two.determinant(), 1.0);
        out[0] = (
            product,
            -three.inverse(),
            two.inverse() + Mat2::from_diagonal(two.row(1)),
            four * sizes + four.col(2),
        );
    }
    let four = glam::Mat4::from(MATRIX);
    let (three, two) =
        (glam::Mat3::from_mat4(four), glam::mat2(glam::vec2(1.0, 2.0), glam::vec2(-3.0, 4.0)));
    let mut out = zeros(1);
    algebra::launch(device(), Grid::groups(1), four.into(), three.into(), two.into(), &mut out)
        .unwrap();

    let (found, mut product) =
        (read(&out)[0], four.inverse() * four.transpose() - 2.0 * glam::Mat4::IDENTITY);
    product.y_axis.z += 1.0;
    let sizes = glam::vec4(four.determinant(), three.determinant(), two.determinant(), 1.0);
    assert_near(glam::Mat4::from(found.0).to_cols_array(), (product * 0.5).to_cols_array());
    assert_near(glam::Mat3::from(found.1).to_cols_array(), (-three.inverse()).to_cols_array());
    assert_near(
        glam::Mat2::from(found.2).to_cols_array(),
        (two.inverse() + glam::Mat2::from_diagonal(two.row(1))).to_cols_array(),
    );
    assert_near(found.3.into(), (four * sizes + four.col(2)).into());
}

#[kernel(workgroup_size = 2)]
pub fn regroup<T: Numeric>(fours: &[Vector4<T>], threes: &mut [Vector3<T>]) {
    let i = global_id().x as usize;
    if i < threes.len() {
        threes[i] = fours[i].truncate() * fours[i].w;
    }
}

#[test]
fn a_tensor_of_scalars_is_a_buffer_of_vectors() {
    fn check<T: Numeric>() {
        let numbers = |all: &[u8]| all.iter().map(|&n| T::from_f32(n.into())).collect::<Vec<_>>();
        // It takes a block that held other data, to show that nothing of that is left.
        drop(tensor(&numbers(&[9; 12])));
        device().synchronize().unwrap();
        let (fours, mut threes) =
            (tensor(&numbers(&[1, 2, 3, 2, 4, 5, 6, 10, 7, 8, 9, 1])), zeros::<T>(9));
        regroup::<T>::launch(device(), Grid::threads(3), &fours, &mut threes).unwrap();
        assert_eq!(read(&threes), numbers(&[2, 4, 6, 40, 50, 60, 7, 8, 9]));
    }
    check::<f32>();
    check::<f16>();
    check::<u64>();
    assert_eq!(
        message(regroup::<u32>::launch(
            device(),
            Grid::threads(1),
            &zeros::<u32>(6),
            &mut zeros::<UVec3>(1)
        )),
        "kernel `regroup`: `fours` has 6 elements, which is not a whole number of `Vector4<u32>`s; pad the tensor"
    );
}
