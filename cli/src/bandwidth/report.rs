//! The results as tables, and as JSON.

use serde_json::{Value, json};

use super::Options;
use super::case::{Case, End};
use super::measure::{Row, Speed};
use crate::table::{matrix, table};
use crate::{FORMAT_VERSION, size};

pub struct Report<'a> {
    pub cases: &'a [Case],
    pub sizes: &'a [u64],
    pub rows: Vec<Row<'a>>,
    pub options: &'a Options,
}

fn figure(speed: f64) -> String {
    format!(
        "{speed:.*}",
        if speed < 0.1 {
            4
        } else if speed < 10.0 {
            2
        } else {
            1
        }
    )
}

impl Report<'_> {
    /// In the order of their first use.
    pub fn ends(&self) -> Vec<&End> {
        let mut ends = Vec::new();
        for end in self.cases.iter().flat_map(Case::ends) {
            if !ends.contains(&end) {
                ends.push(end);
            }
        }
        ends
    }

    pub fn rows_of<'s>(&'s self, case: &'s Case) -> impl Iterator<Item = &'s Row<'s>> {
        self.rows.iter().filter(move |row| row.case == case)
    }

    pub fn json(&self) -> Value {
        let devices = self.ends().into_iter().filter_map(|end| {
            let info = end.device()?.info();
            Some(json!({ "index": info.index, "name": info.name, "kind": info.kind.to_string(), "driver": info.driver }))
        });
        let results = self.rows.iter().map(|row| {
            let ([from, to], (by_host, by_gpu)) = (row.case.ends().map(End::to_string), row.case.meanings());
            let speed = |it: Speed, measures| json!({ "mean_gb_per_s": it.mean, "best_gb_per_s": it.best, "measures": measures });
            json!({
                "kind": row.case.kind(), "from": from, "to": to, "bytes": row.bytes, "pieces": row.pieces,
                "host_clock": speed(row.by_host, by_host),
                "gpu_timestamps": row.by_gpu.zip(by_gpu).map(|(it, measures)| speed(it, measures)),
            })
        });
        json!({
            "version": FORMAT_VERSION, "repeats": self.options.repeats, "verified": self.options.verify,
            "devices": devices.collect::<Vec<_>>(), "results": results.collect::<Vec<_>>(),
        })
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for (end, device) in self.ends().into_iter().filter_map(|end| Some((end, end.device()?))) {
            let caveat = if device.info().is_software() {
                "; its figures say nothing about a GPU"
            } else {
                ""
            };
            text += &format!("device {end}: {}{caveat}\n", device.info());
        }
        let checked = if self.options.verify { "; every byte verified" } else { "" };
        text +=
            &format!("GB/s (10⁹ bytes a second), over {} runs{checked}\n", self.options.repeats);
        text.extend(self.cases.iter().map(|case| self.section(case)));
        if self.options.all_pairs {
            text.extend(
                self.sizes.iter().flat_map(|&bytes| {
                    ["one_way", "both_ways"].map(|kind| self.matrix(kind, bytes))
                }),
            );
        }
        text
    }

    fn section(&self, case: &Case) -> String {
        let mut rows = vec![
            ["size", "host mean", "host best", "GPU mean", "GPU best"].map(String::from).to_vec(),
        ];
        for row in self.rows_of(case) {
            let cells = |speed: Option<Speed>| {
                speed.map_or(["-", "-"].map(String::from), |it| [it.mean, it.best].map(figure))
            };
            let pieces =
                if row.pieces > 1 { format!("in {} pieces", row.pieces) } else { String::new() };
            rows.push(
                [
                    &[size::exact(row.bytes)][..],
                    &cells(Some(row.by_host)),
                    &cells(row.by_gpu),
                    &[pieces],
                ]
                .concat(),
            );
        }
        let (by_host, by_gpu) = case.meanings();
        let by_gpu = by_gpu.map(|it| format!("  GPU's timestamps: {it}\n")).unwrap_or_default();
        format!("\n{case}\n  host's clock: {by_host}\n{by_gpu}{}", table(&rows))
    }

    fn matrix(&self, kind: &str, bytes: u64) -> String {
        let (ends, rows) = (
            self.ends(),
            self.rows.iter().filter(|row| row.case.kind() == kind && row.bytes == bytes),
        );
        if rows.clone().next().is_none() {
            return String::new();
        }
        let cell = |from: usize, to: usize| {
            let of = |a, b| rows.clone().find(|row| row.case.ends() == [ends[a], ends[b]]);
            // Both ways, a pair is measured in one order only.
            of(from, to).or(of(to, from)).map_or("-".to_owned(), |row| figure(row.by_host.mean))
        };
        let names: Vec<_> = ends.iter().map(ToString::to_string).collect();
        format!(
            "\n{}, {}: mean by the host's clock\n{}",
            kind.replace('_', " "),
            size::exact(bytes),
            matrix(&names, cell)
        )
    }
}
