//! Condition variables, and the faults that std's may show.

use std::time::Duration;

use super::clock::TICK;
use super::event::CLOCK;
use super::execution::Point;
use super::{Access, Blocker, Event, Execution, Held, ObjectId, Question, Site, Tag, ThreadIndex};
use super::{begin, block_if, is_cleaning_up_outside, locks, offer, with};

// The answers to `Question::Wait`. The default is to sleep, so no fault can rescue a deadlock.
pub(super) const SPURIOUS: usize = 1;
pub(super) const TIME_OUT: usize = 2;

// The answers to `Question::Late`. Both move the clock past the deadline.
const LATE_AND_TIMED_OUT: usize = 1;
const LATE: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// A library, through `adapter`.
    Library,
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
    let mutex = held
        .object
        .expect("a lock taken outside a check is dropped there");
    let (condvar, just_read) = with(|execution| {
        let condvar = execution.identify(condvar);
        execution.observe_wait(condvar, mutex, timeout, style, site);
        (condvar, execution.me().just_read)
    });
    // With no time to wait, a thread that keeps asking is spinning.
    let polls = timeout == Some(Duration::ZERO);
    begin(
        if polls { Event::Yield } else { Event::Wait },
        condvar,
        site,
    );
    // As with a futex: first be counted, then unlock, then sleep unless woken in between.
    let deadline = with(|execution| execution.enter_wait(condvar, timeout, just_read, site));
    offer(Point::Release, mutex);
    block_if(|execution| {
        execution.release(mutex, site);
        if execution.me().wake.is_none() {
            execution.block(Blocker::Condvar(condvar));
        }
    });

    let mut wake = with(|execution| execution.me().wake.take()).expect("a wait ends for a reason");
    if let (Wake::Notified | Wake::Spurious, Some(deadline)) = (wake, deadline) {
        offer(Point::Clock, CLOCK);
        wake = with(|execution| execution.run_late(wake, deadline));
    }
    with(|execution| {
        execution.log(Event::Woke(wake), condvar, site);
        execution.observe_wake(wake);
    });
    offer(Point::Always, mutex);
    locks::take(mutex, Access::Exclusive, site);
    wake
}

/// Wakes one waiter or all of them, as `event` says.
pub(crate) fn notify(condvar: &Tag, event: Event, site: Site) {
    if is_cleaning_up_outside() {
        return;
    }
    let condvar = with(|execution| execution.identify(condvar));
    begin(event, condvar, site);
    with(|execution| {
        let mut waiters = execution.objects[condvar].waiters.clone();
        let outcome = if let Event::NotifyOne(_) = event {
            if waiters.len() > 1 {
                let pick = execution.ask(execution.current, Question::Waiter, waiters.len());
                waiters = vec![waiters[pick]];
            }
            Event::NotifyOne(waiters.first().copied())
        } else {
            Event::NotifyAll(waiters.len())
        };
        execution.log(outcome, condvar, site);
        for waiter in waiters {
            execution.wake(waiter, Wake::Notified);
        }
    });
    offer(Point::Gap, condvar);
}

impl Execution {
    /// Makes the current thread a waiter, unless a fault ends its wait. Gives its deadline.
    fn enter_wait(
        &mut self,
        condvar: ObjectId,
        timeout: Option<Duration>,
        just_read: Option<Duration>,
        site: Site,
    ) -> Option<Duration> {
        let me = self.current;
        self.log(Event::Wait, condvar, site);
        if timeout == Some(Duration::ZERO) {
            self.me().wake = Some(Wake::TimedOut);
            return None;
        }
        self.objects[condvar].waiters.push(me);
        // A timeout worked out from the clock counts from that reading, so that a loop which waits
        // for what is left ends at its deadline.
        let since = just_read.unwrap_or(self.clock.now);
        let resumed = self.resume_probed_wait(since);
        let deadline = self.set_timer(timeout, resumed.unwrap_or(since));
        if deadline.is_some_and(|deadline| deadline <= self.clock.now) {
            self.wake(me, Wake::TimedOut);
            return None;
        }
        if resumed.is_none() {
            let early = deadline.filter(|&deadline| self.may_skip_to(deadline));
            let answer = self.ask(me, Question::Wait, if early.is_some() { 3 } else { 2 });
            match (answer, early) {
                (SPURIOUS, _) => self.wake(me, Wake::Spurious),
                (TIME_OUT, Some(deadline)) => self.advance_to(deadline),
                _ => {}
            }
        }
        if self.probes_at_once() {
            self.wake(me, Wake::Probed);
        }
        deadline
    }

    /// A thread that was woken may be so slow to run that its deadline passes.
    fn run_late(&mut self, wake: Wake, deadline: Duration) -> Wake {
        if !self.may_skip_to(deadline) {
            return wake;
        }
        let answer = self.ask(self.current, Question::Late, 3);
        if let LATE | LATE_AND_TIMED_OUT = answer {
            self.advance_to(deadline + TICK);
        }
        match answer {
            LATE_AND_TIMED_OUT => Wake::TimedOut,
            _ => wake,
        }
    }

    /// Ends the wait or sleep of `thread`.
    pub(super) fn wake(&mut self, thread: ThreadIndex, why: Wake) {
        if let Some(condvar) = self.threads[thread].watch.condvar() {
            (self.objects[condvar].waiters).retain(|&waiter| waiter != thread);
        }
        self.threads[thread].wake = Some(why);
        self.threads[thread].deadline = None;
        self.unblock(thread);
    }
}
