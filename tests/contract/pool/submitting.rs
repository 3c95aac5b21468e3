//! Submission, the policies for a full pool, and priorities.

use crate::support::*;
use std::cmp::Reverse;
use std::panic::resume_unwind;
use std::thread;
use std::time::{Duration, Instant};
use wakeproof::{Builder, Client, Handle, OnFull, Pool, Reason, Request, Status};

/// Three clients send two kinds of request to five workers, and each request runs once.
#[test]
fn clients_send_polymorphic_requests() {
    trait Work: Send {
        fn perform(self: Box<Self>);
    }
    impl Request for Box<dyn Work> {
        fn execute(self) {
            self.perform();
        }
    }
    struct Credit(Log<i32>, i32);
    impl Work for Credit {
        fn perform(self: Box<Self>) {
            self.0.push(self.1);
        }
    }
    struct Debit(Log<i32>, i32);
    impl Work for Debit {
        fn perform(self: Box<Self>) {
            self.0.push(-self.1);
        }
    }
    watchdog(|| {
        let builder = Builder::<Box<dyn Work>>::new();
        let pool = builder.threads(5, 5).capacity(100).build().unwrap();
        let ledger = Log::new();
        thread::scope(|scope| {
            for client in 0..3 {
                let (pool, ledger) = (&pool, &ledger);
                scope.spawn(move || {
                    for amount in (1..=100).map(|n| client * 100 + n) {
                        pool.send(Box::new(Credit(ledger.clone(), amount))).unwrap();
                        pool.send(Box::new(Debit(ledger.clone(), amount))).unwrap();
                    }
                });
            }
        });
        pool.join().unwrap();
        let mut entries = ledger.entries();
        entries.sort_unstable();
        assert_eq!(entries, (-300..0).chain(1..=300).collect::<Vec<_>>());
    });
}

/// By default a full pool blocks the submitter, while `try_` and `max_wait` give up.
#[test]
fn a_full_pool_blocks_by_default() {
    watchdog(|| {
        let pool = Pool::builder().threads(1, 1).capacity(0).build().unwrap();
        let gate = occupy(&pool, 1);
        assert_eq!(pool.try_submit(|| 1).unwrap_err().reason(), Reason::Full);
        let start = Instant::now();
        let refused = pool.task().max_wait(BRIEF).submit(|| 2).unwrap_err();
        assert!(refused.reason() == Reason::Full && start.elapsed() >= BRIEF);

        let submitter = blocked(move || pool.submit(|| 3).unwrap().join().unwrap());
        gate.open();
        assert_eq!(submitter.join().unwrap(), 3);
    });
}

/// A rejected task comes back unrun and can be submitted again.
#[test]
fn reject_returns_the_task() {
    watchdog(|| {
        let (pool, gate) = busy(0, OnFull::Reject);
        let refused = pool.submit(|| "second try").unwrap_err();
        assert_eq!(refused.reason(), Reason::Full);
        gate.open();
        pool.wait_idle().unwrap();
        let handle = pool.submit(refused.into_inner()).unwrap();
        assert_eq!(handle.join().unwrap(), "second try");
    });
}

/// `CallerRuns` runs the overflow on the submitting thread and contains its panic.
#[test]
fn caller_runs_the_overflow() {
    watchdog(|| {
        let (pool, gate) = busy(0, OnFull::CallerRuns);
        let handle = pool.submit(|| thread::current().id()).unwrap();
        assert_eq!(handle.status(), Status::Completed);
        assert_eq!(handle.join().unwrap(), thread::current().id());
        pool.execute(|| panic!("contained")).unwrap();
        assert_eq!(pool.try_execute(|| ()).unwrap_err().reason(), Reason::Full);
        assert_eq!(pool.stats().overflowed, 2);
        gate.open();
    });
}

