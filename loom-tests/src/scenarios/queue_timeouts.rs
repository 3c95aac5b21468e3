//! Timed calls on a queue. Only the model backend has a clock that moves.

use wakeproof::generic::{after, never};
use wakeproof::sync::Clock;
use wakeproof::{RecvTimeoutError, SendTimeoutError, TrySendError, select_biased};

use crate::scenario::{Scenario, scenarios};
use crate::support::{Put, Queue, TICK, Take, assert_each_once};

/// A way to limit a wait. The last three are for receivers only.
#[derive(Clone, Copy, Debug)]
enum Limit {
    Timeout,
    Deadline,
    Batch,
    SelectDefault,
    SelectTimer,
}

const SEND_LIMITS: [Limit; 2] = [Limit::Timeout, Limit::Deadline];
const RECV_LIMITS: [Limit; 5] = [
    Limit::Timeout,
    Limit::Deadline,
    Limit::Batch,
    Limit::SelectDefault,
    Limit::SelectTimer,
];

pub fn all() -> Vec<Scenario> {
    scenarios! {
        ReceiversWoken: timed a_timeout_never_swallows_a_receivers_wakeup(capacity in 0..=2, limit in RECV_LIMITS);
        SendersWoken: timed a_timeout_never_swallows_a_senders_wakeup(capacity in 1..=2, limit in SEND_LIMITS);
        OfferersWoken: timed a_timeout_never_swallows_a_senders_wakeup(capacity in [0], limit in SEND_LIMITS);
        OfferMatched: timed try_send_ends_when_its_receiver_times_out(limit in [Limit::Timeout, Limit::SelectDefault]);
        ExactlyOnce: timed an_item_is_received_or_returned_at_a_timeout(capacity in 0..=1);
    }
}

/// A timed receiver can be chosen for the only notify just as its time runs out.
fn a_timeout_never_swallows_a_receivers_wakeup<B: Clock>(capacity: usize, limit: Limit) {
    let queue = Queue::<B>::new(capacity);
    let timed = queue.spawn("timed", move |queue| recv_within_a_tick(queue, limit));
    let untimed = queue.spawn("recv", |queue| queue.take(Take::Recv, 1));
    queue.put(Put::Send, 0..1);
    let next = timed.join().map_or(0, |item| {
        assert_eq!(item, 0);
        queue.put(Put::Send, 1..2);
        1
    });
    assert_eq!(untimed.join(), [next]);
}

fn a_timeout_never_swallows_a_senders_wakeup<B: Clock>(capacity: usize, limit: Limit) {
    let queue = Queue::<B>::full(capacity);
    let timed = queue.spawn("timed", move |q| send_within_a_tick(q, capacity, limit));
    let untimed = queue.spawn("send", move |q| {
        q.put(Put::Send, capacity + 1..capacity + 2)
    });
    let first = queue.take(Take::Recv, 1);
    let second = timed
        .join()
        .map_or_else(|| queue.take(Take::Recv, 1), |item| vec![item]);
    untimed.join();
    assert_each_once([first, second, queue.rest()], capacity + 2);
}

/// `try_send` waits for the receiver that it counted on, which must take the item though it is late.
fn try_send_ends_when_its_receiver_times_out<B: Clock>(limit: Limit) {
    let queue = Queue::<B>::new(0);
    let receiver = queue.spawn("timed", move |queue| recv_within_a_tick(queue, limit));
    let refused = queue.sender.try_send(0).err().map(TrySendError::into_inner);
    assert_each_once([refused, receiver.join()], 1);
}

/// At capacity 0 this is a withdrawal of the offer against its take.
fn an_item_is_received_or_returned_at_a_timeout<B: Clock>(capacity: usize) {
    let queue = Queue::<B>::full(capacity);
    let sender = queue.spawn("send_timeout", move |q| {
        send_within_a_tick(q, capacity, Limit::Timeout)
    });
    let outcomes = [recv_within_a_tick(&queue, Limit::Timeout), sender.join()].map(Vec::from_iter);
    assert_each_once(outcomes.into_iter().chain([queue.rest()]), capacity + 1);
}

/// The item, unless the time ran out, which it must not do early.
fn recv_within_a_tick<B: Clock>(queue: &Queue<B>, limit: Limit) -> Option<usize> {
    let start = B::now();
    let (receiver, mut batch) = (&queue.receiver, Vec::new());
    let received = match limit {
        Limit::Timeout => receiver.recv_timeout(TICK),
        Limit::Deadline => receiver.recv_deadline(B::instant() + TICK),
        Limit::Batch => (receiver.recv_many_timeout(&mut batch, 2, TICK)).map(|_| batch[0]),
        Limit::SelectDefault => select_biased! {
            recv(receiver) -> item => Ok(item.unwrap()),
            recv(never::<usize, B>()) -> _ => panic!("`never` was ready"),
            default(TICK) => Err(RecvTimeoutError::Timeout),
        },
        Limit::SelectTimer => select_biased! {
            recv(after::<B>(TICK)) -> _ => Err(RecvTimeoutError::Timeout),
            recv(receiver) -> item => Ok(item.unwrap()),
        },
    };
    if let Err(error) = received {
        assert_eq!(error, RecvTimeoutError::Timeout);
        assert!(B::now() >= start + TICK, "the timeout fired early");
    }
    received.ok()
}

/// The item again if the time ran out, which it must not do early.
fn send_within_a_tick<B: Clock>(queue: &Queue<B>, item: usize, limit: Limit) -> Option<usize> {
    let start = B::now();
    let sent = match limit {
        Limit::Deadline => queue.sender.send_deadline(item, B::instant() + TICK),
        _ => queue.sender.send_timeout(item, TICK),
    };
    let error = sent.err()?;
    assert_eq!(error, SendTimeoutError::Timeout(item));
    assert!(B::now() >= start + TICK, "the timeout fired early");
    Some(error.into_inner())
}
