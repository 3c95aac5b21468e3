//! Virtual time. It passes when no thread can run, or by a fault.

use std::cell::Cell;
use std::time::Duration;

use super::event::CLOCK;
use super::{Blocker, Event, Execution, Mode, ObjectId, Op, Question, Site, Status, ThreadIndex};
use super::{Wake, begin, fairness, is_cleaning_up_outside, switch, with};

/// A time that the clock never reaches. std's `Instant` overflows near here too.
pub(crate) const FOREVER: Duration = Duration::from_secs(i64::MAX as u64);

/// By how much a thread that runs late has missed its deadline. A busy machine does this often.
const LATENESS: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(crate) struct Clock {
    pub(crate) now: Duration,
    /// The deadlines of long timers, in order. One stays long when a loop waits again for what is
    /// left of it.
    long: Vec<Duration>,
}

impl Clock {
    fn is_long(&self, deadline: Duration) -> bool {
        self.long.binary_search(&deadline).is_ok()
    }

    fn add_long(&mut self, deadline: Duration) {
        if let Err(place) = self.long.binary_search(&deadline) {
            self.long.insert(place, deadline);
        }
    }
}

std::thread_local! {
    /// The clock of a `Drop` outside a check. Each reading moves it, so that any deadline passes.
    static CLEANUP_TIME: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// The time since the execution began.
pub(crate) fn now(site: Site) -> Duration {
    if is_cleaning_up_outside() {
        return CLEANUP_TIME.replace(CLEANUP_TIME.get() + Duration::from_secs(1));
    }
    begin(Op::on(CLOCK, Mode::Read, Event::ReadClock, site));
    with(|execution| {
        execution.run_late(site);
        execution.me().just_read = Some(execution.clock.now);
        let now = execution.apparent_time();
        // The caller may add exactly the threshold, and have less left by the time it waits.
        (execution.clock).add_long(now.saturating_add(execution.rules.long_timeout));
        now
    })
}

pub(crate) fn sleep(duration: Duration, site: Site) {
    if duration.is_zero() || is_cleaning_up_outside() {
        return fairness::yield_now(site);
    }
    begin(Op::on(CLOCK, Mode::Read, Event::Sleep, site));
    switch(|execution| {
        execution.log(Event::Sleep, CLOCK, site);
        let me = execution.me();
        (me.status, me.gave_way) = (Status::Blocked(Blocker::Sleep), true);
        (me.next, me.wakes_spuriously) = (Op::private(Event::Resume, site), false);
        execution.set_timer(Some(duration), execution.clock.now);
        execution.offer_faults(execution.current, Question::Wait);
    });
    with(|execution| {
        execution.me().wake = None;
        execution.log(Event::Woke(Wake::TimedOut), CLOCK, site);
    });
}

impl Execution {
    /// Starts the current thread's timer, if it has one that can fire. It counts from `since`.
    pub(super) fn set_timer(&mut self, timeout: Option<Duration>, since: Duration) {
        self.me().spin.sleeps();
        let deadline = timeout.and_then(|timeout| since.checked_add(timeout));
        let Some(deadline) = deadline.filter(|&deadline| deadline < FOREVER) else {
            return;
        };
        self.touch(CLOCK, Mode::Read);
        if timeout >= Some(self.rules.long_timeout) {
            self.clock.add_long(deadline);
        }
        self.me().deadline = Some(deadline);
        self.me().may_overrun = Some(deadline).filter(|&it| !self.clock.is_long(it));
    }

    pub(super) fn is_long_timer_due(&self) -> bool {
        self.clock.is_long(self.clock.now)
    }

    /// The earliest deadline that the program itself has set.
    pub(super) fn next_timer(&self) -> Option<Duration> {
        let threads = self.threads.iter();
        let waiting = threads.filter(|it| it.status != Status::Blocked(Blocker::BackOff));
        waiting.filter_map(|it| it.deadline).min()
    }

    /// The deadline of `thread` if it is in a long sleep, which lets all the others come to rest.
    fn long_sleep(&self, thread: ThreadIndex) -> Option<Duration> {
        let thread = &self.threads[thread];
        let sleeps = thread.status == Status::Blocked(Blocker::Sleep) && thread.racing.is_none();
        (thread.deadline).filter(|&deadline| sleeps && self.clock.is_long(deadline))
    }

    /// The deadline of `thread`, if its timer may fire while other threads can run.
    pub(super) fn timer_that_may_race(&mut self, thread: ThreadIndex) -> Option<Duration> {
        let is_held = self.long_sleep(thread).is_some();
        self.notes.held_a_timer |= is_held;
        self.threads[thread].deadline.filter(|_| !is_held)
    }

    /// Moves the clock by a fault, unless that would pass a long sleep. Other timers that it passes
    /// are late: they fire when no thread can run, or by a fault of their own.
    fn jump_to(&mut self, time: Duration) -> bool {
        let threads = 0..self.threads.len();
        if threads
            .flat_map(|it| self.long_sleep(it))
            .any(|due| due <= time)
        {
            return false;
        }
        let pending = self.threads.iter().filter_map(|thread| thread.deadline);
        let mut passed = (pending.chain([time])).filter(|&due| self.clock.now < due && due <= time);
        self.notes.long_jump |= passed.any(|due| self.clock.is_long(due));
        self.clock.now = self.clock.now.max(time);
        true
    }

    /// If the current thread's timer races, fires it as that thread's step. A waiter that has been
    /// notified meanwhile has taken the notify, and is told that it timed out, as std allows.
    pub(super) fn fire_racing_timer(&mut self) -> bool {
        let Some((deadline, condvar)): Option<(_, Option<ObjectId>)> = self.me().racing else {
            return false;
        };
        self.touch(CLOCK, Mode::Write);
        condvar.inspect(|&condvar| self.touch(condvar, Mode::Write));
        if self.jump_to(deadline) {
            let site = self.me().next.site;
            self.log(Event::TimerFires, CLOCK, site);
            self.me().spin.times_out();
            self.wake(self.current, Wake::TimedOut);
        }
        self.me().racing = None;
        true
    }

    /// A thread that has slept may be so slow to run that its deadline is well past.
    fn run_late(&mut self, site: Site) {
        let deadline = self.me().may_overrun.take();
        let Some(deadline) = deadline.filter(|&it| self.clock.now <= it && !self.is_probed())
        else {
            return self.touch(CLOCK, Mode::Read);
        };
        self.touch(CLOCK, Mode::Write);
        if self.ask(self.current, Question::Late, 2) != 0 && self.jump_to(deadline + LATENESS) {
            self.log(Event::RunsLate, CLOCK, site);
        }
    }

    /// No thread can run. Moves the clock, and ends every wait and sleep that is then due.
    pub(super) fn let_time_pass(&mut self, time: Duration) {
        let moves = time > self.clock.now;
        if moves {
            self.clock.now = time;
            self.log(Event::TimePasses, CLOCK, None);
        }
        let is_for_the_program = self.next_timer().is_some_and(|due| due <= self.clock.now);
        for thread in 0..self.threads.len() {
            if (self.threads[thread].deadline).is_some_and(|due| due <= self.clock.now) {
                if self.threads[thread].status != Status::Blocked(Blocker::BackOff) {
                    self.threads[thread].spin.times_out();
                }
                self.wake(thread, Wake::TimedOut);
            } else if is_for_the_program {
                // It may wake in the middle of what the threads that are due go on to do.
                self.offer_faults(thread, Question::WaitAgain);
            }
        }
    }
}
