//! `delay`, `repeat`, `drain` and `is_terminated`.

use crate::support::*;
use std::ops::ControlFlow::{Break, Continue};
use std::thread;
use std::time::{Duration, Instant};
use wakeproof::{Client, Job, OnFull, Pool, Reason, Repeat, WaitError};

#[test]
fn a_delayed_task_keeps_its_priority() {
    watchdog(|| {
        let ((pool, gate), log) = (busy(0, OnFull::Reject), Log::new());
        let soon = |priority| {
            pool.task()
                .priority(priority)
                .delay(Duration::from_millis(1))
        };
        soon(-1).execute(log.task(-1)).unwrap();
        soon(0).send(Job::new(log.task(0))).unwrap();
        soon(1).submit(log.task(1)).unwrap();
        let repeated = log.clone();
        let once = move || {
            repeated.push(2);
            Break(())
        };
        soon(2).repeat(Repeat::Rate(HOUR), once).unwrap();
        pool.task().delay(HOUR).send(Job::new(log.task(9))).unwrap();
        eventually("four are queued", || pool.stats().queued == 4);
        assert_eq!(pool.stats().timers, 1);
        gate.open();
        pool.wait_idle().unwrap();
        pool.join().unwrap();
        assert_eq!((log.entries(), pool.stats().timers), (vec![2, 1, 0, -1], 0));
        assert_eq!(
            soon(0).execute(|| ()).unwrap_err().reason(),
            Reason::ShutDown
        );
    });
}

#[test]
fn a_fixed_delay_counts_from_the_end_of_each_run() {
    watchdog(|| {
        let (pool, mut starts) = (Pool::fixed(1).unwrap(), Vec::new());
        let slow = move || {
            starts.push(Instant::now());
            thread::sleep(BRIEF / 2);
            match starts[..] {
                [first, _, last] => Break(last - first),
                _ => Continue(()),
            }
        };
        let repeated = pool.task().repeat(Repeat::Delay(BRIEF), slow).unwrap();
        assert!(repeated.join().unwrap() >= 3 * BRIEF);
        assert_eq!(pool.stats().timers, 0);
    });
}

#[test]
fn the_first_run_is_due_at_once_unless_delayed() {
    watchdog(|| {
        let (pool, start) = (Pool::fixed(1).unwrap(), Instant::now());
        let once = move || Break(start.elapsed());
        pool.task()
            .repeat(Repeat::Rate(HOUR), once)
            .unwrap()
            .join()
            .unwrap();
        let delayed = pool.task().delay(BRIEF).repeat(Repeat::Delay(HOUR), once);
        assert!(delayed.unwrap().join().unwrap() >= BRIEF);
    });
}

#[test]
fn drain_waits_for_a_chain_of_timers_and_not_for_a_periodic_task() {
    fn retry(pool: Client, log: Log<u32>, left: u32) {
        log.push(left);
        let (inner, outer) = (pool.clone(), pool.clone());
        let next = move || outer.execute(move || retry(inner, log, left - 1)).unwrap();
        if left > 0 {
            pool.schedule(Duration::from_millis(1), next).unwrap();
        }
    }
    watchdog(|| {
        let (pool, log) = (Pool::fixed(2).unwrap(), Log::new());
        pool.schedule_every(BRIEF, || ()).unwrap();
        retry(pool.client(), log.clone(), 20);
        pool.drain().unwrap();
        assert_eq!(log.count(), 21);
        assert_eq!(
            on_worker(&pool, |pool| pool.drain()),
            Err(WaitError::FromWorker)
        );
    });
}

#[test]
fn a_pool_terminates_after_its_last_task_with_nobody_joining() {
    watchdog(|| {
        let (pool, gate) = busy(0, OnFull::Block);
        pool.shutdown();
        assert!(!pool.is_terminated());
        gate.open();
        eventually("it terminates", || pool.is_terminated());
    });
}
