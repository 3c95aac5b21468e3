//! A monitor's counts, beside the facts that they are meant to describe.

use crate::kernel::{Count, Counts, Growth, Outlet, Phase, Queued, Role, View, Waiters};

/// The kernel sees `counts` and `outlet`. The rest is what is really so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct World<C> {
    /// The counts under the intake lock.
    pub counts: Counts<C>,
    /// The counts under the outlet lock.
    pub outlet: Outlet<C>,
    /// The items in each place.
    pub stored: Queued<C>,
    /// The offers in the store.
    pub stored_offers: C,
    /// The calls that are between two rounds, in each of [`Role::COUNTED`].
    pub waiters: [Waiters<C>; 4],
    /// Items received from a queue, or tasks that have ended.
    pub finished: C,
    /// Workers that hold a task.
    pub running: C,
    /// Workers that are counted, and have yet to make their first round.
    pub arriving: C,
    /// Workers being spawned.
    pub spawning: C,
}

impl<C: Count> World<C> {
    /// The calls that wait in one of [`Role::COUNTED`].
    pub fn waiting(&self, role: Role) -> Waiters<C> {
        self.waiters[role as usize]
    }

    /// Whether this is a pool and not a queue.
    pub fn is_pool(&self) -> bool {
        !self.counts.limits.max.is_zero()
    }

    /// Whether anyone may put.
    pub fn is_open(&self) -> bool {
        self.counts.phase == Phase::Open
    }

    /// Whether nobody may put.
    pub fn is_closed(&self) -> bool {
        self.counts.phase == Phase::Closed
    }

    /// Whether it is closed and has no worker left.
    pub fn is_terminated(&self) -> bool {
        self.is_closed() && (self.workers() + self.spawning).is_zero()
    }

    /// The items in the store.
    pub fn queued(&self) -> C {
        let stored = &self.stored;
        stored.urgent + stored.outlet + stored.intake + stored.deferred
    }

    /// Items in the store or being run.
    pub fn load(&self) -> C {
        self.queued() + self.running
    }

    /// The load at which it is full.
    pub fn limit(&self) -> C {
        let limits = &self.counts.limits;
        limits.capacity.capped_add(limits.max)
    }

    /// How many more items fit.
    pub fn room(&self) -> C {
        self.limit().capped_sub(self.load())
    }

    /// Live workers. In a pool, and only there, the receivers are workers.
    pub fn workers(&self) -> C {
        let Waiters { asleep, awake } = self.waiting(Role::Receiver);
        let idle = self.counts.limits.max.if_zero(C::of(0), asleep + awake);
        self.running + self.arriving + idle
    }

    /// How many receivers could go on if they looked now: each to take an item, or to retire.
    pub fn work_for_receivers(&self) -> C {
        self.queued() + self.stored_offers + self.workers().capped_sub(self.counts.limits.max)
    }

    /// The growth rule as [`Growth`] documents it: how many workers `load` calls for.
    pub fn workers_wanted(&self, load: C) -> C {
        let limits = &self.counts.limits;
        let wanted = match limits.growth {
            Growth::ThreadsFirst => load,
            Growth::QueueFirst => {
                let within_core = load.at_most(limits.core.at_least(C::of(1)));
                within_core.at_least(load.capped_sub(limits.capacity))
            }
        };
        wanted.at_most(limits.max)
    }
}

impl From<View> for World<u64> {
    /// A checker sees the store and the wait list. What it cannot see is whatever the counts leave
    /// over. If they fall short instead, nothing is left, and the invariant's equation fails.
    fn from(view: View) -> Self {
        let counts = view.counts;
        let mut world = World {
            counts,
            outlet: view.outlet,
            stored: view.stored.0,
            stored_offers: view.stored.1,
            waiters: counts.waiters,
            running: counts.busy,
            spawning: counts.starting,
            ..World::default()
        };
        for (waiters, listed) in world.waiters.iter_mut().zip(view.listed) {
            waiters.asleep = listed;
        }
        world.arriving = counts.threads.saturating_sub(world.workers());
        world.finished = counts
            .accepted
            .saturating_sub(world.load() + counts.removed);
        world
    }
}
