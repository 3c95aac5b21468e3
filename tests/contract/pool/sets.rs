//! `invoke_all`, `invoke_any` and `map`.

use crate::support::*;
use std::cell::Cell;
use std::panic::catch_unwind;
use wakeproof::{JoinError, OnFull, Pool};

type Member = Box<dyn FnOnce() -> Option<u8> + Send>;

/// `invoke_all` gives one outcome per task in input order, even through a pool that rejects.
#[test]
fn invoke_all_keeps_input_order() {
    watchdog(|| {
        let pool = Pool::builder()
            .threads(2, 2)
            .capacity(0)
            .on_full(OnFull::Reject)
            .build()
            .unwrap();
        let tasks = [1, 2, 0, 4, 6].map(|divisor| move || 12 / divisor);
        let outcomes = pool.invoke_all(tasks).into_iter().map(Result::ok);
        assert_eq!(
            outcomes.collect::<Vec<_>>(),
            [Some(12), Some(6), None, Some(3), Some(2)]
        );
        assert!(pool.invoke_all(Vec::<fn()>::new()).is_empty());
    });
}

/// `map` yields in order from an endless input and never reads further ahead than its window.
#[test]
fn map_is_ordered_lazy_and_bounded() {
    watchdog(|| {
        let pool = Pool::fixed(3).unwrap();
        let taken = Cell::new(0);
        let input = (0..).inspect(|_| taken.set(taken.get() + 1));
        let mut squares = pool.map(input, 4, |n: usize| n * n);
        assert_eq!(taken.get(), 0);
        for n in 0..200 {
            assert_eq!(squares.next().unwrap().unwrap(), n * n);
            assert_eq!(taken.get(), n + 4);
        }
    });
}

#[test]
fn sets_lose_nothing_under_any_policy_inside_a_task_or_out() {
    fn use_each(pool: wakeproof::Client) {
        let expected: Vec<_> = (0..20).collect();
        let all: Result<Vec<_>, _> = pool
            .invoke_all((0..20).map(|n| move || n))
            .into_iter()
            .collect();
        assert_eq!(all.unwrap(), expected);
        let mapped: Result<Vec<_>, _> = pool.map(0..20, 5, |n| n).collect();
        assert_eq!(mapped.unwrap(), expected);
        assert_eq!(
            pool.invoke_any((0..20).map(|n| move || (n == 19).then_some(n)))
                .unwrap(),
            Some(19)
        );
    }
    watchdog(|| {
        for capacity in [0, 2] {
            for policy in policies() {
                let pool = single(capacity, policy);
                on_worker(&pool, use_each);
                use_each(pool.client());
            }
        }
    });
}

#[test]
fn refused_members_are_cancelled() {
    watchdog(|| {
        let pool = Pool::fixed(1).unwrap();
        pool.shutdown();
        assert_cancelled(pool.invoke_all([|| ()]).remove(0));
        assert_cancelled(pool.map([1], 1, |n| n).next().unwrap());
        assert_cancelled(pool.invoke_any(std::iter::repeat(|| Some(1))));
    });
}

#[test]
fn shutdown_now_ends_every_waiting_set() {
    watchdog(|| {
        let (pool, gate) = busy(2, OnFull::Block);
        let [first, second] = [pool.client(), pool.client()];
        let any = blocked(move || first.invoke_any([|| Some(1)]));
        let all = blocked(move || second.invoke_all([|| 1; 3]));
        assert!(pool.shutdown_now().is_empty());
        assert_cancelled(any.join().unwrap());
        let all = all.join().unwrap();
        assert!(matches!(
            all[..],
            [Err(JoinError::Cancelled), Err(_), Err(_)]
        ));
        gate.open();
    });
}

