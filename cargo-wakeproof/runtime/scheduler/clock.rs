//! Virtual time, in nanoseconds.
//!
//! The clock creeps with each step, and jumps to the next deadline when no thread has anything to
//! do. Neither holds up a thread that could run. A fault does, and so does *hurrying*, by which the
//! clock speeds up while threads stay busy or keep polling. Those add to the run's *delay*.

use super::{Scheduler, Step, Woken};
use crate::protocol::{Ending, Mark, ThreadId};
use crate::sys::os;

pub const MICROSECOND: u64 = 1_000;
pub const MILLISECOND: u64 = 1_000 * MICROSECOND;
pub const SECOND: u64 = 1_000 * MILLISECOND;

const START: u64 = 100_000 * SECOND;
/// 51 years on, any deadline that a test has set itself is past. From here the clock shows whole
/// seconds, in a range by which `circles` can tell them from other data.
pub const LATE: u64 = 0x6000_0000 * SECOND;
const END: u64 = 0x8000_0000 * SECOND;
/// A timeout of this length is meant never to end.
const FOREVER: u64 = LATE / 2;

/// A timer fires this much late, as on Linux. So timers that are due at about the same time race.
const SLACK: u64 = 50 * MICROSECOND;
/// A correct test allows for this much delay.
const TOLERATED_DELAY: u64 = 20 * MILLISECOND;

/// Hurrying begins after this many steps in which no timer fires, or this many timers that bring no
/// progress. It then doubles its pace at the given interval.
const BUSY_STEPS: u64 = 50_000;
const STEPS_TO_DOUBLE: u64 = 1_000;
const FRUITLESS_TIMERS: u64 = 1_000;
const TIMERS_TO_DOUBLE: u64 = 16;

pub struct Clock {
    pub now: u64,
    delay: u64,
    /// Steps since a timer fired, in which time mattered to some thread.
    busy_steps: u64,
    /// The step at which the clock was last read.
    pub read_at: Option<u64>,
}

impl Default for Clock {
    fn default() -> Self {
        Clock {
            now: START,
            delay: 0,
            busy_steps: 0,
            read_at: None,
        }
    }
}

impl Scheduler {
    pub fn now(&self) -> u64 {
        self.clock.now
    }

    pub fn time_of_day(&self) -> u64 {
        // The kernel stamps files with the real time, which must not seem to lie ahead.
        let start = match self.marks.contains(&Mark::UsedSystem) {
            true => os::time_of_day(),
            false => self.plan.epoch,
        };
        start.saturating_add(self.clock.now - START)
    }

    /// When a timeout that starts now ends, if ever.
    pub fn deadline_in(&self, timeout: u64) -> Option<u64> {
        (timeout < FOREVER).then(|| self.clock.now + timeout)
    }

    #[inline]
    pub(super) fn creep(&mut self, step: Step) {
        if step == Step::ReadClock {
            self.clock.read_at = Some(self.totals.steps);
        }
        // Equal readings let a loop that reads the clock come back to the same state.
        if self.circles.is_watching() {
            return;
        }
        let mut passed = match step {
            Step::Before(_) | Step::After { .. } => 10,
            Step::ReadClock | Step::Yield => 100,
            _ => MICROSECOND,
        };
        let next_timer = self.next_timer().map(|(deadline, _)| deadline);
        let is_read = (self.clock.read_at).is_some_and(|at| self.totals.steps - at < 100);
        self.clock.busy_steps += u64::from(next_timer.is_some() || is_read);
        if self.clock.busy_steps > BUSY_STEPS && (next_timer.is_some() || is_read) {
            let doublings = (self.clock.busy_steps - BUSY_STEPS) / STEPS_TO_DOUBLE;
            passed += self.hurry(doublings, next_timer);
        }
        self.advance_to(self.clock.now + passed);
    }

    /// How much more time to let pass, without going beyond `limit`.
    fn hurry(&mut self, doublings: u64, limit: Option<u64>) -> u64 {
        if !self.plan.hurry || self.keeps_real_time() || self.clock.now >= LATE {
            return 0;
        }
        let room = limit.unwrap_or(LATE).saturating_sub(self.clock.now);
        let extra = room.min(1 << doublings.min(60));
        self.mark(Mark::Hurried);
        self.note_delay(extra);
        extra
    }

    pub(super) fn note_delay(&mut self, delay: u64) {
        self.clock.delay = self.clock.delay.saturating_add(delay);
        if self.clock.delay > TOLERATED_DELAY {
            self.mark(Mark::Delayed);
        }
    }

    /// Sets the clock, and fires the timers that are then due.
    #[inline]
    pub(super) fn advance_to(&mut self, time: u64) {
        self.clock.now = match time {
            ..LATE => time,
            _ if self.clock.now < LATE => LATE,
            LATE..END => time.next_multiple_of(SECOND),
            END.. => self.end(Ending::TooLong),
        };
        while let Some((deadline, thread)) = self.next_timer()
            && deadline <= self.clock.now
        {
            self.clock.busy_steps = 0;
            self.wake(thread, Woken::TimedOut);
        }
    }

    /// No thread has anything to do: waits for input or for the next timer, or ends the run.
    /// Returns a thread if its wait has to be examined first.
    pub(super) fn pass_time(&mut self) -> Option<ThreadId> {
        if self.wait_for_outside() {
            return None;
        }
        let Some((deadline, _)) = self.next_timer() else {
            self.end(Ending::Deadlock);
        };
        let mut time = deadline + SLACK;
        if let Some(examined) = self.note_timeouts(time) {
            return Some(examined);
        }
        if let Some(excess) = self.circles.note_timer().checked_sub(FRUITLESS_TIMERS) {
            // A thread that has slept through all this polling may be what it is waiting for.
            let began = self.circles.quiet_since(self.totals.steps);
            let has_slept = |thread| self.wait_of(thread).is_some_and(|wait| wait.step <= began);
            let sleeper = self.timers().find(|&(_, thread)| has_slept(thread));
            let extra = self.hurry(10 + excess / TIMERS_TO_DOUBLE, sleeper.map(|it| it.0));
            time = time.max(self.clock.now + extra);
        }
        self.advance_to(time);
        None
    }

    /// The threads that can run only go round in circles. Returns as `pass_time` does.
    pub(super) fn pass_idle_time(&mut self) -> Option<ThreadId> {
        let next_timer = self.next_timer().map(|(deadline, _)| deadline);
        // A loop that reads the clock has a deadline of its own, so feel the way towards it.
        let stride = self.circles.clock_stride(&self.clock);
        if next_timer.is_none() && stride.is_none() {
            return None;
        }
        // They may be counting on the heap, or making many short waits that look like a long one.
        self.mark(Mark::Hurried);
        self.circles.note_time_passed();
        match stride.map(|stride| self.clock.now + stride) {
            Some(time) if next_timer.is_none_or(|deadline| time < deadline) => {
                self.advance_to(time);
                None
            }
            _ => self.pass_time(),
        }
    }
}
