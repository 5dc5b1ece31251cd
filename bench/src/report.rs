//! The table of times, and the speed targets.

use crate::measure::{Results, Sizes, Work};

/// One way takes at most this share of another's time.
struct Target {
    work: Work,
    ours: &'static str,
    at_most: f64,
    of: &'static str,
}

const fn target(work: Work, ours: &'static str, at_most: f64, of: &'static str) -> Target {
    Target { work, ours, at_most, of }
}

const TARGETS: [Target; 13] = [
    target(Work::Demo, "wgweave, pipelined", 1.0 / 4.0, "wgweave, waiting for each"),
    target(Work::Demo, "wgweave, pipelined", 1.0, "PyTorch, no syncs"),
    target(Work::Launches, "wgweave, typed", 1.25, "wgpu, best"),
    target(Work::Launches, "wgweave, by name", 1.25, "wgpu, best"),
    target(Work::Launches, "wgweave, typed", 1.0 / 1.8, "PyTorch, eager"),
    target(Work::Launches, "wgweave, by name", 1.0 / 1.8, "PyTorch, eager"),
    target(Work::RoundTrip, "wgweave", 1.5, "PyTorch"),
    target(Work::LargeAdd, "wgweave, macro", 1.0 / 0.97, "wgpu, same kernel"),
    target(Work::Launches, "wgweave, replayed", 1.1, "wgpu, best"),
    target(Work::Varied, "wgweave, replayed", 1.1, "wgpu, best"),
    target(Work::Overlap, "together", 0.6, "in turn"),
    target(Work::Upload, "wgweave", 1.0 / 4.0, "PyTorch, pageable"),
    target(Work::Download, "wgweave", 1.0 / 1.5, "PyTorch, pageable"),
];

/// A heading, and how many operations share one sample's time.
fn describe(work: Work, sizes: &Sizes) -> (String, usize) {
    let Sizes {
        demo_len, demo_additions, launches, round_trips, large_len, large_additions, ..
    } = *sizes;
    match work {
        Work::Demo => {
            (format!("{demo_additions} additions of {demo_len} f32 into new outputs, µs in all"), 1)
        }
        Work::Launches => (format!("{launches} dependent tiny launches, µs each"), launches),
        Work::Varied => {
            ("tiny launches with other tensors and parameters each time, µs each".into(), launches)
        }
        Work::RoundTrip => ("launch, then read 1 KiB, µs".into(), round_trips),
        Work::LargeAdd => (format!("add on {large_len} f32, µs"), large_additions),
        Work::Overlap => ("two long, independent sequences, µs".into(), 1),
        Work::Upload => (format!("upload {large_len} f32, µs"), 1),
        Work::Download => (format!("download {large_len} f32 into memory that exists, µs"), 1),
        Work::DownloadNew => (format!("download {large_len} f32 into new memory, µs"), 1),
    }
}

pub fn print_times(results: &Results) {
    println!(
        "\nMedian of {} samples [10th, 90th percentile]; all outputs verified.",
        results.sizes.samples
    );
    for &work in &results.wanted {
        let (heading, operations) = describe(work, &results.sizes);
        println!("\n{heading}");
        for case in results.cases.iter().filter(|case| case.work == work) {
            let [low, median, high] =
                [10, 50, 90].map(|percent| case.percentile(percent) * 1e6 / operations as f64);
            print!("  {:<28}{median:>10.2}  [{low:.2}, {high:.2}]", case.way);
            let bytes_each = match work {
                // Two reads and a write.
                Work::LargeAdd => Some(12.0),
                Work::Upload | Work::Download | Work::DownloadNew => Some(4.0),
                _ => None,
            };
            if let Some(bytes) = bytes_each {
                print!("  {:.1} GB/s", bytes * results.sizes.large_len as f64 / median / 1e3);
            }
            println!();
        }
    }
}

/// False if any target is missed.
pub fn print_targets(results: &Results) -> bool {
    println!("\nTargets, as ratios of median times");
    let mut all_met = true;
    for Target { work, ours, at_most, of } in TARGETS {
        let median = |way| {
            let case = results.cases.iter().find(|case| case.work == work && case.way == way);
            case.map(|case| case.percentile(50))
        };
        let verdict = match median(ours).zip(median(of)).map(|(ours, other)| ours / other) {
            Some(ratio) if ratio <= at_most => format!("met     {ratio:.3}"),
            Some(ratio) => {
                all_met = false;
                format!("MISSED  {ratio:.3}")
            }
            None => "not measured ".to_owned(),
        };
        println!("  {verdict}  (at most {at_most:.3})  {work:?}: {ours} / {of}");
    }
    all_met
}
