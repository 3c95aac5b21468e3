//! The workloads for pools.

use std::any::Any;
use std::ops::Range;
use std::sync::Mutex;
use std::time::Instant;

use wakeproof::Request;

use super::channels::{Channel, Crossbeam, CrossfireMpmc, CrossfireMpmcList, CrossfireMpsc};
use super::meter::{self, MemoryGauge, Racer, Stopwatch, race};
use super::pools::{Boxed, Executor, ForkJoin, HandMade, Submitter, ThreadPerTask, build};
use super::task::{self, Payload, Tally, blocks, halves, in_blocks, in_short_bursts, shares};
use super::{
    Contender, IN_FLIGHT, PoolWork, Runner, SMALL_CAPACITY, Sample, Shape, UNBOUNDED, Workload,
};

pub fn runner(work: PoolWork, contender: Contender, shape: &Shape) -> Option<Runner> {
    use PoolWork::{Execute, ForkJoin, Recursive, Send, Submit, Trickle};
    let small = shape.capacity < SMALL_CAPACITY;
    let has_array = !matches!(shape.capacity, 0 | UNBOUNDED);
    match (contender, work) {
        (Contender::Wakeproof, Send) => match shape.payload {
            8 => Some(send::<1>),
            64 => Some(send::<8>),
            1024 => Some(send::<128>),
            _ => None,
        },
        (Contender::Wakeproof, ForkJoin) => Some(fork_join::<wakeproof::Pool>),
        (Contender::Wakeproof, _) => closures::<wakeproof::Pool>(work, shape),
        // Workers that wait for room in their own channel would deadlock.
        (Contender::Crossbeam | Contender::Crossfire, Recursive) => None,
        (Contender::Crossbeam, _) if small => hand_made::<Crossbeam>(work, shape),
        (Contender::Crossfire, _) if has_array && shape.receivers == 1 => {
            hand_made::<CrossfireMpsc>(work, shape)
        }
        (Contender::Crossfire, _) if has_array => hand_made::<CrossfireMpmc>(work, shape),
        (Contender::Crossfire, PoolWork::Burst) => {
            Some(backlog::<HandMade<Boxed, CrossfireMpmcList>>)
        }
        _ if small => None,
        (Contender::Threadpool, _) => closures::<threadpool::ThreadPool>(work, shape),
        (Contender::Rayon, ForkJoin) => Some(fork_join::<rayon::ThreadPool>),
        (Contender::Rayon, _) => closures::<rayon::ThreadPool>(work, shape),
        (Contender::Tokio, _) => closures::<tokio::runtime::Runtime>(work, shape),
        (Contender::Thread, Execute) if shape.payload == 8 => Some(execute::<ThreadPerTask, 1>),
        (Contender::Thread, Submit) if shape.payload == 8 => Some(submit::<ThreadPerTask>),
        (Contender::Thread, Trickle(_)) => Some(trickle::<ThreadPerTask>),
        _ => None,
    }
}

/// A hand-made pool can carry typed requests without boxing them.
fn hand_made<C>(work: PoolWork, shape: &Shape) -> Option<Runner>
where
    C: Channel<Boxed, Sender: Sync>
        + Channel<Payload<1>, Sender: Sync>
        + Channel<Payload<8>, Sender: Sync>
        + Channel<Payload<128>, Sender: Sync>,
{
    match (work, shape.payload) {
        (PoolWork::Send, 8) => Some(send_by_hand::<C, 1>),
        (PoolWork::Send, 64) => Some(send_by_hand::<C, 8>),
        (PoolWork::Send, 1024) => Some(send_by_hand::<C, 128>),
        _ => closures::<HandMade<Boxed, C>>(work, shape),
    }
}

