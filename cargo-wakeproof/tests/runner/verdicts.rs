//! Faulty tests fail with a useful report, correct ones pass, and the rest say why they were not judged.

use std::fs;

use crate::support::{command, directory, outcome, run, text, with_status};

#[test]
fn the_races_in_published_crates_are_found_and_replay() {
    let tests = run(
        "buggy-releases",
        "--locked --json --include-ignored joiner meet not_notified",
    )
    .tests();
    for (name, failure) in [
        ("parking_lot_waiter_is_not_notified", "lost wakeup"),
        ("threadpool_joiner_sees_its_job", "panic"),
        ("tokio_blocking_tasks_meet", "deadlock"),
    ] {
        assert_eq!(tests[name]["failure"], failure);
        let replay = format!("--replay {} {name}", text(&tests[name], "token"));
        for _ in 0..3 {
            run("buggy-releases", &replay).assert_has(1, &format!("FAILED ({failure}, replayed)"));
        }
    }
}

#[test]
fn sound_releases_pass() {
    let tests = run("sound-releases", "--locked --json --runs 1000").tests();
    assert_eq!(with_status(&tests, "passed").len(), 7);
}

#[test]
fn the_wake_bugs_are_found_and_their_twins_pass() {
    let tests = run("plain", "--test programs --json --runs 1000").tests();
    let mut passed = with_status(&tests, "passed");
    passed.retain(|name| name.starts_with("bug::"));
    // A futex gives no wakeup to a waiter that has timed out, so that bug cannot happen.
    assert_eq!(
        passed,
        ["bug::sleeper_counted_late", "bug::timeout_eats_notify"]
    );
    let failed = with_status(&tests, "failed");
    assert_eq!(failed.len(), 33);
    assert!(failed.iter().all(|name| name.starts_with("bug::")));
    assert_eq!(with_status(&tests, "passed").len(), 2 + 35);
}

#[test]
fn awkward_correct_tests_pass() {
    let tests = run("plain", "--test correct --json --runs 100").tests();
    assert_eq!(with_status(&tests, "ignored"), ["ignored"]);
    assert_eq!(with_status(&tests, "skipped"), ["skipped"]);
    assert_eq!(with_status(&tests, "passed").len(), tests.len() - 2);
    assert_eq!(tests["no_thread"]["runs"], 1);
    assert_eq!(tests["three_threads"]["runs"], 100);
    assert_eq!(tests["huge_number_of_threads"]["runs"], 2);
    assert_eq!(tests["huge_number_of_threads"]["threads"], 3001);
    assert_ne!(tests["a_timeout_guards"]["set_aside"], 0);
}

#[test]
fn each_fault_gets_its_kind_and_its_line_and_replays() {
    let tests = run("plain", "--test faulty --json").tests();
    let source = fs::read_to_string(directory("plain").join("faulty.rs")).unwrap();
    assert_eq!(tests.len(), source.matches("#[test]").count());
    for (name, test) in &tests {
        let (failure, report) = (text(test, "failure"), text(test, "report"));
        assert!(name.starts_with(&failure.replace(' ', "_")), "{name}");
        if let Some(index) = source
            .lines()
            .position(|it| it.ends_with(&format!("<- {name}")))
        {
            assert!(
                report.contains(&format!(" faulty.rs:{}\n", index + 1)),
                "{report}"
            );
        }
        let (_, replay) = report.rsplit_once("cargo wakeproof test ").unwrap();
        let replayed = run("plain", &format!("--json {replay}")).tests();
        assert_eq!(replayed[name]["token"], test["token"]);
    }

    let report = text(&tests["deadlock_of_two_locks"], "report");
    let words = Vec::from_iter(report.split_whitespace()).join(" ");
    assert!(words.contains("'a name of over fifteen bytes' blocked in Mutex::lock"));
    assert!(words.contains("1. 'deadlock_of_two_locks' is preempted") && !words.contains(" 2. "));
    assert!(words.contains("Output: holding lock 0 holding lock 1 To replay"));
    assert!(text(&tests["deadlock_in_recv"], "report").contains("blocked in Receiver::recv"));
}

#[test]
fn a_test_that_cannot_be_judged_says_why() {
    let scratch = tempfile::tempdir().unwrap();
    let mut command = command("plain", "--test unjudged");
    let outcome = outcome(command.env("MARKER", scratch.path().join("marker")));
    for line in [
        "blocks_in_the_kernel ... not judged: it blocks in the system call `pause`",
        "computes_for_ever ... not judged: a run took over 1 s",
        "exits_early ... not judged: it exits the process",
        "passes_only_once ... not judged: a run that passed fails when it is made again",
        "times_its_own_work ... not judged: it fails in every scheduled run",
        "0 passed; 0 failed; 5 not judged",
    ] {
        outcome.assert_has(0, line);
    }
}
