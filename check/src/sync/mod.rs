//! Stands in for `std::sync`, with the same signatures and the same poisoning.
//!
//! A lock belongs to the execution that first uses it, so make it inside the body. An atomic, a
//! `Condvar`, a `Once`, a `OnceLock` or a `LazyLock` may be a `static`: each execution finds it fresh.
//! Using any of them outside a check panics. `Arc` and the error types are std's own.

pub mod atomic;
mod barrier;
mod condvar;
pub mod mpsc;
mod mutex;
mod once;
mod once_lock;
mod per_execution;
mod rwlock;

pub use std::sync::{Arc, LockResult, PoisonError, TryLockError, TryLockResult, Weak};

pub use barrier::{Barrier, BarrierWaitResult};
pub use condvar::{Condvar, WaitTimeoutResult};
pub use mutex::{Mutex, MutexGuard};
pub use once::{Once, OnceState};
pub use once_lock::{LazyLock, OnceLock};
pub use rwlock::{RwLock, RwLockReadGuard, RwLockWriteGuard};

fn lock_result<T>(poisoned: bool, value: T) -> LockResult<T> {
    if poisoned {
        Err(PoisonError::new(value))
    } else {
        Ok(value)
    }
}

/// For the checker's own locks, and those of std's that hold a model lock's data. Their poison
/// means nothing: std cannot tell which model thread is unwinding.
pub(crate) fn unpoisoned<T>(result: LockResult<T>) -> T {
    result.unwrap_or_else(PoisonError::into_inner)
}

/// Implements what every lock has in common with std's.
macro_rules! lock_basics {
    ($lock:ident, $try_data:ident) => {
        impl<T> $lock<T> {
            /// Makes an unlocked lock.
            #[track_caller]
            pub const fn new(value: T) -> Self {
                $lock {
                    lock: Lock::new(Kind::$lock),
                    data: std::sync::$lock::new(value),
                }
            }

            /// Takes the data out.
            ///
            /// # Errors
            ///
            /// If the lock is poisoned.
            pub fn into_inner(self) -> LockResult<T> {
                lock_result(self.lock.poisoned(), unpoisoned(self.data.into_inner()))
            }
        }

        impl<T: ?Sized> $lock<T> {
            /// The data, with no locking.
            ///
            /// # Errors
            ///
            /// If the lock is poisoned.
            pub fn get_mut(&mut self) -> LockResult<&mut T> {
                lock_result(self.lock.poisoned(), unpoisoned(self.data.get_mut()))
            }

            /// Whether a thread has panicked while it had exclusive access.
            #[track_caller]
            pub fn is_poisoned(&self) -> bool {
                self.lock.is_poisoned(Location::caller())
            }

            /// Forgets that it was poisoned.
            #[track_caller]
            pub fn clear_poison(&self) {
                self.lock.clear_poison(Location::caller());
            }
        }

        impl<T: Default> Default for $lock<T> {
            #[track_caller]
            fn default() -> Self {
                $lock::new(T::default())
            }
        }

        impl<T> From<T> for $lock<T> {
            #[track_caller]
            fn from(value: T) -> Self {
                $lock::new(value)
            }
        }

        /// Takes no step, so printing does not change a schedule.
        impl<T: ?Sized + fmt::Debug> fmt::Debug for $lock<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut out = f.debug_struct(stringify!($lock));
                match self.data.$try_data() {
                    Ok(data) => out.field("data", &&*data),
                    Err(TryLockError::Poisoned(data)) => out.field("data", &&**data.get_ref()),
                    Err(TryLockError::WouldBlock) => out.field("data", &"<locked>"),
                };
                out.field("poisoned", &self.lock.poisoned());
                out.finish_non_exhaustive()
            }
        }
    };
}

/// Implements `Deref`, `Debug` and `Display` for a guard, and `DerefMut` if asked.
macro_rules! guard_traits {
    ($guard:ident) => {
        impl<T: ?Sized> std::ops::Deref for $guard<'_, T> {
            type Target = T;

            fn deref(&self) -> &T {
                &self.data
            }
        }

        impl<T: ?Sized + fmt::Debug> fmt::Debug for $guard<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(f)
            }
        }

        impl<T: ?Sized + fmt::Display> fmt::Display for $guard<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(f)
            }
        }
    };
    (mut $guard:ident) => {
        guard_traits!($guard);

        impl<T: ?Sized> std::ops::DerefMut for $guard<'_, T> {
            #[track_caller]
            fn deref_mut(&mut self) -> &mut T {
                self.held.wrote(Location::caller());
                &mut self.data
            }
        }
    };
}

use {guard_traits, lock_basics};
