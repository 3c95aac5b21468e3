//! Panics in tasks, hooks, wakers and drops, none of which may cost a worker or reach a caller.

use crate::support::*;
use std::panic::{catch_unwind, panic_any};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;
use wakeproof::{Client, JoinError, OnFull, Pool, Status};

/// The pool's first and only worker still runs tasks.
#[track_caller]
fn assert_unharmed(pool: &Pool) {
    pool.wait_idle().unwrap();
    assert_eq!(on_worker(pool, |_| thread_name()), "wakeproof-0");
}

/// Every task panic reaches `on_panic`, and the worker survives even if that hook panics too.
#[test]
fn panics_reach_the_hook_and_the_handle() {
    watchdog(|| {
        let log = Log::new();
        let seen = log.clone();
        let builder = Pool::builder().threads(1, 1).on_panic(move |panic| {
            seen.push(panic.message().unwrap().to_owned());
            panic!("in the hook");
        });
        let pool = builder.build().unwrap();
        let worker = || {
            pool.submit(|| thread::current().id())
                .unwrap()
                .join()
                .unwrap()
        };
        let before = worker();
        pool.execute(|| panic!("first")).unwrap();
        let handle = pool.submit(|| panic!("{}", "second".to_owned())).unwrap();
        assert_eq!(panic_message::<()>(handle), "second");
        assert_eq!(worker(), before);
        assert_eq!(log.entries(), ["first", "second"]);
    });
}

#[test]
fn a_payload_that_is_not_a_string_is_kept() {
    watchdog(|| {
        let handle = Pool::fixed(1).unwrap().submit(|| panic_any(7_u8)).unwrap();
        assert_eq!(handle.status(), Status::Panicked);
        let Err::<(), _>(JoinError::Panicked(panic)) = handle.join() else {
            panic!("it should have panicked");
        };
        assert_eq!(panic.message(), None);
        assert_eq!(panic.into_payload().downcast_ref(), Some(&7_u8));
    });
}

#[test]
fn the_hook_runs_on_the_panicking_thread_and_may_use_the_pool() {
    watchdog(|| {
        let (seen, own) = (Log::new(), Arc::new(OnceLock::<Client>::new()));
        let (log, client) = (seen.clone(), Arc::downgrade(&own));
        let builder = Pool::builder()
            .threads(1, 1)
            .capacity(0)
            .on_panic(move |_| {
                let stats = client.upgrade().unwrap().get().unwrap().stats();
                log.push((thread_name(), stats.active));
            });
        let pool = builder.on_full(OnFull::CallerRuns).build().unwrap();
        own.set(pool.client()).unwrap();
        pool.execute(|| panic!("on the worker")).unwrap();
        pool.wait_idle().unwrap();
        let gate = occupy(&pool, 1);
        assert_eq!(
            panic_message::<()>(pool.submit(|| panic!("here")).unwrap()),
            "here"
        );
        assert_eq!(
            seen.entries(),
            [("wakeproof-0".to_owned(), 1), (thread_name(), 1)]
        );
        gate.open();
    });
}

#[test]
fn a_child_that_panics_inside_join_spares_its_parent() {
    watchdog(|| {
        let message = on_worker(&Pool::fixed(1).unwrap(), |pool| {
            panic_message::<()>(pool.submit(|| panic!("child")).unwrap())
        });
        assert_eq!(message, "child");
    });
}

#[test]
fn tasks_that_the_pool_drops_may_panic() {
    watchdog(|| {
        for policy in [
            OnFull::Discard,
            OnFull::DiscardOldest,
            OnFull::Custom(Box::new(drop)),
        ] {
            let (pool, gate) = busy(1, policy);
            assert!(pool.submit(holding(bomb())).unwrap().cancel());
            assert!(pool.schedule(HOUR, holding(bomb())).unwrap().cancel());
            pool.submit(holding(bomb())).unwrap();
            pool.execute(holding(bomb())).unwrap();
            pool.submit(holding(bomb())).unwrap();
            gate.open();
            assert_unharmed(&pool);
        }
    });
}

