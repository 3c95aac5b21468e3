//! `schedule` and `schedule_every`.

use crate::support::*;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};
use wakeproof::{OnFull, Pool, Reason, Status, cancel_requested, unbounded};

/// A periodic task repeats no faster than its period until it is cancelled or panics.
#[test]
fn periodic_task_repeats_until_stopped() {
    watchdog(|| {
        let pool = Pool::fixed(2).unwrap();
        let (start, runs) = (Instant::now(), Log::new());
        let log = runs.clone();
        let handle = pool
            .schedule_every(BRIEF, move || log.push(start.elapsed()))
            .unwrap();
        eventually("three runs", || runs.count() >= 3);
        assert!(runs.entries()[2] >= 3 * BRIEF);
        assert!(handle.cancel() && !handle.cancel());
        assert_cancelled(handle.join());
        let total = runs.count();
        thread::sleep(2 * BRIEF);
        assert_eq!(runs.count(), total);

        let mut count = 0;
        let handle = pool.schedule_every(Duration::ZERO, move || {
            count += 1;
            assert!(count < 3, "run {count}");
        });
        assert_eq!(panic_message(handle.unwrap()), "run 3");
    });
}

/// Shutdown cancels waiting timers instead of waiting for them, and refuses new ones.
#[test]
fn shutdown_cancels_timers() {
    watchdog(|| {
        let pool = Pool::fixed(1).unwrap();
        let once = pool.schedule(HOUR, || ()).unwrap();
        let periodic = pool.schedule_every(BRIEF, || ()).unwrap();
        pool.wait_idle().unwrap();
        pool.join().unwrap();
        assert_cancelled(once.join());
        assert_cancelled(periodic.join());
        assert_eq!(
            pool.schedule(BRIEF, || ()).unwrap_err().reason(),
            Reason::ShutDown
        );
    });
}

#[test]
fn an_earlier_timer_overtakes_and_none_is_early() {
    watchdog(|| {
        let (pool, start) = (Pool::fixed(1).unwrap(), Instant::now());
        let late = [HOUR, Duration::MAX].map(|delay| pool.schedule(delay, || ()).unwrap());
        let never = pool
            .schedule_every(Duration::MAX, || unreachable!())
            .unwrap();
        let soon = pool.schedule(BRIEF, move || (start.elapsed(), thread_name()));
        let (elapsed, thread) = soon.unwrap().join().unwrap();
        assert!(elapsed >= BRIEF);
        assert_eq!(thread, "wakeproof-0");
        assert!(late.iter().all(|timer| timer.cancel()) && never.cancel());
    });
}

#[test]
fn timers_with_one_delay_start_in_order() {
    watchdog(|| {
        let (pool, log) = (single(2, OnFull::Block), Log::new());
        let timers: Vec<_> = (0..100)
            .map(|n| pool.schedule(BRIEF, log.task(n)).unwrap())
            .collect();
        timers.into_iter().for_each(|timer| timer.join().unwrap());
        assert_eq!(log.entries(), (0..100).collect::<Vec<_>>());
    });
}

#[test]
fn a_waiting_timer_takes_no_capacity_and_cancel_drops_it() {
    watchdog(|| {
        let (pool, token) = (single(0, OnFull::Reject), Arc::new(()));
        let timer = pool.schedule(HOUR, holding(token.clone())).unwrap();
        assert_eq!(on_worker(&pool, |pool| pool.stats().queued), 0);
        assert_eq!(timer.status(), Status::Pending);
        assert!(timer.cancel());
        assert_eq!(Arc::strong_count(&token), 1);
    });
}

#[test]
fn a_due_timer_passes_the_capacity_under_every_policy() {
    watchdog(|| {
        for policy in policies() {
            let (pool, gate) = busy(1, policy);
            let queued = pool.submit(|| ()).unwrap();
            let timer = pool.schedule(Duration::ZERO, thread_name).unwrap();
            eventually("it is queued", || pool.stats().queued == 2);
            assert_eq!(timer.status(), Status::Pending);
            gate.open();
            queued.join().unwrap();
            assert_eq!(timer.join().unwrap(), "wakeproof-0");
        }
    });
}

#[test]
fn a_timer_past_the_capacity_can_be_cancelled_and_outlasts_a_shutdown() {
    watchdog(|| {
        let (pool, gate) = busy(0, OnFull::Block);
        let [cancelled, kept] = [(); 2].map(|()| pool.schedule(Duration::ZERO, || ()).unwrap());
        eventually("both are queued", || pool.stats().queued == 2);
        assert!(cancelled.cancel());
        pool.shutdown();
        assert_eq!((kept.status(), pool.stats().queued), (Status::Pending, 1));
        gate.open();
        kept.join().unwrap();
        pool.join().unwrap();
        assert_eq!((pool.stats().completed, pool.stats().cancelled), (2, 1));
    });
}

