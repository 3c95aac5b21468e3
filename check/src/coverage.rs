//! What a passing check did, and so what it shows.

use std::{env, fmt};

use super::engine::{Budget, Shard, Tally};

/// shuttle's schedulers take their seed from this variable if it is set, whatever they are given.
const SHUTTLES_SEED: &str = "SHUTTLE_RANDOM_SEED";

/// A way of picking schedules.
///
/// ```
/// assert_eq!(wakeproof::model::Engine::Loom.to_string(), "loom");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Engine {
    /// Random and PCT samples, for any number of threads.
    Shuttle,
    /// Every schedule within a [`Bound`], for up to five threads.
    Loom,
}

/// How far an engine got.
///
/// ```
/// assert_eq!(wakeproof::model::Progress::CutShort.to_string(), "cut short");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It did all that it was asked: shuttle drew its samples, or loom searched the highest bound.
    Complete,
    /// Its budget ran out first.
    CutShort,
    /// It did not run, or could not follow the program, for this reason.
    Skipped(&'static str),
}

/// The schedules that a search covers.
///
/// ```
/// let bound = wakeproof::model::Bound { preemptions: Some(2), faults: 1 };
/// assert_eq!(bound.to_string(), "up to 2 preemptions and 1 fault");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bound {
    /// How often a thread that could go on is interrupted. `None` is any number of times.
    pub preemptions: Option<usize>,
    /// How many [faults](super::Checker::faults) there are in one execution.
    pub faults: usize,
}

/// What each engine did in a check that passed. `Display` gives a line for each.
///
/// ```
/// let coverage = wakeproof::model::Checker::new().run(|| ())?;
/// for row in coverage.engines() {
///     let (engine, threads, executions) = (row.engine(), row.threads(), row.executions());
///     println!("{engine}: {threads} {executions} {:?} {}", row.bound(), row.progress());
/// }
/// assert!(coverage.is_exhaustive() && coverage.waits_spared() == 0);
/// assert_eq!((coverage.seed(), coverage.shard()), (0, (1, 1)));
/// # Ok::<(), wakeproof::model::Failure>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage {
    engines: [EngineCoverage; 2],
    seed: u64,
    shard: Shard,
    shuttles_seed: Option<String>,
    waits_spared: usize,
}

/// What one engine did.
///
/// ```
/// use wakeproof::model::{Checker, Engine};
///
/// let coverage = Checker::new().run(|| ())?;
/// let loom = coverage.of(Engine::Loom);
/// assert_eq!((loom.threads(), loom.spins_cut(), loom.timers_held()), (1, false, false));
/// # Ok::<(), wakeproof::model::Failure>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EngineCoverage {
    engine: Engine,
    threads: usize,
    executions: usize,
    bound: Option<Bound>,
    progress: Progress,
    spins_cut: bool,
    timers_held: bool,
}

impl Coverage {
    pub(crate) fn skipped(why: &'static str, seed: u64, shard: Shard) -> Self {
        let skipped =
            |engine| EngineCoverage::new(engine, Tally::default(), None, Progress::Skipped(why));
        Coverage {
            engines: [Engine::Shuttle, Engine::Loom].map(skipped),
            seed,
            shard,
            shuttles_seed: env::var(SHUTTLES_SEED).ok(),
            waits_spared: 0,
        }
    }

    pub(crate) fn set(&mut self, coverage: EngineCoverage) {
        self.engines[coverage.engine as usize] = coverage;
    }

    pub(crate) fn set_progress(&mut self, engine: Engine, progress: Progress) {
        self.engines[engine as usize].progress = progress;
    }

    pub(crate) fn set_waits_spared(&mut self, waits: usize) {
        self.waits_spared = waits;
    }

    /// Both engines, in the order they run.
    #[must_use]
    pub fn engines(&self) -> &[EngineCoverage] {
        &self.engines
    }

    /// One engine.
    #[must_use]
    pub fn of(&self, engine: Engine) -> &EngineCoverage {
        &self.engines[engine as usize]
    }

    /// Whether loom searched every schedule, with no preemption bound, for every set of faults
    /// within the fault budget. Never true of one shard among several, or if a spin was cut, a
    /// timer held or a wait spared.
    #[must_use]
    pub fn is_exhaustive(&self) -> bool {
        let loom = self.of(Engine::Loom);
        loom.progress == Progress::Complete
            && loom.bound.is_some_and(|bound| bound.preemptions.is_none())
            && !loom.spins_cut
            && !loom.timers_held
            && self.waits_spared == 0
            && self.shard.count == 1
    }

