//! The crate's own queue and pool on the [`Model`] backend, under the names of the crate root.

use std::time::Duration;

use super::Model;
use super::time::Instant;
use crate::sync::Clock;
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
/// [`crate::RecvStream`] inside a check.
#[cfg(feature = "futures")]
pub type RecvStream<T> = generic::RecvStream<T, Model>;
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
/// [`crate::Scope`] inside a check.
pub type Scope<'scope, 'env> = generic::Scope<'scope, 'env, Model>;
/// [`crate::TaskSet`] inside a check.
pub type TaskSet<T> = generic::TaskSet<T, Model>;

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

impl Clock for Model {
    type Instant = Instant;

    #[track_caller]
    fn instant() -> Instant {
        Instant::now()
    }
}

/// [`crate::after`] inside a check.
///
/// ```
/// use wakeproof::model::{after, check, time::Duration, time::Instant};
///
/// check(|| {
///     let (start, hour) = (Instant::now(), Duration::from_secs(3600));
///     assert_eq!(after(hour).recv(), Ok(start + hour));
/// });
/// ```
#[must_use]
pub fn after(delay: Duration) -> Receiver<Instant> {
    generic::after(delay)
}

/// [`crate::at`] inside a check.
///
/// ```
/// wakeproof::model::check(|| {
///     let now = wakeproof::model::time::Instant::now();
///     assert_eq!(wakeproof::model::at(now).try_recv(), Ok(now));
/// });
/// ```
#[must_use]
pub fn at(when: Instant) -> Receiver<Instant> {
    generic::at(when)
}

/// [`crate::tick`] inside a check.
///
/// ```
/// wakeproof::model::check(|| {
///     let ticks = wakeproof::model::tick(std::time::Duration::from_secs(60));
///     assert!(ticks.recv().unwrap() < ticks.recv().unwrap());
/// });
/// ```
#[must_use]
pub fn tick(period: Duration) -> Receiver<Instant> {
    generic::tick(period)
}

/// [`crate::never()`] inside a check.
///
/// ```
/// wakeproof::model::check(|| assert!(wakeproof::model::never::<u8>().try_recv().is_err()));
/// ```
#[must_use]
pub fn never<T>() -> Receiver<T> {
    generic::never()
}

/// [`crate::select!`] inside a check.
///
/// ```
/// use wakeproof::model::{bounded, check, never, select, thread};
///
/// check(|| {
///     let (tx, rx) = bounded(0);
///     thread::spawn(move || tx.send(7).unwrap());
///     select! {
///         recv(rx) -> item => assert_eq!(item, Ok(7)),
///         recv(never::<u8>()) -> _ => unreachable!(),
///     }
/// });
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! __model_select {
    ($($arms:tt)*) => {
        $crate::__select!(@parse (Random $crate::model::Model) [] [] $($arms)*)
    };
}

/// [`crate::select_biased!`] inside a check.
///
/// ```
/// use wakeproof::model::{check, select_biased, time::Duration};
///
/// check(|| select_biased!(default(Duration::from_secs(3600)) => {}));
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! __model_select_biased {
    ($($arms:tt)*) => {
        $crate::__select!(@parse (AsWritten $crate::model::Model) [] [] $($arms)*)
    };
}

#[doc(inline)]
pub use {__model_select as select, __model_select_biased as select_biased};

/// [`crate::cancel_requested`] inside a check.
///
/// ```
/// wakeproof::model::check(|| assert!(!wakeproof::model::cancel_requested()));
/// ```
#[must_use]
pub fn cancel_requested() -> bool {
    generic::cancel_requested::<Model>()
}
