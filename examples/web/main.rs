//! A page with a live simulation. `cargo run --example web` builds it for wasm, and serves it.
//!
//! `page/` has the canvas and the controls, and calls `simulation` and `pipeline`.

#[cfg(target_family = "wasm")]
#[path = "../particles/galaxies.rs"]
mod galaxies;
#[cfg(target_family = "wasm")]
mod pipeline;
#[cfg(target_family = "wasm")]
#[path = "../particles/renderer.rs"]
mod renderer;
#[cfg(target_family = "wasm")]
mod simulation;

#[cfg(target_family = "wasm")]
fn main() {}

#[cfg(not(target_family = "wasm"))]
fn main() -> std::process::ExitCode {
    let mut serve = std::process::Command::new("python3");
    serve.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/serve")).args(std::env::args_os().skip(1));
    let status = serve.status().inspect_err(|error| {
        eprintln!("error: `python3` builds and serves the page, and did not start: {error}")
    });
    u8::from(!status.is_ok_and(|status| status.success())).into()
}
