//! What the CPU and the checked device say of existing WGSL.

use wgweave::Error;
use wgweave::check::Finding;
use wgweave::prelude::*;

use crate::support::message;

/// The body starts at line 5.
fn on(device: wgweave::Result<Device>, body: &str) -> wgweave::Result<()> {
    let source = format!(
        "struct List {{ total: u32, items: array<u32> }}
        @group(0) @binding(0) var<storage, read_write> list: List;
        var<workgroup> tile: array<u32, 8>;
        @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {{\n{body}\n}}"
    );
    let device = device?;
    device.execute_named(
        &Kernel::from_wgsl(&source)?,
        Grid::groups(1),
        named! { "list" => &mut device.zeros::<u32>(9)? },
    )
}

fn finding(body: &str) -> String {
    message(on(Device::checked_with_step_budget(1000), body))
}

#[test]
fn a_race_is_reported_at_both_its_lines() {
    let racy = "tile[i] = i;\nlist.items[i] =\n tile[7 - i];";
    let Err(Error::Checked { finding: found, .. }) = on(Device::checked(), racy) else {
        panic!("no finding")
    };
    let Finding::Race { first, second, .. } = *found else { panic!("{found}") };
    assert_eq!([first.wgsl_line, second.wgsl_line], [Some(5), Some(7)]);
    assert_eq!(first.location.file(), file!());
    assert!(
        found
            .to_string()
            .ends_with("at line 7 of the WGSL\n  help: put a `workgroupBarrier()` between the two"),
        "{found}"
    );
    on(Device::checked(), &racy.replacen('\n', "workgroupBarrier();", 1)).unwrap();
}

#[test]
fn each_mistake_has_its_line_and_its_name() {
    for (body, what, line) in [
        ("list.total += i;", "a data race on `list.total`", 5),
        ("\nlist.items[i / 2] = i;", "a data race on `list.items[0]`", 6),
        (
            "\n\nlist.items[i + 1] = 0;",
            "index 8 is out of range for `list.items`, whose length is 8",
            7,
        ),
        (
            "var own: array<u32, 3>;\nlist.items[i] = own[i];",
            "index 3 is out of range for `own`",
            6,
        ),
        ("tile[i32(i) - 1] = 1;", "index 4294967295 is out of range for `tile`", 5),
        ("if i < 4 {\n workgroupBarrier(); }", "not all of a workgroup reaches", 6),
        ("\nwhile list.items[i] == 0 { }", "still running after 1000 iterations", 6),
    ] {
        let report = finding(body);
        assert!(
            report.contains(what) && report.contains(&format!("line {line} of the WGSL")),
            "{report}"
        );
    }
}

#[test]
fn what_cannot_be_imported_is_named_and_runs_on_a_gpu() {
    let source = "@group(0) @binding(0) var counts: texture_storage_2d<r32uint, atomic>;
        @compute @workgroup_size(8) fn count() {
            textureAtomicAdd(counts, vec2(0, 0), 2u);
        }";
    let count = |device: Device| {
        let mut counts = device.blank_texture::<wgweave::lang::R32Uint>([1, 1])?;
        device.execute_named(
            &Kernel::from_wgsl(source)?,
            Grid::groups(1),
            named! { "counts" => &mut counts },
        )?;
        counts.to_vec()
    };
    assert_eq!(
        message(count(Device::cpu().unwrap())),
        "kernel `count` cannot run on the CPU, since it uses atomic operations on a texture, at line 3, \
         column 13 of the WGSL; run it on `Device::gpu()`"
    );
    match count(Device::gpu().unwrap()) {
        refused if cfg!(target_family = "wasm") => {
            assert!(message(refused).contains("no atomic operations"))
        }
        counted => assert_eq!(counted.unwrap(), [16]),
    }
}

#[test]
fn calls_that_multiply_or_nest_without_end_are_refused() {
    for (levels, calls, expected) in
        [(60, 2, "operations, with its calls inlined"), (400, 1, "nest more than 256 deep")]
    {
        let functions = (1..=levels).map(|level| {
            format!("fn f{level}() {{ {} }}", format!("f{}();", level - 1).repeat(calls))
        });
        let source = format!(
            "fn f0() {{}} {} @compute @workgroup_size(1) fn main() {{ f{levels}(); }}",
            String::from_iter(functions)
        );
        let refusal = message(Device::cpu().unwrap().execute_named(
            &Kernel::from_wgsl(&source).unwrap(),
            Grid::groups(1),
            Args::new(),
        ));
        assert!(refusal.contains(expected), "{refusal}");
    }
}
