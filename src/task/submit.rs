//! The calls that submit a task with a handle.

use std::sync::Arc;

use super::Handle;
use super::cell::Cell;
use super::work::{Boxed, Work, is_bulky};
use crate::job::{Job, Ticket};
use crate::kernel::Backend;
use crate::pool::{Client, Options, Polling, Rejected, Shared, Task};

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
        submit(&self.shared, f, Options::DEFAULT, None)
    }

    /// [`try_execute`](Self::try_execute) with a handle to the result. See [`Handle`] for an example.
    ///
    /// # Errors
    /// Hands the closure back, with the [`Reason`](crate::Reason).
    #[inline]
    pub fn try_submit<F, T>(&self, f: F) -> Result<Handle<T, B>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        submit(&self.shared, f, Options::TRY, None)
    }

    /// [`execute_async`](Self::execute_async) with a handle to the result.
    ///
    /// # Errors
    /// Hands the closure back if the pool is shut down, or has no worker and cannot start one.
    ///
    /// ```
    /// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
    /// let pool = wakeproof::Pool::fixed(1)?;
    /// let handle = pool.submit_async(|| 6 * 7).await?;
    /// assert_eq!(handle.await?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// # }).unwrap();
    /// ```
    pub fn submit_async<F, T>(
        &self,
        f: F,
    ) -> impl Future<Output = Result<Handle<T, B>, Rejected<F>>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let pool = &self.shared;
        pool.when_room(f, |f, polling| {
            submit(pool, f, Options::BLOCK, Some(polling))
        })
    }
}

impl<B: Backend> Task<'_, Job, B> {
    /// [`Client::execute`] with these options. See [`Task`] for an example.
    ///
    /// # Errors
    /// Hands the closure back, with the [`Reason`](crate::Reason).
    #[inline]
    pub fn execute<F: FnOnce() + Send + 'static>(self, f: F) -> Result<(), Rejected<F>> {
        match self.delay {
            None => self.client.shared.execute(f, self.options, None),
            Some(_) => self.submit_later(f).map(drop),
        }
    }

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
        match self.delay {
            None => submit(&self.client.shared, f, self.options, None),
            Some(_) => self.submit_later(f),
        }
    }
}

#[inline]
fn submit<F, T, B: Backend>(
    pool: &Arc<Shared<Job, B>>,
    f: F,
    options: Options,
    polling: Option<Polling>,
) -> Result<Handle<T, B>, Rejected<F>>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    if const { is_bulky::<Option<F>>() } {
        let to_work = |f| Boxed(Box::new(Some(f)));
        let submitted = submit_work(pool, Box::new(f), |f, _| to_work(f), options, polling);
        let cell = submitted.map_err(Rejected::unboxed)?;
        Ok(Handle::new(cell))
    } else {
        let cell = submit_work(pool, f, |f, _| Some(f), options, polling)?;
        Ok(Handle::new(cell))
    }
}

/// Submits the work that `to_work` makes of `payload`, once that cannot be handed back.
#[inline]
pub(super) fn submit_work<P, W: Work, B: Backend>(
    pool: &Arc<Shared<Job, B>>,
    payload: P,
    mut to_work: impl FnMut(P, Option<Ticket>) -> W,
    options: Options,
    polling: Option<Polling>,
) -> Result<Arc<Cell<W, B>>, Rejected<P>> {
    let mut kept = None;
    // Made with its ticket, so that nobody need lock it to say where it is.
    let wrap = |payload, ticket| {
        let cell = Cell::new(to_work(payload, ticket), &pool.owning_pool, ticket);
        kept = Some(cell.clone());
        Job::tracked(cell)
    };
    pool.submit(payload, wrap, options, polling)?;
    Ok(kept.expect("it was accepted"))
}
