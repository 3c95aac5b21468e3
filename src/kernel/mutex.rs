//! A backend's lock together with the data that it guards.

use std::ops::{Deref, DerefMut};
use std::sync::{self, PoisonError};

use super::Backend;

/// Mutual exclusion on any [`Backend`], without poisoning.
///
/// The data sits in a `std::sync::Mutex`, which is how safe Rust hands out `&mut T`. On
/// [`Std`](crate::Std) that is the whole lock. A checker's lock is taken first, so under a
/// checker the inner one is never contended.
///
/// ```
/// let names = wakeproof::sync::Mutex::<_, wakeproof::Std>::new(vec!["Alice"]);
/// names.lock().push("Bobby");
/// assert_eq!(names.lock().len(), 2);
/// ```
pub struct Mutex<T, B: Backend> {
    lock: B::Lock,
    data: sync::Mutex<T>,
}

/// Access to the data of a locked [`Mutex`]. Dropping it unlocks.
#[must_use = "the mutex is unlocked when the guard is dropped"]
pub struct Guard<'a, T, B: Backend> {
    // Fields drop in order: the data is free before the backend lets another thread in.
    pub(crate) data: sync::MutexGuard<'a, T>,
    pub(crate) held: B::Held<'a>,
    pub(crate) mutex: &'a Mutex<T, B>,
}

impl<T, B: Backend> Mutex<T, B> {
    /// Makes an unlocked mutex.
    #[track_caller]
    pub fn new(value: T) -> Self {
        let (lock, data) = (B::new_lock(), sync::Mutex::new(value));
        Mutex { lock, data }
    }

    /// Blocks until the mutex is free, and locks it.
    #[track_caller]
    pub fn lock(&self) -> Guard<'_, T, B> {
        self.guard(B::acquire(&self.lock))
    }

    /// Takes the data out.
    pub fn into_inner(self) -> T {
        (self.data.into_inner()).unwrap_or_else(PoisonError::into_inner)
    }

    fn guard<'a>(&'a self, held: B::Held<'a>) -> Guard<'a, T, B> {
        let data = self.data.lock().unwrap_or_else(PoisonError::into_inner);
        let mutex = self;
        Guard { data, held, mutex }
    }
}

impl<'a, T, B: Backend> Guard<'a, T, B> {
    /// Gives up the data while `wait` releases and retakes the backend's lock. This is how a
    /// backend other than `Std` implements [`Backend::wait`].
    pub fn while_released(self, wait: impl FnOnce(B::Held<'a>) -> B::Held<'a>) -> Self {
        drop(self.data);
        self.mutex.guard(wait(self.held))
    }
}

impl<T, B: Backend> Deref for Guard<'_, T, B> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.data
    }
}

impl<T, B: Backend> DerefMut for Guard<'_, T, B> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.data
    }
}
