//! What a pool can tell about itself.

use super::Client;
use crate::buffer::bound;
use crate::job::{Request, RunResult};
use crate::kernel::{Backend, Role};

/// A pool's limits and counts at one moment. They are exact whenever no task is starting or ending.
///
/// ```
/// let pool = wakeproof::Pool::fixed(2)?;
/// pool.execute(|| ())?;
/// pool.wait_idle()?;
/// let stats = pool.stats();
/// assert_eq!((stats.threads, stats.active, stats.completed), (2, 0, 1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// How many workers never expire.
    pub core_threads: usize,
    /// How many workers may be started.
    pub max_threads: usize,
    /// How many tasks may wait, or `None` if there is no bound.
    pub capacity: Option<usize>,
    /// Live workers.
    pub threads: usize,
    /// The most workers that were ever alive together.
    pub largest: usize,
    /// Busy workers.
    pub active: usize,
    /// Tasks waiting for a worker.
    pub queued: usize,
    /// Timers that are waiting for their time, and so are not yet queued.
    pub timers: usize,
    /// Submitters, threads or futures, that are waiting for room.
    pub blocked: usize,
    /// Runs that returned.
    pub completed: u64,
    /// Runs that panicked.
    pub panicked: u64,
    /// Tasks removed by `cancel` or by a shutdown.
    pub cancelled: u64,
    /// Submissions refused.
    pub rejected: u64,
    /// Times that a full pool ran a task in place, discarded one or called a custom policy.
    pub overflowed: u64,
}

/// The rare events. A task that a worker completes is not counted: that follows from the rest.
#[derive(Default)]
pub(super) struct Tally {
    largest: u64,
    /// Tasks that a worker took and did not complete.
    incomplete: u64,
    completed_in_place: u64,
    panicked: u64,
    pub(super) cancelled: u64,
    pub(super) rejected: u64,
    pub(super) overflowed: u64,
}

impl Tally {
    pub(super) fn note_threads(&mut self, threads: u64) {
        self.largest = self.largest.max(threads);
    }

    pub(super) fn note_worker_run(&mut self, result: RunResult) {
        self.incomplete += u64::from(result != RunResult::Completed);
        self.panicked += u64::from(result == RunResult::Panicked);
    }

    pub(super) fn note_run_in_place(&mut self, result: RunResult) {
        self.completed_in_place += u64::from(result == RunResult::Completed);
        self.panicked += u64::from(result == RunResult::Panicked);
    }
}

impl<R: Request, B: Backend> Client<R, B> {
    /// The pool's limits and counts. See [`Stats`] for an example.
    #[must_use]
    pub fn stats(&self) -> Stats {
        let timers = self.shared.timers.armed();
        self.shared.look(|counts, state| {
            let tally = &state.tally;
            let finished = counts.accepted - counts.removed - counts.load();
            Stats {
                core_threads: counts.limits.core as usize,
                max_threads: counts.limits.max as usize,
                capacity: bound(&counts.limits),
                threads: counts.threads as usize,
                largest: tally.largest as usize,
                active: counts.busy as usize,
                queued: counts.queued.total() as usize,
                timers,
                blocked: (counts.waiting(Role::Sender) + counts.waiting(Role::SenderFuture))
                    as usize,
                completed: finished - tally.incomplete + tally.completed_in_place,
                panicked: tally.panicked,
                cancelled: tally.cancelled,
                rejected: tally.rejected,
                overflowed: tally.overflowed,
            }
        })
    }
}
