//! What each driver is known to get right. The tests in `tests/suite/optimiser/drivers.rs` check
//! every claim, on whichever driver they run on.

use wgpu::{AdapterInfo, Backend, Features, Limits};
use wgweave_dsl::__private::Driver;

/// This and later drivers have Vulkan's `robustBufferAccess2`, which wgpu always turns on.
const OLDEST_NVIDIA: u32 = 470;
/// NVIDIA's number as a PCI vendor. Every driver of its hardware reports it, of any version and API.
const NVIDIA: u32 = 0x10de;

pub(crate) fn of(adapter: &AdapterInfo, features: Features, limits: &Limits) -> Driver {
    let version = adapter.driver_info.split('.').next().and_then(|major| major.parse::<u32>().ok());
    // NVIDIA's own driver. Mesa's for the same hardware is called NVK.
    let is_nvidia = adapter.backend == Backend::Vulkan
        && adapter.driver == "NVIDIA"
        && version.is_some_and(|major| major >= OLDEST_NVIDIA);
    Driver {
        adds_floats: features.contains(Features::SHADER_FLOAT32_ATOMIC),
        // A launch turns them into a uniform itself, where it must.
        lacks_immediates: false,
        has_int64: features.contains(Features::SHADER_INT64),
        max_buffers: limits.max_storage_buffers_per_shader_stage,
        has_robust_buffers: is_nvidia,
        min_and_max_skip_nan: is_nvidia,
        keeps_special_floats: is_nvidia || is_lavapipe(adapter),
        // A browser does not tell the vendor's number.
        misses_narrow_overflow: adapter.vendor == NVIDIA
            || adapter.backend == Backend::BrowserWebGpu,
        stores_by_index: is_nvidia,
        proves_uniformity: adapter.backend == Backend::BrowserWebGpu,
        subgroup_size: Some(adapter.subgroup_max_size).filter(|&size| {
            let is_tested = is_nvidia || is_lavapipe(adapter);
            is_tested
                && features.contains(Features::SUBGROUP)
                && size == adapter.subgroup_min_size
                && size <= 32
        }),
    }
}

fn is_lavapipe(adapter: &AdapterInfo) -> bool {
    adapter.driver == "llvmpipe"
}

/// Those that it offers and that work. lavapipe offers cooperative matrices with any size of
/// subgroup: with 4 the device then fails to open, and with 16 its compiler crashes.
pub(crate) fn features(adapter: &wgpu::Adapter) -> Features {
    let (about, mut features) = (adapter.get_info(), adapter.features());
    if is_lavapipe(&about) && about.subgroup_max_size != 8 {
        features.remove(Features::EXPERIMENTAL_COOPERATIVE_MATRIX);
    }
    features
}

/// lavapipe allows the invocations that it runs together 65,535 loop iterations in all. After
/// those, every loop ends with its first.
pub(crate) fn cuts_loops(adapter: &AdapterInfo) -> bool {
    is_lavapipe(adapter)
}

/// On Metal, wgpu signals a command buffer that has failed as it does one that has run. So does a
/// browser whose device is lost.
pub(crate) fn hides_failures(adapter: &AdapterInfo) -> bool {
    matches!(adapter.backend, Backend::Metal | Backend::BrowserWebGpu)
}

/// Metal writes no timestamps for an empty pass, and a browser may run on Metal.
pub(crate) fn times_empty_passes(adapter: &AdapterInfo) -> bool {
    !matches!(adapter.backend, Backend::Metal | Backend::BrowserWebGpu)
}

/// On Metal, wgpu reports 4 to 64 for every GPU. Those with cooperative matrices are Apple's own.
pub(crate) fn subgroup_sizes(adapter: &AdapterInfo, features: Features) -> [u32; 2] {
    match adapter.backend {
        Backend::Metal if features.contains(Features::EXPERIMENTAL_COOPERATIVE_MATRIX) => [32; 2],
        _ => [adapter.subgroup_min_size, adapter.subgroup_max_size],
    }
}

/// SwiftShader pads each buffer, and then refuses one that is near the size which it reports.
pub(crate) fn largest_buffer(adapter: &AdapterInfo, limits: &Limits) -> u64 {
    const SWIFTSHADER: u64 = (1 << 30) - 1024;
    let is_swiftshader = adapter.driver.to_lowercase().contains("swiftshader");
    limits.max_buffer_size.min(if is_swiftshader { SWIFTSHADER } else { u64::MAX })
}
