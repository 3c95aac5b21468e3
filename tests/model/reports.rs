//! What a person sees: the report, a replay from the environment, and a quiet terminal.

use std::process::Command;

use wakeproof::model::{self, Checker, Engine, FailureKind};

use crate::prims::*;
use crate::{child, fails, quick, spawn_with};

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
    let search = Checker::new().engines([Engine::Loom]);
    let failure = fails(&search, FailureKind::Deadlock, opposite_orders);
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
        let (code, stderr) = child(
            "reports::child_with_a_deadlock",
            &[("WAKEPROOF_REPLAY", token)],
        );
        assert_eq!(code, Some(101));
        assert!(stderr.contains(&report), "{stderr}");
    }
}

#[test]
#[ignore = "runs as a child process"]
fn child_with_panics() {
    let body = || assert!(thread::spawn(|| panic!("inside")).join().is_err());
    quick().allow_panics().run(body).unwrap();
    assert!(std::panic::catch_unwind(|| panic!("outside")).is_err());
}

#[test]
fn only_panics_outside_a_check_are_printed() {
    let (code, stderr) = child("reports::child_with_panics", &[]);
    assert_eq!(code, Some(0), "{stderr}");
    assert_eq!(stderr.matches("panicked").count(), 1, "{stderr}");
    assert!(stderr.contains("outside") && !stderr.contains("schedule"));
}

#[test]
#[ignore = "aborts on purpose, as a child process"]
fn child_with_a_double_panic() {
    model::check(|| {
        let _second = crate::OnDrop(|| panic!("second"));
        panic!("first");
    });
}

#[test]
fn an_abort_that_cannot_be_stopped_names_both_panics() {
    let (code, stderr) = child("reports::child_with_a_double_panic", &[]);
    assert_ne!(code, Some(0));
    assert!(
        stderr.contains(": first\nAs it unwound, a Drop panicked at"),
        "{stderr}"
    );
    assert!(stderr.contains(": second\n"), "{stderr}");
}

#[test]
fn only_the_feature_builds_the_checker_and_nothing_builds_loom() {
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
        ["wakeproof-check ", "loom ", "shuttle "]
            .map(|name| tree.lines().any(|line| line.starts_with(name)))
    };
    assert_eq!(
        (tree(""), tree("model")),
        ([false; 3], [true, false, false])
    );
}
