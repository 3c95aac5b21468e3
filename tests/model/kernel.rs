//! Programs built on the crate's own queue and pool: correct ones raise no alarm, and a report
//! names the user's line.

use std::panic;

use wakeproof::model::{self, Checker, FailureKind, Pool, bounded};
use wakeproof::{JoinError, RecvTimeoutError};

use crate::prims::*;
use crate::{MS, fails, passes, quick};

#[test]
fn timed_calls_on_a_queue_raise_no_alarm() {
    for capacity in [0, 1] {
        passes(move || {
            let (tx, rx) = bounded(capacity);
            let receive = |rx: model::Receiver<u32>, limit| {
                thread::spawn(move || {
                    let mut sum = 0;
                    loop {
                        match rx.recv_timeout(limit) {
                            Ok(item) => sum += item,
                            Err(RecvTimeoutError::Timeout) => {}
                            Err(RecvTimeoutError::Disconnected) => return sum,
                        }
                    }
                })
            };
            let receivers = [receive(rx.clone(), 2 * MS), receive(rx, 3 * MS)];
            let mut sent = 0;
            for item in [1, 2, 4] {
                sent += tx.send_timeout(item, MS).map_or(0, |()| item);
                thread::sleep(MS);
            }
            drop(tx);
            let received: u32 = receivers.map(|it| it.join().unwrap()).iter().sum();
            assert_eq!(received, sent);
        });
    }
}

#[test]
fn workers_that_expire_raise_no_alarm() {
    for core in [0, 1] {
        passes(move || {
            let builder = Pool::builder().threads(core, 2).capacity(1);
            let pool = builder.keep_alive(3 * MS).build().unwrap();
            for pause in [1, 2, 5] {
                let tasks = [1, 2].map(|n| pool.submit(move || thread::sleep(n * MS)).unwrap());
                while !tasks[1].wait_timeout(MS) {}
                thread::sleep(pause * MS);
            }
            thread::sleep(Duration::from_secs(1));
            assert_eq!(pool.stats().threads, core);
        });
    }
}

#[test]
fn timers_that_are_added_and_cancelled_raise_no_alarm() {
    passes(|| {
        let pool = Pool::fixed(1).unwrap();
        let late = pool.schedule(9 * MS, || 9).unwrap();
        let cancelled = pool.schedule(5 * MS, || 5).unwrap();
        let ticks = pool.schedule_every(4 * MS, || ()).unwrap();
        thread::sleep(MS);
        cancelled.cancel();
        assert_eq!(late.join().unwrap(), 9);
        ticks.cancel();
        while pool.join_timeout(MS).is_err() {}
    });
}

#[test]
fn a_task_that_panics_fails_the_check_unless_that_is_allowed() {
    let body = || {
        let (pool, (tx, rx)) = (Pool::fixed(2).unwrap(), bounded::<()>(1));
        let tasks = [tx.clone(), tx].map(|tx| {
            let task = move || {
                let _dropped_while_unwinding = tx;
                panic::panic_any("on purpose")
            };
            pool.submit::<_, ()>(task).unwrap()
        });
        for task in tasks {
            assert!(matches!(task.join(), Err(JoinError::Panicked(_))));
        }
        assert!(rx.recv().is_err() && !thread::panicking());
    };
    quick().allow_panics().run(body).unwrap();
    fails(&quick(), FailureKind::Panic, body);
    fails(&quick(), FailureKind::Panic, || {
        Pool::fixed(1)
            .unwrap()
            .execute(|| assert_eq!(1, 2))
            .unwrap();
    });
}

#[test]
fn the_core_count_is_the_same_on_every_machine() {
    passes(|| assert_eq!(Pool::builder().build().unwrap().stats().threads, 2));
}

#[test]
fn each_worker_sees_its_own_cancel_request() {
    passes(|| {
        let (pool, (started, start)) = (Pool::fixed(2).unwrap(), bounded(1));
        let search = move || {
            started.send(()).unwrap();
            while !model::cancel_requested() {
                thread::yield_now();
            }
        };
        let search = pool.submit(search).unwrap();
        let bystander = pool.submit(model::cancel_requested).unwrap();
        start.recv().unwrap();
        assert!(!search.cancel());
        assert!(!bystander.join().unwrap());
    });
}

#[test]
fn a_deadlock_inside_the_kernel_names_the_callers_lines() {
    const BODY: u32 = line!() + 1;
    let failure = fails(&Checker::new(), FailureKind::Deadlock, || {
        let (pool, (tx, rx)) = (Pool::fixed(1).unwrap(), bounded(1));
        pool.execute(move || assert_eq!(rx.recv(), Ok(1))).unwrap();
        let queued_behind = pool.submit(move || tx.send(1)).unwrap();
        queued_behind.join().unwrap().unwrap();
    });
    let report = failure.to_string();
    let waits_at = |thread: &str, line: u32| {
        let place = format!("{}:{line}", file!());
        (report.lines()).any(|row| row.trim_start().starts_with(thread) && row.ends_with(&place))
    };
    assert!(waits_at("wakeproof-0", BODY + 2), "{report}");
    assert!(waits_at("main", BODY + 4), "{report}");
}

#[test]
fn every_choice_of_a_select_is_tried() {
    for fatal in 0..3 {
        let failure = wakeproof::model::Checker::new().run(move || {
            let (_, closed) = wakeproof::model::bounded::<()>(0);
            let chosen = wakeproof::model::select! {
                recv(closed) -> _ => 0,
                recv(closed) -> _ => 1,
                recv(closed) -> _ => 2,
            };
            assert_ne!(chosen, fatal);
        });
        assert!(failure.is_err(), "arm {fatal} was never chosen");
    }
}
