//! A flag that is polled often and changes seldom.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::Backend;

/// Nobody sleeps on it. The backend's lock is free on `Std`, and shows each access to a checker.
pub(crate) struct Flag<B: Backend> {
    lock: B::Lock,
    value: AtomicBool,
}

impl<B: Backend> Flag<B> {
    pub(crate) fn new() -> Self {
        let (lock, value) = (B::new_lock(), AtomicBool::new(false));
        Flag { lock, value }
    }

    pub(crate) fn get(&self) -> bool {
        let _held = B::acquire(&self.lock);
        self.value.load(SeqCst)
    }

    pub(crate) fn set(&self, value: bool) {
        let _held = B::acquire(&self.lock);
        self.value.store(value, SeqCst);
    }
}
