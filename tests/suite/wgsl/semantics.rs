//! WGSL's own rules, with the values that its specification gives.

use wgweave::prelude::*;

use crate::support::{device, read, zeros};

/// `u`, `i` and `f` give their argument in a way that no compiler can see through.
const OPAQUE: &str = "
@group(0) @binding(1) var<uniform> zero: u32;
fn u(x: u32) -> u32 { return x + zero; }
fn i(x: i32) -> i32 { return x + i32(zero); }
fn f(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) + zero); }
fn v(x: f32, y: f32, z: f32) -> vec3f { return vec3(f(x), f(y), f(z)); }";

/// What `threads` invocations of `body` leave in `out`.
fn run<T: KernelValue>(
    ty: &str,
    declarations: &str,
    body: &str,
    (threads, len): (u32, usize),
) -> Vec<T> {
    let source = format!(
        "enable f16; {OPAQUE} {declarations}
        @group(0) @binding(0) var<storage, read_write> out: array<{ty}>;
        @compute @workgroup_size({threads}) fn main(@builtin(local_invocation_index) id: u32) {{ {body} }}"
    );
    let (kernel, mut out) = (Kernel::from_wgsl(&source).unwrap(), zeros::<T>(len));
    device()
        .execute_named(&kernel, Grid::groups(1), named! { "out" => &mut out, "zero" => 0u32 })
        .unwrap();
    read(&out)
}

