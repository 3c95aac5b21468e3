//! Calls that one thread makes with nobody else about.

use std::hint::black_box;
use std::sync::{Arc, mpsc};

use super::channels::{
    Channel, CountedChannel, Crossbeam, CrossfireMpmc, CrossfireMpsc, CrossfireSpsc,
    CrossfireSpscList, Flume, Kanal, Polled, Std, StdList, TryChannel, Wakeproof,
};
use super::meter::{MemoryGauge, Stopwatch};
use super::pools::Executor;
use super::task::Word;
use super::{Call, Contender, Runner, Sample, Shape, UNBOUNDED, Workload};

pub fn runner(call: Call, contender: Contender, shape: &Shape) -> Option<Runner> {
    let is_unbounded = shape.capacity == UNBOUNDED;
    match (contender, call) {
        (_, Call::CloneClient) => client_cloner(contender),
        (Contender::Wakeproof, _) => any_call::<Wakeproof>(call),
        (Contender::Crossbeam, _) => any_call::<Crossbeam>(call),
        (Contender::Kanal, _) => any_call::<Kanal>(call),
        (Contender::Flume, _) => any_call::<Flume>(call),
        (Contender::Crossfire, _) if is_unbounded => making::<CrossfireSpscList>(call),
        (Contender::Crossfire, Call::CloneSender) => Some(clone_sender::<CrossfireMpsc>),
        (Contender::Crossfire, Call::CloneReceiver) => Some(clone_receiver::<CrossfireMpmc>),
        (Contender::Crossfire, Call::Len) => Some(len::<CrossfireSpsc>),
        (Contender::Crossfire, _) => trying::<CrossfireSpsc>(call),
        (Contender::Std, _) if is_unbounded => making::<StdList>(call),
        (Contender::Std, Call::CloneSender) => Some(clone_sender::<Std>),
        (Contender::Std, _) => trying::<Std>(call),
        _ => None,
    }
}

fn any_call<C>(call: Call) -> Option<Runner>
where
    C: TryChannel<Word> + CountedChannel<Word, Sender: Clone, Receiver: Clone>,
{
    match call {
        Call::CloneSender => Some(clone_sender::<C>),
        Call::CloneReceiver => Some(clone_receiver::<C>),
        Call::Len => Some(len::<C>),
        _ => trying::<C>(call),
    }
}

fn trying<C: TryChannel<Word>>(call: Call) -> Option<Runner> {
    match call {
        Call::PollEmpty => Some(poll_empty::<C>),
        Call::TryFull => Some(try_full::<C>),
        _ => making::<C>(call),
    }
}

fn making<C: Channel<Word>>(call: Call) -> Option<Runner> {
    match call {
        Call::Make => Some(make::<C>),
        Call::KeepIdle => Some(keep_idle::<C>),
        Call::SendRecv => Some(send_recv::<C>),
        _ => None,
    }
}

/// Times `call` on each number.
#[inline]
fn repeat(items: u64, call: impl FnMut(u64)) -> Sample {
    let stopwatch = Stopwatch::start();
    (0..items).for_each(call);
    stopwatch.stop(items)
}

/// Sends a number, and checks that it is the next to arrive.
#[inline]
fn pass<C: Channel<Word>>(sender: &C::Sender, receiver: &C::Receiver, number: u64) {
    C::send(sender, Word::new(number));
    assert_eq!(C::recv(receiver).map(Word::open), Some(number));
}

fn send_recv<C: Channel<Word>>(_: Workload, shape: &Shape, items: u64) -> Sample {
    let (sender, receiver) = C::pair(shape.capacity);
    repeat(items, |number| pass::<C>(&sender, &receiver, number))
}

/// A queue that has carried one item.
#[inline]
fn used<C: Channel<Word>>(shape: &Shape, number: u64) -> (C::Sender, C::Receiver) {
    let (sender, receiver) = black_box(C::pair(shape.capacity));
    pass::<C>(&sender, &receiver, number);
    (sender, receiver)
}

fn make<C: Channel<Word>>(_: Workload, shape: &Shape, items: u64) -> Sample {
    repeat(items, |number| drop(used::<C>(shape, number)))
}