fn closures<P: Submitter>(work: PoolWork, shape: &Shape) -> Option<Runner> {
    match (work, shape.payload) {
        (PoolWork::Execute, 0) => Some(execute::<P, 0>),
        (PoolWork::Execute, 24) => Some(execute::<P, 3>),
        (PoolWork::Execute, 40) => Some(execute::<P, 5>),
        (PoolWork::Execute, 128) => Some(execute::<P, 16>),
        (PoolWork::Execute | PoolWork::Send, 8) => Some(execute::<P, 1>),
        (PoolWork::Execute | PoolWork::Send, 64) => Some(execute::<P, 8>),
        (PoolWork::Execute | PoolWork::Send, 1024) => Some(execute::<P, 128>),
        (PoolWork::Submit, 8) => Some(submit::<P>),
        (PoolWork::Map, 8) => Some(map::<P>),
        (PoolWork::InvokeAll, 8) => Some(invoke_all::<P>),
        (PoolWork::Recursive, 8) => Some(recursive::<P>),
        (PoolWork::StartStop, 8) => Some(start_stop::<P>),
        (PoolWork::Trickle(_), 8) => Some(trickle::<P>),
        (PoolWork::ShortBursts, 8) => Some(short_bursts::<P>),
        (PoolWork::Idle, 8) => Some(idle::<P>),
        (PoolWork::Burst | PoolWork::Flood, 8) => Some(backlog::<P>),
        _ => None,
    }
}

impl<const WORDS: usize> Request for Payload<WORDS> {
    #[inline]
    fn execute(self) {
        task::run(self.open());
    }
}

/// Gives each client its share of the numbers, and adds up the tallies that they return.
fn race_clients(
    shape: &Shape,
    items: u64,
    client: &(dyn Fn(Range<u64>) -> Tally + Sync),
) -> (Stopwatch, Tally) {
    task::begin(shape.task);
    let total = &Mutex::new(Tally::default());
    let racers = shares(items, shape.senders).map(|share| -> Racer {
        Box::new(move || {
            let tally = client(share);
            total.lock().unwrap().merge(tally);
        })
    });
    (race(racers.collect()), *total.lock().unwrap())
}

/// Times clients that start one [`task::run`] for each number, until the last task has run.
pub fn without_results(shape: &Shape, items: u64, client: &(dyn Fn(Range<u64>) + Sync)) -> Sample {
    let (stopwatch, mut sent) = race_clients(shape, items, &|share| {
        in_blocks(share, &mut |block| client(block))
    });
    if shape.payload == 0 {
        sent.sum = 0;
    }
    task::finish(stopwatch, sent)
}

/// Times clients that collect one [`task::answer`] for each number.
pub fn with_results(
    shape: &Shape,
    items: u64,
    client: &(dyn Fn(Range<u64>) -> Tally + Sync),
) -> Sample {
    let (stopwatch, answers) = race_clients(shape, items, client);
    answers.check(Tally::of(0..items.next_multiple_of(shape.senders as u64)));
    stopwatch.stop(answers.count)
}

fn execute_each<P: Executor, const WORDS: usize>(pool: &P, numbers: Range<u64>) {
    for payload in numbers.map(Payload::<WORDS>::new) {
        pool.execute(move || payload.execute());
    }
}

fn execute<P: Executor, const WORDS: usize>(_: Workload, shape: &Shape, items: u64) -> Sample {
    let pool = P::started(shape);
    without_results(shape, items, &|block| {
        execute_each::<P, WORDS>(&pool, block)
    })
}

fn short_bursts<P: Executor>(workload: Workload, shape: &Shape, items: u64) -> Sample {
    in_short_bursts(items, &|burst| execute::<P, 1>(workload, shape, burst))
}

fn send<const WORDS: usize>(_: Workload, shape: &Shape, items: u64) -> Sample {
    let pool = build::<Payload<WORDS>>(shape);
    without_results(shape, items, &|block| {
        block.for_each(|number| pool.send(Payload::new(number)).expect("the pool accepts"));
    })
}

fn send_by_hand<C, const WORDS: usize>(_: Workload, shape: &Shape, items: u64) -> Sample
where
    C: Channel<Payload<WORDS>, Sender: Sync>,
{
    let pool = HandMade::<Payload<WORDS>, C>::spawn(shape);
    without_results(shape, items, &|block| {
        block.for_each(|number| pool.send(Payload::new(number)))
    })
}

fn submit<P: Submitter>(_: Workload, shape: &Shape, items: u64) -> Sample {
    let pool = P::started(shape);
    with_results(shape, items, &|share| {
        pool.pipeline(share, IN_FLIGHT.div_ceil(shape.senders))
    })
}

