//! Keeps a spinning thread from starving the one it waits for.
//!
//! A thread that has been busy for long enough backs off: it sleeps until no other thread can run.
//! If it keeps doing so it also lets time pass, since it may be waiting for a timer.

use std::time::Duration;

use super::event::CLOCK;
use super::{
    Blocker, Event, Execution, ObjectId, Site, begin, block_if, is_cleaning_up_outside, with,
};

/// How busy a thread may be, and what one yield adds to that; any other step adds 1. The first
/// entry is the default. The others let a bounded spin run out before its first back-off.
pub(super) const PATIENCE: [(usize, usize); 3] = [(400, 128), (400, 12), (2500, 1)];

/// How many back-offs in a row take no time.
const FREE_BACK_OFFS: u32 = 4;

#[derive(Default)]
pub(super) struct Spin {
    /// The weight of its steps since the other threads last had their turn.
    busy: usize,
    /// Its steps and back-offs since a timer of its own last fired. A wait that is notified lets
    /// no time pass, so threads that keep waking each other are spinning too.
    steps: usize,
    back_offs: u32,
    /// Its last two operations, if it has changed nothing since.
    recent: [Option<(ObjectId, Site)>; 2],
    /// Whether it has changed anything since its last back-off, and before that one.
    pub(super) wrote: bool,
    pub(super) interrupted_writing: bool,
}

impl Spin {
    pub(super) fn rest(&mut self) {
        self.busy = 0;
    }

    pub(super) fn sleeps(&mut self) {
        self.recent = [None; 2];
    }

    pub(super) fn times_out(&mut self) {
        (self.steps, self.back_offs) = (0, 0);
    }

    pub(super) fn writes(&mut self) {
        (self.recent, self.wrote) = ([None; 2], true);
    }
}

pub(crate) fn yield_now(site: Site) {
    if !is_cleaning_up_outside() {
        begin(Event::Yield, CLOCK, site);
        with(|execution| execution.log(Event::Yield, CLOCK, site));
    }
}

pub(super) fn back_off(site: Site) {
    block_if(|execution| {
        if execution.others_can_run() {
            execution.backed_off = true;
            execution.outlasted = execution.outlasted.max(execution.patience + 1);
        }
        execution.log(Event::BackOff, CLOCK, site);
        let (now, max_steps) = (execution.clock.now, execution.rules.max_steps);
        // Busy threads share the step limit, so many of them would reach it before a distant timer.
        let is_urgent = execution.steps > max_steps / 2;
        let next_timer = execution.next_timer().filter(|_| is_urgent);
        let spin = &mut execution.me().spin;
        let pause = match (spin.back_offs.checked_sub(FREE_BACK_OFFS), next_timer) {
            (None, _) => Duration::ZERO,
            (Some(_), Some(due)) => due.saturating_sub(now),
            // Slowly enough that a long but bounded spin does not set off a watchdog...
            (Some(late), None) if spin.steps < max_steps / 16 => {
                Duration::from_micros(1 << (late / 2).min(10))
            }
            // ...and then fast enough to outlast any timer within the step limit.
            (Some(_), None) => (now / 4).clamp(Duration::from_millis(1), Duration::from_secs(3600)),
        };
        spin.back_offs += 1;
        spin.interrupted_writing = std::mem::take(&mut spin.wrote);
        execution.me().deadline = Some(now + pause);
        execution.block(Blocker::BackOff);
    });
    with(|execution| execution.me().wake = None);
}

impl Execution {
    /// The least patience that no spin has outlasted so far.
    pub(crate) fn enough_patience(&self) -> Option<usize> {
        (self.outlasted < PATIENCE.len()).then_some(self.outlasted)
    }

    /// Weighs an operation of the current thread. True if it should back off first.
    pub(super) fn spins(&mut self, event: Event, object: ObjectId, site: Site) -> bool {
        // Patience is for a thread's first spin, and is wasted if it keeps nobody waiting.
        let patient = self.patience > 0 && self.me().spin.back_offs == 0 && self.others_can_run();
        let (limit, yield_weight) = PATIENCE[if patient { self.patience } else { 0 }];
        let spin = &mut self.me().spin;
        let this = Some((object, site));
        spin.steps += 1;
        spin.busy += match event {
            Event::Yield => yield_weight,
            _ if spin.recent[0] == this || spin.recent[1] == this => yield_weight.div_ceil(2),
            _ => 1,
        };
        spin.recent = [this, spin.recent[0]];
        spin.busy > limit
    }
}
