//! The life of a task with a handle, as pure transitions. The proofs search them all.

use super::Status;
use crate::job::Cause;

/// Where a task is in its life. Each transition is made under the task's lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TaskState {
    /// What its handle reports.
    pub status: Status,
    /// What `cancel_requested` tells it while it runs.
    pub is_cancel_requested: bool,
    /// A cancel or a panic has ended a periodic task during this run.
    is_last_run: bool,
}

/// What a cancel did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cancellation {
    /// It did not end the task.
    Refused,
    /// The task was pending and is now resolved. The caller drops its work.
    Resolved,
    /// The task is periodic, and this run is its last.
    LastRun,
}

/// What follows a run of a periodic task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterRun {
    /// It is pending again.
    Rearmed,
    /// A cancel has ended it. The runner drops its work and resolves it.
    Cancelled,
    /// The same, but the timers are closed and no cancel has come yet. The runner also counts it.
    Closed,
}

impl TaskState {
    /// A task that has not started.
    pub const NEW: TaskState = TaskState {
        status: Status::Pending,
        is_cancel_requested: false,
        is_last_run: false,
    };

    /// True if the caller now has the work, and must run it.
    #[inline]
    pub fn start(&mut self) -> bool {
        let is_pending = self.status == Status::Pending;
        if is_pending {
            self.status = Status::Running;
        }
        is_pending
    }

    /// The run has panicked, so no cancel can end the task any more.
    pub fn note_panic(&mut self) {
        self.is_last_run = true;
    }

    /// A periodic run has returned. `rearm` sets the next one, unless the timers are closed.
    pub fn after_run(&mut self, rearm: impl FnOnce() -> bool) -> AfterRun {
        if self.is_last_run {
            AfterRun::Cancelled
        } else if rearm() {
            self.status = Status::Pending;
            AfterRun::Rearmed
        } else {
            self.is_last_run = true;
            AfterRun::Closed
        }
    }

    /// The runner gives the task its final status.
    #[inline]
    pub fn resolve(&mut self, status: Status) {
        self.status = status;
    }

    /// Its job was dropped unrun. True if that resolved it, and the caller must drop its work.
    pub fn abandon(&mut self, rearm: impl FnOnce() -> bool) -> bool {
        let resolves = self.status == Status::Pending && !rearm();
        if resolves {
            self.status = Status::Cancelled;
        }
        resolves
    }

    /// `is_queued` says whether its job is in a pool's queue, or has only just left it.
    pub fn cancel(&mut self, cause: Cause, is_periodic: bool, is_queued: bool) -> Cancellation {
        match self.status {
            Status::Pending if cause == Cause::TimersEnd && is_queued && !is_periodic => {}
            Status::Pending => {
                self.status = Status::Cancelled;
                return Cancellation::Resolved;
            }
            Status::Running => {
                self.is_cancel_requested |= cause == Cause::Asked;
                if is_periodic && !self.is_last_run {
                    self.is_last_run = true;
                    return Cancellation::LastRun;
                }
            }
            Status::Completed | Status::Panicked | Status::Cancelled => {}
        }
        Cancellation::Refused
    }
}
