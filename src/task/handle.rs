//! A task's result, and the calls that submit a task with one.

use std::error::Error;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::cell::{Cell, Joinable};
use super::work::{Boxed, Holds, Work, is_bulky};
use crate::job::{Cause, Job};
use crate::kernel::{Backend, Deadline};
use crate::panic::Panic;
use crate::pool::{Client, Options, Rejected, Task};

const UNRUN: &str = "a refused task has not run";
const TAKEN: &str = "the task's result was already taken by `.await`";

/// The result of a task, on any backend. Programs use [`wakeproof::Handle`](crate::Handle).
///
/// [`join`](Self::join) it, or `.await` it on any runtime. Dropping it does not cancel the task. A
/// task that is dropped unrun, by a policy or a shutdown, resolves it as cancelled.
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
    cell: Option<Arc<dyn Joinable<T>>>,
    backend: PhantomData<fn() -> B>,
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

impl Status {
    /// Whether this status is final.
    #[must_use]
    pub fn is_resolved(self) -> bool {
        !matches!(self, Status::Pending | Status::Running)
    }
}

impl<T, B: Backend> Handle<T, B> {
    pub(super) fn new(cell: Arc<dyn Joinable<T>>) -> Self {
        Handle {
            cell: Some(cell),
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
        let result = self.cell().join();
        self.cell = None;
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

    /// How far the task has come. See [`Status`] for an example.
    #[must_use]
    pub fn status(&self) -> Status {
        self.cell().status()
    }

    #[inline]
    pub(super) fn cell(&self) -> &dyn Joinable<T> {
        self.cell.as_deref().expect("only `join` lets go")
    }
}

impl<T, B: Backend> Future for Handle<T, B> {
    type Output = Result<T, JoinError>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Poll::Ready(ready!(self.cell().poll(context.waker())).expect(TAKEN))
    }
}

impl<T, B: Backend> Drop for Handle<T, B> {
    fn drop(&mut self) {
        if let Some(cell) = &self.cell {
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
            Self::Cancelled => f.pad("the task was cancelled"),
        }
    }
}

impl Error for JoinError {}

impl<B: Backend> Client<Job, B> {
    /// [`execute`](Self::execute) with a handle to the result. See [`Handle::join`] for an example.
    ///
    /// # Errors
    /// Hands the closure back, with the [`Reason`](crate::Reason).
    #[inline]
    pub fn submit<F, T>(&self, f: F) -> Result<Handle<T, B>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.task().submit(f)
    }

    /// [`try_execute`](Self::try_execute) with a handle to the result. Use it in async code; see
    /// [`Handle`] for an example.
    ///
    /// # Errors
    /// Hands the closure back, with the [`Reason`](crate::Reason).
    #[inline]
    pub fn try_submit<F, T>(&self, f: F) -> Result<Handle<T, B>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.task_with(Options::TRY).submit(f)
    }
}

impl<B: Backend> Task<'_, Job, B> {
    /// [`Client::submit`] with these options. See [`Task`] for an example.
    ///
    /// # Errors
    /// Hands the closure back, with the [`Reason`](crate::Reason).
    #[inline]
    pub fn submit<F, T>(self, f: F) -> Result<Handle<T, B>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        if const { is_bulky::<Option<F>>() } {
            let submitted = self.submit_work(Boxed(Box::new(Some(f))));
            submitted.map_err(|refused| refused.map(|work| work.0.expect(UNRUN)))
        } else {
            let submitted = self.submit_work(Some(f));
            submitted.map_err(|refused| refused.map(|work| work.expect(UNRUN)))
        }
    }

    #[inline]
    fn submit_work<T, W>(self, work: W) -> Result<Handle<T, B>, Rejected<W>>
    where
        W: Work<Output: Holds<T>>,
    {
        let (pool, mut kept) = (&self.client.shared, None);
        // Made with its ticket, so that nobody need lock it to say where it is.
        let wrap = |work, ticket| {
            let cell = Cell::<W, B>::new(work, &pool.owning_pool, ticket);
            kept = Some(cell.clone());
            Job::tracked(cell)
        };
        pool.submit(work, wrap, self.options, None)?;
        Ok(Handle::new(kept.expect("it was accepted")))
    }
}
