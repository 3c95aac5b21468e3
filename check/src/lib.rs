//! A model checker for wait/notify code. Use it as `wakeproof::model`, which re-exports it.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod adapter;
mod callers;
mod checker;
mod coverage;
mod diagnosis;
mod engine;
mod failure;
pub mod hint;
mod report;
mod runtime;
pub mod sync;
pub mod thread;
pub mod time;
mod token;

pub use checker::{Checker, check};
pub use coverage::{Bound, Coverage, Engine, EngineCoverage, Progress};
pub use failure::{Failure, FailureKind};
