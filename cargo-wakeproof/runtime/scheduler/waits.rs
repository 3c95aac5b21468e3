//! Blocking and waking.

use std::collections::BTreeSet;

use super::{Scheduler, State, Step};
use crate::protocol::{Action, Site, ThreadId};
use crate::sys::Stack;
use crate::sys::os::PollFd;

/// What a thread waits for, besides its deadline.
pub enum Blocker {
    Futex { address: usize, bits: u32 },
    Sleep,
    Join(ThreadId),
    Io(Vec<PollFd>),
}

/// How a wait ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Woken {
    /// By what it waited for, or spuriously: a waiter cannot tell.
    Notified,
    TimedOut,
}

pub struct Wait {
    pub blocker: Blocker,
    pub deadline: Option<u64>,
    /// When it began, by the clock and in the run's steps.
    pub since: u64,
    pub step: u64,
    /// For a timed wait on a futex: where it is, and whether it is its thread's first there.
    pub site: Option<(Site, bool)>,
}

/// The blocked threads, by what wakes them.
#[derive(Default)]
pub struct Waiters {
    /// By address, and then longest waiting first.
    futexes: BTreeSet<(usize, u64, ThreadId)>,
    timers: BTreeSet<(u64, ThreadId)>,
    /// By the thread that they join.
    joins: BTreeSet<(ThreadId, ThreadId)>,
    pub io: BTreeSet<ThreadId>,
}

impl Scheduler {
    /// Blocks the current thread. Returns who has the turn.
    pub fn block(&mut self, blocker: Blocker, deadline: Option<u64>, stack: Stack) -> ThreadId {
        self.end_trial_at(&blocker, deadline, stack);
        self.count(Step::Block, stack);
        let (me, step) = (self.current, self.totals.steps);
        match blocker {
            Blocker::Futex { address, .. } => self.waiters.futexes.insert((address, step, me)),
            Blocker::Join(thread) => self.waiters.joins.insert((thread, me)),
            Blocker::Io(_) => self.waiters.io.insert(me),
            Blocker::Sleep => true,
        };
        (self.waiters.timers).extend(deadline.map(|deadline| (deadline, me)));
        let is_timed_futex = matches!(blocker, Blocker::Futex { .. }) && deadline.is_some();
        let wait = Wait {
            site: is_timed_futex.then(|| self.arrive_at(stack.site())),
            since: self.clock.now,
            blocker,
            deadline,
            step,
        };
        self.leave_ready(State::Blocked(wait));
        self.advance_to(self.clock.now);
        self.choose()
    }

    /// How the current thread's last wait ended.
    pub fn woken(&self) -> Woken {
        self.threads[self.current].woken
    }

    pub fn has_ended(&self, thread: ThreadId) -> bool {
        matches!(self.threads[thread].state, State::Ended)
    }

    /// Wakes up to `most` of a futex's waiters, and returns how many.
    pub fn notify(&mut self, address: usize, bits: u32, most: usize) -> usize {
        let here = (address, 0, 0)..(address + 1, 0, 0);
        let listens = |&thread: &ThreadId| {
            let blocker = self.wait_of(thread).map(|wait| &wait.blocker);
            matches!(blocker, Some(Blocker::Futex { bits: wanted, .. }) if wanted & bits != 0)
        };
        let waiters = self.waiters.futexes.range(here).map(|&(.., thread)| thread);
        let mut waiters = Vec::from_iter(waiters.filter(listens));
        if waiters.len() > most && !self.is_trial() {
            self.totals.work += waiters.len() as u64;
            let first = (self.chooser).target(self.now_at(), Action::Notify, &waiters);
            if let Some(index @ 1..) = waiters.iter().position(|&it| Some(it) == first) {
                self.record_choice(Action::Notify, waiters[index], 0);
                waiters.swap(0, index);
            }
        }
        waiters.truncate(most);
        for &thread in &waiters {
            self.wake(thread, Woken::Notified);
        }
        waiters.len()
    }

    pub(super) fn wake_joiners(&mut self) {
        let of_mine = (self.current, 0)..(self.current + 1, 0);
        while let Some(&(_, joiner)) = self.waiters.joins.range(of_mine.clone()).next() {
            self.wake(joiner, Woken::Notified);
        }
    }

    pub(super) fn wake(&mut self, id: ThreadId, woken: Woken) {
        let thread = &mut self.threads[id];
        let State::Blocked(wait) = std::mem::replace(&mut thread.state, State::Ready) else {
            unreachable!("only a blocked thread is woken");
        };
        (thread.woken, thread.missed_deadline) = (woken, wait.deadline);
        match wait.blocker {
            Blocker::Futex { address, .. } => {
                self.waiters.futexes.remove(&(address, wait.step, id))
            }
            Blocker::Join(other) => self.waiters.joins.remove(&(other, id)),
            Blocker::Io(_) => self.waiters.io.remove(&id),
            Blocker::Sleep => true,
        };
        if let Some(deadline) = wait.deadline {
            self.waiters.timers.remove(&(deadline, id));
        }
        self.ready.push(id);
    }

    pub(super) fn wait_of(&self, thread: ThreadId) -> Option<&Wait> {
        match &self.threads[thread].state {
            State::Blocked(wait) => Some(wait),
            _ => None,
        }
    }

    pub(super) fn is_sleeping(&self, thread: ThreadId) -> bool {
        (self.wait_of(thread)).is_some_and(|wait| matches!(wait.blocker, Blocker::Sleep))
    }

    /// Deadlines and their threads, earliest first.
    pub(super) fn timers(&self) -> impl Iterator<Item = (u64, ThreadId)> {
        self.waiters.timers.iter().copied()
    }

    #[inline]
    pub(super) fn next_timer(&self) -> Option<(u64, ThreadId)> {
        self.waiters.timers.first().copied()
    }
}
