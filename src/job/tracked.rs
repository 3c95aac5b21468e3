//! What a pool and a task with a handle know of each other.

#![forbid(unsafe_code)]

use std::sync::{Arc, Weak};

use super::Ticket;
use crate::pacing::spent::Spent;
use crate::panic::Panic;

/// How a run ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RunResult {
    Completed,
    Panicked,
    /// The task had been cancelled, and nothing ran.
    Skipped,
}

impl RunResult {
    /// That of a run which its owner is about to hear of. The runner hears first.
    #[inline]
    pub(crate) fn of<T>(ran: &Result<T, Panic>, runner: Option<&dyn Runner>) -> RunResult {
        if let Some(runner) = runner {
            _ = ran.as_ref().inspect_err(|panic| runner.report(panic));
            runner.before_resolve();
        }
        ran.as_ref()
            .map_or(RunResult::Panicked, |_| RunResult::Completed)
    }
}

/// Why a task is being cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Its handle or its set asked. A running task is told.
    Asked,
    /// The pool is shutting down, or has no thread for a timer. A running task is not told.
    Pool,
    /// A shutdown is ending the timers. As `Pool`, but a one-off that is queued is left to run.
    TimersEnd,
}

/// A task with a handle. Its closure lives with the handle and not in the queue, so that `cancel`
/// can drop it wherever its job has gone. None of these calls panics.
pub(crate) trait Tracked: Send + Sync {
    /// Runs it, unless it is cancelled. With no `runner`, a panic goes to its owning pool.
    fn run(self: Arc<Self>, runner: Option<&dyn Runner>) -> RunResult;

    /// Its job was dropped unrun.
    fn abandon(&self);

    /// True if this call ended it.
    fn cancel(&self, cause: Cause) -> bool;

    /// Its job is entering a queue. False if it is already cancelled. Called under that queue's
    /// lock, so that no worker can run the job first.
    fn mark_queued(&self, pool: &Weak<dyn OwningPool>, ticket: Ticket) -> bool;
}

/// Whoever is running a task.
pub(crate) trait Runner {
    /// Calls the pool's panic hook.
    fn report(&self, panic: &Panic);

    /// The task's handle is about to resolve.
    fn before_resolve(&self) {}

    /// Takes the box that a closure was in.
    fn recycle(&self, _spent: Spent) {}
}

/// A task that has just been cancelled, and the ticket that it had if it was queued.
pub(crate) struct Cancelled(pub(crate) Option<Ticket>);

/// The pool that a tracked task was last given to.
pub(crate) trait OwningPool: Runner + Send + Sync {
    /// Calls `cancel` under the pool's locks, and counts the task and frees its place in the same
    /// round. So whoever sees that it is cancelled also finds the place free.
    fn cancel(&self, cancel: &mut dyn FnMut() -> Option<Cancelled>);

    /// Runs a task now, if it is queued and this thread is one of the pool's workers. True if so.
    fn help(self: Arc<Self>, ticket: Ticket) -> bool;
}
