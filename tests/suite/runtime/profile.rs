//! The profiler's table and trace.

use web_time::Instant;

use serde_json::Value;
use wgweave::prelude::*;
use wgweave::wgpu::Features;
use wgweave::{ActivityKind, Error};

use crate::support::{App, bump, message, own_device, read, slow};

fn check_profile(device: &Device) {
    let mut x = device.tensor(&vec![0u32; 50_000]).unwrap();
    bump::launch(device, Grid::groups(1), &mut x, 0).unwrap();
    let (start, profiler) = (Instant::now(), device.profiler().unwrap());
    assert!(matches!(device.profiler(), Err(Error::AlreadyProfiling)));
    x.write(&vec![1; 50_000]).unwrap();
    let mut few = x.view(..64).unwrap();
    profiler.section("a \"quoted\"\nname", || {
        (0..300).for_each(|_| bump::launch(device, Grid::groups(1), &mut few, 1).unwrap())
    });
    let (sums, expected) = slow(device).unwrap();
    assert_eq!((read(&few), read(&sums.view(..1).unwrap())), (vec![301; 64], vec![expected]));
    let (profile, elapsed) = (profiler.finish().unwrap(), start.elapsed());

    let counts = |name| {
        profile
            .rows()
            .iter()
            .find(|row| row.name == name)
            .map(|row| (row.kind, row.calls, row.bytes))
    };
    assert_eq!(counts("bump"), Some((ActivityKind::Kernel, 300, 300 * 256)));
    let times_transfers = !["Metal", "WebGPU"].contains(&&device.info().backend[..]);
    assert_eq!(counts("(upload)"), times_transfers.then_some((ActivityKind::Upload, 1, 200_000)));
    assert_eq!(counts("(download)"), times_transfers.then_some((ActivityKind::Download, 2, 260)));
    assert_eq!(profile.rows()[0].name, "stir", "{profile}");
    assert!(!profile.rows()[0].time.is_zero() && profile.device_time() < elapsed, "{profile}");
    let table = profile.to_string();
    assert!(
        table
            .lines()
            .next()
            .unwrap()
            .split("  ")
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .eq(["kernel", "calls", "time, ms", "µs each", "share", "GB/s"])
    );
    let shares =
        table.split_whitespace().filter_map(|cell| cell.strip_suffix('%')?.parse::<f64>().ok());
    assert!((shares.sum::<f64>() - 100.0).abs() < 0.3, "{table}");

    let trace: Value = serde_json::from_str(&profile.trace()).unwrap();
    assert_eq!(trace["otherData"]["version"], 1);
    let events = trace["traceEvents"].as_array().unwrap();
    let named = |name: &'static str| events.iter().filter(move |event| event["name"] == name);
    let during = |event: &Value| ["ts", "dur"].map(|key| event[key].as_f64().unwrap());
    assert_eq!(named("bump").count(), 300);
    assert!(named("bump").zip(named("bump").skip(1)).all(|(a, b)| during(a)[0] <= during(b)[0]));
    // On one clock, the kernels run after they are launched and before the profile ends.
    let (section, stir) =
        (named("a \"quoted\"\nname").next().unwrap(), named("stir").next().unwrap());
    assert_ne!(section["pid"], stir["pid"]);
    assert!(during(section)[0] < during(named("bump").next().unwrap())[0]);
    assert!(during(stir).iter().sum::<f64>() < elapsed.as_secs_f64() * 1e6);
    assert!(
        message(profile.save_trace("no/such/trace.json"))
            .starts_with("`no/such/trace.json` cannot be written")
    );
}

#[test]
fn kernels_and_transfers_are_counted_and_timed() {
    check_profile(&own_device());
}

#[test]
fn the_same_with_timestamps_only_at_the_ends_of_passes() {
    check_profile(&App::open(Features::TIMESTAMP_QUERY).join());
}

#[test]
fn a_dropped_profiler_stops_and_a_split_grid_is_one_call() {
    let device = own_device();
    let mut x = device.zeros::<u32>(1).unwrap();
    let dropped = device.profiler().unwrap();
    bump::launch(&device, Grid::groups(1), &mut x, 1).unwrap();
    device.flush().unwrap();
    drop(dropped);
    let profiler = device.profiler().unwrap();
    bump::launch(&device, Grid::groups(70_001), &mut x, 1).unwrap();
    let profile = profiler.finish().unwrap();
    assert!(profile.rows().iter().map(|row| (&*row.name, row.calls)).eq([("bump", 1)]));
    assert_eq!(read(&x), [2]);
}

#[test]
fn shapes_are_told_apart_and_a_lookup_counts_only_what_it_can_reach() {
    #[kernel(workgroup_size = 4)]
    fn look_up(table: &[u32], out: &mut [u32]) {
        let i = global_id().x as usize;
        for k in 0..2 {
            out[2 * i + k] = table[100 * i + k];
        }
    }
    for device in [own_device(), Device::cpu().unwrap()] {
        let (table, profiler) = (device.zeros([50, 100]).unwrap(), device.profiler().unwrap());
        for groups in [1, 3, 3] {
            let mut out = device.zeros([4 * groups, 2]).unwrap();
            look_up::launch(&device, Grid::groups(groups), &table, &mut out).unwrap();
        }
        let profile = profiler.finish().unwrap();
        let counts = |rows: &[wgweave::ProfileRow]| {
            let own = rows.iter().filter(|row| row.name == "look_up");
            let mut counts =
                Vec::from_iter(own.map(|row| (row.calls, row.bytes, row.shape.clone())));
            counts.sort();
            counts
        };
        let [one, three] =
            ["groups [1], table [50, 100], out [4, 2]", "groups [3], table [50, 100], out [12, 2]"];
        assert_eq!(counts(profile.rows()), [(3, 7 * 64, String::new())]);
        assert_eq!(
            counts(profile.rows_by_shape()),
            [(1, 64, one.into()), (2, 6 * 64, three.into())]
        );
        assert!(profile.to_string().contains(three) && profile.trace().contains(three));
    }
}
