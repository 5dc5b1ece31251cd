//! What the invocations that the hardware runs in step can compute together.
//!
//! Each function takes in those invocations of the subgroup that reach the same call. On the host,
//! an invocation is a subgroup by itself.

use wgweave_macros::library;

use super::{Integer, Numeric, UVec4, local_index, workgroup_size};

/// How many invocations a subgroup has on this device: a power of two from 4 to 128.
#[library(builtin)]
pub fn subgroup_size() -> u32 {
    1
}

/// This invocation's number in its subgroup. The workgroup must be one-dimensional.
#[library(builtin)]
pub fn subgroup_lane() -> u32 {
    0
}

/// This subgroup's number in its workgroup, which must be one-dimensional.
#[library(builtin)]
pub fn subgroup_id() -> u32 {
    local_index()
}

/// How many subgroups a workgroup has.
#[library(builtin)]
pub fn num_subgroups() -> u32 {
    workgroup_size().element_product()
}

/// Whether `condition` holds in every invocation.
#[library(builtin)]
pub fn subgroup_all(condition: bool) -> bool {
    condition
}

/// Whether `condition` holds in any invocation.
#[library(builtin)]
pub fn subgroup_any(condition: bool) -> bool {
    condition
}

/// A bit for each lane, lowest first, which is set if `condition` holds there.
#[library(builtin)]
pub fn subgroup_ballot(condition: bool) -> UVec4 {
    UVec4::new(condition.into(), 0, 0, 0)
}

/// The sum of `value` over the earlier lanes.
#[library(builtin)]
pub fn subgroup_exclusive_add<T: Numeric>(_value: T) -> T {
    T::ZERO
}

/// The product of `value` over the earlier lanes.
#[library(builtin)]
pub fn subgroup_exclusive_mul<T: Numeric>(_value: T) -> T {
    T::ONE
}

/// With one lane, each of these gives its own value.
macro_rules! of_one_lane {
    ($($(#[$doc:meta])* $name:ident<$bound:ident>($($lane:ident)?);)*) => {$(
        $(#[$doc])*
        #[library(builtin)]
        #[allow(unused_variables)]
        pub fn $name<T: $bound>(value: T $(, $lane: u32)?) -> T {
            value
        }
    )*};
}

of_one_lane! {
    /// The sum of `value` over the subgroup. Floats are added in any order.
    subgroup_add<Numeric>();
    /// The product of `value` over the subgroup.
    subgroup_mul<Numeric>();
    /// The least `value` in the subgroup. A NaN may or may not be ignored.
    subgroup_min<Numeric>();
    /// The greatest `value` in the subgroup. A NaN may or may not be ignored.
    subgroup_max<Numeric>();
    /// The bits that are set in every `value`.
    subgroup_and<Integer>();
    /// The bits that are set in any `value`.
    subgroup_or<Integer>();
    /// The bits that are set in an odd number of them.
    subgroup_xor<Integer>();
    /// The sum of `value` over this lane and the earlier ones.
    subgroup_inclusive_add<Numeric>();
    /// The product of `value` over this lane and the earlier ones.
    subgroup_inclusive_mul<Numeric>();
    /// The `value` of the first lane that takes part.
    subgroup_broadcast_first<Numeric>();
    /// The `value` of the given lane, or any value if that lane takes no part.
    subgroup_shuffle<Numeric>(lane);
    /// The `value` of the lane that is `distance` before this one. Every lane gives one distance.
    subgroup_shuffle_up<Numeric>(distance);
    /// The `value` of the lane that is `distance` after this one. Every lane gives one distance.
    subgroup_shuffle_down<Numeric>(distance);
    /// The `value` of the lane whose number is this one's `^ mask`. Every lane gives one mask.
    subgroup_shuffle_xor<Numeric>(mask);
}
