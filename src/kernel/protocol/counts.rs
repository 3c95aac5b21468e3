//! What a monitor counts, and what follows from that.

use super::{Count, Role::*};

/// The counts under the intake lock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)] // What a fast put touches comes first, to span few cache lines.
pub struct Counts<C> {
    /// How many items fast puts may still add. So many need no wakeup, no new worker and no more
    /// room than there is. Takes only make that safer.
    pub allowance: C,
    /// Items ever accepted, and so the number of the next one.
    pub accepted: C,
    /// Why the last call that had no time was declined, for as long as that is still so.
    pub known: Known,
    /// The lifecycle.
    pub phase: Phase,
    /// Items accepted and not yet taken.
    pub queued: Queued<C>,
    /// Items held out by senders at a rendezvous. They are not accepted until taken.
    pub offers: C,
    /// Calls that have begun, and so the id of the next one.
    pub calls: C,
    /// The waiters in each of [`Role::COUNTED`].
    pub waiters: [Waiters<C>; 4],
    /// Live workers.
    pub threads: C,
    /// Workers that hold a task.
    pub busy: C,
    /// The settings.
    pub limits: Limits<C>,
    /// The value of `accepted` when a round last ended with no load.
    pub drained: C,
    /// Items that left the queue other than by being taken.
    pub removed: C,
    /// Workers being spawned, not yet in `threads`.
    pub starting: C,
}

/// The counts under the outlet lock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outlet<C> {
    /// Items in the outlet.
    pub len: C,
    /// How many of them fast takes may remove. So many wake no sender and pass no urgent task.
    pub allowance: C,
}

/// What lets a poller of an open queue give up without taking a lock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Known {
    /// It must look.
    #[default]
    Nothing,
    /// There is no item or offer.
    Empty,
    /// There is no room, and it is not a rendezvous.
    Full,
}

/// The lifecycle. It only moves down this list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd)]
pub enum Phase {
    /// Anyone may put.
    #[default]
    Open,
    /// After a pool's `shutdown`: only its workers may put, and nobody waits for room.
    Draining,
    /// Nobody may put.
    Closed,
}

/// The settings. In a pool `core <= max` and `max >= 1`. In a queue both are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits<C> {
    /// How many items may wait.
    pub capacity: C,
    /// How many workers may be started.
    pub max: C,
    /// How many workers never expire.
    pub core: C,
    /// When to start one.
    pub growth: Growth,
}

/// When a pool with no idle worker starts another thread.
///
/// ```
/// use wakeproof::{Growth, Pool};
///
/// let pool = Pool::builder().threads(1, 8).growth(Growth::QueueFirst).build()?;
/// assert_eq!(pool.stats().threads, 1);
/// # Ok::<(), wakeproof::BuildError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Growth {
    /// Start a thread, and queue only at the maximum.
    #[default]
    ThreadsFirst,
    /// Java's rule: queue, and pass the core size only when the queue is full or no worker is
    /// alive. With an unbounded queue the pool never reaches for its maximum.
    QueueFirst,
}

/// Where an item waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Among the tasks of positive priority.
    Urgent,
    /// In the receivers' buffer. Items get here only when the two buffers are swapped.
    Outlet,
    /// In the senders' buffer.
    Intake,
    /// Among the tasks of negative priority.
    Deferred,
}

/// How many items are in each [`Place`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Queued<C> {
    /// In [`Place::Intake`].
    pub intake: C,
    /// In [`Place::Outlet`]: exact within a round, and an upper bound between rounds.
    pub outlet: C,
    /// In [`Place::Urgent`].
    pub urgent: C,
    /// In [`Place::Deferred`].
    pub deferred: C,
}

/// What a call waits for. Futures are counted apart from threads, because a future that was woken
/// may never be polled, and so must not stand in for a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// An item or a reason to stop. In a pool these are the idle workers.
    Receiver,
    /// The same, for a future.
    ReceiverFuture,
    /// Room, or a reason to stop.
    Sender,
    /// The same, for a future.
    SenderFuture,
    /// Some receiver, to take its offer.
    Offerer,
    /// A receiver that is already waiting, to take the offer of a send that has no time to wait.
    TryOfferer,
    /// A moment with no load.
    Idle,
    /// Termination.
    Done,
}

/// The calls in one role, between a round that ended in a wait and their next round.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Waiters<C> {
    /// Those on the wait list.
    pub asleep: C,
    /// Those that will look again unasked: they were woken, or are only pausing.
    pub awake: C,
}

impl Place {
    /// Items are taken from the places in this order.
    pub const IN_ORDER: [Place; 4] = [Place::Urgent, Place::Outlet, Place::Intake, Place::Deferred];
}

impl Role {
    /// The roles that compete for items or room, so that only some of their waiters are woken.
    pub const COUNTED: [Role; 4] = [Receiver, ReceiverFuture, Sender, SenderFuture];
}

impl<C: Count> Queued<C> {
    /// The items in one place.
    pub fn at(&mut self, place: Place) -> &mut C {
        match place {
            Place::Urgent => &mut self.urgent,
            Place::Outlet => &mut self.outlet,
            Place::Intake => &mut self.intake,
            Place::Deferred => &mut self.deferred,
        }
    }

    /// The items in all places together.
    pub fn total(&self) -> C {
        self.urgent + self.outlet + self.intake + self.deferred
    }
}

impl<C: Count> Counts<C> {
    /// Items queued or being run.
    pub fn load(&self) -> C {
        self.queued.total() + self.busy
    }

    /// The load at which it is full. 0 is a rendezvous.
    pub fn limit(&self) -> C {
        self.limits.capacity.capped_add(self.limits.max)
    }

    /// The growth rule: the greatest load that calls for no more workers than there are.
    pub(super) fn admissible_load(&self) -> C {
        let (threads, limits) = (self.threads, &self.limits);
        let below_max = match limits.growth {
            Growth::ThreadsFirst => threads,
            Growth::QueueFirst => {
                let core = limits.core.at_least(C::of(1));
                core.if_at_most(threads, limits.capacity.capped_add(threads), threads)
            }
        };
        limits.max.if_at_most(threads, self.limit(), below_max)
    }

    /// How many calls wait in one of [`Role::COUNTED`].
    pub fn waiting(&self, role: Role) -> C {
        self.waiters[role as usize].asleep + self.waiters[role as usize].awake
    }

    /// Whether the pool is closed and has no worker left. This is final.
    pub fn is_terminated(&self) -> bool {
        self.phase == Phase::Closed && (self.threads + self.starting).is_zero()
    }
}
