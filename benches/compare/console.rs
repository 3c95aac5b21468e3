//! The tables printed during a run.

use crate::cells::Metric;
use crate::host::Host;
use crate::measure::{Measured, Row};
use crate::targets::{LOWEST_RATIO, below, is_exempt, verdicts};

/// A figure with no more decimals than its size deserves.
pub fn figure(value: f64) -> String {
    let decimals = match value {
        0.0 | 100.0.. => 0,
        10.0.. => 1,
        0.1.. => 2,
        _ => 3,
    };
    format!("{value:.decimals$}")
}

pub fn print_header(host: &Host) {
    let cache_line = host.cache_line.map_or("no".into(), figure);
    println!(
        "A lock takes {} ns here, and a cache line {cache_line} ns.\n",
        figure(host.lock)
    );
    println!(
        "{:<42} {:>8} {:>8} {:>15}  {:<10} {:>8} {:>7} {:>8} {:>8}",
        "cell (senders x receivers)",
        "unit",
        "ours",
        "(range)",
        "best peer",
        "",
        "ratio",
        "switches",
        "CPU ns"
    );
}

pub fn print_row(row: Row<'_>, verbose: bool) {
    let (low, high) = row.our_range();
    let (peer, best) = row
        .best_peer()
        .map(|(peer, best)| (peer.to_string(), figure(best)))
        .unwrap_or_default();
    println!(
        "{:<42} {:>8} {:>8} {:>15}  {peer:<10} {best:>8} {:>7} {:>8} {:>8}",
        row.cell(),
        row.metric.unit(),
        figure(row.ours()),
        format!("({}-{})", figure(low), figure(high)),
        row.ratio()
            .map(|ratio| format!("{ratio:.2}x"))
            .unwrap_or_default(),
        figure(row.measured.row(Metric::Switches).ours()),
        figure(row.measured.row(Metric::Cpu).ours()),
    );
    if verbose {
        let peers = row
            .medians()
            .skip(1)
            .map(|(peer, median)| format!("{peer} {}", figure(median)));
        println!("    {}", peers.collect::<Vec<_>>().join(", "));
    }
}

pub fn print_verdicts(cells: &[Measured], host: &Host) {
    println!("\nGeometric means over the cells and peers that were run:");
    for verdict in verdicts(cells, host) {
        let (work, word) = (verdict.work.replace('`', ""), verdict.word());
        println!(
            "{work:<56} {:>3} cells {:>10}  {:<16} {word}",
            verdict.cells, verdict.result, verdict.target
        );
    }
    for (row, ratio) in below(cells, LOWEST_RATIO) {
        println!(
            "under {LOWEST_RATIO}x: {:<42} {:>8} {ratio:>6.2}x{}",
            row.cell(),
            row.metric.unit(),
            if is_exempt(row.cell()) {
                " (exempt)"
            } else {
                ""
            }
        );
    }
}
