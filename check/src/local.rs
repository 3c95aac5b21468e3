//! Stands in for `std::thread_local!`.

use std::cell::{Cell, RefCell};
use std::error::Error;
use std::fmt;

use crate::runtime;

/// Stands in for [`std::thread_local!`]: each model thread has a value of its own, and drops it as
/// it ends.
///
/// ```
/// use std::cell::Cell;
/// use wakeproof::model::{self, thread};
///
/// model::thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });
///
/// model::check(|| {
///     DEPTH.set(1);
///     assert_eq!(thread::spawn(|| DEPTH.get()).join().unwrap(), 0);
/// });
/// ```
#[macro_export]
macro_rules! thread_local {
    () => {};
    ($(#[$meta:meta])* $vis:vis static $name:ident: $type:ty = $value:expr $(; $($rest:tt)*)?) => {
        $(#[$meta])*
        $vis static $name: $crate::thread::LocalKey<$type> = $crate::thread::LocalKey::new(|| $value);
        $($crate::thread_local!($($rest)*);)?
    };
}

/// Stands in for [`std::thread::LocalKey`]. See [`thread_local!`](crate::thread_local).
pub struct LocalKey<T: 'static> {
    new: fn() -> T,
}

/// The thread is ending, and has dropped its value of a [`LocalKey`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AccessError;

impl<T> LocalKey<T> {
    #[doc(hidden)]
    pub const fn new(new: fn() -> T) -> Self {
        LocalKey { new }
    }

    /// Calls `f` with the calling thread's value. Panics if that has been dropped.
    #[track_caller]
    pub fn with<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> R {
        (self.try_with(f)).expect("a thread-local was used during or after its destruction")
    }

    /// Calls `f` with the calling thread's value.
    ///
    /// # Errors
    ///
    /// If that has been dropped.
    pub fn try_with<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> Result<R, AccessError> {
        self.with_new(self.new, f)
    }

    fn with_new<R>(
        &self,
        new: impl FnOnce() -> T,
        f: impl FnOnce(&T) -> R,
    ) -> Result<R, AccessError> {
        if runtime::is_cleaning_up_outside() {
            return Ok(f(&new()));
        }
        runtime::with_local((&raw const *self).addr(), new, f).ok_or(AccessError)
    }

    /// As in std, the first `set` does not run the initializer.
    #[track_caller]
    fn set_with<V>(&self, value: V, wrap: fn(V) -> T, replace: fn(&T, V) -> V) {
        let value = Cell::new(Some(value));
        let new = || wrap(value.take().expect("it is taken once"));
        let outcome = self.with_new(new, |cell| value.take().map(|value| replace(cell, value)));
        outcome.expect("a thread-local was set during or after its destruction");
    }
}

impl<T> LocalKey<Cell<T>> {
    /// As [`Cell::set`].
    pub fn set(&'static self, value: T) {
        self.set_with(value, Cell::new, Cell::replace);
    }

    /// As [`Cell::get`].
    pub fn get(&'static self) -> T
    where
        T: Copy,
    {
        self.with(Cell::get)
    }

    /// As [`Cell::take`].
    pub fn take(&'static self) -> T
    where
        T: Default,
    {
        self.with(Cell::take)
    }

    /// As [`Cell::replace`].
    pub fn replace(&'static self, value: T) -> T {
        self.with(|cell| cell.replace(value))
    }
}

impl<T> LocalKey<RefCell<T>> {
    /// Calls `f` with a borrow of the value.
    pub fn with_borrow<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> R {
        self.with(|cell| f(&cell.borrow()))
    }

    /// Calls `f` with a mutable borrow of the value.
    pub fn with_borrow_mut<F: FnOnce(&mut T) -> R, R>(&'static self, f: F) -> R {
        self.with(|cell| f(&mut cell.borrow_mut()))
    }

    /// Replaces the value, and drops the old one.
    pub fn set(&'static self, value: T) {
        self.set_with(value, RefCell::new, RefCell::replace);
    }

    /// As [`RefCell::take`].
    pub fn take(&'static self) -> T
    where
        T: Default,
    {
        self.with(RefCell::take)
    }

    /// As [`RefCell::replace`].
    pub fn replace(&'static self, value: T) -> T {
        self.with(|cell| cell.replace(value))
    }
}

impl<T> fmt::Debug for LocalKey<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalKey").finish_non_exhaustive()
    }
}

impl fmt::Display for AccessError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("already destroyed")
    }
}

impl Error for AccessError {}
