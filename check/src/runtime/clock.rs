//! Virtual time. It passes when no thread can run, or by a fault that ends a short timer early.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::Duration;

use super::event::CLOCK;
use super::execution::Point;
use super::{Blocker, Event, Execution, Question, Site, Status, Wake};
use super::{begin_at, block_if, fairness, is_cleaning_up_outside, with};

/// A time that the clock never reaches. std's `Instant` overflows near here too.
pub(crate) const FOREVER: Duration = Duration::from_secs(i64::MAX as u64);

/// The least time that can pass.
pub(super) const TICK: Duration = Duration::from_nanos(1);

#[derive(Default)]
pub(crate) struct Clock {
    pub(crate) now: Duration,
    /// The deadlines of watchdogs. They stay watchdogs when a loop waits again for what is left.
    long: BTreeSet<Duration>,
    /// Whether a fault was ruled out for the sake of one, which leaves schedules out of a search.
    pub(crate) held_a_timer: bool,
}

thread_local! {
    /// The clock of a `Drop` outside a check. Each reading moves it, so that any deadline passes.
    static CLEANUP_TIME: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// The time since the execution began.
pub(crate) fn now(site: Site) -> Duration {
    if is_cleaning_up_outside() {
        return CLEANUP_TIME.replace(CLEANUP_TIME.get() + Duration::from_secs(1));
    }
    begin_at(Point::Clock, Event::ReadClock, CLOCK, site);
    with(|execution| {
        execution.me().just_read = Some(execution.clock.now);
        let now = execution.apparent_time();
        // The caller may add exactly the threshold, and have less left by the time it waits.
        let watchdog = now.saturating_add(execution.rules.long_timeout);
        execution.clock.long.insert(watchdog);
        now
    })
}

pub(crate) fn sleep(duration: Duration, site: Site) {
    if duration.is_zero() || is_cleaning_up_outside() {
        return fairness::yield_now(site);
    }
    begin_at(Point::Clock, Event::Sleep, CLOCK, site);
    block_if(|execution| {
        execution.log(Event::Sleep, CLOCK, site);
        execution.block(Blocker::Sleep);
        if let Some(deadline) = execution.set_timer(Some(duration), execution.clock.now)
            && execution.may_skip_to(deadline)
            && execution.ask(execution.current, Question::Sleep, 2) != 0
        {
            execution.advance_to(deadline);
        }
    });
    with(|execution| {
        execution.me().wake = None;
        execution.log(Event::Woke(Wake::TimedOut), CLOCK, site);
    });
}

impl Execution {
    /// Starts the current thread's timer, if it has one that can fire. It counts from `since`.
    pub(super) fn set_timer(
        &mut self,
        timeout: Option<Duration>,
        since: Duration,
    ) -> Option<Duration> {
        self.me().spin.sleeps();
        let timeout = timeout?;
        let deadline = since.checked_add(timeout)?;
        if timeout >= self.rules.long_timeout {
            self.clock.long.insert(deadline);
        }
        self.me().deadline = Some(deadline).filter(|&deadline| deadline < FOREVER);
        self.me().deadline
    }

    pub(super) fn is_watchdog_due(&self) -> bool {
        self.clock.long.contains(&self.clock.now)
    }

    /// The earliest deadline that the program itself has set.
    pub(super) fn next_timer(&self) -> Option<Duration> {
        let threads = self.threads.iter();
        let waiting = threads.filter(|it| it.status != Status::Blocked(Blocker::BackOff));
        waiting.filter_map(|it| it.deadline).min()
    }

    /// Whether a fault may move the clock to `time`: not if that would set off a watchdog.
    pub(super) fn may_skip_to(&mut self, time: Duration) -> bool {
        let pending = self.threads.iter().filter_map(|thread| thread.deadline);
        let is_held =
            (pending.chain([time])).any(|due| due <= time + TICK && self.clock.long.contains(&due));
        self.clock.held_a_timer |= is_held;
        !is_held
    }

    /// Moves the clock, and ends every wait and sleep that is then due.
    pub(super) fn advance_to(&mut self, time: Duration) {
        self.clock.now = self.clock.now.max(time);
        for thread in 0..self.threads.len() {
            if (self.threads[thread].deadline).is_some_and(|due| due <= self.clock.now) {
                if self.threads[thread].status != Status::Blocked(Blocker::BackOff) {
                    self.threads[thread].spin.times_out();
                }
                self.wake(thread, Wake::TimedOut);
            }
        }
    }
}
