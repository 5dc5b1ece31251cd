//! Structs and enums: their methods, and their way through tensors and parameters.

use std::fmt::Debug;

use wgweave::lang::{BVec3, DVec3, HVec3, Matrix3};
use wgweave::prelude::*;

use crate::support::{device, message, read, tensor, zeros};

#[derive(Clone, Copy, Debug, Default, PartialEq, KernelValue)]
pub enum Phase {
    #[default]
    Solid,
    Liquid = 5,
    Gas = -2,
}

#[function]
impl Phase {
    fn heated(self) -> Self {
        use Phase::*;
        match self {
            Solid => Liquid,
            Liquid | Self::Gas => Gas,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, KernelValue)]
pub struct Particle {
    pub mass: f32,
    pub position: Vec3,
    pub id: u32,
    pub alive: bool,
    pub phase: Phase,
}

#[function]
impl Particle {
    const HEAVY: f32 = 2.0;

    pub fn at(x: f32) -> Self {
        Self { position: Vec3::new(x, 1.0, -x), alive: true, mass: x, ..Default::default() }
    }

    /// Its name is also that of a method of vectors.
    pub fn length(&self) -> f32 {
        self.position.x + self.mass
    }

    pub fn push(&mut self, by: Vec3) {
        self.position += by * self.mass;
        self.alive &= self.length() < 10.0;
        if self.mass >= Self::HEAVY {
            self.phase = self.phase.heated();
        }
    }

    fn renamed(mut self, id: u32) -> Self {
        self.id = id;
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, KernelValue)]
struct Meters(f32);

#[derive(Clone, Copy, Debug, PartialEq, KernelValue)]
struct Marker;

#[derive(Clone, Copy, Debug, PartialEq, KernelValue)]
struct Span<T, const N: usize> {
    ends: [T; N],
}

#[function]
impl<T: Numeric, const N: usize> Span<T, N> {
    fn width(&self) -> T {
        self.ends[N - 1] - self.ends[0]
    }

