//! The corners of std's primitives that plain loom or shuttle leave out.

use wakeproof::model::FailureKind::{Deadlock, Panic};
use wakeproof::model::{Checker, Engine};

use crate::prims::{Ordering::SeqCst, *};
use crate::{fails, monitor, passes, quick, spawn_with, twins};

/// Each engine has to find it alone.
#[track_caller]
fn each_engine_finds_a_panic(body: fn()) {
    for engine in [Engine::Shuttle, Engine::Loom] {
        fails(&Checker::new().engines([engine]), Panic, body);
    }
}

#[test]
fn try_lock_can_meet_the_shortest_critical_section() {
    each_engine_finds_a_panic(|| {
        let lock = Arc::new(Mutex::new(()));
        spawn_with(&lock, |lock| drop(lock.lock()));
        assert!(lock.try_lock().is_ok());
    });
    each_engine_finds_a_panic(|| {
        let lock = Arc::new(RwLock::new(()));
        spawn_with(&lock, |lock| drop(lock.read()));
        assert!(lock.try_write().is_ok());
    });
}

#[test]
fn a_thread_may_not_have_finished_after_its_last_step() {
    each_engine_finds_a_panic(|| {
        let done = Arc::new(AtomicBool::new(false));
        let other = spawn_with(&done, |done| done.store(true, SeqCst));
        assert!(!done.load(SeqCst) || other.is_finished());
    });
}

#[test]
fn notify_one_may_pass_over_the_longest_waiter() {
    each_engine_finds_a_panic(|| {
        let shared = monitor(());
        let order = Arc::new(Mutex::new(Vec::new()));
        for name in 0..2 {
            let order = order.clone();
            spawn_with(&shared, move |(lock, changed)| {
                drop(changed.wait(lock.lock().unwrap()));
                order.lock().unwrap().push(name);
            });
            // Long enough for the others to come to rest.
            thread::sleep(Duration::from_secs(1));
        }
        let both_wait = shared.1.blocked_threads() == 2;
        shared.1.notify_one();
        thread::sleep(Duration::from_secs(1));
        assert!(!both_wait || *order.lock().unwrap() == [0]);
        shared.1.notify_all();
    });
}

#[test]
fn compare_exchange_weak_may_fail_for_no_reason() {
    each_engine_finds_a_panic(|| {
        assert!(
            AtomicU8::new(0)
                .compare_exchange_weak(0, 1, SeqCst, SeqCst)
                .is_ok()
        );
    });
    passes(|| {
        assert!(
            AtomicU8::new(0)
                .compare_exchange(0, 1, SeqCst, SeqCst)
                .is_ok()
        )
    });
}

#[test]
fn a_thread_may_keep_its_arc_after_its_last_unlock() {
    fails(&Checker::new(), Panic, || {
        let done = Arc::new(Mutex::new(false));
        spawn_with(&done, |done| *done.lock().unwrap() = true);
        let is_done = *done.lock().unwrap();
        assert!(!is_done || Arc::strong_count(&done) == 1);
    });
}

#[test]
fn readers_share_and_a_writer_excludes() {
    twins(Deadlock, |writes| {
        let lock = Arc::new(RwLock::new(()));
        let _reading = lock.read().unwrap();
        let other = spawn_with(&lock, move |lock| match writes {
            true => drop(lock.write()),
            false => drop(lock.read()),
        });
        other.join().unwrap();
    });
}

#[test]
fn atomics_compute_as_stds_do() {
    passes(|| {
        let count = Arc::new(AtomicI64::new(1));
        let double = |count: &AtomicI64| count.fetch_update(SeqCst, SeqCst, |n| Some(2 * n));
        let other = spawn_with(&count, double);
        assert!(double(&count).is_ok() && other.join().unwrap().is_ok());
        assert_eq!(
            (count.fetch_sub(5, SeqCst), count.fetch_max(3, SeqCst)),
            (4, -1)
        );
        assert_eq!(format!("{count:?}"), "3");
        assert!(!AtomicBool::default().fetch_not(SeqCst));
    });
}

#[test]
fn threads_have_stacks_as_large_as_stds() {
    fn use_a_megabyte() {
        std::hint::black_box(&mut [0_u8; 1 << 19]);
    }
    let body = || {
        use_a_megabyte();
        thread::spawn(use_a_megabyte).join().unwrap();
        let big = thread::Builder::new().stack_size(16 << 20);
        let big = big.spawn(|| std::hint::black_box(&mut [0_u8; 4 << 20]).len());
        assert_eq!(big.unwrap().join().unwrap(), 4 << 20);
    };
    quick()
        .shuttle_executions(4)
        .loom_executions(4)
        .run(body)
        .unwrap();
}

#[test]
fn the_types_have_stds_traits_and_const_constructors() {
    fn shareable<T: Send + Sync + Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe>() {}
    shareable::<(Mutex<u8>, RwLock<u8>, Condvar, AtomicPtr<u8>, Instant)>();

    #[derive(Debug, Default)]
    struct Everything(Mutex<u8>, RwLock<u8>, Condvar, AtomicUsize);
    let made = const {
        Everything(
            Mutex::new(0),
            RwLock::new(0),
            Condvar::new(),
            AtomicUsize::new(0),
        )
    };
    assert_eq!(format!("{made:?}"), format!("{:?}", Everything::default()));
    let Everything(mutex, mut rwlock, condvar, atomic) = made;
    assert_eq!(
        format!("{mutex:?}"),
        format!("{:?}", std::sync::Mutex::new(0))
    );
    assert_eq!(
        format!("{condvar:?}"),
        format!("{:?}", std::sync::Condvar::new())
    );
    assert_eq!((*rwlock.get_mut().unwrap(), atomic.into_inner()), (0, 0));

    passes(|| {
        let slice: Arc<Mutex<[u8]>> = Arc::new(Mutex::from([1, 2]));
        assert_eq!(format!("{:?}", slice.lock().unwrap()), "[1, 2]");
    });
}

#[test]
fn a_downgrade_lets_readers_in_and_keeps_writers_out() {
    passes(|| {
        let lock = Arc::new(RwLock::new(0));
        let mut writing = lock.write().unwrap();
        let reader = spawn_with(&lock, |lock| *lock.read().unwrap());
        *writing = 1;
        let reading = RwLockWriteGuard::downgrade(writing);
        assert_eq!(reader.join().unwrap(), 1);
        spawn_with(&lock, |lock| *lock.write().unwrap() = 2);
        assert!(lock.try_write().is_err() && *reading == 1);
    });
}

#[test]
fn an_update_loses_no_other_update() {
    passes(|| {
        let count = Arc::new(AtomicU8::new(1));
        let other = spawn_with(&count, |count| count.update(SeqCst, SeqCst, |n| 3 * n));
        let before = count.try_update(SeqCst, SeqCst, |n| Some(2 * n)).unwrap();
        assert!(matches!((before, other.join().unwrap()), (1, 2) | (3, 1)));
        assert_eq!(count.try_update(SeqCst, SeqCst, |_| None), Err(6));
    });
}
