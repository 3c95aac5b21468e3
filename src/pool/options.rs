//! What one submission does about a full pool.

use super::{OnFull, Shared, context};
use crate::job::{Request, Ticket};
use crate::kernel::{Backend, Deadline, Origin, Submission, WhenFull};

/// The options of one submission.
#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub(crate) priority: i32,
    pub(super) no_room: NoRoom,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NoRoom {
    /// As the pool's [`OnFull`] says.
    Policy,
    /// Wait this long, and then refuse.
    Wait(Deadline),
    /// Refuse, but count no rejection: the caller will try again.
    Probe,
    /// As [`OnFull::CallerRuns`].
    CallerRuns,
    /// It is a timer, which was accepted when it was made. No refusal of it is a rejection.
    Due,
}

impl Options {
    pub(crate) const DEFAULT: Options = Options::with(NoRoom::Policy);
    pub(crate) const TRY: Options = Options::with(NoRoom::Wait(Deadline::Now));
    pub(crate) const BLOCK: Options = Options::with(NoRoom::Wait(Deadline::Never));
    pub(crate) const PROBE: Options = Options::with(NoRoom::Probe);
    pub(crate) const CALLER_RUNS: Options = Options::with(NoRoom::CallerRuns);
    pub(crate) const DUE: Options = Options::with(NoRoom::Due);

    const fn with(no_room: NoRoom) -> Options {
        Options {
            priority: 0,
            no_room,
        }
    }

    pub(crate) fn priority(self, priority: i32) -> Options {
        Options { priority, ..self }
    }

    /// Whether a refusal counts as a rejection.
    pub(super) fn is_counted(self) -> bool {
        !matches!(self.no_room, NoRoom::Probe | NoRoom::Due)
    }

    /// `Now` if the fast put must not linger for room.
    #[inline]
    pub(super) fn linger_deadline(self) -> Deadline {
        match self.no_room {
            NoRoom::Policy => Deadline::Never,
            NoRoom::Wait(deadline) => deadline,
            NoRoom::Probe | NoRoom::CallerRuns | NoRoom::Due => Deadline::Now,
        }
    }
}

/// What to ask of the kernel, and what to do if it declines.
pub(super) struct Plan<'a, R> {
    pub(super) terms: Submission,
    pub(super) deadline: Deadline,
    pub(super) overflow: Overflow<'a, R>,
}

/// What becomes of a request for which there is no room.
pub(super) enum Overflow<'a, R> {
    Refuse,
    RunHere,
    Discard,
    Custom(&'a dyn Fn(R)),
}

impl<R: Request, B: Backend> Shared<R, B> {
    pub(super) fn plan(&self, options: Options) -> Plan<'_, R> {
        let origin = match options.no_room {
            NoRoom::Due => Origin::Timer,
            _ if self.is_own_worker() => Origin::Worker,
            _ => Origin::Outside,
        };
        let exceed = (WhenFull::Exceed, Deadline::Now, Overflow::Refuse);
        let at_once = |overflow| (WhenFull::Wait, Deadline::Now, overflow);
        let (when_full, deadline, overflow) = match (options.no_room, &self.settings.on_full) {
            (NoRoom::Wait(Deadline::Never), _) | (NoRoom::Policy, OnFull::Block) => match origin {
                Origin::Outside => (WhenFull::Wait, Deadline::Never, Overflow::Refuse),
                // The room that a worker waited for might be its own to make.
                Origin::Worker | Origin::Timer => exceed,
            },
            (NoRoom::Due, _) => exceed,
            (NoRoom::Wait(deadline), _) => (WhenFull::Wait, deadline, Overflow::Refuse),
            (NoRoom::Probe, _) | (NoRoom::Policy, OnFull::Reject) => at_once(Overflow::Refuse),
            (NoRoom::Policy, OnFull::Discard) => at_once(Overflow::Discard),
            (NoRoom::Policy, OnFull::Custom(handler)) => at_once(Overflow::Custom(handler)),
            (NoRoom::Policy, OnFull::DiscardOldest) => {
                (WhenFull::Evict, Deadline::Now, Overflow::Discard)
            }
            (NoRoom::CallerRuns, _) | (NoRoom::Policy, OnFull::CallerRuns) => {
                match context::has_stack_room::<B>() {
                    true => at_once(Overflow::RunHere),
                    false => exceed,
                }
            }
        };
        let terms = Submission {
            origin,
            place: Ticket::place(options.priority),
            when_full,
        };
        Plan {
            terms,
            deadline,
            overflow,
        }
    }
}
