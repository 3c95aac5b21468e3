//! Runs a cell's contenders in turn, and reduces their samples to medians.

use std::time::Duration;

use crate::Result;
use crate::cells::{Cell, Group, Metric, Size};
use crate::child::{BusyProcess, Items, Run};
use crate::options::Options;
use crate::workloads::{Contender, Sample};

/// Every contender runs at least this many rounds, if there are so many.
pub const FIRST_ROUNDS: usize = 2;
/// After those, a peer runs no more if its best round took this many times the best peer's median.
pub const FAR_BEHIND: f64 = 3.0;

/// Every sample of one cell.
pub struct Measured {
    pub cell: Cell,
    samples: Vec<(Contender, Vec<Sample>)>,
}

impl Measured {
    pub fn run(cell: Cell, options: &Options) -> Result<Self> {
        let time = Duration::from_millis(options.millis);
        let _busy = (cell.group == Group::Busy)
            .then(BusyProcess::start)
            .transpose()?;
        let run = |contender, items| {
            let run = Run {
                workload: cell.workload,
                shape: cell.shape,
                contender,
                items,
                pinned: cell.group == Group::Pinned,
                time,
            };
            run.in_child().map_err(|error| format!("{cell}: {error}"))
        };
        let contenders = cell.workload.contenders(&cell.shape).into_iter();
        let samples: Vec<(Contender, Vec<Sample>)> = contenders
            .filter(|&contender| options.includes(contender))
            .map(|contender| (contender, Vec::new()))
            .collect();
        let count = samples.len();
        let mut measured = Measured { cell, samples };
        for round in 0..options.rounds as usize {
            // Each round starts with the next contender, so that nobody always goes first.
            for turn in 0..count {
                let index = (round + turn) % count;
                if round >= FIRST_ROUNDS && measured.is_far_behind(index) {
                    continue;
                }
                let (contender, samples) = &mut measured.samples[index];
                let items = match (cell.size(), samples.last()) {
                    (Size::Cold(items), _) => Items::Cold(items),
                    (Size::Warm(items), _) => Items::Warm(items),
                    (Size::Timed, Some(last)) => Items::Warm(items_for(time, last)),
                    (Size::Timed, None) => {
                        Items::Warm(items_for(time, &run(*contender, Items::Probe)?))
                    }
                };
                samples.push(run(*contender, items)?);
            }
        }
        Ok(measured)
    }

    /// Whether more rounds of this contender are a waste of time, since no ratio would use them.
    fn is_far_behind(&self, index: usize) -> bool {
        let (contender, samples) = &self.samples[index];
        let trails_in = |&metric: &Metric| {
            let row = self.row(metric);
            let best_round = row.sorted(samples)[0];
            (row.best_peer()).is_some_and(|(_, best)| best_round > FAR_BEHIND * best)
        };
        *contender != Contender::Wakeproof && self.cell.metrics().iter().all(trails_in)
    }

    pub fn row(&self, metric: Metric) -> Row<'_> {
        Row {
            measured: self,
            metric,
        }
    }
}

/// How many items would take `time`, going by an earlier run.
fn items_for(time: Duration, earlier: &Sample) -> u64 {
    (earlier.items as f64 * time.div_duration_f64(earlier.wall)).ceil() as u64
}

/// One figure of one cell, for every contender.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub measured: &'a Measured,
    pub metric: Metric,
}

/// The rows that these cells are judged by.
pub fn rows(cells: &[Measured]) -> impl Iterator<Item = Row<'_>> {
    cells.iter().flat_map(|measured| {
        measured
            .cell
            .metrics()
            .iter()
            .map(|&metric| measured.row(metric))
    })
}

impl Row<'_> {
    pub fn cell(&self) -> &Cell {
        &self.measured.cell
    }

    fn sorted(&self, samples: &[Sample]) -> Vec<f64> {
        let mut values: Vec<f64> = samples
            .iter()
            .map(|sample| self.metric.of(sample))
            .collect();
        values.sort_by(f64::total_cmp);
        values
    }

    /// Each contender's median, wakeproof first.
    pub fn medians(&self) -> impl Iterator<Item = (Contender, f64)> {
        self.measured.samples.iter().map(|(contender, samples)| {
            let values = self.sorted(samples);
            (
                *contender,
                values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]),
            )
        })
    }

    pub fn median(&self, of: Contender) -> Option<f64> {
        self.medians()
            .find(|&(contender, _)| contender == of)
            .map(|(_, median)| median)
    }

    pub fn ours(&self) -> f64 {
        self.median(Contender::Wakeproof)
            .expect("wakeproof runs every cell")
    }

    /// wakeproof's best and worst round.
    pub fn our_range(&self) -> (f64, f64) {
        let values = self.sorted(&self.measured.samples[0].1);
        (values[0], values[values.len() - 1])
    }

    pub fn best_peer(&self) -> Option<(Contender, f64)> {
        self.medians().skip(1).min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// How many times as fast as the best peer wakeproof is.
    pub fn ratio(&self) -> Option<f64> {
        let (_, best) = self.best_peer().filter(|_| self.metric.has_ratio())?;
        Some(best / self.ours())
    }
}
