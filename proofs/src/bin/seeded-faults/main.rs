//! `cargo seeded-faults`: shows that the scenarios can fail. See `docs/verify.md`.
//!
//! It copies the workspace, applies every edit of [`table::FAULTS`] behind a run-time switch, and
//! builds `verify` once. It then turns on one fault at a time, and expects its scenarios to fail.

mod table;

use std::collections::BTreeSet;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use clap::Parser;
use serde_json::Value;

use table::{FAULTS, Fault};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Added to the copy's `src/lib.rs`. The word `FAULT` in an edit becomes a call of it.
const SWITCH: &str = r#"
#[allow(clippy::disallowed_types)]
fn seeded_fault(name: &str) -> bool {
    static CHOSEN: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(|| std::env::var("SEEDED_FAULT").unwrap_or_default());
    *CHOSEN == name
}
"#;

/// Breaks a copy of wakeproof in known ways, and checks that `cargo verify` notices each one.
#[derive(Parser)]
#[command(name = "seeded-faults", bin_name = "cargo seeded-faults")]
struct Arguments {
    /// Try only the faults whose names contain this
    filter: Option<String>,
}

fn main() -> ExitCode {
    let filter = Arguments::parse().filter.unwrap_or_default();
    match run(&filter) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(filter: &str) -> Result<()> {
    let faults = Vec::from_iter(FAULTS.iter().filter(|fault| fault.name.contains(filter)));
    if faults.is_empty() {
        return Err(format!("no fault matches `{filter}`").into());
    }
    let verify = build_with(&faults)?;

    let scenarios = BTreeSet::from_iter(faults.iter().flat_map(|fault| fault.caught_by));
    eprintln!(
        "Checking that {} scenarios pass with no fault",
        scenarios.len()
    );
    for scenario in scenarios {
        if !failing_engines(&verify, "", scenario)?.is_empty() {
            return Err(format!("{scenario} fails with no fault").into());
        }
    }

    let mut missed = 0;
    for fault in &faults {
        println!("{}", fault.name);
        let mut caught = true;
        for scenario in fault.caught_by {
            let engines = Vec::from_iter(failing_engines(&verify, fault.name, scenario)?);
            match engines.is_empty() {
                true => println!("    MISSED by {scenario}"),
                false => println!("    caught by {scenario} on {}", engines.join(", ")),
            }
            caught &= !engines.is_empty();
        }
        missed += usize::from(!caught);
    }
    println!(
        "\n{} of {} faults caught",
        faults.len() - missed,
        faults.len()
    );
    match missed {
        0 => Ok(()),
        _ => Err("a scenario missed a fault that it must catch".into()),
    }
}

/// Builds `verify` from an edited copy of the workspace, and returns its path.
fn build_with(faults: &[&Fault]) -> Result<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let copy = tempfile::tempdir()?;
    copy_sources(&root, copy.path())?;
    let stale = faults
        .iter()
        .filter_map(|fault| apply(fault, copy.path()).err());
    let stale = Vec::from_iter(stale.map(|error| error.to_string()));
    if !stale.is_empty() {
        return Err(format!("some edits no longer apply:\n{}", stale.join("\n")).into());
    }
    let lib = copy.path().join("src/lib.rs");
    fs::write(&lib, fs::read_to_string(&lib)? + SWITCH)?;

    // A directory of its own, so that a faulty `verify` can never stand in for the real one.
    let target = root.join("target/seeded-faults");
    let built = Command::new(env!("CARGO"))
        .args([
            "build",
            "--package=proofs",
            "--bin=verify",
            "--profile=verify",
        ])
        .arg("--target-dir")
        .arg(&target)
        .current_dir(copy.path())
        .status()?;
    if !built.success() {
        return Err("the edited copy does not build".into());
    }
    Ok(target.join(format!("verify/verify{}", env::consts::EXE_SUFFIX)))
}

/// Writes each file anew, so that cargo sees it as changed since the last run.
fn copy_sources(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (name, path) = (entry.file_name(), entry.path());
        if name == "target" || name == ".git" {
            continue;
        }
        match path.is_dir() {
            true => copy_sources(&path, &to.join(name))?,
            false => fs::write(to.join(name), fs::read(path)?)?,
        }
    }
    Ok(())
}

fn apply(fault: &Fault, root: &Path) -> Result<()> {
    let (name, file) = (fault.name, fault.file);
    let path = root.join("src").join(file);
    let mut source =
        fs::read_to_string(&path).map_err(|error| format!("{name}: {file}: {error}"))?;
    for (old, new) in fault.edits {
        let found = source.matches(old).count();
        if found != 1 {
            return Err(format!("{name}: {file} has `{old}` {found} times, not once").into());
        }
        let switch = format!("crate::seeded_fault({name:?})");
        source = source.replace(old, &new.replace("FAULT", &switch).replace("OLD", old));
    }
    Ok(fs::write(path, source)?)
}

/// The engines on which `scenario` fails while `fault` is on.
fn failing_engines(verify: &Path, fault: &str, scenario: &str) -> Result<BTreeSet<String>> {
    let output = Command::new(verify)
        .args(["--json", scenario])
        .env("SEEDED_FAULT", fault)
        .output()?;
    let report: Value = serde_json::from_slice(&output.stdout)
        .map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?;
    let rows = report["rows"].as_array().ok_or("the report has no rows")?;
    let failed = rows.iter().filter(|row| row["passed"] == false);
    Ok(failed
        .filter_map(|row| Some(row["engine"].as_str()?.to_owned()))
        .collect())
}
