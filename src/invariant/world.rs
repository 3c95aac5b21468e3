//! A monitor's counts, beside the facts that they are meant to describe.

use crate::protocol::{Count, Growth, Limits, Outlet, Phase, Queued, Role, State, Wakes};

/// Every role, in the order of [`World::condvars`].
pub const ROLES: [Role; 5] = [
    Role::Receiver,
    Role::Sender,
    Role::Offerer,
    Role::Idle,
    Role::Done,
];

/// How many notifies `wakes` calls for, in the order of [`ROLES`].
pub fn by_role<C: Count>(wakes: Wakes<C>) -> [C; 5] {
    let [offerers, idle, done] =
        [wakes.offerers, wakes.idle, wakes.done].map(|all| C::of(all.into()));
    [wakes.receivers, wakes.senders, offerers, idle, done]
}

/// The threads at one condition variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sleepers<C> {
    /// Asleep.
    pub blocked: C,
    /// On their way to their next section: notified, timed out, woken for no reason, or pausing.
    pub woken: C,
    /// Notifies that some thread has yet to send.
    pub owed: C,
}

/// The protocol sees `state` and `outlet`. The rest is what is really so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct World<C> {
    /// The counts under the intake lock.
    pub state: State<C>,
    /// The counts under the outlet lock.
    pub outlet: Outlet<C>,
    /// The items in each place.
    pub stored: Queued<C>,
    /// The offers that have not ended.
    pub stored_offers: C,
    /// The position of the newest immediate offer, from 1 for the oldest offer. 0 if there is none.
    pub promised: C,
    /// Blocked senders whose offer may have ended since they fell asleep.
    pub overdue: C,
    /// Items received from a queue, or tasks that have ended.
    pub finished: C,
    /// Workers that hold a task.
    pub running: C,
    /// Workers that have started and are yet to enter their first section.
    pub arriving: C,
    /// Workers being spawned.
    pub spawning: C,
    /// The pool's other threads.
    pub helpers: C,
    /// One for each of [`ROLES`].
    pub condvars: [Sleepers<C>; 5],
}

impl<C: Count> Sleepers<C> {
    /// Threads between a section that ended in a wait and their next section.
    pub fn waiting(&self) -> C {
        self.blocked + self.woken
    }
}

impl<C: Count> World<C> {
    /// A new monitor, which no thread has touched.
    pub fn new(limits: Limits<C>) -> Self {
        let zero = C::of(0);
        let nobody = Sleepers {
            blocked: zero,
            woken: zero,
            owed: zero,
        };
        World {
            state: State::new(limits),
            outlet: Outlet::empty(),
            stored: Queued::none(),
            stored_offers: zero,
            promised: zero,
            overdue: zero,
            finished: zero,
            running: zero,
            arriving: zero,
            spawning: zero,
            helpers: zero,
            condvars: [nobody; 5],
        }
    }

    /// The threads in `role`.
    pub fn sleepers(&self, role: Role) -> &Sleepers<C> {
        &self.condvars[role as usize]
    }

    /// Whether this is a pool and not a queue.
    pub fn is_pool(&self) -> bool {
        !self.state.limits.max.is_zero()
    }

    /// Whether anyone may put.
    pub fn is_open(&self) -> bool {
        self.state.phase == Phase::Open
    }

    /// Whether it is closed and has no thread left.
    pub fn is_terminated(&self) -> bool {
        self.state.phase == Phase::Closed && self.all_threads().is_zero()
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
        let limits = &self.state.limits;
        limits.capacity.saturating_add(limits.max)
    }

    /// Live workers. In a pool, and only there, the receivers are workers.
    pub fn workers(&self) -> C {
        let idle = if self.is_pool() {
            self.sleepers(Role::Receiver).waiting()
        } else {
            C::of(0)
        };
        self.running + self.arriving + idle
    }

    /// The threads that termination waits for.
    pub fn all_threads(&self) -> C {
        self.workers() + self.spawning + self.helpers
    }

    /// The growth rule as [`Growth`] documents it: how many workers `load` calls for.
    pub fn workers_wanted(&self, load: C) -> C {
        let limits = &self.state.limits;
        let wanted = match limits.growth {
            Growth::ThreadsFirst => load,
            Growth::QueueFirst => {
                let within_core = load.at_most(limits.core.at_least(C::of(1)));
                within_core.at_least(load.saturating_sub(limits.capacity))
            }
        };
        wanted.at_most(limits.max)
    }
}
