//! The loss against the step, as an SVG.

use plotters::prelude::*;

use crate::Outcome;

/// A long run has more steps than the picture has room for.
const MAX_POINTS: usize = 2000;

/// The losses are positive, and there is at least one.
pub fn svg(losses: &[f32]) -> Outcome<String> {
    let mut svg = String::new();
    draw(losses, &mut svg)?;
    Ok(svg.replacen("<svg ", "<svg data-wgweave-version=\"1\" ", 1))
}

fn draw(losses: &[f32], svg: &mut String) -> Outcome {
    let page = SVGBackend::with_string(svg, (680, 420)).into_drawing_area();
    page.fill(&WHITE)?;
    let least = losses.iter().copied().fold(f32::MAX, f32::min);
    let most = losses.iter().copied().fold(0.0, f32::max);
    let mut chart = ChartBuilder::on(&page)
        .margin(24)
        .x_label_area_size(44)
        .y_label_area_size(64)
        .build_cartesian_2d(0..losses.len(), (least / 4.0..most * 4.0).log_scale())?;
    (chart.configure_mesh())
        .label_style(("sans-serif", 15))
        .light_line_style(TRANSPARENT)
        .x_desc("step")
        .y_desc("mean squared error")
        .y_label_formatter(&|loss| format!("{loss:.0e}"))
        .draw()?;
    let points = losses.iter().copied().enumerate().step_by(losses.len().div_ceil(MAX_POINTS));
    chart.draw_series(LineSeries::new(points, BLUE.stroke_width(2)))?;
    Ok(page.present()?)
}
