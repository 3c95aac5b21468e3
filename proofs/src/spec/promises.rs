//! What every step must do, and must not, whatever its call is.

use wakeproof::invariant::Claim::*;
use wakeproof::invariant::World;
use wakeproof::kernel::{Call, Count, Origin, Outcome, Phase, Role};

use super::ledger::require;
use super::steps::{Round, Step};
use super::{calls, is};
use crate::symbolic::Symbol;

/// How far a pool is from its end. Each worker's step lowers it, and only a subtask or a spawn
/// raises it once the pool is shut down.
fn rank(world: &World<Symbol>) -> Symbol {
    let twice = world.queued() + world.running + world.spawning;
    world.queued() + twice + twice + world.workers()
}

fn of_any_step(before: &World<Symbol>, after: &World<Symbol>) {
    let (old, new) = (&before.counts, &after.counts);
    let threads = |world: &World<Symbol>| world.workers() + world.spawning;
    require(
        ThreadLimits,
        "workers are added only within the maximum",
        || threads(after) <= threads(before).at_least(new.limits.max),
    );
    require(ThreadLimits, "the core stays until the pool closes", || {
        after.is_closed() || after.workers() >= before.workers().at_most(new.limits.core)
    });
    require(Lifecycle, "the phase only moves forward", || {
        new.phase >= old.phase
    });
    require(Lifecycle, "once closed, no item or thread is added", || {
        !before.is_closed() || (new.accepted == old.accepted && threads(after) <= threads(before))
    });
}

pub fn of_fast_path(before: &World<Symbol>, after: &World<Symbol>, step: Step, outcome: Outcome) {
    of_any_step(before, after);
    require(
        CapacityBound,
        "the load rises only within the limit",
        || after.load() <= before.load().at_least(after.limit()),
    );
    require(Lifecycle, "a fast path changes no setting or phase", || {
        after.counts.limits == before.counts.limits && after.counts.phase == before.counts.phase
    });
    if before.is_open() {
        return;
    }
    require(ShutdownEnds, "a fast take lowers the rank", || {
        let took = matches!((step, outcome), (Step::FastTake, Outcome::Done));
        rank(after) <= rank(before) && (!(took && before.is_pool()) || rank(after) < rank(before))
    });
}

pub fn of_round(round: &Round) {
    let (before, after, moves) = (&round.before.world, &round.after.world, &round.moves);
    of_any_step(before, after);
    require(
        CapacityBound,
        "the load rises only within the limit",
        || {
            let limit = after.limit().capped_add(moves.resolved);
            round.outcome == Outcome::Exceeded || after.load() <= before.load().at_least(limit)
        },
    );
    require(ExactlyOnce, "what is accepted is what enters", || {
        after.counts.accepted == before.counts.accepted + moves.pushed + moves.offers_taken
    });
    require(
        ExactlyOnce,
        "an offer stands exactly while its call waits",
        || {
            moves.has_offer
                == matches!(
                    round.outcome,
                    Outcome::Wait(Role::Offerer | Role::TryOfferer)
                )
        },
    );
    require(
        ExactlyOnce,
        "a task ends once, when its worker says so",
        || moves.finishes == u32::from(matches!(round.call, Call::Finish)),
    );
    require(
        Lifecycle,
        "a setting changes only as it is asked to",
        || {
            let mut asked = before.counts.limits;
            match (round.call, round.outcome) {
                (Call::SetCapacity(capacity), _) => asked.capacity = capacity,
                (Call::Resize(core, max), Outcome::Done) => (asked.core, asked.max) = (core, max),
                _ => {}
            }
            after.counts.limits == asked
        },
    );
    require(
        Lifecycle,
        "a phase ends only by a call, or with the work",
        || {
            let asked = match round.call {
                Call::Close | Call::Abort => Phase::Closed,
                Call::ShutDown if before.is_open() => Phase::Draining,
                _ => before.counts.phase,
            };
            let is_drained = asked == Phase::Draining && after.load().is_zero();
            after.counts.phase == if is_drained { Phase::Closed } else { asked }
        },
    );
    of_waiting(round);
    of_wakeups(round);
    of_progress(round);
    calls::of_call(round);
}

