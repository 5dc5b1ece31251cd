//! A program of an operating system.

pub(crate) use std::thread::{sleep, yield_now};
pub(crate) use std::time::Instant;

pub(crate) use pollster::{block_on, block_on as spawn_task};

pub(crate) const HOW_TO_GET_A_GPU: &str = if cfg!(target_os = "linux") {
    "Install your GPU's Vulkan driver and the Vulkan loader. With no GPU, use `Device::cpu()`, or install lavapipe: \
     `apt install mesa-vulkan-drivers libvulkan1` on Debian or Ubuntu, \
     `dnf install mesa-vulkan-drivers vulkan-loader` on Fedora, \
     `pacman -S vulkan-swrast` on Arch."
} else {
    "Install or update your GPU's driver, with Vulkan, Metal or DirectX 12."
};

pub(crate) fn can_block() -> bool {
    true
}

pub(crate) fn print_line(line: impl std::fmt::Display) {
    println!("{line}");
}

pub(crate) fn adapter_info(device: &wgpu::Device) -> wgpu::AdapterInfo {
    device.adapter_info()
}
