//! Runs every other test again, on the CPU and on the checked device.

use std::process::{Command, Output};

/// These choose their own devices, or use none.
const NOT_REPEATED: [&str; 9] = [
    "cpu::",
    "graphics::",
    "wgsl::mistakes::",
    "compile_errors::",
    "snapshots::",
    "optimiser::large::",
    "optimiser::options::",
    "optimiser::passes::",
    "optimiser::verifier::",
];

/// These are about wgpu: its batches, staging buffers and driver.
const ABOUT_WGPU: [&str; 8] = [
    "a_device_lost_during_a_read_gives_an_error_or_the_right_values",
    "a_fault_of_the_drivers_own_compiler_names_the_kernel",
    "diagnostics_go_through_tracing",
    "the_pool_is_counted_capped_and_released",
    "no_more_than_the_depth_is_in_flight_and_batches_hold_half_of_it",
    "a_steady_loop_creates_nothing_and_shares_batches",
    "a_wait_can_time_out_and_be_repeated",
    "independent_sequences_share_one_batch",
];

/// These make a mistake on purpose, which the checked device must report.
const MISTAKES: [(&str, &str); 10] = [
    ("a_stray_index_reaches_nothing_outside_its_tensor_or_array", "is out of range for `view`"),
    ("a_write_that_is_dropped_still_evaluates_its_value", "index 1 is out of range for `cells`"),
    ("a_write_past_a_slice_changes_nothing", "index 2 is out of range for `cells`"),
    ("cooperative_matrices_multiply_or_name_what_the_device_lacks", "matrix does not fit `c`"),
    (
        "a_barrier_that_some_invocations_skip_harms_no_other_tensor",
        "not all of a workgroup reaches",
    ),
    ("a_recycled_buffer_reads_as_zeros_even_out_of_range", "index 0 is out of range for `from`"),
    ("a_write_out_of_range_changes_no_element", "index 3 is out of range for `values`"),
    ("a_store_outside_the_texture_does_nothing", "index 2 is out of range for `image`"),
    ("a_kernel_sees_any_view_as_a_slice_of_its_own", "index 3 is out of range for `x`"),
    (
        "a_kernel_writes_halves_of_words_and_leaves_their_neighbours",
        "index 1 is out of range for `x`",
    ),
];

fn run<'a>(
    variables: &[(&str, &str)],
    only: &str,
    skipped: impl IntoIterator<Item = &'a str>,
) -> (bool, String) {
    let mut suite = Command::new(std::env::current_exe().unwrap());
    suite.envs(variables.iter().copied()).args(["-q", only]);
    let others = NOT_REPEATED.into_iter().filter(|name| !only.starts_with(name));
    for name in others.chain(ABOUT_WGPU).chain(skipped) {
        suite.args(["--skip", name]);
    }
    let Output { status, stdout, stderr } = suite.output().unwrap();
    let printed = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
    (status.success() && !printed.contains(" 0 passed"), printed)
}

#[test]
fn every_test_passes_on_the_cpu() {
    let (passed, printed) = run(&[("WGWEAVE_DEVICE", "cpu")], "::", []);
    assert!(passed, "{printed}");
}

#[test]
fn the_language_is_the_same_with_narrower_vectors_and_in_the_interpreter() {
    // SSE2 is always interpreted.
    for engine in
        [("WGWEAVE_SIMD", "sse2"), ("WGWEAVE_SIMD", "avx2"), ("WGWEAVE_CPU_ENGINE", "interpreter")]
    {
        for only in ["language::", "cpu::compiled::"] {
            let (passed, printed) = run(&[("WGWEAVE_DEVICE", "cpu"), engine], only, []);
            assert!(passed, "{engine:?}: {printed}");
        }
    }
}

#[test]
fn the_checked_device_raises_no_false_alarm() {
    let (passed, printed) =
        run(&[("WGWEAVE_DEVICE", "checked")], "::", MISTAKES.map(|(name, _)| name));
    assert!(passed, "{printed}");
}

#[test]
fn the_checked_device_reports_each_deliberate_mistake() {
    for (name, finding) in MISTAKES {
        let (passed, printed) = run(&[("WGWEAVE_DEVICE", "checked")], name, []);
        assert!(!passed && printed.contains(finding), "{name}: {printed}");
    }
}
