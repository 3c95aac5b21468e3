//! Ordinary programs that a pool with default settings must get right, above all when it is full.

use crate::support::*;
use std::collections::VecDeque;
use std::iter::repeat_with;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};
use wakeproof::{Builder, Client, Handle, OnFull, Pool, Reason, Request, Sender, unbounded};

fn fill(pool: &Client) {
    while pool.try_execute(|| ()).is_ok() {}
}

/// Jobs of 100 steps, each step submitting the next, lose none although they fill the pool.
#[test]
fn continuations_all_run() {
    fn step(pool: Client, steps: Arc<AtomicUsize>, left: u32) {
        steps.fetch_add(1, SeqCst);
        if left > 1 {
            let next = pool.clone();
            _ = pool.execute(move || step(next, steps, left - 1));
        }
    }
    watchdog(|| {
        let (pool, steps) = (Pool::fixed(2).unwrap(), Arc::new(AtomicUsize::new(0)));
        for _ in 0..2000 {
            let (client, steps) = (pool.client(), steps.clone());
            pool.execute(move || step(client, steps, 100)).unwrap();
        }
        pool.wait_idle().unwrap();
        assert_eq!(steps.load(SeqCst), 200_000, "{:?}", pool.stats());
    });
}

/// Each page submits its new links while it holds the lock that they need. The pool is dropped at once.
#[test]
fn a_crawl_under_a_lock_visits_every_page() {
    const PAGES: usize = 100_003;
    fn visit(pool: Client, seen: Arc<Mutex<Vec<bool>>>, page: usize) {
        let mut locked = seen.lock().unwrap();
        for link in [page + 1, 2 * page, 7 * page + 3].map(|link| link % PAGES) {
            if !std::mem::replace(&mut locked[link], true) {
                let (inner, seen) = (pool.clone(), seen.clone());
                pool.execute(move || visit(inner, seen, link)).unwrap();
            }
        }
    }
    watchdog(|| {
        let (pool, seen) = (
            Pool::fixed(2).unwrap(),
            Arc::new(Mutex::new(vec![false; PAGES])),
        );
        let (client, first) = (pool.client(), seen.clone());
        pool.execute(move || visit(client.clone(), first, 0))
            .unwrap();
        let client = pool.client();
        drop(pool);
        let stats = client.stats();
        assert_eq!((stats.completed, stats.rejected), (1 + PAGES as u64, 0));
    });
}

#[test]
fn a_task_feeds_the_consumer_that_it_started() {
    watchdog(|| {
        let consumer = on_worker(&Pool::fixed(1).unwrap(), |pool| {
            fill(&pool);
            let (tx, rx) = unbounded();
            let consumer = pool.submit(move || rx.recv()).unwrap();
            tx.send(1).unwrap();
            consumer
        });
        assert_eq!(consumer.join().unwrap(), Ok(1));
    });
}

/// Requests of no size, so that ten million of them fit in little memory.
#[test]
#[cfg_attr(debug_assertions, ignore = "too slow without optimisation")]
fn only_a_runaway_is_refused() {
    struct Step;
    type Report = Sender<(usize, Reason)>;
    static POOL: Mutex<Option<(Client<Step>, Report)>> = Mutex::new(None);
    impl Request for Step {
        fn execute(self) {
            if let Some((pool, report)) = POOL.lock().unwrap().take() {
                let reason = repeat_with(|| pool.send(Step))
                    .find_map(Result::err)
                    .unwrap()
                    .reason();
                report.send((pool.shutdown_now().len(), reason)).unwrap();
            }
        }
    }
    watchdog(|| {
        let pool = Builder::new().threads(1, 1).capacity(5).build().unwrap();
        let (report, refusal) = unbounded();
        *POOL.lock().unwrap() = Some((pool.client(), report));
        pool.send(Step).unwrap();
        assert_eq!(refusal.recv(), Ok((10_000_005, Reason::Full)));
    });
}

#[test]
fn the_only_worker_may_wait_for_a_timer_though_there_is_no_queue() {
    watchdog(|| {
        let wait = |pool: Client| {
            pool.schedule(Duration::from_millis(1), || 7)
                .unwrap()
                .join()
        };
        assert_eq!(on_worker(&single(0, OnFull::Block), wait).unwrap(), 7);
    });
}

#[test]
fn due_timers_do_not_wait_behind_blocked_submitters() {
    watchdog(|| {
        let pool = Pool::fixed(2).unwrap();
        let gate = occupy(&pool, 2);
        fill(&pool);
        thread::scope(|scope| {
            (0..32).for_each(|_| _ = scope.spawn(|| pool.execute(|| ()).unwrap()));
            let timer = |n: u64| pool.schedule(Duration::from_micros(20 * n), || ()).unwrap();
            let timers = Vec::from_iter((0..1000).map(timer));
            eventually("all are queued", || pool.stats().queued == 1024 + 1000);
            gate.open();
            timers.into_iter().for_each(|timer| timer.join().unwrap());
        });
    });
}

/// The first run is held up for half a period. If that moved the second, no attempt could succeed.
#[test]
fn a_period_does_not_drift() {
    const HALF: Duration = Duration::from_millis(100);
    watchdog(|| {
        eventually("the second run is on the grid", || {
            let ((pool, gate), (tick, ticks)) = (busy(4, OnFull::Block), unbounded());
            let start = Instant::now();
            let run = move || _ = tick.send(start.elapsed());
            pool.schedule_every(2 * HALF, run).unwrap();
            thread::sleep(3 * HALF);
            gate.open();
            let second = ticks.iter().nth(1).unwrap();
            assert!(second >= 4 * HALF);
            second < 5 * HALF
        });
    });
}

