//! Handles: status, cancellation, joining and awaiting.

use crate::support::*;
use std::panic::catch_unwind;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::thread;
use std::time::Duration;
use wakeproof::{Job, OnFull, Pool, Request, Status, bounded, cancel_requested, unbounded};

/// A handle goes from pending to running to completed, and outlasts a timeout and its pool.
#[test]
fn handle_reports_progress() {
    watchdog(|| {
        let (pool, first) = busy(1, OnFull::Block);
        let second = Gate::new();
        let handle = pool.submit(second.task()).unwrap();
        assert_eq!(handle.status(), Status::Pending);
        first.open();
        second.await_arrivals(1);
        assert_eq!(handle.status(), Status::Running);
        assert!(!handle.wait_timeout(BRIEF));

        second.open();
        drop(pool);
        assert!(handle.wait_timeout(Duration::ZERO));
        assert!(!handle.cancel());
        assert_eq!(handle.status(), Status::Completed);
        handle.join().unwrap();
    });
}

/// A handle is a future that wakes the waker from its latest poll.
#[test]
fn handle_can_be_awaited() {
    watchdog(|| {
        let (pool, gate) = busy(1, OnFull::Block);
        let mut handle = pool.submit(|| 7).unwrap();
        let mut poll = |woken: &Gate| {
            let woken = woken.clone();
            poll(&mut handle, &waker(move || woken.open()))
        };
        let latest = Gate::new();
        assert!(poll(&Gate::new()).is_pending());
        assert!(poll(&latest).is_pending());
        gate.open();
        latest.pass();
        assert!(matches!(poll(&latest), Poll::Ready(Ok(7))));
    });
}

#[test]
fn cancel_drops_a_pending_task_and_frees_its_place() {
    watchdog(|| {
        let ((pool, gate), token) = (busy(1, OnFull::Block), Arc::new(()));
        let pending = pool.submit(holding(token.clone())).unwrap();
        let client = pool.client();
        let submitter = blocked(move || client.execute(|| ()).is_ok());
        assert!(pending.cancel() && !pending.cancel());
        assert_eq!(Arc::strong_count(&token), 1);
        assert!(submitter.join().unwrap());
        gate.open();
    });
}

#[test]
fn cancel_only_asks_a_running_task_and_no_later_one() {
    watchdog(|| {
        let (pool, gate) = (Pool::fixed(1).unwrap(), Gate::new());
        let wait = gate.task();
        let running = pool
            .submit(|| (cancel_requested(), wait(), cancel_requested()))
            .unwrap();
        gate.await_arrivals(1);
        assert!(!running.cancel() && !cancel_requested());
        assert_eq!(running.status(), Status::Running);
        gate.open();
        assert_eq!(running.join().unwrap(), (false, (), true));
        assert!(!on_worker(&pool, |_| cancel_requested()));
    });
}

#[test]
fn a_task_run_inside_another_has_its_own_cancel_request() {
    watchdog(|| {
        // With no queue the child runs in `submit`, and with one in `join`.
        for capacity in [0, 1] {
            let pool = single(capacity, OnFull::Block);
            let inner = pool.client();
            let parent = pool.submit(move || {
                await_cancel_request();
                let child = inner.submit(cancel_requested).unwrap().join().unwrap();
                inner.execute(|| assert!(!cancel_requested())).unwrap();
                (child, cancel_requested())
            });
            let parent = parent.unwrap();
            eventually("it starts", || parent.status() == Status::Running);
            parent.cancel();
            assert_eq!(parent.join().unwrap(), (false, true));
            pool.join().unwrap();
            assert_eq!(pool.stats().panicked, 0);
        }
    });
}

#[test]
fn cancel_is_true_exactly_when_the_task_never_runs() {
    watchdog(|| {
        let (pool, ran) = (Pool::fixed(2).unwrap(), Log::new());
        let mut kept = Vec::new();
        for n in 0..2_000 {
            let handle = pool.submit(ran.task(n)).unwrap();
            (0..n % 50 * 20).for_each(|_| std::hint::spin_loop());
            let cancelled = handle.cancel();
            assert_eq!(handle.join().is_err(), cancelled);
            kept.extend((!cancelled).then_some(n));
        }
        pool.join().unwrap();
        assert_eq!(ran.entries(), kept);
        let (stats, kept) = (pool.stats(), kept.len() as u64);
        assert_eq!((stats.completed, stats.cancelled), (kept, 2_000 - kept));
    });
}

#[test]
fn a_result_is_dropped_by_its_last_holder() {
    watchdog(|| {
        let ((pool, gate), droppers) = (busy(2, OnFull::Block), Log::new());
        let [abandoned, kept] = [droppers.clone(), droppers.clone()].map(|log| {
            pool.submit(|| on_drop(move || log.push(thread_name())))
                .unwrap()
        });
        drop(abandoned);
        gate.open();
        pool.wait_idle().unwrap();
        drop(kept);
        assert_eq!(
            droppers.entries(),
            ["wakeproof-0".to_owned(), thread_name()]
        );
    });
}

