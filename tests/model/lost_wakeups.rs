//! Both sides of the lost-wakeup pass: what it must find, and what it must not report.

use wakeproof::model::FailureKind::{Deadlock, LostWakeup, Panic};
use wakeproof::model::{Checker, Engine};

use crate::prims::*;
use crate::{MS, Monitor, fails, monitor, passes, quick, spawn_with, twins};

pub const SECOND: Duration = Duration::from_secs(1);

/// The usual loop: true if the value became `wanted` within `limit`.
pub fn await_value(shared: &Monitor<u32>, wanted: u32, limit: Duration) -> bool {
    let deadline = Instant::now() + limit;
    let mut value = shared.0.lock().unwrap();
    while *value != wanted {
        let Some(left) = deadline.checked_duration_since(Instant::now()) else {
            return false;
        };
        value = shared.1.wait_timeout(value, left).unwrap().0;
    }
    true
}

pub fn set(shared: &Monitor<u32>, value: u32, notify: bool) {
    *shared.0.lock().unwrap() = value;
    if notify {
        shared.1.notify_all();
    }
}

#[test]
fn a_watchdog_does_not_hide_a_lost_wakeup() {
    for limit in [SECOND, 30 * SECOND] {
        twins(LostWakeup, move |buggy| {
            let shared = monitor(0);
            spawn_with(&shared, move |shared| {
                for value in 1..=2 {
                    thread::sleep(5 * MS);
                    set(shared, value, value == 1 || !buggy);
                }
            });
            assert!(await_value(&shared, 2, limit));
        });
    }
}

#[test]
fn another_threads_timer_does_not_hide_a_lost_wakeup_or_a_deadlock() {
    for (kind, beats_until_done) in [(LostWakeup, true), (Deadlock, false)] {
        twins(kind, move |buggy| {
            let shared = monitor(0);
            spawn_with(&shared, move |shared| {
                thread::sleep(10 * MS);
                while beats_until_done && *shared.0.lock().unwrap() != 2 {
                    shared.1.notify_all();
                    thread::sleep(10 * MS);
                }
            });
            spawn_with(&shared, move |shared| set(shared, 1, !buggy));
            let guard = shared.0.lock().unwrap();
            *shared.1.wait_while(guard, |value| *value == 0).unwrap() = 2;
        });
    }
}

#[test]
fn a_loop_that_counts_its_waits_can_still_lose_a_wakeup() {
    twins(LostWakeup, |buggy| {
        let shared = monitor(0);
        spawn_with(&shared, move |shared| {
            thread::sleep(3 * SECOND);
            set(shared, 2, !buggy);
        });
        thread::spawn(|| (0..2).for_each(|_| thread::sleep(SECOND)));
        let mut value = shared.0.lock().unwrap();
        for _attempt in 0..5 {
            if *value == 2 {
                break;
            }
            value = shared.1.wait_timeout(value, 2 * SECOND).unwrap().0;
        }
    });
}

#[test]
fn a_worker_that_comes_back_to_its_wait_has_still_lost_a_wakeup() {
    twins(LostWakeup, |buggy| {
        let shared = monitor((Vec::new(), 0));
        let worker = spawn_with(&shared, |(state, work)| {
            let mut state = state.lock().unwrap();
            loop {
                while let Some(job) = state.0.pop() {
                    state.1 += job;
                }
                let wait;
                (state, wait) = work.wait_timeout(state, 2 * SECOND).unwrap();
                if wait.timed_out() {
                    return;
                }
            }
        });
        shared.0.lock().unwrap().0.push(1);
        if !buggy {
            shared.1.notify_one();
        }
        worker.join().unwrap();
    });
}

#[test]
fn a_timed_park_does_not_hide_a_lost_wakeup() {
    twins(LostWakeup, |buggy| {
        let done = Arc::new(AtomicBool::new(false));
        let waiter = spawn_with(&done, |done| {
            while !done.load(Ordering::Acquire) {
                thread::park_timeout(MS);
            }
        });
        done.store(true, Ordering::Release);
        if !buggy {
            waiter.thread().unpark();
        }
        waiter.join().unwrap();
    });
}

