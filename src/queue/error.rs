//! How the queue's calls fail. Names and messages agree with crossbeam-channel's, so that a program
//! behaves the same on either.

use std::error::Error;
use std::fmt;

/// The queue is closed. Holds the item that was not sent.
///
/// ```
/// let (tx, _) = wakeproof::bounded(1);
/// assert_eq!(tx.send("kept").unwrap_err().into_inner(), "kept");
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SendError<T>(pub T);

/// Why `try_send` failed, with the item that was not sent.
///
/// ```
/// let (tx, _rx) = wakeproof::bounded(0);
/// let error = tx.try_send("kept").unwrap_err();
/// assert!(error.is_full() && !error.is_disconnected());
/// assert_eq!(error.into_inner(), "kept");
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TrySendError<T> {
    /// There was no room, or at capacity 0 no blocked receiver.
    Full(T),
    /// The queue is closed.
    Disconnected(T),
}

/// Why `send_timeout` failed, with the item that was not sent.
///
/// ```
/// let (tx, _rx) = wakeproof::bounded(0);
/// let error = tx.send_timeout("kept", std::time::Duration::ZERO).unwrap_err();
/// assert!(error.is_timeout() && !error.is_disconnected());
/// assert_eq!(error.into_inner(), "kept");
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SendTimeoutError<T> {
    /// The time ran out.
    Timeout(T),
    /// The queue is closed.
    Disconnected(T),
}

/// The queue is closed and empty.
///
/// ```
/// let (_, rx) = wakeproof::bounded::<u8>(1);
/// assert_eq!(rx.recv(), Err(wakeproof::RecvError));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecvError;

/// Why `try_recv` failed.
///
/// ```
/// let (tx, rx) = wakeproof::bounded::<u8>(1);
/// assert!(rx.try_recv().unwrap_err().is_empty());
/// drop(tx);
/// assert!(rx.try_recv().unwrap_err().is_disconnected());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TryRecvError {
    /// There was no item, and more may come.
    Empty,
    /// The queue is closed and empty.
    Disconnected,
}

/// Why `recv_timeout` failed.
///
/// ```
/// let (_tx, rx) = wakeproof::bounded::<u8>(1);
/// let error = rx.recv_timeout(std::time::Duration::ZERO).unwrap_err();
/// assert!(error.is_timeout() && !error.is_disconnected());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecvTimeoutError {
    /// The time ran out.
    Timeout,
    /// The queue is closed and empty.
    Disconnected,
}

impl<T> SendError<T> {
    /// The item that was not sent.
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> fmt::Debug for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SendError").finish_non_exhaustive()
    }
}

impl<T> fmt::Display for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("sending on a disconnected channel")
    }
}

impl<T> Error for SendError<T> {}

impl fmt::Display for RecvError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("receiving on an empty and disconnected channel")
    }
}

impl Error for RecvError {}

/// What every error has that is either `Disconnected` or one passing condition.
macro_rules! closed_or {
    ($name:ident $(<$item:ident>)?, $passing:ident, $is_passing:ident, $message:literal, $closed:expr) => {
        impl$(<$item>)? $name$(<$item>)? {
            #[doc = concat!("Whether this is [`", stringify!($passing), "`](Self::", stringify!($passing), ").")]
            #[must_use]
            pub fn $is_passing(&self) -> bool {
                !self.is_disconnected()
            }

            /// Whether this is [`Disconnected`](Self::Disconnected).
            #[must_use]
            pub fn is_disconnected(&self) -> bool {
                matches!(self, Self::Disconnected { .. })
            }
        }

        impl$(<$item>)? fmt::Display for $name$(<$item>)? {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                if self.is_disconnected() { $closed.fmt(f) } else { f.pad($message) }
            }
        }

        impl$(<$item>)? Error for $name$(<$item>)? {}

        $(
            impl<$item> $name<$item> {
                /// The item that was not sent.
                pub fn into_inner(self) -> $item {
                    let (Self::$passing(item) | Self::Disconnected(item)) = self;
                    item
                }
            }

            impl<$item> fmt::Debug for $name<$item> {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    let name = if self.is_disconnected() { "Disconnected" } else { stringify!($passing) };
                    f.debug_tuple(name).finish_non_exhaustive()
                }
            }

            impl<$item> From<SendError<$item>> for $name<$item> {
                fn from(SendError(item): SendError<$item>) -> Self {
                    Self::Disconnected(item)
                }
            }
        )?
    };
}

closed_or! { TrySendError<T>, Full, is_full, "sending on a full channel", SendError(()) }
closed_or! {
    SendTimeoutError<T>, Timeout, is_timeout, "timed out waiting on send operation", SendError(())
}
closed_or! { TryRecvError, Empty, is_empty, "receiving on an empty channel", RecvError }
closed_or! {
    RecvTimeoutError, Timeout, is_timeout,
    "timed out waiting on receive operation", "channel is empty and disconnected"
}

impl From<RecvError> for TryRecvError {
    fn from(RecvError: RecvError) -> Self {
        Self::Disconnected
    }
}

impl From<RecvError> for RecvTimeoutError {
    fn from(RecvError: RecvError) -> Self {
        Self::Disconnected
    }
}
