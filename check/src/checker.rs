//! The entry point: a check's settings, and the order of its passes.

use std::env;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::diagnosis::Examiner;
use super::engine::{self, Body, Budget, Shard, Tally};
use super::runtime::{self, Execution, Rehearsals, Rules, Spared, Stop, Verdict};
use super::sync::unpoisoned;
use super::{Coverage, Engine, EngineCoverage, Failure, FailureKind, Progress};

/// Set to a replay token, it makes every check replay that schedule instead of searching.
pub(crate) const REPLAY_VARIABLE: &str = "WAKEPROOF_REPLAY";

/// The default budgets, in executions.
const SHUTTLE_EXECUTIONS: usize = 2_000;
const LOOM_EXECUTIONS: usize = 1_500;

/// A default budget also ends after this many steps, so that a long program stays quick to check.
const DEFAULT_STEPS: usize = 120_000;

/// Runs `body` under many schedules, with the defaults of [`Checker`].
///
/// # Panics
///
/// With the report, if a schedule fails.
///
/// ```
/// use wakeproof::model::{self, sync::Arc, sync::Mutex, thread};
///
/// model::check(|| {
///     let count = Arc::new(Mutex::new(0));
///     let theirs = count.clone();
///     let other = thread::spawn(move || *theirs.lock().unwrap() += 1);
///     *count.lock().unwrap() += 1;
///     other.join().unwrap();
///     assert_eq!(*count.lock().unwrap(), 2);
/// });
/// ```
#[track_caller]
pub fn check(body: impl Fn() + Send + Sync + 'static) {
    if let Err(failure) = Checker::new().run(body) {
        panic!("{failure}");
    }
}

/// A check and its settings. Budgets count executions, not time, so a result is reproducible.
///
/// ```
/// use wakeproof::model::{Checker, Engine, Progress, thread};
///
/// let checker = Checker::new().shuttle_executions(100).seed(7).shard(2, 4);
/// let coverage = checker.run(|| thread::spawn(|| ()).join().unwrap())?;
/// assert_eq!(coverage.of(Engine::Shuttle).executions(), 100);
/// assert_eq!(coverage.of(Engine::Loom).progress(), Progress::Complete);
/// # Ok::<(), wakeproof::model::Failure>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a checker does nothing until `run` or `replay`"]
pub struct Checker {
    rules: Rules,
    engines: Vec<Engine>,
    shuttle_executions: Option<usize>,
    loom_executions: Option<usize>,
    preemptions: Option<usize>,
    faults: usize,
    rehearsals: Rehearsals,
    seed: u64,
    shard: Shard,
    stall_timeout: Duration,
}

impl Default for Checker {
    fn default() -> Self {
        Checker::new()
    }
}

impl Checker {
    /// A checker with the defaults, which each setter names.
    ///
    /// ```
    /// assert!(wakeproof::model::Checker::new().run(|| ()).is_ok());
    /// ```
    pub fn new() -> Self {
        Checker {
            rules: Rules {
                allow_polling: false,
                long_timeout: Duration::from_secs(1),
                max_steps: 50_000,
            },
            engines: vec![Engine::Shuttle, Engine::Loom],
            shuttle_executions: None,
            loom_executions: None,
            preemptions: None,
            faults: 3,
            rehearsals: Rehearsals::Sometimes,
            seed: 0,
            shard: Shard { index: 0, count: 1 },
            stall_timeout: Duration::from_secs(10),
        }
    }

    /// Lets a timer be what makes a waiter see a change, which is otherwise a
    /// [`LostWakeup`](super::FailureKind::LostWakeup).
    ///
    /// ```
    /// let checker = wakeproof::model::Checker::new().allow_polling();
    /// ```
    pub fn allow_polling(mut self) -> Self {
        self.rules.allow_polling = true;
        self
    }

    /// Which engines run. The default is both.
    ///
    /// # Panics
    ///
    /// If there is none.
    ///
    /// ```
    /// use wakeproof::model::{Checker, Engine};
    /// let checker = Checker::new().engines([Engine::Loom]);
    /// ```
    #[track_caller]
    pub fn engines(mut self, engines: impl IntoIterator<Item = Engine>) -> Self {
        self.engines = engines.into_iter().collect();
        assert!(!self.engines.is_empty(), "a check needs an engine");
        self
    }

    /// How many schedules shuttle samples. The default is 2,000, or as many as take 120,000 steps.
    ///
    /// # Panics
    ///
    /// If it is 0. Turn an engine off with [`engines`](Self::engines).
    ///
    /// ```
    /// let checker = wakeproof::model::Checker::new().shuttle_executions(100_000);
    /// ```
    #[track_caller]
    pub fn shuttle_executions(mut self, executions: usize) -> Self {
        assert!(executions > 0, "a budget of 0 executions checks nothing");
        self.shuttle_executions = Some(executions);
        self
    }

