//! The queue: many senders, many receivers, first in, first out.

#![forbid(unsafe_code)]

mod channel;
mod error;
mod future;
mod iter;
mod macros;
mod receiver;
pub(crate) mod select;
mod sender;
mod store;
#[cfg(feature = "futures")]
mod stream;
mod timer;
mod waiting;

use std::sync::Arc;

pub use error::{
    RecvError, RecvTimeoutError, SendError, SendTimeoutError, TryRecvError, TrySendError,
};
pub use future::{RecvFuture, SendFuture};
pub use iter::{IntoIter, Iter, TryIter};
pub use receiver::Receiver;
pub use sender::Sender;
#[cfg(feature = "futures")]
pub use stream::RecvStream;
pub use timer::{after, at, never, tick};

use crate::kernel::Backend;
use channel::Channel;

/// [`bounded`](crate::bounded) on any backend.
///
/// ```
/// let (tx, rx) = wakeproof::generic::bounded::<u8, wakeproof::Std>(1);
/// tx.send(7).unwrap();
/// assert_eq!(rx.recv(), Ok(7));
/// ```
#[must_use]
pub fn bounded<T, B: Backend>(capacity: usize) -> (Sender<T, B>, Receiver<T, B>) {
    let channel = Arc::new(Channel::new(capacity));
    let sender = Sender {
        channel: channel.clone(),
    };
    (sender, Receiver { channel })
}

/// [`unbounded`](crate::unbounded) on any backend.
///
/// ```
/// let (tx, _rx) = wakeproof::generic::unbounded::<u8, wakeproof::Std>();
/// assert_eq!(tx.capacity(), None);
/// ```
#[must_use]
pub fn unbounded<T, B: Backend>() -> (Sender<T, B>, Receiver<T, B>) {
    bounded(usize::MAX)
}

/// What both ends of a queue have.
macro_rules! either_end {
    ($end:ident) => {
        impl<T, B: Backend> $end<T, B> {
            /// How many items are queued. An item offered at a rendezvous is not.
            ///
            /// ```
            /// let (tx, rx) = wakeproof::bounded(4);
            /// tx.send('a').unwrap();
            /// assert_eq!((tx.len(), rx.len()), (1, 1));
            /// ```
            #[must_use]
            pub fn len(&self) -> usize {
                self.channel.len() + usize::from(self.channel.has_timer_due())
            }

            /// Whether no item is queued.
            ///
            /// ```
            /// let (tx, rx) = wakeproof::bounded::<u8>(4);
            /// assert!(tx.is_empty() && rx.is_empty());
            /// ```
            #[must_use]
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// Whether there is no room. A queue of capacity 0 is always full.
            ///
            /// ```
            /// let (tx, rx) = wakeproof::bounded(1);
            /// tx.send('a').unwrap();
            /// assert!(tx.is_full() && rx.is_full());
            /// ```
            #[must_use]
            pub fn is_full(&self) -> bool {
                self.channel.is_full() || self.channel.has_timer_due()
            }

            /// How many items may be queued, or `None` if there is no bound.
            ///
            /// ```
            /// assert_eq!(wakeproof::bounded::<u8>(4).0.capacity(), Some(4));
            /// assert_eq!(wakeproof::unbounded::<u8>().1.capacity(), None);
            /// ```
            #[must_use]
            pub fn capacity(&self) -> Option<usize> {
                self.channel.capacity()
            }

            /// Changes the capacity; `usize::MAX` means unbounded. Raising it wakes blocked
            /// senders. Lowering it drops nothing: the queue is full until `len` is below it.
            ///
            /// ```
            /// let (tx, rx) = wakeproof::bounded(0);
            /// rx.set_capacity(1);
            /// assert_eq!(tx.try_send('a'), Ok(()));
            /// ```
            pub fn set_capacity(&self, capacity: usize) {
                self.channel.set_capacity(capacity);
            }

            /// Closes the queue and wakes everyone. Senders get their items back; receivers drain
            /// what is queued, and then fail. True for the call that closed it.
            ///
            /// ```
            /// let (tx, rx) = wakeproof::bounded(4);
            /// tx.send('a').unwrap();
            /// assert!(rx.close() && !tx.close());
            /// assert!(tx.send('b').is_err());
            /// assert_eq!(rx.iter().collect::<String>(), "a");
            /// ```
            pub fn close(&self) -> bool {
                self.channel.close()
            }

            /// Whether the queue was closed, by a call or because one side was dropped.
            ///
            /// ```
            /// let (tx, rx) = wakeproof::bounded::<u8>(4);
            /// drop(tx);
            /// assert!(rx.is_closed());
            /// ```
            #[must_use]
            pub fn is_closed(&self) -> bool {
                self.channel.is_closed()
            }

            /// Whether both belong to the same queue. All of [`never()`]'s receivers count as one.
            ///
            /// ```
            /// let (tx, rx) = wakeproof::bounded::<u8>(4);
            /// assert!(tx.same_channel(&tx.clone()) && rx.same_channel(&rx.clone()));
            /// ```
            #[must_use]
            pub fn same_channel(&self, other: &Self) -> bool {
                Arc::ptr_eq(&self.channel, &other.channel)
                    || (self.channel.is_never() && other.channel.is_never())
            }
        }

        impl<T, B: Backend> std::fmt::Debug for $end<T, B> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($end)).finish_non_exhaustive()
            }
        }

        // No code of the user's runs under a lock, so a panic cannot leave the queue half changed.
        impl<T, B: Backend> std::panic::UnwindSafe for $end<T, B> {}
        impl<T, B: Backend> std::panic::RefUnwindSafe for $end<T, B> {}
    };
}

either_end!(Sender);
either_end!(Receiver);
