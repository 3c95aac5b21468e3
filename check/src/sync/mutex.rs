use std::fmt;
use std::panic::Location;

use super::{LockResult, TryLockError, TryLockResult};
use super::{guard_traits, lock_basics, lock_result, unpoisoned};
use crate::runtime::{Access, Held, Kind, Lock};

/// Stands in for [`std::sync::Mutex`].
///
/// ```
/// use wakeproof::model::{check, sync::Mutex};
///
/// check(|| {
///     let mut count = Mutex::new(1);
///     let guard = count.lock().unwrap();
///     assert!(count.try_lock().is_err() && !count.is_poisoned());
///     drop(guard);
///     *count.get_mut().unwrap() += 1;
///     assert_eq!(count.into_inner().unwrap(), 2);
/// });
/// ```
pub struct Mutex<T: ?Sized> {
    pub(crate) lock: Lock,
    data: std::sync::Mutex<T>,
}

/// Access to the data of a locked [`Mutex`]. Dropping it unlocks.
///
/// ```
/// wakeproof::model::check(|| {
///     let names = wakeproof::model::sync::Mutex::new(Vec::new());
///     names.lock().unwrap().push("Alice");
/// });
/// ```
#[must_use = "the mutex is unlocked when the guard is dropped"]
#[clippy::has_significant_drop]
pub struct MutexGuard<'a, T: ?Sized + 'a> {
    // Fields drop in order: the data is free before another thread is let in.
    pub(super) data: std::sync::MutexGuard<'a, T>,
    pub(crate) held: Held<'a>,
    mutex: &'a Mutex<T>,
}

lock_basics!(Mutex, try_lock);
guard_traits!(mut MutexGuard);

impl<T: ?Sized> Mutex<T> {
    /// Blocks until the mutex is free, and locks it. Locking it twice is a deadlock.
    ///
    /// # Errors
    ///
    /// If it is poisoned.
    #[track_caller]
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        let held = self.lock.acquire(Access::Exclusive, Location::caller());
        self.guard(held).checked()
    }

    /// Locks the mutex if it is free.
    ///
    /// # Errors
    ///
    /// If it is held or poisoned.
    #[track_caller]
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        let held = self.lock.try_acquire(Access::Exclusive, Location::caller());
        Ok(self
            .guard(held.ok_or(TryLockError::WouldBlock)?)
            .checked()?)
    }

    fn guard<'a>(&'a self, held: Held<'a>) -> MutexGuard<'a, T> {
        MutexGuard {
            data: unpoisoned(self.data.lock()),
            held,
            mutex: self,
        }
    }
}

impl<'a, T: ?Sized> MutexGuard<'a, T> {
    pub(super) fn checked(self) -> LockResult<Self> {
        lock_result(self.held.poisoned(), self)
    }

    /// Gives up the data while `wait` releases and retakes the lock.
    pub(super) fn while_released<R>(self, wait: impl FnOnce(&Held<'a>) -> R) -> (Self, R) {
        drop(self.data);
        let result = wait(&self.held);
        (self.mutex.guard(self.held), result)
    }
}
