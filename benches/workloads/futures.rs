//! Queues between tokio tasks.

use std::sync::atomic::Ordering::Relaxed;

use crossfire::{AsyncRx, AsyncTx, MAsyncRx, MAsyncTx, mpmc, mpsc, spsc};
use tokio::runtime::Builder;
use tokio::sync::mpsc as tokio_mpsc;

use super::channels::{cloned, only};
use super::meter::Stopwatch;
use super::task::{OVERTIME, Payload, Tally, blocks, shares};
use super::{BATCH, Contender, QueueWork, Runner, Sample, Shape, UNBOUNDED, Workload};

type Word = Payload<1>;

pub fn runner(contender: Contender, shape: &Shape) -> Option<Runner> {
    if shape.payload != 8 || shape.capacity == UNBOUNDED {
        return None;
    }
    // Neither crossfire nor tokio has a rendezvous.
    match (contender, shape.senders, shape.receivers, shape.capacity) {
        (Contender::Wakeproof, ..) => Some(stream::<Wakeproof>),
        (Contender::Flume, ..) => Some(stream::<Flume>),
        (Contender::Kanal, ..) => Some(stream::<Kanal>),
        (Contender::Tokio, _, 1, 1..) => Some(stream::<Tokio>),
        (Contender::Crossfire, 1, 1, 1..) => Some(stream::<CrossfireSpsc>),
        (Contender::Crossfire, _, 1, 1..) => Some(stream::<CrossfireMpsc>),
        (Contender::Crossfire, _, _, 1..) => Some(stream::<CrossfireMpmc>),
        _ => None,
    }
}

trait AsyncChannel: 'static {
    type Sender: Send;
    type Receiver: Send;

    fn open(shape: &Shape) -> (Vec<Self::Sender>, Vec<Self::Receiver>);
    fn send(sender: &mut Self::Sender, item: Word) -> impl Future<Output: Outcome<()>> + Send;
    fn recv(receiver: &mut Self::Receiver) -> impl Future<Output: Outcome<Word>> + Send;
}

/// An `Option` or a `Result`, which is empty if the queue is closed.
trait Outcome<T>: IntoIterator<Item = T> + Send {}
impl<T, O: IntoIterator<Item = T> + Send> Outcome<T> for O {}

macro_rules! async_channels {
    ($($name:ident: $open:path, $share_sender:ident $sender:ty, $share_receiver:ident $receiver:ty, $send:ident, $recv:ident;)*) => {$(
        struct $name;

        impl AsyncChannel for $name {
            type Sender = $sender;
            type Receiver = $receiver;

            fn open(shape: &Shape) -> (Vec<$sender>, Vec<$receiver>) {
                let (sender, receiver) = $open(shape.capacity);
                ($share_sender(sender, shape.senders), $share_receiver(receiver, shape.receivers))
            }

            #[inline]
            fn send(sender: &mut $sender, item: Word) -> impl Future<Output: Outcome<()>> + Send {
                sender.$send(item)
            }

            #[inline]
            fn recv(receiver: &mut $receiver) -> impl Future<Output: Outcome<Word>> + Send {
                receiver.$recv()
            }
        }
    )*};
}

async_channels! {
    Wakeproof: wakeproof::bounded, cloned wakeproof::Sender<Word>, cloned wakeproof::Receiver<Word>, send_async, recv_async;
    Flume: flume::bounded, cloned flume::Sender<Word>, cloned flume::Receiver<Word>, send_async, recv_async;
    Kanal: kanal::bounded_async, cloned kanal::AsyncSender<Word>, cloned kanal::AsyncReceiver<Word>, send, recv;
    Tokio: tokio_mpsc::channel, cloned tokio_mpsc::Sender<Word>, only tokio_mpsc::Receiver<Word>, send, recv;
    CrossfireSpsc: spsc::bounded_async, only AsyncTx<spsc::Array<Word>>, only AsyncRx<spsc::Array<Word>>, send, recv;
    CrossfireMpsc: mpsc::bounded_async, cloned MAsyncTx<mpsc::Array<Word>>, only AsyncRx<mpsc::Array<Word>>, send, recv;
    CrossfireMpmc: mpmc::bounded_async, cloned MAsyncTx<mpmc::Array<Word>>, cloned MAsyncRx<mpmc::Array<Word>>, send, recv;
}

/// Each sender and each receiver is a task.
fn stream<C: AsyncChannel>(workload: Workload, shape: &Shape, items: u64) -> Sample {
    let mut builder = match workload {
        Workload::Queue(QueueWork::AsyncOneThread) => Builder::new_current_thread(),
        _ => Builder::new_multi_thread(),
    };
    let runtime = builder.build().expect("a runtime");
    runtime.block_on(async {
        let (senders, receivers) = C::open(shape);
        let stopwatch = Stopwatch::start();
        let senders = senders.into_iter().zip(shares(items, shape.senders));
        let senders =
            Vec::from_iter(senders.map(|(end, share)| tokio::spawn(produce::<C>(end, share))));
        let receivers = Vec::from_iter(
            receivers
                .into_iter()
                .map(|end| tokio::spawn(consume::<C>(end))),
        );
        let (sent, received) = (total(senders).await, total(receivers).await);
        received.check(sent);
        stopwatch.stop(sent.count)
    })
}

async fn produce<C: AsyncChannel>(mut sender: C::Sender, share: std::ops::Range<u64>) -> Tally {
    let mut sent = share.start..share.start;
    for block in blocks(share, BATCH) {
        sent.end = block.end;
        for number in block {
            let outcome = C::send(&mut sender, Word::new(number)).await;
            assert!(
                outcome.into_iter().next().is_some(),
                "the queue closed early"
            );
        }
        if OVERTIME.load(Relaxed) {
            break;
        }
    }
    Tally::of(sent)
}

async fn consume<C: AsyncChannel>(mut receiver: C::Receiver) -> Tally {
    let mut tally = Tally::default();
    loop {
        let Some(item) = C::recv(&mut receiver).await.into_iter().next() else {
            return tally;
        };
        tally.add(item.open());
    }
}

async fn total(tasks: Vec<tokio::task::JoinHandle<Tally>>) -> Tally {
    let mut total = Tally::default();
    for task in tasks {
        total.merge(task.await.expect("the task ends"));
    }
    total
}
