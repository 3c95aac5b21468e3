//! No call wakes more threads than can go on. Each test counts how often its process's threads went
//! to sleep: waking all of 200 threads for each of 200 events would take 20,000 sleeps.

use crate::support::*;
use nix::sys::resource::{UsageWho, getrusage};
use std::thread;
use std::time::Duration;
use wakeproof::{Pool, bounded};

const THREADS: usize = 200;
/// Time for the threads that an event woke to go back to sleep. Less only weakens a check.
const GAP: Duration = Duration::from_millis(1);

#[track_caller]
fn assert_few_sleeps(events: impl FnOnce()) {
    let sleeps = || {
        getrusage(UsageWho::RUSAGE_SELF)
            .unwrap()
            .voluntary_context_switches()
    };
    let before = sleeps();
    events();
    let used = sleeps() - before;
    assert!(used < 2000, "{used} sleeps for {THREADS} events");
}

#[test]
fn a_receive_at_a_rendezvous_wakes_one_sender() {
    alone(|| {
        let (tx, rx) = bounded(0);
        thread::scope(|scope| {
            (0..THREADS).for_each(|_| _ = scope.spawn(|| tx.send(()).unwrap()));
            thread::sleep(10 * BRIEF);
            assert_few_sleeps(|| rx.iter().take(THREADS).for_each(|()| thread::sleep(GAP)));
        });
    });
}

#[test]
fn an_expiry_wakes_one_worker() {
    alone(|| {
        let builder = Pool::builder().threads(0, THREADS).capacity(0);
        let pool = builder.keep_alive(Duration::from_secs(1)).build().unwrap();
        let gates = Vec::from_iter((0..THREADS).map(|_| occupy(&pool, 1)));
        for gate in gates {
            gate.open();
            thread::sleep(2 * GAP);
        }
        assert_few_sleeps(|| {
            while pool.stats().threads > 0 {
                thread::sleep(BRIEF);
            }
        });
    });
}

#[test]
fn the_cancel_of_a_timer_wakes_no_submitter() {
    alone(|| {
        let (pool, gate) = busy(0, wakeproof::OnFull::Block);
        let timers = Vec::from_iter((0..THREADS).map(|_| pool.schedule(HOUR, || ()).unwrap()));
        thread::scope(|scope| {
            (0..THREADS).for_each(|_| _ = scope.spawn(|| pool.execute(|| ()).unwrap()));
            thread::sleep(10 * BRIEF);
            assert_few_sleeps(|| {
                for timer in timers {
                    assert!(timer.cancel());
                    thread::sleep(GAP);
                }
            });
            gate.open();
        });
    });
}
