//! A page or a worker of a browser, which has one thread and must not block it.

use std::pin::pin;
use std::sync::OnceLock;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

pub(crate) use wasm_bindgen_futures::spawn_local as spawn_task;
use web_sys::js_sys::Reflect;
use web_sys::wasm_bindgen::JsValue;
pub(crate) use web_time::Instant;

pub(crate) const HOW_TO_GET_A_GPU: &str = "Use a browser that has WebGPU, on a page from `https` or \
    `localhost`, or else use `Device::cpu()`.";

static PAUSE: OnceLock<fn()> = OnceLock::new();

/// Lets calls block after all, by calling `pause` until the event loop has done their work. That
/// takes JavaScript's promise integration, and is how one test suite serves every platform.
pub fn block_with(pause: fn()) {
    PAUSE.get_or_init(|| pause);
}

pub(crate) fn can_block() -> bool {
    PAUSE.get().is_some()
}

pub(crate) fn yield_now() {
    PAUSE.get().expect("callers first ask whether they can block")();
}

pub(crate) fn sleep(_at_most: Duration) {
    yield_now();
}

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    let (mut future, mut context) = (pin!(future), Context::from_waker(Waker::noop()));
    loop {
        match future.as_mut().poll(&mut context) {
            Poll::Ready(value) => return value,
            Poll::Pending => yield_now(),
        }
    }
}

pub(crate) fn print_line(line: impl std::fmt::Display) {
    web_sys::console::log_1(&line.to_string().into());
}

/// wgpu passes on only the description, which browsers usually leave empty.
pub(crate) fn adapter_info(device: &wgpu::Device) -> wgpu::AdapterInfo {
    let member = |object: &JsValue, name: &str| Reflect::get(object, &name.into()).ok();
    let told = device.as_webgpu().and_then(|device| member(device, "adapterInfo"));
    let [vendor, architecture] = ["vendor", "architecture"].map(|name| {
        told.as_ref().and_then(|told| member(told, name)?.as_string()).unwrap_or_default()
    });
    let mut info = device.adapter_info();
    let known =
        |text: String, unknown: &str| if text.is_empty() { unknown.to_owned() } else { text };
    info.name = known(info.name, &known(vendor, "GPU"));
    info.driver = known(architecture, "unknown architecture");
    info
}
