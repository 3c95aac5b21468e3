//! A bounded queue and a pool of worker threads. The code that decides who waits and who is woken is
//! small, and the same source runs in your program, in a proof, and under model checkers.
//!
//! ```
//! use wakeproof::{OnFull, Pool};
//!
//! let pool = Pool::builder().threads(2, 8).capacity(100).on_full(OnFull::Block).build()?;
//! let answer = pool.submit(|| 6 * 7)?;
//! assert_eq!(answer.join()?, 42);
//!
//! let (tx, rx) = wakeproof::bounded(16);
//! pool.execute(move || tx.send_many(&mut vec![1, 2, 3]).unwrap())?;
//! assert_eq!(rx.iter().sum::<i32>(), 6);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Start at [`Pool`] for the pool, and at [`bounded`], [`Sender`] and [`Receiver`] for the queue. These
//! types are those of [`generic`], on the standard library's threads and clock.
//!
//! # What holds everywhere
//!
//! - A timeout never fires early. Zero tries once. One of more than `u32::MAX` seconds, such as
//!   `Duration::MAX`, means forever.
//! - Items, tasks and callbacks are never run or dropped under an internal lock, so they may call
//!   back in. The one exception is the thread factory.
//! - Blocked threads are served in no promised order.
//! - A capacity of `usize::MAX` means unbounded. Capacity is not allocated up front.
//! - Whatever is refused comes back in the error. A refused member of a task set is cancelled.
//! - A panic in a task never ends a worker or reaches the submitter. A panic in a hook goes to `on_panic`.
//!   One there, in a waker, or in the `Drop` of something that the pool drops, is caught and ignored.
//!
//! # Features
//!
//! - `futures`: `Receiver::into_stream`, a `futures_core::Stream`. Futures need no feature.
//! - `model`: the `model` module, which searches the schedules of your own wait/notify code.
//! - `tracing`: a task runs in its submitter's span. Thread start and stop and rejection are `DEBUG`
//!   events, and a panic is an `ERROR` event, all with the target `wakeproof`.

#![deny(unsafe_code, missing_docs)]
#![deny(clippy::disallowed_types, clippy::disallowed_methods)]

#[macro_use]
mod call_tables;

// The layers, from the bottom. `docs/design.md` gives the job of each.
#[doc(hidden)]
pub mod kernel;

#[doc(hidden)]
pub mod invariant;
mod pacing;
pub mod sync;

mod buffer;
mod monitor;
mod panic;
mod trace;

mod job;
mod queue;

mod pool;

mod task;

#[cfg(feature = "model")]
pub mod model;

use std::time::Duration;

pub use job::{Job, Request};
pub use kernel::Growth;
pub use panic::Panic;
pub use pool::{BuildError, OnFull, Reason, Rejected, Stats, TaskTimes, WaitError};
pub use queue::{
    RecvError, RecvTimeoutError, SendError, SendTimeoutError, TryRecvError, TrySendError,
};
pub use sync::{Backend, Std};
pub use task::{JoinError, Repeat, Status};

/// The types that hold locks, on any [`Backend`]. The crate root has their [`Std`] forms.
///
/// ```
/// use wakeproof::{Backend, Job, Std, generic::Pool};
///
/// fn answer<B: Backend>() -> u32 {
///     let pool = Pool::<Job, B>::fixed(1).unwrap();
///     pool.submit(|| 42).unwrap().join().unwrap()
/// }
/// assert_eq!(answer::<Std>(), 42);
/// ```
pub mod generic {
    pub use crate::pool::{Builder, Client, Pool, Task, cancel_requested};
    #[cfg(feature = "futures")]
    pub use crate::queue::RecvStream;
    pub use crate::queue::{IntoIter, Iter, Receiver, Sender, TryIter, bounded, unbounded};
    pub use crate::queue::{RecvFuture, SendFuture, after, at, never, tick};
    pub use crate::task::{Handle, Scope, TaskSet};
}