fn keep_idle<C: Channel<Word>>(_: Workload, shape: &Shape, items: u64) -> Sample {
    let gauge = MemoryGauge::start();
    let mut queues = Vec::with_capacity(items as usize);
    gauge.finish(repeat(items, |number| {
        queues.push(used::<C>(shape, number))
    }))
}

fn poll_empty<C: TryChannel<Word>>(_: Workload, shape: &Shape, items: u64) -> Sample {
    let (sender, receiver) = used::<C>(shape, 0);
    let sample = repeat(items, |_| {
        assert!(matches!(C::try_recv(black_box(&receiver)), Polled::Empty));
    });
    pass::<C>(&sender, &receiver, items);
    sample
}

/// A queue that holds the numbers below `count`.
fn filled<C: Channel<Word>>(shape: &Shape, count: usize) -> (C::Sender, C::Receiver) {
    let (sender, receiver) = C::pair(shape.capacity);
    (0..count as u64).for_each(|number| C::send(&sender, Word::new(number)));
    (sender, receiver)
}

fn try_full<C: TryChannel<Word>>(_: Workload, shape: &Shape, items: u64) -> Sample {
    let (sender, receiver) = filled::<C>(shape, shape.capacity);
    let sample = repeat(items, |number| {
        assert!(!C::try_send(black_box(&sender), Word::new(number)));
    });
    // So the refusals were for want of room.
    assert_eq!(C::recv(&receiver).map(Word::open), Some(0));
    assert!(C::try_send(&sender, Word::new(items)));
    sample
}

fn len<C: CountedChannel<Word>>(_: Workload, shape: &Shape, items: u64) -> Sample {
    let half = shape.capacity / 2;
    let (sender, _receiver) = filled::<C>(shape, half);
    repeat(items, |_| assert_eq!(C::len(black_box(&sender)), half))
}

/// Times a clone and a drop for each item. The last clone goes to `check`, to show that it works.
fn clones<T: Clone>(original: &T, items: u64, check: impl FnOnce(T)) -> Sample {
    let mut last = original.clone();
    let sample = repeat(items, |_| last = black_box(original).clone());
    check(last);
    sample
}

fn clone_sender<C>(_: Workload, shape: &Shape, items: u64) -> Sample
where
    C: Channel<Word, Sender: Clone>,
{
    let (sender, receiver) = C::pair(shape.capacity);
    clones(&sender, items, |last| pass::<C>(&last, &receiver, items))
}

fn clone_receiver<C>(_: Workload, shape: &Shape, items: u64) -> Sample
where
    C: Channel<Word, Receiver: Clone>,
{
    let (sender, receiver) = C::pair(shape.capacity);
    clones(&receiver, items, |last| pass::<C>(&sender, &last, items))
}

fn client_cloner(contender: Contender) -> Option<Runner> {
    Some(match contender {
        Contender::Wakeproof => |_, shape, items| {
            let pool = wakeproof::Pool::started(shape);
            clone_client(&pool.client(), items, |client, task| {
                client.execute(task).expect("the pool accepts")
            })
        },
        Contender::Threadpool => |_, shape, items| {
            let pool = threadpool::ThreadPool::started(shape);
            clone_client(&pool, items, |pool, task| pool.execute(task))
        },
        Contender::Rayon => |_, shape, items| {
            let pool = Arc::new(rayon::ThreadPool::started(shape));
            clone_client(&pool, items, |pool, task| pool.spawn(task))
        },
        Contender::Tokio => |_, shape, items| {
            let runtime = tokio::runtime::Runtime::started(shape);
            clone_client(runtime.handle(), items, |handle, task| {
                drop(handle.spawn_blocking(task))
            })
        },
        _ => return None,
    })
}

fn clone_client<T: Clone>(
    client: &T,
    items: u64,
    execute: fn(&T, Box<dyn FnOnce() + Send>),
) -> Sample {
    clones(client, items, |last| {
        let (report, ran) = mpsc::channel();
        execute(&last, Box::new(move || _ = report.send(())));
        ran.recv().expect("the task runs");
    })
}