fn check<T: KernelValue + std::fmt::Debug>(
    ty: &str,
    cases: &[(&str, T)],
    is_near: fn(T, T) -> bool,
) {
    let body: String = cases
        .iter()
        .enumerate()
        .map(|(at, (code, _))| format!("out[{at}] = {ty}({code});\n"))
        .collect();
    let found = run::<T>(ty, "", &body, (1, cases.len()));
    let wrong: Vec<_> = cases
        .iter()
        .zip(found)
        .filter(|((_, expected), found)| !is_near(*expected, *found))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn integers() {
    let cases = [
        ("i(7) / i(0)", 7),
        ("i(7) % i(0)", 0),
        ("i(-2147483648) / i(-1)", i32::MIN),
        ("i(-7) % i(3)", -1),
        ("u(1) << u(33)", 2),
        ("i(-8) >> u(34)", -2),
        ("abs(i(-2147483648))", i32::MIN),
        ("abs(u(5)) + ~u(0)", 4),
        ("sign(i(-9)) * 10 + sign(i(0))", -10),
        ("clamp(i(9), i(1), i(4))", 4),
        ("f(-2.9)", -2),
        ("f(1e20)", 2_147_483_520),
        ("f(-1e20)", i32::MIN),
        ("u32(f(-3.0))", 0),
        ("u32(f(1e20))", -256),
        ("bool(i(2))", 1),
        ("countOneBits(i(-2))", 31),
        ("countLeadingZeros(u(0)) + countTrailingZeros(u(8))", 35),
        ("firstLeadingBit(i(-1))", -1),
        ("firstLeadingBit(i(-5))", 2),
        ("firstLeadingBit(u(0))", -1),
        ("firstTrailingBit(i(0))", -1),
        ("firstTrailingBit(u(12))", 2),
        ("reverseBits(i(1))", i32::MIN),
        ("extractBits(i(0xf0), u(4), u(4))", -1),
        ("extractBits(u(0xf0), u(4), u(4))", 15),
        ("extractBits(u(0xf0000000), u(28), u(9))", 15),
        ("extractBits(i(-1), u(3), u(0))", 0),
        ("extractBits(i(-5), u(0), u(32))", -5),
        ("insertBits(u(0xffff), u(0x12), u(4), u(4))", 0xff2f),
        ("insertBits(i(5), i(-1), u(40), u(4))", 5),
        ("insertBits(i(5), i(-7), u(0), u(32))", -7),
        ("dot(vec2(i(2), i(3)), vec2(i(-4), i(5)))", 7),
        ("dot4I8Packed(u(0xff02), u(0x0304))", 5),
        ("dot4U8Packed(u(0xff02), u(0x0304))", 773),
        ("pack4x8unorm(vec4(v(1, 0.2, -1), 0))", 0x33ff),
        ("pack4xI8Clamp(vec4(i(-300), i(1), 0, 0))", 0x0180),
        ("unpack4xI8(u(0x80ff)).y", -128),
        ("bitcast<u32>(vec2(f16(f(1)), f16(f(-0.0))) * 2h) & 0x7fffffff", 0x4000),
        ("bitcast<i32>(f(1))", 0x3f80_0000),
        ("(u64(u(3)) << u(33)) >> 32", 6),
        ("frexp(f(-12)).exp", 4),
        ("all(v(1, 2, 3) > v(0, 2, 0))", 0),
        ("any(!(v(1, 2, 3) > v(0, 2, 0)))", 1),
        ("select(vec2(i(1), 2), vec2(i(3), 4), vec2(u(1) == 0, u(1) == 1)).y", 4),
    ];
    check("i32", &cases, |a, b| a == b);
}

#[test]
fn floats() {
    let cases = [
        ("round(f(2.5)) + 10 * round(f(3.5))", 42.0),
        ("fract(f(-1.25))", 0.75),
        ("f(-7.5) % f(2)", -1.5),
        ("sign(f(0)) + 10 * sign(f(-3))", -10.0),
        ("step(f(1), f(1)) + 10 * step(f(2), f(1))", 1.0),
        ("mix(v(1, 2, 3), v(3, 6, 9), f(0.25)).z", 4.5),
        ("smoothstep(f(1), f(5), f(2))", 0.156_25),
        ("saturate(f(7)) + saturate(f(-7))", 1.0),
        ("modf(f(-2.25)).fract + 10 * modf(f(-2.25)).whole", -20.25),
        ("frexp(f(-12)).fract", -0.75),
        ("ldexp(f(3), i(-2))", 0.75),
        ("quantizeToF16(f(2049.5))", 2050.0),
        ("inverseSqrt(f(16)) + pow(f(2), f(3)) + log2(f(8)) + exp2(f(2))", 15.25),
        ("degrees(atan2(f(1), f(-1)))", 135.0),
        ("fma(f(2), f(3), f(4))", 10.0),
        ("length(v(2, 3, 6)) + length(f(-1))", 8.0),
        ("distance(v(1, 1, 1), v(3, 4, 7))", 7.0),
        ("normalize(v(0, 3, 4)).y", 0.6),
        ("dot(cross(v(1, 2, 3), v(4, 5, 7)), vec3(1, 10, 100))", -251.0),
        ("reflect(v(1, -1, 0), v(0, 1, 0)).y", 1.0),
        ("refract(v(0.6, -0.8, 0), v(0, 1, 0), f(0.5)).y", -0.91f32.sqrt()),
        ("refract(v(0.6, -0.8, 0), v(0, 1, 0), f(2)).x", 0.0),
        ("faceForward(v(1, 2, 3), v(1, 0, 0), v(1, 0, 0)).y", -2.0),
        ("(mat2x3(v(1, 2, 3), v(4, 5, 6)) * vec2(10, 100)).z", 630.0),
        ("(vec3(1, 10, 100) * mat2x3(v(1, 2, 3), v(4, 5, 6))).y", 654.0),
        ("(mat2x3(v(1, 2, 3), v(4, 5, 6)) * mat2x2(1, 0, 2, 3))[1].x", 14.0),
        ("transpose(mat2x3(v(1, 2, 3), v(4, 5, 6)))[2].x", 3.0),
        ("(2 * mat2x3(v(1, 2, 3), v(4, 5, 6)) - mat2x3(v(1, 1, 1), v(1, 1, 1)))[u(1)][u(2)]", 11.0),
        ("determinant(mat3x3(v(2, 0, 1), v(1, 3, 2), v(1, 1, 4)))", 18.0),
        (
            "determinant(mat4x4(vec4(v(0, 2, 0), 0), vec4(v(3, 0, 0), 0), vec4(v(0, 0, 1), 1), vec4(v(0, 0, 1), 5)))",
            -24.0,
        ),
        ("unpack2x16float(u(0xc0003c00)).y", -2.0),
        ("bitcast<vec2h>(u(0xc0003c00)).y", -2.0),
        ("vec4(v(1, 2, 3).zx, v(4, 5, 6).yy).wzyx.w", 3.0),
    ];
    check("f32", &cases, |a, b| (a - b).abs() < 1e-3);
}

#[test]
fn loops_switches_and_pointers() {
    let declarations = "
        const PRIMES = array(2u, 3u, 5u, 7u, 11u, 13u, 17u, 19u, 23u, 29u, 31u, 37u, 41u, 43u, 47u, 53u, 59u);
        var<private> calls = 100u;
        fn add(to: ptr<function, u32>, amount: u32) { *to += amount; calls++; }
        fn first_above(limit: u32) -> u32 {
            for (var k = 0; k < 17; k++) { if PRIMES[k] > limit { return PRIMES[k]; } }
            return 0u;
        }";
    let body = "
        var sum = 0u;
        for (var k = 0u; k < id; k++) {
            var fresh: u32;
            fresh += 1u;
            switch k % 6u {
                case 0u, 3u: { continue; }
                case 1u, default: { if k > 6u { break; } add(&sum, 10u * fresh); }
                case 2u: { sum *= 2u; }
            }
            sum += first_above(k);
        }
        var left = id;
        loop {
            let half = left / 2u;
            if half % 2u == 1u { continue; }
            sum += 1000u;
            continuing { left = half; break if left == 0u; }
        }
        if id == 5u && first_above(60u) == 0u { return; }
        out[id] = sum + 10000u * calls;";
    let expected = (0..20u32).map(|id| {
        let (mut sum, mut calls) = (0, 100);
        for k in (0..id).filter(|k| k % 3 != 0) {
            match k % 6 {
                2 => sum *= 2,
                _ if k > 6 => {}
                _ => (sum, calls) = (sum + 10, calls + 1),
            }
            sum += (k + 1..).find(|&n| n > 1 && (2..n).all(|d| n % d != 0)).unwrap();
        }
        let halves = (1..=id.max(1).ilog2() + 1).map(|shift| id >> shift);
        sum += 1000 * halves.filter(|half| half % 2 == 0).count() as u32;
        if id == 5 { 0 } else { sum + 10000 * calls }
    });
    assert_eq!(run::<u32>("u32", declarations, body, (20, 20)), Vec::from_iter(expected));
}

#[test]
fn workgroup_memory_starts_as_zeros_and_atomics_exchange() {
    let declarations = "
        struct Shared { winner: atomic<u32>, wins: atomic<u32>, unwritten: array<vec3u, 2>, rounds: u32 }
        var<workgroup> common_: Shared;";
    let body = "
        loop {
            let tried = atomicCompareExchangeWeak(&common_.winner, 0u, 1u + id);
            if tried.exchanged { atomicAdd(&common_.wins, 1u); }
            if tried.exchanged || tried.old_value != 0u { break; }
        }
        if id == 3u { common_.rounds = 70u; }
        let rounds = workgroupUniformLoad(&common_.rounds);
        out[id] = rounds + atomicLoad(&common_.wins) + common_.unwritten[id % 2u].z;";
    assert_eq!(run::<u32>("u32", declarations, body, (40, 40)), [71; 40]);
}

#[test]
fn subgroups_of_vectors_and_quads() {
    let body = "
        let sums = subgroupAdd(vec2(id, 1u));
        let moved = 100u * quadSwapDiagonal(id) + 10u * quadBroadcast(id, 2u) + subgroupShuffleXor(id, 1u);
        out[id] = 100000u * subgroupBallot(id > 1u).x + 10000u * sums.x + 1000u * sums.y + moved;";
    assert_eq!(run::<u32>("u32", "", body, (4, 4)), [1_264_321, 1_264_220, 1_264_123, 1_264_022]);
}