#[test]
fn invoke_any_passes_over_none_and_panics() {
    watchdog(|| {
        let pool = Pool::fixed(2).unwrap();
        let failures = || -> [Member; 2] { [Box::new(|| None), Box::new(|| panic!("member"))] };
        assert_eq!(pool.invoke_any(Vec::<Member>::new()).unwrap(), None);
        let failed = pool.invoke_any(failures()).unwrap_err();
        assert_eq!(failed.to_string(), "the task panicked: member");
        let winner: Member = Box::new(|| Some(7));
        assert_eq!(
            pool.invoke_any(failures().into_iter().chain([winner]))
                .unwrap(),
            Some(7)
        );
    });
}

#[test]
fn invoke_any_stops_an_endless_input() {
    watchdog(|| {
        let tasks = (0..).map(|n| move || (n == 50).then_some(n));
        assert_eq!(
            single(2, OnFull::Block).invoke_any(tasks).unwrap(),
            Some(50)
        );
    });
}

#[test]
fn invoke_any_cancels_the_rest_without_waiting() {
    watchdog(|| {
        let (pool, log) = (Pool::fixed(2).unwrap(), Log::new());
        let (stuck, submitted) = (Gate::new(), Gate::new());
        let (hold, asked, queued) = (stuck.task(), log.task("asked"), log.task("queued"));
        let (loser_started, all_submitted) = (stuck.clone(), submitted.task());
        let members: [Member; 3] = [
            Box::new(|| {
                hold();
                await_cancel_request();
                asked();
                Some(0)
            }),
            Box::new(move || {
                loser_started.await_arrivals(1);
                all_submitted();
                Some(1)
            }),
            Box::new(|| {
                queued();
                Some(2)
            }),
        ];
        let then_open = std::iter::from_fn(|| {
            submitted.open();
            None
        });
        assert_eq!(
            pool.invoke_any(members.into_iter().chain(then_open))
                .unwrap(),
            Some(1)
        );
        stuck.open();
        pool.join().unwrap();
        assert_eq!(log.entries(), ["asked"]);
    });
}

#[test]
fn map_goes_on_past_a_panic_and_ends_for_good() {
    watchdog(|| {
        let pool = Pool::fixed(2).unwrap();
        let mut quotients = pool
            .map([1, 0, 3], usize::MAX, |divisor| 6 / divisor)
            .map(Result::ok);
        assert_eq!(
            quotients.by_ref().collect::<Vec<_>>(),
            [Some(6), None, Some(2)]
        );
        assert_eq!(quotients.next(), None);
    });
}

#[test]
fn dropping_a_map_cancels_its_window_without_waiting() {
    watchdog(|| {
        let (pool, gate, ran) = (Pool::fixed(1).unwrap(), Gate::new(), Log::new());
        let (stuck, log) = (gate.clone(), ran.clone());
        let mut results = pool.map(0.., 5, move |n| {
            if n == 1 {
                stuck.pass();
            }
            log.push((n, wakeproof::cancel_requested()));
        });
        results.next().unwrap().unwrap();
        gate.await_arrivals(1);
        drop(results);
        assert_eq!((pool.stats().queued, pool.stats().cancelled), (0, 3));
        gate.open();
        pool.join().unwrap();
        assert_eq!(ran.entries(), [(0, false), (1, true)]);
    });
}

#[test]
fn map_with_no_window_panics_at_once() {
    let pool = Pool::cached().unwrap();
    assert!(catch_unwind(|| drop(pool.map([1], 0, |n| n))).is_err());
}

/// An unrelated task is queued behind the winner, and keeps the pool full after it.
#[test]
fn invoke_any_stops_waiting_for_room_once_it_has_an_answer() {
    watchdog(|| {
        let ((pool, first), unrelated) = (busy(2, OnFull::Block), Gate::new());
        let (client, task) = (pool.client(), unrelated.task());
        let racer = blocked(move || {
            let winner: Member = Box::new(|| Some(7));
            let loser = std::iter::once_with(|| -> Member {
                client.execute(task).unwrap();
                client.set_capacity(0);
                Box::new(|| None)
            });
            client.invoke_any(std::iter::once(winner).chain(loser))
        });
        eventually("the room is gone", || pool.stats().capacity == Some(0));
        first.open();
        assert_eq!(racer.join().unwrap().unwrap(), Some(7));
        unrelated.open();
    });
}
