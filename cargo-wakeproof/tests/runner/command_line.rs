//! Flags, settings, tokens and interruption.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::support::{Outcome, command, outcome, run, text};

#[test]
fn a_pass_says_what_was_sampled() {
    let line = "test three_threads ... ok (sampled 1,000 runs, 3 threads)\n";
    run("plain", "--test correct three_threads --runs 1000").assert_has(0, line);
}

#[test]
fn shards_share_the_runs() {
    let runs = ["1/3", "2/3", "3/3"].map(|shard| {
        let arguments = format!("--test correct three_threads --json --runs 20 --shard {shard}");
        run("plain", &arguments).tests()["three_threads"]["runs"].clone()
    });
    assert_eq!(runs, [6, 7, 7]);
}

#[test]
fn the_failure_that_is_found_does_not_depend_on_the_jobs() {
    let found = |jobs| {
        let arguments = format!("--test programs --json bug::expiry_races_submit --jobs {jobs}");
        let run = &run("plain", &arguments).tests()["bug::expiry_races_submit"]["failed_run"];
        run.as_u64().unwrap()
    };
    assert_eq!(found(1), found(4));
}

#[test]
fn one_flag_makes_sleeps_race() {
    run("plain", "--test correct sleep_orders_threads --race-sleeps")
        .assert_has(1, "The clock jumps");
}

#[test]
fn ignored_tests_are_checked_on_request() {
    run("plain", "--test correct -- --ignored").assert_has(1, "0 passed; 1 failed");
}

#[test]
fn features_are_kept_and_a_stale_token_is_refused() {
    let tests = run("plain", "--test own_main --features extra --json").tests();
    let token = text(&tests["own_main"], "token");
    let replay = |token: &str, rest| run("plain", &format!("--replay {token} {rest}"));
    replay(token, "--test own_main --features extra").assert_has(1, "(panic, replayed)");
    replay(token, "--test own_main").assert_has(2, "token is outdated: the test does not take");
    replay(token, "--test correct three_threads").assert_has(2, "token is of another test");
    replay(&token[..30], "").assert_has(2, "token is garbled");
    replay(&token.replacen("wpt1", "wpt0", 1), "").assert_has(2, "it is of version 0");
    run("plain", "--test own_main --runs 100").assert_has(0, "own_main ... ok (sampled 100");
}

#[test]
fn the_users_flags_are_kept_in_an_optimised_build() {
    let arguments =
        "--release --test correct --runs 20 needs_a_flag three_threads spins_for huge_loop";
    let mut command = command("plain", arguments);
    outcome(command.env("RUSTFLAGS", "--cfg set_by_the_user")).assert_has(0, "ok. 6 passed");
}

#[test]
fn a_wrong_command_line_is_an_error() {
    for (arguments, words) in [
        ("--runs 0", "invalid value '0'"),
        ("--shard 3/2", "expected K/N"),
        ("--doc", "documentation tests cannot be checked"),
        (
            "--target x86_64-pc-windows-gnu",
            "x86_64-pc-windows-gnu cannot be checked",
        ),
        ("--test correct mistyped", "no test matches `mistyped`"),
    ] {
        run("plain", arguments).assert_has(2, words);
    }
}

/// Checks a new crate, in a directory with a space in its name.
fn check_crate(settings: &str, source: &str) -> Outcome {
    let root = tempfile::TempDir::with_prefix("a crate").unwrap();
    let manifest =
        "[package]\nname = 'new'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]\n";
    fs::write(
        root.path().join("Cargo.toml"),
        format!("{manifest}{settings}"),
    )
    .unwrap();
    fs::write(root.path().join("lib.rs"), source).unwrap();
    outcome(
        command("plain", "")
            .current_dir(&root)
            .env_remove("CARGO_TARGET_DIR"),
    )
}

#[test]
fn a_build_error_is_cargos_own() {
    check_crate("", "fn f() -> u8 { () }").assert_has(101, "error[E0308]: mismatched types");
}

#[test]
fn a_mistyped_setting_is_named() {
    let (table, test) = ("[package.metadata.wakeproof.tests]\n", "#[test] fn a() {}");
    check_crate(&format!("{table}a.skp = true"), test).assert_has(2, "unknown field `skp`");
    check_crate(&format!("{table}b.skip = true"), test).assert_has(0, "`b`, and no such test");
}

/// There is no event for either wait, since neither process is this one's child.
fn wait_until(mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(
            start.elapsed() < Duration::from_secs(300),
            "it never happened"
        );
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn ctrl_c_leaves_no_process_behind() {
    let scratch = tempfile::tempdir().unwrap();
    let marker = scratch.path().join("marker");
    let mut command = command("plain", "--test unjudged waits_for_a_child --ignored");
    command.env("MARKER", &marker).stderr(Stdio::null());
    let mut runner = command.process_group(0).spawn().unwrap();
    let ids = || fs::read_to_string(&marker).unwrap_or_default();
    wait_until(|| ids().ends_with('\n'));
    // The command has no handler, so this ends it as SIGINT does, which a CI job may have ignored.
    killpg(Pid::from_raw(runner.id() as i32), Signal::SIGKILL).unwrap();
    assert!(!runner.wait().unwrap().success());
    // The run, and its child. One that has ended has no executable, even before it is reaped.
    for id in ids().split_whitespace() {
        wait_until(|| !Path::new(&format!("/proc/{id}/exe")).exists());
    }
}
