//! The crate's own queue and pool on the [`Model`] backend, under the names of the crate root.

use super::Model;
use crate::{Job, generic};

/// [`crate::Sender`] inside a check.
pub type Sender<T> = generic::Sender<T, Model>;
/// [`crate::Receiver`] inside a check.
pub type Receiver<T> = generic::Receiver<T, Model>;
/// [`crate::Iter`] inside a check.
pub type Iter<'a, T> = generic::Iter<'a, T, Model>;
/// [`crate::TryIter`] inside a check.
pub type TryIter<'a, T> = generic::TryIter<'a, T, Model>;
/// [`crate::IntoIter`] inside a check.
pub type IntoIter<T> = generic::IntoIter<T, Model>;
/// [`crate::SendFuture`] inside a check.
pub type SendFuture<'a, T> = generic::SendFuture<'a, T, Model>;
/// [`crate::RecvFuture`] inside a check.
pub type RecvFuture<'a, T> = generic::RecvFuture<'a, T, Model>;
/// [`crate::Pool`] inside a check.
///
/// ```
/// wakeproof::model::check(|| {
///     let pool = wakeproof::model::Pool::fixed(1).unwrap();
///     assert_eq!(pool.submit(|| 6 * 7).unwrap().join().unwrap(), 42);
/// });
/// ```
pub type Pool<R = Job> = generic::Pool<R, Model>;
/// [`crate::Client`] inside a check.
pub type Client<R = Job> = generic::Client<R, Model>;
/// [`crate::Builder`] inside a check. The default is two threads, on any machine.
pub type Builder<R = Job> = generic::Builder<R, Model>;
/// [`crate::Task`] inside a check.
pub type Task<'a, R = Job> = generic::Task<'a, R, Model>;
/// [`crate::Handle`] inside a check.
pub type Handle<T> = generic::Handle<T, Model>;

/// [`crate::bounded`] inside a check.
///
/// ```
/// use wakeproof::model::{bounded, check, thread};
///
/// check(|| {
///     let (tx, rx) = bounded(0);
///     thread::spawn(move || tx.send(7).unwrap());
///     assert_eq!(rx.recv(), Ok(7));
/// });
/// ```
#[must_use]
pub fn bounded<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    generic::bounded(capacity)
}

/// [`crate::unbounded`] inside a check.
///
/// ```
/// wakeproof::model::check(|| {
///     let (tx, rx) = wakeproof::model::unbounded();
///     tx.send(7).unwrap();
///     assert_eq!(rx.len(), 1);
/// });
/// ```
#[must_use]
pub fn unbounded<T>() -> (Sender<T>, Receiver<T>) {
    generic::unbounded()
}

/// [`crate::cancel_requested`] inside a check.
///
/// ```
/// wakeproof::model::check(|| assert!(!wakeproof::model::cancel_requested()));
/// ```
#[must_use]
pub fn cancel_requested() -> bool {
    generic::cancel_requested::<Model>()
}
