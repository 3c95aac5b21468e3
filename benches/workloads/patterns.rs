//! Ways in which programs use queues between threads, other than one long stream of words.

use std::sync::{Barrier, Mutex};
use std::thread;

use crossfire::oneshot::{RxOneshot, TxOneshot, oneshot};

use super::channels::{
    Channel, CountedChannel, Crossbeam, CrossfireMpmc, CrossfireMpsc, CrossfireSpsc, Flume, Kanal,
    Std, Wakeproof,
};
use super::meter::{Racer, Stopwatch, race, sleep_until_settled};
use super::queue::{receive_singly, send_singly, single, stream};
use super::task::{Payload, Tally, Word, in_blocks, in_short_bursts, shares};
use super::{Contender, Pattern, Runner, Sample, Shape, Workload};

pub fn runner(pattern: Pattern, contender: Contender, shape: &Shape) -> Option<Runner> {
    // Only these take more than one thread on a side, and crossfire has a flavour for each case.
    macro_rules! shared {
        ($channel:ty, $reply:ty) => {
            match pattern {
                Pattern::Reply => Some(request_reply::<$channel, $reply> as Runner),
                Pattern::ShortBursts => Some(short_bursts::<$channel> as Runner),
                Pattern::Waiters => Some(waiters::<$channel> as Runner),
                _ => None,
            }
        };
    }
    macro_rules! any {
        ($channel:ty, $reply:ty) => {
            shared!($channel, $reply).or(one_to_one::<$channel>(pattern, shape))
        };
    }
    macro_rules! with_len {
        ($channel:ty, $reply:ty) => {
            match pattern {
                Pattern::SendLen => Some(send_len::<$channel>),
                _ => any!($channel, $reply),
            }
        };
    }
    match (contender, shape.senders, shape.receivers) {
        (Contender::Wakeproof, ..) => with_len!(Wakeproof, Wakeproof),
        (Contender::Crossbeam, ..) => with_len!(Crossbeam, Crossbeam),
        (Contender::Crossfire, ..) if shape.capacity == 0 => None,
        (Contender::Crossfire, 1, 1) => with_len!(CrossfireSpsc, OneShot),
        (Contender::Crossfire, _, 1) => shared!(CrossfireMpsc, OneShot),
        (Contender::Crossfire, ..) => shared!(CrossfireMpmc, OneShot),
        (Contender::Kanal, ..) => with_len!(Kanal, Kanal),
        (Contender::Flume, ..) => with_len!(Flume, Flume),
        (Contender::Std, _, 1) => any!(Std, Std),
        _ => None,
    }
}

fn one_to_one<C>(pattern: Pattern, shape: &Shape) -> Option<Runner>
where
    C: Channel<String> + Channel<Payload<2048>> + Channel<Payload<8192>>,
{
    match (pattern, shape.payload) {
        (Pattern::Pipeline, _) => Some(pipeline::<C>),
        (Pattern::LargeItems, 16_384) => Some(large_items::<C, 2048>),
        (Pattern::LargeItems, 65_536) => Some(large_items::<C, 8192>),
        _ => None,
    }
}

/// A queue that carries one answer.
trait Reply {
    type Sender: Send + 'static;
    type Receiver;

    fn open() -> (Self::Sender, Self::Receiver);
    fn answer(sender: Self::Sender, number: u64);
    fn wait(receiver: Self::Receiver) -> Option<u64>;
}

impl<C: Channel<Word>> Reply for C {
    type Sender = C::Sender;
    type Receiver = C::Receiver;

    fn open() -> (C::Sender, C::Receiver) {
        C::pair(1)
    }

    fn answer(sender: C::Sender, number: u64) {
        C::send(&sender, Word::new(number));
    }

    fn wait(receiver: C::Receiver) -> Option<u64> {
        C::recv(&receiver).map(Word::open)
    }
}

/// crossfire's channel for one item.
struct OneShot;

impl Reply for OneShot {
    type Sender = TxOneshot<u64>;
    type Receiver = RxOneshot<u64>;

    fn open() -> (Self::Sender, Self::Receiver) {
        oneshot()
    }

    fn answer(sender: Self::Sender, number: u64) {
        sender.send(number);
    }

    fn wait(receiver: Self::Receiver) -> Option<u64> {
        receiver.recv().ok()
    }
}

fn request_reply<C, R>(_: Workload, shape: &Shape, items: u64) -> Sample
where
    C: Channel<(u64, R::Sender)>,
    R: Reply,
{
    stream(
        shape,
        items,
        C::open(shape.capacity, shape.senders, shape.receivers),
        |requests, block| {
            for number in block {
                let (reply, replied) = R::open();
                C::send(requests, (number, reply));
                assert_eq!(R::wait(replied), Some(number));
            }
        },
        |requests, sink| {
            while let Some((number, reply)) = C::recv(requests) {
                R::answer(reply, number);
                sink.take(Word::new(number));
            }
        },
    )
}

