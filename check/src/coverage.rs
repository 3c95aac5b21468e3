//! What a passing check did, and so what it shows.

use std::fmt;

use wakeproof_explore::counted;

use crate::Checker;
use crate::findings::Findings;
use crate::runtime::Carrier;
use crate::tally::{Shard, Tally};

/// A way of picking schedules. Each is the checker's own, and is named for the tool that is known
/// for that way.
///
/// ```
/// assert_eq!(wakeproof::model::Engine::Loom.to_string(), "search");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Engine {
    /// Random samples.
    Shuttle,
    /// The systematic search: every schedule within a [`Bound`].
    Loom,
}

/// How far an engine got.
///
/// ```
/// assert_eq!(wakeproof::model::Progress::CutShort.to_string(), "cut short");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It did all that it was asked: it drew its samples, or searched the highest bound.
    Complete,
    /// Its budget ran out first.
    CutShort,
    /// It did not run, for this reason.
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

impl Bound {
    /// Whether every schedule within `other` is within this bound.
    #[must_use]
    pub fn includes(self, other: Bound) -> bool {
        let most = |bound: Bound| bound.preemptions.unwrap_or(usize::MAX);
        most(self) >= most(other) && self.faults >= other.faults
    }
}

/// What each engine did in a check that passed. `Display` gives a line for each, and one for each
/// thing that was left out.
///
/// ```
/// let coverage = wakeproof::model::Checker::new().run(wakeproof::model::thread::yield_now)?;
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
    waits_spared: usize,
    left_out: Vec<String>,
    carrier: Carrier,
    bounds: Vec<Bound>,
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
    pub(crate) fn of_check(checker: &Checker, findings: &Findings) -> Self {
        let progress = |is_done| {
            if is_done {
                Progress::Complete
            } else {
                Progress::CutShort
            }
        };
        let mut engines = EngineCoverage::skipped("turned off");
        if let Some((tally, budget)) = &findings.sampled {
            engines[0].fill(tally, progress(tally.executions >= budget.executions));
        }
        let mut bounds = Vec::new();
        if let Some(searched) = &findings.searched {
            engines[1].fill(&searched.tally, progress(searched.covers(checker.goal())));
            bounds.clone_from(&searched.bounds);
            engines[1].bound = bounds.last().copied();
        }
        Coverage {
            engines,
            seed: checker.seed,
            shard: checker.shard,
            waits_spared: findings.waits_spared,
            left_out: findings.left_out(checker.faults),
            carrier: findings.carrier,
            bounds,
        }
    }

    pub(crate) fn of_replay(checker: &Checker) -> Self {
        Coverage {
            engines: EngineCoverage::skipped(
                "WAKEPROOF_REPLAY is set, and its one schedule passed",
            ),
            ..Coverage::of_check(checker, &Findings::default())
        }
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

    /// Whether every schedule was searched, with no preemption bound and every set of faults within
    /// the fault budget. Never true of one shard among several, or if anything was
    /// [left out](Self::left_out).
    #[must_use]
    pub fn is_exhaustive(&self) -> bool {
        let search = self.of(Engine::Loom);
        search.progress == Progress::Complete
            && search
                .bound
                .is_some_and(|bound| bound.preemptions.is_none())
            && self.left_out.is_empty()
            && self.shard.count == 1
    }

    /// The bounds that were searched to the end. There are several if one has more preemptions and
    /// another more faults.
    #[must_use]
    pub fn bounds(&self) -> &[Bound] {
        &self.bounds
    }

    /// What was not checked even within those bounds, in words.
    #[must_use]
    pub fn left_out(&self) -> &[String] {
        &self.left_out
    }

    /// The one line that [`check`](crate::check) prints.
    #[must_use]
    pub fn summary(&self) -> String {
        let [samples, search] = &self.engines;
        let verdict = match (search.progress, self.is_exhaustive()) {
            (Progress::Skipped(why), _) => format!("with no search ({why})"),
            (_, true) => format!("exhaustive: {}", self.reach()),
            (_, false) => format!("in part: {}", self.reach()),
        };
        format!(
            "passed, {verdict}; {}, {} and {}{}",
            counted(samples.threads.max(search.threads), "thread"),
            counted(search.executions, "execution"),
            counted(samples.executions, "sample"),
            String::from_iter(self.left_out.iter().map(|it| format!("; left out: {it}"))),
        )
    }

    fn reach(&self) -> String {
        match Vec::from_iter(self.bounds.iter().map(Bound::to_string))[..] {
            [] => "no bound searched to the end".into(),
            ref bounds => format!("searched with {}", bounds.join(", and with ")),
        }
    }

    /// How many waits the lost-wakeup pass left alone, because it had raised a false alarm there.
    /// After six on one line it leaves every wait on that line alone.
    #[must_use]
    pub fn waits_spared(&self) -> usize {
        self.waits_spared
    }

    /// The seed of the samples.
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
    fn skipped(why: &'static str) -> [Self; 2] {
        [Engine::Shuttle, Engine::Loom].map(|engine| EngineCoverage {
            engine,
            threads: 0,
            executions: 0,
            bound: None,
            progress: Progress::Skipped(why),
            spins_cut: false,
            timers_held: false,
        })
    }

    fn fill(&mut self, tally: &Tally, progress: Progress) {
        (self.threads, self.executions) = (tally.threads.len(), tally.executions);
        self.timers_held = tally.held_a_timer || tally.excused.is_some();
        (self.spins_cut, self.progress) = (tally.backed_off, progress);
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

    /// The last of the [bounds](Coverage::bounds) that were searched to the end. `None` if there was
    /// none, and for samples.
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

    /// Whether a [long](super::Checker::long_timeout) sleep was kept from racing, or a panic was
    /// excused because a long wait had timed out early.
    #[must_use]
    pub fn timers_held(&self) -> bool {
        self.timers_held
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Engine::Shuttle => "samples",
            Engine::Loom => "search",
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
        write!(f, "; {executions}, {}", counted(self.threads, "thread"))
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([samples, search], (k, n)) = (&self.engines, self.shard());
        write!(f, "{samples}\n{search}")?;
        if search.executions > 0 {
            write!(f, "; {}", self.reach())?;
        }
        for what in &self.left_out {
            write!(f, "\nleft out: {what}")?;
        }
        write!(f, "\nseed {}, shard {k} of {n}", self.seed)?;
        if self.carrier == Carrier::OsThreads {
            write!(f, "; on OS threads, as the body uses std's thread-locals")?;
        }
        Ok(())
    }
}
