//! The speed that wakeproof aims for, and whether a run reached it.

use crate::cells::{Group, Metric};
use crate::measure::{Measured, Row, rows};
use crate::workloads::{Contender, PoolWork, Workload};

/// No cell should have a lower ratio than this.
pub const FLOOR: f64 = 0.5;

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
pub fn verdicts(cells: &[Measured]) -> Vec<Verdict> {
    let of = |group, metric| {
        rows(cells).filter(move |row| row.cell().group == group && row.metric == metric)
    };
    let ratios = |group, metric| of(group, metric).filter_map(|row| row.ratio());
    let times = |group| ratios(group, Metric::Time).collect::<Vec<_>>();
    let against = |peer, group, metric| {
        of(group, metric)
            .filter_map(move |row| Some(row.median(peer)? / row.ours()))
            .collect::<Vec<_>>()
    };
    let tiny_pools =
        of(Group::SmallPool, Metric::Time).filter(|row| row.cell().shape.capacity <= 1);
    let handoffs = (ratios(Group::Handoff, Metric::Time))
        .chain(tiny_pools.filter_map(|row| row.ratio()))
        .chain(ratios(Group::Latency, Metric::P99));
    let cpu = against(Contender::Threadpool, Group::Cpu, Metric::Cpu);
    let idle = of(Group::Cpu, Metric::IdleCpu).map(|row| row.ours());
    let bursts = of(Group::Memory, Metric::Kept)
        .filter(|row| row.cell().workload != Workload::Pool(PoolWork::Flood));
    let kept = bursts.map(|row| 100.0 * row.ours() / row.measured.row(Metric::Peak).ours());
    let all: Vec<f64> = rows(cells).filter_map(|row| row.ratio()).collect();
    let lowest = all.iter().copied().reduce(f64::min);
    [
        at_least(
            "`execute`, empty task, capacity 100 and up",
            &times(Group::Execute),
            3.0,
        ),
        at_least("`submit` and join", &times(Group::Submit), 2.0),
        at_least("tasks of 0.5 to 100 µs", &times(Group::Tasks), 0.95),
        at_least(
            "queue, single items, capacity 16 and up",
            &times(Group::Queue),
            1.25,
        ),
        at_least(
            "the same, against crossbeam-channel",
            &against(Contender::Crossbeam, Group::Queue, Metric::Time),
            2.5,
        ),
        at_least(
            "queue, batches, against single items",
            &times(Group::Batch),
            3.0,
        ),
        at_least(
            "capacity 0 and 1, ping-pong, p99 latency",
            &handoffs.collect::<Vec<_>>(),
            0.8,
        ),
        at_least("pinned to one CPU", &times(Group::Pinned), 0.8),
        at_least("beside a busy process", &times(Group::Busy), 0.8),
        geometric_mean(&cpu).map(|mean| Verdict {
            work: "CPU at a task a millisecond, over threadpool's",
            cells: cpu.len(),
            result: format!("{:.2}x", 1.0 / mean),
            target: "at most 1.25x".into(),
            met: 1.0 / mean <= 1.25,
        }),
        each_at_most("CPU when idle", &idle.collect::<Vec<_>>(), 0.0, " ns/s"),
        each_at_most(
            "memory kept after a burst, of the peak",
            &kept.collect::<Vec<_>>(),
            10.0,
            "%",
        ),
        at_least("the worst cell", lowest.as_slice(), FLOOR).map(|verdict| Verdict {
            cells: all.len(),
            ..verdict
        }),
    ]
    .into_iter()
    .flatten()
    .collect()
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
        result: format!("{mean:.2}x"),
        target: format!("at least {target}x"),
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
