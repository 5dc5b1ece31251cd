//! The builder has the whole language. Each kernel here is checked against plain Rust.

use std::fmt::Debug;

use wgweave::builder::Expr;
use wgweave::lang::math::smoothstep;
use wgweave::lang::{CoopA, CoopB, CoopC, R32Float, subgroup_add};
use wgweave::prelude::*;

use crate::language::structs::{Particle, Phase};
use crate::support::{device, message, own_device, read, zeros};

#[track_caller]
fn check<R: KernelValue + PartialEq + Debug>(
    build: impl Fn(&KernelBuilder, Expr<u32>) -> Expr<R>,
    on_host: fn(u32) -> R,
) {
    let b = KernelBuilder::new("built", 1);
    let i = b.global_id().x();
    b.output::<R>("out").store(i.cast::<usize>(), build(&b, i));
    let mut out = zeros::<R>(14);
    device()
        .execute_named(&b.finish().unwrap(), Grid::threads(14), named! { "out" => &mut out })
        .unwrap();
    assert_eq!(read(&out), (0..14).map(on_host).collect::<Vec<_>>());
}

#[test]
fn match_with_ranges_alternatives_and_guards() {
    check(
        |b, x| {
            b.match_on(x)
                .arm(0, || 10)
                .arm([1, 5], || 20)
                .arm_if(2..9, || (x % 2).eq(0), || x)
                .arm(11.., || 30)
                .otherwise(|| 0)
        },
        |x| match x {
            0 => 10,
            1 | 5 => 20,
            2..9 if x % 2 == 0 => x,
            11.. => 30,
            _ => 0u32,
        },
    );
}

#[test]
fn labels_values_and_unrolling() {
    check(
        |b, x| {
            let trail = b.var("trail", 0u32);
            b.unrolled(b.range(0u32, 9).step_by(2).rev(), |i| {
                let outer = b.this_loop();
                b.for_each("j", b.range(0, x).rev().step_by(3).rev(), |j| {
                    b.if_then(j.eq(i), || outer.continue_loop());
                    b.if_then((i * j).eq(40), || outer.break_loop());
                    trail.set(trail.get() * 3 + i + j);
                });
            });
            let halved = b.loop_value(|exit| {
                trail.set(trail.get() / 2);
                b.if_then(trail.get().lt(1000), || exit.break_with(trail.get()));
            });
            b.block_value(|exit| {
                b.if_then(x.eq(3), || exit.break_with(7));
                halved
            })
        },
        |x| {
            let mut trail = 0u32;
            'outer: for i in (0..9u32).step_by(2).rev() {
                for j in (0..x).rev().step_by(3).rev() {
                    if j == i {
                        continue 'outer;
                    }
                    if i * j == 40 {
                        break 'outer;
                    }
                    trail = trail * 3 + i + j;
                }
            }
            let halved = (1..32).map(|shift| trail >> shift).find(|&it| it < 1000).unwrap();
            if x == 3 { 7 } else { halved }
        },
    );
}

#[test]
fn tuples_options_vectors_and_wide_numbers() {
    check(
        |b, x| {
            let (sum, overflowed) = x.overflowing_sub(3).split();
            let v = Expr::<Vec3>::new(b, x.cast::<f32>(), 2.0, 0.5) * 2.0 + Vec3::X;
            let turned = b.constant(Mat3::from_cols(Vec3::Y, Vec3::Z, Vec3::X)) * v;
            let [first, _] = b.join([turned.y(), b.smoothstep(0.0, 1.0, v.z())]).split();
            b.join((
                b.some(sum.cast::<u64>() << 20),
                overflowed,
                turned.cross(v),
                first,
                b.dot4_u8_packed(x, 0x0203),
            ))
        },
        |x| {
            let (sum, overflowed) = x.overflowing_sub(3);
            let v = Vec3::new(x as f32 * 2.0 + 1.0, 4.0, 1.0);
            (Some(u64::from(sum) << 20), overflowed, Vec3::new(v.z, v.x, v.y).cross(v), v.x, x * 3)
        },
    );
}

#[function]
fn double_all(values: &mut [f32]) {
    for value in values {
        *value *= 2.0;
    }
}

#[test]
fn structs_and_the_users_own_functions() {
    check(
        |b, x| {
            let mass = x.cast::<f32>();
            let fields = b
                .structure::<Particle>()
                .with("mass", mass)
                .with("position", Vec3::ONE)
                .with("id", x);
            let particle =
                b.var("particle", fields.with("alive", true).with("phase", Phase::Solid).finish());
            let cells = b.array("cells", mass, 4);
            let tail = cells.slice(1, 3);
            expr!(b, |particle, tail| {
                double_all(tail);
                particle.push(Vec3::splat(tail[1]));
            });
            particle.field::<Vec3>("position").z().set(cells.load(3));
            b.join((
                particle.get(),
                expr!(b, |mass| smoothstep(0.0, 16.0, mass) + Particle::at(mass).length()),
            ))
        },
        |x| {
            let mass = x as f32;
            let mut particle =
                Particle { mass, position: Vec3::ONE, id: x, alive: true, phase: Phase::Solid };
            particle.push(Vec3::splat(2.0 * mass));
            particle.position.z = mass;
            (particle, smoothstep(0.0, 16.0, mass) + 2.0 * mass)
        },
    );
}