#[test]
fn polling_is_a_lost_wakeup_unless_allowed() {
    let body = || {
        let shared = monitor(0);
        spawn_with(&shared, |shared| set(shared, 1, false));
        while !await_value(&shared, 1, MS) {}
    };
    let failure = fails(&quick(), LostWakeup, body);
    assert!(failure.to_string().contains("allow_polling"), "{failure}");
    quick().allow_polling().run(body).unwrap();
}

#[test]
fn a_notify_that_comes_after_a_sleep_is_not_lost() {
    passes(|| {
        let shared = monitor(0);
        spawn_with(&shared, |shared| {
            set(shared, 1, false);
            thread::spawn(|| thread::sleep(MS)).join().unwrap();
            thread::sleep(MS);
            shared.1.notify_all();
        });
        assert!(await_value(&shared, 1, SECOND));
    });
}

#[test]
fn a_loop_that_counts_its_waits_has_lost_nothing() {
    passes(|| {
        let shared = monitor(0);
        spawn_with(&shared, |shared| set(shared, 1, false));
        let mut value = shared.0.lock().unwrap();
        for _attempt in 0..3 {
            assert_ne!(*value, 2);
            value = shared.1.wait_timeout(value, MS).unwrap().0;
        }
    });
}

#[test]
fn a_loop_that_counts_several_probes_has_lost_nothing() {
    passes(|| {
        let shared = monitor(());
        thread::spawn(|| (0..8).for_each(|_| thread::sleep(MS)));
        let mut guard = shared.0.lock().unwrap();
        for _attempt in 0..6 {
            guard = shared.1.wait_timeout(guard, SECOND).unwrap().0;
        }
        thread::spawn(|| (0..8).for_each(|_| thread::sleep(MS)));
        let mut looks = 0..4;
        drop(
            shared
                .1
                .wait_timeout_while(guard, SECOND, |()| looks.next().is_some()),
        );
    });
}

#[test]
fn a_predicate_that_reads_another_lock_is_judged_too() {
    twins(LostWakeup, |buggy| {
        let (shared, stop) = (monitor(()), Arc::new(Mutex::new(false)));
        let flag = stop.clone();
        spawn_with(&shared, move |shared| {
            let _guard = (!buggy).then(|| shared.0.lock());
            *flag.lock().unwrap() = true;
            shared.1.notify_one();
        });
        let guard = shared.0.lock().unwrap();
        drop(
            shared
                .1
                .wait_timeout_while(guard, SECOND, |()| !*stop.lock().unwrap()),
        );
    });
}

#[test]
fn a_wait_used_as_a_sleep_has_lost_nothing() {
    passes(|| {
        let (shared, beats) = (monitor(0), monitor(0));
        let counted = beats.clone();
        let ticker = spawn_with(&shared, move |shared| {
            for beat in 1.. {
                let guard = shared.0.lock().unwrap();
                if *guard == 2 || *shared.1.wait_timeout(guard, MS).unwrap().0 == 2 {
                    return;
                }
                set(&counted, beat.min(3), beat == 3);
            }
        });
        set(&shared, 1, false);
        assert!(await_value(&beats, 3, SECOND));
        set(&shared, 2, true);
        ticker.join().unwrap();
    });
}

#[test]
fn a_deadline_that_passes_between_two_polls_is_no_lost_wakeup() {
    passes(|| {
        let shared = monitor(0);
        spawn_with(&shared, |shared| {
            thread::sleep(4 * MS);
            set(shared, 1, false);
        });
        let (start, mut value) = (Instant::now(), shared.0.lock().unwrap());
        while *value != 2 && start.elapsed() < 3 * MS {
            value = shared.1.wait_timeout(value, 10 * MS).unwrap().0;
        }
    });
}

