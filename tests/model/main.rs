//! `wakeproof::model`, used as a user would. The checks run in parallel in this one binary.

mod allowances;
mod clock;
mod coverage;
mod defaults;
mod kernel;
mod lost_wakeups;
mod misuse;
mod panics;
mod primitives;
mod programs;
mod reports;
mod spinning;
mod stand_ins;
mod threads;
mod traces;
mod wake_bugs;

use wakeproof::model::{Checker, Failure, FailureKind};

mod prims {
    pub use wakeproof::model::sync::atomic::*;
    pub use wakeproof::model::{sync::*, thread, time::*};
}

const MS: prims::Duration = prims::Duration::from_millis(1);

/// Smaller budgets than the defaults, for tests that are not about the defaults.
fn quick() -> Checker {
    Checker::new().shuttle_executions(400).loom_executions(200)
}

#[track_caller]
fn passes(body: impl Fn() + Send + Sync + 'static) {
    quick().run(body).unwrap();
}

/// Runs one of the ignored tests in a process of its own. Gives its exit code and its stderr.
fn child(test: &str, environment: &[(&str, &str)]) -> (Option<i32>, String) {
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", test, "--ignored", "--nocapture"]);
    let output = child.envs(environment.iter().copied()).output().unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

/// Runs a closure when dropped.
struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

/// Starts a thread with its own handle to `shared`.
#[track_caller]
fn spawn_with<S: Send + Sync + 'static, T: Send + 'static>(
    shared: &prims::Arc<S>,
    body: impl FnOnce(&S) -> T + Send + 'static,
) -> prims::thread::JoinHandle<T> {
    let shared = shared.clone();
    prims::thread::spawn(move || body(&shared))
}

/// A value with its lock and its condition variable.
type Monitor<T> = (prims::Mutex<T>, prims::Condvar);

#[track_caller]
fn monitor<T>(value: T) -> prims::Arc<Monitor<T>> {
    prims::Arc::new((prims::Mutex::new(value), prims::Condvar::new()))
}

/// Asserts that `bug(true)` fails in this way, and that `bug(false)` passes.
#[track_caller]
fn twins(kind: FailureKind, bug: impl Fn(bool) + Copy + Send + Sync + 'static) -> Failure {
    passes(move || bug(false));
    fails(&Checker::new(), kind, move || bug(true))
}

#[track_caller]
fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// Asserts that `body` fails in this way, and that its token replays to the same report.
#[track_caller]
fn fails(
    checker: &Checker,
    kind: FailureKind,
    body: impl Fn() + Clone + Send + Sync + 'static,
) -> Failure {
    let failure = checker.run(body.clone()).expect_err("the bug was missed");
    assert_eq!(failure.kind(), kind, "{failure}");
    let again = Checker::new().replay(failure.replay_token(), body);
    assert_eq!(again.as_ref(), Err(&failure));
    failure
}
