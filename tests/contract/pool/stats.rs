//! The statistics, which are exact whenever no task is starting or ending.

use crate::support::*;
use std::thread;
use wakeproof::{OnFull, Pool};

/// Completed, panicked, cancelled, rejected and overflowed.
fn totals(pool: &Pool) -> [u64; 5] {
    let stats = pool.stats();
    [
        stats.completed,
        stats.panicked,
        stats.cancelled,
        stats.rejected,
        stats.overflowed,
    ]
}

#[test]
fn each_policy_counts_its_overflow() {
    watchdog(|| {
        let expected = [
            [2, 0, 0, 2, 0],
            [3, 1, 0, 0, 2],
            [2, 0, 0, 0, 2],
            [1, 1, 0, 0, 2],
            [2, 0, 0, 0, 2],
        ];
        for (policy, expected) in policies().into_iter().skip(1).zip(expected) {
            let name = format!("{policy:?}");
            let (pool, gate) = busy(1, policy);
            drop(pool.submit(|| ()));
            drop(pool.execute(|| ()));
            drop(pool.submit(|| -> u8 { panic!("counted") }));
            gate.open();
            pool.join().unwrap();
            assert_eq!(totals(&pool), expected, "{name}");
        }
    });
}

#[test]
fn cancels_shutdowns_and_refusals_are_counted_once() {
    watchdog(|| {
        let (pool, gate) = busy(2, OnFull::Block);
        let first = pool.submit(|| ()).unwrap();
        assert!(first.cancel() && !first.cancel());
        pool.submit(|| ()).unwrap();
        pool.execute(|| ()).unwrap();
        pool.try_execute(|| ()).unwrap_err();
        pool.schedule(HOUR, || ()).unwrap();
        pool.schedule_every(HOUR, || ()).unwrap();
        let stats = pool.stats();
        assert_eq!((stats.threads, stats.active, stats.queued), (1, 1, 2));
        assert_eq!(totals(&pool), [0, 0, 1, 1, 0]);

        assert_eq!(pool.shutdown_now().len(), 1);
        pool.execute(|| ()).unwrap_err();
        pool.schedule(HOUR, || ()).unwrap_err();
        gate.open();
        pool.join().unwrap();
        let stats = pool.stats();
        assert_eq!(
            (stats.threads, stats.largest, stats.active, stats.queued),
            (0, 1, 0, 0)
        );
        assert_eq!(totals(&pool), [1, 0, 5, 3, 0]);
    });
}

#[test]
fn children_run_by_their_parent_are_counted() {
    watchdog(|| {
        let pool = single(1, OnFull::Block);
        on_worker(&pool, |pool| {
            let queued = pool.submit(|| -> u8 { panic!("in join") }).unwrap();
            pool.execute(|| ()).unwrap();
            queued.join().unwrap_err();
            pool.submit(|| ()).unwrap().join().unwrap();
        });
        pool.wait_idle().unwrap();
        assert_eq!(totals(&pool), [3, 1, 0, 0, 0]);
    });
}

#[test]
fn totals_are_exact_after_a_crowd() {
    watchdog(|| {
        let pool = Pool::builder().threads(0, 4).capacity(16).build().unwrap();
        let submit =
            || (0..1_000).for_each(|n| pool.execute(move || assert!(n % 100 != 0)).unwrap());
        thread::scope(|scope| drop([(); 4].map(|()| scope.spawn(submit))));
        pool.wait_idle().unwrap();
        assert_eq!(totals(&pool), [3_960, 40, 0, 0, 0]);
    });
}

#[test]
fn a_panic_never_lowers_the_completed_count() {
    watchdog(|| {
        let pool = Pool::builder().threads(1, 1).unbounded().build().unwrap();
        pool.submit(|| ()).unwrap().join().unwrap();
        pool.wait_idle().unwrap();
        for _ in 0..2_000 {
            pool.execute(|| std::panic::resume_unwind(Box::new(())))
                .unwrap();
        }
        while let [completed, ..2_000, ..] = totals(&pool) {
            assert_eq!(completed, 1);
        }
    });
}
