//! What is always true of a monitor, written once for two readers.
//!
//! The proof runs these functions on symbolic counts, to show that every step keeps them true. The
//! model backend runs them on the real state at each unlock. That tests that the library keeps
//! them true too, and not that its steps are the proof's. No queue or pool on [`Std`](crate::Std)
//! ever calls them.
//!
//! They use none of `protocol`'s own arithmetic, so a mistake there cannot excuse itself here. The
//! module is public for the proofs. It is not a stable interface.

mod world;

use std::fmt;

pub use world::{ROLES, Sleepers, World, by_role};

use crate::protocol::{Count, Phase, Role, Waiters};

/// A promise that the proof keeps. `docs/audit.md` spells each one out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Claim {
    /// No receiver or idle worker sleeps through an item or a reason to stop.
    ReceiversWoken,
    /// No sender sleeps through room or a reason to stop.
    SendersWoken,
    /// No sender sleeps through the end of its offer.
    OfferersWoken,
    /// No thread sleeps through a moment with no load, or imagines one.
    IdleWoken,
    /// No thread sleeps through termination.
    DoneWoken,
    /// An offer that cannot be withdrawn has a waiting receiver of its own.
    OfferMatched,
    /// When nothing can run, every sleeper is waiting for a call that has not been made.
    NoDeadlock,
    /// No step raises the load above the limit.
    CapacityBound,
    /// A put is refused for lack of room exactly when there is none.
    FullExact,
    /// A take finds nothing exactly when there is nothing.
    EmptyExact,
    /// Items are taken from the first place that has any.
    PriorityOrder,
    /// Accepted = queued + running + finished + removed.
    Conservation,
    /// The counts are those of a store that does as it is told. The proof never runs `src/store`.
    StoreMatches,
    /// A queued task has a live worker.
    TaskHasWorker,
    /// A worker is started exactly when the growth rule wants one.
    GrowthRule,
    /// No spawn past the maximum, and no expiry below core.
    ThreadLimits,
    /// The lifecycle only moves forward, and each phase admits whom it should.
    Lifecycle,
    /// A terminated pool stays so.
    TerminationFinal,
    /// No sum or difference leaves the range of `u64`.
    NoOverflow,
}

/// A statement that turned out to be false.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Broken {
    /// What it is part of.
    pub claim: Claim,
    /// The statement, in words.
    pub says: &'static str,
}

impl fmt::Display for Broken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.claim, self.says)
    }
}

/// Fails unless `holds`.
pub fn require(claim: Claim, says: &'static str, holds: bool) -> Result<(), Broken> {
    holds.then_some(()).ok_or(Broken { claim, says })
}

