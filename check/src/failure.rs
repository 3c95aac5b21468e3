//! A check that did not pass, and which kind of failure that is.

use std::error::Error;
use std::fmt;

use super::runtime::{Status, Stop, Verdict};

/// What went wrong.
///
/// ```
/// use wakeproof::model::{Checker, FailureKind};
///
/// let failure = Checker::new().run(|| panic!("oops")).unwrap_err();
/// assert_eq!(failure.kind(), FailureKind::Panic);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FailureKind {
    /// All threads are blocked and no timer is pending.
    Deadlock,
    /// Only a timer let a waiter see its condition.
    LostWakeup,
    /// A thread or a task panicked, or did what std may panic at.
    Panic,
    /// An execution reached the step limit: threads spin or poll for ever.
    NoProgress,
    /// The body returned, and another thread never ends.
    LeakedThread,
    /// The checker cannot judge this body, or cannot use this token.
    Misuse,
    /// A thread used more stack than std would give it.
    StackOverflow,
}

impl Stop {
    pub(crate) fn kind(&self) -> FailureKind {
        let body_returned =
            (self.execution.threads.first()).is_some_and(|body| body.status == Status::Finished);
        match self.verdict {
            _ if self.execution.culprit().is_some() => FailureKind::Panic,
            Verdict::Stuck | Verdict::StepLimit if body_returned => FailureKind::LeakedThread,
            Verdict::Invariant(_) | Verdict::TwoMutexes(..) => FailureKind::Panic,
            Verdict::Overflow(_) => FailureKind::StackOverflow,
            Verdict::Stuck => FailureKind::Deadlock,
            Verdict::StepLimit => FailureKind::NoProgress,
            Verdict::LostWakeup(_) => FailureKind::LostWakeup,
            _ => FailureKind::Misuse,
        }
    }
}

/// A failing schedule. `Display` and `Debug` are both the report, so `unwrap` shows it.
///
/// ```
/// let failure = wakeproof::model::Checker::new().run(|| panic!("oops")).unwrap_err();
/// assert!(failure.to_string().contains("oops"));
/// assert!(failure.to_string().contains(failure.replay_token()));
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Failure {
    pub(crate) kind: FailureKind,
    pub(crate) report: String,
    pub(crate) token: String,
}

impl Failure {
    /// What went wrong.
    #[must_use]
    pub fn kind(&self) -> FailureKind {
        self.kind
    }

    /// Names this schedule to [`Checker::replay`](super::Checker::replay), or to any check through
    /// the environment variable `WAKEPROOF_REPLAY`.
    #[must_use]
    pub fn replay_token(&self) -> &str {
        &self.token
    }
}

impl fmt::Display for FailureKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report)
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report)
    }
}

impl Error for Failure {}
