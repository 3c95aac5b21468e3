//! A byte that is polled often and changes seldom.

use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

use super::Backend;

/// Nobody sleeps on it. The backend's lock is free on `Std`, and shows each access to a checker.
pub(crate) struct Flag<B: Backend> {
    lock: B::Lock,
    value: AtomicU8,
}

impl<B: Backend> Flag<B> {
    pub(crate) fn new() -> Self {
        let (lock, value) = (B::new_lock(), AtomicU8::new(0));
        Flag { lock, value }
    }

    pub(crate) fn load(&self) -> u8 {
        let _held = B::acquire(&self.lock);
        self.value.load(SeqCst)
    }

    pub(crate) fn store(&self, value: u8) {
        let _held = B::acquire(&self.lock);
        self.value.store(value, SeqCst);
    }
}
