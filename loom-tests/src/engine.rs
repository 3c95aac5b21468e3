//! Runs a scenario on a checker, and says how much of it was searched.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use shuttle::scheduler::{PctScheduler, RandomScheduler};
use wakeproof::model::{self, Bound, Checker, Failure};

use crate::Scenario;
use crate::backends::take_spawn_count;
use crate::scenario::Body;

/// A checker, with the backend that feeds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// Plain loom: every schedule up to a number of preemptions.
    Loom,
    /// Plain shuttle: seeded random and PCT schedules.
    Shuttle,
    /// `wakeproof::model`: both, with timeouts, spurious wakeups and any waiter for `notify_one`.
    Model,
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Engine::Loom => "loom",
            Engine::Shuttle => "shuttle",
            Engine::Model => "model",
        })
    }
}

/// How long to search. Budgets count executions, so a run is the same on every machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// For `cargo test`.
    Quick,
    /// For `cargo verify`.
    Standard,
    /// For `cargo verify --deep`.
    Deep,
}

impl Effort {
    /// Scales a budget that is given for [`Effort::Standard`].
    fn scale(self, executions: usize) -> usize {
        match self {
            Effort::Quick => executions / 40,
            Effort::Standard => executions,
            Effort::Deep => executions * 25,
        }
    }
}

/// Preemption bounds, each with its budget. The low ones get the most, since most races need few.
const LOOM_SEARCHES: [(Option<usize>, usize); 4] = [
    (Some(0), 12_000),
    (Some(1), 12_000),
    (Some(2), 4_000),
    (None, 4_000),
];
const SHUTTLE_EXECUTIONS: usize = 2_000;
/// For each of the model backend's two engines.
const MODEL_EXECUTIONS: usize = 500;
/// The same, for a scenario that no plain checker can run.
const TIMED_EXECUTIONS: usize = 3_000;
const SHUTTLE_SEED: u64 = 1;
const PCT_DEPTH: usize = 3;
/// An execution longer than this is a livelock.
const MAX_STEPS: usize = 20_000;

/// Which schedules a search covered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// All that the engine can tell apart.
    Exhaustive,
    /// All with at most this many preemptions.
    Preemptions(usize),
    /// All within this bound on the model backend, and a sample of the others.
    Faults(Bound),
    /// Only those that the budget allowed, of a search that would have gone on.
    CutShort,
    /// A seeded random sample.
    Sampled,
    /// Enough to find the deadlock that the scenario is known to have.
    FoundTheBug,
}

/// What a search that passed has shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coverage {
    /// The most threads that one execution started, with its main thread.
    pub threads: usize,
    /// How many executions that search ran.
    pub executions: usize,
    /// Which schedules those were.
    pub reach: Reach,
}

impl Scenario {
    /// Searches for a schedule that breaks the scenario.
    ///
    /// # Errors
    ///
    /// The model backend's report. The plain checkers panic instead, and loom may then abort.
    pub fn check(&self, engine: Engine, effort: Effort) -> Result<Coverage, Failure> {
        let found = self.bodies.iter().find(|(on, _)| *on == engine);
        let (_, body) = found.unwrap_or_else(|| panic!("{} does not run on {engine}", self.name));
        let search = match engine {
            Engine::Loom => deepen_loom,
            Engine::Shuttle => sample_shuttle,
            Engine::Model => {
                let alone = self.bodies.len() == 1;
                let budget = if alone {
                    TIMED_EXECUTIONS
                } else {
                    MODEL_EXECUTIONS
                };
                return check_model(body.clone(), effort.scale(budget));
            }
        };
        let counted = Counted::new(body.clone());
        if !self.must_deadlock {
            return Ok(search(&counted, effort));
        }
        let panic = catch_unwind(AssertUnwindSafe(|| search(&counted, Effort::Deep)))
            .expect_err("the checker missed a known deadlock");
        let message = panic.downcast_ref::<String>().map_or("", String::as_str);
        assert!(message.starts_with("deadlock"), "not a deadlock: {message}");
        Ok(counted.take(Reach::FoundTheBug))
    }
}