#[test]
fn a_shutdown_resolves_every_handle_although_each_drop_panics() {
    watchdog(|| {
        let (pool, gate) = busy(2, OnFull::Block);
        let held = bomb();
        let handles = [
            pool.submit(holding(bomb())).unwrap(),
            pool.submit(holding(bomb())).unwrap(),
            pool.schedule(HOUR, holding(bomb())).unwrap(),
            pool.schedule_every(HOUR, move || _ = &held).unwrap(),
        ];
        assert!(pool.shutdown_now().is_empty());
        assert_eq!(
            handles.map(|handle| handle.status()),
            [Status::Cancelled; 4]
        );
        assert_cancelled(pool.invoke_all([holding(bomb())]).remove(0));
        gate.open();
    });
}

#[test]
fn results_and_payloads_that_the_pool_drops_may_panic() {
    /// Dropping it panics with another of its kind.
    struct Hydra;
    impl Drop for Hydra {
        fn drop(&mut self) {
            panic_any(Hydra);
        }
    }
    watchdog(|| {
        let (pool, gate) = busy(8, OnFull::Block);
        drop(pool.submit(bomb).unwrap());
        drop(pool.submit(|| -> u8 { panic_any(bomb()) }).unwrap());
        pool.execute(|| panic_any(bomb())).unwrap();
        pool.execute(|| panic_any(Hydra)).unwrap();
        gate.open();
        pool.wait_idle().unwrap();
        assert_eq!((pool.stats().completed, pool.stats().panicked), (2, 3));
        assert_unharmed(&pool);
    });
}

#[test]
fn payloads_that_invoke_any_drops_may_panic() {
    fn race(pool: Client) -> Option<u8> {
        let members: [fn() -> Option<u8>; 3] =
            [|| panic_any(bomb()), || panic_any(bomb()), || Some(1)];
        pool.invoke_any(members).unwrap()
    }
    watchdog(|| {
        let pool = Pool::fixed(1).unwrap();
        assert_eq!(on_worker(&pool, race), Some(1));
        assert_eq!(race(pool.client()), Some(1));
        pool.wait_idle().unwrap();
        assert_eq!(pool.stats().panicked, 4);
    });
}

#[test]
fn results_that_a_dropped_map_leaves_may_panic() {
    watchdog(|| {
        let pool = Pool::fixed(1).unwrap();
        let mut results = pool.map(0..4, 4, |n| (n > 0).then(bomb));
        assert!(results.next().unwrap().unwrap().is_none());
        pool.wait_idle().unwrap();
        drop(results);
        assert_unharmed(&pool);
    });
}

#[test]
fn a_result_in_a_dropped_handle_panics_like_any_value() {
    watchdog(|| {
        let handle = Pool::fixed(1).unwrap().submit(bomb).unwrap();
        assert!(catch_unwind(|| drop(handle)).is_err());
    });
}

#[test]
fn a_panicking_waker_is_contained() {
    watchdog(|| {
        let (pool, gate) = busy(2, OnFull::Block);
        let mut handles = [(); 2].map(|()| pool.submit(|| 7).unwrap());
        for handle in &mut handles {
            assert!(poll(handle, &waker(|| panic!("in a waker"))).is_pending());
        }
        assert!(handles[0].cancel());
        gate.open();
        assert_eq!(handles.map(|handle| handle.join().ok()), [None, Some(7)]);
        assert_unharmed(&pool);
    });
}

#[test]
fn a_panicking_custom_policy_cancels_its_task() {
    watchdog(|| {
        let (pool, gate) = busy(0, OnFull::Custom(Box::new(|_| panic!("in the policy"))));
        assert_cancelled(pool.submit(holding(bomb())).unwrap().join());
        gate.open();
        assert_unharmed(&pool);
    });
}

#[test]
fn a_thread_that_is_unwinding_can_use_the_pool() {
    watchdog(|| {
        let (pool, log) = (Pool::fixed(1).unwrap(), Log::new());
        let (client, task) = (pool.client(), log.task("ran"));
        let unwinding = thread::spawn(|| {
            let _last_words = on_drop(move || {
                client
                    .schedule(Duration::ZERO, task)
                    .unwrap()
                    .join()
                    .unwrap();
            });
            panic!("owner");
        });
        assert!(unwinding.join().is_err());
        assert_eq!(log.entries(), ["ran"]);
        assert_unharmed(&pool);
    });
}