fn send_len<C: CountedChannel<Word>>(_: Workload, shape: &Shape, items: u64) -> Sample {
    let (sender, receiver) = C::pair(shape.capacity);
    stream(
        shape,
        items,
        (vec![(sender, shape.capacity)], vec![receiver]),
        |(sender, capacity), block| {
            for number in block {
                C::send(sender, Word::new(number));
                assert!(C::len(sender) <= *capacity);
            }
        },
        receive_singly::<C, 1>,
    )
}

/// One thread makes strings, a second changes them, and a third parses and frees them.
fn pipeline<C: Channel<String>>(_: Workload, shape: &Shape, items: u64) -> Sample {
    let (to_middle, from_first) = C::pair(shape.capacity);
    let (to_last, from_middle) = C::pair(shape.capacity);
    let (mut sent, mut received) = (Tally::default(), Tally::default());
    let (sent_tally, received_tally) = (&mut sent, &mut received);
    let first = move || {
        *sent_tally = in_blocks(0..items, &mut |block| {
            block.for_each(|number| C::send(&to_middle, format!("line {number}")));
        });
    };
    let middle = move || {
        while let Some(mut line) = C::recv(&from_first) {
            line.make_ascii_uppercase();
            C::send(&to_last, line);
        }
    };
    let last = move || {
        let mut tally = Tally::default();
        while let Some(line) = C::recv(&from_middle) {
            let number = line.strip_prefix("LINE ").expect("a changed line");
            tally.add(number.parse().expect("a number"));
        }
        *received_tally = tally;
    };
    let stopwatch = race(vec![Box::new(first), Box::new(middle), Box::new(last)]);
    received.check(sent);
    stopwatch.stop(sent.count)
}

fn large_items<C: Channel<Payload<WORDS>>, const WORDS: usize>(
    _: Workload,
    shape: &Shape,
    items: u64,
) -> Sample {
    let (sender, receiver) = C::pair(shape.capacity);
    // A run has few items, so the first use of each page would be most of its time. The queue is
    // filled twice because it may have two buffers.
    for _ in 0..2 {
        (0..shape.capacity).for_each(|_| C::send(&sender, Payload::new(0)));
        (0..shape.capacity).for_each(|_| assert!(C::recv(&receiver).is_some()));
    }
    let ends = (vec![sender], vec![receiver]);
    stream(
        shape,
        items,
        ends,
        send_singly::<C, WORDS>,
        receive_singly::<C, WORDS>,
    )
}

fn short_bursts<C: Channel<Word>>(workload: Workload, shape: &Shape, items: u64) -> Sample {
    in_short_bursts(items, &|burst| single::<C, 1>(workload, shape, burst))
}

/// Every thread on the larger side blocks. Then the clock starts, and one thread serves them all.
fn waiters<C: Channel<Word>>(_: Workload, shape: &Shape, items: u64) -> Sample {
    let (senders, receivers) = C::open(shape.capacity, shape.senders, shape.receivers);
    let items = items.next_multiple_of((shape.senders * shape.receivers) as u64);
    let received = &Mutex::new(Tally::default());
    // Each gives its end back, so that no end is dropped while the clock runs.
    type Side<'a> = Vec<Box<dyn FnOnce() -> Box<dyn Send> + Send + 'a>>;
    let (mut sending, mut receiving): (Side, Side) = (Vec::new(), Vec::new());
    for (sender, share) in senders.into_iter().zip(shares(items, shape.senders)) {
        sending.push(Box::new(move || {
            share.for_each(|number| C::send(&sender, Word::new(number)));
            Box::new(sender)
        }));
    }
    for (receiver, share) in receivers.into_iter().zip(shares(items, shape.receivers)) {
        receiving.push(Box::new(move || {
            let tally = share.map(|_| C::recv(&receiver).expect("an item").open());
            let tally = tally.collect();
            received.lock().unwrap().merge(tally);
            Box::new(receiver)
        }));
    }
    let (mut lone, crowd) = match shape.senders {
        1 => (sending, receiving),
        _ => (receiving, sending),
    };
    let (started, ended) = (
        &Barrier::new(crowd.len() + 1),
        &Barrier::new(crowd.len() + 1),
    );
    let sample = thread::scope(|scope| {
        for waiter in crowd {
            let body: Racer = Box::new(move || {
                started.wait();
                let _end = waiter();
                ended.wait();
            });
            scope.spawn(body);
        }
        started.wait();
        sleep_until_settled();
        let stopwatch = Stopwatch::start();
        let _end = lone.remove(0)();
        let sample = stopwatch.stop(items);
        ended.wait();
        sample
    });
    received.lock().unwrap().check(Tally::of(0..items));
    sample
}