    /// How many waits the lost-wakeup pass left alone, because it had raised a false alarm there.
    /// After six on one line it leaves every wait on that line alone.
    #[must_use]
    pub fn waits_spared(&self) -> usize {
        self.waits_spared
    }

    /// The seed of shuttle's samples. If `SHUTTLE_RANDOM_SEED` is set they depend on that too, and
    /// `Display` says so.
    #[must_use]
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// `(k, n)`: this is part `k` of `n`.
    #[must_use]
    pub fn shard(&self) -> (usize, usize) {
        (self.shard.index + 1, self.shard.count)
    }
}

impl EngineCoverage {
    fn new(engine: Engine, tally: Tally, bound: Option<Bound>, progress: Progress) -> Self {
        EngineCoverage {
            engine,
            threads: tally.threads,
            executions: tally.executions,
            bound,
            progress,
            spins_cut: tally.backed_off,
            timers_held: tally.timers_held,
        }
    }

    pub(crate) fn sampled(tally: Tally, budget: Budget) -> Self {
        let progress = if tally.executions < budget.executions {
            Progress::CutShort
        } else {
            Progress::Complete
        };
        EngineCoverage::new(Engine::Shuttle, tally, None, progress)
    }

    pub(crate) fn systematic(tally: Tally, bound: Option<Bound>, progress: Progress) -> Self {
        EngineCoverage::new(Engine::Loom, tally, bound, progress)
    }

    /// Which engine this is.
    #[must_use]
    pub fn engine(&self) -> Engine {
        self.engine
    }

    /// The most threads in one execution, the body's included.
    #[must_use]
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// How many times it ran the body.
    #[must_use]
    pub fn executions(&self) -> usize {
        self.executions
    }

    /// The highest bound that was searched to the end. `None` if there was none, and for samples.
    #[must_use]
    pub fn bound(&self) -> Option<Bound> {
        self.bound
    }

    /// Whether it finished.
    #[must_use]
    pub fn progress(&self) -> Progress {
        self.progress
    }

    /// Whether a thread that spun, or ran for hundreds of steps, was made to let the others run.
    /// Schedules in which it would have gone on are then left out.
    #[must_use]
    pub fn spins_cut(&self) -> bool {
        self.spins_cut
    }

    /// Whether a timer was taken for a [watchdog](super::Checker::long_timeout). Schedules in which
    /// it fires while a thread can run are then left out.
    #[must_use]
    pub fn timers_held(&self) -> bool {
        self.timers_held
    }
}

/// "1 fault", "2 faults".
pub(crate) fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Engine::Shuttle => "shuttle",
            Engine::Loom => "loom",
        })
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Progress::Complete => f.pad("complete"),
            Progress::CutShort => f.pad("cut short"),
            Progress::Skipped(why) => f.pad(&format!("skipped: {why}")),
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let faults = counted(self.faults, "fault");
        f.pad(&match self.preemptions {
            Some(most) => format!("up to {} and {faults}", counted(most, "preemption")),
            None => format!("any number of preemptions and up to {faults}"),
        })
    }
}

impl fmt::Display for EngineCoverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.engine, self.progress)?;
        if self.executions == 0 {
            return Ok(());
        }
        let executions = counted(self.executions, "execution");
        write!(f, "; {executions}, {}", counted(self.threads, "thread"))?;
        match (self.engine, self.bound) {
            (Engine::Shuttle, _) => write!(f, "; sampled")?,
            (Engine::Loom, None) => write!(f, "; no bound searched to the end")?,
            (Engine::Loom, Some(bound)) => write!(f, "; searched with {bound}")?,
        }
        if self.spins_cut && self.engine == Engine::Loom {
            write!(f, ", except where a busy thread was made to give way")?;
        }
        if self.timers_held {
            write!(f, "; long timers were kept from racing")?;
        }
        Ok(())
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([shuttle, loom], (k, n)) = (&self.engines, self.shard());
        writeln!(f, "{shuttle}\n{loom}")?;
        if self.waits_spared > 0 {
            let waits = counted(self.waits_spared, "wait");
            writeln!(f, "lost-wakeup pass: {waits} spared after a false alarm")?;
        }
        write!(f, "seed {}", self.seed)?;
        if let Some(seed) = &self.shuttles_seed {
            write!(f, " with {SHUTTLES_SEED}={seed}")?;
        }
        write!(f, ", shard {k} of {n}")
    }
}
