//! The `verify` program, run as a user runs it.

use std::process::{Command, Output};

use serde_json::Value;

fn verify(arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_verify"));
    command.args(arguments).output().unwrap()
}

#[test]
#[ignore = "it is all of `cargo verify`; this form is for the mutation run"]
fn every_check_passes() {
    let output = verify(&["--fail-fast", "--timeout=120"]);
    let table = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{table}");
}

#[test]
fn a_filter_that_matches_nothing_is_an_error() {
    let output = verify(&["textbook", "no_such_check"]);
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("no_such_check"));
}

#[test]
fn the_table_has_a_row_for_each_selected_check() {
    let output = verify(&["wake=one", "LOOM"]);
    let table = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{table}");
    let row = Vec::from_iter(table.lines().nth(1).unwrap().split_whitespace());
    let name = "textbook_delivers_every_item/wake=One";
    assert_eq!(row[..5], ["Baseline", name, "control", "loom", "3"]);
    assert!(table.contains("1 passed, 0 failed"), "{table}");
}

#[test]
fn a_sample_is_never_called_complete() {
    let output = verify(&["--json", "textbook_close", "shuttle"]);
    let document: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(document["passed"], true);
    assert_eq!(document["rows"][0]["strength"], "sampled");
    assert_eq!(document["rows"][0]["complete"], false);
}

#[test]
fn a_failed_check_fails_the_run_and_fail_fast_stops_it() {
    // loom panics at a setting that it cannot read.
    let output = Command::new(env!("CARGO_BIN_EXE_verify"))
        .args(["textbook", "loom", "--fail-fast", "--jobs=1"])
        .env("LOOM_MAX_BRANCHES", "many")
        .output()
        .unwrap();
    let table = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        table.contains("invalid value for `LOOM_MAX_BRANCHES`"),
        "{table}"
    );
    assert!(
        table.contains("0 passed, 1 failed, 2 checks not run"),
        "{table}"
    );
}
