//! Each kernel is built once.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::{OnceLock, PoisonError, RwLock};

use super::{Identity, Kernel};
use crate::lang::encoding::for_each_scalar;

/// A program that specialises without end makes one function's cache start again at this size, so
/// that devices can free what they compiled. It holds thousands of small kernels.
const MAX_BYTES_PER_FUNCTION: u64 = 256 << 20;

#[derive(Default)]
struct Specialisations {
    kernels: BTreeMap<Vec<u64>, Kernel>,
    bytes: u64,
}

/// The kernel of a function that has only one. This is not generic, to be compiled only here.
pub fn cached_kernel(kept: &OnceLock<Kernel>, build: fn() -> Kernel) -> Kernel {
    kept.get_or_init(build).clone()
}

/// The kernel of this function for `#[comptime]` values with these bits, built once.
pub fn specialised_kernel(function: TypeId, bits: &[u64], build: &dyn Fn() -> Kernel) -> Kernel {
    static BUILT: RwLock<BTreeMap<TypeId, Specialisations>> = RwLock::new(BTreeMap::new());
    let built = BUILT.read().unwrap_or_else(PoisonError::into_inner);
    if let Some(kernel) = built.get(&function).and_then(|known| known.kernels.get(bits)) {
        return kernel.clone();
    }
    drop(built);
    let kernel = build();
    let mut built = BUILT.write().unwrap_or_else(PoisonError::into_inner);
    let known = built.entry(function).or_default();
    if known.bytes >= MAX_BYTES_PER_FUNCTION {
        *known = Specialisations::default();
    }
    known.bytes += Identity::bytes(&kernel);
    known.kernels.entry(bits.to_vec()).or_insert(kernel).clone()
}

/// Adds a `#[comptime]` value to the key of a kernel.
pub fn append_bits(mut bits: Vec<u64>, value: impl crate::lang::KernelValue) -> Vec<u64> {
    for_each_scalar(&value, |scalar| bits.push(scalar));
    bits
}
