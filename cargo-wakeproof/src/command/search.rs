//! Samples the runs of one test. Several cores may share a search, and find what one would.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use anyhow::Result;
use wakeproof_explore::{Rng, grouped};
use wakeproof_runtime::protocol::{Mark, Plan, Site};

use super::checker::{Checker, Judged, MOST_WORK};
use super::explain;
use super::options::Options;
use super::results::{Conclusion, Coverage, TestResult};
use super::run::{Failure, Verdict};
use super::tests::Test;

/// A run is a livelock if it does this many times the work of one that passed, and at least so much.
const LIVELOCK_RATIO: u64 = 1_000;
const LIVELOCK_WORK: u64 = 20_000_000;
/// If the first run does that much, this many others are tried for one that is short.
const SHORT_TRIES: u64 = 30;
/// A guess, for the first run.
const FIRST_PICKS: usize = 100;

/// Examining a timeout costs more than a run. Where timeouts are usual, each of the first runs has two
/// examined, and later one run in several has one.
const CLOSELY_EXAMINED_RUNS: u64 = 100;
const EXAMINED_EVERY: u64 = 7;

/// A run that passed, which gives the scale for the others.
pub struct Baseline {
    pub plan: Plan,
    pub picks: usize,
    pub work: u64,
    usual_timeouts: BTreeSet<Site>,
}

pub struct Search<'a> {
    pub test: &'a Test<'a>,
    options: &'a Options,
    baseline: OnceLock<Baseline>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    started: Option<Instant>,
    /// The numbers of the runs that no core has taken.
    left: Range<u64>,
    is_alone: bool,
    coverage: Coverage,
    /// What the earliest run that did not pass came to, and its number.
    stopped: Option<(u64, Conclusion)>,
}

impl<'a> Search<'a> {
    pub fn new(test: &'a Test<'a>, options: &'a Options) -> Self {
        Search {
            test,
            options,
            baseline: OnceLock::new(),
            progress: Mutex::default(),
        }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether another core could be of use.
    pub fn wants_help(&self) -> bool {
        let progress = self.progress();
        !progress.left.is_empty() && !progress.is_alone
    }

    /// Makes the first run, which every shard does. Returns a checker if more are to be made.
    pub fn begin(&self) -> Option<Checker<'a>> {
        self.progress().started = Some(Instant::now());
        let selection = &self.options.selection;
        if self.test.is_marked_ignore && !selection.ignored && !selection.include_ignored {
            self.stop(0, Conclusion::Ignored);
        } else if self.test.settings.skip {
            self.stop(0, Conclusion::Skipped);
        } else {
            return self.or_stop(0, self.make_first_run());
        }
        None
    }

    /// Makes runs until none is left.
    pub fn sample(&self, checker: Option<Checker<'a>>) {
        let Some(baseline) = self.baseline.get() else {
            return;
        };
        let checker = checker.map_or_else(|| Checker::start(self.test, self.options.seed), Ok);
        let Some(mut checker) = self.or_stop(u64::MAX, checker) else {
            return;
        };
        let work_limit = (baseline.work * LIVELOCK_RATIO).clamp(LIVELOCK_WORK, MOST_WORK);
        while let Some(number) = self.take_run(checker.is_alone) {
            let judged = checker.judge(checker.sample(number, baseline.picks, work_limit));
            self.or_stop(
                number,
                judged.and_then(|it| self.settle(&mut checker, number, it)),
            );
        }
    }

