//! Tasks that are added one by one, and joined in the order that they end.

use std::fmt;
use std::future::poll_fn;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::time::Duration;

use super::JoinError;
use super::group::{Group, Order, Unscoped};
use crate::job::Job;
use crate::kernel::{Backend, Deadline};
use crate::pool::{Client, Rejected, WaitError};

/// Tasks whose outcomes are taken in the order that they end, on any backend. Programs use
/// [`wakeproof::TaskSet`](crate::TaskSet).
///
/// It is an iterator, by [`join_next`](Self::join_next). Dropping it cancels its tasks, without
/// waiting, so it is safe to leave by `?`.
///
/// ```
/// let pool = wakeproof::Pool::fixed(2)?;
/// let mut set = pool.task_set();
/// for n in 1..=3 {
///     set.submit(move || n * n)?;
/// }
/// assert_eq!(set.len(), 3);
/// assert_eq!(set.sum::<Result<u32, _>>()?, 14);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "dropping a set cancels its tasks"]
pub struct TaskSet<T, B: Backend>(Group<T, B>);

impl<B: Backend> Client<Job, B> {
    /// An empty set of tasks on this pool. See [`TaskSet`] for an example.
    pub fn task_set<T>(&self) -> TaskSet<T, B> {
        TaskSet(Group::new(&self.shared, Order::Ended))
    }
}

impl<T, B: Backend> TaskSet<T, B> {
    /// Adds a task. It waits for room whatever the policy. On one of the pool's workers it makes
    /// room instead, by running the set's own tasks. See [`TaskSet`] for an example.
    ///
    /// # Errors
    /// Hands the closure back if the pool is shut down, or has no worker and cannot start one.
    pub fn submit<F>(&mut self, f: F) -> Result<(), Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.0.start(&Unscoped, f)
    }

    /// How many tasks have not been joined, whether or not they have ended.
    #[must_use]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether every task has been joined.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits for a task to end, and gives its outcome, or `None` if the set is empty. On one of the
    /// pool's workers it runs a queued task of the set rather than wait.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(1)?;
    /// let mut set = pool.task_set();
    /// set.submit(|| 7)?;
    /// assert_eq!(set.join_next().transpose()?, Some(7));
    /// assert!(set.join_next().is_none());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn join_next(&mut self) -> Option<Result<T, JoinError>> {
        self.0.join_next()
    }

    /// [`join_next`](Self::join_next) that waits for at most `timeout`. Unless that is forever, it
    /// runs no task itself.
    ///
    /// # Errors
    /// `Timeout` if no task ended in time. The set is as it was.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let (pool, (release, held)) = (wakeproof::Pool::fixed(1)?, wakeproof::bounded(1));
    /// let mut set = pool.task_set();
    /// set.submit(move || held.recv())?;
    /// assert!(set.join_next_timeout(Duration::from_millis(1)).is_err());
    /// release.send(7)?;
    /// assert_eq!(set.join_next_timeout(Duration::MAX)?.transpose()?, Some(Ok(7)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn join_next_timeout(
        &mut self,
        timeout: Duration,
    ) -> Result<Option<Result<T, JoinError>>, WaitError> {
        match Deadline::after(timeout) {
            Deadline::Never => Ok(self.join_next()),
            deadline if self.0.wait(deadline) => Ok(self.0.pop()),
            _ => Err(WaitError::Timeout),
        }
    }

    /// [`join_next`](Self::join_next) for async code. Dropping the future loses no outcome.
    ///
    /// ```
    /// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
    /// let pool = wakeproof::Pool::fixed(1)?;
    /// let mut set = pool.task_set();
    /// set.submit(|| 7)?;
    /// assert_eq!(set.join_next_async().await.transpose()?, Some(7));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// # }).unwrap();
    /// ```
    pub fn join_next_async(&mut self) -> impl Future<Output = Option<Result<T, JoinError>>> {
        poll_fn(|context| self.0.poll_next(context.waker()))
    }
}

impl<T, B: Backend> Iterator for TaskSet<T, B> {
    type Item = Result<T, JoinError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.join_next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len(), Some(self.len()))
    }
}

impl<T, B: Backend> fmt::Debug for TaskSet<T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("TaskSet");
        fields.field("len", &self.len()).finish_non_exhaustive()
    }
}

// An outcome is moved in and out whole, so no panic can show half of one.
impl<T, B: Backend> UnwindSafe for TaskSet<T, B> {}
impl<T, B: Backend> RefUnwindSafe for TaskSet<T, B> {}
