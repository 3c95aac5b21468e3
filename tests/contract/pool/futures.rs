//! The `_async` submissions, and `cancel_on_drop`.

use crate::support::*;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use wakeproof::{Job, OnFull, Pool, Reason};

fn poll_once<F: Future + Send>(future: Pin<&mut F>, woken: &Gate) -> Poll<F::Output> {
    let woken = woken.clone();
    future.poll(&mut Context::from_waker(&waker(move || woken.open())))
}

#[test]
fn a_future_waits_for_room_whatever_the_policy() {
    watchdog(|| {
        for policy in policies() {
            let ((pool, gate), woken) = (busy(0, policy), Gate::new());
            let mut future = pin!(pool.submit_async(thread_name));
            assert_eq!(pool.stats().blocked, 0);
            assert!(poll_once(future.as_mut(), &woken).is_pending());
            assert_eq!(pool.stats().blocked, 1);
            gate.open();
            woken.pass();
            let Poll::Ready(Ok(handle)) = poll_once(future, &woken) else {
                panic!("it was woken with no room")
            };
            assert_eq!(handle.join().unwrap(), "wakeproof-0");
            let stats = pool.stats();
            assert_eq!((stats.blocked, stats.rejected, stats.overflowed), (0, 0, 0));
        }
    });
}

#[test]
fn a_shutdown_hands_the_request_back() {
    watchdog(|| {
        let ((pool, gate), woken) = (busy(0, OnFull::Block), Gate::new());
        let mut future = pin!(pool.send_async(Job::new(|| ())));
        assert!(poll_once(future.as_mut(), &woken).is_pending());
        pool.shutdown();
        woken.pass();
        let refusal = poll_once(future, &woken).map_err(|refused| refused.reason());
        assert_eq!(refusal, Poll::Ready(Err(Reason::ShutDown)));
        gate.open();
    });
}

#[test]
fn a_dropped_future_drops_its_task_and_passes_its_wakeup_on() {
    watchdog(|| {
        let ((pool, gate), token) = (busy(0, OnFull::Block), Arc::new(()));
        let (first_woken, second_woken) = (Gate::new(), Gate::new());
        let mut first = Box::pin(pool.execute_async(holding(token.clone())));
        let mut second = pin!(pool.execute_async(|| ()));
        assert!(poll_once(first.as_mut(), &first_woken).is_pending());
        assert!(poll_once(second.as_mut(), &second_woken).is_pending());
        gate.open();
        first_woken.pass();
        drop(first);
        second_woken.pass();
        assert_eq!((Arc::strong_count(&token), pool.stats().completed), (1, 1));
        assert!(matches!(
            poll_once(second, &second_woken),
            Poll::Ready(Ok(()))
        ));
    });
}

#[test]
fn a_future_on_a_worker_is_a_subtask() {
    watchdog(|| {
        on_worker(&single(0, OnFull::Reject), |pool| {
            let polled = poll_once(pin!(pool.execute_async(|| ())), &Gate::new());
            assert!(matches!(polled, Poll::Ready(Ok(()))));
        });
    });
}

#[test]
fn cancel_on_drop_drops_a_queued_task_and_tells_a_running_one() {
    watchdog(|| {
        let (pool, started) = (Pool::fixed(1).unwrap(), Gate::new());
        let start = started.clone();
        let running = pool.submit(move || _ = (start.open(), await_cancel_request()));
        let mut running = running.unwrap().cancel_on_drop();
        started.pass();
        drop(pool.submit(|| unreachable!()).unwrap().cancel_on_drop());
        assert!(poll(&mut running, Waker::noop()).is_pending());
        drop(running);
        assert_eq!(
            pool.submit(|| 7).unwrap().cancel_on_drop().join().unwrap(),
            7
        );
        pool.join().unwrap();
        let stats = pool.stats();
        assert_eq!(
            (stats.completed, stats.cancelled, stats.panicked),
            (2, 1, 0)
        );
    });
}
