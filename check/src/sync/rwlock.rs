use std::fmt;
use std::panic::Location;

use super::{LockResult, TryLockError, TryLockResult};
use super::{guard_traits, lock_basics, lock_result, unpoisoned};
use crate::runtime::{Access, Held, Kind, Lock};

/// Stands in for [`std::sync::RwLock`]. A waiting writer keeps new readers out, as on Linux, so
/// reading twice on one thread can deadlock.
///
/// ```
/// use wakeproof::model::{check, sync::RwLock};
///
/// check(|| {
///     let limit = RwLock::new(1);
///     *limit.write().unwrap() += 1;
///     let reader = limit.read().unwrap();
///     assert_eq!(*limit.try_read().unwrap(), *reader);
///     assert!(limit.try_write().is_err());
/// });
/// ```
pub struct RwLock<T: ?Sized> {
    lock: Lock,
    data: std::sync::RwLock<T>,
}

/// Shared access to the data of an [`RwLock`]. Dropping it unlocks.
///
/// ```
/// use wakeproof::model::{check, sync::RwLock};
/// check(|| assert_eq!(*RwLock::new(1).read().unwrap(), 1));
/// ```
#[must_use = "the lock is unlocked when the guard is dropped"]
#[clippy::has_significant_drop]
pub struct RwLockReadGuard<'a, T: ?Sized + 'a> {
    // Fields drop in order: the data is free before another thread is let in.
    data: std::sync::RwLockReadGuard<'a, T>,
    _held: Held<'a>,
}

/// Exclusive access to the data of an [`RwLock`]. Dropping it unlocks.
///
/// ```
/// use wakeproof::model::{check, sync::RwLock};
/// check(|| *RwLock::new(1).write().unwrap() += 1);
/// ```
#[must_use = "the lock is unlocked when the guard is dropped"]
#[clippy::has_significant_drop]
pub struct RwLockWriteGuard<'a, T: ?Sized + 'a> {
    data: std::sync::RwLockWriteGuard<'a, T>,
    held: Held<'a>,
    rwlock: &'a RwLock<T>,
}

lock_basics!(RwLock, try_read);
guard_traits!(RwLockReadGuard);
guard_traits!(mut RwLockWriteGuard);

impl<T: ?Sized> RwLock<T> {
    /// Blocks until no writer holds the lock or waits for it, and shares it.
    ///
    /// # Errors
    ///
    /// If it is poisoned.
    #[track_caller]
    pub fn read(&self) -> LockResult<RwLockReadGuard<'_, T>> {
        self.reader(self.lock.acquire(Access::Shared, Location::caller()))
    }

    /// Shares the lock if that needs no waiting.
    ///
    /// # Errors
    ///
    /// If it would block, or is poisoned.
    #[track_caller]
    pub fn try_read(&self) -> TryLockResult<RwLockReadGuard<'_, T>> {
        let held = self.lock.try_acquire(Access::Shared, Location::caller());
        Ok(self.reader(held.ok_or(TryLockError::WouldBlock)?)?)
    }

    /// Blocks until the lock is free, and takes it.
    ///
    /// # Errors
    ///
    /// If it is poisoned.
    #[track_caller]
    pub fn write(&self) -> LockResult<RwLockWriteGuard<'_, T>> {
        self.writer(self.lock.acquire(Access::Exclusive, Location::caller()))
    }

    /// Takes the lock if it is free.
    ///
    /// # Errors
    ///
    /// If it is held or poisoned.
    #[track_caller]
    pub fn try_write(&self) -> TryLockResult<RwLockWriteGuard<'_, T>> {
        let held = self.lock.try_acquire(Access::Exclusive, Location::caller());
        Ok(self.writer(held.ok_or(TryLockError::WouldBlock)?)?)
    }

    fn reader<'a>(&'a self, _held: Held<'a>) -> LockResult<RwLockReadGuard<'a, T>> {
        let data = unpoisoned(self.data.read());
        lock_result(self.lock.poisoned(), RwLockReadGuard { data, _held })
    }

    fn writer<'a>(&'a self, held: Held<'a>) -> LockResult<RwLockWriteGuard<'a, T>> {
        let data = unpoisoned(self.data.write());
        lock_result(
            self.lock.poisoned(),
            RwLockWriteGuard {
                data,
                held,
                rwlock: self,
            },
        )
    }
}

impl<'a, T: ?Sized> RwLockWriteGuard<'a, T> {
    /// Turns exclusive access into shared access, with no writer in between.
    ///
    /// ```
    /// use wakeproof::model::check;
    /// use wakeproof::model::sync::{RwLock, RwLockWriteGuard};
    ///
    /// check(|| {
    ///     let limit = RwLock::new(1);
    ///     let reader = RwLockWriteGuard::downgrade(limit.write().unwrap());
    ///     assert_eq!(*limit.read().unwrap(), *reader);
    /// });
    /// ```
    #[track_caller]
    pub fn downgrade(mut guard: Self) -> RwLockReadGuard<'a, T> {
        drop(guard.data);
        guard.held.downgrade(Location::caller());
        unpoisoned(guard.rwlock.reader(guard.held))
    }
}
