//! Which task each worker holds, and whether that task's handle has resolved.
//!
//! A handle resolves a moment before its worker comes back for more. A submitter that finds the
//! pool full reads the slots, so that it does not count such a task.

#![allow(clippy::disallowed_types)]

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::kernel::Backend;

const EMPTY: u64 = u64::MAX;
const RESOLVED: u64 = u64::MAX - 1;

/// The number of a task, `EMPTY` or `RESOLVED`.
///
/// Every access but `resolve` is under the outlet lock. `resolve` comes before the task's own lock
/// is released, so whoever has seen the handle resolve also sees the slot change.
#[repr(align(128))] // Its worker writes it for each task.
pub(super) struct Slot<B: Backend> {
    /// Free on `Std`. It shows a checker the accesses that can race.
    lock: B::Lock,
    holds: AtomicU64,
}

impl<B: Backend> Slot<B> {
    pub(super) fn new() -> Self {
        Slot {
            lock: B::new_lock(),
            holds: AtomicU64::new(EMPTY),
        }
    }

    #[inline]
    pub(super) fn hold(&self, number: u64) {
        self.holds.store(number, Relaxed);
    }

    #[inline]
    pub(super) fn clear(&self) {
        self.hold(EMPTY);
    }

    #[inline]
    pub(super) fn resolve(&self) {
        let _held = B::acquire(&self.lock);
        self.hold(RESOLVED);
    }

    pub(super) fn holds(&self, number: u64) -> bool {
        let _held = B::acquire(&self.lock);
        self.holds.load(Relaxed) == number
    }

    pub(super) fn is_resolved(&self) -> bool {
        self.holds(RESOLVED)
    }
}
