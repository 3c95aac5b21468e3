//! Condition variables, and the faults that std's may show.

use std::time::Duration;

use super::{Access, Blocker, Event, Execution, Held, Mode, ObjectId, Op, Question, Site, Status};
use super::{Tag, ThreadIndex, Verdict, begin, gap, is_cleaning_up_outside, switch, with};

// The answers to `Question::Wait`. The default is to sleep, so no fault can rescue a deadlock.
pub(crate) const SPURIOUS: usize = 1;
pub(super) const RACE: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wake {
    Notified,
    Spurious,
    TimedOut,
    /// A spurious wakeup by the lost-wakeup pass.
    Probed,
}

/// Who wrote the loop around a wait.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Loop {
    /// `wait_while` or `wait_timeout_while`, which report on their predicate.
    Predicate,
    /// The program, if there is one.
    Handwritten,
    /// A library, through `adapter`. The lost-wakeup pass leaves it alone.
    Library,
    /// One of our own stand-ins, which is not under test and so is spared spurious wakeups too.
    StandIn,
}

/// Releases `held`, waits on `condvar`, and takes the lock again.
pub(crate) fn wait(
    condvar: &Tag,
    held: &Held<'_>,
    timeout: Option<Duration>,
    style: Loop,
    site: Site,
) -> Wake {
    if is_cleaning_up_outside() {
        return timeout.map_or(Wake::Spurious, |_| Wake::TimedOut);
    }
    let mutex = (held.object).expect("a lock taken outside a check is dropped there");
    let (condvar, just_read) = with(|execution| {
        let condvar = execution.identify(condvar);
        let first = *execution.objects[condvar].mutex.get_or_insert(mutex);
        if first != mutex {
            execution.give_up(Verdict::TwoMutexes([condvar, first, mutex], site));
        }
        execution.observe_wait(condvar, mutex, timeout, style, site);
        (condvar, execution.me().just_read)
    });
    // With no time to wait, a thread that keeps asking is spinning.
    let event = match timeout {
        Some(Duration::ZERO) => Event::Yield,
        _ => Event::Wait,
    };
    begin(Op::on(condvar, Mode::Write, event, site));
    switch(|execution| {
        execution.me().wakes_spuriously = style != Loop::StandIn;
        execution.enter_wait(condvar, timeout, just_read, site);
        execution.release(mutex, site);
        execution.me().next = Op::on(mutex, Mode::Lock, Event::Lock(Access::Exclusive), site);
    });
    with(|execution| {
        let wake = execution.me().wake.take();
        let wake = wake.expect("a wait ends for a reason");
        execution.log(Event::Woke(wake), condvar, site);
        execution.observe_wake(wake);
        execution.take_mutex(mutex, Mode::Lock, site);
        wake
    })
}

/// Wakes one waiter or all of them, as `event` says.
pub(crate) fn notify(condvar: &Tag, event: Event, site: Site) {
    if is_cleaning_up_outside() {
        return;
    }
    let condvar = with(|execution| execution.identify(condvar));
    begin(Op::on(condvar, Mode::Write, event, site));
    gap(with(|execution| {
        let mut waiters = Vec::from_iter(execution.waiters(condvar));
        let outcome = if let Event::NotifyOne(_) = event {
            if waiters.len() > 1 {
                waiters.sort_by_key(|&waiter| execution.threads[waiter].waiting_since);
                let pick = execution.ask(execution.current, Question::Waiter, waiters.len());
                waiters = vec![waiters[pick]];
            }
            Event::NotifyOne(waiters.first().copied())
        } else {
            Event::NotifyAll(waiters.len())
        };
        execution.touch(
            condvar,
            if waiters.is_empty() {
                Mode::Read
            } else {
                Mode::Write
            },
        );
        execution.log(outcome, condvar, site);
        for waiter in waiters {
            execution.wake(waiter, Wake::Notified);
        }
        execution.schedule.setup.gaps
    }));
}

impl Execution {
    pub(crate) fn waiters(&self, condvar: ObjectId) -> impl Iterator<Item = ThreadIndex> {
        let waiting = Status::Blocked(Blocker::Condvar(condvar));
        (0..self.threads.len()).filter(move |&thread| self.threads[thread].status == waiting)
    }

    pub(crate) fn count_waiters(&self, condvar: &Tag) -> usize {
        (self.known(condvar)).map_or(0, |condvar| self.waiters(condvar).count())
    }

    /// Makes the current thread a waiter, unless its time is up or a fault ends its wait.
    fn enter_wait(
        &mut self,
        condvar: ObjectId,
        timeout: Option<Duration>,
        just_read: Option<Duration>,
        site: Site,
    ) {
        let (me, events) = (self.current, self.schedule.events);
        self.touch(condvar, Mode::Write);
        self.log(Event::Wait, condvar, site);
        let thread = self.me();
        (thread.wake, thread.gave_way, thread.waiting_since) = (None, true, events);
        thread.status = Status::Blocked(Blocker::Condvar(condvar));
        if timeout == Some(Duration::ZERO) {
            return self.wake(me, Wake::TimedOut);
        }
        // A timeout worked out from the clock counts from that reading, so that a loop which waits
        // for what is left ends at its deadline.
        let since = just_read.unwrap_or(self.clock.now);
        let resumed = self.resume_probed_wait(since);
        self.set_timer(timeout, resumed.unwrap_or(since));
        if (self.threads[me].deadline).is_some_and(|deadline| deadline <= self.clock.now) {
            return self.wake(me, Wake::TimedOut);
        }
        if resumed.is_none() {
            self.offer_faults(me, Question::Wait);
        }
        if self.probes_at_once() {
            self.wake(me, Wake::Probed);
        }
    }

    /// Asks whether a thread that waits or sleeps does so until it is woken or its time comes.
    ///
    /// Either fault only lets the thread run. It may do so at any later point, so asking once
    /// covers every moment until the threads next come to rest.
    pub(super) fn offer_faults(&mut self, thread: ThreadIndex, question: Question) {
        let condvar = match self.threads[thread].status {
            Status::Blocked(Blocker::Condvar(condvar)) => Some(condvar),
            Status::Blocked(Blocker::Sleep) => None,
            _ => return,
        };
        let deadline = self.timer_that_may_race(thread);
        let answer = match (self.threads[thread].wakes_spuriously, deadline) {
            (true, Some(_)) => self.ask(thread, question, RACE + 1),
            (true, None) => self.ask(thread, question, SPURIOUS + 1),
            (false, Some(_)) => RACE * self.ask(thread, Question::Timer, 2),
            (false, None) => return,
        };
        match answer {
            SPURIOUS => self.wake(thread, Wake::Spurious),
            RACE => self.threads[thread].racing = deadline.map(|deadline| (deadline, condvar)),
            _ => {}
        }
    }

    /// Ends the wait or sleep of `thread`.
    pub(super) fn wake(&mut self, thread: ThreadIndex, why: Wake) {
        let backed_off = self.threads[thread].status == Status::Blocked(Blocker::BackOff);
        self.threads[thread].wake = Some(why).filter(|_| !backed_off);
        self.threads[thread].deadline = None;
        self.unblock(thread);
    }
}