/// A caller that keeps at most `max + capacity` tasks unjoined is never refused.
#[test]
fn a_joined_task_has_freed_its_place() {
    watchdog(|| {
        for (threads, capacity) in [(1, 0), (2, 4)] {
            let builder = Pool::builder().threads(threads, threads);
            let pool = builder.capacity(capacity).build().unwrap();
            let mut started = VecDeque::<Handle<()>>::new();
            for _ in 0..2000 {
                if started.len() == threads + capacity {
                    started.pop_front().unwrap().join().unwrap();
                }
                started.push_back(pool.try_submit(thread::yield_now).unwrap());
            }
        }
    });
}

#[test]
fn retiring_threads_tear_down_side_by_side() {
    watchdog(|| {
        let tear_down = Gate::new();
        let slow = tear_down.clone();
        let builder = Pool::builder().threads(0, 3).spawn_with(move |_, body| {
            let slow = slow.clone();
            thread::Builder::new().spawn(move || _ = (body(), slow.pass()))
        });
        let pool = builder
            .keep_alive(Duration::from_millis(1))
            .build()
            .unwrap();
        occupy(&pool, 3).open();
        tear_down.await_arrivals(3);
        tear_down.open();
    });
}

#[test]
fn spare_workers_expire_under_a_trickle() {
    watchdog(|| {
        let pool = Pool::builder()
            .threads(1, 8)
            .keep_alive(BRIEF)
            .build()
            .unwrap();
        occupy(&pool, 8).open();
        eventually("one worker serves the trickle", || {
            pool.submit(|| ()).unwrap().join().unwrap();
            pool.stats().threads == 1
        });
    });
}

#[test]
fn discard_oldest_spares_the_tasks_that_idle_workers_will_take() {
    watchdog(|| {
        for _ in 0..50 {
            let builder = Pool::builder().threads(3, 3).capacity(1);
            let (pool, gate) = (
                builder.on_full(OnFull::DiscardOldest).build().unwrap(),
                Gate::new(),
            );
            let tasks = [(); 6].map(|()| pool.submit(gate.task()).unwrap());
            gate.open();
            let ran = tasks.map(|task| task.join().is_ok());
            assert_eq!(ran, [true, true, true, false, false, true]);
        }
    });
}

#[test]
fn shutdown_returns_although_it_drops_a_timer_that_owns_the_pool() {
    watchdog(|| {
        let pool = Arc::new(Pool::fixed(1).unwrap());
        let client = pool.client();
        client
            .schedule_every(HOUR, move || _ = pool.stats())
            .unwrap();
        let later = client.schedule(HOUR, || ()).unwrap();
        let waiter = client.submit(move || later.join()).unwrap();
        client.shutdown();
        assert_cancelled(waiter.join().unwrap());
    });
}

/// The first shutdown is held up in the drop of one timer's closure.
#[test]
fn join_resolves_every_timer_beside_a_slow_shutdown() {
    watchdog(|| {
        let (pool, gate) = (Pool::fixed(1).unwrap(), Gate::new());
        let slow = pool.schedule(HOUR, holding(on_drop(gate.task()))).unwrap();
        let other = pool.schedule(HOUR, || ()).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| pool.shutdown());
            gate.await_arrivals(1);
            pool.join().unwrap();
            let resolved = [slow, other].map(|timer| timer.status().is_resolved());
            gate.open();
            assert_eq!(resolved, [true; 2]);
        });
    });
}

/// `join_timeout(..)?` bounds the wait: the drop that follows does not wait again.
#[test]
fn a_pool_whose_join_timed_out_drops_at_once() {
    watchdog(|| {
        let (pool, gate) = busy(1, OnFull::Block);
        assert!(pool.join_timeout(BRIEF).is_err());
        drop(pool);
        gate.open();
    });
}

#[test]
fn map_reports_a_refusal_and_takes_no_more_input() {
    watchdog(|| {
        let pool = Pool::fixed(2).unwrap();
        let outcomes = pool.map(0.., 4, |n: u64| n);
        let outcomes = outcomes.inspect(|_| drop(pool.shutdown_now()));
        let mut outcomes = Vec::from_iter(outcomes.take(1000));
        assert_eq!(outcomes.len(), 5);
        assert_cancelled(outcomes.remove(4));
    });
}

/// "No answer" is said only if every task ran and had none.
#[test]
fn invoke_any_tells_failure_from_no_answer() {
    watchdog(|| {
        let pool = Pool::fixed(1).unwrap();
        let race = |tasks: [fn() -> Option<u8>; 2]| pool.invoke_any(tasks);
        assert_eq!(race([|| None, || None]).unwrap(), None);
        assert_eq!(race([|| panic!("broken"), || Some(1)]).unwrap(), Some(1));
        let failure = race([|| None, || panic!("broken")]).unwrap_err();
        assert_eq!(failure.to_string(), "the task panicked: broken");
        pool.shutdown();
        assert_cancelled(race([|| Some(1), || Some(1)]));
    });
}

#[test]
fn sets_on_a_worker_bear_endless_input() {
    watchdog(|| {
        for (threads, capacity) in [(1, 0), (1, 1024), (2, 4), (2, usize::MAX)] {
            let builder = Pool::builder().threads(threads, threads);
            on_worker(&builder.capacity(capacity).build().unwrap(), move |pool| {
                let most = capacity.min(1024) + threads;
                let input = || (0..).inspect(|_| assert!(pool.stats().queued <= most));
                let tasks = input().map(|n| move || (n == 3000).then_some(n));
                assert_eq!(pool.invoke_any(tasks).unwrap(), Some(3000));
                assert_eq!(
                    pool.map(input(), 512, |n| n).nth(3000).unwrap().unwrap(),
                    3000
                );
            });
        }
    });
}
