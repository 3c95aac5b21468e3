//! When a pool's threads start, work and end.

use super::{Count, Growth, Phase, Source, State};

/// What a worker that holds no task does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Next {
    /// Run the task that is there. The worker is counted as busy.
    Run(Source),
    /// Exit. The worker is no longer counted.
    Retire,
    /// Expire, or wait as a receiver.
    Idle,
}

impl<C: Count> State<C> {
    /// The growth rule: the greatest load that calls for no more workers than there are.
    #[inline]
    pub fn covered(&self) -> C {
        let limits = &self.limits;
        if self.threads >= limits.max {
            self.limit()
        } else if limits.growth == Growth::ThreadsFirst
            || self.threads < limits.core.at_least(C::of(1))
        {
            self.threads
        } else {
            limits.capacity.saturating_add(self.threads)
        }
    }

    /// Whether the growth rule wants another worker for the tasks already accepted.
    pub fn is_understaffed(&self) -> bool {
        self.load() > self.covered()
    }

    /// Whether some queued task has no idle worker on its way to it, and so may be evicted.
    pub fn has_backlog(&self) -> bool {
        self.load() > self.busy.at_least(self.threads.at_most(self.limits.max))
    }

    /// Permits the spawn of one worker, unless the pool is closed or at its maximum. The caller
    /// holds the growth mutex until [`end_spawn`](Self::end_spawn).
    pub fn begin_spawn(&mut self) -> bool {
        let permitted =
            self.phase != Phase::Closed && self.threads + self.starting < self.limits.max;
        if permitted {
            self.starting += C::of(1);
        }
        permitted
    }

    /// Ends a spawn. A worker that has started enters no section before this one ends.
    pub fn end_spawn(&mut self, started: bool) {
        self.starting -= C::of(1);
        if started {
            self.threads += C::of(1);
            // A worker that went to sleep within the core has no keep-alive deadline yet.
            self.resized = self.threads > self.limits.core;
        }
    }

    /// Permits the spawn of a thread that is not a worker, unless the pool is shut down.
    pub fn begin_helper(&mut self) -> bool {
        let permitted = self.phase == Phase::Open;
        if permitted {
            self.helpers += C::of(1);
        }
        permitted
    }

    /// Uncounts a helper that is exiting or did not start.
    pub fn end_helper(&mut self) {
        self.helpers -= C::of(1);
    }

    /// Sets the thread limits, unless the pool is shut down. The caller holds the growth mutex.
    pub fn resize(&mut self, core: C, max: C) -> bool {
        let permitted = self.phase == Phase::Open;
        if permitted {
            (self.limits.core, self.limits.max) = (core, max);
            self.resized = true;
        }
        permitted
    }

    /// A busy worker's task has ended. [`assign`](Self::assign) follows in the same section.
    #[inline]
    pub fn finish(&mut self) {
        self.busy -= C::of(1);
        self.close_if_drained();
    }

    /// Decides for a worker that holds no task.
    #[inline]
    pub fn assign(&mut self) -> Next {
        // A lowered maximum comes before work, or a backlog would put it off for ever.
        if self.threads <= self.limits.max {
            if let Some((source, _)) = self.take(C::of(1)) {
                self.busy += C::of(1);
                return Next::Run(source);
            }
            if self.phase != Phase::Closed {
                return Next::Idle;
            }
        }
        self.threads -= C::of(1);
        Next::Retire
    }

    /// How many workers are neither busy nor needed to make up the core.
    #[inline]
    pub fn surplus(&self) -> C {
        self.threads
            .saturating_sub(self.busy.at_least(self.limits.core))
    }

    /// After [`Next::Idle`], when a keep-alive has run out: uncounts the worker if there is a
    /// surplus. True if it must exit.
    pub fn expire(&mut self) -> bool {
        let expired = !self.surplus().is_zero();
        if expired {
            self.threads -= C::of(1);
        }
        expired
    }
}
