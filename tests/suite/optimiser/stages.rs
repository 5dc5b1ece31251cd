//! The stages that `docs/architecture.md` shows are what the compiler gives.

use wgweave::__private::ir::passes::{self, Options, Output};
use wgweave::prelude::*;

use super::module_of;

#[function]
fn relu(x: f32) -> f32 {
    x.max(0.0)
}

#[kernel(workgroup_size = 64)]
fn pool(x: &[f32], out: &mut [f32]) {
    let i = global_id().x as usize;
    if i < out.len() {
        for k in 0..2 {
            out[i] += relu(x[2 * i + k]);
        }
    }
}

#[test]
fn the_manual_shows_each_stage_as_it_is() {
    let (kernel, manual) = (pool::kernel(), include_str!("../../../docs/architecture.md"));
    let mut optimised = module_of(&kernel);
    passes::prepare(&mut optimised, &Options::new(Output::Wgsl, true));
    let running = Device::cpu().unwrap().wgsl(&kernel).unwrap();
    let entry_point = |text: &str| text[text.find("@compute").unwrap()..].to_owned();

    let stages = [
        module_of(&kernel).to_string(),
        optimised.to_string(),
        entry_point(kernel.wgsl()),
        entry_point(&running),
    ];
    let missing = Vec::from_iter(stages.into_iter().filter(|text| !manual.contains(text.trim())));
    assert!(missing.is_empty(), "the manual should show:\n\n{}", missing.join("\n\n"));
}
