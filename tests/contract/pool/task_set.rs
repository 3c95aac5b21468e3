//! `TaskSet` and `map_unordered`.

use crate::support::*;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use wakeproof::{OnFull, Pool, Reason, WaitError};

#[test]
fn outcomes_come_in_the_order_that_tasks_end() {
    watchdog(|| {
        let (pool, gates) = (Pool::fixed(3).unwrap(), [(); 3].map(|()| Gate::new()));
        let mut set = pool.task_set();
        for (n, gate) in gates.iter().cloned().enumerate() {
            set.submit(move || (gate.pass(), n).1).unwrap();
        }
        for (joined, n) in [2, 0, 1].into_iter().enumerate() {
            assert_eq!(
                set.join_next_timeout(BRIEF).unwrap_err(),
                WaitError::Timeout
            );
            assert_eq!(set.len(), 3 - joined);
            gates[n].open();
            assert_eq!(set.join_next().unwrap().unwrap(), n);
        }
        assert!(set.is_empty() && set.join_next_timeout(HOUR).unwrap().is_none());
        set.submit(|| panic!("again")).unwrap();
        assert_eq!(
            set.next().unwrap().unwrap_err().to_string(),
            "the task panicked: again"
        );
    });
}

#[test]
fn a_set_loses_nothing_under_any_policy_inside_a_task_or_out() {
    fn sum(pool: wakeproof::Client) -> u32 {
        let mut set = pool.task_set();
        (0..50).for_each(|n| set.submit(move || n).unwrap());
        assert!(pool.stats().queued <= 3);
        set.chain(pool.map_unordered(0..50, 7, |n| n))
            .map(Result::unwrap)
            .sum()
    }
    watchdog(|| {
        for policy in policies() {
            let pool = single(2, policy);
            assert_eq!([on_worker(&pool, sum), sum(pool.client())], [49 * 50; 2]);
        }
    });
}

#[test]
fn dropping_a_set_cancels_its_tasks_without_waiting() {
    watchdog(|| {
        let (pool, gate, token) = (Pool::fixed(1).unwrap(), Gate::new(), Arc::new(()));
        let (mut set, hold) = (pool.task_set(), gate.task());
        set.submit(|| _ = (hold(), await_cancel_request())).unwrap();
        set.submit(holding(token.clone())).unwrap();
        gate.await_arrivals(1);
        drop(set);
        assert_eq!((Arc::strong_count(&token), pool.stats().cancelled), (1, 1));
        gate.open();
        pool.join().unwrap();
        assert_eq!((pool.stats().completed, pool.stats().panicked), (1, 0));
    });
}

#[test]
fn shutdown_now_cancels_members_and_wakes_a_future() {
    watchdog(|| {
        let ((pool, gate), woken) = (busy(1, OnFull::Block), Gate::new());
        let (mut set, wake) = (pool.task_set(), woken.clone());
        let waker = waker(move || wake.open());
        let mut context = Context::from_waker(&waker);
        set.submit(|| ()).unwrap();
        assert!(pin!(set.join_next_async()).poll(&mut context).is_pending());
        assert!(pool.shutdown_now().is_empty());
        woken.pass();
        let polled = pin!(set.join_next_async()).poll(&mut context);
        assert!(matches!(polled, Poll::Ready(Some(Err(_)))));
        assert_eq!(set.submit(|| ()).unwrap_err().reason(), Reason::ShutDown);
        assert_eq!((set.len(), pool.stats().cancelled), (0, 1));
        gate.open();
    });
}

#[test]
fn a_slow_item_holds_up_no_other() {
    watchdog(|| {
        let (pool, gate) = (Pool::fixed(2).unwrap(), Gate::new());
        let slow = gate.clone();
        let work = move |n| ((n == 0).then(|| slow.pass()), n).1;
        let mut outcomes = pool.map_unordered(0..100, 2, work).map(Result::unwrap);
        assert!(outcomes.by_ref().take(99).eq(1..100));
        gate.open();
        assert!(outcomes.eq([0]));
    });
}

#[test]
fn a_map_that_has_ended_lets_go_of_its_function() {
    watchdog(|| {
        let (pool, token) = (Pool::fixed(2).unwrap(), Arc::new(1));
        for _ in 0..200 {
            let held = token.clone();
            assert_eq!(pool.map(0..4, 4, move |n| n + *held).count(), 4);
            assert_eq!(Arc::strong_count(&token), 1);
        }
    });
}