/// A custom policy can move the overflow to another pool, and the handle follows it.
#[test]
fn custom_policy_receives_the_task() {
    watchdog(|| {
        let spare = Pool::builder().threads(1, 1).name("spare").build().unwrap();
        let spill = OnFull::Custom(Box::new(move |job| spare.send(job).unwrap()));
        let (pool, gate) = busy(0, spill);
        let handle = pool.submit(|| thread::current().name().map(str::to_owned));
        assert_eq!(handle.unwrap().join().unwrap().unwrap(), "spare-0");
        gate.open();
    });
}

/// Higher priorities start first, and equal priorities start in order.
#[test]
fn priorities_order_the_queue() {
    watchdog(|| {
        let (pool, gate) = busy(8, OnFull::Block);
        let log = Log::new();
        for (index, priority) in [0, i32::MIN, 5, 0, i32::MAX, 5, -1].into_iter().enumerate() {
            pool.task()
                .priority(priority)
                .execute(log.task(index))
                .unwrap();
        }
        gate.open();
        pool.join().unwrap();
        assert_eq!(log.entries(), [4, 2, 5, 0, 3, 6, 1]);
    });
}

#[test]
fn a_refused_request_comes_back_as_its_own_type() {
    struct Parcel(u8, Gate);
    impl Request for Parcel {
        fn execute(self) {
            self.1.pass();
        }
    }
    watchdog(|| {
        let (spilled, gate) = (Log::new(), Gate::new());
        let log = spilled.clone();
        let policy = OnFull::Custom(Box::new(move |parcel: Parcel| {
            log.push((parcel.0, thread_name()))
        }));
        let pool = Builder::new()
            .threads(1, 1)
            .capacity(1)
            .on_full(policy)
            .build()
            .unwrap();
        let parcel = |n| Parcel(n, gate.clone());
        pool.send(parcel(0)).unwrap();
        gate.await_arrivals(1);
        pool.task().priority(-1).send(parcel(1)).unwrap();
        assert_eq!(pool.try_send(parcel(2)).unwrap_err().into_inner().0, 2);
        pool.send(parcel(3)).unwrap();
        assert_eq!(spilled.entries(), [(3, thread_name())]);
        assert_eq!(pool.shutdown_now()[0].0, 1);
        gate.open();
    });
}

#[test]
fn max_wait_overrides_every_policy() {
    watchdog(|| {
        for policy in policies() {
            let (pool, gate) = busy(1, policy);
            let queued = pool.submit(|| ()).unwrap();
            for wait in [Duration::ZERO, Duration::from_millis(2)] {
                let refused = pool.task().priority(9).max_wait(wait).execute(|| ());
                assert_eq!(refused.unwrap_err().reason(), Reason::Full);
            }
            let client = pool.client();
            let patient = blocked(move || client.task().max_wait(HOUR).submit(|| 7).unwrap());
            gate.open();
            queued.join().unwrap();
            assert_eq!(patient.join().unwrap().join().unwrap(), 7);
        }
    });
}

#[test]
fn a_worker_waits_a_finite_time_but_never_forever() {
    watchdog(|| {
        on_worker(&single(0, OnFull::Reject), |pool| {
            let start = Instant::now();
            let refused = pool.task().max_wait(BRIEF).execute(|| ()).unwrap_err();
            assert!(refused.reason() == Reason::Full && start.elapsed() >= BRIEF);
            let subtask = pool.task().max_wait(Duration::MAX).submit(|| ()).unwrap();
            assert_eq!(
                (subtask.status(), pool.stats().queued),
                (Status::Pending, 1)
            );
        });
    });
}

#[test]
fn a_worker_of_another_pool_blocks_like_any_thread() {
    watchdog(|| {
        let builder = Pool::builder().threads(1, 1).capacity(0).name("inner");
        let (outer, inner) = (Pool::fixed(1).unwrap(), builder.build().unwrap());
        let gate = occupy(&inner, 1);
        let relayed = outer
            .submit(move || on_worker(&inner, |_| thread_name()))
            .unwrap();
        assert!(!relayed.wait_timeout(BRIEF));
        gate.open();
        assert_eq!(relayed.join().unwrap(), "inner-0");
    });
}