#[test]
fn a_failure_that_needs_the_clock_of_a_probe_is_not_reported() {
    passes(|| {
        let last_seen = monitor(Instant::now());
        spawn_with(&last_seen, |last_seen| {
            thread::sleep(MS);
            let mut last_seen = last_seen.0.lock().unwrap();
            *last_seen = Instant::now();
        });
        let never_in_the_future = |seen: &mut Instant| {
            assert!(*seen <= Instant::now());
            true
        };
        let guard = last_seen.0.lock().unwrap();
        drop(
            last_seen
                .1
                .wait_timeout_while(guard, 5 * MS, never_in_the_future),
        );
    });
}

#[test]
fn a_timer_that_is_cancelled_needs_no_notify() {
    passes(|| {
        let shared = monitor((Some(Instant::now() + 5 * MS), false));
        let timer = spawn_with(&shared, |(state, changed)| {
            let mut state = state.lock().unwrap();
            while !state.1 {
                match state.0.map(|due| due - Instant::now()) {
                    None => state = changed.wait(state).unwrap(),
                    Some(Duration::ZERO) => state.0 = None,
                    Some(left) => state = changed.wait_timeout(state, left).unwrap().0,
                }
            }
        });
        shared.0.lock().unwrap().0 = None;
        thread::sleep(10 * MS);
        shared.0.lock().unwrap().1 = true;
        shared.1.notify_one();
        timer.join().unwrap();
    });
}

#[test]
fn a_notify_between_the_look_and_the_wait_is_lost() {
    let waiters: [fn(&Monitor<u32>); 2] = [
        |(value, changed)| {
            while *value.lock().unwrap() == 0 {
                drop(changed.wait_timeout(value.lock().unwrap(), 100 * MS));
            }
        },
        |(value, changed)| {
            let look = || changed.wait_timeout(value.lock().unwrap(), 100 * MS);
            while *look().unwrap().0 == 0 {}
        },
    ];
    for waiter in waiters {
        fails(&Checker::new(), LostWakeup, move || {
            let shared = monitor(0);
            spawn_with(&shared, |shared| set(shared, 1, true));
            waiter(&shared);
        });
    }
}

#[test]
fn a_round_that_found_work_is_not_taken_for_an_idle_one() {
    passes(|| {
        let shared = monitor((false, 0));
        spawn_with(&shared, |(state, changed)| {
            state.lock().unwrap().0 = true;
            changed.notify_one();
        });
        let deadline = Instant::now() + SECOND;
        while Instant::now() < deadline {
            let mut state = shared.0.lock().unwrap();
            match state.0 {
                true => state.0 = false,
                false => state.1 += 1,
            }
            drop(shared.1.wait_timeout(state, SECOND));
        }
    });
}

#[test]
fn a_condition_that_reads_further_than_before_has_lost_nothing() {
    type Flags = (AtomicBool, AtomicBool, RwLock<bool>);
    let conditions: [fn(&Flags) -> bool; 2] = [
        |(a, b, _)| a.load(Ordering::SeqCst) && b.load(Ordering::SeqCst),
        |(a, _, b)| a.load(Ordering::SeqCst) && *b.read().unwrap(),
    ];
    for both in conditions {
        twins(LostWakeup, move |buggy| {
            let shared = Arc::new((Mutex::new(()), Condvar::new(), Flags::default()));
            spawn_with(&shared, move |(lock, changed, flags)| {
                let _guard = lock.lock().unwrap();
                flags.0.store(true, Ordering::SeqCst);
                if both(flags) {
                    changed.notify_one();
                }
            });
            spawn_with(&shared, move |(lock, changed, flags)| {
                thread::sleep(SECOND);
                let _guard = lock.lock().unwrap();
                flags.1.store(true, Ordering::SeqCst);
                *flags.2.write().unwrap() = true;
                if !buggy {
                    changed.notify_one();
                }
            });
            let mut guard = shared.0.lock().unwrap();
            while !both(&shared.2) {
                guard = shared.1.wait_timeout(guard, 5 * SECOND).unwrap().0;
            }
        });
    }
}

