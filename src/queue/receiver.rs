//! The receiving end.

use std::sync::Arc;
use std::time::Duration;

use super::channel::Channel;
use super::{RecvError, RecvTimeoutError, TryRecvError};
use crate::kernel::{Backend, Deadline};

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
        self.channel.recv(Deadline::Never).map_err(|_| RecvError)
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
        self.channel.try_recv().map_err(|error| match error {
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
        self.channel.recv(Deadline::after(timeout))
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
        if limit == 0 {
            return Ok(0);
        }
        let taken = self.channel.recv_many(into, limit, Deadline::Never);
        taken.map_err(|_| RecvError)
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
