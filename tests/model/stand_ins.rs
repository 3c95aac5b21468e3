//! `mpsc`, `Barrier`, the `Once` family, and primitives in a `static`.

use std::panic;

use wakeproof::model::Checker;
use wakeproof::model::FailureKind::{Deadlock, Panic};

use crate::prims::{Ordering::SeqCst, *};
use crate::{MS, assert_says, fails, passes, quick, spawn_with, twins};

#[test]
fn a_channel_answers_one_thread_as_stds_does() {
    macro_rules! answers {
        ($mpsc:path, $seed:expr) => {{
            use $mpsc as mpsc;
            let mut rng = fastrand::Rng::with_seed($seed);
            let (tx, rx) = mpsc::sync_channel(rng.usize(..3));
            let (mut senders, mut receiver) = (vec![tx], Some(rx));
            Vec::from_iter((0..12).map(|item| match rng.u8(..16) {
                0 => format!("{:?}", senders.pop()),
                1 => format!("{:?}", receiver.take()),
                2 => format!("{:?}", senders.extend(senders.last().cloned())),
                3 => format!(
                    "{:?}",
                    receiver.as_ref().map(|it| it.recv_timeout(Duration::ZERO))
                ),
                4 => format!("{:?}", receiver.as_ref().map(|it| it.try_iter().count())),
                5..=8 => format!("{:?}", receiver.as_ref().map(|it| it.try_recv())),
                _ => format!("{:?}", senders.last().map(|it| it.try_send(item))),
            }))
        }};
    }
    for seed in 0..100 {
        let expected = answers!(std::sync::mpsc, seed);
        let body = move || assert_eq!(answers!(wakeproof::model::sync::mpsc, seed), expected);
        quick().shuttle_executions(1).run(body).unwrap();
    }
}

#[test]
fn a_channel_delivers_or_returns_each_item() {
    for bound in [0, 1, usize::MAX] {
        let coverage = Checker::new().run(move || {
            let (tx, rx) = mpsc::sync_channel(bound);
            let send =
                |(tx, item): (mpsc::SyncSender<u8>, u8)| thread::spawn(move || tx.send(item));
            let senders = [(tx.clone(), 1), (tx, 2)].map(send);
            let first = rx.recv().unwrap();
            let second = rx.recv_timeout(MS).ok();
            drop(rx);
            let results = senders.map(|it| it.join().unwrap());
            assert_eq!(results[usize::from(first) - 1], Ok(()));
            let other = results[2 - usize::from(first)];
            assert!(second.is_none() || second == Some(3 - first) && other.is_ok());
            assert!(bound > 0 || second.is_some() == other.is_ok());
        });
        assert!(coverage.unwrap().is_exhaustive());
    }
}

#[test]
fn a_sender_that_is_kept_hangs_the_receiver() {
    twins(Deadlock, |buggy| {
        let (tx, rx) = mpsc::channel();
        let theirs = tx.clone();
        thread::spawn(move || theirs.send(1));
        let _kept = Some(tx).filter(|_| buggy);
        assert_eq!(rx.iter().sum::<u32>(), 1);
    });
}

#[test]
fn a_barrier_holds_each_round_and_has_one_leader() {
    twins(Deadlock, |buggy| {
        let shared = Arc::new((Barrier::new(2 + usize::from(buggy)), AtomicU32::new(0)));
        let rounds = |(barrier, arrivals): &(Barrier, AtomicU32)| {
            [1, 2].map(|round| {
                arrivals.fetch_add(1, SeqCst);
                let is_leader = barrier.wait().is_leader();
                assert!(arrivals.load(SeqCst) >= 2 * round);
                is_leader
            })
        };
        let other = spawn_with(&shared, rounds);
        assert_eq!(rounds(&shared).map(|it| !it), other.join().unwrap());
    });
}

