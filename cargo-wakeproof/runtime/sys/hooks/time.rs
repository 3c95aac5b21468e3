//! Clocks and sleeps.

use super::Hook;
use crate::scheduler::{Scheduler, Step};
use crate::sys::os::Timespec;

hooks! {
    clock_gettime => read_clock;
    clock_nanosleep => sleep_on_clock;
    nanosleep => |mut hook| {
        // SAFETY: that is its duration.
        let duration = unsafe { hook.pointee(0) }.map_or(0, Timespec::nanoseconds);
        hook.turn.sleep(duration);
        0
    };
    usleep => |mut hook| {
        hook.turn.sleep(u64::from(hook.arguments[0] as u32) * 1_000);
        0
    };
    sleep => |mut hook| {
        hook.turn.sleep(u64::from(hook.arguments[0] as u32) * 1_000_000_000);
        0
    };
    sched_yield => |mut hook| {
        hook.turn.step(Step::Yield);
        0
    };
}

/// How to read the clock with this id, unless it counts processor time.
fn clock(id: usize) -> Option<fn(&Scheduler) -> u64> {
    match id as i32 {
        // CLOCK_REALTIME, and its coarse form.
        0 | 5 => Some(Scheduler::time_of_day),
        // CLOCK_MONOTONIC, its raw and coarse forms, and CLOCK_BOOTTIME.
        1 | 4 | 6 | 7 => Some(Scheduler::now),
        _ => None,
    }
}

fn read_clock(mut hook: Hook) -> isize {
    let Some(read) = clock(hook.arguments[0]) else {
        return hook.pass_on();
    };
    hook.turn.step(Step::ReadClock);
    let time = Timespec::new(read(hook.turn.scheduler()));
    // SAFETY: that is where it puts the time.
    unsafe { *(hook.arguments[1] as *mut Timespec) = time };
    0
}

fn sleep_on_clock(mut hook: Hook) -> isize {
    const TIMER_ABSTIME: usize = 1;
    let Some(read) = clock(hook.arguments[0]) else {
        return hook.pass_on();
    };
    // SAFETY: that is its duration or its deadline.
    let time = unsafe { hook.pointee(2) }.map_or(0, Timespec::nanoseconds);
    let start = match hook.arguments[1] & TIMER_ABSTIME {
        0 => 0,
        _ => read(hook.turn.scheduler()),
    };
    hook.turn.sleep(time.saturating_sub(start));
    0
}