/// The pure parts of handles and timers, for the proofs to search. Not a stable interface.
#[doc(hidden)]
pub mod pure {
    pub use crate::job::Cause;
    pub use crate::pool::{TimerHeap, TimerKey};
    pub use crate::task::{AfterRun, Cancellation, TaskState};
}

/// What `select!` expands to. Not a stable interface.
#[doc(hidden)]
pub mod __select {
    pub use crate::queue::select::{Order, RecvArm, select};
}

/// Makes a doctest of each Rust block in the manual. The model-checking guide is in `model`.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[cfg(feature = "model")]
    #[doc = include_str!("../docs/ci.md")]
    struct Ci;
    #[doc = include_str!("../docs/design.md")]
    struct Design;
    #[doc = include_str!("../docs/from-crossbeam-channel.md")]
    struct FromCrossbeamChannel;
    #[doc = include_str!("../docs/from-java.md")]
    struct FromJava;
    #[doc = include_str!("../docs/from-threadpool.md")]
    struct FromThreadpool;
    #[doc = include_str!("../docs/pool.md")]
    struct Pool;
    #[doc = include_str!("../docs/queue.md")]
    struct Queue;
}

/// The sending end of a queue, from [`bounded`] or [`unbounded`]. Clone it for more senders.
#[doc = sender_calls!()]
pub type Sender<T> = generic::Sender<T, Std>;
/// The receiving end of a queue. Clone it for more receivers, and use [`select!`] to wait on several.
#[doc = receiver_calls!()]
pub type Receiver<T> = generic::Receiver<T, Std>;
/// A blocking iterator over a queue. See [`generic::Receiver::iter`].
pub type Iter<'a, T> = generic::Iter<'a, T, Std>;
/// An iterator over a queue that never blocks. See [`generic::Receiver::try_iter`].
pub type TryIter<'a, T> = generic::TryIter<'a, T, Std>;
/// A blocking iterator that owns its receiver. See [`generic::IntoIter`].
pub type IntoIter<T> = generic::IntoIter<T, Std>;
/// The future of [`generic::Sender::send_async`].
pub type SendFuture<'a, T> = generic::SendFuture<'a, T, Std>;
/// The future of [`generic::Receiver::recv_async`].
pub type RecvFuture<'a, T> = generic::RecvFuture<'a, T, Std>;
/// The stream of [`generic::Receiver::into_stream`].
#[cfg(feature = "futures")]
pub type RecvStream<T> = generic::RecvStream<T, Std>;
/// A pool of worker threads. Dropping it waits for the tasks that it has accepted.
///
/// Make one with [`fixed`](generic::Pool::fixed), [`cached`](generic::Pool::cached) or
/// [`builder`](generic::Pool::builder), and give other threads a [`client`](generic::Pool::client).
///
/// ```
/// let pool = wakeproof::Pool::fixed(4)?;
/// assert_eq!(pool.submit(|| 6 * 7)?.join()?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc = pool_calls!()]
pub type Pool<R = Job> = generic::Pool<R, Std>;
/// What other threads and tasks hold of a [`Pool`]. It does not keep the pool open.
#[doc = pool_calls!()]
pub type Client<R = Job> = generic::Client<R, Std>;
/// The settings for a pool. Its calls are on [`generic::Builder`].
pub type Builder<R = Job> = generic::Builder<R, Std>;
/// Options for one task. Its calls are on [`generic::Task`].
pub type Task<'a, R = Job> = generic::Task<'a, R, Std>;
/// The result of a task. Dropping it does not cancel the task.
#[doc = handle_calls!()]
pub type Handle<T> = generic::Handle<T, Std>;
/// Submits tasks that borrow. Its calls are on [`generic::Scope`].
pub type Scope<'scope, 'env> = generic::Scope<'scope, 'env, Std>;
/// Tasks that are joined in the order that they end. Its calls are on [`generic::TaskSet`].
pub type TaskSet<T> = generic::TaskSet<T, Std>;

