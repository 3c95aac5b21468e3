//! wakeproof's queue and its peers behind one interface.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::UNBOUNDED;
use super::textbook::Textbook;

/// The timeout of timed calls. Reaching it loses items, which fails the run.
const TIMEOUT: Duration = Duration::from_secs(30);

pub trait Item: Send + 'static {}
impl<T: Send + 'static> Item for T {}

/// A queue that closes when its senders have all been dropped.
pub trait Channel<T: Item>: 'static {
    type Sender: Send + 'static;
    type Receiver: Send + 'static;

    fn open(
        capacity: usize,
        senders: usize,
        receivers: usize,
    ) -> (Vec<Self::Sender>, Vec<Self::Receiver>);
    fn send(sender: &Self::Sender, item: T);
    /// `None` once closed and empty.
    fn recv(receiver: &Self::Receiver) -> Option<T>;

    fn pair(capacity: usize) -> (Self::Sender, Self::Receiver) {
        let (mut senders, mut receivers) = Self::open(capacity, 1, 1);
        (senders.remove(0), receivers.remove(0))
    }
}

pub enum Polled<T> {
    Item(T),
    Empty,
    Closed,
}

pub trait TryChannel<T: Item>: Channel<T> {
    /// Whether the item was taken.
    fn try_send(sender: &Self::Sender, item: T) -> bool;
    fn try_recv(receiver: &Self::Receiver) -> Polled<T>;
}

pub trait TimedChannel<T: Item>: Channel<T> {
    fn send_timeout(sender: &Self::Sender, item: T);
    fn recv_timeout(receiver: &Self::Receiver) -> Option<T>;
}

pub trait CountedChannel<T: Item>: Channel<T> {
    fn len(sender: &Self::Sender) -> usize;
}

pub fn cloned<End: Clone>(end: End, count: usize) -> Vec<End> {
    vec![end; count]
}

pub fn only<End>(end: End, count: usize) -> Vec<End> {
    assert_eq!(count, 1, "this end cannot be shared");
    vec![end]
}

macro_rules! channel {
    ($name:ident, $share_sender:ident $sender:ty, $share_receiver:ident $receiver:ty, $open:expr) => {
        pub struct $name;

        impl<T: Item> Channel<T> for $name {
            type Sender = $sender;
            type Receiver = $receiver;

            fn open(
                capacity: usize,
                senders: usize,
                receivers: usize,
            ) -> (Vec<$sender>, Vec<$receiver>) {
                let (sender, receiver) = Self::pair(capacity);
                (
                    $share_sender(sender, senders),
                    $share_receiver(receiver, receivers),
                )
            }

            #[inline]
            fn pair(capacity: usize) -> ($sender, $receiver) {
                $open(capacity)
            }

            #[inline]
            fn send(sender: &$sender, item: T) {
                assert!(sender.send(item).is_ok(), "the queue closed early");
            }

            #[inline]
            fn recv(receiver: &$receiver) -> Option<T> {
                receiver.recv().ok()
            }
        }
    };
}

macro_rules! try_channel {
    ($($name:ident: $empty:path),*) => {$(
        impl<T: Item> TryChannel<T> for $name {
            #[inline]
            fn try_send(sender: &Self::Sender, item: T) -> bool {
                sender.try_send(item).is_ok()
            }

            #[inline]
            fn try_recv(receiver: &Self::Receiver) -> Polled<T> {
                match receiver.try_recv() {
                    Ok(item) => Polled::Item(item),
                    Err($empty) => Polled::Empty,
                    Err(_) => Polled::Closed,
                }
            }
        }
    )*};
}

macro_rules! timed_channel {
    ($($name:ident),*) => {$(
        impl<T: Item> TimedChannel<T> for $name {
            #[inline]
            fn send_timeout(sender: &Self::Sender, item: T) {
                assert!(sender.send_timeout(item, TIMEOUT).is_ok(), "a timed send failed");
            }

            #[inline]
            fn recv_timeout(receiver: &Self::Receiver) -> Option<T> {
                receiver.recv_timeout(TIMEOUT).ok()
            }
        }
    )*};
}

macro_rules! counted_channel {
    ($($name:ident),*) => {$(
        impl<T: Item> CountedChannel<T> for $name {
            #[inline]
            fn len(sender: &Self::Sender) -> usize {
                sender.len()
            }
        }
    )*};
}

