//! What a run tells the command.

use super::{Blocker, Scheduler, State, Step};
use crate::protocol::{
    Action, Choice, Ending, Mark, Position, Record, Status, ThreadId, ThreadReport,
};
use crate::sys::{self, Stack, os};

impl Scheduler {
    pub(super) fn record_choice(&mut self, action: Action, target: ThreadId, jump: u64) {
        if self.log.is_half_full() {
            return self.mark(Mark::ChoicesCut);
        }
        let at = self.now_at();
        let choice = Choice { at, action, target };
        self.log.append(&Record::Choice { choice });
        if self.plan.explain {
            let (here, target) = (self.position(at.thread), self.position(target));
            self.log.append(&Record::Explanation { here, target, jump });
        }
    }

    pub(super) fn mark(&mut self, mark: Mark) {
        if self.marks.insert(mark) {
            self.log.append(&Record::Mark { mark });
        }
    }

    /// The current thread is about to unwind.
    pub fn note_panic(&mut self, stack: Stack) {
        if self.is_trial() {
            os::exit(0);
        }
        if self.marks.contains(&Mark::Delayed) {
            self.mark(Mark::PanickedAfterDelay);
        }
        if !self.log.is_half_full() {
            let (thread, frames) = (self.current, stack.frames());
            self.log.append(&Record::Panic { thread, frames });
        }
        sys::stop_in_debugger();
    }

    /// The process is about to end of its own accord, at `stack`.
    pub fn note_exit(&mut self, stack: Stack, failed: bool, ending: fn(ThreadId) -> Ending) {
        self.leave_trial();
        let me = self.me();
        (me.stack, me.step) = (stack, Step::Yield);
        self.record_end(ending(self.current), failed);
    }

    /// Ends the run, whatever its threads are doing.
    pub fn end(&mut self, ending: Ending) -> ! {
        if !self.is_trial() {
            self.record_end(ending, true);
            sys::stop_in_debugger();
        }
        os::exit(1)
    }

    fn record_end(&mut self, ending: Ending, with_threads: bool) {
        let ids = (0..self.threads.len()).filter(|&id| with_threads && !self.is_harness(id));
        // The newest first: should the log fill up, they are the likeliest to be alive.
        for id in ids.rev().take_while(|_| !self.log.is_nearly_full()) {
            let thread = ThreadReport {
                id,
                name: self.threads[id].name.clone(),
                spawned: self.threads[id].spawned.clone(),
                position: self.position(id),
                idle_steps: self.totals.steps - self.threads[id].stepped_at,
            };
            self.log.append(&Record::Thread { thread });
        }
        let totals = self.totals;
        self.log.append(&Record::End { ending, totals });
    }

    fn position(&self, id: ThreadId) -> Position {
        let thread = &self.threads[id];
        let status = match &thread.state {
            State::Ended => Status::Ended,
            State::Blocked(wait) => match wait.blocker {
                Blocker::Sleep => Status::Sleeping,
                Blocker::Join(thread) => Status::Joining { thread },
                Blocker::Futex { .. } | Blocker::Io(_) => Status::Waiting {
                    timeout: (wait.deadline).map(|deadline| deadline.saturating_sub(wait.since)),
                },
            },
            _ => match thread.step {
                Step::After { .. } | Step::Notified | Step::Spawned => Status::Returning,
                _ => Status::Running,
            },
        };
        let frames = thread.stack.frames();
        Position { status, frames }
    }
}
