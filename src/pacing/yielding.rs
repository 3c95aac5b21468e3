//! Giving the core to another thread, for as long as that is likely to be one of ours.
//!
//! A busy thread that gets a core from a yield keeps it for a whole time slice, but one that a
//! sleeper's wakeup interrupts does not. So beside a busy process nobody yields.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use crate::sync::{Backend, Std};

// All times here are in microseconds.
const LONG_YIELD: u64 = 1_000;
const LONG_RUN: u64 = LONG_YIELD / 4;
/// One stall may be the host's doing, so its ban is short. Another as soon after that is not.
const SHORT_BAN: u64 = 20_000;
/// Long enough that finding out again, at the cost of a time slice, takes about 1% of the time.
const LONG_BAN: u64 = 250_000;

thread_local!(static RUNNING_SINCE: Cell<Option<u64>> = const { Cell::new(None) });

/// When one of our threads last stepped aside after a long run, which explains a long yield.
static LONG_RUN_ENDED: AtomicU64 = AtomicU64::new(0);
/// The end of the last ban.
static NO_YIELD_UNTIL: AtomicU64 = AtomicU64::new(0);

/// Yields, unless that is banned. `has_stalled` says whether a long yield held others up.
pub(super) fn try_yield(has_stalled: &dyn Fn() -> bool) -> bool {
    let (start, allowed_since) = (now(), NO_YIELD_UNTIL.load(Relaxed));
    if start < allowed_since {
        return false;
    }
    let ((), away) = step_aside(start, thread::yield_now);
    if away > LONG_YIELD && LONG_RUN_ENDED.load(Relaxed) < start && has_stalled() {
        let recurs = allowed_since > 0 && start - allowed_since < SHORT_BAN;
        let ban = if recurs { LONG_BAN } else { SHORT_BAN };
        NO_YIELD_UNTIL.fetch_max(start + away + ban, Relaxed);
    }
    true
}

/// Runs a yield or a sleep that begins at `start`, and says how long it took.
pub(super) fn step_aside<T>(start: u64, wait: impl FnOnce() -> T) -> (T, u64) {
    if RUNNING_SINCE
        .get()
        .is_some_and(|since| start - since > LONG_RUN)
    {
        LONG_RUN_ENDED.store(start, Relaxed);
    }
    let (result, end) = (wait(), now());
    RUNNING_SINCE.set(Some(end));
    (result, end - start)
}

pub(super) fn now() -> u64 {
    Std::now().as_micros() as u64
}
