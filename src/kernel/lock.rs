//! The lock of each half of a monitor.

use std::time::Duration;

use spin::mutex::{SpinMutex, SpinMutexGuard};

use super::Backend;

/// Unlike a [`Mutex`](super::Mutex), it has no list of blocked threads, so unlocking is a plain
/// store and no wakeup can be lost in it. It is held for moments, and never across the user's code.
///
/// A checker's own lock is taken first, so under a checker the inner one is never contended.
pub(super) struct Lock<T, B: Backend>(B::Lock, SpinMutex<T>);

/// A tuple drops in order: the data is free before the backend lets another thread in.
pub(crate) type Held<'a, T, B> = (SpinMutexGuard<'a, T>, <B as Backend>::Held<'a>);

impl<T, B: Backend> Lock<T, B> {
    pub(super) fn new(value: T) -> Self {
        Lock(B::new_lock(), SpinMutex::new(value))
    }

    #[inline]
    pub(super) fn lock(&self) -> Held<'_, T, B> {
        let held = B::acquire(&self.0);
        (self.1.try_lock().unwrap_or_else(|| self.contend()), held)
    }

    /// If retrying fails, the holder has lost its core. Naps that grow to 1 ms leave it ours.
    #[cold]
    fn contend(&self) -> SpinMutexGuard<'_, T> {
        let try_lock = || (!self.1.is_locked()).then(|| self.1.try_lock())?;
        let mut nap = Duration::from_micros(16);
        loop {
            if let Some(data) = B::retry(try_lock).or_else(try_lock) {
                return data;
            }
            std::thread::sleep(nap);
            nap = Duration::from_millis(1).min(2 * nap);
        }
    }
}
