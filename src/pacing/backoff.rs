//! How a thread on [`Std`](crate::Std) passes the time before it sleeps.
//!
//! A sleep and its wakeup cost microseconds, and an item costs nanoseconds, so a short wait is
//! better spent awake. Every pause here is bounded and ends in a fresh look under the locks: it can
//! cost time, and never a wakeup. Each kind of pause is dropped while it does not pay.

use std::cell::Cell;
use std::hint::spin_loop;

use super::yielding::{now, step_aside, try_yield};
use crate::kernel::Pause;

/// A thread spins for up to `POLLS` times `SPINS_PER_POLL` pauses of the processor: a few
/// microseconds, about the cost of a context switch.
const POLLS: u32 = 32;
const SPINS_PER_POLL: u32 = 4;
/// After this many failed spins a thread spins only on every `PROBE_EVERY`th wait.
const TOLERATED_FAILURES: u32 = 8;
const PROBE_EVERY: u32 = 16;
/// After this many, and at each doubling, it sleeps without yielding first.
const FAILURES_BEFORE_MOVING: u32 = 32;
const YIELDS: u32 = 6;
/// A lock is tried after spins that double from `FIRST_LOCK_SPINS`, and then after yields.
const FIRST_LOCK_SPINS: u32 = 4;
const LOCK_SPIN_ROUNDS: u32 = 5;
const LOCK_YIELDS: u32 = 3;
const LONG_SLEEP_MICROS: u64 = 150;

thread_local! {
    /// How many spins in a row ended with nothing. It grows when the other side has no core.
    static FAILED_SPINS: Cell<u32> = const { Cell::new(0) };
    /// Whether the last sleep was long. Under a trickle, pausing only burns CPU.
    static SLEPT_LONG: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn patience() -> u32 {
    if SLEPT_LONG.get() { 0 } else { YIELDS + 1 }
}

pub(crate) fn sleep<T>(wait: impl FnOnce() -> T) -> T {
    let (woken, slept) = step_aside(now(), wait);
    SLEPT_LONG.set(slept > LONG_SLEEP_MICROS);
    woken
}

pub(crate) fn gather(spins: u32) {
    if FAILED_SPINS.get() < TOLERATED_FAILURES {
        spin(spins);
    }
}

pub(crate) fn linger(is_ready: &dyn Fn() -> bool) -> bool {
    let failed = FAILED_SPINS.get();
    let worthwhile =
        !SLEPT_LONG.get() && (failed < TOLERATED_FAILURES || failed.is_multiple_of(PROBE_EVERY));
    let ready = worthwhile
        && (0..POLLS).any(|_| {
            spin(SPINS_PER_POLL);
            is_ready()
        });
    FAILED_SPINS.set(if ready { 0 } else { failed.wrapping_add(1) });
    ready
}

pub(crate) fn pause(pause: Pause) -> u32 {
    if pause.round == 0 && linger(pause.is_ready) {
        return 1;
    }
    // Two threads that yield to each other can share one core while another is idle. A wakeup is
    // the scheduler's chance to move one of them.
    let failed = FAILED_SPINS.get();
    if failed >= FAILURES_BEFORE_MOVING && failed.is_power_of_two() {
        FAILED_SPINS.set(failed + 1);
        return u32::MAX;
    }
    let mut rounds = (pause.round.max(1)..=YIELDS).take_while(|_| try_yield(pause.has_stalled));
    (rounds.find(|_| (pause.is_ready)())).map_or(u32::MAX, |round| round + 1)
}

/// Tries a lock that is held, for a while. Staying away for a moment lets its holder work through a
/// run of items with the cache line to itself.
pub(crate) fn retry<T>(try_lock: impl Fn() -> Option<T>) -> Option<T> {
    let spins = (0..LOCK_SPIN_ROUNDS).map(|round| spin(FIRST_LOCK_SPINS << round));
    let yields = (0..LOCK_YIELDS).map_while(|_| try_yield(&|| false).then_some(()));
    spins.chain(yields).find_map(|()| try_lock())
}

fn spin(times: u32) {
    (0..times).for_each(|_| spin_loop());
}
