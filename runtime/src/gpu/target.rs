//! What each driver is known to get right. The tests in `tests/suite/optimiser/drivers.rs` check
//! every claim, on whichever driver they run on.

use wgpu::{AdapterInfo, Backend, Features, Limits};
use wgweave_dsl::__private::Target;

pub(super) fn of(adapter: &AdapterInfo, features: Features, limits: &Limits) -> Target {
    // NVIDIA's own driver. Mesa's for the same hardware is called NVK.
    let is_nvidia = adapter.backend == Backend::Vulkan && adapter.driver == "NVIDIA";
    Target {
        adds_floats: features.contains(Features::SHADER_FLOAT32_ATOMIC),
        max_buffers: limits.max_storage_buffers_per_shader_stage,
        min_and_max_skip_nan: is_nvidia,
        drops_stray_writes: is_nvidia && std::env::var("K_NOGUARD").is_ok(),
    }
}
