//! A queue under test, and the ways into and out of it.

use std::ops::Range;
use std::sync::Arc;

use wakeproof::generic::{Receiver, Sender, bounded, never};
use wakeproof::{Backend, RecvError, TryRecvError, TrySendError, select_biased};

use super::block_on;
use super::thread::{Thread, spawn};

/// Both ends. Threads share them and clone neither: a clone or a drop takes the queue's locks,
/// which multiplies the schedules and could send a wakeup that the call under test forgot.
pub struct Queue<B: Backend> {
    pub sender: Sender<usize, B>,
    pub receiver: Receiver<usize, B>,
}

/// A way to send. Those that cannot wait are followed by `send` if they find no room.
#[derive(Clone, Copy, Debug)]
pub enum Put {
    Send,
    Batch,
    Try,
    Force,
    Async,
}

/// A way to receive. `Try` is followed by `recv` if it finds nothing.
#[derive(Clone, Copy, Debug)]
pub enum Take {
    Recv,
    Batch,
    Try,
    Async,
    /// Beside an arm that is never ready.
    Select,
}

impl Take {
    /// Receives one item.
    pub fn one<T, B: Backend>(self, receiver: &Receiver<T, B>) -> Result<T, RecvError> {
        match self {
            Take::Recv => receiver.recv(),
            Take::Batch => {
                let mut items = Vec::new();
                assert_eq!(receiver.recv_many(&mut items, 1)?, 1);
                Ok(items.remove(0))
            }
            Take::Try => receiver.try_recv().or_else(|error| match error {
                TryRecvError::Empty => receiver.recv(),
                TryRecvError::Disconnected => Err(RecvError),
            }),
            Take::Async => block_on::<B, _>(receiver.recv_async()),
            Take::Select => select_biased! {
                recv(receiver) -> item => item,
                recv(never::<T, B>()) -> _ => panic!("`never` was ready"),
            },
        }
    }
}

/// A way to close a queue from one of its ends.
#[derive(Clone, Copy, Debug)]
pub enum End {
    Close,
    DropLast,
}

impl<B: Backend> Queue<B> {
    pub fn new(capacity: usize) -> Arc<Self> {
        let (sender, receiver) = bounded(capacity);
        Arc::new(Queue { sender, receiver })
    }

    /// A queue that holds `0..capacity`.
    pub fn full(capacity: usize) -> Arc<Self> {
        let queue = Self::new(capacity);
        queue.put(Put::Send, 0..capacity);
        queue
    }

    /// Starts a thread that uses the queue.
    #[track_caller]
    pub fn spawn<T: Send + 'static>(
        self: &Arc<Self>,
        name: &str,
        body: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Thread<T, B> {
        let queue = self.clone();
        spawn(name, move || body(&queue))
    }

    /// Sends all of `items`. `Force` is only for a queue with room, or a rendezvous.
    pub fn put(&self, how: Put, items: Range<usize>) {
        let refused = |item| match how {
            Put::Send | Put::Batch => Some(item),
            Put::Try => match self.sender.try_send(item) {
                Ok(()) => None,
                Err(TrySendError::Full(item)) => Some(item),
                Err(TrySendError::Disconnected(_)) => panic!("the queue is open"),
            },
            Put::Force => self.sender.force_send(item).unwrap(),
            Put::Async => {
                block_on::<B, _>(self.sender.send_async(item)).unwrap();
                None
            }
        };
        if let Put::Batch = how {
            let mut items = Vec::from_iter(items);
            self.sender.send_many(&mut items).unwrap();
            assert_eq!(items, []);
        } else {
            (items.filter_map(refused)).for_each(|item| self.sender.send(item).unwrap());
        }
    }

    /// Receives exactly `count` items.
    pub fn take(&self, how: Take, count: usize) -> Vec<usize> {
        let mut items = Vec::new();
        while items.len() < count {
            match how {
                Take::Batch => {
                    let limit = count - items.len();
                    let taken = self.receiver.recv_many(&mut items, limit).unwrap();
                    assert!((1..=limit).contains(&taken));
                }
                _ => items.push(how.one(&self.receiver).unwrap()),
            }
        }
        items
    }

    /// Takes what is queued, without waiting.
    pub fn rest(&self) -> Vec<usize> {
        self.receiver.try_iter().collect()
    }
}
