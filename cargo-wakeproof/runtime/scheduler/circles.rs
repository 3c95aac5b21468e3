//! Tells threads that go round in circles from threads that have a lot to do.
//!
//! A step is *new* if its thread has not lately found that value in that atomic. A long run of steps
//! with nothing new may be a spin, or a loop that counts in plain memory. So the scheduler then
//! *watches*: it hashes the stack and registers at each step. Where those repeat too, the threads
//! are idle, and time may pass. Where the heap and the statics repeat as well, and time can change
//! nothing, the run is a livelock.

use std::collections::BTreeSet;

use super::clock::{Clock, LATE, MICROSECOND, SECOND};
use super::{Scheduler, Step, mix};
use crate::protocol::Ending;
use crate::sys::{self, Stack};

/// While the scheduler watches, threads take turns after about this many steps.
pub const SLICE: u64 = 16;

/// Watching starts after this many steps with nothing new, and again at each doubling. It is costly,
/// so it starts later if no thread cares about time.
const QUIET_STEPS: u64 = 256;
const QUIET_STEPS_WITHOUT_TIME: u64 = 8_192;
/// It stops after this many different states, or an eighth as many as there were quiet steps.
const MOST_STATES: u64 = 8_192;

/// How many steps in known states, for each thread that can run, show that all are idle. One thread
/// may be spinning on a lock that another holds for most of its own loop.
const IDLE_STEPS: u64 = 8 * SLICE;
/// The same for a livelock. As many follow, in which some also hash the rest of memory.
const LIVELOCK_STEPS: u64 = 256 * SLICE;
const MEMORY_SAMPLES: u64 = 256;

/// The values that a thread has lately found in atomics.
#[derive(Default)]
pub struct Habits {
    recent: [u64; 32],
    oldest: usize,
    repeats: u64,
}

impl Habits {
    /// How many steps it has taken since one that was new.
    pub fn repeats(&self) -> u64 {
        self.repeats
    }

    #[inline]
    fn is_new(&mut self, step: Step) -> bool {
        let is_new = match step {
            Step::After { address, value, .. } => {
                let finding = mix(mix(1, address as u64), value);
                let is_new = !self.recent.contains(&finding);
                if is_new {
                    self.recent[self.oldest] = finding;
                    self.oldest = (self.oldest + 1) % self.recent.len();
                }
                is_new
            }
            Step::Spawned | Step::Io => true,
            _ => false,
        };
        self.repeats = if is_new { 0 } else { self.repeats + 1 };
        is_new
    }
}

#[derive(Default)]
pub struct Circles {
    /// Steps and timers since anything was new.
    quiet_steps: u64,
    quiet_timers: u64,
    watch: Option<Watch>,
}

#[derive(Default)]
struct Watch {
    /// When it began, in steps and by the clock.
    step: u64,
    time: u64,
    states: BTreeSet<u64>,
    /// New states since time last passed.
    new_states: u64,
    /// Steps in a row in known states: in all, and since time last passed.
    known: u64,
    known_since_idle: u64,
    is_idle: bool,
    /// Hashes of the rest of memory.
    memories: BTreeSet<u64>,
}

impl Circles {
    pub fn is_watching(&self) -> bool {
        self.watch.is_some()
    }

    #[inline]
    pub fn note_progress(&mut self) {
        (self.quiet_steps, self.quiet_timers) = (0, 0);
        if self.watch.is_some() {
            self.watch = None;
            sys::wipe_stacks(false);
        }
    }

    /// Counts a timer that fires, and returns how many have since anything was new.
    pub fn note_timer(&mut self) -> u64 {
        self.quiet_timers += 1;
        self.quiet_timers
    }

    /// A step a little after the last that was new: threads that poll have all run since.
    pub fn quiet_since(&self, step: u64) -> u64 {
        step - self.quiet_steps / 2
    }

    /// Whether the last step showed that the threads that can run are idle.
    #[inline]
    pub fn take_idleness(&mut self) -> bool {
        (self.watch.as_mut()).is_some_and(|watch| std::mem::take(&mut watch.is_idle))
    }

    /// New times make new states, which are no sign that the threads are busy.
    pub fn note_time_passed(&mut self) {
        self.watch.iter_mut().for_each(|watch| watch.new_states = 0);
    }