    /// The most executions of loom's search, over all bounds. The default is 1,500, or as many as
    /// take about 120,000 steps.
    ///
    /// # Panics
    ///
    /// If it is 0. Turn an engine off with [`engines`](Self::engines).
    ///
    /// ```
    /// let checker = wakeproof::model::Checker::new().loom_executions(usize::MAX);
    /// ```
    #[track_caller]
    pub fn loom_executions(mut self, executions: usize) -> Self {
        assert!(executions > 0, "a budget of 0 executions checks nothing");
        self.loom_executions = Some(executions);
        self
    }

    /// The preemption bound at which loom's search is complete. By default there is none: it goes
    /// on to all schedules, budget allowing.
    ///
    /// ```
    /// let checker = wakeproof::model::Checker::new().preemptions(2);
    /// ```
    pub fn preemptions(mut self, preemptions: u8) -> Self {
        self.preemptions = Some(preemptions.into());
        self
    }

    /// The most faults in one execution. The default is 3.
    ///
    /// A fault is a spurious wakeup, a timer that fires while other threads could still run, a
    /// woken waiter that runs after its deadline, or a spurious failure of
    /// `compare_exchange_weak`. Under loom, so is a `notify_one` that skips the longest waiter.
    /// Unless this is 0, a quarter of shuttle's samples also wake each wait spuriously once.
    ///
    /// ```
    /// let checker = wakeproof::model::Checker::new().faults(1);
    /// ```
    pub fn faults(mut self, faults: usize) -> Self {
        self.faults = faults;
        self
    }

    /// A wait or sleep this long is taken for a watchdog: it ends by its timer only when no thread
    /// can run. The default is 1 s. With [`Duration::MAX`] every timer races with the threads, and
    /// with [`Duration::ZERO`] none does.
    ///
    /// ```
    /// let checker = wakeproof::model::Checker::new().long_timeout(std::time::Duration::MAX);
    /// ```
    pub fn long_timeout(mut self, threshold: Duration) -> Self {
        self.rules.long_timeout = threshold;
        self
    }

    /// How many operations one execution may take before it is
    /// [`NoProgress`](super::FailureKind::NoProgress). The default is 50,000.
    ///
    /// # Panics
    ///
    /// If it is 0.
    ///
    /// ```
    /// let checker = wakeproof::model::Checker::new().max_steps(1_000_000);
    /// ```
    #[track_caller]
    pub fn max_steps(mut self, steps: usize) -> Self {
        assert!(steps > 0, "an execution needs at least one step");
        self.rules.max_steps = steps;
        self
    }

    /// Picks shuttle's samples. The default is 0.
    ///
    /// ```
    /// let checker = wakeproof::model::Checker::new().seed(2027);
    /// ```
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Does part `k` of `n`, counting from 1. Each part has the whole budget, draws samples of its
    /// own and takes a share of loom's sets of faults. A bound is searched once all parts reach it.
    ///
    /// # Panics
    ///
    /// Unless `1 <= k <= n`.
    ///
    /// ```
    /// let checker = wakeproof::model::Checker::new().shard(3, 8);
    /// ```
    #[track_caller]
    pub fn shard(mut self, k: usize, n: usize) -> Self {
        assert!(
            (1..=n).contains(&k),
            "there is no shard {k} of {n}: shards count from 1"
        );
        self.shard = Shard {
            index: k - 1,
            count: n,
        };
        self
    }

    /// How much real time may pass between two operations before the body is taken to be blocked
    /// on something that the checker cannot see. The default is 10 s.
    ///
    /// Shorter pauses count too if they keep coming, as with std's `sleep` in every execution: when
    /// they add up to this time, or leave it fewer than 1,000 operations at over 10 ms each.
    ///
    /// # Panics
    ///
    /// If it is zero.
    ///
    /// ```
    /// let checker = wakeproof::model::Checker::new().stall_timeout(std::time::Duration::MAX);
    /// ```
    #[track_caller]
    pub fn stall_timeout(mut self, timeout: Duration) -> Self {
        assert!(!timeout.is_zero(), "a stall timeout of zero fails any body");
        self.stall_timeout = timeout;
        self
    }

    /// Runs `body` under one schedule after another: shuttle's samples, then loom's search.
    ///
    /// If the environment variable `WAKEPROOF_REPLAY` holds a token, it only replays that.
    ///
    /// # Errors
    ///
    /// The first failure, with its schedule shortened.
    ///
    /// ```
    /// let coverage = wakeproof::model::Checker::new().run(|| assert_eq!(1 + 1, 2))?;
    /// println!("{coverage}");
    /// # Ok::<(), wakeproof::model::Failure>(())
    /// ```
    pub fn run(&self, body: impl Fn() + Send + Sync + 'static) -> Result<Coverage, Failure> {
        let examiner = self.examiner(Arc::new(body));
        if let Some(token) = env::var_os(REPLAY_VARIABLE).filter(|token| !token.is_empty()) {
            examiner.replay_token(&token.to_string_lossy())?;
            return Ok(self.coverage("WAKEPROOF_REPLAY is set, and its one schedule passed"));
        }
        self.find(&examiner).map_err(|stop| {
            let stop = self.clearer_failure(&examiner, &stop).unwrap_or(stop);
            examiner.under(stop.execution.rules).diagnose(stop)
        })
    }

