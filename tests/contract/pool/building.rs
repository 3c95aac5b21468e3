//! Settings, growth and keep-alive.

use crate::support::*;
use std::cell::Cell;
use std::error::Error;
use std::thread;
use std::time::{Duration, Instant};
use wakeproof::{BuildError, Builder, Growth, Job, Pool, Reason};

/// The presets have the documented limits, and impossible limits are refused.
#[test]
fn presets_and_invalid_limits() {
    watchdog(|| {
        let limits = |pool: &Pool| {
            let stats = pool.stats();
            (
                stats.core_threads,
                stats.max_threads,
                stats.capacity,
                stats.threads,
            )
        };
        let fixed = Pool::fixed(2).unwrap();
        assert_eq!(limits(&fixed), (2, 2, Some(1024), 2));
        assert_eq!(limits(&Pool::cached().unwrap()), (0, 512, Some(0), 0));
        assert_eq!(
            Pool::builder()
                .unbounded()
                .build()
                .unwrap()
                .stats()
                .capacity,
            None
        );

        for (core, max) in [(0, 0), (3, 2)] {
            let built = Pool::builder().threads(core, max).build();
            assert!(matches!(built, Err(BuildError::InvalidThreads)));
            assert!(matches!(
                fixed.resize(core, max),
                Err(BuildError::InvalidThreads)
            ));
        }
        assert_eq!(limits(&fixed), (2, 2, Some(1024), 2));
    });
}

/// Each growth rule adds threads at its own point, and both take exactly `max + capacity` tasks.
#[test]
fn growth_rules_and_exact_admission() {
    watchdog(|| {
        for (growth, expected) in [
            (Growth::ThreadsFirst, [1, 2, 3, 3, 3]),
            (Growth::QueueFirst, [1, 1, 1, 2, 3]),
        ] {
            let pool = Pool::builder()
                .threads(1, 3)
                .capacity(2)
                .growth(growth)
                .build()
                .unwrap();
            let gate = Gate::new();
            for threads in expected {
                pool.try_execute(gate.task()).unwrap();
                gate.await_arrivals(threads);
                assert_eq!(pool.stats().threads, threads, "{growth:?}");
            }
            assert_eq!(pool.try_execute(|| ()).unwrap_err().reason(), Reason::Full);
            gate.open();
        }
    });
}

/// With no core threads the pool shrinks to nothing and still runs the next task.
#[test]
fn an_expired_pool_starts_again() {
    watchdog(|| {
        for growth in [Growth::ThreadsFirst, Growth::QueueFirst] {
            let pool = Pool::builder()
                .threads(0, 2)
                .growth(growth)
                .keep_alive(Duration::ZERO)
                .build()
                .unwrap();
            for round in 0..5 {
                assert_eq!(pool.submit(move || round).unwrap().join().unwrap(), round);
                eventually("all workers expire", || pool.stats().threads == 0);
            }
        }
    });
}

/// `?` boxes every pool error, even when the refused closure is not `Sync`.
#[test]
fn errors_work_with_the_question_mark() {
    fn attempt(pool: &Pool) -> Result<u8, Box<dyn Error + Send + Sync>> {
        let not_sync = Cell::new(4);
        pool.resize(1, 1)?;
        let value = pool.submit(move || not_sync.get())?.join()?;
        pool.join()?;
        Ok(value)
    }
    watchdog(|| {
        let pool = Pool::fixed(1).unwrap();
        assert_eq!(attempt(&pool).unwrap(), 4);
        assert!(attempt(&pool).is_err());
    });
}

#[test]
fn the_defaults_are_as_documented() {
    watchdog(|| {
        let pool = Builder::<Job>::default().build().unwrap();
        let (stats, cores) = (pool.stats(), thread::available_parallelism().unwrap().get());
        assert_eq!(
            [stats.core_threads, stats.max_threads, stats.threads],
            [cores; 3]
        );
        assert_eq!(stats.capacity, Some(1024));
        assert!(on_worker(&pool, |_| thread_name()).starts_with("wakeproof-"));
    });
}

