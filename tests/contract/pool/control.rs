//! Resizing, and waiting for a pool to be idle.

use crate::support::*;
use wakeproof::{Growth, OnFull, Pool, Reason};

/// `wait_idle` covers tasks submitted by tasks, serves every waiter, and leaves the pool open.
#[test]
fn wait_idle_covers_subtasks() {
    watchdog(|| {
        let pool = Pool::builder().threads(2, 2).capacity(2).build().unwrap();
        let gate = occupy(&pool, 2);
        let leaves = Log::new();
        split(pool.client(), leaves.clone(), 1);
        let waiters = [pool.client(), pool.client()].map(|pool| blocked(move || pool.wait_idle()));
        gate.open();
        for waiter in waiters {
            waiter.join().unwrap().unwrap();
        }
        assert_eq!(leaves.count(), 2);

        split(pool.client(), leaves.clone(), 8);
        pool.wait_idle().unwrap();
        assert_eq!(leaves.count(), 2 + 256);
    });
}

#[test]
fn growing_starts_threads_for_the_backlog_and_frees_submitters() {
    watchdog(|| {
        let (pool, gate) = busy(2, OnFull::Block);
        (0..2).for_each(|_| pool.execute(gate.task()).unwrap());
        let submitters = [(); 2].map(|()| {
            let (client, task) = (pool.client(), gate.task());
            blocked(move || client.execute(task).is_ok())
        });
        pool.resize(1, 8).unwrap();
        assert_eq!(
            submitters.map(|submitter| submitter.join().unwrap()),
            [true; 2]
        );
        gate.await_arrivals(5);
        assert_eq!(pool.stats().threads, 5);
        gate.open();
    });
}

#[test]
fn queue_first_grows_for_a_raised_core_or_a_lowered_capacity() {
    watchdog(|| {
        let builder = Pool::builder().threads(1, 8).growth(Growth::QueueFirst);
        let (pool, gate) = (builder.build().unwrap(), Gate::new());
        (0..6).for_each(|_| pool.execute(gate.task()).unwrap());
        pool.resize(2, 8).unwrap();
        assert_eq!(pool.stats().threads, 2);
        pool.set_capacity(1);
        assert_eq!(pool.stats().threads, 5);
        gate.await_arrivals(5);
        gate.open();
    });
}

#[test]
fn idle_workers_follow_lowered_limits() {
    watchdog(|| {
        let pool = Pool::builder()
            .threads(4, 4)
            .keep_alive(BRIEF)
            .build()
            .unwrap();
        pool.resize(3, 3).unwrap();
        eventually("one is over the maximum", || pool.stats().threads == 3);
        pool.resize(1, 3).unwrap();
        eventually("two are over the core", || pool.stats().threads == 1);
    });
}

#[test]
fn a_task_may_shrink_its_own_pool() {
    watchdog(|| {
        let pool = Pool::fixed(3).unwrap();
        on_worker(&pool, |pool| pool.resize(0, 1).unwrap());
        eventually("two workers end", || pool.stats().threads == 1);
        assert_eq!(on_worker(&pool, |pool| pool.stats().max_threads), 1);
    });
}

#[test]
fn a_lowered_capacity_drops_nothing_and_a_raised_one_frees_submitters() {
    watchdog(|| {
        let ((pool, gate), log) = (busy(3, OnFull::Block), Log::new());
        (0..3).for_each(|n| pool.execute(log.task(n)).unwrap());
        pool.set_capacity(1);
        assert_eq!(pool.try_execute(|| ()).unwrap_err().reason(), Reason::Full);
        let (client, task) = (pool.client(), log.task(3));
        let submitter = blocked(move || client.execute(task).is_ok());
        pool.set_capacity(usize::MAX);
        assert!(submitter.join().unwrap());
        assert_eq!(pool.stats().capacity, None);
        gate.open();
        pool.join().unwrap();
        assert_eq!(log.entries(), [0, 1, 2, 3]);
    });
}

#[test]
fn resize_after_shutdown_does_nothing() {
    watchdog(|| {
        let pool = Pool::fixed(1).unwrap();
        pool.join().unwrap();
        let before = pool.stats();
        pool.resize(4, 4).unwrap();
        assert_eq!(pool.stats(), before);
    });
}

#[test]
fn wait_idle_waits_for_the_drop_of_an_unwanted_result() {
    watchdog(|| {
        let ((pool, gate), slow_drop) = (busy(1, OnFull::Block), Gate::new());
        let result = on_drop(slow_drop.task());
        drop(pool.submit(|| result).unwrap());
        gate.open();
        let waiter = blocked(move || pool.wait_idle());
        slow_drop.open();
        assert_eq!(waiter.join().unwrap(), Ok(()));
    });
}
