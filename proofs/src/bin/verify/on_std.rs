//! The shipped `Std` backend and its back-off, on real threads under `cargo wakeproof test`.

use std::process::Command;

use serde::Deserialize;

use crate::check::{Check, Evidence, Settings, Strength, Verdict};

/// The claim, the test target of `loom-tests/on-std`, and how many runs each of its tests gets.
const TARGETS: [(&str, &str, u64); 2] = [
    ("SameOnStd", "scenarios", 50),
    ("BackOffEnds", "backoff", 1_000),
];
const DEEP_FACTOR: u64 = 25;

/// What the runner prints with `--json`.
#[derive(Deserialize)]
struct Results {
    tests: Vec<Test>,
}

#[derive(Deserialize)]
struct Test {
    name: String,
    status: String,
    runs: usize,
    set_aside: usize,
    threads: usize,
    report: Option<String>,
    reason: Option<String>,
}

pub fn checks() -> Vec<Check> {
    let check = |(claim, target, runs): (&str, &'static str, u64)| Check {
        name: format!("{target}_on_std"),
        engine: "runner".to_owned(),
        claims: vec![claim.to_owned()],
        run: Box::new(move |settings| vec![run(target, runs, settings)]),
    };
    TARGETS.map(check).into()
}

fn run(target: &str, runs: u64, settings: &Settings) -> Verdict {
    let runs = if settings.deep {
        runs * DEEP_FACTOR
    } else {
        runs
    };
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo.args([
        "run",
        "--quiet",
        "--package=cargo-wakeproof",
        "--",
        "test",
        "--json",
    ]);
    cargo.args([
        "--package=on-std",
        &format!("--test={target}"),
        &format!("--runs={runs}"),
    ]);
    let output = cargo
        .output()
        .map_err(|error| format!("cannot run cargo: {error}"))?;
    let Results { tests } = serde_json::from_slice(&output.stdout)
        .map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?;

    // A test that could not be judged has shown nothing, so it fails the row too.
    let mut failed = tests.iter().filter(|test| test.status != "passed");
    if let Some(first) = failed.next() {
        let why = first.report.as_ref().or(first.reason.as_ref());
        let others =
            String::from_iter(failed.map(|it| format!("\nAlso {}: {}", it.status, it.name)));
        let why = why.map_or("", String::as_str);
        return Err(format!("{} {}\n{why}\n{others}", first.name, first.status));
    }
    Ok(Evidence {
        strength: Strength::Sampled,
        threads: Some(
            tests
                .iter()
                .map(|it| it.threads)
                .max()
                .ok_or("it has no test")?,
        ),
        bound: format!("{} tests, runs <= {runs}", tests.len()),
        executions: tests.iter().map(|it| it.runs - it.set_aside).sum(),
        complete: false,
        trace: None,
    })
}
