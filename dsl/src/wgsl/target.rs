//! What a device has, and what its driver is known to get right.

/// The default is a driver of which nothing is known, and which gets every careful form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Target {
    /// It has an instruction for atomic float addition.
    pub adds_floats: bool,
    /// How many storage buffers one kernel can bind.
    pub max_buffers: u32,
    /// The builtins `min` and `max` of `f32` give the other operand for a NaN, as Rust's do.
    pub min_and_max_skip_nan: bool,
    /// A write past the end of a buffer does nothing, whatever the index.
    pub drops_stray_writes: bool,
}
