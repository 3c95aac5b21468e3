//! Bad input gets a message that names the cause, and never a hang or an abort.

use std::panic;
use std::sync::atomic::AtomicUsize as RealCounter;

use wakeproof::model::FailureKind::{Deadlock, Misuse};
use wakeproof::model::{self, Checker, Engine, Failure};

use crate::prims::{Ordering::SeqCst, *};
use crate::{MS, fails, quick, spawn_with};

#[track_caller]
fn assert_misuse<T: std::fmt::Debug>(result: Result<T, Failure>, cause: &str) {
    let failure = result.unwrap_err();
    assert_eq!(failure.kind(), Misuse, "{failure}");
    assert!(failure.to_string().contains(cause), "{failure}");
}

#[track_caller]
fn assert_panics(cause: &str, code: fn()) {
    let payload = panic::catch_unwind(code).unwrap_err();
    let literal = payload.downcast_ref::<&str>().map(|it| it.to_string());
    let message = literal.or(payload.downcast_ref().cloned()).unwrap();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn a_primitive_outside_a_check_says_so() {
    let uses: [fn(); 8] = [
        || drop(Mutex::new(0).lock()),
        || drop(RwLock::new(0).try_read()),
        || Condvar::new().notify_one(),
        || AtomicBool::new(false).store(true, SeqCst),
        || drop(thread::spawn(|| ())),
        || assert!(Instant::now().elapsed() < MS),
        // Their `Drop`s lock again while that panic unwinds.
        || model::bounded(1).0.send(1).unwrap(),
        || drop(model::Pool::fixed(1)),
    ];
    for code in uses {
        assert_panics("outside a check", code);
    }
}

#[test]
fn a_lock_that_outlives_the_body_is_named() {
    static COUNT: Mutex<u32> = Mutex::new(0);
    let made_at = format!("Mutex made at {}:{}", file!(), line!() - 1);
    let failure = fails(&quick(), Misuse, || *COUNT.lock().unwrap() += 1);
    assert!(failure.to_string().contains(&made_at), "{failure}");

    let captured = RwLock::new(false);
    assert_misuse(quick().run(move || drop(captured.read())), "LazyLock");
}

#[test]
fn blocking_on_stds_primitives_is_named() {
    let result = quick().stall_timeout(500 * MS).run(|| {
        let (tx, rx) = std::sync::mpsc::channel();
        thread::spawn(move || tx.send(()));
        rx.recv().unwrap();
    });
    assert_misuse(result.clone(), "blocked on one of std's primitives");
    assert_misuse(result, "cargo wakeproof test");
}

#[test]
fn a_body_that_does_not_replay_is_named() {
    for engine in [Engine::Shuttle, Engine::Loom] {
        let runs = RealCounter::new(0);
        let wanders = move || {
            let lock = Arc::new(Mutex::new(()));
            spawn_with(&lock, |lock| drop(lock.lock()));
            for _ in 0..=runs.fetch_add(1, SeqCst) % 3 {
                drop(lock.lock());
            }
        };
        assert_misuse(quick().engines([engine]).run(wanders), "does not replay");
    }
    let runs = RealCounter::new(0);
    let fails_once = move || assert_ne!(runs.fetch_add(1, SeqCst), 7);
    assert_misuse(quick().run(fails_once), "did not repeat");
}

#[test]
fn a_bad_token_is_refused() {
    let failure = fails(&quick(), Deadlock, thread::park);
    let token = failure.replay_token();
    let replay = |token: &str| Checker::new().replay(token, thread::park);

    assert_eq!(replay(&format!(" {token}\n")), Err(failure.clone()));
    for garbage in ["", "wp", "wp2-", "wp2-é-", "91012a"] {
        assert_misuse(replay(garbage), "garbled");
    }
    for at in "wp2-".len()..token.len() {
        let (before, after) = (&token[..at], &token[at + 1..]);
        assert_misuse(replay(before), "garbled");
        assert_misuse(replay(&format!("{before}{after}")), "garbled");
    }
    assert_misuse(replay(&token.replacen("wp2", "wp1", 1)), "version 1");
    let changed = Checker::new().replay(token, thread::yield_now);
    assert_misuse(changed, "The code has changed");
}

#[test]
fn settings_that_would_check_nothing_are_refused() {
    assert_panics("shards count from 1", || drop(quick().shard(0, 4)));
    assert_panics("no shard 5 of 4", || drop(quick().shard(5, 4)));
    assert_panics("checks nothing", || drop(quick().shuttle_executions(0)));
    assert_panics("checks nothing", || drop(quick().loom_executions(0)));
    assert_panics("needs an engine", || drop(quick().engines([])));
}

#[test]
fn a_real_sleep_that_is_shorter_than_the_stall_timeout_is_named() {
    for (pause, steps) in [(45 * MS, 1), (150 * MS, 100)] {
        let checker = Checker::new()
            .shuttle_executions(40)
            .engines([Engine::Shuttle]);
        let result = checker.stall_timeout(1000 * MS).run(move || {
            let count = AtomicU32::new(0);
            (0..steps).for_each(|step| count.store(step, SeqCst));
            std::thread::sleep(pause);
        });
        assert_misuse(result, "blocked on one of std's primitives");
    }
}

#[test]
fn a_thread_of_stds_in_the_body_is_named() {
    let bodies: [fn(); 4] = [
        || {
            let count = Mutex::new(0);
            std::thread::scope(|scope| drop(scope.spawn(|| *count.lock().unwrap() += 1)));
        },
        || std::thread::spawn(|| thread::sleep(MS)).join().unwrap(),
        || {
            let main = thread::current();
            drop(std::thread::spawn(move || main.unpark()).join());
            thread::park();
        },
        || drop(std::thread::spawn(Instant::now).join()),
    ];
    for body in bodies {
        assert_misuse(quick().run(body), "started with std::thread");
    }
    // One that keeps away from the model's primitives is not the cause of anything.
    fails(&quick(), Deadlock, || {
        std::thread::spawn(|| ()).join().unwrap();
        thread::park();
    });
}

/// Uses a primitive outside a check, and runs `cleanup` as that panic unwinds.
fn unwind_through(cleanup: fn()) {
    let _cleanup = crate::OnDrop(cleanup);
    thread::yield_now();
}

#[test]
fn a_drop_outside_a_check_does_not_panic_again() {
    assert_panics("outside a check", || {
        unwind_through(|| {
            let (lock, never) = (Mutex::new(()), Condvar::new());
            let guard = never
                .wait_while(lock.try_lock().unwrap(), |()| true)
                .unwrap();
            assert!(lock.try_lock().is_err());
            let mut guard = never.wait_timeout_while(guard, MS, |()| true).unwrap().0;
            let start = Instant::now();
            while start.elapsed() < Duration::from_secs(5) {
                guard = never.wait_timeout(guard, 100 * MS).unwrap().0;
            }
            assert!(never.wait_timeout(guard, MS).unwrap().1.timed_out());
            assert_eq!(never.blocked_threads(), 0);
            thread::current().unpark();
            thread::park();
            thread::park_timeout(MS);
            let helper = thread::spawn(|| 7);
            assert!(helper.is_finished());
            assert_eq!(helper.join().unwrap(), 7);
        });
    });
}

#[test]
#[ignore = "ends the process on purpose, as a child process"]
fn child_that_waits_for_ever_outside_a_check() {
    unwind_through(|| {
        let (done, changed) = (Mutex::new(false), Condvar::new());
        let mut done = done.lock().unwrap();
        while !*done {
            done = changed.wait(done).unwrap();
        }
    });
}

#[test]
fn a_drop_that_waits_for_ever_outside_a_check_says_so_past_the_capture() {
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let test = "misuse::child_that_waits_for_ever_outside_a_check";
    let output = child.args(["--exact", test, "--ignored"]).output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(101));
    assert!(stderr.contains("outside a check"), "{stderr}");
}
