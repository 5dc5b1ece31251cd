//! Tells the crate whether it is optimised, which no built-in `cfg` does.

fn main() {
    let level = std::env::var("OPT_LEVEL").unwrap_or_default();
    println!("cargo::rustc-env=WGWEAVE_CPU_OPT_LEVEL={level}");
    println!("cargo::rerun-if-changed=build.rs");
}
