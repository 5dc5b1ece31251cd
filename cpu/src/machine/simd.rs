//! Each instruction is compiled once for each set of vector instructions, and chosen at run time.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::rows::Bits;
#[cfg(target_arch = "x86_64")]
use super::x86;
use super::{Machine, Row, Step};

/// The vector instructions of this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simd(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// One instruction, for any [`Isa`].
pub trait Work {
    fn run<I: Isa>(machine: &mut Machine<'_>, step: &Step);
}

/// An instruction that this machine can run.
#[derive(Clone, Copy)]
pub struct Handler(unsafe fn(&mut Machine<'_>, &Step));

impl Handler {
    #[inline(always)]
    pub fn run(self, machine: &mut Machine<'_>, step: &Step) {
        // SAFETY: it comes from a `Simd`, which exists only for features that were detected.
        unsafe { (self.0)(machine, step) }
    }
}

/// Makes a [`Handler`] of a body, in which `I` is the [`Isa`].
macro_rules! handler {
    ($simd:expr, |$machine:ident, $step:ident| $body:expr) => {{
        struct This;
        impl $crate::machine::simd::Work for This {
            #[inline(always)]
            fn run<I: $crate::machine::simd::Isa>(
                $machine: &mut $crate::machine::Machine<'_>,
                $step: &$crate::machine::Step,
            ) {
                $body
            }
        }
        $simd.handler::<This>()
    }};
}
pub(crate) use handler;

impl Simd {
    /// What the target always has.
    pub(crate) const BASELINE: Self = Self(Level::Baseline);

    /// The widest, or narrower ones if `WGWEAVE_SIMD` names them.
    pub fn detect() -> Self {
        static DETECTED: LazyLock<Simd> = LazyLock::new(|| {
            #[cfg_attr(not(target_arch = "x86_64"), expect(unused_mut, clippy::useless_vec))]
            let mut found = vec![Simd::BASELINE];
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("fma")
                && is_x86_feature_detected!("bmi1")
            {
                found.push(Simd(Level::Avx2));
                let has_avx512 = is_x86_feature_detected!("avx512f")
                    && is_x86_feature_detected!("avx512dq")
                    && is_x86_feature_detected!("avx512vl");
                found.extend(has_avx512.then_some(Simd(Level::Avx512)));
            }
            let wanted = std::env::var("WGWEAVE_SIMD").unwrap_or_default();
            let named = found.iter().find(|it| it.name().eq_ignore_ascii_case(wanted.trim()));
            *named.unwrap_or(&found[found.len() - 1])
        });
        *DETECTED
    }

    #[cfg(target_arch = "x86_64")]
    pub(crate) fn is_avx512(self) -> bool {
        self.0 == Level::Avx512
    }

    /// Such as `AVX2`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Baseline if cfg!(target_arch = "x86_64") => "SSE2",
            Level::Baseline if cfg!(target_arch = "aarch64") => "NEON",
            Level::Baseline if cfg!(target_arch = "wasm32") => "wasm SIMD",
            Level::Baseline => "baseline",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "AVX-512",
        }
    }

    /// The lanes of a vector in machine code, unless that cannot run here or `WGWEAVE_CPU_ENGINE` asks
    /// for the interpreter.
    #[cfg(target_arch = "x86_64")]
    pub(crate) fn compiled_lanes(self) -> Option<usize> {
        static COMPILES: LazyLock<bool> = LazyLock::new(|| {
            let engine = std::env::var("WGWEAVE_CPU_ENGINE").unwrap_or_default();
            is_x86_feature_detected!("f16c") && !engine.trim().eq_ignore_ascii_case("interpreter")
        });
        match self.0 {
            Level::Avx2 if *COMPILES => Some(8),
            Level::Avx512 if *COMPILES => Some(16),
            _ => None,
        }
    }

    pub(crate) fn handler<W: Work>(self) -> Handler {
        Handler(match self.0 {
            #[cfg(not(target_arch = "wasm32"))]
            Level::Baseline => W::run::<Portable>,
            #[cfg(target_arch = "wasm32")]
            Level::Baseline => with_simd128::<W>,
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => x86::with_avx2::<W>,
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => x86::with_avx512::<W>,
        })
    }
}

/// Rust's wasm target leaves vectors out by default, though every current browser has them.
#[cfg(target_arch = "wasm32")]
#[target_feature(enable = "simd128")]
fn with_simd128<W: Work>(machine: &mut Machine<'_>, step: &Step) {
    W::run::<Portable>(machine, step);
}

/// What the compiler does not vectorise by itself.
pub trait Isa {
    /// The top bit of each lane.
    #[inline(always)]
    fn signs(row: Row) -> u32 {
        row.0.iter().rev().fold(0, |bits, word| bits << 1 | word >> 31)
    }

    /// Takes each lane from one of two rows.
    #[inline(always)]
    fn blend(bits: u32, set: Row, clear: Row) -> Row {
        // Hidden, or the compiler would test the bits one by one.
        let own = std::hint::black_box(Row::from_fn(|lane| 1 << lane));
        Row::from_fn(|l| if bits & own.0[l] != 0 { set.0[l] } else { clear.0[l] })
    }

    /// Gives at least the lanes in `wanted`.
    #[inline(always)]
    fn load(from: &[AtomicU32; 16], wanted: u32) -> Row {
        Row::from_fn(|lane| if wanted >> lane & 1 == 1 { from[lane].load(Relaxed) } else { 0 })
    }

    #[inline(always)]
    fn store(to: &[AtomicU32; 16], row: Row, lanes: u32) {
        Bits(lanes.into()).for_each(|lane| to[lane % 16].store(row.0[lane % 16], Relaxed));
    }

    /// Any address will do.
    #[inline(always)]
    fn prefetch(_address: *const u32) {}
}

pub struct Portable;

impl Isa for Portable {}
