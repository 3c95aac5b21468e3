//! A flag that is raised once and polled often.

use std::sync::atomic::{AtomicBool, Ordering};

use super::{Backend, Signal};

/// Nobody sleeps on it, so it is no part of the wake protocol. The backend's lock is free on `Std`,
/// and shows each access to a checker.
pub(crate) struct Flag<B: Backend> {
    lock: B::Lock,
    raised: AtomicBool,
}

impl<B: Backend> Flag<B> {
    pub(crate) fn new() -> Self {
        Flag {
            lock: B::new_lock(),
            raised: AtomicBool::new(false),
        }
    }

    pub(crate) fn raise(&self) {
        let _held = B::acquire(&self.lock);
        self.raised.store(true, Ordering::Release);
    }
}

impl<B: Backend> Signal for Flag<B> {
    fn is_raised(&self) -> bool {
        let _held = B::acquire(&self.lock);
        self.raised.load(Ordering::Acquire)
    }
}