    pub fn result(&self) -> TestResult<'a> {
        let mut progress = self.progress();
        let coverage = std::mem::take(&mut progress.coverage);
        let conclusion = match progress.stopped.take() {
            Some((_, conclusion)) => conclusion,
            None if coverage.excused == coverage.runs => Conclusion::NotJudged(
                "each of its runs failed only after its threads were held up".to_owned(),
            ),
            None => Conclusion::Passed,
        };
        TestResult {
            test: self.test,
            conclusion,
            coverage,
            time: progress.started.map(|it| it.elapsed()).unwrap_or_default(),
        }
    }

    fn take_run(&self, is_alone: bool) -> Option<u64> {
        let mut progress = self.progress();
        progress.is_alone |= is_alone;
        let time = progress.started.map(|started| started.elapsed());
        if self
            .test
            .settings
            .time_limit
            .is_some_and(|it| time > Some(it))
        {
            progress.coverage.is_cut_short |= !progress.left.is_empty();
            progress.left = 0..0;
        }
        progress.left.next()
    }

    fn stop(&self, number: u64, conclusion: Conclusion) {
        let mut progress = self.progress();
        progress.left = 0..0;
        if progress.stopped.as_ref().is_none_or(|it| number < it.0) {
            progress.stopped = Some((number, conclusion));
        }
    }

    fn or_stop<T>(&self, number: u64, result: Result<T>) -> Option<T> {
        let stop = |error| self.stop(number, Conclusion::NotJudged(format!("{error:#}")));
        result.map_err(stop).ok()
    }

    fn make_first_run(&self) -> Result<Checker<'a>> {
        let mut checker = Checker::start(self.test, self.options.seed)?;
        let mut first = checker.judge(checker.sample(0, FIRST_PICKS, LIVELOCK_WORK))?;
        if first.verdict == Verdict::TooLong && !self.find_short_run(&mut checker, &first)? {
            first = checker.judge(checker.sample(0, FIRST_PICKS, MOST_WORK))?;
        }
        if matches!(first.verdict, Verdict::Passed | Verdict::Excused) {
            self.set_baseline(&first);
        }
        let has_threads = first.run.totals.threads > 1;
        self.settle(&mut checker, 0, first)?;

        let ((part, parts), runs) = (self.options.shard, u128::from(self.test.settings.runs));
        let bound = |part: u64| (runs * u128::from(part) / u128::from(parts)) as u64;
        let mut progress = self.progress();
        if has_threads && progress.stopped.is_none() {
            progress.left = bound(part - 1).max(1)..bound(part);
            progress.is_alone = checker.is_alone;
            // The first run counts for the first shard, and for one that has no other.
            if bound(part - 1) > 0 && !progress.left.is_empty() {
                progress.coverage = Coverage::default();
            }
        }
        Ok(checker)
    }

    /// Whether another run is so short that `long`, which was not allowed to end, is a livelock.
    fn find_short_run(&self, checker: &mut Checker, long: &Judged) -> Result<bool> {
        for number in (1..=SHORT_TRIES).filter(|_| may_be_livelock(long)) {
            let plan = checker.sample(number, FIRST_PICKS, LIVELOCK_WORK / LIVELOCK_RATIO);
            let short = checker.run(plan)?;
            if short.verdict == Verdict::Passed {
                self.set_baseline(&short);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn set_baseline(&self, Judged { plan, run, .. }: &Judged) {
        self.baseline.get_or_init(|| Baseline {
            plan: plan.clone(),
            picks: run.totals.picks,
            work: run.totals.work,
            usual_timeouts: run.suspects.iter().map(|it| it.site).collect(),
        });
    }

    /// Counts a run, and stops the search unless it passed.
    fn settle(&self, checker: &mut Checker, number: u64, mut judged: Judged) -> Result<()> {
        let baseline = self.baseline.get();
        if judged.verdict == Verdict::TooLong
            && may_be_livelock(&judged)
            && baseline.is_some_and(|it| it.work * LIVELOCK_RATIO <= judged.plan.work_limit)
        {
            judged.verdict = Verdict::Failed(Failure::Livelock);
        }
        // A panic may be only the test's own complaint about the timeout.
        if matches!(
            judged.verdict,
            Verdict::Passed | Verdict::Failed(Failure::Panic)
        ) {
            judged = self
                .find_lost_wakeup(checker, number, &judged)?
                .unwrap_or(judged);
        }
        self.progress().coverage.add(&judged);
        let conclusion = match judged.verdict {
            Verdict::Passed | Verdict::Excused => return Ok(()),
            Verdict::Unjudged(reason) => Conclusion::NotJudged(reason),
            Verdict::TooLong => Conclusion::NotJudged(format!(
                "it is too long: a run had not ended after {} steps",
                grouped(judged.run.totals.steps as usize)
            )),
            Verdict::Failed(_) => {
                // Shrinking takes a while, so first stop the other cores.
                self.progress().left = 0..0;
                explain::conclude(checker, judged, number, baseline, self.options)?
            }
        };
        self.stop(number, conclusion);
        Ok(())
    }

    fn find_lost_wakeup(
        &self,
        checker: &mut Checker,
        number: u64,
        judged: &Judged,
    ) -> Result<Option<Judged>> {
        let is_close = number < CLOSELY_EXAMINED_RUNS;
        let is_usual = |site: &Site| {
            self.baseline
                .get()
                .is_some_and(|it| it.usual_timeouts.contains(site))
        };
        let mut suspects = judged.run.suspects.clone();
        suspects.retain(|_| !self.test.settings.polls);
        let skips_usual = !is_close && !number.is_multiple_of(EXAMINED_EVERY);
        let mut rng = Rng::for_run(self.options.seed, number);
        for _ in 0..1 + usize::from(is_close) {
            // Each site has the same chance, however often it times out.
            let sites = BTreeSet::from_iter(suspects.iter().map(|it| it.site));
            let sites = Vec::from_iter(
                sites
                    .into_iter()
                    .filter(|site| !(skips_usual && is_usual(site))),
            );
            if sites.is_empty() {
                break;
            }
            let site = rng.choose(&sites);
            let there = Vec::from_iter((0..suspects.len()).filter(|&it| suspects[it].site == site));
            let suspect = suspects.swap_remove(rng.choose(&there));
            if let Some(lost) = checker.examine(&judged.plan, suspect)? {
                return Ok(Some(lost));
            }
        }
        Ok(None)
    }
}

/// A run that waits for a clock that is not hurried can be long for good reason.
fn may_be_livelock(Judged { plan, run, .. }: &Judged) -> bool {
    plan.hurry && !run.has(Mark::RealTime) && !run.has(Mark::PanickedAfterDelay)
}
