//! What a pool and a task with a handle know of each other.

#![forbid(unsafe_code)]

use std::sync::{Arc, Weak};

use crate::panic::Panic;
use crate::store::Ticket;

/// How a run ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Completed,
    Panicked,
    /// The task had been cancelled, and nothing ran.
    Skipped,
}

/// Why a task is being cancelled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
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
    /// Runs it, unless it is cancelled. A panic goes to `on_panic`, or else to its home's hook.
    fn run(self: Arc<Self>, on_panic: Option<&dyn Fn(&Panic)>) -> Outcome;

    /// Its job was dropped unrun.
    fn abandon(&self);

    /// True if this call ended it.
    fn cancel(&self, cause: Cause) -> bool;

    /// Called under a queue's lock, while the task waits for room.
    fn is_cancelled(&self) -> bool;

    /// Its job is entering a queue. False if it is already cancelled. Called under that queue's
    /// lock, so that no worker can run the job first.
    fn seat(&self, home: &Weak<dyn Home>, ticket: Ticket) -> bool;
}

/// The pool that a tracked task was last given to.
pub(crate) trait Home: Send + Sync {
    /// Counts a cancelled task, and frees its place if it is queued.
    fn release(&self, ticket: Option<Ticket>);

    /// Runs a task here and now, if it is queued and this thread is one of the pool's workers.
    fn run_if_queued(&self, ticket: Ticket);

    /// Calls the pool's panic hook.
    fn report(&self, panic: &Panic);
}
