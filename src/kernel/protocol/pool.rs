//! The sections of a pool.
//!
//! A worker is spawned first and counted afterwards, in the round that accepts the task that it is
//! for. So a spawn that fails strands no task.

use super::*;

impl<C: Count, S: Store<C>, L: WaitList<C>> Section<'_, C, S, L> {
    pub(super) fn submit(&mut self, task: Submission) -> Outcome {
        let outcome = self.admit(task, self.counts.admissible_load());
        if outcome != Outcome::NeedsThread || self.counts.threads < self.counts.limits.max {
            return outcome;
        }
        if task.when_full == WhenFull::Exceed {
            return self.exceed(task);
        }
        // Until: there is room, or the pool is shut down.
        // Woken by: `settle`. No fast take can make room while we sleep, since it has no allowance.
        if task.when_full == WhenFull::Wait
            && self.counts.phase == Phase::Open
            && let waiting @ Outcome::Wait(_) = self.wait_as(Role::Sender, Known::Nothing)
        {
            return waiting;
        }
        // A handle resolves a moment before its worker comes back, and its place is free from then.
        let resolved = self.store.resolved();
        match self.admit(task, self.counts.limit().capped_add(resolved)) {
            Outcome::NeedsThread if task.when_full == WhenFull::Evict => self.evict(task, resolved),
            Outcome::NeedsThread => Outcome::Declined,
            outcome => outcome,
        }
    }

    /// Accepts the task if its origin may put, and the load is below `bound`.
    fn admit(&mut self, task: Submission, bound: C) -> Outcome {
        match (self.counts.phase, task.origin) {
            (Phase::Closed, _) | (Phase::Draining, Origin::Timer | Origin::Outside) => {
                Outcome::Closed
            }
            _ if self.counts.load() >= bound => Outcome::NeedsThread,
            _ => {
                self.accept(task.place, C::of(1));
                Outcome::Done
            }
        }
    }

    fn exceed(&mut self, task: Submission) -> Outcome {
        let bound = match task.origin {
            Origin::Timer => C::all(),
            Origin::Worker | Origin::Outside => self.counts.limit().capped_add(C::of(RUNAWAY)),
        };
        match self.admit(task, bound) {
            Outcome::Done => Outcome::Exceeded,
            _ => Outcome::Declined,
        }
    }

    /// The first tasks in line are spared: one for each worker that is on its way to take one.
    fn evict(&mut self, task: Submission, resolved: C) -> Outcome {
        let working = self.counts.busy - resolved;
        let spared = self.counts.limits.max.capped_sub(working);
        if self.counts.queued.outlet.is_zero() {
            // The front of the outlet is the cheap place to remove a task from.
            self.take(Place::Intake, C::of(0));
        }
        let Some(place) = self.store.evict(spared) else {
            return Outcome::Declined;
        };
        self.uncount(place);
        self.accept(task.place, C::of(1));
        Outcome::Evicted
    }

    pub(super) fn remove(&mut self) -> Outcome {
        let removed = self.store.remove().map(|place| self.uncount(place));
        removed.map_or(Outcome::Declined, |()| Outcome::Done)
    }

    fn uncount(&mut self, place: Place) {
        *self.counts.queued.at(place) -= C::of(1);
        self.counts.removed += C::of(1);
    }

    /// Much may have changed while the caller waited for the growth mutex. If the pool has reached
    /// its maximum meanwhile, the caller must submit again.
    pub(super) fn grow(&mut self, task: Submission) -> Outcome {
        match self.admit(task, self.counts.admissible_load()) {
            Outcome::NeedsThread => self.begin_spawn(),
            outcome => outcome,
        }
    }

    pub(super) fn catch_up(&mut self) -> Outcome {
        if self.counts.load() <= self.counts.admissible_load() {
            return Outcome::Declined;
        }
        self.begin_spawn()
    }

    pub(super) fn begin_spawn(&mut self) -> Outcome {
        let counts = &mut *self.counts;
        if counts.phase == Phase::Closed || counts.threads + counts.starting >= counts.limits.max {
            return Outcome::Declined;
        }
        counts.starting += C::of(1);
        Outcome::Spawn
    }

    /// The new worker makes its first round after this one.
    pub(super) fn spawned(&mut self, task: Option<Submission>) -> Outcome {
        if self.counts.threads == self.counts.limits.core {
            // Workers that fell asleep within the core have no deadline, and now need one.
            self.keep_awake(Role::Receiver, C::all());
        }
        self.counts.threads += C::of(1);
        self.end_spawn(task)
    }

    pub(super) fn spawn_failed(&mut self, task: Option<Submission>) -> Outcome {
        match (self.end_spawn(task), task) {
            (Outcome::NeedsThread, Some(task))
                if task.when_full == WhenFull::Exceed && !self.counts.threads.is_zero() =>
            {
                self.exceed(task)
            }
            (outcome, _) => outcome,
        }
    }

    /// The growth rule has had its one attempt, so the task needs only a live worker and room.
    fn end_spawn(&mut self, task: Option<Submission>) -> Outcome {
        self.counts.starting -= C::of(1);
        let threads = self.counts.threads;
        let bound = threads.if_zero(threads, self.counts.limits.capacity.capped_add(threads));
        task.map_or(Outcome::Done, |task| self.admit(task, bound))
    }

    pub(super) fn resize(&mut self, core: C, max: C) -> Outcome {
        if self.counts.phase != Phase::Open {
            return Outcome::Closed;
        }
        if core < self.counts.threads && self.counts.threads <= self.counts.limits.core {
            self.keep_awake(Role::Receiver, C::all()); // For their deadlines, as in `spawned`.
        }
        (self.counts.limits.core, self.counts.limits.max) = (core, max);
        Outcome::Done
    }

    pub(super) fn finish(&mut self, call: &mut Call<C>) -> Outcome {
        *call = Call::Seek;
        self.store.finish();
        self.counts.busy -= C::of(1);
        if self.counts.load().is_zero() {
            self.close_if_drained();
        }
        self.seek()
    }

    /// Called at no load. Only a running task can add another to a pool that is draining.
    pub(super) fn close_if_drained(&mut self) {
        if self.counts.phase == Phase::Draining {
            self.counts.phase = Phase::Closed;
        }
    }

    pub(super) fn seek(&mut self) -> Outcome {
        // A lowered maximum comes before work, or a backlog would put it off for ever.
        if self.counts.threads <= self.counts.limits.max {
            let is_occupied = |&place: &Place| !self.counts.queued.at(place).is_zero();
            if let Some(place) = Place::IN_ORDER.into_iter().find(is_occupied) {
                let taken = self.take(place, C::of(1));
                self.counts.busy += taken;
                return Outcome::Done;
            }
            // Until: there is a task, the pool closes or shrinks, or the keep-alive runs out.
            // Woken by: `settle`. Fast puts add no more tasks than there are idle workers awake.
            let is_core = self.counts.threads <= self.counts.limits.core;
            if self.counts.phase != Phase::Closed && (is_core || self.list.has_time()) {
                return Outcome::Wait(Role::Receiver);
            }
        }
        self.counts.threads -= C::of(1);
        Outcome::Closed
    }

    pub(super) fn wait_idle(&mut self, mark: &mut Option<C>) -> Outcome {
        // Until: a round has ended with no load since the first look, even if there is load again.
        // Woken by: `settle`, which records that in `drained`.
        match self.counts.drained >= *mark.get_or_insert(self.counts.accepted) {
            true => Outcome::Done,
            false => self.wait_as(Role::Idle, Known::Nothing),
        }
    }

    pub(super) fn join(&mut self) -> Outcome {
        // Until: the pool is closed, and its last worker is uncounted.
        // Woken by: `settle`, since only a round does either.
        match self.counts.is_terminated() {
            true => Outcome::Done,
            false => self.wait_as(Role::Done, Known::Nothing),
        }
    }
}
