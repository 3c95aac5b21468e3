//! Keeps a spinning thread from starving the one it waits for.
//!
//! A thread that has been busy for long enough backs off: it sleeps until no other thread can run.
//! If it keeps doing so it also lets time pass, since it may be waiting for a timer.
//! When it backs off depends only on its own steps, so reordering those of others cannot move it.

use std::time::Duration;

use super::event::CLOCK;
use super::{Blocker, Event, Execution, Mode, ObjectId, Op, Site, Status};
use super::{begin, is_cleaning_up_outside, with};

/// How busy a thread may be, and what one yield adds to that; any other step adds 1. The first
/// entry is the default. The others let a bounded spin run out before its first back-off.
pub(crate) const PATIENCE: [(usize, usize); 3] = [(400, 128), (400, 12), (2500, 1)];

/// How many back-offs in a row take no time.
const FREE_BACK_OFFS: u32 = 4;

#[derive(Default)]
pub(super) struct Spin {
    /// The weight of its steps since the other threads last had their turn.
    busy: usize,
    /// Whether it has announced an operation in that time.
    has_run: bool,
    /// Its steps and back-offs since a timer of its own last fired. A wait that is notified lets
    /// no time pass, so threads that keep waking each other are spinning too.
    steps: usize,
    back_offs: u32,
    /// Its last two operations, if it has changed nothing since.
    recent: [Option<(Option<ObjectId>, Site)>; 2],
    /// Whether it has changed anything since its last back-off, and before that one.
    pub(super) wrote: bool,
    pub(super) interrupted_writing: bool,
}

impl Spin {
    pub(super) fn rest(&mut self) {
        (self.busy, self.has_run) = (0, false);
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
        begin(Op::private(Event::Yield, site));
        with(|execution| execution.log(Event::Yield, CLOCK, site));
    }
}

impl Execution {
    /// Weighs the operation that the current thread has announced, and may hold it back.
    pub(super) fn back_off_if_busy(&mut self, op: Op) {
        let (patience, max_steps) = (self.schedule.setup.patience, self.rules.max_steps);
        let spin = &mut self.me().spin;
        // Patience is for a thread's first spin.
        let (limit, yield_weight) = PATIENCE[if spin.back_offs == 0 { patience } else { 0 }];
        let this = Some((op.object(), op.site));
        (spin.steps, spin.has_run) = (spin.steps + 1, true);
        spin.busy += match op.event {
            Event::Yield => yield_weight,
            Event::Spawn(_) => 1,
            _ if spin.recent[0] == this || spin.recent[1] == this => yield_weight.div_ceil(2),
            _ => 1,
        };
        spin.recent = [this, spin.recent[0]];
        if spin.busy > limit.min(max_steps / 4).max(PATIENCE[0].0) {
            self.back_off(op.site);
        }
    }

    /// Whether, in this order of the steps or another, the current thread could keep one waiting.
    fn has_rivals(&self) -> bool {
        let mut others = (0..self.threads.len()).filter(|&it| it != self.current);
        others.any(|other| {
            let thread = &self.threads[other];
            self.can_run(other) || thread.spin.has_run && !thread.was_joined
        })
    }

    #[cold]
    fn back_off(&mut self, site: Site) {
        self.notes.backed_off |= self.has_rivals();
        self.touch(CLOCK, Mode::Read);
        self.log(Event::BackOff, CLOCK, site);
        let (now, max_steps) = (self.clock.now, self.rules.max_steps);
        // Busy threads share the step limit, so many of them would reach it before a distant timer.
        let is_urgent = self.steps > max_steps / 2;
        let next_timer = self.next_timer().filter(|_| is_urgent);
        let spin = &mut self.me().spin;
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
        self.me().deadline = Some(now + pause);
        self.me().status = Status::Blocked(Blocker::BackOff);
    }
}
