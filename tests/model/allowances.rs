//! Polling and endless threads can be allowed in one place, and are still reported in the others.

use wakeproof::model::FailureKind::{LeakedThread, LostWakeup, Panic};
use wakeproof::model::{Checker, Engine};

use crate::lost_wakeups::{SECOND, await_value, set};
use crate::prims::*;
use crate::{MS, OnDrop, assert_says, fails, monitor, quick, spawn_with};

const FLUSHER_WAITS_AT: u32 = line!() + 10;

/// A flusher that polls on purpose, beside a waiter whose notify may be missing.
fn flusher_and_waiter(buggy: bool) {
    let (pending, ready) = (monitor(0), monitor(0));
    let log = pending.clone();
    let flusher = thread::Builder::new().name("flusher".into());
    let flusher = flusher.spawn(move || {
        let mut pending = log.0.lock().unwrap();
        while *pending == 0 {
            pending = log.1.wait_timeout(pending, 10 * MS).unwrap().0;
        }
    });
    set(&pending, 1, false);
    flusher.unwrap().join().unwrap();
    spawn_with(&ready, move |ready| set(ready, 1, !buggy));
    await_value(&ready, 1, SECOND);
}

#[test]
fn polling_can_be_allowed_for_one_thread_or_one_wait() {
    let failure = fails(&quick(), LostWakeup, || flusher_and_waiter(false));
    assert_says(failure, "flusher could go on");
    let lines = ["tests/model/allowances.rs", "allowances.rs"];
    let lines = lines.map(|file| format!("{file}:{FLUSHER_WAITS_AT}"));
    for place in ["flusher", &lines[0], &lines[1]] {
        let checker = quick().allow_polling_in(place);
        checker.run(|| flusher_and_waiter(false)).unwrap();
        let failure = fails(&checker, LostWakeup, || flusher_and_waiter(true));
        assert_says(failure, "main could go on");
    }
}

/// Starts a thread that never ends, and must never drop what it holds.
fn start_endless(name: &str, pause: fn()) {
    let endless = move || {
        let _never_dropped = OnDrop(|| std::process::abort());
        loop {
            pause();
        }
    };
    thread::Builder::new()
        .name(name.into())
        .spawn(endless)
        .unwrap();
}

#[test]
fn one_thread_can_be_allowed_to_live_for_ever() {
    let pauses: [fn(); 3] = [thread::park, || thread::sleep(MS), thread::yield_now];
    let checker = quick().max_steps(2_000).allow_endless("ticker");
    for pause in pauses {
        checker.run(move || start_endless("ticker", pause)).unwrap();
        let failure = fails(&checker, LeakedThread, move || {
            start_endless("ticker", pause);
            start_endless("leak", thread::park);
        });
        assert_says(failure, "allow_endless");
    }
}

#[test]
fn an_endless_thread_is_still_checked() {
    let checker = quick().allow_endless(&format!("{}:{}", file!(), line!() + 3));
    fails(&checker, Panic, || {
        let count = Arc::new(AtomicU32::new(0));
        spawn_with(&count, |count| {
            loop {
                assert_ne!(count.load(Ordering::SeqCst), 1);
                thread::sleep(MS);
            }
        });
        (0..2).for_each(|_| _ = count.fetch_add(1, Ordering::SeqCst));
    });
}

/// More stacks than a process may have mappings.
#[test]
fn endless_threads_leave_no_stacks_behind() {
    let checker = Checker::new()
        .engines([Engine::Shuttle])
        .shuttle_executions(10_000);
    let body = || (0..4).for_each(|_| start_endless("idle", thread::park));
    checker.faults(0).allow_endless("idle").run(body).unwrap();
}
