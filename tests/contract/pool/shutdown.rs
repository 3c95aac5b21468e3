//! The ways to end a pool.

use crate::support::*;
use std::sync::Arc;
use std::time::{Duration, Instant};
use wakeproof::{OnFull, Pool, Reason, Request, Status, WaitError, bounded, cancel_requested};

/// `shutdown` turns away new and blocked submitters but runs what is queued.
#[test]
fn shutdown_finishes_queued_work() {
    watchdog(|| {
        let (pool, gate) = busy(1, OnFull::Block);
        let queued = pool.submit(cancel_requested).unwrap();
        let other = pool.client();
        let submitter = blocked(move || other.execute(|| ()).unwrap_err().reason());
        assert!(!pool.is_shutdown());
        pool.shutdown();
        pool.shutdown();
        assert!(pool.is_shutdown());
        assert_eq!(submitter.join().unwrap(), Reason::ShutDown);
        assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::ShutDown);

        gate.open();
        pool.join().unwrap();
        assert!(!queued.join().unwrap());
    });
}

/// Dropping the pool waits for its work, unless `shutdown_now` has already given up on it.
#[test]
fn drop_waits_unless_forced() {
    watchdog(|| {
        let (pool, gate) = busy(1, OnFull::Block);
        let log = Log::new();
        drop(pool.submit(log.task("detached")).unwrap());
        drop(pool.client());
        let owner = blocked(move || drop(pool));
        gate.open();
        owner.join().unwrap();
        assert_eq!(log.entries(), ["detached"]);

        let (pool, stuck) = busy(1, OnFull::Block);
        assert!(pool.shutdown_now().is_empty());
        drop(pool);
        stuck.open();
    });
}

/// A graceful end, by `join` or by drop, includes the tasks that accepted tasks submit.
#[test]
fn graceful_end_includes_subtasks() {
    watchdog(|| {
        for capacity in [0, 2, 1024] {
            let pool = Pool::builder()
                .threads(2, 2)
                .capacity(capacity)
                .build()
                .unwrap();
            let (client, leaves, gate) = (pool.client(), Log::new(), Gate::new());
            let (inner, log, start) = (pool.client(), leaves.clone(), gate.clone());
            pool.execute(move || {
                start.pass();
                split(inner, log, 9);
            })
            .unwrap();
            let owner = blocked(move || drop(pool));
            eventually("shutdown begun", || client.is_shutdown());
            assert_eq!(
                client.execute(|| ()).unwrap_err().reason(),
                Reason::ShutDown
            );
            gate.open();
            owner.join().unwrap();
            assert_eq!(leaves.count(), 512);
        }
    });
}

#[test]
fn every_policy_refuses_after_shutdown() {
    watchdog(|| {
        for policy in policies() {
            let (pool, gate) = busy(1, policy);
            pool.shutdown();
            assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::ShutDown);
            let refused = pool.schedule_every(HOUR, || ()).unwrap_err();
            assert_eq!(refused.reason(), Reason::ShutDown);
            gate.open();
        }
    });
}

#[test]
fn subtasks_still_run_in_parallel_after_shutdown() {
    watchdog(|| {
        for core in [0, 3] {
            let pool = Pool::builder().threads(core, 3).build().unwrap();
            on_worker(&pool, |pool| {
                pool.shutdown();
                let gate = Gate::new();
                (0..2).for_each(|_| pool.execute(gate.task()).unwrap());
                gate.await_arrivals(2);
                gate.open();
            });
        }
    });
}

#[test]
fn shutdown_ends_a_workers_wait_for_room() {
    watchdog(|| {
        let pool = single(0, OnFull::Block);
        let inner = pool.client();
        let wait = move || {
            inner
                .task()
                .max_wait(HOUR)
                .execute(|| ())
                .unwrap_err()
                .reason()
        };
        let parent = pool.submit(move || [wait(), wait()]).unwrap();
        assert!(!parent.wait_timeout(BRIEF));
        pool.shutdown();
        assert_eq!(parent.join().unwrap(), [Reason::Full; 2]);
    });
}

#[test]
fn shutdown_now_returns_plain_tasks_in_starting_order() {
    watchdog(|| {
        let ((pool, gate), log) = (busy(8, OnFull::Block), Log::new());
        for (index, priority) in [0, -1, 2, 0, 2].into_iter().enumerate() {
            pool.task()
                .priority(priority)
                .execute(log.task(index))
                .unwrap();
        }
        let tracked = pool.submit(log.task(9)).unwrap();
        pool.shutdown();
        pool.shutdown_now().into_iter().for_each(Request::execute);
        assert_eq!(log.entries(), [2, 4, 0, 3, 1]);
        assert_eq!(tracked.status(), Status::Cancelled);
        pool.shutdown();
        assert!(pool.shutdown_now().is_empty());
        gate.open();
        assert_eq!(pool.join(), Ok(()));
    });
}