/// One statement about a world: its claim, its words and its test.
pub type Clause<C> = (Claim, &'static str, fn(&World<C>) -> bool);

/// The invariant: these hold at every unlock.
pub fn clauses<C: Count>() -> [Clause<C>; 25] {
    use Claim::*;
    [
        (StoreMatches, "each count is that of its place", |w| {
            let (queued, stored) = (&w.state.queued, &w.stored);
            queued.urgent == stored.urgent
                && queued.intake == stored.intake
                && queued.deferred == stored.deferred
                && w.outlet.len == stored.outlet
                && w.state.offers == w.stored_offers
        }),
        (
            StoreMatches,
            "the intake may only overcount the outlet",
            |w| {
                let unseen = w.state.queued.outlet.saturating_sub(w.stored.outlet);
                w.stored.outlet <= w.state.queued.outlet && unseen <= w.running + w.finished
            },
        ),
        (StoreMatches, "a queue has no priorities", |w| {
            w.is_pool() || (w.stored.urgent + w.stored.deferred).is_zero()
        }),
        (Conservation, "every accepted item is somewhere", |w| {
            w.state.accepted == w.load() + w.finished + w.state.removed
        }),
        (CapacityBound, "fast puts stay within the limit", |w| {
            w.state.room.is_zero() || w.state.room <= w.limit().saturating_sub(w.load())
        }),
        (Lifecycle, "fast puts need an open monitor", |w| {
            w.is_open() || w.state.room.is_zero()
        }),
        (Lifecycle, "draining ends with the last task", |w| {
            w.state.phase != Phase::Draining || (w.is_pool() && !w.load().is_zero())
        }),
        (PriorityOrder, "no fast take passes an urgent item", |w| {
            w.outlet.watch || w.stored.urgent.is_zero()
        }),
        (ReceiversWoken, "each signalled receiver will look", |w| {
            w.signals_arrive(&w.state.receivers, Role::Receiver)
        }),
        (
            ReceiversWoken,
            "a receiver sleeps on only if unneeded",
            |w| {
                let receivers = &w.state.receivers;
                receivers.waiting <= receivers.signalled
                    || (w.state.phase != Phase::Closed
                        && w.state.threads <= w.state.limits.max
                        && w.queued() + w.stored_offers <= receivers.signalled)
            },
        ),
        (SendersWoken, "each signalled sender will look", |w| {
            w.signals_arrive(&w.state.senders, Role::Sender)
        }),
        (
            SendersWoken,
            "a sender sleeps on only if room is taken",
            |w| {
                let senders = &w.state.senders;
                senders.waiting <= senders.signalled
                    || (w.is_open()
                        && w.outlet.watch
                        && !w.limit().is_zero()
                        && w.limit().saturating_sub(w.load()) <= senders.signalled)
            },
        ),
        (OfferersWoken, "the end of an offer is notified", |w| {
            let offerers = w.sleepers(Role::Offerer);
            !offerers.owed.is_zero()
                || (w.overdue.is_zero() && (w.state.offerers_asleep || offerers.blocked.is_zero()))
        }),
        (
            OfferersWoken,
            "offers stand only at an open rendezvous",
            |w| w.stored_offers.is_zero() || (w.is_open() && w.limit().is_zero()),
        ),
        (OfferMatched, "an immediate offer has its receiver", |w| {
            w.promised.is_zero()
                || (w.promised <= w.stored_offers
                    && w.queued() + w.promised <= w.state.receivers.waiting)
        }),
        (IdleWoken, "a moment with no load is notified", |w| {
            let flagged = w.state.idle_asleep;
            w.is_remembered(Role::Idle, flagged) && !(flagged && w.load().is_zero())
        }),
        (IdleWoken, "`drained` catches up exactly at no load", |w| {
            let (drained, accepted) = (w.state.drained, w.state.accepted);
            drained + w.load() <= accepted
                && (!w.is_pool() || !w.load().is_zero() || drained == accepted)
        }),
        (DoneWoken, "termination is notified", |w| {
            let flagged = w.state.done_asleep;
            w.is_remembered(Role::Done, flagged) && !(flagged && w.is_terminated())
        }),
        (TaskHasWorker, "a queued task has a live worker", |w| {
            !w.is_pool() || w.queued().is_zero() || !w.workers().is_zero()
        }),
        (GrowthRule, "fast puts need no more workers", |w| {
            let load = w.load().saturating_add(w.state.room);
            w.state.room.is_zero() || w.workers_wanted(load) <= w.state.threads
        }),
        (ThreadLimits, "each count is that of its threads", |w| {
            w.state.threads == w.workers()
                && w.state.busy == w.running
                && w.state.starting == w.spawning
                && w.state.helpers == w.helpers
        }),
        (ThreadLimits, "a spawn stays within the maximum", |w| {
            w.spawning.is_zero() || w.state.threads + w.spawning <= w.state.limits.max
        }),
        (ThreadLimits, "no fast take puts off a retirement", |w| {
            w.outlet.watch || w.state.threads <= w.state.limits.max
        }),
        (
            ThreadLimits,
            "core <= max, and a queue has no threads",
            |w| {
                let idlers = w.sleepers(Role::Idle).waiting() + w.sleepers(Role::Done).waiting();
                w.state.limits.core <= w.state.limits.max
                    && (w.is_pool()
                        || ((w.all_threads() + idlers).is_zero() && !w.state.idle_asleep))
            },
        ),
        (ReceiversWoken, "no news outlasts its section", |w| {
            !w.state.offer_ended && !w.state.resized
        }),
    ]
}

/// Tests the invariant.
pub fn check<C: Count>(world: &World<C>) -> Result<(), Broken> {
    let mut clauses = clauses().into_iter();
    clauses.try_for_each(|(claim, says, holds)| require(claim, says, holds(world)))
}

/// Tests what no step may do.
pub fn check_step<C: Count>(before: &World<C>, after: &World<C>) -> Result<(), Broken> {
    use Claim::*;
    let (old, new) = (&before.state, &after.state);
    require(
        CapacityBound,
        "the load rises only within the limit",
        after.load() <= before.load().at_least(after.limit()),
    )?;
    require(
        ThreadLimits,
        "workers are added only within the maximum",
        new.threads + new.starting <= (old.threads + old.starting).at_least(new.limits.max),
    )?;
    require(
        ThreadLimits,
        "the core stays until the pool closes",
        new.phase == Phase::Closed || new.threads >= old.threads.at_most(new.limits.core),
    )?;
    require(
        Lifecycle,
        "the phase only moves forward",
        new.phase as u8 >= old.phase as u8,
    )?;
    require(
        IdleWoken,
        "a moment with no load is not forgotten",
        new.drained >= old.drained,
    )?;
    require(
        IdleWoken,
        "only a moment with no load is recorded as one",
        new.drained == old.drained || after.load().is_zero(),
    )?;
    require(
        Conservation,
        "a finished item stays finished",
        after.finished >= before.finished,
    )?;
    require(
        TerminationFinal,
        "once closed, no item is accepted and no thread is added",
        old.phase != Phase::Closed
            || (new.accepted == old.accepted && after.all_threads() <= before.all_threads()),
    )
}

impl<C: Count> World<C> {
    /// Whether the waiters are counted right, and as many as are signalled are awake or will be.
    fn signals_arrive(&self, waiters: &Waiters<C>, role: Role) -> bool {
        let sleepers = self.sleepers(role);
        waiters.waiting == sleepers.waiting()
            && waiters.signalled <= waiters.waiting.at_most(sleepers.woken + sleepers.owed)
    }

    /// Whether `settle` knows of each thread that is blocked in a role that is woken all at once,
    /// unless a notify is already on its way.
    fn is_remembered(&self, role: Role, flagged: bool) -> bool {
        let sleepers = self.sleepers(role);
        flagged || sleepers.blocked.is_zero() || !sleepers.owed.is_zero()
    }
}
