//! The receiving end.

use std::sync::Arc;
use std::time::Duration;

use super::channel::Channel;
use super::select::recv_from_timer;
use super::{RecvError, RecvTimeoutError, TryRecvError};
use crate::kernel::{Backend, Deadline};
use crate::sync::{Clock, time_until};

/// The receiving end of a queue, on any backend. Programs use
/// [`wakeproof::Receiver`](crate::Receiver).
///
/// Clone it for more receivers; each item goes to one of them. Dropping the last one closes the
/// queue and drops the queued items at once. If their `Drop`s panic, all are still dropped, and the
/// first panic then reaches the caller unless it is already unwinding.
///
/// ```
/// let (tx, rx) = wakeproof::bounded(0);
/// let worker = std::thread::spawn(move || rx.recv());
/// tx.send("request").unwrap();
/// assert_eq!(worker.join().unwrap(), Ok("request"));
/// ```
pub struct Receiver<T, B: Backend> {
    pub(super) channel: Arc<Channel<T, B>>,
}

impl<T, B: Backend> Receiver<T, B> {
    /// Waits for the oldest item and takes it.
    ///
    /// # Errors
    /// Fails once the queue is closed and empty.
    ///
    /// ```
    /// let (tx, rx) = wakeproof::bounded(1);
    /// tx.send(1).unwrap();
    /// drop(tx);
    /// assert_eq!([rx.recv(), rx.recv()], [Ok(1), Err(wakeproof::RecvError)]);
    /// ```
    #[inline]
    pub fn recv(&self) -> Result<T, RecvError> {
        self.recv_by(Deadline::Never).map_err(|_| RecvError)
    }

    /// Takes the oldest item if there is one. At capacity 0 it succeeds exactly when a sender is
    /// blocked.
    ///
    /// # Errors
    /// Fails if the queue is empty, and says whether it is also closed.
    ///
    /// ```
    /// let (_tx, rx) = wakeproof::bounded::<u8>(1);
    /// assert_eq!(rx.try_recv(), Err(wakeproof::TryRecvError::Empty));
    /// ```
    #[inline]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.channel.try_take().map_err(|error| match error {
            RecvTimeoutError::Timeout => TryRecvError::Empty,
            RecvTimeoutError::Disconnected => TryRecvError::Disconnected,
        })
    }

    /// [`recv`](Self::recv) with a limit on the wait. It never gives up early. Zero tries once, and
    /// `Duration::MAX` waits forever.
    ///
    /// # Errors
    /// Fails if the time runs out, or the queue is closed and empty.
    ///
    /// ```
    /// let (_tx, rx) = wakeproof::bounded::<u8>(1);
    /// let received = rx.recv_timeout(std::time::Duration::from_millis(1));
    /// assert_eq!(received, Err(wakeproof::RecvTimeoutError::Timeout));
    /// ```
    #[inline]
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, RecvTimeoutError> {
        self.recv_by(Deadline::after(timeout))
    }

    /// [`recv`](Self::recv) that waits no longer than until `deadline`. One in the past tries once.
    ///
    /// # Errors
    /// Fails if the deadline passes, or the queue is closed and empty.
    ///
    /// ```
    /// let (tx, rx) = wakeproof::bounded(1);
    /// let deadline = std::time::Instant::now();
    /// tx.send(1).unwrap();
    /// assert_eq!(rx.recv_deadline(deadline), Ok(1));
    /// assert_eq!(rx.recv_deadline(deadline), Err(wakeproof::RecvTimeoutError::Timeout));
    /// ```
    #[inline]
    pub fn recv_deadline(&self, deadline: B::Instant) -> Result<T, RecvTimeoutError>
    where
        B: Clock,
    {
        self.recv_timeout(time_until::<B>(deadline))
    }

    /// Waits for one item, appends all that are queued up to `limit`, and returns how many. With a
    /// `limit` of 0 it is `Ok(0)` at once.
    ///
    /// # Errors
    /// Fails once the queue is closed and empty.
    ///
    /// ```
    /// let (tx, rx) = wakeproof::bounded(8);
    /// tx.send_many(&mut vec![1, 2, 3]).unwrap();
    /// let mut batch = Vec::new();
    /// assert_eq!(rx.recv_many(&mut batch, 2), Ok(2));
    /// assert_eq!(batch, [1, 2]);
    /// ```
    pub fn recv_many(&self, into: &mut Vec<T>, limit: usize) -> Result<usize, RecvError> {
        let taken = self.recv_many_by(into, limit, Deadline::Never);
        taken.map_err(|_| RecvError)
    }

    /// [`recv_many`](Self::recv_many) with a limit on the wait for the first item. It does not wait
    /// for more.
    ///
    /// # Errors
    /// Fails, and appends nothing, if the time runs out or the queue is closed and empty.
    ///
    /// ```
    /// let (tx, rx) = wakeproof::bounded(8);
    /// let (mut batch, timeout) = (Vec::new(), std::time::Duration::from_millis(1));
    /// assert!(rx.recv_many_timeout(&mut batch, 8, timeout).is_err());
    /// tx.send_many(&mut vec![1, 2, 3]).unwrap();
    /// assert_eq!(rx.recv_many_timeout(&mut batch, 8, timeout), Ok(3));
    /// ```
    pub fn recv_many_timeout(
        &self,
        into: &mut Vec<T>,
        limit: usize,
        timeout: Duration,
    ) -> Result<usize, RecvTimeoutError> {
        self.recv_many_by(into, limit, Deadline::after(timeout))
    }

    #[inline]
    fn recv_by(&self, deadline: Deadline) -> Result<T, RecvTimeoutError> {
        match self.channel.timer() {
            None => self.channel.recv(deadline),
            Some(_) => recv_from_timer(self, deadline),
        }
    }

    fn recv_many_by(
        &self,
        into: &mut Vec<T>,
        limit: usize,
        deadline: Deadline,
    ) -> Result<usize, RecvTimeoutError> {
        if limit == 0 {
            return Ok(0);
        }
        if self.channel.timer().is_none() {
            return self.channel.recv_many(into, limit, deadline);
        }
        into.push(recv_from_timer(self, deadline)?);
        Ok(1)
    }
}

impl<T, B: Backend> Clone for Receiver<T, B> {
    fn clone(&self) -> Self {
        self.channel.add_receiver();
        let channel = self.channel.clone();
        Receiver { channel }
    }
}

impl<T, B: Backend> Drop for Receiver<T, B> {
    fn drop(&mut self) {
        self.channel.drop_receiver();
    }
}
