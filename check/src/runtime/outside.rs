//! What a primitive does when it is used outside a check.

use std::cell::Cell;
use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use std::{process, thread};

use super::is_active;

const MOST_CLEANUP_STEPS: u32 = 1_000_000;
/// The exit code of a test binary in which a test has failed.
const FAILED_TEST: i32 = 101;

const OUTSIDE: &str = "a wakeproof::model primitive was used outside a check. It works only in \
    the body given to model::check or Checker::run, and on threads started there with \
    model::thread, not std::thread. To check code that needs std's threads, as for thread::scope, \
    leave the imports alone and run `cargo wakeproof test`";

static STRAYS: AtomicUsize = AtomicUsize::new(0);

std::thread_local! {
    /// Operations since the latest panic "used outside a check".
    static CLEANUP_STEPS: Cell<u32> = const { Cell::new(0) };
    static IS_RETIRED: Cell<bool> = const { Cell::new(false) };
}

#[cold]
pub(super) fn refuse() -> ! {
    // A test's own thread has a name.
    if thread::current().name().is_none() {
        STRAYS.fetch_add(1, Relaxed);
    }
    CLEANUP_STEPS.set(0);
    panic!("{OUTSIDE}");
}

/// How often, in this process, a thread that a body may have started has been refused.
pub(crate) fn stray_count() -> usize {
    STRAYS.load(Relaxed)
}

/// This OS thread has run coroutines, and is about to drop what they left in std's thread-locals.
/// If that uses a primitive it may panic, and so abort the process. The thread is parked instead.
pub(super) fn retire_this_thread() {
    IS_RETIRED.set(true);
}

/// Whether the caller is a `Drop` outside a check, in which a panic would abort the process. The
/// operation must then return at once.
///
/// Nothing can end a loop of such operations, so that ends the process, with the message.
#[inline]
pub(crate) fn is_cleaning_up_outside() -> bool {
    !is_active() && is_cleaning_up()
}

#[cold]
fn is_cleaning_up() -> bool {
    while IS_RETIRED.get() {
        thread::sleep(Duration::MAX);
    }
    if !thread::panicking() {
        return false;
    }
    if CLEANUP_STEPS.replace(CLEANUP_STEPS.get() + 1) > MOST_CLEANUP_STEPS {
        // Past the test harness's capture, which the exit would lose.
        let _ = writeln!(
            io::stderr(),
            "In thread {:?}, {OUTSIDE}.\nAs it unwound, a Drop began to wait for ever.",
            thread::current().name().unwrap_or("<unnamed>"),
        );
        process::exit(FAILED_TEST);
    }
    true
}
