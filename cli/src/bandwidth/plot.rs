//! Bandwidth against size, as an SVG.

use std::path::{Path, PathBuf};

use plotters::prelude::*;

use super::report::Report;
use crate::{FORMAT_VERSION, Outcome, size};

const CHART: (u32, u32) = (680, 460);
const LEGEND_WIDTH: u32 = 280;
const LEGEND_LINE: u32 = 22;

/// Before anything is measured.
pub fn parse_path(text: &str) -> Result<PathBuf, String> {
    let path = PathBuf::from(text);
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg")) {
        Err("the plot is an SVG, so end its name in `.svg`".to_owned())
    } else if let Some(missing) = folder.filter(|folder| !folder.is_dir()) {
        Err(format!("there is no folder `{}`; create it first", missing.display()))
    } else {
        Ok(path)
    }
}

pub fn save(report: &Report<'_>, path: &Path) -> Outcome {
    let mut svg = String::new();
    draw(report, &mut svg)?;
    let svg = svg.replacen("<svg ", &format!("<svg data-wgweave-version=\"{FORMAT_VERSION}\" "), 1);
    Ok(std::fs::write(path, svg)
        .map_err(|error| format!("`{}` cannot be written: {error}", path.display()))?)
}

/// Both axes are logarithmic, since a GPU's memory is a hundred times as fast as its bus.
fn draw(report: &Report<'_>, svg: &mut String) -> Outcome {
    let height = CHART.1.max(LEGEND_LINE * (report.cases.len() as u32 + 3));
    let page = SVGBackend::with_string(svg, (CHART.0 + LEGEND_WIDTH, height)).into_drawing_area();
    page.fill(&WHITE)?;
    let (area, legend) = page.split_horizontally(CHART.0);

    let speeds = report.rows.iter().map(|row| row.by_host.mean);
    let speeds = ticks(speeds.clone().fold(f64::MAX, f64::min), speeds.fold(0.0, f64::max));
    let speeds =
        (speeds[0] * 0.95..speeds[speeds.len() - 1] * 1.05).log_scale().with_key_points(speeds);
    let sizes: Vec<_> = report.sizes.iter().map(|&bytes| bytes as f64).collect();
    let range = (sizes[0] / 1.3..sizes[sizes.len() - 1] * 1.3).log_scale().with_key_points(sizes);
    let names = report
        .ends()
        .into_iter()
        .filter_map(|end| Some(format!("{end}: {}", end.device()?.info().name)));
    let mut chart = ChartBuilder::on(&area)
        .caption(names.collect::<Vec<_>>().join(", "), ("sans-serif", 20))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(64)
        .build_cartesian_2d(range, speeds)?;
    (chart.configure_mesh())
        .label_style(("sans-serif", 15))
        .x_desc("size")
        .y_desc("GB/s, mean by the host's clock")
        .x_label_formatter(&|&bytes| size::exact(bytes as u64))
        .y_label_formatter(&|&speed| format!("{}", speed as f32))
        .draw()?;

    for (number, case) in report.cases.iter().enumerate() {
        let colour =
            HSLColor((0.6 + 0.382 * number as f64).fract(), 0.75, [0.42, 0.28, 0.55][number % 3]);
        let points = report.rows_of(case).map(|row| (row.bytes as f64, row.by_host.mean));
        chart
            .draw_series(LineSeries::new(points, colour.filled().stroke_width(2)).point_size(4))?;
        let y = (LEGEND_LINE * (number as u32 + 2)) as i32;
        legend.draw(&Circle::new((6, y + 6), 5, colour.filled()))?;
        legend.draw(&Text::new(case.to_string(), (18, y), ("sans-serif", 16)))?;
    }
    Ok(page.present()?)
}

/// 1, 2, 5, 10 and so on, from the last below `least` to the first above `most`.
fn ticks(least: f64, most: f64) -> Vec<f64> {
    let all: Vec<_> =
        (-12..12).flat_map(|power| [1.0, 2.0, 5.0].map(|it| it * 10f64.powi(power))).collect();
    let [first, last] = [least, most].map(|speed| all.partition_point(|&tick| tick <= speed));
    all[first.saturating_sub(1)..=last.min(all.len() - 1)].to_vec()
}
