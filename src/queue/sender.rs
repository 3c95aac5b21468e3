//! The sending end.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::channel::Channel;
use super::{SendError, SendTimeoutError, TrySendError};
use crate::kernel::{Backend, Deadline};
use crate::sync::{Clock, time_until};

/// The sending end of a queue, on any backend. Programs use [`wakeproof::Sender`](crate::Sender).
///
/// Clone it for more senders. Dropping the last one closes the queue. Blocked senders are served
/// in no promised order.
///
/// ```
/// let (tx, rx) = wakeproof::bounded(2);
/// for id in 0..3 {
///     let tx = tx.clone();
///     std::thread::spawn(move || tx.send(id));
/// }
/// drop(tx);
/// assert_eq!(rx.iter().sum::<i32>(), 3);
/// ```
pub struct Sender<T, B: Backend> {
    pub(super) channel: Arc<Channel<T, B>>,
}

impl<T, B: Backend> Sender<T, B> {
    /// Waits for room and queues the item. At capacity 0 it waits until a receiver has taken it.
    ///
    /// # Errors
    /// Hands the item back if the queue is closed.
    ///
    /// ```
    /// let (tx, rx) = wakeproof::bounded(1);
    /// assert_eq!(tx.send(1), Ok(()));
    /// drop(rx);
    /// assert_eq!(tx.send(2), Err(wakeproof::SendError(2)));
    /// ```
    #[inline]
    pub fn send(&self, item: T) -> Result<(), SendError<T>> {
        let sent = self.channel.send(item, Deadline::Never);
        sent.map_err(|unsent| SendError(unsent.into_inner()))
    }

    /// Queues the item if there is room. At capacity 0 it succeeds exactly when a receiver is
    /// blocked, and may then wait for that receiver to wake.
    ///
    /// # Errors
    /// Hands the item back if the queue is full or closed.
    ///
    /// ```
    /// let (tx, _rx) = wakeproof::bounded(1);
    /// assert_eq!(tx.try_send(1), Ok(()));
    /// assert_eq!(tx.try_send(2), Err(wakeproof::TrySendError::Full(2)));
    /// ```
    #[inline]
    pub fn try_send(&self, item: T) -> Result<(), TrySendError<T>> {
        let sent = self.channel.send(item, Deadline::Now);
        sent.map_err(|unsent| match unsent {
            SendTimeoutError::Timeout(item) => TrySendError::Full(item),
            SendTimeoutError::Disconnected(item) => TrySendError::Disconnected(item),
        })
    }

    /// [`send`](Self::send) with a limit on the wait. It never gives up early. Zero tries once, and
    /// `Duration::MAX` waits forever.
    ///
    /// # Errors
    /// Hands the item back if the time runs out or the queue is closed.
    ///
    /// ```
    /// let (tx, _rx) = wakeproof::bounded(0);
    /// let sent = tx.send_timeout(1, std::time::Duration::from_millis(1));
    /// assert_eq!(sent, Err(wakeproof::SendTimeoutError::Timeout(1)));
    /// ```
    #[inline]
    pub fn send_timeout(&self, item: T, timeout: Duration) -> Result<(), SendTimeoutError<T>> {
        self.channel.send(item, Deadline::after(timeout))
    }

    /// [`send`](Self::send) that waits no longer than until `deadline`. One in the past tries once.
    ///
    /// # Errors
    /// Hands the item back if the deadline passes or the queue is closed.
    ///
    /// ```
    /// let (tx, _rx) = wakeproof::bounded(1);
    /// let deadline = std::time::Instant::now();
    /// assert_eq!(tx.send_deadline(1, deadline), Ok(()));
    /// assert_eq!(tx.send_deadline(2, deadline), Err(wakeproof::SendTimeoutError::Timeout(2)));
    /// ```
    #[inline]
    pub fn send_deadline(&self, item: T, deadline: B::Instant) -> Result<(), SendTimeoutError<T>>
    where
        B: Clock,
    {
        self.send_timeout(item, time_until::<B>(deadline))
    }

    /// Sends all of `items` in order, waiting for room as needed. Other senders may interleave.
    ///
    /// # Errors
    /// Fails if the queue is closed before the last one is sent. The unsent ones stay in `items`.
    ///
    /// ```
    /// let (tx, rx) = wakeproof::bounded(8);
    /// let mut items = vec![1, 2, 3];
    /// tx.send_many(&mut items).unwrap();
    /// assert_eq!((items.len(), rx.len()), (0, 3));
    /// ```
    pub fn send_many(&self, items: &mut Vec<T>) -> Result<(), SendError<()>> {
        // Taking from the front of a `Vec` would shift the rest each time.
        let mut unsent = VecDeque::from(mem::take(items));
        self.channel.send_many(&mut unsent);
        *items = unsent.into();
        items.is_empty().then_some(()).ok_or(SendError(()))
    }

    /// Sends without waiting for room. If the queue is full it evicts and returns the oldest item,
    /// which at capacity 0, with nothing queued and no blocked receiver, is `item` itself.
    ///
    /// # Errors
    /// Hands the item back if the queue is closed.
    ///
    /// ```
    /// let (tx, rx) = wakeproof::bounded(1);
    /// assert_eq!(tx.force_send("stale"), Ok(None));
    /// assert_eq!(tx.force_send("fresh"), Ok(Some("stale")));
    /// assert_eq!(rx.recv(), Ok("fresh"));
    /// ```
    #[inline]
    pub fn force_send(&self, item: T) -> Result<Option<T>, SendError<T>> {
        self.channel.force_send(item)
    }
}

impl<T, B: Backend> Clone for Sender<T, B> {
    fn clone(&self) -> Self {
        self.channel.add_sender();
        let channel = self.channel.clone();
        Sender { channel }
    }
}

impl<T, B: Backend> Drop for Sender<T, B> {
    fn drop(&mut self) {
        self.channel.drop_sender();
    }
}
