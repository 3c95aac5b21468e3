//! What each call promises its caller: its outcome is exactly so, and so are the items that move.

use wakeproof::invariant::Claim::*;
use wakeproof::kernel::Outcome::{
    Closed, Declined, Done, Evicted, Exceeded, NeedsThread, Spawn, Wait,
};
use wakeproof::kernel::{Call, Count, Origin, Phase, Role, Submission, WhenFull};

use super::ledger::require;
use super::steps::Round;
use super::{is, one, zero};
use crate::symbolic::Symbol;

/// As the manual has it, and not as the kernel's constant does.
const RUNAWAY: u64 = 10_000_000;

pub fn of_call(round: &Round) {
    let (before, after, outcome) = (&round.before.world, &round.after.world, round.outcome);
    let moves = &round.moves;
    let count = |is_one: bool| Symbol::of(is_one.into());
    let ends_as = |expected| require(Lifecycle, "a call says what it did", || outcome == expected);
    let mut call_after = round.call;

    // Each arm gives how many items must have left the store.
    let left = match round.call {
        Call::Send(left) => {
            call_after = Call::Send(send(round, left));
            zero()
        }
        Call::ForceSend => force_send(round),
        Call::Receive(limit) => receive(round, limit),
        Call::Submit(task) => submit(round, task),
        Call::Grow(task) => {
            admission(round, task);
            require(
                GrowthRule,
                "a spawn begins exactly if the task needs it",
                || {
                    (outcome == Spawn) == needs_thread(round, task)
                        && (outcome != Declined || before.workers() >= before.counts.limits.max)
                        && (outcome != Declined || before.load() >= before.limit())
                        && matches!(outcome, Done | Closed | Spawn | Declined)
                },
            );
            zero()
        }
        Call::Spawned(Some(task)) | Call::SpawnFailed(Some(task)) => end_spawn(round, task),
        Call::StartCore | Call::CatchUp => {
            require(GrowthRule, "a spawn begins exactly if it is wanted", || {
                let wanted = match round.call {
                    Call::StartCore => before.counts.limits.max,
                    _ => before.workers_wanted(before.load()),
                };
                let begins = !before.is_closed() && before.workers() + before.spawning < wanted;
                outcome == if begins { Spawn } else { Declined }
            });
            zero()
        }
        Call::Remove => count(outcome == Done),
        Call::Finish | Call::Seek => {
            call_after = Call::Seek;
            seek(round)
        }
        Call::WaitIdle(mark) => {
            call_after = Call::WaitIdle(mark.or(Some(before.counts.accepted)));
            require(IdleWoken, "it returns exactly if there was no load", || {
                let was_idle = is(round.before.watched.has_seen_idle) || before.load().is_zero();
                !round.caller.is_watched || (outcome == Done) == was_idle
            });
            gives_up_only_without_time(round);
            zero()
        }
        Call::Join => {
            require(DoneWoken, "it returns exactly at termination", || {
                (outcome == Done) == before.is_terminated()
            });
            gives_up_only_without_time(round);
            zero()
        }
        Call::Close | Call::Abort => {
            ends_as(if before.is_closed() { Declined } else { Done });
            match round.call {
                Call::Abort => before.queued(),
                _ => zero(),
            }
        }
        Call::ShutDown | Call::Resize(..) => {
            let refusal = if matches!(round.call, Call::ShutDown) {
                Declined
            } else {
                Closed
            };
            ends_as(if before.is_open() { Done } else { refusal });
            zero()
        }
        Call::SetCapacity(_) | Call::Look | Call::Spawned(None) | Call::SpawnFailed(None) => {
            ends_as(Done);
            zero()
        }
    };
    require(
        ExactlyOnce,
        "the caller gets just the items it is told of",
        || moves.popped + moves.offers_taken + moves.removed == left,
    );
    require(
        ExactlyOnce,
        "only a call that brings items adds any",
        || {
            let brings = matches!(
                round.call,
                Call::Send(_)
                    | Call::ForceSend
                    | Call::Submit(_)
                    | Call::Grow(_)
                    | Call::Spawned(Some(_))
                    | Call::SpawnFailed(Some(_))
            );
            brings || (moves.pushed.is_zero() && after.stored_offers <= before.stored_offers)
        },
    );
    require(
        ExactlyOnce,
        "a call keeps its progress for its next round",
        || round.call_after == call_after,
    );
}