#[test]
fn only_join_on_the_pools_own_worker_runs_the_task() {
    watchdog(|| {
        on_worker(&Pool::fixed(1).unwrap(), |pool| {
            let mut child = pool.task().priority(-1).submit(thread_name).unwrap();
            assert!(!child.wait_timeout(BRIEF));
            assert!(poll(&mut child, Waker::noop()).is_pending());
            assert_eq!(child.join().unwrap(), thread_name());
        });

        let (pool, gate) = busy(1, OnFull::Block);
        let queued = pool.submit(thread_name).unwrap();
        let other = Pool::builder().name("other").build().unwrap();
        let relayed = other.submit(|| queued.join().unwrap()).unwrap();
        assert!(!relayed.wait_timeout(BRIEF));
        gate.open();
        assert_eq!(relayed.join().unwrap(), "wakeproof-0");
    });
}

#[test]
fn fork_and_join_works_on_any_pool() {
    fn fibonacci(pool: wakeproof::Client, n: u32) -> u32 {
        if n < 2 {
            return n;
        }
        let inner = pool.clone();
        let first = pool.submit(move || fibonacci(inner, n - 1)).unwrap();
        fibonacci(pool, n - 2) + first.join().unwrap()
    }
    watchdog(|| {
        for (max, capacity) in [(1, 0), (1, 2), (3, 0), (3, 2), (3, usize::MAX)] {
            let pool = Pool::builder()
                .threads(0, max)
                .capacity(capacity)
                .build()
                .unwrap();
            assert_eq!(on_worker(&pool, |pool| fibonacci(pool, 14)), 377);
        }
    });
}

#[test]
fn join_after_await_panics() {
    watchdog(|| {
        let pool = Pool::fixed(1).unwrap();
        let mut handle = pool.submit(|| 7).unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread()
            .build()
            .unwrap();
        assert_eq!(runtime.block_on(&mut handle).unwrap(), 7);
        assert_eq!(handle.status(), Status::Completed);
        assert!(catch_unwind(|| handle.join()).is_err());
    });
}

#[test]
fn a_waker_may_use_the_handle_and_the_pool() {
    watchdog(|| {
        let (pool, gate) = busy(1, OnFull::Block);
        let handle = Arc::new(Mutex::new(pool.submit(|| 7).unwrap()));
        let ((tx, rx), client, shared) = (bounded(1), pool.client(), handle.clone());
        let reentrant = waker(move || {
            let result = poll(&mut shared.lock().unwrap(), Waker::noop());
            tx.send((result, client.stats().queued)).unwrap();
        });
        assert!(poll(&mut handle.lock().unwrap(), &reentrant).is_pending());
        gate.open();
        assert!(matches!(rx.recv(), Ok((Poll::Ready(Ok(7)), 0))));
    });
}

#[test]
fn every_way_to_drop_a_task_wakes_its_waker() {
    watchdog(|| {
        let ((pool, gate), woken) = (busy(1, OnFull::DiscardOldest), Log::new());
        let watched = |name| {
            let (mut handle, log) = (pool.submit(|| ()).unwrap(), woken.clone());
            assert!(poll(&mut handle, &waker(move || log.push(name))).is_pending());
            handle
        };
        watched("cancelled").cancel();
        let _held = [watched("evicted"), watched("shut out")];
        assert!(pool.shutdown_now().is_empty());
        assert_eq!(woken.entries(), ["cancelled", "evicted", "shut out"]);
        gate.open();
    });
}

#[test]
fn a_handle_follows_a_job_that_a_custom_policy_keeps() {
    watchdog(|| {
        let (tx, kept) = unbounded::<Job>();
        let (pool, gate) = busy(
            0,
            OnFull::Custom(Box::new(move |job| tx.send(job).unwrap())),
        );
        let [run, dropped, cancelled, moved] = [(); 4].map(|()| pool.submit(thread_name).unwrap());
        assert!(!run.wait_timeout(Duration::ZERO));
        kept.recv().unwrap().execute();
        assert_eq!(run.join().unwrap(), thread_name());
        drop(kept.recv());
        assert_cancelled(dropped.join());
        assert!(cancelled.cancel());
        kept.recv().unwrap().execute();
        assert_cancelled(cancelled.join());

        let (spare, spare_gate) = busy(1, OnFull::Block);
        spare.send(kept.recv().unwrap()).unwrap();
        let canceller = thread::spawn(move || moved.cancel());
        assert!(canceller.join().unwrap());
        assert_eq!(spare.stats().queued, 0);
        spare_gate.open();
        gate.open();
    });
}

#[test]
fn a_cancel_frees_the_place_before_it_wakes_anyone() {
    watchdog(|| {
        let (pool, gate) = busy(1, OnFull::Block);
        let mut handle = pool.submit(|| ()).unwrap();
        let (client, seen) = (pool.client(), Log::new());
        let log = seen.clone();
        let waker = waker(move || log.push((client.stats().queued, client.stats().cancelled)));
        assert!(poll(&mut handle, &waker).is_pending());
        assert!(handle.cancel());
        assert_eq!(seen.entries(), [(0, 1)]);
        gate.open();
    });
}
