//! wgpu's own devices, as an application opens them.

use std::sync::LazyLock;

use crate::block_on;

/// A new device of the default adapter.
pub fn request_device(descriptor: &wgpu::DeviceDescriptor<'_>) -> (wgpu::Device, wgpu::Queue) {
    static ADAPTER: LazyLock<wgpu::Adapter> = LazyLock::new(request_adapter);
    // A browser's adapter opens only one device.
    let adapter = if cfg!(target_family = "wasm") { request_adapter() } else { ADAPTER.clone() };
    block_on(adapter.request_device(descriptor)).unwrap()
}

fn request_adapter() -> wgpu::Adapter {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    block_on(instance.request_adapter(&Default::default())).unwrap()
}
