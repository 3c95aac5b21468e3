//! Programs that must be judged rightly with the default settings, and never passed in silence.

use wakeproof::model::{self, Checker, FailureKind, Pool};

use crate::prims::*;

fn failure(body: impl Fn() + Send + Sync + 'static) -> Option<FailureKind> {
    Checker::new().run(body).err().map(|failure| failure.kind())
}

fn is_exhaustive(checker: Checker, body: impl Fn() + Send + Sync + 'static) -> bool {
    checker.run(body).unwrap().is_exhaustive()
}

/// Pools discard their joins, so a worker's failed assertion must not depend on one.
#[test]
fn a_panic_behind_a_discarded_join_fails() {
    assert_eq!(
        failure(|| _ = thread::spawn(|| panic!("underflow")).join()),
        Some(FailureKind::Panic)
    );
}

/// Threads that share only std's locks, as when the imports were not swapped, have not been checked.
#[test]
fn a_lost_update_behind_std_locks_is_no_pass() {
    let body = || {
        let count = Arc::new(std::sync::Mutex::new(0));
        let bump = |count: &std::sync::Mutex<u32>| {
            let seen = *count.lock().unwrap();
            *count.lock().unwrap() = seen + 1;
        };
        let theirs = count.clone();
        let other = thread::spawn(move || bump(&theirs));
        bump(&count);
        other.join().unwrap();
        assert_eq!(*count.lock().unwrap(), 2);
    };
    assert!(
        !Checker::new()
            .run(body)
            .is_ok_and(|coverage| coverage.is_exhaustive())
    );
}

fn expiry_races_work(keep_alive: Duration, buggy: bool) {
    let shared = Arc::new((Mutex::new((true, false)), Condvar::new()));
    let theirs = shared.clone();
    let worker = thread::spawn(move || {
        let (state, changed) = &*theirs;
        let mut held = changed
            .wait_timeout_while(state.lock().unwrap(), keep_alive, |&mut (_, work)| !work)
            .unwrap()
            .0;
        if !std::mem::take(&mut held.1) {
            if buggy {
                drop(held);
                held = state.lock().unwrap();
            }
            held.0 = false;
        }
    });
    let mut state = shared.0.lock().unwrap();
    state.1 = state.0;
    shared.1.notify_one();
    drop(state);
    worker.join().unwrap();
    // If work was left for a worker that has gone, this waits for ever.
    drop(
        shared
            .1
            .wait_while(shared.0.lock().unwrap(), |&mut (_, work)| work),
    );
}

/// Real keep-alives are seconds long.
#[test]
fn a_long_keep_alive_races() {
    assert_eq!(
        failure(|| expiry_races_work(Duration::from_secs(10), true)),
        Some(FailureKind::Deadlock)
    );
    assert_eq!(
        failure(|| expiry_races_work(Duration::from_secs(10), false)),
        None
    );
}

/// std's `sleep` may last longer than it was asked to.
#[test]
fn a_sleep_may_be_late() {
    let tick = || {
        let (period, start) = (Duration::from_millis(2), Instant::now());
        thread::sleep(period);
        _ = period - start.elapsed();
    };
    assert_eq!(failure(tick), Some(FailureKind::Panic));
}

/// The checker sees no weak memory, so it must not call this search exhaustive.
#[test]
fn relaxed_atomics_are_not_covered() {
    let body = || {
        let shared = Arc::new((AtomicUsize::new(0), AtomicUsize::new(0)));
        let theirs = shared.clone();
        let writer = thread::spawn(move || {
            [&theirs.0, &theirs.1].map(|word| word.store(1, Ordering::Relaxed))
        });
        assert!(shared.1.load(Ordering::Relaxed) <= shared.0.load(Ordering::Relaxed));
        writer.join().unwrap();
    };
    assert!(
        !Checker::new()
            .run(body)
            .is_ok_and(|coverage| coverage.is_exhaustive())
    );
}

/// One preemption gives this order: main is interrupted while it holds `gate`. A search of one preemption must find it
/// with no help from sampling.
#[test]
fn a_bound_means_every_schedule_within_it() {
    fn next(tickets: &Mutex<u32>) -> u32 {
        let mut tickets = tickets.lock().unwrap();
        *tickets += 1;
        *tickets - 1
    }
    let body = || {
        let [gate, tickets, other] = [0; 3].map(|n| Arc::new(Mutex::new(n)));
        let (for_a, for_b, gate_for_b) = (tickets.clone(), tickets.clone(), gate.clone());
        let a = thread::spawn(move || next(&for_a));
        let b = thread::spawn(move || {
            let first = next(&for_b);
            let _held = gate_for_b.lock().unwrap();
            (first, next(&for_b))
        });
        drop((gate.lock().unwrap(), next(&other)));
        assert_ne!(
            (next(&tickets), a.join().unwrap(), b.join().unwrap()),
            (1, 3, (0, 2))
        );
    };
    let systematic = Checker::new().engines([model::Engine::Loom]);
    assert!(systematic.preemptions(1).run(body).is_err());
}

#[test]
fn a_small_pool_is_searched_to_the_end() {
    assert!(is_exhaustive(Checker::new().faults(0), || {
        assert_eq!(
            Pool::fixed(1)
                .unwrap()
                .submit(|| 7)
                .unwrap()
                .join()
                .unwrap(),
            7
        );
    }));
}
