//! Sending and receiving in async code.
//!
//! A pending future is one more waiter on the queue. Each poll is one round of the kernel, and so is
//! its drop, which passes on any wakeup that it was given. No item is ever set aside for a waiter,
//! so a receive that is dropped has none to lose.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::waiting::{Receipt, Waiting};
use super::{Receiver, RecvError, SendError, Sender};
use crate::kernel::Backend;
use crate::sync::Alarm;

/// The future of [`Sender::send_async`].
#[must_use = "a future does nothing until it is polled"]
pub struct SendFuture<'a, T, B: Backend> {
    sender: &'a Sender<T, B>,
    /// `None` while it is on offer at a rendezvous, and after the end.
    item: Option<T>,
    waiting: Waiting,
}

/// The future of [`Receiver::recv_async`].
#[must_use = "a future does nothing until it is polled"]
pub struct RecvFuture<'a, T, B: Backend> {
    receiver: &'a Receiver<T, B>,
    receiving: Receiving<B>,
}

/// What a receiving future or stream keeps between polls.
pub(super) struct Receiving<B: Backend> {
    waiting: Waiting,
    /// Set while it waits for a timer.
    alarm: Option<Box<Alarm<B>>>,
}

impl<B: Backend> Receiving<B> {
    #[inline]
    pub(super) fn new() -> Self {
        Receiving {
            waiting: Waiting::of_future(),
            alarm: None,
        }
    }

    #[inline]
    pub(super) fn poll<T>(
        &mut self,
        receiver: &Receiver<T, B>,
        waker: &Waker,
    ) -> Poll<Result<T, RecvError>> {
        self.alarm = None;
        match self.waiting.recv(&receiver.channel, waker) {
            Receipt::Ready(received) => Poll::Ready(received),
            Receipt::Pending { timer_due_in } => {
                if let Some((delay, timer)) = timer_due_in.zip(receiver.channel.timer()) {
                    self.alarm = Some(Box::new(timer.set_alarm(delay, waker.clone())));
                }
                Poll::Pending
            }
        }
    }

    #[inline]
    pub(super) fn leave<T>(&mut self, receiver: &Receiver<T, B>) {
        self.waiting.leave(&receiver.channel, &mut None);
    }
}

impl<T, B: Backend> Sender<T, B> {
    /// [`send`](Self::send) for async code, on any executor. Nothing is sent before the first poll.
    ///
    /// Dropping the future drops the item, unless a receiver already has it. That can be so only at
    /// capacity 0, where a receiver takes the item between two polls.
    ///
    /// # Errors
    /// Hands the item back if the queue is closed.
    ///
    /// ```
    /// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
    /// let (tx, rx) = wakeproof::bounded(0);
    /// let worker = std::thread::spawn(move || rx.recv());
    /// tx.send_async("request").await.unwrap();
    /// assert_eq!(worker.join().unwrap(), Ok("request"));
    /// # });
    /// ```
    #[inline]
    pub fn send_async(&self, item: T) -> SendFuture<'_, T, B> {
        SendFuture {
            sender: self,
            item: Some(item),
            waiting: Waiting::of_future(),
        }
    }
}

impl<T, B: Backend> Receiver<T, B> {
    /// [`recv`](Self::recv) for async code, on any executor. Dropping the future loses no item.
    ///
    /// At capacity 0, [`Sender::try_send`] does not count a pending future as a blocked receiver,
    /// since it may never be polled again.
    ///
    /// # Errors
    /// Fails once the queue is closed and empty.
    ///
    /// ```
    /// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
    /// let (tx, rx) = wakeproof::bounded(1);
    /// std::thread::spawn(move || tx.send("reply"));
    /// assert_eq!(rx.recv_async().await, Ok("reply"));
    /// # });
    /// ```
    #[inline]
    pub fn recv_async(&self) -> RecvFuture<'_, T, B> {
        RecvFuture {
            receiver: self,
            receiving: Receiving::new(),
        }
    }
}

impl<T, B: Backend> Future for SendFuture<'_, T, B> {
    type Output = Result<(), SendError<T>>;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        let channel = &this.sender.channel;
        this.waiting.send(channel, &mut this.item, context.waker())
    }
}

impl<T, B: Backend> Future for RecvFuture<'_, T, B> {
    type Output = Result<T, RecvError>;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        this.receiving.poll(this.receiver, context.waker())
    }
}

impl<T, B: Backend> Drop for SendFuture<'_, T, B> {
    #[inline]
    fn drop(&mut self) {
        self.waiting.leave(&self.sender.channel, &mut self.item);
    }
}

impl<T, B: Backend> Drop for RecvFuture<'_, T, B> {
    #[inline]
    fn drop(&mut self) {
        self.receiving.leave(self.receiver);
    }
}

// The item is only ever moved, and never pinned.
impl<T, B: Backend> Unpin for SendFuture<'_, T, B> {}

impl<T, B: Backend> fmt::Debug for SendFuture<'_, T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SendFuture").finish_non_exhaustive()
    }
}

impl<T, B: Backend> fmt::Debug for RecvFuture<'_, T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecvFuture").finish_non_exhaustive()
    }
}