    fn scaled<const BY: u32>(self) -> f32 {
        self.width().to_f32() * BY as f32
    }
}

/// Its fields have names that WGSL reserves.
#[derive(Clone, Copy, Debug, PartialEq, KernelValue)]
struct Reserved {
    target: u32,
    r#loop: u32,
    __x: u32,
    größe: u32,
    array: u32,
}

const XS: [f32; 4] = [0.0, 1.0, 2.0, 8.0];

same_as_rust! {
    methods_take_self_in_every_way(x: f32 = XS) -> (Particle, Particle, f32) => {
        let mut moved = Particle::at(x);
        let before = moved;
        moved.push(Vec3::splat(moved.length()));
        let renamed = moved.renamed({ moved.mass = 50.0; 7 });
        Particle::push(&mut moved, Vec3::X);
        (before, renamed, moved.length() + moved.position.truncate().length_squared())
    }
    a_struct_is_the_value_of_an_if(x: f32 = XS) -> Particle => {
        let plain = Particle::at(x);
        if x > 1.0 { Particle { id: 9, alive: false, ..plain } } else { plain }
    }
    fields_are_evaluated_as_written(x: u32 = [1, 2]) -> Reserved => {
        let mut n = x;
        let target = 4;
        Reserved { array: { n += 1; n }, größe: n * 10, target, __x: { n *= 2; n }, r#loop: n }
    }
    struct_patterns(x: f32 = XS) -> f32 => {
        let Particle { position: Vec3 { z, .. }, mass, .. } = Particle::at(x);
        let Meters(length) = Meters(mass + 1.0);
        match Particle::at(z) {
            Particle { mass: 0.0, .. } => length,
            Particle { alive: true, phase: Phase::Solid, mass, .. } if mass < -1.5 => mass,
            _ => Meters(3.0).0,
        }
    }
    generic_structs(x: f32 = XS) -> (f32, i32, Marker) => {
        let span = Span { ends: [x, 0.0, 9.0] };
        (span.scaled::<3>() + Span::scaled::<2>(span), Span { ends: [2, x as i32] }.width(), Marker)
    }
    enums(phase: Phase = [Phase::Solid, Phase::Liquid, Phase::Gas]) -> (Phase, [i32; 2], u64, bool) => {
        (phase.heated(), [phase as i32, 1], phase as u64, phase == Phase::Gas || phase.heated() != Phase::Gas)
    }
}

#[kernel(workgroup_size = 4)]
pub fn push_particles(by: Particle, particles: &mut [Particle]) {
    let i = global_id().x as usize;
    if i < particles.len() && particles[i].alive {
        particles[i].push(by.position);
        particles[i].id += by.id;
    }
}

#[test]
fn a_method_changes_an_element_of_a_buffer() {
    let by = Particle::at(3.0).renamed(4);
    let mut expected = XS.map(Particle::at).to_vec();
    expected.push(Particle::default());
    let mut particles = tensor(&expected);
    push_particles::launch(device(), Grid::threads(5), by, &mut particles).unwrap();
    wgweave::run_on_host(&push_particles::kernel(), Grid::threads(5), || {
        push_particles(by, &mut expected)
    })
    .unwrap();
    assert_eq!(read(&particles), expected);
}

/// Through a parameter, a constant, workgroup memory and two buffers. The lengths show the stride.
#[track_caller]
fn assert_round_trip<T: KernelValue + PartialEq + Debug>(first: T, second: T) {
    #[kernel(workgroup_size = 1)]
    fn shuffle<T: KernelValue>(given: T, #[comptime] constant: T, from: &[T], to: &mut [T]) {
        let mut kept = workgroup_memory::<[T; 2]>();
        if from.is_empty() {
            to[1] = given;
            return;
        }
        kept[1] = from[from.len() - 1];
        (to[0], to[1], to[to.len() - 3]) = (kept[1], given, from[1]);
        to[3] = constant;
        to[to.len() - 1] = from[0];
    }
    let (from, mut to) = (tensor(&[first, second, second]), zeros(5));
    shuffle::<T>::launch(device(), Grid::groups(1), first, first, &from, &mut to).unwrap();
    assert_eq!(read(&to), [second, first, second, first, first]);
    let empty = zeros::<T>(0);
    shuffle::<T>::launch(device(), Grid::groups(1), second, first, &empty, &mut to).unwrap();
    assert_eq!((read(&empty), read(&to)[1]), (vec![], second));
}

#[test]
fn every_layout_round_trips() {
    let half = |x: f32| f16::from_f32(x);
    assert_round_trip(Vec3::new(1.0, 2.0, 3.0), Vec3::new(4.0, 5.0, 6.0));
    assert_round_trip((0.5f32, Vec3::new(1.0, 2.0, 3.0), 7u32), (1.5, Vec3::ONE, u32::MAX));
    assert_round_trip(
        Particle::at(2.0),
        Particle { phase: Phase::Gas, id: 3, ..Particle::default() },
    );
    assert_round_trip([1.0f32, 2.0, 3.0, 4.0, 5.0], [0.0; 5]);
    assert_round_trip(std::array::from_fn::<_, 100, _>(|k| k as u32), [9; 100]);
    assert_round_trip([Vec3::X, Vec3::Z], [Vec3::Y, Vec3::ONE]);
    assert_round_trip(true, false);
    assert_round_trip(usize::MAX, 4_000_000_000);
    assert_round_trip(
        (BVec3::new(true, false, true), [false, true]),
        (BVec3::splat(false), [true; 2]),
    );
    assert_round_trip(HVec3::new(half(1.0), half(2.0), half(-0.5)), HVec3::ONE);
    assert_round_trip((half(1.5),), (half(-2.0),));
    assert_round_trip(
        (half(1.5), u64::MAX - 1, 3u32, DVec3::splat(0.1)),
        (half(0.0), 1 << 40, 4, DVec3::Y),
    );
    assert_round_trip(
        (-5i64, Marker, Mat2::from_cols(Vec2::Y, Vec2::ONE)),
        (i64::MIN, Marker, Mat2::IDENTITY),
    );
    assert_round_trip(Matrix3::from_cols(Vec3::Y, Vec3::ONE, Vec3::splat(7.0)), Mat3::ZERO);
    assert_round_trip(Some(Phase::Liquid), None);
}

#[test]
fn what_a_tensor_cannot_hold_is_an_error() {
    #[derive(Clone, Copy, Debug, KernelValue)]
    enum Level {
        High = 1,
    }
    assert_eq!(
        message(zeros::<(u32, Level)>(2).to_vec()),
        "element 0 of this tensor is no valid `(u32, Level)`, since an enum in it holds none of its \
         variants; a new tensor holds zeros, so give each enum a variant that is 0"
    );
    #[cfg(target_pointer_width = "64")]
    assert!(matches!(
        device().tensor(&[(1u32, 1usize << 32)]),
        Err(wgweave::Error::UsizeTooLarge(0x1_0000_0000))
    ));

    let args = named! { "by" => Meters(1.0), "particles" => 1u32 };
    assert_eq!(
        message(device().execute_named(&push_particles::kernel(), Grid::groups(1), args)),
        "kernel `push_particles`: `by` was given a `Meters`; pass a `Particle`"
    );
}

#[test]
fn an_enum_with_its_own_equality_is_not_compared_by_variant() {
    #[derive(Clone, Copy, KernelValue)]
    enum Loose {
        A,
        B,
    }
    impl PartialEq for Loose {
        fn eq(&self, _: &Self) -> bool {
            true
        }
    }
    #[kernel]
    fn compare(x: Loose, out: &mut [bool]) {
        out[0] = x == Loose::B;
    }
    assert_eq!(
        compare::kernel().error().unwrap().kind().to_string(),
        "kernels have no `==` on a `Loose`; write it as a method, and call that"
    );
}
