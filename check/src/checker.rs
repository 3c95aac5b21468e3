//! The entry point, and a check's settings.

use std::env;
use std::sync::Arc;
use std::time::Duration;

use crate::report::Detail;
use crate::runtime::{Body, Lab, Places, Rules};
use crate::tally::Shard;
use crate::{Coverage, Engine, Failure};

/// Set to a replay token, it makes every check replay that schedule instead of searching.
pub(crate) const REPLAY_VARIABLE: &str = "WAKEPROOF_REPLAY";
/// Set to anything, it does what [`Checker::whole_trace`] does.
pub(crate) const TRACE_VARIABLE: &str = "WAKEPROOF_WHOLE_TRACE";

/// Runs `body` under many schedules, with the defaults of [`Checker`]. If all pass, it prints one
/// line to stderr that says what was covered, and what was left out.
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
    match Checker::new().run(body) {
        Ok(coverage) => eprintln!("wakeproof::model: {}", coverage.summary()),
        Err(failure) => panic!("{failure}"),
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
    pub(crate) engines: Vec<Engine>,
    pub(crate) shuttle_executions: Option<usize>,
    pub(crate) loom_executions: Option<usize>,
    pub(crate) preemptions: Option<usize>,
    pub(crate) faults: usize,
    pub(crate) rehearse_one_in: usize,
    pub(crate) seed: u64,
    pub(crate) shard: Shard,
    stall_timeout: Duration,
    detail: Detail,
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
                allow_panics: false,
                polling: Places::default(),
                endless: Places::default(),
            },
            engines: vec![Engine::Shuttle, Engine::Loom],
            shuttle_executions: None,
            loom_executions: None,
            preemptions: None,
            faults: 3,
            rehearse_one_in: 4,
            seed: 0,
            shard: Shard { index: 0, count: 1 },
            stall_timeout: Duration::from_secs(10),
            detail: Detail::LastSteps,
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

    /// Allows polling in one place, and judges every other wait. `place` is a thread's name or the
    /// `file:line` of a wait, as a report gives them. Leading directories may be left out.
    ///
    /// ```
    /// let checker = wakeproof::model::Checker::new().allow_polling_in("flusher");
    /// let checker = checker.allow_polling_in("src/log.rs:42");
    /// ```
    pub fn allow_polling_in(mut self, place: &str) -> Self {
        self.rules.polling.add(place);
        self
    }

    /// Lets a thread live for ever, which is otherwise a
    /// [`LeakedThread`](super::FailureKind::LeakedThread). `thread` is its name, or the `file:line`
    /// that spawns it.
    ///
    /// An execution ends when all other threads have, and this one waits, sleeps or spins. As at the
    /// end of a process, nothing that it holds is dropped.
    ///
    /// ```
    /// use wakeproof::model::{Checker, thread};
    ///
    /// let forever = || loop { thread::park() };
    /// let body = move || drop(thread::Builder::new().name("reaper".into()).spawn(forever));
    /// assert!(Checker::new().allow_endless("reaper").run(body).is_ok());
    /// ```
    pub fn allow_endless(mut self, thread: &str) -> Self {
        self.rules.endless.add(thread);
        self
    }

    /// Lets threads and tasks panic, for a test of what happens then. By default any panic fails
    /// the check, even one that is caught. A panic that ends the body always does.
    ///
    /// ```
    /// use wakeproof::model::{Checker, thread};
    ///
    /// let body = || assert!(thread::spawn(|| panic!("expected")).join().is_err());
    /// assert!(Checker::new().allow_panics().run(body).is_ok());
    /// ```
    pub fn allow_panics(mut self) -> Self {
        self.rules.allow_panics = true;
        self
    }

    /// Has a report show every step, and not only the last 40. Setting the environment variable
    /// `WAKEPROOF_WHOLE_TRACE` does the same.
    ///
    /// ```
    /// let checker = wakeproof::model::Checker::new().whole_trace();
    /// ```
    pub fn whole_trace(mut self) -> Self {
        self.detail = Detail::Whole;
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

    /// How many schedules are sampled. The default is 2,000, or as many as take 120,000 steps.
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

    /// The most executions of the systematic search, over all bounds. The default is 15,000, or as
    /// many as take 600,000 steps.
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

    /// The preemption bound at which the systematic search is complete. By default there is none: it goes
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
    /// thread that runs late after a wait or a sleep, or a spurious failure of
    /// `compare_exchange_weak`. In the systematic search, so is a `notify_one` that skips the longest
    /// waiter. Unless this is 0, a quarter of the samples also wake each wait spuriously once.
    ///
    /// ```
    /// let checker = wakeproof::model::Checker::new().faults(1);
    /// ```
    pub fn faults(mut self, faults: usize) -> Self {
        self.faults = faults;
        self
    }

    /// A timer this long may be a watchdog. The default is 1 s.
    ///
    /// Such a wait still times out while other threads can run, but after that only a hang is a
    /// failure, and a panic is not. Such a sleep ends only when no thread can run, and neither is
    /// ever late by a fault. With [`Duration::MAX`] no timer is long.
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

    /// Picks the samples. The default is 0.
    ///
    /// ```
    /// let checker = wakeproof::model::Checker::new().seed(2027);
    /// ```
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Does part `k` of `n`, counting from 1. Each part has the whole budget, draws samples of its
    /// own and takes a share of the systematic search. A bound is searched once all parts reach it.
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

    /// Runs `body` under one schedule after another: the samples, then the systematic search.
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
        let lab = self.lab(Arc::new(body));
        if let Some(token) = env::var_os(REPLAY_VARIABLE).filter(|token| !token.is_empty()) {
            lab.replay_token(&token.to_string_lossy(), self.detail())?;
            return Ok(Coverage::of_replay(self));
        }
        self.judge(&lab)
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
        self.lab(Arc::new(body)).replay_token(token, self.detail())
    }

    pub(crate) fn detail(&self) -> Detail {
        env::var_os(TRACE_VARIABLE).map_or(self.detail, |_| Detail::Whole)
    }

    pub(crate) fn lab(&self, body: Body) -> Lab {
        Lab::prepare();
        Lab {
            body,
            rules: self.rules.clone(),
            stall_timeout: self.stall_timeout,
        }
    }
}
