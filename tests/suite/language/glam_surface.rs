//! Vectors, matrices and quaternions give what glam's do, on the host and in kernels.

use wgweave::prelude::*;

use crate::support::{device, read, tensor, zeros};

const INPUTS: [[f32; 4]; 4] =
    [[0.3, -1.2, 2.0, 0.7], [-2.5, 0.4, 0.1, -1.1], [1.0, 1.5, -0.6, 2.9], [0.2, 0.1, -0.9, 0.0]];

/// One text, compiled with our types and with glam's. It gives an array of arrays of floats.
macro_rules! same_as_glam {
    ($($name:ident($a:ident, $b:ident, $t:ident) -> $result:ty $body:block)*) => {$(
        #[test]
        #[allow(unused_imports, unused_variables, clippy::type_complexity)]
        fn $name() {
            #[function]
            fn ours($a: Vec3, $b: Vec3, $t: f32) -> $result $body

            fn glams(p: [f32; 4], q: [f32; 4]) -> $result {
                use glam::{EulerRot, IVec3, Mat2, Mat3, Mat4, Quat, Vec2, Vec2Swizzles, Vec3, Vec3Swizzles, Vec4, Vec4Swizzles};
                let ($a, $b, $t) = (Vec3::from_slice(&p), Vec3::from_slice(&q).zxy(), p[3]);
                $body
            }

            #[function]
            fn subject(p: [f32; 4], q: [f32; 4]) -> $result {
                ours(Vec3::from_slice(&p), Vec3::from_slice(&q).zxy(), p[3])
            }

            #[kernel]
            fn apply(xs: &[[f32; 4]], ys: &[[f32; 4]], results: &mut [$result]) {
                let i = global_id().x as usize;
                if i < results.len() {
                    results[i] = subject(xs[i], ys[i]);
                }
            }

            for (p, q) in INPUTS.into_iter().flat_map(|p| INPUTS.map(|q| (p, q))) {
                let [found, expected] = [subject(p, q), glams(p, q)].map(|it| format!("{it:?}"));
                assert!(super::agrees(&found, &expected, 1e-4.into()), "{found}\n{expected}");
            }
            super::compare(&apply::kernel(), &INPUTS, &INPUTS, glams, 1e-3.into());
        }
    )*};
}

use wgweave::lang::EulerRot;

same_as_glam! {
    components(a, b, t) -> [[f32; 3]; 12] {
        [
            a.zyx(), a.xy().yxy(), a.extend(t).wwy(), a.with_y(t), (a * 3.0).as_ivec3().as_vec3(),
            Vec3::X * t + Vec3::NEG_Y + Vec3::AXES[2], (IVec3::NEG_ONE - 2).as_vec3(), a.abs().powf(1.5),
            a.fract_gl() + b.recip(), a.map(|x| x * t), a.rem_euclid(b), Vec3::select(a.cmplt(b), a, b.exp()),
        ]
        .map(|it| it.to_array())
    }
    geometry(a, b, t) -> ([[f32; 3]; 10], [f32; 6]) {
        let unit = b.normalize();
        let vectors = [
            a.project_onto(b), a.reject_from(b), a.move_towards(b, t.abs()), a.clamp_length(1.0, 2.0),
            a.rotate_axis(unit, t), a.rotate_y(t), unit.any_orthonormal_vector(), a.midpoint(b),
            (a * t).try_normalize().unwrap_or(Vec3::Z), a.xy().rotate(Vec2::from_angle(t)).perp().extend(0.0),
        ];
        let (p, q) = (a.xy(), b.xy());
        (vectors.map(|it| it.to_array()), [a.angle_between(b), a.distance_squared(b), p.angle_to(q), p.perp_dot(q), a.max_position() as f32, a.element_product()])
    }
    quaternions(a, b, t) -> ([[f32; 4]; 8], [[f32; 3]; 2], f32) {
        let (p, q) = (Quat::from_axis_angle(a.normalize(), t), Quat::from_scaled_axis(b));
        let all = [
            p * q, q.inverse(), p.slerp(q, 0.3), p.lerp(q, 0.3), Quat::from_rotation_arc(a.normalize(), b.normalize()),
            Quat::from_euler(EulerRot::YXZ, a.x, a.y, a.z), Quat::from_euler(EulerRot::ZYX, a.x, a.y, t) * Quat::from_rotation_x(t),
            Quat::from_mat3(&Mat3::from_quat(q)),
        ];
        (all.map(|it| it.to_array()), [(q * a).to_array(), q.to_scaled_axis().to_array()], p.angle_between(q))
    }
    transforms(a, b, t) -> ([[f32; 9]; 4], [[f32; 16]; 2], [[f32; 3]; 3], [f32; 4]) {
        let placed = Mat4::from_scale_rotation_translation(a, Quat::from_rotation_y(t), b);
        let turned = Mat4::from_translation(a) * Mat4::from_axis_angle(b.normalize(), t) * Mat4::from_scale(b);
        let small = [
            Mat3::from_rotation_x(t) * Mat3::from_rotation_z(a.x), Mat3::from_mat4(turned),
            Mat3::from_scale_angle_translation(a.xy(), t, b.xy()), Mat3::from_euler(EulerRot::XYZ, a.x, b.y, t),
        ];
        let points = [placed.transform_point3(b), placed.transform_vector3(b), placed.row(1).xyz()];
        (small.map(|it| it.to_cols_array()), [placed.to_cols_array(), turned.to_cols_array()], points.map(|it| it.to_array()), Mat2::from_scale_angle(a.xy(), t).to_cols_array())
    }
}

#[test]
fn tensors_of_glams_types_are_given_to_kernels() {
    #[kernel]
    fn turn(by: Quat, points: &[Vec3], out: &mut [Vec3]) {
        let i = global_id().x as usize;
        if i < out.len() {
            out[i] = by * points[i];
        }
    }
    let (by, points) = (glam::Quat::from_rotation_z(1.0), [glam::Vec3::X, glam::Vec3::ONE]);
    let mut out = zeros::<glam::Vec3>(2);
    turn::launch(device(), Grid::threads(2), by.into(), &tensor(&points), &mut out).unwrap();
    assert!(
        read(&out).iter().zip(points).all(|(found, point)| found.abs_diff_eq(by * point, 1e-6))
    );

    let floats: &[f32] = bytemuck::cast_slice(&[Vec2::X, Vec2::NEG_ONE]);
    assert_eq!(read(&tensor(floats).reinterpret::<Vec2>().unwrap()), [Vec2::X, Vec2::NEG_ONE]);
}