fn of_waiting(round: &Round) {
    let Outcome::Wait(role) = round.outcome else {
        return;
    };
    let after = &round.after.world;
    require(
        TimeoutsHold,
        "a call waits only while it has time",
        || match (role, round.had_time) {
            (Role::TryOfferer, had_time) => had_time == Some(false),
            (Role::Receiver, None) => {
                after.is_pool() && after.workers() <= after.counts.limits.core
            }
            (_, had_time) => had_time == Some(true),
        },
    );
    require(
        CountsMatch,
        "a future is not counted as a thread",
        || match role {
            Role::Receiver | Role::Sender => !round.is_future,
            Role::ReceiverFuture | Role::SenderFuture => round.is_future,
            _ => true,
        },
    );
}

fn of_wakeups(round: &Round) {
    let (before, after) = (&round.before.world, &round.after.world);
    let is_spare = |world: &World<Symbol>| world.workers() > world.counts.limits.core;
    require(
        NoSpareWakeup,
        "no more receivers are woken than have work",
        || {
            [Role::Receiver, Role::ReceiverFuture].iter().all(|&role| {
                round.woken[role as usize].is_zero()
                || after.waiting(role).awake <= after.work_for_receivers()
                || after.is_closed()
                // Workers that fell asleep within the core are woken to set their deadlines.
                || (is_spare(after) && !is_spare(before))
            })
        },
    );
    require(
        NoSpareWakeup,
        "no more senders are woken than have room",
        || {
            [Role::Sender, Role::SenderFuture].iter().all(|&role| {
                round.woken[role as usize].is_zero()
                    || after.waiting(role).awake <= after.room()
                    || !after.is_open()
                    || after.limit().is_zero()
            })
        },
    );
    let (was, watched) = (&round.before.watched, &round.after.watched);
    require(
        NoSpareWakeup,
        "any other waiter is woken only to go on",
        || {
            let is_woken = !round.caller.is_watched && is(was.is_listed) && !is(watched.is_listed);
            let may_stand = is(watched.has_offer) && after.is_open() && after.limit().is_zero();
            let receivers = after.waiting(Role::Receiver);
            let is_matched = after.work_for_receivers() <= receivers.asleep + receivers.awake;
            let must_wait = (watched.waits_as(Role::Offerer) && may_stand)
                || (watched.waits_as(Role::TryOfferer) && may_stand && is_matched)
                || (watched.waits_as(Role::Idle) && !is(watched.has_seen_idle))
                || (watched.waits_as(Role::Done) && !after.is_terminated());
            !(is_woken && must_wait)
        },
    );
}

fn of_progress(round: &Round) {
    let (before, after) = (&round.before.world, &round.after.world);
    let is_seeking = matches!(round.call, Call::Seek | Call::Finish);
    require(
        WorkIsTaken,
        "a worker takes a queued task, or retires",
        || {
            let retires =
                round.outcome == Outcome::Closed && after.workers() >= after.counts.limits.max;
            !is_seeking || before.queued().is_zero() || !round.moves.popped.is_zero() || retires
        },
    );
    if before.is_open() {
        return;
    }
    let task = match round.call {
        Call::Submit(task) | Call::Grow(task) => Some(task),
        Call::Spawned(task) | Call::SpawnFailed(task) => task,
        _ => None,
    };
    let is_subtask = task.is_some_and(|task| task.origin == Origin::Worker);
    let adds_work =
        || round.outcome == Outcome::Spawn || (is_subtask && !round.moves.pushed.is_zero());
    require(
        ShutdownEnds,
        "only a subtask or a spawn raises the rank",
        || !before.is_pool() || adds_work() || rank(after) <= rank(before),
    );
    require(ShutdownEnds, "each worker's step lowers the rank", || {
        let must_lower = match round.call {
            Call::Finish | Call::Spawned(_) | Call::SpawnFailed(_) => true,
            Call::Seek => before.is_closed() || !before.queued().is_zero(),
            _ => false,
        };
        !must_lower || adds_work() || rank(after) < rank(before)
    });
}
