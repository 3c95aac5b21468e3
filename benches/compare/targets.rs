//! The speed that wakeproof aims for, and whether a run reached it.

use crate::cells::{Cell, Group, Metric};
use crate::console::figure;
use crate::host::Host;
use crate::measure::{Measured, Row, rows};
use crate::workloads::{Contender, PoolWork, Workload};

/// No row should have a lower ratio than this, unless it [`is_exempt`].
pub const LOWEST_RATIO: f64 = 0.7;
/// The ratio for a stream of single items, where the host's floor allows it.
pub const STREAM_RATIO: f64 = 2.0;
/// Where it does not, an item may take this many times the floor.
pub const ABOVE_FLOOR: f64 = 1.3;

/// What programs do besides long streams.
pub const EVERYDAY: [Group; 9] = [
    Group::OneThread,
    Group::IdleSize,
    Group::Len,
    Group::Reply,
    Group::Pipeline,
    Group::Large,
    Group::Bursts,
    Group::Waiters,
    Group::Program,
];

/// The ratios of the first release, for the targets that are set against it.
mod first_release {
    pub const EMPTY_MAP: f64 = 0.0095;
    pub const EMPTY_FORK_JOIN: f64 = 0.0122;
    pub const RARE_ITEM_CPU: f64 = 1.4;
    pub const P99_LATENCY: f64 = 0.89;
}

/// On empty tasks rayon's iterators and `join` run most items as plain calls, not as tasks.
pub fn is_exempt(cell: &Cell) -> bool {
    use PoolWork::{ForkJoin, InvokeAll, Map};
    cell.shape.task.is_zero() && matches!(cell.workload, Workload::Pool(Map | InvokeAll | ForkJoin))
}

/// A target, and how the cells that were run compare with it.
pub struct Verdict {
    pub work: &'static str,
    pub cells: usize,
    pub result: String,
    pub target: String,
    pub met: bool,
}

impl Verdict {
    pub fn word(&self) -> &'static str {
        if self.met { "met" } else { "missed" }
    }
}

