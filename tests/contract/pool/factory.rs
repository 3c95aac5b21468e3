//! Thread factories, and every way for one to fail.

use crate::support::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{io, thread};
use wakeproof::{BuildError, Builder, OnFull, Pool, Reason};

#[derive(Clone, Copy, Debug)]
enum Fault {
    Error,
    Panic,
    DropsBody,
    SetUpPanics,
    ErrorAfterStarting,
}

/// Runs `test` for each fault, with a builder whose factory fails once `budget` threads have
/// started, and with that budget, which may be topped up.
fn with_each_fault(budget: usize, test: fn(Builder, Arc<AtomicUsize>)) {
    use Fault::*;
    for fault in [Error, Panic, DropsBody, SetUpPanics, ErrorAfterStarting] {
        println!("with {fault:?}");
        let budget = Arc::new(AtomicUsize::new(budget));
        let left = budget.clone();
        let builder = Pool::builder().spawn_with(move |name, body| {
            let thread = thread::Builder::new().name(name);
            if left
                .fetch_update(SeqCst, SeqCst, |n| n.checked_sub(1))
                .is_ok()
            {
                return thread.spawn(body);
            }
            match fault {
                Error => Err(io::Error::other("no threads")),
                Panic => panic!("in the factory"),
                DropsBody => thread.spawn(|| ()),
                SetUpPanics => thread.spawn(move || {
                    let _body = body;
                    panic!("in set-up");
                }),
                ErrorAfterStarting => thread.spawn(body).and(Err(io::Error::other("too late"))),
            }
        });
        watchdog(move || test(builder, budget));
    }
}

/// The thread factory gets each name and can wrap the worker; its failure fails the build.
#[test]
fn thread_factory_wraps_every_worker() {
    watchdog(|| {
        let log = Log::new();
        let events = log.clone();
        let builder = Pool::builder()
            .threads(1, 1)
            .name("db")
            .spawn_with(move |name, body| {
                let events = events.clone();
                thread::Builder::new().spawn(move || {
                    events.push(name);
                    body();
                    events.push("stop".to_owned());
                })
            });
        let pool = builder.build().unwrap();
        pool.execute(log.task("task".to_owned())).unwrap();
        pool.join().unwrap();
        assert_eq!(log.entries(), ["db-0", "task", "stop"]);

        let failing = Pool::builder().spawn_with(|_, _| Err(io::Error::other("no threads")));
        assert!(matches!(failing.build(), Err(BuildError::Spawn(_))));
    });
}

#[test]
fn a_failed_build_stops_the_threads_that_started() {
    with_each_fault(2, |builder, budget| {
        assert!(matches!(
            builder.threads(4, 4).build(),
            Err(BuildError::Spawn(_))
        ));
        // Each thread keeps the pool alive, and the pool keeps the factory.
        eventually("the factory is dropped", || Arc::strong_count(&budget) == 1);
    });
}

#[test]
fn with_no_worker_the_task_comes_back_and_the_pool_recovers() {
    with_each_fault(0, |builder, budget| {
        let pool = builder
            .threads(0, 2)
            .on_full(OnFull::Discard)
            .build()
            .unwrap();
        let refused = pool.submit(|| 7).unwrap_err();
        assert_eq!(refused.reason(), Reason::NoThread);
        assert_cancelled(pool.invoke_all([|| ()]).remove(0));
        assert_cancelled(pool.invoke_any([|| Some(1)]));
        let stats = pool.stats();
        assert_eq!((stats.largest, stats.queued, stats.rejected), (0, 0, 3));

        budget.store(1, SeqCst);
        assert_eq!(
            pool.submit(refused.into_inner()).unwrap().join().unwrap(),
            7
        );
    });
}

#[test]
fn with_a_worker_the_task_is_queued_while_there_is_room() {
    with_each_fault(1, |builder, _| {
        let pool = builder.threads(1, 4).capacity(1).build().unwrap();
        let gate = occupy(&pool, 1);
        let queued = pool.submit(|| 7).unwrap();
        assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::NoThread);
        gate.open();
        assert_eq!(queued.join().unwrap(), 7);
    });
}

