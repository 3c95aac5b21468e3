//! A model checker for wait/notify code. Use it as `wakeproof::model`, which re-exports it.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod adapter;
mod callers;
mod checker;
mod coverage;
mod diagnosis;
mod failure;
mod findings;
pub mod hint;
mod local;
mod passes;
mod report;
mod runtime;
mod sampling;
mod search;
mod strays;
pub mod sync;
mod tally;
pub mod thread;
pub mod time;
mod token;
mod trace;

pub use checker::{Checker, check};
pub use coverage::{Bound, Coverage, Engine, EngineCoverage, Progress};
pub use failure::{Failure, FailureKind};
