use std::cell::Cell;
use std::fmt;
use std::sync::atomic::Ordering::SeqCst;

use super::atomic::AtomicBool;
use super::per_execution::{Fresh, PerExecution};
use super::{Condvar, Mutex, unpoisoned};

/// Stands in for [`std::sync::Once`]. In a `static`, it has not yet run in any new execution.
///
/// ```
/// use wakeproof::model::{check, sync::Once};
///
/// static START: Once = Once::new();
/// check(|| {
///     let mut runs = 0;
///     (0..2).for_each(|_| START.call_once(|| runs += 1));
///     assert!(runs == 1 && START.is_completed());
/// });
/// ```
pub struct Once(PerExecution<Gate>);

/// What [`Once::call_once_force`] tells its closure.
#[derive(Debug)]
pub struct OnceState {
    is_poisoned: bool,
}

impl OnceState {
    /// Whether an earlier closure panicked.
    #[must_use]
    pub fn is_poisoned(&self) -> bool {
        self.is_poisoned
    }
}

/// What a caller does about an earlier closure that panicked.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OnPoison {
    Panic,
    Ignore,
}

/// The state of a `Once` in one execution.
pub(super) struct Gate {
    is_done: AtomicBool,
    /// Held while a closure runs. The flag is left raised by one that panics.
    has_begun: Mutex<bool>,
    ended: Condvar,
}

impl Fresh for Gate {
    fn fresh() -> Self {
        Gate::new(false)
    }
}

/// Wakes the waiters however a closure ends.
struct NotifyOnDrop<'a>(&'a Condvar, &'a Cell<bool>);

impl Drop for NotifyOnDrop<'_> {
    fn drop(&mut self) {
        if !self.1.get() {
            self.0.notify_all();
        }
    }
}

impl Gate {
    #[track_caller]
    pub(super) const fn new(is_done: bool) -> Self {
        Gate {
            is_done: AtomicBool::new(is_done),
            has_begun: Mutex::new(false),
            ended: Condvar::new(),
        }
    }

    #[track_caller]
    pub(super) fn is_done(&self) -> bool {
        self.is_done.load(SeqCst)
    }

    #[track_caller]
    pub(super) fn call(&self, on_poison: OnPoison, f: impl FnOnce(&OnceState)) {
        if self.is_done() {
            return;
        }
        let mut has_begun = unpoisoned(self.has_begun.lock());
        if self.is_done() {
            return;
        }
        let is_poisoned = std::mem::replace(&mut *has_begun, true);
        refuse_poison(is_poisoned, on_poison);
        let has_returned = Cell::new(false);
        let _wakes_after_a_panic = NotifyOnDrop(&self.ended, &has_returned);
        f(&OnceState { is_poisoned });
        has_returned.set(true);
        self.is_done.store(true, SeqCst);
        self.ended.notify_all();
    }

    #[track_caller]
    pub(super) fn wait(&self, on_poison: OnPoison) {
        let mut has_begun = unpoisoned(self.has_begun.lock());
        while !self.is_done() {
            refuse_poison(*has_begun, on_poison);
            has_begun = self.ended.wait_in_stand_in(has_begun, None).0;
        }
    }
}

#[track_caller]
fn refuse_poison(is_poisoned: bool, on_poison: OnPoison) {
    let is_refused = is_poisoned && on_poison == OnPoison::Panic;
    assert!(!is_refused, "Once instance has previously been poisoned");
}

impl Once {
    /// Makes one that has not run.
    #[must_use]
    #[track_caller]
    #[expect(clippy::new_without_default, reason = "std's has none")]
    pub const fn new() -> Once {
        Once(PerExecution::new(Gate::new(false)))
    }

    /// Runs `f` unless a closure has returned, and waits for one that is running. Panics if one
    /// has panicked. Calling it from `f` is a deadlock.
    #[track_caller]
    pub fn call_once<F: FnOnce()>(&self, f: F) {
        self.0.get().call(OnPoison::Panic, |_| f());
    }

    /// As [`call_once`](Self::call_once), but it runs `f` after a closure that panicked.
    #[track_caller]
    pub fn call_once_force<F: FnOnce(&OnceState)>(&self, f: F) {
        self.0.get().call(OnPoison::Ignore, f);
    }

    /// Whether a closure has returned.
    #[must_use]
    #[track_caller]
    pub fn is_completed(&self) -> bool {
        self.0.get().is_done()
    }

    /// Blocks until a closure has returned. Panics if one has panicked.
    #[track_caller]
    pub fn wait(&self) {
        self.0.get().wait(OnPoison::Panic);
    }

    /// Blocks until a closure has returned, whether or not one has panicked.
    #[track_caller]
    pub fn wait_force(&self) {
        self.0.get().wait(OnPoison::Ignore);
    }
}

impl fmt::Debug for Once {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Once").finish_non_exhaustive()
    }
}
