//! A scenario on `wakeproof::model`.

use std::time::Duration;

use wakeproof::model::{Bound, Checker, Engine, Failure};

use crate::scenario::Body;
use crate::{Coverage, Effort, Reach};

/// The budget for a search with no bound, by the most executions that two preemptions took. Where
/// they took more, it would not finish.
const ANY_PREEMPTIONS: [(usize, usize); 2] = [(700, 90_000), (3_000, 15_000)];

/// What a scenario may spend, in executions at [`Effort::Standard`].
pub(crate) struct Budgets {
    samples: usize,
    /// With no faults.
    two_preemptions: usize,
    with_faults: usize,
    /// How many faults a search needs to count as exhaustive.
    faults_needed: usize,
}

impl Budgets {
    pub(crate) const SMALL: Budgets = Budgets {
        samples: 500,
        two_preemptions: 150_000,
        with_faults: 3_000,
        faults_needed: 0,
    };
    /// No plain checker runs these, and their timers race only by a fault.
    pub(crate) const TIMED: Budgets = Budgets {
        samples: 3_000,
        with_faults: 24_000,
        faults_needed: 1,
        ..Budgets::SMALL
    };
    /// No bound is within reach of these.
    pub(crate) const LARGE: Budgets = Budgets {
        samples: 1_000,
        two_preemptions: 0,
        with_faults: 0,
        faults_needed: 0,
    };
}

pub(crate) fn checker() -> Checker {
    // Some scenarios panic on purpose, and a pool's audit catches any other panic in a task. The
    // callers have a watchdog, and a busy machine can stall a sound run.
    Checker::new().allow_panics().stall_timeout(Duration::MAX)
}

struct Searches {
    body: Body,
    effort: Effort,
    bounds: Vec<Bound>,
    coverage: Coverage,
}

impl Searches {
    fn run(&mut self, checker: Checker) -> Result<(), Failure> {
        let body = self.body.clone();
        let found = checker.run(move || body())?;
        for engine in found.engines() {
            self.coverage.threads = self.coverage.threads.max(engine.threads());
            self.coverage.executions += engine.executions();
        }
        // A bound with a gap in it is not claimed.
        for &bound in found
            .bounds()
            .iter()
            .filter(|_| found.left_out().is_empty())
        {
            if !self.covers(bound.preemptions, bound.faults) {
                self.bounds.retain(|&old| !bound.includes(old));
                self.bounds.push(bound);
            }
        }
        Ok(())
    }

    fn scale(&self, executions: usize) -> usize {
        // `cargo test` runs a debug build, in which a search is ten times slower.
        let slowdown = if self.effort == Effort::Quick { 10 } else { 1 };
        self.effort.scale(executions) / slowdown
    }

    fn search(&mut self, checker: Checker, budget: usize) -> Result<(), Failure> {
        match self.scale(budget) {
            0 => Ok(()),
            budget => self.run(checker.engines([Engine::Loom]).loom_executions(budget)),
        }
    }

    fn covers(&self, preemptions: Option<usize>, faults: usize) -> bool {
        let bound = Bound {
            preemptions,
            faults,
        };
        self.bounds.iter().any(|done| done.includes(bound))
    }
}

pub(crate) fn check(body: Body, budgets: &Budgets, effort: Effort) -> Result<Coverage, Failure> {
    let mut searches = Searches {
        body,
        effort,
        bounds: Vec::new(),
        coverage: Coverage {
            threads: 0,
            executions: 0,
            reach: Reach::Sampled,
        },
    };
    let samples = effort.scale(budgets.samples);
    searches.run(
        checker()
            .engines([Engine::Shuttle])
            .shuttle_executions(samples),
    )?;
    let before = searches.coverage.executions;
    searches.search(checker().faults(0).preemptions(2), budgets.two_preemptions)?;
    let took = searches.coverage.executions - before;
    let hope = ANY_PREEMPTIONS
        .iter()
        .find(|it| took <= searches.scale(it.0));
    if let Some(&(_, budget)) = hope.filter(|_| searches.covers(Some(2), 0)) {
        searches.search(checker().faults(0), budget)?;
    }
    let with_faults = match searches.covers(None, 0) {
        true => checker(),
        false => checker().preemptions(2),
    };
    searches.search(with_faults, budgets.with_faults)?;
    if !searches.bounds.is_empty() {
        searches.coverage.reach = Reach::Bounds {
            is_exhaustive: searches.covers(None, budgets.faults_needed),
            bounds: searches.bounds,
        };
    }
    Ok(searches.coverage)
}
