//! Writes a random kernel for each seed into `OUT_DIR`, and `cases.rs`, which lists them.
//!
//! `WGWEAVE_FUZZ_SEED` is the first seed (0), and `WGWEAVE_FUZZ_KERNELS` is the count (200).

mod generator;

use std::path::PathBuf;
use std::{env, fs, io};

fn setting(name: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={name}");
    let Some(text) = env::var_os(name) else { return default };
    let number = text.to_str().and_then(|text| text.parse().ok());
    number.unwrap_or_else(|| panic!("{name} must be a whole number, and is {text:?}"))
}

fn main() -> io::Result<()> {
    let (first, count) = (setting("WGWEAVE_FUZZ_SEED", 0), setting("WGWEAVE_FUZZ_KERNELS", 200));
    assert!(count > 0, "WGWEAVE_FUZZ_KERNELS must be at least 1");
    let end = first.checked_add(count).expect("the seeds must fit in 64 bits");

    // WebGPU has no 64-bit numbers.
    let is_wide = env::var_os("CARGO_CFG_TARGET_FAMILY").is_none_or(|family| family != "wasm");

    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("kernels");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir(&folder)?;

    // With a file for each kernel, the line that an error names is a line of the printed source.
    let (mut modules, mut cases) = (String::new(), String::new());
    for seed in first..end {
        let (module, file) = (format!("seed_{seed}"), format!("seed_{seed}.rs"));
        fs::write(folder.join(&file), generator::program(seed, is_wide))?;
        modules += &format!("mod {module} {{ include!({file:?}); }}\n");
        cases += &format!(
            "Case {{ seed: {seed}, source: include_str!({file:?}), \
             kernel: {module}::subject::kernel, on_host: {module}::subject }},\n"
        );
    }
    let (width, long) = (generator::WIDTH, if is_wide { "u64" } else { "u32" });
    let list = format!(
        "pub type Long = {long};\npub const WIDTH: usize = {width};\npub static CASES: &[Case] = &[\n{cases}];"
    );
    fs::write(folder.join("cases.rs"), modules + &list)
}
