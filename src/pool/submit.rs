//! The calls that submit a task with no handle.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::options::NoRoom;
use super::{Client, Options, Polling, Rejected, Shared};
use crate::job::{Job, Large, Request, is_inline, runnable};
use crate::kernel::{Backend, Deadline};
use crate::pacing::spent::LARGEST_SPENT;

/// Options for one task, on any backend. Programs use [`wakeproof::Task`](crate::Task).
///
/// ```
/// use std::time::Duration;
///
/// let pool = wakeproof::Pool::fixed(1)?;
/// let urgent = pool.task().priority(10).max_wait(Duration::from_secs(1));
/// assert_eq!(urgent.submit(|| 7)?.join()?, 7);
/// pool.task().priority(-1).execute(|| ())?;
/// pool.task().max_wait(Duration::ZERO).send(wakeproof::Job::new(|| ()))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "nothing is submitted until `send`, `execute`, `submit` or `repeat`"]
pub struct Task<'a, R: Request, B: Backend> {
    pub(crate) client: &'a Client<R, B>,
    pub(crate) options: Options,
    /// Set by `delay`, with the call that makes a timer of a request. Only a [`Job`] has one.
    pub(crate) delay: Option<(Duration, SendLater<R, B>)>,
}

type SendLater<R, B> = fn(Task<R, B>, R) -> Result<(), Rejected<R>>;

impl<R: Request, B: Backend> Client<R, B> {
    /// Gives a request to an idle worker, a new one, or the queue. If the pool is full, its
    /// [`OnFull`](crate::OnFull) policy decides. See [`Request`] for an example.
    ///
    /// # Errors
    /// Hands the request back, with the [`Reason`](crate::Reason).
    #[inline]
    pub fn send(&self, request: R) -> Result<(), Rejected<R>> {
        self.shared.send(request, Options::DEFAULT, None)
    }

    /// [`send`](Self::send) that never waits for room and ignores the policy.
    ///
    /// # Errors
    /// Hands the request back, with the [`Reason`](crate::Reason).
    ///
    /// ```
    /// wakeproof::Pool::fixed(1)?.try_send(wakeproof::Job::new(|| ()))?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn try_send(&self, request: R) -> Result<(), Rejected<R>> {
        self.shared.send(request, Options::TRY, None)
    }

    /// Options for one task. See [`Task`] for an example.
    #[inline]
    pub fn task(&self) -> Task<'_, R, B> {
        Task {
            client: self,
            options: Options::DEFAULT,
            delay: None,
        }
    }
}

impl<B: Backend> Client<Job, B> {
    /// [`send`](Self::send) for a closure. One that captures up to three words is not allocated.
    ///
    /// # Errors
    /// Hands the closure back, with the [`Reason`](crate::Reason).
    ///
    /// ```
    /// let (tx, rx) = wakeproof::bounded(1);
    /// wakeproof::Pool::fixed(1)?.execute(move || tx.send(7).unwrap())?;
    /// assert_eq!(rx.recv()?, 7);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn execute<F: FnOnce() + Send + 'static>(&self, f: F) -> Result<(), Rejected<F>> {
        self.shared.execute(f, Options::DEFAULT, None)
    }

    /// [`try_send`](Self::try_send) for a closure.
    ///
    /// # Errors
    /// Hands the closure back, with the [`Reason`](crate::Reason).
    ///
    /// ```
    /// let pool = wakeproof::Pool::builder().threads(1, 1).capacity(0).build()?;
    /// let (_release, held) = wakeproof::bounded::<()>(0);
    /// pool.try_execute(move || held.iter().for_each(drop))?;
    /// assert_eq!(pool.try_execute(|| ()).unwrap_err().reason(), wakeproof::Reason::Full);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn try_execute<F: FnOnce() + Send + 'static>(&self, f: F) -> Result<(), Rejected<F>> {
        self.shared.execute(f, Options::TRY, None)
    }
}

impl<R: Request, B: Backend> Task<'_, R, B> {
    /// Higher priorities start first, and equal ones in order. The default is 0. A priority does not
    /// preempt, age, or make room in a full pool.
    #[inline]
    pub fn priority(mut self, priority: i32) -> Self {
        self.options.priority = priority;
        self
    }

    /// Overrides the pool's policy: if it is full, wait this long and then fail with `Full`.
    /// `Duration::MAX` is [`OnFull::Block`](crate::OnFull::Block). After a
    /// [`shutdown`](Client::shutdown) a worker of the pool does not wait.
    #[inline]
    pub fn max_wait(mut self, for_room: Duration) -> Self {
        self.options.no_room = NoRoom::Wait(Deadline::after(for_room));
        self
    }

    /// [`Client::send`] with these options. See [`Task`] for an example.
    ///
    /// # Errors
    /// Hands the request back, with the [`Reason`](crate::Reason).
    #[inline]
    pub fn send(self, request: R) -> Result<(), Rejected<R>> {
        match self.delay {
            None => self.client.shared.send(request, self.options, None),
            Some((_, send_later)) => send_later(self, request),
        }
    }
}

impl<B: Backend> Shared<Job, B> {
    #[inline]
    pub(crate) fn execute<F: FnOnce() + Send + 'static>(
        self: &Arc<Self>,
        f: F,
        options: Options,
        polling: Option<Polling>,
    ) -> Result<(), Rejected<F>> {
        if const { is_inline::<Option<F>>() } {
            self.submit(f, |f, _| Job::new(f), options, polling)
        } else if const { size_of::<F>() <= LARGEST_SPENT } {
            self.spent.free_one();
            let wrap = |boxed, _| Job::inline(runnable(Large(Some(boxed))));
            let submitted = self.submit(Box::new(Some(f)), wrap, options, polling);
            submitted.map_err(|refused| refused.map(|f| f.expect("a refused task has not run")))
        } else {
            // Boxed here, or it would be allocated under the lock.
            let submitted = self.submit(Box::new(f), |f, _| Job::new(f), options, polling);
            submitted.map_err(Rejected::unboxed)
        }
    }
}

impl<R: Request, B: Backend> fmt::Debug for Task<'_, R, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Task");
        (fields.field("priority", &self.options.priority)).finish_non_exhaustive()
    }
}
