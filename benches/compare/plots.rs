//! The plots of docs/performance.md: a line for each cell, with a mark for each contender.

use std::path::Path;

use clap::ValueEnum;
use plotters::prelude::*;

use crate::Result;
use crate::console::figure;
use crate::measure::Row;
use crate::workloads::Contender;

pub struct Plot<'a> {
    pub file: &'static str,
    pub title: &'static str,
    pub axis: &'static str,
    /// From a row's figure to the axis's unit.
    pub convert: fn(f64) -> f64,
    pub lines: Vec<(String, Row<'a>)>,
}

const WIDTH: u32 = 900;
const LINE_HEIGHT: u32 = 26;
const LEGEND_WIDTH: u32 = 120;
const FONT: (&str, u32) = ("sans-serif", 15);

/// Shapes repeat less often than similar colours do, so marks can be told apart by either.
fn mark<'a>(contender: Contender, at: (i32, i32)) -> DynElement<'a, SVGBackend<'a>, (i32, i32)> {
    let colours = [
        0x000000, 0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7, 0x56B4E9, 0x888888, 0xE69F00, 0x009E73,
        0x7B3FB5, 0x888888,
    ];
    let [_, red, green, blue] = u32::to_be_bytes(colours[contender as usize]);
    let colour = RGBColor(red, green, blue);
    match (contender, contender as usize % 3) {
        (Contender::Wakeproof, _) => Circle::new(at, 8, colour.stroke_width(2)).into_dyn(),
        (_, 0) => Cross::new(at, 4, colour.stroke_width(2)).into_dyn(),
        (_, 1) => Circle::new(at, 4, colour.filled()).into_dyn(),
        _ => TriangleMarker::new(at, 6, colour.filled()).into_dyn(),
    }
}

impl Plot<'_> {
    pub fn draw(&self, directory: &Path) -> Result<()> {
        // The first line is at the top.
        let lines: Vec<_> = self.lines.iter().rev().collect();
        let mut points = Vec::new();
        for (line, (_, row)) in lines.iter().enumerate() {
            // A logarithmic axis has no zero.
            points.extend(
                row.medians()
                    .map(|(contender, median)| (contender, (self.convert)(median.max(1.0)), line)),
            );
        }
        // Whole powers of ten, so that the axis has at least two labels.
        let powers = points.iter().map(|&(_, value, _)| value.log10());
        let (low, high) = (
            powers.clone().fold(f64::MAX, f64::min),
            powers.fold(f64::MIN, f64::max),
        );
        let range = 10_f64.powf(low.floor())..10_f64.powf(high.floor() + 1.0);

        let path = directory.join(self.file);
        let height = 100 + LINE_HEIGHT * lines.len().max(8) as u32;
        let root = SVGBackend::new(&path, (WIDTH, height)).into_drawing_area();
        root.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&root)
            .caption(self.title, ("sans-serif", 20))
            .margin(10)
            .margin_right(LEGEND_WIDTH)
            .x_label_area_size(45)
            .y_label_area_size(250)
            .build_cartesian_2d(range.log_scale(), (0..lines.len() - 1).into_segmented())?;
        chart
            .configure_mesh()
            .label_style(FONT)
            .bold_line_style(BLACK.mix(0.15))
            .light_line_style(BLACK.mix(0.05))
            .x_desc(self.axis)
            .x_label_formatter(&|&value| figure(value).parse::<f64>().unwrap_or(value).to_string())
            .y_labels(lines.len() + 1)
            .y_label_formatter(&|line| match line {
                SegmentValue::CenterOf(line) => lines[*line].0.clone(),
                _ => String::new(),
            })
            .draw()?;
        for &(contender, value, line) in &points {
            root.draw(&mark(
                contender,
                chart.backend_coord(&(value, SegmentValue::CenterOf(line))),
            ))?;
        }
        let shown = Contender::value_variants()
            .iter()
            .filter(|&&one| points.iter().any(|point| point.0 == one));
        for (&contender, y) in shown.zip((55..).step_by(22)) {
            let x = (WIDTH - LEGEND_WIDTH + 22) as i32;
            root.draw(&mark(contender, (x, y)))?;
            root.draw(&Text::new(contender.to_string(), (x + 14, y - 6), FONT))?;
        }
        Ok(root.present()?)
    }
}
