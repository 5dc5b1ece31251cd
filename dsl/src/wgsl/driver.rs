//! What a device has, and what its driver is known to get right.

/// The default is a driver of which nothing is known, and which gets the careful forms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Driver {
    /// It has an instruction for atomic float addition.
    pub adds_floats: bool,
    /// Parameters cannot travel as immediates.
    pub lacks_immediates: bool,
    /// It has 64-bit integers.
    pub has_int64: bool,
    /// How many storage buffers one kernel can bind.
    pub max_buffers: u32,
    /// It keeps every access to a buffer within the binding, so wgpu adds no check for that.
    pub has_robust_buffers: bool,
    /// The builtins `min` and `max` of `f32` give the other operand for a NaN, as Rust's do,
    /// unless the driver merges them into a saturation. So does the clamp within `u32(x)`.
    pub min_and_max_skip_nan: bool,
    /// Builtins such as `exp` and `log` take and give NaN and infinities as Rust's methods do.
    pub keeps_special_floats: bool,
    /// Once it knows that two `i32`s fit in 8 or 16 bits, it takes their sum to fit as well.
    pub misses_narrow_overflow: bool,
    /// It can store to a part of a vector or a matrix by an index that is no constant. DirectX's FXC cannot.
    pub stores_by_index: bool,
    /// It refuses a barrier unless it can prove that the whole workgroup reaches it, as browsers do.
    pub proves_uniformity: bool,
    /// Every subgroup has this many lanes, which is at most 32.
    pub subgroup_size: Option<u32>,
}

impl Driver {
    /// Its driver's known faults, with none of the trust that makes a kernel faster.
    pub(crate) fn faults(&self) -> Self {
        let Self { misses_narrow_overflow, proves_uniformity, .. } = *self;
        Self { misses_narrow_overflow, proves_uniformity, ..Self::default() }
    }
}
