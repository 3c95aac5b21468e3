//! The workloads for queues.

use std::ops::Range;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::channels::{
    Channel, Crossbeam, CrossfireMpmc, CrossfireMpmcList, CrossfireMpsc, CrossfireSpsc,
    CrossfireSpscList, Flume, Kanal, Monitor, Polled, Std, StdList, TimedChannel, TryChannel,
    Wakeproof,
};
use super::meter::{self, MemoryGauge, Racer, Stopwatch, race};
use super::task::{Payload, Tally, Word, compute, in_blocks, shares, steps};
use super::{BATCH, Contender, QueueWork, Runner, Sample, Shape, UNBOUNDED, Workload};

pub fn runner(work: QueueWork, contender: Contender, shape: &Shape) -> Option<Runner> {
    // crossfire has no rendezvous, and a faster flavour for each end that is not shared.
    let has_array = !matches!(shape.capacity, 0 | UNBOUNDED);
    let is_unbounded = shape.capacity == UNBOUNDED;
    match (contender, shape.senders, shape.receivers) {
        _ if work == QueueWork::BatchCalls => batch_calls(contender),
        (Contender::Wakeproof, ..) if work == QueueWork::Batch => match shape.payload {
            8 => Some(batches::<1>),
            64 => Some(batches::<8>),
            1024 => Some(batches::<128>),
            _ => None,
        },
        (Contender::Wakeproof, ..) => with_timed::<Wakeproof>(work, shape),
        (Contender::Crossbeam, ..) => with_timed::<Crossbeam>(work, shape),
        (Contender::Crossfire, 1, 1) if has_array => with_timed::<CrossfireSpsc>(work, shape),
        (Contender::Crossfire, _, 1) if has_array => with_timed::<CrossfireMpsc>(work, shape),
        (Contender::Crossfire, ..) if has_array => with_timed::<CrossfireMpmc>(work, shape),
        (Contender::Crossfire, 1, 1) if is_unbounded => list::<CrossfireSpscList>(work, shape),
        (Contender::Crossfire, ..) if is_unbounded => list::<CrossfireMpmcList>(work, shape),
        (Contender::Kanal, ..) => with_timed::<Kanal>(work, shape),
        (Contender::Flume, ..) => with_timed::<Flume>(work, shape),
        (Contender::Std, _, 1) if is_unbounded => list::<StdList>(work, shape),
        (Contender::Std, _, 1) => with_try::<Std>(work, shape),
        (Contender::Textbook, ..) if shape.capacity > 0 => blocking::<Monitor>(work, shape),
        _ => None,
    }
}

/// A channel of every item type that is timed. Each type adds to the build time, so they are few.
trait AnyItem: Channel<Word> + Channel<Payload<8>> + Channel<Payload<128>> {}
impl<C: Channel<Word> + Channel<Payload<8>> + Channel<Payload<128>>> AnyItem for C {}

fn with_timed<C: AnyItem + TryChannel<Word> + TimedChannel<Word>>(
    work: QueueWork,
    shape: &Shape,
) -> Option<Runner> {
    match (work, shape.payload) {
        (QueueWork::Timed, 8) => Some(timed::<C>),
        _ => with_try::<C>(work, shape),
    }
}

fn with_try<C: AnyItem + TryChannel<Word>>(work: QueueWork, shape: &Shape) -> Option<Runner> {
    match (work, shape.payload) {
        // At capacity 0 two sides that only try would never meet.
        (QueueWork::Try, 8) if shape.capacity > 0 => Some(polling::<C>),
        _ => blocking::<C>(work, shape),
    }
}

fn blocking<C: AnyItem>(work: QueueWork, shape: &Shape) -> Option<Runner> {
    match (work, shape.payload) {
        (QueueWork::Single | QueueWork::Batch, 8) => Some(single::<C, 1>),
        (QueueWork::Single | QueueWork::Batch, 64) => Some(single::<C, 8>),
        (QueueWork::Single | QueueWork::Batch, 1024) => Some(single::<C, 128>),
        (QueueWork::PingPong, 8) => Some(ping_pong::<C>),
        (QueueWork::Trickle(_), 8) => Some(trickle::<C>),
        (QueueWork::Burst, 8) => Some(burst::<C>),
        _ => None,
    }
}