/// The verdicts on the targets for which any cell was run.
#[rustfmt::skip]
pub fn verdicts(cells: &[Measured], host: &Host) -> Vec<Verdict> {
    let of = |group, metric| rows(cells).filter(move |row| row.cell().group == group && row.metric == metric);
    let times = |group| ratios(of(group, Metric::Time));
    let up_to_16_words = of(Group::Captures, Metric::Time).filter(|row| row.cell().shape.payload <= 16 * 8);
    let against_crossbeam: Vec<f64> =
        of(Group::Queue, Metric::Time).filter_map(|row| Some(row.median(Contender::Crossbeam)? / row.ours())).collect();
    // One figure for each cell.
    let everyday = rows(cells).filter(|row| EVERYDAY.contains(&row.cell().group) && row.metric != Metric::Cpu);
    let empty = |work| ratios(rows(cells).filter(|row| is_exempt(row.cell()) && row.cell().workload == Workload::Pool(work)));
    let idle: Vec<f64> = of(Group::Cpu, Metric::IdleCpu).map(|row| row.ours()).collect();
    let kept: Vec<f64> = of(Group::Memory, Metric::Kept)
        .filter(|row| row.cell().workload != Workload::Pool(PoolWork::Flood))
        .map(|row| 100.0 * row.ours() / row.measured.row(Metric::Peak).ours())
        .collect();
    [
        at_least("`execute`, closures of up to three words", &times(Group::Execute), 4.0),
        at_least("`execute`, closures of 5 to 16 words", &ratios(up_to_16_words), 2.0),
        at_least("`submit` and join", &times(Group::Submit), 2.0),
        streams(of(Group::Queue, Metric::Time).collect(), host),
        at_least("the same, against crossbeam-channel", &against_crossbeam, 2.5),
        at_least("queue, capacity 0 to 4", &times(Group::Handoff), 1.25),
        at_least("queue, batches, against the peers' single items", &times(Group::Batch), 3.0),
        at_least("queue, batches, against the peers' batch calls", &times(Group::BatchCalls), 1.0),
        at_least("everyday use", &ratios(everyday), 1.25),
        at_least("tasks of 0.5 µs and more", &times(Group::Tasks), 1.0),
        at_least("queue, between async tasks", &times(Group::Async), 1.0),
        at_least("`select!`", &times(Group::Select), 1.0),
        at_least("`scope`", &times(Group::Scope), 1.0),
        at_least("pinned to one CPU", &times(Group::Pinned), 1.0),
        at_least("beside a busy process", &times(Group::Busy), 1.0),
        at_least("`map` of empty tasks", &empty(PoolWork::Map), 5.0 * first_release::EMPTY_MAP),
        at_least("fork-join of empty tasks", &empty(PoolWork::ForkJoin), 5.0 * first_release::EMPTY_FORK_JOIN),
        at_least("CPU for each rare item", &ratios(of(Group::Cpu, Metric::Cpu)), first_release::RARE_ITEM_CPU),
        at_least("p99 latency", &ratios(of(Group::Latency, Metric::P99)), first_release::P99_LATENCY),
        each_at_most("CPU when idle", &idle, 0.0, " ns/s"),
        each_at_most("memory kept after a burst, of the peak", &kept, 10.0, "%"),
        worst_row(&ratios(rows(cells).filter(|row| !is_exempt(row.cell())))),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn ratios<'a>(rows: impl Iterator<Item = Row<'a>>) -> Vec<f64> {
    rows.filter_map(|row| row.ratio()).collect()
}

/// Each row has its own target, which the host's floor may lower, so this compares two means.
fn streams(rows: Vec<Row<'_>>, host: &Host) -> Option<Verdict> {
    let target = |row: &Row<'_>| {
        let ((_, best), floor) = (row.best_peer()?, host.floor(row.cell().shape.capacity));
        let is_below_floor = best / STREAM_RATIO < floor;
        Some(if is_below_floor {
            best / (ABOVE_FLOOR * floor)
        } else {
            STREAM_RATIO
        })
    };
    let target = geometric_mean(&rows.iter().filter_map(target).collect::<Vec<_>>())?;
    let work = "queue, single items, capacity 16 and up";
    at_least(work, &ratios(rows.into_iter()), target)
}

fn worst_row(ratios: &[f64]) -> Option<Verdict> {
    let lowest = ratios.iter().copied().reduce(f64::min)?;
    Some(Verdict {
        cells: ratios.len(),
        ..at_least("the worst row that is not exempt", &[lowest], LOWEST_RATIO)?
    })
}

/// The rows with a ratio below `limit`, worst first.
pub fn below(cells: &[Measured], limit: f64) -> Vec<(Row<'_>, f64)> {
    let with_ratios = rows(cells).filter_map(|row| Some((row, row.ratio()?)));
    let mut low: Vec<_> = with_ratios.filter(|&(_, ratio)| ratio < limit).collect();
    low.sort_by(|a, b| a.1.total_cmp(&b.1));
    low
}

fn geometric_mean(ratios: &[f64]) -> Option<f64> {
    let logarithms: f64 = ratios.iter().map(|ratio| ratio.ln()).sum();
    (!ratios.is_empty()).then(|| (logarithms / ratios.len() as f64).exp())
}

fn at_least(work: &'static str, ratios: &[f64], target: f64) -> Option<Verdict> {
    geometric_mean(ratios).map(|mean| Verdict {
        work,
        cells: ratios.len(),
        result: format!("{}x", figure(mean)),
        target: format!("at least {}x", figure(target)),
        met: mean >= target,
    })
}

fn each_at_most(work: &'static str, values: &[f64], target: f64, unit: &str) -> Option<Verdict> {
    values
        .iter()
        .copied()
        .reduce(f64::max)
        .map(|worst| Verdict {
            work,
            cells: values.len(),
            result: format!("{worst:.0}{unit}"),
            target: format!("at most {target}{unit}"),
            met: worst <= target,
        })
}
