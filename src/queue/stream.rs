//! A receiver as a stream. Needs the `futures` feature.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_core::{FusedStream, Stream};

use super::Receiver;
use super::future::Receiving;
use crate::kernel::Backend;

/// The stream of [`Receiver::into_stream`].
#[must_use = "a stream does nothing until it is polled"]
pub struct RecvStream<T, B: Backend> {
    receiver: Receiver<T, B>,
    receiving: Receiving<B>,
    has_ended: bool,
}

impl<T, B: Backend> Receiver<T, B> {
    /// The items as a stream, which ends when the queue is closed and empty. Needs the `futures`
    /// feature.
    ///
    /// ```
    /// use futures_util::StreamExt;
    ///
    /// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
    /// let (tx, rx) = wakeproof::bounded(1);
    /// std::thread::spawn(move || tx.send_many(&mut vec![1, 2, 3]));
    /// assert_eq!(rx.into_stream().collect::<Vec<_>>().await, [1, 2, 3]);
    /// # });
    /// ```
    pub fn into_stream(self) -> RecvStream<T, B> {
        RecvStream {
            receiver: self,
            receiving: Receiving::new(),
            has_ended: false,
        }
    }
}

impl<T, B: Backend> Stream for RecvStream<T, B> {
    type Item = T;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<T>> {
        let this = self.get_mut();
        let item = ready!(this.receiving.poll(&this.receiver, context.waker())).ok();
        this.has_ended = item.is_none();
        Poll::Ready(item)
    }
}

impl<T, B: Backend> FusedStream for RecvStream<T, B> {
    fn is_terminated(&self) -> bool {
        self.has_ended
    }
}

impl<T, B: Backend> Drop for RecvStream<T, B> {
    fn drop(&mut self) {
        self.receiving.leave(&self.receiver);
    }
}

impl<T, B: Backend> fmt::Debug for RecvStream<T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecvStream").finish_non_exhaustive()
    }
}
