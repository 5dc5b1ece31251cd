//! The `wgweave` command, run as a user runs it.

mod wgsl;

use std::process::{Command, Output};

use serde_json::Value;

fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wgweave"));
    command.args(arguments);
    command
}

#[track_caller]
fn succeed(arguments: &[&str]) -> (String, String) {
    let Output { status, stdout, stderr } = command(arguments).output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(status.success(), "{stderr}");
    (stdout, stderr)
}

#[track_caller]
fn json(arguments: &[&str]) -> Value {
    let value: Value =
        serde_json::from_str(&succeed(&[arguments, &["--json"]].concat()).0).unwrap();
    assert_eq!(value["version"], 1);
    value
}

#[track_caller]
fn assert_fails(command: &mut Command, expected: &str) {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && message.contains(expected), "{message}");
}

fn list<'v>(value: &'v Value, key: &str) -> &'v [Value] {
    value[key].as_array().unwrap()
}

#[test]
fn info_lists_what_the_library_finds() {
    let (info, adapters) = (json(&["info"]), wgweave::Device::adapters());
    assert!(!adapters.is_empty() && info["cpu"]["threads"].as_u64() >= Some(1));
    assert_eq!(list(&info, "adapters").len(), adapters.len());
    for (listed, adapter) in list(&info, "adapters").iter().zip(&adapters) {
        assert_eq!(listed["name"], *adapter.name);
        assert_eq!(listed["limits"]["tensor_bytes"], adapter.limits.tensor_bytes);
    }
    assert_eq!(list(&info, "copies").len(), (adapters.len() + 1).pow(2));
    assert!(list(&info, "copies").iter().all(|copy| copy["route"].is_string()));
    assert!(succeed(&["info"]).0.contains(&format!("\n0: {}\n", adapters[0].name)));
}

#[test]
fn every_case_of_a_device_has_both_clocks() {
    let report =
        json(&["bandwidth", "--device", "0", "--sizes", "1m", "--repeats", "2", "--verify"]);
    let name = |it: &Value| ["kind", "from", "to"].map(|key| it[key].as_str().unwrap()).join(" ");
    let expected = [
        "one_way host 0",
        "one_way 0 host",
        "one_way 0 0",
        "both_ways host 0",
        "both_ways 0 0",
        "kernel_read 0 0",
        "kernel_write 0 0",
    ];
    assert_eq!(list(&report, "results").iter().map(name).collect::<Vec<_>>(), expected);
    for clock in
        list(&report, "results").iter().flat_map(|it| [&it["host_clock"], &it["gpu_timestamps"]])
    {
        let [mean, best] =
            ["mean_gb_per_s", "best_gb_per_s"].map(|key| clock[key].as_f64().unwrap());
        assert!(0.0 < mean && mean <= best && clock["measures"].is_string(), "{clock}");
    }
}

#[test]
fn sizes_are_read_as_people_type_them() {
    let pair = ["bandwidth", "--from", "HOST", "--to", "host", "--direction", "one-way", "--sizes"];
    let report = json(
        &[&pair[..], &["1M, 2 MiB,3mib", "0.25m", "64k", "1MB", "0.00390625g", "1000", "1024KiB"]]
            .concat(),
    );
    let sizes: Vec<_> =
        list(&report, "results").iter().map(|it| it["bytes"].as_u64().unwrap()).collect();
    assert_eq!(sizes, [992, 64 << 10, 256 << 10, 1_000_000, 1 << 20, 2 << 20, 3 << 20, 4 << 20]);
}

#[test]
fn a_size_past_the_limit_is_split() {
    let limit = wgweave::Device::adapters()[0].limits.tensor_bytes;
    let size = (limit.next_multiple_of(16) + 16).to_string();
    let pair = ["bandwidth", "--from", "host", "--to", "0", "--direction", "one-way"];
    let report = json(&[&pair[..], &["--sizes", &size, "--repeats", "1", "--verify"]].concat());
    assert_eq!(report["results"][0]["pieces"], 2);
}

#[test]
fn all_pairs_make_matrices_and_a_plot() {
    let plot = format!("{}/bandwidth.svg", env!("CARGO_TARGET_TMPDIR"));
    let _ = std::fs::remove_file(&plot);
    let (tables, progress) = succeed(&[
        "bandwidth",
        "--all-pairs",
        "--sizes",
        "4k,128k",
        "--repeats",
        "1",
        "--verify",
        "--plot",
        &plot,
    ]);
    assert_eq!(tables.matches("from \\ to").count(), 4, "{tables}");
    assert!(
        tables.contains("may not cross the bus")
            && progress.contains("] host to device 0, 128 KiB")
    );
    let svg = std::fs::read_to_string(plot).unwrap();
    assert!(
        svg.starts_with("<svg data-wgweave-version=\"1\"")
            && svg.contains("kernel reads on device 0")
            && svg.contains("128 KiB")
    );
}

#[test]
fn mistakes_fail_and_name_themselves() {
    for (arguments, expected) in [
        (
            &["--sizes", "64Q"][..],
            "invalid value '64Q' for '--sizes <SIZES>...': write a number and a unit",
        ),
        (&["--sizes", "0"], "at least 16 bytes"),
        (&["--sizes", "1000T"], "the size 1000 TiB is too large"),
        (&["--device", "99"], "there is no adapter number 99; choose among 0 (`"),
        (&["--from", "host", "--to", "abacus"], "there is no adapter `abacus`"),
        (&["--from", "host"], "--to <END>"),
        (&["--device", "host"], "`--device` takes a device"),
        (&["--sizes", "184467440737095516159"], "that has too many digits"),
        (&["--plot", "plot.png"], "end its name in `.svg`"),
        (&["--plot", "no/such/plot.svg"], "there is no folder `no/such`"),
    ] {
        assert_fails(command(&["bandwidth"]).args(arguments), expected);
    }
    assert_fails(
        command(&["bandwidth"]).env("WGPU_ADAPTER_NAME", "abacus"),
        "which `WGPU_ADAPTER_NAME` asks for",
    );
    assert_fails(command(&["bandwidth"]).env("WGPU_BACKEND", "noop"), "no GPU was found");
}

#[test]
fn info_lists_the_cpu_device_when_there_is_no_adapter() {
    let output = command(&["info"]).env("WGPU_BACKEND", "noop").output().unwrap();
    let [listed, advice] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    let cpu = wgweave::Device::cpu().unwrap().info().to_string();
    assert!(output.status.success() && listed.contains(&cpu), "{listed}{advice}");
    assert!(advice.contains("no GPU was found"));
}

#[test]
fn a_reader_that_has_gone_is_no_failure() {
    for arguments in [&["info"][..], &["bandwidth", "--sizes", "1M", "--repeats", "1"]] {
        let (_, pipe) = std::io::pipe().unwrap();
        let status = command(arguments).stdout(pipe.try_clone().unwrap()).stderr(pipe).status();
        assert!(status.unwrap().success());
    }
}
