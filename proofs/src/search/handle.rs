//! The life of a task with a handle, beside any number of threads that cancel it or drop its job.

use wakeproof::Status;
use wakeproof::pure::{AfterRun, Cancellation, Cause, TaskState};

use super::{Machine, ensure, search};

/// Gives the number of states. They are finite, so this covers every run.
pub fn search_handles() -> Result<usize, String> {
    search([false, true].map(|is_periodic| Task {
        state: TaskState::NEW,
        is_periodic,
        work: Work::InCell,
        has_run: false,
        was_ended: false,
        was_asked: false,
    }))
}

#[derive(Clone, Debug)]
struct Task {
    state: TaskState,
    is_periodic: bool,
    work: Work,
    has_run: bool,
    /// Whether it has been counted as cancelled.
    was_ended: bool,
    /// Whether its handle asked it to stop while it ran.
    was_asked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Work {
    InCell,
    Running,
    /// The runner is dropping it, and will then give the task this status.
    Ending(Status),
    Dropped,
}

#[derive(Clone, Copy, Debug)]
enum Event {
    Start,
    Return { can_rearm: bool },
    Panic,
    Resolve(Status),
    Abandon { can_rearm: bool },
    Cancel { cause: Cause, is_queued: bool },
}

impl Machine for Task {
    type Event = Event;

    fn events(&self) -> Vec<Event> {
        let mut events = vec![Event::Start];
        for flag in [false, true] {
            let (can_rearm, is_queued) = (flag && self.is_periodic, flag);
            let causes = [Cause::Asked, Cause::Pool, Cause::TimersEnd];
            events.extend(causes.map(|cause| Event::Cancel { cause, is_queued }));
            events.push(Event::Abandon { can_rearm });
            match self.work {
                Work::Running => events.extend([Event::Return { can_rearm }, Event::Panic]),
                Work::Ending(status) => events.push(Event::Resolve(status)),
                Work::InCell | Work::Dropped => {}
            }
        }
        events
    }

    fn apply(&mut self, event: Event) -> Result<(), &'static str> {
        let (was, is_in_cell) = (self.state.status, self.work == Work::InCell);
        match event {
            Event::Start => {
                ensure(
                    self.state.start() == is_in_cell,
                    "whoever finds the work runs it",
                )?;
                if is_in_cell {
                    ensure(!self.was_ended, "a cancelled task never starts")?;
                    ensure(self.is_periodic || !self.has_run, "a one-off runs once")?;
                    (self.work, self.has_run) = (Work::Running, true);
                }
            }
            Event::Return { can_rearm } if self.is_periodic => self.after_run(can_rearm)?,
            Event::Return { .. } => self.work = Work::Ending(Status::Completed),
            Event::Panic => {
                self.state.note_panic();
                self.work = Work::Ending(Status::Panicked);
            }
            Event::Resolve(status) => {
                self.state.resolve(status);
                self.work = Work::Dropped;
                ensure(
                    self.state.status == status,
                    "a handle tells how its task ended",
                )?;
            }
            Event::Abandon { can_rearm } => {
                let resolves = self.state.abandon(|| can_rearm);
                ensure(
                    resolves == (is_in_cell && !can_rearm),
                    "a dropped job ends its task",
                )?;
                if resolves {
                    self.work = Work::Dropped;
                }
            }
            Event::Cancel { cause, is_queued } => self.cancel(cause, is_queued)?,
        }
        let status = self.state.status;
        ensure(
            !was.is_resolved() || status == was,
            "a resolved status is final",
        )?;
        ensure(
            self.state.is_cancel_requested == self.was_asked,
            "a task is told if it is asked",
        )?;
        let expected = match self.work {
            Work::InCell => Status::Pending,
            Work::Running | Work::Ending(_) => Status::Running,
            Work::Dropped if was == Status::Pending => Status::Cancelled,
            Work::Dropped => status,
        };
        ensure(status == expected, "the status says where the work is")
    }
}

impl Task {
    fn after_run(&mut self, can_rearm: bool) -> Result<(), &'static str> {
        let mut is_rearmed = false;
        let after = self.state.after_run(|| {
            is_rearmed = can_rearm;
            can_rearm
        });
        let expected = match (self.was_ended, can_rearm) {
            (true, _) => AfterRun::Cancelled,
            (false, true) => AfterRun::Rearmed,
            (false, false) => AfterRun::Closed,
        };
        ensure(
            after == expected,
            "a periodic task repeats until it is ended",
        )?;
        ensure(
            is_rearmed == (after == AfterRun::Rearmed),
            "only a task that repeats is armed",
        )?;
        self.was_ended = !is_rearmed;
        self.work = if is_rearmed {
            Work::InCell
        } else {
            Work::Ending(Status::Cancelled)
        };
        Ok(())
    }

    fn cancel(&mut self, cause: Cause, is_queued: bool) -> Result<(), &'static str> {
        let is_left_to_run = cause == Cause::TimersEnd && is_queued && !self.is_periodic;
        let expected = match self.work {
            Work::InCell if !is_left_to_run => Cancellation::Resolved,
            Work::Running if self.is_periodic && !self.was_ended => Cancellation::LastRun,
            _ => Cancellation::Refused,
        };
        self.was_asked |=
            cause == Cause::Asked && matches!(self.work, Work::Running | Work::Ending(_));
        let cancellation = self.state.cancel(cause, self.is_periodic, is_queued);
        self.was_ended |= cancellation != Cancellation::Refused;
        if cancellation == Cancellation::Resolved {
            self.work = Work::Dropped;
        }
        ensure(
            cancellation == expected,
            "exactly the first cancel that can end a task does",
        )
    }
}