/// For the crates whose bounded and unbounded queues have the same type.
macro_rules! mpmc_channel {
    ($($name:ident: $krate:ident),*) => {$(
        channel!($name, cloned $krate::Sender<T>, cloned $krate::Receiver<T>, |capacity| match capacity {
            UNBOUNDED => $krate::unbounded(),
            _ => $krate::bounded(capacity),
        });
    )*};
}

mpmc_channel!(Wakeproof: wakeproof, Crossbeam: crossbeam_channel, Kanal: kanal, Flume: flume);
channel!(Std, cloned mpsc::SyncSender<T>, only mpsc::Receiver<T>, mpsc::sync_channel);
channel!(
    CrossfireSpsc,
    only crossfire::Tx<crossfire::spsc::Array<T>>,
    only crossfire::Rx<crossfire::spsc::Array<T>>,
    crossfire::spsc::bounded_blocking
);
channel!(
    CrossfireMpsc,
    cloned crossfire::MTx<crossfire::mpsc::Array<T>>,
    only crossfire::Rx<crossfire::mpsc::Array<T>>,
    crossfire::mpsc::bounded_blocking
);
channel!(
    CrossfireMpmc,
    cloned crossfire::MTx<crossfire::mpmc::Array<T>>,
    cloned crossfire::MRx<crossfire::mpmc::Array<T>>,
    crossfire::mpmc::bounded_blocking
);

// These have no bound, whatever capacity is asked for.
channel!(StdList, cloned mpsc::Sender<T>, only mpsc::Receiver<T>, |_| mpsc::channel());
channel!(
    CrossfireSpscList,
    only crossfire::Tx<crossfire::spsc::List<T>>,
    only crossfire::Rx<crossfire::spsc::List<T>>,
    |_| crossfire::spsc::unbounded_blocking()
);
channel!(
    CrossfireMpmcList,
    cloned crossfire::MTx<crossfire::mpmc::List<T>>,
    cloned crossfire::MRx<crossfire::mpmc::List<T>>,
    |_| crossfire::mpmc::unbounded_blocking()
);

counted_channel!(Wakeproof, Crossbeam, Kanal, Flume, CrossfireSpsc);
try_channel!(
    Wakeproof: wakeproof::TryRecvError::Empty,
    Crossbeam: crossbeam_channel::TryRecvError::Empty,
    Flume: flume::TryRecvError::Empty,
    Std: mpsc::TryRecvError::Empty,
    CrossfireSpsc: crossfire::TryRecvError::Empty,
    CrossfireMpsc: crossfire::TryRecvError::Empty,
    CrossfireMpmc: crossfire::TryRecvError::Empty
);
timed_channel!(
    Wakeproof,
    Crossbeam,
    Kanal,
    Flume,
    CrossfireSpsc,
    CrossfireMpsc,
    CrossfireMpmc
);

impl<T: Item> TryChannel<T> for Kanal {
    #[inline]
    fn try_send(sender: &Self::Sender, item: T) -> bool {
        sender.try_send(item) == Ok(true)
    }

    #[inline]
    fn try_recv(receiver: &Self::Receiver) -> Polled<T> {
        match receiver.try_recv() {
            Ok(Some(item)) => Polled::Item(item),
            Ok(None) => Polled::Empty,
            Err(_) => Polled::Closed,
        }
    }
}

/// The textbook monitor.
pub struct Monitor;

pub struct CloseOnDrop<T>(Arc<Textbook<T, wakeproof::Std>>);

impl<T> Drop for CloseOnDrop<T> {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl<T: Item> Channel<T> for Monitor {
    type Sender = Arc<CloseOnDrop<T>>;
    type Receiver = Arc<Textbook<T, wakeproof::Std>>;

    fn open(
        capacity: usize,
        senders: usize,
        receivers: usize,
    ) -> (Vec<Self::Sender>, Vec<Self::Receiver>) {
        let queue = Arc::new(Textbook::new(capacity));
        let sender = Arc::new(CloseOnDrop(Arc::clone(&queue)));
        (cloned(sender, senders), cloned(queue, receivers))
    }

    #[inline]
    fn send(sender: &Self::Sender, item: T) {
        assert!(sender.0.send(item).is_ok(), "the queue closed early");
    }

    #[inline]
    fn recv(receiver: &Self::Receiver) -> Option<T> {
        receiver.recv()
    }
}
