//! Stands in for `std::sync::mpsc`. The errors are std's own.
//!
//! ```
//! use wakeproof::model::{check, sync::mpsc, thread};
//!
//! check(|| {
//!     let (tx, rx) = mpsc::sync_channel(0);
//!     thread::spawn(move || (1..=2).for_each(|item| tx.send(item).unwrap()));
//!     assert_eq!(Vec::from_iter(rx), [1, 2]);
//! });
//! ```

use std::collections::VecDeque;
pub use std::sync::mpsc::{RecvError, RecvTimeoutError, SendError, TryRecvError, TrySendError};
use std::time::Duration;
use std::{fmt, mem};

use super::{Arc, Condvar, Mutex, MutexGuard, unpoisoned};
use crate::runtime;

struct Channel<T> {
    state: Mutex<State<T>>,
    for_senders: Condvar,
    for_receiver: Condvar,
    capacity: usize,
}

struct State<T> {
    items: VecDeque<T>,
    /// The items of blocked senders, oldest first, each with its ticket.
    offers: VecDeque<(u64, T)>,
    tickets: u64,
    senders: usize,
    has_receiver: bool,
    receiver_waits: bool,
}

/// The sending end of [`channel`].
pub struct Sender<T>(Arc<Channel<T>>);

/// The sending end of [`sync_channel`].
pub struct SyncSender<T>(Sender<T>);

/// The receiving end of either.
pub struct Receiver<T>(Arc<Channel<T>>);

/// Makes a channel with no bound.
#[must_use]
#[track_caller]
pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let (SyncSender(sender), receiver) = sync_channel(usize::MAX);
    (sender, receiver)
}

/// Makes a channel that holds `bound` items. At 0, a send waits for its receive.
#[must_use]
#[track_caller]
pub fn sync_channel<T>(bound: usize) -> (SyncSender<T>, Receiver<T>) {
    let channel = Arc::new(Channel {
        state: Mutex::new(State {
            items: VecDeque::new(),
            offers: VecDeque::new(),
            tickets: 0,
            senders: 1,
            has_receiver: true,
            receiver_waits: false,
        }),
        for_senders: Condvar::new(),
        for_receiver: Condvar::new(),
        capacity: bound,
    });
    (SyncSender(Sender(channel.clone())), Receiver(channel))
}

impl<T> Channel<T> {
    #[track_caller]
    fn lock(&self) -> MutexGuard<'_, State<T>> {
        unpoisoned(self.state.lock())
    }

    #[track_caller]
    fn try_send(
        &self,
        state: &mut MutexGuard<'_, State<T>>,
        item: T,
    ) -> Result<(), TrySendError<T>> {
        if !state.has_receiver {
            return Err(TrySendError::Disconnected(item));
        }
        // At a rendezvous, a waiting receiver is room for one.
        if state.items.len() >= self.capacity.max(state.receiver_waits.into()) {
            return Err(TrySendError::Full(item));
        }
        state.items.push_back(item);
        if state.receiver_waits {
            self.for_receiver.notify_one();
        }
        Ok(())
    }

    #[track_caller]
    fn try_recv(&self, state: &mut MutexGuard<'_, State<T>>) -> Result<T, TryRecvError> {
        if !state.items.is_empty() {
            let item = state.items.pop_front().expect("there is one");
            if !state.offers.is_empty() && self.capacity > 0 {
                // Any of them may get the room, or a sender that has not waited.
                self.for_senders.notify_all();
            }
            return Ok(item);
        }
        if !state.offers.is_empty() && self.capacity == 0 {
            self.for_senders.notify_all();
            return Ok(state.offers.pop_front().expect("there is one").1);
        }
        Err(match state.senders {
            0 => TryRecvError::Disconnected,
            _ => TryRecvError::Empty,
        })
    }

    #[track_caller]
    fn recv(&self, timeout: Option<Duration>) -> Result<T, RecvTimeoutError> {
        let (mut state, mut timed_out) = (self.lock(), runtime::is_cleaning_up_outside());
        loop {
            match self.try_recv(&mut state) {
                Ok(item) => return Ok(item),
                Err(TryRecvError::Disconnected) => return Err(RecvTimeoutError::Disconnected),
                Err(TryRecvError::Empty) if timed_out => return Err(RecvTimeoutError::Timeout),
                Err(TryRecvError::Empty) => {}
            }
            // It is woken only by an item or the last sender's drop, so it waits at most once.
            state.data.receiver_waits = true;
            (state, timed_out) = self.for_receiver.wait_in_stand_in(state, timeout);
            state.data.receiver_waits = false;
        }
    }
}

