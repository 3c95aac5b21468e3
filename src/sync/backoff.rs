//! How a thread on [`Std`](super::Std) passes the time before it sleeps.
//!
//! A sleep and its wakeup cost microseconds, and an item costs nanoseconds, so a short wait is
//! better spent awake. Every pause here is bounded and ends in a fresh look under the locks: it can
//! cost time, and never a wakeup. Each kind of pause is dropped while it does not pay.

use std::cell::Cell;
use std::hint::spin_loop;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};
use std::thread;
use std::time::Duration;

use super::{Backend, Pause, Std};

/// A thread spins for up to `POLLS` times `SPINS_PER_POLL` pauses of the processor: a few
/// microseconds, about the cost of a context switch.
const POLLS: u32 = 32;
const SPINS_PER_POLL: u32 = 4;
/// After this many failed spins a thread spins only on every `PROBE_EVERY`th wait.
const TOLERATED_FAILURES: u32 = 4;
const PROBE_EVERY: u32 = 16;
/// A receiver lets items gather for one spin for every `ITEMS_PER_SPIN` of the capacity.
const ITEMS_PER_SPIN: u64 = 4;
const MAX_GATHER_SPINS: u64 = 64;
const YIELDS: u32 = 6;
/// A lock is tried after spins that double from `FIRST_LOCK_SPINS`, and then after yields.
const FIRST_LOCK_SPINS: u32 = 8;
const LOCK_SPIN_ROUNDS: u32 = 4;
const LOCK_YIELDS: u32 = 3;
const LONG_SLEEP: Duration = Duration::from_micros(150);
const LONG_YIELD: Duration = Duration::from_millis(1);
/// Long enough that finding out again, at the cost of a time slice, takes about 1% of the time.
const YIELD_BAN: Duration = Duration::from_millis(250);

thread_local! {
    /// How many spins in a row ended with nothing. It grows when the other side has no core.
    static FAILED_SPINS: Cell<u32> = const { Cell::new(0) };
    /// Whether the last sleep was long. Under a trickle, pausing only burns CPU.
    static SLEPT_LONG: Cell<bool> = const { Cell::new(false) };
}

/// Until when, in microseconds, nobody yields. A busy thread that gets a core from a yield keeps it
/// for a whole time slice, but one that a sleeper's wakeup interrupts does not.
static NO_YIELD_UNTIL: AtomicU64 = AtomicU64::new(0);

pub(super) fn patience() -> u32 {
    if SLEPT_LONG.get() { 0 } else { YIELDS + 1 }
}

pub(super) fn sleep<T>(wait: impl FnOnce() -> T) -> T {
    let start = Std::now();
    let woken = wait();
    SLEPT_LONG.set(Std::now() - start > LONG_SLEEP);
    woken
}

pub(super) fn gather(capacity: u64) {
    if FAILED_SPINS.get() < TOLERATED_FAILURES {
        spin((capacity / ITEMS_PER_SPIN).min(MAX_GATHER_SPINS) as u32);
    }
}

pub(super) fn linger(is_ready: &dyn Fn() -> bool) -> bool {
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

pub(super) fn pause(pause: Pause) -> u32 {
    if pause.round == 0 && linger(pause.is_ready) {
        return 1;
    }
    for round in pause.round.max(1)..=YIELDS {
        let start = Std::now();
        if !may_yield(start) {
            break;
        }
        thread::yield_now();
        let end = Std::now();
        if end - start > LONG_YIELD && (pause.has_stalled)() {
            NO_YIELD_UNTIL.store((end + YIELD_BAN).as_micros() as u64, Relaxed);
        }
        if (pause.is_ready)() {
            return round + 1;
        }
    }
    u32::MAX
}

/// Takes a lock that is held. Staying away for a moment lets its holder work through a run of items
/// with the cache line to itself.
#[cold]
pub(super) fn lock_contended<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    for round in 0..LOCK_SPIN_ROUNDS + LOCK_YIELDS {
        if round < LOCK_SPIN_ROUNDS {
            spin(FIRST_LOCK_SPINS << round);
        } else if may_yield(Std::now()) {
            thread::yield_now();
        } else {
            break;
        }
        if let Some(guard) = try_lock(mutex) {
            return guard;
        }
    }
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline]
pub(super) fn try_lock<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    match mutex.try_lock() {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

fn may_yield(now: Duration) -> bool {
    now.as_micros() as u64 >= NO_YIELD_UNTIL.load(Relaxed)
}

fn spin(times: u32) {
    (0..times).for_each(|_| spin_loop());
}