#[test]
fn textures_subgroups_float_atomics_and_messages() {
    let b = KernelBuilder::new("gather", 4);
    let (image, copy) =
        (b.sampled_texture::<R32Float>("image"), b.storage_texture::<R32Float>("copy"));
    let (total, at) = (b.output::<Atomic<f32>>("total"), b.global_id().truncate());
    let texel = b.bind("texel", image.load(at));
    copy.store(at, b.subgroup_add(texel));
    total.at(0).fetch_add(texel);
    b.if_then(texel.gt(3.0), || {
        b.println(b.join((at.x(), texel)), |(x, texel)| format!("{x}: {texel:.1}"))
    });
    b.assert(texel.lt(9.0), texel, |texel| format!("{texel} is too large"));
    let (kernel, device) = (b.finish().unwrap(), own_device());

    let (mut copy, mut total) =
        (device.blank_texture::<R32Float>([4, 1]).unwrap(), device.zeros::<f32>(1).unwrap());
    let mut run = |last| {
        let image = device.texture::<R32Float>([4, 1], &[1.0, 2.0, 3.0, last]).unwrap();
        let args = named! { "image" => &image, "copy" => &mut copy, "total" => &mut total };
        let printed =
            device.capture_prints(|| device.execute_named(&kernel, Grid::groups(1), args));
        (printed.unwrap().remove(0).text, copy.to_vec(), total.to_vec())
    };
    let (printed, copy, total) = run(4.0);
    assert_eq!(
        (&printed[..], copy.unwrap(), total.unwrap()),
        ("3: 4.0", vec![10.0; 4], vec![10.0])
    );
    assert!(message(run(20.0).1).ends_with("invocation (3, 0, 0)] 20 is too large"));
}

#[test]
fn cooperative_matrices_match_the_macro() {
    #[kernel(workgroup_size = 32)]
    fn square(x: &[f16], out: &mut [f32]) {
        let (a, b) = (CoopA::<f16, 16>::load(x, 0, 16), CoopB::load(x, 0, 16));
        CoopC::mul_add(a, b, CoopC::zero()).store(out, 0, 16);
    }
    let k = KernelBuilder::new("square", 32);
    let (x, out) = (k.input::<f16>("x"), k.output::<f32>("out"));
    let (a, b) =
        (Expr::<CoopA<f16, 16>>::load(&k, x, 0, 16), Expr::<CoopB<f16, 16>>::load(&k, x, 0, 16));
    let (a, b) = (k.bind("a", a), k.bind("b", b));
    Expr::<CoopC<f32, 16>>::mul_add(&k, a, b, Expr::<CoopC<f32, 16>>::zero(&k)).store(out, 0, 16);
    assert_eq!(k.finish().unwrap().wgsl(), square::kernel().wgsl());
}

#[test]
fn misuse_of_fields_and_labels() {
    let mistake = |build: fn(&KernelBuilder)| {
        let b = KernelBuilder::new("faulty", 1);
        build(&b);
        b.finish().unwrap_err().kind().to_string()
    };
    assert_eq!(
        mistake(|b| _ = b.param::<Particle>("p").field::<f32>("weight")),
        "`Particle` has no field `weight`; it has `mass`, `position`, `id`, `alive`, `phase`"
    );
    assert_eq!(
        mistake(|b| _ = b.param::<Particle>("p").field::<f32>("id")),
        "this is a `u32`, where a `f32` is needed"
    );
    assert_eq!(
        mistake(|b| _ = b.structure::<Particle>().with("mass", 1.0f32).finish()),
        "give `Particle` its field `position` too"
    );
    let ended = |b: &KernelBuilder| {
        let mut label = None;
        b.for_each("i", b.range(0u32, 2), |_| label = Some(b.this_loop()));
        label.unwrap().break_loop();
    };
    assert_eq!(mistake(ended), "`break` and `continue` belong in the body of a loop");
}

#[test]
fn names_that_wgsl_gives_a_meaning_in_some_places() {
    let names = "read write read_write storage function workgroup immediate r32float A B C at k words \
                 messages attempt seen clamp_sampler fail_5_words Particle Phase_Gas Tuple_u32_f32 off \
                 break_loop global_invocation_id x sign mantissa";
    for (name, as_buffer) in names.split(' ').flat_map(|name| [(name, true), (name, false)]) {
        let b = KernelBuilder::new("named", 32);
        let own = if as_buffer { b.output::<f32>(name) } else { b.array(name, 1.0, 4) };
        let (halves, sums) = (b.input::<f16>("_halves"), b.output::<Atomic<f32>>("_sums"));
        let (image, copy) =
            (b.sampled_texture::<R32Float>("_image"), b.storage_texture::<R32Float>("_copy"));
        let (particle, cells) =
            (b.var("_particle", Particle::at(1.0)), b.workgroup_array::<f32>("_cells", 256));
        expr!(b, |own, halves, sums, image, copy, particle, cells| {
            'outer: for _ in 0..2 {
                for _ in 0..2 {
                    particle.push(Vec3::splat(image.sample(Vec2::ZERO).sin()));
                    if sums[0].fetch_max(own[0]) > own[1] {
                        break 'outer;
                    }
                }
            }
            let pair = (global_id().x, own[2]);
            assert!(particle.phase != Phase::Gas, "{}", pair.1);
            CoopC::<f32, 16>::mul_add(
                CoopA::load(halves, 0, 16),
                CoopB::load(halves, 0, 16),
                CoopC::zero(),
            )
            .store(cells, 0, 16);
            copy.store(UVec2::ZERO, subgroup_add(own[3]));
        });
        if let Err(error) = b.finish() {
            panic!("with the name `{name}`: {error}");
        }
    }
}
