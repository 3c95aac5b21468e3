//! `on_thread_start`, `on_thread_stop` and `on_task_end`.

use crate::support::*;
use std::thread;
use std::time::Duration;
use wakeproof::{OnFull, Pool};

#[test]
fn start_hooks_run_side_by_side_and_hold_no_submitter_up() {
    watchdog(|| {
        let (gate, log) = (Gate::new(), Log::new());
        let slow = gate.clone();
        let builder = Pool::builder()
            .threads(2, 3)
            .on_thread_start(move || slow.pass());
        let pool = builder.build().unwrap();
        (0..3).for_each(|n| pool.execute(log.task(n)).unwrap());
        gate.await_arrivals(3);
        assert_eq!(log.count(), 0);
        gate.open();
        pool.join().unwrap();
        assert_eq!(log.count(), 3);
    });
}

#[test]
fn hooks_run_on_workers_alone_and_their_panics_are_reported() {
    watchdog(|| {
        let log = Log::new();
        let panics = log.clone();
        let builder = (Pool::builder().threads(1, 1).name("hooked"))
            .on_thread_start(|| panic!("start"))
            .on_task_end(|_| panic!("end"))
            .on_thread_stop(|| panic!("stop"))
            .on_panic(move |panic| panics.push(format!("{panic} on {}", thread_name())));
        let pool = builder.build().unwrap();
        pool.schedule(Duration::ZERO, || ())
            .unwrap()
            .join()
            .unwrap();
        pool.join().unwrap();
        assert_eq!(
            log.entries(),
            ["start on hooked-0", "end on hooked-0", "stop on hooked-0"]
        );
        assert_eq!((pool.stats().completed, pool.stats().panicked), (1, 0));
    });
}

#[test]
fn each_run_is_timed_wherever_it_happens() {
    watchdog(|| {
        let times = Log::new();
        let log = times.clone();
        let builder = Pool::builder()
            .threads(1, 1)
            .capacity(3)
            .on_full(OnFull::CallerRuns);
        let pool = builder
            .on_task_end(move |task| log.push(task))
            .build()
            .unwrap();
        let (gate, client) = (occupy(&pool, 1), pool.client());
        let parent = move || {
            let child = client.submit(|| ()).unwrap();
            thread::sleep(BRIEF);
            child.join().unwrap();
        };
        pool.execute(|| panic!("timed too")).unwrap();
        pool.execute(parent).unwrap();
        let cancelled = pool.submit(|| ()).unwrap();
        pool.execute(|| thread::sleep(BRIEF)).unwrap();
        assert!(cancelled.cancel());
        gate.open();
        pool.wait_idle().unwrap();
        let [by_caller, held, panicked, child, parent] = times.entries()[..] else {
            panic!("{:?}", times.entries())
        };
        assert_eq!(by_caller.waited, Duration::ZERO);
        let long = [
            by_caller.ran,
            held.ran,
            panicked.waited,
            child.waited,
            parent.waited,
            parent.ran,
        ];
        assert!(long.iter().all(|&time| time >= BRIEF), "{long:?}");
    });
}