#[test]
fn statics_are_fresh_in_each_execution_of_each_check() {
    static START: Once = Once::new();
    static STARTS: AtomicI32 = AtomicI32::new(-5);
    static FIRST: OnceLock<usize> = OnceLock::new();
    static ARRIVED: LazyLock<Mutex<Vec<usize>>> = LazyLock::new(Mutex::default);
    static CHANGED: Condvar = Condvar::new();
    let arrive = |me: usize| {
        START.call_once(|| _ = STARTS.fetch_add(1, SeqCst));
        assert_eq!(STARTS.load(SeqCst), -4);
        let mut arrived = ARRIVED.lock().unwrap();
        arrived.push(me);
        assert_eq!(*FIRST.get_or_init(|| me), arrived[0]);
        CHANGED.notify_one();
    };
    let body = move || {
        thread::spawn(move || arrive(1));
        arrive(0);
        drop(CHANGED.wait_while(ARRIVED.lock().unwrap(), |arrived| arrived.len() != 2));
    };
    let checks = [(); 2].map(|()| std::thread::spawn(move || Checker::new().run(body)));
    for check in checks {
        assert!(check.join().unwrap().unwrap().is_exhaustive());
    }
}

#[test]
fn a_race_on_a_static_is_found_and_replays() {
    static NEXT_ID: AtomicU32 = AtomicU32::new(0);
    static CONFIG: OnceLock<u32> = OnceLock::new();
    fails(&quick(), Panic, || {
        let take = || NEXT_ID.swap(NEXT_ID.load(SeqCst) + 1, SeqCst);
        let other = thread::spawn(take);
        take();
        other.join().unwrap();
        assert_eq!(NEXT_ID.load(SeqCst), 2);
    });
    twins(Panic, |buggy| {
        thread::spawn(|| CONFIG.set(7));
        assert_eq!(
            if buggy {
                CONFIG.get()
            } else {
                Some(CONFIG.wait())
            },
            Some(&7)
        );
    });
}

#[test]
fn an_initializer_that_needs_itself_is_a_deadlock() {
    static LOOP: LazyLock<u32> = LazyLock::new(|| *LOOP + 1);
    fails(&quick(), Deadlock, || assert_eq!(*LOOP, 1));
}

#[test]
fn a_panic_poisons_a_once_and_not_a_once_lock() {
    let body = || {
        let (once, cell) = (Arc::new(Once::new()), OnceLock::new());
        let waiter = spawn_with(&once, Once::wait_force);
        assert!(panic::catch_unwind(|| once.call_once(|| panic!("first"))).is_err());
        assert!(panic::catch_unwind(|| once.call_once(|| ())).is_err());
        once.call_once_force(|state| assert!(state.is_poisoned()));
        assert!(once.is_completed() && waiter.join().is_ok());
        assert!(panic::catch_unwind(|| *cell.get_or_init(|| panic!("first"))).is_err());
        assert_eq!(
            (cell.get_or_init(|| 2), cell.clone().into_inner()),
            (&2, Some(2))
        );
    };
    quick().allow_panics().run(body).unwrap();
}

#[test]
fn a_lazy_lock_may_own_a_closure() {
    passes(|| {
        let (tx, rx) = mpsc::channel();
        let lazy = Arc::new(LazyLock::new(move || rx.recv().unwrap()));
        let other = spawn_with(&lazy, |lazy| **lazy);
        tx.send(7).unwrap();
        assert_eq!((**lazy, other.join().unwrap()), (7, 7));
    });
}

#[test]
fn one_condvar_with_two_mutexes_fails() {
    let failure = twins(Panic, |buggy| {
        let (locks, changed) = ([Mutex::new(()), Mutex::new(())], Condvar::new());
        for lock in [&locks[0], &locks[usize::from(buggy)]] {
            drop(changed.wait_timeout(lock.lock().unwrap(), MS));
        }
    });
    assert_says(failure, "condvar-1 was used with two mutexes");
}
