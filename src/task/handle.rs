//! A task's result, and the calls that submit a task with one.

use std::any::Any;
use std::error::Error;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use super::cell::{Awaited, Joinable};
use super::scoped_result::ScopedResult;
use crate::job::Cause;
use crate::kernel::{Backend, Deadline};
use crate::panic::Panic;

const CANCELLED: &str = "the task was cancelled";
const TAKEN: &str = "the task's result was already taken by `.await`";

/// The result of a task, on any backend. Programs use [`wakeproof::Handle`](crate::Handle).
///
/// [`join`](Self::join) it, or `.await` it on any runtime. Dropping it does not cancel the task,
/// unless [`cancel_on_drop`](Self::cancel_on_drop) says so. A task that is dropped unrun, by a
/// policy or a shutdown, resolves it as cancelled.
///
/// ```
/// use std::task::{Context, Poll, Waker};
///
/// let pool = wakeproof::Pool::fixed(1)?;
/// let mut answer = std::pin::pin!(async { pool.try_submit(|| 6 * 7).ok()?.await.ok() });
/// let mut context = Context::from_waker(Waker::noop());
/// let mut polled = answer.as_mut().poll(&mut context);
/// if polled.is_pending() {
///     pool.wait_idle()?;
///     polled = answer.poll(&mut context);
/// }
/// assert_eq!(polled, Poll::Ready(Some(42)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Handle<T, B: Backend> {
    /// `None` only within `join`, so that the drop which ends it has nothing to do.
    source: Option<Source<T>>,
    cancels_on_drop: bool,
    backend: PhantomData<fn() -> B>,
}

/// Where the result will be.
enum Source<T> {
    Cell(Arc<dyn Joinable<T>>),
    Scoped(Box<ScopedResult<T>>),
}

/// How far a task has come. The last three are *resolved*, and final.
///
/// ```
/// let pool = wakeproof::Pool::fixed(1)?;
/// let handle = pool.submit(|| ())?;
/// pool.wait_idle()?;
/// assert_eq!(handle.status(), wakeproof::Status::Completed);
/// assert!(handle.status().is_resolved());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    /// It has not started, or is between two periodic runs.
    Pending,
    /// It is running.
    Running,
    /// It returned.
    Completed,
    /// It panicked.
    Panicked,
    /// It was dropped unrun, or was periodic and has been stopped.
    Cancelled,
}

/// Why a task has no result.
///
/// ```
/// let pool = wakeproof::Pool::fixed(1)?;
/// let never = pool.schedule(std::time::Duration::MAX, || ())?;
/// pool.shutdown();
/// assert!(matches!(never.join(), Err(wakeproof::JoinError::Cancelled)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub enum JoinError {
    /// It panicked.
    Panicked(Panic),
    /// It was dropped unrun, or was periodic and has been stopped.
    Cancelled,
}

impl JoinError {
    /// The panic's payload, as for [`std::panic::resume_unwind`]. For `Cancelled` it is a `&str`
    /// that says so.
    ///
    /// ```
    /// let failure = wakeproof::Pool::fixed(1)?.submit(|| panic!("no disk"))?.join().unwrap_err();
    /// assert_eq!(failure.into_panic().downcast_ref(), Some(&"no disk"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        match self {
            Self::Panicked(panic) => panic.into_payload(),
            Self::Cancelled => Box::new(CANCELLED),
        }
    }
}

impl Status {
    /// Whether this status is final.
    #[must_use]
    pub fn is_resolved(self) -> bool {
        !matches!(self, Status::Pending | Status::Running)
    }
}

impl<T, B: Backend> Handle<T, B> {
    #[inline]
    pub(super) fn new(cell: Arc<dyn Joinable<T>>) -> Self {
        Self::of(Source::Cell(cell))
    }

    pub(super) fn scoped(result: ScopedResult<T>) -> Self {
        Self::of(Source::Scoped(Box::new(result)))
    }