fn check_model(body: Body, budget: usize) -> Result<Coverage, Failure> {
    let checker = Checker::new()
        .shuttle_executions(budget)
        .loom_executions(budget);
    // The callers have a watchdog, and a busy machine can stall a sound run.
    let coverage = checker.stall_timeout(Duration::MAX).run(move || body())?;
    let [samples, search] =
        [model::Engine::Shuttle, model::Engine::Loom].map(|engine| coverage.of(engine));
    let searched = search.bound().filter(|_| !search.spins_cut());
    Ok(Coverage {
        threads: samples.threads().max(search.threads()),
        executions: samples.executions() + search.executions(),
        reach: searched.map_or(Reach::Sampled, Reach::Faults),
    })
}

/// Raises the preemption bound while the budget lasts, and reports the last search that finished.
fn deepen_loom(counted: &Counted, effort: Effort) -> Coverage {
    // A search that is cut short adds little, so one that is unlikely to finish is not begun.
    const USUAL_GROWTH: usize = 6;
    let mut finished: Option<Coverage> = None;
    for (bound, budget) in LOOM_SEARCHES {
        let budget = effort.scale(budget);
        if finished.is_some_and(|last| last.executions * USUAL_GROWTH > budget) {
            break;
        }
        // Every limit is set here, so that no `LOOM_*` variable can shorten the search unseen.
        let mut loom = loom::model::Builder::new();
        // At its bound loom makes no more choices, not even the free ones after a thread blocks or
        // ends, so only the schedules below it are all searched.
        loom.preemption_bound = bound.map(|most| most + 1);
        loom.max_branches = MAX_STEPS;
        loom.max_permutations = Some(budget + 1);
        loom.max_duration = None;
        loom.checkpoint_file = None;
        loom.checkpoint_interval = 1;
        loom.check(counted.body());

        let coverage = counted.take(bound.map_or(Reach::Exhaustive, Reach::Preemptions));
        if coverage.executions >= budget {
            let reach = Reach::CutShort;
            return finished.unwrap_or(Coverage { reach, ..coverage });
        }
        finished = Some(coverage);
    }
    finished.expect("the first bound always runs")
}

/// Splits the budget between two schedulers, since each finds bugs that the other misses.
fn sample_shuttle(counted: &Counted, effort: Effort) -> Coverage {
    let each = effort.scale(SHUTTLE_EXECUTIONS) / 2;
    let mut config = shuttle::Config::new();
    config.max_steps = shuttle::MaxSteps::FailAfter(MAX_STEPS);
    let random = RandomScheduler::new_from_seed(SHUTTLE_SEED, each);
    shuttle::Runner::new(random, config.clone()).run(counted.body());
    let pct = PctScheduler::new_from_seed(SHUTTLE_SEED, PCT_DEPTH, each);
    shuttle::Runner::new(pct, config).run(counted.body());
    counted.take(Reach::Sampled)
}

/// A body that counts its executions and their threads.
#[derive(Clone)]
struct Counted {
    body: Body,
    executions: Arc<AtomicUsize>,
    most_spawned: Arc<AtomicUsize>,
}

impl Counted {
    fn new(body: Body) -> Self {
        take_spawn_count();
        Counted {
            body,
            executions: Arc::default(),
            most_spawned: Arc::default(),
        }
    }

    fn body(&self) -> impl Fn() + Send + Sync + 'static {
        let counted = self.clone();
        move || {
            counted.executions.fetch_add(1, Relaxed);
            (counted.body)();
            counted.most_spawned.fetch_max(take_spawn_count(), Relaxed);
        }
    }

    /// What was run since the last call.
    fn take(&self, reach: Reach) -> Coverage {
        Coverage {
            threads: 1 + self.most_spawned.swap(0, Relaxed).max(take_spawn_count()),
            executions: self.executions.swap(0, Relaxed),
            reach,
        }
    }
}