    /// Searches, and starts again after each false alarm.
    fn find(&self, examiner: &Examiner) -> Result<Coverage, Stop> {
        let (examiner, mut spared) = (examiner.under(self.rules), Vec::new());
        loop {
            match self.search(&examiner.body, spared.clone()) {
                Ok(coverage) => return Ok(coverage),
                Err(stop) => spared.push(examiner.dismiss(&stop).ok_or(stop)?),
            }
        }
    }

    /// Runs `body` under the one schedule that `token` names, with the settings it was found under.
    ///
    /// # Errors
    ///
    /// The same failure again. [`Misuse`](super::FailureKind::Misuse) if the token is garbled, or
    /// `body` no longer takes the steps that it records.
    ///
    /// ```
    /// use wakeproof::model::{Checker, thread};
    ///
    /// let body = || thread::park();
    /// let failure = Checker::new().run(body).unwrap_err();
    /// let again = Checker::new().replay(failure.replay_token(), body).unwrap_err();
    /// assert_eq!(again.to_string(), failure.to_string());
    /// ```
    pub fn replay(
        &self,
        token: &str,
        body: impl Fn() + Send + Sync + 'static,
    ) -> Result<(), Failure> {
        self.examiner(Arc::new(body)).replay_token(token)
    }

    /// Searches again, if the bug behind `found` may also show as a kind that says more about it.
    fn clearer_failure(&self, examiner: &Examiner, found: &Stop) -> Option<Stop> {
        use FailureKind::{Deadlock, LeakedThread, LostWakeup, Panic};
        let (checker, clearer) = match (found.kind(), &found.verdict) {
            // A wait with no timeout may be rescued by another thread's timer, or never.
            (LostWakeup, Verdict::LostWakeup(lost)) if lost.timeout.is_none() => {
                (self.clone().allow_polling(), &[Deadlock, LeakedThread][..])
            }
            // The panic may be the program's own complaint about a timeout that hides a lost wakeup.
            (Panic, _) if found.execution.unjudged_watchdog && self.faults > 0 => {
                let mut checker = self.clone().engines([Engine::Shuttle]);
                checker.rehearsals = Rehearsals::Always;
                (checker, &[LostWakeup][..])
            }
            _ => return None,
        };
        (checker.find(examiner).err()).filter(|stop| clearer.contains(&stop.kind()))
    }

    fn examiner(&self, body: Body) -> Examiner {
        Examiner {
            body,
            rules: self.rules,
            stall_timeout: self.stall_timeout,
            parked: Rc::default(),
        }
    }

    /// What is covered before any engine has run.
    fn coverage(&self, why: &'static str) -> Coverage {
        Coverage::skipped(why, self.seed, self.shard)
    }

    fn budget(&self, executions: Option<usize>, default: usize) -> Budget {
        Budget {
            executions: executions.unwrap_or(default),
            steps: executions.map_or(DEFAULT_STEPS, |_| usize::MAX),
            faults: self.faults,
            shard: self.shard,
        }
    }

    /// Runs the engines. `spared` are the waits that the lost-wakeup pass leaves alone.
    fn search(&self, body: &Body, spared: Vec<Spared>) -> Result<Coverage, Stop> {
        let mut coverage = self.coverage("turned off");
        coverage.set_waits_spared(spared.len());
        let coverage = Arc::new(Mutex::new(coverage));
        let update = {
            let coverage = coverage.clone();
            move |engine| unpoisoned(coverage.lock()).set(engine)
        };
        let mut execution = Execution::new(self.rules);
        execution.spared = spared;
        let (this, body) = (self.clone(), body.clone());
        let outcome = runtime::supervise(execution, self.stall_timeout, move || {
            let mut sampled = Tally::default();
            if this.engines.contains(&Engine::Shuttle) {
                let budget = this.budget(this.shuttle_executions, SHUTTLE_EXECUTIONS);
                sampled = engine::sample(body.clone(), budget, this.seed, this.rehearsals);
                update(EngineCoverage::sampled(sampled, budget));
            }
            if this.engines.contains(&Engine::Loom) {
                let budget = this.budget(this.loom_executions, LOOM_EXECUTIONS);
                engine::search(body, budget, this.preemptions, sampled, update);
            }
        });
        let mut coverage = unpoisoned(coverage.lock()).clone();
        if let Err(stop) = outcome {
            // If loom alone cannot follow the program, nothing would have checked it.
            match stop.verdict {
                Verdict::Beyond(why) if self.engines.contains(&Engine::Shuttle) => {
                    coverage.set_progress(Engine::Loom, Progress::Skipped(why));
                }
                _ => return Err(stop),
            }
        }
        Ok(coverage)
    }
}
