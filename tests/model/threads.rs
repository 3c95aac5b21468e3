//! What each thread has of its own: thread-locals and a stack.

use std::cell::{Cell, RefCell};
use std::hint::black_box;

use wakeproof::model::FailureKind::{Deadlock, StackOverflow};
use wakeproof::model::{self, Checker};

use crate::prims::*;
use crate::{OnDrop, assert_says, child, fails, monitor, passes, quick, spawn_with};

/// The same tests, with the model's macro and with std's, which is easy to leave unswapped.
macro_rules! thread_local_tests {
    ($module:ident, $thread_local:path) => {
        mod $module {
            use super::*;

            type Farewell = OnDrop<Box<dyn FnMut()>>;

            $thread_local! {
                static IS_WORKER: Cell<bool> = const { Cell::new(false) };
                static FAREWELL: RefCell<Option<Farewell>> = RefCell::new(None);
            }

            #[test]
            fn code_that_hangs_by_a_thread_local_fails() {
                fails(&Checker::new(), Deadlock, || {
                    let done = monitor(false);
                    IS_WORKER.set(true);
                    spawn_with(&done, |(done, changed)| {
                        *done.lock().unwrap() = IS_WORKER.get();
                        changed.notify_one();
                    });
                    drop(done.1.wait_while(done.0.lock().unwrap(), |done| !*done));
                });
            }

            #[test]
            fn each_thread_of_each_execution_starts_afresh() {
                passes(|| {
                    let claim = || assert!(!IS_WORKER.replace(true));
                    let other = thread::spawn(claim);
                    claim();
                    other.join().unwrap();
                });
            }

            #[test]
            fn a_value_is_dropped_before_its_thread_is_joined() {
                passes(|| {
                    let count = Arc::new(Mutex::new(0));
                    let theirs = count.clone();
                    let other = thread::spawn(move || {
                        FAREWELL.set(Some(OnDrop(Box::new(move || *theirs.lock().unwrap() += 1))));
                    });
                    other.join().unwrap();
                    assert_eq!(*count.lock().unwrap(), 1);
                });
            }
        }
    };
}

thread_local_tests!(the_models, model::thread_local);
thread_local_tests!(stds, std::thread_local);

#[test]
fn a_search_that_needs_os_threads_says_so_and_leaves_few_behind() {
    thread_local!(static IS_TAKEN: Cell<bool> = const { Cell::new(false) });
    let body = || {
        assert!(!IS_TAKEN.replace(true));
        thread::spawn(|| {
            loop {
                thread::park()
            }
        });
    };
    let coverage = Checker::new().allow_endless("thread-1").run(body).unwrap();
    assert_eq!(coverage.of(model::Engine::Shuttle).executions(), 200);
    assert_says(coverage, "on OS threads");
}

#[test]
fn a_thread_local_cannot_be_used_after_its_drop() {
    model::thread_local!(static GONE: OnDrop<fn()> = OnDrop(|| assert!(GONE.try_with(|_| ()).is_err())));
    passes(|| GONE.with(|_| ()));
}

/// Uses about a kilobyte of stack at each level.
fn recurse(levels: usize, each: fn()) {
    let frame = black_box([0_u8; 1000]);
    each();
    if levels > 0 {
        recurse(levels - 1, each);
    }
    black_box(&frame);
}

#[test]
fn a_stack_overflow_says_so() {
    let steps: [fn(); 2] = [|| (), thread::yield_now];
    for step in steps {
        let failure = fails(&quick(), StackOverflow, move || {
            thread::spawn(move || recurse(usize::MAX, step));
        });
        assert_says(failure, "thread-1 has overflowed its stack");
    }
}

#[test]
#[ignore = "runs as a child process"]
fn child_that_needs_a_large_stack() {
    let checker = quick().shuttle_executions(3);
    checker
        .run(|| thread::spawn(|| recurse(5_000, || ())).join().unwrap())
        .unwrap();
}

#[test]
fn rust_min_stack_is_obeyed() {
    let with = |size| {
        child(
            "threads::child_that_needs_a_large_stack",
            &[("RUST_MIN_STACK", size)],
        )
    };
    assert_eq!(with("33554432").0, Some(0));
    assert_says(with("2097152").1, "overflowed its stack of 2048 KiB");
}