#[test]
fn only_a_nul_makes_a_name_invalid() {
    watchdog(|| {
        let named = |name: &str| Pool::builder().threads(0, 1).name(name).build();
        assert!(matches!(named("a\0b"), Err(BuildError::InvalidName)));
        for name in [String::new(), "é".repeat(500)] {
            let pool = named(&name).unwrap();
            assert_eq!(on_worker(&pool, |_| thread_name()), format!("{name}-0"));
        }
    });
}

#[test]
fn huge_limits_do_not_overflow() {
    watchdog(|| {
        for (growth, threads) in [(Growth::ThreadsFirst, 3), (Growth::QueueFirst, 1)] {
            for capacity in [usize::MAX - 1, usize::MAX] {
                let builder = Pool::builder().threads(0, usize::MAX).capacity(capacity);
                let (pool, gate) = (builder.growth(growth).build().unwrap(), Gate::new());
                (0..3).for_each(|_| pool.try_execute(gate.task()).unwrap());
                assert_eq!(pool.stats().threads, threads);
                gate.open();
            }
        }
    });
}

#[test]
fn an_idle_worker_is_used_before_a_new_one() {
    watchdog(|| {
        let pool = Pool::cached().unwrap();
        for _ in 0..50 {
            pool.execute(|| ()).unwrap();
            pool.wait_idle().unwrap();
        }
        assert_eq!(pool.stats().largest, 1);
    });
}

/// Nothing waits for a worker to start, and with no keep-alive the workers race to expire too.
#[test]
fn racing_submitters_fill_the_pool_exactly() {
    watchdog(|| {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..40 {
            let (max, capacity) = (rng.usize(1..5), rng.usize(..4));
            let builder = Pool::builder()
                .threads(rng.usize(..=max), max)
                .capacity(capacity)
                .growth(
                    rng.choice([Growth::ThreadsFirst, Growth::QueueFirst])
                        .unwrap(),
                )
                .keep_alive(rng.choice([Duration::ZERO, HOUR]).unwrap());
            let pool = builder.build().unwrap();
            for _ in 0..2 {
                let (gate, accepted) = (Gate::new(), Log::new());
                let fill =
                    || (0..8).for_each(|_| accepted.push(pool.try_execute(gate.task()).is_ok()));
                thread::scope(|scope| drop([(); 3].map(|()| scope.spawn(fill))));
                let accepted = accepted.entries().into_iter().filter(|&ok| ok);
                assert_eq!(accepted.count(), max + capacity);
                gate.await_arrivals(max);
                gate.open();
                pool.wait_idle().unwrap();
            }
        }
    });
}

#[test]
fn spare_threads_end_after_keep_alive_and_the_core_stays() {
    watchdog(|| {
        let pool = Pool::builder()
            .threads(2, 6)
            .keep_alive(BRIEF)
            .build()
            .unwrap();
        let gate = occupy(&pool, 6);
        let start = Instant::now();
        gate.open();
        eventually("the first expires", || pool.stats().threads < 6);
        assert!(start.elapsed() >= BRIEF);
        eventually("the rest expire", || pool.stats().threads <= 2);
        thread::sleep(2 * BRIEF);
        assert_eq!(pool.stats().threads, 2);
    });
}

/// If tasks went round the workers, and each timed itself, none would ever expire.
#[test]
fn spare_threads_end_under_a_trickle() {
    watchdog(|| {
        let pool = Pool::builder()
            .threads(0, 8)
            .keep_alive(5 * BRIEF)
            .build()
            .unwrap();
        occupy(&pool, 8).open();
        eventually("one thread serves the trickle", || {
            pool.wait_idle().unwrap();
            pool.execute(|| ()).unwrap();
            pool.stats().threads == 1
        });
    });
}

#[test]
fn spare_threads_end_beside_a_long_task() {
    watchdog(|| {
        let pool = Pool::builder()
            .threads(1, 4)
            .keep_alive(BRIEF)
            .build()
            .unwrap();
        let long = occupy(&pool, 1);
        occupy(&pool, 3).open();
        eventually("only the busy one is left", || pool.stats().threads == 1);
        long.open();
    });
}
