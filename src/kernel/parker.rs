//! How a thread sleeps until a waker is called.

use std::sync::Arc;
use std::task::Wake;
use std::time::Duration;

use super::{Backend, Mutex};

/// A waker for a thread. A wakeup that comes before the thread sleeps is kept for it.
pub(crate) struct Parker<B: Backend> {
    is_woken: Mutex<bool, B>,
    changed: B::Condvar,
}

impl<B: Backend> Parker<B> {
    pub(crate) fn new() -> Arc<Self> {
        let (is_woken, changed) = (Mutex::new(false), B::new_condvar());
        Arc::new(Parker { is_woken, changed })
    }

    /// Returns after a wakeup, after `timeout`, or for no reason. The caller must look again.
    pub(crate) fn park(&self, timeout: Option<Duration>) {
        let mut is_woken = self.is_woken.lock();
        // Woken by: `wake`. It sets the flag under this lock, so it comes either before our test of
        // the flag or after `wait` has put us to sleep.
        if !*is_woken {
            is_woken = B::wait(&self.changed, is_woken, timeout);
        }
        *is_woken = false;
    }
}

impl<B: Backend> Wake for Parker<B> {
    fn wake(self: Arc<Self>) {
        *self.is_woken.lock() = true;
        B::notify_one(&self.changed);
    }
}
