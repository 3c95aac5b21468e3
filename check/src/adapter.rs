//! For a library that reaches its locks and threads through a trait of its own, and wants to
//! implement that trait on the checker.
//!
//! ```
//! use wakeproof_check::sync::{Condvar, Mutex};
//! use wakeproof_check::{Checker, adapter, time::Duration};
//!
//! let failure = Checker::new().run(|| {
//!     let (lock, condvar) = (Mutex::new(()), Condvar::new());
//!     let held = adapter::acquire(&lock);
//!     let (limit, here) = (Duration::from_millis(1), std::panic::Location::caller());
//!     drop(adapter::wait(&condvar, held, Some(limit), here));
//!     if adapter::is_active() && adapter::now() == Duration::ZERO {
//!         adapter::fail("woken early".into());
//!     }
//! });
//! assert!(failure.unwrap_err().to_string().contains("woken early"));
//! ```

use std::panic::Location;
use std::time::Duration;

use crate::runtime::{self, Loop, OnPanic, Question, Verdict};
use crate::sync::{Condvar, Mutex, MutexGuard, unpoisoned};
use crate::thread::{Builder, JoinHandle};

/// Whether the caller is inside a check.
#[must_use]
pub fn is_active() -> bool {
    runtime::is_active()
}

/// Fails the execution with this text. It is no panic, so the program cannot catch it.
pub fn fail(report: String) {
    runtime::stop(Verdict::Invariant(report));
}

/// Has reports show a step under this directory, as `file!()` spells it, at its caller's line.
pub fn set_library_sources(directory: &'static str) {
    crate::callers::LIBRARY.get_or_init(|| directory);
}

/// Whether an earlier execution has been through this very state, so that a costly assertion about
/// it can be skipped.
#[must_use]
pub fn is_repeating() -> bool {
    is_active() && runtime::with(|execution| execution.is_repeating())
}

/// Makes a lock for [`acquire`]. A search does better with it than with one from a `const fn`,
/// which may be older than the execution.
#[must_use]
#[track_caller]
pub fn new_lock() -> Mutex<()> {
    let lock = Mutex::new(());
    if is_active() {
        runtime::with(|execution| execution.introduce(&lock.lock.tag));
    }
    lock
}

/// Makes a condvar, as [`new_lock`] makes a lock.
#[must_use]
#[track_caller]
pub fn new_condvar() -> Condvar {
    let condvar = Condvar::new();
    if is_active() {
        runtime::with(|execution| execution.introduce(&condvar.tag));
    }
    condvar
}

/// Takes a lock whose data is kept elsewhere, so that any holder may change it. Ignores poison.
#[track_caller]
pub fn acquire(lock: &Mutex<()>) -> MutexGuard<'_, ()> {
    let guard = unpoisoned(lock.lock());
    guard.held.wrote(Location::caller());
    guard
}

/// Waits once. Ignores poison, and does not say why the wait ended. `site` is the line that waits.
pub fn wait<'a>(
    condvar: &Condvar,
    guard: MutexGuard<'a, ()>,
    timeout: Option<Duration>,
    site: &'static Location<'static>,
) -> MutexGuard<'a, ()> {
    condvar.sleep(guard, timeout, Loop::Library, site).0
}

/// Any of `0..options`. The checker varies it as it does the waiter that a `notify_one` wakes.
#[must_use]
pub fn pick(options: usize) -> usize {
    runtime::with(|execution| execution.ask(execution.current, Question::Waiter, options))
}

/// The virtual time since the execution began.
#[must_use]
#[track_caller]
pub fn now() -> Duration {
    runtime::now(Location::caller())
}

/// Starts a thread that must not end by a panic, whatever the checker's settings.
#[track_caller]
pub fn spawn(name: String, body: Box<dyn FnOnce() + Send>) -> JoinHandle<()> {
    Builder::new().name(name).start(OnPanic::Fail, body)
}

/// Calls `f` with the calling thread's own `T`. Outside a check that is a new one each time.
pub fn with_local<T: 'static, R>(new: fn() -> T, f: impl FnOnce(&T) -> R) -> R {
    if !is_active() {
        return f(&new());
    }
    let mut f = Some(f);
    let mut call = |local: &T| f.take().expect("it is called once")(local);
    // The destructor of a thread-local may get here after this value has been dropped.
    runtime::with_local(0, new, &mut call).unwrap_or_else(|| call(&new()))
}