#[test]
fn shutdown_runs_a_queued_timer_but_not_a_queued_periodic_run() {
    watchdog(|| {
        let (pool, gate) = busy(2, OnFull::Block);
        let once = pool.schedule(Duration::ZERO, || 7).unwrap();
        let periodic = pool
            .schedule_every(Duration::ZERO, || unreachable!())
            .unwrap();
        eventually("both are queued", || pool.stats().queued == 2);
        pool.shutdown();
        assert_cancelled(periodic.join());
        gate.open();
        assert_eq!(once.join().unwrap(), 7);
    });
}

#[test]
fn the_only_worker_can_join_a_timer() {
    watchdog(|| {
        let pool = Pool::fixed(1).unwrap();
        let joined = on_worker(&pool, |pool| pool.schedule(BRIEF, || 7).unwrap().join());
        assert_eq!(joined.unwrap(), 7);
    });
}

#[test]
fn a_periodic_task_outlives_its_handle() {
    watchdog(|| {
        let (pool, (tick, ticks)) = (Pool::cached().unwrap(), unbounded());
        drop(pool.schedule_every(Duration::ZERO, move || tick.send(()).unwrap()));
        assert_eq!(ticks.iter().take(20).count(), 20);
        drop(pool);
        assert!(ticks.is_closed());
    });
}

#[test]
fn periodic_runs_do_not_overlap_or_catch_up() {
    const PERIOD: Duration = Duration::from_millis(5);
    watchdog(|| {
        let (pool, gate, (tick, ticks)) = (Pool::fixed(4).unwrap(), Gate::new(), unbounded());
        let slow = gate.clone();
        let periodic = pool.schedule_every(PERIOD, move || {
            tick.send(Instant::now()).unwrap();
            slow.pass();
        });
        ticks.recv().unwrap();
        thread::sleep(10 * PERIOD);
        assert_eq!(
            (ticks.len(), pool.stats().active, pool.stats().queued),
            (0, 1, 0)
        );
        let released = Instant::now();
        gate.open();
        assert!(ticks.iter().nth(3).unwrap() >= released + 3 * PERIOD);
        assert!(periodic.unwrap().cancel());
    });
}

#[test]
fn an_evicted_run_is_skipped() {
    watchdog(|| {
        let ((pool, gate), (tick, ticks)) = (busy(1, OnFull::DiscardOldest), unbounded());
        let periodic = pool
            .schedule_every(BRIEF, move || tick.send(()).unwrap())
            .unwrap();
        eventually("a run is queued", || pool.stats().queued == 1);
        pool.execute(|| ()).unwrap();
        assert_eq!(
            (pool.stats().overflowed, periodic.status()),
            (1, Status::Pending)
        );
        gate.open();
        ticks.recv().unwrap();
        assert!(periodic.cancel());
    });
}

#[test]
fn a_periodic_task_ends_once_its_run_in_progress_returns() {
    watchdog(|| {
        for by_cancel in [true, false] {
            let (pool, gate, asked) = (Pool::fixed(1).unwrap(), Gate::new(), Log::new());
            let (slow, log) = (gate.clone(), asked.clone());
            let periodic = pool.schedule_every(Duration::ZERO, move || {
                slow.pass();
                log.push(cancel_requested());
            });
            let periodic = periodic.unwrap();
            gate.await_arrivals(1);
            if by_cancel {
                assert!(periodic.cancel() && !periodic.cancel());
            } else {
                pool.shutdown();
            }
            assert!(!periodic.wait_timeout(BRIEF));
            gate.open();
            assert_cancelled(periodic.join());
            pool.join().unwrap();
            assert_eq!(asked.entries(), [by_cancel]);
            assert_eq!((pool.stats().completed, pool.stats().cancelled), (1, 1));
        }
    });
}

#[test]
fn when_shutdown_returns_a_due_timer_is_either_queued_or_cancelled() {
    watchdog(|| {
        for round in 0..200 {
            let (pool, gate) = busy(0, OnFull::Block);
            let due = pool.schedule(Duration::from_micros(100), || ()).unwrap();
            // Any moment will do. These waits spread the rounds over the timer thread's steps.
            assert!(!due.wait_timeout(Duration::from_micros(round)));
            pool.shutdown();
            let (status, stats) = (due.status(), pool.stats());
            let found = (status, stats.queued, stats.cancelled, stats.rejected);
            let allowed = [(Status::Pending, 1, 0, 0), (Status::Cancelled, 0, 1, 0)];
            assert!(allowed.contains(&found), "{found:?}");
            gate.open();
            assert_eq!(due.join().is_ok(), status == Status::Pending);
        }
    });
}

#[test]
fn a_cancel_after_a_panic_does_not_end_a_periodic_task() {
    watchdog(|| {
        let gate = Gate::new();
        let hook = gate.clone();
        let pool = Pool::builder()
            .on_panic(move |_| hook.pass())
            .build()
            .unwrap();
        let handle = pool
            .schedule_every(Duration::ZERO, || panic!("tick"))
            .unwrap();
        gate.await_arrivals(1);
        assert!(!handle.cancel());
        gate.open();
        assert_eq!(panic_message(handle), "tick");
        assert_eq!(pool.stats().cancelled, 0);
    });
}