fn gives_up_only_without_time(round: &Round) {
    require(
        TimeoutsHold,
        "a call gives up only when it has no time",
        || round.outcome != Declined || round.had_time == Some(false),
    );
}

/// Gives how many items are left to send.
fn send(round: &Round, left: Symbol) -> Symbol {
    let (before, outcome) = (&round.before.world, round.outcome);
    let unsent = left - Symbol::of(round.was_offer_taken.into());
    let fit = if before.is_open() {
        unsent.at_most(before.room())
    } else {
        zero()
    };
    require(FullExact, "a send puts all that fit", || {
        round.moves.pushed == fit && (outcome == Done) == (fit == unsent)
    });
    refusal_of_send(round);
    gives_up_only_without_time(round);
    unsent - fit
}

fn force_send(round: &Round) -> Symbol {
    let (before, outcome) = (&round.before.world, round.outcome);
    require(
        FullExact,
        "it evicts exactly if it is full of items",
        || {
            let is_sent = round.was_offer_taken;
            let (has_room, has_items) = (!before.room().is_zero(), !before.queued().is_zero());
            let is_pushed = !is_sent && matches!(outcome, Done | Evicted);
            round.moves.pushed == Symbol::of(is_pushed.into())
                && (outcome == Done) == (is_sent || (before.is_open() && has_room))
                && (outcome != Declined || !has_items)
        },
    );
    refusal_of_send(round);
    Symbol::of((outcome == Evicted).into())
}

fn refusal_of_send(round: &Round) {
    let (before, after, outcome) = (&round.before.world, &round.after.world, round.outcome);
    require(
        Lifecycle,
        "a send fails exactly if the queue is closed",
        || outcome == Done || (outcome == Closed) != before.is_open(),
    );
    require(
        OfferMatched,
        "a send offers exactly at a rendezvous",
        || {
            let receivers = after.waiting(Role::Receiver);
            let waiting = receivers.asleep + receivers.awake;
            let (is_rendezvous, work) = (
                before.limit().is_zero(),
                before.queued() + after.stored_offers,
            );
            match outcome {
                Wait(Role::Offerer) => is_rendezvous,
                Wait(Role::TryOfferer) => is_rendezvous && work <= waiting,
                Wait(_) => !is_rendezvous,
                Declined | Evicted => !is_rendezvous || work >= waiting,
                _ => matches!(outcome, Done | Closed),
            }
        },
    );
}

fn receive(round: &Round, limit: Symbol) -> Symbol {
    let (before, outcome) = (&round.before.world, round.outcome);
    let offers = if before.is_open() {
        before.stored_offers
    } else {
        zero()
    };
    let available = before.queued() + offers;
    require(
        EmptyExact,
        "a receive fails exactly if there is nothing",
        || match outcome {
            Done => !available.is_zero(),
            Closed => available.is_zero() && before.is_closed(),
            Declined | Wait(_) => available.is_zero() && before.is_open(),
            _ => false,
        },
    );
    gives_up_only_without_time(round);
    available.at_most(limit)
}

fn may_submit(round: &Round, task: Submission) -> bool {
    match round.before.world.counts.phase {
        Phase::Open => true,
        Phase::Draining => task.origin == Origin::Worker,
        Phase::Closed => false,
    }
}

fn needs_thread(round: &Round, task: Submission) -> bool {
    let before = &round.before.world;
    may_submit(round, task) && before.workers_wanted(before.load() + one()) > before.workers()
}

