//! Line charts as inline SVG. No text from a user's files goes into them.

use std::ops::Range;

use anyhow::Result;
use plotters::prelude::*;

const SIZE: (u32, u32) = (460, 260);
const MOST_POINTS: usize = 150;
/// Okabe and Ito's palette, which colour-blind readers can tell apart.
const COLOURS: [(u8, u8, u8); 7] = [
    (0, 114, 178),
    (213, 94, 0),
    (0, 158, 115),
    (204, 121, 167),
    (230, 159, 0),
    (86, 180, 233),
    (60, 60, 60),
];

pub fn colour(run: usize) -> (u8, u8, u8) {
    COLOURS[run % COLOURS.len()]
}

#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// The band around `y`; equal to it where there is none.
    pub low: f64,
    pub high: f64,
}

pub struct Curve {
    /// An index, as [`colour`] takes it.
    pub colour: usize,
    pub points: Vec<Point>,
    /// The chart gets an upright dashed line at each of these values of x.
    pub marks: Vec<f64>,
}

/// `None` if no curve has a point.
pub fn draw(curves: &[Curve], x_name: &str) -> Result<Option<String>> {
    let marks = curves.iter().flat_map(|curve| curve.marks.iter().map(|&x| (curve.colour, x)));
    let curves: Vec<_> =
        curves.iter().map(|curve| (curve.colour, averaged(&curve.points))).collect();
    let points = || curves.iter().flat_map(|(_, points)| points);
    if points().next().is_none() {
        return Ok(None);
    }
    let (left, right) =
        points().fold((f64::MAX, 1e-3), |(left, right), p| (p.x.min(left), p.x.max(right)));
    let left = if left < right && left > right / 4.0 { left } else { 0.0 };
    let heights = padded(points().flat_map(|point| [point.low, point.high]));
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        let mut builder = ChartBuilder::on(&area);
        builder.margin(8).margin_right(22).x_label_area_size(40).y_label_area_size(52);
        let mut chart = builder.build_cartesian_2d(left..right, heights.clone())?;
        let ink = ("sans-serif", 15).into_font().color(&RGBColor(90, 96, 104));
        let rule = RGBColor(228, 231, 235);
        let mut mesh = chart.configure_mesh();
        mesh.x_labels(6).y_labels(6).max_light_lines(0).bold_line_style(rule).axis_style(rule);
        mesh.label_style(ink)
            .x_desc(x_name)
            .x_label_formatter(&tick)
            .y_label_formatter(&tick)
            .draw()?;
        for (index, x) in marks.filter(|&(_, x)| (left..=right).contains(&x)) {
            let (red, green, blue) = colour(index);
            let ends = [(x, heights.start), (x, heights.end)];
            let paint = RGBColor(red, green, blue).mix(0.6);
            chart.draw_series(DashedLineSeries::new(ends, 6, 10, paint.into()))?;
        }
        // Bands that lie over each other must not hide the lines.
        let opacity = 0.3 / curves.len().max(2) as f64;
        for (index, curve) in &curves {
            let (red, green, blue) = colour(*index);
            let paint = RGBColor(red, green, blue);
            let outline =
                curve.iter().map(|p| (p.x, p.high)).chain(curve.iter().rev().map(|p| (p.x, p.low)));
            chart.draw_series([Polygon::new(outline.collect::<Vec<_>>(), paint.mix(opacity))])?;
            let line = LineSeries::new(
                curve.iter().map(|point| (point.x, point.y)),
                paint.filled().stroke_width(2),
            );
            chart.draw_series(line.point_size(if curve.len() < 30 { 2 } else { 0 }))?;
        }
        area.present()?;
    }
    Ok(Some(crate::html::inline(&svg)))
}

fn averaged(curve: &[Point]) -> Vec<Point> {
    let mean = |points: &[Point]| {
        let of =
            |part: fn(&Point) -> f64| points.iter().map(part).sum::<f64>() / points.len() as f64;
        Point { x: of(|p| p.x), y: of(|p| p.y), low: of(|p| p.low), high: of(|p| p.high) }
    };
    let finite: Vec<_> =
        curve.iter().copied().filter(|p| (p.x + p.low + p.high).abs() < 1e15).collect();
    finite.chunks(finite.len().div_ceil(MOST_POINTS).max(1)).map(mean).collect()
}

fn padded(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), y| (low.min(y), high.max(y)));
    let padding = (0.06 * (high - low)).max(0.005 * high.abs()).max(1e-3);
    low - padding..high + padding
}

fn tick(&value: &f64) -> String {
    let (value, unit) = match value.abs() {
        1e6.. => (value / 1e6, "M"),
        1e4.. => (value / 1e3, "k"),
        _ => (value, ""),
    };
    format!("{}{unit}", (value * 1e3).round() / 1e3 + 0.0)
}
