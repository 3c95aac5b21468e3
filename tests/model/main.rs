//! `wakeproof::model`, used as a user would. The checks run in parallel in this one binary.

mod kernel;
mod programs;
mod wake_bugs;

use wakeproof::model::{Checker, Failure, FailureKind};

mod prims {
    pub use wakeproof::model::sync::atomic::*;
    pub use wakeproof::model::{sync::*, thread, time::*};
}

/// Smaller budgets than the defaults, for tests that are not about the defaults.
fn quick() -> Checker {
    Checker::new().shuttle_executions(400).loom_executions(200)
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