/// What holds of each call that brings a task.
fn admission(round: &Round, task: Submission) {
    let (after, outcome, moves) = (&round.after.world, round.outcome, &round.moves);
    require(Lifecycle, "each phase admits whom it should", || {
        (outcome == Closed) != may_submit(round, task)
    });
    require(
        ExactlyOnce,
        "a task is queued exactly if its caller is told so",
        || {
            let is_queued = matches!(outcome, Done | Exceeded | Evicted);
            moves.pushed == Symbol::of(is_queued.into())
                && moves.pushed_to.is_none_or(|it| it == task.place)
        },
    );
    require(
        CapacityBound,
        "only a subtask or a timer exceeds the limit",
        || {
            let is_sane = after.load() <= after.limit().capped_add(Symbol::of(RUNAWAY));
            outcome != Exceeded
                || (task.when_full == WhenFull::Exceed && (task.origin == Origin::Timer || is_sane))
        },
    );
}

fn is_runaway(round: &Round, task: Submission) -> bool {
    let before = &round.before.world;
    task.origin != Origin::Timer && before.load() >= before.limit().capped_add(Symbol::of(RUNAWAY))
}

fn submit(round: &Round, task: Submission) -> Symbol {
    let (before, outcome, moves) = (&round.before.world, round.outcome, &round.moves);
    admission(round, task);
    require(
        GrowthRule,
        "a task asks for a thread exactly if it needs one",
        || (outcome == NeedsThread) == needs_thread(round, task),
    );
    require(FullExact, "a task is held up only by a full pool", || {
        let is_full = before.load() >= before.limit();
        let is_full_of_unresolved = before.load() >= before.limit().capped_add(moves.resolved);
        match (outcome, task.when_full) {
            (Done | Closed | NeedsThread, _) => true,
            (Wait(_), WhenFull::Wait) => is_full && before.is_open(),
            (Declined, WhenFull::Wait) | (Declined | Evicted, WhenFull::Evict) => {
                is_full_of_unresolved
            }
            (Exceeded, WhenFull::Exceed) => is_full,
            (Declined, WhenFull::Exceed) => is_runaway(round, task),
            _ => false,
        }
    });
    require(
        FullExact,
        "eviction spares a task for each free worker",
        || {
            let free = before
                .counts
                .limits
                .max
                .capped_sub(before.running - moves.resolved);
            let must_try =
                task.when_full == WhenFull::Evict && matches!(outcome, Declined | Evicted);
            moves.spared.map_or(!must_try, |spared| spared == free)
        },
    );
    if task.when_full == WhenFull::Wait && before.is_open() {
        gives_up_only_without_time(round);
    }
    Symbol::of((outcome == Evicted).into())
}

fn end_spawn(round: &Round, task: Submission) -> Symbol {
    let (before, after, outcome) = (&round.before.world, &round.after.world, round.outcome);
    admission(round, task);
    require(
        FullExact,
        "after a spawn, a task needs only a worker and room",
        || {
            let has_worker = !after.workers().is_zero();
            let fits =
                has_worker && before.load() < before.counts.limits.capacity + after.workers();
            let may_exceed = matches!(round.call, Call::SpawnFailed(_))
                && task.when_full == WhenFull::Exceed
                && has_worker;
            match outcome {
                Closed => true,
                Done => fits,
                NeedsThread => !fits && !may_exceed,
                Exceeded => !fits && may_exceed,
                Declined => may_exceed && is_runaway(round, task),
                _ => false,
            }
        },
    );
    zero()
}

fn seek(round: &Round) -> Symbol {
    let (before, after, outcome) = (&round.before.world, &round.after.world, round.outcome);
    let limits = &before.counts.limits;
    require(
        EmptyExact,
        "a worker takes a task exactly if there is one",
        || (outcome == Done) == (!before.queued().is_zero() && before.workers() <= limits.max),
    );
    require(ThreadLimits, "a worker exits exactly if it must", || {
        let has_expired = before.workers() > limits.core && round.had_time == Some(false);
        let must_exit = before.workers() > limits.max || after.is_closed() || has_expired;
        outcome == Done
            || outcome
                == if must_exit {
                    Closed
                } else {
                    Wait(Role::Receiver)
                }
    });
    Symbol::of((outcome == Done).into())
}
