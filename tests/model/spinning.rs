//! Loops that never block end if the real program's would, and are reported if not.

use wakeproof::model::FailureKind::{LeakedThread, NoProgress, Panic};
use wakeproof::model::{Checker, Engine, hint};

use crate::prims::{Ordering::SeqCst, *};
use crate::{MS, fails, monitor, passes, quick, spawn_with, twins};

#[test]
fn a_spinner_lets_the_setter_run_or_wake() {
    let pauses: [fn(); 3] = [thread::yield_now, hint::spin_loop, || ()];
    for pause in pauses {
        for delay in [Duration::ZERO, 5 * MS, Duration::from_secs(3600)] {
            let body = move || {
                let done = Arc::new(AtomicBool::new(false));
                spawn_with(&done, move |done| {
                    thread::sleep(delay);
                    done.store(true, SeqCst);
                });
                while !done.load(SeqCst) {
                    pause();
                }
            };
            let checker = Checker::new().shuttle_executions(15).loom_executions(15);
            checker.run(body).unwrap();
        }
    }
}

#[test]
fn a_loop_that_locks_to_look_lets_the_setter_run() {
    let body = || {
        let items = Arc::new(Mutex::new(Vec::new()));
        spawn_with(&items, |items| {
            thread::sleep(MS);
            items.lock().unwrap().push(1);
        });
        while items.lock().unwrap().pop().is_none() {}
    };
    quick()
        .shuttle_executions(30)
        .loom_executions(10)
        .run(body)
        .unwrap();
}

#[test]
fn two_busy_threads_do_not_starve_a_third() {
    let body = || {
        let (turn, stop) = (monitor(0), Arc::new(AtomicBool::new(false)));
        let players = [0, 1].map(|me| {
            let stop = stop.clone();
            spawn_with(&turn, move |(turn, changed)| {
                while !stop.load(SeqCst) {
                    let mine = changed.wait_while(turn.lock().unwrap(), |it| *it == 1 - me);
                    let mut turn = mine.unwrap();
                    *turn = if *turn == me { 1 - me } else { *turn };
                    changed.notify_all();
                }
                *turn.lock().unwrap() = 2;
                changed.notify_all();
            })
        });
        spawn_with(&stop, |stop| stop.store(true, SeqCst));
        players.map(|it| it.join().unwrap()).len()
    };
    let checker = quick().shuttle_executions(30).loom_executions(10);
    checker.run(move || assert_eq!(body(), 2)).unwrap();
}

#[test]
fn time_passes_for_a_thread_that_watches_the_clock() {
    let body = || {
        let start = Instant::now();
        while start.elapsed() < Duration::from_secs(2) {}
    };
    quick().shuttle_executions(5).run(body).unwrap();
}

#[test]
fn a_spin_lock_is_checked() {
    twins(Panic, |buggy| {
        let shared = Arc::new((AtomicBool::new(false), AtomicU32::new(0)));
        let add = move |(locked, count): &(AtomicBool, AtomicU32)| {
            if buggy {
                while locked.load(SeqCst) {}
                locked.store(true, SeqCst);
            } else {
                while locked.swap(true, SeqCst) {}
            }
            count.store(count.load(SeqCst) + 1, SeqCst);
            locked.store(false, SeqCst);
        };
        let other = spawn_with(&shared, add);
        add(&shared);
        other.join().unwrap();
        assert_eq!(shared.1.load(SeqCst), 2);
    });
}

#[test]
fn a_long_bounded_spin_can_run_out() {
    let body = || {
        let done = Arc::new(AtomicBool::new(false));
        spawn_with(&done, |done| done.store(true, SeqCst));
        (0..500).for_each(|_| thread::yield_now());
        assert!(done.load(SeqCst));
    };
    fails(&Checker::new(), Panic, body);
    // The search alone does not get there, and says that it has left something out.
    let coverage = quick()
        .engines([Engine::Loom])
        .loom_executions(20)
        .run(body)
        .unwrap();
    assert!(coverage.of(Engine::Loom).spins_cut() && !coverage.is_exhaustive());
}

#[test]
fn a_spin_that_never_ends_is_reported() {
    let spin = |done: &AtomicBool| {
        while !done.load(SeqCst) {
            thread::yield_now();
        }
    };
    let checker = Checker::new().max_steps(2_000);
    fails(&checker, NoProgress, move || spin(&AtomicBool::new(false)));
    fails(&checker, LeakedThread, move || {
        spawn_with(&Arc::default(), spin);
    });
}

#[test]
fn a_detached_thread_has_to_end() {
    let failure = twins(LeakedThread, |buggy| {
        let stop = monitor(false);
        spawn_with(&stop, |(stop, changed)| {
            drop(changed.wait_while(stop.lock().unwrap(), |stop| !*stop));
        });
        *stop.0.lock().unwrap() = true;
        if !buggy {
            stop.1.notify_one();
        }
    });
    assert!(failure.to_string().contains("the body has returned"));
    passes(|| drop(thread::spawn(|| thread::sleep(Duration::from_secs(60)))));
}

#[test]
fn threads_that_keep_waking_each_other_let_a_timer_fire() {
    for (consumers, delay) in [(1, 10 * MS), (3, Duration::from_secs(3600))] {
        let body = move || {
            let (tx, rx) = wakeproof::model::bounded(1);
            let stop = Arc::new(AtomicBool::new(false));
            let producer = spawn_with(&stop, move |stop| {
                while !stop.load(SeqCst) {
                    tx.send(1).unwrap();
                }
            });
            for rx in vec![rx; consumers] {
                thread::spawn(move || for _ in rx {});
            }
            thread::sleep(delay);
            stop.store(true, SeqCst);
            producer.join().unwrap();
        };
        quick().shuttle_executions(4).run(body).unwrap();
    }
}

#[test]
fn a_long_exchange_does_not_set_off_a_watchdog() {
    let body = || {
        let (tx, rx) = wakeproof::model::bounded(1);
        let (done, is_done) = wakeproof::model::bounded(1);
        thread::spawn(move || (0..500).for_each(|item| tx.send(item).unwrap()));
        thread::spawn(move || done.send(rx.into_iter().count()).unwrap());
        assert_eq!(is_done.recv_timeout(Duration::from_secs(1)), Ok(500));
    };
    quick().shuttle_executions(4).run(body).unwrap();
}
