//! `syscall`, through which std and other crates reach the futex that all their locks are built on.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use wakeproof_explore::Access;

use super::{Hook, process};
use crate::protocol::Ending;
use crate::scheduler::{Blocker, Step, Woken};
use crate::sys::entry::fail;
use crate::sys::os::{EAGAIN, Timespec, number};

const ETIMEDOUT: i32 = 110;

const WAIT: i32 = 0;
const WAKE: i32 = 1;
const WAIT_BITSET: i32 = 9;
const WAKE_BITSET: i32 = 10;
const PRIVATE: i32 = 128;
const CLOCK_REALTIME: i32 = 256;

hooks! {
    syscall => |mut hook| match hook.arguments[0] {
        number::FUTEX => futex(hook),
        number::GETRANDOM => {
            hook.arguments.rotate_left(1);
            process::random_bytes(hook)
        }
        _ => hook.pass_on(),
    };
}

fn futex(mut hook: Hook) -> isize {
    let (flags, bits) = (hook.arguments[2] as i32, hook.call.seventh_argument as u32);
    // SAFETY: that is the timeout of both waits, and they alone call this.
    let time = |hook: &Hook| unsafe { hook.pointee(4) }.map(Timespec::nanoseconds);
    match flags & !(PRIVATE | CLOCK_REALTIME) {
        WAIT => {
            let timeout = time(&hook);
            wait(hook, u32::MAX, timeout, Waiter::Other)
        }
        WAIT_BITSET => {
            let now = match flags & CLOCK_REALTIME {
                0 => hook.turn.scheduler().now(),
                _ => hook.turn.scheduler().time_of_day(),
            };
            let timeout = time(&hook).map(|deadline| deadline.saturating_sub(now));
            wait(hook, bits, timeout, Waiter::Std)
        }
        WAKE => wake(hook, u32::MAX),
        WAKE_BITSET => wake(hook, bits),
        operation => (hook.turn.scheduler()).end(Ending::UnknownFutexOperation { operation }),
    }
}

/// Whose wait it is. Only std uses `WAIT_BITSET`.
#[derive(PartialEq)]
enum Waiter {
    Std,
    Other,
}

fn wait(hook: Hook, bits: u32, timeout: Option<u64>, waiter: Waiter) -> isize {
    let ([_, address, _, expected, ..], mut turn) = (hook.arguments, hook.turn);
    let deadline = timeout.and_then(|timeout| turn.scheduler().deadline_in(timeout));
    turn.step(Step::Before(Access::Read(address)));
    // SAFETY: a futex is an aligned 32-bit word.
    if unsafe { &*(address as *const AtomicU32) }.load(SeqCst) != expected as u32 {
        return fail(EAGAIN);
    }
    let stack = turn.stack;
    if deadline.is_none() || !turn.scheduler().try_before_waiting(address, stack) {
        let woken = turn.block(Blocker::Futex { address, bits }, deadline);
        if !turn.scheduler().try_after_waiting() {
            return if woken == Woken::Notified {
                0
            } else {
                fail(ETIMEDOUT)
            };
        }
    }
    // This is a trial's copy. parking_lot lets its caller see no spurious wakeup, only a timeout.
    match deadline {
        Some(deadline) if waiter == Waiter::Other => {
            turn.scheduler().feign_timeout(deadline);
            fail(ETIMEDOUT)
        }
        _ => 0,
    }
}

fn wake(
    Hook {
        mut turn,
        arguments,
        ..
    }: Hook,
    bits: u32,
) -> isize {
    let [_, address, _, most, ..] = arguments;
    turn.step(Step::Before(Access::Write(address)));
    let woken = turn.scheduler().notify(address, bits, most as u32 as usize);
    turn.step(Step::Notified);
    woken as isize
}