/// Each round nests equally deep, so the panics have given the stack's budget back.
#[test]
fn caller_runs_nests_while_the_stack_has_room_and_then_queues() {
    fn descend(pool: Client, runs: Log<()>) {
        let inner = pool.clone();
        let nested = pool.execute(move || {
            runs.push(());
            descend(inner, runs);
            resume_unwind(Box::new("on the way out"));
        });
        nested.unwrap();
    }
    watchdog(|| {
        let (pool, gate) = busy(0, OnFull::CallerRuns);
        let depths = [1, 2].map(|round| {
            let runs = Log::new();
            descend(pool.client(), runs.clone());
            assert_eq!((pool.stats().queued, pool.stats().rejected), (round, 0));
            runs.count()
        });
        assert!(depths[0] > 8 && depths[0] == depths[1], "{depths:?}");
        assert_eq!(pool.stats().panicked, 2 * depths[0] as u64);
        assert_eq!(pool.shutdown_now().len(), 2);
        gate.open();
    });
}

#[test]
fn discard_oldest_never_drops_a_task_that_has_a_worker() {
    watchdog(|| {
        for _ in 0..30 {
            let (pool, gate) = (single(0, OnFull::DiscardOldest), Gate::new());
            let first = pool.submit(gate.task()).unwrap();
            assert_cancelled(pool.task().priority(1).submit(|| ()).unwrap().join());
            gate.open();
            first.join().unwrap();
        }
    });
}

/// Random priorities, cancels and evictions, with some tasks starting in between.
#[test]
fn the_backlog_agrees_with_a_sorted_list() {
    const CAPACITY: usize = 6;
    watchdog(|| {
        for seed in 0..40 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (pool, mut running) = busy(CAPACITY, OnFull::DiscardOldest);
            let mut waiting: Vec<(i32, Gate, Handle<()>)> = Vec::new();
            for _ in 0..80 {
                match rng.u8(..5) {
                    0 if !waiting.is_empty() => {
                        let (_, next, _) = waiting.remove(0);
                        std::mem::replace(&mut running, next).open();
                        running.await_arrivals(1);
                    }
                    1 if !waiting.is_empty() => {
                        assert!(waiting.remove(rng.usize(..waiting.len())).2.cancel());
                    }
                    _ => {
                        let priority = rng.choice([-2, -1, 0, 0, 0, 0, 1, 2]).unwrap();
                        let gate = Gate::new();
                        let handle = pool.task().priority(priority).submit(gate.task());
                        waiting.push((priority, gate, handle.unwrap()));
                        waiting.sort_by_key(|task| Reverse(task.0));
                    }
                }
                if let Some(&(lowest, ..)) = waiting.get(CAPACITY) {
                    let oldest = waiting.iter().position(|task| task.0 == lowest).unwrap();
                    assert_eq!(waiting.remove(oldest).2.status(), Status::Cancelled);
                }
                assert!(
                    waiting
                        .iter()
                        .all(|task| task.2.status() == Status::Pending)
                );
                assert_eq!(pool.stats().queued, waiting.len(), "seed {seed}");
            }
            assert!(pool.shutdown_now().is_empty());
            running.open();
        }
    });
}

#[test]
fn closures_of_any_size_and_alignment_run_intact() {
    #[repr(align(128))]
    struct Aligned(u8);
    watchdog(|| {
        let (pool, log) = (Pool::fixed(1).unwrap(), Log::new());
        let (large, aligned, first, second) = ([1_u8; 200], Aligned(7), log.clone(), log.clone());
        pool.execute(move || first.push(large.iter().sum()))
            .unwrap();
        pool.execute(move || second.push({ aligned }.0)).unwrap();
        pool.join().unwrap();
        assert_eq!(log.entries(), [200, 7]);
    });
}