    /// How far to move the clock for idle threads that read it, if any does.
    pub fn clock_stride(&self, clock: &Clock) -> Option<u64> {
        let watch = self.watch.as_ref()?;
        let stride = match clock.now - watch.time {
            _ if clock.now >= LATE => SECOND,
            // Overshoot by little, as the test may measure how long the loop took.
            waited if waited < 60 * SECOND => waited / 32,
            waited => waited / 4,
        };
        (clock.read_at > Some(watch.step)).then_some(stride.max(10 * MICROSECOND))
    }
}

impl Scheduler {
    #[inline]
    pub(super) fn watch_for_circles(&mut self, step: Step, stack: Stack) {
        if self.me().habits.is_new(step) {
            return self.circles.note_progress();
        }
        self.circles.quiet_steps += 1;
        let quiet = self.circles.quiet_steps;
        if self.circles.is_watching() {
            self.watch(step, stack);
        } else if quiet >= QUIET_STEPS
            && quiet.is_power_of_two()
            && (quiet >= QUIET_STEPS_WITHOUT_TIME || self.time_matters(self.totals.steps - quiet))
            && self.plan.hurry
            && !self.keeps_real_time()
        {
            sys::wipe_stacks(true);
            self.circles.watch = Some(Watch {
                step: self.totals.steps,
                time: self.clock.now,
                ..Watch::default()
            });
        }
    }

    fn time_matters(&self, since_step: u64) -> bool {
        self.next_timer().is_some() || self.clock.read_at > Some(since_step)
    }

    fn watch(&mut self, step: Step, stack: Stack) {
        let is_late = self.clock.now >= LATE;
        let runnable = (self.ready.len() + self.standing_back.len()) as u64;
        let Some(mut watch) = self.circles.watch.take() else {
            return;
        };
        self.totals.work += stack.words().len() as u64 / 32;

        // A coroutine's stack cannot be read, so each of its steps counts as a new state.
        if stack.words().len() == 0
            || watch
                .states
                .insert(mix(hash(stack.words(), is_late), step.kind()))
        {
            (watch.known, watch.known_since_idle) = (0, 0);
            watch.new_states += 1;
            watch.memories.clear();
        } else {
            watch.known += 1;
            watch.known_since_idle += 1;
        }
        if watch.known_since_idle > IDLE_STEPS * (runnable - 1) + 1 {
            (watch.is_idle, watch.known_since_idle) = (true, 0);
        }
        let mut gives_up = watch.new_states > MOST_STATES.min(self.circles.quiet_steps / 8);

        let sample = watch.known.saturating_sub(LIVELOCK_STEPS * runnable);
        let time_is_spent =
            is_late || !self.time_matters(watch.step) && self.clock.now == watch.time;
        if sample > 0 && sample % SLICE == 0 && time_is_spent {
            // A scoped thread may count on the stack of one that waits for it.
            let resting = self.threads.iter().filter(|it| it.stepped_at < watch.step);
            let stacks = resting.flat_map(|thread| thread.stack.words());
            let memory = hash(sys::heap_and_statics().chain(stacks), is_late);
            watch.memories.insert(memory);
            // Memory that changes all the time belongs to threads that are getting somewhere.
            gives_up |= watch.memories.len() as u64 > MEMORY_SAMPLES / 4;
            if sample / SLICE >= MEMORY_SAMPLES && !gives_up {
                self.end(Ending::Livelock);
            }
        } else if !time_is_spent {
            watch.known = 0;
        }
        if gives_up {
            sys::wipe_stacks(false);
        } else {
            self.circles.watch = Some(watch);
        }
    }
}

/// Once it is late, a reading of the clock is a number of seconds in a known range, and is left out.
fn hash(words: impl Iterator<Item = u64>, is_late: bool) -> u64 {
    let timeless = |half: u64| match half {
        0x5f00_0000..0xf000_0000 => 0,
        _ => half,
    };
    match is_late {
        true => words.fold(1, |hash, it| {
            mix(hash, timeless(it >> 32) << 32 | timeless(it & 0xffff_ffff))
        }),
        false => words.fold(1, mix),
    }
}
