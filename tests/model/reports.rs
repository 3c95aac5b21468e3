//! What a person sees: the report, a replay from the environment, and a quiet terminal.

use std::env;
use std::process::{Command, Output};

use wakeproof::model::{self, Checker, Engine, FailureKind};

use crate::prims::*;
use crate::{fails, passes, spawn_with};

const FIRST_LINE: u32 = line!() + 1;
fn opposite_orders() {
    let locks = Arc::new([Mutex::new(()), Mutex::new(())]);
    let other = spawn_with(&locks, |[a, b]| {
        let _b = b.lock();
        let _a = a.lock();
    });
    let a = locks[0].lock();
    drop((locks[1].lock(), a));
    other.join().unwrap();
}

#[test]
fn the_report_says_who_waits_where_and_who_holds_what() {
    let expected = "\
Deadlock: all threads are blocked, and no timer is pending.
Threads:
main waits for mutex-2 at @7
thread-1 waits for mutex-1 at @4
Primitives:
mutex-1 made at @1 held by main since @6
mutex-2 made at @1 held by thread-1 since @3
Steps:
main thread-1
spawn thread-1 . @2
lock mutex-1 . @6
. lock mutex-2 @3
. block on mutex-1 @4
block on mutex-2 . @7";
    let loom = Checker::new().engines([Engine::Loom]);
    let failure = fails(&loom, FailureKind::Deadlock, opposite_orders);
    // Lines are counted from the top of `opposite_orders`.
    let shorten = |word: &str| match word.strip_prefix(concat!(file!(), ":")) {
        Some(place) => {
            let line: u32 = place.split(':').next().unwrap().parse().unwrap();
            format!("@{}", line - FIRST_LINE)
        }
        None => word.into(),
    };
    let report = failure.to_string();
    let lines = report.lines().filter(|line| !line.is_empty());
    let words = lines.map(|line| line.split_whitespace().map(shorten).collect::<Vec<_>>());
    let lines: Vec<_> = words.map(|words| words.join(" ")).collect();
    let replay = format!(
        "To replay it, set WAKEPROOF_REPLAY={}",
        failure.replay_token()
    );
    assert_eq!(lines.join("\n"), format!("{expected}\n{replay}"));
}

#[test]
fn a_schedule_is_shortened_to_the_switches_that_matter() {
    for seed in 0..3 {
        let failure = fails(&Checker::new().seed(seed), FailureKind::Deadlock, || {
            let noise = Arc::new(AtomicU32::new(0));
            let count =
                |noise: &AtomicU32| (0..8).map(|_| noise.fetch_add(1, Ordering::SeqCst)).last();
            let others = [spawn_with(&noise, count), spawn_with(&noise, count)];
            count(&noise);
            assert!(others.map(|it| it.join()).iter().all(Result::is_ok));
            opposite_orders();
        });
        // The version, the rules, the fingerprint and the checksum; the rest are deviations.
        assert!(
            failure.replay_token().split('-').count() <= 4 + 2,
            "{failure}"
        );
    }
}

fn run_child(test: &str, token: &str) -> (Output, String) {
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", test, "--ignored", "--nocapture"]);
    let output = child.env("WAKEPROOF_REPLAY", token).output().unwrap();
    let stderr = String::from_utf8(output.stderr.clone()).unwrap();
    (output, stderr)
}

#[test]
#[ignore = "fails on purpose, as a child process"]
fn child_with_a_deadlock() {
    model::check(opposite_orders);
}

#[test]
fn the_environment_replays_a_token() {
    let failure = Checker::new().run(opposite_orders).unwrap_err();
    let garbled = "Misuse: the replay token is garbled".to_string();
    for (token, report) in [
        (failure.replay_token(), failure.to_string()),
        ("?", garbled),
    ] {
        let (output, stderr) = run_child("reports::child_with_a_deadlock", token);
        assert_eq!(output.status.code(), Some(101));
        assert!(stderr.contains(&report), "{stderr}");
    }
}

#[test]
#[ignore = "runs as a child process"]
fn child_with_panics() {
    passes(|| assert!(thread::spawn(|| panic!("inside")).join().is_err()));
    assert!(std::panic::catch_unwind(|| panic!("outside")).is_err());
}

#[test]
fn only_panics_outside_a_check_are_printed() {
    let (output, stderr) = run_child("reports::child_with_panics", "");
    assert!(output.status.success(), "{stderr}");
    assert_eq!(stderr.matches("panicked").count(), 1, "{stderr}");
    assert!(stderr.contains("outside") && !stderr.contains("schedule"));
}

#[test]
#[ignore = "aborts on purpose, as a child process"]
fn child_with_a_double_panic() {
    model::check(|| {
        let _second = crate::panics::OnDrop(|| panic!("second"));
        panic!("first");
    });
}

#[test]
fn an_abort_that_cannot_be_stopped_names_both_panics() {
    let (output, stderr) = run_child("reports::child_with_a_double_panic", "");
    assert!(!output.status.success());
    assert!(
        stderr.contains(": first\nAs it unwound, a Drop panicked at"),
        "{stderr}"
    );
    assert!(stderr.contains(": second\n"), "{stderr}");
}

#[test]
fn without_the_feature_no_engine_is_built() {
    let tree = |features: &str| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([
            "tree",
            "--locked",
            "-p",
            "wakeproof",
            "-e",
            "no-dev",
            "--features",
            features,
        ]);
        let output = cargo.args(["--prefix", "none"]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let tree = String::from_utf8(output.stdout).unwrap();
        ["loom ", "shuttle "].map(|name| tree.lines().any(|line| line.starts_with(name)))
    };
    assert_eq!((tree(""), tree("model")), ([false; 2], [true; 2]));
}

/// Loses a wakeup only after a few of many possible switches, so that shortening has much to do.
fn lost_after_switches(limit: Option<Duration>) {
    let count = Arc::new(AtomicU32::new(0));
    let add = |count: &AtomicU32| [(); 150].map(|()| count.fetch_add(1, Ordering::SeqCst));
    let other = spawn_with(&count, add);
    let seen = add(&count);
    other.join().unwrap();
    let switches = seen.windows(2).filter(|it| it[1] != it[0] + 1).count();

    let ready = crate::monitor(false);
    spawn_with(&ready, move |(ready, changed)| {
        *ready.lock().unwrap() = true;
        if switches < 2 {
            changed.notify_one();
        }
    });
    thread::spawn(|| thread::sleep(Duration::from_secs(1)));
    let (guard, changed) = (ready.0.lock().unwrap(), &ready.1);
    match limit {
        Some(limit) => drop(changed.wait_timeout_while(guard, limit, |ready| !*ready)),
        None => drop(changed.wait_while(guard, |ready| !*ready)),
    }
}

#[test]
fn a_failing_check_leaves_few_threads_parked() {
    for limit in [None, Some(Duration::from_secs(5))] {
        for seed in 0..4 {
            // An execution that is given up never drops its clone.
            let running = Arc::new(());
            let theirs = Arc::downgrade(&running);
            let failure = Checker::new().seed(seed).run(move || {
                let _running = theirs.upgrade();
                lost_after_switches(limit);
            });
            let parked = Arc::strong_count(&running) - 1;
            assert!(failure.is_err() && parked <= 20, "seed {seed}: {parked}");
        }
    }
}