#[test]
fn shutdown_now_tells_running_tasks_and_refuses_their_subtasks() {
    watchdog(|| {
        let (pool, gate, refusals) = (Pool::fixed(2).unwrap(), Gate::new(), Log::new());
        let task = || {
            let (inner, hold, log) = (pool.client(), gate.task(), refusals.clone());
            move || {
                hold();
                log.push((
                    cancel_requested(),
                    inner.execute(|| ()).unwrap_err().reason(),
                ));
            }
        };
        pool.execute(task()).unwrap();
        let handle = pool.submit(task()).unwrap();
        gate.await_arrivals(2);
        assert!(pool.shutdown_now().is_empty() && !cancel_requested());
        gate.open();
        pool.join().unwrap();
        assert_eq!(handle.status(), Status::Completed);
        assert_eq!(refusals.entries(), [(true, Reason::ShutDown); 2]);
    });
}

#[test]
fn shutdown_now_ends_a_join_that_is_in_progress() {
    watchdog(|| {
        let pool = Pool::fixed(1).unwrap();
        pool.submit(await_cancel_request).unwrap();
        let client = pool.client();
        let owner = blocked(move || drop(pool));
        assert!(client.shutdown_now().is_empty());
        owner.join().unwrap();
    });
}

#[test]
fn every_joiner_waits_for_the_destructors_of_a_long_retired_thread() {
    watchdog(|| {
        let builder = Pool::builder().threads(0, 1).keep_alive(Duration::ZERO);
        let (pool, slow_exit) = (builder.build().unwrap(), Gate::new());
        let destructor = on_drop(slow_exit.task());
        on_worker(&pool, |_| at_thread_exit(destructor));
        slow_exit.await_arrivals(1);
        assert_eq!(on_worker(&pool, |_| thread_name()), "wakeproof-1");
        pool.wait_idle().unwrap();

        let joiners = [Duration::MAX, Duration::MAX, Duration::ZERO].map(|timeout| {
            let client = pool.client();
            blocked(move || client.join_timeout(timeout))
        });
        slow_exit.open();
        assert_eq!(joiners.map(|joiner| joiner.join().unwrap()), [Ok(()); 3]);
    });
}

#[test]
fn a_workers_thread_local_destructor_may_use_and_own_the_pool() {
    watchdog(|| {
        let (pool, (tx, rx)) = (Pool::fixed(1).unwrap(), bounded(1));
        let client = pool.client();
        let destructor = on_drop(move || {
            let refused = pool.execute(|| ()).unwrap_err().reason();
            tx.send((pool.join(), refused, cancel_requested())).unwrap();
        });
        on_worker(&client, |_| at_thread_exit(destructor));
        client.join().unwrap();
        assert_eq!(
            rx.try_recv(),
            Ok((Err(WaitError::FromWorker), Reason::ShutDown, false))
        );
    });
}

#[test]
fn join_timeout_shuts_down_and_leaves_tasks_running() {
    watchdog(|| {
        let (pool, gate) = busy(1, OnFull::Block);
        let (queued, start) = (pool.submit(cancel_requested).unwrap(), Instant::now());
        assert_eq!(pool.join_timeout(BRIEF), Err(WaitError::Timeout));
        assert!(start.elapsed() >= BRIEF && pool.is_shutdown());
        gate.open();
        assert_eq!(pool.join_timeout(HOUR), Ok(()));
        assert!(!queued.join().unwrap());
        assert_eq!(pool.stats().threads, 0);
    });
}

#[test]
fn a_worker_may_join_another_pool() {
    watchdog(|| {
        let (outer, inner) = (Pool::fixed(1).unwrap(), Pool::fixed(1).unwrap());
        assert_eq!(
            on_worker(&outer, move |_| [inner.wait_idle(), inner.join()]),
            [Ok(()); 2]
        );
    });
}

#[test]
fn a_timer_that_holds_a_client_does_not_leak_the_pool() {
    watchdog(|| {
        let token = Arc::new(());
        let held = token.clone();
        let pool = Pool::builder()
            .on_panic(move |_| _ = &held)
            .build()
            .unwrap();
        let client = pool.client();
        let _handle = pool.schedule_every(HOUR, move || _ = &client).unwrap();
        drop(pool);
        assert_eq!(Arc::strong_count(&token), 1);
    });
}
