//! The virtual clock.

use wakeproof::model::Checker;
use wakeproof::model::FailureKind::{Deadlock, NoProgress, Panic};

use crate::lost_wakeups::{SECOND, await_value, set};
use crate::prims::*;
use crate::{MS, assert_says, fails, monitor, passes, quick, spawn_with, twins};

#[test]
fn the_threshold_says_which_timers_race() {
    let within = |limit| {
        move || {
            let shared = monitor(0);
            spawn_with(&shared, |shared| set(shared, 1, true));
            assert!(await_value(&shared, 1, limit));
        }
    };
    fails(&quick(), Panic, within(999 * MS));
    passes(within(SECOND));
    fails(&quick().long_timeout(Duration::MAX), Panic, within(SECOND));
    quick().long_timeout(MS).run(within(MS)).unwrap();
    quick().faults(0).run(within(MS)).unwrap();
}

#[test]
fn a_watchdog_that_was_made_to_go_off_is_no_failure_and_is_mentioned() {
    let body = || {
        let (tx, rx) = wakeproof::model::bounded(1);
        thread::spawn(move || tx.send(()));
        rx.recv_timeout(5 * SECOND).unwrap();
    };
    let place = format!("{}:{}", file!(), line!() - 2);
    let coverage = Checker::new().run(body).unwrap();
    assert_says(&coverage, &format!("left out: a panic at {place}"));
    assert!(!coverage.is_exhaustive());
}

#[test]
fn a_keep_alive_races_with_work_that_comes_after_a_sleep() {
    for pause in [MS, SECOND] {
        twins(Deadlock, move |buggy| {
            // Whether the worker lives, and whether it has work.
            let shared = monitor((true, false));
            spawn_with(&shared, move |(state, changed)| {
                let idle =
                    changed.wait_timeout_while(state.lock().unwrap(), 60 * SECOND, |it| !it.1);
                let mut held = idle.unwrap().0;
                if buggy && !held.1 {
                    drop(held);
                    state.lock().unwrap().0 = false;
                } else {
                    *held = (false, false);
                    changed.notify_all();
                }
            });
            thread::sleep(pause);
            let mut state = shared.0.lock().unwrap();
            state.1 = state.0;
            shared.1.notify_all();
            drop(shared.1.wait_while(state, |it| it.1));
        });
    }
}

#[test]
fn a_wait_that_times_out_may_be_late() {
    let waits: [fn(Duration); 2] = [thread::park_timeout, |limit| {
        let (_sender, receiver) = mpsc::channel::<()>();
        receiver.recv_timeout(limit).unwrap_err();
    }];
    for wait in waits {
        fails(&quick(), Panic, move || {
            let start = Instant::now();
            wait(2 * MS);
            assert!(start.elapsed() < 10 * MS);
        });
    }
}

#[test]
fn a_woken_waiter_may_run_after_its_deadline() {
    twins(Panic, |buggy| {
        let (shared, start) = (monitor(()), Instant::now());
        let mut guard = shared.0.lock().unwrap();
        loop {
            let left = match buggy {
                true => 5 * MS - start.elapsed(),
                false => (5 * MS).saturating_sub(start.elapsed()),
            };
            let wait;
            (guard, wait) = shared.1.wait_timeout(guard, left).unwrap();
            if wait.timed_out() {
                break assert!(start.elapsed() >= 5 * MS);
            }
        }
    });
}

#[test]
fn a_timeout_that_restarts_at_each_wakeup_is_late() {
    twins(Panic, |buggy| {
        let shared = monitor(0);
        spawn_with(&shared, |shared| {
            thread::sleep(600 * MS);
            shared.1.notify_all();
        });
        let (start, mut guard) = (Instant::now(), shared.0.lock().unwrap());
        loop {
            let spent = if buggy {
                Duration::ZERO
            } else {
                start.elapsed()
            };
            let wait;
            (guard, wait) = shared
                .1
                .wait_timeout(guard, SECOND.saturating_sub(spent))
                .unwrap();
            if wait.timed_out() {
                break assert_eq!(start.elapsed(), SECOND);
            }
        }
    });
}

#[test]
fn a_timeout_beyond_the_clock_never_fires() {
    fails(&quick(), Deadlock, || {
        assert_eq!(Instant::now().checked_add(Duration::MAX), None);
        let shared = monitor(());
        let guard = shared.0.lock().unwrap();
        drop(shared.1.wait_timeout_while(guard, Duration::MAX, |()| true));
    });
}

#[test]
fn polling_for_what_never_comes_is_no_progress() {
    fails(&Checker::new(), NoProgress, || {
        let shared = monitor(0);
        while !await_value(&shared, 1, MS) {}
    });
}

#[test]
fn instants_do_arithmetic_as_in_std() {
    passes(|| {
        let start = Instant::now();
        let mut later = start + 3 * MS;
        later -= MS;
        later += 2 * MS;
        assert_eq!((later - start, start - later), (4 * MS, Duration::ZERO));
        assert_eq!(start.checked_duration_since(later), None);
        assert_eq!((start - 3600 * SECOND).elapsed(), 3600 * SECOND);
        thread::sleep(SECOND);
        assert_eq!(Instant::now(), start + SECOND);
    });
}