fn list<C: Channel<Word>>(work: QueueWork, shape: &Shape) -> Option<Runner> {
    match (work, shape.payload) {
        (QueueWork::Single, 8) => Some(single::<C, 1>),
        (QueueWork::Burst, 8) => Some(burst::<C>),
        _ => None,
    }
}

/// No peer has a call that sends many items. Those that receive many do not wait, so `recv` does.
fn batch_calls(contender: Contender) -> Option<Runner> {
    Some(match contender {
        Contender::Wakeproof => batches::<1>,
        Contender::Kanal => |_, shape, items| {
            with_single_sends::<Kanal, 1>(shape, items, |receiver, sink| {
                let mut batch = Vec::new();
                while let Ok(first) = receiver.recv() {
                    sink.take(first);
                    receiver.drain_into(&mut batch).expect("a receiver is left");
                    batch.drain(..).for_each(|item| sink.take(item));
                }
            })
        },
        Contender::Flume => |_, shape, items| {
            with_single_sends::<Flume, 1>(shape, items, |receiver, sink| {
                while let Ok(first) = receiver.recv() {
                    sink.take(first);
                    receiver.drain().for_each(|item| sink.take(item));
                }
            })
        },
        _ => return None,
    })
}

/// One receiver's work on the items.
pub struct Sink {
    steps: u64,
    tally: Tally,
}

impl Sink {
    #[inline]
    pub fn take<const WORDS: usize>(&mut self, item: Payload<WORDS>) {
        compute(self.steps);
        self.tally.add(item.open());
    }
}

/// Each sender sends its share of the numbers, and each receiver takes items until the end.
pub fn stream<S: Send, R: Send>(
    shape: &Shape,
    items: u64,
    (senders, receivers): (Vec<S>, Vec<R>),
    produce: fn(&mut S, Range<u64>),
    consume: fn(&R, &mut Sink),
) -> Sample {
    let shares = shares(items, senders.len());
    let steps = steps(shape.task);
    let (sent, received) = (&Mutex::new(Tally::default()), &Mutex::new(Tally::default()));
    let mut racers: Vec<Racer> = Vec::new();
    for (mut sender, share) in senders.into_iter().zip(shares) {
        racers.push(Box::new(move || {
            let tally = in_blocks(share, &mut |block| produce(&mut sender, block));
            sent.lock().unwrap().merge(tally);
        }));
    }
    for receiver in receivers {
        racers.push(Box::new(move || {
            let mut sink = Sink {
                steps,
                tally: Tally::default(),
            };
            consume(&receiver, &mut sink);
            received.lock().unwrap().merge(sink.tally);
        }));
    }
    let stopwatch = race(racers);
    let sent = *sent.lock().unwrap();
    received.lock().unwrap().check(sent);
    stopwatch.stop(sent.count)
}

fn with_single_sends<C: Channel<Payload<WORDS>>, const WORDS: usize>(
    shape: &Shape,
    items: u64,
    consume: fn(&C::Receiver, &mut Sink),
) -> Sample {
    stream(
        shape,
        items,
        C::open(shape.capacity, shape.senders, shape.receivers),
        send_singly::<C, WORDS>,
        consume,
    )
}

pub fn send_singly<C: Channel<Payload<WORDS>>, const WORDS: usize>(
    sender: &mut C::Sender,
    numbers: Range<u64>,
) {
    numbers.for_each(|number| C::send(sender, Payload::new(number)));
}

/// Takes items one at a time until the end.
pub fn receive_singly<C: Channel<Payload<WORDS>>, const WORDS: usize>(
    receiver: &C::Receiver,
    sink: &mut Sink,
) {
    while let Some(item) = C::recv(receiver) {
        sink.take(item);
    }
}

pub fn single<C: Channel<Payload<WORDS>>, const WORDS: usize>(
    _: Workload,
    shape: &Shape,
    items: u64,
) -> Sample {
    with_single_sends::<C, WORDS>(shape, items, receive_singly::<C, WORDS>)
}

fn polling<C: TryChannel<Word>>(_: Workload, shape: &Shape, items: u64) -> Sample {
    stream(
        shape,
        items,
        C::open(shape.capacity, shape.senders, shape.receivers),
        |sender, block| {
            for number in block {
                while !C::try_send(sender, Word::new(number)) {
                    thread::yield_now();
                }
            }
        },
        |receiver, sink| {
            loop {
                match C::try_recv(receiver) {
                    Polled::Item(item) => sink.take(item),
                    Polled::Empty => thread::yield_now(),
                    Polled::Closed => break,
                }
            }
        },
    )
}

