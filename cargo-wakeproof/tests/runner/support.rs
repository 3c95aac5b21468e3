//! Runs the command on one of the crates.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub fn directory(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/crates")
        .join(name)
}

/// `arguments` are split at spaces. A hang is ended by the command's own limits.
pub fn command(name: &str, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-wakeproof"));
    command
        .args(["wakeproof", "test"])
        .args(arguments.split_whitespace());
    // The two sets of releases share most of their dependencies.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name.rsplit('-').next().unwrap());
    command
        .env("CARGO_TARGET_DIR", target)
        .current_dir(directory(name));
    command
}

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn outcome(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let (stdout, stderr) = (text(output.stdout), text(output.stderr));
    // Shown if the test fails.
    println!("{stderr}{stdout}");
    Outcome {
        code: output.status.code(),
        stdout,
        stderr,
    }
}

pub fn run(name: &str, arguments: &str) -> Outcome {
    outcome(&mut command(name, arguments))
}

impl Outcome {
    /// The tests in the output of `--json`, by name.
    pub fn tests(&self) -> BTreeMap<String, Value> {
        let document: Value = serde_json::from_str(&self.stdout).unwrap();
        assert_eq!(self.code, Some((document["ok"] != true).into()));
        let tests = document["tests"].as_array().unwrap().iter();
        tests
            .map(|it| (text(it, "name").to_owned(), it.clone()))
            .collect()
    }

    #[track_caller]
    pub fn assert_has(&self, code: i32, words: &str) {
        assert_eq!(self.code, Some(code));
        assert!(
            self.stdout.contains(words) || self.stderr.contains(words),
            "no `{words}`"
        );
    }
}

#[track_caller]
pub fn text<'a>(test: &'a Value, field: &str) -> &'a str {
    test[field].as_str().unwrap()
}

/// The names of the tests with this status.
pub fn with_status<'a>(tests: &'a BTreeMap<String, Value>, status: &str) -> Vec<&'a str> {
    let found = tests.iter().filter(|(_, test)| test["status"] == status);
    found.map(|(name, _)| name.as_str()).collect()
}
