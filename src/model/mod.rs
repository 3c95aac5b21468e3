//! A checker for wait/notify code, timeouts included. Needs the `model` feature.
//!
//! Swap `std::sync`, `std::thread` and `std::time` for [`sync`], [`thread`] and [`time`] under
//! `#[cfg(test)]`, and give [`check`] a small test. It runs the test under thousands of schedules,
//! first sampled and then searched one by one. They include timeouts, spurious wakeups and
//! `notify_one` waking any waiter, and a pass finds lost wakeups that a timer hides.
//!
//! ```
//! use wakeproof::model::sync::{Arc, Condvar, Mutex};
//! use wakeproof::model::{Checker, FailureKind, thread};
//!
//! let failure = Checker::new().run(|| {
//!     let ready = Arc::new((Mutex::new(false), Condvar::new()));
//!     let setter = ready.clone();
//!     thread::spawn(move || *setter.0.lock().unwrap() = true); // and no notify
//!     drop(ready.1.wait_while(ready.0.lock().unwrap(), |ready| !*ready));
//! });
//! assert_eq!(failure.unwrap_err().kind(), FailureKind::Deadlock);
//! ```
//!
//! `docs/model-checking.md` is the guide, and lists what the checker cannot see.

#![forbid(unsafe_code)]
#![allow(clippy::disallowed_types, clippy::disallowed_methods)]

mod backend;
mod kernel;
mod watch;

pub use backend::Model;
pub use kernel::*;
#[doc(inline)]
pub use wakeproof_check::{
    Bound, Checker, Coverage, Engine, EngineCoverage, Failure, FailureKind, Progress, check, hint,
    sync, thread, thread_local, time,
};

#[cfg(doctest)]
#[doc = include_str!("../../docs/model-checking.md")]
struct Guide;
