//! Panics, poison, and `Drop`s that lock while unwinding. None of it may abort the process.

use std::panic::{self, AssertUnwindSafe};

use wakeproof::model::FailureKind::{self, Deadlock, Panic};
use wakeproof::model::{Checker, Failure};

use crate::prims::*;
use crate::{OnDrop, assert_says, child, fails, monitor, quick, spawn_with};

fn lenient() -> Checker {
    quick().allow_panics()
}

#[track_caller]
fn passes(body: impl Fn() + Send + Sync + 'static) {
    lenient().run(body).unwrap();
}

#[track_caller]
fn twins(kind: FailureKind, bug: fn(bool)) -> Failure {
    passes(move || bug(false));
    fails(&lenient(), kind, move || bug(true))
}

#[test]
fn a_panic_anywhere_fails_the_check_unless_that_is_allowed() {
    let bodies: [fn(); 5] = [
        || drop(thread::spawn(|| panic!("detached"))),
        || drop(thread::spawn(|| panic!("joined")).join()),
        || drop(panic::catch_unwind(|| panic!("caught"))),
        || drop(thread::spawn(|| panic::resume_unwind(Box::new("unhooked"))).join()),
        || {
            let lock = Mutex::new(());
            drop(panic::catch_unwind(|| {
                let _held = lock.lock();
                panic::resume_unwind(Box::new("unhooked and caught"));
            }));
        },
    ];
    for body in bodies {
        assert_says(fails(&quick(), Panic, body), "Checker::allow_panics");
        passes(body);
    }
    fails(&lenient(), Panic, || panic!("the body"));
}

#[test]
#[ignore = "replaces the panic hook, as a child process"]
fn child_that_replaces_the_hook() {
    passes(|| ());
    panic::set_hook(Box::new(|_| ()));
    fails(&quick(), Panic, || {
        drop(panic::catch_unwind(|| panic!("caught")))
    });
}

#[test]
fn a_replaced_hook_hides_no_panic() {
    assert_eq!(
        child("panics::child_that_replaces_the_hook", &[]).0,
        Some(0)
    );
}

#[test]
fn a_hang_after_a_panic_names_the_panic() {
    let body = || {
        let done = monitor(false);
        spawn_with(&done, |_| panic!("before the notify"));
        drop(done.1.wait_while(done.0.lock().unwrap(), |done| !*done));
    };
    let headline = format!("Panic: thread-1 panicked at {}:", file!());
    assert!(
        fails(&quick(), Panic, body)
            .to_string()
            .starts_with(&headline)
    );
    assert_says(fails(&lenient(), Deadlock, body), "before the notify");
}

#[test]
fn a_panic_poisons_the_locks_of_that_thread_only() {
    passes(|| {
        let locks = Arc::new((Mutex::new(0), RwLock::new(0), RwLock::new(0), Mutex::new(0)));
        let doomed = spawn_with(&locks, |(mutex, written, read, bystanders)| {
            let _locks_while_unwinding = OnDrop(|| {
                assert!(thread::panicking());
                *bystanders.lock().unwrap() += 1;
            });
            let _held = (mutex.lock(), written.write(), read.read());
            panic!("on purpose");
        });
        let (mutex, written, read, bystanders) = &*locks;
        let guard = bystanders.lock().unwrap();
        thread::yield_now();
        assert!(!thread::panicking());
        drop(guard);
        assert!(doomed.join().is_err());
        assert!(mutex.is_poisoned() && written.read().is_err() && !read.is_poisoned());
        assert!(matches!(mutex.try_lock(), Err(TryLockError::Poisoned(_))));
        mutex.clear_poison();
        assert!(mutex.lock().is_ok());
        assert_eq!(*bystanders.lock().unwrap(), 1);
    });
}

#[test]
fn a_wait_reports_poison() {
    passes(|| {
        let shared = monitor(());
        let guard = shared.0.lock().unwrap();
        let doomed = spawn_with(&shared, |(lock, changed)| {
            let _guard = lock.lock();
            changed.notify_one();
            panic::resume_unwind(Box::new(()));
        });
        assert!(shared.1.wait_while(guard, |()| true).is_err());
        assert!(doomed.join().is_err());
    });
}

#[test]
fn a_caught_panic_is_no_failure_and_does_not_cloud_one() {
    let failure = twins(Deadlock, |buggy| {
        let lock = Mutex::new(());
        let guard = lock.lock().unwrap();
        assert!(panic::catch_unwind(|| panic!("caught")).is_err());
        if buggy {
            drop(lock.lock());
        }
        drop(guard);
        assert!(!lock.is_poisoned() && !thread::panicking());
    });
    assert!(!failure.to_string().contains("caught"), "{failure}");
}

#[test]
fn a_drop_that_waits_for_a_lock_of_its_own_thread_is_reported() {
    fn body() {
        let lock = Mutex::new(());
        let _guard = lock.lock();
        let _relocks = OnDrop(|| drop(lock.lock()));
        panic!("first");
    }
    fails(&lenient(), Panic, body);
    let failure = fails(&lenient(), Deadlock, || drop(thread::spawn(body).join()));
    assert!(failure.to_string().contains("while unwinding from a panic"));
}

#[test]
fn a_drop_that_unwraps_a_poisoned_lock_is_reported() {
    let failure = twins(Panic, |buggy| {
        let lock = Mutex::new(0);
        let caught = panic::catch_unwind(AssertUnwindSafe(|| {
            let _counts = OnDrop(|| match buggy {
                true => *lock.lock().unwrap() += 1,
                false => *lock.lock().unwrap_or_else(PoisonError::into_inner) += 1,
            });
            let _guard = lock.lock();
            panic!("first");
        }));
        assert!(caught.is_err());
    });
    let report = failure.to_string();
    assert!(
        report.contains("PoisonError") && report.contains("first"),
        "{report}"
    );
}

#[test]
fn a_drop_that_asserts_under_a_lock_is_reported() {
    let failure = fails(&lenient(), Panic, || {
        let open = Mutex::new(1);
        let _checks = OnDrop(|| assert_eq!(*open.lock().unwrap(), 0));
        panic!("first");
    });
    assert!(
        failure.to_string().contains("aborts a real program"),
        "{failure}"
    );
}

#[test]
fn a_drop_that_unwraps_a_failed_join_is_reported() {
    twins(Panic, |buggy| {
        let mut worker = Some(thread::spawn(|| panic!("in the worker")));
        let joins = OnDrop(move || {
            let outcome = worker.take().unwrap().join();
            if buggy {
                outcome.unwrap();
            }
        });
        let owner = thread::spawn(move || {
            let _joins = joins;
            panic!("in the owner");
        });
        assert!(owner.join().is_err());
    });
}
