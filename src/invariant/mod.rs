//! What is always true of a monitor, written once for two readers.
//!
//! The proof runs these clauses on symbolic counts, to show that every step keeps them true. The
//! model backend runs them at the end of each round, on the real store and wait list. No queue or
//! pool on [`Std`](crate::Std) ever calls them. The module is not a stable interface.

mod world;

use std::fmt;

pub use world::World;

use crate::kernel::{Count, Known, Phase, Role};

/// A promise that the proof keeps. `docs/audit.md` spells each one out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Claim {
    /// No receiver or idle worker sleeps through an item or a reason to stop.
    ReceiversWoken,
    /// No sender sleeps through room or a reason to stop.
    SendersWoken,
    /// No sender sleeps through the end of its offer.
    OfferersWoken,
    /// `wait_idle` returns exactly if there has been a moment with no load.
    IdleWoken,
    /// `join` returns exactly at termination.
    DoneWoken,
    /// A send that has no time waits only for a receiver that is there already.
    OfferMatched,
    /// No round wakes more waiters than can go on.
    NoSpareWakeup,
    /// A call waits only while it has time, and gives up only when it has none.
    TimeoutsHold,
    /// When nothing can run, every sleeper is waiting for a call that has not been made.
    NoDeadlock,
    /// Only a task that is marked to exceed it takes a pool past its limit.
    CapacityBound,
    /// A put is refused for lack of room exactly when there is none.
    FullExact,
    /// A take finds nothing exactly when there is nothing.
    EmptyExact,
    /// Each item enters once and leaves once, and its caller is told so.
    ExactlyOnce,
    /// Items leave by priority, and then in the order that they came.
    InOrder,
    /// The counts are those of the store and the wait list.
    CountsMatch,
    /// A queued task has a live worker.
    TaskHasWorker,
    /// A worker is started exactly when the growth rule wants one.
    GrowthRule,
    /// No spawn past the maximum, no expiry below the core, and no spare worker without a deadline.
    ThreadLimits,
    /// The lifecycle only moves forward, and each phase admits whom it should.
    Lifecycle,
    /// While items are queued and someone receives, items keep being taken.
    WorkIsTaken,
    /// A pool that is shut down terminates, and stays so.
    ShutdownEnds,
    /// No sum or difference leaves the range of `u64`.
    NoOverflow,
}

/// Something that should be true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Statement {
    /// What it is part of.
    pub claim: Claim,
    /// The statement, in words.
    pub says: &'static str,
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.claim, self.says)
    }
}

/// One statement about a `T`: its claim, its words and its test.
pub type Clause<T> = (Claim, &'static str, fn(&T) -> bool);

/// The invariant: these hold whenever a lock is released.
pub fn clauses<C: Count>() -> [Clause<World<C>>; 18] {
    use Claim::*;
    [
        (ReceiversWoken, "one is awake for each item", |w| {
            [Role::Receiver, Role::ReceiverFuture].iter().all(|&role| {
                let needed = w.work_for_receivers().capped_add(w.counts.allowance);
                let receivers = w.waiting(role);
                receivers.asleep.is_zero() || (!w.is_closed() && needed <= receivers.awake)
            })
        }),
        (SendersWoken, "one is awake for each free place", |w| {
            [Role::Sender, Role::SenderFuture].iter().all(|&role| {
                let senders = w.waiting(role);
                senders.asleep.is_zero()
                    || (w.is_open()
                        && !w.limit().is_zero()
                        && w.room() <= senders.awake
                        && w.outlet.allowance.is_zero())
            })
        }),
        (IdleWoken, "`drained` catches up exactly at no load", |w| {
            let (drained, accepted) = (w.counts.drained, w.counts.accepted);
            !w.is_pool()
                || (drained + w.load() <= accepted && (!w.load().is_zero() || drained == accepted))
        }),
        (CountsMatch, "each count is that of its place", |w| {
            let (queued, stored) = (&w.counts.queued, &w.stored);
            queued.urgent == stored.urgent
                && queued.intake == stored.intake
                && queued.deferred == stored.deferred
                && queued.outlet >= stored.outlet
                && w.outlet.len == stored.outlet
                && w.counts.offers == w.stored_offers
        }),
        (CountsMatch, "each count is that of its waiters", |w| {
            w.counts.waiters == w.waiters
        }),
        (CountsMatch, "each count is that of its threads", |w| {
            w.counts.threads == w.workers()
                && w.counts.busy == w.running
                && w.counts.starting == w.spawning
        }),
        (ExactlyOnce, "every accepted item is somewhere", |w| {
            w.counts.accepted == w.load() + w.finished + w.counts.removed
        }),
        (EmptyExact, "what is known to be empty is", |w| {
            w.counts.known != Known::Empty
                || (w.is_open() && (w.queued() + w.stored_offers).is_zero())
        }),
        (
            FullExact,
            "what is known to be full is, until a round",
            |w| {
                let stays_full = w.room().is_zero() && w.outlet.allowance.is_zero();
                w.counts.known != Known::Full || (w.is_open() && !w.limit().is_zero() && stays_full)
            },
        ),
        (EmptyExact, "fast takes stay within the outlet", |w| {
            w.outlet.allowance <= w.stored.outlet
        }),
        (InOrder, "no fast take passes an urgent task", |w| {
            w.outlet.allowance.is_zero() || w.stored.urgent.is_zero()
        }),
        (CapacityBound, "fast puts stay within the limit", |w| {
            w.counts.allowance <= w.room()
        }),
        (Lifecycle, "fast puts need an open monitor", |w| {
            w.is_open() || w.counts.allowance.is_zero()
        }),
        (Lifecycle, "draining ends with the last task", |w| {
            w.counts.phase != Phase::Draining || (w.is_pool() && !w.load().is_zero())
        }),
        (TaskHasWorker, "a queued task has a live worker", |w| {
            !w.is_pool() || w.queued().is_zero() || !w.workers().is_zero()
        }),
        (GrowthRule, "fast puts need no more workers", |w| {
            let load = w.load().capped_add(w.counts.allowance);
            w.counts.allowance.is_zero() || w.workers_wanted(load) <= w.workers()
        }),
        (ThreadLimits, "a spawn stays within the maximum", |w| {
            let limits = &w.counts.limits;
            limits.core <= limits.max
                && (w.spawning.is_zero() || w.workers() + w.spawning <= limits.max)
        }),
        (ThreadLimits, "no fast take puts off a retirement", |w| {
            w.outlet.allowance.is_zero() || w.workers() <= w.counts.limits.max
        }),
    ]
}

/// The first clause of the invariant that is false, if any is.
pub fn first_broken(world: &World<u64>) -> Option<Statement> {
    let broken = clauses().into_iter().find(|(_, _, holds)| !holds(world));
    broken.map(|(claim, says, _)| Statement { claim, says })
}
