//! Waiting for room by a waker, which is how async code submits.
//!
//! Each poll is one round of the kernel. So is the drop of a waiter, which passes its wakeup on.

use std::future::poll_fn;
use std::task::{Poll, Waker};

use super::store::Hand;
use super::{Client, Options, Rejected, Shared};
use crate::job::{Job, Request};
use crate::kernel::{Backend, Call, Waiter};

/// A submitter that waits for room by a waker, and not by blocking. It leaves when dropped.
pub(crate) struct RoomWaiter<'a, R: Request, B: Backend> {
    pool: &'a Shared<R, B>,
    waiter: Waiter<u64>,
}

/// One attempt of a [`RoomWaiter`]. If it must wait, the submission is handed back as `Full`.
pub(crate) struct Polling<'a> {
    pub(super) waiter: &'a mut Waiter<u64>,
    pub(super) waker: &'a Waker,
}

impl<'a, R: Request, B: Backend> RoomWaiter<'a, R, B> {
    /// A thread may stand in for other threads, because it is sure to look again when it is woken.
    pub(crate) fn for_thread(pool: &'a Shared<R, B>) -> Self {
        let waiter = Waiter::default();
        RoomWaiter { pool, waiter }
    }

    pub(crate) fn polling<'w>(&'w mut self, waker: &'w Waker) -> Polling<'w> {
        let waiter = &mut self.waiter;
        Polling { waiter, waker }
    }

    /// Whether the last attempt is waiting, and was not refused.
    pub(crate) fn is_waiting(&self) -> bool {
        self.waiter.role.is_some()
    }
}

impl<R: Request, B: Backend> Drop for RoomWaiter<'_, R, B> {
    fn drop(&mut self) {
        if self.is_waiting() {
            let caller = (&mut Call::Look, &mut self.waiter, &mut Hand::empty());
            self.pool.monitor.enter().poll(caller, &mut None);
        }
    }
}

impl<R: Request, B: Backend> Shared<R, B> {
    /// A future that makes an `attempt` at each poll, until one does not have to wait.
    pub(crate) fn when_room<P, T, A>(
        &self,
        payload: P,
        mut attempt: A,
    ) -> impl Future<Output = Result<T, Rejected<P>>> + use<'_, P, T, A, R, B>
    where
        A: FnMut(P, Polling) -> Result<T, Rejected<P>>,
    {
        let (mut payload, mut room) = (Some(payload), RoomWaiter::for_thread(self));
        room.waiter.is_future = true;
        poll_fn(move |context| {
            let unsent = payload.take().expect("the future has already ended");
            // Until: there is room, or the pool is shut down. Woken by: the kernel.
            match attempt(unsent, room.polling(context.waker())) {
                Err(unsent) if room.is_waiting() => payload = Some(unsent.into_inner()),
                ended => return Poll::Ready(ended),
            }
            Poll::Pending
        })
    }
}

impl<R: Request, B: Backend> Client<R, B> {
    /// [`send`](Self::send) for async code, on any executor. It waits for room whatever the policy,
    /// and without blocking its thread. Nothing is sent before the first poll, and dropping the
    /// future drops the request.
    ///
    /// # Errors
    /// Hands the request back if the pool is shut down, or has no worker and cannot start one.
    ///
    /// ```
    /// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
    /// let (pool, (tx, rx)) = (wakeproof::Pool::fixed(1).unwrap(), wakeproof::bounded(1));
    /// pool.send_async(wakeproof::Job::new(move || tx.send(7).unwrap())).await.unwrap();
    /// assert_eq!(rx.recv_async().await, Ok(7));
    /// # });
    /// ```
    pub fn send_async(&self, request: R) -> impl Future<Output = Result<(), Rejected<R>>> {
        let pool = &self.shared;
        pool.when_room(request, |request, polling| {
            pool.send(request, Options::BLOCK, Some(polling))
        })
    }
}

impl<B: Backend> Client<Job, B> {
    /// [`send_async`](Self::send_async) for a closure.
    ///
    /// # Errors
    /// Hands the closure back if the pool is shut down, or has no worker and cannot start one.
    ///
    /// ```
    /// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
    /// let (pool, (tx, rx)) = (wakeproof::Pool::fixed(1).unwrap(), wakeproof::bounded(1));
    /// pool.execute_async(move || tx.send(7).unwrap()).await.unwrap();
    /// assert_eq!(rx.recv_async().await, Ok(7));
    /// # });
    /// ```
    pub fn execute_async<F>(&self, f: F) -> impl Future<Output = Result<(), Rejected<F>>>
    where
        F: FnOnce() + Send + 'static,
    {
        let pool = &self.shared;
        pool.when_room(f, |f, polling| {
            pool.execute(f, Options::BLOCK, Some(polling))
        })
    }
}