fn map<P: Submitter>(_: Workload, shape: &Shape, items: u64) -> Sample {
    let pool = P::started(shape);
    with_results(shape, items, &|share| pool.map(share))
}

fn invoke_all<P: Submitter>(_: Workload, shape: &Shape, items: u64) -> Sample {
    let pool = P::started(shape);
    with_results(shape, items, &|share| {
        let mut tally = Tally::default();
        blocks(share, IN_FLIGHT).for_each(|set| tally.merge(pool.invoke_all(set)));
        tally
    })
}

/// A pool that lasts as long as the process, so that tasks reach it without a shared reference count.
fn lasting<P: Executor>(shape: &Shape) -> &'static P {
    static POOLS: Mutex<Vec<(Shape, &'static (dyn Any + Sync))>> = Mutex::new(Vec::new());
    let mut pools = POOLS.lock().unwrap();
    let mut same_shape = pools.iter().filter(|(other, _)| other == shape);
    same_shape
        .find_map(|&(_, pool)| (pool as &dyn Any).downcast_ref())
        .unwrap_or_else(|| {
            let pool: &P = Box::leak(Box::new(P::started(shape)));
            pools.push((*shape, pool));
            pool
        })
}

fn recursive<P: Executor>(_: Workload, shape: &Shape, items: u64) -> Sample {
    /// One task runs the first number, and starts a task for each half of the rest.
    fn start<P: Executor>(pool: &'static P, numbers: Range<u64>) {
        pool.execute(move || {
            let rest = numbers.start + 1..numbers.end;
            match halves(&rest) {
                Some((left, right)) => {
                    start(pool, left);
                    start(pool, right);
                }
                None if rest.is_empty() => {}
                None => start(pool, rest),
            }
            task::run(numbers.start);
        });
    }
    let pool = lasting::<P>(shape);
    let (stopwatch, started) = race_clients(shape, items, &|share| {
        start(pool, share.clone());
        Tally::of(share)
    });
    task::finish(stopwatch, started)
}

fn fork_join<P: ForkJoin>(_: Workload, shape: &Shape, items: u64) -> Sample {
    let pool = lasting::<P>(shape);
    with_results(shape, items, &|share| Tally {
        count: share.end - share.start,
        sum: pool.sum(share),
    })
}

/// `started` returns only once every worker has run a task.
fn start_stop<P: Executor>(_: Workload, shape: &Shape, items: u64) -> Sample {
    let stopwatch = Stopwatch::start();
    (0..items).for_each(|_| drop(P::started(shape)));
    stopwatch.stop(items)
}

fn trickle<P: Executor>(workload: Workload, shape: &Shape, items: u64) -> Sample {
    // Leaked so that the closure stays at three words, with no reference count.
    let delays = &*Box::leak(Box::new(Mutex::new(Vec::with_capacity(items as usize))));
    let pool = P::started(shape);
    task::begin(shape.task);
    let sample = meter::trickle(items, workload.gap(), &mut || {
        let sent = Instant::now();
        pool.execute(move || {
            let delay = sent.elapsed();
            delays.lock().unwrap().push(delay);
            task::run(0);
        });
    });
    task::finish(
        Stopwatch::start(),
        Tally {
            count: items,
            sum: 0,
        },
    );
    sample.with_delays(delays.lock().unwrap().split_off(0))
}

fn idle<P: Executor>(_: Workload, shape: &Shape, millis: u64) -> Sample {
    let pool = P::started(shape);
    without_results(shape, 10_000, &|block| execute_each::<P, 1>(&pool, block));
    meter::idle(millis)
}

fn backlog<P: Executor>(workload: Workload, shape: &Shape, items: u64) -> Sample {
    task::begin(shape.task);
    let mut gauge = MemoryGauge::start();
    let pool = P::started(shape);
    let stopwatch = Stopwatch::start();
    let held = (workload == Workload::Pool(PoolWork::Burst)).then(|| pool.hold_workers(shape));
    execute_each::<P, 1>(&pool, 0..items);
    gauge.mark_peak();
    if let Some(held) = held {
        held.wait();
    }
    gauge.finish(task::finish(stopwatch, Tally::of(0..items)))
}
