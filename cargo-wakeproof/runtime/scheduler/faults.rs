//! Things that a real system may do, and seldom does: spurious wakeups, and timers that fire while
//! other threads could have run.

use super::{Blocker, Scheduler, State, Step, Woken};
use crate::protocol::{Action, ThreadId};

impl Scheduler {
    #[inline]
    pub(super) fn inject_faults(&mut self) {
        let (at, step) = (self.now_at(), self.totals.steps);
        let blocks = self.me().step == Step::Block;
        if let Some(action) = self.chooser.fault_due(at, step, blocks, self.threads.len()) {
            self.inject(action);
        } else if self.totals.threads == 1
            && blocks
            && self.can_wake_spuriously(self.current)
            && self.chooser.take_first_run()
        {
            // A test that starts no thread has this run only.
            self.inject(Action::WakeSpuriously);
        }
    }

    fn inject(&mut self, action: Action) {
        let limit = self.latest_jump();
        let is_option = |&thread: &ThreadId| match action {
            Action::Expire => (self.deadline_to_race(thread)).is_some_and(|it| Some(it) <= limit),
            _ => self.can_wake_spuriously(thread),
        };
        let options = Vec::from_iter((0..self.threads.len()).filter(is_option));
        if options.is_empty() {
            return;
        }
        let Some(target) = self.chooser.target(self.now_at(), action, &options) else {
            return;
        };
        self.chooser.note_fault(self.totals.steps);
        match self.deadline_to_race(target) {
            Some(deadline) if action == Action::Expire => {
                self.record_choice(action, target, deadline - self.clock.now);
                self.jump_to(deadline);
            }
            _ => {
                self.record_choice(action, target, 0);
                self.wake(target, Woken::Notified);
            }
        }
    }

    fn can_wake_spuriously(&self, thread: ThreadId) -> bool {
        let blocker = self.wait_of(thread).map(|wait| &wait.blocker);
        matches!(blocker, Some(Blocker::Futex { .. }))
            && self.plan.spurious_wakeups
            && !self.is_harness(thread)
    }

    /// A thread that has been woken may also get to run only after its deadline.
    fn deadline_to_race(&self, thread: ThreadId) -> Option<u64> {
        let deadline = match &self.threads[thread].state {
            State::Blocked(wait) => wait.deadline,
            _ => self.threads[thread].missed_deadline,
        };
        deadline.filter(|&deadline| deadline > self.clock.now)
    }

    /// The time up to which the clock may jump now, if it may.
    fn latest_jump(&self) -> Option<u64> {
        // With no thread to race, time is about to pass anyway.
        if self.ready.is_empty() && self.standing_back.is_empty() || self.keeps_real_time() {
            return None;
        }
        // Tests use `sleep` to let the other threads get somewhere.
        let mut sleeps = self
            .timers()
            .filter(|&(_, thread)| self.is_sleeping(thread));
        match sleeps.next() {
            Some((deadline, _)) if !self.plan.race_sleeps => Some(deadline - 1),
            _ => Some(u64::MAX),
        }
    }

    fn jump_to(&mut self, time: u64) {
        // Whoever asks for sleeps to race wants to hear of the panics that follow.
        let mut due = self
            .timers()
            .take_while(|&(deadline, _)| deadline <= time)
            .peekable();
        let only_sleeps = due.peek().is_some() && due.all(|(_, thread)| self.is_sleeping(thread));
        drop(due);
        if !only_sleeps {
            self.note_delay(time - self.clock.now);
        }
        self.advance_to(time);
    }
}