/// Makes a queue that holds at most `capacity` items. Each item is received once, oldest first.
///
/// Capacity 0 is a rendezvous, where a sender waits for a receiver. `usize::MAX` is unbounded.
///
/// ```
/// let (tx, rx) = wakeproof::bounded(2);
/// std::thread::spawn(move || (1..=5).try_for_each(|n| tx.send(n)));
/// assert_eq!(rx.iter().collect::<Vec<_>>(), [1, 2, 3, 4, 5]);
/// ```
#[must_use]
pub fn bounded<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    generic::bounded(capacity)
}

/// Makes a queue that is never full.
///
/// ```
/// let (tx, rx) = wakeproof::unbounded();
/// (0..10_000).try_for_each(|n| tx.try_send(n)).unwrap();
/// assert_eq!(rx.len(), 10_000);
/// ```
#[must_use]
pub fn unbounded<T>() -> (Sender<T>, Receiver<T>) {
    generic::unbounded()
}

/// The moments that the timers below give. The crate reads them only through [`sync::Clock`].
#[allow(clippy::disallowed_types)]
type Instant = std::time::Instant;

/// Makes a receiver that gets one item after `delay`: the moment at which it was due.
///
/// It is then empty, and stays open. [`close`](generic::Receiver::close) stops any timer. No thread
/// is started, except one for the whole process while futures wait for timers.
///
/// ```
/// use std::time::Duration;
///
/// let (_tx, replies) = wakeproof::bounded::<u8>(1);
/// wakeproof::select! {
///     recv(replies) -> _ => unreachable!(),
///     recv(wakeproof::after(Duration::from_millis(1))) -> _ => println!("no reply"),
/// }
/// ```
#[must_use]
pub fn after(delay: Duration) -> Receiver<Instant> {
    generic::after(delay)
}

/// [`after`], for a moment in place of a delay. The item is `when`, even if that is long past.
///
/// ```
/// let when = std::time::Instant::now() + std::time::Duration::from_millis(1);
/// assert_eq!(wakeproof::at(when).recv(), Ok(when));
/// ```
#[must_use]
pub fn at(when: Instant) -> Receiver<Instant> {
    generic::at(when)
}

/// [`after`], again and again. Each item is due one `period` after the last was received, so a slow
/// receiver finds one item waiting and no backlog.
///
/// ```
/// let period = std::time::Duration::from_millis(1);
/// let ticks = wakeproof::tick(period);
/// let (first, second) = (ticks.recv().unwrap(), ticks.recv().unwrap());
/// assert!(second - first >= period);
/// ```
#[must_use]
pub fn tick(period: Duration) -> Receiver<Instant> {
    generic::tick(period)
}

/// Makes a receiver that stays empty and open, to switch off an arm of a [`select!`].
///
/// ```
/// let limit: Option<std::time::Duration> = None;
/// wakeproof::select! {
///     recv(limit.map_or_else(wakeproof::never, wakeproof::after)) -> _ => unreachable!(),
///     default => {}
/// }
/// ```
#[must_use]
pub fn never<T>() -> Receiver<T> {
    generic::never()
}

/// Inside a task: whether `cancel` or `shutdown_now` has asked it to stop. Elsewhere false.
///
/// ```
/// let pool = wakeproof::Pool::fixed(1)?;
/// let (started, start) = wakeproof::bounded(0);
/// let search = pool.submit(move || {
///     started.send(()).unwrap();
///     while !wakeproof::cancel_requested() {
///         std::thread::yield_now();
///     }
///     "stopped"
/// })?;
/// start.recv()?;
/// assert!(!search.cancel());
/// assert_eq!(search.join()?, "stopped");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub fn cancel_requested() -> bool {
    generic::cancel_requested::<Std>()
}