#[test]
fn a_resize_that_cannot_spawn_keeps_its_limits_and_tasks() {
    with_each_fault(1, |builder, _| {
        let pool = builder.threads(1, 1).build().unwrap();
        let gate = occupy(&pool, 1);
        let queued = pool.submit(|| 7).unwrap();
        assert!(matches!(pool.resize(2, 3), Err(BuildError::Spawn(_))));
        let stats = pool.stats();
        assert_eq!(
            (stats.core_threads, stats.max_threads, stats.threads),
            (2, 3, 1)
        );
        gate.open();
        assert_eq!(queued.join().unwrap(), 7);
    });
}

#[test]
fn timers_survive_a_lack_of_threads() {
    with_each_fault(0, |builder, budget| {
        let pool = builder.threads(0, 1).build().unwrap();
        let refused = pool.schedule(Duration::ZERO, || 7).unwrap_err();
        assert_eq!(refused.reason(), Reason::NoThread);

        // Enough for the timer thread, and not for a worker.
        budget.store(1, SeqCst);
        assert_cancelled(pool.schedule(Duration::ZERO, || ()).unwrap().join());
        assert_cancelled(pool.schedule_every(Duration::ZERO, || ()).unwrap().join());

        budget.store(1, SeqCst);
        let timer = pool.schedule(Duration::ZERO, refused.into_inner());
        assert_eq!(timer.unwrap().join().unwrap(), 7);
    });
}

#[test]
fn the_factory_starts_the_timer_thread_and_tear_down_may_panic() {
    watchdog(|| {
        let ended = Log::new();
        let log = ended.clone();
        let builder = Pool::builder().name("io").spawn_with(move |name, body| {
            let log = log.clone();
            thread::Builder::new().spawn(move || {
                body();
                log.push(name);
                panic!("in tear-down");
            })
        });
        let pool = builder.threads(2, 2).build().unwrap();
        pool.schedule(HOUR, || ()).unwrap();
        pool.join().unwrap();
        let mut names = ended.entries();
        names.sort_unstable();
        assert_eq!(names, ["io-0", "io-1", "io-timer"]);
    });
}

#[test]
fn a_slow_factory_holds_up_neither_shutdown_nor_stats() {
    watchdog(|| {
        let slow = Gate::new();
        let gate = slow.clone();
        let builder = Pool::builder().threads(0, 1).spawn_with(move |_, body| {
            gate.pass();
            thread::Builder::new().spawn(body)
        });
        let pool = builder.build().unwrap();
        let client = pool.client();
        let submitter = thread::spawn(move || client.execute(|| ()).unwrap_err().reason());
        slow.await_arrivals(1);
        pool.shutdown();
        assert_eq!(pool.stats().threads, 0);
        let joiner = blocked(move || pool.join());
        slow.open();
        assert_eq!(submitter.join().unwrap(), Reason::ShutDown);
        assert_eq!(joiner.join().unwrap(), Ok(()));
    });
}

#[test]
fn threads_tear_down_side_by_side() {
    watchdog(|| {
        let gate = Gate::new();
        let tear_down = gate.clone();
        let builder = Pool::builder().threads(3, 3).spawn_with(move |_, body| {
            let gate = tear_down.clone();
            thread::Builder::new().spawn(move || {
                body();
                gate.pass();
            })
        });
        let pool = builder.build().unwrap();
        let joiner = blocked(move || pool.join());
        gate.await_arrivals(3);
        gate.open();
        assert_eq!(joiner.join().unwrap(), Ok(()));
    });
}

#[test]
fn a_set_up_may_panic_with_a_payload_whose_drop_panics() {
    watchdog(|| {
        let builder = Pool::builder().threads(0, 1).spawn_with(|_, body| {
            thread::Builder::new().spawn(move || {
                let _unrun = body;
                std::panic::panic_any(bomb());
            })
        });
        let pool = builder.build().unwrap();
        assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::NoThread);
        assert_eq!(pool.join(), Ok(()));
    });
}
