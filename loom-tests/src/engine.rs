//! Runs a scenario on a checker, and says how much of it was searched.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use shuttle::scheduler::{PctScheduler, RandomScheduler};
use wakeproof::model::{self, Bound, Failure};

use crate::Scenario;
use crate::backends::take_spawn_count;
use crate::model_search::{self, Budgets};
use crate::scenario::Body;

/// A checker, with the backend that feeds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// Plain loom: its search, up to a value of its `preemption_bound`.
    Loom,
    /// Plain shuttle: seeded random and PCT schedules.
    Shuttle,
    /// `wakeproof::model`: samples and a search, with timeouts, spurious wakeups and any waiter for `notify_one`.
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
    pub(crate) fn scale(self, executions: usize) -> usize {
        match self {
            Effort::Quick => executions / 40,
            Effort::Standard => executions,
            Effort::Deep => executions * 25,
        }
    }
}

/// Values of loom's `preemption_bound`, each with its budget.
const LOOM_SEARCHES: [(Option<usize>, usize); 4] = [
    (Some(1), 6_000),
    (Some(2), 4_000),
    (Some(3), 2_000),
    (None, 2_000),
];
const SHUTTLE_EXECUTIONS: usize = 2_000;
const SHUTTLE_SEED: u64 = 1;
const PCT_DEPTH: usize = 3;
/// An execution longer than this is a livelock.
const MAX_STEPS: usize = 20_000;

/// Which schedules a search covered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    /// All that the engine can tell apart.
    Exhaustive,
    /// Those that loom runs at this `preemption_bound`. That is not every schedule with so many
    /// preemptions, nor even with one fewer.
    LoomsBound(usize),
    /// All within each of these bounds on the model backend, and a sample of the others.
    Bounds {
        /// None includes another.
        bounds: Vec<Bound>,
        /// Whether one has any number of preemptions, and a fault too if the scenario is timed.
        is_exhaustive: bool,
    },
    /// Only those that the budget allowed, of a search that would have gone on.
    CutShort,
    /// A seeded random sample.
    Sampled,
    /// Enough to find the deadlock that the scenario is known to have.
    FoundTheBug,
}

/// What a search that passed has shown.
#[derive(Clone, Debug, PartialEq, Eq)]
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
        let body = self.body(engine);
        let search = match engine {
            Engine::Loom => deepen_loom,
            Engine::Shuttle => sample_shuttle,
            Engine::Model => {
                let budgets = match self.bodies[0].0 {
                    Engine::Loom => Budgets::SMALL,
                    Engine::Shuttle => Budgets::LARGE,
                    Engine::Model => Budgets::TIMED,
                };
                return model_search::check(body, &budgets, effort);
            }
        };
        let counted = Counted::new(body);
        if !self.must_deadlock {
            return Ok(search(&counted, effort));
        }
        let panic = catch_unwind(AssertUnwindSafe(|| search(&counted, Effort::Deep)))
            .expect_err("the checker missed a known deadlock");
        let message = panic.downcast_ref::<String>().map_or("", String::as_str);
        assert!(message.starts_with("deadlock"), "not a deadlock: {message}");
        Ok(counted.take(Reach::FoundTheBug))
    }

    /// How many executions a search with no faults and no bound needs, if that is under `limit`.
    /// Panics if the scenario fails.
    #[must_use]
    pub fn executions_to_the_end(&self, engine: Engine, limit: usize) -> Option<usize> {
        let body = self.body(engine);
        if engine == Engine::Loom {
            let executions = run_loom(&Counted::new(body), None, limit).executions;
            return Some(executions).filter(|&it| it < limit);
        }
        let checker = model_search::checker()
            .engines([model::Engine::Loom])
            .faults(0);
        let coverage = checker.loom_executions(limit).run(move || body()).unwrap();
        (coverage.is_exhaustive()).then(|| coverage.of(model::Engine::Loom).executions())
    }

    fn body(&self, engine: Engine) -> Body {
        let found = self.bodies.iter().find(|(on, _)| *on == engine);
        let (_, body) = found.unwrap_or_else(|| panic!("{} does not run on {engine}", self.name));
        body.clone()
    }
}

fn run_loom(counted: &Counted, bound: Option<usize>, budget: usize) -> Coverage {
    // Every limit is set here, so that no `LOOM_*` variable can shorten the search unseen.
    let mut loom = loom::model::Builder::new();
    loom.preemption_bound = bound;
    loom.max_branches = MAX_STEPS;
    loom.max_permutations = Some(budget + 1);
    loom.max_duration = None;
    loom.checkpoint_file = None;
    loom.checkpoint_interval = 1;
    loom.check(counted.body());
    counted.take(bound.map_or(Reach::Exhaustive, Reach::LoomsBound))
}

/// Raises the preemption bound while the budget lasts, and reports the last search that finished.
fn deepen_loom(counted: &Counted, effort: Effort) -> Coverage {
    // A search that is cut short adds little, so one that is unlikely to finish is not begun.
    const USUAL_GROWTH: usize = 6;
    let mut finished: Option<Coverage> = None;
    for (bound, budget) in LOOM_SEARCHES {
        let budget = effort.scale(budget);
        if (finished.as_ref()).is_some_and(|last| last.executions * USUAL_GROWTH > budget) {
            break;
        }
        let coverage = run_loom(counted, bound, budget);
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
