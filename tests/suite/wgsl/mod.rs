//! Existing WGSL. Most of these run again on the CPU and on the checked device.

mod layouts;
mod loading;
mod mistakes;
mod semantics;
mod textures;