#[test]
fn a_waiter_that_only_moves_on_to_its_next_wait_has_lost_a_wakeup() {
    twins(LostWakeup, |buggy| {
        let shared = monitor(0);
        spawn_with(&shared, move |shared| {
            set(shared, 1, !buggy);
            thread::sleep(3 * SECOND);
            set(shared, 2, true);
        });
        for wanted in 1..=2 {
            let mut value = shared.0.lock().unwrap();
            while *value < wanted {
                value = shared.1.wait_timeout(value, 2 * SECOND).unwrap().0;
            }
        }
    });
}

#[test]
fn a_token_bucket_loses_a_wakeup_only_if_a_refund_is_silent() {
    const COST: Duration = Duration::from_millis(10);
    fn acquire((bucket, refunded): &Monitor<(Duration, Instant)>) {
        let mut bucket = bucket.lock().unwrap();
        loop {
            let now = Instant::now();
            *bucket = (bucket.0 + (now - bucket.1), now);
            if bucket.0 >= COST {
                return bucket.0 -= COST;
            }
            let left = COST - bucket.0;
            bucket = refunded.wait_timeout(bucket, left).unwrap().0;
        }
    }
    passes(|| {
        let shared = monitor((Duration::ZERO, Instant::now()));
        spawn_with(&shared, acquire);
        thread::sleep(4 * MS);
        acquire(&shared);
    });
    twins(LostWakeup, |buggy| {
        let shared = monitor((Duration::ZERO, Instant::now()));
        spawn_with(&shared, acquire);
        thread::sleep(4 * MS);
        shared.0.lock().unwrap().0 += 3 * MS;
        if !buggy {
            shared.1.notify_all();
        }
    });
}

#[test]
fn a_watchdog_that_is_asserted_on_still_shows_the_lost_wakeup() {
    for engine in [Engine::Shuttle, Engine::Loom] {
        fails(&Checker::new().engines([engine]), LostWakeup, || {
            let shared = monitor(0);
            spawn_with(&shared, |shared| set(shared, 1, false));
            let mut value = shared.0.lock().unwrap();
            while *value == 0 {
                let wait;
                (value, wait) = shared.1.wait_timeout(value, 5 * SECOND).unwrap();
                assert!(!wait.timed_out());
            }
        });
    }
}

#[test]
fn a_watchdog_for_what_never_comes_is_a_panic() {
    fails(&Checker::new(), Panic, || {
        let shared = monitor(0);
        spawn_with(&shared, |shared| set(shared, 1, false));
        assert!(await_value(&shared, 2, 5 * SECOND));
    });
}

#[test]
fn a_writer_that_was_already_at_the_lock_is_not_overlooked() {
    fails(&quick(), LostWakeup, || {
        let shared = monitor(0);
        let guard = shared.0.lock().unwrap();
        spawn_with(&shared, |shared| set(shared, 1, false));
        thread::sleep(SECOND);
        drop(shared.1.wait_timeout_while(guard, SECOND, |it| *it == 0));
    });
}

#[test]
fn a_waiter_that_counts_itself_after_its_look_has_lost_a_wakeup() {
    twins(LostWakeup, |buggy| {
        let shared = monitor((false, 0));
        spawn_with(&shared, |(state, changed)| {
            let mut state = state.lock().unwrap();
            state.0 = true;
            if state.1 > 0 {
                changed.notify_one();
            }
        });
        while !shared.0.lock().unwrap().0 {
            let mut state = shared.0.lock().unwrap();
            if buggy || !state.0 {
                state.1 += 1;
                shared.1.wait_timeout(state, 50 * MS).unwrap().0.1 -= 1;
            }
        }
    });
}