    #[inline]
    fn of(source: Source<T>) -> Self {
        Handle {
            source: Some(source),
            cancels_on_drop: false,
            backend: PhantomData,
        }
    }

    /// Waits for the task's result. On one of the pool's workers it runs that task itself, and no
    /// other, if it is in the queue. When a chain of such joins has used up its share of the stack,
    /// the worker starts a thread for the next task, and waits for it.
    ///
    /// # Errors
    /// Fails if the task panicked or was cancelled.
    ///
    /// # Panics
    /// If `.await` has already taken the result.
    ///
    /// ```
    /// assert_eq!(wakeproof::Pool::fixed(1)?.submit(|| 6 * 7)?.join()?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn join(mut self) -> Result<T, JoinError> {
        let result = match self.source() {
            Source::Cell(cell) => cell.join(),
            Source::Scoped(scoped) => scoped.join(),
        };
        self.source = None;
        result.expect(TAKEN)
    }

    /// Waits for at most `timeout`. True once the task is resolved: `join` then returns at once.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let pool = wakeproof::Pool::fixed(1)?;
    /// assert!(pool.submit(|| ())?.wait_timeout(Duration::MAX));
    /// assert!(!pool.schedule(Duration::MAX, || ())?.wait_timeout(Duration::ZERO));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        self.cell().wait(Deadline::after(timeout))
    }

    /// Drops a pending task, frees its place and returns true. For a running task it sets
    /// [`cancel_requested`](crate::cancel_requested) and returns false; the handle gets the real
    /// outcome. A periodic task is ended in either state, and the call that ends it is true.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(1)?;
    /// let later = pool.schedule(std::time::Duration::from_secs(3600), || ())?;
    /// assert!(later.cancel() && !later.cancel());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cancel(&self) -> bool {
        self.cell().cancel(Cause::Asked)
    }

    /// Makes dropping this handle [`cancel`](Self::cancel) the task. In async code that stops the work
    /// for a request whose future has been dropped.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(1)?;
    /// drop(pool.schedule(std::time::Duration::from_secs(3600), || ())?.cancel_on_drop());
    /// assert_eq!(pool.stats().cancelled, 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use = "dropping it cancels the task"]
    pub fn cancel_on_drop(mut self) -> Self {
        self.cancels_on_drop = true;
        self
    }

    /// How far the task has come. See [`Status`] for an example.
    #[must_use]
    pub fn status(&self) -> Status {
        self.cell().status()
    }

    #[inline]
    fn source(&self) -> &Source<T> {
        self.source.as_ref().expect("only `join` lets go")
    }

    fn cell(&self) -> &dyn Awaited {
        match self.source() {
            Source::Cell(cell) => &**cell,
            Source::Scoped(scoped) => &*scoped.cell,
        }
    }
}

impl<T, B: Backend> Future for Handle<T, B> {
    type Output = Result<T, JoinError>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let polled = match self.source() {
            Source::Cell(cell) => cell.poll(context.waker()),
            Source::Scoped(scoped) => scoped.poll(context.waker()),
        };
        polled.map(|result| result.expect(TAKEN))
    }
}

impl<T, B: Backend> Drop for Handle<T, B> {
    #[inline]
    fn drop(&mut self) {
        let Some(source) = &self.source else { return };
        if self.cancels_on_drop {
            self.cancel();
        }
        // A scoped task's failure stays in its cell, for the scope to report.
        if let Source::Cell(cell) = source {
            cell.detach();
        }
    }
}

impl<T, B: Backend> fmt::Debug for Handle<T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Handle");
        fields.field("status", &self.status()).finish()
    }
}

// A result is moved in and out whole, so no panic can show half of one.
impl<T, B: Backend> UnwindSafe for Handle<T, B> {}
impl<T, B: Backend> RefUnwindSafe for Handle<T, B> {}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Panicked(panic) => write!(f, "the task panicked: {panic}"),
            Self::Cancelled => f.pad(CANCELLED),
        }
    }
}

impl Error for JoinError {}