impl<T> Sender<T> {
    /// Sends an item.
    ///
    /// # Errors
    ///
    /// The item, if the receiver has been dropped.
    #[track_caller]
    pub fn send(&self, mut item: T) -> Result<(), SendError<T>> {
        let channel = &*self.0;
        let mut state = channel.lock();
        loop {
            item = match channel.try_send(&mut state, item) {
                Ok(()) => return Ok(()),
                Err(TrySendError::Disconnected(item)) => return Err(SendError(item)),
                Err(TrySendError::Full(item)) => item,
            };
            let ticket = state.tickets;
            state.tickets += 1;
            state.offers.push_back((ticket, item));
            let place = loop {
                state = channel.for_senders.wait_in_stand_in(state, None).0;
                match state.offers.iter().position(|offer| offer.0 == ticket) {
                    None => return Ok(()),
                    Some(place) if channel.capacity > 0 || !state.has_receiver => break place,
                    Some(_) => {}
                }
            };
            item = state.offers.remove(place).expect("it was just found").1;
        }
    }
}

impl<T> SyncSender<T> {
    /// Waits for room, and sends an item.
    ///
    /// # Errors
    ///
    /// The item, if the receiver has been dropped.
    #[track_caller]
    pub fn send(&self, item: T) -> Result<(), SendError<T>> {
        self.0.send(item)
    }

    /// Sends an item if that needs no waiting.
    ///
    /// # Errors
    ///
    /// The item, if there is no room or the receiver has been dropped.
    #[track_caller]
    pub fn try_send(&self, item: T) -> Result<(), TrySendError<T>> {
        let channel = &*self.0.0;
        channel.try_send(&mut channel.lock(), item)
    }
}

impl<T> Receiver<T> {
    /// Takes an item if that needs no waiting.
    ///
    /// # Errors
    ///
    /// If there is none, or will be none.
    #[track_caller]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.0.try_recv(&mut self.0.lock())
    }

    /// Waits for an item.
    ///
    /// # Errors
    ///
    /// If there is none, and every sender has been dropped.
    #[track_caller]
    pub fn recv(&self) -> Result<T, RecvError> {
        self.0.recv(None).map_err(|_| RecvError)
    }

    /// Waits for an item, for at most `timeout` of virtual time.
    ///
    /// # Errors
    ///
    /// If none has come by then, or none will.
    #[track_caller]
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, RecvTimeoutError> {
        self.0.recv(Some(timeout))
    }

    /// The items, until every sender has been dropped.
    pub fn iter(&self) -> Iter<'_, T> {
        Iter(self)
    }

    /// The items that need no waiting.
    pub fn try_iter(&self) -> TryIter<'_, T> {
        TryIter(self)
    }
}

impl<T> Clone for Sender<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        self.0.lock().senders += 1;
        Sender(self.0.clone())
    }
}

impl<T> Clone for SyncSender<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        SyncSender(self.0.clone())
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.senders -= 1;
        if state.senders == 0 && state.receiver_waits {
            self.0.for_receiver.notify_one();
        }
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.has_receiver = false;
        if !state.offers.is_empty() {
            self.0.for_senders.notify_all();
        }
        let items = mem::take(&mut state.items);
        drop((state, items));
    }
}

/// From [`Receiver::iter`].
#[derive(Debug)]
pub struct Iter<'a, T: 'a>(&'a Receiver<T>);

/// From [`Receiver::try_iter`].
#[derive(Debug)]
pub struct TryIter<'a, T: 'a>(&'a Receiver<T>);

/// A [`Receiver`] as an iterator.
#[derive(Debug)]
pub struct IntoIter<T>(Receiver<T>);

macro_rules! iterators {
    ($($name:ty: $method:ident),*) => {$(
        impl<T> Iterator for $name {
            type Item = T;

            #[track_caller]
            fn next(&mut self) -> Option<T> {
                self.0.$method().ok()
            }
        }
    )*};
}

iterators!(Iter<'_, T>: recv, TryIter<'_, T>: try_recv, IntoIter<T>: recv);

impl<'a, T> IntoIterator for &'a Receiver<T> {
    type Item = T;
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<T> IntoIterator for Receiver<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(self) -> IntoIter<T> {
        IntoIter(self)
    }
}

macro_rules! opaque_debug {
    ($($name:ident)*) => {$(
        impl<T> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

opaque_debug!(Sender SyncSender Receiver);
