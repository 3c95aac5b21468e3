//! The part of the invariant that only the proof can see, and what follows from the whole.

use wakeproof::invariant::Claim::*;
use wakeproof::invariant::{self, Clause, Statement};
use wakeproof::kernel::{Count, Outcome, Role};

use super::ledger::require;
use super::store::{GONE, INTAKE, NOT_PUT, OUTLET};
use super::{LARGEST, State, is, one};
use crate::symbolic::Symbol;

/// A statement, and its test.
pub type Test = (Statement, Box<dyn Fn(&State) -> bool>);

/// The whole invariant: the library's clauses, and those below.
pub fn invariant() -> impl Iterator<Item = Test> {
    let shared = invariant::clauses().map(|(claim, says, holds)| -> Test {
        let holds = move |state: &State| holds(&state.world);
        (Statement { claim, says }, Box::new(holds))
    });
    let own =
        GHOST.map(|(claim, says, holds)| -> Test { (Statement { claim, says }, Box::new(holds)) });
    shared.into_iter().chain(own)
}

const GHOST: [Clause<State>; 8] = [
    (
        OfferersWoken,
        "an offerer sleeps only on a live offer",
        |s| {
            let is_rendezvous = s.world.is_open() && s.world.limit().is_zero();
            !(is_offerer(s) && is(s.watched.is_listed))
                || (is(s.watched.has_offer) && is_rendezvous)
        },
    ),
    (OfferMatched, "with no time, it has a waiting thread", |s| {
        let receivers = s.world.waiting(Role::Receiver);
        !(s.watched.waits_as(Role::TryOfferer) && is(s.watched.is_listed))
            || s.world.work_for_receivers() <= receivers.asleep + receivers.awake
    }),
    (
        IdleWoken,
        "a moment with no load is noted, and wakes",
        |s| {
            let (watched, counts) = (&s.watched, &s.world.counts);
            !watched.waits_as(Role::Idle)
                || (watched.mark <= counts.accepted
                    && is(watched.has_seen_idle) == (counts.drained >= watched.mark)
                    && !(is(watched.has_seen_idle) && is(watched.is_listed)))
        },
    ),
    (DoneWoken, "nobody sleeps through termination", |s| {
        !(s.watched.waits_as(Role::Done) && is(s.watched.is_listed) && s.world.is_terminated())
    }),
    (CountsMatch, "the watched waiter is a real one", |s| {
        let watched = &s.watched;
        (watched.role.is_zero() || watched.id < s.world.counts.calls)
            && (!watched.role.is_zero() || !is(watched.is_listed))
            && (watched.waits_as(Role::Idle) || !is(watched.has_seen_idle))
            && (!watched.waits_as(Role::Idle) || s.world.is_pool())
            && (is_offerer(s) || !is(watched.has_offer))
            && watched.has_offer <= s.world.stored_offers.at_most(one())
    }),
    (ThreadLimits, "a spare worker sleeps with a deadline", |s| {
        s.untimed.is_zero() || s.world.workers() <= s.world.counts.limits.core
    }),
    (
        ExactlyOnce,
        "an item is in the store until it leaves",
        |s| {
            s.items.iter().all(|item| {
                item.is_at(NOT_PUT)
                    || item.is_at(GONE)
                    || (item.is_at(INTAKE) && item.index < s.world.stored.intake)
                    || (item.is_at(OUTLET) && item.index < s.world.stored.outlet)
            })
        },
    ),
    (InOrder, "an older item is ahead of a newer one", |s| {
        let [first, second] = &s.items;
        second.is_at(NOT_PUT)
            || first.is_at(GONE)
            || (second.is_at(GONE) && !first.is_at(NOT_PUT))
            || (first.is_at(OUTLET) && second.is_at(INTAKE))
            || (first.at == second.at && first.index < second.index)
    }),
];

fn is_offerer(state: &State) -> bool {
    state.watched.waits_as(Role::Offerer) || state.watched.waits_as(Role::TryOfferer)
}

/// The proof's one assumption about size.
pub fn is_small(state: &State) -> bool {
    let world = &state.world;
    let items = [
        world.counts.accepted,
        world.counts.calls,
        world.stored_offers,
    ];
    let threads = [world.running, world.arriving, world.spawning, state.untimed];
    let waiters = world.waiters.iter().flat_map(|it| [it.asleep, it.awake]);
    let mut counts = items.into_iter().chain(threads).chain(waiters);
    counts.all(|count| count < Symbol::of(LARGEST))
}

/// What holds of every state that satisfies the invariant.
pub fn require_consequences(state: &State) -> Outcome {
    let (world, watched) = (&state.world, &state.watched);
    let (receivers, senders) = (world.waiting(Role::Receiver), world.waiting(Role::Sender));
    let seeking = world.arriving + receivers.awake;
    let is_at_rest = || (seeking + world.running + world.spawning + senders.awake).is_zero();

    require(
        NoDeadlock,
        "at rest, no sender sleeps beside a receiver",
        || {
            let offerer_sleeps = is_offerer(state) && is(watched.is_listed);
            !is_at_rest()
                || receivers.asleep.is_zero()
                || (senders.asleep.is_zero() && !offerer_sleeps)
        },
    );
    require(
        NoDeadlock,
        "at rest, only idle workers sleep in a pool",
        || {
            let idler_sleeps = watched.waits_as(Role::Idle) && is(watched.is_listed);
            let others_sleep = idler_sleeps || !senders.asleep.is_zero();
            !(is_at_rest() && world.is_pool()) || (world.load().is_zero() && !others_sleep)
        },
    );
    require(
        WorkIsTaken,
        "while there is work, someone is on the way",
        || {
            let is_wanted = world.is_pool() || !receivers.asleep.is_zero();
            let has_work = !(world.queued() + world.stored_offers).is_zero();
            !is_wanted || !has_work || is(seeking + world.running)
        },
    );
    require(
        ShutdownEnds,
        "until the end, some worker can lower the rank",
        || {
            let may_seek = world.is_closed() || !world.queued().is_zero();
            !world.is_pool()
                || world.is_open()
                || world.is_terminated()
                || !(world.running + world.spawning).is_zero()
                || (may_seek && !seeking.is_zero())
        },
    );
    Outcome::Done
}