fn timed<C: TimedChannel<Word>>(_: Workload, shape: &Shape, items: u64) -> Sample {
    stream(
        shape,
        items,
        C::open(shape.capacity, shape.senders, shape.receivers),
        |sender, block| block.for_each(|number| C::send_timeout(sender, Word::new(number))),
        |receiver, sink| {
            while let Some(item) = C::recv_timeout(receiver) {
                sink.take(item);
            }
        },
    )
}

fn batches<const WORDS: usize>(_: Workload, shape: &Shape, items: u64) -> Sample {
    let (senders, receivers) = <Wakeproof as Channel<Payload<WORDS>>>::open(
        shape.capacity,
        shape.senders,
        shape.receivers,
    );
    let with_buffers = senders.into_iter().map(|sender| (sender, Vec::new()));
    stream(
        shape,
        items,
        (with_buffers.collect(), receivers),
        |(sender, batch), block| {
            batch.extend(block.map(Payload::new));
            sender.send_many(batch).expect("the queue is open");
        },
        |receiver, sink| {
            let mut batch = Vec::new();
            while receiver.recv_many(&mut batch, BATCH).is_ok() {
                batch.drain(..).for_each(|item| sink.take(item));
            }
        },
    )
}

/// Sends each number and waits for it to come back. Returns how many did.
fn round_trips<C: Channel<Word>>(sender: C::Sender, receiver: C::Receiver, items: u64) -> u64 {
    let sent = in_blocks(0..items, &mut |block| {
        for number in block {
            C::send(&sender, Word::new(number));
            assert_eq!(C::recv(&receiver).map(Word::open), Some(number));
        }
    });
    sent.count
}

fn ping_pong<C: Channel<Word>>(_: Workload, shape: &Shape, items: u64) -> Sample {
    let (ping, pinged) = C::pair(shape.capacity);
    let (pong, ponged) = C::pair(shape.capacity);
    let echo = move || {
        while let Some(item) = C::recv(&pinged) {
            C::send(&pong, item);
        }
    };
    let mut done = 0;
    let serve = || done = round_trips::<C>(ping, ponged, items);
    race(vec![Box::new(echo), Box::new(serve)]).stop(done)
}

/// Each item carries the time at which it was sent.
fn trickle<C: Channel<Word>>(workload: Workload, shape: &Shape, items: u64) -> Sample {
    let (senders, receivers) = C::open(shape.capacity, 1, shape.receivers);
    let origin = Instant::now();
    let now = move || origin.elapsed().as_nanos() as u64;
    let delays = &Mutex::new(Vec::with_capacity(items as usize));
    let mut racers: Vec<Racer> = Vec::new();
    for receiver in receivers {
        racers.push(Box::new(move || {
            while let Some(sent) = C::recv(&receiver) {
                let delay = Duration::from_nanos(now() - sent.open());
                delays.lock().unwrap().push(delay);
            }
        }));
    }
    let mut sample = Sample::default();
    let result = &mut sample;
    racers.push(Box::new(move || {
        *result = meter::trickle(items, workload.gap(), &mut || {
            C::send(&senders[0], Word::new(now()))
        });
    }));
    race(racers);
    sample.with_delays(delays.lock().unwrap().split_off(0))
}

fn burst<C: Channel<Word>>(_: Workload, shape: &Shape, items: u64) -> Sample {
    let mut gauge = MemoryGauge::start();
    let stopwatch = Stopwatch::start();
    let (sender, receiver) = C::pair(shape.capacity);
    (0..items).for_each(|number| C::send(&sender, Word::new(number)));
    gauge.mark_peak();
    let (report, drained) = mpsc::channel();
    let drain = thread::spawn(move || {
        let mut tally = Tally::default();
        while let Some(item) = C::recv(&receiver) {
            tally.add(item.open());
            if tally.count == items {
                report.send(tally).expect("the sender is waiting");
            }
        }
    });
    drained.recv().expect("a tally").check(Tally::of(0..items));
    let sample = gauge.finish(stopwatch.stop(items));
    drop(sender);
    drain.join().expect("the receiver ends");
    sample
}
